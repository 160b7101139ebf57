use std::collections::BTreeMap;

use rocketmq_wire::client::send::Outgoing;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::MessageQueue;
use rocketmq_wire::route::Strategy;
use rocketmq_wire::testing::ClusterConfig;

use super::world::*;

/// Stores a message in each of four queues every 10 ms, and consumes.
fn feed(world: &mut World, millis: u64) -> Vec<Seen> {
    let mut seen = Vec::new();
    for _ in 0..millis / 10 {
        for queue_id in 0..4 {
            world.store(queue_id, 1);
        }
        seen.extend(world.consume(10));
    }
    seen
}

#[test]
fn a_clean_join_or_leave_repeats_nothing_and_pauses_no_queue_for_half_a_second() {
    for group in [group(), group().ordered(), group().assigned_by_broker(), group().lite_pull()] {
        let mut world = World::new(4);
        let first = world.join(group.clone());
        let mut seen = feed(&mut world, 1000);
        let second = world.join(group);
        seen.extend(feed(&mut world, 1000));
        assert_eq!((world.share(first).len(), world.share(second).len()), (2, 2));
        world.on(first, Consumer::shutdown);
        seen.extend(feed(&mut world, 1000));
        seen.extend(world.consume(1000));

        for queue_id in 0..4 {
            let of_queue = Vec::from_iter(seen.iter().filter(|it| it.queue == queue(queue_id)).cloned());
            assert_eq!(seen_offsets(&of_queue), Vec::from_iter(0..300));
            assert!(of_queue.windows(2).all(|pair| pair[1].at - pair[0].at < 500));
            assert_eq!(world.committed(queue_id), Some(300));
        }
        assert_eq!(world.times(|it| matches!(it, Event::Stopped)).len(), 1);
        assert_eq!(world.times(|it| matches!(it, Event::Failed { .. })), [0; 0]);
    }
}

#[test]
fn the_queues_of_a_killed_member_go_on_from_its_oldest_unfinished_message() {
    let mut world = World::new(1);
    world.store(0, 5);
    let first = world.join(group());
    let taken = world.take_after(1000, first);
    world.acknowledge(first, &taken[..2]);
    world.acknowledge(first, &taken[3..]);
    world.run(1000);
    world.kill(first);
    world.join(group());
    assert_eq!(seen_offsets(&world.consume(1000)), [2, 3, 4]);
}

#[test]
fn a_lost_queue_waits_for_what_is_in_hand_but_not_for_ever() {
    let mut world = World::new(1);
    world.store(0, 4);
    let member = world.join(group().max_in_hand(2));
    let taken = world.take_after(1000, member);
    world.on(member, |it, now| it.unsubscribe(now, GROUP, "orders")).unwrap();
    world.run(2000);
    world.acknowledge(member, &taken[..1]);
    assert!(world.take_after(10, member).is_empty());
    assert_eq!(world.committed(0), Some(1));
    assert_eq!(world.broker().members(GROUP).len(), 1);

    world.run(8100);
    assert!(world.on(member, |it, now| it.acknowledge(now, taken[1].token())).is_err());
    assert_eq!(world.committed(0), Some(1));
    assert!(world.broker().members(GROUP).is_empty(), "it would be given a share that it does not read");
    assert!(world.on(member, |it, _| it.client().route("orders").is_none()));
}

#[test]
fn a_reply_from_before_a_queue_was_lost_and_regained_moves_nothing() {
    let mut world = World::new(1);
    let member = world.join(group());
    world.store(0, 18);
    assert_eq!(world.consume(1000).len(), 18);
    world.broker().inject(Fault::delay(ms(2000)).on(PULL).times(1));
    world.store(0, 1);
    assert_eq!(seen_offsets(&world.consume(100)), [18]);
    // The next pull is answered with 19, late.
    world.store(0, 1);
    world.on(member, |it, now| it.assign(now, GROUP, "orders", Filter::ALL, &[])).unwrap();
    world.run(100);
    world.on(member, |it, now| it.subscribe(now, GROUP, "orders", Filter::ALL)).unwrap();
    assert_eq!(seen_offsets(&world.consume(5000)), [19]);
    assert_eq!(world.broker().held_requests(), 2, "one pull for the queue, and one for the retry topic");
}

