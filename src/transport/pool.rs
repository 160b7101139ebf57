//! The table of connections.

use alloc::collections::{BTreeSet, VecDeque};
use core::convert::Infallible;

use super::connection::{Connection, State};
use super::requests::Pending;
use super::{CloseReason, Config, Event, FailureKind, Refused, RequestId, Stats};
use crate::address::Address;
use crate::machine::{ById, Clock, ConfigError, ConnId, Io, Lane, Machine, Step, Table, Time, Timers};

/// A table of connections, and the requests that are open on them.
///
/// - There is one connection for each address, opened on demand. Requests share it, also while it is connecting.
/// - A reply is matched by its connection and opaque. Every accepted request ends exactly once, at the latest on
///   the first input whose time reaches its deadline.
/// - A request that gets `GO_AWAY` is sent once more, on a new connection. The old one closes when it is drained.
/// - Everything that queues has a cap: see [`Config`].
#[doc(alias = "NettyRemotingClient", alias = "NettyRemotingServer")]
#[derive(Debug)]
pub struct Pool {
    pub(super) config: Config,
    pub(super) clock: Clock,
    pub(super) stats: Stats,
    pub(super) connections: ById<ConnId, Connection>,
    pub(super) by_address: Table<Address, ConnId>,
    pub(super) pending: ById<RequestId, Pending>,
    /// The requests, open or not yet polled, that a machine built on this pool counts against a cap of its own.
    pub(super) exempt: ById<RequestId, ()>,
    pub(super) timers: Timers<Timer>,
    pub(super) last_request: u64,
    pub(super) last_opaque: i32,
    pub(super) shut_down: bool,
    io: VecDeque<Io>,
    pub(super) events: VecDeque<Event>,
    /// How many of the events are outcomes, and how many are closes. Both hold their slot until they are polled.
    pub(super) unpolled_outcomes: usize,
    unpolled_closes: usize,
    /// Connections that may have requests to report, and connections that may have frames to send.
    pub(super) readable: BTreeSet<ConnId>,
    pub(super) writable: BTreeSet<ConnId>,
}

/// At the same time a connection's comes first, since "connecting timed out" says more than "no answer".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Connection(ConnId),
    Request(RequestId),
}

impl Pool {
    /// An empty pool.
    ///
    /// # Errors
    ///
    /// If a period or cap is zero.
    pub fn new(config: Config, now: Time) -> Result<Self, ConfigError> {
        config.check()?;
        Ok(Self {
            config,
            clock: Clock::new(now),
            stats: Stats::default(),
            connections: ById::default(),
            by_address: Table::default(),
            pending: ById::default(),
            exempt: ById::default(),
            timers: Timers::default(),
            last_request: 0,
            last_opaque: 0,
            shut_down: false,
            io: VecDeque::new(),
            events: VecDeque::new(),
            unpolled_outcomes: 0,
            unpolled_closes: 0,
            readable: BTreeSet::new(),
            writable: BTreeSet::new(),
        })
    }

    /// Opens the connection to an address before it is needed, unless there is one.
    ///
    /// # Errors
    ///
    /// At the cap on connections, or after a shutdown.
    pub fn connect(&mut self, now: Time, to: &Address) -> Result<ConnId, Refused> {
        self.input(now, |pool| pool.dial(to))
    }

    /// Takes in a connection that the driver has accepted. If this is refused, the driver closes it.
    ///
    /// # Errors
    ///
    /// At the cap on connections, or after a shutdown.
    pub fn accept(&mut self, now: Time, peer: Address) -> Result<ConnId, Refused> {
        self.input(now, |pool| pool.add(peer, State::Accepted))
    }

    /// Closes a connection. Its requests fail, and what is unwritten is dropped.
    pub fn close(&mut self, now: Time, conn: ConnId) {
        self.input(now, |pool| pool.hang_up(conn, CloseReason::Requested));
    }

