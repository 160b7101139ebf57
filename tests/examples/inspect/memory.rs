//! Frames that would take far more memory to show than they have bytes.

use std::io::{Seek, Write};

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::compress::Compression;
use rocketmq_wire::frame::{Encoding, Envelope, Format};
use rocketmq_wire::message::{Batch, Message, Records, StoredMessage, SysFlags};
use rocketmq_wire::protocol::send::{SendBatch, SendHeader};
use rocketmq_wire::protocol::{Body, Call};
use serde_json::Value;

use super::request;
use crate::mocks::run;
use crate::process::limited;

const BROKER: [(&str, &str); 5] = [
    ("clusterName", "C"),
    ("brokerName", "a"),
    ("brokerId", "0"),
    ("brokerAddr", "a:1"),
    ("haServerAddr", "a:2"),
];

/// What `--json` shows of a frame within 150 MiB of address space. The frame after it must be shown too.
fn shown(frame: &[u8]) -> Value {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&[frame, &request(106, 7, &[], b"")].concat()).unwrap();
    file.rewind().unwrap();
    let (status, out, errors) = run(limited("-v 153600", "inspect").args(["--json", "-"]).stdin(file));
    assert_eq!((status, out.lines().count(), &*errors), (0, 2, ""));
    serde_json::from_str(out.lines().next().unwrap()).unwrap()
}

#[track_caller]
fn assert_body_is_left_out(frame: &[u8]) {
    let shown = shown(frame);
    assert_eq!((&shown["error"], shown.get("body")), (&"the body is too large to show".into(), None));
}

/// A compressed registration with so many topics.
fn compressed(topics: u32) -> Vec<u8> {
    let mut plain = Vec::new();
    let put_block = |plain: &mut Vec<u8>, block: &str| {
        plain.extend((block.len() as u32).to_be_bytes());
        plain.extend(block.as_bytes());
    };
    put_block(&mut plain, "{}");
    plain.extend(topics.to_be_bytes());
    for number in 0..topics {
        put_block(&mut plain, &format!("{number} 1 1 6 SINGLE_TAG"));
    }
    put_block(&mut plain, "[]");
    plain.extend([0; 4]);
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&plain).unwrap();
    request(103, 1, &BROKER, &encoder.finish().unwrap())
}

#[test]
fn a_registration_of_25000_topics_is_shown() {
    let topics = &shown(&compressed(25_000))["body"]["topicConfigSerializeWrapper"]["topicConfigTable"];
    assert_eq!(topics.as_object().unwrap().len(), 25_000);
}

#[test]
fn a_larger_registration_is_left_out() {
    // The first is within the limit on inflating, and the second is not.
    assert_body_is_left_out(&compressed(70_000));
    assert_body_is_left_out(&compressed(300_000));
    let topics = String::from_iter((0..200_000).map(|number| format!(r#""{number}":{{}},"#)));
    let body = format!(r#"{{"topicConfigSerializeWrapper":{{"topicConfigTable":{{{topics}"":{{}}}}}}}}"#);
    assert_body_is_left_out(&request(103, 1, &BROKER, body.as_bytes()));
}

#[test]
fn json_and_settings_of_many_small_parts_are_left_out() {
    for (item, count) in [(r#"{"a":0},"#, 300_000), ("[[[0]]],", 400_000)] {
        assert_body_is_left_out(&request(9999, 1, &[], format!("[{}0]", item.repeat(count)).as_bytes()));
    }
    let shared = format!("[{}0]", r#"{"a":0},"#.repeat(1000));
    let references = format!(r#"{{"list":{shared},"more":[{}0]}}"#, r#"{"$ref":"$.list"},"#.repeat(300));
    assert_body_is_left_out(&request(9999, 1, &[], references.as_bytes()));
    let settings = String::from_iter((0..1_000_000).map(|number| format!("{number}=1\n")));
    assert_body_is_left_out(&request(25, 1, &[], settings.as_bytes()));
}

#[test]
fn a_header_of_many_fields_is_left_out() {
    let keys = Vec::from_iter((0..700_000).map(|number| number.to_string()));
    let mut envelope = Envelope::request(RequestCode(105), Format::default().encoding(Encoding::Binary));
    envelope.extra.extend(keys.iter().map(|key| (key.as_str().into(), "v".into())));
    let shown = shown(envelope.to_frame(&(), b"").unwrap().as_bytes());
    assert_eq!((&shown["code"], &shown["error"]), (&105.into(), &"the header is too large to show".into()));
}

#[test]
fn of_very_many_messages_the_first_are_shown() {
    let mut message = Message::new(b"m");
    message.properties.set_tags("t").unwrap();
    let batch = Batch::new([&message]).unwrap().to_bytes().unwrap().repeat(200_000);
    let mut header = SendHeader::new("g", "orders", 0);
    header.sys_flags = SysFlags::default().with_compression(Some(Compression::Zlib));
    let body = Compression::Zlib.compress(&batch).unwrap();
    let sent = Call::<SendBatch>::with_raw_body(&header, &body).to_frame(&Format::default()).unwrap();

    let mut record = StoredMessage::new("orders");
    record.set_plain_body(b"m".to_vec()).unwrap();
    let records = Records::new(&[record]).unwrap().to_bytes().unwrap().repeat(150_000);

    for frame in [&sent.as_bytes()[..], &request(9999, 1, &[], &records)] {
        let shown = shown(frame);
        let (last, listed) = shown["messages"].as_array().unwrap().split_last().unwrap();
        assert!(listed.len() > 20_000 && listed.iter().all(|message| message["body"] == "m"));
        assert_eq!(last["error"], format!("too many to show: only the first {} are", listed.len()));
    }
}
