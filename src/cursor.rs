//! Writing many small pieces, without growing a buffer for each.

use crate::word::copy;

/// Writes into a slice, and counts on past its end: a first try that does not fit gives the size for the second.
pub(crate) struct Cursor<'a> {
    pub buffer: &'a mut [u8],
    pub at: usize,
}

impl Cursor<'_> {
    /// Moves past `len` bytes, and gives them to be filled if they fit.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) -> Option<&mut [u8]> {
        let start = self.at;
        self.at += len;
        self.buffer.get_mut(start..self.at)
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) -> &mut Self {
        if let Some(room) = self.advance(bytes.len()) {
            copy(room, bytes);
        }
        self
    }

    #[inline(always)]
    pub fn put_integer(&mut self, value: i64) -> &mut Self {
        with_decimal(
            value,
            #[inline(always)]
            |digits| _ = self.put(digits),
        );
        self
    }

    /// Overwrites bytes that have been passed.
    #[inline(always)]
    pub fn patch(&mut self, at: usize, bytes: &[u8]) {
        Cursor { buffer: self.buffer, at }.put(bytes);
    }
}

/// Gives the digits of `value` to `write`, which is inlined apart for the short numbers that most fields are.
#[inline(always)]
pub(crate) fn with_decimal(value: i64, mut write: impl FnMut(&[u8])) {
    match value {
        0..10 => write(&[b'0' + value as u8]),
        10..100 => write(&[b'0' + value as u8 / 10, b'0' + value as u8 % 10]),
        _ => write(itoa::Buffer::new().format(value).as_bytes()),
    }
}
