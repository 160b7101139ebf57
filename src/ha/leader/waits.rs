//! Synchronous writes that wait for slaves.
//!
//! Each open wait is in all three collections of [`Waits`], and they hold nothing else.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::fmt;

use crate::basics::ById;
use crate::machine::{Time, Timers};

/// The name of one wait for replication. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaitId(u64);

/// Shows the number, for logs.
impl fmt::Display for WaitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Waits {
    last_id: u64,
    open: ById<WaitId, Wait>,
    /// So that a report looks only at the waits that it may end.
    by_end: BTreeSet<(u64, WaitId)>,
    deadlines: Timers<WaitId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Wait {
    pub id: WaitId,
    /// The offset after the write.
    pub end: u64,
    deadline: Time,
}

impl Waits {
    pub fn len(&self) -> usize {
        debug_assert_eq!(self.open.len(), self.by_end.len());
        self.open.len()
    }

    pub fn add(&mut self, end: u64, deadline: Time) -> WaitId {
        self.last_id += 1;
        let id = WaitId(self.last_id);
        self.open.insert(id, Wait { id, end, deadline });
        self.by_end.insert((end, id));
        self.deadlines.insert(deadline, id);
        id
    }

    pub fn remove(&mut self, id: WaitId) {
        let Some(wait) = self.open.remove(&id) else { return debug_assert!(false, "a wait ends twice") };
        self.by_end.remove(&(wait.end, id));
        self.deadlines.remove(wait.deadline, id);
    }

    /// The waits for writes that end at or before `limit`, in the order of the log.
    pub fn up_to(&self, limit: u64) -> Vec<Wait> {
        let ids = self.by_end.range(..=(limit, WaitId(u64::MAX)));
        ids.filter_map(|(_, id)| self.open.get(id).copied()).collect()
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.deadlines.next()
    }

    /// A wait whose deadline has come. The caller must [`remove`](Self::remove) it.
    pub fn pop_due(&mut self, now: Time) -> Option<WaitId> {
        self.deadlines.pop_due(now)
    }
}
