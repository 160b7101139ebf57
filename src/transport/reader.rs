//! Cutting what one connection reads into frames.

use alloc::vec::Vec;
use core::mem;

use bytes::Bytes;

use super::proxy_header::{self, Progress};
use crate::frame::{DecodeError, Frame, frame_len};

/// The bytes in front of a frame that give its length.
const LENGTH_LEN: usize = 4;

/// Unless the driver shares its bytes, each frame gets memory of its own, so keeping one pins nothing else. An idle
/// connection holds none.
#[derive(Debug)]
pub(super) struct Reader {
    expecting: Expecting,
    /// The start of what is expected, while its end has not come.
    partial: Partial,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expecting {
    /// Nothing has been cut off yet, and a load balancer may have put a header in front.
    ProxyHeaderOrFrame,
    Frame,
}

#[derive(Default)]
struct Partial(Vec<u8>);

impl Reader {
    /// For a connection that this side has made.
    pub fn of_replies() -> Self {
        Self { expecting: Expecting::Frame, partial: Partial::default() }
    }

    /// For a connection that the peer has made.
    pub fn of_accepted() -> Self {
        Self { expecting: Expecting::ProxyHeaderOrFrame, partial: Partial::default() }
    }

    /// The memory that it holds.
    pub fn held(&self) -> usize {
        self.partial.0.capacity()
    }

    /// Takes bytes off `input` up to the end of one frame, and gives the frame if it is whole. `input` lies within
    /// `owner`, if there is one.
    #[inline]
    pub fn read(
        &mut self,
        input: &mut &[u8],
        owner: Option<&Bytes>,
        limit: usize,
    ) -> Result<Option<Frame>, DecodeError> {
        while self.expecting == Expecting::ProxyHeaderOrFrame {
            match proxy_header::progress(&self.partial.0) {
                Progress::NoHeader => self.expecting = Expecting::Frame,
                Progress::Whole => *self = Self::of_replies(),
                Progress::Needs(len) if self.partial.fill(input, len) => {}
                Progress::Needs(_) => return Ok(None),
            }
        }
        if self.partial.0.is_empty()
            && let Some(len) = frame_len(input, limit)?
            && let Some(whole) = input.split_off(..len)
        {
            let bytes = owner.map_or_else(|| Bytes::copy_from_slice(whole), |owner| owner.slice_ref(whole));
            return Frame::parse(bytes).map(Some);
        }
        self.partial.fill(input, LENGTH_LEN);
        match frame_len(&self.partial.0, limit)? {
            Some(len) if self.partial.fill(input, len) => {
                Frame::parse(mem::take(&mut self.partial.0)).map(Some)
            }
            _ => Ok(None),
        }
    }
}

impl Partial {
    /// Takes bytes off `input` until there are `len`, and says whether there are.
    fn fill(&mut self, input: &mut &[u8], len: usize) -> bool {
        let missing = len.saturating_sub(self.0.len());
        let (piece, rest) = input.split_at(missing.min(input.len()));
        *input = rest;
        // Doubling keeps the copying linear, and a length that is only declared reserves nothing.
        let needed = self.0.len() + piece.len();
        if needed > self.0.capacity() {
            let capacity = (2 * self.0.capacity()).clamp(needed, len);
            self.0.reserve_exact(capacity - self.0.len());
        }
        self.0.extend_from_slice(piece);
        piece.len() == missing
    }
}

/// The bytes may hold a signature or a token.
impl core::fmt::Debug for Partial {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
