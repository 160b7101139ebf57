use rocketmq_wire::protocol::assignment::{RequestMode, RequestModeSetting, SetRequestMode};

use super::world::*;

const ACK: RequestCode = RequestCode::ACK_MESSAGE;
const BATCH_ACK: RequestCode = RequestCode::BATCH_ACK_MESSAGE;
const CHANGE: RequestCode = RequestCode::CHANGE_MESSAGE_INVISIBLETIME;

fn requests(world: &mut World) -> [u64; 3] {
    [ACK, BATCH_ACK, CHANGE].map(|code| world.broker().requests(code))
}

#[test]
fn three_successes_are_three_acknowledgements_and_a_failure_is_one_change() {
    let mut world = World::new(2);
    world.store(1, 4);
    let member = world.join(group().pop());
    let taken = world.take_after(1000, member);
    assert_eq!((taken[3].queue(), taken[3].offset()), (queue(1), 3));
    for delivery in &taken[..3] {
        world.acknowledge(member, std::slice::from_ref(delivery));
        world.run(10);
    }
    world.retry(member, &taken[3]);
    assert!(world.take_after(9900, member).is_empty());
    assert_eq!(requests(&mut world), [3, 0, 1]);
    let again = world.take_after(200, member);
    assert_eq!(
        (again.len(), &*again[0].topic(), again[0].body(), again[0].attempt()),
        (1, "orders", &b"3"[..], 2)
    );
    world.acknowledge(member, &again);
    assert!(world.consume(200_000).is_empty());
}

#[test]
fn acknowledgements_share_a_request_where_the_broker_knows_that() {
    for (is_known, expected) in [(true, [0, 2, 0]), (false, [12, 1, 0])] {
        let mut world = World::new(2);
        if !is_known {
            world.broker().inject(Fault::answer(ResponseCode::REQUEST_CODE_NOT_SUPPORTED).on(BATCH_ACK));
        }
        let member = world.join(group().pop());
        for _ in 0..2 {
            world.store(0, 3);
            world.store(1, 3);
            let taken = world.take_after(1000, member);
            world.acknowledge(member, &taken);
        }
        assert!(world.consume(200_000).is_empty());
        assert_eq!((requests(&mut world), world.broker().storage().unacknowledged()), (expected, 0));
    }
}

#[test]
fn a_message_in_hand_stays_hidden_and_is_settled_with_its_newest_handle() {
    let mut world = World::new(1);
    world.store(0, 1);
    let slow = world.join(group().pop());
    let taken = world.take_after(100, slow);
    world.join(group().pop());
    assert!(world.consume(299_000).is_empty());
    // It is acknowledged while a renewal is open.
    world.broker().inject(Fault::delay(ms(2500)).on(CHANGE));
    let renewals = world.broker().requests(CHANGE);
    while world.broker().requests(CHANGE) == renewals {
        world.run(500);
    }
    world.acknowledge(slow, &taken);
    assert!(world.consume(200_000).is_empty());
}

#[test]
fn past_the_limit_the_dead_letter_is_stored_before_the_acknowledgement() {
    let mut world = World::new(1);
    world.store(0, 1);
    for code in [SEND_BACK, RequestCode::SEND_MESSAGE_V2] {
        world.broker().inject(Fault::answer(ResponseCode::SYSTEM_ERROR).on(code));
    }
    world.join(group().pop().max_retries(1));
    let fail = |world: &mut World| {
        world.handle(20_000, |it, now, _, delivery| it.retry(now, delivery.token()).unwrap())
    };
    fail(&mut world);
    assert_eq!((world.broker().requests(ACK), world.dead_letters().len()), (0, 0));
    world.broker().heal();
    fail(&mut world);
    assert_eq!((world.broker().requests(ACK), world.dead_letters()), (1, vec![b"0".to_vec()]));
    assert!(world.consume(200_000).is_empty());
}

#[test]
fn what_a_member_has_not_consumed_goes_back_when_it_leaves_or_dies() {
    for (is_killed, wait) in [(false, 2000), (true, 61_000)] {
        let mut world = World::new(1);
        world.store(0, 200);
        let first = world.join(group().pop());
        world.run(1000);
        assert_eq!(world.status(first, -1).unfinished, 96);
        world.join(group().pop());
        if is_killed {
            world.kill(first)
        } else {
            world.on(first, Consumer::shutdown)
        }
        assert_eq!(world.consume(wait).len(), 200);
    }
}

#[test]
fn a_colliding_tag_is_acknowledged_and_not_delivered() {
    let mut world = World::new(1);
    world.store_as(0, |record| record.properties.set_tags("BB").unwrap());
    world.join_with(group().pop(), Filter::tags("Aa"));
    assert!(world.consume(100_000).is_empty());
    assert_eq!(requests(&mut world), [1, 0, 0]);
}

#[test]
fn the_broker_can_switch_a_group_from_pull_to_pop() {
    let mut world = World::new(2);
    let member = world.join(group().assigned_by_broker());
    world.store(0, 2);
    assert_eq!((world.consume(1000).len(), world.share(member)), (2, vec![0, 1]));
    world.ask::<SetRequestMode>(&(), &RequestModeSetting::new("orders", GROUP, RequestMode::Pop));
    world.run(21_000);
    world.store(0, 1);
    assert_eq!((seen_offsets(&world.consume(1000)), world.share(member)), (vec![2], vec![-1]));
}

#[test]
fn what_the_pop_of_a_member_that_has_left_brings_is_given_back() {
    for leaver in [0, 1] {
        let mut world = World::new(1);
        world.join(group().pop());
        world.join(group().pop());
        world.run(2000);
        // That keeps its connection, on which the broker holds its pop.
        world.on(leaver, |consumer, now| consumer.client_mut().watch(now, "orders")).unwrap();
        world.on(leaver, |consumer, now| consumer.leave(now, GROUP)).unwrap();
        world.run(1000);
        world.store(0, 1);
        assert_eq!(world.consume(3000).len(), 1);
    }
}

#[test]
fn a_popped_queue_is_paused_by_the_name_that_its_deliveries_have() {
    let mut world = World::new(1);
    world.store(0, 1);
    let member = world.join(group().pop());
    let name = world.take_after(2000, member)[0].queue();
    world.on(member, |consumer, now| consumer.pause(now, GROUP, &name)).unwrap();
    world.store(0, 1);
    assert_eq!(world.consume(1000), []);
    world.on(member, |consumer, now| consumer.resume(now, GROUP, &name)).unwrap();
    assert_eq!(seen_offsets(&world.consume(1000)), [1]);
}
