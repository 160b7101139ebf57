//! The topics on a broker: their settings, their sizes, and the mappings of static topics.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
//!
//! let mut header = PutTopicHeader::new("orders");
//! header.read_queues = 16;
//! header.write_queues = 16;
//! let frame = Call::<PutTopic>::new(&header).to_frame(&Format::default())?;
//! assert_eq!(frame.field("writeQueueNums").as_deref(), Some("16"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;

pub use config::{TopicConfig, TopicFilterType, TopicTable};

use super::prelude::*;
use super::routes::{GLOBAL_SCOPE, TopicList, TopicQueueMappingInfo};
use super::send::DEFAULT_TOPIC;

requests! {
    /// Creates a topic, or replaces its settings.
    PutTopic = UPDATE_AND_CREATE_TOPIC: (PutTopicHeader<'a>, ()) -> ((), ());
    /// Like [`PutTopic`], for several.
    PutTopics = UPDATE_AND_CREATE_TOPIC_LIST: (Rpc<'a>, PutTopicsBody) -> ((), ());
    /// Like [`PutTopic`], with the logical queues that this broker is to hold.
    PutStaticTopic = UPDATE_AND_CREATE_STATIC_TOPIC: (PutTopicHeader<'a>, TopicQueueMappingDetail) -> ((), ());
    /// Asks for a topic's settings. With `rpc.logical` set, a static topic's mapping comes too.
    GetTopic = GET_TOPIC_CONFIG: (GetTopicHeader<'a>, ()) -> ((), TopicConfigAndMapping), read_only;
    /// Asks for the settings of all topics, whole or a page at a time. Slaves copy them so.
    GetAllTopics = GET_ALL_TOPIC_CONFIG:
        (GetAllTopicsHeader<'a>, ()) -> (GetAllTopicsReplyHeader, TopicConfigs), read_only;
    /// Asks where each queue of a topic starts and ends.
    GetTopicStats = GET_TOPIC_STATS_INFO: (GetTopicStatsHeader<'a>, ()) -> ((), TopicStats), read_only;
    /// Asks for the topics that a broker keeps for itself.
    GetBrokerSystemTopics = GET_SYSTEM_TOPIC_LIST_FROM_BROKER: ((), ()) -> ((), TopicList), read_only;
    /// Deletes a topic from a broker, with its queues and offsets. Name servers need a request of their own.
    DeleteTopic = DELETE_TOPIC_IN_BROKER: (DeleteTopicHeader<'a>, ()) -> ((), ());
    /// Like [`DeleteTopic`], for several. From 5.5.1.
    DeleteTopics = DELETE_TOPIC_IN_BROKER_LIST: ((), DeleteTopicsBody) -> ((), ());
}

headers! {
    /// The fields of [`PutTopic`].
    #[doc(alias = "CreateTopicRequestHeader")]
    PutTopicHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The name to create or change. By default brokers refuse those of their system topics.
        topic: Str<'a> = "topic";
        /// Brokers require it, and ignore it.
        default_topic: Str<'a> = "defaultTopic" start(DEFAULT_TOPIC.into());
        /// How many queues consumers read.
        read_queues: i32 = "readQueueNums" start(8);
        /// How many queues producers write.
        write_queues: i32 = "writeQueueNums" start(8);
        /// What may be done with the topic.
        perm: Perm = "perm" start(Perm::READ_WRITE);
        /// How many tags a message has.
        filter_type: TopicFilterType = "topicFilterType";
        /// The topic's unit flags.
        topic_sys_flags: Option<TopicSysFlags> = "topicSysFlag";
        /// Whether the topic is an ordered one.
        ordered: bool = "order" or(false);
        /// Changes to further settings, such as `+message.type=FIFO,-other`.
        attributes: Option<Str<'a>> = "attributes";
        /// For a static topic, whether to skip the checks against its present mapping.
        force: bool = "force" or(false);
    }

    /// The fields of [`GetTopic`].
    #[doc(alias = "GetTopicConfigRequestHeader")]
    GetTopicHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic whose settings are wanted.
        topic: Str<'a> = "topic";
    }

    /// The fields of [`GetAllTopics`].
    #[doc(alias = "GetAllTopicConfigRequestHeader")]
    GetAllTopicsHeader<'a> {
        /// The index of the first topic that is wanted.
        start: Option<i32> = "topicSeq";
        /// The version of the pages so far. If it is out of date, the broker starts over.
        data_version: Option<VersionText<'a>> = "dataVersion";
        /// The size of a page.
        max_topics: Option<i32> = "maxTopicNum";
    }

    /// The answer to [`GetAllTopics`].
    #[doc(alias = "GetAllTopicConfigResponseHeader")]
    GetAllTopicsReplyHeader {
        /// How many topics there are on all pages together.
        total_topics: Option<i32> = "totalTopicNum";
    }

    /// The fields of [`GetTopicStats`].
    #[doc(alias = "GetTopicStatsInfoRequestHeader")]
    GetTopicStatsHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic of which each queue on this broker gets an entry.
        topic: Str<'a> = "topic";
    }

    /// The fields of [`DeleteTopic`].
    #[doc(alias = "DeleteTopicRequestHeader")]
    DeleteTopicHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic that is to go from this broker.
        topic: Str<'a> = "topic";
    }
}

bodies! {
    /// The body of [`PutTopics`].
    #[doc(alias = "CreateTopicListRequestBody")]
    PutTopicsBody {
        /// The settings of each topic.
        topics: Vec<TopicConfig> = "topicConfigList";
    }

    /// The body of [`DeleteTopics`].
    #[doc(alias = "DeleteTopicListRequestBody")]
    #[derive(Eq)]
    DeleteTopicsBody, new(topics: Vec<Text>) {
        /// The topics that are to go from this broker.
        topics: Vec<Text> = "topicList";
    }

    /// All topics on a broker, or some of them.
    #[doc(alias = "TopicConfigAndMappingSerializeWrapper")]
    TopicConfigs {
        /// The version of `topics`.
        data_version: DataVersion = "dataVersion";
        /// The version of the mappings.
        mapping_version: DataVersion = "mappingDataVersion";
        /// The settings, by topic.
        topics: TopicTable = "topicConfigTable";
        /// For slaves and tools: each static topic's mapping, with its history.
        mapping_details: BTreeMap<Text, TopicQueueMappingDetail> = "topicQueueMappingDetailMap";
        /// For name servers: each static topic's mapping as it is now.
        mappings: BTreeMap<Text, TopicQueueMappingInfo> = "topicQueueMappingInfoMap";
    }

    /// [`TopicConfigs`] without static topics, as in a broker's `topics.json`.
    #[doc(alias = "TopicConfigSerializeWrapper")]
    PlainTopicConfigs {
        /// The version of this table.
        data_version: DataVersion = "dataVersion";
        /// The settings, by topic.
        topics: TopicTable = "topicConfigTable";
    }

    /// The static topics on a broker, as in its `topicQueueMapping.json`.
    #[doc(alias = "TopicQueueMappingSerializeWrapper")]
    #[derive(Eq)]
    TopicMappings {
        /// The version of this table.
        data_version: DataVersion = "dataVersion";
        /// The mappings, by topic.
        mapping_details: BTreeMap<Text, TopicQueueMappingDetail> = "topicQueueMappingInfoMap";
    }

    /// The members of a [`TopicConfig`], and the topic's mapping.
    #[doc(alias = "TopicConfigAndQueueMapping")]
    #[derive(Eq)]
    TopicConfigAndMapping, new(name: Text) {
        /// Further settings, such as `message.type`.
        attributes: BTreeMap<Text, Text> = "attributes";
        /// The mapping, if the topic is static and it was asked for.
        mapping: Option<TopicQueueMappingDetail> = "mappingDetail";
        /// Whether the topic is an ordered one.
        ordered: bool = "order";
        /// What may be done with the topic.
        perm: Perm = "perm" or(Perm::READ_WRITE);
        /// How many queues consumers read.
        read_queues: i32 = "readQueueNums" or(16);
        /// How many tags a message has.
        filter_type: TopicFilterType = "topicFilterType";
        /// What producers and consumers call the topic.
        name: Text = "topicName";
        /// The topic's unit flags.
        sys_flags: TopicSysFlags = "topicSysFlag";
        /// How many queues producers write.
        write_queues: i32 = "writeQueueNums" or(16);
    }

    /// A [`TopicQueueMappingInfo`] with the history of each logical queue.
    #[derive(Eq)]
    TopicQueueMappingDetail, new(topic: Text, broker_name: Text) {
        /// The group of brokers that holds the queues.
        broker_name: Text = "bname";
        /// The physical queue id for each logical one.
        physical_ids: BTreeMap<i32, i32> = "currIdMap";
        /// Whether the mapping is in the middle of a change.
        dirty: bool = "dirty";
        /// Grows with every remapping.
        epoch: i64 = "epoch";
        /// For each logical queue, the physical ones that have held it, oldest first.
        segments: BTreeMap<i32, Vec<QueueSegment>> = "hostedQueues";
        /// The namespace of the logical ids.
        scope: Text = "scope" or(Text::from_static(GLOBAL_SCOPE));
        /// The static topic that the logical queues belong to.
        topic: Text = "topic";
        /// How many logical queues the topic has on all brokers together.
        total_queues: i32 = "totalQueues";
    }

    /// A stretch of a logical queue that one physical queue holds.
    #[doc(alias = "LogicQueueMappingItem")]
    #[derive(Eq)]
    QueueSegment, new(broker_name: Text, queue_id: i32) {
        /// The group of brokers with the physical queue.
        broker_name: Text = "bname";
        /// The physical offset after the stretch, or -1 while it is open.
        end_offset: i64 = "endOffset" or(-1);
        /// Its number among the stretches of the logical queue.
        generation: i32 = "gen";
        /// The logical offset of its first message, or -1 until that is settled.
        logical_offset: i64 = "logicOffset";
        /// The physical queue.
        queue_id: i32 = "queueId";
        /// The physical offset of its first message.
        start_offset: i64 = "startOffset";
        /// When it ended, or -1.
        ended_at: UnixMillis = "timeOfEnd" or(UnixMillis(-1));
        /// When it began, or -1.
        started_at: UnixMillis = "timeOfStart" or(UnixMillis(-1));
    }

    /// The answer to [`GetTopicStats`].
    #[doc(alias = "TopicStatsTable")]
    TopicStats {
        /// The extent of each queue.
        queues: BTreeMap<MessageQueue, QueueExtent> = "offsetTable" written(ByQueue);
        /// The rate at which messages arrive.
        stored_per_second: f64 = "topicPutTps";
    }

    /// Where a queue starts and ends.
    #[doc(alias = "TopicOffset")]
    #[derive(Eq)]
    QueueExtent {
        /// When its newest message was stored.
        last_stored_at: UnixMillis = "lastUpdateTimestamp";
        /// The position that its next message will get.
        max_offset: i64 = "maxOffset";
        /// The position of its oldest message.
        min_offset: i64 = "minOffset";
    }
}

/// The mapping without its history, as name servers have it.
impl From<&TopicQueueMappingDetail> for TopicQueueMappingInfo {
    fn from(detail: &TopicQueueMappingDetail) -> Self {
        // A broker serves a logical queue if the last of its segments is its own.
        let served = detail.segments.iter().filter_map(|(id, segments)| {
            segments
                .last()
                .filter(|last| last.broker_name == detail.broker_name)
                .map(|last| (*id, last.queue_id))
        });
        Self {
            physical_ids: served.collect(),
            dirty: detail.dirty,
            epoch: detail.epoch,
            scope: detail.scope.clone(),
            total_queues: detail.total_queues,
            ..Self::new(&detail.topic, &detail.broker_name)
        }
    }
}
