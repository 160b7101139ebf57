use crate::number::flags;

flags! {
    /// What RocketMQ itself notes about a message.
    #[doc(alias = "MessageSysFlag")]
    SysFlags {
        /// The body is compressed.
        COMPRESSED = 0x1,
        /// The message has several tags.
        MULTI_TAGS = 0x2,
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
