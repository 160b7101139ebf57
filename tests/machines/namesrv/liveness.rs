//! What keeps a broker, what removes it, and what goes with it.

use std::time::Duration;

use rocketmq_wire::namesrv::registry::{self, Departure};

use super::peers::*;

fn expiring() -> Server {
    let mut server = server_with(registry::Config::default().expiry(Duration::from_secs(10)));
    server.ok(A0.joins());
    server
}

#[test]
fn a_broker_expires_strictly_past_the_limit_and_loses_its_connection() {
    let mut server = expiring();
    server.run_to(10_000);
    server.ok(lookup("T"));
    server.run_to(10_001);
    assert_eq!(server.state(), Default::default());
    assert_eq!(server.departures(), [(10_001, "a0", Departure::Expired)]);
    assert_eq!(server.spans("a0"), [(0, Some(10_001))]);
}

#[test]
fn the_limit_is_two_minutes_or_what_the_broker_asks_for() {
    let mut server = server();
    server.ok(A0.joins());
    server.ok(B0.joins().with("heartbeatTimeoutMillis", 500));
    server.run_to(100_000);
    server.ok(lookup("T").over("a0"));
    server.run_to(200_000);
    assert_eq!(server.departures(), [(501, "b0", Departure::Expired), (120_001, "a0", Departure::Expired)]);
}

#[test]
fn no_limit_that_a_broker_asks_for_overflows() {
    for (millis, code) in [(i64::MAX, 0), (0, 17), (-1, 17), (i64::MIN, 17)] {
        let mut server = server();
        server.run_to(5);
        server.offer(A0.joins().with("heartbeatTimeoutMillis", millis));
        server.run_to(6);
        assert_eq!(server.code(lookup("T")), code, "{millis}");
    }
}

#[test]
fn a_registration_a_heartbeat_and_a_version_query_are_signs_of_life() {
    let refused = A0.joins().with("bodyCrc32", 1);
    for (sign, end) in [
        (A0.joins(), 14_001),
        (A0.says(904), 14_001),
        (A0.says(322).body(version(9)), 14_001),
        (refused, 10_001),
    ] {
        let mut server = expiring();
        server.run_to(4000);
        server.code(sign);
        server.run_to(60_000);
        assert_eq!(server.departures(), [(end, "a0", Departure::Expired)]);
    }
}

#[test]
fn a_heartbeat_of_a_stranger_succeeds_and_registers_nothing() {
    let mut server = server();
    server.ok(A0.says(904));
    assert_eq!(server.state(), Default::default());
}

#[test]
fn a_version_query_gives_the_stored_version_and_whether_it_differs() {
    let mut server = expiring();
    let stored = version(1).to_string();
    for (broker, counter, changed, body) in
        [(A0, 1, "false", &*stored), (A0, 2, "true", &stored), (B0, 1, "true", "")]
    {
        let reply = server.ok(broker.says(322).body(version(counter)));
        assert_eq!((&*reply.field("changed").unwrap(), text(&reply)), (changed, body));
    }
}

#[test]
fn topics_stay_as_long_as_their_group_has_a_member() {
    let mut server = expiring();
    server.ok(A1.joins());
    server.ok(A0.says(104));
    assert_eq!(server.shown(lookup("T")), ["a 1=a1 6"]);
    server.ok(A1.says(104));
    server.ok(A1.says(104));
    server.run_to(60_000);
    assert_eq!(server.state(), Default::default());
    assert_eq!(server.departures(), [(0, "a0", Departure::Unregistered), (0, "a1", Departure::Unregistered)]);
}

#[test]
fn a_close_removes_every_broker_of_the_connection_and_no_other() {
    let mut server = expiring();
    server.ok(B0.joins().over("a0"));
    server.ok(Broker("c", 0, "c0").joins());
    server.reset(server.conn("a0"));
    assert_eq!(server.shown(lookup("T")), ["c 0=c0 6"]);
    assert_eq!(server.departures(), [(0, "a0", Departure::Disconnected), (0, "b0", Departure::Disconnected)]);
}

#[test]
fn only_the_connection_that_last_registered_counts() {
    let mut server = expiring();
    server.ok(A0.joins().over("second"));
    server.ok(A0.says(904).over("third"));
    server.reset(server.conn("a0"));
    server.reset(server.conn("third"));
    server.ok(lookup("T"));
    server.reset(server.conn("second"));
    assert_eq!(server.code(lookup("T")), 17);
}
