//! Comparing two routes of a topic, so that a refresh that brings nothing new causes no work.

use alloc::vec::Vec;

use super::names::sorted;
use crate::protocol::routes::TopicRouteData;

/// Whether two routes differ in anything that a client acts on.
///
/// The order of entries does not count, and nor do a group's cluster, zone and acting-master flag.
#[doc(alias = "topicRouteDataChanged")]
pub fn has_changed(old: &TopicRouteData, new: &TopicRouteData) -> bool {
    fn essence(route: &TopicRouteData) -> impl PartialEq {
        let brokers = sorted(route.brokers.iter().map(|data| &data.broker_name));
        let brokers =
            Vec::from_iter(brokers.iter().map(|name| (name.text, &route.brokers[name.at].addresses)));
        let queues = sorted(route.queues.iter().map(|data| &data.broker_name));
        let queues = Vec::from_iter(queues.iter().map(|name| &route.queues[name.at]));
        (brokers, queues, &route.order_topic_conf, &route.filter_servers, &route.mappings)
    }
    essence(old) != essence(new)
}
