//! What a tool asks a consumer, by way of a broker.

use super::SubscriptionData;
use crate::protocol::prelude::*;

requests! {
    /// Makes a broker send [`GetConsumerStatus`] to a group's consumers, and gather the answers.
    GetGroupStatus = INVOKE_BROKER_TO_GET_CONSUMER_STATUS:
        (GetGroupStatusHeader<'a>, ()) -> ((), ConsumerStatus), read_only;
    /// A broker asks a consumer for its offsets in a topic.
    GetConsumerStatus = GET_CONSUMER_STATUS_FROM_CLIENT:
        (GetGroupStatusHeader<'a>, ()) -> ((), ConsumerStatus), read_only;
    /// Asks a consumer for its whole state. A broker passes it on to the client.
    GetConsumerRunningInfo = GET_CONSUMER_RUNNING_INFO:
        (GetConsumerRunningInfoHeader<'a>, ()) -> ((), ConsumerRunningInfo), read_only;
    /// Makes a consumer consume one message now. A broker adds the record as the body and passes it on.
    ConsumeDirectly = CONSUME_MESSAGE_DIRECTLY: (ConsumeDirectlyHeader<'a>, Records) -> ((), ConsumeReport);
}

headers! {
    /// The fields of [`GetGroupStatus`].
    #[doc(alias = "GetConsumerStatusRequestHeader")]
    GetGroupStatusHeader<'a>: TopicRpc, new(topic: Str<'a>, group: Str<'a>) {
        /// The topic in whose queues the offsets are wanted.
        topic: Str<'a> = "topic";
        /// The consumer group whose members are asked.
        group: Str<'a> = "group";
        /// The id of the one client to ask, or none for all.
        client_id: Option<Str<'a>> = "clientAddr";
    }

    /// The fields of [`GetConsumerRunningInfo`].
    #[doc(alias = "GetConsumerRunningInfoRequestHeader")]
    GetConsumerRunningInfoHeader<'a>: Rpc, new(group: Str<'a>, client_id: Str<'a>) {
        /// Which of the client's consumer groups is to report.
        group: Str<'a> = "consumerGroup";
        /// The member that the broker passes the request on to.
        client_id: Str<'a> = "clientId";
        /// Whether to include the stacks of its threads.
        with_stacks: bool = "jstackEnable" or(false);
    }

    /// The fields of [`ConsumeDirectly`].
    #[doc(alias = "ConsumeMessageDirectlyResultRequestHeader")]
    ConsumeDirectlyHeader<'a>: TopicRpc, new(group: Str<'a>, client_id: Str<'a>, offset_id: Str<'a>) {
        /// The consumer group whose listener is to get the message.
        group: Str<'a> = "consumerGroup";
        /// The member that the broker passes the request on to.
        client_id: Option<Str<'a>> = "clientId";
        /// The message's offset id.
        offset_id: Option<Str<'a>> = "msgId";
        /// The broker that holds it, as that broker fills it in.
        broker_name: Option<Str<'a>> = "brokerName";
        /// The topic that holds the message.
        topic: Option<Str<'a>> = "topic";
        /// The topic's unit flags.
        topic_sys_flags: Option<TopicSysFlags> = "topicSysFlag";
        /// Flag bits of the group, to which Apache's releases give no meaning.
        group_sys_flags: Option<i32> = "groupSysFlag";
    }
}

bodies! {
    /// The offsets that consumers hold in memory.
    #[doc(alias = "GetConsumerStatusBody")]
    #[derive(Eq)]
    ConsumerStatus {
        /// From a broker: the offsets of each client.
        by_client: BTreeMap<Text, BTreeMap<MessageQueue, i64>> = "consumerTable" written(ByQueue);
        /// From a consumer: its own.
        offsets: BTreeMap<MessageQueue, i64> = "messageQueueTable" written(ByQueue);
    }

    /// The state of one consumer.
    ConsumerRunningInfo {
        /// The stacks of its threads, if they were asked for.
        stacks: Option<Text> = "jstack";
        /// The queues that it pops.
        popped_queues: BTreeMap<MessageQueue, PoppedQueueInfo> = "mqPopTable" written(ByQueue);
        /// The queues that it pulls.
        pulled_queues: BTreeMap<MessageQueue, PulledQueueInfo> = "mqTable" written(ByQueue);
        /// Its settings, and facts such as its version and when it started.
        properties: BTreeMap<Text, Text> = "properties";
        /// Its speed, by topic.
        rates: BTreeMap<Text, ConsumeRates> = "statusTable";
        /// What it reads.
        subscriptions: Vec<SubscriptionData> = "subscriptionSet";
        /// Whatever the application adds.
        user_info: BTreeMap<Text, Text> = "userConsumerInfo";
    }

    /// What a consumer holds of a queue that it pulls.
    #[doc(alias = "ProcessQueueInfo")]
    #[derive(Eq)]
    PulledQueueInfo {
        /// How many messages wait to be consumed.
        cached_messages: i32 = "cachedMsgCount";
        /// The position of the last of them.
        cached_max_offset: i64 = "cachedMsgMaxOffset";
        /// The position of the first.
        cached_min_offset: i64 = "cachedMsgMinOffset";
        /// The size of their bodies.
        cached_mebibytes: i32 = "cachedMsgSizeInMiB";
        /// The offset that it would commit.
        commit_offset: i64 = "commitOffset";
        /// Whether the queue has gone to another consumer.
        dropped: bool = "droped";
        /// When it last consumed.
        last_consumed_at: UnixMillis = "lastConsumeTimestamp";
        /// When it last renewed its lock.
        last_locked_at: UnixMillis = "lastLockTimestamp";
        /// When it last pulled.
        last_pulled_at: UnixMillis = "lastPullTimestamp";
        /// Whether it holds the broker's lock on the queue.
        locked: bool = "locked";
        /// How many messages an ordered consumer has taken and not yet committed.
        consuming_messages: i32 = "transactionMsgCount";
        /// The position of the last of them.
        consuming_max_offset: i64 = "transactionMsgMaxOffset";
        /// The position of the first.
        consuming_min_offset: i64 = "transactionMsgMinOffset";
        /// How often it could not give the queue up, because it was consuming.
        unlock_attempts: i64 = "tryUnlockTimes";
    }

    /// What a consumer holds of a queue that it pops.
    #[doc(alias = "PopProcessQueueInfo")]
    #[derive(Eq)]
    PoppedQueueInfo {
        /// Whether the queue has gone to another consumer.
        dropped: bool = "droped";
        /// When it last popped.
        last_popped_at: UnixMillis = "lastPopTimestamp";
        /// How many messages it has yet to acknowledge.
        unacknowledged: i32 = "waitAckCount";
    }

    /// How fast a consumer works on a topic.
    #[doc(alias = "ConsumeStatus")]
    ConsumeRates {
        /// How many messages have failed in the last hour.
        failures: i64 = "consumeFailedMsgs";
        /// The rate of failures.
        failures_per_second: f64 = "consumeFailedTPS";
        /// The rate of successes.
        successes_per_second: f64 = "consumeOKTPS";
        /// How long consuming takes on average.
        consume_millis: f64 = "consumeRT";
        /// How long a pull takes on average.
        pull_millis: f64 = "pullRT";
        /// The rate at which messages arrive.
        pulled_per_second: f64 = "pullTPS";
    }

    /// The answer to [`ConsumeDirectly`].
    #[doc(alias = "ConsumeMessageDirectlyResult")]
    #[derive(Eq)]
    ConsumeReport, new(result: ConsumeResult) {
        /// Whether an ordered consumer would commit by itself.
        auto_commit: bool = "autoCommit" or(true);
        /// What the application has said.
        result: ConsumeResult = "consumeResult";
        /// Whether the consumer is an ordered one.
        ordered: bool = "order";
        /// The exception, if there was one.
        remark: Option<Text> = "remark";
        /// How long it took.
        spent_millis: i64 = "spentTimeMills";
    }
}

enums! {
    /// What an application makes of a message.
    #[doc(alias = "CMResult")]
    ConsumeResult {
        /// It is consumed.
        Success = "CR_SUCCESS",
        /// It should come again.
        Later = "CR_LATER",
        /// An ordered consumer rolls back.
        Rollback = "CR_ROLLBACK",
        /// An ordered consumer commits.
        Commit = "CR_COMMIT",
        /// The application has thrown an exception.
        Threw = "CR_THROW_EXCEPTION",
        /// It has given no verdict.
        ReturnedNull = "CR_RETURN_NULL",
    }
}
