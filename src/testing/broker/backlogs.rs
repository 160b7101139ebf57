//! How much each group that pops has left in each queue, so that a pop need not look at the empty ones.
//!
//! A group's first pop of a topic starts its backlog. From then on `queues` has exactly the readable queues in which
//! its offset is not at the end, and `total` is their sum: whatever moves an offset or an end calls `recount`.

use alloc::collections::BTreeMap;

use crate::basics::Text;
use crate::testing::Storage;

#[derive(Debug, Default)]
pub(super) struct Backlog {
    queues: BTreeMap<i32, i64>,
    total: i64,
    /// The queue that was last popped. The next pop starts after it, so that none starves.
    last_popped: Option<i32>,
}

impl Backlog {
    pub fn total(&self) -> i64 {
        self.total
    }

    pub fn of_queue(&self, queue_id: i32) -> i64 {
        self.queues.get(&queue_id).copied().unwrap_or(0)
    }

    /// The next queue with messages, going round.
    pub fn next_queue(&self) -> Option<i32> {
        let start = self.last_popped.map_or(0, |last| last + 1);
        self.queues.range(start..).chain(&self.queues).next().map(|(queue_id, _)| *queue_id)
    }

    pub fn set_popped(&mut self, queue_id: i32) {
        self.last_popped = Some(queue_id);
    }

    fn recount(&mut self, storage: &Storage, group: &str, topic: &str, queue_id: i32) {
        let offsets = storage.offsets(topic, queue_id);
        let committed = storage.committed(group, topic, queue_id).unwrap_or(0);
        let left = offsets.end - committed.clamp(offsets.start, offsets.end);
        self.total += left - self.of_queue(queue_id);
        if left > 0 {
            self.queues.insert(queue_id, left);
        } else {
            self.queues.remove(&queue_id);
        }
    }
}

/// By topic, and then by group.
#[derive(Debug, Default)]
pub(super) struct Backlogs(BTreeMap<Text, BTreeMap<Text, Backlog>>);

impl Backlogs {
    pub fn get(&self, group: &str, topic: &str) -> Option<&Backlog> {
        self.0.get(topic)?.get(group)
    }

    pub fn get_mut(&mut self, group: &str, topic: &str) -> Option<&mut Backlog> {
        self.0.get_mut(topic)?.get_mut(group)
    }

    pub fn start(&mut self, storage: &Storage, group: &str, topic: &str) {
        let backlog = self.0.entry(topic.into()).or_default().entry(group.into()).or_default();
        for queue_id in 0..read_queues(storage, topic) {
            backlog.recount(storage, group, topic, queue_id);
        }
    }

    /// For a topic whose queues may have changed.
    pub fn forget(&mut self, topic: &str) {
        self.0.remove(topic);
    }

    pub fn recount(&mut self, storage: &Storage, topic: &str, queue_id: i32) {
        if let Some(groups) = self.0.get_mut(topic)
            && (0..read_queues(storage, topic)).contains(&queue_id)
        {
            for (group, backlog) in groups {
                backlog.recount(storage, group, topic, queue_id);
            }
        }
    }
}

pub(super) fn read_queues(storage: &Storage, topic: &str) -> i32 {
    storage.topic(topic).map_or(0, |topic| topic.read_queues)
}
