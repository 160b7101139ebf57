//! The route cache, and the table of brokers.

use std::collections::BTreeSet;

use rocketmq_wire::client::routes::{self, RouteCache};
use rocketmq_wire::client::send::{Cause, Outgoing};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Envelope, Flags, Frame};
use rocketmq_wire::json;
use rocketmq_wire::machine::{Machine, Time};
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::routes::{TopicQueueMappingInfo, TopicRouteData};

use super::cluster::*;
use crate::fixtures::request;

/// A name server's reply with this route.
fn answer(route: &TopicRouteData) -> Frame {
    let envelope = Envelope::reply(&request(0, Flags::REQUEST), OK);
    envelope.to_frame(&(), &json::to_vec(route).unwrap()).unwrap()
}

/// Three logical queues, which each broker claims some of as of an epoch.
fn static_topic(claims: &[(&str, i64, &[i32])]) -> TopicRouteData {
    let mut data = route(&["b1", "b2"], 8);
    for &(broker, epoch, ids) in claims {
        let mut info = TopicQueueMappingInfo::new("orders", broker);
        (info.epoch, info.total_queues) = (epoch, 3);
        info.physical_ids.extend(ids.iter().map(|&id| (id, id + 5)));
        data.mappings.get_or_insert_default().insert(broker.into(), info);
    }
    data
}

#[test]
fn each_topic_is_looked_up_at_once_and_then_every_thirty_seconds() {
    let mut rig = cluster(&["b1"]);
    rig.watch("orders");
    rig.run_to(7001);
    rig.watch("other");
    rig.watch("orders");
    rig.run_to(60_000);
    assert_eq!(rig.lookups(), ["0 orders", "7001 other", "30000 orders", "37001 other", "60000 orders"]);
}

#[test]
fn callers_share_one_lookup() {
    let mut rig = cluster(&["b1"]);
    rig.script("ns", Host::Silent);
    rig.watch("orders");
    rig.refresh("orders");
    let ids = [rig.send(), rig.send()];
    rig.receive(
        rig.conn("ns"),
        answer(&route(&["b1"], 2)).with_opaque(rig.sent[0].frame.opaque()).unwrap().as_bytes(),
    );
    rig.run_to(100);
    assert_eq!(rig.lookups(), ["0 orders"]);
    assert_eq!(ids.map(|id| rig.receipt(id).tries), [1, 1]);
}

#[test]
fn only_changes_are_reported_unless_a_refresh_asks() {
    let mut rig = cluster(&["b1", "b2"]);
    rig.watch("orders");
    assert_eq!(rig.news(), ["0 master b1", "0 master b2", "0 orders has 4"]);
    rig.set_route(route(&["b2", "b1"], 2));
    rig.run_to(30_000);
    rig.set_route(route(&["b1", "b2"], 3));
    rig.run_to(61_000);
    rig.refresh("orders");
    assert_eq!(rig.news(), ["60000 orders has 6", "61000 orders confirmed"]);
}

#[test]
fn a_failure_keeps_the_last_good_route() {
    let ordered = |conf: &str| {
        let mut data = route(&["b2"], 1);
        data.order_topic_conf = Some(conf.into());
        name_server(&[("orders", data)])
    };
    for (host, news) in [
        (Host::Silent, "33000 orders NoAnswer, kept"),
        (Host::says(ResponseCode::SYSTEM_ERROR, 0), "30000 orders BadAnswer, kept"),
        (Host::healthy(0), "30000 orders BadAnswer, kept"),
        (name_server(&[]), "30000 orders NoSuchTopic, kept"),
        (ordered("b2"), "30000 orders BadRoute, kept"),
        (ordered("b2:2000000000"), "30000 orders BadRoute, kept"),
    ] {
        let mut rig = cluster(&["b1"]);
        rig.watch("orders");
        rig.script("ns", host);
        rig.run_to(40_000);
        assert_eq!(rig.machine.route("orders").unwrap().data(), &route(&["b1"], 2));
        rig.set_route(route(&["b1"], 2));
        rig.run_to(100_000);
        assert_eq!(rig.news()[2..], [news, "60000 orders confirmed"]);
    }
}

#[test]
fn a_deleted_topic_loses_its_route_after_ninety_seconds() {
    let mut rig = cluster(&["b1"]);
    rig.watch("orders");
    rig.script("ns", name_server(&[]));
    rig.run_to(119_999);
    assert!(rig.machine.route("orders").is_some());
    rig.news();
    rig.run_to(120_000);
    assert_eq!(rig.news(), ["120000 b1 left", "120000 orders NoSuchTopic"]);
    let id = rig.send();
    assert_eq!(rig.error(id).1.cause, Cause::NoRoute(routes::NoRoute::NoSuchTopic));
}

