//! Lite topics, new in 5.5: many small queues under one parent topic, which single clients subscribe to.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::lite::{GetLiteTopicInfo, GetLiteTopicInfoHeader};
//!
//! let header = GetLiteTopicInfoHeader::new("chats", "room-17");
//! let frame = Call::<GetLiteTopicInfo>::new(&header).to_frame(&Format::default())?;
//! assert_eq!(frame.field("liteTopic").as_deref(), Some("room-17"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::pop::{LiteOrderCounts, MessageOffsets, StartOffsets};
use super::prelude::*;
use super::stats::QueueProgress;
use super::topics::QueueExtent;

requests! {
    /// Borrows messages from a client's lite topics, in order. The accepted codes other than 0 bring none.
    PopLite = POP_LITE_MESSAGE: (PopLiteHeader<'a>, ()) -> (PopLiteReplyHeader<'a>, Records)
        accepts(POLLING_FULL, POLLING_TIMEOUT);
    /// Changes which lite topics clients subscribe to.
    ChangeLiteSubscriptions = LITE_SUBSCRIPTION_CTL: (Rpc<'a>, LiteSubscriptionChanges) -> ((), ());
    /// A broker tells a client that it has lost a lite topic to another one.
    NotifyLiteUnsubscribed = NOTIFY_UNSUBSCRIBE_LITE: (NotifyLiteUnsubscribedHeader<'a>, ()) -> ((), ());
    /// Makes a broker look again for messages that a group's clients have yet to get.
    TriggerLiteDispatch = TRIGGER_LITE_DISPATCH: (TriggerLiteDispatchHeader<'a>, ()) -> ((), ());
    /// Asks for a broker's totals of lite topics.
    GetBrokerLiteInfo = GET_BROKER_LITE_INFO: ((), ()) -> ((), BrokerLiteInfo), read_only;
    /// Asks about a parent topic.
    GetParentTopicInfo = GET_PARENT_TOPIC_INFO:
        (GetParentTopicInfoHeader<'a>, ()) -> ((), ParentTopicInfo), read_only;
    /// Asks about one lite topic.
    GetLiteTopicInfo = GET_LITE_TOPIC_INFO: (GetLiteTopicInfoHeader<'a>, ()) -> ((), LiteTopicInfo), read_only;
    /// Asks what one client subscribes to.
    /// Like [`GetGroup`](super::groups::GetGroup), it creates an unknown group.
    GetLiteClientInfo = GET_LITE_CLIENT_INFO:
        (GetLiteClientInfoHeader<'a>, ()) -> ((), LiteClientInfo);
    /// Asks how far a group is behind.
    /// Like [`GetGroup`](super::groups::GetGroup), it creates an unknown group.
    GetLiteGroupInfo = GET_LITE_GROUP_INFO: (GetLiteGroupInfoHeader<'a>, ()) -> ((), LiteGroupInfo);
}

headers! {
    /// The fields of [`PopLite`].
    #[doc(alias = "PopLiteMessageRequestHeader")]
    PopLiteHeader<'a>: Rpc, new(client_id: Str<'a>, group: Str<'a>, parent_topic: Str<'a>, born_at: UnixMillis) {
        /// The client whose subscriptions say which lite topics are read.
        client_id: Str<'a> = "clientId";
        /// The consumer group that borrows the messages.
        group: Str<'a> = "consumerGroup";
        /// The ordinary topic under which the lite topics live.
        parent_topic: Str<'a> = "topic";
        /// The most messages to return, up to 32.
        max_messages: i32 = "maxMsgNum" or(0) start(32);
        /// How long the messages stay hidden from the rest of the group.
        invisible_millis: i64 = "invisibleTime" or(0) start(60_000);
        /// How long the broker may hold the request.
        poll_millis: i64 = "pollTime" or(0);
        /// When the request was made. The wait counts from then, by the broker's clock.
        born_at: UnixMillis = "bornTime" or(UnixMillis(0));
        /// Names an ordered pop, so that a repeat of it is not blocked by the first try.
        attempt_id: Option<Str<'a>> = "attemptId";
    }

    /// What is needed to make a [`PopHandle`](super::pop::PopHandle) for each message.
    #[doc(alias = "PopLiteMessageResponseHeader")]
    PopLiteReplyHeader<'a> {
        /// When the broker lent the messages.
        popped_at: UnixMillis = "popTime" or(UnixMillis(0));
        /// How long the messages stay hidden from the rest of the group.
        invisible_millis: i64 = "invisibleTime" or(0);
        /// The queue in which the broker has recorded the loan.
        revive_queue_id: i32 = "reviveQid" or(0);
        /// As for a plain pop. Apache's broker leaves it out.
        start_offsets: Option<StartOffsets<'a>> = "startOffsetInfo";
        /// As for a plain pop. Apache's broker leaves it out.
        message_offsets: Option<MessageOffsets<'a>> = "msgOffsetInfo";
        /// How often each message has been lent before.
        order_counts: Option<LiteOrderCounts<'a>> = "orderCountInfo";
    }

    /// The fields of [`NotifyLiteUnsubscribed`].
    #[doc(alias = "NotifyUnsubscribeLiteRequestHeader")]
    NotifyLiteUnsubscribedHeader<'a>: Rpc, new(client_id: Str<'a>, group: Str<'a>, lite_topic: Str<'a>) {
        /// The lite topic that the client no longer gets.
        lite_topic: Str<'a> = "liteTopic";
        /// The consumer group in which it was subscribed.
        group: Str<'a> = "consumerGroup";
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Str<'a> = "clientId";
    }

    /// The fields of [`TriggerLiteDispatch`].
    #[doc(alias = "TriggerLiteDispatchRequestHeader")]
    TriggerLiteDispatchHeader<'a>, new(group: Str<'a>) {
        /// The consumer group whose clients are to be served.
        group: Str<'a> = "group";
        /// The one client, or none for all.
        client_id: Option<Str<'a>> = "clientId";
    }

    /// The fields of [`GetParentTopicInfo`].
    #[doc(alias = "GetParentTopicInfoRequestHeader")]
    GetParentTopicInfoHeader<'a>, new(parent_topic: Str<'a>) {
        /// The ordinary topic under which the lite topics live.
        parent_topic: Str<'a> = "topic";
    }

    /// The fields of [`GetLiteTopicInfo`].
    #[doc(alias = "GetLiteTopicInfoRequestHeader")]
    GetLiteTopicInfoHeader<'a>, new(parent_topic: Str<'a>, lite_topic: Str<'a>) {
        /// The ordinary topic under which the lite topics live.
        parent_topic: Option<Str<'a>> = "parentTopic";
        /// The lite topic's name within its parent topic.
        lite_topic: Option<Str<'a>> = "liteTopic";
    }

    /// The fields of [`GetLiteClientInfo`].
    #[doc(alias = "GetLiteClientInfoRequestHeader")]
    GetLiteClientInfoHeader<'a>, new(parent_topic: Str<'a>, group: Str<'a>, client_id: Str<'a>) {
        /// The ordinary topic under which the lite topics live.
        parent_topic: Option<Str<'a>> = "parentTopic";
        /// The consumer group in which the client subscribes.
        group: Option<Str<'a>> = "group";
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Option<Str<'a>> = "clientId";
        /// The most lite topics to list.
        max_topics: i32 = "maxCount" or(1000) valid(|count: i32| count > 0, "an integer of 32 bits above 0");
    }

    /// The fields of [`GetLiteGroupInfo`].
    #[doc(alias = "GetLiteGroupInfoRequestHeader")]
    GetLiteGroupInfoHeader<'a>, new(group: Str<'a>) {
        /// The consumer group whose lag is wanted.
        group: Str<'a> = "group";
        /// The one lite topic, or none for all.
        lite_topic: Option<Str<'a>> = "liteTopic";
        /// How many of those that are furthest behind to list.
        top: i32 = "topK" or(0);
    }
}

