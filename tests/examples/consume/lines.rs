//! Which messages come, and what is printed for each.

use serde_json::json;

use super::rig::{Member, Rig};
use crate::process::wait_until;

#[test]
fn a_readable_line_is_one_short_line_whatever_the_message() {
    let rig = Rig::start(2);
    rig.store_with(1, "hello", &[("TAGS", "paid")]);
    rig.store(1, "two\nlines\u{1b}[2J");
    rig.store(1, "x".repeat(100));
    let mut member = rig.consume("--from first --count 3");
    let expected = [
        "orders\tbroker-a\t1\t0\tattempt 1\tpaid\thello\n",
        "orders\tbroker-a\t1\t1\tattempt 1\t-\ttwo\\nlines\\u{1b}[2J\n",
        &format!("orders\tbroker-a\t1\t2\tattempt 1\t-\t{}… (100 bytes)\n", "x".repeat(60)),
    ];
    assert_eq!(member.ends(0, 3).out(), expected.concat());
    assert_eq!(member.errors(), "consumed 3\n");
    assert_eq!(rig.committed(1), Some(3));
}

#[test]
fn a_json_line_has_the_whole_body_as_text_or_else_as_hex() {
    let rig = Rig::start(1);
    let text = format!("订单\n\u{202e}{}", "x".repeat(100));
    rig.store_with(0, &text, &[("TAGS", "paid"), ("KEYS", "k1 k2")]);
    rig.store(0, [0xff, 0x00, 0x41]);
    let mut member = rig.consume("--from first --count 2 --json");
    let expected = [
        json!({"topic": "orders", "broker": "broker-a", "queue": 0, "offset": 0, "tags": "paid", "keys": "k1 k2",
            "attempt": 1, "body": text}),
        json!({"topic": "orders", "broker": "broker-a", "queue": 0, "offset": 1, "tags": null, "keys": null,
            "attempt": 1, "body_hex": "ff0041"}),
    ];
    assert_eq!(member.ends(0, 2).json(), expected);
    assert!(!member.out().contains('\u{202e}'));
}

#[test]
fn quiet_prints_nothing_and_still_commits() {
    let rig = Rig::start(1);
    rig.store(0, "a");
    assert_eq!(rig.consume("--from first --count 1 --quiet").ends(0, 1).out(), "");
    assert_eq!(rig.committed(0), Some(1));
}

#[test]
fn tags_are_compared_by_their_text() {
    let rig = Rig::start(1);
    // `Aa` and `BB` have the same hash.
    for tag in ["BB", "Aa", "other", "paid"] {
        rig.store_with(0, tag, &[("TAGS", tag)]);
    }
    let mut member =
        Member::start(rig.command("--from first --count 2 --json").args(["--tags", "Aa || paid"]));
    assert_eq!(member.ends(0, 2).bodies(), ["Aa", "paid"]);
    assert_eq!(rig.committed(0), Some(4));
}

#[test]
fn a_new_group_starts_at_the_end_unless_told_otherwise() {
    for from in ["", "--from last"] {
        let rig = Rig::start(1);
        rig.store(0, "old");
        let mut member = rig.consume(&format!("--count 1 --json {from}"));
        wait_until("the start to be committed", || rig.committed(0) == Some(1));
        rig.store(0, "new");
        assert_eq!(member.ends(0, 1).bodies(), ["new"]);
    }
}

#[test]
fn pop_acknowledges_what_it_prints_and_leaves_the_rest_to_the_group() {
    let rig = Rig::start(2);
    for index in 0..4 {
        rig.store(index % 2, index.to_string());
    }
    let mut lines = rig.consume("--pop --from first --count 3 --json").ends(0, 3).json();
    lines.extend(rig.consume("--pop --count 1 --json").ends(0, 1).json());
    lines.sort_by_key(|line| line["body"].to_string());
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["body"])), ["0", "1", "2", "3"]);
    assert_eq!(rig.with(|broker| broker.storage().unacknowledged()), 0);
}

#[test]
fn an_undecodable_message_is_reported_and_holds_up_no_other() {
    let rig = Rig::start(1);
    rig.with(|broker| broker.append_raw("orders", 0, b"no record")).unwrap();
    rig.store(0, "sound");
    let mut member = rig.consume("--from first --count 1 --json");
    assert_eq!(member.ends(0, 1).bodies(), ["sound"]);
    assert!(member.errors().contains("at 0: cannot be decoded"));
}
