//! Escapes in strings: finding, undoing and writing them.

use alloc::string::String;
use alloc::vec::Vec;

use crate::scan::block::{self, LEN, any_of};
use crate::scan::cursor::Cursor;
use crate::scan::word::{below, equal, find, find_in_words, first, first_of_two, window};

/// Marks quotes and backslashes: the bytes at which the plain part of a string ends.
#[inline]
fn delimiter(word: u64) -> u64 {
    equal(word, b'"') | equal(word, b'\\')
}

/// The first quote or backslash from `at`.
#[inline]
pub(super) fn find_delimiter(bytes: &[u8], at: usize) -> Option<usize> {
    find(bytes, at, delimiter)
}

/// Like [`find_delimiter`] for shortcuts, which may give up near the end of the text.
#[inline(always)]
pub(crate) fn next_delimiter(bytes: &[u8], at: usize) -> Option<usize> {
    find_in_words(bytes, at, delimiter).ok()
}

/// Marks the bytes that a string cannot hold as they are.
#[inline]
fn special(word: u64) -> u64 {
    below(word, b' ') | delimiter(word)
}

/// Whether text can be written between quotes as it is.
#[inline(always)]
pub(crate) fn is_plain(text: &str) -> bool {
    !block::any(text.as_bytes(), |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

/// Whether the backslash at `at` starts one of `\u0000` to `\u0007`. The separators of message properties make these
/// the most common escapes by far.
///
/// Each XOR is 0 if its byte is the right one, so the OR of all is 0 only for such an escape, and nothing branches.
/// Clearing three bits turns each of `0` to `7` (0x30 to 0x37) into `0`.
#[inline(always)]
fn is_low_escape(bytes: &[u8], at: usize) -> bool {
    let zeros = (bytes[at + 2] ^ b'0') | (bytes[at + 3] ^ b'0') | (bytes[at + 4] ^ b'0');
    let last = (bytes[at + 5] & !7) ^ b'0';
    ((bytes[at + 1] ^ b'u') | zeros | last) == 0
}

/// A shortcut to the closing quote of a string, from a place in it. It may give up near the end of the text.
#[inline(never)]
pub(crate) fn find_closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        // Passing the usual escapes with the rest spares a branch for each, which no CPU could predict.
        while let Some(block) = window::<{ LEN + 5 }>(bytes, at)
            && !any_of::<LEN>(|i| (block[i] == b'"') | ((block[i] == b'\\') & !is_low_escape(block, i)))
        {
            at += LEN;
        }
        at = next_delimiter(bytes, at)?;
        if bytes[at] == b'"' {
            return Some(at);
        }
        at += match bytes[at..] {
            [_, b'u', b'0', b'0', b'0', b'0'..=b'9', ..] => 6,
            _ => read_escape(&bytes[at..])?.1,
        };
    }
}

/// The value of each hexadecimal digit, and 16 for other bytes.
const HEX_VALUES: [u8; 256] = {
    let mut values = [16; 256];
    let mut byte = 0;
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
        // The rest are fastjson's own.
        [b'\\', b'x', a, b, ..] => {
            let [a, b] = [a, b].map(|digit| HEX_VALUES[usize::from(digit)]);
            return (a | b < 16).then(|| ((a << 4 | b).into(), 4));
        }
        [b'\\', digit @ b'0'..=b'7', ..] => digit - b'0',
        [b'\\', b'v', ..] => 0x0B,
        [b'\\', b'F', ..] => 0x0C,
        [b'\\', byte, ..] if b"' #&(),.@[]_~".contains(&byte) => byte,
        _ => return None,
    };
    Some((byte.into(), 2))
}

/// Undoes the escapes in the inside of a string that the scanner has accepted.
///
/// Half a surrogate pair, which Java's strings can hold and Rust's cannot, becomes U+FFFD.
pub(crate) fn unescape(escaped: &str) -> String {
    String::from_utf8(unescape_bytes(escaped.as_bytes())).unwrap_or_default()
}

/// Like [`unescape`]. What is UTF-8 stays so.
pub(crate) fn unescape_bytes(escaped: &[u8]) -> Vec<u8> {
    // Text only shrinks, so `out[..len]`, which is finished, never catches up with `rest`, which is unread.
    let mut out = escaped.to_vec();
    let mut len = 0;
    let mut rest = escaped;
    // Copies a whole block, but moves only past the part before an escape. For `ab\ncdef…` that is `ab`; the newline
    // then overwrites the backslash, and the next round overwrites the rest.
    while let Some(block) = rest.first_chunk::<{ LEN + 6 }>()
        && let Some(room) = out.get_mut(len..).and_then(<[u8]>::first_chunk_mut::<{ LEN + 6 }>)
        && let Some(front) = block.first_chunk()
    {
        room[..LEN].copy_from_slice(front);
        let plain = first_of_two(front, |word| equal(word, b'\\'));
        let step =
            if plain < LEN { undo(&rest[plain..], &mut room[plain..]) } else { Step { read: 0, written: 0 } };
        rest = &rest[plain + step.read..];
        len += plain + step.written;
    }
    // The last bytes, which are less than a block.
    loop {
        let plain = find(rest, 0, |word| equal(word, b'\\')).unwrap_or(rest.len());
        crate::scan::word::copy(&mut out[len..len + plain], &rest[..plain]);
        if plain == rest.len() {
            out.truncate(len + plain);
            return out;
        }
        let step = undo(&rest[plain..], &mut out[len + plain..]);
        rest = &rest[plain + step.read..];
        len += plain + step.written;
    }
}

