//! The owned string of this crate.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::sync::Arc;
use core::borrow::Borrow;
use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::Deref;

use arrayvec::ArrayString;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::word::{HIGH_BITS, load};

/// An immutable string that is cheap to clone, and needs no allocation up to 24 bytes.
///
/// Topic, group and broker names are short and are copied into every queue and table that mentions them.
///
/// ```
/// use rocketmq_wire::Text;
///
/// let topic = Text::from("orders");
/// assert_eq!(topic, "orders");
/// assert!(topic.starts_with("ord"));
/// ```
#[derive(Clone)]
pub struct Text(Repr);

/// Each part is aligned. Strings that pack 23 bytes behind a tag are copied in overlapping pieces, which stalls the CPU.
#[derive(Clone)]
enum Repr {
    Inline(ArrayString<24>),
    Static(&'static str),
    Shared(Arc<str>),
}

impl Text {
    /// Wraps a literal of any length without allocating.
    pub const fn from_static(text: &'static str) -> Self {
        Self(Repr::Static(text))
    }

    /// The text as a slice.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Repr::Inline(text) => text,
            Repr::Static(text) => text,
            Repr::Shared(text) => text,
        }
    }

    /// Like `from`, with no copy on the way.
    #[inline]
    fn set(&mut self, text: &str) {
        match &mut self.0 {
            Repr::Inline(inline) if text.len() <= inline.capacity() => {
                inline.clear();
                inline.push_str(text);
            }
            _ => *self = text.into(),
        }
    }
}

impl Default for Text {
    #[inline]
    fn default() -> Self {
        Self(Repr::Inline(ArrayString::new()))
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(ArrayString::from(text).map_or_else(|_| Repr::Shared(text.into()), Repr::Inline))
    }
}

macro_rules! from_str_like {
    ($($source:ty),*) => {$(
        impl From<$source> for Text {
            fn from(text: $source) -> Self {
                Self::from(&text[..])
            }
        }
    )*};
}
from_str_like!(String, &String, Cow<'_, str>, &Cow<'_, str>);

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.as_str().into()
    }
}

impl<'a> From<&'a Text> for Cow<'a, str> {
    fn from(text: &'a Text) -> Self {
        Cow::Borrowed(text)
    }
}

macro_rules! equals_str_like {
    ($($other:ty),*) => {$(
        impl PartialEq<$other> for Text {
            fn eq(&self, other: &$other) -> bool {
                self[..] == other[..]
            }
        }

        impl PartialEq<Text> for $other {
            fn eq(&self, other: &Text) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}
equals_str_like!(str, &str, String);

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Serialize for Text {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(FromText(|text: &str| Text::from(text)))
    }

    #[inline(always)]
    fn deserialize_in_place<D: Deserializer<'de>>(deserializer: D, place: &mut Self) -> Result<(), D::Error> {
        deserializer.deserialize_str(FromText(
            #[inline(always)]
            |text: &str| place.set(text),
        ))
    }
}

/// A serde visitor that makes its value from a string, without keeping the string.
pub(crate) struct FromText<F>(pub F);

impl<T, F: FnOnce(&str) -> T> de::Visitor<'_> for FromText<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline(always)]
    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok(self.0(text))
    }

    #[inline(always)]
    fn visit_borrowed_str<E>(self, text: &str) -> Result<T, E> {
        Ok(self.0(text))
    }
}

/// Compares as Java does, by UTF-16 unit.
#[inline(always)]
pub(crate) fn java_order(a: &str, b: &str) -> Ordering {
    let (a, b, mut same) = (a.as_bytes(), b.as_bytes(), 0);
    while let Some((x, y)) = load(a, same).zip(load(b, same)) {
        same += (x ^ y).trailing_zeros() as usize / 8;
        if x != y {
            return rank(a[same]).cmp(&rank(b[same]));
        }
    }
    match a[same..].iter().zip(&b[same..]).find(|(a, b)| a != b) {
        Some((a, b)) => rank(*a).cmp(&rank(*b)),
        None => a.len().cmp(&b.len()),
    }
}

/// The first eight bytes as a number. Where those of two texts differ, they are in [`java_order`].
#[inline]
pub(crate) fn java_prefix(text: &str) -> u64 {
    match load(text.as_bytes(), 0) {
        Some(word) if word & HIGH_BITS == 0 => word.swap_bytes(),
        _ => (0..8)
            .fold(0, |prefix, at| prefix << 8 | text.as_bytes().get(at).map_or(0, |&byte| rank(byte).into())),
    }
}

/// UTF-16 differs from UTF-8 only in that surrogates (lead bytes from F0) sort before U+E000..=U+FFFF (EE, EF).
#[inline(always)]
fn rank(byte: u8) -> u8 {
    if matches!(byte, 0xEE | 0xEF) { byte + 0x10 } else { byte }
}

/// Reads bytes as Java does, with U+FFFD for what is not UTF-8. The C++ client passes on any bytes, such as GBK.
#[inline]
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| replace_bad_bytes(bytes).into(), Cow::Borrowed)
}

/// Differs from `String::from_utf8_lossy` only in that an encoded surrogate, whole or cut, is one fault.
#[cold]
fn replace_bad_bytes(mut bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = &bytes[chunk.valid().len()..];
        let bad_len = match bytes {
            [] => break,
            [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..] => 3,
            [0xED, 0xA0..=0xBF, ..] => 2,
            _ => chunk.invalid().len(),
        };
        text.push(char::REPLACEMENT_CHARACTER);
        bytes = &bytes[bad_len..];
    }
    text
}

/// The start of a peer's text, short enough to quote in an error.
pub(crate) fn excerpt(text: &str) -> Text {
    match text.char_indices().nth(80) {
        Some((end, _)) => alloc::format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Reads a decimal integer as Java's `parseLong` does: a sign, then digits, and nothing else.
#[inline(always)]
pub(crate) fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        [b'+', digits @ ..] => (false, digits),
        digits => (false, digits),
    };
    // Eighteen digits cannot overflow, which spares the usual number all checks.
    if !matches!(digits.len(), 1..=18) {
        return core::str::from_utf8(text).ok()?.parse().ok();
    }
    let mut value = 0;
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        if digit > 9 {
            return None;
        }
        value = value * 10 + i64::from(digit);
    }
    Some(if negative { -value } else { value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn java_order_is_that_of_utf16_units() {
        let samples =
            ["", "a", "ab", "b", "é", "\u{D7FF}", "\u{E000}", "\u{FFFD}", "😀", "\u{10FFFF}", "a😀", "a￥"];
        for (a, b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            assert_eq!(java_order(a, b), a.encode_utf16().cmp(b.encode_utf16()), "{a:?} and {b:?}");
            assert_eq!(java_prefix(a).cmp(&java_prefix(b)), java_order(a, b), "{a:?} and {b:?}");
            let [a, b] = [a, b].map(|text| alloc::format!("long-name-{text}-and-more"));
            assert_eq!(java_order(&a, &b), a.encode_utf16().cmp(b.encode_utf16()), "{a:?} and {b:?}");
        }
    }

    #[test]
    fn integers_are_read_as_the_standard_library_reads_them() {
        let (min, max, over) = ("-9223372036854775808", "9223372036854775807", "9223372036854775808");
        let padded = "+000000000000000000000007";
        for text in
            ["0", "-0", "+7", "-12", "007", min, max, over, padded, "", "-", "+-1", " 1", "1.0", "1:", "/"]
        {
            assert_eq!(parse_integer(text.as_bytes()), text.parse().ok(), "{text:?}");
        }
    }
}
