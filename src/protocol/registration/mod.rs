//! What brokers and tools write to a name server, and how the brokers of a group learn of each other.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::registration::{RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader};
//! use rocketmq_wire::protocol::topics::TopicConfig;
//! use rocketmq_wire::protocol::{BrokerId, Call, Received};
//!
//! let header = RegisterBrokerHeader::new("DefaultCluster", "broker-a", BrokerId::MASTER, "192.0.2.1:10911");
//! let mut body = RegisterBrokerBody::default();
//! body.configs.topics = ["orders", "payments"].into_iter().map(TopicConfig::new).collect();
//! let frame = Call::<RegisterBroker>::with_body(&header, &body).to_frame(&Format::default())?;
//! assert!(Received::<RegisterBroker>::read(&frame)?.body()?.configs.topics.get("orders").is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod register;

pub use register::{
    MAX_COMPRESSED_MEMORY, RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader,
    RegisterBrokerReplyHeader,
};

use super::prelude::*;
use super::routes::TopicRouteData;

/// The extra field that names the zone of a broker that registers, or of a client that asks for a route.
pub const ZONE_NAME: &str = "__ZONE_NAME";

/// The extra field that, if `true`, limits a route to the asker's zone.
pub const ZONE_MODE: &str = "__ZONE_MODE";

