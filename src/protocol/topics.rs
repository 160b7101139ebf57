//! The topics of a broker.

use super::prelude::*;
use super::routes::{GLOBAL_SCOPE, TopicQueueMappingInfo};
pub use super::topic_config::{TopicConfig, TopicFilterType, TopicTable};

bodies! {
    /// A broker's topics, with the mappings of the static ones.
    #[doc(alias = "TopicConfigAndMappingSerializeWrapper")]
    TopicConfigs {
        /// The version of the topics.
        data_version: DataVersion = "dataVersion";
        /// The version of the mappings.
        mapping_version: DataVersion = "mappingDataVersion";
        /// The topics.
        topics: TopicTable = "topicConfigTable";
        /// Each static topic's mapping with its history, as a master gives it to a slave.
        mapping_details: BTreeMap<Text, TopicQueueMappingDetail> = "topicQueueMappingDetailMap";
        /// Each static topic's present mapping, as a broker gives it to a name server.
        mappings: BTreeMap<Text, TopicQueueMappingInfo> = "topicQueueMappingInfoMap";
    }

    /// A [`TopicQueueMappingInfo`] with the history of each logical queue.
    TopicQueueMappingDetail, new(topic: Text, broker_name: Text) {
        /// The group of brokers.
        broker_name: Text = "bname";
        /// The physical queue id for each logical one.
        physical_ids: BTreeMap<i32, i32> = "currIdMap";
        /// Whether the mapping is in the middle of a change.
        dirty: bool = "dirty";
        /// Grows with every remapping.
        epoch: i64 = "epoch";
        /// The physical queues that each logical one has lived in, oldest first.
        hosted_queues: BTreeMap<i32, Vec<LogicQueueMappingItem>> = "hostedQueues";
        /// The namespace of the logical ids.
        scope: Text = "scope" or(Text::from_static(GLOBAL_SCOPE));
        /// The topic.
        topic: Text = "topic";
        /// How many logical queues the topic has on all brokers together.
        total_queues: i32 = "totalQueues";
    }

    /// The stretch of a logical queue that lies in one physical queue.
    LogicQueueMappingItem {
        /// The group of brokers.
        broker_name: Text = "bname";
        /// The physical offset at which it ends, or -1 while it is the last.
        end_offset: i64 = "endOffset" or(-1);
        /// Its number among the stretches.
        generation: i32 = "gen";
        /// The logical offset at which it starts.
        logical_offset: i64 = "logicOffset";
        /// The physical queue.
        queue_id: i32 = "queueId";
        /// The physical offset at which it starts.
        start_offset: i64 = "startOffset";
        /// When it ended, or -1.
        ended_at: UnixMillis = "timeOfEnd" or(UnixMillis(-1));
        /// When it started, or -1.
        started_at: UnixMillis = "timeOfStart" or(UnixMillis(-1));
    }
}
