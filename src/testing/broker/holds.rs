//! Long polls: pulls and pops that wait for a message.
//!
//! A held request is served again whenever a queue that it waits for grows, and stays if there is still nothing for
//! it. It leaves with a reply, at the latest at its deadline, or with its connection. Each is in `timers`, and in
//! `by_queue` once for each of its queues.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::time::Duration;

use super::MemoryBroker;
use super::dispatch::{Attempt, Caller, Served};
use crate::basics::Text;
use crate::machine::{ConnId, Time, Timers};

/// The id that stands for every queue of a topic.
pub(super) const ALL_QUEUES: i32 = -1;

/// What a request would wait for, and how long.
#[derive(Debug)]
pub(super) struct Wait {
    pub queues: Vec<(Text, i32)>,
    pub period: Duration,
}

/// The number comes first, so that the longest wait is served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct HoldId {
    number: u64,
    conn: ConnId,
}

#[derive(Debug)]
struct Hold {
    caller: Caller,
    queues: Vec<(Text, i32)>,
    deadline: Time,
}

#[derive(Debug, Default)]
pub(super) struct Holds {
    /// By connection and number.
    holds: BTreeMap<(ConnId, u64), Hold>,
    by_queue: BTreeMap<(Text, i32), BTreeSet<HoldId>>,
    timers: Timers<HoldId>,
    last_number: u64,
}

impl Holds {
    pub fn next_expiry(&self) -> Option<Time> {
        self.timers.next()
    }

    pub fn remove_connection(&mut self, conn: ConnId) {
        while let Some((&(_, number), _)) = self.holds.range((conn, 0)..=(conn, u64::MAX)).next() {
            self.remove(HoldId { number, conn });
        }
    }

    fn insert(&mut self, hold: Hold) {
        self.last_number += 1;
        let id = HoldId { number: self.last_number, conn: hold.caller.conn };
        for queue in &hold.queues {
            self.by_queue.entry(queue.clone()).or_default().insert(id);
        }
        self.timers.insert(hold.deadline, id);
        self.holds.insert((id.conn, id.number), hold);
    }

    fn remove(&mut self, id: HoldId) -> Option<Caller> {
        let hold = self.holds.remove(&(id.conn, id.number))?;
        self.timers.remove(hold.deadline, id);
        for queue in &hold.queues {
            if let Some(waiting) = self.by_queue.get_mut(queue) {
                waiting.remove(&id);
                if waiting.is_empty() {
                    self.by_queue.remove(queue);
                }
            }
        }
        Some(hold.caller)
    }

    fn waiting_for(&self, topic: Text, queue_id: i32) -> BTreeSet<HoldId> {
        let keys = [(topic.clone(), queue_id), (topic, ALL_QUEUES)];
        keys.iter().filter_map(|key| self.by_queue.get(key)).flatten().copied().collect()
    }
}

impl MemoryBroker {
    /// How many pulls and pops are waiting for a message.
    pub fn held_requests(&self) -> usize {
        self.session.holds.holds.len()
    }

    pub(super) fn may_hold(&self, wait: &Wait) -> bool {
        !wait.period.is_zero() && self.held_requests() < self.config.max_held
    }

    pub(super) fn hold(&mut self, caller: Caller, wait: Wait) {
        let deadline = self.now() + wait.period;
        self.session.holds.insert(Hold { caller, queues: wait.queues, deadline });
    }

    pub(super) fn wake_holds(&mut self) {
        while let Some((topic, queue_id)) = self.session.grown.pop_first() {
            for id in self.session.holds.waiting_for(topic, queue_id) {
                self.wake_hold(id);
            }
        }
    }

    pub(super) fn expire_holds(&mut self) {
        while let Some(id) = self.session.holds.timers.pop_due(self.inner.now()) {
            let Some(caller) = self.session.holds.remove(id) else {
                return debug_assert!(false, "a timer has outlived its request");
            };
            let outcome = self.serve(&caller, Attempt::Again);
            self.finish(&caller, outcome);
        }
    }

    fn wake_hold(&mut self, id: HoldId) {
        let Some(hold) = self.session.holds.holds.get(&(id.conn, id.number)) else {
            return debug_assert!(false, "a queue lists a request that has ended");
        };
        let caller = hold.caller.clone();
        let outcome = self.serve(&caller, Attempt::Again);
        if !matches!(outcome, Ok(Served::Nothing { .. })) {
            self.session.holds.remove(id);
            self.finish(&caller, outcome);
        }
    }
}
