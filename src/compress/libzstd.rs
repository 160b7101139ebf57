//! Zstandard, by its C library.

use alloc::vec::Vec;
use std::io::{self, Read};

use zstd::bulk::Compressor;
use zstd::stream::read::Decoder;

use super::{CompressError, Compression};

/// Java's.
const DEFAULT_LEVEL: u8 = 5;

/// The library's context, from the first use on.
#[derive(Default)]
pub(super) struct Packer(Option<Compressor<'static>>);

impl Packer {
    /// The level must be the same in every call.
    pub fn compress(&mut self, data: &[u8], level: Option<u8>) -> Result<Vec<u8>, CompressError> {
        self.try_compress(data, level.unwrap_or(DEFAULT_LEVEL))
            .map_err(|cause| Compression::Zstd.damaged(cause))
    }

    fn try_compress(&mut self, data: &[u8], level: u8) -> io::Result<Vec<u8>> {
        let compressor = match &mut self.0 {
            Some(compressor) => compressor,
            None => {
                let mut compressor = Compressor::new(level.into())?;
                compressor.include_checksum(true)?;
                self.0.insert(compressor)
            }
        };
        let mut packed = compressor.compress(data)?;
        packed.shrink_to_fit();
        Ok(packed)
    }
}

pub(super) fn decompress(data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
    let mut out = Vec::with_capacity(super::likely_len(data, limit));
    let past_the_limit = (limit as u64).saturating_add(1);
    Decoder::with_buffer(data)
        .and_then(|decoder| decoder.take(past_the_limit).read_to_end(&mut out))
        .map_err(|cause| Compression::Zstd.damaged(cause))?;
    if out.len() > limit {
        return Err(CompressError::TooLarge { limit });
    }
    out.shrink_to_fit();
    Ok(out)
}
