//! Any bytes as fastjson's dialect.

use std::collections::BTreeMap;
use std::fmt::Debug;

use rocketmq_wire::json::{self, MAX_DEPTH};
use rocketmq_wire::protocol::MessageQueue;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

pub fn check(data: &[u8]) {
    round_trip::<BTreeMap<String, BTreeMap<MessageQueue, i64>>>(data);
    round_trip::<BTreeMap<String, BTreeMap<i32, i64>>>(data);

    let value = round_trip::<Value>(data);
    if let Some(value) = &value {
        assert_eq!(&serde_json::from_slice::<Value>(&json::to_vec(value).unwrap()).unwrap(), value);
    }
    let skipped = json::from_slice::<IgnoredAny>(data);
    if let Some(reference) = plain_json(data) {
        assert_eq!(value.map(normalized), Some(normalized(reference)));
        skipped.unwrap();
    }
}

fn round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(data: &[u8]) -> Option<T> {
    let value = json::from_slice(data).ok()?;
    assert_eq!(json::from_slice::<T>(&json::to_vec(&value).unwrap()).as_ref(), Ok(&value));
    Some(value)
}

/// What serde_json reads, if the text has nothing that the dialect takes differently.
fn plain_json(data: &[u8]) -> Option<Value> {
    let text = str::from_utf8(data).ok()?;
    let plain =
        !text.contains("null") && !text.contains("$ref") && text.matches(['[', '{']).count() <= MAX_DEPTH;
    serde_json::from_str(text).ok().filter(|_| plain)
}

/// serde_json reads `-0` as a double, and Java as an integer.
fn normalized(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(normalized).collect(),
        Value::Object(members) => members.into_iter().map(|(key, value)| (key, normalized(value))).collect(),
        number if number.as_f64() == Some(0.0) => 0.into(),
        other => other,
    }
}
