//! A whole client as one machine: discovery, routes, heartbeats, sending, transactions and request-reply.
//!
//! [`Client`] wires [`Lookup`], [`AddressServer`] and the three parts here, each of which also works alone.
//! Several users can share one: each [holds](Client::hold) its topics, [adds](Client::add_consumer) its groups, and knows
//! its own requests and sends by their ids. The repository's `docs/sending.md` shows each way to send.
//!
//! ```
//! use rocketmq_wire::client::send::Outgoing;
//! use rocketmq_wire::client::{Client, Config, Event};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time, UnixMillis};
//! use rocketmq_wire::message::Message;
//!
//! let now = Time::ZERO;
//! let wall = UnixMillis(1_800_000_000_000);
//! let mut client = Client::new(Config::default().name_servers("127.0.0.1:9876".parse()?), now, 7)?;
//! client.send(now, wall, Outgoing::message("orders", &Message::new(b"hello")).by_key("customer-17"))?;
//!
//! let outcome = loop {
//!     match client.poll() {
//!         Step::Io(Io::Connect { conn, .. }) => client.handle_closed(now, conn, "refused"),
//!         Step::Note(Event::Sent { outcome, .. }) => break outcome,
//!         _ => {} // A real driver also sends, closes, reads and sleeps: see `examples/drivers`.
//!     }
//! };
//! assert!(outcome.unwrap_err().to_string().starts_with("no name server is reachable"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod asks;
mod config;
mod ending;
mod event;
mod groups;
pub mod heartbeats;
mod inbound;
mod probes;
mod purpose;
mod recalls;
mod requests;
pub mod routes;
pub mod send;
mod target;
mod topics;
pub mod trace;
mod transactions;
mod tries;
mod wiring;

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

pub use asks::AskError;
use asks::{Asks, Introductions};
pub use config::Config;
pub use event::{Action, Event, Inbound, RequestError, Stats};
use heartbeats::Heartbeats;
use probes::Probes;
use purpose::Purpose;
pub use recalls::RecallId;
use routes::{Brokers, Route, RouteCache};
use send::{DEFAULT_GROUP, NotSent, Outgoing, SendId, Sender};
pub use target::{OwnedTarget, Target};
use trace::Tracer;
use transactions::Transactions;
pub use transactions::{NotEnded, Prepared, TransactionToken};

use crate::address::{Address, AddressList, ListChange};
use crate::basics::{Text, UnixMillis};
use crate::code::RequestCode;
use crate::discovery::{AddressServer, FetchId, NameServers};
use crate::lookup::Lookup;
use crate::machine::{Time, forward_networked};
use crate::message::RecallHandle;
use crate::protocol::MessageQueue;
use crate::protocol::names::{has_legal_characters, with_namespace};
use crate::role::Hub;
use crate::settings::{ConfigError, refuse_zero};

type ClientHub = Hub<Purpose, Action, Event>;

/// A RocketMQ client that needs only sockets and a clock.
///
/// Every send and request that it accepts ends in exactly one event, by its deadline or at the shutdown.
#[doc(alias = "MQClientAPIImpl", alias = "MQClientInstance", alias = "DefaultMQProducer")]
#[derive(Debug)]
pub struct Client {
    /// For a request to a broker.
    timeout: Duration,
    /// Of version 1, or empty.
    namespace: Text,
    producer_group: Text,
    /// How many queues a topic gets that a send creates, if sends do.
    create_with: Option<i32>,
    /// The codes that brokers may send, beyond the usual ones.
    allowed_inbound: BTreeSet<RequestCode>,
    /// Sets this client's correlation ids and trace ids apart from those of others.
    salt: u64,

    hub: ClientHub,
    /// Set while it is [finishing](Self::finish).
    finish_by: Option<Time>,
    /// Only if no name servers were given, and only until the shutdown.
    address_server: Option<AddressServer>,
    routes: RouteCache,
    /// The route cache has each of these topics.
    holds: BTreeMap<Text, topics::Hold>,
    /// It knows exactly the brokers that the route cache has reported.
    heartbeats: Heartbeats,
    /// The brokers with an unregistering under way.
    unregistering: BTreeMap<Address, groups::Unregistering>,
    sender: Sender,
    probes: Probes,
    transactions: Transactions,
    asks: Asks,
    introductions: Introductions,
    /// Those that wait for their topic's route.
    recalls: Vec<(RecallId, RecallHandle)>,
    tracer: Option<Box<Tracer>>,
}

