//! How a run ends, and what it leaves at the broker.

use std::io::{self, Read};
use std::process::{Command, Stdio};

use support::programs::example;

use super::rig::{Member, Rig};
use crate::mocks::dead;
use crate::process::wait_until;

#[test]
fn count_takes_no_more_than_it_says_and_the_next_run_goes_on_from_there() {
    let rig = Rig::start(1);
    for body in ["a", "b", "c", "d"] {
        rig.store(0, body);
    }
    assert_eq!(rig.consume("--from first --count 2 --json").ends(0, 2).bodies(), ["a", "b"]);
    assert_eq!(rig.consume("--from first --count 1 --json").ends(0, 1).bodies(), ["c"]);
    assert_eq!(rig.committed(0), Some(3));
}

#[test]
fn idle_ends_well_when_the_topic_is_drained() {
    let rig = Rig::start(2);
    rig.store(0, "a");
    rig.store(1, "b");
    rig.consume("--from first --idle 2").ends(0, 2);
}

#[test]
fn idle_fails_when_no_name_server_answers() {
    let options = ["--namesrv", &dead(), "--group", "billing", "--topic", "orders", "--idle", "0.2"];
    let mut member = Member::start(example("consume").args(options));
    assert!(member.ends(1, 0).errors().contains("could not be read"));
}

#[test]
fn idle_fails_while_a_killed_member_still_has_a_lock() {
    let rig = Rig::start(1);
    let killed = rig.consume("--ordered");
    wait_until("the lock", || rig.is_locked(0));
    drop(killed);
    wait_until("the broker to notice", || rig.members() == 0);
    rig.store(0, "waiting");
    let mut member = rig.consume("--ordered --from first --idle 2");
    assert!(member.ends(1, 0).errors().contains("still waits for its lock"));
}

#[test]
fn a_signal_commits_unlocks_and_exits_with_0() {
    for name in ["TERM", "INT"] {
        let rig = Rig::start(1);
        rig.store(0, "a");
        let mut member = rig.consume("--ordered --from first --json");
        wait_until("the line", || member.bodies() == ["a"]);
        assert!(rig.is_locked(0));
        member.signal(name);
        member.ends(0, 1);
        assert_eq!(rig.committed(0), Some(1));
        assert!(!rig.is_locked(0));
    }
}

#[test]
fn a_signal_ends_a_run_that_has_found_no_cluster() {
    let mut command = example("consume");
    let mut member =
        Member::start(command.env("NAMESRV_ADDR", dead()).args(["-g", "billing", "-t", "orders"]));
    wait_until("the failure", || member.errors().contains("no name server is reachable"));
    member.signal("TERM");
    member.ends(0, 0);
}

#[test]
fn a_closed_output_ends_quietly_and_acknowledges_nothing() {
    let rig = Rig::start(1);
    rig.store(0, "a");
    let mut reader = Command::new("true").stdin(Stdio::piped()).spawn().unwrap();
    let pipe = reader.stdin.take().unwrap();
    reader.wait().unwrap();
    let mut member = Member::start_with(&mut rig.command("--from first"), Some(pipe.into()));
    assert_eq!(member.ends(0, 0).errors(), "consumed 0\n");
    assert_eq!(rig.committed(0), Some(0));
}

#[test]
fn a_line_that_is_half_written_is_not_acknowledged_and_blocks_no_signal() {
    let rig = Rig::start(1);
    rig.store(0, vec![b'x'; 2 << 20]);
    let (mut reader, writer) = io::pipe().unwrap();
    let mut member = Member::start_with(&mut rig.command("--from first --json"), Some(writer.into()));
    reader.read_exact(&mut [0]).unwrap();
    member.signal("TERM");
    member.ends(0, 0);
    assert_eq!(rig.committed(0), Some(0));
}

#[test]
fn a_usage_error_names_the_option_and_exits_with_2() {
    let rig = Rig::start(1);
    for (options, named) in [
        ("--from middle", "--from"),
        ("--count 0", "--count"),
        ("--idle 0", "--idle"),
        ("--idle soon", "--idle"),
        ("--pop --ordered", "--ordered"),
        ("--pop --broadcast --offsets file", "--broadcast"),
        ("--broadcast", "--offsets"),
        ("--offsets file", "--broadcast"),
        ("--exec", "--exec"),
        // As from a variable that is not set. It would acknowledge everything.
        ("--exec=", "--exec"),
    ] {
        let mut member = rig.consume(options);
        assert_eq!(member.wait(), Some(2), "{options}");
        let errors = member.errors();
        assert!(errors.split("Usage:").next().unwrap().contains(named), "{options}");
    }
}

#[test]
fn a_filter_that_matches_nothing_is_refused() {
    assert!(Rig::start(1).consume("--tags ||").ends(1, 0).errors().contains("must name a tag"));
}