    /// Closes every connection to or from an address, those that are draining too.
    pub fn disconnect(&mut self, now: Time, peer: &Address) {
        self.input(now, |pool| pool.hang_up_all(|connection| connection.peer == *peer));
    }

    /// Closes the connection to an address once its open requests have ended. A new request opens another.
    pub fn drain(&mut self, now: Time, address: &Address) {
        self.input(now, |pool| match pool.by_address.get(address).copied() {
            Some(conn) if pool.connections.get(&conn).is_some_and(|it| !it.requests.is_empty()) => {
                pool.retire(conn)
            }
            Some(conn) => pool.hang_up(conn, CloseReason::Requested),
            None => {}
        });
    }

    /// Cancels every request and closes every connection. Poll to the end afterwards; new wishes are refused.
    pub fn shutdown(&mut self, now: Time) {
        self.input(now, |pool| {
            pool.shut_down = true;
            for id in pool.pending.keys() {
                pool.fail(id, FailureKind::Cancelled);
            }
            pool.hang_up_all(|_| true);
        });
    }

    /// The connection that a request to this address would use, if it is open.
    pub fn connection_to(&self, address: &Address) -> Option<ConnId> {
        self.by_address.get(address).copied().filter(|conn| self.state(*conn) == Some(State::Open))
    }