#[test]
fn each_strategy_and_a_choice_by_hand_give_their_queues() {
    let fixed = Strategy::Fixed(vec![queue(3), MessageQueue::new("refunds", "broker-a", 0)]);
    for (strategy, share) in
        [(Strategy::Average, vec![0, 1]), (Strategy::Circle, vec![0, 2]), (fixed, vec![3])]
    {
        let mut world = World::new(4);
        let mut members = Vec::new();
        for id in ["a", "b"] {
            world.client_config = world.client_config.clone().client_id(id);
            members.push(world.join(group().strategy(strategy.clone())));
        }
        world.run(1000);
        assert_eq!(world.share(members[0]), share);
        assert_eq!(
            world.on(members[0], |it, _| it.queues().count()),
            share.len() + 1,
            "the retry topic is read"
        );

        world
            .on(members[0], |it, now| it.assign(now, GROUP, "orders", Filter::ALL, &[queue(1), queue(3)]))
            .unwrap();
        world.run(30_000);
        assert_eq!(world.share(members[0]), [1, 3]);
    }
}

#[test]
fn a_strategy_that_fails_is_reported() {
    let mut world = World::new(1);
    let nearby = Strategy::Nearby {
        inner: Box::default(),
        broker_rooms: BTreeMap::new(),
        client_rooms: BTreeMap::new(),
    };
    world.join(group().strategy(nearby));
    world.run(1000);
    assert!(world.failures(Task::Rebalance)[0].contains("is in no machine room"));
}

#[test]
fn ids_differ_by_the_seed_and_a_repeated_one_is_reported() {
    let mut world = World::new(2);
    world.join(group());
    world.join(group());
    world.run(1000);
    assert_eq!(world.failures(Task::Rebalance), [""; 0]);
    world.client_config = world.client_config.clone().client_id("twin");
    world.join(group());
    world.join(group());
    world.run(1000);
    assert!(world.failures(Task::Rebalance)[0].contains("has this client's id"));
}

#[test]
fn groups_and_topics_come_and_go_at_run_time_and_the_client_can_send() {
    let mut world = World::with(ClusterConfig::default().brokers(2), 1);
    world.cluster.create_topic("refunds", 1).unwrap();
    let member = world.join(group());
    world.on(member, |it, now| it.join(now, Group::new("audit").start(Start::First))).unwrap();
    for topic in ["orders", "refunds"] {
        world.on(member, |it, now| it.subscribe(now, "audit", topic, Filter::ALL)).unwrap();
    }
    let round = |world: &mut World| {
        for topic in ["orders", "orders", "refunds", "refunds"] {
            let message = Message::new(b"hello");
            let outgoing = Outgoing::message(topic, &message);
            world.on(member, |it, now| it.client_mut().send(now, UnixMillis(1), outgoing)).unwrap();
        }
        let mut counts = BTreeMap::new();
        world.handle(1000, |consumer, now, _, delivery| {
            *counts.entry(format!("{} {}", delivery.group(), delivery.topic())).or_insert(0) += 1;
            consumer.acknowledge(now, delivery.token()).unwrap();
        });
        Vec::from_iter(counts.iter().map(|(key, count)| format!("{key} {count}")))
    };
    assert_eq!(round(&mut world), ["audit orders 2", "audit refunds 2", "billing orders 2"]);
    world.on(member, |it, now| it.unsubscribe(now, "audit", "orders")).unwrap();
    assert_eq!(round(&mut world), ["audit refunds 2", "billing orders 2"]);
    world.on(member, |it, now| it.leave(now, GROUP)).unwrap();
    assert_eq!(round(&mut world), ["audit refunds 2"]);
    assert_eq!(world.times(|it| matches!(it, Event::Left { group, .. } if group == GROUP)).len(), 1);
    assert!(world.broker().members(GROUP).is_empty());

    world.on(member, |it, now| it.join(now, group())).unwrap();
    world.on(member, |it, now| it.subscribe(now, GROUP, "orders", Filter::ALL)).unwrap();
    assert_eq!(round(&mut world), ["audit refunds 2", "billing orders 4"]);
}

#[test]
fn a_restarted_broker_or_a_slow_one_costs_no_message_and_no_share() {
    let mut world = World::new(2);
    let members = [world.join(group()), world.join(group())];
    world.consume(1000);
    world.cluster.restart_broker("broker-a").unwrap();
    world.broker().inject(Fault::delay(ms(900)));
    world.store(0, 40);
    world.store(1, 40);
    let seen = world.consume(30_000);
    for queue_id in 0..2 {
        assert!(
            (0..40).all(|offset| seen.iter().any(|it| it.queue == queue(queue_id) && it.offset == offset))
        );
        assert_eq!(world.committed(queue_id), Some(40));
    }
    assert_eq!(members.map(|member| world.share(member).len()), [1, 1]);
}

