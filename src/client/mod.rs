//! A whole client as one machine: discovery, routes, heartbeats and sending.
//!
//! [`Client`] wires [`Lookup`], [`AddressServer`] and the three parts here, each of which also works alone.
//! It does not rebalance consumer groups; [`Client::request`] and [`Strategy`](crate::route::Strategy) are enough
//! to build that on.
//!
//! ```
//! use rocketmq_wire::client::send::Outgoing;
//! use rocketmq_wire::client::{Client, Config, Event};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time, UnixMillis};
//! use rocketmq_wire::message::Message;
//!
//! let (now, wall) = (Time::ZERO, UnixMillis(1_800_000_000_000));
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

mod event;
pub mod heartbeats;
mod probes;
pub mod routes;
pub mod send;
mod wiring;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

pub use event::{Action, Event, Inbound, RequestError, Stats};
use heartbeats::Heartbeats;
use probes::Probes;
use routes::{Brokers, Route, RouteCache};
use send::{NotSent, Outgoing, SendId, Sender};
use wiring::Purpose;

use crate::address::{Address, AddressList, ListChange};
use crate::basics::{Text, UnixMillis};
use crate::discovery::{AddressServer, AddressServerConfig, FetchId, NameServers};
use crate::frame::{Flags, Frame};
use crate::lookup::{self, Lookup};
use crate::machine::{ConnId, Machine, Time, forward_networked};
use crate::protocol::clients::ConsumerData;
use crate::protocol::{BrokerId, Call, Request, Untyped};
use crate::role::{Hub, Phase};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::{self, Refused, RequestId, Ticket};

settings! {
    /// The settings of a [`Client`].
    #[doc(alias = "ClientConfig")]
    Config {
        /// The name servers. Default: none.
        name_servers: AddressList = AddressList::default(),
        /// Where to learn them from if none are given. Default: nowhere.
        address_server: Option<AddressServerConfig> = None,
        /// The name that brokers know this client by. Default: the sender's host, `@`, and a number from the seed.
        client_id(Text): Option<Text> = None,
        /// How long a request to a broker may take, unless it says otherwise. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// Whether a send to a topic that does not exist goes to the brokers that create topics on demand, as in
        /// Java. If not, it fails. Default: yes.
        create_topics: bool = true,
        /// All connections, with credentials and extra fields.
        transport: transport::Config = transport::Config::default(),
        /// Asking name servers.
        lookup: lookup::Config = lookup::Config::default(),
        /// Keeping routes fresh.
        routes: routes::Config = routes::Config::default(),
        /// Heartbeats.
        heartbeats: heartbeats::Config = heartbeats::Config::default(),
        /// Sending.
        send: send::Config = send::Config::default(),
    }
}

