use super::world::*;

const LOCK: RequestCode = RequestCode::LOCK_BATCH_MQ;
const UNLOCK: RequestCode = RequestCode::UNLOCK_BATCH_MQ;

fn join(world: &mut World, id: &str) -> usize {
    world.client_config = world.client_config.clone().client_id(id);
    world.join(group().ordered())
}

fn holder(world: &mut World) -> Option<String> {
    world.broker().lock_holder(GROUP, "orders", 0).map(Into::into)
}

#[test]
fn a_handover_finishes_then_commits_then_unlocks() {
    let mut world = World::new(1);
    world.store(0, 10);
    world.broker().set_committed(GROUP, "orders", 0, 7).unwrap();
    let old = join(&mut world, "b");
    let taken = world.take_after(1000, old);
    assert_eq!(offsets(&taken), [7]);
    let new = join(&mut world, "a");
    // Longer than the lease, and than the timeout of a drain.
    assert!(world.take_after(90_000, new).is_empty());
    assert_eq!(holder(&mut world).unwrap(), "b");

    world.broker().inject(Fault::delay(ms(500)).on(COMMIT));
    let unlocks = world.broker().requests(UNLOCK);
    world.acknowledge(old, &taken);
    assert!(world.take_after(490, old).is_empty());
    assert_eq!((world.committed(0), world.broker().requests(UNLOCK)), (Some(8), unlocks));
    assert_eq!(offsets(&world.take_after(1100, new)), [8]);
}

#[test]
fn a_failure_is_retried_in_place_and_at_a_limit_is_a_dead_letter_before_the_next_comes() {
    for limit in [Some(2), None] {
        let mut world = World::new(1);
        world.store(0, 2);
        world.broker().inject(Fault::delay(ms(500)).on(SEND_BACK));
        world.join(limit.map_or(group(), |limit| group().max_retries(limit)).ordered());
        let mut seen = Vec::new();
        world.handle(30_500, |consumer, now, _, delivery| {
            seen.push((now.as_nanos() / 100_000_000, delivery.offset(), delivery.attempt()));
            match delivery.offset() {
                0 => consumer.retry(now, delivery.token()).unwrap(),
                _ => consumer.acknowledge(now, delivery.token()).unwrap(),
            }
        });
        if limit.is_some() {
            assert_eq!(seen, [(0, 0, 1), (10, 0, 2), (20, 0, 3), (25, 1, 1)]);
            assert_eq!(world.dead_letters(), [b"0"]);
        } else {
            assert_eq!((seen.last(), world.committed(0)), (Some(&(300, 0, 31)), Some(0)));
        }
    }
}

#[test]
fn a_lock_is_renewed_and_nothing_is_delivered_once_it_cannot_be_trusted() {
    let mut world = World::new(1);
    world.store(0, 3);
    let member = join(&mut world, "a");
    let taken = world.take_after(200_000, member);
    assert_eq!(holder(&mut world).unwrap(), "a");
    world.acknowledge(member, &taken);
    world.broker().inject(Fault::drop_request().on(LOCK));
    assert!(world.take_after(31_000, member).is_empty());
    assert!(!world.status(member, 0).is_locked);

    // Another member has consumed one meanwhile.
    world.broker().set_committed(GROUP, "orders", 0, 2).unwrap();
    world.broker().heal();
    assert_eq!(seen_offsets(&world.consume(5000)), [2]);
}

#[test]
fn a_member_that_is_cut_off_stops_before_its_successor_starts() {
    let mut world = World::new(1);
    world.store(0, 5);
    let old = join(&mut world, "a");
    let new = join(&mut world, "b");
    let taken = world.take_after(1000, old);
    world.set_cut_off(old, true);
    assert!(world.take_after(59_000, new).is_empty());
    assert!(world.on(old, |it, now| it.acknowledge(now, taken[0].token())).is_err());
    assert!(world.take(old).is_empty());
    let seen = world.consume(90_000);
    assert_eq!(seen_offsets(&seen), [0, 1, 2, 3, 4]);
    assert!(seen.iter().all(|it| it.member == new));
}

#[test]
fn a_shutdown_unlocks() {
    let mut world = World::new(1);
    let member = join(&mut world, "a");
    world.run(1000);
    assert!(holder(&mut world).is_some());
    world.on(member, Consumer::shutdown);
    world.run(100);
    assert_eq!(holder(&mut world), None);
}

#[test]
fn a_brokers_restart_gives_no_queue_a_second_reader() {
    for first_back in [0, 1] {
        let mut world = World::new(2);
        world.store(0, 5);
        world.store(1, 5);
        let members = [world.join(group().ordered()), world.join(group().ordered())];
        world.run(3000);
        let in_hand = members.map(|member| world.take(member));
        assert_eq!(in_hand.each_ref().map(Vec::len), [1, 1]);

        world.set_cut_off(1 - first_back, true);
        world.cluster.restart_broker("broker-a").unwrap();
        world.run(500);
        world.set_cut_off(1 - first_back, false);
        assert_eq!(world.consume(20_000), []);
        for member in members {
            world.acknowledge(member, &in_hand[member]);
        }
        assert_eq!(world.consume(5000).len(), 8);
    }
}

#[test]
fn after_a_lost_lock_the_next_delivery_waits_for_the_one_in_hand() {
    let mut world = World::new(1);
    world.store(0, 3);
    let member = world.join(group().ordered());
    let in_hand = world.take_after(2000, member).remove(0);
    world.cluster.run_for((), ms(31_000));
    assert_eq!(offsets(&world.take_after(5000, member)), [0; 0]);
    let is_loss = |event: &Event| matches!(event, Event::LockLost { queue, .. } if queue.topic == "orders");
    assert_eq!(world.times(is_loss).len(), 1);

    assert!(world.on(member, |consumer, now| consumer.acknowledge(now, in_hand.token())).is_err());
    assert_eq!(seen_offsets(&world.consume(100)), [0, 1, 2]);
}
