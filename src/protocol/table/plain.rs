//! Reading and writing the headers that do not come with every message: through calls, so that each is little code.

use alloc::vec::Vec;

use super::Field;
use super::field::fault;
use crate::frame::{FieldWriter, Frame, Header, HeaderError, Place, Values};

/// The most fields that a header has of its own.
const MAX_FIELDS: usize = 24;

/// Gives a header its fields in the order of their keys. After a fault it gives defaults, and the fault at the end.
pub(crate) struct Reader<'a> {
    frame: &'a Frame,
    values: Values<'a>,
    keys: &'static [&'static str],
    /// The value of each of the `keys`.
    places: [Place; MAX_FIELDS],
    /// How many of them have been given out.
    taken: usize,
    /// Whether the frame has other keys, which a parent may own.
    has_others: bool,
    /// The first error.
    fault: Option<HeaderError>,
}

impl<'a> Reader<'a> {
    pub fn new(frame: &'a Frame, keys: &'static [&'static str]) -> Self {
        let mut places = [Place::ABSENT; MAX_FIELDS];
        let mut has_others = false;
        let mut walk = frame.walk();
        let mut key_buffer = Vec::new();
        while let Some((key, place)) = walk.next(&mut key_buffer) {
            match keys.iter().position(|known| known.as_bytes() == key) {
                Some(at) => places[at] = place,
                None => has_others = true,
            }
        }
        Self { frame, values: frame.values(), keys, places, taken: 0, has_others, fault: None }
    }

    #[inline(never)]
    pub fn field<T: Field<'a> + Default>(&mut self, default: Option<T>, rule: Option<Rule<T>>) -> T {
        let key = self.keys[self.taken];
        let place = self.places[self.taken];
        self.taken += 1;
        let value = match self.values.get(place) {
            Some(value) => T::read(value).filter(|value| rule.is_none_or(|(is_valid, _)| is_valid(value))),
            None => default.or_else(T::absent),
        };
        if value.is_none() {
            self.refuse(key, rule.map_or(T::EXPECTED, |(_, expected)| expected));
        }
        value.unwrap_or_default()
    }

    #[inline(never)]
    pub fn parent<H: Header<'a> + Default>(&mut self) -> H {
        if !self.has_others {
            return H::default();
        }
        match H::read(self.frame) {
            Ok(parent) => parent,
            Err(fault) => {
                self.fault.get_or_insert(fault);
                H::default()
            }
        }
    }

    pub fn finish<H>(self, header: H) -> Result<H, HeaderError> {
        self.fault.map_or(Ok(header), Err)
    }

    #[cold]
    fn refuse(&mut self, key: &'static str, expected: &'static str) {
        self.fault.get_or_insert_with(|| fault(self.frame, key, expected));
    }
}

/// A test of a value, and the words that complete "the value is not …".
type Rule<T> = (fn(&T) -> bool, &'static str);

/// Writes every field through one call.
pub(crate) struct Writer<'a, W>(pub &'a mut W);

impl<W: FieldWriter> FieldWriter for Writer<'_, W> {
    #[inline(never)]
    fn text(&mut self, key: &str, value: &str) {
        self.0.text(key, value);
    }

    #[inline(never)]
    fn integer(&mut self, key: &str, value: i64) {
        self.0.integer(key, value);
    }

    #[inline(never)]
    fn boolean(&mut self, key: &str, value: bool) {
        self.0.boolean(key, value);
    }
}
