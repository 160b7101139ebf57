//! `--broadcast`, and its file of offsets.

use std::fs;

use serde_json::{Value, json};

use super::rig::Rig;
use crate::process::wait_until;

const OPTIONS: &str = "--broadcast --offsets offsets.json --from first --json";

fn entry(offset: i64) -> Value {
    json!({"topic": "orders", "broker": "broker-a", "queue": 0, "offset": offset})
}

fn rig_with_two_messages() -> Rig {
    let rig = Rig::start(1);
    rig.store(0, "a");
    rig.store(0, "b");
    rig
}

#[test]
fn a_missing_file_is_made_and_the_next_run_goes_on_from_it() {
    let rig = rig_with_two_messages();
    let options = format!("{OPTIONS} --count 1");
    assert_eq!(rig.consume(&options).ends(0, 1).bodies(), ["a"]);
    let saved: Value = serde_json::from_slice(&fs::read(rig.path("offsets.json")).unwrap()).unwrap();
    assert_eq!(saved, json!([entry(1)]));
    assert_eq!(rig.consume(&options).ends(0, 1).bodies(), ["b"]);
    assert_eq!(rig.committed(0), None);
}

#[test]
fn every_member_gets_every_message() {
    let rig = Rig::start(2);
    let start = |file| rig.consume(&format!("--broadcast --offsets {file} --from first --count 2"));
    let members = [start("one"), start("two")];
    wait_until("both to join", || rig.members() == 2);
    rig.store(0, "a");
    rig.store(1, "b");
    for mut member in members {
        member.ends(0, 2);
    }
}

#[test]
fn a_file_from_an_editor_or_from_mktemp_is_read() {
    let edited = format!("\u{feff}[\r\n  {}\r\n]\r\n", entry(1));
    for (content, next) in [(&*edited, "b"), ("", "a")] {
        let rig = rig_with_two_messages();
        fs::write(rig.path("offsets.json"), content).unwrap();
        assert_eq!(rig.consume(&format!("{OPTIONS} --count 1")).ends(0, 1).bodies(), [next]);
    }
}

#[test]
fn a_damaged_file_is_refused_and_left_as_it_is() {
    let rig = rig_with_two_messages();
    for (content, cause) in [
        (r#"[{"topic":"ord"#.to_owned(), "line 1"),
        ("\0\0\0\0".to_owned(), "line 1"),
        (r#"[{"topic":"orders","broker":"broker-a","queue":0}]"#.to_owned(), "`offset`"),
        (json!([entry(-1)]).to_string(), "negative"),
        (json!([entry(1), entry(2)]).to_string(), "twice"),
    ] {
        fs::write(rig.path("offsets.json"), &content).unwrap();
        let errors = rig.consume(OPTIONS).ends(1, 0).errors();
        assert!(errors.contains("offsets.json: not a file of offsets") && errors.contains(cause));
        assert_eq!(fs::read_to_string(rig.path("offsets.json")).unwrap(), content);
    }
}

#[test]
fn nothing_is_consumed_if_the_file_cannot_be_written() {
    let rig = rig_with_two_messages();
    let mut member = rig.consume("--broadcast --offsets missing/offsets.json --from first");
    assert!(member.ends(1, 0).errors().contains("missing/offsets.json"));
}

#[test]
fn a_last_save_that_fails_makes_the_status_1() {
    let rig = Rig::start(1);
    fs::create_dir(rig.path("state")).unwrap();
    let mut member = rig.consume("--broadcast --offsets state/offsets.json --from first --count 1");
    wait_until("it to join", || rig.members() == 1);
    fs::rename(rig.path("state"), rig.path("moved")).unwrap();
    rig.store(0, "a");
    assert!(member.ends(1, 1).errors().contains("the last offsets are not saved"));
}
