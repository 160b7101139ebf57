//! A request on its way from name server to name server.
//!
//! It keeps the [`Best`] answer so far, which is its outcome if no final one comes in time.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

use super::event::NoAnswer;
use crate::address::Address;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::Time;
use crate::transport::{Failure, RequestId};

#[derive(Debug)]
pub(super) struct OpenRequest {
    /// Encoded once, for all attempts.
    pub frame: Frame,
    pub effect: Effect,
    pub deadline: Time,
    /// From when "no such topic" is believed without the other servers. The time after it is kept for what the caller
    /// does next, such as creating the topic.
    pub settle_by: Option<Time>,
    /// When to ask one more server, or to stop waiting.
    pub timer: Time,
    /// When the latest attempt began.
    pub asked_at: Time,
    /// The servers that are not to be asked again.
    pub tried: BTreeSet<Address>,
    /// The attempts that are open, oldest first.
    pub open: Vec<RequestId>,
    /// Of the attempts that have ended without a reply, oldest first.
    pub failures: Vec<Failure>,
    /// The servers that have said that they are busy or not ready, and have not been asked since.
    pub busy: Vec<Address>,
    pub best: Best,
}

/// Whether it does harm for two servers to run a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// It may be open on several servers at once.
    ReadOnly,
    /// It moves on only while no server can have run it.
    Writes,
}

/// The outcome if nothing better comes. It only moves down this list.
#[derive(Debug)]
pub(super) enum Best {
    Nothing,
    /// A server has said that it is busy, or not ready.
    NotNow(Frame),
    /// Servers have said "no such topic". One that has restarted says so until the brokers register again, so the
    /// others are heard first.
    NoSuchTopic {
        reply: Frame,
        /// Those that have said so.
        servers: Vec<Address>,
        /// When to believe them without the others.
        wait_until: Time,
    },
}

/// What a reply means for the failover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// A success, or a failure that another server would only repeat.
    Final,
    /// The server is busy, or not ready.
    NotNow,
    /// Believed only when the other servers have had their say.
    NoSuchTopic,
}

impl Answer {
    pub fn of(reply: &Frame) -> Self {
        use ResponseCode as Code;
        match reply.response_code() {
            // A server that is starting up says `SYSTEM_ERROR`.
            Some(Code::SYSTEM_ERROR | Code::SYSTEM_BUSY | Code::SERVICE_NOT_AVAILABLE) => Self::NotNow,
            Some(Code::TOPIC_NOT_EXIST) => Self::NoSuchTopic,
            _ => Self::Final,
        }
    }
}

impl OpenRequest {
    pub fn new(frame: Frame, effect: Effect, now: Time, deadline: Time) -> Self {
        Self {
            frame,
            effect,
            deadline,
            settle_by: None,
            timer: now,
            asked_at: now,
            tried: BTreeSet::new(),
            open: Vec::new(),
            failures: Vec::new(),
            busy: Vec::new(),
            best: Best::Nothing,
        }
    }

    /// When it ends with what it has.
    pub fn ends_at(&self) -> Time {
        match self.best {
            Best::NoSuchTopic { wait_until, .. } => wait_until,
            Best::Nothing | Best::NotNow(_) => self.deadline,
        }
    }

    /// How long the other servers get to contradict the first "no such topic".
    pub fn time_to_confirm(&self, now: Time) -> Duration {
        let half_of_the_rest = (self.deadline - now) / 2;
        match self.settle_by {
            Some(settle_by) => half_of_the_rest.min(settle_by - now),
            None => half_of_the_rest,
        }
    }

    /// Whether a server has said "no such topic", and the others are being heard.
    pub fn is_confirming(&self) -> bool {
        matches!(self.best, Best::NoSuchTopic { .. })
    }

    /// Whether "no such topic" waits for servers that were too busy to agree.
    pub fn awaits_busy_servers(&self) -> bool {
        self.is_confirming() && !self.busy.is_empty()
    }

    /// Whether a further attempt would be for a server's failure or silence.
    pub fn is_failing_over(&self) -> bool {
        match self.best {
            Best::Nothing => !(self.open.is_empty() && self.failures.is_empty()),
            Best::NotNow(_) => true,
            Best::NoSuchTopic { .. } => false,
        }
    }

    /// Gives the best that has come.
    pub fn take_outcome(&mut self) -> Result<Frame, NoAnswer> {
        match mem::replace(&mut self.best, Best::Nothing) {
            Best::NotNow(reply) | Best::NoSuchTopic { reply, .. } => Ok(reply),
            Best::Nothing => Err(NoAnswer { failures: mem::take(&mut self.failures) }),
        }
    }
}
