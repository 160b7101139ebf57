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
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::convert::Infallible;
use core::mem;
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
    /// Shared with the heartbeats that are under way, which keep what they have said.
    data: Arc<HeartbeatData>,
    brokers: BTreeMap<Address, Broker>,
    /// `None` after the shutdown.
    next_round: Option<Time>,
    /// Whether masters hear of the producer groups as soon as they are known, and not only when they are used.
    announces_producers: bool,
    outbox: Outbox<Action, Infallible>,
}

#[derive(Debug, Default)]
struct Broker {
    is_master: bool,
    /// Whether it has been sent a heartbeat, and so may have something to forget.
    is_told: bool,
    beat: Beat,
    /// The groups that have been left while a heartbeat that may name them is in flight. A broker runs the two kinds of
    /// request on different threads, so if they overlapped, the heartbeat could undo the leaving.
    to_leave: Vec<Group>,
}

/// A broker has at most one heartbeat in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Beat {
    #[default]
    Idle,
    InFlight,
    /// The groups have changed since it was sent, so another follows it.
    InFlightAndDue,
}

/// Whether a heartbeat that is in flight will do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Routine,
    GroupsChanged,
}

#[derive(Clone, Debug)]
enum Group {
    Producers(Text),
    Consumers(Text),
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
        let clock = Clock::new(now);
        Ok(Self {
            next_round: Some(clock.now() + config.first_interval),
            config,
            clock,
            data: Arc::new(HeartbeatData::new(client_id)),
            brokers: BTreeMap::new(),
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
        if !self.has_producer(group) {
            Arc::make_mut(&mut self.data).producers.push(ProducerData::new(group));
        }
    }

    /// Joins a group of producers, and tells every master at once, also those that become known later. They can then
    /// ask about the group's transactions before this client has sent them anything.
    pub fn announce_producer(&mut self, now: Time, group: &str) {
        self.add_producer(group);
        self.announces_producers = true;
        self.beat_all(Occasion::GroupsChanged);
        self.handle_timeout(now);
    }

    /// Leaves a group of producers, if the client is in it.
    pub fn remove_producer(&mut self, now: Time, group: &str) {
        if self.has_producer(group) {
            Arc::make_mut(&mut self.data).producers.retain(|producer| producer.group != group);
            self.leave(&Group::Producers(group.into()));
        }
        self.handle_timeout(now);
    }

    /// Tells one broker the client's groups as they are now, after any heartbeat that is in flight.
    pub fn tell(&mut self, now: Time, address: &Address) {
        self.beat(address, Occasion::GroupsChanged);
        self.handle_timeout(now);
    }

    /// Joins a group of consumers or replaces its subscriptions, and tells the brokers at once.
    pub fn add_consumer(&mut self, now: Time, consumer: ConsumerData) {
        let consumers = &mut Arc::make_mut(&mut self.data).consumers;
        match consumers.iter_mut().find(|old| old.group == consumer.group) {
            Some(old) => *old = consumer,
            None => consumers.push(consumer),
        }
        self.beat_all(Occasion::GroupsChanged);
        self.handle_timeout(now);
    }

    /// Leaves a group of consumers, if the client is in it.
    pub fn remove_consumer(&mut self, now: Time, group: &str) {
        if self.has_consumer(group) {
            Arc::make_mut(&mut self.data).consumers.retain(|consumer| consumer.group != group);
            self.leave(&Group::Consumers(group.into()));
        }
        self.handle_timeout(now);
    }

    /// Replaces the client's consumer groups and their subscriptions, and tells the brokers at once.
    pub fn set_consumers(&mut self, now: Time, consumers: Vec<ConsumerData>) {
        for old in mem::replace(&mut Arc::make_mut(&mut self.data).consumers, consumers) {
            if !self.has_consumer(&old.group) {
                self.leave(&Group::Consumers(old.group));
            }
        }
        self.beat_all(Occasion::GroupsChanged);
        self.handle_timeout(now);
    }

    /// Adds a broker, or changes its role. Consumers make themselves known to it at once.
    pub fn add_broker(&mut self, now: Time, address: Address, is_master: bool) {
        self.brokers.entry(address.clone()).or_default().is_master = is_master;
        if self.announces_producers || !self.data.consumers.is_empty() {
            self.beat(&address, Occasion::Routine);
        }
        self.handle_timeout(now);
    }

    /// Forgets a broker. It is told nothing more.
    pub fn remove_broker(&mut self, address: &Address) {
        self.brokers.remove(address);
    }

    /// A connection has been made. A broker knows a client by its connection, so it must be told again.
    pub fn handle_connected(&mut self, now: Time, address: &Address) {
        self.beat(address, Occasion::Routine);
        self.handle_timeout(now);
    }

    /// A heartbeat has ended, well or not.
    pub fn handle_ended(&mut self, now: Time, address: &Address) {
        // The broker may have been removed meanwhile.
        if let Some(broker) = self.brokers.get_mut(address) {
            let ended = mem::take(&mut broker.beat);
            for group in mem::take(&mut broker.to_leave) {
                if !self.is_in(&group) {
                    self.outbox.act(unregister(address, &self.data, &group));
                }
            }
            if ended == Beat::InFlightAndDue {
                self.beat(address, Occasion::Routine);
            }
        }
        self.handle_timeout(now);
    }

    /// Leaves every group, and sends no more heartbeats.
    pub fn shutdown(&mut self) {
        self.next_round = None;
        self.outbox.retain_actions(|action| !matches!(action, Action::Beat(_)));
        // The connections are about to close, which ends whatever a late heartbeat has begun.
        for broker in self.brokers.values_mut() {
            broker.beat = Beat::Idle;
        }
        for producer in mem::take(&mut Arc::make_mut(&mut self.data).producers) {
            self.leave(&Group::Producers(producer.group));
        }
        for consumer in mem::take(&mut Arc::make_mut(&mut self.data).consumers) {
            self.leave(&Group::Consumers(consumer.group));
        }
    }

    pub(super) fn shared_data(&self) -> Arc<HeartbeatData> {
        self.data.clone()
    }

    pub(super) fn has_producer(&self, group: &str) -> bool {
        self.data.producers.iter().any(|producer| producer.group == group)
    }

    /// Whether `poll` may give anything but `Idle`. Asking is much cheaper than polling.
    pub(super) fn has_news(&self) -> bool {
        !self.outbox.is_empty()
    }

    pub(super) fn wake(&self) -> Option<Time> {
        self.next_round
    }

    fn has_consumer(&self, group: &str) -> bool {
        self.data.consumers.iter().any(|consumer| consumer.group == group)
    }

    fn is_in(&self, group: &Group) -> bool {
        match group {
            Group::Producers(name) => self.has_producer(name),
            Group::Consumers(name) => self.has_consumer(name),
        }
    }

    fn beat_all(&mut self, occasion: Occasion) {
        for address in Vec::from_iter(self.brokers.keys().cloned()) {
            self.beat(&address, occasion);
        }
    }

    /// Has a heartbeat sent, if there is a broker at this address and anything to tell it.
    fn beat(&mut self, address: &Address, occasion: Occasion) {
        let Some(broker) = self.brokers.get_mut(address) else { return };
        let has_consumers = !self.data.consumers.is_empty();
        let has_producers = !self.data.producers.is_empty() && broker.is_master;
        if self.next_round.is_none() || !(has_consumers || has_producers) {
            return;
        }
        if broker.beat == Beat::Idle {
            debug_assert!(broker.to_leave.is_empty(), "leaving waits only for a heartbeat in flight");
            broker.beat = Beat::InFlight;
            broker.is_told = true;
            self.outbox.act(Action::Beat(address.clone()));
        } else if occasion == Occasion::GroupsChanged {
            broker.beat = Beat::InFlightAndDue;
        }
    }

    fn leave(&mut self, group: &Group) {
        for (address, broker) in &mut self.brokers {
            if broker.beat != Beat::Idle {
                broker.to_leave.push(group.clone());
            } else if broker.is_told {
                self.outbox.act(unregister(address, &self.data, group));
            }
        }
    }
}

fn unregister(broker: &Address, data: &HeartbeatData, group: &Group) -> Action {
    let mut header = UnregisterClientHeader::new(&data.client_id);
    match group {
        Group::Producers(name) => header.producer_group = Some(name.into()),
        Group::Consumers(name) => header.consumer_group = Some(name.into()),
    }
    Action::Unregister(broker.clone(), header.into_owned())
}

impl Machine for Heartbeats {
    type Action = Action;
    type Event = Infallible;

    #[inline]
    fn poll(&mut self) -> Step<Action, Infallible> {
        self.outbox.pop().unwrap_or_else(|| Step::Idle { wake: self.wake() })
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.next_round.is_some_and(|at| at <= now) {
            self.next_round = Some(now + self.config.interval);
            self.beat_all(Occasion::Routine);
        }
    }
}
