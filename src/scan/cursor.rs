//! Writing many small pieces, without growing a buffer for each.
//!
//! Once a piece has not fitted, the bytes in the slice mean nothing, and only the length counts.

use crate::scan::block::WINDOW;
use crate::scan::word::copy;

/// Writes into a slice, and counts what does not fit: a first try that fails gives the size for the second.
pub(crate) struct Cursor<'a> {
    /// The room that is left.
    pub rest: &'a mut [u8],
    /// The slice's length and that of the pieces that did not fit.
    total: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(room: &'a mut [u8]) -> Self {
        Self { total: room.len(), rest: room }
    }

    /// The length of all pieces. They have been written if that is no more than the slice's.
    #[inline]
    pub fn len(&self) -> usize {
        self.total - self.rest.len()
    }

    /// Moves past `len` bytes, and gives them to be filled if they fit.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) -> Option<&'a mut [u8]> {
        if len > self.rest.len() {
            self.total += len;
            return None;
        }
        let (room, rest) = core::mem::take(&mut self.rest).split_at_mut(len);
        self.rest = rest;
        Some(room)
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) -> &mut Self {
        if let Some(room) = self.advance(bytes.len()) {
            copy(room, bytes);
        }
        self
    }

    /// Like [`put`](Self::put), for the first `len` of some bytes. Where more follow it copies a fixed number, which
    /// needs no branch on the length, and moves past only those that are wanted.
    #[inline(always)]
    pub fn put_front(&mut self, bytes: &[u8], len: usize) -> &mut Self {
        if len <= WINDOW
            && let Some(from) = bytes.first_chunk::<WINDOW>()
            && let Some(to) = self.rest.first_chunk_mut()
        {
            *to = *from;
            self.advance(len);
            return self;
        }
        self.put(&bytes[..len])
    }

    #[inline(always)]
    pub fn put_integer(&mut self, value: i64) -> &mut Self {
        with_decimal(
            value,
            #[inline(always)]
            |digits| {
                self.put(digits);
            },
        );
        self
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
