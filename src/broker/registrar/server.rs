//! What one name server has been sent, and what is due for it.
//!
//! These hold:
//!
//! - At most one request is open, heartbeats aside. What falls due meanwhile merges in [`Due`].
//! - The parts of a full registration go in order with nothing between them, and a failure drops the rest.
//! - An increment goes only to a server that is [`Link::Current`]. Any other might lack the rest of the table.

use alloc::collections::{BTreeSet, VecDeque};
use core::mem;

use super::bodies::{Bodies, Part, Source};
use super::task::TaskId;
use crate::basics::Text;

#[derive(Debug)]
pub(super) struct Server {
    pub due: Due,
    pub open: Option<Open>,
    /// The heartbeat that has not been written yet. No other is sent until it has.
    pub heartbeat: Option<TaskId>,
    /// Whether its last answer to a registration named a master, and that is not in doubt.
    pub names_master: bool,
    /// Whether a cap has kept its last registration from being sent.
    pub is_held_back: bool,
    link: Link,
    /// The parts of the full registration under way that are still to go.
    parts: VecDeque<Part>,
}

/// What a server is to be sent. Each field makes those below it needless.
#[derive(Debug, Default)]
pub(super) struct Due {
    /// The whole table.
    pub everything: bool,
    /// The topics that have changed.
    pub topics: BTreeSet<Text>,
    /// A comparison of versions.
    pub comparison: bool,
}

/// The request whose outcome a server's next must wait for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    pub id: TaskId,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Of the whole table. Mostly it is the only part.
    FirstPart,
    LaterPart,
    /// Only the topics that have changed.
    Increment,
    Comparison,
    Unregistration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Link {
    Down,
    /// It is connected, and may have restarted or missed a change.
    Up,
    /// It has been sent every change that is not due, over its present connection.
    Current,
}

/// The request that a server is to get.
pub(super) enum Next {
    Register(Kind, Part),
    Compare,
}

impl Server {
    /// One that knows nothing yet.
    pub fn new() -> Self {
        Self {
            due: Due { everything: true, ..Due::default() },
            open: None,
            heartbeat: None,
            names_master: false,
            is_held_back: false,
            link: Link::Down,
            parts: VecDeque::new(),
        }
    }

    pub fn is_connected(&self) -> bool {
        self.link != Link::Down
    }

    pub fn has_parts_left(&self) -> bool {
        !self.parts.is_empty()
    }

    /// It may have restarted, so it needs the whole table.
    pub fn on_connected(&mut self) {
        // A first part that is open has been waiting for this very connection.
        if self.open.is_none_or(|open| open.kind != Kind::FirstPart) {
            self.due.everything = true;
        }
        if self.link == Link::Down {
            self.link = Link::Up;
        }
    }

    pub fn on_disconnected(&mut self) {
        self.link = Link::Down;
    }

    /// An increment, or the last part of the table, has been taken.
    pub fn on_registered(&mut self, names_master: bool) {
        debug_assert!(self.parts.is_empty());
        self.names_master = names_master;
        if self.link == Link::Up {
            self.link = Link::Current;
        }
    }

    pub fn on_registration_failed(&mut self, kind: Kind) {
        self.parts.clear();
        if self.link == Link::Current {
            self.link = Link::Up;
        }
        // A whole table that has failed waits for the next round, or a server that is down would be asked without pause.
        if kind == Kind::Increment {
            self.due.everything = true;
        }
    }

    /// Takes what is to be sent now: nothing, while a request is open.
    pub fn take_next(&mut self, bodies: &mut Bodies, source: &Source<'_>) -> Option<Next> {
        if self.open.is_some() {
            return None;
        }
        if let Some(part) = self.parts.pop_front() {
            return Some(Next::Register(Kind::LaterPart, part));
        }
        let due = mem::take(&mut self.due);
        if !due.everything && due.topics.is_empty() {
            return due.comparison.then_some(Next::Compare);
        }
        if !due.everything
            && self.link == Link::Current
            && let Some(part) = bodies.increment(source, due.topics)
        {
            return Some(Next::Register(Kind::Increment, part));
        }
        self.parts = bodies.full(source).into();
        debug_assert!(self.has_parts_left(), "even an empty table has one part");
        self.parts.pop_front().map(|part| Next::Register(Kind::FirstPart, part))
    }
}
