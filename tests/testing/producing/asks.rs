use rocketmq_wire::client::AskError;
use rocketmq_wire::client::send::Cause;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::message::Properties;

use super::*;

type Outcome = Result<Vec<u8>, AskError>;

/// An asker, and a responder that reads the requests out of `broker-a`'s storage.
struct Talk {
    scene: Scene,
    responder: Node<Client>,
}

impl Talk {
    /// Only `broker-a` has the topic `questions`.
    fn new(brokers: u8) -> Self {
        let mut scene = Scene::new(brokers, Config::default());
        let mut topic = scene.cluster.broker("broker-a").unwrap().storage().topic("orders").unwrap().clone();
        topic.name = "questions".into();
        scene.cluster.broker_mut("broker-a").unwrap().put_topic(topic).unwrap();
        let config = scene.config.clone().send(rocketmq_wire::client::send::Config::default().retries(0));
        let responder = scene.cluster.attach(Client::new(config, scene.cluster.now(), 99).unwrap());
        Self { scene, responder }
    }

    fn ask(&mut self) -> SendId {
        let Scene { client, cluster, .. } = &mut self.scene;
        client
            .ask(cluster.now(), cluster.wall(), Outgoing::message("questions", &Message::new(b"why")))
            .unwrap()
    }

    fn request(&self) -> Properties<'static> {
        let mut requests = self.scene.cluster.broker("broker-a").unwrap().storage().messages("questions", 0);
        requests.pop().expect("no request is stored").properties.into_owned()
    }

    fn reply_to(&mut self, request: &Properties<'_>, body: &str) {
        let cluster = &self.scene.cluster;
        self.responder.send_reply(cluster.now(), cluster.wall(), request, &Message::from_text(body)).unwrap();
    }

    fn reply(&mut self, body: &str) {
        self.reply_to(&self.request(), body);
    }

    /// Every reply must get through, and the asker must hear nothing of its sends or of the broker's requests.
    fn run(&mut self, period: Duration) -> Vec<Outcome> {
        self.scene.cluster.run_for((&mut self.scene.client, &mut self.responder), period);
        for (outcome,) in picked!(Vec::from_iter(self.responder.events()), Sent { outcome }) {
            outcome.unwrap();
        }
        let events = Vec::from_iter(self.scene.client.events());
        assert!(!events.iter().any(|event| matches!(event, Event::Sent { .. } | Event::Request(_))));
        let outcomes = picked!(events, Replied { outcome });
        let mut bodies = Vec::new();
        for (outcome,) in outcomes {
            bodies.push(outcome.map(|reply| reply.body.into_owned()));
        }
        bodies
    }
}

fn replied(body: &str) -> [Outcome; 1] {
    [Ok(body.into())]
}

#[test]
fn the_first_reply_is_the_outcome_and_a_successful_send_is_none() {
    let mut talk = Talk::new(1);
    talk.ask();
    assert_eq!(talk.run(SECOND), []);
    assert_eq!(talk.request().get("TTL"), Some("3000"));
    let large = "z".repeat(9000);
    talk.reply(&large);
    talk.reply("second");
    assert_eq!(talk.run(10 * SECOND), replied(&large));
}

#[test]
fn a_reply_can_overtake_the_sends_result_whatever_that_is() {
    for fault in [Fault::delay(500 * MILLI), Fault::drop_reply()] {
        let mut talk = Talk::new(1);
        talk.scene.inject(fault.on(SEND));
        talk.ask();
        assert_eq!(talk.run(100 * MILLI), []);
        talk.reply("quick");
        assert_eq!(talk.run(100 * MILLI), replied("quick"));
        assert_eq!(talk.run(10 * SECOND), []);
    }
}

#[test]
fn the_deadline_ends_it_before_or_after_the_sends_result_and_a_late_reply_is_answered() {
    for is_result_late in [false, true] {
        let mut talk = Talk::new(1);
        if is_result_late {
            talk.scene.inject(Fault::delay(4 * SECOND).on(SEND));
        }
        talk.ask();
        assert_eq!(talk.run(3 * SECOND - MILLI), []);
        match &talk.run(MILLI)[..] {
            [Err(AskError::NotSent(error))] => assert!(is_result_late && error.may_be_stored),
            other => assert!(!is_result_late && other == [Err(AskError::TimedOut)]),
        }
        talk.reply("late");
        assert_eq!(talk.run(10 * SECOND), []);
        assert_eq!(talk.responder.stats().sends.sent, 1);
    }
}

