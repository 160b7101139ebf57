//! The machine: its state, its life, and its `poll`.
//!
//! All work is done in `poll`: first the requests that have come, then the long polls that new messages end, and
//! then the timers. So a request that comes with a deadline counts.
//!
//! What is in `storage` outlives a restart, and what is in `session` does not. `inner` has exactly the topics of
//! `storage`.

mod acks;
mod admin;
mod assignment;
mod backlogs;
mod config;
mod delays;
mod dispatch;
mod faults;
mod groups;
mod holds;
mod locks;
mod log;
mod members;
mod offsets;
mod pops;
mod producers;
mod pulls;
mod relays;
mod replies;
mod resets;
mod retries;
mod sends;
mod timers;
mod topics;
mod transactions;

use alloc::collections::{BTreeMap, BTreeSet};
use core::convert::Infallible;
use core::mem;
use core::net::{Ipv4Addr, SocketAddr};
use core::time::Duration;

use backlogs::Backlogs;
pub use config::BrokerConfig;
pub use faults::Fault;
use faults::{Faults, LateReplies};
use holds::Holds;
use locks::Locks;
use members::Members;
use producers::Producers;
use relays::Relays;
pub(super) use topics::topic_with_queues;

use super::Storage;
use super::storage::GroupQueue;
use crate::address::Address;
use crate::basics::{Text, UnixMillis};
use crate::broker::{Broker, Event, Identity, Topics};
use crate::code::RequestCode;
use crate::machine::{Accepting, ConnId, Machine, Refused, Step, Time, earliest, forward_networked};
use crate::message::UniqueIds;
use crate::protocol::BrokerId;
use crate::settings::ConfigError;
use crate::transport;

/// A master that keeps everything in memory, and answers as Apache's 5.5.0 does with its default settings.
///
/// A [`Cluster`](super::Cluster) runs it with no sockets, and any driver runs it on real ones.
///
/// | It serves | Codes |
/// |---|---|
/// | sends, with delay levels, timers, priorities and topics made on demand | 10, 310, 320 |
/// | transactions, with checks | 37 |
/// | reply messages, and recalls | 324, 325, 370 |
/// | pulls, with long polls and tag filters | 11, 361 |
/// | offsets, and resetting them | 14, 15, 29, 30, 31, 222 |
/// | groups and locks | 34, 35, 38, 41, 42, 46, 203 |
/// | retries and dead letters | 36 |
/// | POP, and assigning queues | 200050, 200051, 200053, 200151, 400, 401 |
/// | creating topics | 17 |
/// | passing a tool's request to a consumer | 223, 307, 309 |
///
/// Any other code gets `REQUEST_CODE_NOT_SUPPORTED`. SQL filters and ordered pops are rejected, and pops ignore
/// priorities. Unlike Apache's broker it is punctual: long polls, delays, checks and invisible times keep the millisecond,
/// and a message that a held pull's filter rejects ends that pull at once. What Apache's leaves to chance goes in turn.
#[derive(Debug)]
pub struct MemoryBroker {
    config: BrokerConfig,
    inner: Broker,
    storage: Storage,
    session: Session,
    /// One moment on both clocks.
    origin: (Time, UnixMillis),
    unique_ids: UniqueIds,
    /// Stands in for chance.
    turn: u32,
    faults: Faults,
    request_counts: BTreeMap<i32, u64>,
}

/// What a restart loses.
#[derive(Debug, Default)]
struct Session {
    /// The accepted connections, each until its end is polled.
    peers: BTreeMap<ConnId, SocketAddr>,
    members: Members,
    producers: Producers,
    locks: Locks,
    holds: Holds,
    /// The queues that have grown since the held requests were last looked at.
    grown: BTreeSet<(Text, i32)>,
    /// Offsets that have been reset, each until a pull or a pop has learnt of it.
    resets: BTreeMap<GroupQueue, i64>,
    backlogs: Backlogs,
    relays: Relays,
    late_replies: LateReplies,
}

impl MemoryBroker {
    /// Starts a broker on a storage that may be new, and registers it. `wall` is the wall-clock time at `now`, and
    /// must not lie before the time of any message in the storage.
    ///
    /// # Errors
    ///
    /// If a setting cannot work, or the identity is a slave's.
    pub fn new(
        config: BrokerConfig,
        identity: Identity,
        mut storage: Storage,
        now: Time,
        wall: UnixMillis,
    ) -> Result<Self, ConfigError> {
        config.check()?;
        ConfigError::unless(identity.id == BrokerId::MASTER, "id", "must be the master's")?;
        topics::add_system_topics(&mut storage, &identity.cluster, config.create_topics);
        let topics = Topics::new(wall, storage.topics.values().cloned());
        let host = host_of(&identity.address);
        // The tables that it would serve are not the ones in the storage.
        let inner = Broker::new(config.broker.clone().serve_metadata(false), identity, topics, 0..0, now)?;
        Ok(Self {
            config,
            inner,
            storage,
            session: Session::default(),
            origin: (now, wall),
            unique_ids: UniqueIds::new(host.ip(), host.port().into(), wall.0 as u32),
            turn: 0,
            faults: Faults::default(),
            request_counts: BTreeMap::new(),
        })
    }

