use rocketmq_wire::client::trace;

use super::*;

const TOPIC: &str = "RMQ_SYS_TRACE_TOPIC";

fn tracing(config: Config, settings: trace::Config) -> Scene {
    let mut scene = Scene::new(1, config);
    scene.cluster.create_topic(TOPIC, 1).unwrap();
    scene.client.start_tracing(scene.cluster.now(), scene.cluster.wall(), settings).unwrap();
    scene
}

fn records(scene: &Scene) -> Vec<Vec<String>> {
    let text = scene.stored_in(TOPIC).concat();
    text.split_terminator('\u{2}').map(|record| record.split('\u{1}').map(String::from).collect()).collect()
}

#[test]
fn records_have_javas_fields_and_are_found_by_id_and_keys() {
    let mut scene = tracing(transactions::config().namespace("blue"), trace::Config::default());
    scene.cluster.create_topic("blue%orders", 1).unwrap();
    scene.run(SECOND);
    let message = Message::from_text("hello").with_tags("odd\u{1}tag").unwrap().with_keys("k1 k2").unwrap();
    scene
        .client
        .send(scene.cluster.now(), scene.cluster.wall(), Outgoing::message("orders", &message))
        .unwrap();
    let receipt = scene.outcomes(SECOND).remove(0).1.unwrap();
    let token = scene.prepare("half");
    scene.client.roll_back(scene.cluster.now(), token).unwrap();
    let handle = scene.send_timer("timer", 60 * SECOND);
    scene.recall(&handle).unwrap();
    scene.run(SECOND);

    let [sent, half, end, timer, recall] = &records(&scene)[..] else { panic!("{:?}", records(&scene)) };
    let id = &*receipt.unique_ids()[0];
    let host = &scene.cluster.broker("broker-a").unwrap().identity().address.to_string();
    let offset_id = &*receipt.stored().unwrap().offset_id;
    let front = ["Pub", "1800000001000", "DefaultRegion", "sellers", "orders", id, "odd tag", "k1 k2", host];
    assert_eq!(*sent, [&front[..], &["5", "2", "0", offset_id, "true"]].concat());
    assert_eq!([&half[6], &half[7], &half[11], &timer[11]], ["null", "null", "1", "3"]);
    assert_eq!(
        end[2..],
        [
            "DefaultRegion",
            "sellers",
            "orders",
            &half[5],
            "null",
            "null",
            host,
            "2",
            &half[5],
            "ROLLBACK_MESSAGE",
            "false"
        ]
    );
    assert_eq!(recall[2..], ["DefaultRegion", "sellers", "orders", &handle.unique_id, "true"]);
    let stored = scene.cluster.broker("broker-a").unwrap().storage().messages(TOPIC, 0);
    assert_eq!(Vec::from_iter(stored[0].properties.each_key()), [id, "k1", "k2"]);
    assert_eq!(scene.client.stats().sends.accepted, 3);
}

#[test]
fn traces_that_have_nowhere_to_go_or_no_room_are_counted_and_hold_nothing_up() {
    let settings = trace::Config::default().topic("missing").max_bytes(1000);
    let mut scene = tracing(Config::default().create_topics(false), settings);
    for _ in 0..100 {
        scene.send("x");
    }
    assert_eq!(scene.outcomes(20 * MILLI).iter().filter(|(_, outcome)| outcome.is_ok()).count(), 100);
    assert!((90..100).contains(&scene.client.stats().traces_dropped));
    scene.client.finish(scene.cluster.now(), 60 * SECOND);
    assert!(matches!(scene.run(20 * MILLI).last(), Some(Event::Stopped)));
    assert_eq!(scene.client.stats().traces_dropped, 100);
}

#[test]
#[cfg(feature = "consumer")]
fn a_consumer_records_each_delivery_and_its_end() {
    use rocketmq_wire::consumer::{Consumer, Filter, Group, Start};

    let mut scene = tracing(Config::default(), trace::Config::default());
    for body in ["acknowledged", "retried", "expired"] {
        scene.send(body);
    }
    let client = Client::new(scene.config.clone(), scene.cluster.now(), 9).unwrap();
    scene.run(SECOND);
    let Scene { cluster, .. } = &mut scene;
    let now = cluster.now();
    let mut consumer = cluster.attach(Consumer::new(Default::default(), client, cluster.wall()).unwrap());
    consumer.client_mut().start_tracing(now, cluster.wall(), trace::Config::default()).unwrap();
    consumer.join(now, Group::new("billing").start(Start::First).delivery_timeout(SECOND)).unwrap();
    consumer.subscribe(now, "billing", "orders", Filter::ALL).unwrap();
    let mut take =
        || cluster.run_until(&mut consumer, 5 * SECOND, |cluster, it| it.take(cluster.now())).unwrap();
    let [first, second, _third] = [take(), take(), take()];
    consumer.acknowledge(cluster.now(), first.token()).unwrap();
    consumer.retry(cluster.now(), second.token()).unwrap();
    cluster.run_for(&mut consumer, 3 * SECOND);

    let records = records(&scene);
    for (n, (cost, result)) in [("0", "0"), ("0", "4"), ("1000", "1")].into_iter().enumerate() {
        let [sent, before, after] = [n, n + 3, n + 6].map(|at| &records[at]);
        assert_eq!([&before[0], &before[3], &before[5], &before[6]], ["SubBefore", "billing", &sent[5], "0"]);
        let success = if n == 0 { "true" } else { "false" };
        assert_eq!(after[..7], ["SubAfter", &before[4], &sent[5], cost, success, "null", result]);
        assert_eq!(after[8], "billing");
    }
}

#[test]
fn traces_for_a_frozen_broker_cost_a_finish_one_timeout_and_are_all_counted() {
    for is_patient in [true, false] {
        let mut scene = tracing(Config::default(), trace::Config::default().linger(60 * SECOND));
        scene.warm_up();
        scene.run(SECOND);
        // A message of records holds under 500 ids.
        for _ in 0..3000 {
            scene.send("traced");
        }
        scene.run(2 * MILLI);
        scene.cluster.freeze_broker("broker-a").unwrap();
        scene.run(10 * MILLI);
        let within = if is_patient { 60 * SECOND } else { Duration::ZERO };
        scene.client.finish(scene.cluster.now(), within);
        // One timeout for the traces, and one for leaving the group.
        assert!(scene.run(6 * SECOND).iter().any(|event| matches!(event, Event::Stopped)));
        assert_eq!(scene.client.stats().traces_dropped, 3001);
    }
}
