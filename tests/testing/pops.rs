//! Popping, acknowledging and reviving.

use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::offsets::{ResetOffsets, ResetOffsetsHeader};
use rocketmq_wire::protocol::pop::*;
use rocketmq_wire::protocol::{Reply, Request};
use rocketmq_wire::testing::BrokerConfig;

use crate::rig::*;

/// The messages stay hidden for 10 s.
fn pop(change: impl FnOnce(&mut PopHeader<'static>)) -> Frame {
    let mut header = PopHeader::new("G", "T", UnixMillis(0));
    header.invisible_millis = 10_000;
    change(&mut header);
    request::<Pop>(&header)
}

fn handles(frame: &Frame) -> Vec<PopHandle<'static>> {
    Reply::<Pop>::read(frame).unwrap().header.handles("broker-a", &records(frame)).unwrap()
}

fn ack(handle: &PopHandle<'static>) -> Frame {
    let parts = handle.parse().unwrap();
    let topic = parts.retry.topic("T", "G").unwrap();
    request::<Ack>(&AckHeader::new("G", &topic, parts.queue_id, parts.offset.unwrap(), handle.clone()))
}

#[test]
fn pops_go_round_the_queues_and_hand_out_each_message_once() {
    let mut rig = Rig::new();
    rig.fill(0, &["a"; 4]);
    rig.fill(1, &["a"; 3]);
    let expected =
        [(vec![(0, 0), (0, 1)], 5), (vec![(1, 0), (1, 1)], 3), (vec![(0, 2), (0, 3)], 1), (vec![(1, 2)], 0)];
    for (places, remaining) in expected {
        let reply = rig.ask(&pop(|it| it.max_messages = 2));
        assert_eq!(Vec::from_iter(records(&reply).iter().map(|it| (it.queue_id, it.queue_offset))), places);
        assert_eq!(number(&reply, "restNum"), remaining);
    }
    assert_eq!(rig.ask(&pop(|_| ())).code(), 210);
    assert_eq!((rig.storage().unacknowledged(), rig.storage().committed("G", "T", 0)), (7, Some(4)));
}

#[test]
fn a_pop_keeps_to_its_queue_and_passes_any_number_of_other_tags() {
    let mut rig = Rig::new();
    rig.fill(0, &["b"]);
    rig.fill(1, &["a"; 2000]);
    rig.fill(1, &["b"]);
    let reply = rig.ask(&pop(|it| {
        it.queue_id = 1;
        it.expression = Some("b".into());
    }));
    assert_eq!(offsets(&reply), [2000]);
    rig.ask(&ack(&handles(&reply)[0]));
    assert_eq!(rig.storage().unacknowledged(), 0);
}

#[test]
fn the_newest_is_the_last_message_of_an_old_queue() {
    let mut rig = Rig::with(BrokerConfig::default().recent_len(0));
    rig.fill(0, &["a"; 3]);
    assert_eq!(offsets(&rig.ask(&pop(|it| it.init_mode = InitMode::NEWEST))), [2]);
}

#[test]
fn a_pop_waits_from_its_birth_and_one_message_ends_one_wait() {
    let mut rig = Rig::new();
    let born_at = UnixMillis(rig.cluster.wall().0 - 400);
    let (reply, took) = rig.timed(&pop(|it| {
        it.born_at = born_at;
        it.poll_millis = 1000;
    }));
    assert_eq!((reply.code(), took), (210, ms(601)));

    let first = rig.start(1, &pop(|it| it.poll_millis = 5000));
    rig.run(1);
    rig.start(0, &pop(|it| it.poll_millis = 5000));
    rig.ask(&send("T", 1, &[]));
    assert_eq!(offsets(&rig.outcome(1, first).unwrap()), [0]);
    assert_eq!(rig.broker().held_requests(), 1);
}

