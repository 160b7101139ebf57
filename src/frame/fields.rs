//! Where a frame's fields are, as the decoder's one pass notes it.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Encoding, binary, json};
use crate::json::escape::{unescape, unescape_bytes};
use crate::json::scan::{Fault, Scanner, Span};
use crate::text::parse_integer;

/// A key or a value as it is on the wire.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Value<'a> {
    bytes: &'a [u8],
    escaped: bool,
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub(super) fn new(head: &'a [u8], span: Span) -> Self {
        Self { bytes: &head[span.range()], escaped: span.escaped }
    }

    /// The text, if it is UTF-8.
    #[inline(always)]
    pub fn text(self) -> Option<Cow<'a, str>> {
        if self.escaped {
            return String::from_utf8(unescape_bytes(self.bytes)).ok().map(Cow::Owned);
        }
        simdutf8::basic::from_utf8(self.bytes).ok().map(Cow::Borrowed)
    }

    /// The text, with U+FFFD for what is not UTF-8, as in Java.
    #[inline(always)]
    pub fn lossy(self) -> Cow<'a, str> {
        lossy(self.bytes, self.escaped)
    }

    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        match *self.bytes {
            [digit @ b'0'..=b'9'] => Some((digit - b'0').into()),
            _ if self.escaped => parse_escaped(self.bytes),
            _ => parse_integer(self.bytes),
        }
    }

    /// As in Java, any text but `true` is false, and case does not count.
    #[inline(always)]
    pub fn boolean(self) -> bool {
        self.bytes != b"false" && (self.bytes == b"true" || is_true(self.bytes, self.escaped))
    }
}

// These take the parts of a value: with it whole, every caller would have to keep it in memory.

fn lossy(bytes: &[u8], escaped: bool) -> Cow<'_, str> {
    let text = String::from_utf8_lossy(bytes);
    if escaped { Cow::Owned(unescape(&text)) } else { text }
}

#[cold]
fn parse_escaped(bytes: &[u8]) -> Option<i64> {
    parse_integer(&unescape_bytes(bytes))
}

#[cold]
fn is_true(bytes: &[u8], escaped: bool) -> bool {
    lossy(bytes, escaped).eq_ignore_ascii_case("true")
}

/// A [`Span`], packed. No value starts at 0, so that stands for none.
#[derive(Clone, Copy, Default)]
pub(super) struct Place(u32, u32);

impl From<Span> for Place {
    #[inline(always)]
    fn from(span: Span) -> Self {
        Self(span.start as u32, (span.end as u32) << 1 | u32::from(span.escaped))
    }
}

impl Place {
    #[inline(always)]
    pub(super) fn span(self) -> Span {
        Span { start: self.0 as usize, end: self.1 as usize >> 1, escaped: self.1 & 1 != 0 }
    }

    #[inline(always)]
    pub fn value(self, head: &[u8]) -> Option<Value<'_>> {
        (self.0 != 0).then(|| Value::new(head, self.span()))
    }
}

/// A field in a header. A JSON `null` has no value, and hides an earlier field of the same key.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub key: Span,
    pub value: Option<Span>,
}

/// A [`Field`] of the usual kind: early in its frame, and with a short key.
#[derive(Clone, Copy, Default)]
pub(super) struct Note {
    pub key_start: u16,
    pub key_len: u8,
    pub escaped: bool,
    pub value_start: u16,
    pub value_len: u16,
}

/// The first fields of a header, noted inline. Whatever follows is scanned again when it is needed, so a header
/// of any size costs no allocation.
#[derive(Clone, Default)]
pub(super) struct Notes {
    notes: [Note; 16],
    count: u8,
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
        usual: impl Fn(&[u8], usize) -> Option<(Note, usize, bool)>,
        any: fn(&mut Scanner<'_>) -> Result<(Field, bool), Fault>,
    ) -> Result<usize, Fault> {
        let (early, mut at, mut count) = (&scanner.input[..scanner.input.len().min(0xFFFF)], scanner.at, 0);
        while count < self.notes.len()
            && let Some((note, end, more)) = usual(early, at)
        {
            (self.notes[count], at) = (note, end);
            count += 1;
            if !more {
                self.count = count as u8;
                return Ok(at);
            }
        }
        (self.count, self.rest, scanner.at) = (count as u8, at as u32, at);
        while any(&mut scanner)?.1 {}
        Ok(scanner.at)
    }

    pub fn clear(&mut self) {
        (self.count, self.rest) = (0, 0);
    }

    /// Goes through all fields. `head` is the frame up to its body.
    #[inline(always)]
    pub fn walk<'a>(&'a self, head: &'a [u8], encoding: Encoding) -> Walk<'a> {
        let notes = self.notes[..usize::from(self.count)].iter();
        Walk { head, notes, encoding, rest: self.rest as usize }
    }
}

/// The keys and values of a frame's fields, in wire order. A JSON `null` has no value.
pub(crate) struct Walk<'a> {
    head: &'a [u8],
    notes: core::slice::Iter<'a, Note>,
    encoding: Encoding,
    rest: usize,
}

impl<'a> Walk<'a> {
    /// The next field. A key with escapes is spelt out in `spare`.
    #[inline(always)]
    pub fn next<'k>(&mut self, spare: &'k mut Vec<u8>) -> Option<(&'k [u8], Option<Value<'a>>)>
    where
        'a: 'k,
    {
        if let Some(note) = self.notes.next() {
            let (key, value) = (usize::from(note.key_start), usize::from(note.value_start));
            let value =
                Span { start: value, end: value + usize::from(note.value_len), escaped: note.escaped };
            return Some((
                &self.head[key..key + usize::from(note.key_len)],
                Some(Value::new(self.head, value)),
            ));
        }
        if self.rest == 0 {
            return None;
        }
        let (key, value, rest) = scan_again(self.head, self.rest, self.encoding, spare)?;
        self.rest = rest;
        Some((key, value.value(self.head)))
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
        *spare = unescape_bytes(key);
        key = spare;
    }
    Some((key, field.value.unwrap_or_default().into(), if more { scanner.at } else { 0 }))
}
