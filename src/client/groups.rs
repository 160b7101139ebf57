//! The client's groups, and the requests that tell brokers of them. [`Heartbeats`](super::Heartbeats) decides when.

use alloc::vec::Vec;

use super::purpose::{OpenHeartbeat, Purpose};
use super::{Client, Event, RequestError, heartbeats};
use crate::address::Address;
use crate::frame::Frame;
use crate::machine::{Refused, Time};
use crate::protocol::clients::{ConsumerData, Heartbeat, UnregisterClient, UnregisterClientHeader};
use crate::protocol::{Call, Reply, Rpc};

/// A broker runs heartbeats and unregistering on different threads. If the two overlapped, a group that is left and joined
/// again could end up left.
#[derive(Debug, Default)]
pub(super) struct Unregistering {
    /// Never zero: the entry goes with the last.
    open_requests: usize,
    is_heartbeat_waiting: bool,
}

impl Client {
    /// Joins a group of producers, and tells the masters of the watched topics at once. They then ask this client
    /// about the group's open transactions, though it may never send. A send joins its group by itself.
    ///
    /// # Errors
    ///
    /// If the name is empty, or after a shutdown.
    #[doc(alias = "registerProducer")]
    pub fn add_producer(&mut self, now: Time, group: &str) -> Result<(), Refused> {
        let now = self.hub.begin(now)?;
        if group.is_empty() {
            return Err(Refused::EmptyGroup);
        }
        self.heartbeats.announce_producer(now, &self.wire_name(group));
        Ok(())
    }

    /// Leaves a group of producers, until the next send in its name.
    #[doc(alias = "unregisterProducer")]
    pub fn remove_producer(&mut self, now: Time, group: &str) {
        if let Ok(now) = self.hub.begin(now) {
            self.heartbeats.remove_producer(now, &self.wire_name(group));
        }
    }

    /// Joins a group of consumers or replaces its subscriptions, and tells the brokers of the watched topics at once.
    /// Other groups stay as they are. Each broker's answer is an [`Event::HeartbeatAccepted`] or its failure.
    ///
    /// # Errors
    ///
    /// If the name is empty, or after a shutdown.
    #[doc(alias = "registerConsumer")]
    pub fn add_consumer(&mut self, now: Time, consumer: ConsumerData) -> Result<(), Refused> {
        let now = self.hub.begin(now)?;
        if consumer.group.is_empty() {
            return Err(Refused::EmptyGroup);
        }
        self.heartbeats.add_consumer(now, consumer);
        Ok(())
    }

    /// Leaves a group of consumers, however often it has been added. Other groups stay as they are.
    #[doc(alias = "unregisterConsumer")]
    pub fn remove_consumer(&mut self, now: Time, group: &str) {
        if let Ok(now) = self.hub.begin(now) {
            self.heartbeats.remove_consumer(now, group);
        }
    }

    /// Replaces all consumer groups, and tells the brokers of the watched topics at once. Code that shares the client
    /// uses [`add_consumer`](Self::add_consumer) instead.
    pub fn set_consumers(&mut self, now: Time, consumers: Vec<ConsumerData>) {
        if let Ok(now) = self.hub.begin(now) {
            self.heartbeats.set_consumers(now, consumers);
        }
    }

    /// Joins the group that a send is made in.
    pub(super) fn join_for_send(&mut self, group: &str) {
        self.heartbeats.add_producer(group);
        let now = self.now();
        for (_, _, address) in self.routes.brokers().iter() {
            // A new connection gets a heartbeat anyway.
            if self.hub.pool().connection_to(address).is_some() {
                self.heartbeats.tell(now, address);
            }
        }
    }

    pub(super) fn for_heartbeats(&mut self, action: heartbeats::Action) {
        match action {
            heartbeats::Action::Beat(broker) => self.beat(broker),
            heartbeats::Action::Unregister(broker, header) => self.unregister(&broker, &header),
        }
    }

    /// Sends a heartbeat. It ends in `on_heartbeat` exactly once, even if it is refused, and the next waits for that.
    fn beat(&mut self, broker: Address) {
        if let Some(unregistering) = self.unregistering.get_mut(&broker) {
            unregistering.is_heartbeat_waiting = true;
            return;
        }
        let now = self.now();
        let conn = self.hub.pool().connection_to(&broker);
        let heartbeat = OpenHeartbeat { broker, conn, data: self.heartbeats.shared_data() };
        let header = Rpc::default();
        let call = Call::<Heartbeat>::with_body(&header, &heartbeat.data);
        match self.hub.pool_mut().request(now, &heartbeat.broker, call, self.timeout) {
            Ok(ticket) => {
                self.hub.purposes.insert(ticket.id(), Purpose::Heartbeat(heartbeat));
            }
            Err(refused) => self.on_heartbeat(heartbeat, Err(refused.into())),
        }
    }

    fn unregister(&mut self, broker: &Address, header: &UnregisterClientHeader<'_>) {
        // A broker forgets a client with its connection, so without one there is nothing to tell it.
        let Some(conn) = self.hub.pool().connection_to(broker) else { return };
        let now = self.now();
        let call = Call::<UnregisterClient>::new(header);
        if let Ok(ticket) = self.hub.pool_mut().request(now, conn, call, self.timeout) {
            self.hub.purposes.insert(ticket.id(), Purpose::Unregister(broker.clone()));
            self.unregistering.entry(broker.clone()).or_default().open_requests += 1;
        }
    }

    pub(super) fn on_unregistered(&mut self, broker: Address) {
        let Some(unregistering) = self.unregistering.get_mut(&broker) else {
            return debug_assert!(false, "an unregistering ends twice");
        };
        unregistering.open_requests -= 1;
        if unregistering.open_requests > 0 {
            return;
        }
        let is_heartbeat_waiting = unregistering.is_heartbeat_waiting;
        self.unregistering.remove(&broker);
        if !is_heartbeat_waiting {
            return;
        }
        if self.hub.is_running() && self.routes.brokers().is_master(&broker).is_some() {
            self.beat(broker);
        } else {
            self.heartbeats.handle_ended(self.now(), &broker);
        }
    }

    pub(super) fn on_heartbeat(&mut self, heartbeat: OpenHeartbeat, outcome: Result<Frame, RequestError>) {
        let OpenHeartbeat { broker, conn, data } = heartbeat;
        let now = self.now();
        self.heartbeats.handle_ended(now, &broker);
        // A connection that was made meanwhile found a heartbeat open, and so has had none.
        if let Some(old) = conn
            && let Some(new) = self.hub.pool().connection_to(&broker)
            && old != new
        {
            self.heartbeats.handle_connected(now, &broker);
        }
        if self.hub.is_running() {
            let outcome = outcome.and_then(|frame| check_reply(&frame));
            // One that names no producer group was made before the ask, and another follows it.
            if !data.producers.is_empty() {
                let accepted_on = self.hub.pool().connection_to(&broker).filter(|_| outcome.is_ok());
                self.introductions.handle_heartbeat(now, &broker, accepted_on);
            }
            match outcome {
                Ok(()) => self.hub.outbox.note(Event::HeartbeatAccepted { broker, data }),
                Err(error) => self.hub.outbox.note(Event::HeartbeatFailed { broker, error }),
            }
        }
    }
}

fn check_reply(frame: &Frame) -> Result<(), RequestError> {
    Reply::<Heartbeat>::read(frame)?;
    Ok(())
}
