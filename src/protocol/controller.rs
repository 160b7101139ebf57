//! The controller, which elects the master of each group of brokers.
//!
//! It numbers the members of a group from 1, whatever their role. In 5.0 it named them by address instead.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::controller::{ElectMaster, ElectMasterHeader};
//!
//! let header = ElectMasterHeader::new("DefaultCluster", "broker-a");
//! let frame = Call::<ElectMaster>::new(&header).to_frame(&Format::default())?;
//! assert_eq!(frame.field("brokerName").as_deref(), Some("broker-a"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use core::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::prelude::*;
use super::registration::BrokerGroup;

requests! {
    /// Asks a controller which one leads. Only that one serves the other requests.
    GetControllerMetadata = CONTROLLER_GET_METADATA_INFO:
        ((), ()) -> (GetControllerMetadataReplyHeader<'a>, ()), read_only;
    /// A new broker asks which id is free in its group.
    GetNextBrokerId = CONTROLLER_GET_NEXT_BROKER_ID:
        (GetNextBrokerIdHeader<'a>, ()) -> (GetNextBrokerIdReplyHeader<'a>, ()), read_only;
    /// A new broker claims that id.
    ClaimBrokerId = CONTROLLER_APPLY_BROKER_ID:
        (ClaimBrokerIdHeader<'a>, ()) -> (ClaimBrokerIdReplyHeader<'a>, ());
    /// A broker announces its address under its id, and learns who is master.
    RegisterReplica = CONTROLLER_REGISTER_BROKER:
        (RegisterReplicaHeader<'a>, ()) -> (RegisterReplicaReplyHeader<'a>, Option<SyncStateSet>);
    /// Asks for an election. If the master is alive, the reply names it under the other accepted code.
    ElectMaster = CONTROLLER_ELECT_MASTER:
        (ElectMasterHeader<'a>, ()) -> (ElectMasterReplyHeader<'a>, Option<Election>)
        accepts(CONTROLLER_MASTER_STILL_EXIST);
    /// Asks who is master of a group, and who is in sync.
    GetReplicaInfo = CONTROLLER_GET_REPLICA_INFO:
        (GetReplicaInfoHeader<'a>, ()) -> (GetReplicaInfoReplyHeader<'a>, Option<SyncStateSet>), read_only;
    /// A master changes the set of replicas that are in sync.
    AlterSyncStateSet = CONTROLLER_ALTER_SYNC_STATE_SET:
        (AlterSyncStateSetHeader<'a>, SyncStateSet) -> (AlterSyncStateSetReplyHeader, Option<SyncStateSet>);
    /// Asks for the replicas of the groups whose broker names are in the body.
    GetSyncStates = CONTROLLER_GET_SYNC_STATE_DATA: ((), Vec<Text>) -> ((), Option<SyncStates>), read_only;
    /// A controller tells a group's brokers, oneway, about a new master.
    NotifyRoleChanged = NOTIFY_BROKER_ROLE_CHANGED:
        (NotifyRoleChangedHeader<'a>, Option<SyncStateSet>) -> ((), ());
    /// Makes the controller forget brokers.
    CleanBrokerData = CLEAN_BROKER_DATA: (CleanBrokerDataHeader<'a>, ()) -> ((), ());
    /// Changes some of a controller's settings.
    UpdateControllerConfig = UPDATE_CONTROLLER_CONFIG: ((), ConfigText) -> ((), ());
    /// Asks for all of a controller's settings.
    GetControllerConfig = GET_CONTROLLER_CONFIG: ((), ()) -> ((), ConfigText), read_only;
}

headers! {
    /// The controllers, as one of them sees them.
    #[doc(alias = "GetMetaDataResponseHeader")]
    GetControllerMetadataReplyHeader<'a> {
        /// The name of their Raft group.
        group: Option<Str<'a>> = "group";
        /// The leader's name in the Raft group, such as `n0`.
        leader_id: Option<Str<'a>> = "controllerLeaderId";
        /// Where to send the other requests, as `host:port`.
        leader_address: Option<Str<'a>> = "controllerLeaderAddress";
        /// Whether the one that answers is the leader.
        is_leader: bool = "isLeader" or(false);
        /// All of them, as `id:address` with `;` after each.
        peers: Option<Str<'a>> = "peers";
    }

    /// The fields of [`GetNextBrokerId`].
    #[doc(alias = "GetNextBrokerIdRequestHeader")]
    GetNextBrokerIdHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Option<Str<'a>> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
    }

    /// The answer to [`GetNextBrokerId`].
    #[doc(alias = "GetNextBrokerIdResponseHeader")]
    GetNextBrokerIdReplyHeader<'a>, new(next_broker_id: BrokerId) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Option<Str<'a>> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// The id to claim.
        next_broker_id: Option<BrokerId> = "nextBrokerId";
    }

    /// The fields of [`ClaimBrokerId`].
    #[doc(alias = "ApplyBrokerIdRequestHeader")]
    ClaimBrokerIdHeader<'a>, new(
        cluster: Str<'a>, broker_name: Str<'a>, broker_id: BrokerId, check_code: Str<'a>
    ) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Option<Str<'a>> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// The id that [`GetNextBrokerId`] has offered.
        broker_id: Option<BrokerId> = "appliedBrokerId";
        /// The broker's address, `;` and a time. It tells a repeated claim from a rival one.
        check_code: Option<Str<'a>> = "registerCheckCode";
    }

    /// The group in which an id has been granted.
    #[doc(alias = "ApplyBrokerIdResponseHeader")]
    ClaimBrokerIdReplyHeader<'a> {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Option<Str<'a>> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
    }

    /// The fields of [`RegisterReplica`].
    #[doc(alias = "RegisterBrokerToControllerRequestHeader")]
    RegisterReplicaHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>, broker_id: BrokerId, address: Str<'a>) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Option<Str<'a>> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// The broker's id in its group.
        broker_id: Option<BrokerId> = "brokerId";
        /// Where clients reach the broker, as `host:port`.
        address: Option<Str<'a>> = "brokerAddress";
        /// When the request was made.
        sent_at: UnixMillis = "invokeTime" or(UnixMillis(0));
        /// In 5.0: the latest master epoch in the broker's log.
        epoch: Option<i32> = "epoch";
        /// In 5.0: where its commit log ends.
        max_offset: Option<i64> = "maxOffset";
        /// In 5.0: after how much silence it counts as dead.
        timeout_millis: Option<i64> = "heartbeatTimeoutMillis";
    }

    /// The state of the group that a broker has joined.
    #[doc(alias = "RegisterBrokerToControllerResponseHeader")]
    RegisterReplicaReplyHeader<'a> {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Option<Str<'a>> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// The id that the controller has given the broker that is master.
        master_id: Option<BrokerId> = "masterBrokerId";
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Str<'a>> = "masterAddress";
        /// The number of the master's term.
        master_epoch: Option<i32> = "masterEpoch";
        /// The epoch of the set of replicas that are in sync.
        sync_state_epoch: Option<i32> = "syncStateSetEpoch";
        /// In 5.0: the id that the broker is to use.
        broker_id: Option<BrokerId> = "brokerId";
    }

    /// The fields of [`ElectMaster`].
    #[doc(alias = "ElectMasterRequestHeader")]
    ElectMasterHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Str<'a> = "clusterName" or(Cow::Borrowed(""));
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName" or(Cow::Borrowed(""));
        /// The broker that asks or is to be elected, or -1 for none.
        broker_id: BrokerId = "brokerId" or(BrokerId(-1));
        /// Whether that broker must be the one.
        designated: bool = "designateElect" or(false);
        /// When the request was made.
        sent_at: Option<UnixMillis> = "invokeTime";
        /// In 5.0: the broker to elect.
        address: Option<Str<'a>> = "brokerAddress";
    }

    /// The result of an election.
    #[doc(alias = "ElectMasterResponseHeader")]
    ElectMasterReplyHeader<'a> {
        /// The id that the controller has given the broker that is master.
        master_id: Option<BrokerId> = "masterBrokerId";
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Str<'a>> = "masterAddress";
        /// The number of the master's term.
        master_epoch: Option<i32> = "masterEpoch";
        /// The epoch of the set of replicas that are in sync.
        sync_state_epoch: Option<i32> = "syncStateSetEpoch";
        /// In 5.0: the master's address.
        new_master_address: Option<Str<'a>> = "newMasterAddress";
        /// In 5.0: the members, as Java prints them.
        broker_group: Option<Str<'a>> = "brokerMemberGroup";
    }

    /// The fields of [`GetReplicaInfo`].
    #[doc(alias = "GetReplicaInfoRequestHeader")]
    GetReplicaInfoHeader<'a>, new(broker_name: Str<'a>) {
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// In 5.0: the address of the broker that asks.
        address: Option<Str<'a>> = "brokerAddress";
    }

    /// The master of a group.
    #[doc(alias = "GetReplicaInfoResponseHeader")]
    GetReplicaInfoReplyHeader<'a> {
        /// The id that the controller has given the broker that is master.
        master_id: Option<BrokerId> = "masterBrokerId";
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Str<'a>> = "masterAddress";
        /// The number of the master's term.
        master_epoch: Option<i32> = "masterEpoch";
        /// In 5.0: the id of the broker that has asked.
        broker_id: Option<BrokerId> = "brokerId";
    }

    /// The fields of [`AlterSyncStateSet`].
    #[doc(alias = "AlterSyncStateSetRequestHeader")]
    AlterSyncStateSetHeader<'a>, new(broker_name: Str<'a>, master_id: BrokerId, master_epoch: i32) {
        /// The name that a master and its slaves share.
        broker_name: Option<Str<'a>> = "brokerName";
        /// The id that the controller has given the broker that is master.
        master_id: Option<BrokerId> = "masterBrokerId";
        /// The number of the master's term.
        master_epoch: Option<i32> = "masterEpoch";
        /// When the request was made.
        sent_at: Option<UnixMillis> = "invokeTime";
        /// In 5.0: the master's address.
        master_address: Option<Str<'a>> = "masterAddress";
    }

    /// The answer to [`AlterSyncStateSet`].
    #[doc(alias = "AlterSyncStateSetResponseHeader")]
    AlterSyncStateSetReplyHeader {
        /// The epoch of the new set.
        sync_state_epoch: i32 = "newSyncStateSetEpoch" or(0);
    }

    /// The fields of [`NotifyRoleChanged`].
    #[doc(alias = "NotifyBrokerRoleChangedRequestHeader")]
    NotifyRoleChangedHeader<'a> {
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Str<'a>> = "masterAddress";
        /// The number of the master's term.
        master_epoch: Option<i32> = "masterEpoch";
        /// The epoch of the set of replicas that are in sync.
        sync_state_epoch: Option<i32> = "syncStateSetEpoch";
        /// The id that the controller has given the broker that is master.
        master_id: Option<BrokerId> = "masterBrokerId";
        /// In 5.0: the id that the receiver is to use.
        broker_id: Option<BrokerId> = "brokerId";
    }

    /// The fields of [`CleanBrokerData`].
    #[doc(alias = "CleanControllerBrokerDataRequestHeader")]
    CleanBrokerDataHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>) {
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Option<Str<'a>> = "clusterName";
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
        /// Their ids with `;` between, or none for the whole group.
        broker_ids: Option<Str<'a>> = "brokerControllerIdsToClean";
        /// Whether to forget those that are alive too.
        even_if_alive: bool = "isCleanLivingBroker" or(false);
        /// When the request was made.
        sent_at: Option<UnixMillis> = "invokeTime";
        /// In 5.0: their addresses with `;` between.
        addresses: Option<Str<'a>> = "brokerAddress";
    }
}

