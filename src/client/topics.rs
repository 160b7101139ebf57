//! The topics in use: who keeps each, looking their routes up, and telling the other parts what the routes say.
//!
//! A topic stays in the route cache while it is watched or held. Watching is a flag, which a send sets too, and holding
//! is a count.

use super::purpose::Purpose;
use super::routes::{self, NoRoute, Query};
use super::{Client, Event};
use crate::address::Address;
use crate::frame::Frame;
use crate::lookup::NoAnswer;
use crate::machine::{Refused, Time};
use crate::protocol::Call;
use crate::protocol::routes::{GetRoute, GetRouteHeader};

/// A topic that is held.
#[derive(Debug)]
pub(super) struct Hold {
    /// Never zero: the entry goes with the last release.
    count: usize,
    /// Whether the topic stays after that.
    is_watched: bool,
}

impl Client {
    /// Keeps a topic's route until [`forget`](Self::forget). It comes, and so do its changes, as an [`Event::Route`].
    ///
    /// # Errors
    ///
    /// At the cap on topics, or after a shutdown.
    pub fn watch(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        let topic = &*self.wire_name(topic);
        let now = self.hub.begin(now)?;
        self.mark_watched(topic);
        self.routes.watch(now, topic)
    }

    /// Looks a topic up now, and watches it unless it is held. An [`Event::Route`] tells the result, whatever it is.
    ///
    /// # Errors
    ///
    /// At the cap on topics, or after a shutdown.
    pub fn refresh(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        let topic = &*self.wire_name(topic);
        let now = self.hub.begin(now)?;
        self.routes.refresh(now, topic)
    }

    /// Cancels the sends that wait for a topic's route, and stops watching it. Unless it is held, that drops it, and lets
    /// go of the brokers that only it used.
    pub fn forget(&mut self, now: Time, topic: &str) {
        let topic = &*self.wire_name(topic);
        let Ok(now) = self.hub.begin(now) else { return };
        self.sender.forget(topic);
        match self.holds.get_mut(topic) {
            Some(hold) => hold.is_watched = false,
            None => self.drop_route(now, topic),
        }
    }

    /// Like [`watch`](Self::watch), but counted, for code that shares the client. The route is kept until each hold has
    /// been [released](Self::release), whatever others do.
    ///
    /// A route that is known already is not reported again: look at [`route`](Self::route).
    ///
    /// # Errors
    ///
    /// At the cap on topics, or after a shutdown.
    pub fn hold(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        let topic = &*self.wire_name(topic);
        let now = self.hub.begin(now)?;
        let is_watched = self.routes.has(topic) || self.sender.has_topic(topic);
        self.routes.watch(now, topic)?;
        self.holds.entry(topic.into()).or_insert(Hold { count: 0, is_watched }).count += 1;
        Ok(())
    }

    /// Ends one [`hold`](Self::hold). The last drops the topic, unless it is watched or has been sent to.
    pub fn release(&mut self, now: Time, topic: &str) {
        let topic = &*self.wire_name(topic);
        let Ok(now) = self.hub.begin(now) else { return };
        let Some(hold) = self.holds.get_mut(topic) else { return };
        hold.count -= 1;
        if hold.count > 0 {
            return;
        }
        if !hold.is_watched {
            self.drop_route(now, topic);
        }
        self.holds.remove(topic);
    }

    /// The lookup that is under way will not be reported, so nothing may go on waiting for it.
    fn drop_route(&mut self, now: Time, topic: &str) {
        self.routes.forget(now, topic);
        self.on_lookup_ended(topic, None);
    }

    /// Tells the parts other than the sender that wait for a topic.
    fn on_lookup_ended(&mut self, topic: &str, failure: Option<&NoRoute>) {
        self.introductions.handle_lookup(self.now(), topic);
        if let Some(tracer) = &mut self.tracer {
            tracer.handle_lookup(topic, self.routes.route(topic).is_some());
        }
        self.resume_recalls(Some(topic), failure);
    }

    pub(super) fn mark_watched(&mut self, topic: &str) {
        if let Some(hold) = self.holds.get_mut(topic) {
            hold.is_watched = true;
        }
    }

    /// The sender needs a topic's first route, or a better one than it has.
    pub(super) fn find_route(&mut self, topic: &str) {
        let now = self.now();
        if let Some(doubts) = self.sender.doubts(topic) {
            // A name server that has restarted may know only the slaves, and one that is cut off only the old master.
            // So when its answer has helped no send, the others get their turns.
            if let Some(turn) = doubts.checked_sub(1) {
                self.hub.lookup.take_turn(turn);
            }
        } else if let Some(route) = self.routes.route(topic)
            && !route.publish().queues().is_empty()
        {
            return self.sender.handle_route(now, topic, Ok(route.clone()));
        }
        if let Err(refused) = self.refresh_for_sending(now, topic) {
            self.sender.handle_route(now, topic, Err(refused.into()));
        }
    }

    pub(super) fn refresh_for_sending(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        match self.create_with {
            Some(queues) => self.routes.refresh_for_sending(now, topic, queues),
            None => self.routes.refresh(now, topic),
        }
    }

    pub(super) fn look_up(&mut self, query: Query) {
        let now = self.now();
        let header = GetRouteHeader::new(query.topic());
        let id = match self.hub.lookup.request(now, Call::<GetRoute>::new(&header)) {
            Ok(ticket) => ticket.id(),
            Err(refused) => return self.routes.handle_answer(now, query, Err(refused.into())),
        };
        // A send that waits for the answer needs time to go on after it.
        if let Some(deadline) = self.sender.first_deadline(query.topic()) {
            self.hub.lookup.settle_by(id, now + (deadline - now) / 2);
        }
        self.hub.purposes.insert(id, Purpose::Route(query));
    }

    pub(super) fn on_answer(&mut self, query: Query, outcome: Result<Frame, NoAnswer>) {
        let now = self.now();
        match outcome {
            Ok(frame) => self.routes.handle_answer(now, query, Ok(&frame)),
            Err(error) => self.routes.handle_answer(now, query, Err(NoRoute::NoAnswer(error))),
        }
    }

    pub(super) fn on_route(&mut self, event: routes::Event) {
        let now = self.now();
        match &event {
            routes::Event::Changed { topic, route } | routes::Event::Confirmed { topic, route } => {
                self.sender.handle_route(now, topic, Ok(route.clone()));
                self.on_lookup_ended(topic, None);
            }
            routes::Event::Failed { topic, error, kept } => {
                self.sender.handle_route(now, topic, kept.clone().ok_or_else(|| error.clone()));
                self.on_lookup_ended(topic, Some(error));
            }
            routes::Event::BrokerKnown { address, is_master } => self.on_broker_known(address, *is_master),
            routes::Event::BrokerLeft { address } => {
                self.heartbeats.remove_broker(address);
                self.introductions.remove_broker(address);
                self.withdraw_tries_to(address);
                self.hub.pool_mut().drain(now, address);
            }
        }
        self.hub.outbox.note(Event::Route(event));
    }

    fn on_broker_known(&mut self, address: &Address, is_master: bool) {
        let now = self.now();
        self.heartbeats.add_broker(now, address.clone(), is_master);
        // A connection that is open already has had no heartbeat.
        if self.hub.pool().connection_to(address).is_some() {
            self.heartbeats.handle_connected(now, address);
        }
    }
}
