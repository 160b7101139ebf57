//! Reading a queue from an offset that the consumer keeps track of.
//!
//! ```
//! use rocketmq_wire::code::ResponseCode;
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::pull::{Pull, PullFlags, PullHeader, PullReplyHeader};
//! use rocketmq_wire::protocol::{Call, Received, Reply};
//!
//! let mut header = PullHeader::new("billing", "orders", 0, 1200);
//! header.flags = PullFlags::SUBSCRIPTION;
//! header.expression = Some("*".into());
//! let request = Call::<Pull>::new(&header).to_frame(&Format::default())?;
//!
//! // "Nothing new" is a result, though its code is not 0.
//! let at_broker = Received::<Pull>::read(&request)?;
//! let frame = at_broker.answer_with(ResponseCode::PULL_NOT_FOUND, &PullReplyHeader::new(1200), &Default::default())?;
//! let reply = Reply::<Pull>::read(&frame)?;
//! assert_eq!(reply.header.next_offset, 1200);
//! assert_eq!(reply.body()?.iter().count(), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;

flags! {
    /// Which parts of a pull count.
    #[doc(alias = "PullSysFlag")]
    PullFlags {
        /// The broker is to store `commit_offset` as the group's offset.
        COMMIT_OFFSET = 1,
        /// The broker may hold the request until there is a message.
        SUSPEND = 2,
        /// The filter is in the request. Otherwise the one from the group's heartbeat counts.
        SUBSCRIPTION = 4,
        /// The filter is a Java class on a filter server.
        CLASS_FILTER = 8,
        /// The sender is a lite pull consumer.
        LITE_PULL = 16,
    }
}

named! {
    /// Who has made a pull.
    RequestSource(i32) {
        /// A client.
        CLIENT = -1,
        /// A proxy, for an ordered consumer.
        PROXY_FOR_ORDER = 0,
        /// A proxy, for a broadcasting consumer.
        PROXY_FOR_BROADCAST = 1,
        /// A proxy, for a stream.
        PROXY_FOR_STREAM = 2,
    }
}

named! {
    /// Whose setting forbids a pull. It comes with `NO_PERMISSION`.
    #[doc(alias = "ForbiddenType")]
    ForbiddenBy(i32) {
        /// The broker is not readable.
        BROKER = 1,
        /// The group may not consume.
        GROUP = 2,
        /// The topic is not readable.
        TOPIC = 3,
        /// The group may not broadcast.
        BROADCASTING = 4,
        /// This group may not read this topic.
        SUBSCRIPTION = 5,
    }
}

impl ForbiddenBy {
    /// What a reply that refuses a pull says. Such a reply has no other field, so it makes no [`PullReplyHeader`].
    pub fn of(reply: &crate::frame::Frame) -> Option<Self> {
        reply.field("forbiddenType")?.parse().ok().map(Self)
    }
}

wire_integers!(PullFlags: i32, RequestSource: i32, ForbiddenBy: i32);

requests! {
    /// Reads messages from a queue. The accepted codes other than 0 bring none, but say where to go on.
    Pull = PULL_MESSAGE: (PullHeader<'a>, ()) -> (PullReplyHeader, Records)
        accepts(PULL_NOT_FOUND, PULL_RETRY_IMMEDIATELY, PULL_OFFSET_MOVED);
    /// Like [`Pull`], but served by other threads of the broker. It has nothing to do with lite topics.
    LitePull = LITE_PULL_MESSAGE: (PullHeader<'a>, ()) -> (PullReplyHeader, Records)
        accepts(PULL_NOT_FOUND, PULL_RETRY_IMMEDIATELY, PULL_OFFSET_MOVED);
    /// Returns a message that could not be consumed, so that it comes again later.
    SendBack = CONSUMER_SEND_MSG_BACK: (SendBackHeader<'a>, ()) -> ((), ());
}

headers! {
    /// The fields of [`Pull`].
    #[doc(alias = "PullMessageRequestHeader")]
    PullHeader<'a>: TopicRpc [hot], new(group: Str<'a>, topic: Str<'a>, queue_id: i32, offset: i64) {
        /// The consumer group whose permissions, subscription and offset apply.
        group: Str<'a> = "consumerGroup";
        /// The topic to read, which may be the group's retry topic.
        topic: Str<'a> = "topic";
        /// The lite topic under that topic, if one is meant.
        lite_topic: Option<Str<'a>> = "liteTopic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
        /// The position of the first message that is wanted.
        offset: i64 = "queueOffset";
        /// The most messages to return.
        max_messages: i32 = "maxMsgNums" start(32);
        /// Which of the other fields count.
        flags: PullFlags = "sysFlag";
        /// The group's offset, to be stored on the way.
        commit_offset: i64 = "commitOffset";
        /// How long the broker may hold the request.
        suspend_millis: i64 = "suspendTimeoutMillis";
        /// The filter, such as `a || b`.
        expression: Option<Str<'a>> = "subscription";
        /// The version of the consumer's subscription. A broker with an older one refuses.
        subscription_version: Option<UnixMillis> = "subVersion" start(Some(UnixMillis(0)));
        /// The filter's language: [`TAG_EXPRESSION`](super::clients::TAG_EXPRESSION) or
        /// [`SQL_EXPRESSION`](super::clients::SQL_EXPRESSION).
        expression_type: Option<Str<'a>> = "expressionType";
        /// The most bytes to return.
        max_bytes: Option<i32> = "maxMsgBytes";
        /// Who has made the request.
        source: Option<RequestSource> = "requestSource";
        /// The client for which a proxy pulls.
        proxied_client_id: Option<Str<'a>> = "proxyFrowardClientId";
    }

    /// Where a queue stands, and where to go on.
    #[doc(alias = "PullMessageResponseHeader")]
    PullReplyHeader [hot], new(next_offset: i64) {
        /// The member of the broker group to pull from next.
        suggested_broker: BrokerId = "suggestWhichBrokerId";
        /// The offset for the next pull.
        next_offset: i64 = "nextBeginOffset";
        /// The position of the queue's oldest message.
        min_offset: i64 = "minOffset";
        /// The position that its next message will get.
        max_offset: i64 = "maxOffset";
        /// For a static topic, what to add to a record's queue offset to get the logical one.
        offset_delta: Option<i64> = "offsetDelta";
        /// The topic's unit flags.
        topic_sys_flags: Option<TopicSysFlags> = "topicSysFlag";
        /// Flag bits of the group, to which Apache's releases give no meaning.
        group_sys_flags: Option<i32> = "groupSysFlag";
        /// Why the pull is refused: see [`ForbiddenBy::of`].
        forbidden_by: Option<ForbiddenBy> = "forbiddenType";
    }

    /// The fields of [`SendBack`].
    #[doc(alias = "ConsumerSendMsgBackRequestHeader")]
    SendBackHeader<'a>: Rpc, new(group: Str<'a>, commit_log_offset: i64) {
        /// The message's position in the commit log.
        commit_log_offset: i64 = "offset";
        /// The consumer group whose retry topic is to get the message.
        group: Str<'a> = "group";
        /// The broker's delay level to wait for. With 0 the broker chooses; below 0 the message is a dead letter.
        delay_level: i32 = "delayLevel";
        /// The id under which the consumer has seen the message.
        origin_id: Option<Str<'a>> = "originMsgId";
        /// The topic that it was first sent to.
        origin_topic: Option<Str<'a>> = "originTopic";
        /// Whether the consumer runs in unit mode.
        unit_mode: bool = "unitMode" or(false);
        /// After how many tries it goes to the dead-letter queue.
        max_reconsume_times: Option<i32> = "maxReconsumeTimes";
    }
}
