use rocketmq_wire::client::send::{self, Cause, NotSent};
use rocketmq_wire::machine::Refused;

use super::*;

fn has_stopped(events: &[Event]) -> bool {
    matches!(events.last(), Some(Event::Stopped))
}

#[test]
fn what_was_accepted_is_finished_through_a_restart_and_nothing_more_is_taken() {
    let mut scene = Scene::new(1, Config::default().send(send::Config::default().linger(Some(SECOND))));
    scene.warm_up();
    scene.cluster.stop_broker("broker-a").unwrap();
    scene.run(10 * MILLI);
    scene.send("accepted");
    scene.client.finish(scene.cluster.now(), 60 * SECOND);
    let late = scene.client.send(
        scene.cluster.now(),
        scene.cluster.wall(),
        Outgoing::message("orders", &Message::new(b"x")),
    );
    assert_eq!(late, Err(NotSent::Refused(Refused::ShutDown)));
    assert!(!has_stopped(&scene.run(300 * MILLI)));
    scene.cluster.resume_broker("broker-a").unwrap();
    assert!(has_stopped(&scene.run(500 * MILLI)));
    assert_eq!(scene.stored(), ["accepted"]);
}

#[test]
fn what_is_left_at_the_end_of_the_time_is_cancelled() {
    let mut scene = Scene::new(1, Config::default());
    scene.inject(Fault::delay(2 * SECOND).on(SEND));
    scene.send("slow");
    scene.client.finish(scene.cluster.now(), SECOND);
    assert!(scene.outcomes(SECOND - MILLI).is_empty());
    let events = scene.run(10 * MILLI);
    let error = picked!(events, Sent { outcome }).remove(0).0.unwrap_err();
    assert!(error.cause == Cause::Cancelled && error.may_be_stored && has_stopped(&events));
}

#[test]
fn it_waits_for_the_decision_on_a_transaction_and_for_its_arrival() {
    let mut scene = Scene::new(1, transactions::config());
    let [decided, left] = ["decided", "left"].map(|body| scene.prepare(body));
    scene.inject(Fault::delay(SECOND).on(RequestCode::END_TRANSACTION));
    scene.client.finish(scene.cluster.now(), 60 * SECOND);
    assert!(!has_stopped(&scene.run(SECOND)));
    scene.client.leave_open(left);
    scene.client.commit(scene.cluster.now(), decided).unwrap();
    let events = scene.run(1100 * MILLI);
    assert!(picked!(events, TransactionEnded { outcome }) == [(Ok(()),)] && has_stopped(&events));
}
