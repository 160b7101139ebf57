//! Sending messages to a broker.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::send::{SendHeader, SendMessage, SendReplyHeader};
//! use rocketmq_wire::protocol::{Call, Received, Reply};
//!
//! let header = SendHeader::new("producers", "orders", 3);
//! let request = Call::<SendMessage>::with_raw_body(&header, b"hello").to_frame(&Format::default())?;
//!
//! // At the broker.
//! let send = Received::<SendMessage>::read(&request)?;
//! assert_eq!(*send.header.to_stored(request.body())?[0].body, *b"hello");
//! let mut stored = SendReplyHeader::new("7F00000100002A9F0000000000000400");
//! stored.queue_id = send.header.queue_id;
//! stored.queue_offset = 1200;
//! let frame = send.answer(&stored, &())?;
//!
//! assert_eq!(Reply::<SendMessage>::read(&frame)?.header.queue_offset, 1200);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use bytes::Bytes;

use super::prelude::*;
use crate::message::{
    Batch, Message, Messages, OffsetId, OffsetIdError, Properties, RecordError, StoredMessage, SysFlags,
};

/// The topic that brokers create new topics from, if they are allowed to.
#[doc(alias = "TBW102")]
pub const DEFAULT_TOPIC: &str = "TBW102";

requests! {
    /// Stores one message. The accepted codes other than 0 mean that it is stored, but not as safely as asked.
    SendMessage = SEND_MESSAGE_V2: (SendHeader<'a>, Bytes) -> (SendReplyHeader<'a>, ())
        accepts(FLUSH_DISK_TIMEOUT, SLAVE_NOT_AVAILABLE, FLUSH_SLAVE_TIMEOUT);
    /// Like [`SendMessage`], with long keys. Go's client sends this.
    SendMessageV1 = SEND_MESSAGE: (SendHeaderV1<'a>, Bytes) -> (SendReplyHeader<'a>, ())
        accepts(FLUSH_DISK_TIMEOUT, SLAVE_NOT_AVAILABLE, FLUSH_SLAVE_TIMEOUT);
    /// Stores several messages in one queue.
    SendBatch = SEND_BATCH_MESSAGE: (SendHeader<'a>, Batch) -> (SendReplyHeader<'a>, ())
        accepts(FLUSH_DISK_TIMEOUT, SLAVE_NOT_AVAILABLE, FLUSH_SLAVE_TIMEOUT) with {
        /// Without this a broker would store the whole body as one message.
        fn implied_field(header: &SendHeader<'_>) -> Option<(&'static str, &'static str)> {
            header.batch.is_none().then_some(("m", "true"))
        }
    };
    /// Like [`SendReplyMessage`], with long keys.
    SendReplyMessageV1 = SEND_REPLY_MESSAGE: (SendHeaderV1<'a>, Bytes) -> (SendReplyHeader<'a>, ())
        accepts(FLUSH_DISK_TIMEOUT, SLAVE_NOT_AVAILABLE, FLUSH_SLAVE_TIMEOUT);
    /// Answers a message whose producer waits for that. The broker passes it on as a [`PushReplyMessage`].
    SendReplyMessage = SEND_REPLY_MESSAGE_V2: (SendHeader<'a>, Bytes) -> (SendReplyHeader<'a>, ())
        accepts(FLUSH_DISK_TIMEOUT, SLAVE_NOT_AVAILABLE, FLUSH_SLAVE_TIMEOUT);
    /// A broker hands a waiting producer the answer to its message.
    PushReplyMessage = PUSH_REPLY_MESSAGE_TO_CLIENT: (PushReplyMessageHeader<'a>, Bytes) -> ((), ());
    /// Withdraws a timed message before it is due.
    RecallMessage = RECALL_MESSAGE: (RecallMessageHeader<'a>, ()) -> (RecallMessageReplyHeader<'a>, ());
}

headers! {
    /// The fields of [`SendMessage`].
    #[doc(alias = "SendMessageRequestHeaderV2")]
    SendHeader<'a>: TopicRpc [hot], new(producer_group: Str<'a>, topic: Str<'a>, queue_id: i32) {
        /// The sender's group.
        producer_group: Str<'a> = "a";
        /// Where to store the message. A broker that lacks the topic may create it from `default_topic`.
        topic: Str<'a> = "b";
        /// The topic to copy if the broker has to create this one.
        default_topic: Str<'a> = "c" start(DEFAULT_TOPIC.into());
        /// How many queues it would get.
        default_queues: i32 = "d" start(4);
        /// The queue. A negative id lets the broker choose.
        queue_id: i32 = "e";
        /// Compression and the state of a transaction.
        sys_flags: SysFlags = "f";
        /// When the producer made the message.
        born_at: UnixMillis = "g";
        /// A number that is the application's own.
        flag: i32 = "h";
        /// The message's properties.
        properties: Option<Properties<'a>> = "i";
        /// How often it has been consumed already, if it goes to a retry topic.
        reconsume_times: Option<i32> = "j";
        /// Whether the producer runs in unit mode.
        unit_mode: Option<bool> = "k";
        /// After how many tries it goes to the dead-letter queue.
        max_reconsume_times: Option<i32> = "l";
        /// Whether the body is a batch. A call of [`SendBatch`] says so by itself.
        batch: Option<bool> = "m";
        /// The name of the broker that is meant, for a proxy to route by.
        broker_name: Option<Str<'a>> = "n";
    }

    /// The fields of [`SendMessageV1`]. It converts into a [`SendHeader`], so a server need handle only that.
    #[doc(alias = "SendMessageRequestHeader")]
    SendHeaderV1<'a>: TopicRpc [hot], new(producer_group: Str<'a>, topic: Str<'a>, queue_id: i32) {
        /// The sender's group.
        producer_group: Str<'a> = "producerGroup";
        /// Where to store the message. A broker that lacks the topic may create it from `default_topic`.
        topic: Str<'a> = "topic";
        /// The topic to copy if the broker has to create this one.
        default_topic: Str<'a> = "defaultTopic" start(DEFAULT_TOPIC.into());
        /// How many queues it would get.
        default_queues: i32 = "defaultTopicQueueNums" start(4);
        /// The queue. A negative id lets the broker choose.
        queue_id: i32 = "queueId";
        /// Compression and the state of a transaction.
        sys_flags: SysFlags = "sysFlag";
        /// When the producer made the message.
        born_at: UnixMillis = "bornTimestamp";
        /// A number that is the application's own.
        flag: i32 = "flag";
        /// The message's properties.
        properties: Option<Properties<'a>> = "properties";
        /// How often it has been consumed already, if it goes to a retry topic.
        reconsume_times: Option<i32> = "reconsumeTimes";
        /// Whether the producer runs in unit mode.
        unit_mode: Option<bool> = "unitMode";
        /// After how many tries it goes to the dead-letter queue.
        max_reconsume_times: Option<i32> = "maxReconsumeTimes";
        /// Whether the body is a batch.
        batch: Option<bool> = "batch";
    }

    /// Where a message has been stored.
    #[doc(alias = "SendMessageResponseHeader")]
    SendReplyHeader<'a> [hot], new(offset_id: Str<'a>) {
        /// The message's offset id. For a batch there is one for each message, with commas between.
        offset_id: Str<'a> = "msgId";
        /// The queue that has the message, which the broker chose if the send left that open.
        queue_id: i32 = "queueId";
        /// The message's position in it; for a batch, the first one's.
        queue_offset: i64 = "queueOffset";
        /// The id by which to end the message's transaction.
        transaction_id: Option<Str<'a>> = "transactionId";
        /// The unique id of a batch that is stored as one record.
        batch_unique_id: Option<Str<'a>> = "batchUniqId";
        /// The handle by which a timed message can be recalled.
        recall_handle: Option<Str<'a>> = "recallHandle";
    }

    /// The fields of [`PushReplyMessage`].
    #[doc(alias = "ReplyMessageRequestHeader")]
    PushReplyMessageHeader<'a>: TopicRpc, new(producer_group: Str<'a>, topic: Str<'a>) {
        /// The group of the producer that has answered.
        producer_group: Str<'a> = "producerGroup";
        /// The cluster's topic for replies.
        topic: Str<'a> = "topic";
        /// As the answer was sent.
        default_topic: Str<'a> = "defaultTopic" start(DEFAULT_TOPIC.into());
        /// As the answer was sent.
        default_queues: i32 = "defaultTopicQueueNums" start(4);
        /// The queue that the answer was sent to.
        queue_id: i32 = "queueId";
        /// Compression, mainly.
        sys_flags: SysFlags = "sysFlag";
        /// When the answer was made.
        born_at: UnixMillis = "bornTimestamp";
        /// A number that is the application's own.
        flag: i32 = "flag";
        /// The answer's properties. `CORRELATION_ID` pairs it with the question.
        properties: Option<Properties<'a>> = "properties";
        /// How often it has been consumed already.
        reconsume_times: Option<i32> = "reconsumeTimes";
        /// Whether its producer runs in unit mode.
        unit_mode: bool = "unitMode" or(false);
        /// The address that it came from.
        born_host: Str<'a> = "bornHost";
        /// The address of the broker that passes it on.
        store_host: Str<'a> = "storeHost";
        /// When the broker passed it on.
        stored_at: UnixMillis = "storeTimestamp" or(UnixMillis(0));
    }

    /// The fields of [`RecallMessage`].
    #[doc(alias = "RecallMessageRequestHeader")]
    RecallMessageHeader<'a>: TopicRpc, new(topic: Str<'a>, handle: Str<'a>) {
        /// The sender's group.
        producer_group: Option<Str<'a>> = "producerGroup";
        /// The topic that the message was sent to. It must be the one in the handle.
        topic: Str<'a> = "topic";
        /// The `recall_handle` from the reply to the send.
        handle: Str<'a> = "recallHandle";
    }

    /// Which message has been recalled.
    #[doc(alias = "RecallMessageResponseHeader")]
    RecallMessageReplyHeader<'a>, new(unique_id: Str<'a>) {
        /// Its unique id.
        unique_id: Str<'a> = "msgId";
    }
}

