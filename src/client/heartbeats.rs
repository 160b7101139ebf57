//! Telling brokers which groups a client belongs to.
//!
//! ```
//! use rocketmq_wire::client::heartbeats::{Action, Config, Heartbeats};
//! use rocketmq_wire::machine::{Machine, Step, Time};
//!
//! let mut heartbeats = Heartbeats::new(Config::default(), "host@1", Time::ZERO)?;
//! heartbeats.add_producer("producers");
//! heartbeats.add_broker(Time::ZERO, "192.0.2.1:10911".parse()?, true);
//!
//! let Step::Idle { wake: Some(at) } = heartbeats.poll() else { unreachable!() };
//! heartbeats.handle_timeout(at);
//! assert!(matches!(heartbeats.poll(), Step::Do(Action::Beat(to)) if to.port() == 10911));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::convert::Infallible;
use core::time::Duration;

use crate::address::Address;
use crate::basics::Text;
use crate::machine::{Clock, Machine, Outbox, Step, Time};
use crate::protocol::clients::{ConsumerData, HeartbeatData, ProducerData, UnregisterClientHeader};
use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of [`Heartbeats`].
    Config {
        /// From the start to the first round. Default: 1 s.
        first_interval: Duration = Duration::from_secs(1),
        /// Between later rounds. Brokers forget a client after 120 s. Default: 30 s.
        interval: Duration = Duration::from_secs(30),
    }
}

/// Decides when to send heartbeats, and to which brokers: in rounds, on each new connection, and when the client's
/// consumers change.
///
/// A client in no group sends none, and one that only produces sends none to slaves.
#[doc(alias = "sendHeartbeatToAllBroker")]
#[derive(Debug)]
pub struct Heartbeats {
    config: Config,
    clock: Clock,
    data: HeartbeatData,
    brokers: BTreeMap<Address, Broker>,
    next_round: Option<Time>,
    /// Whether masters hear of the producer groups as soon as they are known, and not only when they are used.
    announces_producers: bool,
    outbox: Outbox<Action, Infallible>,
}

#[derive(Debug, Default)]
struct Broker {
    is_master: bool,
    /// Whether it has been sent a heartbeat, and so may have something to forget.
    told: bool,
    /// While a heartbeat is open: whether another is due after it.
    open: Option<bool>,
}

/// A request for the caller to send.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "unregistering is rare")]
pub enum Action {
    /// Send [`Heartbeats::data`] here, and then call [`Heartbeats::handle_ended`].
    Beat(Address),
    /// Send `UnregisterClient` here.
    Unregister(Address, UnregisterClientHeader<'static>),
}

impl Heartbeats {
    /// Starts in no group. Brokers tell clients apart by their ids.
    ///
    /// # Errors
    ///
    /// If a period is zero.
    pub fn new(config: Config, client_id: impl Into<Text>, now: Time) -> Result<Self, ConfigError> {
        refuse_zero!(config => first_interval, interval);
        let (clock, data) = (Clock::new(now), HeartbeatData::new(client_id));
        let next_round = Some(clock.now() + config.first_interval);
        Ok(Self {
            config,
            clock,
            data,
            brokers: BTreeMap::default(),
            next_round,
            announces_producers: false,
            outbox: Outbox::default(),
        })
    }

    /// The body of a heartbeat.
    pub fn data(&self) -> &HeartbeatData {
        &self.data
    }

    /// Joins a group of producers, from the next heartbeat on.
    pub fn add_producer(&mut self, group: &str) {
        if self.data.producers.iter().all(|producer| producer.group != group) {
            self.data.producers.push(ProducerData::new(group));
        }
    }

    /// Joins a group of producers, and tells every master at once, also those that become known later. They can then
    /// ask about the group's transactions before this client has sent them anything.
    pub fn announce_producer(&mut self, now: Time, group: &str) {
        self.add_producer(group);
        self.announces_producers = true;
        self.beat_all(true);
        self.handle_timeout(now);
    }

    /// Tells one broker the client's groups as they are now, after any heartbeat that is open.
    pub fn tell(&mut self, now: Time, address: &Address) {
        self.beat(address, true);
        self.handle_timeout(now);
    }

    /// Replaces the client's consumer groups and their subscriptions, and tells the brokers at once.
    pub fn set_consumers(&mut self, now: Time, consumers: Vec<ConsumerData>) {
        for old in core::mem::replace(&mut self.data.consumers, consumers) {
            if self.data.consumers.iter().all(|new| new.group != old.group) {
                self.unregister(None, Some(&old.group));
            }
        }
        self.beat_all(true);
        self.handle_timeout(now);
    }

    /// Adds a broker, or changes its role. Consumers make themselves known to it at once.
    pub fn add_broker(&mut self, now: Time, address: Address, is_master: bool) {
        self.brokers.entry(address.clone()).or_default().is_master = is_master;
        if self.announces_producers || !self.data.consumers.is_empty() {
            self.beat(&address, false);
        }
        self.handle_timeout(now);
    }

    /// Forgets a broker.
    pub fn remove_broker(&mut self, address: &Address) {
        self.brokers.remove(address);
    }

    /// A connection has been made. A broker knows a client by its connection, so it must be told again.
    pub fn handle_connected(&mut self, now: Time, address: &Address) {
        self.beat(address, false);
        self.handle_timeout(now);
    }

    /// A heartbeat has ended, well or not.
    pub fn handle_ended(&mut self, now: Time, address: &Address) {
        if self.brokers.get_mut(address).and_then(|broker| broker.open.take()) == Some(true) {
            self.beat(address, false);
        }
        self.handle_timeout(now);
    }

    /// Leaves every group, and sends no more heartbeats.
    pub fn shutdown(&mut self) {
        let (producers, consumers) =
            (core::mem::take(&mut self.data.producers), core::mem::take(&mut self.data.consumers));
        self.outbox.retain_actions(|action| !matches!(action, Action::Beat(_)));
        producers.iter().for_each(|producer| self.unregister(Some(&producer.group), None));
        consumers.iter().for_each(|consumer| self.unregister(None, Some(&consumer.group)));
        self.next_round = None;
    }

    fn beat_all(&mut self, has_news: bool) {
        self.brokers
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .iter()
            .for_each(|address| self.beat(address, has_news));
    }

    fn beat(&mut self, address: &Address, has_news: bool) {
        let Some(broker) = self.brokers.get_mut(address).filter(|_| self.next_round.is_some()) else {
            return;
        };
        if self.data.consumers.is_empty() && (self.data.producers.is_empty() || !broker.is_master) {
            return;
        }
        match &mut broker.open {
            Some(again) => *again |= has_news,
            None => {
                (broker.open, broker.told) = (Some(false), true);
                self.outbox.act(Action::Beat(address.clone()));
            }
        }
    }

    fn unregister(&mut self, producer_group: Option<&Text>, consumer_group: Option<&Text>) {
        let mut header = UnregisterClientHeader::new(&self.data.client_id);
        (header.producer_group, header.consumer_group) =
            (producer_group.map(Into::into), consumer_group.map(Into::into));
        for (address, _) in self.brokers.iter().filter(|(_, broker)| broker.told) {
            self.outbox.act(Action::Unregister(address.clone(), header.clone().into_owned()));
        }
    }
}

impl Machine for Heartbeats {
    type Action = Action;
    type Event = Infallible;

    fn poll(&mut self) -> Step<Action, Infallible> {
        self.outbox.poll(|| self.next_round)
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.next_round.is_some_and(|at| at <= now) {
            self.next_round = Some(now + self.config.interval);
            self.beat_all(false);
        }
    }
}
