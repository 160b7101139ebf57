use alloc::collections::{BTreeMap, BTreeSet};

use crate::basics::Text;
use crate::protocol::routes::TopicRouteData;
use crate::protocol::{BrokerId, MessageQueue};
use crate::route::{PublishInfo, RouteError, SubscribeInfo, static_owners};

/// A topic's route with its queues worked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    data: TopicRouteData,
    publish: PublishInfo,
    subscribe: SubscribeInfo,
    /// For a static topic: the broker that holds each queue now.
    owners: BTreeMap<MessageQueue, Text>,
    has_other_broker: bool,
    is_fallback: bool,
}

impl Route {
    /// Works out the queues.
    ///
    /// # Errors
    ///
    /// If the ordered-topic setting does not parse, or there are too many queues.
    pub fn new(topic: impl Into<Text>, data: TopicRouteData) -> Result<Self, RouteError> {
        let topic = &topic.into();
        let publish = PublishInfo::new(topic, &data)?;
        let subscribe = SubscribeInfo::new(topic, &data)?;
        let owners = static_owners(topic, &data)?;
        let route = Self { publish, subscribe, owners, data, has_other_broker: false, is_fallback: false };
        let mut brokers = route.publish.queues().iter().map(|queue| route.broker_of(queue));
        let first = brokers.next();
        Ok(Self { has_other_broker: brokers.any(|broker| Some(broker) != first), ..route })
    }

    /// The route of a topic that brokers are yet to create, from that of `TBW102`.
    pub(super) fn fallback(topic: &Text, mut data: TopicRouteData, queues: i32) -> Result<Self, RouteError> {
        for entry in &mut data.queues {
            entry.read_queues = entry.read_queues.min(queues);
            entry.write_queues = entry.read_queues;
        }
        Ok(Self { is_fallback: true, ..Self::new(topic, data)? })
    }

    /// The route as the name server gave it.
    pub fn data(&self) -> &TopicRouteData {
        &self.data
    }

    /// The queues to send to.
    pub fn publish(&self) -> &PublishInfo {
        &self.publish
    }

    /// The queues to read.
    pub fn subscribe(&self) -> &SubscribeInfo {
        &self.subscribe
    }

    /// The name of the broker that holds a queue. Only for a static topic is that not the queue's own.
    pub fn broker_of<'a>(&'a self, queue: &'a MessageQueue) -> &'a Text {
        self.owners.get(queue).unwrap_or(&queue.broker_name)
    }

    /// Whether the queues to send to are on more than one broker.
    pub(crate) fn has_other_broker(&self) -> bool {
        self.has_other_broker
    }

    /// Whether a group has a master in the other route and none in this one.
    pub(crate) fn lacks_master_of(&self, other: &Self) -> bool {
        // The brokers that would create a topic are more than those that do.
        !other.is_fallback && !other.masters().is_subset(&self.masters())
    }

    fn masters(&self) -> BTreeSet<&str> {
        let led = self.data.brokers.iter().filter(|group| group.addresses.contains_key(&BrokerId::MASTER));
        led.map(|group| &*group.broker_name).collect()
    }

    /// Whether the topic does not exist yet, and these are the brokers that would create it on its first message.
    pub fn is_fallback(&self) -> bool {
        self.is_fallback
    }
}
