use rocketmq_wire::client::send::{self, Cause, Delay, NotSent};
use rocketmq_wire::code::ResponseCode;

use super::*;

const BATCH: RequestCode = RequestCode::SEND_BATCH_MESSAGE;

fn lingering(linger: Duration) -> send::Config {
    send::Config::default().linger(Some(linger))
}

fn warm(config: send::Config) -> Scene {
    let mut scene = Scene::new(1, Config::default().send(config));
    scene.warm_up();
    scene
}

#[test]
fn sends_share_a_request_at_the_end_of_the_linger_and_each_has_its_own_id_and_offset() {
    let mut scene = warm(lingering(50 * MILLI));
    let first = scene.send("a");
    assert!(scene.outcomes(30 * MILLI).is_empty());
    let ids = [first, scene.send("b"), scene.send("c")];
    assert!(scene.outcomes(21 * MILLI).is_empty());
    let outcomes = scene.outcomes(MILLI);

    assert_eq!(scene.requests(BATCH), 2);
    assert_eq!(Vec::from_iter(outcomes.iter().map(|(id, _)| *id)), ids);
    let stored = scene.cluster.broker("broker-a").unwrap().storage().messages("orders", 0);
    for ((_, receipt), message) in outcomes.into_iter().zip(stored) {
        let receipt = receipt.unwrap();
        assert_eq!(receipt.unique_ids(), [message.properties.unique_id().unwrap()]);
        assert_eq!(receipt.stored().unwrap().queue_offset, message.queue_offset);
        assert_eq!(*receipt.stored().unwrap().offset_id, message.offset_id().to_string());
    }
    assert_eq!(scene.client.stats().sends.sent, 4);
}

#[test]
fn a_linger_of_zero_joins_what_comes_between_two_polls() {
    let mut scene = warm(lingering(Duration::ZERO));
    scene.send("a");
    scene.send("b");
    assert_eq!(scene.outcomes(2 * MILLI).len(), 2);
    assert_eq!(scene.requests(BATCH), 2);
}

#[test]
fn a_full_batch_and_a_flushed_one_do_not_linger() {
    // Two such items fit, and three do not.
    let mut scene = warm(lingering(SECOND).batch_len(2500));
    scene.run(SECOND);
    for _ in 0..3 {
        scene.send(&"x".repeat(1000));
    }
    assert_eq!(scene.outcomes(10 * MILLI).len(), 2);
    scene.client.flush(scene.cluster.now());
    assert_eq!(scene.outcomes(10 * MILLI).len(), 1);
}

#[test]
fn what_cannot_be_in_a_batch_goes_alone_and_keeps_its_place_for_its_key() {
    let mut scene = warm(lingering(SECOND));
    let large = "y".repeat(5000);
    for body in ["a", "b", &large, "c"] {
        scene.send_with(body, |it| it.by_key("k"));
    }
    assert_eq!(scene.outcomes(20 * MILLI).len(), 3, "the batch before the large one has not lingered");
    scene.run(2 * SECOND);
    assert_eq!(scene.stored(), ["a", "b", &large, "c"]);

    let singles = scene.requests(SEND);
    scene.send_with("delayed", |it| it.delay(Delay::Level(1)));
    scene.send_with("oneway", |it| it.oneway());
    scene.send_with("urgent", |it| it.priority(0));
    for (key, value) in [("DELAY", "1"), ("TIMER_DELAY_MS", "5"), ("WAIT", "false"), ("REPLY_TO_CLIENT", "x")]
    {
        let mut message = Message::from_text("special");
        message.properties.set(key, value).unwrap();
        scene
            .client
            .send(scene.cluster.now(), scene.cluster.wall(), Outgoing::message("orders", &message))
            .unwrap();
    }
    assert_eq!(scene.outcomes(10 * MILLI).len(), 7);
    assert_eq!(scene.requests(SEND) - singles, 7);
}

#[test]
fn a_burst_for_one_key_before_the_route_is_known_is_batched_and_in_order() {
    let mut scene = Scene::new(1, Config::default().send(lingering(5 * MILLI)));
    let bodies = Vec::from_iter((0..5000).map(|n| n.to_string()));
    for body in &bodies {
        scene.send_with(body, |it| it.by_key("k"));
    }
    assert!(scene.outcomes(SECOND).iter().filter(|(_, outcome)| outcome.is_ok()).count() == 5000);
    assert_eq!(scene.stored(), bodies);
    assert!(scene.requests(BATCH) < 20);
}

#[test]
fn strict_order_has_one_request_in_flight_and_retries_a_sure_refusal() {
    let mut scene = warm(send::Config::default().strict_order(true));
    scene.inject(Fault::delay(100 * MILLI).on(SEND));
    scene.inject(Fault::answer(ResponseCode::SYSTEM_BUSY).on(SEND).times(1));
    for body in ["a", "b", "c"] {
        scene.send_with(body, |it| it.by_key("k"));
    }
    scene.run(50 * MILLI);
    assert_eq!(scene.requests(SEND), 2);
    assert!(scene.outcomes(SECOND).iter().all(|(_, outcome)| outcome.is_ok()));
    assert_eq!(scene.stored(), ["a", "b", "c"]);
}

