use crate::compress::{CompressError, Compression};
use crate::number::flags;

flags! {
    /// What RocketMQ itself notes about a message.
    #[doc(alias = "MessageSysFlag")]
    SysFlags {
        /// The body is compressed.
        COMPRESSED = 0x1,
        /// The message has several tags.
        MULTI_TAGS = 0x2,
        /// The message is hidden until its transaction is committed.
        PREPARED = 0x4,
        /// The two bits that hold the state of a transaction: 4 prepared, 8 committed, 12 rolled back.
        TRANSACTION = 0xC,
        /// The born host of a stored record is IPv6.
        BORN_HOST_V6 = 0x10,
        /// The store host of a stored record is IPv6.
        STORE_HOST_V6 = 0x20,
        /// The body is a batch that the consumer must take apart.
        NEED_UNWRAP = 0x40,
        /// The body is a batch that the broker has stored as one record.
        INNER_BATCH = 0x80,
        /// The three bits that name the codec. They mean nothing without [`COMPRESSED`](Self::COMPRESSED).
        CODEC = 0x700,
    }
}

impl SysFlags {
    /// The codec of the body, if it is compressed.
    ///
    /// # Errors
    ///
    /// If the bits name no known codec.
    pub fn compression(self) -> Result<Option<Compression>, CompressError> {
        Ok(Some(match (self & Self::CODEC).0 >> 8 {
            _ if !self.contains(Self::COMPRESSED) => return Ok(None),
            // Before there was a choice, these bits were 0.
            0 | 3 => Compression::Zlib,
            1 => Compression::Lz4,
            2 => Compression::Zstd,
            id => return Err(CompressError::UnknownCodec { id }),
        }))
    }

    /// These flags, saying that the body is compressed with `codec`, or is not compressed.
    #[must_use]
    pub fn with_compression(self, codec: Option<Compression>) -> Self {
        let bits = match codec {
            None => 0,
            Some(Compression::Lz4) => 0x101,
            Some(Compression::Zstd) => 0x201,
            Some(Compression::Zlib) => 0x301,
        };
        self.without(Self::COMPRESSED | Self::CODEC) | Self(bits)
    }
}
