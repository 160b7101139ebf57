use core::time::Duration;

use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`Leader`](super::Leader). None may be zero.
    Config {
        /// After how long without a chunk an empty one is sent. Default: 5 s.
        heartbeat_interval: Duration = Duration::from_secs(5),
        /// After how long without a report a slave counts as gone. Default: 20 s.
        silence_limit: Duration = Duration::from_secs(20),
        /// How long a synchronous write waits. Default: 3 s.
        wait_timeout: Duration = Duration::from_secs(3),
        /// How many slaves must have a synchronous write. Default: 1.
        required_slaves: usize = 1,
        /// From how many bytes behind a slave is not waited for. Default: 256 MiB.
        in_sync_gap: u64 = 256 << 20,
        /// The size of the log's files. No chunk spans two, and a Java slave must have the same. Default: 1 GiB.
        file_len: u64 = 1 << 30,
        /// Whether an empty slave gets the whole log, and not as in Java only from the newest file. Default: no.
        copy_whole_log: bool = false,
        /// The most bytes in a chunk. Default: 32 KiB.
        chunk_len: u16 = 32 << 10,
        /// From how many unwritten bytes a slave is sent no more. Default: 1 MiB.
        max_backlog: usize = 1 << 20,
        /// How many slaves there may be. Default: 64.
        max_slaves: usize = 64,
        /// How many waits may be open, or ended and not yet polled. Default: 65,535.
        max_waits: usize = 65_535,
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => heartbeat_interval, silence_limit, wait_timeout, required_slaves, in_sync_gap);
        refuse_zero!(self => file_len, chunk_len, max_backlog, max_slaves, max_waits);
        Ok(())
    }
}
