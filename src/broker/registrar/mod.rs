//! Keeping a broker registered with every name server.
//!
//! ```
//! use rocketmq_wire::broker::registrar::{Config, Registrar};
//! use rocketmq_wire::broker::{Identity, Topics};
//! use rocketmq_wire::machine::{Machine, Step, Time, UnixMillis};
//! use rocketmq_wire::protocol::BrokerId;
//! use rocketmq_wire::transport::Pool;
//!
//! let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, "192.0.2.1:10911".parse()?);
//! let (topics, servers) = (Topics::new(UnixMillis(1_800_000_000_000), []), "a:9876;b:9876".parse()?);
//! let mut registrar = Registrar::new(Config::default(), identity, topics, &servers, Time::ZERO)?;
//!
//! let mut pool = Pool::new(Default::default(), Time::ZERO)?;
//! while let Step::Do(task) = registrar.poll() {
//!     task.send(Time::ZERO, &mut pool)?; // Its outcome goes to `handle_outcome`, with `task.id`.
//! }
//! assert_eq!(pool.stats().requests, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bodies;
mod task;

use alloc::collections::BTreeMap;
use alloc::collections::{BTreeSet, VecDeque};
use alloc::string::ToString;
use alloc::vec::Vec;
use core::time::Duration;

use bodies::{Bodies, Part, Source};
pub use task::{Event, Registered, Task, TaskId, TaskRequest};

use super::{Identity, RequestError, Topics};
use crate::address::{Address, AddressList};
use crate::basics::{Text, UnixMillis};
use crate::code::Version;
use crate::compress::Compression;
use crate::frame::{Frame, MAX_FRAME_LEN};
use crate::machine::{Clock, Machine, Outbox, Step, Time, earliest};
use crate::protocol::registration::*;
use crate::protocol::topics::{TopicConfig, TopicQueueMappingDetail};
use crate::protocol::{BrokerId, Perm, ReadError, Reply};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::Refused;

/// What a frame keeps for a registration's header.
pub(super) const HEADER_ROOM: usize = 4 << 10;

/// After how long a registration is tried again that a cap has held back.
const RETRY_WAIT: Duration = Duration::from_secs(1);

settings! {
    /// The settings of a [`Registrar`].
    Config {
        /// From the first registration to the second. Default: 10 s.
        first_interval: Duration = Duration::from_secs(10),
        /// Between later ones. It is held to between 10 and 60 s. Default: 30 s.
        interval: Duration = Duration::from_secs(30),
        /// Whether each round sends the whole table. If not, it first compares versions with each name server, and
        /// registers with all if one differs or fails. Default: yes.
        #[doc(alias = "forceRegister")]
        force: bool = true,
        /// Whether registrations go without waiting for replies. A slave then learns no master. Default: no.
        oneway: bool = false,
        /// Compresses bodies in the form of this version, which must be the one that frames carry. No form suits
        /// both 4.9.7 and 5.x name servers. Default: plain.
        compressed: Option<Version> = None,
        /// From what size a body is split. Default: what fits a frame of 16 MiB.
        max_body_len: usize = MAX_FRAME_LEN - HEADER_ROOM,
        /// How long a registration or a comparison may take. Default: 24 s.
        timeout: Duration = Duration::from_secs(24),
        /// How long unregistering may take. Default: 3 s.
        unregister_timeout: Duration = Duration::from_secs(3),
        /// How often to send a light heartbeat to each connected name server. Default: never.
        heartbeat_interval: Option<Duration> = None,
        /// Whether that is `BrokerHeartbeat`, which needs 5.0, and not a oneway `QueryDataVersion`. Default: no.
        broker_heartbeat: bool = false,
        /// After how much silence name servers from 5.0 are to forget this broker. Default: their 120 s.
        expiry: Option<Duration> = None,
        /// Whether a slave stands in for a missing master. Default: no.
        acting_master: bool = false,
    }
}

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
    perm: Perm,
    topics: Topics,
    bodies: Bodies,
    servers: BTreeMap<Address, Server>,
    tasks: u64,
    /// Whether this round's comparisons may still start a registration.
    comparing: bool,
    next_round: Time,
    next_heartbeat: Option<Time>,
    /// When to register again with the servers whose registrations a cap has held back.
    next_retry: Option<Time>,
    is_leaving: bool,
    outbox: Outbox<Task, Event>,
}

