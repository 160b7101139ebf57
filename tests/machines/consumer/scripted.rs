//! What the broker in memory does not have: slaves, static topics, and replies that are wrong.

use std::rc::Rc;

use rocketmq_wire::client::{self, Client};
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::json;
use rocketmq_wire::machine::{Time, UnixMillis};
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::offsets::GetConsumerOffsetReplyHeader;
use rocketmq_wire::protocol::pull::PullReplyHeader;
use rocketmq_wire::protocol::routes::TopicRouteData;

use super::world::*;
use crate::fixtures::list;
use crate::rig::{Host, Rig};

const WITH_SLAVE: &str = r#"{
    "brokerDatas": [{"brokerName": "b", "brokerAddrs": {0: "master:9876", 1: "slave:9876"}}],
    "queueDatas": [{"brokerName": "b", "perm": 6, "readQueueNums": 1}]
}"#;

/// The logical queue 0 is the physical queue 3 of "b".
const STATIC: &str = r#"{
    "brokerDatas": [{"brokerName": "b", "brokerAddrs": {0: "master:9876"}}],
    "queueDatas": [{"brokerName": "b", "perm": 6, "readQueueNums": 4}],
    "topicQueueMappingByBroker": {
        "b": {"bname": "b", "topic": "orders", "scope": "__global__", "totalQueues": 1, "epoch": 1, "currIdMap": {0: 3}}
    }
}"#;

fn name_server(route: &str) -> Host {
    let route: TopicRouteData = json::from_slice(route.as_bytes()).unwrap();
    let serve = move |request: &Frame| {
        Envelope::reply(request, ResponseCode::SUCCESS).to_frame(&(), &json::to_vec(&route).unwrap()).unwrap()
    };
    Host::Serves(0, Rc::new(serve))
}