impl Client {
    /// Starts a client. Its id and its messages' ids depend on `seed`, so make that random.
    ///
    /// Without name servers or an address server, requests wait for [`set_name_servers`](Self::set_name_servers).
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    pub fn new(mut config: Config, now: Time, seed: u64) -> Result<Self, ConfigError> {
        refuse_zero!(config => timeout, max_transactions);
        let has_brokers = config.producer_groups.is_empty() || !config.topics.is_empty();
        ConfigError::unless(has_brokers, "producer_groups", "need topics, whose brokers are told of them")?;
        let mut groups = config.producer_groups;
        if config.send.producer_group != DEFAULT_GROUP {
            groups.push(config.send.producer_group.clone());
        } else if let Some(first) = groups.first() {
            config.send.producer_group = first.clone();
        }
        let namespace = config.namespace.unwrap_or_default();
        let is_legal = has_legal_characters(&namespace) && !namespace.contains('%');
        ConfigError::unless(is_legal, "namespace", "may have only ASCII letters, digits and | _ -")?;
        config.send.producer_group = with_namespace(&namespace, &config.send.producer_group).into();
        if let Some(namespace) = config.namespace_v2.filter(|namespace| !namespace.is_empty()) {
            config.transport.extra_fields.extend([("nsd".into(), "true".into()), ("ns".into(), namespace)]);
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let client_id =
            config.client_id.unwrap_or_else(|| format!("{}@{}", config.send.host, random.u64(..)).into());
        let address_server = config.address_server.filter(|_| config.name_servers.is_empty());
        let salt = fastrand::Rng::with_seed(!seed).u64(..);
        let mut client = Self {
            timeout: config.timeout,
            namespace,
            producer_group: config.send.producer_group.clone(),
            create_with: config.create_topics.then_some(config.send.default_queues),
            address_server: address_server.map(|config| AddressServer::new(config, now)).transpose()?,
            hub: Hub::new(Lookup::new(
                config.lookup,
                config.transport,
                config.name_servers,
                now,
                random.u64(..),
            )?),
            routes: RouteCache::new(config.routes, now, random.u64(..))?,
            heartbeats: Heartbeats::new(config.heartbeats, client_id, now)?,
            probes: Probes::new(config.send.try_timeout),
            holds: BTreeMap::new(),
            unregistering: BTreeMap::new(),
            allowed_inbound: BTreeSet::new(),
            sender: Sender::new(config.send, now, random.u64(..))?,
            salt,
            finish_by: None,
            transactions: Transactions::new(config.max_transactions, salt),
            asks: Asks::new(salt),
            introductions: Introductions::default(),
            recalls: Vec::new(),
            tracer: None,
        };
        if !config.topics.is_empty() {
            client.start_in(&config.topics, &groups)?;
        }
        Ok(client)
    }

    fn start_in(&mut self, topics: &[Text], groups: &[Text]) -> Result<(), ConfigError> {
        let now = self.now();
        for topic in topics {
            let is_watched =
                !topic.is_empty() && has_legal_characters(topic) && self.watch(now, topic).is_ok();
            ConfigError::unless(
                is_watched,
                "topics",
                "must be names of topics, and no more than max_topics",
            )?;
        }
        for group in groups {
            let is_joined = has_legal_characters(group) && self.add_producer(now, group).is_ok();
            ConfigError::unless(is_joined, "producer_groups", "must be ASCII letters, digits and % | _ -")?;
        }
        Ok(())
    }

    /// Sends a message or a batch. The outcome is an [`Event::Sent`]. The topic is watched from now on.
    ///
    /// A topic that does not exist is [created](Config::create_topics), if a broker allows that.
    ///
    /// # Errors
    ///
    /// If no broker would take it, a cap of [`send::Config`] has been reached, or the client is shut down. The caps
    /// on topics and of the transport end an accepted send instead.
    pub fn send(&mut self, now: Time, wall: UnixMillis, outgoing: Outgoing<'_>) -> Result<SendId, NotSent> {
        if self.namespace.is_empty() {
            return self.send_as_named(now, wall, outgoing);
        }
        let topic = self.wire_name(outgoing.topic);
        let group = outgoing.group.map(|group| self.wire_name(group));
        let queue = outgoing
            .queue
            .map(|queue| MessageQueue::new(self.wire_name(&queue.topic), &queue.broker_name, queue.queue_id));
        self.send_as_named(
            now,
            wall,
            Outgoing { topic: &topic, group: group.as_deref(), queue: queue.as_ref(), ..outgoing },
        )
    }

    fn send_as_named(
        &mut self,
        now: Time,
        wall: UnixMillis,
        outgoing: Outgoing<'_>,
    ) -> Result<SendId, NotSent> {
        let now = self.begin_work(now)?;
        let id = self.sender.send(now, wall, outgoing)?;
        self.mark_watched(outgoing.topic);
        let group = outgoing.group.unwrap_or(&self.producer_group);
        if let Some(tracer) = &mut self.tracer {
            tracer.send_began(now, wall, id, group, &outgoing);
        }
        if !self.heartbeats.has_producer(group) {
            self.join_for_send(&Text::from(group));
        }
        Ok(id)
    }

    /// Ends the [lingering](send::Config::linger()) of every batch.
    pub fn flush(&mut self, now: Time) {
        let now = self.hub.advance(now);
        self.sender.flush(now);
    }

    /// Ends a send, a half message's send or an ask as [cancelled](send::Cause::Cancelled), unless it has ended.
    ///
    /// If it has left this host, or its automatic batch has stopped gathering, its error says that it
    /// [may be stored](send::SendError::may_be_stored). Otherwise it never leaves.
    pub fn cancel_send(&mut self, now: Time, id: SendId) {
        self.hub.advance(now);
        self.cancel_ask(id);
        self.cancel_held(Some(id));
        self.sender.cancel_with(id, |request| self.hub.pool().is_unsent(request));
    }

    /// Replaces the list of name servers, as from DNS or Kubernetes, unless the new one is empty.
    pub fn set_name_servers(&mut self, now: Time, list: AddressList) -> ListChange {
        let change = self.hub.lookup.set_servers(now, list);
        if !change.added.is_empty() {
            self.routes.retry_failed(self.now());
        }
        change
    }

    /// An [`Action::Fetch`] has ended: with a status and a body, or with the cause of its failure.
    pub fn handle_fetched(&mut self, now: Time, id: FetchId, answer: Result<(u16, &[u8]), &str>) {
        self.hub.advance(now);
        if let Some(address_server) = &mut self.address_server {
            address_server.handle_fetched(now, id, answer);
        }
    }

    /// The last good route of a watched topic.
    pub fn route(&self, topic: &str) -> Option<&Arc<Route>> {
        self.routes.route(&self.wire_name(topic))
    }

    /// The brokers of the watched topics.
    pub fn brokers(&self) -> &Brokers {
        self.routes.brokers()
    }

    /// The name servers, and what is known of each.
    pub fn name_servers(&self) -> &NameServers {
        self.hub.lookup.servers()
    }

    /// The name that brokers know this client by.
    pub fn id(&self) -> &str {
        &self.heartbeats.data().client_id
    }

    /// What brokers call a topic or group: its name in the client's [namespace](Config::namespace), if there is one.
    pub fn wire_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        with_namespace(&self.namespace, name)
    }

    /// The client's namespace of version 1, which is empty if it has none.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// How many sends have not ended.
    pub fn open_sends(&self) -> usize {
        self.sender.open_sends()
    }

    /// Counts of requests, sends and failovers since the client was made.
    pub fn stats(&self) -> Stats {
        Stats {
            transport: self.hub.pool().stats(),
            sends: self.sender.stats(),
            failovers: self.hub.lookup.failovers(),
            traces_dropped: self.tracer.as_ref().map_or(0, |tracer| tracer.dropped()),
        }
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.hub.now()
    }
}

forward_networked!(Client, hub.lookup);
