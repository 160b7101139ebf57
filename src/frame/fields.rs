//! Where a frame's fields are, as the decoder's one pass notes it.

use alloc::vec::Vec;
use core::ops::Range;

use super::value::Place;
use super::{Encoding, binary, json};
use crate::json::scan::{Fault, Scanner, Span};

/// A field in a header. A JSON `null` has no value, and hides an earlier field of the same key.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub key: Span,
    pub value: Option<Span>,
}

/// Where a value starts and ends, as in a [`Place`]. Its key lies between it and the value before.
#[derive(Clone, Copy, Default)]
pub(super) struct Note(pub u16, pub i16);

/// How far into a frame notes reach.
pub(super) const REACH: usize = i16::MAX as usize;

/// The first fields of a header, noted inline. Whatever follows is scanned again when it is needed, so a header of
/// any size costs no allocation.
#[derive(Clone, Default)]
pub(super) struct Notes {
    notes: [Note; 17],
    /// Where the first field without a note starts, or 0 if all have one.
    rest: u32,
    /// Where the first field starts.
    start: u16,
    /// Where the text from the first value on may stop being UTF-8 though its keys and values are.
    pub text_end: u16,
    count: u8,
}

impl Notes {
    /// Notes the fields from `start` for as long as a shortcut takes them, and says how many that is.
    #[inline(always)]
    pub fn fill(&mut self, start: usize, mut next: impl FnMut() -> Option<Note>) -> usize {
        let mut count = 0;
        while count < self.notes.len()
            && let Some(note) = next()
        {
            self.notes[count] = note;
            count += 1;
        }
        (self.start, self.count, self.rest, self.text_end) = (start as u16, count as u8, 0, u16::MAX);
        count
    }

    /// Checks one or more fields that have no note, and says where they end.
    #[inline(never)]
    pub fn check_rest(&mut self, mut scanner: Scanner<'_>, encoding: Encoding) -> Result<usize, Fault> {
        self.rest = scanner.at as u32;
        while read_field(&mut scanner, encoding)?.1 {}
        Ok(scanner.at)
    }

    /// Where the value of a note starts.
    #[inline(always)]
    pub fn value_start(&self, index: usize) -> Option<u16> {
        self.notes.get(index).map(|note| note.0)
    }

    /// A stretch from the first value that is UTF-8 if the keys and values in it are.
    #[inline(always)]
    pub fn likely_text(&self, head: &[u8]) -> Range<usize> {
        self.notes[0].0.into()..head.len().min(self.text_end.into())
    }

    /// Goes through all fields. `head` is the frame up to its body.
    #[inline(always)]
    pub fn walk<'a>(&'a self, head: &'a [u8], encoding: Encoding) -> Walk<'a> {
        // A JSON key stands between `","` and `":"`, and a binary one between two lengths.
        let (first, before, after) = if encoding == Encoding::Json { (1, 3, 3) } else { (2, 2, 4) };
        let (notes, key_start) = (&self.notes[..self.count.into()], usize::from(self.start) + first);
        Walk { head, notes, key_start, before, after, encoding, rest: self.rest as usize }
    }
}

/// The keys and values of a frame's fields, in wire order. A JSON `null` has no value.
pub(crate) struct Walk<'a> {
    head: &'a [u8],
    notes: &'a [Note],
    key_start: usize,
    /// How many bytes stand between a key and the values before and after it.
    before: usize,
    after: usize,
    encoding: Encoding,
    rest: usize,
}

impl<'a> Walk<'a> {
    /// A shortcut for fields in a known order: takes the next one if it has this key.
    #[inline(always)]
    pub fn take(&mut self, key: &str) -> Place {
        let key_end = self.key_start + key.len();
        match self.notes {
            [note, ..]
                if key_end + self.after == note.0.into()
                    && self.head.get(self.key_start..key_end) == Some(key.as_bytes()) =>
            {
                self.pass(*note)
            }
            _ => Place::default(),
        }
    }

    /// The next field. A key with escapes is spelt out in `spare`.
    #[inline(always)]
    pub fn next<'k>(&mut self, spare: &'k mut Vec<u8>) -> Option<(&'k [u8], Place)>
    where
        'a: 'k,
    {
        if let Some(&note) = self.notes.first() {
            return Some((self.head.get(self.key_start..usize::from(note.0) - self.after)?, self.pass(note)));
        }
        if self.rest == 0 {
            return None;
        }
        let (key, value, rest) = scan_again(self.head, self.rest, self.encoding, spare)?;
        self.rest = rest;
        Some((key, value))
    }

    #[inline(always)]
    fn pass(&mut self, Note(start, end): Note) -> Place {
        let place = Place::new(start.into(), end.into());
        (self.notes, self.key_start) = (&self.notes[1..], place.span().end + self.before);
        place
    }
}

/// Reads a field, and says whether another follows.
fn read_field(scanner: &mut Scanner<'_>, encoding: Encoding) -> Result<(Field, bool), Fault> {
    match encoding {
        Encoding::Json => json::read_field(scanner),
        Encoding::Binary => binary::read_field(scanner),
    }
}

/// The key and value of the field at `at`, and the start of the next field or else 0.
#[cold]
fn scan_again<'k>(
    head: &'k [u8],
    at: usize,
    encoding: Encoding,
    spare: &'k mut Vec<u8>,
) -> Option<(&'k [u8], Place, usize)> {
    // The decoder has checked all of this, so no fault can arise.
    let mut scanner = Scanner { input: head, at };
    let (field, more) = read_field(&mut scanner, encoding).ok()?;
    let mut key = &head[field.key.range()];
    if field.key.escaped {
        *spare = Place::from(field.key).lossy(head).into_owned().into_bytes();
        key = spare;
    }
    Some((key, field.value.unwrap_or_default().into(), if more { scanner.at } else { 0 }))
}