    /// The other end of a connection that has not ended.
    pub fn peer(&self, conn: ConnId) -> Option<&Address> {
        self.connections.get(&conn).map(|connection| &connection.peer)
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// The time of the latest input.
    pub(crate) fn now(&self) -> Time {
        self.clock.now()
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.shut_down
    }

    pub(super) fn state(&self, conn: ConnId) -> Option<State> {
        self.connections.get(&conn).map(|connection| connection.state)
    }

    /// Applies an input, and then the timers that are due.
    pub(super) fn input<T>(&mut self, now: Time, apply: impl FnOnce(&mut Self) -> T) -> T {
        let now = self.clock.advance(now);
        let result = apply(self);
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Connection(conn) => self.check_connection(conn),
                Timer::Request(id) => self.expire(id),
            }
        }
        result
    }

    pub(super) fn dial(&mut self, to: &Address) -> Result<ConnId, Refused> {
        if let Some(&conn) = self.by_address.get(to) {
            return Ok(conn);
        }
        let conn = self.add(to.clone(), State::Connecting)?;
        self.by_address.insert(to.clone(), conn);
        self.io.push_back(Io::Connect { conn, to: to.clone() });
        Ok(conn)
    }

    fn add(&mut self, peer: Address, state: State) -> Result<ConnId, Refused> {
        if self.shut_down {
            return Err(Refused::ShutDown);
        }
        Refused::at_cap(
            self.connections.len() + self.unpolled_closes,
            self.config.max_connections,
            "max_connections",
        )?;
        self.stats.connections += 1;
        let (conn, now) = (Lane::Pool.conn(self.stats.connections), self.now());
        let wait =
            if state == State::Connecting { self.config.connect_timeout } else { self.config.idle_timeout };
        self.timers.insert(now + wait, Timer::Connection(conn));
        self.connections.insert(conn, Connection::new(peer, state, now, now + wait));
        Ok(conn)
    }

    fn check_connection(&mut self, conn: ConnId) {
        let Some(connection) = self.connections.get_mut(&conn) else { return };
        let now = self.clock.now();
        let last_active = if connection.requests.is_empty() { connection.last_active } else { now };
        let idle_at = last_active + self.config.idle_timeout;
        match connection.state {
            State::Connecting => self.hang_up(conn, CloseReason::ConnectTimedOut),
            _ if idle_at <= now => self.hang_up(conn, CloseReason::Idle),
            _ => self.timers.reset(&mut connection.timer, idle_at, Timer::Connection(conn)),
        }
    }

    /// Lets the next request to the same address open a new connection.
    pub(super) fn retire(&mut self, conn: ConnId) {
        if let Some(connection) = self.connections.get_mut(&conn).filter(|it| it.state == State::Open) {
            connection.state = State::Draining;
            self.by_address.remove(&connection.peer);
        }
    }

    fn hang_up_all(&mut self, which: impl Fn(&Connection) -> bool) {
        for conn in self.connections.keys() {
            if self.connections.get(&conn).is_some_and(&which) {
                self.hang_up(conn, CloseReason::Requested);
            }
        }
    }

    /// Ends a connection from this side.
    pub(super) fn hang_up(&mut self, conn: ConnId, reason: CloseReason) {
        let Some(state) = self.state(conn) else { return };
        // A connect that the driver has not heard of is withdrawn, so nothing goes to a peer that has been dropped.
        let is_its_connect = |io: &Io| matches!(io, Io::Connect { conn: queued, .. } if *queued == conn);
        if state == State::Connecting
            && let Some(at) = self.io.iter().position(is_its_connect)
        {
            self.io.remove(at);
        } else {
            self.io.push_back(Io::Close { conn });
        }
        self.remove(conn, reason);
    }

    pub(super) fn remove(&mut self, conn: ConnId, reason: CloseReason) {
        let Some(connection) = self.connections.remove(&conn) else { return };
        if matches!(connection.state, State::Connecting | State::Open) {
            self.by_address.remove(&connection.peer);
        }
        self.timers.remove(connection.timer, Timer::Connection(conn));
        // A peer may send a oneway request and leave at once.
        self.events.extend(connection.inbound.into_iter().map(|frame| Event::Request { conn, frame }));
        self.events.push_back(Event::Closed { conn, peer: connection.peer, reason: reason.clone() });
        self.unpolled_closes += 1;
        connection.requests.values().for_each(|&id| self.fail(id, FailureKind::Closed(reason.clone())));
    }

    fn next_event(&mut self) -> Option<Event> {
        let event = self.events.pop_front()?;
        if let Event::Ended { id, .. } | Event::Written { id, .. } = &event {
            self.unpolled_outcomes -= 1;
            self.exempt.remove(id);
        }
        self.unpolled_closes -= usize::from(matches!(event, Event::Closed { .. }));
        Some(event)
    }

    fn next_inbound(&mut self) -> Option<Event> {
        loop {
            let conn = *self.readable.first()?;
            // A client that does not read its replies waits, and so holds up only itself.
            let may_answer =
                |it: &&mut Connection| it.state != State::Accepted || it.backlog() < self.config.max_backlog;
            match self.connections.get_mut(&conn).filter(may_answer).and_then(|it| it.inbound.pop_front()) {
                Some(frame) => return Some(Event::Request { conn, frame }),
                None => self.readable.remove(&conn),
            };
        }
    }

    fn next_send(&mut self) -> Option<Io> {
        let now = self.now();
        loop {
            let conn = self.writable.pop_first()?;
            let Some(connection) = self.connections.get_mut(&conn) else { continue };
            let mark_sent = |id| self.pending.get_mut(&id).is_some_and(Pending::mark_sent);
            if let Some(bytes) = connection.take_batch(now, mark_sent) {
                self.writable.extend(connection.has_queued().then_some(conn));
                return Some(Io::Send { conn, bytes });
            }
        }
    }
}

impl Machine for Pool {
    type Action = Infallible;
    type Event = Event;

    fn poll(&mut self) -> Step<Infallible, Event> {
        if let Some(io) = self.io.pop_front() {
            Step::Io(io)
        } else if let Some(event) = self.next_event().or_else(|| self.next_inbound()) {
            Step::Note(event)
        } else {
            // Sends come last, so that what the caller does about the events goes out with them.
            self.next_send().map_or(Step::Idle { wake: self.timers.next() }, Step::Io)
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.input(now, |_| ());
    }
}
