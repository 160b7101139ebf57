use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::offsets::{ResetOffsets, ResetOffsetsHeader};
use rocketmq_wire::testing::{BrokerConfig, ClusterConfig};

use super::world::*;

#[test]
fn a_commit_never_passes_an_unfinished_message() {
    let mut world = World::new(1);
    world.store(0, 4);
    let member = world.join(group());
    let taken = world.take_after(1000, member);
    for (index, committed) in [(3, 0), (0, 1), (2, 1), (1, 4)] {
        world.acknowledge(member, &taken[index..=index]);
        world.run(250);
        assert_eq!(world.committed(0), Some(committed));
        assert_eq!(world.status(member, 0).lag, Some(4 - committed as u64));
    }
}

#[test]
fn each_start_is_where_it_says_and_a_stored_offset_wins() {
    for (start, first) in
        [(Some(Start::First), 2), (Some(Start::Last), 6), (Some(Start::StrictlyLast), 6), (None, 4)]
    {
        let mut world = World::new(1);
        world.store(0, 4);
        world.broker().trim("orders", 0, 2);
        world.run(1000);
        let between = world.cluster.wall();
        world.run(1000);
        world.store(0, 2);
        let member = world.join(group().start(start.unwrap_or(Start::At(between))));
        world.run(1000);
        assert_eq!(world.committed(0), Some(first), "the start is committed before anything is consumed");
        world.kill(member);
        world.store(0, 1);
        world.join(group().start(Start::StrictlyLast));
        assert_eq!(seen_offsets(&world.consume(1000)), Vec::from_iter(first..7));
    }
}

#[test]
fn last_replays_a_young_topic_as_in_java_unless_it_is_strict() {
    for (start, count) in [(Start::Last, 100), (Start::StrictlyLast, 0), (Start::At(UnixMillis(i64::MAX)), 0)]
    {
        let mut world = World::new(1);
        world.store(0, 100);
        world.join(group().start(start));
        assert_eq!(world.consume(1000).len(), count, "{start:?}");
    }
}

#[test]
fn the_end_is_decided_once() {
    let mut world = World::new(1);
    world.store(0, 40);
    world.broker().inject(Fault::delay(ms(1000)).on(RequestCode::GET_MAX_OFFSET));
    world.join(group().start(Start::StrictlyLast).ordered());
    world.run(500);
    world.store(0, 1);
    assert_eq!(seen_offsets(&world.consume(5000)), [40]);
}

#[test]
fn a_failure_to_read_the_offset_is_not_taken_for_none() {
    let mut world = World::new(1);
    world.store(0, 5);
    world.broker().set_committed(GROUP, "orders", 0, 3).unwrap();
    world
        .broker()
        .inject(Fault::answer(ResponseCode::SYSTEM_BUSY).on(RequestCode::QUERY_CONSUMER_OFFSET).times(3));
    world.join(group().start(Start::StrictlyLast));
    assert_eq!(seen_offsets(&world.consume(10_000)), [3, 4]);
    assert_eq!(world.failures(Task::FindOffset).len(), 3);
}

#[test]
fn a_reset_of_either_kind_restarts_delivery_and_late_acknowledgements_move_nothing() {
    for server_side in [false, true] {
        let config = ClusterConfig::default().broker(BrokerConfig::default().server_side_reset(server_side));
        let mut world = World::with(config, 1);
        world.store(0, 100);
        world.run(1000);
        let time = world.cluster.wall();
        world.run(1000);
        world.store(0, 403);
        world.broker().set_committed(GROUP, "orders", 0, 500).unwrap();
        let member = world.join(group());
        let old = world.take_after(1000, member);
        assert_eq!(offsets(&old), [500, 501, 502]);

        let mut reset = ResetOffsetsHeader::new(GROUP, "orders", time);
        reset.force = true;
        world.ask::<ResetOffsets>(&reset, &());
        world.run(16_000);
        for delivery in old {
            assert!(world.on(member, |it, now| it.acknowledge(now, delivery.token())).is_err());
        }
        assert_eq!(offsets(&world.take_after(1000, member)), Vec::from_iter(100..503));
        assert_eq!(world.committed(0), Some(100));
        assert_eq!(world.times(|it| matches!(it, Event::Moved { offset: 100, .. })).len(), 1);
    }
}

