use rocketmq_wire::client::RequestError;
use rocketmq_wire::client::routes::NoRoute;
use rocketmq_wire::client::send::Delay;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::RecallHandle;

use super::*;

impl Scene {
    pub fn send_timer(&mut self, body: &str, delay: Duration) -> RecallHandle {
        self.send_with(body, |it| it.delay(Delay::For(delay)));
        self.outcomes(100 * MILLI).remove(0).1.unwrap().recall_handle().unwrap()
    }

    pub fn recall(&mut self, handle: &RecallHandle) -> Result<(), RequestError> {
        let wanted = self.client.recall(self.cluster.now(), handle).unwrap();
        let [(id, outcome)] = &picked!(self.run(100 * MILLI), Recalled { id, outcome })[..] else {
            panic!("no one outcome")
        };
        assert_eq!(*id, wanted);
        outcome.clone()
    }
}

#[test]
fn each_kind_of_delay_keeps_its_time_through_a_restart() {
    let mut scene = Scene::new(1, Config::default());
    let in_eight_seconds = UnixMillis(scene.cluster.wall().0 + 8000);
    scene.send_with("until", |it| it.delay(Delay::Until(in_eight_seconds)));
    scene.send_with("level", |it| it.delay(Delay::Level(2)));
    scene.send_with("for", |it| it.delay(Delay::For(2 * SECOND)));
    scene.send_with("now", |it| it.delay(Delay::For(Duration::ZERO)));
    scene.run(SECOND);
    scene.cluster.restart_broker("broker-a").unwrap();
    for count in 1..=4 {
        assert_eq!(scene.stored(), ["now", "for", "level", "until"][..count]);
        scene.run(3 * SECOND);
    }
}

#[test]
fn what_a_broker_would_ignore_or_misread_is_refused() {
    let Scene { cluster, mut client, .. } = Scene::new(1, Config::default());
    let plain = [Message::new(b"x")];
    let mut delayed = Message::new(b"x");
    delayed.properties.set_delay_level(1);
    let one = Outgoing::message("orders", &plain[0]);
    for (outgoing, cause) in [
        (one.delay(Delay::Level(0)), "count from 1"),
        (one.delay(Delay::Until(UnixMillis(1_800_000_000))), "in seconds"),
        (one.delay(Delay::For(Duration::MAX)), "too long"),
        (Outgoing::message("orders", &delayed).delay(Delay::For(SECOND)), "already"),
        (Outgoing::batch("orders", &plain).delay(Delay::Level(1)), "batch"),
        (Outgoing::batch("orders", &plain).priority(1), "batch"),
        (one.priority(1).by_key("k"), "pinned"),
        (one.priority(1).delay(Delay::Level(1)), "delayed"),
    ] {
        let refusal = client.send(cluster.now(), cluster.wall(), outgoing).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn another_process_can_recall_a_message_until_it_is_due() {
    let mut scene = Scene::new(1, Config::default());
    let recalled = scene.send_timer("recalled", 10 * SECOND).to_string();
    let kept = scene.send_timer("kept", 10 * SECOND);
    scene.restart_client();
    scene.recall(&recalled.parse().unwrap()).unwrap();
    scene.run(20 * SECOND);
    assert_eq!(scene.stored(), ["kept"]);
    let Err(RequestError::Failed(refusal)) = scene.recall(&kept) else { panic!("recalled too late") };
    assert_eq!(refusal.code(), Some(ResponseCode::ILLEGAL_OPERATION));
}

#[test]
fn a_recall_that_finds_no_broker_ends_too() {
    let mut scene = Scene::new(1, Config::default());
    let lost = RecallHandle::new("nowhere", "broker-z", UnixMillis(0), "7F");
    assert_eq!(scene.recall(&lost), Err(RequestError::NoRoute(NoRoute::NoSuchTopic)));
    for end in [|client: &mut Client, now| client.forget(now, "nowhere"), Client::shutdown] {
        scene.client.recall(scene.cluster.now(), &lost).unwrap();
        end(&mut scene.client, scene.cluster.now());
        assert_eq!(picked!(scene.run(SECOND), Recalled { outcome }).len(), 1);
    }
}
