//! What a broker keeps through a restart.
//!
//! These hold between calls:
//!
//! - `log` has exactly the records that some queue has, and `stored_len` is the sum of their sizes.
//! - Deadlines are wall-clock times, since the next broker may count its time from another origin.
//!
//! Nothing here has a cap: the broker checks its own before it adds anything.

mod agenda;
mod loans;
mod queue;

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Range;

use agenda::Agenda;
use bytes::Bytes;
pub(super) use loans::{Loan, LoanKey, Loans};
pub(super) use queue::{Entry, Filter, Queue};

use crate::basics::{ById, Text, UnixMillis};
use crate::message::StoredMessage;
use crate::protocol::assignment::RequestModeSetting;
use crate::protocol::topics::TopicConfig;

/// The messages, topics and offsets of a [`MemoryBroker`](super::MemoryBroker). It outlives a restart.
#[derive(Debug, Default)]
pub struct Storage {
    pub(super) topics: BTreeMap<Text, TopicConfig>,
    pub(super) groups: BTreeSet<Text>,
    pub(super) offsets: BTreeMap<GroupQueue, i64>,
    /// By topic and group.
    pub(super) request_modes: BTreeMap<(Text, Text), RequestModeSetting>,
    /// When each message of the schedule topic is due, with its queue and offset there.
    pub(super) delayed: BTreeSet<(UnixMillis, i32, i64)>,
    /// When each timer message is due.
    pub(super) timers: Agenda,
    /// When each open half message is to be checked.
    pub(super) halves: Agenda,
    pub(super) loans: Loans,
    /// By topic and id. A queue is made by its first message.
    queues: BTreeMap<Text, BTreeMap<i32, Queue>>,
    /// By commit-log offset.
    log: ById<u64, Bytes>,
    log_end: u64,
    stored_len: usize,
}

/// One queue, as one group reads it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GroupQueue {
    pub group: Text,
    pub topic: Text,
    pub queue_id: i32,
}

impl GroupQueue {
    pub fn new(group: &str, topic: &str, queue_id: i32) -> Self {
        Self { group: group.into(), topic: topic.into(), queue_id }
    }
}

impl Storage {
    /// The settings of a topic.
    pub fn topic(&self, name: &str) -> Option<&TopicConfig> {
        self.topics.get(name)
    }

    /// The records in a queue, oldest first, less any [raw bytes](super::MemoryBroker::append_raw) that are none.
    pub fn messages(&self, topic: &str, queue_id: i32) -> Vec<StoredMessage<'_>> {
        self.queue(topic, queue_id).records().filter_map(|entry| entry.parse()).collect()
    }

    /// From the offset of a queue's oldest message to the one that its next will get.
    pub fn offsets(&self, topic: &str, queue_id: i32) -> Range<i64> {
        self.queue(topic, queue_id).offsets()
    }

    /// A group's offset in a queue. A pop moves it past the messages that it hands out.
    pub fn committed(&self, group: &str, topic: &str, queue_id: i32) -> Option<i64> {
        self.offsets.get(&GroupQueue::new(group, topic, queue_id)).copied()
    }

    /// How many messages wait for the end of their delay or timer.
    pub fn delayed(&self) -> usize {
        self.delayed.len() + self.timers.len()
    }

    /// How many half messages have been neither ended nor given up.
    pub fn open_transactions(&self) -> usize {
        self.halves.len()
    }

    /// How many popped messages are neither acknowledged nor visible again.
    pub fn unacknowledged(&self) -> usize {
        self.loans.len()
    }

    pub(super) fn queue(&self, topic: &str, queue_id: i32) -> &Queue {
        static EMPTY: Queue = Queue::new();
        self.queues.get(topic).and_then(|queues| queues.get(&queue_id)).unwrap_or(&EMPTY)
    }

    pub(super) fn records_of(&self, topic: &str) -> impl Iterator<Item = &Entry> {
        self.queues.get(topic).into_iter().flat_map(BTreeMap::values).flat_map(Queue::records)
    }

    /// With its messages, and the offsets of every group.
    pub(super) fn remove_topic(&mut self, topic: &str) {
        self.topics.remove(topic);
        self.offsets.retain(|queue, _| queue.topic != topic);
        let queues = self.queues.remove(topic).unwrap_or_default();
        for entry in queues.values().flat_map(Queue::records) {
            self.log.remove(&entry.log_offset);
            self.stored_len -= entry.bytes.len();
        }
    }

    pub(super) fn record_at(&self, log_offset: i64) -> Option<&Bytes> {
        self.log.get(&u64::try_from(log_offset).ok()?)
    }

    /// The commit-log offset that the next record will get.
    pub(super) fn log_end(&self) -> u64 {
        self.log_end
    }

    pub(super) fn stored_len(&self) -> usize {
        self.stored_len
    }

    /// Whether a queue still has its first message, no further than `recent_len` from the log's end.
    pub(super) fn is_young(&self, topic: &str, queue_id: i32, recent_len: u64) -> bool {
        self.queue(topic, queue_id).get(0).is_some_and(|first| self.log_end - first.log_offset <= recent_len)
    }

    /// Adds a record, which must not be empty, at the ends of the log and of its queue.
    pub(super) fn push(&mut self, topic: &str, queue_id: i32, entry: Entry) {
        debug_assert_eq!(entry.log_offset, self.log_end);
        self.log.insert(entry.log_offset, entry.bytes.clone());
        self.log_end += entry.bytes.len() as u64;
        self.stored_len += entry.bytes.len();
        self.queues.entry(topic.into()).or_default().entry(queue_id).or_default().push(entry);
    }

    pub(super) fn trim(&mut self, topic: &str, queue_id: i32, min_offset: i64) {
        let Some(queue) = self.queues.get_mut(topic).and_then(|queues| queues.get_mut(&queue_id)) else {
            return;
        };
        while let Some(entry) = queue.pop_before(min_offset) {
            self.log.remove(&entry.log_offset);
            self.stored_len -= entry.bytes.len();
        }
    }
}