#[derive(Debug, Default)]
struct Server {
    due: Due,
    open: Option<(TaskId, Kind)>,
    /// The parts of the open registration that are still to go.
    parts: VecDeque<Part>,
    /// Whether it has been sent every change that is not due, over its present connection.
    is_current: bool,
    is_connected: bool,
    names_master: bool,
    /// Whether a cap has kept its last registration from being sent.
    is_held_back: bool,
    heartbeat: Option<TaskId>,
}

#[derive(Debug, Default)]
struct Due {
    everything: bool,
    topics: BTreeSet<Text>,
    comparison: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    FirstPart,
    LaterPart,
    Increment,
    Comparison,
    Unregistration,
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
        refuse_zero!(config => first_interval, max_body_len, timeout, unregister_timeout);
        ConfigError::unless(
            config.heartbeat_interval != Some(Duration::ZERO),
            "heartbeat_interval",
            "must not be zero",
        )?;
        ConfigError::unless(
            config.compressed.is_none() || Compression::Zlib.is_built_in(),
            "compressed",
            "needs the feature zlib",
        )?;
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
            tasks: 0,
            comparing: false,
            is_leaving: false,
            outbox: Outbox::default(),
        };
        registrar.set_servers(now, servers);
        Ok(registrar)
    }

    /// Who the broker is.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// Its topics.
    pub fn topics(&self) -> &Topics {
        &self.topics
    }

    /// Adds or changes a topic, and registers that.
    pub fn put_topic(&mut self, now: Time, wall: UnixMillis, topic: TopicConfig) {
        let name = topic.name.clone();
        let changed = self.topics.put(wall, topic).then_some(name);
        self.register_topic(now, changed);
    }

    /// Adds or changes the mapping of a static topic, and registers that.
    pub fn put_mapping(&mut self, now: Time, wall: UnixMillis, mapping: TopicQueueMappingDetail) {
        let name = mapping.topic.clone();
        let changed = self.topics.put_mapping(wall, mapping).then_some(name);
        self.register_topic(now, changed);
    }

    /// Removes a topic. Name servers keep its route until they are sent `UnregisterTopic`, as mqadmin does.
    pub fn remove_topic(&mut self, now: Time, wall: UnixMillis, name: &str) {
        let is_change = self.topics.remove(wall, name);
        self.register_all_if(is_change, now);
    }

    /// Replaces the table with its version, as a slave does with its master's.
    pub fn set_topics(&mut self, now: Time, topics: Topics) {
        let is_change = topics != self.topics;
        self.topics = topics;
        self.register_all_if(is_change, now);
    }

    /// Sets what the broker as a whole allows. Unless that is both reading and writing, it masks each topic's.
    pub fn set_perm(&mut self, now: Time, wall: UnixMillis, perm: Perm) {
        // A name server looks at the topics only if their version has moved.
        let is_change = self.topics.touch_if(core::mem::replace(&mut self.perm, perm) != perm, wall);
        self.register_all_if(is_change, now);
    }

    /// Changes the broker's id, and so perhaps its role.
    pub fn set_id(&mut self, now: Time, wall: UnixMillis, id: BrokerId) {
        let is_change = self.topics.touch_if(core::mem::replace(&mut self.identity.id, id) != id, wall);
        self.register_all_if(is_change, now);
    }

    /// Replaces the list of name servers, unless the new one is empty. One that has left forgets the broker when
    /// the caller closes its connection.
    pub fn set_servers(&mut self, now: Time, list: &AddressList) {
        if !(list.is_empty() || self.is_leaving) {
            let fresh = || Server { due: Due { everything: true, ..Due::default() }, ..Server::default() };
            let mut old = core::mem::take(&mut self.servers);
            for address in list {
                self.servers.insert(address.clone(), old.remove(address).unwrap_or_else(fresh));
            }
            self.outbox.retain_actions(|task| self.servers.contains_key(&task.to));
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
            // A first part that is open has been waiting for this very connection.
            server.due.everything |= !matches!(server.open, Some((_, Kind::FirstPart)));
            server.is_connected = true;
        }
        self.handle_timeout(now);
    }

    /// A connection to an address has ended, or could not be made.
    pub fn handle_disconnected(&mut self, now: Time, address: &Address) {
        if let Some(server) = self.servers.get_mut(address) {
            (server.is_connected, server.is_current) = (false, false);
        }
        self.handle_timeout(now);
    }

    /// A [`Task`] has ended: with a reply, with none because it was oneway, or with a failure.
    pub fn handle_outcome(&mut self, now: Time, id: TaskId, outcome: Result<Option<Frame>, RequestError>) {
        self.clock.advance(now);
        self.servers.values_mut().for_each(|server| _ = server.heartbeat.take_if(|open| *open == id));
        let asked = self.servers_where(|server| server.open.is_some_and(|open| open.0 == id)).pop();
        let ended = asked.and_then(|to| Some((self.servers.get_mut(&to)?.open.take()?.1, to)));
        match ended {
            None | Some((Kind::Unregistration, _)) => {}
            Some((Kind::Comparison, _)) => {
                if self.comparing
                    && !outcome.is_ok_and(|reply| reply.is_some_and(|reply| self.is_unchanged(&reply)))
                {
                    self.comparing = false;
                    self.servers.values_mut().for_each(|server| server.due.everything = true);
                }
            }
            Some((kind, address)) => {
                self.on_registered(address, kind, outcome.and_then(|reply| Ok(read_reply(reply)?)))
            }
        }
        self.handle_timeout(now);
    }

    /// Stops registering, and unregisters from every server. That is over when [`has_left`](Self::has_left).
    pub fn shutdown(&mut self, now: Time) {
        if !core::mem::replace(&mut self.is_leaving, true) {
            self.outbox.retain_actions(|_| false);
            for address in self.servers.keys().cloned().collect::<Vec<_>>() {
                let Identity { cluster, broker_name, id, address: own, .. } = &self.identity;
                let header =
                    UnregisterBrokerHeader::new(cluster, broker_name, *id, own.to_string()).into_owned();
                self.start(&address, Kind::Unregistration, TaskRequest::Unregister(header));
            }
        }
        self.handle_timeout(now);
    }

    /// Whether it has been shut down, and every unregistration has ended.
    pub fn has_left(&self) -> bool {
        self.is_leaving && self.servers.values().all(|server| server.open.is_none())
    }

    fn register_topic(&mut self, now: Time, changed: Option<Text>) {
        if let Some(name) = changed {
            self.bodies = Bodies::default();
            self.servers.values_mut().for_each(|server| _ = server.due.topics.insert(name.clone()));
        }
        self.handle_timeout(now);
    }

    fn register_all_if(&mut self, is_change: bool, now: Time) {
        if is_change {
            self.bodies = Bodies::default();
            self.servers.values_mut().for_each(|server| server.due.everything = true);
        }
        self.handle_timeout(now);
    }

    fn is_unchanged(&self, reply: &Frame) -> bool {
        let is_ours = |reply: Reply<'_, QueryDataVersion>| {
            !reply.header.changed && reply.body().is_ok_and(|version| version == Some(self.topics.version()))
        };
        Reply::read(reply).is_ok_and(is_ours)
    }

    fn on_registered(&mut self, address: Address, kind: Kind, outcome: Result<Registered, RequestError>) {
        let Some(server) = self.servers.get_mut(&address) else { return };
        match &outcome {
            Ok(_) if !server.parts.is_empty() => return,
            Ok(registered) => {
                (server.is_current, server.names_master) = (server.is_connected, registered.master.is_some())
            }
            Err(error) => {
                // The next round might meet the same cap, if what fills it has the same period.
                if matches!(error, RequestError::Refused(Refused::Full { .. })) {
                    server.is_held_back = true;
                    self.next_retry.get_or_insert(self.clock.now() + RETRY_WAIT);
                }
                server.parts.clear();
                (server.is_current, server.due.everything) =
                    (false, server.due.everything || kind == Kind::Increment);
            }
        }
        self.outbox.note(Event { server: address, outcome });
    }

    /// Starts what is due for a server that has nothing open.
    fn servers_where(&self, is_wanted: impl Fn(&Server) -> bool) -> Vec<Address> {
        let wanted = self.servers.iter().filter(|(_, server)| is_wanted(server));
        wanted.map(|(address, _)| address.clone()).collect()
    }

    fn advance(&mut self, address: &Address) {
        let Some(server) = self.servers.get_mut(address).filter(|server| server.open.is_none()) else {
            return;
        };
        let source = Source { config: &self.config, topics: &self.topics, perm: self.perm };
        let (kind, part) = if let Some(part) = server.parts.pop_front() {
            (Kind::LaterPart, Some(part))
        } else {
            let due = core::mem::take(&mut server.due);
            let has_changes = !due.topics.is_empty();
            if has_changes
                && server.is_current
                && !due.everything
                && let Some(part) = self.bodies.increment(&source, due.topics)
            {
                (Kind::Increment, Some(part))
            } else if has_changes || due.everything {
                server.parts = self.bodies.full(&source).into();
                (Kind::FirstPart, server.parts.pop_front())
            } else if due.comparison {
                (Kind::Comparison, None)
            } else {
                return;
            }
        };
        let request = part.map_or_else(|| self.comparison(), |part| self.registration(part));
        self.start(address, kind, request);
    }

    fn registration(&self, Part { bytes, checksum, compressed }: Part) -> TaskRequest {
        let Identity { cluster, broker_name, id, address, ha_address, .. } = &self.identity;
        let header = RegisterBrokerHeader {
            ha_address: ha_address.to_string().into(),
            expiry_millis: self.config.expiry.map(|expiry| expiry.as_millis().try_into().unwrap_or(i64::MAX)),
            enable_acting_master: Some(self.config.acting_master),
            compressed,
            body_checksum: checksum,
            ..RegisterBrokerHeader::new(cluster, broker_name, *id, address.to_string())
        };
        TaskRequest::Register(header.into_owned(), bytes)
    }

    fn comparison(&self) -> TaskRequest {
        let Identity { cluster, broker_name, id, address, .. } = &self.identity;
        let header = QueryDataVersionHeader::new(cluster, broker_name, *id, address.to_string());
        TaskRequest::Compare(header.into_owned(), self.topics.version())
    }

    fn start(&mut self, address: &Address, kind: Kind, request: TaskRequest) {
        let oneway = self.config.oneway && matches!(request, TaskRequest::Register(..));
        let timeout =
            if kind == Kind::Unregistration { self.config.unregister_timeout } else { self.config.timeout };
        let id = self.task(address, request, oneway, timeout);
        self.servers.entry(address.clone()).or_default().open = Some((id, kind));
    }

    fn task(&mut self, to: &Address, request: TaskRequest, oneway: bool, timeout: Duration) -> TaskId {
        self.tasks += 1;
        let (id, zone) = (TaskId(self.tasks), self.identity.zone.clone());
        self.outbox.act(Task { id, to: to.clone(), request, zone, oneway, timeout });
        id
    }

    fn beat(&mut self, interval: Duration) {
        let Identity { cluster, broker_name, address, .. } = &self.identity;
        let header = BrokerHeartbeatHeader::new(cluster, broker_name, address.to_string()).into_owned();
        let request =
            if self.config.broker_heartbeat { TaskRequest::Heartbeat(header) } else { self.comparison() };
        for address in self.servers_where(|server| server.is_connected && server.heartbeat.is_none()) {
            let id = self.task(&address, request.clone(), true, interval);
            self.servers.entry(address).or_default().heartbeat = Some(id);
        }
    }
}

