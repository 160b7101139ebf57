use alloc::collections::{BTreeSet, VecDeque};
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
pub struct Timers<K> {
    /// All of these are earlier than any of `latest`.
    earlier: BTreeSet<(Time, K)>,
    /// In rising order. Deadlines that are set and ended in that order, as those of requests are, never need the tree.
    latest: VecDeque<(Time, K)>,
}

impl<K> Default for Timers<K> {
    fn default() -> Self {
        Self { earlier: BTreeSet::new(), latest: VecDeque::new() }
    }
}

impl<K: Ord + Clone> Timers<K> {
    /// Sets a deadline. Setting the same one twice sets it once.
    #[inline]
    pub fn insert(&mut self, at: Time, key: K) {
        let timer = (at, key);
        if self.latest.back().or_else(|| self.earlier.last()).is_none_or(|last| *last < timer) {
            self.latest.push_back(timer);
        } else {
            self.tree_through(&timer).insert(timer);
        }
    }

    /// Cancels a deadline, unless it has been popped.
    #[inline]
    pub fn remove(&mut self, at: Time, key: K) {
        let timer = (at, key);
        if self.latest.front() == Some(&timer) {
            self.latest.pop_front();
        } else {
            self.tree_through(&timer).remove(&timer);
        }
    }

    /// Moves the deadline whose time is kept in `slot`, or sets it again if it has been popped.
    pub fn reset(&mut self, slot: &mut Time, to: Time, key: K) {
        let from = mem::replace(slot, to);
        self.remove(from, key.clone());
        self.insert(to, key);
    }

    /// The earliest deadline, for the `wake` of [`Step::Idle`](super::Step::Idle).
    #[inline]
    pub fn next(&self) -> Option<Time> {
        let first = if self.earlier.is_empty() { self.latest.front() } else { self.earlier.first() };
        first.map(|(at, _)| *at)
    }

    /// Takes out the earliest deadline, if it has come.
    #[inline]
    pub fn pop_due(&mut self, now: Time) -> Option<K> {
        if self.next()? > now {
            return None;
        }
        self.earlier.pop_first().or_else(|| self.latest.pop_front()).map(|(_, key)| key)
    }

    /// The tree, once it has every deadline up to this one. None moves twice, so this adds no more than a constant.
    fn tree_through(&mut self, timer: &(Time, K)) -> &mut BTreeSet<(Time, K)> {
        while self.latest.front().is_some_and(|first| first <= timer) {
            self.earlier.extend(self.latest.pop_front());
        }
        &mut self.earlier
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
    #[inline]
    pub fn advance(&mut self, to: Time) -> Time {
        self.0 = to.min(Self::LAST).max(self.0);
        self.0
    }

    /// The time of the latest input.
    pub fn now(self) -> Time {
        self.0
    }
}

/// The earliest of some deadlines. `None` is no deadline.
#[inline]
pub fn earliest(deadlines: impl IntoIterator<Item = Option<Time>>) -> Option<Time> {
    let mut earliest = None;
    for deadline in deadlines {
        if let Some(at) = deadline
            && earliest.is_none_or(|earliest| at < earliest)
        {
            earliest = deadline;
        }
    }
    earliest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_behave_as_an_ordered_set() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut timers = Timers::default();
        let mut model = BTreeSet::new();
        for step in 0..20_000 {
            let now = Time::from_nanos(step / 2);
            let at = Time::from_nanos(step / 2 + random.u64(..8));
            let key = random.u8(..2);
            match random.u8(..4) {
                0 | 1 => {
                    timers.insert(at, key);
                    model.insert((at, key));
                }
                2 => {
                    timers.remove(at, key);
                    model.remove(&(at, key));
                }
                _ => {
                    while let Some(&(_, key)) = model.first().filter(|(at, _)| *at <= now) {
                        assert_eq!(timers.pop_due(now), Some(key));
                        model.pop_first();
                    }
                    assert_eq!(timers.pop_due(now), None);
                }
            }
            assert_eq!(timers.next(), model.first().map(|(at, _)| *at));
        }
    }
}
