//! A member's subscriptions, and the queues that follow from them.
//!
//! [`Member::reconcile`] makes the queues match the shares. A queue has one tenure at a time: one that is regained while it
//! is being given up starts afresh only when that has ended. Each subscription and each queue holds its topic in the
//! client, so a queue keeps its broker's address until its last commit.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use super::retry_route::RetryRoute;
use super::subscription::{Subscription, pulled};
use crate::address::Address;
use crate::basics::{ById, Text};
use crate::consumer::context::{Context, Membership, Outcome, Part};
use crate::consumer::delivery::{Delivery, MemberId, QueueId};
use crate::consumer::error::{CommandError, TaskError};
use crate::consumer::event::{Action, Task};
use crate::consumer::group::{Filter, Group, Start};
use crate::consumer::queue::{Queue, Reason, Terms};
use crate::consumer::saved_offsets::SavedOffsets;
use crate::machine::{Time, earliest};
use crate::protocol::MessageQueue;
use crate::protocol::clients::{ConsumeFrom, ConsumeType, ConsumerData, MessageModel, SubscriptionData};
use crate::protocol::names::retry_topic;

#[derive(Debug)]
pub(in crate::consumer) struct Member {
    pub membership: Membership,
    phase: Phase,
    /// By the topic's name on the wire. The retry topic is among them while any other is.
    subscriptions: BTreeMap<Text, Subscription>,
    retry_route: RetryRoute,
    /// Whether the queues may differ from the shares.
    has_changes: bool,
    /// The holds that end as soon as the brokers have been told why.
    to_release: Vec<Text>,

    queues: ById<QueueId, Queue>,
    /// Exactly the names of those.
    by_name: BTreeMap<MessageQueue, QueueId>,
    last_queue: u64,
    /// Every queue that can deliver is here, in the order of their turns. Some that cannot may be too.
    ready: VecDeque<QueueId>,
    /// They stay paused across rebalances.
    paused: BTreeSet<MessageQueue>,
    timer: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// It subscribes to nothing, and brokers do not know it. Else it would be given a share that it does not read.
    Idle,
    /// No broker has accepted its heartbeat yet, so none would list it.
    Joining,
    Joined,
    Leaving,
}

impl Member {
    pub fn new(id: MemberId, mut group: Group, wire_name: Text) -> Self {
        let saved_offsets =
            group.is_broadcast().then(|| SavedOffsets::new(mem::take(&mut group.saved_offsets)));
        Self {
            membership: Membership {
                id,
                group,
                retry_topic: retry_topic(&wire_name),
                wire_name,
                saved_offsets,
                needs_heartbeat: false,
                gains_from: Time::ZERO,
                next_reminder: Time::ZERO,
                has_sent_back: false,
                is_announced: false,
            },
            phase: Phase::Idle,
            subscriptions: BTreeMap::new(),
            retry_route: RetryRoute::default(),
            has_changes: false,
            to_release: Vec::new(),
            queues: ById::default(),
            by_name: BTreeMap::new(),
            last_queue: 0,
            ready: VecDeque::new(),
            paused: BTreeSet::new(),
            timer: None,
        }
    }

    pub fn is_leaving(&self) -> bool {
        self.phase == Phase::Leaving
    }

    /// Whether it is leaving, and has nothing more to commit or save.
    pub fn has_left(&self) -> bool {
        let saved = self.membership.saved_offsets.as_ref();
        let has_unsaved = saved.is_some_and(|saved| saved.is_saving() || saved.due().is_some());
        self.is_leaving() && self.queues.is_empty() && !has_unsaved
    }

    /// The retry topic does not count, since it may not exist yet.
    pub fn is_reading(&self) -> bool {
        let has_started = |name| {
            let status = self.by_name.get(name).and_then(|id| self.queues.get(id)).map(Queue::status);
            status.is_some_and(|status| status.is_popped || status.position.is_some())
        };
        let mut topics =
            self.subscriptions.iter().filter(|(topic, _)| **topic != self.membership.retry_topic);
        self.phase == Phase::Joined
            && topics.all(|(_, it)| (it.has_share || it.is_by_hand) && it.share.keys().all(has_started))
    }