fn read_reply(reply: Option<Frame>) -> Result<Registered, ReadError> {
    let Some(frame) = reply else { return Ok(Registered::default()) };
    let reply = Reply::<RegisterBroker>::read(&frame)?;
    let [master, master_ha] = [&reply.header.master_address, &reply.header.master_ha_address]
        .map(|text| text.as_ref()?.parse().ok());
    Ok(Registered { master, master_ha, ordered_topics: reply.body()?.unwrap_or_default().table })
}

impl Machine for Registrar {
    type Action = Task;
    type Event = Event;

    fn poll(&mut self) -> Step<Task, Event> {
        // Bodies are encoded here and not at each input, so that many changes in a row make one request.
        if self.outbox.len() == 0 && !self.is_leaving {
            let is_due = |server: &Server| {
                server.due.everything
                    || server.due.comparison
                    || !(server.due.topics.is_empty() && server.parts.is_empty())
            };
            for address in self.servers_where(|server| server.open.is_none() && is_due(server)) {
                self.advance(&address);
            }
        }
        self.outbox.poll(|| {
            earliest([Some(self.next_round), self.next_heartbeat, self.next_retry])
                .filter(|_| !self.is_leaving)
        })
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.is_leaving {
            return;
        }
        if self.next_retry.take_if(|at| *at <= now).is_some() {
            for server in self.servers.values_mut() {
                server.due.everything |= core::mem::take(&mut server.is_held_back);
            }
        }
        if self.next_round <= now {
            // Only a registration tells a slave of its master.
            let lacks_master = self.identity.id != BrokerId::MASTER
                && !self.config.oneway
                && !self.servers.values().any(|server| server.names_master);
            (self.next_round, self.comparing) =
                (now + self.config.interval, !(self.config.force || lacks_master));
            for due in self.servers.values_mut().map(|server| &mut server.due) {
                *(if self.comparing { &mut due.comparison } else { &mut due.everything }) = true;
            }
        }
        if let Some(interval) =
            self.config.heartbeat_interval.filter(|_| self.next_heartbeat.is_some_and(|at| at <= now))
        {
            self.next_heartbeat = Some(now + interval);
            self.beat(interval);
        }
    }
}
