//! Deciding what is due for each name server, and turning that into tasks.
//!
//! Commands and rounds only mark what is due in each [`Server`], and polling sends it. These hold:
//!
//! - `bodies` is of the present topics and permission: every change of those empties it.
//! - While it is `Leaving`, the only open requests are unregistrations. Before that, none is.

use alloc::collections::BTreeMap;
use core::mem;
use core::time::Duration;

use super::bodies::{Bodies, Source};
use super::config::Config;
use super::requests;
use super::server::{Kind, Next, Open, Server};
use super::task::{Event, Task, TaskId, TaskRequest};
use crate::address::{Address, AddressList};
use crate::basics::{Text, UnixMillis};
use crate::broker::error::RequestError;
use crate::broker::identity::Identity;
use crate::broker::topics::Topics;
use crate::frame::Frame;
use crate::machine::{Clock, Machine, Outbox, Refused, Step, Time, earliest};
use crate::protocol::topics::{TopicConfig, TopicQueueMappingDetail};
use crate::protocol::{BrokerId, Perm};
use crate::settings::ConfigError;

/// After how long a registration is tried again that a cap has held back.
const RETRY_WAIT: Duration = Duration::from_secs(1);

/// Keeps a broker and its topics registered with every name server.
///
/// Each server has at most one request open, so a slow one delays no other and what is due for it merges. A changed
/// topic goes at once and alone to servers that have had everything before it, and to others with the whole table.
/// A server gets the whole table as soon as a connection to it is made, since it may have restarted.
///
/// As with Java's brokers, a request may hold only a part of the table, so name servers must not have
/// `deleteTopicWithBrokerRegistration` on.
/// Only the whole table carries the true version, so a change is repeated in the next round even without `force`.
#[doc(alias = "BrokerOuterAPI", alias = "registerBrokerAll")]
#[derive(Debug)]
pub struct Registrar {
    config: Config,
    clock: Clock,
    identity: Identity,
    /// What the broker as a whole allows.
    perm: Perm,
    topics: Topics,
    bodies: Bodies,
    servers: BTreeMap<Address, Server>,
    phase: Phase,
    round: Round,
    next_round: Time,
    /// There is none if heartbeats are off.
    next_heartbeat: Option<Time>,
    /// When to register again with the servers whose registrations a cap has held back.
    next_retry: Option<Time>,
    tasks: Tasks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Running,
    /// No timer runs, and nothing is sent but one unregistration to each server.
    Leaving,
}

/// What the present round does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Round {
    /// Each server is asked for its version. The first that differs or fails makes the round `Registering`.
    Comparing,
    /// Each server is sent the whole table, so comparisons that are still open no longer matter.
    Registering,
}

/// The outbox, and the numbering of the tasks that go into it.
#[derive(Debug, Default)]
struct Tasks {
    last_id: u64,
    outbox: Outbox<Task, Event>,
}

impl Tasks {
    fn issue(
        &mut self,
        identity: &Identity,
        to: &Address,
        request: TaskRequest,
        delivery: Delivery,
    ) -> TaskId {
        self.last_id += 1;
        let id = TaskId(self.last_id);
        let Delivery { oneway, timeout } = delivery;
        self.outbox.act(Task { id, to: to.clone(), request, zone: identity.zone.clone(), oneway, timeout });
        id
    }
}

/// How a task is to be sent.
#[derive(Clone, Copy)]
struct Delivery {
    oneway: bool,
    timeout: Duration,
}

impl Registrar {
    /// Starts with a full registration with each server.
    ///
    /// # Errors
    ///
    /// If a period or size is zero, or compression is asked for without the feature `zlib`.
    pub fn new(
        mut config: Config,
        identity: Identity,
        topics: Topics,
        servers: &AddressList,
        now: Time,
    ) -> Result<Self, ConfigError> {
        config.check()?;
        config.interval = config.interval.clamp(Duration::from_secs(10), Duration::from_secs(60));
        let clock = Clock::new(now);
        let mut registrar = Self {
            next_round: clock.now() + config.first_interval,
            next_heartbeat: config.heartbeat_interval.map(|interval| clock.now() + interval),
            next_retry: None,
            config,
            clock,
            identity,
            perm: Perm::READ_WRITE,
            topics,
            bodies: Bodies::default(),
            servers: BTreeMap::default(),
            phase: Phase::Running,
            round: Round::Registering,
            tasks: Tasks::default(),
        };
        registrar.set_servers(now, servers);
        Ok(registrar)
    }

    /// Who the broker is.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The table that it registers.
    pub fn topics(&self) -> &Topics {
        &self.topics
    }

    /// Adds or changes a topic, and registers that.
    pub fn put_topic(&mut self, now: Time, wall: UnixMillis, topic: TopicConfig) {
        let name = topic.name.clone();
        if self.topics.put(wall, topic) {
            self.on_topic_changed(&name);
        }
        self.handle_timeout(now);
    }

    /// Adds or changes the mapping of a static topic, and registers that.
    pub fn put_mapping(&mut self, now: Time, wall: UnixMillis, mapping: TopicQueueMappingDetail) {
        let name = mapping.topic.clone();
        if self.topics.put_mapping(wall, mapping) {
            self.on_topic_changed(&name);
        }
        self.handle_timeout(now);
    }

