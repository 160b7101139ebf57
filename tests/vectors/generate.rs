//! Seeded inputs for the conformance ops: any value of the right Java type, with the edges favoured.
//!
//! `spec/conformance.md` lists what is left out, and why.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Map, Value, json};
use support::judge::schema;

const PIECES: [&str; 16] = [
    "a", "Z", "0", "-", " ", "\"", "\\", "/", "\n", "\u{7f}", "é", "订单", "\u{2028}", "😀", "{0:x}",
    "%RETRY%",
];

pub struct Generator(pub Rng);

impl Generator {
    pub fn frame(&mut self) -> Value {
        let fields = Map::from_iter(self.some(20, |it| (as_key(&it.text()), it.text().into())));
        json!({
            "encoding": self.pick(&["json", "binary"]),
            "code": self.number(16),
            "language": self.name_in("languages"),
            "version": self.number(16),
            "opaque": self.number(32),
            "flag": self.number(32),
            "remark": self.0.bool().then(|| self.text()),
            "fields": fields,
            "body": self.bytes(),
        })
    }

    pub fn header(&mut self) -> Value {
        let class = self.class_in("headers");
        json!({ "class": class, "fields": self.fields(class, is_current) })
    }

    /// Fields of a header, from among those that `is_wanted` lets through.
    pub fn fields(&mut self, class: &str, is_wanted: fn(&Value) -> bool) -> Map<String, Value> {
        let mut fields = Map::new();
        for (key, field) in schema()["headers"][class]["fields"].as_object().unwrap() {
            let kind = field["type"].as_str().unwrap();
            let is_read = kind != "List" && (class != "SendMessageRequestHeaderV2" || key.len() == 1);
            if is_read
                && is_wanted(field)
                && (field["notNull"] == true || key == "invokeTime" || self.0.bool())
            {
                // Both sides refuse other values of these.
                let value = match key.as_str() {
                    "commitOrRollback" => self.pick(&[8, 12]).to_string(),
                    "topicFilterType" => self.pick(&["SINGLE_TAG", "MULTI_TAG"]).to_string(),
                    "maxCount" => self.0.i32(1..).to_string(),
                    _ => self.value(kind, 0, is_wanted),
                };
                fields.insert(key.clone(), serde_json::from_str::<String>(&value).unwrap_or(value).into());
            }
        }
        fields
    }

    pub fn body(&mut self) -> Value {
        let class = self.class_in("bodies");
        json!({ "class": class, "text": self.value(class, 0, is_current) })
    }

    pub fn records(&mut self) -> Value {
        json!({ "messages": self.some(3, Self::record) })
    }

    pub fn batch(&mut self) -> Value {
        let item = |it: &mut Self| json!({ "flag": it.number(32), "properties": it.properties(), "body": it.bytes() });
        json!({ "messages": Vec::from_iter((0..self.0.u8(1..5)).map(|_| item(self))) })
    }

    /// A record that holds a batch, perhaps compressed, between two that do not.
    pub fn inner_batch(&mut self, batch: &Value) -> Value {
        let mut record = self.record();
        record["sysFlag"] = (record["sysFlag"].as_i64().unwrap() | self.pick(&[0xC0, 0x3C1])).into();
        record["body"] = batch.clone();
        json!({ "messages": [self.record(), record, self.record()] })
    }

    fn record(&mut self) -> Value {
        let born_v6 = self.0.bool();
        let stored_v6 = self.0.bool();
        let sys_flag = self.0.i32(0..8) << 1 | i32::from(born_v6) << 4 | i32::from(stored_v6) << 5;
        json!({
            "topic": self.text(),
            "queueId": self.number(32),
            "flag": self.number(32),
            "queueOffset": self.number(64),
            "commitLogOffset": self.number(64),
            "sysFlag": sys_flag,
            "bornTimestamp": self.number(64),
            "bornHost": self.host(born_v6),
            "storeTimestamp": self.number(64),
            "storeHost": self.host(stored_v6),
            "reconsumeTimes": self.number(32),
            "preparedTransactionOffset": self.number(64),
            "properties": self.properties(),
            "body": self.bytes(),
        })
    }

    fn properties(&mut self) -> Vec<[String; 2]> {
        (0..self.0.u8(..5)).map(|n| [format!("{}{n}", self.text()), self.text()]).collect()
    }

