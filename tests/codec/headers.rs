//! Typed headers, against the plain map of fields.

use std::borrow::Cow;

use proptest::option;
use proptest::prelude::*;
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Encoding, Envelope, Format, Frame};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::Properties;
use rocketmq_wire::protocol::routes::GetRoute;
use rocketmq_wire::protocol::send::{SendHeader, SendHeaderV1, SendMessage, SendReplyHeader};
use rocketmq_wire::protocol::{Call, Received, Reply};

use crate::support::*;

const REQUIRED: &str = r#""a":"G","b":"T","c":"D","d":"4","e":"1","f":"0","g":"2","h":"3""#;

/// A send request whose required fields are followed by `more`.
fn send_with(more: &str) -> Frame {
    json_frame(&format!(r#"{{"code":310,"extFields":{{{REQUIRED},{more}}}}}"#))
}

prop_compose! {
    /// A header, and the fields that Java would write for it.
    fn send()(
        (group, topic) in (text(), text()),
        (queue_id, flag, born_at, batch) in any::<(i32, i32, i64, Option<bool>)>(),
        (properties, namespace) in (option::of(text()), option::of(text())),
    ) -> (SendHeader<'static>, Fields) {
        let mut header = SendHeader::new(group.clone(), topic.clone(), queue_id);
        (header.flag, header.born_at, header.batch) = (flag, UnixMillis(born_at), batch);
        header.properties = properties.clone().map(Properties::from_wire);
        header.rpc.namespace = namespace.clone().map(Cow::from);

        let required: [&dyn ToString; 8] = [&group, &topic, &"TBW102", &4, &queue_id, &0, &born_at, &flag];
        let mut fields: Fields = ('a'..).map(String::from).zip(required.map(ToString::to_string)).collect();
        for (key, value) in [("i", properties), ("m", batch.map(|batch| batch.to_string())), ("ns", namespace)] {
            fields.extend(value.map(|value| (key.into(), value)));
        }
        (header, fields)
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_typed_header_writes_its_fields((header, mut fields) in send(), encoding in encoding()) {
        let call = Call::<SendMessage>::with_raw_body(&header, b"body").extra_fields(&[("Signature", "s")]);
        let frame = call.to_frame(&Format::default().encoding(encoding))?;
        fields.insert("Signature".into(), "s".into());
        prop_assert_eq!(fields_of(&frame), fields);

        let received = Received::<SendMessage>::read(&frame)?;
        prop_assert_eq!(received.envelope().extra, [("Signature".into(), "s".into())]);
        prop_assert_eq!(received.body()?, "body");
        prop_assert_eq!(received.header, header);
    }

    #[test]
    fn a_typed_header_finds_its_fields_among_others(
        (header, fields) in (send(), 0..30).prop_flat_map(|((header, fields), others)| {
            let others = (0..others).map(|number| (format!("a{number}"), "x".into()));
            (Just(header), Just(Vec::from_iter(others.chain(fields))).prop_shuffle())
        }),
        encoding in encoding(),
    ) {
        let envelope = Envelope::request(RequestCode(310), Format::default().encoding(encoding));
        let envelope = fields.iter().fold(envelope, |envelope, (key, value)| envelope.field(key, value));
        let frame = envelope.to_frame(&(), b"")?;
        prop_assert_eq!(frame.header::<SendHeader>()?, header);
    }
}

#[test]
fn values_are_read_as_java_reads_them() {
    let frame =
        send_with(r#""\u0062":"U","e":"+007","g":-5,"h":"\u0039","j":"1","j":null,"k":true,"m":"TRUE""#);
    let header: SendHeader = frame.header().unwrap();
    assert_eq!((&*header.topic, header.queue_id, header.born_at.0, header.flag), ("U", 7, -5, 9));
    assert_eq!((header.reconsume_times, header.unit_mode, header.batch), (None, Some(true), Some(true)));
    assert!(matches!(header.producer_group, Cow::Borrowed("G")));
}

#[test]
fn an_error_names_the_field() {
    for bad in ["", " 1", "1.0", "-", "2147483648", "one"] {
        let frame = send_with(&format!(r#""e":"{bad}""#));
        assert_fails_with(frame.header::<SendHeader>(), &[r#""e""#, &format!("{bad:?}"), "integer"]);
    }
    assert_fails_with(send_with(r#""b":null"#).header::<SendHeader>(), &["lacks", r#""b""#]);
}

#[test]
fn the_long_send_header_converts_to_the_short_one() {
    assert_eq!(SendHeader::from(SendHeaderV1::new("G", "T", 3)), SendHeader::new("G", "T", 3));
}

#[test]
fn a_reply_is_a_result_or_a_failure_by_its_code() {
    let (header, stored) = (SendHeader::new("G", "T", 0), SendReplyHeader::new("ID"));
    let call = Call::<SendMessage>::with_raw_body(&header, b"");
    let request =
        call.to_frame(&Format::default().encoding(Encoding::Binary)).unwrap().with_opaque(7).unwrap();
    assert_fails_with(Received::<GetRoute>::read(&request), &["310", "105"]);
    assert_fails_with(Reply::<SendMessage>::read(&request), &["not a reply"]);

    let slow = Envelope::reply(&request, ResponseCode::FLUSH_DISK_TIMEOUT).to_frame(&stored, b"").unwrap();
    assert_eq!((slow.opaque(), slow.encoding()), (7, Encoding::Binary));
    assert_eq!(Reply::<SendMessage>::read(&slow).unwrap().header, stored);

    let refusal = Envelope::reply(&request, ResponseCode::NO_PERMISSION).remark("bad signature");
    let refusal = refusal.to_frame(&(), b"").unwrap();
    assert_fails_with(Reply::<SendMessage>::read(&refusal), &["NO_PERMISSION", "bad signature"]);
}