    /// Closes every connection, forgets members, locks and waiting requests, and registers again. The storage, the
    /// faults and the counts stay.
    pub fn restart(&mut self, now: Time) {
        let ended = mem::take(&mut self.session);
        let pool = self.inner.pool_mut();
        pool.handle_timeout(now);
        for conn in ended.peers.into_keys() {
            pool.close(now, conn);
        }
        for server in &self.config.broker.name_servers {
            pool.disconnect(now, server);
            // A new connection gets a registration. If this one is refused, the next scan makes another.
            _ = pool.connect(now, server);
        }
    }

    /// Unregisters, and then closes every connection. Drive it until [`Event::Stopped`].
    pub fn shutdown(&mut self, now: Time) {
        self.inner.shutdown(now);
    }

    /// What it holds.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// What it holds, for another broker to start on.
    pub fn into_storage(self) -> Storage {
        self.storage
    }

    /// How many requests with this code have come, those that a [`Fault`] has hit too. Only codes that have a name
    /// are counted.
    pub fn requests(&self, code: RequestCode) -> u64 {
        self.request_counts.get(&code.0).copied().unwrap_or(0)
    }

    /// Who it is.
    pub fn identity(&self) -> &Identity {
        self.inner.identity()
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.inner.now()
    }

    fn wall(&self) -> UnixMillis {
        self.now().on_wall(self.origin)
    }

    fn time_at(&self, wall: UnixMillis) -> Time {
        let (time, origin) = self.origin;
        time + millis(wall.0.saturating_sub(origin.0))
    }

    /// A number below `count`, or 0 if there is none.
    fn take_turn(&mut self, count: i32) -> i32 {
        self.turn = self.turn.wrapping_add(1);
        (self.turn % count.max(1) as u32) as i32
    }

    fn check_entries(&self, count: usize) -> Result<(), Refused> {
        Refused::at_cap(count, self.config.max_entries, "max_entries")
    }

    /// Gives back an event that is news for the caller.
    fn on_event(&mut self, event: Event) -> Option<Event> {
        match event {
            Event::Request { conn, frame, .. } => self.on_request(conn, frame),
            Event::Transport(transport::Event::Ended { id, outcome, .. }) => self.on_answer(id, outcome),
            // Nothing depends on whether a consumer has been notified.
            Event::Transport(transport::Event::Written { .. }) => {}
            Event::Transport(transport::Event::Closed { conn, .. }) => {
                self.session.peers.remove(&conn);
                self.session.holds.remove_connection(conn);
                self.leave_all_groups(conn);
                return Some(event);
            }
            _ => return Some(event),
        }
        None
    }

    fn next_timer(&self) -> Option<Time> {
        let next_delayed = self.storage.delayed.first().map(|(due_at, ..)| *due_at);
        earliest([
            self.session.members.next_expiry(),
            self.session.locks.next_expiry(),
            self.session.holds.next_expiry(),
            self.session.late_replies.next_due(),
            next_delayed.map(|wall| self.time_at(wall)),
            self.storage.timers.next_due().map(|wall| self.time_at(wall)),
            self.storage.halves.next_due().map(|wall| self.time_at(wall)),
            self.storage.loans.next_due().map(|wall| self.time_at(wall)),
        ])
    }

    fn run_timers(&mut self) {
        let now = self.now();
        self.expire_members();
        self.session.locks.expire(now);
        self.deliver_delayed();
        self.deliver_timed();
        self.check_halves();
        self.revive_loans();
        self.expire_holds();
        while let Some((conn, reply)) = self.session.late_replies.pop_due(now) {
            self.write_reply(conn, &reply);
        }
    }
}

impl Machine for MemoryBroker {
    type Action = Infallible;
    type Event = Event;

    fn poll(&mut self) -> Step<Infallible, Event> {
        loop {
            match self.inner.poll() {
                Step::Io(io) => return Step::Io(io),
                Step::Do(_) => debug_assert!(false, "a master with no slaves has no work on its log"),
                Step::Note(event) => {
                    if let Some(event) = self.on_event(event) {
                        return Step::Note(event);
                    }
                }
                Step::Idle { .. } if !self.session.grown.is_empty() => self.wake_holds(),
                Step::Idle { wake } => match self.next_timer() {
                    Some(at) if at <= self.now() => self.run_timers(),
                    next => return Step::Idle { wake: earliest([wake, next]) },
                },
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.inner.handle_timeout(now);
    }
}

forward_networked!(MemoryBroker, inner);

impl Accepting for MemoryBroker {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        let host = host_of(&peer);
        let conn = self.inner.accept(now, peer)?;
        self.session.peers.insert(conn, host);
        Ok(conn)
    }
}

/// An address as records have it. They have no room for a name.
fn host_of(address: &Address) -> SocketAddr {
    address.socket_addr().unwrap_or((Ipv4Addr::UNSPECIFIED, address.port()).into())
}

/// A period from the wire. A negative one is none.
fn millis(count: i64) -> Duration {
    Duration::from_millis(count.try_into().unwrap_or(0))
}
