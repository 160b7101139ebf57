//! Asking any name server: [`discovery`](crate::discovery) over [`transport`], with failover.
//!
//! ```
//! use rocketmq_wire::lookup::{Config, Event, Lookup};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
//!
//! let now = Time::ZERO;
//! let mut lookup = Lookup::new(Config::default(), Default::default(), "a:9876;b:9876".parse()?, now, 7)?;
//! let ticket = lookup.request(now, Call::<GetRoute>::new(&GetRouteHeader::new("orders")))?;
//!
//! let outcome = loop {
//!     match lookup.poll() {
//!         Step::Io(Io::Connect { conn, .. }) => lookup.handle_closed(now, conn, "refused"),
//!         Step::Note(Event::Ended { id, outcome, .. }) if id == ticket.id() => break outcome,
//!         _ => {} // A real driver also sends, closes, reads and sleeps.
//!     }
//! };
//! // With an answer, `ticket.reply(&frame)?.body()?` would be the route.
//! assert_eq!(outcome.unwrap_err().failures.len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod failover;
mod outcome;
mod question;

use alloc::collections::VecDeque;
use core::convert::Infallible;
use core::time::Duration;

pub use outcome::{Event, NoAnswer};
use question::Question;

use crate::address::{Address, AddressList, ListChange};
use crate::basics::ById;
use crate::discovery::NameServers;
use crate::machine::{Machine, Step, Time, Timers, earliest, forward_networked};
use crate::protocol::{Call, Request, Untyped};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::{self, CloseReason, Pool, Refused, RequestId, Ticket};

settings! {
    /// The settings of a [`Lookup`]. No period or cap may be zero.
    Config {
        /// How long a request may take, on all servers together. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// After how much silence the next server is asked as well. It is less where the time left would not
        /// cover the servers left. Default: 500 ms.
        patience: Duration = Duration::from_millis(500),
        /// How often to connect to the servers that are not connected, or `None` to connect only on demand.
        /// Default: 3 s.
        scan_interval: Option<Duration> = Some(Duration::from_secs(3)),
        /// How many requests may be open, or ended and not yet polled. Each keeps its frame. Default: 131,072,
        /// which is more than a client has topics.
        max_lookups: usize = 131_072,
    }
}

/// Asks whichever name server answers.
///
/// A request goes to the chosen server. A [read-only](Request::READ_ONLY) one moves on to the next at once if the
/// connection is refused or lost, or the server says that it is busy or not ready; and after
/// [some silence](Config::patience). Earlier tries stay open, and the first answer wins. So while any listed
/// server is healthy, no lookup fails.
///
/// "No such topic" is the answer only when the other servers agree, cannot be reached, or have been silent or busy for half
/// of the time that was left. Those that are known to have failed get only the usual patience.
///
/// Otherwise each server is asked once, or twice if its connection is cut. "Busy" or "not ready" is the outcome only if
/// nothing better comes.
///
/// Any other request moves on only while no server can have run it.
#[derive(Debug)]
pub struct Lookup {
    config: Config,
    pool: Pool,
    servers: NameServers,
    questions: ById<RequestId, Question>,
    /// The question that each of the pool's requests belongs to, and its server.
    tries: ById<RequestId, (RequestId, Address)>,
    timers: Timers<RequestId>,
    next_scan: Option<Time>,
    ended: VecDeque<Event>,
    failovers: u64,
}

impl Lookup {
    /// Starts with a list of name servers. If it is empty, requests wait for one until their deadlines.
    ///
    /// `seed` decides the order of the servers. Give each process another, so that the load spreads.
    ///
    /// # Errors
    ///
    /// If a period or cap is zero.
    pub fn new(
        config: Config,
        transport: transport::Config,
        servers: AddressList,
        now: Time,
        seed: u64,
    ) -> Result<Self, ConfigError> {
        refuse_zero!(config => timeout, patience, max_lookups);
        ConfigError::unless(
            config.scan_interval != Some(Duration::ZERO),
            "scan_interval",
            "must not be zero",
        )?;
        let pool = Pool::new(transport, now)?;
        Ok(Self {
            next_scan: config.scan_interval.map(|_| pool.now()),
            config,
            pool,
            servers: NameServers::new(servers, seed),
            questions: ById::default(),
            tries: ById::default(),
            timers: Timers::default(),
            ended: VecDeque::new(),
            failovers: 0,
        })
    }

    /// Asks a name server. The outcome is an [`Event::Ended`].
    ///
    /// # Errors
    ///
    /// If the request cannot be encoded, too many are open, or the machine is shut down.
    pub fn request<R: Request>(&mut self, now: Time, call: Call<'_, R>) -> Result<Ticket<R>, Refused> {
        self.request_within(now, call, self.config.timeout)
    }

