//! zlib.

use alloc::vec;
use alloc::vec::Vec;

use zlib_rs::{Deflate, DeflateFlush, Inflate, InflateFlush, Status, compress_bound};

use super::{CompressError, Compression};

/// On JSON it packs within a few percent of Java's level 5, in under half the time.
const DEFAULT_LEVEL: u8 = 3;
/// The largest window, of 32 KiB.
const WINDOW_BITS: u8 = 15;

/// The compressor's tables, from the first use on.
#[derive(Default)]
pub(super) struct Packer(Option<Deflate>);

impl Packer {
    /// The level must be the same in every call.
    pub fn compress(&mut self, data: &[u8], level: Option<u8>) -> Result<Vec<u8>, CompressError> {
        if let Some(used) = &mut self.0 {
            used.reset();
        }
        let level = level.unwrap_or(DEFAULT_LEVEL).into();
        let deflate = self.0.get_or_insert_with(|| Deflate::new(level, true, WINDOW_BITS));
        let mut out = vec![0; compress_bound(data.len())];
        match deflate.compress(data, &mut out, DeflateFlush::Finish) {
            // One call takes at most 4 GiB.
            Ok(Status::StreamEnd) if deflate.total_in() == data.len() as u64 => {}
            Ok(_) => return Err(CompressError::TooLarge { limit: u32::MAX as usize }),
            Err(error) => return Err(Compression::Zlib.damaged(error.as_str())),
        }
        out.truncate(deflate.total_out() as usize);
        out.shrink_to_fit();
        Ok(out)
    }
}

pub(super) fn decompress(data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
    let mut inflate = Inflate::new(true, WINDOW_BITS);
    // One byte past the limit tells data that is too large from data that just fits.
    let max_room = limit.saturating_add(1);
    let mut out = vec![0; super::likely_len(data, limit) + 1];
    loop {
        let input = &data[inflate.total_in() as usize..];
        let room = &mut out[inflate.total_out() as usize..];
        let status = inflate
            .decompress(input, room, InflateFlush::Finish)
            .map_err(|error| Compression::Zlib.damaged(inflate.error_message().unwrap_or(error.as_str())))?;
        let len = inflate.total_out() as usize;
        if len > limit {
            return Err(CompressError::TooLarge { limit });
        }
        if status == Status::StreamEnd {
            out.truncate(len);
            out.shrink_to_fit();
            return Ok(out);
        }
        if len < out.len() {
            return Err(Compression::Zlib.damaged("it is cut short"));
        }
        let room = len.saturating_mul(2).min(max_room);
        out.reserve_exact(room - len);
        out.resize(room, 0);
    }
}