requests! {
    /// A broker that is stopping takes itself out of all routes.
    UnregisterBroker = UNREGISTER_BROKER: (UnregisterBrokerHeader<'a>, ()) -> ((), ());
    /// A broker asks whether the name server has its topics at this version. That counts as a sign of life.
    QueryDataVersion = QUERY_DATA_VERSION:
        (QueryDataVersionHeader<'a>, DataVersion) -> (QueryDataVersionReplyHeader, Option<DataVersion>);
    /// A broker's sign of life, to a name server or a controller. It is mostly oneway.
    BrokerHeartbeat = BROKER_HEARTBEAT: (BrokerHeartbeatHeader<'a>, ()) -> ((), ());
    /// Asks a name server for the members of a group of brokers.
    GetBrokerGroup = GET_BROKER_MEMBER_GROUP:
        (GetBrokerGroupHeader<'a>, ()) -> ((), GetBrokerGroupReplyBody), read_only;
    /// A name server tells a group, oneway, that its lowest id has changed. That member acts as master.
    NotifyMinBrokerId = NOTIFY_MIN_BROKER_ID_CHANGE: (NotifyMinBrokerIdHeader<'a>, ()) -> ((), ());
    /// Takes a group of brokers out of producers' routes, until it registers changed topics.
    RevokeWritePerm = WIPE_WRITE_PERM_OF_BROKER:
        (RevokeWritePermHeader<'a>, ()) -> (RevokeWritePermReplyHeader, ());
    /// Makes all topics of a group of brokers readable and writable in routes.
    GrantWritePerm = ADD_WRITE_PERM_OF_BROKER:
        (GrantWritePermHeader<'a>, ()) -> (GrantWritePermReplyHeader, ());
    /// Adds a topic's queues to a name server. Their brokers must be registered already.
    RegisterTopic = REGISTER_TOPIC_IN_NAMESRV: (RegisterTopicHeader<'a>, TopicRouteData) -> ((), ());
    /// Removes a topic's route from a name server.
    UnregisterTopic = DELETE_TOPIC_IN_NAMESRV: (UnregisterTopicHeader<'a>, ()) -> ((), ());
    /// A filter server announces itself to the broker beside it. Retired after 5.0.
    RegisterFilterServer = REGISTER_FILTER_SERVER:
        (RegisterFilterServerHeader<'a>, ()) -> (RegisterFilterServerReplyHeader<'a>, ());
}

headers! {
    /// The fields of [`UnregisterBroker`].
    #[doc(alias = "UnRegisterBrokerRequestHeader")]
    UnregisterBrokerHeader<'a>, new(
        cluster: Str<'a>, broker_name: Str<'a>, broker_id: BrokerId, address: Str<'a>
    ) {
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
        /// The `host:port` under which the broker has registered.
        address: Str<'a> = "brokerAddr";
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Str<'a> = "clusterName";
        /// The broker's place in its group, where 0 is the master.
        broker_id: BrokerId = "brokerId";
    }

    /// The fields of [`QueryDataVersion`].
    #[doc(alias = "QueryDataVersionRequestHeader")]
    QueryDataVersionHeader<'a>, new(
        cluster: Str<'a>, broker_name: Str<'a>, broker_id: BrokerId, address: Str<'a>
    ) {
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
        /// The `host:port` under which the broker has registered.
        address: Str<'a> = "brokerAddr";
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Str<'a> = "clusterName";
        /// The broker's place in its group, where 0 is the master.
        broker_id: BrokerId = "brokerId";
    }

    /// The answer to [`QueryDataVersion`]. The body is the name server's version, if it has one.
    #[doc(alias = "QueryDataVersionResponseHeader")]
    QueryDataVersionReplyHeader, new(changed: bool) {
        /// Whether the versions differ, so that the broker must register again.
        changed: bool = "changed";
    }

    /// The fields of [`BrokerHeartbeat`].
    #[doc(alias = "BrokerHeartbeatRequestHeader")]
    BrokerHeartbeatHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>, address: Str<'a>) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Str<'a> = "clusterName";
        /// Where clients reach the broker, as `host:port`.
        address: Str<'a> = "brokerAddr";
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
        /// For a controller: the id that it has given the broker.
        broker_id: Option<BrokerId> = "brokerId";
        /// For a controller: the latest master epoch in the broker's log.
        epoch: Option<i32> = "epoch";
        /// For a controller: where the broker's commit log ends.
        max_offset: Option<i64> = "maxOffset";
        /// For a controller: up to where all in-sync replicas have that log.
        confirm_offset: Option<i64> = "confirmOffset";
        /// For a controller: after how much silence the broker counts as dead.
        timeout_millis: Option<i64> = "heartbeatTimeoutMills";
        /// For a controller: of brokers with equal logs, the lowest value is elected.
        election_priority: Option<i32> = "electionPriority";
    }

    /// The fields of [`GetBrokerGroup`].
    #[doc(alias = "GetBrokerMemberGroupRequestHeader")]
    GetBrokerGroupHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Str<'a> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
    }

    /// The fields of [`NotifyMinBrokerId`].
    #[doc(alias = "NotifyMinBrokerIdChangeRequestHeader")]
    NotifyMinBrokerIdHeader<'a> {
        /// The lowest id that is alive.
        min_broker_id: Option<BrokerId> = "minBrokerId";
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// That member's address.
        min_broker_address: Option<Str<'a>> = "minBrokerAddr";
        /// The address of the member that has gone, if that is the cause.
        offline_address: Option<Str<'a>> = "offlineBrokerAddr";
        /// Where to replicate from the member with the lowest id.
        ha_address: Option<Str<'a>> = "haBrokerAddr";
    }

    /// The fields of [`RevokeWritePerm`].
    #[doc(alias = "WipeWritePermOfBrokerRequestHeader")]
    RevokeWritePermHeader<'a>, new(broker_name: Str<'a>) {
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
    }

    /// The answer to [`RevokeWritePerm`].
    #[doc(alias = "WipeWritePermOfBrokerResponseHeader")]
    RevokeWritePermReplyHeader, new(topics: i32) {
        /// How many topics the group has.
        topics: i32 = "wipeTopicCount";
    }

    /// The fields of [`GrantWritePerm`].
    #[doc(alias = "AddWritePermOfBrokerRequestHeader")]
    GrantWritePermHeader<'a>, new(broker_name: Str<'a>) {
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
    }

    /// The answer to [`GrantWritePerm`].
    #[doc(alias = "AddWritePermOfBrokerResponseHeader")]
    GrantWritePermReplyHeader, new(topics: i32) {
        /// How many topics the group has.
        topics: i32 = "addTopicCount";
    }

    /// The fields of [`RegisterTopic`].
    #[doc(alias = "RegisterTopicRequestHeader")]
    RegisterTopicHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic whose queues the body lists.
        topic: Str<'a> = "topic";
    }

    /// The fields of [`UnregisterTopic`].
    #[doc(alias = "DeleteTopicFromNamesrvRequestHeader")]
    UnregisterTopicHeader<'a>: TopicRpc, new(topic: Str<'a>) {
        /// The topic whose route is to go. Its messages stay on the brokers.
        topic: Str<'a> = "topic";
        /// The one cluster to remove it from, or none for all.
        cluster: Option<Str<'a>> = "clusterName";
    }

    /// The fields of [`RegisterFilterServer`].
    #[doc(alias = "RegisterFilterServerRequestHeader")]
    RegisterFilterServerHeader<'a>, new(address: Str<'a>) {
        /// The filter server's address.
        address: Option<Str<'a>> = "filterServerAddr";
    }

    /// The broker that a filter server now belongs to.
    #[doc(alias = "RegisterFilterServerResponseHeader")]
    RegisterFilterServerReplyHeader<'a> {
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// The broker's place in its group, where 0 is the master.
        broker_id: BrokerId = "brokerId" or(BrokerId(0));
    }
}

bodies! {
    /// The answer to [`GetBrokerGroup`].
    #[doc(alias = "GetBrokerMemberGroupResponseBody")]
    #[derive(Eq)]
    GetBrokerGroupReplyBody, new(group: BrokerGroup) {
        /// The group. An unknown one has no members.
        group: Option<BrokerGroup> = "brokerMemberGroup";
    }

    /// A master and its slaves.
    #[doc(alias = "BrokerMemberGroup")]
    #[derive(Eq)]
    BrokerGroup, new(cluster: Text, broker_name: Text) {
        /// The address of each member.
        addresses: BTreeMap<BrokerId, Text> = "brokerAddrs";
        /// The name that they share.
        broker_name: Text = "brokerName";
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Text = "cluster";
    }
}