    /// Like [`request`](Self::request), with a timeout of its own.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    pub fn request_within<R: Request>(
        &mut self,
        now: Time,
        call: Call<'_, R>,
        timeout: Duration,
    ) -> Result<Ticket<R>, Refused> {
        call.untyped(|call| self.request_untyped(now, &call, timeout)).map(Ticket::new)
    }

    pub(crate) fn request_untyped(
        &mut self,
        now: Time,
        call: &Untyped<'_>,
        timeout: Duration,
    ) -> Result<RequestId, Refused> {
        self.pool.handle_timeout(now);
        if self.pool.is_shut_down() {
            return Err(Refused::ShutDown);
        }
        Refused::at_cap(self.questions.len() + self.ended.len(), self.config.max_lookups, "max_lookups")?;
        let frame = self.pool.encode(call)?;
        Ok(self.ask(frame, call.read_only, timeout))
    }

    /// Ends a request as cancelled, unless it has ended. It may also be one that was made through the pool.
    pub fn cancel(&mut self, now: Time, id: RequestId) {
        self.pool.cancel(now, id);
        self.abandon(id);
    }

    /// Replaces the list of name servers, unless the new one is empty or differs only in order.
    ///
    /// Servers that have left are closed, and what they were asked goes to others.
    pub fn set_servers(&mut self, now: Time, list: AddressList) -> ListChange {
        self.pool.handle_timeout(now);
        let change = self.servers.update(list);
        change.removed.iter().for_each(|gone| self.pool.disconnect(now, gone));
        for server in change.added.iter().filter(|server| self.pool.connection_to(server).is_some()) {
            self.servers.note_connected(server);
        }
        if !change.added.is_empty() {
            self.next_scan = self.next_scan.map(|_| self.pool.now());
            self.reconsider_all();
        }
        change
    }

    /// The list, and what is known of each server.
    pub fn servers(&self) -> &NameServers {
        &self.servers
    }

    /// The name server that a request would go to first.
    pub fn choose(&mut self) -> Option<Address> {
        self.servers.choose()
    }

    /// Has the next request go to the server whose turn this is, since the chosen one may know less than the others.
    pub(crate) fn take_turn(&mut self, turn: usize) {
        self.servers.take_turn(turn);
    }

    /// Has a request that has just been made wait no longer than this for servers to agree with "no such topic".
    pub(crate) fn settle_by(&mut self, id: RequestId, at: Time) {
        if let Some(question) = self.questions.get_mut(&id) {
            question.settle_by = Some(at);
        }
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.config.timeout
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.pool.now()
    }

    /// The connections.
    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// The connections, to talk to brokers through the same driver. Outcomes come as [`Event::Transport`].
    ///
    /// Poll the lookup, never its pool.
    pub fn pool_mut(&mut self) -> &mut Pool {
        &mut self.pool
    }

    /// How often a request has moved on to a further try.
    pub fn failovers(&self) -> u64 {
        self.failovers
    }

    /// Ends every request and closes every connection. Poll to the end afterwards; new wishes are refused.
    pub fn shutdown(&mut self, now: Time) {
        self.pool.shutdown(now);
        self.reconsider_all();
    }

    /// Runs one timer that is due, and says whether there was one.
    fn run_timer(&mut self) -> bool {
        let now = self.pool.now();
        if let Some(id) = self.timers.pop_due(now) {
            self.on_timer(id);
        } else if self.next_scan.is_some_and(|at| at <= now) {
            self.next_scan =
                self.config.scan_interval.filter(|_| !self.pool.is_shut_down()).map(|every| now + every);
            // At the cap on connections a server stays unknown until the next scan.
            self.servers.list().iter().for_each(|server| _ = self.pool.connect(now, server));
        } else {
            return false;
        }
        true
    }

    /// Learns from an event of the pool, and gives it back unless it was about a try.
    fn absorb(&mut self, event: transport::Event) -> Option<transport::Event> {
        match event {
            transport::Event::Ended { id, outcome } if self.tries.contains(&id) => {
                self.on_outcome(id, outcome);
                return None;
            }
            transport::Event::Connected { ref peer, .. } => self.servers.note_connected(peer),
            transport::Event::Closed { ref peer, ref reason, .. }
                if self.pool.connection_to(peer).is_none() =>
            {
                if reason.is_fault() {
                    self.servers.note_unreachable(peer);
                } else {
                    self.servers.note_closed(peer);
                    // A server that did no wrong need not wait for the next scan to count as available again.
                    if *reason != CloseReason::Requested
                        && self.next_scan.is_some()
                        && self.servers.contains(peer)
                    {
                        _ = self.pool.connect(self.pool.now(), peer);
                    }
                }
            }
            _ => {}
        }
        Some(event)
    }
}

impl Machine for Lookup {
    type Action = Infallible;
    type Event = Event;

    fn poll(&mut self) -> Step<Infallible, Event> {
        loop {
            if let Some(event) = self.ended.pop_front() {
                return Step::Note(event);
            }
            match self.pool.poll() {
                Step::Io(io) => return Step::Io(io),
                Step::Note(event) => {
                    if let Some(event) = self.absorb(event) {
                        return Step::Note(Event::Transport(event));
                    }
                }
                // Timers wait until the pool is drained, so that an answer that has come in time counts.
                Step::Idle { wake } => {
                    if !self.run_timer() {
                        let scan = self.next_scan.filter(|_| !self.pool.is_shut_down());
                        return Step::Idle { wake: earliest([wake, self.timers.next(), scan]) };
                    }
                }
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.pool.handle_timeout(now);
    }
}

forward_networked!(Lookup, pool);