#[test]
fn a_sure_failure_ends_it_at_once_and_an_unsure_one_waits_for_the_reply() {
    let mut talk = Talk::new(1);
    talk.scene.inject(Fault::answer(ResponseCode::MESSAGE_ILLEGAL).on(SEND).times(1));
    talk.ask();
    assert!(matches!(&talk.run(100 * MILLI)[..], [Err(AskError::NotSent(error))] if !error.may_be_stored));

    talk.scene.inject(Fault::drop_reply().on(SEND).times(1));
    talk.scene.inject(Fault::answer(ResponseCode::SYSTEM_ERROR).on(SEND));
    talk.ask();
    talk.run(100 * MILLI);
    talk.scene.cluster.restart_broker("broker-a").unwrap();
    assert_eq!(talk.run(SECOND), []);
    talk.reply("after all");
    assert_eq!(talk.run(SECOND), replied("after all"));
}

#[test]
fn a_reply_gets_through_every_master_also_a_slow_one_and_a_restarted_one() {
    let mut talk = Talk::new(3);
    let slow = Fault::delay(300 * MILLI).on(RequestCode::HEART_BEAT);
    talk.scene.cluster.broker_mut("broker-c").unwrap().inject(slow);
    talk.ask();
    talk.run(200 * MILLI);
    assert_eq!(talk.scene.requests(SEND), 0, "the request has not waited");
    for _ in 0..2 {
        talk.run(500 * MILLI);
        // They go to the three masters in turn.
        for _ in 0..3 {
            talk.reply("here");
        }
        assert_eq!(talk.run(SECOND), replied("here"));
        talk.scene.cluster.restart_broker("broker-b").unwrap();
        talk.run(10 * MILLI);
        talk.ask();
    }
}

#[test]
fn a_frozen_master_delays_only_the_first_asks() {
    let mut talk = Talk::new(2);
    talk.scene.cluster.freeze_broker("broker-b").unwrap();
    talk.ask();
    talk.run(1100 * MILLI);
    assert_eq!(talk.scene.requests(SEND), 1);
    talk.run(20 * SECOND);
    talk.ask();
    talk.run(5 * MILLI);
    assert_eq!(talk.scene.requests(SEND), 2);
}

#[test]
fn cancelling_and_shutting_down_end_it_once_at_any_stage() {
    for (wait, is_stored) in [(Duration::ZERO, false), (200 * MILLI, false), (SECOND, true)] {
        for is_shutdown in [false, true] {
            let mut talk = Talk::new(1);
            talk.scene.inject(Fault::delay(300 * MILLI).on(RequestCode::HEART_BEAT));
            let id = talk.ask();
            talk.run(wait);
            let now = talk.scene.cluster.now();
            if is_shutdown {
                talk.scene.client.shutdown(now)
            } else {
                talk.scene.client.cancel_send(now, id)
            }
            match &talk.run(10 * SECOND)[..] {
                [Err(AskError::Cancelled)] => assert!(is_stored),
                [Err(AskError::NotSent(error))] => {
                    assert!(error.cause == Cause::Cancelled && !error.may_be_stored && !is_stored)
                }
                other => panic!("{other:?}"),
            }
            assert_eq!(talk.scene.requests(SEND), u64::from(is_stored));
        }
    }
}

#[test]
fn a_reply_to_a_request_made_by_hand_is_still_the_callers() {
    let mut talk = Talk::new(1);
    talk.ask();
    talk.run(SECOND);
    let mut request = talk.request();
    request.set_correlation_id("mine").unwrap();
    talk.reply_to(&request, "for you");
    talk.scene.cluster.run_for((&mut talk.scene.client, &mut talk.responder), 100 * MILLI);
    assert!(
        talk.scene
            .client
            .events()
            .any(|event| matches!(event, Event::Request(it) if it.frame.body() == b"for you"))
    );

    let Talk { scene: Scene { cluster, .. }, responder } = &mut talk;
    let refusal =
        responder.send_reply(cluster.now(), cluster.wall(), &Properties::default(), &Message::new(b"x"));
    assert_eq!(refusal.unwrap_err().to_string(), "the message asks for no reply");
}
