//! Working out a member's share of one topic.
//!
//! The share stays as it is whenever that fails. Keeping a queue for too long only repeats messages, while dropping it on
//! every hiccup would pause it.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use crate::basics::Text;
use crate::client::Target;
use crate::client::routes::Route;
use crate::consumer::context::{Context, Membership, Outcome, Purpose, Slot};
use crate::consumer::error::TaskError;
use crate::consumer::event::Task;
use crate::consumer::group::Sharing;
use crate::consumer::queue::Mode;
use crate::frame::Frame;
use crate::machine::Time;
use crate::protocol::assignment::{GetAssignments, GetAssignmentsBody, RequestMode};
use crate::protocol::clients::{GetConsumerIds, GetConsumerIdsHeader, MessageModel, SubscriptionData};
use crate::protocol::{Call, MessageQueue, Reply};
use crate::route::Strategy;

/// The first failure is mostly a heartbeat that is still under way, so it is not reported, and is soon tried again.
const FIRST_RETRY: Duration = Duration::from_millis(250);

pub(super) type Share = BTreeMap<MessageQueue, Mode>;

#[derive(Debug)]
pub(super) struct Subscription {
    pub filter: Arc<SubscriptionData>,
    /// The queues that this member is to read.
    pub share: Share,
    /// Whether those have been worked out from a route.
    pub has_share: bool,
    /// Whether the application has chosen those.
    pub is_by_hand: bool,
    /// Free from the next rebalance on.
    ask: Slot,
    /// Whether news has come since the open request was made.
    is_outdated: bool,
    /// How many rebalances in a row have failed.
    failures: usize,
    /// Picks the broker to ask. It moves on with each failure.
    turn: usize,
}

impl Subscription {
    pub fn new(filter: SubscriptionData) -> Self {
        Self {
            filter: Arc::new(filter),
            share: Share::new(),
            has_share: false,
            is_by_hand: false,
            ask: Slot::FREE,
            is_outdated: false,
            failures: 0,
            turn: 0,
        }
    }

    /// Members or queues may have changed.
    pub fn rebalance(&mut self) {
        match self.ask {
            Slot::Free { .. } => self.ask = Slot::FREE,
            Slot::Open { .. } => self.is_outdated = true,
        }
    }

    pub fn abandon(&mut self, cx: &mut Context) {
        self.ask.abandon(cx);
    }

    pub fn is_shared(&self, membership: &Membership) -> bool {
        !self.is_by_hand && !membership.group.is_broadcast()
    }

    /// Starts a rebalance if one is due, and says when the next is.
    pub fn drive(&mut self, cx: &mut Context, membership: &Membership, changes: &mut bool) -> Option<Time> {
        let now = cx.now();
        let due = self.ask.free_at().filter(|_| !self.is_by_hand)?;
        if now < due {
            return Some(due);
        }
        let next = now + cx.config.rebalance_interval;
        self.ask = Slot::Free { not_before: next };
        let topic = self.filter.topic.clone();
        let route = cx.client.route(&topic).cloned();
        let queues = route.as_deref().map_or(&[][..], readable_queues);
        let share = match (self.sharing(membership), &route) {
            (Sharing::ByMembers | Sharing::ByBroker, Some(route)) if !queues.is_empty() => {
                self.ask(cx, membership, route);
                return None;
            }
            (Sharing::Pop, _) => {
                let all_of = |queue: &MessageQueue| MessageQueue::new(&topic, &queue.broker_name, -1);
                queues.iter().map(|queue| (all_of(queue), Mode::Pop)).collect()
            }
            _ => pulled(queues.iter().cloned()),
        };
        self.has_share = route.is_some_and(|route| !route.is_fallback());
        self.set_share(share, changes);
        Some(next)
    }

    fn sharing(&self, membership: &Membership) -> Sharing {
        match membership.group.sharing {
            // Brokers keep the retries of popped messages elsewhere, and refuse to pop this topic.
            Sharing::Pop if self.filter.topic == membership.retry_topic => Sharing::ByMembers,
            sharing => sharing,
        }
    }

