//! The requests of POP, with their headers and bodies.

use super::bit_set::BitSet;
use super::handle::PopHandle;
use super::offsets::{MessageOffsets, OrderCounts, StartOffsets};
use crate::protocol::prelude::*;

named! {
    /// Where a group starts in a queue for which it has no offset.
    #[doc(alias = "ConsumeInitMode")]
    InitMode(i32) {
        /// At the oldest message.
        OLDEST = 0,
        /// At the end.
        NEWEST = 1,
    }
}

wire_integers!(InitMode: i32);

requests! {
    /// Borrows messages. The accepted codes other than 0 bring none.
    Pop = POP_MESSAGE: (PopHeader<'a>, ()) -> (PopReplyHeader<'a>, Records)
        accepts(POLLING_FULL, POLLING_TIMEOUT, PULL_NOT_FOUND);
    /// Shows the messages that a pop would bring, without borrowing them.
    /// Like [`GetGroup`](crate::protocol::groups::GetGroup), it creates an unknown group.
    Peek = PEEK_MESSAGE: (PeekHeader<'a>, ()) -> (PopReplyHeader<'a>, Records)
        accepts(PULL_NOT_FOUND);
    /// Says that a borrowed message is consumed.
    Ack = ACK_MESSAGE: (AckHeader<'a>, ()) -> ((), ());
    /// Like [`Ack`], for many messages.
    AckBatch = BATCH_ACK_MESSAGE: ((), AckBatchBody) -> ((), ());
    /// Keeps a borrowed message for longer, or gives it back sooner. It then needs a
    /// [new handle](ChangeInvisibleTimeReplyHeader::handle).
    ChangeInvisibleTime = CHANGE_MESSAGE_INVISIBLETIME:
        (ChangeInvisibleTimeHeader<'a>, ()) -> (ChangeInvisibleTimeReplyHeader, ());
    /// Waits until there is something to pop, without popping it.
    /// Like [`GetGroup`](crate::protocol::groups::GetGroup), it creates an unknown group.
    AwaitMessages = NOTIFICATION: (AwaitMessagesHeader<'a>, ()) -> (AwaitMessagesReplyHeader, ());
    /// Asks how many pops are waiting.
    /// Like [`GetGroup`](crate::protocol::groups::GetGroup), it creates an unknown group.
    GetPollingInfo = POLLING_INFO:
        (GetPollingInfoHeader<'a>, ()) -> (GetPollingInfoReplyHeader, ());
    /// Makes a broker move its record of borrowed messages from RocksDB back to its revive topic.
    RollBackPop = POP_ROLLBACK: ((), ()) -> ((), ());
}

headers! {
    /// The fields of [`Pop`].
    #[doc(alias = "PopMessageRequestHeader")]
    PopHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>, born_at: UnixMillis) {
        /// The consumer group that borrows the messages, and from which they are hidden meanwhile.
        group: Str<'a> = "consumerGroup";
        /// The topic to read. The broker may add messages from the group's retry topic for it.
        topic: Str<'a> = "topic";
        /// The queue, or -1 for all of the broker's.
        queue_id: i32 = "queueId" or(0) start(-1);
        /// The most messages to return.
        max_messages: i32 = "maxMsgNums" or(0) start(32);
        /// How long the messages stay hidden from the rest of the group.
        invisible_millis: i64 = "invisibleTime" or(0) start(60_000);
        /// How long the broker may hold the request.
        poll_millis: i64 = "pollTime" or(0);
        /// When the request was made. The wait counts from then, by the broker's clock.
        born_at: UnixMillis = "bornTime" or(UnixMillis(0));
        /// Where to start if the group has no offset.
        init_mode: InitMode = "initMode" or(InitMode::OLDEST);
        /// The filter's language: [`TAG_EXPRESSION`](crate::protocol::clients::TAG_EXPRESSION) or
        /// [`SQL_EXPRESSION`](crate::protocol::clients::SQL_EXPRESSION).
        expression_type: Option<Str<'a>> = "expType";
        /// The filter, such as `a || b`.
        expression: Option<Str<'a>> = "exp";
        /// Whether a queue is blocked until its borrowed messages are acknowledged.
        ordered: bool = "order" or(false);
        /// Names an ordered pop, so that a repeat of it is not blocked by the first try.
        attempt_id: Option<Str<'a>> = "attemptId";
    }

    /// What is needed to make the [`handles`](Self::handles) of the messages.
    #[doc(alias = "PopMessageResponseHeader")]
    PopReplyHeader<'a> {
        /// When the broker lent the messages.
        popped_at: UnixMillis = "popTime" or(UnixMillis(0));
        /// How long the messages stay hidden from the rest of the group.
        invisible_millis: i64 = "invisibleTime" or(0);
        /// The queue in which the broker has recorded the loan.
        revive_queue_id: i32 = "reviveQid" or(0);
        /// How many messages are still waiting.
        remaining: i64 = "restNum" or(0);
        /// Where this pop has started in each queue.
        start_offsets: Option<StartOffsets<'a>> = "startOffsetInfo";
        /// Which messages it has taken from each.
        message_offsets: Option<MessageOffsets<'a>> = "msgOffsetInfo";
        /// For an ordered pop, how often they have been lent before.
        order_counts: Option<OrderCounts<'a>> = "orderCountInfo";
    }

    /// The fields of [`Peek`].
    #[doc(alias = "PeekMessageRequestHeader")]
    PeekHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>) {
        /// The topic to read. The broker may add messages from the group's retry topic for it.
        topic: Str<'a> = "topic";
        /// The queue, or -1 for all of the broker's.
        queue_id: i32 = "queueId" or(0) start(-1);
        /// The most messages to return.
        max_messages: i32 = "maxMsgNums" or(0) start(32);
        /// The consumer group from whose offsets to read.
        group: Str<'a> = "consumerGroup";
    }

    /// The fields of [`Ack`].
    #[doc(alias = "AckMessageRequestHeader")]
    AckHeader<'a>: TopicRpc [hot], new(
        group: Str<'a>, topic: Str<'a>, queue_id: i32, offset: i64, handle: PopHandle<'a>
    ) {
        /// The consumer group that has borrowed the message.
        group: Str<'a> = "consumerGroup";
        /// The topic that holds the message: see [`Retry::topic`](super::Retry::topic).
        topic: Str<'a> = "topic";
        /// The queue that holds the message, as its handle says.
        queue_id: i32 = "queueId";
        /// The handle under which the message is borrowed.
        handle: PopHandle<'a> = "extraInfo";
        /// The message's position in the queue.
        offset: i64 = "offset";
        /// The lite topic under that topic, if one is meant.
        lite_topic: Option<Str<'a>> = "liteTopic";
    }

    /// The fields of [`ChangeInvisibleTime`].
    #[doc(alias = "ChangeInvisibleTimeRequestHeader")]
    ChangeInvisibleTimeHeader<'a>: TopicRpc, new(
        group: Str<'a>, topic: Str<'a>, queue_id: i32, offset: i64, handle: PopHandle<'a>, invisible_millis: i64
    ) {
        /// The consumer group that has borrowed the message.
        group: Str<'a> = "consumerGroup";
        /// The topic that holds the message: see [`Retry::topic`](super::Retry::topic).
        topic: Str<'a> = "topic";
        /// The queue that holds the message, as its handle says.
        queue_id: i32 = "queueId";
        /// The handle under which the message is borrowed.
        handle: PopHandle<'a> = "extraInfo";
        /// The message's position in the queue.
        offset: i64 = "offset";
        /// How long from now the message stays hidden.
        invisible_millis: i64 = "invisibleTime";
        /// The lite topic under that topic, if one is meant.
        lite_topic: Option<Str<'a>> = "liteTopic";
        /// Whether its next delivery is not to count as a retry.
        suspend: bool = "suspend" or(false);
    }

    /// The answer to [`ChangeInvisibleTime`]. [`handle`](Self::handle) makes the message's new handle from it.
    #[doc(alias = "ChangeInvisibleTimeResponseHeader")]
    ChangeInvisibleTimeReplyHeader {
        /// When the new period began.
        popped_at: UnixMillis = "popTime" or(UnixMillis(0));
        /// How long it lasts.
        invisible_millis: i64 = "invisibleTime" or(0);
        /// The queue in which the broker has recorded the loan.
        revive_queue_id: i32 = "reviveQid" or(0);
    }

    /// The fields of [`AwaitMessages`].
    #[doc(alias = "NotificationRequestHeader")]
    AwaitMessagesHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>, born_at: UnixMillis) {
        /// The consumer group for which something must be left to pop.
        group: Str<'a> = "consumerGroup";
        /// The topic to watch, along with the group's retry topic for it.
        topic: Str<'a> = "topic";
        /// The queue, or -1 for all of the broker's.
        queue_id: i32 = "queueId" or(0) start(-1);
        /// How long the broker may hold the request.
        poll_millis: i64 = "pollTime" or(0);
        /// When the request was made. The wait counts from then, by the broker's clock.
        born_at: UnixMillis = "bornTime" or(UnixMillis(0));
        /// Whether the pop will be ordered.
        ordered: bool = "order" or(false);
        /// Names an ordered pop, so that a repeat of it is not blocked by the first try.
        attempt_id: Option<Str<'a>> = "attemptId";
        /// The filter's language: [`TAG_EXPRESSION`](crate::protocol::clients::TAG_EXPRESSION) or
        /// [`SQL_EXPRESSION`](crate::protocol::clients::SQL_EXPRESSION).
        expression_type: Option<Str<'a>> = "expType";
        /// The filter, such as `a || b`.
        expression: Option<Str<'a>> = "exp";
        /// Whether the consumer reads lite topics. From 5.5.1; absent means no.
        lite_consumer: Option<bool> = "isLiteConsumer";
        /// The client's id. From 5.5.1.
        client_id: Option<Str<'a>> = "clientId";
    }

    /// How the wait has ended.
    #[doc(alias = "NotificationResponseHeader")]
    AwaitMessagesReplyHeader {
        /// Whether there is something to pop.
        has_messages: bool = "hasMsg" or(false);
        /// Whether too many requests were waiting for this one to be held.
        polling_full: bool = "pollingFull" or(false);
    }

    /// The fields of [`GetPollingInfo`].
    #[doc(alias = "PollingInfoRequestHeader")]
    GetPollingInfoHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>) {
        /// The consumer group whose waiting pops are counted.
        group: Str<'a> = "consumerGroup";
        /// The topic that they wait on.
        topic: Str<'a> = "topic";
        /// The queue that they name, or -1 for those that name none.
        queue_id: i32 = "queueId" or(0) start(-1);
    }

    /// The answer to [`GetPollingInfo`].
    #[doc(alias = "PollingInfoResponseHeader")]
    GetPollingInfoReplyHeader {
        /// How many pops are waiting.
        waiting: i32 = "pollingNum" or(0);
    }

    /// Where a group is to start in a topic. No request carries it.
    #[doc(alias = "InitConsumerOffsetRequestHeader")]
    InitOffsetHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic in whose queues the group has no offsets yet.
        topic: Option<Str<'a>> = "topic";
        /// At which end.
        init_mode: InitMode = "initMode" or(InitMode::OLDEST);
    }
}

