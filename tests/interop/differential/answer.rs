//! A reply without what is free to differ: its remark, and the order of members and lists.

use std::collections::BTreeMap;

use rocketmq_wire::frame::Frame;
use serde_json::{Value, json};
use support::judge::dialect::{self, Node};

/// Marks a key that had no quotes.
const BARE: &str = "bare ";

pub const MAPPINGS: &str = "topicQueueMappingByBroker";

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub code: i32,
    pub fields: BTreeMap<String, String>,
    /// Null if there is none, and a string if it is not JSON.
    pub body: Value,
}

impl Answer {
    pub fn of(reply: &Frame) -> Self {
        let fields = reply.fields().into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        let body = match str::from_utf8(reply.body()).unwrap() {
            "" => Value::Null,
            text => dialect::parse(text).map_or_else(|_| json!(text), sorted),
        };
        Self { code: reply.code(), fields, body }
    }

    /// A route's number of read queues on a group.
    pub fn read_queues(&self, group: &str) -> Option<u64> {
        let entry = self.body["queueDatas"].as_array()?.iter().find(|entry| entry["brokerName"] == group)?;
        entry["readQueueNums"].as_u64()
    }

    /// The epoch of a route's static mapping on a group.
    pub fn epoch(&self, group: &str) -> Option<u64> {
        self.body[MAPPINGS][group]["epoch"].as_u64()
    }

    pub fn remove_mapping(&mut self, group: &str) {
        let mappings = self.body[MAPPINGS].as_object_mut().unwrap();
        mappings.remove(group);
        if mappings.is_empty() {
            self.body.as_object_mut().unwrap().remove(MAPPINGS);
        }
    }

    /// Says whether there was a key to quote.
    pub fn quote_keys(&mut self) -> bool {
        let text = self.body.to_string();
        self.body = serde_json::from_str(&text.replace(BARE, "")).unwrap();
        text.contains(BARE)
    }
}

fn sorted(node: Node) -> Value {
    match node {
        Node::List(items) => {
            let mut items = Vec::from_iter(items.into_iter().map(sorted));
            items.sort_by_cached_key(|item| (item["brokerName"].to_string(), item.to_string()));
            json!(items)
        }
        Node::Object(members) => Value::from_iter(members.into_iter().map(|(key, value)| match key {
            Node::Text(key) => (key, sorted(value)),
            bare => (format!("{BARE}{bare}"), sorted(value)),
        })),
        scalar => serde_json::from_str(&scalar.to_string()).unwrap(),
    }
}
