//! Wiring a pool to the [`Failover`], and keeping the name servers connected.
//!
//! The pool is shared: some of its requests are attempts of the failover, and the rest are the caller's. These hold:
//!
//! - The end of an attempt goes to the failover and no further. Every other event of the pool reaches the caller.
//! - Timers run only when the pool is drained, so an answer that has come in time counts.

use core::convert::Infallible;
use core::time::Duration;

use super::config::Config;
use super::event::Event;
use super::failover::Failover;
use super::request::Effect;
use crate::address::{Address, AddressList, ListChange};
use crate::discovery::NameServers;
use crate::machine::{Machine, Refused, Step, Time, earliest, forward_networked};
use crate::protocol::{Call, Request, Untyped};
use crate::settings::ConfigError;
use crate::transport::{self, CloseReason, Pool, RequestId, Ticket};

/// Asks whichever name server answers.
///
/// A request goes to the chosen server. A [read-only](Request::READ_ONLY) one moves on to the next at once if the
/// connection is refused or lost, or the server says that it is busy or not ready; and after
/// [some silence](Config::patience). Earlier attempts stay open, and the first answer wins. So while any listed
/// server is healthy, no lookup fails.
///
/// "No such topic" is the answer only when the other servers agree, cannot be reached, or have been silent or busy for half
/// of the time that was left. Those that are known to have failed get only the hedge delay.
///
/// Otherwise each server is asked once, or twice if its connection is cut. "Busy" or "not ready" is the outcome only if
/// nothing better comes.
///
/// Any other request moves on only while no server can have run it.
#[derive(Debug)]
pub struct Lookup {
    config: Config,
    /// It also keeps the lookup's time.
    pool: Pool,
    failover: Failover,
    /// When to connect to the servers that are not connected. There is none if the scan is off.
    next_scan: Option<Time>,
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
        config.check()?;
        let pool = Pool::new(transport, now)?;
        let failover = Failover::new(NameServers::new(servers, seed), config.patience);
        let next_scan = config.scan_interval.is_some().then_some(pool.now());
        Ok(Self { config, pool, failover, next_scan })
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
        Refused::at_cap(self.failover.len(), self.config.max_lookups, "max_lookups")?;
        let frame = self.pool.encode(call)?;
        let effect = if call.read_only { Effect::ReadOnly } else { Effect::Writes };
        Ok(self.failover.start(&mut self.pool, frame, effect, timeout))
    }

    /// Ends a request as cancelled, unless it has ended. It may also be one that was made through the pool.
    pub fn cancel(&mut self, now: Time, id: RequestId) {
        self.pool.cancel(now, id);
        self.failover.cancel(&mut self.pool, id);
    }

    /// Replaces the list of name servers, unless the new one is empty or differs only in order.
    ///
    /// Servers that have left are closed, and what they were asked goes to others.
    pub fn set_servers(&mut self, now: Time, list: AddressList) -> ListChange {
        self.pool.handle_timeout(now);
        let change = self.failover.servers.update(list);
        for gone in &change.removed {
            self.pool.disconnect(now, gone);
        }
        for server in &change.added {
            if self.pool.connection_to(server).is_some() {
                self.failover.servers.note_connected(server);
            }
        }
        if !change.added.is_empty() {
            if self.next_scan.is_some() {
                self.next_scan = Some(self.pool.now());
            }
            self.failover.reconsider_all(&mut self.pool);
        }
        change
    }

    /// The list, and what is known of each server.
    pub fn servers(&self) -> &NameServers {
        &self.failover.servers
    }

    /// The name server that a request would go to first.
    pub fn choose(&mut self) -> Option<Address> {
        self.failover.servers.choose()
    }

    /// Has the next request go to the server whose turn this is, since the chosen one may know less than the others.
    pub(crate) fn take_turn(&mut self, turn: usize) {
        self.failover.servers.take_turn(turn);
    }

    /// Has a request that has just been made wait no longer than this for servers to agree with "no such topic".
    pub(crate) fn settle_by(&mut self, id: RequestId, at: Time) {
        self.failover.settle_by(id, at);
    }

    /// How long a request may take that names no timeout of its own.
    pub(crate) fn timeout(&self) -> Duration {
        self.config.timeout
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.pool.now()
    }

    /// The connections, with their counters.
    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// The connections, to talk to brokers through the same driver. Outcomes come as [`Event::Transport`].
    ///
    /// Poll the lookup, never its pool.
    pub fn pool_mut(&mut self) -> &mut Pool {
        &mut self.pool
    }

    /// How often a request has moved on to a further attempt.
    pub fn failovers(&self) -> u64 {
        self.failover.failover_count()
    }

    /// Ends every request and closes every connection. Poll to the end afterwards; new requests are refused.
    pub fn shutdown(&mut self, now: Time) {
        self.pool.shutdown(now);
        self.failover.reconsider_all(&mut self.pool);
    }

    fn scan_at(&self) -> Option<Time> {
        if self.pool.is_shut_down() { None } else { self.next_scan }
    }

    /// Connects to every server, so that its health is known before a request needs it.
    fn scan(&mut self, now: Time) {
        self.next_scan = self.config.scan_interval.map(|interval| now + interval);
        for server in self.failover.servers.list() {
            connect_if_possible(&mut self.pool, server);
        }
    }

    /// Learns from an event of the pool, and gives it back unless it was the end of an attempt.
    #[inline]
    fn on_transport(&mut self, event: transport::Event) -> Option<transport::Event> {
        match event {
            transport::Event::Ended { id, outcome } if self.failover.is_attempt(id) => {
                self.failover.on_attempt_ended(&mut self.pool, id, outcome);
                return None;
            }
            transport::Event::Connected { ref peer, .. } => self.failover.servers.note_connected(peer),
            transport::Event::Closed { ref peer, ref reason, .. } => self.on_closed(peer, reason),
            _ => {}
        }
        Some(event)
    }

    fn on_closed(&mut self, peer: &Address, reason: &CloseReason) {
        // The end of a connection that has been replaced says nothing about its server.
        if self.pool.connection_to(peer).is_some() {
            return;
        }
        let servers = &mut self.failover.servers;
        if reason.is_fault() {
            servers.note_unreachable(peer);
            return;
        }
        servers.note_closed(peer);
        // A server that did no wrong need not wait for the next scan to count as available again.
        if *reason != CloseReason::Requested && self.next_scan.is_some() && servers.contains(peer) {
            connect_if_possible(&mut self.pool, peer);
        }
    }
}

