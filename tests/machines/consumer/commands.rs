use rocketmq_wire::client::Client;
use rocketmq_wire::machine::{Time, UnixMillis};
use rocketmq_wire::protocol::MessageQueue;

use super::world::*;

fn consumer(config: Config) -> Result<Consumer, String> {
    let client = Client::new(Default::default(), Time::ZERO, 7).unwrap();
    Consumer::new(config, client, UnixMillis(1)).map_err(|error| error.to_string())
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    assert_eq!(
        consumer(Config::default().batch_len(0)).unwrap_err(),
        "the setting batch_len must not be zero"
    );
    assert!(consumer(Config::default().lock_trust(ms(1))).unwrap_err().contains("lock_trust"));

    let now = Time::ZERO;
    let mut it = consumer(Config::default()).unwrap();
    it.join(now, group()).unwrap();
    let other = || Group::new("audit");
    let refusals = [
        (it.join(now, group()), "still in the group \"billing\""),
        (it.join(now, Group::new("")), "must have 1 to 120 characters"),
        (it.join(now, Group::new("billing ")), "\"billing \" may have only"),
        (it.join(now, other().pop().ordered()), "ordered cannot go with pop"),
        (it.join(now, other().pop().start(Start::At(UnixMillis(1)))), "cannot be a time"),
        (it.join(now, other().max_in_hand(0)), "max_in_hand"),
        (it.subscribe(now, "audit", "orders", Filter::ALL), "not in the group \"audit\""),
        (it.subscribe(now, GROUP, "or ders", Filter::ALL), "may have only"),
        (it.subscribe(now, GROUP, "orders", Filter::tags("||")), "must name a tag"),
        (it.subscribe(now, GROUP, "orders", Filter::sql(" ")), "empty condition"),
        (
            it.assign(now, GROUP, "orders", Filter::ALL, &[MessageQueue::new("refunds", "a", 0)]),
            "queues of the topic",
        ),
        (it.seek(now, GROUP, &queue(0), Position::First), "does not pull the queue orders/broker-a/0"),
    ];
    for (result, cause) in refusals {
        let error = result.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    it.shutdown(now);
    assert_eq!(it.join(now, other()).unwrap_err().to_string(), "shut down");
}

#[test]
fn a_star_or_nothing_means_all_however_it_is_padded() {
    for expression in ["*", " * ", "", " ", "*\r\n"] {
        let mut world = World::new(1);
        world.store(0, 1);
        world.join_with(group(), Filter::tags(expression));
        assert_eq!(world.consume(1000).len(), 1, "{expression:?}");
    }
}

#[test]
fn ready_comes_once_until_a_take_has_found_nothing() {
    let mut world = World::new(1);
    let member = world.join(group());
    for round in 1..=2 {
        for _ in 0..3 {
            world.store(0, 1);
            world.run(500);
        }
        assert_eq!(world.times(|it| matches!(it, Event::Ready { .. })).len(), round);
        assert!(world.on(member, |it, now| it.take_from(now, "audit")).is_none());
        assert!(world.on(member, |it, now| it.take_from(now, GROUP)).is_some());
        assert_eq!(world.take(member).len(), 2);
    }
}
