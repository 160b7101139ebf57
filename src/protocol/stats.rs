//! Figures from a broker: its load, and how far groups are behind.
//!
//! ```
//! use rocketmq_wire::json;
//! use rocketmq_wire::protocol::stats::ConsumeStats;
//!
//! // The body of a reply to `GetConsumeStats`.
//! let stats: ConsumeStats = json::from_slice(br#"{"offsetTable":{
//!     {"brokerName":"broker-a","queueId":0,"topic":"orders"}:{"brokerOffset":1200,"consumerOffset":1150}
//! }}"#)?;
//! let lag: i64 = stats.queues.values().map(|queue| queue.max_offset - queue.committed_offset).sum();
//! assert_eq!(lag, 50);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::kv::KvTable;
use super::prelude::*;

requests! {
    /// Asks for a broker's version, rates, queue lengths and use of disk.
    GetRuntimeInfo = GET_BROKER_RUNTIME_INFO: ((), ()) -> ((), KvTable), read_only;
    /// Asks for one of a broker's counters.
    GetCounter = VIEW_BROKER_STATS_DATA: (GetCounterHeader<'a>, ()) -> ((), Counter), read_only;
    /// Asks how far a group has read.
    GetConsumeStats = GET_CONSUME_STATS: (GetConsumeStatsHeader<'a>, ()) -> ((), ConsumeStats), read_only;
    /// Asks how far every group has read.
    GetAllConsumeStats = GET_BROKER_CONSUME_STATS:
        (GetAllConsumeStatsHeader, ()) -> ((), AllConsumeStats), read_only;
    /// Asks how far a group is behind in a topic, by time.
    GetConsumeTimeSpans = QUERY_CONSUME_TIME_SPAN:
        (GetConsumeTimeSpansHeader<'a>, ()) -> ((), ConsumeTimeSpans), read_only;
}

headers! {
    /// The fields of [`GetCounter`].
    #[doc(alias = "ViewBrokerStatsDataRequestHeader")]
    GetCounterHeader<'a>, new(name: Str<'a>, key: Str<'a>) {
        /// The counter, such as `TOPIC_PUT_NUMS` or `GROUP_GET_NUMS`.
        name: Str<'a> = "statsName";
        /// What it counts for, such as a topic or `topic@group`.
        key: Str<'a> = "statsKey";
    }

    /// The fields of [`GetConsumeStats`].
    #[doc(alias = "GetConsumeStatsRequestHeader")]
    GetConsumeStatsHeader<'a>: TopicRpc, new(group: Str<'a>) {
        /// The consumer group whose progress is wanted.
        group: Str<'a> = "consumerGroup";
        /// The one topic, or none for all in which it has offsets.
        topic: Option<Str<'a>> = "topic";
        /// Several topics with `;` between, in place of `topic`.
        topics: Option<Str<'a>> = "topicList";
    }

    /// The fields of [`GetAllConsumeStats`].
    #[doc(alias = "GetConsumeStatsInBrokerHeader")]
    GetAllConsumeStatsHeader {
        /// Whether only ordered topics are to count.
        ordered_only: bool = "isOrder" or(false);
    }

    /// The fields of [`GetConsumeTimeSpans`].
    #[doc(alias = "QueryConsumeTimeSpanRequestHeader")]
    GetConsumeTimeSpansHeader<'a>: TopicRpc, new(topic: Str<'a>, group: Str<'a>) {
        /// The topic of which each queue gets an entry.
        topic: Str<'a> = "topic";
        /// The consumer group whose progress is wanted.
        group: Str<'a> = "group";
    }

    /// A stretch of time in which to count a queue's messages. No request carries it.
    #[doc(alias = "StatisticsMessagesRequestHeader")]
    CountMessagesHeader<'a>: TopicRpc, new(group: Str<'a>, topic: Str<'a>, queue_id: i32) {
        /// The consumer group for which to count.
        group: Str<'a> = "consumerGroup";
        /// The topic that the queue belongs to.
        topic: Str<'a> = "topic";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId" or(0);
        /// Where the stretch of time starts.
        from: UnixMillis = "fromTime" or(UnixMillis(0));
        /// Where it ends.
        until: UnixMillis = "toTime" or(UnixMillis(0));
    }
}

