//! A name server, brokers and the caller's machines on one network and one clock.
//!
//! The clock moves only when every machine is idle, and then straight to the next arrival or timer. Machines run in a
//! fixed order, so the same calls give the same results.

mod driver;
mod network;
mod node;
mod servers;

use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use driver::Driver;
use network::{Kind, Network, Port};
use node::Round;
pub use node::{Node, Nodes};
use servers::{BrokerHost, State};

use super::broker::topic_with_queues;
use super::{BrokerConfig, MemoryBroker, Rejection, Storage};
use crate::address::{Address, AddressList};
use crate::basics::UnixMillis;
use crate::broker::{HaListener, Identity};
use crate::machine::{Accepting, Machine, Networked, Refused, Time, earliest};
use crate::namesrv::{self, NameServer};
use crate::protocol::BrokerId;
use crate::settings::{ConfigError, settings};

/// The wall-clock time at which a cluster starts: 15 January 2027.
const START: UnixMillis = UnixMillis(1_800_000_000_000);

settings! {
    /// The settings of a [`Cluster`].
    ClusterConfig {
        /// How many brokers there are, up to 26. Their names are `broker-a`, `broker-b` and so on. Default: 1.
        brokers: u8 = 1,
        /// How long bytes take between a node and a server, each way. Between servers they take no time.
        /// Default: 1 ms.
        latency: Duration = Duration::from_millis(1),
        /// The settings of each broker. The cluster fills in the name server.
        broker: BrokerConfig = BrokerConfig::default(),
        /// The settings of the name server.
        name_server: namesrv::Config = namesrv::Config::default(),
    }
}

/// A name server and some [`MemoryBroker`]s of `DefaultCluster`, on a network in memory and a virtual clock.
///
/// Time passes only in [`run_for`](Self::run_for) and [`run_until`](Self::run_until), and only the nodes that are
/// given to them run. One that is left out is frozen meanwhile.
#[derive(Debug)]
pub struct Cluster {
    network: Network,
    name_server: NameServer,
    name_server_driver: Driver,
    brokers: Vec<BrokerHost>,
}

/// One broker, `broker-a`.
impl Default for Cluster {
    fn default() -> Self {
        Self::new(ClusterConfig::default()).expect("the default settings work")
    }
}

impl Cluster {
    /// Starts the servers at [`Time::ZERO`]. The brokers are registered on return.
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    pub fn new(mut config: ClusterConfig) -> Result<Self, ConfigError> {
        ConfigError::unless(config.brokers <= 26, "brokers", "must be at most 26")?;
        let mut network = Network::new(config.latency);
        let name_server_driver = Driver::new(network.add_host(Kind::Server, 9876));
        let name_server = NameServer::new(config.name_server, Default::default(), Time::ZERO)?;
        let mut cluster = Self { network, name_server, name_server_driver, brokers: Vec::new() };
        config.broker.broker.name_servers = cluster.name_servers();
        for letter in ('a'..='z').take(config.brokers.into()) {
            let host = cluster.network.add_host(Kind::Server, 10911);
            let address = cluster.network.address(host).clone();
            let identity =
                Identity::new("DefaultCluster", format!("broker-{letter}"), BrokerId::MASTER, address);
            let broker =
                MemoryBroker::new(config.broker.clone(), identity, Storage::default(), Time::ZERO, START)?;
            cluster.brokers.push(BrokerHost { broker, driver: Driver::new(host), state: State::Running });
        }
        cluster.settle(&mut ());
        Ok(cluster)
    }

    /// The virtual time, for commands.
    pub fn now(&self) -> Time {
        self.network.now()
    }

    /// The wall-clock time, which moves with the virtual one.
    pub fn wall(&self) -> UnixMillis {
        self.now().on_wall((Time::ZERO, START))
    }

    /// The list for a client's settings.
    pub fn name_servers(&self) -> AddressList {
        [self.network.address(self.name_server_driver.host).clone()].into_iter().collect()
    }

