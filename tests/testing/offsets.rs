//! Committing, finding and resetting offsets.

use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::offsets::*;
use rocketmq_wire::protocol::{Body, Reply};
use rocketmq_wire::testing::BrokerConfig;

use crate::rig::*;

fn committed(rig: &mut Rig, zero_if_not_found: Option<bool>) -> Result<i64, i32> {
    let mut header = GetConsumerOffsetHeader::new("G", "T", 0);
    header.zero_if_not_found = zero_if_not_found;
    let reply = rig.ask(&request::<GetConsumerOffset>(&header));
    if reply.code() == 0 { Ok(number(&reply, "offset")) } else { Err(reply.code()) }
}

fn commit(offset: i64) -> Frame {
    request::<CommitOffset>(&CommitOffsetHeader::new("G", "T", 0, offset))
}

fn reset(time: i64, force: bool) -> Frame {
    let mut header = ResetOffsetsHeader::new("G", "T", UnixMillis(time));
    header.force = force;
    request::<ResetOffsets>(&header)
}

#[test]
fn only_a_young_queue_starts_at_zero() {
    let mut rig = Rig::new();
    assert_eq!(committed(&mut rig, None), Err(22));
    rig.fill(0, &["a", "a"]);
    assert_eq!(committed(&mut rig, None), Ok(0));
    assert_eq!(committed(&mut rig, Some(false)), Err(22));
    rig.broker().trim("T", 0, 1);
    assert_eq!(committed(&mut rig, None), Err(22));

    let mut rig = Rig::with(BrokerConfig::default().recent_len(0));
    rig.fill(0, &["a"]);
    assert_eq!(committed(&mut rig, None), Err(22));
}

#[test]
fn a_known_group_may_commit_anything() {
    let mut rig = Rig::new();
    assert_eq!(rig.ask(&commit(5)).code(), 26);
    rig.ask(&heartbeat("one"));
    for offset in [5, 2] {
        assert_eq!(rig.ask(&commit(offset)).code(), 0);
        assert_eq!(committed(&mut rig, None), Ok(offset));
    }
}

#[test]
fn offsets_are_found_by_time_and_at_both_ends() {
    let mut rig = Rig::new();
    let start = rig.cluster.wall().0;
    for _ in 0..4 {
        rig.fill(0, &["a"]);
        rig.run(10);
    }
    rig.broker().trim("T", 0, 1);
    for (after, lower, upper) in [(0, 1, 1), (20, 2, 2), (25, 3, 2), (99, 4, 3)] {
        let mut header = SearchOffsetHeader::new("T", 0, UnixMillis(start + after));
        assert_eq!(number(&rig.ask(&request::<SearchOffset>(&header)), "offset"), lower);
        header.boundary = Some(Boundary::Upper);
        assert_eq!(number(&rig.ask(&request::<SearchOffset>(&header)), "offset"), upper);
    }
    assert_eq!(number(&rig.ask(&request::<GetMinOffset>(&GetMinOffsetHeader::new("T", 0))), "offset"), 1);
    assert_eq!(number(&rig.ask(&request::<GetMaxOffset>(&GetMaxOffsetHeader::new("T", 0))), "offset"), 4);
}

#[test]
fn a_reset_on_the_server_outranks_commits_until_a_pull_learns_of_it() {
    let mut rig = Rig::new();
    rig.fill(0, &["a"; 3]);
    rig.ask_as(1, &heartbeat("one"));
    let reply = rig.ask(&reset(-1, false));
    assert_eq!(
        Reply::<ResetOffsets>::read(&reply).unwrap().body().unwrap().offsets,
        [(queue(0), 3), (queue(1), 0)].into()
    );
    rig.ask(&commit(1));
    assert_eq!(committed(&mut rig, None), Ok(3));
    assert_eq!(status(&rig.ask(&pull(0, 1, "*"))), (21, 3));
    assert_eq!(offsets(&rig.ask(&pull(0, 1, "*"))), [1, 2]);
    rig.ask(&commit(1));
    assert_eq!(committed(&mut rig, None), Ok(1));
    assert!(!rig.inbound_codes(1).contains(&220));
}

#[test]
fn the_old_reset_only_tells_the_members() {
    let mut rig = Rig::with(BrokerConfig::default().server_side_reset(false));
    rig.fill(0, &["a"; 3]);
    assert_eq!(rig.ask(&reset(-1, true)).code(), 1);
    rig.broker().set_committed("G", "T", 0, 1).unwrap();
    rig.broker().set_committed("G", "T", 1, 0).unwrap();
    assert_eq!(rig.ask(&reset(-1, true)).code(), 206);
    rig.ask_as(1, &heartbeat("one"));
    rig.inbound(1);
    for (force, offset) in [(false, 1), (true, 3)] {
        assert_eq!(rig.ask(&reset(-1, force)).code(), 0);
        let (_, order) = rig.inbound(1).remove(0);
        assert_eq!((order.code(), order.flags().is_oneway()), (220, true));
        assert_eq!(QueueOffsets::read(&order).unwrap().offsets[&queue(0)], offset);
    }
    assert_eq!(committed(&mut rig, None), Ok(1));
}
