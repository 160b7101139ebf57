use alloc::collections::BTreeSet;
use core::mem;

use super::Time;

/// Deadlines in order, each with a key that says what it is for.
///
/// Whoever sets one remembers its time, and needs that to move or cancel it. Keys with the same time are due in their
/// own order, so a machine does the same in every run.
///
/// ```
/// use rocketmq_wire::machine::{Time, Timers};
///
/// let mut timers = Timers::default();
/// timers.insert(Time::from_millis(500), "retry");
/// assert_eq!(timers.next(), Some(Time::from_millis(500)));
/// assert_eq!(timers.pop_due(Time::from_millis(499)), None);
/// assert_eq!(timers.pop_due(Time::from_millis(500)), Some("retry"));
/// ```
#[derive(Clone, Debug)]
pub struct Timers<K>(BTreeSet<(Time, K)>);

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}

impl<K: Ord + Clone> Timers<K> {
    /// Sets a deadline. Setting the same one twice sets it once.
    pub fn insert(&mut self, at: Time, key: K) {
        self.0.insert((at, key));
    }

    /// Cancels a deadline, unless it has been popped.
    pub fn remove(&mut self, at: Time, key: K) {
        self.0.remove(&(at, key));
    }

    /// Moves the deadline whose time is kept in `slot`, or sets it again if it has been popped.
    pub fn reset(&mut self, slot: &mut Time, to: Time, key: K) {
        let from = mem::replace(slot, to);
        self.remove(from, key.clone());
        self.insert(to, key);
    }

    /// The earliest deadline, for the `wake` of [`Step::Idle`](super::Step::Idle).
    pub fn next(&self) -> Option<Time> {
        self.0.first().map(|(at, _)| *at)
    }

    /// Takes out the earliest deadline, if it has come.
    pub fn pop_due(&mut self, now: Time) -> Option<K> {
        if self.next()? > now {
            return None;
        }
        self.0.pop_first().map(|(_, key)| key)
    }
}

/// The latest time that a machine has been told. It never goes back.
#[derive(Clone, Copy, Debug)]
pub struct Clock(Time);

impl Clock {
    /// Stopping short of the end leaves room for `now + period` to be later than `now`, so no timer spins.
    const LAST: Time = Time::from_nanos(u64::MAX - 1);

    /// Starts at the time that the machine is made.
    pub fn new(now: Time) -> Self {
        Self(now.min(Self::LAST))
    }

    /// Takes the time of an input, and gives the time to act on.
    pub fn advance(&mut self, to: Time) -> Time {
        self.0 = to.clamp(self.0, Self::LAST);
        self.0
    }

    /// The time of the latest input.
    pub fn now(self) -> Time {
        self.0
    }
}

/// The earliest of some deadlines. `None` is no deadline.
pub fn earliest(deadlines: impl IntoIterator<Item = Option<Time>>) -> Option<Time> {
    deadlines.into_iter().flatten().min()
}
