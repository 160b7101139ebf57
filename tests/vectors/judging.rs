//! The judge passes what is right, and fails each kind of damage for the right reason.

use std::io::Write;
use std::panic::catch_unwind;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};
use support::judge::verdict::{Verdict, bytes};
use support::judge::{check, inflate, must_fail, op, run, schema, vectors};

/// An exchange has no `out`: the answer is its input.
fn expected(vector: &Value) -> Result<Value, String> {
    if must_fail(vector).unwrap() {
        return Err("refused".into());
    }
    Ok(vector.get("out").unwrap_or(&vector["in"]).clone())
}

#[track_caller]
fn assert_fails(verdict: Verdict, reason: &str) {
    let fault = verdict.expect_err(reason);
    assert!(fault.contains(reason), "{fault:?} does not say {reason:?}");
}

/// Judges `got` as the answer to a made-up vector.
fn judge(op: &str, given: Value, want: Value, got: Value) -> Verdict {
    check(&json!({ "op": op, "in": given, "out": want }), Ok(got))
}

fn deflate(data: &[u8], level: u32) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

fn block(data: impl AsRef<[u8]>) -> Vec<u8> {
    [&(data.as_ref().len() as u32).to_be_bytes(), data.as_ref()].concat()
}

fn frame(encoding: u8, header: impl AsRef<[u8]>, body: &[u8]) -> String {
    let mut header = block(header);
    header[0] = encoding;
    hex::encode(block([&header, body].concat()))
}

#[test]
fn every_vector_is_loaded() {
    assert_eq!(vectors("").len(), 3587);
    assert_eq!(vectors("exchange.").len(), 2272);
    assert_eq!(schema()["requestCodes"]["GET_ROUTEINFO_BY_TOPIC"], 105);
}

#[test]
fn expected_answers_pass() {
    let mut answers = vectors("").into_iter().map(expected);
    assert_eq!(run("", |_, _| answers.next().unwrap()), vectors("").len());
}

#[test]
fn an_error_and_an_output_never_stand_for_each_other() {
    for vector in vectors("") {
        match expected(vector) {
            Ok(_) => assert_fails(check(vector, Err("refused".into())), "want an output"),
            Err(_) => assert_fails(check(vector, Ok(vector["in"].clone())), "want an error"),
        }
    }
}

#[test]
fn every_member_of_every_answer_counts() {
    for vector in vectors("") {
        let Ok(Value::Object(right)) = expected(vector) else { continue };
        for (key, value) in &right {
            let mut without = right.clone();
            let mut changed = right.clone();
            without.remove(key);
            changed[key] = value.as_str().map_or(json!([value]), |text| json!(format!("00{text}")));
            for damaged in [without, changed] {
                assert!(
                    check(vector, Ok(damaged.into())).is_err(),
                    "{} {}: {key}",
                    op(vector),
                    vector["name"]
                );
            }
        }
    }
}

#[test]
fn run_lists_what_failed() {
    let report = |prefix, testee: fn(&str, &Value) -> Result<Value, String>| {
        *catch_unwind(|| run(prefix, testee)).unwrap_err().downcast::<String>().unwrap()
    };
    let wrong = report("queue.", |_, _| Ok(json!({ "index": -1 })));
    assert!(wrong.contains("FAIL queue.by_hash \"long/31\"\n     out.index: want 0, got -1"), "{wrong}");
    // A panic is no refusal, even where the vector wants an error.
    assert!(report("message_id.", |_, _| panic!("broken")).starts_with("12 of 12 failed"));
    assert!(report("no.such.op", |_, _| Ok(Value::Null)).starts_with("no vector"));
}

#[test]
fn plain_outputs_are_exact() {
    let plain = |got| judge("allocate", json!({}), json!({ "a": [1, i64::MAX], "b": null }), got);
    plain(json!({ "b": null, "a": [1, i64::MAX] })).unwrap();
    for one in [json!(1.0), json!("1"), json!(true)] {
        assert_fails(plain(json!({ "a": [one, i64::MAX], "b": null })), "out.a[0]: want 1");
    }
    assert_fails(plain(json!({ "a": [1, i64::MAX - 1], "b": null })), "out.a[1]");
    assert_fails(plain(json!({ "a": [i64::MAX, 1], "b": null })), "out.a[0]");
    assert_fails(plain(json!({ "a": [1], "b": null })), "out.a:");
    assert_fails(plain(json!({ "a": [1, i64::MAX] })), "out.b");
    assert_fails(plain(json!({ "a": [1, i64::MAX], "b": null, "c": null })), "out.c");
}