bodies! {
    /// One counter over three periods.
    #[doc(alias = "BrokerStatsData")]
    Counter {
        /// The last day.
        day: Option<CounterPeriod> = "statsDay";
        /// The last hour.
        hour: Option<CounterPeriod> = "statsHour";
        /// The last minute.
        minute: Option<CounterPeriod> = "statsMinute";
    }

    /// A counter over one period.
    #[doc(alias = "BrokerStatsItem")]
    CounterPeriod {
        /// By how much it has grown each time, on average.
        average: f64 = "avgpt";
        /// By how much it has grown in all.
        sum: i64 = "sum";
        /// By how much it has grown each second, on average.
        per_second: f64 = "tps";
    }

    /// How far one group has read.
    ConsumeStats {
        /// The rate at which it reads.
        consumed_per_second: f64 = "consumeTps";
        /// Its progress in each queue.
        queues: BTreeMap<MessageQueue, QueueProgress> = "offsetTable" written(ByQueue);
    }

    /// How far a group has read in one queue.
    #[doc(alias = "OffsetWrapper")]
    #[derive(Eq)]
    QueueProgress {
        /// The position that the queue's next message will get.
        max_offset: i64 = "brokerOffset";
        /// The group's offset.
        committed_offset: i64 = "consumerOffset";
        /// When the last message that it has consumed was stored.
        last_stored_at: UnixMillis = "lastTimestamp";
        /// Up to where it has pulled.
        pulled_offset: i64 = "pullOffset";
    }

    /// The answer to [`GetAllConsumeStats`].
    #[doc(alias = "ConsumeStatsList")]
    AllConsumeStats {
        /// Where clients reach the broker, as `host:port`.
        address: Text = "brokerAddr";
        /// A map for each group, from its name to an entry for each of its topics.
        groups: Vec<BTreeMap<Text, Vec<ConsumeStats>>> = "consumeStatsList";
        /// How many messages are not yet consumed, in all.
        lag: i64 = "totalDiff";
        /// How many of them have been pulled.
        in_flight: i64 = "totalInflightDiff";
    }

    /// The answer to [`GetConsumeTimeSpans`].
    #[doc(alias = "QueryConsumeTimeSpanBody")]
    #[derive(Eq)]
    ConsumeTimeSpans {
        /// An entry for each queue.
        queues: Vec<QueueTimeSpan> = "consumeTimeSpanSet";
    }

    /// The times that a queue covers, and where a group is among them.
    #[derive(Eq)]
    QueueTimeSpan, new(queue: MessageQueue) {
        /// When the last message that the group has consumed was stored.
        consumed_until: UnixMillis = "consumeTimeStamp";
        /// How long the next one has been waiting.
        delay_millis: i64 = "delayTime";
        /// When the queue's newest message was stored.
        newest_at: UnixMillis = "maxTimeStamp";
        /// The queue that these times are of.
        queue: Option<MessageQueue> = "messageQueue";
        /// When its oldest was.
        oldest_at: UnixMillis = "minTimeStamp";
    }

    /// Which groups have read past one message. No request carries it.
    #[doc(alias = "ConsumeByWho")]
    #[derive(Eq)]
    MessageConsumers, new(topic: Text, queue_id: i32, offset: i64) {
        /// Those that have.
        consumed_by: BTreeSet<Text> = "consumedGroup";
        /// Those that have not.
        not_consumed_by: BTreeSet<Text> = "notConsumedGroup";
        /// The message's position in the queue.
        offset: i64 = "offset";
        /// The number of the topic's queue on this broker, from 0.
        queue_id: i32 = "queueId";
        /// The topic that the queue belongs to.
        topic: Text = "topic";
    }
}
