//! What a registration may look like, what it changes, and when it is refused.

use rocketmq_wire::namesrv::Event;
use rocketmq_wire::namesrv::registry::{self, Departure};
use serde_json::json;

use super::peers::*;

const TABLE: &str = r#"{"topicConfigTable":{"A":{"topicName":"A"},"B":{"topicName":"B"}}}"#;

fn smallest() -> Ask {
    A0.says(103).body(format!(r#"{{"topicConfigSerializeWrapper":{TABLE}}}"#))
}

#[test]
fn the_smallest_registration_is_served_with_javas_defaults() {
    let mut server = server();
    server.ok(smallest());
    let queues = &server.route("A").queues[0];
    assert_eq!((queues.read_queues, queues.write_queues), (16, 16));
    assert_eq!(server.shown(lookup("B")), ["a 0=a0 6"]);
}

#[test]
fn the_version_picks_the_form_of_the_body_and_the_wrong_form_gives_no_route() {
    for (version, nested) in [(0, false), (36, false), (37, true), (32767, true)] {
        for (ask, is_nested) in [(smallest(), true), (smallest().body(TABLE), false)] {
            let mut server = server();
            server.ok(ask.version(version));
            assert_eq!(server.code(lookup("A")), if nested == is_nested { 0 } else { 17 }, "{version}");
        }
    }
}

#[test]
fn a_topic_without_a_name_gets_no_route() {
    let mut server = server();
    server.ok(A0.registers(json!({"topicConfigTable": {"A": {}, "B": {}}})));
    assert_eq!(server.code(lookup("A")), 17);
    assert_eq!(server.list(ask(206, &[])), [""; 0]);
}

#[test]
fn a_checksum_is_checked_unless_it_is_zero() {
    let sum = crc32fast::hash(&smallest().body) & 0x7fff_ffff;
    let codes = [sum, 0, sum ^ 1].map(|sum| server().code(smallest().with("bodyCrc32", sum)));
    assert_eq!(codes, [0, 0, 1]);
}

#[test]
#[cfg(feature = "zlib")]
fn a_compressed_body_is_read_whatever_the_header_says() {
    use std::io::Write;

    let block = |text: &str| [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let lines = [block("A 2 3 4 SINGLE_TAG"), block("B 1 1 6 SINGLE_TAG")].concat();
    let plain = [block(&version(1).to_string()), vec![0, 0, 0, 2], lines, block("[]")].concat();
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    zlib.write_all(&plain).unwrap();
    let mut ask = A0.says(103).version(407);
    ask.body = zlib.finish().unwrap();
    for flag in [true, false] {
        let mut server = server();
        server.ok(ask.clone().with("compressed", flag));
        let queues = &server.route("A").queues[0];
        assert_eq!((queues.read_queues, queues.write_queues, queues.perm.0), (2, 3, 4));
    }
}

#[test]
fn a_refused_registration_changes_nothing() {
    let moved = |broker: Broker, names| {
        broker.registers(topics(2, names)).with("__ZONE_NAME", "z").with("enableActingMaster", true)
    };
    for refused in [
        moved(A0, &["V", "W"]).with("bodyCrc32", 1),
        moved(A0, &["V", "W"]).without("brokerId"),
        // Java takes these three, and holds a broker that nobody can use.
        moved(A0, &["V", "W"]).without("brokerName"),
        moved(A0, &["V", "W"]).without("clusterName"),
        moved(A0, &["V", "W"]).without("brokerAddr"),
        moved(A0, &["V", "W"]).body("{"),
        moved(B0, &["V"]).with("clusterName", "D"),
        moved(Broker("a", 2, "a0"), &["V"]),
    ] {
        let mut server = server();
        server.ok(A0.joins());
        let before = (server.state(), server.events.len());
        assert_eq!(server.code(refused), 1);
        assert_eq!((server.state(), server.events.len()), before);
    }
}

#[test]
fn an_increment_adds_to_the_topics_that_are_there() {
    let mut server = server();
    server.ok(A0.joins());
    server.ok(A0.registers(topics(2, &["V"])));
    assert_eq!(server.list(ask(206, &[])), ["T", "U", "V"]);
    assert!(matches!(server.events[..], [(0, Event::Registry(registry::Event::Joined { .. }))]));
}

#[test]
fn a_missed_change_is_taken_from_a_full_registration_of_the_version_that_is_known() {
    let mut server = server();
    server.ok(A0.joins());
    server.ok(A0.registers(topics(3, &["V"])));
    let mut full = topics(3, &["T", "U", "V", "W"]);
    full["topicConfigTable"]["T"]["perm"] = 4.into();
    server.ok(A0.registers(full));
    assert_eq!([server.shown(lookup("T")), server.shown(lookup("W"))], [["a 0=a0 4"], ["a 0=a0 6"]]);
}

#[test]
fn a_slave_learns_of_a_live_master_and_brings_no_topics() {
    let mut server = server();
    assert_eq!(server.ok(A1.joins()).field("masterAddr"), None);
    assert_eq!(server.code(lookup("T")), 17);
    assert_eq!(server.ok(A0.joins()).field("masterAddr"), None);
    let reply = server.ok(A1.joins());
    assert_eq!(["masterAddr", "haServerAddr"].map(|key| reply.field(key).unwrap()), ["a0", "a0-ha"]);
    assert_eq!(server.shown(lookup("T")), ["a 0=a0 1=a1 6"]);
}

#[test]
fn a_newcomer_takes_an_id_and_the_old_holder_is_forgotten() {
    let mut server = server();
    server.ok(A0.joins());
    server.ok(Broker("a", 0, "new").joins());
    assert_eq!(server.ok(A0.says(322).body(version(1))).field("changed").unwrap(), "true");
    server.reset(server.conn("a0"));
    assert_eq!(server.shown(lookup("T")), ["a 0=new 6"]);
    assert_eq!(server.departures(), [(0, "a0", Departure::Replaced)]);
}

#[test]
fn a_newcomer_of_an_older_term_gets_success_and_no_id() {
    let (mut server, mut elected) = (server(), topics(1, &["T", "U"]));
    elected["dataVersion"]["stateVersion"] = 2.into();
    server.ok(A0.registers(elected));
    let before = server.state();
    server.ok(Broker("a", 0, "old").registers(topics(9, &["V", "W"])).with("__ZONE_NAME", "z"));
    assert_eq!(server.state(), before);
}

#[test]
fn a_promoted_slave_holds_one_id() {
    let mut server = server();
    server.ok(A0.joins());
    server.ok(A1.joins());
    server.ok(Broker("a", 0, "a1").registers(topics(1, &["V", "W"])));
    assert_eq!(server.shown(lookup("T")), ["a 0=a1 6"]);
}

#[test]
fn filter_servers_are_those_of_the_last_registration() {
    let mut server = server();
    let body = json!({"filterServerList": ["f"], "topicConfigSerializeWrapper": topics(1, &["T", "U"])});
    server.ok(A0.says(103).body(body));
    assert_eq!(server.route("T").filter_servers["a0"], ["f"]);
    server.ok(A0.joins());
    assert!(server.route("T").filter_servers.is_empty());
}