#[test]
fn a_frozen_broker_does_not_keep_the_other_from_being_shared() {
    let mut world = World::with(ClusterConfig::default().brokers(2), 2);
    world.cluster.freeze_broker("broker-a").unwrap();
    let member = world.join(group());
    world.run(5000);
    assert_eq!(world.share(member), [0, 0, 1, 1]);
}

#[test]
fn a_namespace_is_in_every_name_on_the_wire_and_in_none_for_the_application() {
    let mut world = World::new(1);
    world.cluster.create_topic("blue%orders", 1).unwrap();
    world.store(0, 1);
    world.client_config = world.client_config.clone().namespace("blue");
    let member = world.join(group());
    let message = Message::new(b"hello");
    world
        .on(member, |it, now| it.client_mut().send(now, UnixMillis(1), Outgoing::message("orders", &message)))
        .unwrap();
    for (wait, wire_topic) in [(1000, "blue%orders"), (11_000, "%RETRY%blue%billing")] {
        let taken = world.take_after(wait, member);
        let [delivery] = &taken[..] else { panic!("{taken:?}") };
        assert_eq!((delivery.group(), &*delivery.topic(), delivery.body()), (GROUP, "orders", &b"hello"[..]));
        assert_eq!(delivery.queue().topic, wire_topic);
        world.retry(member, delivery);
    }
    world.run(1000);
    assert_eq!(world.broker().storage().committed("blue%billing", "blue%orders", 0), Some(1));
}

#[test]
fn a_shutdown_drains_commits_and_unregisters() {
    let mut world = World::new(1);
    world.store(0, 3);
    let member = world.join(group().max_in_hand(2));
    let taken = world.take_after(1000, member);
    world.on(member, Consumer::shutdown);
    world.run(3000);
    world.broker().inject(Fault::delay(ms(700)).on(COMMIT));
    world.acknowledge(member, &taken);
    let at = world.millis();
    assert!(world.take_after(600, member).is_empty());
    assert_eq!(world.broker().requests(RequestCode::UNREGISTER_CLIENT), 0, "the commit is not confirmed yet");
    world.run(1000);
    assert_eq!((world.committed(0), world.broker().requests(RequestCode::UNREGISTER_CLIENT)), (Some(2), 1));
    assert!(matches!(world.times(|it| matches!(it, Event::Stopped))[..], [stop] if stop - at < 800));
}

#[test]
fn a_shutdown_ends_though_the_broker_is_frozen_and_says_what_is_not_committed() {
    let mut world = World::new(1);
    world.store(0, 1);
    let member = world.join(group().ordered());
    let taken = world.take_after(1000, member);
    world.cluster.freeze_broker("broker-a").unwrap();
    world.acknowledge(member, &taken);
    world.on(member, Consumer::shutdown);
    world.run(15_000);
    assert_eq!(world.times(|it| matches!(it, Event::Stopped)).len(), 1);
    let is_uncommitted = |it: &Event| matches!(it, Event::Revoked { is_committed: false, queue: name, .. } if *name == queue(0));
    assert_eq!(world.times(is_uncommitted).len(), 1);
}

#[test]
fn a_broker_that_takes_heartbeats_but_lists_no_members_is_asked_only_at_the_pace_of_errors() {
    const LIST: RequestCode = RequestCode::GET_CONSUMER_LIST_BY_GROUP;
    let mut world = World::new(1);
    world.store(0, 1);
    world.broker().inject(Fault::answer(ResponseCode::SYSTEM_BUSY).on(LIST));
    world.join(group());
    world.run(5000);
    let heartbeats = world.broker().requests(RequestCode::HEART_BEAT);
    let lists = world.broker().requests(LIST);
    world.run(15_000);
    // Five delays of 3 s. In each, the topic and the retry topic ask by their timers, and again after the heartbeat.
    assert!((4..=5).contains(&(world.broker().requests(RequestCode::HEART_BEAT) - heartbeats)));
    assert!(world.broker().requests(LIST) - lists <= 5 * 2 * 2);
    world.broker().heal();
    assert_eq!(seen_offsets(&world.consume(3300)), [0]);
}
