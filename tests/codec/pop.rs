//! POP's handle, its lists of offsets, and its set of bits.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rocketmq_wire::json::{from_slice, to_vec};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::pop::*;

use crate::support::{assert_fails_with, json_frame, seeded};

const OWN: PoppedQueue = PoppedQueue { retry: Retry::NONE, queue_id: 3 };
const RETRIED: PoppedQueue = PoppedQueue { retry: Retry::V1, queue_id: 0 };

#[test]
fn a_handle_has_its_parts_in_javas_order() {
    let text = "4 1798185031184 60000 7 2 broker-a 1 5";
    let mut parts = HandleParts::default();
    (parts.start_offset, parts.popped_at, parts.invisible_millis) =
        (4, UnixMillis(1_798_185_031_184), 60_000);
    (parts.revive_queue_id, parts.retry, parts.broker_name) = (7, Retry::V2, "broker-a");
    (parts.queue_id, parts.offset) = (1, Some(5));
    assert_eq!(PopHandle::from_wire(text).parse(), Ok(parts));
    assert_eq!(PopHandle::from_wire(format!("{text} more")).parse(), Ok(parts));
    assert_eq!(PopHandle::new(&parts).unwrap().as_str(), text);
    assert!(!parts.is_ordered());
}

#[test]
fn a_handle_may_lack_the_offset() {
    let handle = PopHandle::from_wire("0 1 2 999 0 b 3");
    let parts = handle.parse().unwrap();
    assert_eq!((parts.offset, parts.is_ordered()), (None, true));
    assert_eq!(PopHandle::new(&parts).unwrap(), handle);
}

