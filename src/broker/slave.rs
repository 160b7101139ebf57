//! A broker as a slave: it copies a master's log and tables, once that master has proved to be the same.
//!
//! The proof is the [`Follower`]'s, and each new connection to the master's log starts it again:
//!
//! 1. The master is asked for its log's bounds, over a fresh connection.
//! 2. The follower compares the end of its log with the master's.
//! 3. While it copies, tables are fetched. A log that is empty needs no proof, so then they are fetched at once.
//!
//! A master that restarts loses both connections, but this side may notice only one, or still be reading the other.
//! So when the connection for tables is made anew, they are paused and the master is asked when it started. Unless it
//! names the same time as at step 1, the proof starts again.

use alloc::collections::BTreeMap;
use alloc::string::ToString;
use core::ops::Range;
use core::time::Duration;

use super::RequestError;
use super::sync::{self, Fetch, SlaveSync};
use crate::address::Address;
use crate::basics::Text;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::ha::follower::{self, Append, Follower};
use crate::machine::{Machine, Step, Time, earliest};
use crate::protocol::stats::GetRuntimeInfo;
use crate::protocol::{Call, Received, Reply, Request};
use crate::settings::ConfigError;
use crate::transport::{Failure, FailureKind, Pool, Refused, RequestId};

const BOUNDS_TIMEOUT: Duration = Duration::from_secs(10);
/// A Java broker opens its HA port a little before its main one.
const BOUNDS_RETRY_WAIT: Duration = Duration::from_secs(1);

/// A field that marks a slave's question about bounds. A [`Broker`](super::Broker) answers that by itself, and leaves
/// other requests for its figures to its caller. Java's ignores the field.
const BOUNDS_ONLY: &str = "logBoundsOnly";
const START_KEY: &str = "commitLogMinOffset";
const END_KEY: &str = "commitLogMaxOffset";
const BOOT_KEY: &str = "bootTimestamp";

#[derive(Debug)]
pub(super) struct Slave {
    pub follower: Follower,
    pub sync: SlaveSync,
    bounds_timeout: Duration,
    bounds: Bounds,
    /// Counts the occasions to ask for the bounds, which tells a stale answer.
    round: u64,
    /// When the master that has the proof started, if it has said.
    boot: Option<Text>,
    /// Whether a connection to the master's main port has opened since the comparison began.
    is_doubted: bool,
    /// Whether any has opened since this master was named.
    has_connected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bounds {
    /// To be asked for from this time on, if the follower awaits them or the master is doubted.
    Due(Time),
    Asked,
}

pub(super) enum Action {
    Append(Append),
    /// Send this, and give its outcome to [`Slave::handle_outcome`].
    Ask(Question),
}

#[derive(Debug)]
pub(crate) enum Question {
    Bounds { master: Address, round: u64, timeout: Duration, needs_new_connection: bool },
    Table(Fetch),
}

pub(super) enum Event {
    Follower(follower::Event),
    Sync(sync::Event),
}

impl Question {
    pub fn send(&self, now: Time, pool: &mut Pool) -> Result<RequestId, Refused> {
        match self {
            Self::Table(fetch) => fetch.send(now, pool),
            Self::Bounds { master, timeout, needs_new_connection, .. } => {
                // The old connection may be half open, and the follower goes on if no answer comes.
                if *needs_new_connection {
                    pool.drain(now, master);
                }
                let call = Call::<GetRuntimeInfo>::new(&()).extra_fields(&[(BOUNDS_ONLY, "true")]);
                Ok(pool.request(now, master, call, *timeout)?.id())
            }
        }
    }
}

impl Slave {
    pub fn new(
        follower: follower::Config,
        sync: sync::Config,
        log_end: u64,
        now: Time,
    ) -> Result<Self, ConfigError> {
        let bounds_timeout = follower.bounds_timeout.unwrap_or(BOUNDS_TIMEOUT);
        Ok(Self {
            sync: SlaveSync::new(sync, now)?,
            follower: Follower::new(follower.bounds_timeout(bounds_timeout), log_end, now)?,
            bounds_timeout,
            bounds: Bounds::Due(now),
            round: 0,
            boot: None,
            is_doubted: false,
            has_connected: false,
        })
    }

    /// A registration's answer without an HA address leaves the stream from the same master alone.
    pub fn follow(&mut self, now: Time, master: &Address, master_ha: Option<&Address>) {
        let is_new = self.sync.master() != Some(master);
        if is_new || master_ha.is_some() {
            self.follower.set_master(now, master_ha.cloned());
        }
        if is_new {
            // The old master's proof must not vouch for the new one's tables, even if they share an HA address.
            if self.follower.has_reported() {
                self.follower.reconnect(now);
            }
            self.has_connected = false;
            self.pace_tables(now);
            self.sync.set_master(now, Some(master.clone()));
        }
    }

    pub fn stop(&mut self, now: Time) {
        self.sync.set_master(now, None);
        self.follower.set_master(now, None);
    }

