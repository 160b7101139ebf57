//! Asking a name server where things are. [`route`](crate::route) turns a route into queues.
//!
//! ```
//! use rocketmq_wire::json;
//! use rocketmq_wire::protocol::BrokerId;
//! use rocketmq_wire::protocol::routes::TopicRouteData;
//!
//! // The body of a reply to `GetRoute`.
//! let body = br#"{"brokerDatas":[{"brokerName":"broker-a","brokerAddrs":{0:"192.0.2.1:10911"}}]}"#;
//! let route: TopicRouteData = json::from_slice(body)?;
//! let master = route.broker("broker-a").unwrap().address(BrokerId::MASTER)?;
//! assert_eq!(master, Some("192.0.2.1:10911".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;
use crate::address::{Address, AddressError};
use crate::code::Version;
use crate::frame::{EncodeError, Frame};
use crate::json;

requests! {
    /// Asks which brokers hold a topic. An unknown one gets `TOPIC_NOT_EXIST`.
    GetRoute = GET_ROUTEINFO_BY_TOPIC: (GetRouteHeader<'a>, ()) -> ((), TopicRouteData), read_only with {
        /// As in Java, older clients get bare integer keys unless they ask for standard JSON.
        fn write_reply_body<'b>(request: &Frame, route: &'b TopicRouteData) -> Result<Cow<'b, [u8]>, EncodeError> {
            let asks = || request.header::<GetRouteHeader<'_>>().is_ok_and(|it| it.standard_json_only == Some(true));
            let is_standard = request.version() >= Version::V4_9_4 || asks();
            Ok(if is_standard { json::to_vec_standard(route) } else { json::to_vec(route) }?.into())
        }
    };
    /// Asks for all brokers and their clusters.
    GetClusterInfo = GET_BROKER_CLUSTER_INFO: ((), ()) -> ((), ClusterInfo), read_only;
    /// Asks for the names of all topics.
    GetTopics = GET_ALL_TOPIC_LIST_FROM_NAMESERVER: ((), ()) -> ((), TopicList), read_only;
    /// Asks for the names of the topics on one cluster.
    GetClusterTopics = GET_TOPICS_BY_CLUSTER: (GetClusterTopicsHeader<'a>, ()) -> ((), TopicList), read_only;
    /// Asks for the names of clusters and brokers, which are topics too, and for one broker's address.
    GetSystemTopics = GET_SYSTEM_TOPIC_LIST_FROM_NS: ((), ()) -> ((), TopicList), read_only;
    /// Asks for the topics that belong to a unit.
    GetUnitTopics = GET_UNIT_TOPIC_LIST: ((), ()) -> ((), TopicList), read_only;
    /// Asks for the topics that a consumer in a unit subscribes to.
    GetUnitSubscribedTopics = GET_HAS_UNIT_SUB_TOPIC_LIST: ((), ()) -> ((), TopicList), read_only;
    /// Like [`GetUnitSubscribedTopics`], without those that belong to a unit.
    GetUnitSubscribedNonUnitTopics = GET_HAS_UNIT_SUB_UNUNIT_TOPIC_LIST:
        ((), ()) -> ((), TopicList), read_only;
}

headers! {
    /// The fields of [`GetRoute`].
    #[doc(alias = "GetRouteInfoRequestHeader")]
    GetRouteHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic whose brokers and queues are wanted.
        topic: Str<'a> = "topic";
        /// Asks for standard JSON even though the sender's version is before 4.9.4.
        standard_json_only: Option<bool> = "acceptStandardJsonOnly";
    }

    /// The fields of [`GetClusterTopics`].
    #[doc(alias = "GetTopicsByClusterRequestHeader")]
    GetClusterTopicsHeader<'a>, new(cluster: Str<'a>) {
        /// The cluster on whose brokers a topic must have queues to be listed.
        cluster: Str<'a> = "cluster";
    }
}