#[test]
fn a_send_to_a_new_topic_borrows_the_default_route_until_the_topic_exists() {
    let mut rig = cluster(&[]);
    rig.script("ns", name_server(&[("TBW102", route(&["b1"], 8))]));
    let id = rig.send();
    rig.run_to(10);
    assert_eq!(rig.receipt(id).queue.topic, "orders");
    assert!(rig.machine.route("orders").unwrap().is_fallback());
    rig.set_route(route(&["b1"], 4));
    rig.run_to(30_000);
    assert!(!rig.machine.route("orders").unwrap().is_fallback());
    assert_eq!(rig.lookups(), ["0 orders", "0 TBW102", "30000 orders"]);
    assert_eq!(rig.news(), ["0 master b1", "0 orders has 4", "30000 orders has 4"]);
}

#[test]
fn a_client_can_be_told_to_create_no_topics() {
    let mut rig = cluster_with(config().create_topics(false), route(&[], 0));
    rig.script("ns", name_server(&[("TBW102", route(&["b1"], 8))]));
    let id = rig.send();
    rig.run_to(10);
    let error = rig.error(id).1;
    assert_eq!((error.code(), error.cause), (None, Cause::NoRoute(routes::NoRoute::NoSuchTopic)));
    assert_eq!(rig.lookups(), ["0 orders"]);
}

#[test]
fn only_no_such_topic_leads_to_the_default_route_and_only_for_a_send() {
    for host in [Host::Silent, Host::says(ResponseCode::SYSTEM_ERROR, 0)] {
        let mut rig = cluster(&[]);
        rig.script("ns", host);
        rig.send();
        rig.run_to(10_000);
        assert_eq!(rig.lookups(), ["0 orders"]);
    }
    let mut rig = cluster(&[]);
    rig.watch("other");
    assert_eq!(rig.lookups(), ["0 other"]);
    assert_eq!(rig.news(), ["0 other NoSuchTopic"]);
}

#[test]
fn a_broker_is_let_go_when_no_route_names_it() {
    let mut rig = cluster(&[]);
    rig.script("ns", name_server(&[("orders", route(&["b1", "b2"], 1)), ("other", route(&["b2"], 1))]));
    rig.watch("orders");
    rig.watch("other");
    rig.script("b1", broker(OK, 20));
    let open = rig.ask("b1");
    rig.ask("b2");
    rig.news();
    rig.input(|client, now| client.forget(now, "orders"));
    rig.run_to(60_000);
    assert_eq!(rig.news(), ["0 b1 left"]);
    assert_eq!(rig.end_of(open), (20, Ok(OK)));
    assert_eq!([rig.spans("b1"), rig.spans("b2")], [[(0, Some(20))], [(0, None)]]);
    assert_eq!(rig.lookups()[2..], ["30000 other", "60000 other"]);
    assert_eq!((rig.machine.route("orders"), rig.machine.brokers().master("b1")), (None, None));
}

#[test]
fn the_table_follows_a_change_of_master() {
    let (mut rig, mut data) = (cluster_with(config(), with_slave()), with_slave());
    rig.watch("orders");
    assert_eq!(rig.news(), ["0 master b1", "0 slave s1", "0 orders has 1"]);

    data.brokers[0].addresses.remove(&BrokerId::MASTER);
    rig.set_route(data.clone());
    rig.refresh("orders");
    let brokers = rig.machine.brokers();
    assert_eq!((brokers.master("b1"), brokers.reader("b1")), (None, Some(&address("s1"))));

    data.brokers[0].addresses = [(BrokerId::MASTER, "s1:9876".into())].into();
    rig.set_route(data);
    rig.refresh("orders");
    assert_eq!(rig.machine.brokers().master("b1"), Some(&address("s1")));
    assert_eq!(rig.news(), ["0 b1 left", "0 orders has 0", "0 master s1", "0 orders has 1"]);
}

