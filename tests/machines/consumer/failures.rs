use super::world::*;

const SEND: RequestCode = RequestCode::SEND_MESSAGE_V2;

/// Fails every delivery, and gives the time and the attempt of each.
fn fail_for(world: &mut World, millis: u64) -> Vec<(u64, u32)> {
    let mut attempts = Vec::new();
    world.handle(millis, |consumer, now, _, delivery| {
        assert_eq!((&*delivery.topic(), delivery.body()), ("orders", &b"0"[..]));
        assert_eq!(delivery.properties().tags(), Some("paid"));
        attempts.push((now.as_nanos() / 1_000_000, delivery.attempt()));
        consumer.retry(now, delivery.token()).unwrap();
    });
    attempts
}

fn with_one_message() -> World {
    let mut world = World::new(1);
    world.store_as(0, |record| record.properties.set_tags("paid").unwrap());
    world
}

#[test]
fn a_failing_message_comes_17_times_and_is_then_a_dead_letter_by_either_way_back() {
    for is_send_back_refused in [false, true] {
        let mut world = with_one_message();
        if is_send_back_refused {
            world.broker().inject(Fault::answer(ResponseCode::SYSTEM_ERROR).on(SEND_BACK));
        }
        world.join(group());
        let attempts = fail_for(&mut world, 5 * 3_600_000);
        assert_eq!(Vec::from_iter(attempts.iter().map(|it| it.1)), Vec::from_iter(1..=17));
        let waits = Vec::from_iter(attempts.windows(2).map(|pair| (pair[1].0 - pair[0].0) / 1000));
        assert_eq!(waits, [10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200]);
        assert_eq!(world.dead_letters(), [b"0"]);
        assert_eq!(world.broker().storage().committed(GROUP, "%RETRY%billing", 0), Some(16));
        assert_eq!(world.times(|it| matches!(it, Event::DeadLettered { .. })).len(), 1);
    }
}

#[test]
fn a_new_groups_first_retry_comes_after_its_delay() {
    let mut world = with_one_message();
    let member = world.join(group());
    let first = world.take_after(250, member);
    world.on(member, |it, now| it.retry_after(now, first[0].token(), ms(700))).unwrap();
    assert!(world.take_after(990, member).is_empty(), "the shortest level is a second");
    assert_eq!(world.take_after(30, member)[0].attempt(), 2);
}

#[test]
fn a_message_that_no_broker_takes_back_is_not_passed_and_comes_again() {
    let mut world = World::new(1);
    world.store(0, 13);
    world.broker().set_committed(GROUP, "orders", 0, 10).unwrap();
    for code in [SEND_BACK, SEND] {
        world.broker().inject(Fault::answer(ResponseCode::SYSTEM_ERROR).on(code));
    }
    let first = world.join(group());
    let taken = world.take_after(1000, first);
    world.acknowledge(first, &[taken[0].clone(), taken[2].clone()]);
    world.retry(first, &taken[1]);
    let again = world.take_after(6000, first);
    assert_eq!((offsets(&again), again[0].attempt(), world.committed(0)), (vec![11], 2, Some(11)));
    assert!(world.on(first, |it, now| it.acknowledge(now, taken[1].token())).is_err(), "the old token");
    assert_eq!(world.failures(Task::SendBack).len(), 2);

    world.kill(first);
    world.join(group());
    assert_eq!(seen_offsets(&world.consume(1000)), [11, 12]);
}

#[test]
fn a_failed_message_is_finished_only_when_a_slow_broker_has_answered() {
    let mut world = with_one_message();
    world.broker().inject(Fault::delay(ms(2000)).on(SEND_BACK));
    let member = world.join(group());
    let taken = world.take_after(1000, member);
    world.on(member, |it, now| it.dead_letter(now, taken[0].token())).unwrap();
    world.run(1900);
    assert_eq!(world.committed(0), Some(0));
    world.run(400);
    assert_eq!((world.committed(0), world.dead_letters().len()), (Some(1), 1));
}

#[test]
fn a_delivery_expires_at_its_deadline_unless_it_is_extended() {
    let mut world = World::new(1);
    world.store(0, 2);
    let member = world.join(group().delivery_timeout(ms(5000)));
    let taken = world.take_after(1000, member);
    let at = world.millis();
    assert_eq!(taken[0].deadline(), world.cluster.now() + ms(5000));
    world.on(member, |it, now| it.extend(now, taken[1].token(), ms(60_000))).unwrap();
    let again = world.take_after(16_000, member);
    assert_eq!(
        world.times(|it| matches!(it, Event::Expired { token, .. } if *token == taken[0].token())),
        [at + 5000]
    );
    assert_eq!((again.len(), again[0].body(), again[0].attempt()), (1, &b"0"[..], 2));
    assert!(world.on(member, |it, now| it.acknowledge(now, taken[0].token())).is_err());
    world.acknowledge(member, &taken[1..]);
    assert!(world.on(member, |it, now| it.retry(now, taken[1].token())).is_err(), "it has been settled");
    let stats = world.stats(member);
    assert_eq!((stats.delivered, stats.acknowledged, stats.retried, stats.expired), (3, 1, 1, 1));
}

#[test]
fn a_lite_pull_group_retries_in_place_and_has_no_retry_topic_to_read() {
    let mut world = with_one_message();
    let member = world.join(group().lite_pull().max_retries(2).retry_delay(ms(0)));
    assert_eq!(fail_for(&mut world, 1000).len(), 3);
    assert_eq!((world.dead_letters().len(), world.broker().requests(SEND_BACK)), (1, 1));
    assert_eq!(world.on(member, |it, _| it.queues().count()), 1);
}
