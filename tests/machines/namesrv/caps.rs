//! How many brokers, routes and connections there may be.

use std::time::Duration;

use rocketmq_wire::machine::Time;
use rocketmq_wire::namesrv::{Config, NameServer, registry};
use rocketmq_wire::transport::{self, Refused};
use serde_json::json;

use super::peers::*;
use crate::rig::address;

#[test]
fn at_the_cap_on_brokers_only_one_more_is_refused() {
    let mut server = server_with(registry::Config::default().max_brokers(1));
    server.ok(A0.joins());
    let before = server.state();
    assert_eq!([server.code(B0.joins()), server.code(A1.joins()), server.code(A0.joins())], [1, 1, 0]);
    assert_eq!(server.state(), before);
    server.ok(Broker("a", 0, "new").joins());
    server.reset(server.conn("new"));
    server.ok(B0.joins());
}

#[test]
fn names_and_filter_servers_are_capped() {
    let mut server = server();
    server.ok(A0.registers(topics(1, &["T", &"x".repeat(1024)])));
    let (before, long) = (server.state(), "x".repeat(1025));
    let single = ask(217, &[("topic", &long)]).body(json!({"queueDatas": [{"brokerName": "a"}]}));
    assert_eq!([server.code(A0.registers(topics(2, &["T", &long]))), server.code(single)], [1, 1]);
    for key in ["haServerAddr", "__ZONE_NAME"] {
        let mut joins = A0.joins();
        joins.envelope.extra.push((key.into(), long.clone().into()));
        assert_eq!(server.code(joins), 1, "{key}");
    }
    let with_filters = |count| A0.joins().body(json!({"filterServerList": vec!["f:1"; count]}));
    assert_eq!(server.code(with_filters(101)), 1);
    assert_eq!(server.state(), before);
    server.ok(with_filters(100));
}

#[test]
fn at_the_cap_on_routes_only_more_are_refused() {
    let mut server = server_with(registry::Config::default().max_routes(3));
    server.ok(A0.joins());
    let before = server.state();
    assert_eq!([server.code(B0.joins()), server.code(A0.registers(topics(2, &["V", "W"])))], [1, 1]);
    assert_eq!(server.state(), before);

    server.ok(A0.registers(topics(2, &["T", "U", "V"])));
    server.ok(A1.registers(topics(2, &["X", "Y"])));
    let single = ask(217, &[("topic", "W")]).body(json!({"queueDatas": [{"brokerName": "a"}]}));
    assert_eq!(server.code(single.clone()), 1);
    server.ok(ask(216, &[("topic", "T")]));
    server.ok(single.clone());
    server.ok(single);
    server.ok(A0.says(104));
    server.ok(A1.says(104));
    server.ok(B0.registers(topics(1, &["X", "Y", "Z"])));
}

#[test]
fn at_the_cap_on_connections_one_must_end_first() {
    let config = Config::default().transport(transport::Config::default().max_connections(1));
    let mut server = start(config, Default::default());
    let first = server.join("first");
    let second = server.input(|server, now| server.accept(now, address("second")));
    assert!(matches!(second, Err(Refused::Full { setting: "max_connections", .. })));
    server.reset(first);
    assert_eq!(server.code(lookup("T")), 17);
}

#[test]
fn no_period_or_cap_may_be_zero() {
    let config = registry::Config::default;
    for zero in [
        config().expiry(Duration::ZERO),
        config().max_brokers(0),
        config().max_routes(0),
        config().max_kv_len(0),
    ] {
        assert!(NameServer::new(Config::default().registry(zero), Default::default(), Time::ZERO).is_err());
    }
}
