//! The client's limits and settings.

use std::time::Duration;

use rocketmq_wire::client::send::{self, Cause, NotSent, Outgoing};
use rocketmq_wire::client::{Client, heartbeats, routes};
use rocketmq_wire::discovery::AddressServerConfig;
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::Message;
use rocketmq_wire::transport::{self, Refused};

use super::cluster::*;

/// Sends so many bytes without polling, and names the cap that refuses them.
fn cap(rig: &mut Rig<Client>, topic: &str, len: usize) -> Option<&'static str> {
    match rig.machine.send(rig.now(), WALL, Outgoing::message(topic, &Message::new(vec![1; len]))) {
        Err(NotSent::Refused(Refused::Full { setting, .. })) => Some(setting),
        other => other.map(|_| None).unwrap(),
    }
}

#[test]
fn sends_are_capped_by_number_and_by_bytes_until_they_end() {
    let default = send::Config::default;
    for (config, setting) in
        [(default().max_sends(2), "max_sends"), (default().max_send_bytes(2000), "max_send_bytes")]
    {
        let mut rig = producer(config, &["b1"]);
        for round in 1..=3 {
            assert_eq!([(); 3].map(|()| cap(&mut rig, "orders", 1000)), [None, None, Some(setting)]);
            rig.run_to(round * 10);
        }
    }
}

#[test]
fn topics_are_capped_until_one_is_forgotten() {
    let mut rig = cluster_with(config().routes(routes::Config::default().max_topics(1)), route(&["b1"], 2));
    rig.watch("other");
    assert!(matches!(rig.machine.watch(Time::ZERO, "orders"), Err(Refused::Full { limit: 1, .. })));
    let id = rig.send();
    assert!(matches!(rig.error(id).1.cause, Cause::NoRoute(routes::NoRoute::Refused(Refused::Full { .. }))));
    rig.watch("other");
    rig.input(|client, now| client.forget(now, "other"));
    rig.send();
    assert_eq!(rig.asked(SEND), [(0, "b1")]);
}

#[test]
fn a_refused_send_takes_no_place_among_the_topics() {
    let mut rig = producer(send::Config::default().max_sends(1), &["b1"]);
    assert_eq!([cap(&mut rig, "orders", 1), cap(&mut rig, "other", 1)], [None, Some("max_sends")]);
    rig.run_to(100);
    assert_eq!(rig.lookups(), ["0 orders"]);
}

#[test]
fn a_send_that_the_transport_has_no_room_for_ends_with_that_cap() {
    let mut rig =
        cluster_with(config().transport(transport::Config::default().max_requests(1)), route(&["b1"], 2));
    rig.watch("orders");
    rig.ask("b1");
    let id = rig.send();
    let error = rig.error(id).1;
    assert!(matches!(error.cause, Cause::Refused(Refused::Full { setting: "max_requests", .. })), "{error}");
    assert!(!error.may_be_stored);
}

#[test]
fn a_setting_that_cannot_work_is_refused_by_name() {
    let (zero, send, routes) = (Duration::ZERO, send::Config::default, routes::Config::default);
    let http = |config: AddressServerConfig| Some(config.domain("ws.test", None, None));
    let without_list = || config().name_servers(list(&[]));
    for (config, setting) in [
        (config().timeout(zero), "timeout"),
        (config().routes(routes().interval(zero)), "interval"),
        (config().routes(routes().jitter(ms(30_000))), "jitter"),
        (config().routes(routes().max_topics(0)), "max_topics"),
        (config().heartbeats(heartbeats::Config::default().interval(zero)), "interval"),
        (config().send(send().timeout(zero)), "timeout"),
        (config().send(send().try_timeout(zero)), "try_timeout"),
        (config().send(send().max_sends(0)), "max_sends"),
        (config().send(send().producer_group("")), "producer_group"),
        (without_list().address_server(http(AddressServerConfig::default().interval(zero))), "interval"),
    ] {
        assert_eq!(Client::new(config, Time::ZERO, 0).unwrap_err().setting, setting);
    }
}

#[test]
fn a_send_that_finds_a_backlog_full_moves_to_another_broker_or_ends_with_that_cap() {
    let config = config().transport(transport::Config::default().max_backlog(1000));
    let mut rig = cluster_with(config, route(&["b1", "b2"], 2));
    rig.script("b1", Host::Clogged);
    rig.try_send(Outgoing::message("orders", &Message::new(vec![1; 1000])).to_queue(&queue("b1", 0)))
        .unwrap();
    let (free, pinned) = ([(); 4].map(|()| rig.send()), rig.send_to(&queue("b1", 0)));
    rig.run_to(5);
    assert_eq!(free.map(|id| rig.receipt(id).queue.broker_name), ["b2"; 4]);
    assert!(matches!(
        rig.error(pinned).1.cause,
        Cause::Refused(Refused::Full { setting: "max_backlog", .. })
    ));
}

/// Quadratic work would take minutes here.
#[test]
fn forgetting_many_topics_before_a_poll_is_linear() {
    use rocketmq_wire::client::send::{Cause, Outgoing};
    use rocketmq_wire::message::Message;

    let mut rig = cluster(&["b1"]);
    let topics = Vec::from_iter((0..30_000).map(|n| format!("T{n}")));
    let message = Message::new(b"hello");
    let ids = rig.input(|client, now| {
        let send = |topic: &String| client.send(now, WALL, Outgoing::message(topic, &message)).unwrap();
        let ids = Vec::from_iter(topics.iter().map(send));
        for topic in &topics {
            client.forget(now, topic);
        }
        ids
    });
    assert_eq!((rig.error(ids[0]).1.cause, rig.machine.stats().sends.failed), (Cause::Cancelled, 30_000));
    assert!(rig.lookups().is_empty());
}
