//! The unfinished messages of one queue.
//!
//! A message is here from its fetch until it is finished, and only then can a commit pass it:
//!
//! ```text
//! Ready ──► InHand ──► Due ──► Settling ──► finished
//!   ▲          │                  │
//!   └─ Resting ◄──────────────────┘
//! ```
//!
//! What needs no broker skips `Due` and `Settling`. `ready`, `due` and the counts always agree with the states, since only
//! [`Messages::set_state`], [`Messages::push`] and [`Messages::finish`] change either.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use crate::basics::ById;
use crate::client::trace::Consuming;
use crate::consumer::context::Load;
use crate::consumer::delivery::{Record, Serial};
use crate::machine::{Time, earliest};
use crate::protocol::pop::PopHandle;

#[derive(Debug, Default)]
pub(super) struct Messages {
    /// Pulled ones are in the order of their offsets.
    held: ById<Serial, Held>,
    last_serial: Serial,
    bytes: usize,
    /// Those that are `Ready`, in the order of their turns.
    ready: VecDeque<Serial>,
    /// Those that are `Due`.
    due: Vec<Serial>,
    in_hand: usize,
    settling: usize,
    /// No message has a timer before this.
    next_timer: Option<Time>,
}

#[derive(Debug)]
pub(super) struct Held {
    pub record: Record,
    /// How often it has been delivered here.
    pub round: u32,
    /// If it is popped.
    pub loan: Option<Box<Loan>>,
    /// If it is in hand, and traced.
    pub trace: Option<Box<Consuming>>,
    state: State,
}

#[derive(Debug)]
pub(super) struct Loan {
    pub handle: PopHandle<'static>,
    /// `None` while a renewal is open. That will end the handle, so nothing else may use it.
    pub renew_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    InHand {
        deadline: Time,
    },
    /// It waits to be delivered again.
    Resting {
        until: Time,
    },
    /// A broker is to be told of its verdict.
    Due(Verdict),
    /// That request is open.
    Settling(Verdict),
    /// It cannot be decoded, and the group's policy keeps it unfinished.
    Stuck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::consumer) enum Verdict {
    Acknowledge,
    /// After this delay, or the usual one.
    Retry(Option<Duration>),
    DeadLetter,
    /// It was popped, and its queue is given up before it is consumed.
    GiveBack,
}

impl Held {
    pub fn state(&self) -> State {
        self.state
    }

    /// That of its latest delivery, from 1.
    pub fn attempt(&self) -> u32 {
        self.record.retries.saturating_add(self.round)
    }

    /// When its loan is to be renewed. One that is being settled needs that no more.
    pub fn renewal(&self) -> Option<Time> {
        match self.state {
            State::Due(_) | State::Settling(_) => None,
            _ => self.loan.as_ref()?.renew_at,
        }
    }

    fn timer(&self) -> Option<Time> {
        match self.state {
            State::InHand { deadline: at } | State::Resting { until: at } => {
                earliest([Some(at), self.renewal()])
            }
            _ => self.renewal(),
        }
    }
}

