//! The master's end: synchronous writes.

use rocketmq_wire::ha::leader::NotReplicated::{self, NoSlave, TimedOut};
use rocketmq_wire::ha::leader::{Config, Event, Leader, WaitId};
use rocketmq_wire::machine::Time;
use rocketmq_wire::transport::Refused;

use super::stream::*;

fn wait(rig: &mut Rig<Leader>, end: u64) -> WaitId {
    rig.input(|leader, now| leader.wait_for(now, end)).unwrap()
}

/// When and how a wait ends. It must, exactly once.
#[track_caller]
fn end_of(rig: &mut Rig<Leader>, wanted: WaitId) -> (u64, Result<(), NotReplicated>) {
    rig.run_to(100_000);
    only(rig.noted(|event| match event {
        Event::Replicated { id, outcome, .. } if *id == wanted => Some(*outcome),
        _ => None,
    }))
}

/// The log ends at 200, and "ha" has acknowledged 100.
fn behind(config: Config) -> Rig<Leader> {
    let mut rig = leader_with(config, 0..200);
    rig.join("ha", 100);
    rig
}

#[test]
fn a_wait_ends_when_its_offset_is_acknowledged_or_after_three_seconds() {
    let mut rig = behind(Config::default());
    let ids = [100, 151, 150].map(|end| wait(&mut rig, end));
    rig.run_to(40);
    rig.report("ha", 150);
    assert_eq!(ids.map(|id| end_of(&mut rig, id)), [(0, Ok(())), (3000, Err(TimedOut)), (40, Ok(()))]);
}

#[test]
fn as_many_slaves_as_required_must_have_it() {
    let mut rig = behind(Config::default().required_slaves(2));
    let early = wait(&mut rig, 200);
    ["ha2", "ha3"].into_iter().for_each(|host| rig.join(host, 100));
    let id = wait(&mut rig, 200);
    for (at, host) in [(10, "ha"), (20, "ha"), (30, "ha3")] {
        rig.run_to(at);
        rig.report(host, 200);
    }
    assert_eq!([early, id].map(|id| end_of(&mut rig, id)), [(0, Err(NoSlave)), (30, Ok(()))]);
}

#[test]
fn a_slave_that_is_too_far_behind_is_not_waited_for() {
    let mut rig = behind(Config::default().in_sync_gap(100));
    let far = wait(&mut rig, 200);
    rig.report("ha", 101);
    let near = wait(&mut rig, 200);
    assert_eq!([far, near].map(|id| end_of(&mut rig, id)), [(0, Err(NoSlave)), (3000, Err(TimedOut))]);
}

#[test]
fn an_impossible_report_acknowledges_nothing() {
    for report in [201, i64::MAX, -1] {
        let mut rig = behind(Config::default());
        let id = wait(&mut rig, 200);
        rig.report("ha", report);
        assert_eq!(rig.spans("ha"), [(0, Some(0))]);
        assert!(end_of(&mut rig, id).1.is_err());
    }
}

#[test]
fn a_slave_does_not_vouch_for_the_files_that_it_has_skipped() {
    let mut rig = leader_with(Config::default().file_len(100), 0..150);
    rig.join("ha", 0);
    let ids = [100, 101].map(|end| wait(&mut rig, end));
    rig.report("ha", 150);
    assert_eq!(ids.map(|id| end_of(&mut rig, id).1.is_ok()), [false, true]);
}

#[test]
fn a_slave_that_comes_back_in_time_ends_the_wait_with_its_first_report() {
    let mut rig = behind(Config::default());
    let id = wait(&mut rig, 200);
    rig.reset(rig.conn("ha"));
    rig.run_to(2999);
    rig.join("ha", 200);
    assert_eq!(end_of(&mut rig, id), (2999, Ok(())));
}

#[test]
fn dropping_the_slaves_ends_every_wait() {
    let mut rig = behind(Config::default());
    let id = wait(&mut rig, 200);
    rig.input(|leader, _| leader.drop_slaves());
    assert_eq!((rig.spans("ha"), rig.settle()), (vec![(0, Some(0))], None));
    assert_eq!(end_of(&mut rig, id), (0, Err(NoSlave)));
}

#[test]
fn waits_count_against_their_cap_until_they_are_polled() {
    let mut rig = behind(Config::default().max_waits(2));
    [100, 200].into_iter().for_each(|end| _ = rig.machine.wait_for(Time::ZERO, end).unwrap());
    let refused = rig.machine.wait_for(Time::ZERO, 200);
    assert!(matches!(refused, Err(Refused::Full { setting: "max_waits", limit: 2, .. })));
    rig.settle();
    wait(&mut rig, 200);
}
