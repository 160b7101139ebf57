//! A small world of brokers and topics, and its requests, spelled out as on the wire.

use rocketmq_wire::code::{RequestCode, Version};
use rocketmq_wire::frame::{Envelope, Format, Frame};
use rocketmq_wire::message::checksum;
use rocketmq_wire::protocol::registration::RegisterBrokerBody;
use serde_json::{Value, json};

/// The lists of unit topics go by a topic's first group. With these names, Java's hash order is the alphabet's.
pub const GROUPS: [&str; 3] = ["a", "b", "c"];
pub const TOPICS: [&str; 4] = ["orders", "events", STATIC_TOPIC, "rmq_sys_SYNC_BROKER_MEMBER_a"];
const STATIC_TOPIC: &str = "static";

pub fn cluster_of(group: &str) -> &'static str {
    if group == "c" { "west" } else { "east" }
}

/// Nobody connects to these.
pub fn addresses_of(group: &str) -> [&'static str; 3] {
    match group {
        "a" => ["127.0.0.1:11", "127.0.0.1:12", "127.0.0.1:13"],
        "b" => ["127.0.0.1:21", "127.0.0.1:22", "127.0.0.1:23"],
        _ => ["127.0.0.1:31", "127.0.0.1:32", "127.0.0.1:33"],
    }
}

pub fn request(code: i32, fields: &[(&str, &str)]) -> Frame {
    request_with(code, Version::V5_5_0, fields, &[])
}

pub fn request_with(code: i32, version: Version, fields: &[(&str, &str)], body: &[u8]) -> Frame {
    let envelope = Envelope::request(RequestCode(code), Format::default().version(version));
    fields
        .iter()
        .fold(envelope, |envelope, &(key, value)| envelope.field(key, value))
        .to_frame(&(), body)
        .unwrap()
}

pub fn route(topic: &str) -> Frame {
    request(105, &[("topic", topic)])
}

/// The fields that name a broker. Only a registration's id counts.
pub fn naming<'a>(group: &'a str, address: &'a str, id: &'a str) -> Vec<(&'a str, &'a str)> {
    vec![("clusterName", cluster_of(group)), ("brokerName", group), ("brokerAddr", address), ("brokerId", id)]
}

pub fn unregister(group: &str, address: &str) -> Frame {
    request(104, &naming(group, address, "0"))
}

pub fn query_version(group: &str, address: &str, version: &Value) -> Frame {
    request_with(322, Version::V5_5_0, &naming(group, address, "0"), version.to_string().as_bytes())
}

#[derive(Clone, Copy, Debug)]
pub struct Topic {
    pub name: &'static str,
    /// Is sent as the number of read queues and as the mapping's epoch, so a route shows which revision it has.
    pub revision: u64,
    pub perm: u8,
    pub flags: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crc {
    Right,
    Wrong,
    Absent,
}

#[derive(Clone, Debug)]
pub struct Registration {
    pub group: &'static str,
    pub address: &'static str,
    pub id: u8,
    pub release: Version,
    pub counter: u64,
    pub state_version: u8,
    pub topics: Vec<Topic>,
    pub zone: Option<&'static str>,
    pub acting_master: Option<bool>,
    pub filter_servers: &'static [&'static str],
    pub compressed: bool,
    pub crc: Crc,
}

impl Registration {
    pub fn new(group: &'static str, address: &'static str, id: u8) -> Self {
        Self {
            group,
            address,
            id,
            release: Version::V5_5_0,
            counter: 0,
            state_version: 0,
            topics: Vec::new(),
            zone: None,
            acting_master: None,
            filter_servers: &[],
            compressed: false,
            crc: Crc::Right,
        }
    }

    pub fn data_version(&self) -> Value {
        json!({"counter": self.counter, "stateVersion": self.state_version, "timestamp": 1_700_000_000_000_u64})
    }

    pub fn to_frame(&self) -> Frame {
        let body = self.body();
        let crc = match self.crc {
            Crc::Right => checksum(&body),
            Crc::Wrong => checksum(&body) ^ 1,
            Crc::Absent => 0,
        };
        let id = self.id.to_string();
        let crc = crc.to_string();
        let compressed = self.compressed.to_string();
        let ha_address = format!("{}0", self.address);
        let acts = self.acting_master.map(|acts| acts.to_string());
        let mut fields = naming(self.group, self.address, &id);
        fields.extend([("haServerAddr", &*ha_address), ("bodyCrc32", &crc), ("compressed", &compressed)]);
        fields.extend(self.zone.map(|zone| ("__ZONE_NAME", zone)));
        fields.extend(acts.as_deref().map(|acts| ("enableActingMaster", acts)));
        request_with(103, self.release, &fields, &body)
    }

    fn body(&self) -> Vec<u8> {
        let configs = self.topics.iter().map(|&Topic { name, revision, perm, flags }| {
            let config = json!({
                "topicName": name, "readQueueNums": revision, "writeQueueNums": revision % 5,
                "perm": perm, "topicSysFlag": flags,
            });
            (name, config)
        });
        let mappings = self.topics.iter().filter(|topic| topic.name == STATIC_TOPIC).map(|topic| {
            let mapping = json!({
                "topic": topic.name, "bname": self.group, "epoch": topic.revision,
                "totalQueues": 4, "currIdMap": {"0": 1, "3": 0},
            });
            (topic.name, mapping)
        });
        let plain = json!({
            "filterServerList": self.filter_servers,
            "topicConfigSerializeWrapper": {
                "dataVersion": self.data_version(),
                "topicConfigTable": Value::from_iter(configs),
                "topicQueueMappingInfoMap": Value::from_iter(mappings),
            },
        });
        let plain = plain.to_string().into_bytes();
        if !self.compressed {
            return plain;
        }
        let body: RegisterBrokerBody = rocketmq_wire::json::from_slice(&plain).unwrap();
        body.to_compressed(self.release).unwrap()
    }
}