    fn ask(&mut self, cx: &mut Context, membership: &Membership, route: &Route) {
        let brokers = BTreeSet::from_iter(readable_queues(route).iter().map(|queue| route.broker_of(queue)));
        let Some(broker) = brokers.iter().nth(self.turn % brokers.len().max(1)) else { return };
        let to = Target::Reader(broker);
        let purpose = Purpose::Share(membership.id, self.filter.topic.clone());
        let id = match membership.group.strategy_name() {
            Some(strategy) if self.sharing(membership) == Sharing::ByBroker => {
                let model = MessageModel::Clustering;
                let body = GetAssignmentsBody::new(
                    &self.filter.topic,
                    &membership.wire_name,
                    cx.client.id(),
                    model,
                    strategy,
                );
                cx.request(to, Call::<GetAssignments>::with_body(&(), &body), None, purpose)
            }
            _ => {
                let header = GetConsumerIdsHeader::new(&membership.wire_name);
                cx.request(to, Call::<GetConsumerIds>::new(&header), None, purpose)
            }
        };
        self.ask = Slot::Open { id, sent_at: cx.now() };
        self.is_outdated = false;
    }

    pub fn on_answer(
        &mut self,
        cx: &mut Context,
        membership: &mut Membership,
        outcome: Outcome,
        changes: &mut bool,
    ) {
        self.ask.close();
        let result = outcome.map_err(TaskError::from).and_then(|frame| match self.sharing(membership) {
            Sharing::ByBroker => self.read_assignments(&frame),
            _ => self.allocate(cx, membership, &frame),
        });
        let wait = match result {
            Ok(share) => {
                self.failures = 0;
                self.has_share = true;
                self.set_share(share, changes);
                cx.config.rebalance_interval
            }
            Err(error) => {
                self.failures += 1;
                self.turn = self.turn.wrapping_add(1);
                if self.failures == 1 {
                    FIRST_RETRY
                } else {
                    // A broker that has no member of the group at all answers with a mere failure.
                    membership.remind_brokers(cx);
                    membership.report(cx, None, Task::Rebalance, error);
                    cx.config.error_delay
                }
            }
        };
        if !self.is_outdated {
            self.ask = Slot::Free { not_before: cx.now() + wait };
        }
    }

    fn allocate(&self, cx: &mut Context, membership: &Membership, reply: &Frame) -> Result<Share, TaskError> {
        let members: Vec<Text> = Reply::<GetConsumerIds>::read(reply)?.body()?.client_ids;
        match members.iter().filter(|id| *id == cx.client.id()).count() {
            0 => return Err(TaskError::NotListed),
            1 => {}
            _ => membership.report(cx, None, Task::Rebalance, TaskError::DuplicateId),
        }
        let queues = cx.client.route(&self.filter.topic).map_or(&[][..], |route| readable_queues(route));
        if queues.is_empty() {
            return Ok(Share::new());
        }
        let mut share = membership.group.strategy.allocate(cx.client.id(), queues, &members)?;
        // A fixed strategy lists the queues of all topics, and none of the retry topic, which would then go unread.
        if let Strategy::Fixed(_) = membership.group.strategy {
            share.retain(|queue| queue.topic == self.filter.topic);
            if self.filter.topic == membership.retry_topic {
                share = Strategy::Average.allocate(cx.client.id(), queues, &members)?;
            }
        }
        Ok(pulled(share))
    }

    fn read_assignments(&self, reply: &Frame) -> Result<Share, TaskError> {
        let Some(assignments) = Reply::<GetAssignments>::read(reply)?.body()?.assignments else {
            return Err(TaskError::NotListed);
        };
        let mut share = Share::new();
        for assignment in assignments {
            if let Some(queue) = assignment.queue.filter(|queue| queue.topic == self.filter.topic) {
                share.insert(queue, if assignment.mode == RequestMode::Pop { Mode::Pop } else { Mode::Pull });
            }
        }
        Ok(share)
    }

    fn set_share(&mut self, share: Share, changes: &mut bool) {
        *changes |= share != self.share;
        self.share = share;
    }
}

pub(super) fn pulled(queues: impl IntoIterator<Item = MessageQueue>) -> Share {
    queues.into_iter().map(|queue| (queue, Mode::Pull)).collect()
}

/// A route that stands in for a topic which a send is yet to create has none.
pub(super) fn readable_queues(route: &Route) -> &[MessageQueue] {
    if route.is_fallback() { &[] } else { route.subscribe().queues() }
}
