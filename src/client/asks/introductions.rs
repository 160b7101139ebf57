//! Holding an ask's try back until its reply can find the way.
//!
//! A responder sends its reply to any master of the cluster, and a master can pass it on only to a client that has sent it
//! a heartbeat on a connection that is still open. The cluster's reply topic names those masters.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use crate::address::Address;
use crate::basics::Text;
use crate::client::Client;
use crate::client::send::{Attempt, Cause, SendId};
use crate::machine::{ConnId, Time};
use crate::protocol::names::reply_topic;

/// How long a lookup or a master is waited for. After that, a reply through that master fails, and is sent to another.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
enum Master {
    /// It has been sent a heartbeat.
    Awaited { until: Time },
    /// It has accepted one on this connection.
    Knows(ConnId),
}

#[derive(Debug, Default)]
pub(in crate::client) struct Introductions {
    /// The tries that are held back, in order, each with when it goes whatever else happens.
    held: VecDeque<(Attempt, Time)>,
    /// When to look at them again.
    review_at: Option<Time>,
    /// Until when the route of each reply topic is waited for.
    lookups: BTreeMap<Text, Time>,
    /// Only masters that asks have needed, until they leave the routes.
    masters: BTreeMap<Address, Master>,
}

impl Introductions {
    #[inline]
    pub fn wake(&self) -> Option<Time> {
        self.review_at
    }

    /// A heartbeat has ended. It was accepted if there is a connection.
    pub fn handle_heartbeat(&mut self, now: Time, broker: &Address, accepted_on: Option<ConnId>) {
        if let Some(master) = self.masters.get_mut(broker) {
            *master = accepted_on.map_or(Master::Awaited { until: now }, Master::Knows);
            self.review(now);
        }
    }

    /// A lookup has ended, well or not.
    pub fn handle_lookup(&mut self, now: Time, topic: &str) {
        if let Some(until) = self.lookups.get_mut(topic) {
            *until = now;
            self.review(now);
        }
    }

    pub fn remove_broker(&mut self, address: &Address) {
        self.masters.remove(address);
    }

    pub(super) fn forget_try(&mut self, id: SendId) {
        self.held.retain(|(attempt, _)| attempt.id != id);
    }

    fn review(&mut self, now: Time) {
        if !self.held.is_empty() {
            self.review_at = Some(now);
        }
    }
}

impl Client {
    pub(in crate::client) fn hold_ask(&mut self, attempt: Attempt) {
        let now = self.now();
        let latest = now + (attempt.send_deadline - now) / 2;
        self.introductions.held.push_back((attempt, latest));
        self.introductions.review(now);
    }

    /// Ends the tries that are held back, all or those of one send. They have surely stored nothing.
    pub(in crate::client) fn cancel_held(&mut self, only: Option<SendId>) {
        let held = self.introductions.held.iter().map(|(attempt, _)| attempt.try_id);
        for id in Vec::from_iter(held.filter(|id| only.is_none_or(|only| only == id.send()))) {
            self.introductions.forget_try(id.send());
            self.sender.handle_try(self.now(), id, Err(Cause::Cancelled));
        }
    }

    /// Makes the tries that need wait no longer. As a timer, this runs only when the route cache has told all its news.
    pub(in crate::client) fn review_asks(&mut self, now: Time) {
        if self.introductions.review_at.take_if(|at| *at <= now).is_none() {
            return;
        }
        for (attempt, latest) in core::mem::take(&mut self.introductions.held) {
            let until = self.introduce(now, &attempt).min(latest);
            if until <= now {
                self.make_try(attempt);
                continue;
            }
            let introductions = &mut self.introductions;
            introductions.held.push_back((attempt, latest));
            introductions.review_at = Some(introductions.review_at.map_or(until, |at| at.min(until)));
        }
    }

    /// Starts what a try's reply will need, and says until when that is worth waiting for.
    fn introduce(&mut self, now: Time, attempt: &Attempt) -> Time {
        let route = self.routes.route(&attempt.header().topic);
        let Some(group) = route.and_then(|route| route.data().broker(&attempt.broker)) else { return now };
        let topic = reply_topic(&group.cluster);
        let mut until = now;
        let mut names = Vec::from([attempt.broker.clone()]);
        if let Some(route) = self.routes.route(&topic) {
            names.extend(route.data().brokers.iter().map(|group| group.broker_name.clone()));
        } else if self.routes.watch(now, &topic).is_ok() {
            until = *self.introductions.lookups.entry(topic).or_insert(now + PATIENCE);
        }
        for name in names {
            if let Some(address) = self.routes.brokers().master(&name).cloned() {
                until = until.max(self.introduce_to(now, address));
            }
        }
        until
    }

    fn introduce_to(&mut self, now: Time, address: Address) -> Time {
        let until = match self.introductions.masters.get(&address) {
            Some(&Master::Knows(conn)) if self.hub.pool().connection_to(&address) == Some(conn) => {
                return now;
            }
            Some(&Master::Awaited { until }) if now < until + PATIENCE => return until,
            // One that has failed is told again, but no longer waited for.
            Some(Master::Awaited { .. }) => now,
            Some(Master::Knows(_)) | None => now + PATIENCE,
        };
        self.heartbeats.tell(now, &address);
        self.introductions.masters.insert(address, Master::Awaited { until });
        until
    }
}