#[test]
fn sends_behind_a_failure_can_be_cancelled_on_its_event_and_time_out_behind_a_slow_one() {
    let mut scene = warm(send::Config::default().strict_order(true));
    scene.inject(Fault::delay(2 * SECOND).on(SEND));
    scene.send_with("slow", |it| it.by_key("k"));
    scene.send_with("hasty", |it| it.by_key("k").timeout(SECOND));
    let cancelled = scene.send_with("cancelled", |it| it.by_key("k"));
    let error = scene.outcomes(SECOND).remove(0).1.unwrap_err();
    assert_eq!((error.cause, error.may_be_stored), (Cause::HeldBack, false));
    scene.client.cancel_send(scene.cluster.now(), cancelled);
    scene.run(5 * SECOND);
    assert_eq!(scene.stored(), ["slow"]);
}

#[test]
fn order_is_kept_through_a_brokers_restart() {
    let mut scene = warm(lingering(5 * MILLI).batch_len(300));
    scene.cluster.stop_broker("broker-a").unwrap();
    scene.run(10 * MILLI);
    let bodies = Vec::from_iter((0..20).map(|n| n.to_string()));
    for body in &bodies {
        scene.send_with(body, |it| it.by_key("k"));
        scene.run(20 * MILLI);
    }
    scene.cluster.resume_broker("broker-a").unwrap();
    scene.run(2 * SECOND);
    assert_eq!(scene.stored(), bodies);
}

#[test]
fn a_cancelled_send_leaves_its_batch_unless_that_has_gone() {
    let mut scene = warm(lingering(50 * MILLI));
    scene.inject(Fault::delay(100 * MILLI).on(BATCH));
    let [first, _, third, fourth, _] = ["a", "b", "c", "d", "e"].map(|body| scene.send(body));
    for id in [first, third, first] {
        scene.client.cancel_send(scene.cluster.now(), id);
    }
    let early = scene.outcomes(60 * MILLI);
    assert_eq!(
        Vec::from_iter(early.iter().map(|(id, it)| (*id, it.clone().unwrap_err().may_be_stored))),
        [(first, false), (third, false)]
    );

    scene.client.cancel_send(scene.cluster.now(), fourth);
    let mut late = scene.outcomes(SECOND);
    assert!(late.remove(0).1.unwrap_err().may_be_stored);
    assert_eq!(
        Vec::from_iter(late.into_iter().map(|(_, it)| it.unwrap().stored().unwrap().queue_offset)),
        [1, 3]
    );
    assert_eq!(scene.stored(), ["b", "d", "e"]);
    assert_eq!(scene.client.open_sends(), 0);
}

#[test]
fn each_send_of_a_batch_hears_of_its_failure_and_counts_against_the_cap() {
    let mut scene = warm(lingering(5 * MILLI).max_sends(3));
    scene.inject(Fault::answer(ResponseCode::MESSAGE_ILLEGAL).on(BATCH));
    for body in ["a", "b", "c"] {
        scene.send(body);
    }
    let fourth = scene.client.send(
        scene.cluster.now(),
        scene.cluster.wall(),
        Outgoing::message("orders", &Message::new(b"d")),
    );
    assert!(matches!(fourth, Err(NotSent::Refused(_))));
    let codes = Vec::from_iter(scene.outcomes(SECOND).into_iter().map(|(_, it)| it.unwrap_err().code()));
    assert_eq!(codes, [Some(ResponseCode::MESSAGE_ILLEGAL); 3]);
}

#[test]
fn a_send_with_a_shorter_timeout_or_another_group_does_not_join() {
    let mut scene = warm(lingering(SECOND));
    scene.run(SECOND);
    scene.send("patient");
    scene.send_with("hasty", |it| it.timeout(100 * MILLI));
    assert_eq!(scene.outcomes(60 * MILLI).len(), 2);
    scene.send("ours");
    scene.send_with("theirs", |it| it.group("others"));
    scene.run(2 * SECOND);
    assert_eq!(scene.requests(BATCH), 5);
}

#[test]
fn forgetting_a_topic_ends_the_sends_that_linger() {
    let mut scene = warm(lingering(SECOND));
    scene.send("a");
    scene.send_with("b", |it| it.by_key("k"));
    scene.client.forget(scene.cluster.now(), "orders");
    let causes = Vec::from_iter(scene.outcomes(MILLI).into_iter().map(|(_, it)| it.unwrap_err().cause));
    assert_eq!(causes, [Cause::Cancelled, Cause::Cancelled]);
}

#[test]
fn a_send_after_forgetting_the_topic_waits_for_the_try_that_is_still_open() {
    let mut scene = warm(send::Config::default().strict_order(true));
    scene.inject(Fault::delay(100 * MILLI).on(SEND).times(1));
    scene.send_with("a", |it| it.by_key("k"));
    scene.run(10 * MILLI);
    scene.client.forget(scene.cluster.now(), "orders");
    scene.send_with("b", |it| it.by_key("k"));
    scene.run(50 * MILLI);
    assert_eq!(scene.requests(SEND), 2);
    scene.run(SECOND);
    assert_eq!(scene.stored(), ["a", "b"]);
}