#[test]
fn bad_handles_are_refused_only_when_parsed() {
    for text in ["", "0 1 2 3 0 b", "0 1 2 3 0 b x", "0 1 2 3 0 b 1 x", "0  1 2 3 0 b 1"] {
        let fields =
            format!(r#""consumerGroup":"g","topic":"t","queueId":"1","offset":"1","extraInfo":"{text}""#);
        let frame = json_frame(&format!(r#"{{"code":200051,"extFields":{{{fields}}}}}"#));
        assert_fails_with(frame.header::<AckHeader>().unwrap().handle.parse(), &[text, "POP handle"]);
    }
    let mut spaced = HandleParts::default();
    spaced.broker_name = "a b";
    assert_fails_with(PopHandle::new(&spaced), &["a b", "spaces"]);
}

/// The first two are those of `5.5.0/consumer/POP_MESSAGE/2` in the recordings.
#[test]
fn a_reply_gives_the_handle_of_each_message() {
    let mut reply = PopReplyHeader::default();
    (reply.popped_at, reply.invisible_millis, reply.revive_queue_id) =
        (UnixMillis(1_798_184_911_287), 60_000, 2);
    let mut messages =
        [("t", 1), ("t", 2), ("%RETRY%g_t", 8), ("%RETRY%g+t", 6), ("t", 9)].map(|(topic, offset)| {
            let mut message = StoredMessage::new(topic);
            message.queue_offset = offset;
            message
        });
    messages[4].properties.set("POP_CK", "given").unwrap();
    let handle = |start, retry, offset| {
        PopHandle::from_wire(format!("{start} 1798184911287 60000 2 {retry} broker-a 0 {offset}"))
    };
    let without_list = [handle(1, 0, 1), handle(1, 0, 2), handle(8, 1, 8), handle(6, 2, 6), handle(1, 0, 9)];
    assert_eq!(reply.handles("broker-a", &messages).unwrap(), without_list);

    reply.start_offsets = Some(StartOffsets::from_wire("0 0 1;1 0 7;2 0 5"));
    let listed =
        [handle(1, 0, 1), handle(1, 0, 2), handle(7, 1, 8), handle(5, 2, 6), PopHandle::from_wire("given")];
    assert_eq!(reply.handles("broker-a", &messages).unwrap(), listed);
}

#[test]
fn retry_names_the_real_topic() {
    let topics = [0, 1, 2, 3].map(|retry| Retry(retry).topic("jobs", "g"));
    assert_eq!(
        topics,
        [Some("jobs".into()), Some("%RETRY%g_jobs".into()), Some("%RETRY%g+jobs".into()), None]
    );
}

#[test]
fn lists_are_read_and_written() {
    let (text, starts) = ("0 3 40;1 0 7", BTreeMap::from([(OWN, 40), (RETRIED, 7)]));
    assert_eq!(StartOffsets::new(&starts).as_str(), text);
    assert_eq!(StartOffsets::from_wire(text).parse(), Ok(starts));

    let (text, offsets) = ("0 3 40,41;1 0 7", BTreeMap::from([(OWN, vec![40, 41]), (RETRIED, vec![7])]));
    assert_eq!(MessageOffsets::new(&offsets).as_str(), text);
    assert_eq!(MessageOffsets::from_wire(text).parse(), Ok(offsets));

    let (text, counts) = ("0 3 1;0 qo3%40 2", BTreeMap::from([((OWN, None), 1), ((OWN, Some(40)), 2)]));
    assert_eq!(OrderCounts::new(&counts).as_str(), text);
    assert_eq!(OrderCounts::from_wire(text).parse(), Ok(counts));

    assert_eq!(LiteOrderCounts::new(&[0, 2]).as_str(), "0;2");
    assert_eq!(LiteOrderCounts::from_wire("0;0 qo0%40 2").parse(), Ok(vec![0, 2]));
}

#[test]
fn lists_may_be_empty_or_end_with_a_separator() {
    assert_eq!(StartOffsets::default().parse(), Ok(BTreeMap::new()));
    assert_eq!(StartOffsets::from_wire("0 3 40;").parse(), Ok(BTreeMap::from([(OWN, 40)])));
    assert_eq!(MessageOffsets::new(&BTreeMap::from([(OWN, vec![])])).as_str(), "");
}

#[test]
fn a_bad_item_is_named() {
    for item in ["1 0", "1 0 7 8", "1 x 7", "1 0 7,8", ""] {
        let text = format!("0 3 40;{item};0 4 1");
        assert_eq!(StartOffsets::from_wire(text).parse().unwrap_err().text, item);
    }
    assert_fails_with(StartOffsets::from_wire("0 3 40;0 3 41").parse(), &["0 3 41", "only item"]);
    assert_fails_with(MessageOffsets::from_wire("0 3 40,,41").parse(), &["40,,41"]);
    assert_fails_with(OrderCounts::from_wire("0 qo3 1").parse(), &["qo3"]);
    assert_fails_with(LiteOrderCounts::from_wire("0;x").parse(), &["\"x\"", "a count"]);
}

#[test]
fn bits_are_base64_with_the_lowest_first() {
    // Bits 0, 2 and 9 are the bytes 05 02.
    let bits = BitSet::from_iter([9, 0, 2]);
    assert_eq!(to_vec(&bits).unwrap(), br#""BQI=""#);
    assert_eq!(from_slice::<BitSet>(br#""BQIA""#).unwrap(), bits);
    assert!(bits.contains(9) && !bits.contains(1) && !bits.contains(usize::MAX));
    assert!(from_slice::<BitSet>(br#""AA==""#).unwrap().is_empty());
    assert_fails_with(from_slice::<BatchAck>(br#"{"b":"!"}"#), &["base64"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn bits_come_back(bits in prop::collection::btree_set(0..300_usize, 0..40)) {
        let text = to_vec(&BitSet::from_iter(bits.clone())).unwrap();
        prop_assert!(from_slice::<BitSet>(&text).unwrap().iter().eq(bits));
    }

    #[test]
    fn order_counts_come_back(entries in any::<Vec<(i32, i32, Option<i64>, i32)>>()) {
        let entry = |(retry, queue_id, offset, count)| ((PoppedQueue { retry: Retry(retry), queue_id }, offset), count);
        let counts = BTreeMap::from_iter(entries.into_iter().map(entry));
        prop_assert_eq!(OrderCounts::new(&counts).parse(), Ok(counts));
    }
}

#[test]
fn a_renewed_handle_starts_at_its_own_message() {
    let reply =
        json_frame(r#"{"extFields":{"popTime":"1800000005000","invisibleTime":"9000","reviveQid":"2"}}"#);
    let reply: ChangeInvisibleTimeReplyHeader = reply.header().unwrap();
    let renew = |topic, old| {
        reply.handle(&ChangeInvisibleTimeHeader::new("G", topic, 3, 42, PopHandle::from_wire(old), 9000))
    };
    for (topic, old, new) in [
        ("T", "40 1800000000000 60000 2 0 broker-a 3 42", "42 1800000005000 9000 2 0 broker-a 3 42"),
        ("%RETRY%G_T", "40 1800000000000 60000 2 1 broker-a 3", "42 1800000005000 9000 2 1 broker-a 3 42"),
    ] {
        assert_eq!(renew(topic, old).unwrap().as_str(), new);
    }
    assert_fails_with(renew("T", "40"), &["POP handle"]);
}
