//! Zstandard, in Rust.

use alloc::vec::Vec;

use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{CompressError, Compression};

/// It has one level, and nothing to keep.
#[derive(Default)]
pub(super) struct Packer(());

impl Packer {
    pub fn compress(&mut self, data: &[u8], _level: Option<u8>) -> Result<Vec<u8>, CompressError> {
        Ok(compress_to_vec(data, CompressionLevel::Fastest))
    }
}

pub(super) fn decompress(mut data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
    let mut out = Vec::new();
    loop {
        // A streaming decoder would inflate a whole window, of up to 128 MiB, before it gave a byte.
        let mut frame = FrameDecoder::new();
        let room = limit - out.len();
        let past_the_limit = BlockDecodingStrategy::UptoBytes(room.saturating_add(1));
        frame.init(&mut data).map_err(|cause| Compression::Zstd.damaged(cause))?;
        let is_whole = frame
            .decode_blocks(&mut data, past_the_limit)
            .map_err(|cause| Compression::Zstd.damaged(cause))?;
        if !is_whole || frame.can_collect() > room {
            return Err(CompressError::TooLarge { limit });
        }
        frame.collect_to_writer(&mut out).map_err(|cause| Compression::Zstd.damaged(cause))?;
        if frame.get_checksum_from_data().is_some_and(|sum| Some(sum) != frame.get_calculated_checksum()) {
            return Err(Compression::Zstd.damaged("the checksum is wrong"));
        }
        if data.is_empty() {
            return Ok(out);
        }
    }
}