impl Messages {
    pub fn len(&self) -> usize {
        self.held.len()
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn in_hand(&self) -> usize {
        self.in_hand
    }

    /// Whether the application or a broker has yet to say something of any.
    pub fn is_busy(&self) -> bool {
        self.in_hand + self.settling + self.due.len() > 0
    }

    /// Whether none has left `Ready`, so that the next of an ordered queue may.
    pub fn are_all_ready(&self) -> bool {
        self.ready.len() == self.held.len()
    }

    pub fn next_ready(&self) -> Option<Serial> {
        self.ready.front().copied()
    }

    pub fn oldest(&self) -> Option<&Held> {
        self.held.first()
    }

    /// The oldest message with its deadline, if it is in hand. An ordered queue has no other there.
    pub fn oldest_in_hand(&self) -> Option<(Serial, Time)> {
        let (serial, held) = self.held.iter().next()?;
        let State::InHand { deadline } = held.state else { return None };
        Some((serial, deadline))
    }

    pub fn newest(&self) -> Option<&Held> {
        self.held.values().last()
    }

    pub fn serials(&self) -> Vec<Serial> {
        self.held.keys()
    }

    pub fn get(&self, serial: Serial) -> Option<&Held> {
        self.held.get(&serial)
    }

    pub fn due(&self) -> &[Serial] {
        &self.due
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.next_timer
    }

    pub fn push(&mut self, record: Record, loan: Option<Box<Loan>>, load: &mut Load) -> Serial {
        self.last_serial.0 += 1;
        self.bytes += record.bytes.len();
        load.messages += 1;
        load.bytes += record.bytes.len();
        let held = self
            .held
            .insert(self.last_serial, Held { record, round: 0, loan, trace: None, state: State::Ready });
        self.next_timer = earliest([self.next_timer, held.timer()]);
        self.ready.push_back(self.last_serial);
        self.last_serial
    }

    pub fn take_trace(&mut self, serial: Serial) -> Option<Consuming> {
        Some(*self.held.get_mut(&serial)?.trace.take()?)
    }

    /// Hands out a message that is `Ready`.
    pub fn start_round(&mut self, serial: Serial, deadline: Time) -> Option<&mut Held> {
        let held = self.set_state(serial, State::InHand { deadline })?;
        held.round = held.round.saturating_add(1);
        Some(held)
    }

    pub fn set_state(&mut self, serial: Serial, new: State) -> Option<&mut Held> {
        let held = self.held.get_mut(&serial)?;
        match mem::replace(&mut held.state, new) {
            State::Ready => remove_first(&mut self.ready, serial),
            State::InHand { .. } => self.in_hand -= 1,
            State::Due(_) => self.due.retain(|&due| due != serial),
            State::Settling(_) => self.settling -= 1,
            State::Resting { .. } | State::Stuck => {}
        }
        match new {
            // It is older than any that has not been delivered, and may be holding back the commit.
            State::Ready => self.ready.push_front(serial),
            State::InHand { .. } => self.in_hand += 1,
            State::Due(_) => self.due.push(serial),
            State::Settling(_) => self.settling += 1,
            State::Resting { .. } | State::Stuck => {}
        }
        self.next_timer = earliest([self.next_timer, held.timer()]);
        Some(held)
    }

    pub fn set_loan(&mut self, serial: Serial, handle: Option<PopHandle<'static>>, renew_at: Option<Time>) {
        let Some(loan) = self.held.get_mut(&serial).and_then(|held| held.loan.as_mut()) else {
            return debug_assert!(false, "only a popped message has a loan");
        };
        if let Some(handle) = handle {
            loan.handle = handle;
        }
        loan.renew_at = renew_at;
        self.next_timer = earliest([self.next_timer, renew_at]);
    }

    pub fn finish(&mut self, serial: Serial, load: &mut Load) {
        // This state is in no list and no count.
        self.set_state(serial, State::Stuck);
        let Some(held) = self.held.remove(&serial) else {
            return debug_assert!(false, "a message is finished twice");
        };
        self.bytes -= held.record.bytes.len();
        load.messages -= 1;
        load.bytes -= held.record.bytes.len();
    }

    /// Forgets all, which makes their tokens stale.
    pub fn clear(&mut self, load: &mut Load) {
        load.messages -= self.len();
        load.bytes -= self.bytes;
        *self = Self { last_serial: self.last_serial, ..Self::default() };
    }

    /// Sets `next_timer` afresh, after the timers that were due have been moved.
    pub fn review_timers(&mut self) {
        self.next_timer = earliest(self.held.values().map(Held::timer));
    }
}

/// It is mostly the very first.
fn remove_first(list: &mut VecDeque<Serial>, serial: Serial) {
    if list.front() == Some(&serial) {
        list.pop_front();
    } else {
        list.retain(|&other| other != serial);
    }
}