/// Has the group at 100, and answers a pull in 50 ms with what `pull` makes of the offset.
fn broker(pull: impl Fn(i64) -> (ResponseCode, PullReplyHeader, Vec<i64>) + 'static) -> Host {
    Host::Varies(Rc::new(move |request| {
        let success = Envelope::reply(request, ResponseCode::SUCCESS);
        if request.request_code() != Some(PULL) {
            return (
                1,
                success
                    .to_frame(&GetConsumerOffsetReplyHeader::new(100), br#"{"consumerIdList":["me"]}"#)
                    .unwrap(),
            );
        }
        let (code, header, offsets) = pull(request.field("queueOffset").unwrap().parse().unwrap());
        let mut body = Vec::new();
        for offset in offsets {
            let mut record = StoredMessage::new("orders");
            record.queue_id = 3;
            record.queue_offset = offset;
            record.set_stored_body(&b"hello"[..]);
            record.encode(&mut body).unwrap();
        }
        (50, Envelope::reply(request, code).to_frame(&header, &body).unwrap())
    }))
}

/// Gives one message for each pull.
fn suggesting(id: i64) -> Host {
    broker(move |offset| {
        let mut header = PullReplyHeader::new(offset + 1);
        header.suggested_broker = BrokerId(id);
        (ResponseCode::SUCCESS, header, vec![offset])
    })
}

fn rig(config: client::Config, route: &str, master: Host) -> Rig<Consumer> {
    let client = Client::new(config.name_servers(list(&["ns"])).client_id("me"), Time::ZERO, 7).unwrap();
    let mut rig =
        Rig::new(Consumer::new(Config::default().handover_delay(ms(0)), client, UnixMillis(1)).unwrap());
    rig.script("ns", name_server(route));
    rig.script("master", master);
    rig.script("slave", suggesting(1));
    rig.input(|it, now| it.join(now, group().lite_pull())).unwrap();
    rig.input(|it, now| it.subscribe(now, GROUP, "orders", Filter::ALL)).unwrap();
    rig
}

fn take(rig: &mut Rig<Consumer>) -> Vec<Delivery> {
    rig.input(|it, now| std::iter::from_fn(|| it.take(now)).collect())
}

fn acknowledge_all(rig: &mut Rig<Consumer>) {
    for delivery in take(rig) {
        rig.input(|it, now| it.acknowledge(now, delivery.token())).unwrap();
    }
}

/// The host of each pull, with a `+` if it carried a commit.
fn pulls(rig: &Rig<Consumer>) -> Vec<String> {
    let pulls = rig.asked(PULL).into_iter().zip(rig.frames(PULL));
    let mark = |frame: &Frame| {
        if frame.field("sysFlag").unwrap().parse::<i32>().unwrap() & 1 == 1 { "+" } else { "" }
    };
    pulls.map(|((_, host), frame)| format!("{host}{}", mark(frame))).collect()
}

#[test]
fn a_suggested_slave_is_pulled_without_a_commit_until_it_fails() {
    let mut rig = rig(Default::default(), WITH_SLAVE, suggesting(1));
    rig.run_to(120);
    assert_eq!(pulls(&rig), ["master+", "slave", "slave"]);
    acknowledge_all(&mut rig);
    rig.run_to(330);
    assert_eq!(rig.asked(COMMIT), [(320, "master")]);
    rig.reset(rig.conn("slave"));
    rig.run_to(340);
    acknowledge_all(&mut rig);
    rig.run_to(3340);
    assert_eq!(pulls(&rig).last().unwrap(), "master+");
}

#[test]
fn no_pull_carries_a_commit_that_a_later_one_could_overtake() {
    let mut rig = rig(Default::default(), WITH_SLAVE, suggesting(0));
    rig.run_to(120);
    // From the second on, a message is unfinished.
    assert_eq!(pulls(&rig), ["master+", "master", "master"]);
}

#[test]
fn without_a_master_the_slave_is_read() {
    let mut rig = rig(Default::default(), &WITH_SLAVE.replace(r#"0: "master:9876", "#, ""), Host::Dead);
    rig.script("slave", suggesting(0));
    rig.run_to(120);
    assert_eq!(pulls(&rig), ["slave"; 3]);
    assert_eq!(offsets(&take(&mut rig)), [100, 101]);
}

#[test]
fn a_static_topic_has_logical_queues_and_offsets() {
    let master = broker(|offset| {
        let mut header = PullReplyHeader::new(offset + 1);
        header.offset_delta = Some(90);
        (ResponseCode::SUCCESS, header, vec![offset - 90])
    });
    let mut rig = rig(Default::default(), STATIC, master);
    rig.run_to(70);
    let pull = rig.frames(PULL)[0];
    assert_eq!((&*pull.field("queueId").unwrap(), &*pull.field("bname").unwrap()), ("0", "b"));
    let taken = take(&mut rig);
    let message = taken[0].message();
    assert_eq!((message.queue_id, message.queue_offset), (0, 100));
    rig.input(|it, now| it.dead_letter(now, taken[0].token())).unwrap();
    assert_eq!(rig.asked(SEND_BACK), [], "its place in the log may be another broker's");
}

#[test]
fn a_broker_that_does_not_hold_an_empty_pull_is_not_flooded() {
    for code in [ResponseCode::PULL_NOT_FOUND, ResponseCode::PULL_RETRY_IMMEDIATELY, ResponseCode::SUCCESS] {
        let mut rig = rig(
            Default::default(),
            WITH_SLAVE,
            broker(move |offset| (code, PullReplyHeader::new(offset), vec![])),
        );
        rig.run_to(1000);
        assert_eq!(pulls(&rig).len(), 10);
    }
}

#[test]
fn a_record_that_claims_an_offset_outside_its_reply_cannot_move_the_commit_there() {
    let master = broker(|offset| (ResponseCode::SUCCESS, PullReplyHeader::new(offset + 2), vec![9000, 3]));
    let mut rig = rig(Default::default(), WITH_SLAVE, master);
    rig.run_to(70);
    assert_eq!(offsets(&take(&mut rig)), [100, 101]);
}

#[test]
fn a_namespace_of_version_2_is_in_every_request() {
    let mut rig = rig(client::Config::default().namespace_v2("blue"), WITH_SLAVE, suggesting(0));
    rig.run_to(70);
    assert!(!pulls(&rig).is_empty());
    for sent in &rig.sent {
        assert_eq!((&*sent.frame.field("ns").unwrap(), &*sent.frame.field("nsd").unwrap()), ("blue", "true"));
    }
}

/// Has nothing new, and holds each pull for 15 s.
fn idle() -> Host {
    let Host::Varies(respond) =
        broker(|offset| (ResponseCode::PULL_NOT_FOUND, PullReplyHeader::new(offset), vec![]))
    else {
        unreachable!()
    };
    Host::Varies(Rc::new(move |request| {
        let (after, reply) = respond(request);
        (if request.request_code() == Some(PULL) { 15_000 } else { after }, reply)
    }))
}

#[test]
fn a_successor_is_pulled_within_a_second_of_its_route_whether_the_master_froze_or_died() {
    for (is_frozen, elected_at) in [(true, 7000), (true, 12_345), (false, 1200), (false, 8765)] {
        let mut rig = rig(Default::default(), WITH_SLAVE, idle());
        rig.run_to(1000);
        rig.script("master", if is_frozen { Host::Silent } else { Host::Dead });
        if !is_frozen {
            rig.reset(rig.conn("master"));
        }
        rig.run_to(elected_at);
        rig.script("ns", name_server(&WITH_SLAVE.replace(r#"0: "master:9876", 1:"#, "0:")));
        rig.run_to(elected_at + 1000);
        assert!(pulls(&rig).contains(&"slave+".into()), "{is_frozen} {elected_at}");
        assert!(!take(&mut rig).is_empty());
    }
}

#[test]
fn only_a_master_with_a_slave_is_probed_and_one_that_stays_away_is_soon_left_to_the_timer() {
    let lookups = |rig: &Rig<Consumer>| rig.asked(RequestCode::GET_ROUTEINFO_BY_TOPIC).len();
    let mut alone = rig(Default::default(), &WITH_SLAVE.replace(r#", 1: "slave:9876""#, ""), idle());
    let mut paired = rig(Default::default(), WITH_SLAVE, idle());
    alone.run_to(21_000);
    paired.run_to(21_000);
    assert_eq!([&alone, &paired].map(|rig| rig.asked(RequestCode::GET_MAX_OFFSET).len()), [0, 5]);
    assert_eq!(lookups(&alone), lookups(&paired));

    paired.script("slave", idle());
    paired.script("ns", name_server(&WITH_SLAVE.replace(r#"0: "master:9876", "#, "")));
    paired.run_to(120_000);
    let before = lookups(&paired);
    paired.run_to(180_000);
    assert!(lookups(&paired) - before <= 5);
}