/// The length of an escape, and that of the UTF-8 that it stands for.
struct Step {
    read: usize,
    written: usize,
}

/// Writes what the escape at the start of `bytes` stands for.
#[inline(always)]
#[allow(clippy::redundant_guards, reason = "one comparison, where a pattern makes four")]
fn undo(bytes: &[u8], room: &mut [u8]) -> Step {
    match bytes.first_chunk::<6>() {
        Some([_, middle @ .., digit @ b'0'..=b'9']) if middle == b"u000" => {
            room[0] = digit - b'0';
            Step { read: 6, written: 1 }
        }
        _ => {
            let (character, len) = read_character(bytes).unwrap_or(('\\', 1));
            Step { read: len, written: character.encode_utf8(room).len() }
        }
    }
}

/// The character that one escape stands for, or two that make a surrogate pair, and their length.
#[inline(never)]
fn read_character(bytes: &[u8]) -> Option<(char, usize)> {
    let (unit, len) = read_escape(bytes)?;
    if let Some(character) = char::from_u32(unit.into()) {
        return Some((character, len));
    }
    if let Some((low, low_len)) = read_escape(&bytes[len..])
        && let Some(Ok(character)) = char::decode_utf16([unit, low]).next()
    {
        return Some((character, len + low_len));
    }
    Some((char::REPLACEMENT_CHARACTER, len))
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
    #[inline]
    pub fn put_with_escapes(&mut self, text: &str) -> &mut Self {
        let len = escape(self.rest, text.as_bytes());
        self.advance(len);
        self
    }

    /// Like [`put_escaped`](Self::put_escaped), for a key.
    #[inline(always)]
    pub fn put_key(&mut self, key: &str) -> &mut Self {
        if is_plain(key) {
            return self.put(key.as_bytes());
        }
        let len = escape_key(self.rest, key);
        self.advance(len);
        self
    }
}

/// Writes the inside of a string, and says how long it is, whether or not it has fitted.
///
/// Takes the room and not the cursor, so that callers can keep theirs in registers.
fn escape(room: &mut [u8], mut bytes: &[u8]) -> usize {
    let mut out = Cursor::new(room);
    // Copies a whole word, and then moves only past the part that needs no escape. Of `ab"cdefg` that is `ab`;
    // the escape then overwrites the quote, and the next word is loaded from `c`.
    while let Some(word) = bytes.first_chunk::<8>()
        && let Some(room) = out.rest.first_chunk_mut::<16>()
    {
        room[..8].copy_from_slice(word);
        let word = u64::from_le_bytes(*word);
        match first(0, special(word)) {
            Some(plain) => {
                out.advance(plain);
                out.put_escape((word >> (8 * plain)) as u8);
                bytes = &bytes[plain + 1..];
            }
            None => {
                out.advance(8);
                bytes = &bytes[8..];
            }
        }
    }
    for &byte in bytes {
        if special(byte.into()) & 0x80 == 0 {
            out.put(&[byte]);
        } else {
            out.put_escape(byte);
        }
    }
    out.len()
}

/// RocketMQ 5.5.0 cannot read a key that has both an escape and a raw emoji.
#[cold]
fn escape_key(room: &mut [u8], key: &str) -> usize {
    let mut out = Cursor::new(room);
    for character in key.chars() {
        match character.encode_utf16(&mut [0; 2]) {
            [high, low] => out.put_unit(*high).put_unit(*low),
            _ => out.put_escaped(character.encode_utf8(&mut [0; 4])),
        };
    }
    out.len()
}

impl Cursor<'_> {
    #[inline(always)]
    fn put_escape(&mut self, byte: u8) -> &mut Self {
        match byte {
            ..10 => {
                if let Some(room) = self.advance(6) {
                    room.copy_from_slice(br"\u0000");
                    room[5] = b'0' + byte;
                }
                self
            }
            10..b' ' => self.put_unit(byte.into()),
            _ => self.put(&[b'\\', byte]),
        }
    }

    #[inline]
    fn put_unit(&mut self, unit: u16) -> &mut Self {
        let digit = |shift: u16| b"0123456789ABCDEF"[usize::from(unit >> shift & 15)];
        self.put(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)])
    }
}
