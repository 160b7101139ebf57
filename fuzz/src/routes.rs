//! Any bytes as a route, and its queues.

use rocketmq_wire::json;
use rocketmq_wire::protocol::routes::TopicRouteData;
use rocketmq_wire::route::{MAX_QUEUES, PublishInfo, SubscribeInfo, has_changed, static_owners};

pub fn check(data: &[u8]) {
    let Ok(route) = json::from_slice::<TopicRouteData>(data) else { return };
    for text in [json::to_vec(&route), json::to_vec_standard(&route)] {
        assert_eq!(json::from_slice(&text.unwrap()).as_ref(), Ok(&route));
    }

    // Entries of one name keep their order, which decides between them.
    let mut reordered = route.clone();
    reordered.brokers.sort_by(|a, b| b.broker_name.cmp(&a.broker_name));
    reordered.queues.sort_by(|a, b| b.broker_name.cmp(&a.broker_name));
    assert!(!has_changed(&route, &reordered));

    if let Ok(publish) = PublishInfo::new("T", &route) {
        assert!(publish.queues().len() <= MAX_QUEUES);
        assert_eq!(
            publish.is_ordered(),
            route.order_topic_conf.as_ref().is_some_and(|conf| !conf.is_empty())
        );
    }
    if let Ok(subscribe) = SubscribeInfo::new("T", &route) {
        assert!(subscribe.queues().len() <= MAX_QUEUES);
        assert!(subscribe.queues().is_sorted_by(|a, b| a < b));
        let owners = static_owners("T", &route).unwrap();
        assert!(owners.is_empty() || owners.keys().eq(subscribe.queues()));
    }
}
