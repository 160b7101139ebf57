//! Positions in queues, and how far each group has read.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::offsets::{CommitOffset, CommitOffsetHeader};
//!
//! let queue_id = 3;
//! let offset = 1200;
//! let header = CommitOffsetHeader::new("billing", "orders", queue_id, offset);
//! let frame = Call::<CommitOffset>::new(&header).to_frame(&Format::default())?;
//! assert_eq!(frame.field("commitOffset").as_deref(), Some("1200"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;
use super::table::Field;
use crate::frame::{FieldWriter, Value};
use crate::serial::serde_names;

requests! {
    /// Asks for a group's offset in a queue. Without one, the answer is 0 for a young queue and else
    /// `QUERY_NOT_FOUND`.
    GetConsumerOffset = QUERY_CONSUMER_OFFSET:
        (GetConsumerOffsetHeader<'a>, ()) -> (GetConsumerOffsetReplyHeader, ()), read_only;
    /// Stores a group's offset in a queue.
    CommitOffset = UPDATE_CONSUMER_OFFSET: (CommitOffsetHeader<'a>, ()) -> ((), ());
    /// Asks which position of a queue belongs to a time.
    SearchOffset = SEARCH_OFFSET_BY_TIMESTAMP:
        (SearchOffsetHeader<'a>, ()) -> (SearchOffsetReplyHeader, ()), read_only;
    /// Asks where a queue ends.
    GetMaxOffset = GET_MAX_OFFSET: (GetMaxOffsetHeader<'a>, ()) -> (GetMaxOffsetReplyHeader, ()), read_only;
    /// Asks where a queue starts.
    GetMinOffset = GET_MIN_OFFSET: (GetMinOffsetHeader<'a>, ()) -> (GetMinOffsetReplyHeader, ()), read_only;
    /// Asks how old a queue's oldest message is.
    GetEarliestStoreTime = GET_EARLIEST_MSG_STORETIME:
        (GetEarliestStoreTimeHeader<'a>, ()) -> (GetEarliestStoreTimeReplyHeader, ()), read_only;
    /// Asks for the offsets of all groups. Slaves copy them so.
    GetAllConsumerOffsets = GET_ALL_CONSUMER_OFFSET: ((), ()) -> ((), ConsumerOffsets), read_only;
    /// Moves a group to a time or an offset. The broker does that itself, or sends [`ResetClientOffsets`].
    ResetOffsets = INVOKE_BROKER_TO_RESET_OFFSET: (ResetOffsetsHeader<'a>, ()) -> ((), QueueOffsets);
    /// A broker tells a consumer its new offsets, oneway. One in C++ gets a [`QueueOffsetList`] instead.
    ResetClientOffsets = RESET_CONSUMER_CLIENT_OFFSET: (ResetOffsetsHeader<'a>, QueueOffsets) -> ((), ());
    /// Copies one group's offsets to another.
    CloneOffsets = CLONE_GROUP_OFFSET: (CloneOffsetsHeader<'a>, ()) -> ((), ());
    /// Asks where the slowest group is in each queue, to compare one group with that.
    GetCorrectionOffsets = QUERY_CORRECTION_OFFSET:
        (GetCorrectionOffsetsHeader<'a>, ()) -> ((), CorrectionOffsets), read_only;
}

headers! {
    /// The fields of [`GetConsumerOffset`].
    #[doc(alias = "QueryConsumerOffsetRequestHeader")]
    GetConsumerOffsetHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>, queue_id: i32) {
        /// The consumer group whose progress is wanted.
        group: Str<'a> = "consumerGroup";
        /// The topic that the queue belongs to.
        topic: Str<'a> = "topic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
        /// False asks for `QUERY_NOT_FOUND` even if the queue is young.
        zero_if_not_found: Option<bool> = "setZeroIfNotFound";
    }

    /// The answer to [`GetConsumerOffset`].
    #[doc(alias = "QueryConsumerOffsetResponseHeader")]
    GetConsumerOffsetReplyHeader, new(offset: i64) {
        /// The position of the next message that the group is to read.
        offset: i64 = "offset";
    }

    /// The fields of [`CommitOffset`].
    #[doc(alias = "UpdateConsumerOffsetRequestHeader")]
    CommitOffsetHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>, queue_id: i32, offset: i64) {
        /// The consumer group whose progress this is.
        group: Str<'a> = "consumerGroup";
        /// The topic that the queue belongs to.
        topic: Str<'a> = "topic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
        /// The position of the next message that the group is to read.
        offset: i64 = "commitOffset";
    }

    /// The fields of [`SearchOffset`].
    #[doc(alias = "SearchOffsetRequestHeader")]
    SearchOffsetHeader<'a>: TopicRpc, new(topic: Str<'a>, queue_id: i32, time: UnixMillis) {
        /// The topic that the queue belongs to.
        topic: Str<'a> = "topic";
        /// The lite topic under that topic, if one is meant.
        lite_topic: Option<Str<'a>> = "liteTopic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
        /// The time of storing.
        time: UnixMillis = "timestamp";
        /// Which side of that time is wanted. Default: the lower.
        boundary: Option<Boundary> = "boundaryType";
    }

    /// The answer to [`SearchOffset`].
    #[doc(alias = "SearchOffsetResponseHeader")]
    SearchOffsetReplyHeader, new(offset: i64) {
        /// The position in the queue that belongs to the time, counted in messages.
        offset: i64 = "offset";
    }

    /// The fields of [`GetMaxOffset`].
    #[doc(alias = "GetMaxOffsetRequestHeader")]
    GetMaxOffsetHeader<'a>: TopicRpc, new(topic: Str<'a>, queue_id: i32) {
        /// The topic that the queue belongs to.
        topic: Str<'a> = "topic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
        /// Whether only messages that consumers can see are to count. Apache's broker does not look at it.
        committed: bool = "committed" or(true);
    }

    /// The answer to [`GetMaxOffset`].
    #[doc(alias = "GetMaxOffsetResponseHeader")]
    GetMaxOffsetReplyHeader, new(offset: i64) {
        /// The position that the next message will get.
        offset: i64 = "offset";
    }

    /// The fields of [`GetMinOffset`].
    #[doc(alias = "GetMinOffsetRequestHeader")]
    GetMinOffsetHeader<'a>: TopicRpc, new(topic: Str<'a>, queue_id: i32) {
        /// The topic that the queue belongs to.
        topic: Str<'a> = "topic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
    }

    /// The answer to [`GetMinOffset`].
    #[doc(alias = "GetMinOffsetResponseHeader")]
    GetMinOffsetReplyHeader, new(offset: i64) {
        /// The position of the oldest message.
        offset: i64 = "offset";
    }

    /// The fields of [`GetEarliestStoreTime`].
    #[doc(alias = "GetEarliestMsgStoretimeRequestHeader")]
    GetEarliestStoreTimeHeader<'a>: TopicRpc, new(topic: Str<'a>, queue_id: i32) {
        /// The topic that the queue belongs to.
        topic: Str<'a> = "topic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
    }

    /// The answer to [`GetEarliestStoreTime`].
    #[doc(alias = "GetEarliestMsgStoretimeResponseHeader")]
    GetEarliestStoreTimeReplyHeader, new(stored_at: UnixMillis) {
        /// When it was stored, or -1 if there is none.
        stored_at: UnixMillis = "timestamp";
    }

    /// The fields of [`ResetOffsets`].
    #[doc(alias = "ResetOffsetRequestHeader")]
    ResetOffsetsHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>, time: UnixMillis) {
        /// The consumer group whose offsets move.
        group: Str<'a> = "group";
        /// The topic in whose queues they move.
        topic: Str<'a> = "topic";
        /// The queue, or -1 for all.
        queue_id: i32 = "queueId" or(-1);
        /// The position to go to in that queue, in place of a time.
        offset: Option<i64> = "offset";
        /// The time to go to. -1 means the end.
        time: UnixMillis = "timestamp" or(UnixMillis(0));
        /// Whether offsets may move forward too. A 5.x broker ignores it and always lets them, unless its
        /// `useServerSideResetOffset` is off.
        force: bool = "isForce" or(false);
    }

    /// The fields of [`CloneOffsets`].
    #[doc(alias = "CloneGroupOffsetRequestHeader")]
    CloneOffsetsHeader<'a>: Rpc, new(from_group: Str<'a>, to_group: Str<'a>) {
        /// The group to copy from.
        from_group: Str<'a> = "srcGroup";
        /// The group to copy to.
        to_group: Str<'a> = "destGroup";
        /// The topic, or none for all that the first group has read.
        topic: Option<Str<'a>> = "topic";
        /// Whether to copy even topics that its consumers no longer subscribe to.
        offline: bool = "offline" or(false);
    }

    /// The fields of [`GetCorrectionOffsets`].
    #[doc(alias = "QueryCorrectionOffsetHeader")]
    GetCorrectionOffsetsHeader<'a>: TopicRpc, new(topic: Str<'a>, group: Str<'a>) {
        /// Groups to leave out, with commas between.
        ignored_groups: Option<Str<'a>> = "filterGroups";
        /// The group to compare.
        group: Str<'a> = "compareGroup";
        /// The topic in whose queues the groups are compared.
        topic: Str<'a> = "topic";
    }
}

bodies! {
    /// The offsets of all groups on a broker.
    #[doc(alias = "ConsumerOffsetSerializeWrapper")]
    #[derive(Eq)]
    ConsumerOffsets {
        /// The version of this table.
        data_version: Option<DataVersion> = "dataVersion";
        /// By `topic@group`, and then by queue id.
        offsets: BTreeMap<Text, BTreeMap<i32, i64>> = "offsetTable";
        /// How far each group has pulled, by the same keys. Only the class of 5.5.1 has it, and 5.5.0 refuses a body
        /// in which it is not empty. So it is read from Java, and never written for Java.
        pull_offsets: BTreeMap<Text, BTreeMap<i32, i64>> = "pullOffsetTable" written(NotForJava);
    }

    /// Where a group is to go on.
    #[doc(alias = "ResetOffsetBody")]
    #[derive(Eq)]
    QueueOffsets {
        /// The new offset in each queue.
        offsets: BTreeMap<MessageQueue, i64> = "offsetTable" written(ByQueue);
    }

    /// [`QueueOffsets`] in standard JSON, for consumers in C++.
    #[doc(alias = "ResetOffsetBodyForC")]
    #[derive(Eq)]
    QueueOffsetList {
        /// The new offset in each queue.
        offsets: Vec<QueueOffset> = "offsetTable";
    }

    /// A queue, and a position in it.
    #[doc(alias = "MessageQueueForC")]
    #[derive(Eq)]
    QueueOffset, new(topic: Text, broker_name: Text, queue_id: i32, offset: i64) {
        /// The name that a master and its slaves share.
        broker_name: Text = "brokerName";
        /// The position of the next message that the group is to read.
        offset: i64 = "offset";
        /// The number of the topic's queue on those brokers, from 0.
        queue_id: i32 = "queueId";
        /// The topic that the queue belongs to.
        topic: Text = "topic";
    }

    /// The answer to [`GetCorrectionOffsets`].
    #[doc(alias = "QueryCorrectionOffsetBody")]
    #[derive(Eq)]
    CorrectionOffsets {
        /// By queue id: the lowest offset of any group, or `i64::MAX` where the compared group is behind that.
        offsets: BTreeMap<i32, i64> = "correctionOffsets";
    }

    /// A note that a pull asked for an offset outside its queue. Old brokers store it as a message.
    #[doc(alias = "OffsetMovedEvent")]
    #[derive(Eq)]
    OffsetMoved {
        /// The consumer group that made the pull.
        group: Text = "consumerGroup";
        /// The queue that it pulled from.
        queue: Option<MessageQueue> = "messageQueue";
        /// Where the consumer was told to go on.
        new_offset: i64 = "offsetNew";
        /// What it had asked for.
        requested_offset: i64 = "offsetRequest";
    }
}

/// Which message [`SearchOffset`] is to find.
#[doc(alias = "BoundaryType")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Boundary {
    /// The first that was stored at the time or later.
    #[default]
    Lower,
    /// The last that was stored at the time or earlier.
    Upper,
}

serde_names!(Boundary { Lower = "LOWER", Upper = "UPPER" });

impl Field<'_> for Boundary {
    type Owned = Self;
    const EXPECTED: &'static str = "a boundary";

    /// As in Java, any text but `upper` is the lower one, and case does not count.
    fn read(value: Value<'_>) -> Option<Self> {
        Some(if value.text().eq_ignore_ascii_case("upper") { Self::Upper } else { Self::Lower })
    }

    fn write(&self, key: &str, out: &mut impl FieldWriter) {
        out.text(key, if *self == Self::Upper { "UPPER" } else { "LOWER" });
    }

    fn into_owned(self) -> Self {
        self
    }
}
