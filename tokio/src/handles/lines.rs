//! Those who have found the machine full, and wait for room in it.
//!
//! A waiter leaves its line when it is woken, and enters again at its old place if there is still no room. So nobody holds a
//! turn, and a future that is no longer polled keeps no other waiting. One that finds room wakes the next.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

/// How long the next in line waits, if the one before it is not polled or room comes without notice.
const LAPSE: Duration = Duration::from_millis(10);

/// Each kind has a line of its own, since its work may be what makes room for another.
#[derive(Clone, Copy)]
pub(super) enum Line {
    Sends,
    Asks,
    Replies,
    Requests,
}

pub(super) struct Lines {
    /// By the numbers of their places.
    waiting: [BTreeMap<u64, Waker>; 4],
    last_place: u64,
    lapse: Pin<Box<Sleep>>,
}

impl Lines {
    pub fn new() -> Self {
        Self { waiting: Default::default(), last_place: 0, lapse: Box::pin(sleep(LAPSE)) }
    }

    /// That is so for a waiter that has been woken, and for a newcomer if nobody waits.
    pub fn is_turn_of(&self, line: Line, place: Option<u64>) -> bool {
        let waiting = &self.waiting[line as usize];
        place.map_or(waiting.is_empty(), |place| !waiting.contains_key(&place))
    }

    /// Gives the place, which for a newcomer is the last.
    pub fn enter(&mut self, line: Line, place: Option<u64>, waker: &Waker) -> u64 {
        self.last_place += 1;
        let place = place.unwrap_or(self.last_place);
        self.waiting[line as usize].insert(place, waker.clone());
        place
    }

    /// One whose turn it was passes that on.
    pub fn leave(&mut self, line: Line, place: u64) {
        let waiting = &mut self.waiting[line as usize];
        if waiting.remove(&place).is_none() {
            wake_first(waiting);
        }
    }

    /// The task calls this after each round of work.
    pub fn advance(&mut self, cx: &mut Context<'_>, has_worked: bool) {
        if has_worked {
            self.waiting.iter_mut().for_each(wake_first);
        }
        while self.waiting.iter().any(|waiting| !waiting.is_empty())
            && self.lapse.as_mut().poll(cx).is_ready()
        {
            self.waiting.iter_mut().for_each(wake_first);
            self.lapse.as_mut().reset(Instant::now() + LAPSE);
        }
    }

    pub fn wake_all(&mut self) {
        std::mem::take(&mut self.waiting).into_iter().flatten().for_each(|(_, waker)| waker.wake());
    }
}

fn wake_first(waiting: &mut BTreeMap<u64, Waker>) {
    if let Some((_, waker)) = waiting.pop_first() {
        waker.wake();
    }
}
