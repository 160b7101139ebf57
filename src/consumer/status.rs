//! What a consumer tells of itself.

use crate::basics::Text;
use crate::protocol::MessageQueue;

crate::serial::stats! {
    /// Counts since a [`Consumer`](super::Consumer) was made.
    Stats {
        /// Messages that brokers have sent, but for those with another tag.
        fetched: u64,
        /// Messages whose tag had the hash of a wanted one, and another text.
        filtered: u64,
        /// Deliveries taken.
        delivered: u64,
        /// Deliveries acknowledged.
        acknowledged: u64,
        /// Deliveries that were to come again, expired ones included.
        retried: u64,
        /// Deliveries that were not settled by their deadlines.
        expired: u64,
        /// Messages stored as dead letters, or dropped by a broadcast group.
        dead_lettered: u64,
        /// Messages that could not be decoded.
        undecodable: u64,
        /// Tasks that have failed.
        failures: u64,
    }
}

/// How far a consumer is with one of its queues.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueStatus {
    /// The name that the group was joined under.
    pub group: Text,
    /// As it was [assigned](super::Event::Assigned).
    pub queue: MessageQueue,
    /// Whether it is popped, and so has no position.
    pub is_popped: bool,
    /// The oldest unfinished message, or the next to fetch. This is what is committed.
    pub position: Option<i64>,
    /// How many messages lie between the position and the queue's end, as of the last reply.
    pub lag: Option<u64>,
    /// How many messages have been fetched and are not finished.
    pub unfinished: usize,
    /// The size of their records.
    pub unfinished_bytes: usize,
    /// How many of them the application has taken and not settled.
    pub in_hand: usize,
    /// Whether the application has paused it.
    pub is_paused: bool,
    /// Whether this member holds the broker's lock on it.
    pub is_locked: bool,
    /// Whether it is being given up.
    pub is_leaving: bool,
}
