use alloc::collections::BTreeSet;

use super::Time;

/// Deadlines in order. Whoever sets one remembers its time, and needs it to move or cancel the deadline.
#[derive(Debug)]
pub(crate) struct Timers<K>(BTreeSet<(Time, K)>);

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<K: Ord + Clone> Timers<K> {
    pub fn insert(&mut self, at: Time, key: K) {
        self.0.insert((at, key));
    }

    pub fn remove(&mut self, at: Time, key: K) {
        self.0.remove(&(at, key));
    }

    /// Moves the deadline whose time is kept in `slot`.
    pub fn reset(&mut self, slot: &mut Time, to: Time, key: K) {
        self.remove(core::mem::replace(slot, to), key.clone());
        self.insert(to, key);
    }

    pub fn next(&self) -> Option<Time> {
        self.0.first().map(|(at, _)| *at)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<K> {
        (self.next()? <= now).then(|| self.0.pop_first())?.map(|(_, key)| key)
    }
}

/// The latest time that a machine has been told.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock(Time);

impl Clock {
    pub fn new(now: Time) -> Self {
        Self(Time::ZERO).advanced(now)
    }

    fn advanced(self, to: Time) -> Self {
        // Stopping short of the end leaves room for `now + period` to be later than `now`, so no timer spins.
        Self(self.0.max(to).min(Time::from_nanos(u64::MAX - 1)))
    }

    pub fn advance(&mut self, to: Time) -> Time {
        *self = self.advanced(to);
        self.0
    }

    pub fn now(self) -> Time {
        self.0
    }
}

/// The earliest of some deadlines.
pub(crate) fn earliest(deadlines: impl IntoIterator<Item = Option<Time>>) -> Option<Time> {
    deadlines.into_iter().flatten().min()
}
