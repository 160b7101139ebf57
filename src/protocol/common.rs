//! Types that many domains use.

use core::cmp::Ordering;
use core::fmt;

use super::table::{Str, bodies, headers, wire_integers};
use crate::basics::{Text, UnixMillis, flags, java_order, named};
use crate::code::Version;
use crate::message::SysFlags;

flags! {
    /// What may be done with a topic, or on a broker.
    #[doc(alias = "PermName")]
    Perm {
        /// New topics may be created from this one by sending to them.
        INHERIT = 1,
        /// Producers may send.
        WRITE = 2,
        /// Consumers may read.
        READ = 4,
        /// Both: the usual permission.
        READ_WRITE = 6,
        /// The topic's queues have priorities.
        PRIORITY = 8,
    }
}

flags! {
    /// A topic's place in unit mode, which splits a deployment by region.
    #[doc(alias = "TopicSysFlag")]
    TopicSysFlags {
        /// The topic belongs to a unit.
        UNIT = 1,
        /// A consumer in a unit subscribes to it.
        UNIT_SUBSCRIBED = 2,
    }
}

named! {
    /// A broker's place among those of the same name. Any but 0 is a slave.
    BrokerId(i64) {
        /// The master.
        MASTER = 0,
    }
}

wire_integers!(Perm: i32, TopicSysFlags: i32, BrokerId: i64, SysFlags: i32, UnixMillis: i64, Version: i32);

headers! {
    /// The fields that most requests to a broker have. Few are ever set.
    #[doc(alias = "RpcRequestHeader", alias = "HeartbeatRequestHeader", alias = "CreateTopicListRequestHeader")]
    #[doc(alias = "LockBatchMqRequestHeader", alias = "UnlockBatchMqRequestHeader")]
    #[doc(alias = "LiteSubscriptionCtlRequestHeader")]
    Rpc<'a> [hot] {
        /// The name of the broker that is meant, for a proxy to route by.
        broker_name: Option<Str<'a>> = "bname";
        /// The tenant's namespace.
        namespace: Option<Str<'a>> = "ns";
        /// Whether the names in the request include the namespace already.
        namespaced: Option<bool> = "nsd";
        /// Whether a broker that relays the request should do so oneway.
        oneway: Option<bool> = "oway";
    }

    /// Like [`Rpc`], for requests about a topic.
    #[doc(alias = "TopicRequestHeader", alias = "TopicQueueRequestHeader")]
    TopicRpc<'a> [parent] {
        /// The name of the broker that is meant, for a proxy to route by.
        broker_name: Option<Str<'a>> = "bname";
        /// The tenant's namespace.
        namespace: Option<Str<'a>> = "ns";
        /// Whether the names in the request include the namespace already.
        namespaced: Option<bool> = "nsd";
        /// Whether a broker that relays the request should do so oneway.
        oneway: Option<bool> = "oway";
        /// False if the queue of a static topic is named by its physical id, not by its logical one.
        logical: Option<bool> = "lo";
    }
}

bodies! {
    /// One queue of a topic. Queues sort as in Java: by topic, broker name and id, with text by UTF-16 unit.
    #[derive(Eq, Hash)]
    MessageQueue, new(topic: Text, broker_name: Text, queue_id: i32) {
        /// The group of brokers that holds it.
        broker_name: Text = "brokerName";
        /// Its number there, from 0.
        queue_id: i32 = "queueId";
        /// The topic whose messages it holds.
        topic: Text = "topic";
    }
}

/// As `topic/broker name/id`, such as `orders/broker-a/3`.
impl fmt::Display for MessageQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.topic, self.broker_name, self.queue_id)
    }
}

impl Ord for MessageQueue {
    fn cmp(&self, other: &Self) -> Ordering {
        java_order(&self.topic, &other.topic)
            .then_with(|| java_order(&self.broker_name, &other.broker_name))
            .then(self.queue_id.cmp(&other.queue_id))
    }
}

impl PartialOrd for MessageQueue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
