//! What a route shows to whom.

use rocketmq_wire::namesrv::Config;
use rocketmq_wire::namesrv::registry::{self, KvStore};
use serde_json::json;

use super::peers::*;

#[test]
fn ids_are_quoted_in_routes_for_those_who_need_it_and_never_in_cluster_info() {
    let mut server = server();
    server.ok(A0.joins());
    let mut ids = |ask| text(&server.ok(ask)).split(r#""brokerAddrs":{"#).nth(1).unwrap()[..1].to_owned();
    for (version, first) in [(-1, "0"), (400, "0"), (401, "\""), (i32::MAX, "\"")] {
        assert_eq!(ids(lookup("T").version(version)), first);
        assert_eq!(ids(lookup("T").version(version).with("acceptStandardJsonOnly", true)), "\"");
        assert_eq!(ids(ask(106, &[]).version(version)), "0");
    }
}

#[test]
fn ordered_settings_always_reach_brokers_and_reach_routes_if_enabled() {
    assert_eq!(text(&server().ok(A0.joins())), "");
    for (enabled, setting) in [(false, None), (true, Some("a:4"))] {
        let mut kv = KvStore::default();
        kv.put("ORDER_TOPIC_CONFIG", "T", "a:4");
        let mut server =
            start(Config::default().registry(registry::Config::default().ordered_topics(enabled)), kv);
        assert_eq!(text(&server.ok(A0.joins())), r#"{"table":{"T":"a:4"}}"#);
        assert_eq!(server.route("T").order_topic_conf.as_deref(), setting);
        assert_eq!(server.route("U").order_topic_conf, None);
    }
}

#[test]
fn a_static_mapping_is_shown_and_goes_with_its_group_or_topic() {
    let mut configs = topics(1, &["T", "U"]);
    configs["topicQueueMappingInfoMap"] =
        json!({"T": {"topic": "T", "bname": "a", "totalQueues": 2, "currIdMap": {"1": 7}}});
    let quoted = A0.registers(configs);
    let bare = quoted.clone().body(str::from_utf8(&quoted.body).unwrap().replace(r#""1":"#, "1:"));
    for (registration, removal) in [(quoted, A0.says(104)), (bare, ask(216, &[("topic", "T")]))] {
        let mut server = server();
        server.ok(registration);
        assert_eq!(server.route("T").mappings.unwrap()["a"].physical_ids, [(1, 7)].into());
        server.ok(removal);
        server.ok(A0.joins());
        assert_eq!(server.route("T").mappings, None);
    }
}

#[test]
fn a_zone_keeps_its_own_groups_and_those_without_a_master() {
    let mut server = server();
    server.ok(A0.joins().with("__ZONE_NAME", "East"));
    server.ok(A1.joins().with("__ZONE_NAME", "East"));
    server.ok(B0.joins().with("__ZONE_NAME", "West"));
    let from = |zone| lookup("T").with("__ZONE_MODE", true).with("__ZONE_NAME", zone);
    assert_eq!(server.shown(from("WEST")), ["b 0=b0 6"]);
    assert_eq!(server.shown(from("north")), [""; 0]);
    assert_eq!(server.shown(from(" ")).len(), 2);
    assert_eq!(server.shown(from("west").with("__ZONE_MODE", false)).len(), 2);
    server.ok(A0.says(104));
    assert_eq!(server.shown(from("west")), ["a 1=a1 6", "b 0=b0 6"]);
}

#[test]
fn the_lowest_slave_stands_in_read_only_and_only_in_routes() {
    for (enabled, shown) in [(true, "a 0=a1 2=a2 4"), (false, "a 1=a1 2=a2 4")] {
        let mut server = server_with(registry::Config::default().acting_masters(enabled));
        for broker in [A0, A1, Broker("a", 2, "a2")] {
            server.ok(broker.joins().with("enableActingMaster", true));
        }
        server.reset(server.conn("a0"));
        assert_eq!(server.shown(lookup("T")), [shown]);
        assert!(text(&server.ok(A1.says(901))).contains(r#"{1:"a1",2:"a2"}"#));
        server.ok(A0.joins().with("enableActingMaster", true));
        assert_eq!(server.shown(lookup("T")), ["a 0=a0 1=a1 2=a2 6"]);
    }
}

#[test]
fn an_acting_slave_brings_its_topics_and_is_no_master_of_the_sync_topic() {
    let mut server = server_with(registry::Config::default().acting_masters(true));
    let sync = "rmq_sys_SYNC_BROKER_MEMBER_a";
    server.ok(A1.registers(topics(1, &["T", sync])).with("enableActingMaster", true));
    assert_eq!([server.shown(lookup("T")), server.shown(lookup(sync))], [["a 0=a1 4"], ["a 1=a1 4"]]);
}

#[test]
fn only_a_group_that_asked_for_it_has_an_acting_master() {
    let mut server = server_with(registry::Config::default().acting_masters(true));
    server.ok(A0.joins());
    server.ok(A1.joins());
    server.ok(A0.says(104));
    server.ok(A1.says(205));
    assert_eq!(server.shown(lookup("T")), ["a 1=a1 4"]);
}

#[test]
fn a_slave_behind_another_brings_no_topics() {
    let mut server = server_with(registry::Config::default().acting_masters(true));
    server.ok(A1.joins().with("enableActingMaster", true));
    server.ok(Broker("a", 2, "a2").registers(topics(1, &["X", "Y"])).with("enableActingMaster", true));
    assert_eq!(server.machine.registry().route("X"), None);
}
