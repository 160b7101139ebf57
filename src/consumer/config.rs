use core::time::Duration;

use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`Consumer`](super::Consumer), for all its groups. Only the two delays may be zero.
    Config {
        /// How often shares are worked out afresh. Any news of members or routes does that at once. Default: 20 s.
        rebalance_interval: Duration = Duration::from_secs(20),
        /// How long a gained queue rests, so that its last owner can commit. Ordered groups wait for the lock instead.
        /// Default: 200 ms.
        handover_delay: Duration = Duration::from_millis(200),
        /// How long deliveries in hand may still be settled when their queue is given up, as at a shutdown. An ordered
        /// queue that goes to another member waits for the delivery's own deadline. Default: 10 s.
        drain_timeout: Duration = Duration::from_secs(10),
        /// How long a finished message may stay uncommitted, if no pull carries the commit sooner. Default: 200 ms.
        commit_delay: Duration = Duration::from_millis(200),
        /// The wait after a request has failed. Default: 3 s.
        error_delay: Duration = Duration::from_secs(3),
        /// How many messages a pull or pop asks for. Default: 32, which is the most that brokers give by default.
        batch_len: u16 = 32,
        /// How long a broker may hold a pull or pop that finds nothing. It times out 15 s later. Default: 15 s.
        hold_time: Duration = Duration::from_secs(15),
        /// From how many unfinished messages a queue is no longer pulled. Default: 1,000.
        max_queue_messages: usize = 1000,
        /// From how many of their bytes. Default: 100 MiB.
        max_queue_bytes: usize = 100 << 20,
        /// How far past its oldest unfinished message a queue is pulled. That much repeats after a crash. Default: 2,000.
        max_span: u32 = 2000,
        /// From how many unfinished messages of all queues together only the queues that hold none are fetched. So
        /// each queue can add one batch to this. Default: 16,384.
        max_messages: usize = 16_384,
        /// The same for their bytes. Default: 256 MiB.
        max_bytes: usize = 256 << 20,
        /// How often a queue's lock is renewed. Default: 20 s.
        lock_interval: Duration = Duration::from_secs(20),
        /// How long after asking for it a lock is trusted. Keep it below the broker's lease of 60 s. Default: 30 s.
        lock_trust: Duration = Duration::from_secs(30),
        /// How long a popped message is hidden from the group. That is extended while it is here, so this is how long
        /// a crash delays it. Default: 60 s.
        invisible_time: Duration = Duration::from_secs(60),
        /// From how many unfinished messages a queue is no longer popped. Default: 96.
        max_popped: usize = 96,
    }
}

impl Config {
    pub(super) fn check(&self) -> Result<(), ConfigError> {
        refuse_zero!(self => rebalance_interval, drain_timeout, error_delay, batch_len, hold_time, lock_interval);
        refuse_zero!(self => max_queue_messages, max_queue_bytes, max_span, max_messages, max_bytes, max_popped);
        ConfigError::unless(
            self.lock_trust > self.lock_interval,
            "lock_trust",
            "must be over the lock_interval",
        )?;
        let is_long_enough = self.invisible_time >= Duration::from_secs(1);
        ConfigError::unless(is_long_enough, "invisible_time", "must be at least a second")
    }
}