    /// Removes a topic. Name servers keep its route until they are sent `UnregisterTopic`, as mqadmin does.
    pub fn remove_topic(&mut self, now: Time, wall: UnixMillis, name: &str) {
        if self.topics.remove(wall, name) {
            self.on_table_changed();
        }
        self.handle_timeout(now);
    }

    /// Replaces the table with its version, as a slave does with its master's.
    pub fn set_topics(&mut self, now: Time, topics: Topics) {
        if topics != self.topics {
            self.on_table_changed();
        }
        self.topics = topics;
        self.handle_timeout(now);
    }

    /// Sets what the broker as a whole allows. Unless that is both reading and writing, it masks each topic's.
    pub fn set_perm(&mut self, now: Time, wall: UnixMillis, perm: Perm) {
        if perm != self.perm {
            self.perm = perm;
            // A name server looks at the topics only if their version has moved.
            self.topics.move_version(wall);
            self.on_table_changed();
        }
        self.handle_timeout(now);
    }

    /// Changes the broker's id, and so perhaps its role.
    pub fn set_id(&mut self, now: Time, wall: UnixMillis, id: BrokerId) {
        if id != self.identity.id {
            self.identity.id = id;
            self.topics.move_version(wall);
            self.on_table_changed();
        }
        self.handle_timeout(now);
    }

    /// Replaces the list of name servers, unless the new one is empty. One that has left forgets the broker when
    /// the caller closes its connection.
    pub fn set_servers(&mut self, now: Time, list: &AddressList) {
        if !list.is_empty() && self.phase == Phase::Running {
            let mut old = mem::take(&mut self.servers);
            for address in list {
                let server = old.remove(address).unwrap_or_else(Server::new);
                self.servers.insert(address.clone(), server);
            }
            self.tasks.outbox.retain_actions(|task| self.servers.contains_key(&task.to));
        }
        self.handle_timeout(now);
    }

    /// As a slave: the master may have been replaced. Only a registration tells of that, so the next round is one even
    /// without [`force`](Config::force).
    pub fn doubt_master(&mut self) {
        for server in self.servers.values_mut() {
            server.names_master = false;
        }
    }

    /// A connection to an address has been made.
    pub fn handle_connected(&mut self, now: Time, address: &Address) {
        if let Some(server) = self.servers.get_mut(address) {
            server.on_connected();
        }
        self.handle_timeout(now);
    }

    /// A connection to an address has ended, or could not be made.
    pub fn handle_disconnected(&mut self, now: Time, address: &Address) {
        if let Some(server) = self.servers.get_mut(address) {
            server.on_disconnected();
        }
        self.handle_timeout(now);
    }

    /// A [`Task`] has ended: with a reply, with none because it was oneway, or with a failure.
    pub fn handle_outcome(&mut self, now: Time, id: TaskId, outcome: Result<Option<Frame>, RequestError>) {
        self.clock.advance(now);
        // There is none for a heartbeat, nor for a task that a shutdown or a new list of servers has dropped.
        if let Some((address, kind)) = self.close_task(id) {
            match kind {
                Kind::FirstPart | Kind::LaterPart | Kind::Increment => {
                    self.on_registration_ended(address, kind, outcome)
                }
                Kind::Comparison => self.on_comparison_ended(outcome),
                // Whatever its outcome, the server also forgets the broker when the connection closes.
                Kind::Unregistration => {}
            }
        }
        self.handle_timeout(now);
    }

    /// Stops registering, and unregisters from every server. That is over when [`has_left`](Self::has_left).
    pub fn shutdown(&mut self, now: Time) {
        if self.phase == Phase::Running {
            self.phase = Phase::Leaving;
            self.tasks.outbox.retain_actions(|_| false);
            let delivery = Delivery { oneway: false, timeout: self.config.unregister_timeout };
            for (address, server) in &mut self.servers {
                let id = self.tasks.issue(
                    &self.identity,
                    address,
                    requests::unregistration(&self.identity),
                    delivery,
                );
                // It does not wait for a request that is open, whose outcome is stale from now on.
                server.open = Some(Open { id, kind: Kind::Unregistration });
            }
        }
        self.handle_timeout(now);
    }

    /// Whether it has been shut down, and every unregistration has ended.
    pub fn has_left(&self) -> bool {
        self.phase == Phase::Leaving && self.servers.values().all(|server| server.open.is_none())
    }

    fn on_topic_changed(&mut self, name: &Text) {
        self.bodies = Bodies::default();
        for server in self.servers.values_mut() {
            server.due.topics.insert(name.clone());
        }
    }

    /// For a change that no increment can carry.
    fn on_table_changed(&mut self) {
        self.bodies = Bodies::default();
        self.register_everywhere();
    }

    fn register_everywhere(&mut self) {
        for server in self.servers.values_mut() {
            server.due.everything = true;
        }
    }