    pub fn queues(&self) -> impl Iterator<Item = &Queue> {
        self.queues.values()
    }

    pub fn filters(&self) -> impl Iterator<Item = &SubscriptionData> {
        self.subscriptions.values().map(|subscription| &*subscription.filter)
    }

    pub fn queue_mut(&mut self, id: QueueId) -> Option<(&mut Queue, &mut Membership)> {
        Some((self.queues.get_mut(&id)?, &mut self.membership))
    }

    pub fn queue_named(&mut self, name: &MessageQueue) -> Option<&mut Queue> {
        self.queues.get_mut(self.by_name.get(name)?)
    }

    /// Adds a topic or changes its terms. With `by_hand` those are its queues, whatever other members do.
    pub fn subscribe(
        &mut self,
        cx: &mut Context,
        topic: &Text,
        filter: &Filter,
        by_hand: Option<Vec<MessageQueue>>,
    ) -> Result<(), CommandError> {
        let filter = filter.subscription(topic, cx.wall())?;
        let retry_topic = self.membership.retry_topic.clone();
        let needs_retry_topic =
            self.membership.group.has_retry_topic() && !self.subscriptions.contains_key(&retry_topic);
        if needs_retry_topic {
            self.put(cx, SubscriptionData::by_tags(&retry_topic, "*", cx.wall()), None)?;
        }
        if let Err(error) = self.put(cx, filter, by_hand) {
            if needs_retry_topic {
                self.remove(cx, &retry_topic);
            }
            return Err(error);
        }
        if self.phase == Phase::Idle {
            self.phase = Phase::Joining;
        }
        self.membership.needs_heartbeat = true;
        self.membership.mark_due(cx);
        Ok(())
    }

    fn put(
        &mut self,
        cx: &mut Context,
        mut filter: SubscriptionData,
        by_hand: Option<Vec<MessageQueue>>,
    ) -> Result<(), CommandError> {
        let topic = filter.topic.clone();
        match self.subscriptions.get(&topic) {
            // A broker keeps the subscription with the higher version.
            Some(old) => filter.version.0 = filter.version.0.max(old.filter.version.0.saturating_add(1)),
            None => cx.client.hold(cx.now(), &topic)?,
        }
        let mut subscription = Subscription::new(filter);
        if let Some(mut old) = self.subscriptions.remove(&topic) {
            old.abandon(cx);
            subscription.share = old.share;
        }
        if let Some(queues) = by_hand {
            subscription.is_by_hand = true;
            subscription.share = pulled(queues);
        }
        for queue in self.queues.values_mut().filter(|queue| queue.name().topic == topic) {
            queue.set_filter(cx, &subscription.filter);
        }
        self.subscriptions.insert(topic, subscription);
        self.has_changes = true;
        Ok(())
    }

    pub fn unsubscribe(&mut self, cx: &mut Context, topic: &str) {
        let retry_topic = self.membership.retry_topic.clone();
        if topic != retry_topic {
            self.remove(cx, topic);
        }
        if self.subscriptions.keys().all(|topic| *topic == retry_topic) {
            self.remove(cx, &retry_topic);
        }
        self.membership.needs_heartbeat = true;
        self.membership.mark_due(cx);
    }

    fn remove(&mut self, cx: &mut Context, topic: &str) {
        if let Some(mut subscription) = self.subscriptions.remove(topic) {
            subscription.abandon(cx);
            self.to_release.push(topic.into());
            self.has_changes = true;
        }
    }

    pub fn leave(&mut self, cx: &mut Context) {
        self.phase = Phase::Leaving;
        for topic in Vec::from_iter(self.subscriptions.keys().cloned()) {
            self.remove(cx, &topic);
        }
        self.has_changes = true;
        self.membership.mark_due(cx);
    }

    pub fn set_paused(&mut self, cx: &mut Context, mut name: MessageQueue, is_paused: bool) {
        let all_of_broker = MessageQueue::new(&name.topic, &name.broker_name, -1);
        if self.by_name.contains_key(&all_of_broker) || self.paused.contains(&all_of_broker) {
            // It may have been paused by its own name, before it was known to be popped.
            self.paused.remove(&name);
            name = all_of_broker;
        }
        if let Some(queue) = self.queue_named(&name) {
            queue.set_paused(cx, is_paused);
        }
        if is_paused {
            self.paused.insert(name);
        } else {
            self.paused.remove(&name);
        }
    }

