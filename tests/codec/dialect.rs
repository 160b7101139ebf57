//! fastjson's dialect: as serde_json where the two agree, and as Java where they do not.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use rocketmq_wire::json::{MAX_DEPTH, from_slice, to_vec, to_vec_standard};
use rocketmq_wire::protocol::MessageQueue;
use rocketmq_wire::protocol::routes::{QueueData, TopicRouteData};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::*;

/// Values without nulls, which the dialect leaves out. Their doubles are exact in decimal.
fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map_into(),
        any::<i64>().prop_map_into(),
        any::<u64>().prop_map_into(),
        any::<i32>().prop_map(|eighths| json!(f64::from(eighths) / 8.0)),
        text().prop_map_into(),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..5).prop_map_into(),
            btree_map(text(), inner, 0..5).prop_map(|map| json!(map))
        ]
    })
}

fn written(value: &impl Serialize) -> String {
    String::from_utf8(to_vec(value).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn plain_json_agrees_with_serde_json(value in value()) {
        prop_assert_eq!(&from_slice::<Value>(value.to_string().as_bytes())?, &value);
        prop_assert_eq!(&from_slice::<Value>(format!("{value:#}").as_bytes())?, &value);
        prop_assert_eq!(serde_json::from_slice::<Value>(&to_vec(&value)?)?, value);
    }

    #[test]
    fn integer_keys_are_bare_or_quoted(map in btree_map(any::<i64>(), text(), 1..5)) {
        let (bare, standard) = (to_vec(&map)?, to_vec_standard(&map)?);
        prop_assert_ne!(bare[1], b'"');
        prop_assert_eq!(&from_slice::<BTreeMap<_, _>>(&bare)?, &map);
        prop_assert_eq!(&from_slice::<BTreeMap<_, _>>(&standard)?, &map);
        prop_assert_eq!(serde_json::from_slice::<BTreeMap<_, _>>(&standard)?, map);
    }

    #[test]
    fn doubles_survive(number in prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL | prop::num::f64::NEGATIVE) {
        prop_assert_eq!(from_slice::<f64>(&to_vec(&number)?)?, number);
    }
}

#[test]
fn a_queue_as_a_key_is_an_object() {
    let text = r#"{{"brokerName":"b","queueId":1,"topic":"T"}:5}"#;
    let map = BTreeMap::from([(MessageQueue::new("T", "b", 1), 5)]);
    assert_eq!(written(&map), text);
    assert_eq!(from_slice(text.as_bytes()), Ok(map));
}

#[test]
fn null_is_as_if_absent() {
    assert_eq!(
        written(&json!({"a": null, "b": [null], "c": null, "d": 1, "e": null})),
        r#"{"b":[null],"d":1}"#
    );
    assert_eq!(from_slice(br#"{"a":null,"b":[null],"c":null}"#), Ok(json!({"b": [null]})));
    assert_eq!(from_slice(br#"{"brokerName":null,"perm":null}"#), Ok(QueueData::default()));
    assert_eq!(written(&[f64::NAN, f64::INFINITY]), "[null,null]");
}

#[test]
fn numbers_and_booleans_may_be_quoted() {
    assert_eq!(
        from_slice(br#"["9007199254740993","true","1.5E-7",3]"#),
        Ok(((1_i64 << 53) + 1, true, 1.5e-7, 3.0))
    );
}

#[test]
fn unknown_members_may_hold_any_key() {
    assert_eq!(from_slice(br#"{"x":{0:{{"a":"}"}:[-1]}}}"#), Ok(QueueData::default()));
}

#[test]
fn derived_types_are_written_as_serde_json_writes_them() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        Unit,
        Newtype(char),
        Tuple(u8, i128),
        Struct { bytes: Vec<u8> },
    }
    let shapes =
        vec![Shape::Unit, Shape::Newtype('é'), Shape::Tuple(1, -2), Shape::Struct { bytes: vec![1] }];
    let text = serde_json::to_string(&shapes).unwrap();
    assert_eq!(written(&shapes), text);
    assert_eq!(from_slice(text.as_bytes()), Ok(shapes));
}

#[test]
fn text_without_escapes_is_borrowed() {
    assert_eq!(from_slice(br#"["a"]"#), Ok(["a"]));
}

#[test]
fn depth_is_limited_in_lists_values_and_keys() {
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}"), ("{", ":1}")] {
        let nested = |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(from_slice(nested(MAX_DEPTH).as_bytes()), Ok(IgnoredAny));
        assert_fails_with(from_slice::<IgnoredAny>(nested(MAX_DEPTH + 1).as_bytes()), &["nest"]);
    }
    let lists = |depth| ["[", "]"].map(|bracket| bracket.repeat(depth)).concat();
    assert_eq!(from_slice::<Value>(lists(MAX_DEPTH).as_bytes()).unwrap().to_string(), lists(MAX_DEPTH));
    assert_fails_with(from_slice::<Value>(lists(MAX_DEPTH + 1).as_bytes()), &["nest"]);
}

#[test]
fn broken_text_is_refused() {
    for text in
        ["", " ", "{} x", "[1 x]", "[1:2]", r#"{"a"}"#, r#"{"a":}"#, r#""\q""#, r#""a"#, "nul", "-", "[1}"]
    {
        assert!(from_slice::<Value>(text.as_bytes()).is_err(), "{text}");
        assert!(from_slice::<IgnoredAny>(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn an_error_names_the_cause_the_member_and_the_byte() {
    for (text, words) in [
        (r#"{"queueDatas":[{"readQueueNums":2147483648}]}"#, ["32 bits", "readQueueNums", "byte"]),
        (r#"{"queueDatas":[{"perm":"rw"}]}"#, ["integer", "perm", "byte"]),
        (r#"{"brokerDatas":[{"brokerAddrs":{"master":"a:1"}}]}"#, ["master", "brokerAddrs", "byte"]),
    ] {
        assert_fails_with(from_slice::<TopicRouteData>(text.as_bytes()), &words);
    }
    assert_eq!(from_slice::<Value>(b"[1,2] x").unwrap_err().offset(), Some(6));
}

#[test]
fn a_word_or_too_large_a_number_for_an_integer_is_named_as_such() {
    for value in ["six", "6x", "1e10", "3000000000.0", "1e99999999999", r#""5L""#, "-", "{}", "[5,6]"] {
        let text = format!(r#"{{"queueDatas":[{{"perm":{value}}}]}}"#);
        assert_fails_with(from_slice::<TopicRouteData>(text.as_bytes()), &["integer", "perm"]);
    }
}

#[test]
fn a_double_is_neither_out_of_range_nor_a_word() {
    for text in ["1e999", r#""inf""#, r#""nan""#] {
        assert_fails_with(from_slice::<f64>(text.as_bytes()), &[text.trim_matches('"')]);
    }
}

#[test]
fn an_error_has_its_cause_in_its_message_and_not_as_a_source_too() {
    use std::error::Error;

    use rocketmq_wire::compress::Compression;
    use rocketmq_wire::frame::EncodeError;
    use rocketmq_wire::protocol::ReadError;

    fn check<C: Error, E: Error + From<C>>(cause: C) {
        let words = cause.to_string();
        let error = E::from(cause);
        assert!(error.to_string().ends_with(&words), "{error}");
        assert!(error.source().is_none(), "{error}");
    }
    let bad_json = from_slice::<i32>(b"{").unwrap_err();
    let bad_zlib = Compression::Zlib.decompress(b"junk", 100).unwrap_err();
    check::<_, ReadError>(bad_json.clone());
    check::<_, ReadError>(bad_zlib.clone());
    check::<_, EncodeError>(bad_json);
    check::<_, EncodeError>(bad_zlib);
}
