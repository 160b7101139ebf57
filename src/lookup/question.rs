//! A request on its way from name server to name server.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::mem;

use super::NoAnswer;
use crate::address::Address;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::Time;
use crate::transport::{Failure, RequestId};

#[derive(Debug)]
pub(super) struct Question {
    pub frame: Frame,
    /// Only such a request may be open on several servers at once.
    pub read_only: bool,
    pub deadline: Time,
    /// From when "no such topic" is believed without the other servers. The time after it is kept for what the caller
    /// does next, such as creating the topic.
    pub settle_by: Option<Time>,
    /// When to ask one more server, or to stop waiting.
    pub timer: Time,
    /// When the latest try began.
    pub asked_at: Time,
    /// The servers that are not to be asked again.
    pub tried: BTreeSet<Address>,
    /// The tries that are open, oldest first.
    pub open: Vec<RequestId>,
    pub failures: Vec<Failure>,
    /// The servers that have said that they are busy or not ready, and have not been asked since.
    pub busy: Vec<Address>,
    pub best: Best,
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
        servers: Vec<Address>,
        wait_until: Time,
    },
}

/// What a reply says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Final,
    NotNow,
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

impl Question {
    pub fn new(frame: Frame, read_only: bool, now: Time, deadline: Time) -> Self {
        Self {
            frame,
            read_only,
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

    /// Whether "no such topic" waits for servers that were too busy to agree.
    pub fn awaits_busy_servers(&self) -> bool {
        matches!(self.best, Best::NoSuchTopic { .. }) && !self.busy.is_empty()
    }

    /// Whether a further try would be for a server's failure or silence.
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