#[test]
fn a_seek_makes_tokens_stale_and_is_committed() {
    let mut world = World::new(1);
    world.store(0, 10);
    world.broker().trim("orders", 0, 2);
    let member = world.join(group());
    let mut taken = world.take_after(1000, member);
    for (to, first) in
        [(Position::Offset(7), 7), (Position::First, 2), (Position::Offset(0), 2), (Position::Last, 10)]
    {
        world.on(member, |it, now| it.seek(now, GROUP, &queue(0), to)).unwrap();
        assert!(world.on(member, |it, now| it.acknowledge(now, taken[0].token())).is_err());
        taken = world.take_after(500, member);
        assert_eq!((offsets(&taken), world.committed(0)), (Vec::from_iter(first..10), Some(first)));
    }
}

#[test]
fn messages_that_are_held_survive_the_deletion_of_those_after_them() {
    let mut world = World::new(1);
    world.config = Config::default().max_queue_messages(1).batch_len(2);
    world.store(0, 8);
    world.join(group());
    world.run(1000);
    world.broker().trim("orders", 0, 6);
    assert_eq!(seen_offsets(&world.consume(1000)), [0, 1, 6, 7]);
    assert_eq!(world.times(|it| matches!(it, Event::Moved { offset: 6, .. })).len(), 1);
}

#[test]
fn a_commit_that_fails_is_made_again() {
    let mut world = World::new(1);
    world.store(0, 3);
    let member = world.join(group());
    let taken = world.take_after(1000, member);
    world.broker().inject(Fault::drop_request().on(COMMIT).times(1));
    world.acknowledge(member, &taken);
    world.run(7000);
    assert_eq!((world.committed(0), world.failures(Task::Commit).len()), (Some(3), 1));
}

#[test]
fn a_start_that_has_failed_asks_for_the_stored_offset_again() {
    let mut world = World::new(1);
    world.store(0, 10);
    world.broker().set_committed(GROUP, "orders", 0, 3).unwrap();
    // As a slave that lags would, while the master is away.
    world
        .broker()
        .inject(Fault::answer(ResponseCode::QUERY_NOT_FOUND).on(RequestCode::QUERY_CONSUMER_OFFSET).times(2));
    world.broker().inject(Fault::drop_request().on(RequestCode::GET_MAX_OFFSET).times(3));
    world.join(Group::new(GROUP));
    assert_eq!(seen_offsets(&world.consume(60_000)), [3, 4, 5, 6, 7, 8, 9]);
}

#[test]
fn a_seek_just_before_a_shutdown_is_committed_or_reported_as_not() {
    for (fails, offset) in [(false, 0), (true, 10)] {
        let mut world = World::new(1);
        world.store(0, 10);
        let member = world.join(group());
        world.consume(2000);
        if fails {
            world.broker().inject(Fault::answer(ResponseCode::SYSTEM_BUSY).on(RequestCode::GET_MIN_OFFSET));
        }
        world.on(member, |consumer, now| consumer.seek(now, GROUP, &queue(0), Position::First)).unwrap();
        world.on(member, |consumer, now| consumer.shutdown(now));
        world.run(1000);
        assert_eq!(world.committed(0), Some(offset));
        let uncommitted = world.times(|event| matches!(event, Event::Revoked { is_committed: false, .. }));
        assert_eq!(uncommitted.len(), usize::from(fails));
        assert_eq!(world.times(|event| matches!(event, Event::Stopped)).len(), 1);
    }
}

#[test]
fn the_last_commit_outlasts_a_busy_moment() {
    let mut world = World::new(1);
    world.store(0, 10);
    let member = world.join(group());
    let deliveries = world.take_after(2000, member);
    world.acknowledge(member, &deliveries);
    world.broker().inject(Fault::answer(ResponseCode::SYSTEM_BUSY).on(COMMIT));
    world.on(member, |consumer, now| consumer.shutdown(now));
    world.run(100);
    world.broker().heal();
    world.run(1000);
    assert_eq!(world.committed(0), Some(10));
}
