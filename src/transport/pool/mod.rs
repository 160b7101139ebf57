//! The table of connections.
//!
//! A connection is `Connecting` and then `Open`, or is `Accepted`. It leaves the table when it ends, and its id is
//! never used again, so an input for an id that is not there is merely late.
//!
//! These hold between inputs:
//!
//! - `by_address` has exactly the connections that this side has made and has not retired.
//! - Every request in `pending` is in its connection's `requests`, and has a timer. Whatever takes it out of
//!   `pending` queues its one outcome.
//! - A retired connection has an open request.
//! - `buffered` is the sum of the connections' `counted`, and is within the cap.

mod buffers;
mod requests;
mod sockets;

use alloc::collections::{BTreeMap, VecDeque};
use core::convert::Infallible;

use super::connection::{Connection, State};
use super::pending::Pending;
use super::{CloseReason, Config, Event, FailureKind, Refused, RequestId, Stats};
use crate::address::Address;
use crate::basics::ById;
use crate::frame::Frame;
use crate::machine::{Accepting, Clock, ConnId, ConnIds, Io, Machine, Step, Time, Timers, earliest};
use crate::protocol::Traits;
use crate::settings::ConfigError;

/// From so many queued bytes a connection writes, though more of its requests wait to be answered.
const FLUSH_LEN: usize = 64 << 10;

/// A table of connections, and the requests that are open on them.
///
/// - There is one connection for each address, opened on demand. Requests share it, also while it is connecting.
/// - A reply is matched by its connection and opaque. Every accepted request ends exactly once, at the latest on
///   the first input whose time reaches its deadline.
/// - A request that gets `GO_AWAY` is sent once more, on a new connection. The old one closes when it is drained.
/// - Peers' requests are reported in turn, one from each connection. When a connection ends, those that only read
///   are dropped, since nobody can be answered.
/// - An accepted connection may start with a header of the PROXY protocol, which is passed over.
/// - Everything that queues has a cap: see [`Config`].
#[doc(alias = "NettyRemotingClient", alias = "NettyRemotingServer")]
#[derive(Debug)]
pub struct Pool {
    config: Config,
    clock: Clock,
    stats: Stats,
    is_shut_down: bool,

    conn_ids: ConnIds,
    connections: ById<ConnId, Connection>,
    by_address: BTreeMap<Address, ConnId>,
    connection_timers: Timers<ConnId>,
    /// The bytes that peers make this side hold, over all connections.
    buffered: usize,

    pending: ById<RequestId, Pending>,
    /// The requests, open or not yet polled, that a machine built on this pool counts against a cap of its own.
    exempt: ById<RequestId, ()>,
    last_request: u64,
    last_opaque: i32,
    deadlines: Timers<RequestId>,