bodies! {
    /// The body of [`ChangeLiteSubscriptions`].
    #[doc(alias = "LiteSubscriptionCtlRequestBody")]
    #[derive(Eq)]
    LiteSubscriptionChanges {
        /// One entry for each action of a client in a group.
        changes: Vec<LiteSubscriptionChange> = "subscriptionSet";
    }

    /// A change to one client's lite topics.
    #[doc(alias = "LiteSubscriptionDTO")]
    #[derive(Eq)]
    LiteSubscriptionChange, new(action: LiteAction, client_id: Text, group: Text, parent_topic: Text) {
        /// What to do.
        action: LiteAction = "action";
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Text = "clientId";
        /// The consumer group in which the client subscribes.
        group: Text = "group";
        /// The lite topics to do it with.
        lite_topics: BTreeSet<Text> = "liteTopicSet";
        /// Where to start in those that are added.
        start: Option<LiteStart> = "offsetOption";
        /// The ordinary topic under which the lite topics live.
        parent_topic: Text = "topic";
        /// The version of the client's whole subscription.
        version: i64 = "version";
    }

    /// Where a client starts in a lite topic.
    #[doc(alias = "OffsetOption")]
    #[derive(Eq)]
    LiteStart, new(kind: LiteStartKind, value: i64) {
        /// What the value means.
        kind: LiteStartKind = "type";
        /// A policy, an offset, a count or a time.
        value: i64 = "value";
    }

    /// The answer to [`GetBrokerLiteInfo`].
    #[doc(alias = "GetBrokerLiteInfoResponseBody")]
    #[derive(Eq)]
    BrokerLiteInfo {
        /// How many topics the store has queues for.
        queue_table_size: i32 = "cqTableSize";
        /// How many light queues there are. Each lite topic is one.
        light_queues: i32 = "currentLmqNum";
        /// How many clients the broker keeps notices of new messages for.
        event_map_size: i32 = "eventMapSize";
        /// The groups that are bound to each parent topic.
        groups: BTreeMap<Text, BTreeSet<Text>> = "groupMeta";
        /// How many subscriptions are active.
        subscriptions: i32 = "liteSubscriptionCount";
        /// How many light queues are allowed.
        max_light_queues: i32 = "maxLmqNum";
        /// For how many pairs of topic and group there are offsets.
        offset_table_size: i32 = "offsetTableSize";
        /// For how many such pairs the order of pops is being tracked.
        order_info_count: i32 = "orderInfoCount";
        /// The kind of message store.
        store_type: Text = "storeType";
        /// Each parent topic, with the minutes after which its idle lite topics expire.
        parent_topics: BTreeMap<Text, i32> = "topicMeta";
    }

    /// The answer to [`GetParentTopicInfo`].
    #[doc(alias = "GetParentTopicInfoResponseBody")]
    #[derive(Eq)]
    ParentTopicInfo, new(parent_topic: Text) {
        /// The groups that are bound to it.
        groups: BTreeSet<Text> = "groups";
        /// How many lite topics it has.
        lite_topic_count: i32 = "liteTopicCount";
        /// How many light queues the whole broker has.
        light_queues: i32 = "lmqNum";
        /// The ordinary topic under which the lite topics live.
        parent_topic: Text = "topic";
        /// After how long an idle lite topic expires.
        expiry_minutes: i32 = "ttl";
    }

    /// The answer to [`GetLiteTopicInfo`].
    #[doc(alias = "GetLiteTopicInfoResponseBody")]
    #[derive(Eq)]
    LiteTopicInfo, new(parent_topic: Text, lite_topic: Text) {
        /// The lite topic's name within its parent topic.
        lite_topic: Text = "liteTopic";
        /// The ordinary topic under which the lite topics live.
        parent_topic: Text = "parentTopic";
        /// Whether its name hashes to this broker.
        belongs_here: bool = "shardingToBroker";
        /// Who subscribes to it.
        subscribers: Vec<LiteSubscriber> = "subscriber";
        /// Where its queue starts and ends.
        extent: Option<QueueExtent> = "topicOffset";
    }

    /// A client, in one of its groups.
    #[doc(alias = "ClientGroup")]
    #[derive(Eq)]
    LiteSubscriber, new(client_id: Text, group: Text) {
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Text = "clientId";
        /// The consumer group in which it subscribes.
        group: Text = "group";
    }

    /// The answer to [`GetLiteClientInfo`].
    #[doc(alias = "GetLiteClientInfoResponseBody")]
    #[derive(Eq)]
    LiteClientInfo, new(parent_topic: Text, group: Text, client_id: Text) {
        /// The id from the client's heartbeats, such as `192.0.2.7@4711`.
        client_id: Text = "clientId";
        /// The consumer group in which the client subscribes.
        group: Text = "group";
        /// When the client last asked for messages.
        last_polled_at: UnixMillis = "lastAccessTime";
        /// When it last got some.
        last_consumed_at: UnixMillis = "lastConsumeTime";
        /// How many lite topics it subscribes to.
        lite_topic_count: i32 = "liteTopicCount";
        /// As many of them as were asked for.
        lite_topics: BTreeSet<Text> = "liteTopicSet";
        /// The ordinary topic under which the lite topics live.
        parent_topic: Text = "parentTopic";
    }

    /// The answer to [`GetLiteGroupInfo`].
    #[doc(alias = "GetLiteGroupInfoResponseBody")]
    #[derive(Eq)]
    LiteGroupInfo, new(parent_topic: Text, group: Text) {
        /// When the oldest waiting message was stored, or -1.
        waiting_since: UnixMillis = "earliestUnconsumedTimestamp" or(UnixMillis(-1));
        /// The consumer group that was asked about.
        group: Text = "group";
        /// The lite topics with the most messages waiting.
        most_behind: Vec<LiteLag> = "lagCountTopK";
        /// Those whose messages have waited longest.
        longest_behind: Vec<LiteLag> = "lagTimestampTopK";
        /// The one lite topic that was asked about.
        lite_topic: Option<Text> = "liteTopic";
        /// The group's progress in that one.
        progress: Option<QueueProgress> = "liteTopicOffsetWrapper";
        /// The ordinary topic under which the lite topics live.
        parent_topic: Text = "parentTopic";
        /// How many messages are waiting.
        lag: i64 = "totalLagCount";
    }

    /// How far a group is behind in one lite topic.
    #[doc(alias = "LiteLagInfo")]
    #[derive(Eq)]
    LiteLag, new(lite_topic: Text) {
        /// When the oldest waiting message was stored, or -1.
        waiting_since: UnixMillis = "earliestUnconsumedTimestamp" or(UnixMillis(-1));
        /// How many messages are waiting.
        lag: i64 = "lagCount";
        /// The lite topic's name within its parent topic.
        lite_topic: Text = "liteTopic";
    }
}

enums! {
    /// What a [`LiteSubscriptionChange`] does.
    #[doc(alias = "LiteSubscriptionAction")]
    LiteAction {
        /// Adds the lite topics.
        Add = "PARTIAL_ADD",
        /// Removes them.
        Remove = "PARTIAL_REMOVE",
        /// Makes them the client's whole subscription.
        Replace = "COMPLETE_ADD",
        /// Ends the client's whole subscription.
        Clear = "COMPLETE_REMOVE",
    }

    /// What the value of a [`LiteStart`] means.
    #[doc(alias = "OffsetOption.Type")]
    LiteStartKind {
        /// 0 is where the group left off, 1 the oldest message, and 2 the end.
        Policy = "POLICY",
        /// It is a position in the queue.
        Offset = "OFFSET",
        /// It is a number of messages before the end.
        Tail = "TAIL_N",
        /// It is a time, in milliseconds since 1970.
        Timestamp = "TIMESTAMP",
    }
}
