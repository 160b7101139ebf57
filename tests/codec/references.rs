//! `$ref`, which fastjson 1 writes for an object that it has written before.

use std::collections::BTreeMap;

use rocketmq_wire::json::{Error, MAX_DEPTH, MAX_EXPANSION, from_slice, to_vec};
use rocketmq_wire::protocol::routes::TopicRouteData;
use serde_json::{Value, json};

use crate::support::*;

fn to(path: &str) -> Value {
    json!({"$ref": path})
}

fn read(value: Value) -> Result<Value, Error> {
    from_slice(value.to_string().as_bytes())
}

#[test]
fn a_reference_stands_for_the_earlier_value() {
    let text = json!({"a": [0, {"m": {"k": 1}}], "b": to("$.a[1].m"), "c": [to("$.a[1]"), to("$.b")]});
    let expanded = json!({"a": [0, {"m": {"k": 1}}], "b": {"k": 1}, "c": [{"m": {"k": 1}}, {"k": 1}]});
    assert_eq!(from_slice(format!("{text:#}").as_bytes()).as_ref(), Ok(&expanded));
    assert_eq!(read(text), Ok(expanded));
}

#[test]
fn typed_bodies_follow_references() {
    let text = br#"{"brokerDatas":[{"brokerAddrs":{0:"a:1"}},
        {"brokerAddrs":{"$ref":"$.brokerDatas[0].brokerAddrs"}},{"$ref":"$.brokerDatas[0]"}]}"#;
    let route: TopicRouteData = from_slice(text).unwrap();
    assert_eq!(route.brokers[0].addresses.len(), 1);
    assert_eq!(route.brokers, vec![route.brokers[0].clone(); 3]);
}

#[test]
fn a_reference_must_name_a_whole_earlier_value() {
    for path in ["$.b", "$.b[0]", "$.c", "$.x", "$.a[1]", "$.a[-1]", "$.a[0", "$.a.x"] {
        assert_fails_with(read(json!({"a": [{}], "b": [to(path)], "c": {}})), &["$ref"]);
    }
}

/// What an admin program sends when it gives many topics one map of attributes.
#[test]
fn many_references_may_share_a_late_value() {
    let mut topics = vec![json!({"attributes": {"own": "1"}}); 1000];
    topics.push(json!({"attributes": {"shared": "1"}}));
    topics.extend(vec![json!({"attributes": to("$.topics[1000].attributes")}); 1000]);
    assert_eq!(read(json!({"topics": topics})).unwrap()["topics"][2000], topics[1000]);
}

#[test]
fn expansion_is_limited() {
    let copies = |count| {
        let mut list = vec![json!({"k": "x".repeat(MAX_EXPANSION / 16 - 100)})];
        list.extend(vec![to("$[0]"); count]);
        from_slice::<Vec<BTreeMap<&str, &str>>>(json!(list).to_string().as_bytes()).map(|list| list.len())
    };
    assert_eq!(copies(16), Ok(17));
    assert_fails_with(copies(17), &["$ref"]);
}

#[test]
fn references_to_references_count_towards_the_limit() {
    let mut levels = vec![json!(["x".repeat(10_000)])];
    levels.extend((0..20).map(|level| json!(vec![to(&format!("$[{level}]")); 4])));
    assert_fails_with(read(json!(levels)).map(drop), &["$ref"]);
}

#[test]
fn references_cannot_get_around_the_depth_limit() {
    let wrap = |inner| (0..MAX_DEPTH / 2).fold(inner, |inner, _| json!([inner]));
    assert_fails_with(read(json!([wrap(json!(1)), wrap(to("$[0]"))])), &["nest"]);
}

#[test]
fn other_objects_with_that_key_are_data() {
    for data in [to("no path"), json!({"$ref": "$.a", "b": 1}), json!({"$refs": "$.a"})] {
        assert_eq!(read(json!({"a": {}, "b": data})).unwrap()["b"], data);
    }
}

#[test]
fn data_is_never_written_as_a_reference() {
    let value = json!({"a": {"k": "v"}, "b": to("$.a")});
    assert_eq!(from_slice(&to_vec(&value).unwrap()), Ok(value));
}
