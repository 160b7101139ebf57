//! Escapes in strings: finding, undoing and writing them.

use alloc::string::String;

use crate::word::{below, equal, find};

/// The first quote or backslash from `at`.
#[inline(always)]
pub(super) fn find_delimiter(bytes: &[u8], at: usize) -> Option<usize> {
    find(bytes, at, |word| equal(word, b'"') | equal(word, b'\\'))
}

/// The first byte from `at` that a string cannot hold as it is.
#[inline(always)]
fn find_special(bytes: &[u8], at: usize) -> Option<usize> {
    find(bytes, at, |word| below(word, b' ') | equal(word, b'"') | equal(word, b'\\'))
}

/// The UTF-16 unit that the escape at the start of `bytes` stands for, and the escape's length.
#[inline]
pub(super) fn read_escape(bytes: &[u8]) -> Option<(u16, usize)> {
    let byte = match *bytes {
        [b'\\', b'u', a, b, c, d, ..] => {
            let add = |unit: u16, digit: u8| Some(unit << 4 | char::from(digit).to_digit(16)? as u16);
            return Some(([a, b, c, d].into_iter().try_fold(0, add)?, 6));
        }
        [b'\\', byte @ (b'"' | b'\\' | b'/'), ..] => byte,
        [b'\\', b'b', ..] => 0x08,
        [b'\\', b'f', ..] => 0x0C,
        [b'\\', b'n', ..] => b'\n',
        [b'\\', b'r', ..] => b'\r',
        [b'\\', b't', ..] => b'\t',
        _ => return None,
    };
    Some((byte.into(), 2))
}

/// Undoes the escapes in the inside of a string that the scanner has accepted.
///
/// Half a surrogate pair, which Java's strings can hold and Rust's cannot, becomes U+FFFD.
pub(crate) fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(at) = find_delimiter(rest.as_bytes(), 0) {
        let (plain, escape) = rest.split_at(at);
        let Some((unit, mut len)) = read_escape(escape.as_bytes()) else { break };
        let character = char::from_u32(unit.into()).or_else(|| {
            let (low, low_len) = read_escape(&escape.as_bytes()[len..])?;
            let pair = char::decode_utf16([unit, low]).next()?.ok()?;
            len += low_len;
            Some(pair)
        });
        text.push_str(plain);
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = &escape[len..];
    }
    text.push_str(rest);
    text
}

/// Passes `text` to `put` as the inside of a JSON string.
#[inline(always)]
pub(crate) fn escape(text: &str, mut put: impl FnMut(&[u8])) {
    match find_special(text.as_bytes(), 0) {
        None => put(text.as_bytes()),
        Some(_) => escape_each(text, put),
    }
}

#[inline(never)]
fn escape_each(text: &str, mut put: impl FnMut(&[u8])) {
    let (bytes, mut from) = (text.as_bytes(), 0);
    while let Some(at) = find_special(bytes, from) {
        put(&bytes[from..at]);
        match bytes[at] {
            byte @ (b'"' | b'\\') => put(&[b'\\', byte]),
            byte => put(&unit_escape(byte.into())),
        }
        from = at + 1;
    }
    put(&bytes[from..]);
}

/// Like [`escape`], for a key. RocketMQ 5.5.0 cannot read one that has both an escape and a raw emoji.
#[inline]
pub(crate) fn escape_key(key: &str, mut put: impl FnMut(&[u8])) {
    if find_special(key.as_bytes(), 0).is_none() {
        return put(key.as_bytes());
    }
    for character in key.chars() {
        match character.encode_utf16(&mut [0; 2]) {
            [high, low] => [*high, *low].into_iter().for_each(|unit| put(&unit_escape(unit))),
            _ => escape_each(character.encode_utf8(&mut [0; 4]), &mut put),
        }
    }
}

#[inline]
fn unit_escape(unit: u16) -> [u8; 6] {
    let digit = |shift: u16| b"0123456789ABCDEF"[usize::from(unit >> shift & 15)];
    [b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]
}
