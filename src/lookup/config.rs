use core::time::Duration;

use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`Lookup`](super::Lookup). No period or cap may be zero.
    Config {
        /// How long a request may take, on all servers together. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// The hedge delay: after how much silence the next server is asked as well. It is less where the time
        /// left would not cover the servers left. Default: 500 ms.
        patience: Duration = Duration::from_millis(500),
        /// How often to connect to the servers that are not connected, or `None` to connect only on demand.
        /// Default: 3 s.
        scan_interval: Option<Duration> = Some(Duration::from_secs(3)),
        /// How many requests may be open, or ended and not yet polled. Each keeps its frame. Default: 131,072,
        /// which is more than a client has topics.
        max_lookups: usize = 131_072,
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => timeout, patience, max_lookups);
        ConfigError::unless(self.scan_interval != Some(Duration::ZERO), "scan_interval", "must not be zero")
    }
}
