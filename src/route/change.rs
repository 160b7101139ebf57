use alloc::vec::Vec;

use crate::protocol::routes::TopicRouteData;

/// Whether two routes differ in anything that a client acts on.
///
/// The order of entries does not count, and nor do a group's cluster, zone and acting-master flag.
#[doc(alias = "topicRouteDataChanged")]
pub fn has_changed(old: &TopicRouteData, new: &TopicRouteData) -> bool {
    fn essence(route: &TopicRouteData) -> impl PartialEq {
        let mut brokers =
            Vec::from_iter(route.brokers.iter().map(|data| (&data.broker_name, &data.addresses)));
        brokers.sort_by_key(|(name, _)| *name);
        let mut queues = Vec::from_iter(&route.queues);
        queues.sort_by_key(|data| &data.broker_name);
        (brokers, queues, &route.order_topic_conf, &route.filter_servers, &route.mappings)
    }
    essence(old) != essence(new)
}
