use core::time::Duration;

use crate::address::AddressList;
use crate::broker::{registrar, sync};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::{lookup, transport};

settings! {
    /// The settings of a [`ControlledBroker`](super::ControlledBroker). No period or cap may be zero.
    Config {
        /// The controllers. There must be one. Default: none.
        #[doc(alias = "controllerAddr")]
        controllers: AddressList = AddressList::default(),
        /// The name servers. The broker registers with every one, once it has a role. Default: none.
        name_servers: AddressList = AddressList::default(),
        /// Whether it only copies. It then sends no heartbeats, so not even an unclean election picks it. Default: no.
        #[doc(alias = "asyncLearner")]
        learner: bool = false,
        /// Whether an empty log starts at the master's newest file, and not at its oldest. Once elected, it serves
        /// nothing older. Default: no.
        #[doc(alias = "syncFromLastFile")]
        from_last_file: bool = false,
        /// Whether a slave takes a log without epochs, as from the classic mode, for the start of its master's. Nothing
        /// checks that. Default: no, it has [diverged](super::Event::Diverged).
        adopt_log: bool = false,
        /// Of members with equal logs, the lowest value is elected. Default: the highest.
        election_priority: i32 = i32::MAX,
        /// With fewer members in the sync-state set, the master among them, no write is acknowledged. Default: 1.
        #[doc(alias = "minInSyncReplicas")]
        min_in_sync: usize = 1,
        /// How often the controllers get a heartbeat. Default: 1 s.
        heartbeat_interval: Duration = Duration::from_secs(1),
        /// After how long without one they are to count this broker as dead. Default: 10 s.
        heartbeat_timeout: Duration = Duration::from_secs(10),
        /// How often to ask who is master, while all is well. Default: 5 s.
        poll_interval: Duration = Duration::from_secs(5),
        /// How long to wait after any failure, and between polls while there is no working role. Default: 1 s.
        retry_wait: Duration = Duration::from_secs(1),
        /// How long a request to a controller or the master may take, or a connect to its stream. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// How long a write waits for the sync-state set. Default: 3 s.
        wait_timeout: Duration = Duration::from_secs(3),
        /// After how long without catching up a slave is put out of the set. Default: 15 s.
        #[doc(alias = "haMaxTimeSlaveNotCatchup")]
        max_lag: Duration = Duration::from_secs(15),
        /// After how long without a message each end of a stream sends one. Default: 5 s.
        stream_heartbeat_interval: Duration = Duration::from_secs(5),
        /// After how much silence a stream is closed. Default: 20 s.
        silence_limit: Duration = Duration::from_secs(20),
        /// The size of the log's files. No chunk spans two, and Java's members must have the same. Default: 1 GiB.
        file_len: u64 = 1 << 30,
        /// The most bytes in a chunk. Default: 32 KiB.
        chunk_len: u16 = 32 << 10,
        /// From how many unwritten bytes a slave is sent no more. Default: 1 MiB.
        max_backlog: usize = 1 << 20,
        /// From how many bytes that are handed out and not yet stored a slave reads no more. Default: 4 MiB.
        max_unstored: usize = 4 << 20,
        /// How many streams a master serves. Default: 64.
        max_slaves: usize = 64,
        /// How many waits may be open, or ended and not yet polled. Default: 65,535.
        max_waits: usize = 65_535,
        /// As [that of a classic broker](crate::broker::Config::serve_metadata()). Default: yes.
        serve_metadata: bool = true,
        /// The connections, other than the streams. Its `silence_limit` is at least the `heartbeat_timeout`, since
        /// replacing the connection to a slow controller would depose a master.
        transport: transport::Config = transport::Config::default(),
        /// Keeping connections to the name servers.
        lookup: lookup::Config = lookup::Config::default(),
        /// How often to register with them, and in what form.
        registrar: registrar::Config = registrar::Config::default(),
        /// Copying the master's tables.
        sync: sync::Config = sync::Config::default(),
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        ConfigError::unless(!self.controllers.is_empty(), "controllers", "must not be empty")?;
        refuse_zero!(self => min_in_sync, heartbeat_interval, poll_interval, retry_wait, timeout, wait_timeout);
        refuse_zero!(self => max_lag, stream_heartbeat_interval, silence_limit);
        refuse_zero!(self => file_len, chunk_len, max_backlog, max_unstored, max_slaves, max_waits);
        let has_time = self.heartbeat_interval < self.heartbeat_timeout;
        ConfigError::unless(has_time, "heartbeat_timeout", "must be longer than the heartbeat_interval")
    }
}