    /// Makes a topic with so many queues on every broker, or changes it to that. Those that run have registered it on
    /// return.
    ///
    /// # Errors
    ///
    /// As [`MemoryBroker::put_topic`].
    pub fn create_topic(&mut self, name: &str, queues: u16) -> Result<(), Rejection> {
        let now = self.now();
        for host in &mut self.brokers {
            host.broker.handle_timeout(now);
            host.broker.put_topic(topic_with_queues(name, queues.into()))?;
        }
        self.settle(&mut ());
        Ok(())
    }

    /// Gives a machine a host of its own. It must count time as [`now`](Self::now) does.
    pub fn attach<M: Networked>(&mut self, machine: M) -> Node<M> {
        Node::new(self.network.add_host(Kind::Client, 50_000), machine, |_, _, _, _| None)
    }

    /// Like [`attach`](Self::attach), for a server. It takes over the address, which can be any.
    pub fn attach_server<M: Accepting>(&mut self, address: &Address, machine: M) -> Node<M> {
        let host = self.network.add_host(Kind::Client, 50_000);
        self.network.listen(host, address.clone(), Port::Main);
        Node::new(host, machine, |machine, now, _, peer| machine.handle_accepted(now, (), peer).ok())
    }

    /// Like [`attach_server`](Self::attach_server), for a broker, which listens at its HA address too.
    pub fn attach_broker<M: Accepting + Accepting<HaListener>>(
        &mut self,
        identity: &Identity,
        machine: M,
    ) -> Node<M> {
        let host = self.network.add_host(Kind::Client, 50_000);
        self.network.listen(host, identity.address.clone(), Port::Main);
        self.network.listen(host, identity.ha_address.clone(), Port::Ha);
        Node::new(host, machine, |machine, now, port, peer| match port {
            Port::Main => machine.handle_accepted(now, (), peer).ok(),
            Port::Ha => machine.handle_accepted(now, HaListener, peer).ok(),
        })
    }

    /// Ends a node as a crash would: its connections close, unless it is cut off. Gives the machine back.
    pub fn kill<M: Networked>(&mut self, mut node: Node<M>) -> M {
        node.driver.close_all(&mut self.network);
        node.into_machine()
    }

    /// Makes a node's connections go silent both ways, and new ones hang. Its machine still runs.
    pub fn cut_off<M: Networked>(&mut self, node: &Node<M>) {
        self.network.set_cut_off(node.driver.host, true);
    }

    /// Ends a [`cut_off`](Self::cut_off). As over TCP, all that was sent meanwhile arrives.
    pub fn reconnect<M: Networked>(&mut self, node: &Node<M>) {
        self.network.set_cut_off(node.driver.host, false);
    }

    /// Lets time pass. The nodes keep their actions and events for later.
    pub fn run_for(&mut self, mut nodes: impl Nodes, period: Duration) {
        self.run_until(&mut nodes, period, |_, _| None::<()>);
    }