/// Where a request goes. Brokers are known by name once a watched topic's route has named them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target<'a> {
    /// Whichever name server answers.
    NameServer,
    /// The master of this name.
    Master(&'a str),
    /// The master of this name, or without one a slave.
    Reader(&'a str),
    /// One member of the group of this name.
    Member(&'a str, BrokerId),
    /// Whatever listens there.
    Address(&'a Address),
}

impl<'a> Target<'a> {
    fn broker_name(self) -> Option<&'a str> {
        match self {
            Self::Master(name) | Self::Reader(name) | Self::Member(name, _) => Some(name),
            Self::NameServer | Self::Address(_) => None,
        }
    }
}

/// A RocketMQ client that needs only sockets and a clock.
#[doc(alias = "MQClientAPIImpl", alias = "MQClientInstance", alias = "DefaultMQProducer")]
#[derive(Debug)]
pub struct Client {
    timeout: Duration,
    producer_group: Text,
    /// How many queues a topic gets that a send creates, if sends do.
    create_with: Option<i32>,
    hub: Hub<Purpose, Action, Event>,
    address_server: Option<AddressServer>,
    routes: RouteCache,
    heartbeats: Heartbeats,
    sender: Sender,
    probes: Probes,
    /// The requests of tries whose brokers have gone silent, by their sends. They are given up when the send ends.
    silent_tries: BTreeMap<SendId, Vec<RequestId>>,
}

impl Client {
    /// Starts a client. Its id and its messages' ids depend on `seed`, so make that random.
    ///
    /// Without name servers or an address server, requests wait for [`set_name_servers`](Self::set_name_servers).
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    pub fn new(config: Config, now: Time, seed: u64) -> Result<Self, ConfigError> {
        refuse_zero!(config => timeout);
        let mut random = fastrand::Rng::with_seed(seed);
        let client_id =
            config.client_id.unwrap_or_else(|| format!("{}@{}", config.send.host, random.u64(..)).into());
        let address_server = config.address_server.filter(|_| config.name_servers.is_empty());
        Ok(Self {
            timeout: config.timeout,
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
            silent_tries: BTreeMap::new(),
            sender: Sender::new(config.send, now, random.u64(..))?,
        })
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
        let now = self.hub.begin(now)?;
        let id = self.sender.send(now, wall, outgoing)?;
        if !self.heartbeats.data().producers.iter().any(|producer| producer.group == self.producer_group) {
            self.heartbeats.add_producer(&self.producer_group);
            // A new connection gets a heartbeat anyway.
            for (_, _, address) in self.routes.brokers().iter() {
                if self.hub.pool().connection_to(address).is_some() {
                    self.heartbeats.tell(now, address);
                }
            }
        }
        Ok(id)
    }

    /// Joins a group of producers, and tells the masters of the watched topics at once. They then ask this client
    /// about the group's open transactions, though it may never send. A send joins its group by itself.
    ///
    /// # Errors
    ///
    /// After a shutdown.
    #[doc(alias = "registerProducer")]
    pub fn add_producer(&mut self, now: Time, group: &str) -> Result<(), Refused> {
        let now = self.hub.begin(now)?;
        self.heartbeats.announce_producer(now, group);
        Ok(())
    }

    /// Sends any request, signed if there are credentials. The outcome is an [`Event::Ended`].
    ///
    /// One for a broker by name carries that name, which a proxy routes by. If it fails, a route that names the broker
    /// is looked up again, so that a later request finds a new master.
    ///
    /// # Errors
    ///
    /// If the broker is not known, the request cannot be encoded, a cap has been reached, or the client is shut down.
    pub fn request<R: Request>(
        &mut self,
        now: Time,
        to: Target<'_>,
        call: Call<'_, R>,
    ) -> Result<Ticket<R>, Refused> {
        let timeout = if to == Target::NameServer { self.hub.lookup.timeout() } else { self.timeout };
        self.request_within(now, to, call, timeout)
    }

    /// Like [`request`](Self::request), with a timeout of its own, as a long poll needs.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    pub fn request_within<R: Request>(
        &mut self,
        now: Time,
        to: Target<'_>,
        call: Call<'_, R>,
        timeout: Duration,
    ) -> Result<Ticket<R>, Refused> {
        let now = self.hub.begin(now)?;
        let ticket = if to == Target::NameServer {
            self.hub.lookup.request_within(now, call, timeout)?
        } else {
            Ticket::new(
                call.untyped_for(to.broker_name(), |call| self.call(to, call, Flags::REQUEST, timeout))?,
            )
        };
        self.hub.purposes.insert(ticket.id(), Purpose::Caller(to.broker_name().map(Text::from)));
        Ok(ticket)
    }

    /// Sends a request that gets no reply. The outcome is an [`Event::Written`].
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    pub fn oneway<R: Request>(
        &mut self,
        now: Time,
        to: Target<'_>,
        call: Call<'_, R>,
    ) -> Result<RequestId, Refused> {
        self.hub.begin(now)?;
        let id =
            call.untyped_for(to.broker_name(), |call| self.call(to, call, Flags::ONEWAY, self.timeout))?;
        self.hub.purposes.insert(id, Purpose::Caller(to.broker_name().map(Text::from)));
        Ok(id)
    }

    /// Ends one of the caller's requests as cancelled, unless it has ended.
    pub fn cancel(&mut self, now: Time, id: RequestId) {
        if matches!(self.hub.purposes.get(&id), Some(Purpose::Caller(_))) {
            self.hub.lookup.cancel(now, id);
        }
    }

    /// Answers an [`Event::Request`].
    ///
    /// # Errors
    ///
    /// If the connection has ended or has its backlog full, or the frame is no reply.
    pub fn reply(&mut self, now: Time, conn: ConnId, frame: &Frame) -> Result<(), Refused> {
        self.hub.pool_mut().reply(now, conn, frame)
    }

    /// Keeps a topic's route from now on. It comes, and so do its changes, as an [`Event::Route`].
    ///
    /// # Errors
    ///
    /// At the cap on topics, or after a shutdown.
    pub fn watch(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        self.hub.begin(now).and_then(|now| self.routes.watch(now, topic))
    }

    /// Watches a topic, and looks it up now. An [`Event::Route`] tells the result, whatever it is.
    ///
    /// # Errors
    ///
    /// At the cap on topics, or after a shutdown.
    pub fn refresh(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        self.hub.begin(now).and_then(|now| self.routes.refresh(now, topic))
    }

    /// Drops a topic, and lets go of the brokers that only it used. Sends that wait for its route are cancelled.
    pub fn forget(&mut self, now: Time, topic: &str) {
        if let Ok(now) = self.hub.begin(now) {
            self.sender.forget(topic);
            self.routes.forget(now, topic);
        }
    }

    /// Replaces the consumer groups that heartbeats name, and tells the brokers of the watched topics at once.
    pub fn set_consumers(&mut self, now: Time, consumers: Vec<ConsumerData>) {
        if let Ok(now) = self.hub.begin(now) {
            self.heartbeats.set_consumers(now, consumers);
        }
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
        self.handle_timeout(now);
        if let Some(address_server) = &mut self.address_server {
            address_server.handle_fetched(now, id, answer);
        }
    }

    /// Cancels every send and request, leaves the client's groups, and then closes every connection.
    ///
    /// Go on driving it until [`Event::Stopped`], which takes at most the [timeout](Config::timeout).
    pub fn shutdown(&mut self, now: Time) {
        let Ok(now) = self.hub.begin(now) else { return };
        self.hub.phase = Phase::Leaving;
        self.address_server = None;
        for id in self.hub.purposes.keys() {
            self.hub.lookup.cancel(now, id);
        }
        self.heartbeats.shutdown();
    }

    /// The last good route of a watched topic.
    pub fn route(&self, topic: &str) -> Option<&Arc<Route>> {
        self.routes.route(topic)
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

    /// How many sends have not ended.
    pub fn open_sends(&self) -> usize {
        self.sender.open_sends()
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        Stats {
            transport: self.hub.pool().stats(),
            sends: self.sender.stats(),
            failovers: self.hub.lookup.failovers(),
        }
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.hub.now()
    }

    fn call(
        &mut self,
        to: Target<'_>,
        call: &Untyped<'_>,
        flags: Flags,
        timeout: Duration,
    ) -> Result<RequestId, Refused> {
        let now = self.now();
        let address = self.resolve(to);
        if let (Err(_), Some(name)) = (&address, to.broker_name()) {
            self.routes.doubt(now, name);
        }
        self.hub.pool_mut().call(now, (&address?).into(), call, flags, timeout)
    }

    fn resolve(&mut self, target: Target<'_>) -> Result<Address, Refused> {
        let brokers = self.routes.brokers();
        let (name, id) = match target {
            Target::Address(address) => return Ok(address.clone()),
            Target::NameServer => return self.hub.lookup.choose().ok_or(Refused::NoNameServer),
            Target::Master(name) => (name, Some(BrokerId::MASTER)),
            Target::Member(name, id) => (name, Some(id)),
            Target::Reader(name) => (name, None),
        };
        let address = match id {
            Some(id) => brokers.member(name, id),
            None => brokers.reader(name),
        };
        address.cloned().ok_or_else(|| match brokers.bad_address(name, id) {
            Some(error) => Refused::BadAddress { name: name.into(), error: error.clone() },
            None => Refused::UnknownBroker { name: name.into() },
        })
    }
}

forward_networked!(Client, hub.lookup);