bodies! {
    /// Where a topic lives.
    #[derive(Eq)]
    TopicRouteData {
        /// The groups of brokers that hold it, in no order.
        brokers: Vec<BrokerData> = "brokerDatas" each(Items);
        /// The filter servers beside each broker address. Only old deployments have any.
        filter_servers: BTreeMap<Text, Vec<Text>> = "filterServerTable";
        /// For an ordered topic, the fixed list of queues to send to: `broker-a:4;broker-b:8`.
        order_topic_conf: Option<Text> = "orderTopicConf";
        /// Its queues on each group, in no order.
        queues: Vec<QueueData> = "queueDatas" each(Items);
        /// For a static topic, the logical queues of each broker name.
        mappings: Option<BTreeMap<Text, TopicQueueMappingInfo>> = "topicQueueMappingByBroker";
    }

    /// A master and its slaves.
    #[derive(Eq)]
    BrokerData [hot], new(cluster: Text, broker_name: Text) {
        /// The address of each member.
        addresses: BTreeMap<BrokerId, Text> = "brokerAddrs" each(Values);
        /// The name that they share.
        broker_name: Text = "brokerName";
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Text = "cluster";
        /// Whether a slave stands in for a missing master, for reading.
        enable_acting_master: bool = "enableActingMaster";
        /// Their availability zone.
        zone: Option<Text> = "zoneName";
    }

    /// A topic's queues on one group of brokers.
    #[derive(Eq)]
    QueueData [hot], new(broker_name: Text) {
        /// The group of brokers that holds them. Its addresses are in the [`BrokerData`] of this name.
        broker_name: Text = "brokerName";
        /// What may be done with them.
        perm: Perm = "perm";
        /// How many consumers read.
        read_queues: i32 = "readQueueNums";
        /// The topic's unit flags.
        sys_flags: TopicSysFlags = "topicSysFlag";
        /// How many producers write.
        write_queues: i32 = "writeQueueNums";
    }

    /// The logical queues of a static topic that one group of brokers holds now.
    #[derive(Eq)]
    TopicQueueMappingInfo, new(topic: Text, broker_name: Text) {
        /// The group of brokers that holds the physical queues.
        broker_name: Text = "bname";
        /// The physical queue id for each logical one.
        physical_ids: BTreeMap<i32, i32> = "currIdMap";
        /// Whether the mapping is in the middle of a change.
        dirty: bool = "dirty";
        /// Grows with every remapping. Of two claims to a queue, the higher epoch wins.
        epoch: i64 = "epoch";
        /// The namespace of the logical ids.
        scope: Text = "scope" or(Text::from_static(GLOBAL_SCOPE));
        /// The static topic that the logical queues belong to.
        topic: Text = "topic";
        /// How many logical queues the topic has on all brokers together.
        total_queues: i32 = "totalQueues";
    }

    /// All brokers that a name server knows.
    #[derive(Eq)]
    ClusterInfo {
        /// Each group of brokers, by its name.
        brokers: BTreeMap<Text, BrokerData> = "brokerAddrTable";
        /// The broker names in each cluster.
        clusters: BTreeMap<Text, BTreeSet<Text>> = "clusterAddrTable";
    }

    /// Names of topics.
    #[derive(Eq)]
    TopicList {
        /// In the reply to [`GetSystemTopics`], a broker that can name more of them.
        address: Option<Text> = "brokerAddr";
        /// Each topic once. Java sends them in no order.
        topics: BTreeSet<Text> = "topicList";
    }
}

pub(crate) const GLOBAL_SCOPE: &str = "__global__";

impl TopicRouteData {
    /// The group of brokers with this name.
    pub fn broker(&self, broker_name: &str) -> Option<&BrokerData> {
        self.brokers.iter().find(|broker| broker.broker_name == broker_name)
    }
}

impl BrokerData {
    /// The address of one member, if there is such a member.
    ///
    /// # Errors
    ///
    /// If the member has registered something that is no address.
    pub fn address(&self, id: BrokerId) -> Result<Option<Address>, AddressError> {
        self.addresses.get(&id).map(|text| text.parse()).transpose()
    }
}