    pub fn route(&mut self) -> Value {
        let mut brokers = Vec::new();
        let mut queues = Vec::new();
        let mut order = Vec::new();
        for number in 0..self.0.u8(..5) {
            let name = format!("{}{number}", self.pick(&["b", "B", "～", "😀"]));
            let addresses =
                Map::from_iter(self.some(3, |it| (it.0.u8(..3).to_string(), it.host(false).into())));
            if self.0.u8(..8) > 0 {
                brokers.push(json!({ "brokerName": name, "cluster": "c", "brokerAddrs": addresses }));
            }
            let [read, write, perm] = [-1..4, -1..4, 0..16].map(|range| self.0.i32(range));
            queues.push(
                json!({ "brokerName": name, "readQueueNums": read, "writeQueueNums": write, "perm": perm }),
            );
            order.push(format!("{name}:{}", self.0.u8(..3)));
        }
        let order = (self.0.u8(..4) == 0).then(|| order.join(";"));
        let route = json!({ "brokerDatas": brokers, "queueDatas": queues, "orderTopicConf": order });
        json!({ "topic": "T", "route": route.to_string() })
    }

    /// The JSON text of a value of a type of the schema, with the members that `is_wanted` lets through.
    pub fn value(&mut self, kind: &str, depth: usize, is_wanted: fn(&Value) -> bool) -> String {
        let most = 3usize.saturating_sub(depth / 2);
        match (kind, kind.strip_suffix('>').and_then(|kind| kind.split_once('<'))) {
            ("String", _) => json!(self.text()).to_string(),
            ("boolean" | "Boolean", _) => self.0.bool().to_string(),
            ("int" | "Integer", _) => self.number(32).to_string(),
            ("long" | "Long" | "AtomicLong", _) => self.number(64).to_string(),
            ("double", _) => json!(self.number(32) as f64 / 1000.0).to_string(),
            // Base64 of 0x01, and of 0xff 0x80.
            ("BitSet", _) => json!(self.pick(&["AQ==", "/4A="])).to_string(),
            (_, Some(("Map", both))) => {
                let (key, value) = both.split_once(',').unwrap();
                let keys =
                    BTreeSet::from_iter(self.some(most, |it| as_key(&it.value(key, depth + 1, is_wanted))));
                let entries =
                    keys.iter().map(|key| format!("{key}:{}", self.value(value, depth + 1, is_wanted)));
                format!("{{{}}}", Vec::from_iter(entries).join(","))
            }
            (_, Some((_, item))) => {
                let items = BTreeSet::from_iter(self.some(most, |it| it.value(item, depth + 1, is_wanted)));
                format!("[{}]", Vec::from_iter(items).join(","))
            }
            _ => match schema()["enums"][kind].as_array() {
                Some(names) => self.pick(names).to_string(),
                None => self.object(kind, depth, is_wanted),
            },
        }
    }

    fn object(&mut self, class: &str, depth: usize, is_wanted: fn(&Value) -> bool) -> String {
        let members = schema()["bodies"][class]["members"].as_object().unwrap_or_else(|| panic!("{class}?"));
        let members = members.iter().filter(|(_, member)| is_wanted(member) && member["derived"] != true);
        let members = members.map(|(name, it)| {
            format!("\"{name}\":{}", self.value(it["type"].as_str().unwrap(), depth + 1, is_wanted))
        });
        format!("{{{}}}", Vec::from_iter(members).join(","))
    }

    fn some<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(..=most)).map(|_| make(self)).collect()
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        self.0.choice(choices).unwrap()
    }

    fn name_in(&mut self, table: &str) -> &'static str {
        self.0.choice(schema()[table].as_object().unwrap().keys()).unwrap()
    }

    fn class_in(&mut self, table: &str) -> &'static str {
        std::iter::repeat_with(|| self.name_in(table))
            .find(|class| is_current(&schema()[table][class]))
            .unwrap()
    }

    /// A signed number of so many bits.
    fn number(&mut self, bits: u32) -> i64 {
        let choices = [i64::MIN, i64::MAX, -1, 0, self.0.i64(..), self.0.i64(..) >> self.0.u32(..64)];
        self.pick(&choices) >> (64 - bits)
    }

    /// Never empty.
    fn text(&mut self) -> String {
        (0..self.0.usize(1..6)).map(|_| *self.pick(&PIECES)).collect()
    }

    fn bytes(&mut self) -> String {
        hex::encode(self.some(40, |it| it.0.u8(..)))
    }

    fn host(&mut self, is_v6: bool) -> String {
        let last = self.0.u8(1..);
        let port = self.0.u16(1..);
        if is_v6 { format!("[2001:db8::{last:x}]:{port}") } else { format!("192.0.2.{last}:{port}") }
    }
}

/// fastjson2 cannot read a key that has both an escape and a character outside the basic plane.
fn as_key(text: &str) -> String {
    text.replace('😀', "e")
}

/// Whether 5.5.0 has this class or member.
fn is_current(entry: &Value) -> bool {
    entry["releases"].as_array().is_none_or(|releases| releases.contains(&"5.5.0".into()))
}
