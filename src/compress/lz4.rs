//! LZ4's frame format. It has one level.

use alloc::vec::Vec;
use std::io::{self, Read, Write};

use lz4_flex::frame::{FrameDecoder, FrameEncoder, FrameInfo};

use super::{CompressError, Compression};

pub(super) fn compress(data: &[u8]) -> Result<Vec<u8>, CompressError> {
    let mut encoder = FrameEncoder::with_frame_info(FrameInfo::new().content_checksum(true), Vec::new());
    encoder.write_all(data).map_err(|cause| Compression::Lz4.damaged(cause))?;
    encoder.finish().map_err(|cause| Compression::Lz4.damaged(cause))
}

pub(super) fn decompress(data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
    let mut decoder = FrameDecoder::new(Unfinished(data));
    let mut out = Vec::new();
    let mut piece = [0; 4096];
    loop {
        match decoder.read(&mut piece).map_err(|cause| Compression::Lz4.damaged(cause))? {
            // Each frame ends with a read of nothing, and another may follow.
            0 if decoder.get_ref().0.is_empty() => return Ok(out),
            len if len > limit - out.len() => return Err(CompressError::TooLarge { limit }),
            len => out.extend_from_slice(&piece[..len]),
        }
    }
}

/// Input whose end is an error. The decoder would take a frame that is cut between two blocks as whole.
struct Unfinished<'a>(&'a [u8]);

impl Read for Unfinished<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.is_empty() { Err(io::Error::other("it is cut short")) } else { self.0.read(buffer) }
    }
}
