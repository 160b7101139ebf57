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

/// The first fields of a header, noted inline as the places of their values. Whatever follows is scanned again when it is needed, so a header
/// of any size costs no allocation.
#[derive(Clone, Default)]
pub(super) struct Notes {
    notes: [Place; 16],
    count: u32,
    /// Where the first field without a note starts, or 0 if all have one.
    rest: u32,
}

impl Notes {
    /// Checks one or more fields, and says where they end.
    ///
    /// `usual` is the shortcut that notes a field, and says where it ends and whether another follows.
    /// From the first field that it does not take, `any` reads them.
    #[inline(always)]
    pub fn fill(
        &mut self,
        mut scanner: Scanner<'_>,
        usual: impl Fn(&[u8], usize) -> Option<(Place, usize, bool)>,
        any: fn(&mut Scanner<'_>) -> Result<(Field, bool), Fault>,
    ) -> Result<usize, Fault> {
        let (mut at, mut count) = (scanner.at, 0);
        while count < self.notes.len()
            && let Some((note, end, more)) = usual(scanner.input, at)
        {
            (self.notes[count], at) = (note, end);
            count += 1;
            if !more {
                self.count = count as u32;
                return Ok(at);
            }
        }
        (self.count, self.rest, scanner.at) = (count as u32, at as u32, at);
        while any(&mut scanner)?.1 {}
        Ok(scanner.at)
    }

    pub fn clear(&mut self) {
        (self.count, self.rest) = (0, 0);
    }

    /// A stretch from the first value that is UTF-8 if the keys and values in it are.
    #[inline(always)]
    pub fn likely_text(&self, head: &[u8], encoding: Encoding) -> Range<usize> {
        let mut spans = self.notes[..self.count as usize].iter().map(|note| note.span());
        let start = spans.clone().next().map_or(head.len(), |first| first.start);
        // The binary length of a longer value may not pass for ASCII.
        let long =
            if encoding == Encoding::Binary { spans.find(|span| span.end - span.start > 0x7F) } else { None };
        start..long.map_or(head.len(), |long| long.start - 4)
    }

    /// Goes through all fields. `head` is the frame up to its body.
    #[inline(always)]
    pub fn walk<'a>(&'a self, head: &'a [u8], encoding: Encoding) -> Walk<'a> {
        let notes = &self.notes[..self.count as usize];
        Walk { head, notes, encoding, rest: self.rest as usize }
    }
}

/// The keys and values of a frame's fields, in wire order. A JSON `null` has no value.
pub(crate) struct Walk<'a> {
    head: &'a [u8],
    notes: &'a [Place],
    encoding: Encoding,
    rest: usize,
}

impl<'a> Walk<'a> {
    /// A shortcut for fields in a known order: takes the next one if it has this key.
    #[inline(always)]
    pub fn take(&mut self, key: &str) -> Place {
        match self.notes {
            [note, rest @ ..]
                if note.key_len() == key.len() && self.key(*note, key.len()) == key.as_bytes() =>
            {
                self.notes = rest;
                *note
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
        if let Some(&note) = self.notes.split_off_first() {
            return Some((self.key(note, note.key_len()), note));
        }
        if self.rest == 0 {
            return None;
        }
        let (key, value, rest) = scan_again(self.head, self.rest, self.encoding, spare)?;
        self.rest = rest;
        Some((key, value))
    }

    #[inline(always)]
    fn key(&self, note: Place, len: usize) -> &'a [u8] {
        // Between key and value stands `":"`, or else the value's length.
        let start = note.span().start - len - if self.encoding == Encoding::Json { 3 } else { 4 };
        &self.head[start..start + len]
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
    let (field, more) = match encoding {
        Encoding::Json => json::read_field(&mut scanner).ok()?,
        Encoding::Binary => binary::read_field(&mut scanner).ok()?,
    };
    let mut key = &head[field.key.range()];
    if field.key.escaped {
        *spare = Place::from(field.key).lossy(head).into_owned().into_bytes();
        key = spare;
    }
    Some((key, field.value.unwrap_or_default().into(), if more { scanner.at } else { 0 }))
}
