//! The flag bits that RocketMQ keeps for itself. Changing one group of bits leaves the others, and unknown ones, alone.

use crate::basics::flags;
use crate::compress::{CompressError, Compression};
use crate::serial::serde_names;

flags! {
    /// What RocketMQ itself records about a message.
    #[doc(alias = "MessageSysFlag")]
    SysFlags {
        /// The body is compressed.
        COMPRESSED = 0x1,
        /// The message has several tags.
        MULTI_TAGS = 0x2,
        /// The two bits that hold the state of a [`Transaction`].
        TRANSACTION = 0xC,
        /// The born host of a stored record is IPv6.
        BORN_HOST_V6 = 0x10,
        /// The store host of a stored record is IPv6.
        STORE_HOST_V6 = 0x20,
        /// The body is a batch that the consumer must [take apart](super::StoredMessage::into_messages).
        NEED_UNWRAP = 0x40,
        /// The body is a batch that the broker has stored as one record.
        INNER_BATCH = 0x80,
        /// The three bits that name the codec. They mean nothing without [`COMPRESSED`](Self::COMPRESSED).
        CODEC = 0x700,
    }
}

/// Where a message stands in a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transaction {
    /// It is hidden until its producer decides.
    Prepared = 4,
    /// It is delivered.
    Committed = 8,
    /// It is dropped.
    RolledBack = 12,
}

serde_names!(Transaction { Prepared = "prepared", Committed = "committed", RolledBack = "rolled_back" });

impl SysFlags {
    /// The state of the message's transaction, if it is in one.
    pub fn transaction(self) -> Option<Transaction> {
        let states = [Transaction::Prepared, Transaction::Committed, Transaction::RolledBack];
        states.into_iter().find(|&state| state as i32 == (self & Self::TRANSACTION).0)
    }

    /// These flags with another state of a transaction, or with none.
    #[must_use]
    pub fn with_transaction(self, state: Option<Transaction>) -> Self {
        self.without(Self::TRANSACTION) | Self(state.map_or(0, |state| state as i32))
    }

    /// The codec of the body, if it is compressed.
    ///
    /// # Errors
    ///
    /// If the bits name no known codec.
    pub fn compression(self) -> Result<Option<Compression>, CompressError> {
        if !self.contains(Self::COMPRESSED) {
            return Ok(None);
        }
        match (self & Self::CODEC).0 >> 8 {
            // Before there was a choice, these bits were 0.
            0 | 3 => Ok(Some(Compression::Zlib)),
            1 => Ok(Some(Compression::Lz4)),
            2 => Ok(Some(Compression::Zstd)),
            id => Err(CompressError::UnknownCodec { id }),
        }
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