impl<'a> From<SendHeaderV1<'a>> for SendHeader<'a> {
    fn from(old: SendHeaderV1<'a>) -> Self {
        Self {
            producer_group: old.producer_group,
            topic: old.topic,
            default_topic: old.default_topic,
            default_queues: old.default_queues,
            queue_id: old.queue_id,
            sys_flags: old.sys_flags,
            born_at: old.born_at,
            flag: old.flag,
            properties: old.properties,
            reconsume_times: old.reconsume_times,
            unit_mode: old.unit_mode,
            max_reconsume_times: old.max_reconsume_times,
            batch: old.batch,
            broker_name: old.rpc.broker_name.clone(),
            rpc: old.rpc,
        }
    }
}

impl SendHeader<'_> {
    /// What a broker stores for a send with this body: one message, or those of a batch.
    ///
    /// The offsets, the hosts and the time of storing are left for the caller to fill in.
    ///
    /// # Errors
    ///
    /// If an item of a batch cannot be read.
    #[inline]
    pub fn to_stored<'a>(&'a self, body: &'a [u8]) -> Result<Vec<StoredMessage<'a>>, RecordError> {
        let stored = |Message { flag, properties, body }: Message<'a>| {
            let mut message = StoredMessage::new(&*self.topic);
            message.queue_id = self.queue_id;
            message.sys_flags = self.sys_flags;
            message.born_at = self.born_at;
            message.flag = flag;
            message.properties = properties;
            message.reconsume_times = self.reconsume_times.unwrap_or(0);
            message.set_stored_body(body);
            message
        };
        if self.batch == Some(true) {
            return Messages::<Message<'a>>::new(body).map(|item| item.map(stored)).collect();
        }
        let properties = self.properties.as_ref().map(Properties::borrowed).unwrap_or_default();
        Ok([stored(Message { flag: self.flag, properties, body: body.into() })].into())
    }
}

impl SendReplyHeader<'_> {
    /// The offset id of each message, parsed.
    pub fn offset_ids(&self) -> impl Iterator<Item = Result<OffsetId, OffsetIdError>> {
        self.offset_id.split(',').map(str::parse)
    }
}
