//! What the brokers of a group ask each other beside the commit-log stream, and the state of that stream.
//!
//! A slave also copies [topics](super::topics::GetAllTopics), [groups](super::groups::GetAllGroups),
//! [offsets](super::offsets::GetAllConsumerOffsets) and [request modes](super::assignment::GetAllRequestModes).
//!
//! ```
//! use rocketmq_wire::json;
//! use rocketmq_wire::protocol::replication::DelayOffsets;
//!
//! // The reply to `GetDelayOffsets`, which is also a broker's delayOffset.json.
//! let table: DelayOffsets = json::from_slice(br#"{"offsetTable":{3:120}}"#)?;
//! assert_eq!(table.offsets[&3], 120);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use super::prelude::*;
use super::{Body, ReadError};
use crate::frame::{EncodeError, Frame};
use crate::serial::serde_fields;

requests! {
    /// Asks how far delayed messages have been delivered.
    GetDelayOffsets = GET_ALL_DELAY_OFFSET: ((), ()) -> ((), DelayOffsets), read_only;
    /// Asks how far timed messages have been delivered.
    GetTimerCheckpoint = GET_TIMER_CHECK_POINT: ((), ()) -> ((), TimerCheckpoint), read_only;
    /// Asks how many timed messages are waiting.
    GetTimerMetrics = GET_TIMER_METRICS: ((), ()) -> ((), TimerMetrics), read_only;
    /// Tells a broker where to replicate from. Without `master_ha_address` it asks instead.
    ExchangeHaInfo = EXCHANGE_BROKER_HA_INFO:
        (ExchangeHaInfoHeader<'a>, ()) -> (ExchangeHaInfoReplyHeader<'a>, ());
    /// Asks how replication is going.
    GetHaStatus = GET_BROKER_HA_STATUS: ((), ()) -> ((), HaStatus), read_only;
    /// Sets a slave's record of how much of its master's log was on disk.
    ResetMasterFlushOffset = RESET_MASTER_FLUSH_OFFSET: (ResetMasterFlushOffsetHeader, ()) -> ((), ());
    /// Asks a broker under a controller which master wrote which part of its log.
    GetEpochs = GET_BROKER_EPOCH_CACHE: ((), ()) -> ((), Epochs), read_only;
}

headers! {
    /// The fields of [`ExchangeHaInfo`].
    #[doc(alias = "ExchangeHAInfoRequestHeader")]
    ExchangeHaInfoHeader<'a> {
        /// Where the master serves its commit log.
        master_ha_address: Option<Str<'a>> = "masterHaAddress";
        /// Up to where the master's log was on disk.
        master_flush_offset: Option<i64> = "masterFlushOffset";
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Str<'a>> = "masterAddress";
    }

    /// The answer to an [`ExchangeHaInfo`] that asks.
    #[doc(alias = "ExchangeHAInfoResponseHeader")]
    ExchangeHaInfoReplyHeader<'a> {
        /// Where the broker serves its commit log.
        master_ha_address: Option<Str<'a>> = "masterHaAddress";
        /// Where its log ended when it started.
        master_flush_offset: Option<i64> = "masterFlushOffset";
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Str<'a>> = "masterAddress";
    }

    /// The fields of [`ResetMasterFlushOffset`].
    ResetMasterFlushOffsetHeader, new(master_flush_offset: i64) {
        /// The position in the commit log.
        master_flush_offset: i64 = "masterFlushOffset";
    }
}

