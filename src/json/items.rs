//! Reading the inside of an object or a list.
//!
//! Every entry of a list or a map is counted against the memory budget before it is read.

use alloc::borrow::Cow;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::Error;
use super::budget::{FIRST_ENTRY_SLOTS, LATER_ENTRY_SLOTS};
use super::escape::find_delimiter;
use super::key::Key;
use super::reader::{Reader, Shape};
use super::scan::{Item, Span, starts_plain_value};
use crate::basics::lossy;
use crate::scan::word::{load, starts_with};

/// How far the items have been read. It only moves forward.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    BeforeFirst,
    AfterItem,
    /// The closing bracket has been passed.
    Closed,
}

/// One open object or list.
pub(super) struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    /// False for one value that stands for a list of it.
    has_brackets: bool,
    progress: Progress,
    /// How many times its size the next entry is counted.
    slots: usize,
    /// The latest key, for naming the member in an error.
    key: Span,
}

/// How a key is written.
enum KeyForm {
    /// As a string, or as a name without quotes.
    Name,
    /// As any other value, such as a number or an object.
    Value,
}

impl<'a, 'de> Items<'a, 'de> {
    #[inline]
    pub fn new(reader: &'a mut Reader<'de>, shape: Shape, has_brackets: bool) -> Self {
        let slots = if shape == Shape::Struct { 0 } else { FIRST_ENTRY_SLOTS };
        Self { reader, has_brackets, progress: Progress::BeforeFirst, slots, key: Span::default() }
    }

    /// Moves past the closing bracket, if the visitor has stopped before it.
    #[inline(always)]
    pub fn close(&mut self, shape: Shape) -> Result<(), Error> {
        if self.progress == Progress::Closed {
            return Ok(());
        }
        let has_more = if shape == Shape::List { self.advance_in_list()? } else { self.advance(b'}')? };
        if has_more { Err(self.reader.scanner.fault("no more items").into()) } else { Ok(()) }
    }

    /// Moves to the next item, and says whether there is one.
    #[inline(always)]
    fn advance(&mut self, close: u8) -> Result<bool, Error> {
        let item = match self.progress {
            Progress::BeforeFirst => Item::First,
            Progress::AfterItem => Item::Later,
            Progress::Closed => return Ok(false),
        };
        let has_item = self.reader.scanner.next_item(close, item)?;
        self.progress = if has_item { Progress::AfterItem } else { Progress::Closed };
        Ok(has_item)
    }

    #[inline(always)]
    fn advance_in_list(&mut self) -> Result<bool, Error> {
        if self.has_brackets {
            return self.advance(b']');
        }
        let has_item = self.progress == Progress::BeforeFirst;
        self.progress = Progress::AfterItem;
        Ok(has_item)
    }

    /// Counts a part of the next entry, of the type `T`.
    #[inline]
    fn count<T>(&mut self) -> Result<(), Error> {
        self.reader.budget.spend(size_of::<T>() * self.slots, self.reader.scanner.at)
    }

    /// Counts the last part of the next entry.
    #[inline]
    fn count_last<T>(&mut self) -> Result<(), Error> {
        self.count::<T>()?;
        self.slots = self.slots.min(LATER_ENTRY_SLOTS);
        Ok(())
    }

    /// Moves to the next member's value, unless the object ends.
    ///
    /// A member whose value is null counts as absent, so it is passed before anyone sees its key.
    fn any_key(&mut self) -> Result<Option<KeyForm>, Error> {
        while self.advance(b'}')? {
            let scanner = &mut self.reader.scanner;
            let form = if scanner.at_name() { KeyForm::Name } else { KeyForm::Value };
            self.key = scanner.key(0)?;
            scanner.expect(b':', "a colon")?;
            if !scanner.eat_null() {
                return Ok(Some(form));
            }
        }
        Ok(None)
    }

