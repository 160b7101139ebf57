//! The KV store, and its way to the caller's disk.

use rocketmq_wire::namesrv::registry::{self, KvStore};
use rocketmq_wire::namesrv::{Action, Config};
use rocketmq_wire::transport;
use serde_json::{Value, json};

use super::peers::*;
use crate::rig::Host;

fn about(code: i32, key: &str) -> Ask {
    ask(code, &[("namespace", "n"), ("key", key)])
}

fn put(key: &str, value: &str) -> Ask {
    about(100, key).with("value", value)
}

/// Ends the one save that is due, and gives its snapshot and the codes of the replies that follow.
fn save(server: &mut Server, result: Result<(), &str>) -> (Value, Vec<i32>) {
    let [(_, Action::Save(store))] = &std::mem::take(&mut server.actions)[..] else { panic!("not one save") };
    server.sent.clear();
    server.input(|server, now| server.handle_saved(now, result));
    let snapshot: Value = serde_json::from_slice(&store.to_json()).unwrap();
    (snapshot["configTable"].clone(), server.sent.iter().map(|sent| sent.frame.code()).collect())
}

#[test]
fn a_change_counts_and_is_acknowledged_only_once_it_is_saved() {
    let mut server = server();
    assert_eq!(server.offer(put("k", "v")), None);
    assert_eq!([101, 219].map(|code| server.code(about(code, "k"))), [22, 22]);
    assert_eq!(save(&mut server, Ok(())), (json!({"n": {"k": "v"}}), vec![0]));
    assert_eq!(server.ok(about(101, "k")).field("value").unwrap(), "v");
    assert_eq!(text(&server.ok(about(219, ""))), r#"{"table":{"k":"v"}}"#);

    assert_eq!(server.offer(about(102, "k")), None);
    assert_eq!(save(&mut server, Ok(())), (json!({"n": {}}), vec![0]));
    assert_eq!([101, 219].map(|code| server.code(about(code, "k"))), [22, 0]);
}

#[test]
fn deleting_what_is_not_there_succeeds_and_makes_no_namespace() {
    let mut server = server();
    server.offer(about(102, "k"));
    assert_eq!(save(&mut server, Ok(())), (json!({}), vec![0]));
}

#[test]
fn changes_wait_for_a_save_and_do_not_inherit_one_that_failed() {
    let mut server = server();
    for ask in [put("lost", "1"), put("k", "2"), put("k", "3")] {
        assert_eq!(server.offer(ask), None);
    }
    assert_eq!(save(&mut server, Err("disk full")).1, [1]);
    assert!(server.sent[0].frame.remark().unwrap().contains("disk full"));
    assert_eq!(save(&mut server, Ok(())), (json!({"n": {"k": "3"}}), vec![0, 0]));
}

#[test]
fn a_change_outlives_its_connection() {
    let mut server = server();
    server.offer(put("k", "v"));
    server.reset(server.conn("tool"));
    assert_eq!(save(&mut server, Ok(())).1, [0; 0]);
    server.ok(about(101, "k"));
}

#[test]
fn a_peer_whose_backlog_has_no_room_for_its_acknowledgement_is_closed() {
    let config = Config::default().transport(transport::Config::default().max_backlog(1));
    let mut server = start(config, KvStore::default());
    server.script("tool", Host::Clogged);
    server.offer(put("k", "v"));
    server.ok(ask(106, &[]));
    assert_eq!(save(&mut server, Ok(())).1, [0; 0]);
    assert_eq!(server.spans("tool"), [(0, Some(0))]);
}

#[test]
fn the_store_does_not_grow_past_its_cap() {
    let (mut server, value) = (server_with(registry::Config::default().max_kv_len(1000)), "v".repeat(600));
    for _ in 0..2 {
        server.offer(put("k", &value));
        assert_eq!(save(&mut server, Ok(())).1, [0]);
    }
    assert_eq!(server.code(put("other", &value)), 1);
    assert_eq!(server.actions, []);
}

#[test]
fn a_snapshot_is_read_back_and_other_text_is_refused() {
    let mut store = KvStore::default();
    store.put("名", "\"\\\n", "😀");
    assert_eq!(KvStore::from_json(&store.to_json()).unwrap(), store);
    assert_eq!(KvStore::from_json(b" \n").unwrap(), KvStore::default());
    for text in
        ["{", "[]", "null", r#"{"table":{}}"#, r#"{"configTable":{}} x"#, r#"{"configTable":{"n":1}}"#]
    {
        assert!(KvStore::from_json(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn the_cap_counts_what_is_written() {
    let mut server = server_with(registry::Config::default().max_kv_len(1000));
    // Each is written as `\u0001`, so 150 take 900 bytes.
    server.offer(put("k", &"\u{1}".repeat(150)));
    assert_eq!(save(&mut server, Ok(())).1, [0]);
    assert_eq!(server.code(put("other", &"\u{1}".repeat(15))), 1);
    assert_eq!(server.code(put(&"\u{1}".repeat(15), "v")), 1);
    assert!((900..=1000).contains(&server.machine.registry().kv().to_json().len()));
}