    /// A broker has said that members have changed.
    pub fn rebalance(&mut self, cx: &mut Context) {
        for subscription in self.subscriptions.values_mut() {
            subscription.rebalance();
        }
        self.membership.mark_due(cx);
    }

    /// A broker that has just been told of this member may have restarted, and has made the retry topic.
    pub fn on_heartbeat_accepted(&mut self, cx: &mut Context) {
        if self.phase == Phase::Joining {
            self.phase = Phase::Joined;
        }
        self.retry_route.search(cx.now());
        self.rebalance(cx);
    }

    pub fn on_disconnected(&mut self, cx: &mut Context, peer: &Address) {
        for queue in self.queues.values_mut() {
            queue.on_disconnected(cx, &mut self.membership, peer);
        }
    }

    pub fn on_new_master(&mut self, cx: &mut Context, address: &Address) {
        for queue in self.queues.values_mut() {
            queue.on_new_master(cx, &mut self.membership, address);
        }
    }

    /// A topic's route has changed, or is gone.
    pub fn on_route(&mut self, cx: &mut Context, topic: &str) {
        for queue in self.queues.values_mut().filter(|queue| queue.name().topic == topic) {
            queue.follow_route(cx);
        }
        if let Some(subscription) = self.subscriptions.get_mut(topic) {
            subscription.rebalance();
            self.membership.mark_due(cx);
        }
    }

    pub fn on_share(&mut self, cx: &mut Context, topic: &str, outcome: Outcome) {
        let Some(subscription) = self.subscriptions.get_mut(topic) else {
            return debug_assert!(false, "a request has outlived its subscription");
        };
        subscription.on_answer(cx, &mut self.membership, outcome, &mut self.has_changes);
        self.membership.mark_due(cx);
    }

    pub fn on_saved(&mut self, cx: &mut Context, result: Result<(), &str>) {
        let is_last = self.is_leaving() && self.queues.is_empty();
        let Some(saved) = self.membership.saved_offsets.as_mut().filter(|saved| saved.is_saving()) else {
            return;
        };
        match result {
            Ok(()) => saved.end_save(false, cx.now() + cx.config.commit_delay),
            Err(cause) => {
                // A disk that stays full must not keep the consumer from stopping.
                saved.end_save(!is_last, cx.now() + cx.config.error_delay);
                self.membership.report(cx, None, Task::Commit, TaskError::NotSaved(cause.into()));
            }
        }
        self.membership.mark_due(cx);
    }

    /// One delivery of the queue whose turn it is.
    pub fn take(&mut self, cx: &mut Context) -> Option<Delivery> {
        while let Some(id) = self.ready.pop_front() {
            let Some(queue) = self.queues.get_mut(&id) else { continue };
            let delivery = queue.take(cx, &self.membership);
            queue.is_listed = queue.can_deliver(&self.membership.group, cx.now());
            if queue.is_listed {
                self.ready.push_back(id);
            }
            if delivery.is_some() {
                return delivery;
            }
        }
        self.membership.is_announced = false;
        None
    }

    /// Gives a queue a turn, if it can deliver and has none.
    pub fn list(&mut self, cx: &mut Context, id: QueueId) {
        if let Some(queue) = self.queues.get_mut(&id)
            && !queue.is_listed
            && queue.can_deliver(&self.membership.group, cx.now())
        {
            queue.is_listed = true;
            self.ready.push_back(id);
            self.membership.announce(cx);
        }
    }

    pub fn drive_queue(&mut self, cx: &mut Context, id: QueueId) {
        let Some(queue) = self.queues.get_mut(&id) else { return };
        queue.drive(cx, &mut self.membership);
        if !queue.has_ended() {
            return self.list(cx, id);
        }
        self.by_name.remove(queue.name());
        self.to_release.push(queue.name().topic.clone());
        self.queues.remove(&id);
        self.has_changes = true;
        self.membership.mark_due(cx);
    }