#[test]
fn header_fields_may_differ_only_by_defaults() {
    let header = |want: Value, got: Value| {
        let given = json!({ "class": "CreateTopicRequestHeader" });
        judge("header.roundtrip", given, json!({ "fields": want }), json!({ "fields": got }))
    };
    header(json!({ "order": "false" }), json!({})).unwrap();
    header(json!({}), json!({ "order": "false" })).unwrap();
    assert_fails(header(json!({ "order": "true" }), json!({})), "fields.order");
    assert_fails(header(json!({}), json!({ "perm": "0" })), "fields.perm");
    assert_fails(header(json!({ "perm": "6" }), json!({ "perm": 6 })), "fields.perm");
}

fn body(class: &str, want: &str, got: &str) -> Verdict {
    judge("body.roundtrip", json!({ "class": class }), json!({ "text": want }), json!({ "text": got }))
}

#[test]
fn bodies_that_java_reads_alike_pass() {
    for (class, want, got) in [
        ("Map<Long,String>", r#"{0:"a",-1:"b",2:null}"#, r#"{"-1":"b",	"0":"\u0061"}"#),
        ("Map<MessageQueue,Long>", r#"{{"queueId":0,"topic":"T"}:5}"#, r#"{{"topic":"T"}:"5"}"#),
        ("Set<Long>", "[1,2]", r#"["2",1]"#),
        ("List<double>", "[3.0,null,1.0E21,0.1]", "[3,0,1e21,0.1000000000000001]"),
        ("BatchAck", r#"{"b":"AQ=="}"#, r#"{"b":"AQA="}"#),
        ("TopicConfig", r#"{"perm":6}"#, r#"{"readQueueNums":16,"topicName":""}"#),
        ("TopicRouteData", "{}", r#"{"queueDatas":[],"filterServerTable":{}}"#),
        ("DataVersion", "{}", r#"{"timestamp":5}"#),
        ("QueueTimeSpan", r#"{"minTimeStampStr":"noon"}"#, "{}"),
        ("", r#"{"a.b":[0,[1]],"c":{"$ref":"$.a\\.b[1]"}}"#, r#"{"a.b":[0,[1]],"c":[1],"d":0}"#),
    ] {
        assert_eq!(body(class, want, got), Ok(()), "{got}");
    }
}

#[test]
fn damaged_bodies_fail() {
    for (class, want, got, reason) in [
        ("Map<Long,String>", r#"{0:"a"}"#, "{}", "$.0: want \"a\", got no such key"),
        ("Map<Long,String>", "{}", r#"{0:""}"#, "$.0: want no such key"),
        ("Map<Long,String>", r#"{0:"a"}"#, r#"{0:"a","0":"a"}"#, "no repeated key"),
        ("Map<Long,String>", r#"{0:"1"}"#, "{0:1}", "$.0"),
        ("Map<MessageQueue,Long>", r#"{{"queueId":1}:5}"#, r#"{{"queueId":2}:5}"#, "no such key"),
        ("List<long>", "[1,2]", "[2,1]", "$[0]"),
        ("List<long>", "[1,2]", "[1]", "$ length"),
        ("List<long>", "[1]", "[true]", "$[0]"),
        ("List<long>", "[9007199254740993]", "[9007199254740993.0]", "$[0]"),
        ("Set<Long>", "[1,1,2]", "[1,2,2]", "$[*]"),
        ("List<double>", "[0.1]", "[0.10000000000001]", "$[0]"),
        ("List<double>", "[0.1]", "[1e999]", "$[0]"),
        ("List<double>", "[0.1]", r#"["0.1"]"#, "$[0]"),
        ("BatchAck", r#"{"b":"AQ=="}"#, r#"{"b":"AAE="}"#, "$.b"),
        ("TopicConfig", r#"{"perm":4}"#, "{}", "$.perm: want 4, got 6"),
        ("TopicConfig", "{}", r#"{"perm":0}"#, "$.perm: want 6, got 0"),
        ("TopicConfig", "{}", r#"{"perm":null}"#, "$.perm"),
        ("TopicConfig", "{}", r#"{"colour":null}"#, "only members of the class"),
        ("TopicConfig", r#"{"topicName":""}"#, "{}", "$.topicName"),
        ("TopicRouteData", "{}", r#"{"orderTopicConf":""}"#, "$.orderTopicConf"),
        ("DataVersion", r#"{"timestamp":4}"#, r#"{"timestamp":5}"#, "$.timestamp"),
        ("", r#"{"a":0}"#, "{}", "$.a"),
        ("", "{}", r#"{"a":1}"#, "$.a"),
        ("", "{}", r#"{"a":{"$ref":"$.b"}}"#, "a $ref to a value"),
        ("", "{}", r#"{"a":[{"$ref":"$.a"}]}"#, "a $ref that ends"),
    ] {
        assert_fails(body(class, want, got), reason);
    }
    for text in
        ["", "[1", "[1,]", "[,1]", "[1 1]", "[01]", "[1.]", "[+1]", "[1]]", "{1}", "{a:1}", "[\"\n\"]"]
    {
        assert_fails(body("", "[1]", text), "JSON");
    }
}

const HEADER: &str = r#"{"code":17,"language":"GO","version":1,"opaque":2,"flag":0,"extFields":{"a":"1"}}"#;

fn encoded(want: &str, got: &str) -> Verdict {
    judge("frame.encode", json!({}), json!({ "frame": want }), json!({ "frame": got }))
}

#[test]
fn json_frames_are_complete_and_standard() {
    let want = frame(0, HEADER, b"x");
    let edited = |from, to| encoded(&want, &frame(0, HEADER.replace(from, to), b"x"));
    edited(r#""code":17,"language":"GO""#, r#""language":"GO","remark":"","code":17"#).unwrap();
    for (from, to, reason) in [
        (r#""flag":0,"#, "", "frame.flag"),
        (r#""flag":0"#, r#""flag":0,"remark":"r""#, "frame.remark"),
        ("17", "\"17\"", "frame.code"),
        ("GO", "JAVA", "frame.language"),
        (r#""1""#, "1", "frame.fields.a"),
        (r#""a""#, "7", "standard JSON"),
    ] {
        assert_fails(edited(from, to), reason);
    }
    assert_fails(encoded(&want, &frame(0, HEADER, b"y")), "frame.body");
    assert_fails(encoded(&want, &frame(2, HEADER, b"x")), "encoding");
    assert_fails(encoded(&want, &format!("{want}00")), "frame length");
}

#[test]
fn every_byte_of_a_binary_frame_counts() {
    let header =
        |fields: &[u8]| [&b"\0\x11\x09\0\x01\0\0\0\x02\0\0\0\0"[..], &block("r"), &block(fields)].concat();
    let right = header(b"\0\x01a\0\0\0\x011\0\x01b\0\0\0\x012");
    let want = frame(1, &right, b"");
    encoded(&want, &frame(1, header(b"\0\x01b\0\0\0\x012\0\x01a\0\0\0\x011"), b"")).unwrap();
    assert_fails(encoded(&want, &frame(1, [&right[..], &[0]].concat(), b"")), "spare bytes");
    for at in 0..right.len() {
        let mut damaged = right.clone();
        damaged[at] ^= 0x40;
        assert!(encoded(&want, &frame(1, damaged, b"")).is_err(), "byte {at}");
    }
}

fn exchange(want: String, got: String) -> Verdict {
    let [given, got] = [want, got].map(|frame| json!({ "request": frame, "response": null }));
    judge("exchange.roundtrip", given, Value::Null, got)
}

#[test]
fn exchanges_keep_their_fields() {
    let fields = |want, got| {
        let request = |fields| frame(0, HEADER.replace(r#""a":"1""#, fields), b"");
        exchange(request(want), request(got))
    };
    fields("", r#""order":"false","perm":"0""#).unwrap();
    fields(r#""perm":6"#, r#""perm":"6""#).unwrap();
    assert_fails(fields(r#""order":"false""#, ""), "request.fields.order");
    assert_fails(fields(r#""Signature":"s""#, ""), "request.fields.Signature");
    assert_fails(fields("", r#""order":"0""#), "request.fields.order");
    assert_fails(fields("", r#""perm":"6""#), "request.fields.perm");
    assert_fails(exchange(frame(0, HEADER, b""), frame(0, HEADER.replace('2', "3"), b"")), "request.opaque");
}

#[test]
fn exchanges_keep_their_bodies() {
    let bodies = |code: &str, want: &[u8], got: &[u8]| {
        let header = HEADER.replace("17", code);
        exchange(frame(0, &header, want), frame(0, &header, got))
    };
    // A heartbeat (34) has a class; a message (10) is bytes, whatever it looks like.
    bodies("34", br#"{"clientID":"c","unknown":1}"#, br#"{ "clientID": "c" }"#).unwrap();
    assert_fails(bodies("34", br#"{"clientID":"c"}"#, b"{}"), "request.body.clientID");
    assert_fails(bodies("10", b"{}", b"{ }"), "request.body");
    let zlib = deflate(b"text", 9);
    bodies("10", &zlib, &deflate(b"text", 0)).unwrap();
    assert_fails(bodies("10", &zlib, &deflate(b"test", 9)), "request.body");
    assert_fails(bodies("10", &zlib, &zlib[..zlib.len() - 1]), "zlib");
}

#[test]
fn records_are_exact_but_for_compression() {
    let record = |flags: u32, body: &[u8]| {
        let crc = crc32fast::hash(body) & 0x7fff_ffff;
        let parts: [&[u8]; 8] = [
            &[0; 4],
            &[1; 4],
            &crc.to_be_bytes(),
            &[2; 24],
            &flags.to_be_bytes(),
            &[3; 56],
            &block(body),
            b"\x01T\0\0",
        ];
        let mut record = parts.concat();
        record[3] = record.len() as u8;
        record
    };
    let records = |want: &[u8], got: &[u8]| {
        let [want, got] = [want, got].map(|data| json!({ "data": hex::encode(data) }));
        judge("messages.encode", json!({}), want, got)
    };
    let zipped = record(0x11, &deflate(b"text", 9));
    records(&zipped, &record(0x11, &deflate(b"text", 0))).unwrap();
    assert_fails(records(&zipped, &record(0x11, &deflate(b"test", 9))), "records[0].body");
    assert_fails(records(&zipped, &record(0x11, b"text")), "zlib");
    assert_fails(records(&zipped, &zipped.repeat(2)), "records:");
    let plain = record(0x20, b"text");
    records(&plain, &plain).unwrap();
    for at in 0..plain.len() {
        let mut damaged = plain.clone();
        damaged[at] ^= 0x40;
        assert!(records(&plain, &damaged).is_err(), "byte {at}");
    }
}

#[test]
fn registrations_are_compared_inflated() {
    let registration = |topics: &[&str], mappings: Option<&[&str]>| {
        let section = |texts: &[&str]| {
            (texts.len() as u32).to_be_bytes().into_iter().chain(texts.iter().flat_map(block)).collect()
        };
        let parts = [block("{}"), section(topics), block("[]"), mappings.map_or(Vec::new(), section)];
        json!({ "data": hex::encode(deflate(&parts.concat(), 6)) })
    };
    let a = "A 1 2 6 SINGLE_TAG";
    let b = r#"B 1 2 6 SINGLE_TAG {"k":"v w"}"#;
    let mapping = r#"{"topic":"A"}"#;
    let against = |got| judge("register.encode", json!({}), registration(&[a, b], Some(&[mapping])), got);
    against(registration(&[b, "A 1 2 6 SINGLE_TAG {}"], Some(&[mapping]))).unwrap();
    assert_fails(against(registration(&[a, b], None)), "a mapping section");
    assert_fails(against(registration(&[a, b], Some(&[]))), "topicQueueMappingInfoMap.A");
    for (topics, reason) in [
        (&[a][..], "topicConfigTable.B"),
        (&[a, b, b], "no repeated key"),
        (&["A 2 1 6 SINGLE_TAG", b], "A.readQueueNums"),
        (&[a, "B 1 2 6 SINGLE_TAG"], "B.attributes.k"),
        (&["A 1 2 6", b], "five words"),
    ] {
        assert_fails(against(registration(topics, Some(&[mapping]))), reason);
    }
    for vector in vectors("register.encode") {
        let plain = inflate(&bytes(&vector["out"], "data").unwrap()).unwrap();
        check(vector, Ok(json!({ "data": hex::encode(deflate(&plain, 0)) }))).unwrap();
    }
}
