//! Going through the fields of a checked header: first the indexed ones, then the rest by scanning them again.

use alloc::vec::Vec;
use core::num::NonZeroU32;

use super::index::{Entry, FieldIndex};
use super::value::Place;
use super::wire::Encoding;
use super::{binary_read, json_read};
use crate::json::scan::Scanner;

/// How many bytes stand around an indexed key. The index has only values, and these lead to the keys.
struct Gaps {
    before_first_key: usize,
    before_later_key: usize,
    after_key: usize,
}

/// `"key":"value","key":"value"`
const JSON_GAPS: Gaps = Gaps { before_first_key: 1, before_later_key: 3, after_key: 3 };
/// `i16 n, key | i32 n, value`
const BINARY_GAPS: Gaps = Gaps { before_first_key: 2, before_later_key: 2, after_key: 4 };

/// The keys and values of a frame's fields, in wire order. The value of a JSON `null` is absent.
pub(crate) struct Walk<'a> {
    /// The frame up to its body.
    head: &'a [u8],
    /// The indexed fields that are not yet passed.
    entries: &'a [Entry],
    /// Where the key of the first of them starts.
    key_start: usize,
    gaps: Gaps,
    encoding: Encoding,
    /// Where the next field without an entry starts, if there is one.
    unindexed: Option<NonZeroU32>,
}

impl<'a> Walk<'a> {
    #[inline]
    pub(super) fn new(index: &'a FieldIndex, head: &'a [u8], encoding: Encoding) -> Self {
        let gaps = if encoding == Encoding::Json { JSON_GAPS } else { BINARY_GAPS };
        let key_start = usize::from(index.start) + gaps.before_first_key;
        Self { head, entries: index.entries(), key_start, gaps, encoding, unindexed: index.unindexed }
    }

    /// A shortcut for fields in a known order: takes the next one if it is indexed and has this key.
    #[inline(always)]
    pub fn take(&mut self, key: &str) -> Place {
        let key_end = self.key_start + key.len();
        match self.entries {
            [entry, ..]
                if key_end + self.gaps.after_key == entry.start.into()
                    && self.head.get(self.key_start..key_end) == Some(key.as_bytes()) =>
            {
                self.pass(*entry)
            }
            _ => Place::ABSENT,
        }
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.entries.is_empty() && self.unindexed.is_none()
    }

    /// Puts each remaining value into the place that has the number of its key. Of a repeated key the last counts.
    ///
    /// `number_of` is given some bytes, and how many of them are the key.
    #[inline(always)]
    pub fn sort_into(mut self, places: &mut [Place], number_of: impl Fn(&[u8], usize) -> Option<usize>) {
        while let Some(&entry) = self.entries.first() {
            let bytes = self.head.get(self.key_start..).unwrap_or_default();
            let len = usize::from(entry.start) - self.gaps.after_key - self.key_start;
            let value = self.pass(entry);
            if let Some(place) = number_of(bytes, len).and_then(|number| places.get_mut(number)) {
                *place = value;
            }
        }
        if self.unindexed.is_some() {
            self.sort_unindexed_into(places, number_of);
        }
    }

    #[cold]
    fn sort_unindexed_into(
        mut self,
        places: &mut [Place],
        number_of: impl Fn(&[u8], usize) -> Option<usize>,
    ) {
        let mut key_buffer = Vec::new();
        while let Some((key, value)) = self.next(&mut key_buffer) {
            if let Some(place) = number_of(key, key.len()).and_then(|number| places.get_mut(number)) {
                *place = value;
            }
        }
    }

    /// The next key and its value. A key with escapes is spelt out in `key_buffer`.
    #[inline(always)]
    pub fn next<'k>(&mut self, key_buffer: &'k mut Vec<u8>) -> Option<(&'k [u8], Place)>
    where
        'a: 'k,
    {
        if let Some(&entry) = self.entries.first() {
            let key = self.head.get(self.key_start..usize::from(entry.start) - self.gaps.after_key)?;
            return Some((key, self.pass(entry)));
        }
        let field = scan_again(self.head, self.unindexed?, self.encoding, key_buffer)?;
        self.unindexed = field.next;
        Some((field.key, field.value))
    }

    /// Moves past the first of the entries, and gives its value.
    #[inline]
    fn pass(&mut self, entry: Entry) -> Place {
        let place = Place::new(entry.start.into(), entry.end.into());
        self.entries = &self.entries[1..];
        self.key_start = place.span().end + self.gaps.before_later_key;
        place
    }
}

struct ScannedField<'k> {
    key: &'k [u8],
    value: Place,
    /// Where the field after it starts, if there is one.
    next: Option<NonZeroU32>,
}

#[cold]
fn scan_again<'k>(
    head: &'k [u8],
    at: NonZeroU32,
    encoding: Encoding,
    key_buffer: &'k mut Vec<u8>,
) -> Option<ScannedField<'k>> {
    let mut scanner = Scanner { input: head, at: at.get() as usize };
    let field = match encoding {
        Encoding::Json => json_read::read_field(&mut scanner),
        Encoding::Binary => binary_read::read_field(&mut scanner),
    };
    debug_assert!(field.is_ok(), "the decoder has checked the header");
    let field = field.ok()?;
    let mut key = &head[field.key.range()];
    if field.key.escaped {
        *key_buffer = Place::from(field.key).lossy(head).into_owned().into_bytes();
        key = key_buffer;
    }
    let value = field.value.map_or(Place::ABSENT, Place::from);
    let next = if field.is_last { None } else { NonZeroU32::new(scanner.at as u32) };
    Some(ScannedField { key, value, next })
}
