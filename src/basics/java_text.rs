//! Java's order of strings, and its reading of bytes as text.

use alloc::borrow::Cow;
use alloc::string::String;
use core::cmp::Ordering;

use crate::scan::word::{HIGH_BITS, load};

/// Compares as Java does, by UTF-16 unit.
#[inline]
pub(crate) fn java_order(a: &str, b: &str) -> Ordering {
    java_byte_order(a.as_bytes(), b.as_bytes())
}

/// Like [`java_order`], for the bytes of two strings.
#[inline]
pub(crate) fn java_byte_order(a: &[u8], b: &[u8]) -> Ordering {
    // How many bytes at the front are equal.
    let mut same = 0;
    while let Some((x, y)) = load(a, same).zip(load(b, same)) {
        // XOR is 0 where bytes are equal: "broker-a" ^ "brokEr-b" starts with four such. Equal words give all eight.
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
///
/// The first byte is the highest, and a short text is filled up with zeros: `ab` is `0x6162_0000_0000_0000`.
#[inline]
pub(crate) fn java_prefix(text: &str) -> u64 {
    match load(text.as_bytes(), 0) {
        Some(word) if word & HIGH_BITS == 0 => word.swap_bytes(),
        _ => (0..8)
            .fold(0, |prefix, at| prefix << 8 | text.as_bytes().get(at).map_or(0, |&byte| rank(byte).into())),
    }
}

/// UTF-16 differs from UTF-8 only in that surrogates (lead bytes from F0) sort before U+E000..=U+FFFF (EE, EF).
/// So those two lead bytes rank as FE and FF, which UTF-8 never uses.
#[inline]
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
}
