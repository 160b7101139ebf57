//! Running servers: their settings, their stores, and the brokers in a container.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::admin::UpdateBrokerConfig;
//! use rocketmq_wire::protocol::{Call, ConfigText};
//!
//! let mut settings = ConfigText::default();
//! settings.push("brokerPermission", "4")?;
//! let frame = Call::<UpdateBrokerConfig>::with_body(&(), &settings).to_frame(&Format::default())?;
//! assert_eq!(frame.body(), b"brokerPermission=4\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;

/// The extra field of [`SetReadAhead`]: `0` for the usual reading ahead, `1` for none.
pub const READ_AHEAD_MODE: &str = "READ_AHEAD_MODE";

/// The extra field of [`SwitchTimerEngine`]: `F` for the wheel in files, `R` for RocksDB.
pub const TIMER_ENGINE: &str = "E_T";

named! {
    /// How a [`CheckRocksDbQueues`] has gone.
    CheckStatus(i32) {
        /// The stores agree.
        OK = 0,
        /// They differ.
        NOT_OK = 1,
        /// The check is running, and the broker will log its result.
        IN_PROGRESS = 2,
        /// The check has failed.
        ERROR = 3,
    }
}

wire_integers!(CheckStatus: i32);

requests! {
    /// Changes some of a broker's settings.
    UpdateBrokerConfig = UPDATE_BROKER_CONFIG: ((), ConfigText) -> ((), ());
    /// Asks for all of a broker's settings.
    GetBrokerConfig = GET_BROKER_CONFIG: ((), ()) -> (GetBrokerConfigReplyHeader<'a>, ConfigText), read_only;
    /// Changes some of a name server's settings.
    UpdateNameServerConfig = UPDATE_NAMESRV_CONFIG: ((), ConfigText) -> ((), ());
    /// Asks for all of a name server's settings.
    GetNameServerConfig = GET_NAMESRV_CONFIG: ((), ()) -> ((), ConfigText), read_only;
    /// Deletes the queues whose messages have all left the commit log.
    CleanExpiredQueues = CLEAN_EXPIRED_CONSUMEQUEUE: ((), ()) -> ((), ());
    /// Deletes the queues of topics that no longer exist.
    CleanUnusedTopics = CLEAN_UNUSED_TOPIC: ((), ()) -> ((), ());
    /// Deletes expired files of the commit log now, without waiting for the hour.
    DeleteExpiredCommitLog = DELETE_EXPIRED_COMMITLOG: ((), ()) -> ((), ());
    /// Compares the queues in RocksDB with those in files, while a broker writes both.
    CheckRocksDbQueues = CHECK_ROCKSDB_CQ_WRITE_PROGRESS:
        (CheckRocksDbQueuesHeader<'a>, ()) -> ((), CheckReport), read_only;
    /// Makes a broker write tables from RocksDB to its JSON files.
    ExportRocksDbConfig = EXPORT_ROCKSDB_CONFIG_TO_JSON: (ExportRocksDbConfigHeader<'a>, ()) -> ((), ());
    /// Limits how many bytes groups may read that are not in memory. Each key is a group.
    SetColdReadLimits = UPDATE_COLD_DATA_FLOW_CTR_CONFIG: ((), ConfigText) -> ((), ());
    /// Removes the limit of the group that the body names.
    RemoveColdReadLimit = REMOVE_COLD_DATA_FLOW_CTR_CONFIG: ((), Text) -> ((), ());
    /// Asks for those limits, and for what groups have read. The body is JSON.
    GetColdReadInfo = GET_COLD_DATA_FLOW_CTR_INFO: ((), ()) -> ((), Text), read_only;
    /// Sets how the commit log is read, by the extra field [`READ_AHEAD_MODE`].
    SetReadAhead = SET_COMMITLOG_READ_MODE: ((), ()) -> ((), ());
    /// Sets where timed messages are kept, by the extra field [`TIMER_ENGINE`].
    SwitchTimerEngine = SWITCH_TIMER_ENGINE: ((), ()) -> ((), ());
    /// Makes a container start another broker.
    AddBroker = ADD_BROKER: (AddBrokerHeader<'a>, ()) -> ((), ());
    /// Makes a container stop one of its brokers.
    RemoveBroker = REMOVE_BROKER: (RemoveBrokerHeader<'a>, ()) -> ((), ());
}

headers! {
    /// The answer to [`GetBrokerConfig`].
    #[doc(alias = "GetBrokerConfigResponseHeader")]
    GetBrokerConfigReplyHeader<'a>, new(version: VersionText<'a>) {
        /// The version of the settings.
        version: VersionText<'a> = "version";
    }

    /// The fields of [`CheckRocksDbQueues`].
    #[doc(alias = "CheckRocksdbCqWriteProgressRequestHeader")]
    CheckRocksDbQueuesHeader<'a>, new(topic: Str<'a>) {
        /// The topic. An empty one means all.
        topic: Str<'a> = "topic";
        /// Messages that were stored before this are left out.
        since: UnixMillis = "checkStoreTime" or(UnixMillis(0));
    }

    /// The fields of [`ExportRocksDbConfig`].
    #[doc(alias = "ExportRocksDBConfigToJsonRequestHeader")]
    ExportRocksDbConfigHeader<'a>, new(tables: Str<'a>) {
        /// Any of `topics`, `subscriptionGroups` and `consumerOffsets`, with `;` between.
        tables: Str<'a> = "configType";
    }

    /// The fields of [`AddBroker`].
    #[doc(alias = "AddBrokerRequestHeader")]
    AddBrokerHeader<'a>, new(config_path: Str<'a>) {
        /// The file with the broker's settings, on the container's machine.
        config_path: Option<Str<'a>> = "configPath";
    }

    /// The fields of [`RemoveBroker`].
    #[doc(alias = "RemoveBrokerRequestHeader")]
    RemoveBrokerHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>, broker_id: BrokerId) {
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Str<'a> = "brokerClusterName";
        /// The broker's place in its group, where 0 is the master.
        broker_id: BrokerId = "brokerId";
    }
}

bodies! {
    /// The answer to [`CheckRocksDbQueues`].
    #[doc(alias = "CheckRocksdbCqWriteResult")]
    #[derive(Eq)]
    CheckReport, new(status: CheckStatus) {
        /// The differences, for people to read.
        report: Option<Text> = "checkResult";
        /// Whether the stores agree, or that the check has no result.
        status: CheckStatus = "checkStatus";
    }
}