bodies! {
    /// The replicas that keep up with their master, and so may succeed it.
    #[derive(Eq)]
    SyncStateSet, new(epoch: i32) {
        /// The replicas, the master among them.
        replicas: BTreeSet<ReplicaName> = "syncStateSet";
        /// Grows with every change of the set.
        epoch: i32 = "syncStateSetEpoch";
    }

    /// The group after an election.
    #[doc(alias = "ElectMasterResponseBody")]
    #[derive(Eq)]
    Election {
        /// The ids and addresses of the group's brokers.
        broker_group: Option<BrokerGroup> = "brokerMemberGroup";
        /// Those that are in sync.
        in_sync: BTreeSet<BrokerId> = "syncStateSet";
    }

    /// The answer to [`GetSyncStates`]. That of 5.0 has other members, and reads as empty.
    #[doc(alias = "BrokerReplicasInfo")]
    #[derive(Eq)]
    SyncStates {
        /// The replicas, by broker name.
        groups: BTreeMap<Text, Replicas> = "replicasInfoTable";
    }

    /// The replicas of one group.
    #[doc(alias = "ReplicasInfo")]
    #[derive(Eq)]
    Replicas {
        /// Those that keep up.
        in_sync: Vec<Replica> = "inSyncReplicas";
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Text> = "masterAddress";
        /// The id that the controller has given the broker that is master.
        master_id: Option<BrokerId> = "masterBrokerId";
        /// The number of the master's term.
        master_epoch: i32 = "masterEpoch";
        /// Those that are registered, and not in the set that keeps up.
        out_of_sync: Vec<Replica> = "notInSyncReplicas";
        /// The epoch of the set of replicas that are in sync.
        sync_state_epoch: i32 = "syncStateSetEpoch";
    }

    /// One member of a group.
    #[doc(alias = "ReplicaIdentity")]
    #[derive(Eq)]
    Replica, new(broker_name: Text, broker_id: BrokerId, address: Text) {
        /// Whether its heartbeats arrive.
        alive: bool = "alive";
        /// Where clients reach the broker, as `host:port`.
        address: Text = "brokerAddress";
        /// The broker's id in its group.
        broker_id: Option<BrokerId> = "brokerId";
        /// The name that a master and its slaves share.
        broker_name: Text = "brokerName";
    }
}