bodies! {
    /// The body of [`AckBatch`].
    #[doc(alias = "BatchAckMessageRequestBody")]
    #[derive(Eq)]
    AckBatchBody, new(broker_name: Text) {
        /// One entry for each pop and queue.
        acks: Vec<BatchAck> = "acks";
        /// The broker that is meant, for a proxy to route by.
        broker_name: Text = "brokerName";
    }

    /// The consumed messages of one pop in one queue. Most members are from their [`HandleParts`](super::HandleParts).
    #[derive(Eq)]
    BatchAck, new(group: Text, topic: Text, queue_id: i32) {
        /// Bit `i` stands for the message at `start_offset + i`.
        consumed: BitSet = "b" | "bitSet";
        /// The consumer group that has borrowed the messages.
        group: Text = "c" | "consumerGroup";
        /// How long the messages were to stay hidden.
        invisible_millis: i64 = "it" | "invisibleTime";
        /// When they were popped.
        popped_at: UnixMillis = "pt" | "popTime";
        /// The queue that holds the messages, as their handles say.
        queue_id: i32 = "q" | "queueId";
        /// The number of a [`Retry`](super::Retry), as text.
        retry: Text = "r" | "retry";
        /// The queue in which the broker has recorded the pop.
        revive_queue_id: i32 = "rq" | "reviveQueueId";
        /// Where the pop started.
        start_offset: i64 = "so" | "startOffset";
        /// The topic that was asked for, even if the messages came from its retry topic.
        topic: Text = "t" | "topic";
    }
}
