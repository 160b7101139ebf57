//! Passing requests from the pool to the registry, and replies back.
//!
//! The server goes through each [`Phase`] once, in order. These hold:
//!
//! - The pool is shut down exactly when the phase is not `Running`.
//! - The registry gets a request only when all that it had to say is polled, so replies pile up only in the pool,
//!   which caps them.
//! - The registry hears of every connection that ends, since brokers are removed with theirs.

use super::registry::{self, KvStore, Registry};
use crate::address::Address;
use crate::machine::{Accepting, ConnId, Io, Machine, Refused, Step, Time, earliest, forward_networked};
use crate::settings::{ConfigError, settings};
use crate::transport::{self, Pool};

settings! {
    /// The settings of a [`NameServer`].
    Config {
        /// The connections: how many there may be, and what each may buffer. Default: the transport's, with a
        /// `max_backlog` of 1 MiB. Settings of your own need that too, or each peer may leave 32 MiB unread.
        transport: transport::Config = transport::Config::default().max_backlog(1 << 20),
        /// When brokers expire, what routes show, and the caps on what is kept.
        registry: registry::Config = registry::Config::default(),
    }
}

/// A whole name server, less its listening socket.
///
/// A peer that sends rubbish loses its own connection. One that does not read its replies is not read either, and
/// holds up no one.
#[doc(alias = "NamesrvController")]
#[derive(Debug)]
pub struct NameServer {
    /// It also keeps the server's time.
    pool: Pool,
    registry: Registry,
    phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Running,
    /// The pool is shut down, and its closes are still to be polled.
    Closing,
    /// [`Event::Stopped`] has been reported.
    Stopped,
}

/// Work other than on sockets that a [`NameServer`] needs done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Keep this snapshot of the KV store in place of the last, and then call [`NameServer::handle_saved`]. To keep
    /// nothing, call that at once.
    Save(KvStore),
}

/// What a [`NameServer`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A broker has come or gone.
    Registry(registry::Event),
    /// A connection has ended.
    Transport(transport::Event),
    /// The shutdown is complete. Poll until idle, and drop the server.
    Stopped,
}

impl NameServer {
    /// Starts without brokers, and with a KV store that may be empty.
    ///
    /// # Errors
    ///
    /// If a period or cap is zero.
    pub fn new(config: Config, kv: KvStore, now: Time) -> Result<Self, ConfigError> {
        let pool = Pool::new(config.transport, now)?;
        let registry = Registry::new(config.registry, kv, now)?;
        Ok(Self { pool, registry, phase: Phase::Running })
    }

    /// Takes in a connection that the driver has accepted.
    ///
    /// # Errors
    ///
    /// At the cap on connections, or after a shutdown. The driver then closes it.
    pub fn accept(&mut self, now: Time, peer: Address) -> Result<ConnId, Refused> {
        self.pool.accept(now, peer)
    }

    /// An [`Action::Save`] has ended. Only now are the changes in it acknowledged, or refused with the cause.
    pub fn handle_saved(&mut self, now: Time, result: Result<(), &str>) {
        self.pool.handle_timeout(now);
        self.registry.handle_saved(now, result);
    }

    /// Closes every connection. Drive the server until [`Event::Stopped`].
    pub fn shutdown(&mut self, now: Time) {
        if self.phase == Phase::Running {
            self.pool.shutdown(now);
            self.phase = Phase::Closing;
        }
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.pool.now()
    }

    /// What the server knows.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The counters of its connections.
    pub fn stats(&self) -> transport::Stats {
        self.pool.stats()
    }
}

impl Machine for NameServer {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        let now = self.pool.now();
        loop {
            let next_expiry = match self.registry.poll() {
                Step::Do(registry::Action::Reply { conn, frame }) => {
                    self.pool.reply_or_fail(now, conn, &frame);
                    continue;
                }
                Step::Do(registry::Action::Save(store)) => return Step::Do(Action::Save(store)),
                // The pool must forget the connection too, and then asks for the close itself.
                Step::Io(Io::Close { conn }) => {
                    self.pool.close(now, conn);
                    continue;
                }
                Step::Io(io) => return Step::Io(io),
                Step::Note(event) => return Step::Note(Event::Registry(event)),
                Step::Idle { wake } => wake,
            };

            let pool_wake = match self.pool.poll() {
                Step::Io(io) => return Step::Io(io),
                Step::Note(transport::Event::Request { conn, frame, .. }) => {
                    self.registry.handle_request(now, conn, &frame);
                    continue;
                }
                Step::Note(event) => {
                    if let transport::Event::Closed { conn, .. } = event {
                        self.registry.handle_closed(now, conn);
                    }
                    return Step::Note(Event::Transport(event));
                }
                Step::Idle { wake } => wake,
            };

            if next_expiry.is_some_and(|at| at <= now) {
                self.registry.handle_timeout(now);
                continue;
            }
            debug_assert_eq!(self.pool.is_shut_down(), self.phase != Phase::Running);
            if self.phase == Phase::Closing {
                self.phase = Phase::Stopped;
                return Step::Note(Event::Stopped);
            }
            return Step::Idle { wake: earliest([pool_wake, next_expiry]) };
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.pool.handle_timeout(now);
    }
}

forward_networked!(NameServer, pool);

impl Accepting for NameServer {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        self.accept(now, peer)
    }
}
