use alloc::collections::{BTreeMap, BTreeSet};

use crate::basics::UnixMillis;

/// When each of some messages of one queue is due, by their offsets there. Both tables have the same entries.
#[derive(Debug, Default)]
pub(crate) struct Agenda {
    by_offset: BTreeMap<i64, UnixMillis>,
    by_time: BTreeSet<(UnixMillis, i64)>,
}

impl Agenda {
    pub fn len(&self) -> usize {
        self.by_offset.len()
    }

    pub fn insert(&mut self, due_at: UnixMillis, offset: i64) {
        self.by_offset.insert(offset, due_at);
        self.by_time.insert((due_at, offset));
    }

    pub fn remove(&mut self, offset: i64) {
        if let Some(due_at) = self.by_offset.remove(&offset) {
            self.by_time.remove(&(due_at, offset));
        }
    }

    pub fn first_offset(&self) -> Option<i64> {
        self.by_offset.keys().next().copied()
    }

    pub fn next_due(&self) -> Option<UnixMillis> {
        self.by_time.first().map(|&(due_at, _)| due_at)
    }

    pub fn due_at(&self, time: UnixMillis) -> impl Iterator<Item = i64> {
        self.by_time.range((time, i64::MIN)..=(time, i64::MAX)).map(|&(_, offset)| offset)
    }

    pub fn pop_due(&mut self, now: UnixMillis) -> Option<i64> {
        let &(_, offset) = self.by_time.first().filter(|(due_at, _)| *due_at <= now)?;
        self.remove(offset);
        Some(offset)
    }
}
