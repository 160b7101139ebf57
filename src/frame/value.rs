//! The value of a field, as text, a number or a boolean.

use alloc::borrow::Cow;
use alloc::string::String;
use core::ops::Range;

use crate::basics::lossy;
use crate::json::bare::bare_text;
use crate::json::escape::{unescape, unescape_front};
use crate::json::scan::Span;
use crate::scan::integer::parse_integer;
use crate::scan::word::digits;

/// Where a value is in its frame, or [`ABSENT`](Self::ABSENT). It fits one register, which an `Option` of a [`Span`]
/// would not.
#[derive(Clone, Copy, Default)]
pub(crate) struct Place {
    start: u32,
    /// With all bits inverted if the value's text is not its bytes: see [`Span::escaped`].
    end: i32,
}

impl From<Span> for Place {
    #[inline]
    fn from(span: Span) -> Self {
        Self::new(span.start as u32, if span.escaped { !(span.end as i32) } else { span.end as i32 })
    }
}

impl Place {
    /// No value. A frame starts with its length, so no real one starts at 0. This is the default.
    pub const ABSENT: Self = Self { start: 0, end: 0 };

    #[inline(always)]
    pub(super) fn new(start: u32, end: i32) -> Self {
        Self { start, end }
    }

    #[inline]
    pub fn is_absent(self) -> bool {
        self.start == 0
    }

    #[inline]
    pub(super) fn span(self) -> Span {
        Span {
            start: self.start as usize,
            // The shift gives all ones for a negative end and else 0, so this undoes the inversion without a branch.
            end: (self.end ^ self.end >> 31) as u32 as usize,
            escaped: self.end < 0,
        }
    }

    /// The range of a value without escapes. For one with them it lies outside any header.
    #[inline]
    fn plain(self) -> Range<usize> {
        self.start as usize..self.end as u32 as usize
    }

    /// The text, with U+FFFD for what is not UTF-8, as in Java.
    #[inline(never)]
    pub(super) fn lossy(self, head: &[u8]) -> Cow<'_, str> {
        let span = self.span();
        let bytes = &head[span.range()];
        if !span.escaped {
            lossy(bytes)
        } else if matches!(head[span.start - 1], b'"' | b'\'') {
            unescape(&lossy(bytes)).into()
        } else {
            bare_text(bytes)
        }
    }
}

/// A frame up to its body, with a stretch that is known to be UTF-8: one check of that costs less than one for
/// each short value in it.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    head: &'a [u8],
    /// The checked stretch, which starts at `text_start` in `head`. Empty if it was not UTF-8.
    text: &'a str,
    text_start: usize,
}

impl<'a> Values<'a> {
    #[inline(always)]
    pub(super) fn new(head: &'a [u8], likely_text: Range<usize>) -> Self {
        // A value that reaches beyond this text is checked by itself.
        let text_start = likely_text.start;
        let bytes = head.get(likely_text).unwrap_or_default();
        Self { head, text: simdutf8::basic::from_utf8(bytes).unwrap_or_default(), text_start }
    }

    #[inline]
    pub fn get(self, place: Place) -> Option<Value<'a>> {
        (!place.is_absent()).then_some(Value { values: self, place })
    }
}

/// A value as it is on the wire.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    values: Values<'a>,
    place: Place,
}

impl<'a> Value<'a> {
    /// The text, with U+FFFD for what is not UTF-8, as in Java.
    #[inline(always)]
    pub fn text(self) -> Cow<'a, str> {
        let Values { head, text, text_start } = self.values;
        let Range { start, end } = self.place.plain();
        // A value with escapes, or one outside the checked text, makes a range that `get` refuses.
        match text.get(start.wrapping_sub(text_start)..end.wrapping_sub(text_start)) {
            Some(text) => Cow::Borrowed(text),
            None => unchecked_text(head, self.place),
        }
    }

    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        let usual = match self.plain_bytes() {
            Some(&[digit @ b'0'..=b'9']) => Some((digit - b'0').into()),
            Some(_) => digits(self.values.head, self.place.plain()),
            None => None,
        };
        usual.or_else(|| unusual_integer(self.values.head, self.place))
    }

    /// As in Java, any text but `true` is false, and case does not count.
    #[inline(always)]
    pub fn boolean(self) -> bool {
        let bytes = self.plain_bytes().unwrap_or_default();
        bytes != b"false" && (bytes == b"true" || is_true(self.values.head, self.place))
    }

    #[inline]
    fn plain_bytes(self) -> Option<&'a [u8]> {
        self.values.head.get(self.place.plain())
    }
}

// These take the parts of a value: with it whole, every caller would have to keep it in memory.

#[inline(never)]
fn unchecked_text(head: &[u8], place: Place) -> Cow<'_, str> {
    if let Some(bytes) = head.get(place.plain()) {
        return lossy(bytes);
    }
    // A shortcut for the usual string with escapes, which checks its UTF-8 once.
    let span = place.span();
    if let Some([b'"', rest @ ..]) = head.get(span.start - 1..)
        && let Ok(text) = String::from_utf8(unescape_front(rest, span.end - span.start))
    {
        return Cow::Owned(text);
    }
    place.lossy(head)
}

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
