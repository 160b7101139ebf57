//! What a client is shown of a route: the directory's, changed by the settings and by the client's zone.

use alloc::collections::BTreeSet;
use core::mem;

use super::config::Config;
use super::directory::Directory;
use super::kv_store::KvStore;
use crate::protocol::kv::ORDER_TOPIC_NAMESPACE;
use crate::protocol::routes::TopicRouteData;
use crate::protocol::{BrokerId, Perm};

/// Brokers find each other's true ids through the topics with this prefix, so those show no acting master.
const MEMBER_TOPIC_PREFIX: &str = "rmq_sys_SYNC_BROKER_MEMBER_";

/// The route for a client in no zone.
pub(super) fn route(
    config: &Config,
    directory: &Directory,
    kv: &KvStore,
    topic: &str,
) -> Option<TopicRouteData> {
    let mut route = directory.route(topic)?;
    if config.ordered_topics {
        route.order_topic_conf = kv.get(ORDER_TOPIC_NAMESPACE, topic).cloned();
    }
    if config.acting_masters && !topic.starts_with(MEMBER_TOPIC_PREFIX) {
        show_acting_masters(&mut route);
    }
    Some(route)
}

/// Shows the lowest slave as the master of each read-only group that has none, and has asked for that.
fn show_acting_masters(route: &mut TopicRouteData) {
    debug_assert_eq!(route.brokers.len(), route.queues.len(), "the directory lists them in step");
    for (broker, queues) in route.brokers.iter_mut().zip(&route.queues) {
        let may_act = broker.enable_acting_master && !queues.perm.contains(Perm::WRITE);
        if !may_act || broker.addresses.contains_key(&BrokerId::MASTER) {
            continue;
        }
        if let Some((_, lowest)) = broker.addresses.pop_first() {
            broker.addresses.insert(BrokerId::MASTER, lowest);
        }
    }
}

/// Keeps the groups in the zone, and those without a master, which can only be read.
pub(super) fn keep_zone(route: &mut TopicRouteData, zone: &str) {
    let zone = zone.to_lowercase();
    let mut dropped = BTreeSet::new();
    for broker in mem::take(&mut route.brokers) {
        let has_master = broker.addresses.contains_key(&BrokerId::MASTER);
        if !has_master || broker.zone.as_ref().is_some_and(|own| own.to_lowercase() == zone) {
            route.brokers.push(broker);
            continue;
        }
        for address in broker.addresses.values() {
            route.filter_servers.remove(address);
        }
        dropped.insert(broker.broker_name);
    }
    route.queues.retain(|queues| !dropped.contains(&queues.broker_name));
}
