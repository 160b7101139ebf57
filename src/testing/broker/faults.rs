//! Being slow and failing, on a test's orders.
//!
//! A fault is in the list until it is used up. Each request is hit by at most one delay and one other fault: the
//! oldest of each kind that is for its code.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use super::MemoryBroker;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::Frame;
use crate::machine::{ConnId, Time};

/// Something for a [`MemoryBroker`] to do wrong: to every request and for good, unless it is narrowed.
///
/// ```
/// use rocketmq_wire::code::{RequestCode, ResponseCode};
/// use rocketmq_wire::testing::{Cluster, Fault};
///
/// let mut cluster = Cluster::default();
/// let busy_twice = Fault::answer(ResponseCode::SYSTEM_BUSY).on(RequestCode::PULL_MESSAGE).times(2);
/// cluster.broker_mut("broker-a")?.inject(busy_twice);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Fault {
    effect: Effect,
    code: Option<RequestCode>,
    times: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    Delay(Duration),
    Fail(Failing),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failing {
    Answer(ResponseCode),
    DropRequest,
    DropReply,
}

impl Fault {
    /// The request is served as usual, and its reply goes so much later.
    pub fn delay(delay: Duration) -> Self {
        Self::new(Effect::Delay(delay))
    }

    /// The request is not served, and gets this code.
    pub fn answer(code: ResponseCode) -> Self {
        Self::new(Effect::Fail(Failing::Answer(code)))
    }

    /// The request is neither served nor answered.
    pub fn drop_request() -> Self {
        Self::new(Effect::Fail(Failing::DropRequest))
    }

    /// The request is served, but not answered.
    pub fn drop_reply() -> Self {
        Self::new(Effect::Fail(Failing::DropReply))
    }

    /// Only for requests with this code.
    pub fn on(self, code: RequestCode) -> Self {
        Self { code: Some(code), ..self }
    }

    /// Only for so many requests.
    pub fn times(self, times: u32) -> Self {
        Self { times: Some(times), ..self }
    }

    fn new(effect: Effect) -> Self {
        Self { effect, code: None, times: None }
    }
}

impl MemoryBroker {
    /// Adds a fault, for requests that come from now on. A request is hit by the oldest delay that is for it, and by
    /// the oldest other fault.
    pub fn inject(&mut self, fault: Fault) {
        if fault.times != Some(0) {
            self.faults.0.push(fault);
        }
    }

    /// Removes all faults. Replies that are already delayed stay so.
    pub fn heal(&mut self) {
        self.faults.0.clear();
    }
}

#[derive(Debug, Default)]
pub(super) struct Faults(Vec<Fault>);

impl Faults {
    pub fn take_delay(&mut self, code: RequestCode) -> Duration {
        match self.take(code, |effect| matches!(effect, Effect::Delay(_))) {
            Some(Effect::Delay(delay)) => delay,
            _ => Duration::ZERO,
        }
    }

    pub fn take_failing(&mut self, code: RequestCode) -> Option<Failing> {
        match self.take(code, |effect| matches!(effect, Effect::Fail(_))) {
            Some(Effect::Fail(failing)) => Some(failing),
            _ => None,
        }
    }

    fn take(&mut self, code: RequestCode, is_of_kind: fn(Effect) -> bool) -> Option<Effect> {
        let applies = |fault: &Fault| is_of_kind(fault.effect) && fault.code.is_none_or(|only| only == code);
        let index = self.0.iter().position(applies)?;
        let effect = self.0[index].effect;
        match &mut self.0[index].times {
            Some(1) => _ = self.0.remove(index),
            Some(times) => *times -= 1,
            None => {}
        }
        Some(effect)
    }
}

/// Delayed replies, by their time and then in the order that they were made.
#[derive(Debug, Default)]
pub(super) struct LateReplies {
    replies: BTreeMap<(Time, u64), (ConnId, Frame)>,
    pushed: u64,
}

impl LateReplies {
    pub fn len(&self) -> usize {
        self.replies.len()
    }

    pub fn push(&mut self, due_at: Time, conn: ConnId, reply: Frame) {
        self.pushed += 1;
        self.replies.insert((due_at, self.pushed), (conn, reply));
    }

    pub fn next_due(&self) -> Option<Time> {
        self.replies.first_key_value().map(|((due_at, _), _)| *due_at)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<(ConnId, Frame)> {
        if self.next_due()? > now {
            return None;
        }
        self.replies.pop_first().map(|(_, reply)| reply)
    }
}