#[test]
fn a_static_queue_belongs_to_its_newest_claim_and_keeps_its_id_when_it_moves() {
    let mut rig = cluster_with(config(), static_topic(&[("b1", 7, &[0, 1]), ("b2", 6, &[1, 2])]));
    let logical = |id| queue("__syslo__global__", id);
    for (claims, owners) in [
        (None, ["b1", "b1", "b2"]),
        // Cut to 32 bits, the second epoch would be the older.
        (Some(static_topic(&[("b1", 7, &[0, 1]), ("b2", 1 << 32, &[1])])), ["b1", "b2", "__syslo__none__"]),
    ] {
        claims.into_iter().for_each(|data| rig.set_route(data));
        rig.refresh("orders");
        let route = rig.machine.route("orders").unwrap();
        assert_eq!([route.publish().queues(), route.subscribe().queues()], [&[0, 1, 2].map(logical); 2]);
        assert_eq!([0, 1, 2].map(|id| route.broker_of(&logical(id)).to_string()), owners);
        rig.send_to(&logical(1));
    }
    assert_eq!(rig.asked(SEND), [(0, "b1"), (0, "b2")]);
    assert!(rig.frames(SEND).iter().all(|frame| frame.field("e").unwrap() == "1"));
}

#[test]
fn a_static_queue_that_nobody_owns_fails_no_send_in_turn() {
    let mut rig = cluster_with(config(), static_topic(&[("b1", 1, &[0]), ("b2", 1, &[2])]));
    let ids = [(); 6].map(|()| rig.send());
    rig.run_to(10);
    assert!(ids.iter().all(|id| rig.receipt(*id).queue.queue_id != 1));
}

#[test]
fn forgetting_a_topic_cancels_the_sends_that_wait_for_it() {
    let mut rig = cluster(&[]);
    rig.script("ns", Host::Silent);
    let id = rig.try_send(Outgoing::message("other", &Message::new(b"hello"))).unwrap();
    rig.input(|client, now| client.forget(now, "other"));
    rig.run_to(60_000);
    assert!(matches!(rig.error(id), (0, error) if error.cause == Cause::Cancelled));
    assert_eq!((rig.lookups(), rig.news()), (vec!["0 other".to_owned()], vec![]));
}

#[test]
fn a_topic_that_is_forgotten_before_the_next_poll_stays_forgotten() {
    let mut rig = cluster(&["b1"]);
    let id =
        rig.machine.send(Time::ZERO, WALL, Outgoing::message("orders", &Message::new(b"hello"))).unwrap();
    rig.input(|client, now| client.forget(now, "orders"));
    rig.run_to(60_000);
    assert_eq!((rig.error(id).1.cause, rig.sends()), (Cause::Cancelled, vec![]));
}

#[test]
fn alone_the_cache_lets_no_topic_wait_for_another_and_ignores_stale_answers() {
    let (mut cache, now) = (RouteCache::new(routes::Config::default(), Time::ZERO, 7).unwrap(), Time::ZERO);
    cache.watch(now, "stuck").unwrap();
    cache.watch(now, "orders").unwrap();
    let [_, stale] = drain(&mut cache).0.try_into().unwrap();
    cache.forget(now, "orders");
    cache.watch(now, "orders").unwrap();
    let fresh = only(drain(&mut cache).0.into_iter());
    cache.handle_answer(now, stale, Ok(&answer(&route(&["b1"], 1))));
    cache.handle_answer(now, fresh, Ok(&answer(&route(&["b2"], 2))));
    assert_eq!(Vec::from_iter(drain(&mut cache).1.iter().map(summary)), ["master b2", "orders has 2"]);
    cache.handle_timeout(Time::from_millis(3_600_000));
    assert_eq!(only(drain(&mut cache).0.into_iter()).topic(), "orders");
}

#[test]
fn jitter_brings_a_refresh_forward_by_no_more_than_its_size() {
    let wakes = BTreeSet::from_iter((0..200).map(|seed| {
        let mut cache =
            RouteCache::new(routes::Config::default().jitter(ms(1000)), Time::ZERO, seed).unwrap();
        cache.watch(Time::ZERO, "orders").unwrap();
        let query = only(drain(&mut cache).0.into_iter());
        cache.handle_answer(Time::ZERO, query, Ok(&answer(&route(&["b1"], 1))));
        drain(&mut cache).2.unwrap()
    }));
    assert!(wakes.len() > 100 && wakes.iter().all(|wake| (29_000..=30_000).contains(wake)), "{wakes:?}");
}

#[test]
fn a_broker_that_is_listed_as_a_name_server_is_named_in_the_error() {
    let mut rig = cluster(&["b1"]);
    rig.script("ns", Host::says(rocketmq_wire::code::ResponseCode::REQUEST_CODE_NOT_SUPPORTED, 1));
    let id = rig.send();
    rig.run_to(100);
    let error = rig.error(id).1.to_string();
    assert!(error.contains("is ns:9876 a name server?"), "{error}");
}
