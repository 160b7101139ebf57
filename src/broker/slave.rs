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

use core::time::Duration;

use super::bounds::{self, Figures};
use super::error::RequestError;
use super::sync::{self, Fetch, SlaveSync};
use crate::address::Address;
use crate::basics::Text;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::ha::follower::{self, Append, Follower};
use crate::machine::{Machine, Refused, Step, Time, earliest};
use crate::settings::ConfigError;
use crate::transport::{Failure, FailureKind, Pool, RequestId};

/// How long the follower waits for the bounds, unless its settings say.
const BOUNDS_TIMEOUT: Duration = Duration::from_secs(10);
/// A Java broker opens its HA port a little before its main one.
const BOUNDS_RETRY_WAIT: Duration = Duration::from_secs(1);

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
    trust: Trust,
    /// Whether a connection to the master's main port has opened since this master was named.
    has_connected: bool,
}

/// Whether the follower's proof also holds for the master at the other end of the connection for tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trust {
    Undoubted,
    /// That connection has opened since the comparison began, so the master may have restarted.
    Doubted,
}

/// How far the request for bounds of this round is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bounds {
    /// To be asked for from this time on, if the follower awaits them or the master is doubted.
    Due(Time),
    /// It is open, or has been answered.
    Asked,
}

pub(super) enum Action {
    Append(Append),
    /// Send this, and give its outcome to [`Slave::handle_outcome`].
    Send(SlaveRequest),
}

/// A request to the master's main port.
#[derive(Debug)]
pub(crate) enum SlaveRequest {
    Bounds { master: Address, round: u64, timeout: Duration, needs_new_connection: bool },
    Table(Fetch),
}

pub(super) enum Event {
    Follower(follower::Event),
    Sync(sync::Event),
}

impl SlaveRequest {
    pub fn send(&self, now: Time, pool: &mut Pool) -> Result<RequestId, Refused> {
        match self {
            Self::Table(fetch) => fetch.send(now, pool),
            Self::Bounds { master, timeout, needs_new_connection, .. } => {
                // The old connection may be half open, and the follower goes on if no answer comes.
                if *needs_new_connection {
                    pool.drain(now, master);
                }
                Ok(pool.request(now, master, bounds::request(), *timeout)?.id())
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
            trust: Trust::Undoubted,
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
            self.trust = Trust::Doubted;
            self.start_round(now);
        }
        self.has_connected = true;
    }

    pub fn handle_outcome(
        &mut self,
        now: Time,
        request: &SlaveRequest,
        outcome: Result<Frame, RequestError>,
    ) {
        match request {
            SlaveRequest::Table(fetch) => {
                // A pause drops the fetches that are open, and with them this outcome.
                self.pace_tables(now);
                self.sync.handle_outcome(now, fetch, outcome);
            }
            SlaveRequest::Bounds { round, .. } => {
                // An answer from an earlier round may be from before the master restarted.
                if *round == self.round {
                    self.on_bounds_outcome(now, outcome);
                }
            }
        }
    }

    fn on_bounds_outcome(&mut self, now: Time, outcome: Result<Frame, RequestError>) {
        match outcome {
            Ok(reply) if reply.response_code() != Some(ResponseCode::SYSTEM_BUSY) => {
                self.on_figures(now, bounds::read(&reply).unwrap_or_default());
            }
            // A master that will not say when it started must prove itself again.
            Err(RequestError::NoReply(Failure { kind: FailureKind::TimedOut, .. }))
                if self.trust == Trust::Doubted =>
            {
                self.on_figures(now, Figures::default());
            }
            _ => self.bounds = Bounds::Due(now + BOUNDS_RETRY_WAIT),
        }
    }

    fn on_figures(&mut self, now: Time, figures: Figures) {
        if self.follower.awaits_bounds() {
            self.boot = figures.boot;
            self.follower.handle_bounds(now, figures.log);
        } else if figures.boot.is_some() && figures.boot == self.boot {
            self.trust = Trust::Undoubted;
        } else if self.trust == Trust::Doubted && self.follower.has_reported() {
            self.follower.reconnect(now);
        }
    }

    /// Has the bounds asked for at once, and makes the answer to any earlier request stale.
    fn start_round(&mut self, now: Time) {
        self.round += 1;
        self.bounds = Bounds::Due(now);
    }

    fn needs_figures(&self) -> bool {
        self.follower.awaits_bounds() || (self.trust == Trust::Doubted && self.follower.has_reported())
    }

    /// `now` is the time of the latest input.
    pub fn poll(&mut self, now: Time) -> Step<Action, Event> {
        let follower_wake = match self.follower.poll() {
            Step::Io(io) => return Step::Io(io),
            Step::Do(append) => return Step::Do(Action::Append(append)),
            Step::Note(event) => {
                if event == follower::Event::Connected {
                    self.start_round(now);
                    self.boot = None;
                    self.trust = Trust::Undoubted;
                }
                return Step::Note(Event::Follower(event));
            }
            Step::Idle { wake } => wake,
        };

        let mut ask_again_at = None;
        if self.needs_figures()
            && let Bounds::Due(at) = self.bounds
            && let Some(master) = self.sync.master().cloned()
        {
            if at <= now {
                self.bounds = Bounds::Asked;
                // The request outlasts the wait for it, or its end would have the connection replaced just then.
                let timeout = self.bounds_timeout.saturating_mul(2);
                let needs_new_connection = self.trust == Trust::Undoubted;
                let request =
                    SlaveRequest::Bounds { master, round: self.round, timeout, needs_new_connection };
                return Step::Do(Action::Send(request));
            }
            ask_again_at = Some(at);
        }

        self.pace_tables(now);
        match self.sync.poll() {
            Step::Io(io) => Step::Io(io),
            Step::Do(fetch) => Step::Do(Action::Send(SlaveRequest::Table(fetch))),
            Step::Note(event) => Step::Note(Event::Sync(event)),
            Step::Idle { wake } => Step::Idle { wake: earliest([follower_wake, ask_again_at, wake]) },
        }
    }

    pub fn handle_timeout(&mut self, now: Time) {
        self.follower.handle_timeout(now);
        self.pace_tables(now);
        self.sync.handle_timeout(now);
    }

    /// Lets tables be fetched exactly while the master needs no proof, or has one that is not in doubt.
    fn pace_tables(&mut self, now: Time) {
        if self.follower.is_empty() || (self.follower.is_copying() && self.trust == Trust::Undoubted) {
            self.sync.resume(now);
        } else {
            self.sync.pause();
        }
    }
}
