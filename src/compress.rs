//! The codecs of message bodies, behind one bounded call.
//!
//! Each has a feature of its name. Naming a codec that is not built in is no error until it has work to do.
//!
//! ```
//! # #[cfg(feature = "zlib")] {
//! use rocketmq_wire::compress::Compression;
//!
//! let packed = Compression::Zlib.compress(&[7; 5000])?;
//! assert_eq!(Compression::Zlib.decompress(&packed, 5000)?, [7; 5000]);
//! assert!(Compression::Zlib.decompress(&packed, 4999).is_err());
//! # }
//! # Ok::<(), rocketmq_wire::compress::CompressError>(())
//! ```

use alloc::vec::Vec;
use core::fmt;

use crate::basics::Text;
use crate::serial::serde_names;
use crate::settings::plain_settings;

/// The limit on inflating where the caller gives none: 16 times Java's largest message.
pub const MAX_INFLATED_LEN: usize = 64 << 20;

/// An algorithm that a message body can be compressed with.
#[doc(alias = "CompressionType", alias = "Compressor")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// zlib, written at Java's level 5. Every client reads it.
    #[default]
    Zlib,
    /// LZ4's frame format.
    Lz4,
    /// Zstandard, written at its fastest level.
    Zstd,
}

serde_names!(Compression { Zlib = "zlib", Lz4 = "lz4", Zstd = "zstd" });
plain_settings!(Compression);

impl Compression {
    /// Whether the codec's feature is on.
    pub const fn is_built_in(self) -> bool {
        match self {
            Self::Zlib => cfg!(feature = "zlib"),
            Self::Lz4 => cfg!(feature = "lz4"),
            Self::Zstd => cfg!(feature = "zstd"),
        }
    }

    /// Compresses bytes.
    ///
    /// # Errors
    ///
    /// If the codec is not built in.
    #[allow(unreachable_patterns, unused_variables, reason = "depends on the features")]
    pub fn compress(self, data: &[u8]) -> Result<Vec<u8>, CompressError> {
        match self {
            #[cfg(feature = "zlib")]
            Self::Zlib => Ok(miniz_oxide::deflate::compress_to_vec_zlib(data, 5)),
            #[cfg(feature = "lz4")]
            Self::Lz4 => lz4::compress(data),
            #[cfg(feature = "zstd")]
            Self::Zstd => {
                Ok(ruzstd::encoding::compress_to_vec(data, ruzstd::encoding::CompressionLevel::Fastest))
            }
            codec => Err(CompressError::NotBuiltIn { codec }),
        }
    }

    /// Inflates bytes to at most `limit`. Memory grows with what comes out, not with what the data declares,
    /// except that LZ4 takes up to 16 MiB for its blocks.
    ///
    /// # Errors
    ///
    /// If the codec is not built in, the data is damaged or cut short, or the result is over the limit.
    /// Damage can pass unnoticed in LZ4 and zstd data that was written without a checksum.
    #[allow(unreachable_patterns, unused_variables, reason = "depends on the features")]
    pub fn decompress(self, data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
        match self {
            #[cfg(feature = "zlib")]
            Self::Zlib => zlib::decompress(data, limit),
            #[cfg(feature = "lz4")]
            Self::Lz4 => lz4::decompress(data, limit),
            #[cfg(feature = "zstd")]
            Self::Zstd => zstd::decompress(data, limit),
            codec => Err(CompressError::NotBuiltIn { codec }),
        }
    }

    #[cfg(any(feature = "zlib", feature = "lz4", feature = "zstd"))]
    fn damaged(self, cause: impl fmt::Display) -> CompressError {
        CompressError::Damaged { codec: self, cause: alloc::format!("{cause}").into() }
    }
}

/// The name of its feature.
impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Zlib => "zlib",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        })
    }
}

#[cfg(feature = "zlib")]
mod zlib {
    use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

    use super::{CompressError, Compression, Vec};

    pub fn decompress(data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
        decompress_to_vec_zlib_with_limit(data, limit).map_err(|error| match error.status {
            TINFLStatus::HasMoreOutput => CompressError::TooLarge { limit },
            _ => Compression::Zlib.damaged(error),
        })
    }
}

#[cfg(feature = "lz4")]
mod lz4 {
    use std::io::{self, Read, Write};

    use lz4_flex::frame::{FrameDecoder, FrameEncoder, FrameInfo};

    use super::{CompressError, Compression, Vec};

    pub fn compress(data: &[u8]) -> Result<Vec<u8>, CompressError> {
        let mut encoder = FrameEncoder::with_frame_info(FrameInfo::new().content_checksum(true), Vec::new());
        encoder.write_all(data).map_err(|cause| Compression::Lz4.damaged(cause))?;
        encoder.finish().map_err(|cause| Compression::Lz4.damaged(cause))
    }

    pub fn decompress(data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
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
}

#[cfg(feature = "zstd")]
mod zstd {
    use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

    use super::{CompressError, Compression, Vec};

    pub fn decompress(mut data: &[u8], limit: usize) -> Result<Vec<u8>, CompressError> {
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
            if frame.get_checksum_from_data().is_some_and(|sum| Some(sum) != frame.get_calculated_checksum())
            {
                return Err(Compression::Zstd.damaged("the checksum is wrong"));
            }
            if data.is_empty() {
                return Ok(out);
            }
        }
    }
}

/// Why bytes could not be compressed or inflated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompressError {
    /// The codec's feature is off.
    #[error("the codec {codec} is not built in: turn on the feature \"{codec}\" of rocketmq-wire")]
    #[non_exhaustive]
    NotBuiltIn {
        /// The one that had work to do.
        codec: Compression,
    },
    /// A message's flags name a codec that RocketMQ does not have.
    #[error("there is no codec {id}")]
    #[non_exhaustive]
    UnknownCodec {
        /// The three bits, as a number.
        id: i32,
    },
    /// The data is not what the codec writes.
    #[error("the {codec} data is damaged: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// The one that refused the data.
        codec: Compression,
        /// That codec's own account of the damage.
        cause: Text,
    },
    /// The data inflates past the limit.
    #[error("the data inflates past the limit of {limit} bytes")]
    #[non_exhaustive]
    TooLarge {
        /// The most bytes that the caller allowed.
        limit: usize,
    },
}
