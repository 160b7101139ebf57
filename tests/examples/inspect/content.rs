//! What is shown of a frame, and what is not.

use std::io::{BufRead, BufReader};

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Envelope, Format, Frame};
use rocketmq_wire::message::{Batch, Message};
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::send::{SendBatch, SendHeader};
use serde_json::{Value, json};

use super::{frames, inspect, request};

fn with_reply(request: Vec<u8>, code: i32, remark: &str, body: &[u8]) -> Vec<u8> {
    let reply = Envelope::reply(&Frame::parse(request.clone()).unwrap(), ResponseCode(code));
    [&request[..], reply.remark(remark).to_frame(&(), body).unwrap().as_bytes()].concat()
}

#[test]
fn fields_have_their_rust_names_and_types_and_a_batch_its_messages() {
    let mut tagged = Message::new(b"\xFF\0");
    tagged.properties.set_tags("paid").unwrap();
    let batch = Batch::new([&Message::new(b"one"), &tagged]).unwrap();
    let header = SendHeader::new("g", "orders", 3);
    let call = Call::<SendBatch>::with_body(&header, &batch).extra_fields(&[("ReqT", "0")]);
    let frame = &frames(call.to_frame(&Format::default()).unwrap().as_bytes()).0[0];
    assert_eq!((&frame["fields"]["topic"], &frame["fields"]["queue_id"]), (&json!("orders"), &json!(3)));
    assert_eq!(
        (&frame["name"], &frame["other_fields"]),
        (&json!("SEND_BATCH_MESSAGE"), &json!({"ReqT": "0"}))
    );
    let second = json!({"body_hex": "ff00", "body_len": 2, "flag": 0, "properties": {"TAGS": "paid"}});
    assert_eq!((&frame["messages"][0]["body"], &frame["messages"][1]), (&json!("one"), &second));
}

#[test]
fn an_inner_batch_shows_its_messages() {
    use rocketmq_wire::message::{Records, StoredMessage, SysFlags};

    let mut second = Message::new(b"two");
    second.properties.set_unique_id("ID").unwrap();
    let batch = Batch::new([&Message::new(b"one"), &second]).unwrap();
    let mut record = StoredMessage::new("orders");
    record.queue_offset = 40;
    record.sys_flags = SysFlags(0xC0);
    record.set_stored_body(batch.as_ref());
    let (found, _) = frames(&request(9999, 1, &[], Records::new([&record]).unwrap().as_ref()));
    let [first, second] = &found[0]["messages"].as_array().unwrap()[..] else { panic!("{found:?}") };
    assert_eq!([&first["body"], &second["body"], &second["properties"]["UNIQ_KEY"]], ["one", "two", "ID"]);
    assert_eq!([&first["queue_offset"], &second["queue_offset"]], [40, 41]);
}

#[test]
fn a_frame_that_cannot_be_typed_is_shown_with_the_cause() {
    let (found, _) = frames(
        &[request(105, 1, &[("x", "y")], b""), request(34, 2, &[], b"{"), request(9999, 3, &[], b"[1]")]
            .concat(),
    );
    assert_eq!(
        (&found[0]["error"], &found[0]["other_fields"]),
        (&json!("the header lacks the field \"topic\""), &json!({"x": "y"}))
    );
    assert!(found[1]["error"].as_str().unwrap().starts_with("bad body"));
    assert_eq!((&found[2]["code"], &found[2]["body"]), (&json!(9999), &json!([1])));
}

#[test]
#[cfg_attr(not(all(feature = "zlib", feature = "lz4", feature = "zstd")), ignore = "needs every codec")]
fn all_that_real_servers_and_clients_have_said_is_decoded() {
    for source in ["4.9.7", "5.0.0", "5.3.3", "5.5.0", "go"] {
        let file = std::fs::File::open(format!(
            "{}/spec/vectors/exchanges-{source}.jsonl.gz",
            env!("CARGO_MANIFEST_DIR")
        ));
        let exchanges = BufReader::new(flate2::read::GzDecoder::new(file.unwrap())).lines();
        let exchanges = exchanges.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let sent = exchanges
            .flat_map(|it| ["request", "response"].map(|side| it["in"][side].as_str().map(str::to_owned)));
        let sent = Vec::from_iter(sent.flatten());
        let (found, errors) = frames(sent.join("\n").as_bytes());
        assert_eq!((found.len(), &*errors), (sent.len(), ""), "{source}");
        for frame in found {
            let is_decoded = frame["body_len"] == 0 || frame.get("body").or(frame.get("messages")).is_some();
            let text = frame.to_string();
            assert!(
                is_decoded && !text.contains("\"error\"") && !text.contains("example-secret"),
                "{source}: {frame}"
            );
        }
    }
}

#[test]
fn secrets_are_masked_wherever_they_are() {
    let signed = [("AccessKey", "alice"), ("Signature", "hush+1="), ("SecurityToken", "hush2")];
    let settings = b"brokerName=visible\ninitAuthenticationUser={\"username\":\"u\",\"password\":\"hush 3\"}\nsecretKey=hush4";
    let input = [
        with_reply(request(106, 1, &signed, b""), 1, "refused: {Signature=hush+1=, AccessKey=alice}", b""),
        with_reply(request(26, 2, &[], b""), 0, "", settings),
        request(50, 3, &[("accessKey", "bob"), ("secretKey", "hush5")], b""),
        request(3001, 4, &[("username", "bob")], br#"{"username":"bob","password":"hush6"}"#),
        request(3001, 5, &[("username", "bob")], br#"{"password":"hush7"#),
        request(9999, 6, &[], b"password=hush8"),
        request(
            9999,
            7,
            &[("a", "secret-key=hush9"), ("b", r#"{'password': 'a\',hush'}"#), ("c", "token\u{1}hush")],
            b"",
        ),
        request(9999, 8, &[("Authorization", "Bearer hush")], br#"{"credentials":{"key":"hush"}}"#),
    ];
    for options in [&[][..], &["--json"]] {
        let (_, out, errors) = inspect(options, &input.concat());
        assert!(!out.contains("hush") && errors.is_empty(), "{out}");
        assert!(["alice", "visible", "bob", "***"].iter().all(|shown| out.contains(shown)), "{out}");
    }
}

#[test]
fn the_body_of_a_message_is_not_masked() {
    let header = SendHeader::new("g", "orders", 3);
    let body = r#"{"token":17,"हिन्दी":1}"#;
    let call = Call::<rocketmq_wire::protocol::send::SendMessage>::with_raw_body(&header, body.as_bytes());
    let frame = call.to_frame(&Format::default()).unwrap();
    assert_eq!(frames(frame.as_bytes()).0[0]["messages"][0]["body"], body);
    assert!(inspect(&[], frame.as_bytes()).1.contains("हिन्दी"));
}

#[test]
fn nothing_from_the_wire_steers_the_terminal() {
    let nasty = "\u{1B}[2J\u{7}\r\n\u{7F}\u{9B}\u{202E}\u{E0001}主题";
    let body = json!({nasty: nasty}).to_string();
    let input =
        with_reply(request(105, 1, &[("topic", nasty), (nasty, nasty)], b""), 0, nasty, body.as_bytes());
    for (options, lines) in [(&[][..], 10), (&["--json"], 2)] {
        let (_, out, _) = inspect(options, &input);
        assert!(out.chars().all(|it| matches!(it, ' '..='~' | '\n' | '主' | '题')), "{out:?}");
        assert!(out.lines().count() == lines && out.contains("主题"), "{out}");
    }
    assert_eq!(frames(&input).0[0]["fields"]["topic"], nasty);
}
