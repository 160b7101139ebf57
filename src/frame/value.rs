//! The value of a field, as text, a number or a boolean.

use alloc::borrow::Cow;
use alloc::string::String;

use crate::json::escape::unescape;
use crate::json::scan::Span;
use crate::text::parse_integer;
use crate::word::digits;

/// Where a value is, in one word: from the top its start, whether it has escapes, its length in 24 bits, and in a
/// note the length of its key. No value starts at 0, so that stands for none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place(u64);

impl From<Span> for Place {
    #[inline(always)]
    fn from(span: Span) -> Self {
        Self(
            (span.start as u64) << 33 | u64::from(span.escaped) << 32 | ((span.end - span.start) as u64) << 8,
        )
    }
}

impl Place {
    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) fn span(self) -> Span {
        let start = (self.0 >> 33) as usize;
        Span { start, end: start + (self.0 as u32 >> 8) as usize, escaped: self.0 & 1 << 32 != 0 }
    }

    #[inline(always)]
    pub(super) fn after_key(self, len: u8) -> Self {
        Self(self.0 | u64::from(len))
    }

    #[inline(always)]
    pub(super) fn key_len(self) -> usize {
        usize::from(self.0 as u8)
    }

    /// The text, with U+FFFD for what is not UTF-8, as in Java.
    pub(super) fn lossy(self, head: &[u8]) -> Cow<'_, str> {
        let text = String::from_utf8_lossy(&head[self.span().range()]);
        if self.span().escaped { Cow::Owned(unescape(&text)) } else { text }
    }
}

/// A frame up to its body, with a stretch that is known to be UTF-8: one check of that costs less than one for
/// each short value in it.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    head: &'a [u8],
    text: &'a str,
    text_start: usize,
}

impl<'a> Values<'a> {
    #[inline(always)]
    pub(super) fn new(head: &'a [u8], likely_text: core::ops::Range<usize>) -> Self {
        // A part of a block of 64 bytes costs more to check than several whole ones.
        let blocks = &head[likely_text.start..][..likely_text.len() & !63];
        Self {
            head,
            text: simdutf8::basic::from_utf8(blocks).unwrap_or_default(),
            text_start: likely_text.start,
        }
    }

    #[inline(always)]
    pub fn get(self, place: Place) -> Option<Value<'a>> {
        (!place.is_none()).then_some(Value { values: self, place })
    }
}

/// A value as it is on the wire.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    values: Values<'a>,
    place: Place,
}

impl<'a> Value<'a> {
    /// The text, if it is UTF-8.
    #[inline(always)]
    pub fn text(self) -> Option<Cow<'a, str>> {
        let (Values { text, text_start, .. }, span) = (self.values, self.place.span());
        let text = match text.get(span.start.wrapping_sub(text_start)..span.end.wrapping_sub(text_start)) {
            Some(text) => text,
            None => simdutf8::basic::from_utf8(self.bytes()).ok()?,
        };
        Some(if span.escaped { Cow::Owned(unescape(text)) } else { Cow::Borrowed(text) })
    }

    /// The text, with U+FFFD for what is not UTF-8, as in Java.
    pub fn lossy(self) -> Cow<'a, str> {
        self.place.lossy(self.values.head)
    }

    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        let usual = match *self.bytes() {
            [digit @ b'0'..=b'9'] => Some((digit - b'0').into()),
            _ => digits(self.values.head, self.place.span().range()),
        };
        usual.or_else(|| unusual_integer(self.values.head, self.place))
    }

    /// As in Java, any text but `true` is false, and case does not count.
    #[inline(always)]
    pub fn boolean(self) -> bool {
        self.bytes() != b"false" && (self.bytes() == b"true" || is_true(self.values.head, self.place))
    }

    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        &self.values.head[self.place.span().range()]
    }
}

// These take the parts of a value: with it whole, every caller would have to keep it in memory.

#[inline(never)]
fn unusual_integer(head: &[u8], place: Place) -> Option<i64> {
    let span = place.span();
    if span.escaped {
        parse_integer(place.lossy(head).as_bytes())
    } else {
        parse_integer(&head[span.range()])
    }
}

#[cold]
fn is_true(head: &[u8], place: Place) -> bool {
    place.lossy(head).eq_ignore_ascii_case("true")
}