    /// Lets time pass until `check` gives something, or for at most `limit`.
    ///
    /// `check` is the place to take the nodes' actions and events, and to give commands. It is called at the start, and
    /// whenever anything has happened, before the clock moves on. So time stands still if each call causes an event.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use rocketmq_wire::client::{Client, Config, Event, send::Outgoing};
    /// # use rocketmq_wire::{message::Message, testing::Cluster};
    /// # let mut cluster = Cluster::default();
    /// # let config = Config::default().name_servers(cluster.name_servers());
    /// # let mut producer = cluster.attach(Client::new(config.clone(), cluster.now(), 1)?);
    /// # let mut other = cluster.attach(Client::new(config, cluster.now(), 2)?);
    /// producer.send(cluster.now(), cluster.wall(), Outgoing::message("orders", &Message::new(b"hello")))?;
    /// let outcome = cluster.run_until(&mut (&mut producer, &mut other), Duration::from_secs(3), |_, (producer, _)| {
    ///     producer.events().find_map(|event| match event {
    ///         Event::Sent { outcome, .. } => Some(outcome),
    ///         _ => None,
    ///     })
    /// });
    /// assert_eq!(outcome.expect("in time")?.queue.broker_name, "broker-a");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_until<N: Nodes + ?Sized, T>(
        &mut self,
        nodes: &mut N,
        limit: Duration,
        mut check: impl FnMut(&mut Self, &mut N) -> Option<T>,
    ) -> Option<T> {
        let deadline = self.now() + limit;
        self.settle(nodes);
        loop {
            if let Some(found) = check(self, nodes) {
                return Some(found);
            }
            let settled = self.settle(nodes);
            if settled.has_news {
                continue;
            }
            if self.now() >= deadline {
                return None;
            }
            let next = earliest([settled.wake, self.network.next_arrival()]);
            self.network.advance(next.map_or(deadline, |next| next.min(deadline)));
            self.settle(nodes);
        }
    }

    /// A broker, to look inside. It need not be running.
    ///
    /// # Errors
    ///
    /// If none has this name.
    pub fn broker(&self, name: &str) -> Result<&MemoryBroker, Refused> {
        Ok(&self.brokers[self.position(name)?].broker)
    }

    /// A broker, to add messages or faults.
    ///
    /// # Errors
    ///
    /// As [`broker`](Self::broker).
    pub fn broker_mut(&mut self, name: &str) -> Result<&mut MemoryBroker, Refused> {
        let index = self.position(name)?;
        let broker = &mut self.brokers[index].broker;
        broker.handle_timeout(self.network.now());
        Ok(broker)
    }

    /// Ends a broker as a crash would, but with nothing stored lost. Its connections close, and so its routes go.
    ///
    /// # Errors
    ///
    /// As [`broker`](Self::broker).
    pub fn stop_broker(&mut self, name: &str) -> Result<(), Refused> {
        let index = self.position(name)?;
        self.brokers[index].stop(&mut self.network);
        self.settle(&mut ());
        Ok(())
    }

    /// Suspends a broker. Connections to it stay open and can be made, but it reads and writes nothing.
    ///
    /// # Errors
    ///
    /// As [`broker`](Self::broker).
    pub fn freeze_broker(&mut self, name: &str) -> Result<(), Refused> {
        let index = self.position(name)?;
        if self.brokers[index].state == State::Running {
            self.brokers[index].state = State::Frozen;
        }
        Ok(())
    }

    /// Starts a stopped broker on its old storage, or lets a frozen one go on.
    ///
    /// # Errors
    ///
    /// As [`broker`](Self::broker).
    pub fn resume_broker(&mut self, name: &str) -> Result<(), Refused> {
        let index = self.position(name)?;
        self.brokers[index].resume(&mut self.network);
        self.settle(&mut ());
        Ok(())
    }

    /// Stops a broker, and starts it at once.
    ///
    /// # Errors
    ///
    /// As [`broker`](Self::broker).
    pub fn restart_broker(&mut self, name: &str) -> Result<(), Refused> {
        self.stop_broker(name)?;
        self.resume_broker(name)
    }

    fn position(&self, name: &str) -> Result<usize, Refused> {
        let position = self.brokers.iter().position(|host| host.broker.identity().broker_name == name);
        position.ok_or_else(|| Refused::UnknownBroker { name: name.into() })
    }

    /// Runs the machines until none has anything left to do at this time.
    fn settle<N: Nodes + ?Sized>(&mut self, nodes: &mut N) -> Settled {
        let mut has_news = false;
        loop {
            let deliveries = self.network.deliveries();
            let mut round = Round { network: &mut self.network, has_news, wake: None };
            round.run(&mut self.name_server_driver, &mut self.name_server);
            for host in &mut self.brokers {
                if host.state == State::Running {
                    round.run(&mut host.driver, &mut host.broker);
                }
            }
            nodes.run_in(&mut round);
            has_news = round.has_news;
            // Otherwise a machine may have had its turn before its packet came.
            if round.network.deliveries() == deliveries {
                return Settled { has_news, wake: round.wake };
            }
        }
    }
}

struct Settled {
    has_news: bool,
    wake: Option<Time>,
}
