//! What clients other than Java's write, and what release 5.5.1 adds.

use rocketmq_wire::Text;
use rocketmq_wire::code::{Language, Version};
use rocketmq_wire::frame::{Format, Frame};
use rocketmq_wire::json::{from_slice, to_vec};
use rocketmq_wire::protocol::clients::{ConsumeFrom, ConsumeType, Heartbeat, MessageModel};
use rocketmq_wire::protocol::groups::{DeleteGroups, DeleteGroupsBody};
use rocketmq_wire::protocol::offsets::ConsumerOffsets;
use rocketmq_wire::protocol::pop::AwaitMessagesHeader;
use rocketmq_wire::protocol::routes::{GetRoute, TopicList};
use rocketmq_wire::protocol::send::{SendHeader, SendReplyHeader};
use rocketmq_wire::protocol::{AnyRequest, Body, Call, ConfigText, Received};

use crate::support::*;

/// 中文 in GBK.
const GBK: &[u8] = b"\xD6\xD0\xCE\xC4";
const REPLACED: &str = "\u{FFFD}\u{FFFD}\u{FFFD}\u{FFFD}";

fn request(code: i32, body: &[u8]) -> Frame {
    Frame::parse(framed(0, format!(r#"{{"code":{code}}}"#).as_bytes(), body)).unwrap()
}

#[test]
fn the_heartbeat_of_cpp_has_ordinals_for_names() {
    let body = br#"{"clientID":"c","consumerDataSet":[{"consumeFromWhere":0,"consumeType":1,"groupName":"G",
        "messageModel":1,"subscriptionDataSet":[{"subString":"*","subVersion":"1800000000000","topic":"T"}]}]}"#;
    let heartbeat = Received::<Heartbeat>::read(&request(34, body)).unwrap().body().unwrap();
    let consumer = &heartbeat.consumers[0];
    assert_eq!(consumer.consume_type, ConsumeType::Push);
    assert_eq!(consumer.message_model, MessageModel::Clustering);
    assert_eq!(consumer.consume_from, ConsumeFrom::LastOffset);
    let written = String::from_utf8(to_vec(consumer).unwrap()).unwrap();
    assert!(written.contains(r#""consumeType":"CONSUME_PASSIVELY""#), "{written}");
}

#[test]
fn the_header_of_dotnet_has_capitals() {
    let header =
        r#"{"Code":105,"ExtFields":{"topic":"T","Topic":"U"},"Language":"DOTNET","Opaque":9,"Version":453}"#;
    let frame = json_frame(header);
    assert_eq!((frame.code(), frame.opaque(), frame.version()), (105, 9, Version(453)));
    assert_eq!(frame.language(), Language::DOTNET);
    assert_eq!(frame.with_opaque(1234).unwrap(), json_frame(&header.replace(":9,", ":1234,")));

    let received = Received::<GetRoute>::read(&frame).unwrap();
    assert_eq!(received.header.topic, "T");
    assert_eq!(received.answer(&(), &Default::default()).unwrap().opaque(), 9);
    assert_eq!(frame.field("TOPIC"), None);
}

#[test]
fn an_exact_name_beats_other_spellings_and_else_the_first_does() {
    for (header, code) in [
        (r#"{"code":1,"Code":2}"#, 1),
        (r#"{"Code":2,"code":1}"#, 1),
        (r#"{"CODE":1,"c_ode":2}"#, 1),
        (r#"{"isCode":1,"Codes":2}"#, 0),
    ] {
        assert_eq!(json_frame(header).code(), code, "{header}");
    }
    assert_eq!(fields_of(&json_frame(r#"{"extFields":{"a":"1"},"ext_fields":{"b":"2"}}"#)).len(), 1);
}

#[test]
fn forwarding_leaves_no_release_the_old_opaque() {
    for (before, after) in [
        (r#"{"Opaque":1,"opaque":2}"#, r#"{"Opaque":9,"opaque":9}"#),
        ("{ opaque : '1' }", "{ opaque : 9 }"),
        (r#"{"Code":1}"#, r#"{"Code":1,"opaque":9}"#),
        (r#"{"code":1,}"#, r#"{"code":1,"opaque":9}"#),
        ("{\"code\":1// a,\n}\0", "{\"code\":1// a,\n,\"opaque\":9}\0"),
    ] {
        let forwarded = json_frame(before).with_opaque(9).unwrap();
        assert_eq!(forwarded.as_bytes(), json_frame(after).as_bytes());
        assert_eq!(forwarded.opaque(), 9);
    }
}

#[test]
fn a_send_with_gbk_is_typed_and_its_frame_keeps_the_bytes() {
    let properties = [b"KEYS\x01", GBK, b"\x02TAGS\x01paid\x02"].concat();
    let numbers = ["d", "e", "f", "g", "h"].map(|key| (key, &b"1"[..]));
    let fields = [&[("a", GBK), ("b", b"T"), ("c", b"C"), ("i", &properties)], &numbers[..]].concat();
    let json = [
        br#"{"extFields":{"a":""#,
        GBK,
        br#"","b":"T","c":"C","d":1,"e":1,"f":1,"g":1,"h":1,"i":"KEYS\u0001"#,
        GBK,
        br#"\u0002TAGS\u0001paid\u0002"}}"#,
    ];
    for wire in [framed(1, &binary_header(1, &fields), b""), framed(0, &json.concat(), b"")] {
        let frame = Frame::parse(wire).unwrap();
        let header = frame.header::<SendHeader>().unwrap();
        assert_eq!(header.producer_group, REPLACED);
        let properties = header.properties.unwrap();
        assert_eq!((properties.keys(), properties.tags()), (Some(REPLACED), Some("paid")));
        assert!(frame.with_opaque(1).unwrap().as_bytes().windows(4).any(|bytes| bytes == GBK));
    }
}

#[test]
fn bad_bytes_are_replaced_as_java_replaces_them_wherever_text_is() {
    let bytes = b"x\xE4\xB8y\xF0\x9F\x98z\xED\xA0\x80w\xC0\x80";
    let text = "x\u{FFFD}y\u{FFFD}z\u{FFFD}w\u{FFFD}\u{FFFD}";

    let fields: [(_, &[u8]); 3] = [("msgId", bytes), ("queueId", b"0"), ("queueOffset", b"0")];
    let frame = Frame::parse(framed(1, &binary_header(0, &fields), bytes)).unwrap();
    assert_eq!(frame.field("msgId").unwrap(), text);
    assert_eq!(frame.header::<SendReplyHeader>().unwrap().offset_id, text);
    assert_eq!(Text::read(&frame).unwrap(), text);
    assert_eq!(ConfigText::read(&frame).unwrap().as_str(), text);

    let list: TopicList =
        from_slice(&[br#"{"topicList":[""#, &bytes[..], br#"","after"]}"#].concat()).unwrap();
    assert_eq!(list.topics, [text.into(), "after".into()].into());
}

#[test]
fn topics_and_groups_are_deleted_by_the_list() {
    let frame = request(5002, br#"{"topicList":["a","b"]}"#);
    let Ok(AnyRequest::DeleteTopics(delete)) = AnyRequest::read(&frame) else { panic!("{frame:?}") };
    assert_eq!(delete.body().unwrap().topics, ["a", "b"]);

    let body = DeleteGroupsBody::new([Text::from("g")]);
    let frame = Call::<DeleteGroups>::with_body(&(), &body).to_frame(&Format::default()).unwrap();
    assert_eq!(frame.code(), 5003);
    assert_eq!(frame.body(), br#"{"cleanOffset":false,"groupNameList":["g"]}"#);
}

#[test]
fn a_lite_consumer_names_itself_when_it_waits() {
    let frame = json_frame(
        r#"{"extFields":{"consumerGroup":"G","topic":"T","isLiteConsumer":"true","clientId":"c"}}"#,
    );
    let header = frame.header::<AwaitMessagesHeader>().unwrap();
    assert_eq!((header.lite_consumer, header.client_id.as_deref()), (Some(true), Some("c")));
}

#[test]
fn pull_offsets_are_read_but_not_written_since_5_5_0_refuses_them() {
    let offsets: ConsumerOffsets =
        from_slice(br#"{"offsetTable":{},"pullOffsetTable":{"T@G":{0:41}}}"#).unwrap();
    assert_eq!(offsets.pull_offsets["T@G"], [(0, 41)].into());
    assert_eq!(to_vec(&offsets).unwrap(), br#"{"offsetTable":{}}"#);
}