fn connect_if_possible(pool: &mut Pool, server: &Address) {
    // At the cap on connections this is refused, and the server stays unknown until the next scan.
    pool.connect(pool.now(), server).ok();
}

impl Machine for Lookup {
    type Action = Infallible;
    type Event = Event;

    fn poll(&mut self) -> Step<Infallible, Event> {
        loop {
            if let Some(event) = self.failover.pop_ended() {
                return Step::Note(event);
            }
            let pool_wake = match self.pool.poll() {
                Step::Io(io) => return Step::Io(io),
                Step::Note(event) => match self.on_transport(event) {
                    Some(event) => return Step::Note(Event::Transport(event)),
                    None => continue,
                },
                Step::Idle { wake } => wake,
            };

            // One timer at a time, since each may give the pool more to say.
            let now = self.pool.now();
            let request_wake = self.failover.next_timer();
            let scan_at = self.scan_at();
            if request_wake.is_some_and(|at| at <= now) {
                self.failover.run_timer(&mut self.pool);
            } else if scan_at.is_some_and(|at| at <= now) {
                self.scan(now);
            } else {
                return Step::Idle { wake: earliest([pool_wake, request_wake, scan_at]) };
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.pool.handle_timeout(now);
    }
}

forward_networked!(Lookup, pool);