    /// A shortcut for [`any_key`](Self::any_key): takes `,"key":` without spaces or escapes, and before no null.
    #[inline(always)]
    fn usual_key(&mut self) -> Option<&'de str> {
        let text = self.reader.text;
        let at = self.reader.scanner.at;
        let start = match load(text.as_bytes(), at)? {
            word if starts_with(word, b",\"") && self.progress != Progress::BeforeFirst => at + 2,
            word if starts_with(word, b"\"") && self.progress == Progress::BeforeFirst => at + 1,
            _ => return None,
        };
        let key = text.get(start..find_delimiter(text.as_bytes(), start)?)?;
        let end = start + key.len();
        let &[b'"', b':', value] = text.as_bytes().get(end..end + 3)? else { return None };
        if !starts_plain_value(value) {
            return None;
        }
        self.pass_key(Span::plain(start..end), end + 2);
        Some(key)
    }

    /// Another shortcut for [`any_key`](Self::any_key): takes `,12:` in the same way.
    #[inline(always)]
    fn bare_key(&mut self) -> Option<KeyForm> {
        let mut ahead = self.reader.scanner;
        if self.progress != Progress::BeforeFirst && !ahead.eat_literal(b",") {
            return None;
        }
        let start = ahead.at;
        let rest = ahead.input.get(start..)?;
        let digits = rest.iter().position(|byte| !byte.is_ascii_digit()).filter(|&digits| digits > 0)?;
        let &[b':', value] = rest[digits..].first_chunk()? else { return None };
        if !starts_plain_value(value) {
            return None;
        }
        self.pass_key(Span::plain(start..start + digits), start + digits + 1);
        Some(KeyForm::Value)
    }

    #[inline]
    fn pass_key(&mut self, key: Span, value_start: usize) {
        self.reader.scanner.at = value_start;
        self.progress = Progress::AfterItem;
        self.key = key;
    }

    #[inline(never)]
    fn unusual_key<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        let form = match self.bare_key() {
            Some(form) => Some(form),
            None => self.any_key()?,
        };
        match form {
            None => Ok(None),
            Some(KeyForm::Name) => seed.deserialize(Key(self.key.text(self.reader.scanner.input))).map(Some),
            Some(KeyForm::Value) => {
                // Go back to read the key as a value of its type, and then return to the member's value.
                let value_start = self.reader.scanner.at;
                self.reader.scanner.at = self.key.start;
                let key = seed.deserialize(&mut *self.reader)?;
                let key_end = self.reader.scanner.at;
                self.reader.scanner.at = value_start;
                if key_end != self.key.end {
                    return Err(Error::new("a key is not of its type").at(self.key.start));
                }
                Ok(Some(key))
            }
        }
    }
}

impl<'de> SeqAccess<'de> for &mut Items<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        if !self.advance_in_list()? {
            return Ok(None);
        }
        self.count_last::<T::Value>()?;
        seed.deserialize(&mut *self.reader).map(Some)
    }
}

impl<'de> MapAccess<'de> for &mut Items<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        if self.progress == Progress::Closed {
            Ok(None)
        } else if let Some(key) = self.usual_key() {
            self.count::<K::Value>()?;
            seed.deserialize(Key(Cow::Borrowed(key))).map(Some)
        } else if self.reader.scanner.eat_literal(b"}") {
            self.progress = Progress::Closed;
            Ok(None)
        } else {
            self.count::<K::Value>()?;
            // Working on a copy lets the callers keep their items in registers.
            let mut copy = Items { reader: self.reader, ..**self };
            let key = copy.unusual_key(seed);
            self.progress = copy.progress;
            self.key = copy.key;
            key
        }
    }

    #[inline(always)]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        self.count_last::<V::Value>()?;
        seed.deserialize(&mut *self.reader)
            .map_err(|error| within(error, &self.reader.scanner.input[self.key.range()]))
    }
}

#[cold]
fn within(error: Error, key: &[u8]) -> Error {
    error.within(&lossy(key))
}

/// An object as the sequence that [`IN_ORDER`](super::hints::IN_ORDER) asks for.
pub(super) struct InOrder<'i, 'a, 'de> {
    pub items: &'i mut Items<'a, 'de>,
    pub names: &'static [&'static str],
}

impl<'de> SeqAccess<'de> for InOrder<'_, '_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Items { reader, progress, .. } = &mut *self.items;
        let Some(name) = self.names.split_off_first() else {
            if reader.scanner.eat_literal(b"}") {
                *progress = Progress::Closed;
                return Ok(None);
            }
            return seed.deserialize(MapAccessDeserializer::new(&mut *self.items)).map(Some);
        };
        // The first member has the brace before it, and others a comma. A null is left for the last element.
        let is_first = *progress == Progress::BeforeFirst;
        let start = if is_first { reader.scanner.at - 1 } else { reader.scanner.at };
        let before = if is_first { b'{' } else { b',' };
        match reader.scanner.input.get(start..start + name.len() + 5) {
            Some([mark, b'"', key @ .., b'"', b':', value])
                if *mark == before && key == name.as_bytes() && starts_plain_value(*value) =>
            {
                reader.scanner.at = start + name.len() + 4;
                *progress = Progress::AfterItem;
                UnlessBlank(reader).next_element_seed(seed).map_err(|error| error.within(name))
            }
            _ => Ok(None),
        }
    }
}

/// A value as the sequence that [`UNLESS_BLANK`](super::hints::UNLESS_BLANK) asks for.
pub(super) struct UnlessBlank<'a, 'de>(pub &'a mut Reader<'de>);

impl<'de> SeqAccess<'de> for UnlessBlank<'_, 'de> {
    type Error = Error;

    /// A type refuses a blank value before it has changed anything, so trying it first costs the usual value nothing.
    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let start = self.0.scanner.at;
        match seed.deserialize(&mut *self.0) {
            Ok(value) => Ok(Some(value)),
            Err(refusal) => self.0.pass_blank(start, refusal).map(|()| None),
        }
    }
}
