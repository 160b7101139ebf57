//! The messages that pops have handed out.
//!
//! A loan ends when it is acknowledged or falls due. `by_deadline` has exactly the loans of `by_key`.

use alloc::collections::{BTreeMap, BTreeSet};

use super::GroupQueue;
use crate::basics::UnixMillis;

/// All that an acknowledgement must get right. With any part wrong it succeeds, and ends no loan.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LoanKey {
    pub offset: i64,
    pub start_offset: i64,
    pub popped_at: UnixMillis,
    pub revive_queue_id: i32,
    pub queue: GroupQueue,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Loan {
    pub due_at: UnixMillis,
    /// Whether the next delivery has a higher reconsume count.
    pub counts_as_retry: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Loans {
    by_key: BTreeMap<LoanKey, Loan>,
    by_deadline: BTreeSet<(UnixMillis, LoanKey)>,
}

impl Loans {
    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn insert(&mut self, key: LoanKey, loan: Loan) {
        self.remove(key.clone());
        self.by_deadline.insert((loan.due_at, key.clone()));
        self.by_key.insert(key, loan);
    }

    pub fn remove(&mut self, key: LoanKey) {
        if let Some(loan) = self.by_key.remove(&key) {
            self.by_deadline.remove(&(loan.due_at, key));
        }
    }

    pub fn next_due(&self) -> Option<UnixMillis> {
        self.by_deadline.first().map(|(due_at, _)| *due_at)
    }

    pub fn pop_due(&mut self, wall: UnixMillis) -> Option<(LoanKey, Loan)> {
        if self.next_due()? > wall {
            return None;
        }
        let (_, key) = self.by_deadline.pop_first()?;
        self.by_key.remove_entry(&key)
    }
}