/// How a [`SyncStateSet`] names a replica.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ReplicaName {
    /// By the id that the controller has given it.
    Id(BrokerId),
    /// By its address, as 5.0 does.
    Address(Text),
}

/// As the id or the address alone.
impl fmt::Display for ReplicaName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(f),
            Self::Address(address) => address.fmt(f),
        }
    }
}

impl Serialize for ReplicaName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Id(id) => id.serialize(serializer),
            Self::Address(address) => address.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for ReplicaName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IdOrAddress)
    }
}

struct IdOrAddress;

impl de::Visitor<'_> for IdOrAddress {
    type Value = ReplicaName;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a broker's id or address")
    }

    fn visit_i64<E>(self, id: i64) -> Result<ReplicaName, E> {
        Ok(ReplicaName::Id(BrokerId(id)))
    }

    fn visit_u64<E: de::Error>(self, id: u64) -> Result<ReplicaName, E> {
        let id = id.try_into().map_err(|_| E::invalid_value(de::Unexpected::Unsigned(id), &self))?;
        self.visit_i64(id)
    }

    fn visit_f64<E: de::Error>(self, id: f64) -> Result<ReplicaName, E> {
        // Up to here a double holds every integer.
        if id.abs() >= (1_i64 << 53) as f64 {
            return Err(E::invalid_value(de::Unexpected::Float(id), &self));
        }
        self.visit_i64(id as i64)
    }

    /// A number may come in quotes.
    fn visit_str<E: de::Error>(self, text: &str) -> Result<ReplicaName, E> {
        crate::json::scalar::integer(text)
            .map_or_else(|| Ok(ReplicaName::Address(text.into())), |id| self.visit_i64(id))
    }
}
