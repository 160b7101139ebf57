use super::world::*;

#[test]
fn every_member_gets_every_message_and_the_caller_keeps_the_offsets() {
    let mut world = World::new(2);
    world.store(0, 3);
    world.store(1, 2);
    let members = [0, 1].map(|_| world.join(group().broadcast(Default::default())));
    assert_eq!(world.consume(100).len(), 10);
    for member in members {
        world.on(member, Consumer::shutdown);
    }
    world.run(100);
    assert_eq!(world.times(|it| matches!(it, Event::Stopped)).len(), 2);
    assert_eq!(world.saved, [(queue(0), 3), (queue(1), 2)].into());
    assert_eq!((world.committed(0), world.broker().requests(COMMIT)), (None, 0));

    world.store(0, 1);
    world.join(group().broadcast(world.saved.clone()));
    assert_eq!(seen_offsets(&world.consume(1000)), [3]);
}

#[test]
fn a_failed_message_is_retried_in_place_and_dropped_only_with_an_event() {
    let mut world = World::new(1);
    world.store(0, 1);
    world.join(group().broadcast(Default::default()).max_retries(2));
    let mut attempts = 0;
    let mut fail = |world: &mut World| {
        world.handle(1500, |consumer, now, _, delivery| {
            attempts += 1;
            consumer.retry(now, delivery.token()).unwrap();
        });
    };
    fail(&mut world);
    assert_eq!(world.saved[&queue(0)], 0);
    fail(&mut world);
    assert_eq!((attempts, world.saved[&queue(0)]), (3, 1));
    assert_eq!(world.times(|it| matches!(it, Event::Dropped { offset: 0, .. })).len(), 1);
}

#[test]
fn a_save_that_fails_is_reported_and_made_again_but_does_not_block_a_shutdown() {
    let mut world = World::new(1);
    world.store(0, 1);
    world.save_result = Err("disk full");
    let member = world.join(group().broadcast(Default::default()));
    world.consume(1000);
    assert_eq!(world.failures(Task::Commit), ["the offsets were not saved: disk full"]);
    world.save_result = Ok(());
    world.run(3000);
    assert_eq!(world.saved[&queue(0)], 1);

    world.save_result = Err("disk full");
    world.store(0, 1);
    world.consume(10);
    world.on(member, Consumer::shutdown);
    world.run(100);
    assert_eq!(world.times(|it| matches!(it, Event::Stopped)).len(), 1);
}
