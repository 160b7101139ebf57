//! Synchronous writes that wait for slaves.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use crate::basics::ById;
use crate::machine::{Time, Timers};

/// The name of one wait for replication. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaitId(u64);

#[derive(Debug, Default)]
pub(super) struct Waits {
    last: u64,
    open: ById<WaitId, (u64, Time)>,
    by_offset: BTreeSet<(u64, WaitId)>,
    timers: Timers<u64>,
}

impl Waits {
    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn add(&mut self, offset: u64, deadline: Time) -> WaitId {
        self.last += 1;
        let id = WaitId(self.last);
        self.open.insert(id, (offset, deadline));
        self.by_offset.insert((offset, id));
        self.timers.insert(deadline, id.0);
        id
    }

    pub fn remove(&mut self, id: WaitId) {
        if let Some((offset, deadline)) = self.open.remove(&id) {
            self.by_offset.remove(&(offset, id));
            self.timers.remove(deadline, id.0);
        }
    }

    /// The waits for offsets up to `limit`, with their offsets.
    pub fn up_to(&self, limit: u64) -> Vec<(u64, WaitId)> {
        self.by_offset.range(..=(limit, WaitId(u64::MAX))).copied().collect()
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.timers.next()
    }

    pub fn pop_due(&mut self, now: Time) -> Option<WaitId> {
        self.timers.pop_due(now).map(WaitId)
    }
}
