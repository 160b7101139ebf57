use rocketmq_wire::compress::Compression;
use rocketmq_wire::message::{Batch, Message, StoredMessage, SysFlags};

use super::world::*;

fn tagged(world: &mut World, tag: &str) {
    world.store_as(0, |record| record.properties.set_tags(tag).unwrap());
}

fn damaged(record: &mut StoredMessage<'static>) {
    record.sys_flags = record.sys_flags.with_compression(Some(Compression::Zlib));
}

fn store_batch(world: &mut World, tags: &[&str]) {
    let items = Vec::from_iter(tags.iter().map(|tag| Message::new(tag.as_bytes()).with_tags(tag).unwrap()));
    world.store_as(0, |record| {
        record.sys_flags = SysFlags::NEED_UNWRAP | SysFlags::INNER_BATCH;
        record.properties.set("INNER_NUM", &tags.len().to_string()).unwrap();
        record.set_stored_body(Batch::new(&items).unwrap().as_ref().to_vec());
    });
}

#[test]
fn an_idle_queue_costs_one_long_poll_and_a_new_message_comes_at_once() {
    let mut world = World::new(1);
    world.join(group().lite_pull());
    world.run(61_000);
    assert_eq!(world.broker().requests(PULL), 5);
    world.store(0, 1);
    assert_eq!(world.consume(2).len(), 1);
}

#[test]
fn tags_are_checked_again_by_their_text_and_rejects_are_finished() {
    let mut world = World::new(1);
    // The first two have the same hash.
    for tag in ["BB", "Aa", "other", "BB"] {
        tagged(&mut world, tag);
    }
    let member = world.join_with(group(), Filter::tags(" Aa || paid "));
    assert_eq!(seen_offsets(&world.consume(1000)), [1]);
    assert_eq!((world.committed(0), world.stats(member).filtered), (Some(4), 2));

    world.on(member, |it, now| it.subscribe(now, GROUP, "orders", Filter::tags("other"))).unwrap();
    tagged(&mut world, "other");
    assert_eq!(seen_offsets(&world.consume(1000)), [4], "the pull that was held had the old filter");
}

#[test]
fn a_filter_that_the_broker_refuses_is_reported_and_passes_nothing_over() {
    let mut world = World::new(1);
    world.store(0, 1);
    world.join_with(group(), Filter::sql("price > 5"));
    assert!(world.consume(5000).is_empty());
    assert_eq!((world.failures(Task::Fetch).len(), world.committed(0)), (2, Some(0)));
}

#[test]
fn deliveries_share_their_frame_and_compressed_ones_are_inflated() {
    let mut world = World::new(1);
    world.store(0, 2);
    world.store_as(0, |record| {
        damaged(record);
        record.set_plain_body(vec![b'x'; 9000]).unwrap();
    });
    let member = world.join(group());
    let taken = world.take_after(1000, member);
    let mut record = Vec::new();
    taken[0].message().encode(&mut record).unwrap();
    assert_eq!(taken[1].body().as_ptr().addr() - taken[0].body().as_ptr().addr(), record.len());
    assert_eq!(taken[1].body_bytes().as_ptr(), taken[1].body().as_ptr());
    assert_eq!(taken[2].body(), [b'x'; 9000]);
    assert_eq!(*taken[2].message().plain_body().unwrap(), [b'x'; 9000]);
}

#[test]
fn the_items_of_an_inner_batch_have_their_own_offsets_and_fail_alone() {
    let mut world = World::new(1);
    store_batch(&mut world, &["a", "b", "c", "d"]);
    world.broker().set_committed(GROUP, "orders", 0, 1).unwrap();
    let member = world.join(group());
    let taken = world.take_after(1000, member);
    assert_eq!((offsets(&taken), taken[1].body()), (vec![1, 2, 3], &b"c"[..]));
    world.acknowledge(member, &[taken[0].clone(), taken[2].clone()]);
    world.retry(member, &taken[1]);
    let again = world.take_after(11_000, member);
    assert_eq!((again.len(), again[0].body(), again[0].attempt()), (1, &b"c"[..], 2));
    assert_eq!(world.committed(0), Some(4));
}

