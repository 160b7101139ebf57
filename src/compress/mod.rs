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

#[cfg(all(feature = "libzstd", not(target_family = "wasm")))]
mod libzstd;
#[cfg(feature = "lz4")]
mod lz4;
#[cfg(all(feature = "zstd", any(not(feature = "libzstd"), target_family = "wasm")))]
mod ruzstd;
#[cfg(feature = "zlib")]
mod zlib;

use alloc::vec::Vec;
use core::fmt;

#[cfg(all(feature = "libzstd", not(target_family = "wasm")))]
use self::libzstd as zstd;
#[cfg(all(feature = "zstd", any(not(feature = "libzstd"), target_family = "wasm")))]
use self::ruzstd as zstd;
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
    /// zlib, which every client reads. The default level is 3.
    #[default]
    Zlib,
    /// LZ4's frame format.
    Lz4,
    /// Zstandard. With the feature `libzstd` the default level is 5, as in Java.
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

    /// Compresses bytes at the default level. A [`Compressor`] is quicker for many, and takes a level.
    ///
    /// # Errors
    ///
    /// As [`Compressor::compress`].
    pub fn compress(self, data: &[u8]) -> Result<Vec<u8>, CompressError> {
        Compressor::new(self).compress(data)
    }

    /// Inflates bytes to at most `limit`. Memory grows with what comes out, not with what the data declares,
    /// except that LZ4 takes up to 16 MiB for its blocks, and `libzstd` reserves a frame's window, of up to 128 MiB.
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

    fn max_level(self) -> u8 {
        match self {
            Self::Zlib => 9,
            Self::Zstd if cfg!(all(feature = "libzstd", not(target_family = "wasm"))) => 22,
            Self::Zstd | Self::Lz4 => 1,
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

/// A codec at one level, with the tables that it keeps from one message to the next.
///
/// ```
/// # #[cfg(feature = "zlib")] {
/// use rocketmq_wire::compress::{Compression, Compressor};
///
/// let mut compressor = Compressor::with_level(Compression::Zlib, 9)?;
/// for body in [[1; 5000], [2; 5000]] {
///     assert_eq!(Compression::Zlib.decompress(&compressor.compress(&body)?, 5000)?, body);
/// }
/// # }
/// # Ok::<(), rocketmq_wire::compress::CompressError>(())
/// ```
pub struct Compressor {
    codec: Compression,
    level: Option<u8>,
    #[cfg(feature = "zlib")]
    zlib: zlib::Packer,
    #[cfg(feature = "zstd")]
    zstd: zstd::Packer,
}

impl Compressor {
    /// At the codec's default level. The tables are made on first use: about 350 KiB for zlib.
    pub fn new(codec: Compression) -> Self {
        Self {
            codec,
            level: None,
            #[cfg(feature = "zlib")]
            zlib: Default::default(),
            #[cfg(feature = "zstd")]
            zstd: Default::default(),
        }
    }

    /// At a level from 1, the quickest, to 9 for zlib or 22 for zstd. LZ4 has only the level 1, and so has zstd without
    /// the feature `libzstd`.
    ///
    /// # Errors
    ///
    /// If the codec has no such level.
    pub fn with_level(codec: Compression, level: u8) -> Result<Self, CompressError> {
        let max = codec.max_level();
        if !(1..=max).contains(&level) {
            return Err(CompressError::BadLevel { codec, level, max });
        }
        Ok(Self { level: Some(level), ..Self::new(codec) })
    }

    /// The codec that reads its output.
    pub fn codec(&self) -> Compression {
        self.codec
    }

    /// Compresses bytes. Each result stands alone.
    ///
    /// # Errors
    ///
    /// If the codec is not built in, or zlib is given 4 GiB or more.
    #[allow(unreachable_patterns, unused_variables, reason = "depends on the features")]
    pub fn compress(&mut self, data: &[u8]) -> Result<Vec<u8>, CompressError> {
        match self.codec {
            #[cfg(feature = "zlib")]
            Compression::Zlib => self.zlib.compress(data, self.level),
            #[cfg(feature = "lz4")]
            Compression::Lz4 => lz4::compress(data),
            #[cfg(feature = "zstd")]
            Compression::Zstd => self.zstd.compress(data, self.level),
            codec => Err(CompressError::NotBuiltIn { codec }),
        }
    }
}

impl fmt::Debug for Compressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compressor")
            .field("codec", &self.codec)
            .field("level", &self.level)
            .finish_non_exhaustive()
    }
}

/// The room to start inflating into. Text mostly packs to more than a sixth.
#[cfg(any(feature = "zlib", all(feature = "libzstd", not(target_family = "wasm"))))]
fn likely_len(packed: &[u8], limit: usize) -> usize {
    packed.len().saturating_mul(6).min(1 << 20).min(limit)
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
    /// The codec has no such level.
    #[error("the codec {codec} has no level {level}: its levels go from 1 to {max}")]
    #[non_exhaustive]
    BadLevel {
        /// The one that was to be used.
        codec: Compression,
        /// The one that was asked for.
        level: u8,
        /// The highest that it has in this build.
        max: u8,
    },
}
