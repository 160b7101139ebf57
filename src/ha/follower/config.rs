use core::time::Duration;

use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`Follower`](super::Follower). None may be zero.
    Config {
        /// How long a connect may take. Default: 5 s.
        connect_timeout: Duration = Duration::from_secs(5),
        /// How long to wait after a failure before connecting again. Default: 5 s.
        retry_wait: Duration = Duration::from_secs(5),
        /// After how long without a report the last one is repeated. Default: 5 s.
        heartbeat_interval: Duration = Duration::from_secs(5),
        /// After how long without a byte the master counts as gone. Default: 20 s.
        silence_limit: Duration = Duration::from_secs(20),
        /// The longest chunk that is believed. Java's have 32 KiB. Default: 64 MiB.
        max_chunk_len: usize = 64 << 20,
        /// How many bytes may have been handed out and not yet reported as stored. Default: 4 MiB.
        max_unstored: usize = 4 << 20,
        /// How many of the log's last bytes are kept, to be compared with the master's on each new connection.
        /// Default: 5 MiB, which is more than the largest message, and so holds a record's time of storing.
        overlap: usize = 5 << 20,
        /// How long to wait on each new connection for [`handle_bounds`](super::Follower::handle_bounds), before going
        /// on without. Default: not at all; in a [`Broker`](crate::broker::Broker), 10 s.
        bounds_timeout(Duration): Option<Duration> = None,
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => connect_timeout, retry_wait, heartbeat_interval, silence_limit);
        refuse_zero!(self => max_chunk_len, max_unstored, overlap);
        ConfigError::unless(self.bounds_timeout != Some(Duration::ZERO), "bounds_timeout", "must not be zero")
    }
}
