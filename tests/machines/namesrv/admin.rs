//! What tools list and change.

use serde_json::json;

use super::peers::*;

/// The group `a` in the cluster `C` has `T` and `U`. The group `b` in `D` has `T` and `V`.
fn two_clusters() -> Server {
    let mut server = server();
    server.ok(A0.joins());
    server.ok(B0.registers(topics(1, &["T", "V"])).with("clusterName", "D"));
    server
}

#[test]
fn clusters_groups_and_topics_are_listed() {
    let mut server = two_clusters();
    assert_eq!(json!(server.state().0.clusters), json!({"C": ["a"], "D": ["b"]}));
    assert_eq!(server.list(ask(206, &[])), ["T", "U", "V"]);
    assert_eq!(server.list(ask(224, &[("cluster", "D")])), ["T", "V"]);
    assert_eq!(server.list(ask(224, &[("cluster", "E")])), [""; 0]);
    assert_eq!(server.list(ask(304, &[])), ["C", "D", "a", "b"]);
    let group = r#"{"brokerMemberGroup":{"brokerAddrs":{0:"a0"},"brokerName":"a","cluster":"C"}}"#;
    assert_eq!(text(&server.ok(A0.says(901))), group);
    assert!(text(&server.ok(A0.says(901).with("brokerName", "x"))).contains(r#""brokerAddrs":{}"#));
}

#[test]
fn unit_lists_go_by_the_topics_flags() {
    let (mut server, names) = (server(), ["0", "1", "2", "3"]);
    let mut configs = topics(1, &names);
    for (flags, name) in names.into_iter().enumerate() {
        configs["topicConfigTable"][name]["topicSysFlag"] = flags.into();
    }
    server.ok(A0.registers(configs));
    assert_eq!([311, 312, 313].map(|code| server.list(ask(code, &[])).concat()), ["13", "23", "2"]);
}

#[test]
fn a_wipe_lasts_until_it_is_undone_or_the_version_changes() {
    let mut server = two_clusters();
    assert_eq!(server.ok(ask(205, &[("brokerName", "x")])).field("wipeTopicCount").unwrap(), "0");
    assert_eq!(server.ok(A0.says(205)).field("wipeTopicCount").unwrap(), "2");
    server.ok(A0.joins());
    assert_eq!(server.shown(lookup("T")), ["a 0=a0 4", "b 0=b0 6"]);
    assert_eq!(server.ok(A0.says(327)).field("addTopicCount").unwrap(), "2");
    assert_eq!(server.shown(lookup("U")), ["a 0=a0 6"]);
    server.ok(A0.says(205));
    server.ok(A0.registers(topics(2, &["T", "U"])));
    assert_eq!(server.shown(lookup("U")), ["a 0=a0 6"]);
}

#[test]
fn a_topic_is_deleted_in_one_cluster_or_in_all_until_a_broker_brings_it_back() {
    let (mut server, delete) = (two_clusters(), ask(216, &[("topic", "T")]));
    server.ok(delete.clone().with("clusterName", "C"));
    assert_eq!(server.shown(lookup("T")), ["b 0=b0 6"]);
    server.ok(delete);
    assert_eq!(server.list(ask(206, &[])), ["U", "V"]);
    server.ok(A0.joins());
    assert_eq!(server.shown(lookup("T")), ["a 0=a0 6"]);
}

#[test]
fn a_single_topic_is_registered_on_known_groups_and_goes_with_them() {
    let mut server = two_clusters();
    let on = |groups: &[&str]| {
        let queues = Vec::from_iter(groups.iter().map(|name| json!({"brokerName": name, "perm": 2})));
        ask(217, &[("topic", "W")]).body(json!({"queueDatas": queues}))
    };
    server.ok(on(&["x"]));
    assert_eq!(server.list(ask(206, &[])), ["T", "U", "V"]);
    server.ok(on(&["a"]));
    server.ok(on(&["a", "x", "b"]));
    assert_eq!(server.shown(lookup("W")), ["a 0=a0 2"]);
    server.ok(A0.says(104));
    assert_eq!(server.list(ask(206, &[])), ["T", "V"]);
}

#[test]
fn the_servers_own_config_is_as_unknown_as_any_other_code() {
    assert_eq!([318, 319, 1005, 10, -1].map(|code| server().code(ask(code, &[]))), [3; 5]);
}