    /// Connects and closes for the driver.
    io: VecDeque<Io>,
    events: VecDeque<Event>,
    /// How many of the events are outcomes. Each counts against `max_requests` until it is polled.
    unpolled_outcomes: usize,
    /// How many are closes. Each counts against `max_connections` until it is polled.
    unpolled_closes: usize,
    /// The connections that may have requests to report, in the order of their turns.
    turns: VecDeque<ConnId>,
    /// The connection whose request was the last thing polled.
    just_served: Option<ConnId>,
    /// The connections that may have frames for the driver. One may be there twice, or have none by its turn.
    writable: VecDeque<ConnId>,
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
            is_shut_down: false,
            conn_ids: ConnIds::ALL,
            connections: ById::default(),
            by_address: BTreeMap::new(),
            connection_timers: Timers::default(),
            buffered: 0,
            pending: ById::default(),
            exempt: ById::default(),
            last_request: 0,
            last_opaque: 0,
            deadlines: Timers::default(),
            io: VecDeque::new(),
            events: VecDeque::new(),
            unpolled_outcomes: 0,
            unpolled_closes: 0,
            turns: VecDeque::new(),
            just_served: None,
            writable: VecDeque::new(),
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
        self.input(now, |pool| {
            for conn in pool.connections.keys() {
                if pool.peer(conn) == Some(peer) {
                    pool.hang_up(conn, CloseReason::Requested);
                }
            }
        });
    }

    /// Closes the connection to an address once its open requests have ended. A new request opens another.
    pub fn drain(&mut self, now: Time, address: &Address) {
        self.input(now, |pool| {
            let Some(&conn) = pool.by_address.get(address) else { return };
            if pool.connections.get(&conn).is_some_and(|connection| connection.requests.is_empty()) {
                pool.hang_up(conn, CloseReason::Requested);
            } else {
                pool.retire(conn);
            }
        });
    }

    /// Cancels every request and closes every connection. Poll to the end afterwards; new commands are refused.
    pub fn shutdown(&mut self, now: Time) {
        self.input(now, |pool| {
            pool.is_shut_down = true;
            for id in pool.pending.keys() {
                pool.fail(id, FailureKind::Cancelled);
            }
            for conn in pool.connections.keys() {
                pool.hang_up(conn, CloseReason::Requested);
            }
        });
    }

    /// The connection that a request to this address would use, if it is open.
    pub fn connection_to(&self, address: &Address) -> Option<ConnId> {
        let conn = *self.by_address.get(address)?;
        (self.state(conn) == Some(State::Open)).then_some(conn)
    }

    /// The other end of a connection that has not ended.
    pub fn peer(&self, conn: ConnId) -> Option<&Address> {
        self.connections.get(&conn).map(|connection| &connection.peer)
    }

    /// Like [`peer`](Self::peer), for the request that has just been polled. Its connection may have ended.
    pub(crate) fn sender_of_request(&self, conn: ConnId) -> Option<&Address> {
        self.peer(conn).or_else(|| {
            // The end is reported right after the connection's last requests.
            self.events.iter().find_map(|event| match event {
                Event::Closed { conn: closed, peer, .. } if *closed == conn => Some(peer),
                _ => None,
            })
        })
    }

    /// Counts of requests, bytes and connections since the pool was made.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// For a machine that has other connections too. The pool must not have had any.
    pub(crate) fn set_conn_ids(&mut self, ids: ConnIds) {
        debug_assert_eq!(self.stats.connections, 0);
        self.conn_ids = ids;
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    fn state(&self, conn: ConnId) -> Option<State> {
        self.connections.get(&conn).map(|connection| connection.state)
    }

    /// Applies an input, and then the timers that are due.
    fn input<T>(&mut self, now: Time, apply: impl FnOnce(&mut Self) -> T) -> T {
        let now = self.clock.advance(now);
        let result = apply(self);
        if self.wake().is_some_and(|wake| wake <= now) {
            self.run_timers();
        }
        debug_assert!(self.buffered <= self.config.buffer_cap());
        result
    }

    #[inline]
    fn wake(&self) -> Option<Time> {
        earliest([self.connection_timers.next(), self.deadlines.next()])
    }

    fn run_timers(&mut self) {
        while let Some(at) = self.wake().filter(|wake| *wake <= self.now()) {
            // At the same time a connection's comes first, since "connecting timed out" says more than "no answer".
            if let Some(conn) = self.connection_timers.pop_due(at) {
                self.check_connection(conn);
            } else if let Some(id) = self.deadlines.pop_due(at) {
                self.expire(id);
            }
        }
    }

    fn dial(&mut self, to: &Address) -> Result<ConnId, Refused> {
        if let Some(&conn) = self.by_address.get(to) {
            return Ok(conn);
        }
        let conn = self.add(to.clone(), State::Connecting)?;
        self.by_address.insert(to.clone(), conn);
        self.io.push_back(Io::Connect { conn, to: to.clone() });
        Ok(conn)
    }

    fn add(&mut self, peer: Address, state: State) -> Result<ConnId, Refused> {
        if self.is_shut_down {
            return Err(Refused::ShutDown);
        }
        let counted = self.connections.len() + self.unpolled_closes;
        Refused::at_cap(counted, self.config.max_connections, "max_connections")?;
        self.stats.connections += 1;
        let conn = self.conn_ids.issue();
        let now = self.now();
        let timer = match state {
            State::Connecting => now + self.config.connect_timeout,
            State::Open | State::Accepted => now + self.config.idle_timeout,
        };
        self.connection_timers.insert(timer, conn);
        self.connections.insert(conn, Connection::new(peer, state, now, timer));
        Ok(conn)
    }

    fn check_connection(&mut self, conn: ConnId) {
        let now = self.now();
        let Some(connection) = self.connections.get_mut(&conn) else {
            return debug_assert!(false, "a timer has outlived its connection");
        };
        // A connection that waits for a reply is not idle.
        let idle_since = if connection.requests.is_empty() { connection.last_active } else { now };
        let idle_at = idle_since + self.config.idle_timeout;
        if connection.state == State::Connecting {
            self.hang_up(conn, CloseReason::ConnectTimedOut);
        } else if idle_at <= now {
            self.hang_up(conn, CloseReason::Idle);
        } else {
            self.connection_timers.reset(&mut connection.timer, idle_at, conn);
        }
    }

    /// Lets the next request to the same address open a new connection. This one must have an open request.
    fn retire(&mut self, conn: ConnId) {
        if let Some(connection) = self.connections.get_mut(&conn)
            && connection.state != State::Accepted
            && !connection.is_retired
        {
            debug_assert!(!connection.requests.is_empty(), "nothing would close the connection");
            connection.is_retired = true;
            self.by_address.remove(&connection.peer);
        }
    }

    /// Ends a connection from this side, unless it has ended.
    fn hang_up(&mut self, conn: ConnId, reason: CloseReason) {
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

    /// Takes a connection out of the table, and fails its requests.
    fn remove(&mut self, conn: ConnId, reason: CloseReason) {
        let Some(mut connection) = self.connections.remove(&conn) else {
            return debug_assert!(false, "a connection ends twice");
        };
        if connection.state != State::Accepted && !connection.is_retired {
            self.by_address.remove(&connection.peer);
        }
        self.buffered -= connection.counted;
        self.connection_timers.remove(connection.timer, conn);
        // A peer may send a request for its effect, and leave at once.
        while let Some(frame) = connection.inbound.pop() {
            if !only_asks(&frame) {
                self.events.push_back(Event::Request { conn, frame });
            }
        }
        self.events.push_back(Event::Closed { conn, peer: connection.peer, reason: reason.clone() });
        self.unpolled_closes += 1;
        for &id in connection.requests.values() {
            self.fail(id, FailureKind::Closed(reason.clone()));
        }
    }

    fn next_event(&mut self) -> Option<Event> {
        let event = self.events.pop_front()?;
        match &event {
            Event::Ended { id, .. } | Event::Written { id, .. } => {
                self.unpolled_outcomes -= 1;
                self.exempt.remove(id);
            }
            Event::Closed { .. } => self.unpolled_closes -= 1,
            _ => {}
        }
        Some(event)
    }

    /// Puts a connection in line, if it has requests to report.
    fn await_turn(&mut self, conn: ConnId) {
        if let Some(connection) = self.connections.get_mut(&conn)
            && !connection.inbound.is_empty()
            && !connection.awaits_turn
        {
            connection.awaits_turn = true;
            self.turns.push_back(conn);
        }
    }

    /// One request of the connection whose turn it is.
    fn next_inbound(&mut self) -> Option<Event> {
        while let Some(conn) = self.turns.pop_front() {
            let Some(connection) = self.connections.get_mut(&conn) else { continue };
            connection.awaits_turn = false;
            // A client that does not read its replies holds up only itself. Writing puts it back in line.
            if connection.state == State::Accepted && connection.writer.backlog() >= self.config.max_backlog {
                continue;
            }
            let Some(frame) = connection.inbound.pop() else { continue };
            self.recount(conn);
            self.await_turn(conn);
            self.just_served = Some(conn);
            return Some(Event::Request { conn, frame });
        }
        None
    }

    /// The replies of the connection that has just been served, if waiting would gain them nothing.
    fn next_flush(&mut self) -> Option<Io> {
        let conn = self.just_served.take()?;
        let connection = self.connections.get(&conn)?;
        let has_more_coming = !connection.inbound.is_empty() && connection.writer.queued() < FLUSH_LEN;
        if has_more_coming { None } else { self.take_batch(conn) }
    }

    fn next_send(&mut self) -> Option<Io> {
        while let Some(conn) = self.writable.pop_front() {
            if let Some(send) = self.take_batch(conn) {
                return Some(send);
            }
        }
        None
    }

    fn take_batch(&mut self, conn: ConnId) -> Option<Io> {
        let now = self.now();
        let connection = self.connections.get_mut(&conn).filter(|it| it.state != State::Connecting)?;
        let bytes = connection.writer.take_batch(|id| match self.pending.get_mut(&id) {
            Some(pending) => pending.sent_at = Some(now),
            None => debug_assert!(false, "a request that has ended is still queued"),
        })?;
        if connection.writer.queued() > 0 {
            self.writable.push_back(conn);
        }
        Some(Io::Send { conn, bytes })
    }
}

/// Whether a request is good for nothing but its reply.
fn only_asks(request: &Frame) -> bool {
    let is_read_only = request.request_code().is_some_and(|code| Traits::of_code(code).read_only);
    is_read_only && !request.flags().is_oneway()
}

impl Machine for Pool {
    type Action = Infallible;
    type Event = Event;

    fn poll(&mut self) -> Step<Infallible, Event> {
        if let Some(io) = self.io.pop_front() {
            return Step::Io(io);
        }
        if let Some(event) = self.next_event() {
            return Step::Note(event);
        }
        if let Some(send) = self.next_flush() {
            return Step::Io(send);
        }
        if let Some(request) = self.next_inbound() {
            return Step::Note(request);
        }
        // Sends come last, so that what the caller does about the events goes out with them.
        match self.next_send() {
            Some(send) => Step::Io(send),
            None => Step::Idle { wake: self.wake() },
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.input(now, |_| ());
    }
}

impl Accepting for Pool {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        self.accept(now, peer)
    }
}