#[test]
fn what_is_not_acknowledged_comes_again_with_its_handle_even_after_a_restart() {
    let mut rig = Rig::new();
    rig.fill(1, &["a", "b"]);
    let popped = handles(&rig.ask(&pop(|_| ())));
    rig.ask(&ack(&popped[0]));
    rig.cluster.restart_broker("broker-a").unwrap();
    rig.run(1);
    for count in 1..=2 {
        let (reply, took) = rig.timed(&pop(|it| it.poll_millis = 20_000));
        let [record] = &records(&reply)[..] else { panic!("{reply:?}") };
        assert_eq!(
            (&*record.topic, record.properties.tags(), record.reconsume_times),
            ("T", Some("b"), count)
        );
        assert_eq!(took, ms(if count == 1 { 9997 } else { 10_000 }));
        assert_eq!(record.properties.pop_handle(), Some(handles(&reply)[0].as_str()));
        if count == 2 {
            rig.ask(&ack(&handles(&reply)[0]));
        }
    }
    assert_eq!((rig.storage().unacknowledged(), rig.storage().offsets("%RETRY%G_T", 0)), (0, 0..2));
}

#[test]
fn a_batch_acknowledges_by_bits() {
    let mut rig = Rig::new();
    rig.fill(0, &["a", "b", "c", "d"]);
    rig.broker().set_committed("G", "T", 0, 1).unwrap();
    let popped = handles(&rig.ask(&pop(|_| ())));
    let loan = popped[0].parse().unwrap();
    let mut entry = BatchAck::new("G", "T", 0);
    entry.consumed = [0, 2].into_iter().collect();
    entry.retry = "0".into();
    entry.start_offset = loan.start_offset;
    entry.popped_at = loan.popped_at;
    entry.revive_queue_id = loan.revive_queue_id;
    let mut body = AckBatchBody::new("broker-a");
    body.acks.push(entry);
    assert_eq!(rig.ask(&AckBatch::to_frame(&(), &body).unwrap()).code(), 0);
    rig.run(10_000);
    let revived = rig.storage().messages("%RETRY%G_T", 0);
    assert_eq!(Vec::from_iter(revived.iter().map(|it| it.properties.tags())), [Some("c")]);
}

#[test]
fn after_a_change_of_time_only_the_new_handle_counts() {
    let mut rig = Rig::new();
    rig.fill(0, &["a"]);
    let old = handles(&rig.ask(&pop(|_| ()))).remove(0);
    let change = ChangeInvisibleTimeHeader::new("G", "T", 0, 0, old.clone(), 30_000);
    let reply = rig.ask(&request::<ChangeInvisibleTime>(&change));
    let new = Reply::<ChangeInvisibleTime>::read(&reply).unwrap().header.handle(&change).unwrap();
    assert_eq!(rig.ask(&ack(&old)).code(), 0);
    rig.run(29_000);
    assert_eq!((rig.storage().unacknowledged(), rig.storage().offsets("%RETRY%G_T", 0)), (1, 0..0));
    rig.ask(&ack(&new));
    assert_eq!(rig.storage().unacknowledged(), 0);
}

#[test]
fn pops_follow_a_reset_a_trim_and_new_queues() {
    let mut rig = Rig::new();
    rig.fill(0, &["a"; 3]);
    rig.ask(&pop(|_| ()));
    rig.ask(&request::<ResetOffsets>(&ResetOffsetsHeader::new("G", "T", UnixMillis(1))));
    rig.broker().trim("T", 0, 1);
    assert_eq!(offsets(&rig.ask(&pop(|_| ()))), [1, 2]);
    rig.cluster.create_topic("T", 3).unwrap();
    rig.fill(2, &["a"]);
    assert_eq!(records(&rig.ask(&pop(|_| ())))[0].queue_id, 2);
}

#[test]
fn pops_that_cannot_be_served_are_rejected() {
    let mut rig = Rig::new();
    rig.fill(0, &["a"]);
    assert_eq!(rig.ask(&pop(|it| it.max_messages = 33)).code(), 29);
    assert_eq!(rig.ask(&pop(|it| it.queue_id = 2)).code(), 29);
    assert_eq!(rig.ask(&pop(|it| it.born_at = UnixMillis(1))).code(), 210);
    assert_eq!(rig.ask(&pop(|it| it.ordered = true)).code(), 1);
    assert_eq!(rig.storage().unacknowledged(), 0);
}