    /// Frees the server that waits for a task. Unless that was a heartbeat, gives the server and what the task was.
    fn close_task(&mut self, id: TaskId) -> Option<(Address, Kind)> {
        for (address, server) in &mut self.servers {
            if server.heartbeat == Some(id) {
                server.heartbeat = None;
            }
            if let Some(open) = server.open
                && open.id == id
            {
                debug_assert_eq!(open.kind == Kind::Unregistration, self.phase == Phase::Leaving);
                server.open = None;
                return Some((address.clone(), open.kind));
            }
        }
        None
    }

    fn on_comparison_ended(&mut self, outcome: Result<Option<Frame>, RequestError>) {
        if self.round != Round::Comparing {
            return;
        }
        let is_unchanged = match outcome {
            Ok(Some(reply)) => requests::confirms(&reply, self.topics.version()),
            Ok(None) | Err(_) => false,
        };
        if !is_unchanged {
            self.round = Round::Registering;
            self.register_everywhere();
        }
    }

    fn on_registration_ended(
        &mut self,
        address: Address,
        kind: Kind,
        outcome: Result<Option<Frame>, RequestError>,
    ) {
        let Some(server) = self.servers.get_mut(&address) else {
            return debug_assert!(false, "a task was open on no server");
        };
        let outcome = outcome.and_then(|reply| Ok(requests::read_registered(reply)?));
        match &outcome {
            // The caller hears of a registration once, after its last part.
            Ok(_) if server.has_parts_left() => return,
            Ok(registered) => server.on_registered(registered.master.is_some()),
            Err(error) => {
                server.on_registration_failed(kind);
                // The next round might meet the same cap, if what fills it has the same period.
                if matches!(error, RequestError::Refused(Refused::Full { .. })) {
                    server.is_held_back = true;
                    if self.next_retry.is_none() {
                        self.next_retry = Some(self.clock.now() + RETRY_WAIT);
                    }
                }
            }
        }
        self.tasks.outbox.note(Event { server: address, outcome });
    }

    /// Starts what is due for each server that has nothing open.
    fn send_due(&mut self) {
        let source = Source { config: &self.config, topics: &self.topics, perm: self.perm };
        let timeout = self.config.timeout;
        for (address, server) in &mut self.servers {
            server.open = match server.take_next(&mut self.bodies, &source) {
                None => continue,
                Some(Next::Register(kind, part)) => {
                    let request = requests::registration(&self.identity, &self.config, part);
                    let delivery = Delivery { oneway: self.config.oneway, timeout };
                    let id = self.tasks.issue(&self.identity, address, request, delivery);
                    Some(Open { id, kind })
                }
                Some(Next::Compare) => {
                    let request = requests::comparison(&self.identity, self.topics.version());
                    let delivery = Delivery { oneway: false, timeout };
                    let id = self.tasks.issue(&self.identity, address, request, delivery);
                    Some(Open { id, kind: Kind::Comparison })
                }
            };
        }
    }

    fn retry_held_back(&mut self) {
        self.next_retry = None;
        for server in self.servers.values_mut().filter(|server| server.is_held_back) {
            server.is_held_back = false;
            server.due.everything = true;
        }
    }

    fn start_round(&mut self, now: Time) {
        self.next_round = now + self.config.interval;
        // Only a registration tells a slave of its master.
        let lacks_master = self.identity.id != BrokerId::MASTER
            && !self.config.oneway
            && !self.servers.values().any(|server| server.names_master);
        if self.config.force || lacks_master {
            self.round = Round::Registering;
            self.register_everywhere();
        } else {
            self.round = Round::Comparing;
            for server in self.servers.values_mut() {
                server.due.comparison = true;
            }
        }
    }

    fn send_heartbeats(&mut self, now: Time, interval: Duration) {
        self.next_heartbeat = Some(now + interval);
        let request = if self.config.broker_heartbeat {
            requests::heartbeat(&self.identity)
        } else {
            requests::comparison(&self.identity, self.topics.version())
        };
        let delivery = Delivery { oneway: true, timeout: interval };
        for (address, server) in &mut self.servers {
            if server.is_connected() && server.heartbeat.is_none() {
                let id = self.tasks.issue(&self.identity, address, request.clone(), delivery);
                server.heartbeat = Some(id);
            }
        }
    }
}

impl Machine for Registrar {
    type Action = Task;
    type Event = Event;

    fn poll(&mut self) -> Step<Task, Event> {
        // Bodies are encoded here and not at each input, so that many changes in a row make one request.
        if self.tasks.outbox.is_empty() && self.phase == Phase::Running {
            self.send_due();
        }
        self.tasks.outbox.poll(|| match self.phase {
            Phase::Running => earliest([Some(self.next_round), self.next_heartbeat, self.next_retry]),
            Phase::Leaving => None,
        })
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.phase == Phase::Leaving {
            return;
        }
        if self.next_retry.is_some_and(|at| at <= now) {
            self.retry_held_back();
        }
        if self.next_round <= now {
            self.start_round(now);
        }
        if let Some(interval) = self.config.heartbeat_interval
            && self.next_heartbeat.is_some_and(|at| at <= now)
        {
            self.send_heartbeats(now, interval);
        }
    }
}