bodies! {
    /// How far delayed messages have been delivered.
    #[doc(alias = "DelayOffsetSerializeWrapper")]
    #[derive(Eq)]
    DelayOffsets {
        /// The version of this table.
        data_version: Option<DataVersion> = "dataVersion";
        /// For each delay level, the position of the next message in its queue.
        offsets: BTreeMap<i32, i64> = "offsetTable";
    }

    /// How many timed messages are waiting.
    #[doc(alias = "TimerMetricsSerializeWrapper")]
    #[derive(Eq)]
    TimerMetrics {
        /// The version of this table.
        data_version: DataVersion = "dataVersion";
        /// The count for each topic.
        topics: BTreeMap<Text, TimerCount> = "timingCount";
    }

    /// The timed messages of one topic.
    #[doc(alias = "Metric")]
    #[derive(Eq)]
    TimerCount {
        /// How many are waiting.
        count: i64 = "count";
        /// When that last changed.
        changed_at: UnixMillis = "timeStamp";
    }

    /// The fields of [`ExchangeHaInfoReplyHeader`] as JSON. No request carries it.
    #[doc(alias = "BrokerSyncInfo")]
    #[derive(Eq)]
    HaInfo {
        /// Where clients reach the master, as `host:port`.
        master_address: Option<Text> = "masterAddress";
        /// Up to where the master's log was on disk.
        master_flush_offset: i64 = "masterFlushOffset";
        /// Where the master serves its commit log.
        master_ha_address: Option<Text> = "masterHaAddress";
    }

    /// How replication is going at one broker.
    #[doc(alias = "HARuntimeInfo")]
    #[derive(Eq)]
    HaStatus {
        /// On a slave: its connection to the master.
        as_slave: FollowerStatus = "haClientRuntimeInfo";
        /// On a master: its slaves.
        slaves: Vec<SlaveStatus> = "haConnectionInfo";
        /// How many of them keep up.
        in_sync_slaves: i32 = "inSyncSlaveNums";
        /// Whether the broker is a master.
        is_master: bool = "master";
        /// Where a master's commit log ends.
        max_offset: i64 = "masterCommitLogMaxOffset";
    }

    /// A slave's view of its connection to the master.
    #[doc(alias = "HAClientRuntimeInfo")]
    #[derive(Eq)]
    FollowerStatus {
        /// When it last received something.
        last_read_at: UnixMillis = "lastReadTimestamp";
        /// When it last reported its offset.
        last_written_at: UnixMillis = "lastWriteTimestamp";
        /// Where it replicates from.
        master_ha_address: Option<Text> = "masterAddr";
        /// Up to where the master's log was on disk.
        master_flush_offset: i64 = "masterFlushOffset";
        /// Where its own commit log ends.
        max_offset: i64 = "maxOffset";
        /// The rate of transfer.
        bytes_per_second: i64 = "transferredByteInSecond";
    }

    /// A master's view of one slave.
    #[doc(alias = "HAConnectionRuntimeInfo")]
    #[derive(Eq)]
    SlaveStatus, new(address: Text) {
        /// The address that it connects from.
        address: Text = "addr";
        /// How much of the log it lacks.
        bytes_behind: i64 = "diff";
        /// Whether it keeps up.
        in_sync: bool = "inSync";
        /// Up to where it has confirmed the log.
        acknowledged_offset: i64 = "slaveAckOffset";
        /// Where the next transfer starts.
        next_offset: i64 = "transferFromWhere";
        /// The rate of transfer.
        bytes_per_second: i64 = "transferredByteInSecond";
    }

    /// The answer to [`GetEpochs`].
    #[doc(alias = "EpochEntryCache")]
    #[derive(Eq)]
    Epochs, new(cluster: Text, broker_name: Text, broker_id: BrokerId) {
        /// The broker's id in its group. Without a controller, 0 is the master.
        broker_id: BrokerId = "brokerId";
        /// The name that a master and its slaves share.
        broker_name: Text = "brokerName";
        /// The cluster that the brokers belong to: their `brokerClusterName`.
        cluster: Text = "clusterName";
        /// The epochs, oldest first.
        epochs: Vec<Epoch> = "epochList";
        /// Where the commit log ends.
        max_offset: i64 = "maxOffset";
    }

    /// The part of a commit log that one master has written.
    #[doc(alias = "EpochEntry")]
    #[derive(Eq)]
    Epoch, new(epoch: i32, start_offset: i64) {
        /// Where it ends, or `i64::MAX` while it is open.
        end_offset: i64 = "endOffset" or(i64::MAX);
        /// The number of that master's term.
        epoch: i32 = "epoch";
        /// Where it starts.
        start_offset: i64 = "startOffset";
    }
}

/// How far timed messages have been delivered. On the wire it is four or seven integers of 64 bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimerCheckpoint {
    /// The time up to which due messages have been read from the timer wheel.
    pub read_until: UnixMillis,
    /// Up to where the timer log is on disk.
    pub flushed_offset: i64,
    /// Up to where the broker has moved the timer topic into the wheel.
    pub queue_offset: i64,
    /// The same for its master.
    pub master_queue_offset: i64,
    /// The version of this state. Older brokers send none.
    pub data_version: Option<DataVersion>,
}

serde_fields!(TimerCheckpoint from Self::default() =>
    read_until, flushed_offset, queue_offset, master_queue_offset, data_version,
);

impl Body for TimerCheckpoint {
    fn read(frame: &Frame) -> Result<Self, ReadError> {
        let (words @ ([_, _, _, _] | [_, _, _, _, _, _, _]), []) = frame.body().as_chunks() else {
            return Err(ReadError::Malformed { expected: "a timer checkpoint of 32 or 56 bytes" });
        };
        let word = |at: usize| i64::from_be_bytes(words[at]);
        let version =
            || DataVersion { state_version: word(4), timestamp: UnixMillis(word(5)), counter: word(6) };
        Ok(Self {
            read_until: UnixMillis(word(0)),
            flushed_offset: word(1),
            queue_offset: word(2),
            master_queue_offset: word(3),
            data_version: (words.len() == 7).then(version),
        })
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        let progress = [self.read_until.0, self.flushed_offset, self.queue_offset, self.master_queue_offset];
        let version = self.data_version.iter().flat_map(|it| [it.state_version, it.timestamp.0, it.counter]);
        Ok(progress.into_iter().chain(version).flat_map(i64::to_be_bytes).collect())
    }
}
