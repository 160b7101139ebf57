//! Escapes in strings: finding, undoing and writing them.

use alloc::string::String;

use crate::cursor::Cursor;
use crate::word::{below, equal, find, find_in_words, first, load, starts_with};

#[inline(always)]
fn delimiter(word: u64) -> u64 {
    equal(word, b'"') | equal(word, b'\\')
}

/// The first quote or backslash from `at`.
#[inline(always)]
pub(super) fn find_delimiter(bytes: &[u8], at: usize) -> Option<usize> {
    find(bytes, at, delimiter)
}

/// Like [`find_delimiter`] for shortcuts, which may give up near the end of the text.
#[inline(always)]
pub(crate) fn next_delimiter(bytes: &[u8], at: usize) -> Option<usize> {
    find_in_words(bytes, at, delimiter).ok()
}

/// Marks the bytes that a string cannot hold as they are.
#[inline(always)]
fn special(word: u64) -> u64 {
    below(word, b' ') | equal(word, b'"') | equal(word, b'\\')
}

#[inline(always)]
pub(crate) fn is_plain(text: &str) -> bool {
    find(text.as_bytes(), 0, special).is_none()
}

/// The separators of message properties make `\u0001` and `\u0002` the most common escapes by far.
#[inline(always)]
pub(crate) fn read_low_escape(word: u64) -> Option<u8> {
    let digit = ((word >> 40) as u8).wrapping_sub(b'0');
    (starts_with(word, br"\u000") && digit <= 9).then_some(digit)
}

/// The value of each hexadecimal digit, and 16 for other bytes.
const HEX_VALUES: [u8; 256] = {
    let (mut values, mut byte) = ([16; 256], 0);
    while byte < 128 {
        if let Some(value) = (byte as u8 as char).to_digit(16) {
            values[byte] = value as u8;
        }
        byte += 1;
    }
    values
};

/// The UTF-16 unit that the escape at the start of `bytes` stands for, and the escape's length.
#[inline(never)]
pub(crate) fn read_escape(bytes: &[u8]) -> Option<(u16, usize)> {
    let byte = match *bytes {
        [b'\\', b'u', a, b, c, d, ..] => {
            let [a, b, c, d] = [a, b, c, d].map(|digit| HEX_VALUES[usize::from(digit)]);
            return (a | b | c | d < 16).then(|| (u16::from_be_bytes([a << 4 | b, c << 4 | d]), 6));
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
pub(crate) fn unescape(escaped: &str) -> String {
    let (bytes, mut text, mut from) = (escaped.as_bytes(), String::with_capacity(escaped.len()), 0);
    while let Some(at) = find(bytes, from, |word| equal(word, b'\\')) {
        text.push_str(&escaped[from..at]);
        if let Some(low) = load(bytes, at).and_then(read_low_escape) {
            text.push(low.into());
            from = at + 6;
        } else {
            let (character, len) = read_character(&bytes[at..]).unwrap_or(('\\', 1));
            text.push(character);
            from = at + len;
        }
    }
    text.push_str(&escaped[from..]);
    text
}

#[inline(never)]
fn read_character(bytes: &[u8]) -> Option<(char, usize)> {
    let (unit, len) = read_escape(bytes)?;
    let pair = || {
        let (low, low_len) = read_escape(&bytes[len..])?;
        Some((char::decode_utf16([unit, low]).next()?.ok()?, len + low_len))
    };
    Some(
        char::from_u32(unit.into())
            .map(|one| (one, len))
            .or_else(pair)
            .unwrap_or((char::REPLACEMENT_CHARACTER, len)),
    )
}

impl Cursor<'_> {
    /// Writes the inside of a JSON string.
    #[inline(always)]
    pub fn put_escaped(&mut self, text: &str) -> &mut Self {
        if is_plain(text) {
            return self.put(text.as_bytes());
        }
        self.put_with_escapes(text)
    }

    /// Like [`put_escaped`](Self::put_escaped), for text that is not likely to be plain.
    #[inline(always)]
    pub fn put_with_escapes(&mut self, text: &str) -> &mut Self {
        self.at = escape(Cursor { buffer: self.buffer, at: self.at }, text.as_bytes());
        self
    }

    /// Like [`put_escaped`](Self::put_escaped), for a key.
    #[inline(always)]
    pub fn put_key(&mut self, key: &str) -> &mut Self {
        if is_plain(key) {
            return self.put(key.as_bytes());
        }
        self.at = escape_key(Cursor { buffer: self.buffer, at: self.at }, key);
        self
    }
}

/// Takes the cursor by value and gives back its position, so that callers can keep theirs in registers.
fn escape(out: Cursor<'_>, bytes: &[u8]) -> usize {
    let mut from = 0;
    let mut at = out.at;
    // Copies a whole word, and then moves only past the part that needs no escape.
    while let Some(word) = load(bytes, from)
        && let Some(room) = out.buffer.get_mut(at..).and_then(<[u8]>::first_chunk_mut::<16>)
    {
        room[..8].copy_from_slice(&word.to_le_bytes());
        (from, at) = match first(0, special(word)) {
            Some(plain) => {
                (from + plain + 1, at + Cursor { buffer: room, at: plain }.put_escape(bytes[from + plain]).at)
            }
            None => (from + 8, at + 8),
        };
    }
    let mut out = Cursor { buffer: out.buffer, at };
    for &byte in &bytes[from..] {
        _ = if special(byte.into()) & 0x80 == 0 { out.put(&[byte]) } else { out.put_escape(byte) };
    }
    out.at
}

/// RocketMQ 5.5.0 cannot read a key that has both an escape and a raw emoji.
#[cold]
fn escape_key(mut out: Cursor<'_>, key: &str) -> usize {
    for character in key.chars() {
        match character.encode_utf16(&mut [0; 2]) {
            [high, low] => out.put_unit(*high).put_unit(*low),
            _ => out.put_escaped(character.encode_utf8(&mut [0; 4])),
        };
    }
    out.at
}

impl Cursor<'_> {
    #[inline(always)]
    fn put_escape(&mut self, byte: u8) -> &mut Self {
        if byte < b' ' { self.put_unit(byte.into()) } else { self.put(&[b'\\', byte]) }
    }

    #[inline(always)]
    fn put_unit(&mut self, unit: u16) -> &mut Self {
        let digit = |shift: u16| b"0123456789ABCDEF"[usize::from(unit >> shift & 15)];
        self.put(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)])
    }
}
