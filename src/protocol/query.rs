//! Finding stored messages.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::message::OffsetId;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::query::{ViewMessage, ViewMessageHeader};
//!
//! let id: OffsetId = "7F00000100002A9F0000000000000400".parse()?;
//! assert_eq!(id.host.to_string(), "127.0.0.1:10911"); // the broker to ask
//! let frame = Call::<ViewMessage>::new(&ViewMessageHeader::new(id.offset)).to_frame(&Format::default())?;
//! assert_eq!(frame.field("offset").as_deref(), Some("1024"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::clients::SubscriptionData;
use super::prelude::*;

/// The extra field of [`QueryMessages`] that is `true` if the key is a unique id.
pub const UNIQUE_KEY_QUERY: &str = "_UNIQUE_KEY_QUERY";

requests! {
    /// Looks messages up in a broker's index. Keys are hashed there, so check those of the result.
    QueryMessages = QUERY_MESSAGE: (QueryMessagesHeader<'a>, ()) -> (QueryMessagesReplyHeader, Records)
        accepts(QUERY_NOT_FOUND), read_only;
    /// Reads the message that an offset id names.
    ViewMessage = VIEW_MESSAGE_BY_ID: (ViewMessageHeader<'a>, ()) -> ((), Records), read_only;
    /// Reads a queue's index entries. An offset outside the queue gets no body.
    QueryConsumeQueue = QUERY_CONSUME_QUEUE:
        (QueryConsumeQueueHeader<'a>, ()) -> ((), Option<ConsumeQueuePage>), read_only;
}

headers! {
    /// The fields of [`QueryMessages`].
    #[doc(alias = "QueryMessageRequestHeader")]
    QueryMessagesHeader<'a>: TopicRpc, new(topic: Str<'a>, key: Str<'a>) {
        /// The topic to search. The index has each key together with its topic.
        topic: Str<'a> = "topic";
        /// One of the message's keys, or its unique id.
        key: Str<'a> = "key";
        /// The most messages to return.
        max_messages: i32 = "maxNum" start(32);
        /// The earliest time of storing.
        from: UnixMillis = "beginTimestamp";
        /// The latest time of storing.
        until: UnixMillis = "endTimestamp" start(UnixMillis(i64::MAX));
        /// What the key is: `K` a key, `U` a unique id, `T` a tag.
        index_type: Option<Str<'a>> = "indexType";
        /// The index entry after which to go on, for paging.
        last_key: Option<Str<'a>> = "lastKey";
    }

    /// How far the index reaches.
    #[doc(alias = "QueryMessageResponseHeader")]
    QueryMessagesReplyHeader {
        /// When the last indexed message was stored.
        indexed_until: UnixMillis = "indexLastUpdateTimestamp";
        /// Its position in the commit log.
        indexed_offset: i64 = "indexLastUpdatePhyoffset";
    }

    /// The fields of [`ViewMessage`].
    #[doc(alias = "ViewMessageRequestHeader")]
    ViewMessageHeader<'a>, new(commit_log_offset: i64) {
        /// The topic, for checking access.
        topic: Option<Str<'a>> = "topic";
        /// The message's position in the commit log.
        commit_log_offset: i64 = "offset";
    }

    /// The fields of [`QueryConsumeQueue`].
    #[doc(alias = "QueryConsumeQueueRequestHeader")]
    QueryConsumeQueueHeader<'a>: TopicRpc, new(topic: Str<'a>, queue_id: i32, offset: i64) {
        /// The topic that the queue belongs to.
        topic: Option<Str<'a>> = "topic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId" or(0);
        /// The position of the first entry.
        offset: i64 = "index" or(0);
        /// How many entries to return.
        count: i32 = "count" or(0) start(10);
        /// A group whose filter is to be tried on each entry.
        group: Option<Str<'a>> = "consumerGroup";
    }
}

bodies! {
    /// A stretch of a queue's index.
    #[doc(alias = "QueryConsumeQueueResponseBody")]
    #[derive(Eq)]
    ConsumeQueuePage {
        /// The group's SQL filter as JSON, or a note that the group is offline.
        filter: Option<Text> = "filterData";
        /// The position that the queue's next message will get.
        max_offset: i64 = "maxQueueIndex";
        /// The position of its oldest message.
        min_offset: i64 = "minQueueIndex";
        /// The entries, in order.
        entries: Vec<ConsumeQueueEntry> = "queueData";
        /// The group's subscription to the topic.
        subscription: Option<SubscriptionData> = "subscriptionData";
    }

    /// Where one message of a queue is stored.
    #[doc(alias = "ConsumeQueueData")]
    #[derive(Eq)]
    ConsumeQueueEntry {
        /// The Bloom filter of the groups that it matches, as zeros and ones.
        filter_bits: Option<Text> = "bitMap";
        /// Whether it passes the group's filter. Only set if the entry has an extension.
        matches: bool = "eval";
        /// The entry's extension, as JSON.
        extension: Option<Text> = "extendDataJson";
        /// Why the extension could not be read.
        note: Option<Text> = "msg";
        /// The record's position in the commit log.
        commit_log_offset: i64 = "physicOffset";
        /// Its size in bytes.
        size: i32 = "physicSize";
        /// The hash of its tag. For a delayed message, the time that it is due.
        tag_hash: i64 = "tagsCode";
    }
}
