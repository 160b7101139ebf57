//! A name server: the [`Registry`] that brokers write and clients read, behind a [`Pool`].
//!
//! Like Java's, it checks no credentials. Whoever can connect can register brokers, delete topics and change the
//! KV store, so keep it on a network that you trust.
//!
//! ```
//! use rocketmq_wire::code::ResponseCode;
//! use rocketmq_wire::frame::{Format, Frame};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//! use rocketmq_wire::namesrv::{Config, NameServer, registry::KvStore};
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
//!
//! let now = Time::ZERO;
//! let mut server = NameServer::new(Config::default(), KvStore::default(), now)?;
//! let conn = server.accept(now, "127.0.0.1:50000".parse()?)?;
//!
//! let request = Call::<GetRoute>::new(&GetRouteHeader::new("orders")).to_frame(&Format::default())?;
//! assert_eq!(server.handle_bytes(now, conn, request.as_bytes()), request.as_bytes().len());
//! let Step::Io(Io::Send { bytes, .. }) = server.poll() else { unreachable!() };
//! assert_eq!(Frame::parse(bytes)?.response_code(), Some(ResponseCode::TOPIC_NOT_EXIST));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod registry;

use registry::{KvStore, Registry};

use crate::address::Address;
use crate::machine::{Accepting, ConnId, Io, Machine, Step, Time, earliest, forward_networked};
use crate::role::Phase;
use crate::settings::{ConfigError, settings};
use crate::transport::{self, Pool, Refused};

settings! {
    /// The settings of a [`NameServer`].
    Config {
        /// The connections: how many there may be, and what each may buffer. Default: the transport's, with a
        /// `max_backlog` of 1 MiB. Settings of your own need that too, or each peer may leave 32 MiB unread.
        transport: transport::Config = transport::Config::default().max_backlog(1 << 20),
        /// The registry.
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
    pool: Pool,
    registry: Registry,
    phase: Phase,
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
        let (pool, registry) = (Pool::new(config.transport, now)?, Registry::new(config.registry, kv, now)?);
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
            match self.registry.poll() {
                Step::Do(registry::Action::Reply { conn, frame }) => {
                    self.pool.reply_or_fail(now, conn, &frame)
                }
                Step::Do(registry::Action::Save(store)) => return Step::Do(Action::Save(store)),
                Step::Note(event) => return Step::Note(Event::Registry(event)),
                Step::Io(Io::Close { conn }) => self.pool.close(now, conn),
                Step::Io(io) => return Step::Io(io),
                Step::Idle { wake: expiry } => match self.pool.poll() {
                    Step::Io(io) => return Step::Io(io),
                    Step::Note(transport::Event::Request { conn, frame }) => {
                        self.registry.handle_request(now, conn, &frame)
                    }
                    Step::Note(event) => {
                        if let transport::Event::Closed { conn, .. } = event {
                            self.registry.handle_closed(now, conn);
                        }
                        return Step::Note(Event::Transport(event));
                    }
                    Step::Idle { .. } if expiry.is_some_and(|at| at <= now) => {
                        self.registry.handle_timeout(now)
                    }
                    Step::Idle { .. } if self.phase == Phase::Closing => {
                        self.phase = Phase::Stopped;
                        return Step::Note(Event::Stopped);
                    }
                    Step::Idle { wake } => return Step::Idle { wake: earliest([wake, expiry]) },
                },
            }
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
