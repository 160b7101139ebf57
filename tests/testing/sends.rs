//! Sends, delay levels and new topics.

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format};
use rocketmq_wire::message::{Batch, Message};
use rocketmq_wire::protocol::send::*;
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use rocketmq_wire::protocol::{Perm, Reply, Request};
use rocketmq_wire::testing::BrokerConfig;

use crate::rig::*;

#[test]
fn all_three_forms_are_stored_where_their_replies_say() {
    let mut rig = Rig::new();
    let batch = Batch::new(&[Message::new(b"c"), Message::new(b"d")]).unwrap();
    let replies = [
        rig.ask(&send("T", 1, &[("UNIQ_KEY", "id")])),
        rig.ask(&SendMessageV1::to_frame(&SendHeaderV1::new("producers", "T", 1), &"b".into()).unwrap()),
        rig.ask(&SendBatch::to_frame(&send_header("T", 1, &[]), &batch).unwrap()),
    ];
    let headers = replies.each_ref().map(|reply| Reply::<SendMessage>::read(reply).unwrap().header);
    assert_eq!(headers.each_ref().map(|it| (it.queue_id, it.queue_offset)), [(1, 0), (1, 1), (1, 2)]);

    let stored = rig.storage().messages("T", 1);
    assert_eq!(Vec::from_iter(stored.iter().map(|it| &*it.body)), [&b"body"[..], b"b", b"c", b"d"]);
    let ids = Vec::from_iter(headers.iter().flat_map(|it| it.offset_ids()).map(Result::unwrap));
    assert_eq!(ids, Vec::from_iter(stored.iter().map(|it| it.offset_id())));
    assert_eq!(stored[0].properties.unique_id(), Some("id"));
    assert!(stored[1].properties.unique_id().is_some());
    assert!(stored.iter().all(|it| it.is_intact()));
}

#[test]
fn a_negative_queue_lets_the_broker_choose() {
    let mut rig = Rig::new();
    let mut chosen = [0, 1].map(|_| number(&rig.ask(&send("T", -1, &[])), "queueId"));
    chosen.sort();
    assert_eq!(chosen, [0, 1]);
}

#[test]
fn a_send_makes_its_topic_unless_that_is_off() {
    let mut rig = Rig::new();
    assert_eq!(rig.ask(&send("New", 3, &[])).code(), 0);
    let route = rig.route("New").unwrap();
    assert_eq!((route[0].write_queues, route[0].perm), (4, Perm::READ_WRITE));

    let mut rig = Rig::with(BrokerConfig::default().create_topics(false));
    assert_eq!(rig.ask(&send("New", 0, &[])).code(), 17);
    assert_eq!(rig.route("TBW102"), None);
}

#[test]
fn a_topic_is_created_and_changed_by_request() {
    let mut rig = Rig::new();
    for queues in [3, 5] {
        let mut header = PutTopicHeader::new("Made");
        header.read_queues = queues;
        assert_eq!(rig.ask(&request::<PutTopic>(&header)).code(), 0);
        assert_eq!(rig.route("Made").unwrap()[0].read_queues, queues);
    }
}

#[test]
fn a_delayed_message_comes_on_time_and_high_levels_are_the_last() {
    for (level, millis) in [("2", 5000), ("99", 7_200_000)] {
        let mut rig = Rig::new();
        rig.ask(&send("T", 1, &[("DELAY", level)]));
        rig.run(millis - 2);
        assert_eq!((rig.storage().offsets("T", 1), rig.storage().delayed()), (0..0, 1));
        rig.run(1);
        assert_eq!((rig.storage().offsets("T", 1), rig.storage().delayed()), (0..1, 0));
        assert_eq!(rig.storage().messages("T", 1)[0].properties.real_queue_id(), Some(1));
    }
}

#[test]
fn a_rejected_send_stores_nothing() {
    let mut rig = Rig::new();
    let mut cut = Batch::new(&[Message::new(b"a"), Message::new(b"b")]).unwrap().as_bytes().clone();
    cut.truncate(cut.len() - 1);
    let cases = [
        (send("T", 2, &[]), 29),
        (send("no topic", 0, &[]), 29),
        (send("T", 0, &[("TIMER_DELAY_MS", "soon")]), 13),
        (send("T", 0, &[("TIMER_DELAY_SEC", "259201")]), 13),
        (send("T", 0, &[("long", &"x".repeat(40_000))]), 13),
        (SendMessage::to_frame(&send_header("T", 0, &[]), &vec![0; (4 << 20) + 1].into()).unwrap(), 13),
        (SendBatch::to_frame(&send_header("T", 0, &[]), &cut.into()).unwrap(), 1),
        (SendBatch::to_frame(&send_header("T", 0, &[]), &Batch::default()).unwrap(), 13),
        (Envelope::request(RequestCode(9999), Format::default()).to_frame(&(), &[]).unwrap(), 3),
    ];
    for (index, (request, code)) in cases.iter().enumerate() {
        assert_eq!(rig.ask(request).code(), *code, "case {index}");
    }
    assert_eq!(rig.storage().offsets("T", 0), 0..0);
}
