//! `--exec`: only a command's exit status settles its message.

use std::time::Duration;
use std::{fs, thread};

use super::rig::Rig;
use crate::process::wait_until;

/// On the body `slow` it makes the file `gate`, and runs until that is removed.
const GATED: &str = r#"[ "$(cat)" != slow ] || { touch gate; while [ -e gate ]; do sleep 0.05; done; }"#;

#[test]
fn a_command_gets_the_exact_body_and_its_output_stays_off_the_lines() {
    let rig = Rig::start(1);
    let body = Vec::from_iter((0..=255).cycle().take(300_000));
    rig.store(0, &body);
    let mut member = rig.exec("--from first --count 1 --json", "cat > body; echo out; printf error >&2");
    assert_eq!(member.ends(0, 1).json().len(), 1);
    assert_eq!(member.errors(), "consume: out\nconsume: error\nconsumed 1\n");
    assert!(fs::read(rig.path("body")).unwrap() == body);
    assert_eq!(rig.committed(0), Some(1));
}

#[test]
fn with_quiet_the_output_is_the_commands() {
    let rig = Rig::start(1);
    rig.store(0, "a\n");
    rig.store(0, "b\n");
    assert_eq!(rig.exec("--ordered --from first --count 2 --quiet", "cat").ends(0, 2).out(), "a\nb\n");
}

#[test]
fn a_command_need_not_read_a_large_body() {
    let rig = Rig::start(1);
    rig.store(0, vec![b'x'; 2 << 20]);
    rig.exec("--from first --count 1", "head -c 100000 /dev/zero | tr '\\0' x").ends(0, 1);
}

#[test]
fn what_a_command_leaves_running_holds_up_no_acknowledgement() {
    let rig = Rig::start(1);
    rig.store(0, vec![b'x'; 2 << 20]);
    // It keeps all three pipes open until the rig's folder goes.
    let script = "touch gate; exec 3<&0; while [ -e gate ]; do sleep 0.05; done &";
    rig.exec("--from first --count 1", script).ends(0, 1);
}

#[test]
fn a_failed_message_goes_back_to_the_broker_and_is_not_counted() {
    let rig = Rig::start(1);
    rig.store(0, "bad");
    rig.store(0, "good");
    let mut member = rig.exec("--from first --json", "grep -q good || exit 3");
    wait_until("both to be finished", || rig.committed(0) == Some(2));
    assert_eq!(rig.with(|broker| broker.storage().delayed()), 1);
    member.signal("TERM");
    assert_eq!(member.ends(0, 1).bodies(), ["bad", "good"]);
    assert!(member.errors().contains("at 0, attempt 1: the command has failed with exit status: 3"));
}

#[test]
fn an_ordered_queue_waits_for_its_failed_message_and_each_attempt_has_a_line() {
    let rig = Rig::start(1);
    rig.store(0, "a");
    rig.store(0, "b");
    let script = "[ -e tried ] || { touch tried; kill -s KILL $$; }";
    let lines = rig.exec("--ordered --from first --count 2 --json", script).ends(0, 2).json();
    let attempts =
        lines.iter().map(|line| (line["body"].as_str().unwrap(), line["attempt"].as_u64().unwrap()));
    assert_eq!(Vec::from_iter(attempts), [("a", 1), ("a", 2), ("b", 1)]);
}

#[test]
fn a_slow_command_holds_up_no_other_queue_and_no_heartbeat() {
    let rig = Rig::start(2);
    rig.store(0, "slow");
    rig.store(0, "behind");
    let mut member = rig.exec("--ordered --from first --count 3 --json", GATED);
    wait_until("the slow command", || rig.path("gate").exists());
    // Only a heartbeat makes it a member again.
    rig.with(|broker| broker.restart(broker.now()));
    wait_until("a heartbeat", || rig.members() == 1);
    rig.store(1, "beside");
    wait_until("the other queue", || rig.committed(1) == Some(1));
    assert_ne!(rig.committed(0), Some(1));
    fs::remove_file(rig.path("gate")).unwrap();
    assert_eq!(member.ends(0, 3).bodies(), ["slow", "beside", "behind"]);
}

#[test]
fn a_signal_lets_a_running_command_finish() {
    let rig = Rig::start(2);
    rig.store(0, "slow");
    let mut member = rig.exec("--ordered --from first", GATED);
    wait_until("the slow command", || rig.path("gate").exists() && rig.is_locked(1));
    member.signal("TERM");
    wait_until("the idle queue to be given up", || !rig.is_locked(1));
    assert!(rig.is_locked(0));
    fs::remove_file(rig.path("gate")).unwrap();
    member.ends(0, 1);
    assert_eq!(rig.committed(0), Some(1));
}

#[test]
fn a_second_signal_kills_a_running_command_and_keeps_its_message() {
    let rig = Rig::start(1);
    rig.store(0, "slow");
    let mut member = rig.exec("--ordered --from first", GATED);
    wait_until("the slow command", || rig.path("gate").exists());
    wait_until("a signal to count as the second", || {
        member.signal("INT");
        thread::sleep(Duration::from_millis(200));
        member.errors().contains("killing the commands")
    });
    assert!(member.ends(0, 0).errors().contains("the command has failed with signal: 9"));
    assert_eq!(rig.committed(0), Some(0));
}