    /// A connection of the pool has opened.
    pub fn handle_connected(&mut self, now: Time, peer: &Address) {
        if self.sync.master() != Some(peer) {
            return;
        }
        // An empty slave makes its first two connections side by side, and either may open first.
        let is_first_of_empty = self.follower.is_empty() && !self.has_connected;
        if self.follower.has_reported() && !is_first_of_empty {
            self.is_doubted = true;
            self.round += 1;
            self.bounds = Bounds::Due(now);
        }
        self.has_connected = true;
    }

    pub fn handle_outcome(&mut self, now: Time, question: &Question, outcome: Result<Frame, RequestError>) {
        match question {
            Question::Table(fetch) => {
                // A pause drops the fetches that are open, and with them this outcome.
                self.pace_tables(now);
                self.sync.handle_outcome(now, fetch, outcome);
            }
            Question::Bounds { round, .. } if *round != self.round => {}
            Question::Bounds { .. } => match outcome {
                Ok(reply) if reply.response_code() != Some(ResponseCode::SYSTEM_BUSY) => {
                    self.on_figures(now, read_figures(&reply).unwrap_or_default());
                }
                Err(RequestError::NoReply(Failure { kind: FailureKind::TimedOut, .. }))
                    if self.is_doubted =>
                {
                    self.on_figures(now, Figures::new());
                }
                _ => self.bounds = Bounds::Due(now + BOUNDS_RETRY_WAIT),
            },
        }
    }

    fn on_figures(&mut self, now: Time, mut figures: Figures) {
        let boot = figures.remove(BOOT_KEY);
        if self.follower.awaits_bounds() {
            self.boot = boot;
            self.follower.handle_bounds(now, read_bounds(&figures));
        } else if boot.is_some() && boot == self.boot {
            self.is_doubted = false;
        } else if self.is_doubted && self.follower.has_reported() {
            self.follower.reconnect(now);
        }
    }

    /// `now` is the time of the latest input.
    pub fn poll(&mut self, now: Time) -> Step<Action, Event> {
        let follower = match self.follower.poll() {
            Step::Io(io) => return Step::Io(io),
            Step::Do(append) => return Step::Do(Action::Append(append)),
            Step::Note(event) => {
                if event == follower::Event::Connected {
                    self.round += 1;
                    self.bounds = Bounds::Due(now);
                    self.boot = None;
                    self.is_doubted = false;
                }
                return Step::Note(Event::Follower(event));
            }
            Step::Idle { wake } => wake,
        };

        let mut ask_again_at = None;
        if (self.follower.awaits_bounds() || (self.is_doubted && self.follower.has_reported()))
            && let Bounds::Due(at) = self.bounds
            && let Some(master) = self.sync.master().cloned()
        {
            if at <= now {
                self.bounds = Bounds::Asked;
                // The request outlasts the wait for it, or its end would have the connection replaced just then.
                let timeout = self.bounds_timeout.saturating_mul(2);
                let needs_new_connection = !self.is_doubted;
                let question = Question::Bounds { master, round: self.round, timeout, needs_new_connection };
                return Step::Do(Action::Ask(question));
            }
            ask_again_at = Some(at);
        }

        self.pace_tables(now);
        match self.sync.poll() {
            Step::Io(io) => Step::Io(io),
            Step::Do(fetch) => Step::Do(Action::Ask(Question::Table(fetch))),
            Step::Note(event) => Step::Note(Event::Sync(event)),
            Step::Idle { wake } => Step::Idle { wake: earliest([follower, ask_again_at, wake]) },
        }
    }

    pub fn handle_timeout(&mut self, now: Time) {
        self.follower.handle_timeout(now);
        self.pace_tables(now);
        self.sync.handle_timeout(now);
    }

    fn pace_tables(&mut self, now: Time) {
        if self.follower.is_empty() || (self.follower.is_copying() && !self.is_doubted) {
            self.sync.resume(now);
        } else {
            self.sync.pause();
        }
    }
}

/// What a broker says of itself. One that is not Apache's may lack any figure, or refuse.
type Figures = BTreeMap<Text, Text>;

fn read_figures(reply: &Frame) -> Option<Figures> {
    Some(Reply::<GetRuntimeInfo>::read(reply).ok()?.body().ok()?.table)
}

fn read_bounds(figures: &Figures) -> Option<Range<u64>> {
    // The start of a log that has no file is -1.
    let offset = |key: &str| figures.get(key)?.parse::<i64>().ok().map(|offset| offset.max(0) as u64);
    Some(offset(START_KEY)?..offset(END_KEY)?)
}

/// The master's side: the reply, if this is a slave's question about bounds.
pub(super) fn answer_bounds(request: &Frame, log: &Range<u64>) -> Option<Frame> {
    if request.request_code() != Some(GetRuntimeInfo::CODE) || request.field(BOUNDS_ONLY).is_none() {
        return None;
    }
    let mut figures = <GetRuntimeInfo as Request>::ReplyBody::default();
    figures.table.insert(START_KEY.into(), log.start.to_string().into());
    figures.table.insert(END_KEY.into(), log.end.to_string().into());
    Received::<GetRuntimeInfo>::read(request).ok()?.answer(&(), &figures).ok()
}
