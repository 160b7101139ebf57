use rocketmq_wire::protocol::Reply;
use rocketmq_wire::protocol::clients::{
    ConsumeDirectly, ConsumeDirectlyHeader, ConsumeResult, GetConsumerRunningInfo,
    GetConsumerRunningInfoHeader, GetGroupStatus, GetGroupStatusHeader,
};

use super::world::*;

/// "me" has finished the first of three messages, and has the second in hand.
fn busy_member() -> (World, usize) {
    let mut world = World::new(1);
    world.store(0, 3);
    world.client_config = world.client_config.clone().client_id("me");
    let member = world.join(group().ordered());
    let taken = world.take_after(1000, member);
    world.acknowledge(member, &taken);
    assert_eq!(offsets(&world.take(member)), [1]);
    (world, member)
}

#[test]
fn a_member_tells_its_state_and_its_positions() {
    let (mut world, _) = busy_member();
    let tool = world.ask::<GetConsumerRunningInfo>(&GetConsumerRunningInfoHeader::new(GROUP, "me"), &());
    let info = Reply::<GetConsumerRunningInfo>::read(&world.answer(tool)).unwrap().body().unwrap();
    let state = &info.pulled_queues[&queue(0)];
    assert_eq!(
        (state.commit_offset, state.cached_messages, state.cached_max_offset, state.locked),
        (1, 2, 2, true)
    );
    assert_eq!(info.properties["PROP_CONSUME_TYPE"], "CONSUME_PASSIVELY");
    assert_eq!(info.properties["PROP_CONSUMEORDERLY"], "true");
    assert!(info.properties["PROP_CONSUMER_START_TIMESTAMP"].parse::<i64>().is_ok());
    assert_eq!(Vec::from_iter(info.subscriptions.iter().map(|it| &*it.topic)), ["%RETRY%billing", "orders"]);

    let tool = world.ask::<GetGroupStatus>(&GetGroupStatusHeader::new("orders", GROUP), &());
    let status = Reply::<GetGroupStatus>::read(&world.answer(tool)).unwrap().body().unwrap();
    assert_eq!(status.by_client["me"], [(queue(0), 1)].into());
}

#[test]
fn a_message_that_is_consumed_directly_answers_the_tool_and_moves_no_offset() {
    for result in [ConsumeResult::Success, ConsumeResult::Later] {
        let (mut world, member) = busy_member();
        let id = world.broker().storage().messages("orders", 0)[2].offset_id().to_string();
        let tool =
            world.ask::<ConsumeDirectly>(&ConsumeDirectlyHeader::new(GROUP, "me", &id), &Default::default());
        let taken = world.take(member);
        assert_eq!((taken.len(), taken[0].body(), taken[0].queue()), (1, &b"2"[..], queue(0)));
        match result {
            ConsumeResult::Success => world.acknowledge(member, &taken),
            _ => world.retry(member, &taken[0]),
        }
        world.run(500);
        assert_eq!(
            Reply::<ConsumeDirectly>::read(&world.answer(tool)).unwrap().body().unwrap().result,
            result
        );
        assert_eq!((world.committed(0), world.status(member, 0).unfinished), (Some(1), 2));
    }
}
