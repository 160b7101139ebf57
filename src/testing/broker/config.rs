use core::time::Duration;

use crate::broker;
use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`MemoryBroker`](super::MemoryBroker). No period or cap may be zero.
    BrokerConfig {
        /// Its name servers, its connections and its registering. `serve_metadata` is ignored.
        broker: broker::Config = broker::Config::default(),
        /// Whether it has the topic `TBW102`, from which a send makes a topic that is missing. Default: yes.
        #[doc(alias = "autoCreateTopicEnable")]
        create_topics: bool = true,
        /// Whether it resets offsets itself. If not it tells the consumers, as before 5.2.0. Default: yes.
        #[doc(alias = "useServerSideResetOffset")]
        server_side_reset: bool = true,
        /// A group with no offset starts at 0 in a queue whose first message lies within so many bytes of the log's
        /// end. With 0 no queue is that young. Default: 4 GiB.
        recent_len: u64 = 4 << 30,
        /// After how long without a heartbeat a member is removed, and its connection closed. Default: 120 s.
        member_timeout: Duration = Duration::from_secs(120),
        /// How long a lock lasts unless it is renewed. Default: 60 s.
        lock_lease: Duration = Duration::from_secs(60),
        /// How old a half message is at its first check. Default: 6 s.
        #[doc(alias = "transactionTimeOut")]
        transaction_timeout: Duration = Duration::from_secs(6),
        /// Between its later checks. Default: 30 s.
        #[doc(alias = "transactionCheckInterval")]
        check_interval: Duration = Duration::from_secs(30),
        /// After how many checks it is dropped. Default: 15.
        #[doc(alias = "transactionCheckMax")]
        max_checks: u32 = 15,
        /// Whether timer messages can be recalled. Default: no.
        #[doc(alias = "recallMessageEnable")]
        recall: bool = false,
        /// From how many stored bytes it takes no more messages. Trimming makes room. Default: 1 GiB.
        max_stored_len: usize = 1 << 30,
        /// How many topics there may be. Default: 10,000.
        max_topics: usize = 10_000,
        /// How many queues a topic may have. Default: 10,000.
        max_queues: usize = 10_000,
        /// How many consumer groups there may be. Default: 10,000.
        max_groups: usize = 10_000,
        /// How many there may be of each of these: members, offsets, locks, request modes and unacknowledged
        /// messages. Default: 1,000,000.
        max_entries: usize = 1_000_000,
        /// How many long polls may wait, and how many delayed replies. Further ones go at once. Default: 100,000.
        max_held: usize = 100_000,
    }
}

impl BrokerConfig {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => member_timeout, lock_lease, transaction_timeout, check_interval, max_checks);
        refuse_zero!(self => max_stored_len, max_topics, max_queues, max_groups, max_entries, max_held);
        Ok(())
    }
}
