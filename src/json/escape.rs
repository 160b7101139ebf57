//! Escapes in strings: finding, undoing and writing them.

use alloc::string::String;
use alloc::vec::Vec;

use crate::scan::block::{self, Block, LEN, WINDOW, equal, up_to, without_first};
use crate::scan::cursor::Cursor;
use crate::scan::word::load;

/// How many bytes are copied at a time while looking for an escape. Most pieces between two escapes are shorter.
const STRIDE: usize = 2 * LEN;

/// Tests for quotes and backslashes: the bytes at which the plain part of a string ends.
#[inline(always)]
pub(crate) fn delimiters(block: Block) -> Block {
    equal(block, b'"') | equal(block, b'\\')
}

/// The first quote or backslash from `at`.
#[inline(always)]
pub(crate) fn find_delimiter(bytes: &[u8], at: usize) -> Option<usize> {
    block::find(bytes, at, delimiters)
}

/// Tests for the bytes that a string cannot hold as they are.
#[inline(always)]
fn specials(block: Block) -> Block {
    up_to(block, 0x1F) | delimiters(block)
}

/// Whether text can be written between quotes as it is.
#[inline(always)]
pub(crate) fn is_plain(text: &str) -> bool {
    !block::any(text.as_bytes(), specials)
}

/// Whether one of `\u0000` to `\u0007` stands at `at`, with two more bytes after it. The separators of message
/// properties make these the most common escapes by far.
#[inline(always)]
fn is_low_escape(bytes: &[u8], at: usize) -> bool {
    // The mask keeps six bytes, and turns each of `0` to `7` (0x30 to 0x37) in the last into `0`.
    load(bytes, at).is_some_and(|word| word & 0xF8FF_FFFF_FFFF == u64::from_le_bytes(*b"\\u0000\0\0"))
}

/// The closing quote of a string, from a place in it, unless an escape on the way is not valid.
#[inline(never)]
pub(crate) fn find_closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    'windows: while at < bytes.len() {
        let mut marks = block::marks::<WINDOW>(bytes, at, delimiters);
        while marks != 0 {
            let place = at + marks.trailing_zeros() as usize;
            if !is_low_escape(bytes, place) {
                if bytes[place] == b'"' {
                    return Some(place);
                }
                // Such an escape may hold a marked byte, so the marks after it are made afresh.
                at = place + read_escape(&bytes[place..])?.1;
                continue 'windows;
            }
            marks = without_first(marks);
        }
        at += WINDOW;
    }
    None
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
    String::from_utf8(unescape_front(escaped.as_bytes(), escaped.len())).unwrap_or_default()
}

/// Like [`unescape`], for the first `len` of some bytes. It is quicker if more follow. What is UTF-8 stays so.
pub(crate) fn unescape_front(bytes: &[u8], len: usize) -> Vec<u8> {
    // Text only shrinks, so a copy has room for it. What is written never catches up with what is unread.
    let mut out = bytes[..bytes.len().min(len + STRIDE + 6)].to_vec();
    let mut room = &mut out[..];
    let mut rest = bytes;
    let following = bytes.len() - len;
    // Copies a whole stride, but moves only past the part before an escape. For `ab\ncdef…` that is `ab`; the newline
    // then overwrites the backslash, and the next round overwrites the rest.
    loop {
        let left = rest.len() - following;
        let plain = if let Some(from) = rest.first_chunk::<STRIDE>()
            && let Some(to) = room.first_chunk_mut()
        {
            *to = *from;
            (block::marks_in(from, backslashes) as u32).trailing_zeros() as usize
        } else {
            copy_tail(&rest[..left], room)
        };
        if plain >= left {
            let unused = room.len() - left;
            out.truncate(out.len() - unused);
            return out;
        }
        rest = &rest[plain..];
        room = &mut room[plain..];
        if plain < STRIDE {
            let step = undo(&rest[..left - plain], room);
            rest = &rest[step.read..];
            room = &mut room[step.written..];
        }
    }
}

#[inline(always)]
fn backslashes(block: Block) -> Block {
    equal(block, b'\\')
}

/// Copies the bytes before the first backslash, but no more than a stride, and says how many those are.
#[inline(never)]
fn copy_tail(bytes: &[u8], room: &mut [u8]) -> usize {
    let len = block::find(bytes, 0, backslashes).unwrap_or(bytes.len()).min(STRIDE);
    room[..len].copy_from_slice(&bytes[..len]);
    len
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
        _ => undo_any(bytes, room),
    }
}

#[inline(never)]
fn undo_any(bytes: &[u8], room: &mut [u8]) -> Step {
    let (character, len) = read_character(bytes).unwrap_or(('\\', 1));
    Step { read: len, written: character.encode_utf8(room).len() }
}

/// The character that one escape stands for, or two that make a surrogate pair, and their length.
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
fn escape(room: &mut [u8], bytes: &[u8]) -> usize {
    let mut out = Cursor::new(room);
    for piece in bytes.chunks(WINDOW) {
        // With spaces after it, a whole piece can be loaded from any place in it.
        let mut padded = [b' '; 2 * WINDOW];
        padded[..piece.len()].copy_from_slice(piece);
        let mut marks = block::marks::<WINDOW>(&padded, 0, specials);
        // Everything before this has been written.
        let mut done = 0;
        while marks != 0 {
            let at = marks.trailing_zeros() as usize;
            out.put_front(&padded[done..], at - done).put_escape(padded[at]);
            done = at + 1;
            marks = without_first(marks);
        }
        out.put_front(&padded[done..], piece.len() - done);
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
