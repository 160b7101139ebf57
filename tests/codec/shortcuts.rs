//! The vector scans and the table of keys, held against serde_json and against the general reader. Texts are long
//! enough to cross several windows, and to end at any place in one.

use proptest::collection::vec;
use proptest::prelude::*;
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format, Frame};
use rocketmq_wire::json;
use rocketmq_wire::protocol::send::SendHeaderV1;

use crate::support::*;

/// Plain runs of any length, with what must be escaped between them.
fn long_text() -> impl Strategy<Value = String> {
    let run = prop_oneof![3 => 0..12_usize, 1 => 0..140_usize].prop_map(|len| "x".repeat(len));
    let awkward = prop::sample::select(
        &["", "\u{1}", "\u{2}", "\u{9}", "\"", "\\", "\\u0001", "\":\"", "机", "🚀"][..],
    );
    vec((run, awkward), 0..6).prop_map(|pieces| pieces.into_iter().map(|(run, end)| run + end).collect())
}

fn key() -> impl Strategy<Value = String> {
    prop_oneof![6 => 0..24_usize, 1 => 56..70_usize].prop_map(|len| "k".repeat(len))
}

/// A header as Go's client writes it, with the fields last. A space after each colon keeps every shortcut off.
fn frame_of(fields: &[(String, String)], gap: &str) -> Frame {
    let quote = |text| serde_json::to_string(text).unwrap();
    let fields =
        Vec::from_iter(fields.iter().map(|(key, value)| format!("{}:{gap}{}", quote(key), quote(value))));
    json_frame(&format!(r#"{{"code":10,"language":"GO","remark":"","extFields":{{{}}}}}"#, fields.join(",")))
}

/// The fields of a send with long keys, and some whose keys nearly are those, in any order.
fn shuffled_send() -> impl Strategy<Value = Vec<(String, String)>> {
    const TEXTS: [&str; 6] = ["producerGroup", "topic", "defaultTopic", "properties", "bname", "ns"];
    const NUMBERS: [&str; 5] = ["defaultTopicQueueNums", "queueId", "sysFlag", "bornTimestamp", "flag"];
    const STRANGERS: [&str; 6] = ["Topic", "toxic", "topi", "defaultTopicQueuXNums", "", "topic"];
    let strangers = vec((prop::sample::select(&STRANGERS[..]), long_text()), 0..9);
    let all = (vec(long_text(), TEXTS.len()), vec(any::<i32>(), NUMBERS.len()), strangers);
    let fields = all.prop_map(|(texts, numbers, strangers)| {
        let numbers = NUMBERS.into_iter().zip(numbers.into_iter().map(|number| number.to_string()));
        let fields = TEXTS.into_iter().zip(texts).chain(numbers).chain(strangers);
        Vec::from_iter(fields.map(|(key, value)| (key.to_owned(), value)))
    });
    fields.prop_shuffle()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn fields_are_read_as_serde_json_has_written_them(fields in vec((key(), long_text()), 0..20)) {
        prop_assert_eq!(fields_of(&frame_of(&fields, "")), Fields::from_iter(fields));
    }

    #[test]
    fn a_shuffled_send_is_typed_alike_by_both_readers(fields in shuffled_send()) {
        let compact = frame_of(&fields, "");
        let header: SendHeaderV1 = compact.header().unwrap();
        let spaced = frame_of(&fields, " ");
        prop_assert_eq!(&header, &spaced.header().unwrap());

        let last = Fields::from_iter(fields);
        prop_assert_eq!(&header.topic, &last["topic"]);
        prop_assert_eq!(header.properties.unwrap().as_str().to_owned(), &*last["properties"]);
        prop_assert_eq!(&header.rpc.broker_name.unwrap(), &last["bname"]);
        prop_assert_eq!(&header.default_queues.to_string(), &last["defaultTopicQueueNums"]);
    }

    #[test]
    fn a_broken_escape_is_found_at_any_place(before in long_text(), after in long_text(), broken in "\\\\(u000[g-z]|u00x1|q|x1y)") {
        let [before, after] = [before, after].map(|text| serde_json::to_string(&text).unwrap());
        let value = format!("{}{broken}{}", &before[..before.len() - 1], &after[1..]);
        let header = format!(r#"{{"code":10,"extFields":{{"i":{value}}},"flag":0}}"#);
        assert_fails_with(Frame::parse(framed(0, header.as_bytes(), b"")), &["a valid escape"]);
    }

    #[test]
    fn serde_json_reads_what_is_written(texts in vec(long_text(), 1..8)) {
        let mut envelope = Envelope::request(RequestCode(10), Format::default());
        for (key, text) in texts.iter().enumerate() {
            envelope = envelope.field(key.to_string(), text);
        }
        let frame = envelope.to_frame(&(), b"").unwrap();
        let header: serde_json::Value = serde_json::from_slice(&frame.as_bytes()[8..]).unwrap();
        for (key, text) in texts.iter().enumerate() {
            prop_assert_eq!(&header["extFields"][key.to_string()], text);
        }
        prop_assert_eq!(&serde_json::from_slice::<Vec<String>>(&json::to_vec(&texts).unwrap()).unwrap(), &texts);
        prop_assert_eq!(json::from_slice::<Vec<String>>(&serde_json::to_vec(&texts).unwrap()).unwrap(), texts);
    }
}
