//! The limits of routes, and what counts as a change. The vectors hold Java's queues.

use rocketmq_wire::json::from_slice;
use rocketmq_wire::protocol::controller::ReplicaName;
use rocketmq_wire::protocol::routes::TopicRouteData;
use rocketmq_wire::protocol::{BrokerId, MessageQueue};
use rocketmq_wire::route::{MAX_QUEUES, PublishInfo, RouteError, SubscribeInfo, has_changed, static_owners};

use crate::support::*;

fn route(members: &str) -> TopicRouteData {
    let brokers =
        r#"[{"brokerName":"a","brokerAddrs":{0:"a:1"}},{"brokerName":"b","brokerAddrs":{0:"b:1"}}]"#;
    from_slice(format!(r#"{{"brokerDatas":{brokers},{members}}}"#).as_bytes()).unwrap()
}

fn plain(a: i32, b: i32) -> TopicRouteData {
    let entry =
        |name, n| format!(r#"{{"brokerName":"{name}","perm":6,"readQueueNums":{n},"writeQueueNums":{n}}}"#);
    route(&format!(r#""queueDatas":[{},{}]"#, entry("a", a), entry("b", b)))
}

#[test]
fn the_limit_holds_for_all_brokers_together() {
    let most = MAX_QUEUES as i32;
    for (route, count) in [
        (plain(most - 1, 1), Ok(MAX_QUEUES)),
        (plain(-5, 2), Ok(2)),
        (plain(most, 1), Err(RouteError::TooManyQueues)),
        (plain(i32::MIN, i32::MAX), Err(RouteError::TooManyQueues)),
    ] {
        assert_eq!(PublishInfo::new("T", &route).map(|info| info.queues().len()), count);
        assert_eq!(SubscribeInfo::new("T", &route).map(|info| info.queues().len()), count);
    }
}

#[test]
fn the_limit_holds_for_ordered_and_static_topics() {
    let ordered = route(r#""orderTopicConf":"a:2147483647;b:2147483647""#);
    assert_fails_with(PublishInfo::new("T", &ordered), &["limit"]);
    let mapped = route(r#""topicQueueMappingByBroker":{"a":{"bname":"a","totalQueues":2147483647}}"#);
    assert_fails_with(PublishInfo::new("T", &mapped), &["limit"]);
    assert_fails_with(static_owners("T", &mapped), &["limit"]);
}

#[test]
fn a_bad_ordered_setting_is_quoted() {
    assert_fails_with(PublishInfo::new("T", &route(r#""orderTopicConf":"a:1;b=2""#)), &["b=2", "name:count"]);
}

#[test]
fn order_and_zone_are_no_change_but_a_count_is() {
    let mut other = plain(1, 2);
    other.brokers.reverse();
    other.queues.reverse();
    other.brokers[0].zone = Some("z".into());
    assert!(!has_changed(&plain(1, 2), &other));
    assert!(has_changed(&plain(2, 1), &other));
}

#[test]
fn an_answer_has_bare_keys_only_for_an_old_client_that_does_not_ask_for_quoted_ones() {
    use rocketmq_wire::protocol::Received;
    use rocketmq_wire::protocol::routes::GetRoute;

    let route = rocketmq_wire::json::from_slice(br#"{"brokerDatas":[{"brokerAddrs":{0:"a:1"}}]}"#).unwrap();
    for (version, asks, keys) in [(400, false, "{0:"), (400, true, "{\"0\":"), (401, false, "{\"0\":")] {
        let fields = format!(r#"{{"topic":"T","acceptStandardJsonOnly":"{asks}"}}"#);
        let request = crate::support::json_frame(&format!(
            r#"{{"code":105,"version":{version},"extFields":{fields}}}"#
        ));
        let answer = Received::<GetRoute>::read(&request).unwrap().answer(&(), &route).unwrap();
        assert!(str::from_utf8(answer.body()).unwrap().contains(keys), "{version}, {asks}");
    }
}

#[test]
fn queues_and_replicas_are_shown_briefly() {
    assert_eq!(MessageQueue::new("orders", "broker-a", 3).to_string(), "orders/broker-a/3");
    assert_eq!(ReplicaName::Id(BrokerId(2)).to_string(), "2");
    assert_eq!(ReplicaName::Address("a:1".into()).to_string(), "a:1");
}
