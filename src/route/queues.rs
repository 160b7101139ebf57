//! The queues to send to, and the queues to read.

use alloc::vec::Vec;

use super::expand::{RouteError, expand};
use super::names::{Name, sorted};
use super::static_topic::static_owners;
use crate::basics::{Text, excerpt};
use crate::protocol::routes::TopicRouteData;
use crate::protocol::{BrokerId, MessageQueue, Perm};

/// The queues that a producer sends to, in the order that Java's producers have them.
#[doc(alias = "TopicPublishInfo", alias = "topicRouteData2TopicPublishInfo")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PublishInfo {
    queues: Vec<MessageQueue>,
    ordered: bool,
}

impl PublishInfo {
    /// Works out the queues, by the first of these that applies:
    ///
    /// 1. An ordered topic has those that its setting lists, whatever the state of their brokers.
    /// 2. A static topic has its logical queues, by id. [`static_owners`] says where each is.
    /// 3. Any other has the write queues of each group that is writable and has a master, by name.
    ///
    /// # Errors
    ///
    /// If the ordered-topic setting does not parse, or a limit is passed.
    pub fn new(topic: impl Into<Text>, route: &TopicRouteData) -> Result<Self, RouteError> {
        let topic = topic.into();
        match route.order_topic_conf.as_deref() {
            Some(conf) if !conf.is_empty() => {
                Ok(Self { queues: ordered_queues(&topic, conf)?, ordered: true })
            }
            None if is_static(route) => {
                let mut queues = Vec::from_iter(static_owners(topic, route)?.into_keys());
                queues.sort_by_key(|queue| queue.queue_id);
                Ok(Self { queues, ordered: false })
            }
            _ => Ok(Self { queues: writable_queues(&topic, route)?, ordered: false }),
        }
    }

    /// The list that a key's hash indexes. It is empty if no master can be written to.
    #[inline]
    pub fn queues(&self) -> &[MessageQueue] {
        &self.queues
    }

    /// Whether the list comes from an ordered-topic setting, and so stays the same when brokers fail.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }
}

/// The queues that consumers read, sorted.
#[doc(alias = "topicRouteData2TopicSubscribeInfo")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SubscribeInfo {
    queues: Vec<MessageQueue>,
}

impl SubscribeInfo {
    /// Works out the queues: the logical ones of a static topic, or else the read queues of each readable group,
    /// with or without a master.
    ///
    /// # Errors
    ///
    /// If there are too many, or a name is too long.
    pub fn new(topic: impl Into<Text>, route: &TopicRouteData) -> Result<Self, RouteError> {
        if is_static(route) {
            return Ok(Self { queues: static_owners(topic, route)?.into_keys().collect() });
        }
        Ok(Self { queues: readable_queues(&topic.into(), route)? })
    }

    /// The list that a [`Strategy`](super::Strategy) shares among a group.
    pub fn queues(&self) -> &[MessageQueue] {
        &self.queues
    }
}

fn is_static(route: &TopicRouteData) -> bool {
    route.mappings.as_ref().is_some_and(|mappings| !mappings.is_empty())
}

fn ordered_queues(topic: &Text, conf: &str) -> Result<Vec<MessageQueue>, RouteError> {
    let parse = |item: &str| {
        let mut parts = item.split(':');
        let group = parts.next().map(Text::from).zip(parts.next().and_then(|count| count.parse().ok()));
        group.ok_or_else(|| RouteError::BadOrderConf { item: excerpt(item) })
    };
    let groups: Vec<(Text, i32)> =
        conf.trim_end_matches(';').split_terminator(';').map(parse).collect::<Result<_, _>>()?;
    expand(topic, groups.iter().map(|(name, count)| (name, *count)))
}

fn writable_queues(topic: &Text, route: &TopicRouteData) -> Result<Vec<MessageQueue>, RouteError> {
    let mut groups = sorted(route.queues.iter().map(|data| &data.broker_name));
    let brokers = sorted(route.brokers.iter().map(|data| &data.broker_name));
    // Both lists are sorted by name, so one pass pairs them. `rest` has the brokers that are not yet passed.
    let mut rest = &brokers[..];
    groups.retain(|name| {
        let earlier = rest.iter().take_while(|broker| broker.order(name).is_lt()).count();
        rest = &rest[earlier..];
        // Of a repeated name the first broker entry counts, as in Java.
        let broker = rest.first().filter(|broker| broker.text == name.text);
        route.queues[name.at].perm.contains(Perm::WRITE)
            && broker.is_some_and(|broker| route.brokers[broker.at].addresses.contains_key(&BrokerId::MASTER))
    });
    expand(topic, groups.iter().map(|name| (name.text, route.queues[name.at].write_queues)))
}

fn readable_queues(topic: &Text, route: &TopicRouteData) -> Result<Vec<MessageQueue>, RouteError> {
    let count = |name: &Name<'_>| match &route.queues[name.at] {
        data if data.perm.contains(Perm::READ) => data.read_queues,
        _ => 0,
    };
    let groups = sorted(route.queues.iter().map(|data| &data.broker_name));
    // The entries of a repeated name have their first queues in common.
    let groups = groups.chunk_by(|a, b| a.text == b.text);
    let groups = Vec::from_iter(groups.map(|same| (same[0].text, same.iter().map(count).fold(0, i32::max))));
    expand(topic, groups.into_iter())
}