    pub fn drive(&mut self, cx: &mut Context) {
        let mut wake = None;
        if self.phase == Phase::Joined {
            for subscription in self.subscriptions.values_mut() {
                wake = earliest([wake, subscription.drive(cx, &self.membership, &mut self.has_changes)]);
            }
        }
        if mem::take(&mut self.has_changes) {
            self.reconcile(cx);
        }
        self.tell_brokers(cx);
        let wake = earliest([wake, self.drive_retry_route(cx), self.drive_saving(cx)]);
        let part = Part::Member(self.membership.id);
        if self.has_left() {
            cx.cancel_timer(part, &mut self.timer);
        } else {
            cx.wake_by(part, &mut self.timer, wake);
        }
    }

    fn reconcile(&mut self, cx: &mut Context) {
        let reason = if self.is_leaving() { Reason::Leaving } else { Reason::Rebalance };
        for queue in self.queues.values_mut() {
            let subscription = self.subscriptions.get(&queue.name().topic);
            let mode = subscription.and_then(|subscription| subscription.share.get(queue.name()));
            if mode != Some(&queue.mode()) {
                queue.give_up(cx, &self.membership, reason);
            }
        }
        for (topic, subscription) in &self.subscriptions {
            for (name, &mode) in &subscription.share {
                // The hold fails only after the client's shutdown.
                if self.by_name.contains_key(name) || cx.client.hold(cx.now(), topic).is_err() {
                    continue;
                }
                let terms = Terms {
                    queue: name.clone(),
                    mode,
                    filter: Arc::clone(&subscription.filter),
                    is_paused: self.paused.contains(name),
                    is_shared: subscription.is_shared(&self.membership),
                };
                self.last_queue += 1;
                let id = QueueId(self.last_queue);
                self.queues.insert(id, Queue::new(cx, &self.membership, id, terms));
                self.by_name.insert(name.clone(), id);
            }
        }
    }

    /// Keeps the client's heartbeats true. A member is unregistered only after its last commit, since the others take its
    /// queues over as soon as they hear of that.
    fn tell_brokers(&mut self, cx: &mut Context) {
        let now = cx.now();
        if !self.subscriptions.is_empty() {
            if mem::take(&mut self.membership.needs_heartbeat) {
                // It fails only after the client's shutdown.
                _ = cx.client.add_consumer(now, self.consumer_data());
            }
        } else if self.queues.is_empty() {
            cx.client.remove_consumer(now, &self.membership.wire_name);
            if !self.is_leaving() {
                self.phase = Phase::Idle;
            }
        } else {
            return;
        }
        for topic in mem::take(&mut self.to_release) {
            cx.client.release(now, &topic);
        }
    }

    pub fn consume_type(&self) -> ConsumeType {
        if self.membership.group.is_lite_pull { ConsumeType::Pull } else { ConsumeType::Push }
    }

    fn consumer_data(&self) -> ConsumerData {
        let group = &self.membership.group;
        let model = if group.is_broadcast() { MessageModel::Broadcasting } else { MessageModel::Clustering };
        let from = match group.start {
            Start::First => ConsumeFrom::FirstOffset,
            Start::Last | Start::StrictlyLast => ConsumeFrom::LastOffset,
            Start::At(_) => ConsumeFrom::Timestamp,
        };
        let mut data = ConsumerData::new(&self.membership.wire_name, self.consume_type(), model, from);
        data.subscriptions.extend(self.filters().cloned());
        data
    }

    fn drive_retry_route(&mut self, cx: &mut Context) -> Option<Time> {
        let retry_topic = &self.membership.retry_topic;
        if !self.subscriptions.contains_key(retry_topic) {
            return None;
        }
        if mem::take(&mut self.membership.has_sent_back) {
            self.retry_route.search(cx.now());
        }
        self.retry_route.drive(cx, retry_topic, self.subscriptions.keys())
    }

    fn drive_saving(&mut self, cx: &mut Context) -> Option<Time> {
        let is_last = self.is_leaving() && self.queues.is_empty();
        let saved = self.membership.saved_offsets.as_mut()?;
        let due = saved.due()?;
        if cx.now() < due && !is_last {
            return Some(due);
        }
        cx.outbox.act(Action::SaveOffsets {
            group: self.membership.group.name.clone(),
            offsets: saved.start_save(),
        });
        None
    }
}
