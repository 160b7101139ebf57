//! A slave takes nothing from a master that has not proved to have its log.

use std::ops::Range;

use rocketmq_wire::broker::{Broker, Event, Metadata};
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::ha::follower::{self, Divergence};
use rocketmq_wire::machine::Time;

use super::cluster::*;
use crate::ha::stream::{chunk, log_bytes};

const BOUNDS: RequestCode = RequestCode::GET_BROKER_RUNTIME_INFO;

/// A master that tells its log's bounds as Java's does, and has one topic. Another log means another start.
fn java_master(log: Range<i64>, topic: &'static str, after: u64) -> Host {
    serves(after, move |request| {
        let figures = format!(
            r#"{{"table":{{"commitLogMinOffset":"{0}","commitLogMaxOffset":"{1}","bootTimestamp":"{1}"}}}}"#,
            log.start, log.end
        );
        let table = Metadata::default().answer(&topics(&[topic]), request);
        table.unwrap_or_else(|| success(request, &[], figures.as_bytes()))
    })
}

/// A slave that has restarted with the made-up log up to 100.
fn restarted(master: Host) -> Rig<Broker> {
    let mut rig = slave_with_log(master);
    rig.machine.set_log_tail(Time::ZERO, &log_bytes(0, 100));
    rig
}

/// The same, once it copies from a master with the topic "Old".
fn copying() -> Rig<Broker> {
    let mut rig = restarted(java_master(0..100, "Old", 5));
    rig.run_to(20);
    assert!(rig.times("m", TOPICS).is_empty());
    rig.hear("ha", &chunk(1, &log_bytes(1, 99)));
    rig.run_to(100);
    assert_eq!((own_topics(&rig), rig.reports("ha")), ("Old".into(), vec![(10, 1), (20, 100)]));
    rig
}

fn own_topics(rig: &Rig<Broker>) -> String {
    names(rig.machine.topics().configs())
}

fn divergence(rig: &Rig<Broker>) -> Divergence {
    let found = rig.noted(|event| match event {
        Event::Follower(follower::Event::Diverged { why, .. }) => Some(*why),
        _ => None,
    });
    only(found).1
}

#[test]
fn an_emptied_master_gets_no_report_and_gives_no_table_whichever_connection_is_seen_to_break() {
    for broken in [&["m", "ha"][..], &["m"], &["ha"]] {
        let mut rig = copying();
        rig.script("m", java_master(-1..0, "New", 5));
        for host in broken {
            rig.reset(rig.conn(host));
        }
        rig.run_to(60_000);
        assert_eq!((divergence(&rig), own_topics(&rig)), (Divergence::Shorter, "Old".into()));
        assert_eq!((rig.spans("ha").len(), rig.reports("ha")), (2, vec![]));
    }
}

#[test]
fn a_master_that_has_written_another_log_gives_no_table() {
    let mut rig = copying();
    rig.script("m", java_master(0..150, "New", 5));
    rig.reset(rig.conn("m"));
    rig.reset(rig.conn("ha"));
    rig.run_to(6000);
    rig.hear("ha", &chunk(1, &[7; 149]));
    rig.run_to(60_000);
    assert_eq!((divergence(&rig), own_topics(&rig)), (Divergence::Differs, "Old".into()));
    assert_eq!((rig.reports("ha"), rig.actions.len()), (vec![(5105, 1)], 0));
}

#[test]
fn a_master_that_restarts_with_its_log_is_followed_again() {
    let mut rig = copying();
    rig.script("m", java_master(0..150, "New", 2500));
    rig.reset(rig.conn("m"));
    rig.reset(rig.conn("ha"));
    rig.run_to(8000);
    rig.hear("ha", &chunk(1, &log_bytes(1, 149)));
    rig.run_to(11_000);
    assert_eq!((own_topics(&rig), rig.actions.len(), rig.machine.is_copying()), ("New".into(), 1, true));
}

#[test]
fn a_master_that_has_deleted_the_logs_end_is_found_out_without_a_tail() {
    let mut rig = slave_with_log(java_master(1024..5000, "New", 5));
    rig.run_to(60_000);
    assert_eq!((divergence(&rig), own_topics(&rig)), (Divergence::Deleted, "T1 T2".into()));
}

#[test]
fn the_bounds_are_asked_for_again_while_the_master_is_starting_or_busy() {
    for host in [Host::Dead, Host::says(ResponseCode::SYSTEM_BUSY, 0)] {
        let mut rig = restarted(host);
        rig.run_to(2500);
        rig.script("m", java_master(0..0, "New", 5));
        rig.run_to(60_000);
        assert_eq!((rig.times("m", BOUNDS).pop(), rig.reports("ha")), (Some(3005), vec![]));
        assert_eq!(divergence(&rig), Divergence::Shorter);
    }
}

#[test]
fn a_master_that_never_tells_its_bounds_is_compared_with_after_ten_seconds() {
    let mut rig = restarted(Host::Silent);
    rig.run_to(11_000);
    rig.hear("ha", &chunk(1, &log_bytes(1, 99)));
    rig.run_to(15_000);
    assert_eq!(rig.reports("ha"), [(10_005, 1), (11_000, 100)]);
}

#[test]
fn a_new_connection_to_the_same_process_does_not_break_the_logs() {
    let mut rig = copying();
    rig.script("m", java_master(0..100, "New", 5));
    rig.reset(rig.conn("m"));
    rig.run_to(14_000);
    assert_eq!((own_topics(&rig), rig.spans("ha").len()), ("New".into(), 1));
}

#[test]
fn our_own_master_tells_a_slave_its_bounds_and_leaves_other_questions_to_its_caller() {
    let mut slave = restarted(Host::Silent);
    slave.run_to(20);
    let question = slave.frames(BOUNDS)[0].clone();

    let mut master = restarted(Host::Silent);
    master.input(|broker, now| broker.set_id(now, WALL, rocketmq_wire::protocol::BrokerId::MASTER));
    master.input(|broker, now| broker.set_log(now, 0..60));
    let conn = master.machine.accept(Time::ZERO, crate::rig::address("slave")).unwrap();
    master.adopt(conn, "slave");
    master.receive(conn, question.as_bytes());
    let answer = master.sent.last().unwrap().frame.clone();
    slave.receive(slave.conn("m"), answer.as_bytes());
    assert_eq!(divergence(&slave), Divergence::Shorter);

    let of_mqadmin =
        rocketmq_wire::frame::Envelope::request(BOUNDS, Default::default()).to_frame(&(), b"").unwrap();
    master.receive(conn, of_mqadmin.as_bytes());
    let passed_on = master.noted(|event| matches!(event, Event::Request { .. }).then_some(()));
    assert_eq!(passed_on.count(), 1);
}