#[test]
fn a_message_that_cannot_be_decoded_is_reported_and_settled_by_the_policy() {
    let mut bad_magic = vec![7; 100];
    bad_magic[..4].copy_from_slice(&100u32.to_be_bytes());
    for raw in [None, Some(bad_magic), Some(vec![0xFF; 50])] {
        for (policy, committed, dead) in
            [(OnUndecodable::DeadLetter, 3, 1), (OnUndecodable::Skip, 3, 0), (OnUndecodable::Hold, 1, 0)]
        {
            let mut world = World::new(1);
            world.store(0, 1);
            match &raw {
                Some(raw) => _ = world.broker().append_raw("orders", 0, raw).unwrap(),
                None => world.store_as(0, damaged),
            }
            world.store(0, 1);
            world.join(group().on_undecodable(policy));
            assert_eq!(seen_offsets(&world.consume(5000)), [0, 2], "{policy:?} {raw:?}");
            assert_eq!(world.times(|it| matches!(it, Event::Undecodable { offset: 1, .. })).len(), 1);
            assert_eq!((world.committed(0), world.dead_letters().len()), (Some(committed), dead));
        }
    }
}

#[test]
fn each_cap_stops_the_fetching_until_messages_are_finished() {
    let config = || Config::default().batch_len(10);
    let caps = [
        config().max_queue_messages(25),
        config().max_queue_bytes(2500),
        config().max_span(25),
        config().max_messages(25),
        config().max_bytes(2500),
    ];
    for config in caps {
        let mut world = World::new(1);
        world.config = config;
        world.store(0, 100);
        let member = world.join(group());
        world.run(1000);
        let status = world.status(member, 0);
        assert_eq!((status.unfinished, status.lag), (30, Some(100)));
        assert_eq!(world.consume(1000).len(), 100);
    }
}

#[test]
fn one_slow_message_lets_its_queue_go_on_for_the_span_and_others_for_ever() {
    let mut world = World::new(2);
    world.config = Config::default().batch_len(10).max_span(50).max_messages(1);
    world.store(0, 100);
    world.store(1, 100);
    world.join(group());
    let mut counts = [0, 0];
    world.handle(1000, |consumer, now, _, delivery| {
        counts[delivery.queue().queue_id as usize] += 1;
        if (delivery.queue(), delivery.offset()) != (queue(0), 0) {
            consumer.acknowledge(now, delivery.token()).unwrap();
        }
    });
    assert_eq!(counts, [10, 100], "the cap on all queues starves none");
}

#[test]
fn queues_take_turns_and_a_paused_one_waits() {
    let mut world = World::new(2);
    world.store(0, 2);
    world.store(1, 2);
    let member = world.join(group());
    let taken = world.take_after(1000, member);
    assert_eq!(Vec::from_iter(taken.iter().map(|it| it.queue().queue_id)), [0, 1, 0, 1]);

    world.on(member, |it, now| it.pause(now, GROUP, &queue(0))).unwrap();
    world.store(0, 100);
    world.store(1, 1);
    assert_eq!(world.consume(1000).len(), 1);
    assert!(world.status(member, 0).unfinished <= 2 + 32, "only the pull that was open has come");
    world.on(member, |it, now| it.resume(now, GROUP, &queue(0))).unwrap();
    assert_eq!(world.consume(1000).len(), 100);
}

#[test]
fn each_refusal_of_a_pull_has_its_wait() {
    use ResponseCode as Code;
    for (code, wait, heartbeats) in [
        (Code::FLOW_CONTROL, 20, 0),
        (Code::NO_PERMISSION, 3000, 0),
        (Code::SUBSCRIPTION_NOT_LATEST, 3000, 1),
    ] {
        let mut world = World::new(1);
        world.join(group());
        world.run(2000);
        let before = world.broker().requests(RequestCode::HEART_BEAT);
        world.broker().inject(Fault::answer(code).on(PULL).times(1));
        world.store(0, 33);
        let seen = world.consume(5000);
        let gap = seen[32].at - seen[0].at;
        assert!((wait..wait + 10).contains(&gap), "{code}: {gap}");
        assert_eq!(world.broker().requests(RequestCode::HEART_BEAT) - before, heartbeats);
    }
}

#[test]
fn a_queue_that_the_overall_cap_has_stopped_goes_on_when_others_drain() {
    let mut world = World::new(2);
    world.config = Config::default().max_messages(10);
    world.store(0, 1);
    let member = world.join(group());
    assert_eq!(world.take_after(2000, member).len(), 1);
    // The pull that is held for the first queue ends while the second holds too much.
    world.store(1, 20);
    world.run(30_000);
    world.store(0, 5);
    assert_eq!(world.consume(1000).len(), 25);
}
