//! Where a frame's fields are, as the decoder's one pass notes it.

use alloc::borrow::Cow;
use alloc::string::String;

use super::{Encoding, binary, json};
use crate::json::escape::unescape;
use crate::json::scan::{Scanner, Span};

/// A key or a value as it is on the wire.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Value<'a> {
    pub bytes: &'a [u8],
    escaped: bool,
}

impl<'a> Value<'a> {
    #[inline]
    pub(super) fn new(frame: &'a [u8], span: Span) -> Self {
        Self { bytes: &frame[span.range()], escaped: span.escaped }
    }

    /// The text, if it is UTF-8.
    #[inline]
    pub fn text(self) -> Option<Cow<'a, str>> {
        let text = simdutf8::basic::from_utf8(self.bytes).ok()?;
        Some(if self.escaped { Cow::Owned(unescape(text)) } else { Cow::Borrowed(text) })
    }

    /// The text, with U+FFFD for what is not UTF-8, as in Java.
    pub fn lossy(self) -> Cow<'a, str> {
        let text = String::from_utf8_lossy(self.bytes);
        if self.escaped { Cow::Owned(unescape(&text)) } else { text }
    }

    /// Applies a parser of ASCII text.
    #[inline(always)]
    pub fn parse<T>(self, parser: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        if self.escaped { self.parse_escaped(parser) } else { parser(self.bytes) }
    }

    #[cold]
    fn parse_escaped<T>(self, parser: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        parser(self.lossy().as_bytes())
    }
}

/// A field in a header. A JSON `null` has no value, and hides an earlier field of the same key.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub key: Span,
    pub value: Option<Span>,
}

/// A [`Field`] of the usual kind, packed.
#[derive(Clone, Copy, Default)]
struct Note {
    key_start: u16,
    key_len: u8,
    escaped: bool,
    value_start: u16,
    value_len: u16,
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
    /// Notes a field that starts at `start`.
    #[inline(always)]
    pub fn push(&mut self, start: usize, Field { key, value }: Field) {
        if self.rest != 0 {
            return;
        }
        match (self.notes.get_mut(usize::from(self.count)), value) {
            (Some(note), Some(value))
                if value.end <= 0xFFFF && key.end - key.start <= 0xFF && !key.escaped =>
            {
                *note = Note {
                    key_start: key.start as u16,
                    key_len: (key.end - key.start) as u8,
                    escaped: value.escaped,
                    value_start: value.start as u16,
                    value_len: (value.end - value.start) as u16,
                };
                self.count += 1;
            }
            _ => self.rest = start as u32,
        }
    }

    pub fn clear(&mut self) {
        (self.count, self.rest) = (0, 0);
    }

    /// The keys and values of the fields that have a note. `head` is the frame up to its body.
    #[inline(always)]
    pub fn noted<'a>(&self, head: &'a [u8]) -> impl Iterator<Item = (&'a [u8], Value<'a>)> {
        let slice =
            move |start: u16, len: u16| &head[usize::from(start)..usize::from(start) + usize::from(len)];
        self.notes[..usize::from(self.count)].iter().map(move |note| {
            let value = Value { bytes: slice(note.value_start, note.value_len), escaped: note.escaped };
            (slice(note.key_start, note.key_len.into()), value)
        })
    }

    #[inline]
    pub fn has_rest(&self) -> bool {
        self.rest != 0
    }

    /// The keys and values of the fields after those.
    pub fn rest<'a>(
        &self,
        head: &'a [u8],
        encoding: Encoding,
    ) -> impl Iterator<Item = (Value<'a>, Option<Value<'a>>)> {
        let mut next = self.has_rest().then_some(self.rest as usize);
        core::iter::from_fn(move || {
            // The decoder has checked all of this, so no fault can arise.
            let mut scanner = Scanner { input: head, at: next? };
            let (field, more) = match encoding {
                Encoding::Json => (json::read_field(&mut scanner).ok()?, scanner.eat(b',')),
                Encoding::Binary => (binary::read_field(&mut scanner).ok()?, scanner.at < head.len()),
            };
            next = more.then_some(scanner.at);
            Some((Value::new(head, field.key), field.value.map(|value| Value::new(head, value))))
        })
    }
}
