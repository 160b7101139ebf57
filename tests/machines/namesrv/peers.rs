//! Brokers and tools as a name server sees them. Codes and keys are spelt as on the wire.

use rocketmq_wire::code::{RequestCode, Version};
use rocketmq_wire::frame::{Envelope, Format, Frame};
use rocketmq_wire::json;
use rocketmq_wire::machine::{ConnId, Time};
use rocketmq_wire::namesrv::registry::{self, Departure, KvStore};
use rocketmq_wire::namesrv::{Config, Event, NameServer};
use rocketmq_wire::protocol::routes::{ClusterInfo, TopicList, TopicRouteData};
use serde_json::{Value, json};

use crate::rig::{Rig, address};

pub type Server = Rig<NameServer>;

pub fn server() -> Server {
    server_with(registry::Config::default())
}

pub fn server_with(registry: registry::Config) -> Server {
    start(Config::default().registry(registry), KvStore::default())
}

pub fn start(config: Config, kv: KvStore) -> Server {
    Rig::new(NameServer::new(config, kv, Time::ZERO).unwrap())
}

/// A request, and the host that sends it.
#[derive(Clone)]
pub struct Ask {
    host: &'static str,
    pub envelope: Envelope<'static>,
    pub body: Vec<u8>,
}

pub fn ask(code: i32, fields: &[(&'static str, &str)]) -> Ask {
    let envelope = Envelope::request(RequestCode(code), Format::default());
    fields
        .iter()
        .fold(Ask { host: "tool", envelope, body: Vec::new() }, |ask, (key, value)| ask.with(key, value))
}

pub fn lookup(topic: &str) -> Ask {
    ask(105, &[("topic", topic)])
}

impl Ask {
    pub fn with(self, key: &'static str, value: impl ToString) -> Self {
        let mut ask = self.without(key);
        ask.envelope.extra.push((key.into(), value.to_string().into()));
        ask
    }

    pub fn without(mut self, key: &str) -> Self {
        self.envelope.extra.retain(|(other, _)| other != key);
        self
    }

    pub fn version(mut self, version: i32) -> Self {
        self.envelope.format = self.envelope.format.version(Version(version));
        self
    }

    pub fn body(self, body: impl ToString) -> Self {
        Self { body: body.to_string().into(), ..self }
    }

    pub fn over(self, host: &'static str) -> Self {
        Self { host, ..self }
    }

    pub fn frame(&self) -> Frame {
        self.envelope.to_frame(&(), &self.body).unwrap()
    }
}

/// A broker of the cluster `C`: its group, its id, and its host, which is also its address.
#[derive(Clone, Copy)]
pub struct Broker(pub &'static str, pub i64, pub &'static str);

pub const A0: Broker = Broker("a", 0, "a0");
pub const A1: Broker = Broker("a", 1, "a1");
pub const B0: Broker = Broker("b", 0, "b0");

impl Broker {
    pub fn says(self, code: i32) -> Ask {
        let Self(name, id, host) = self;
        ask(code, &[("clusterName", "C"), ("brokerName", name), ("brokerAddr", host)])
            .with("brokerId", id)
            .over(host)
    }

    /// Registers the topics `T` and `U`.
    pub fn joins(self) -> Ask {
        self.registers(topics(1, &["T", "U"]))
    }

    pub fn registers(self, configs: Value) -> Ask {
        let body = json!({"topicConfigSerializeWrapper": configs});
        self.says(103).with("haServerAddr", format!("{}-ha", self.2)).body(body)
    }
}

/// Topics with Java's defaults, 16 queues and perm 6, under a data version.
pub fn topics(counter: i64, names: &[&str]) -> Value {
    let table = Value::from_iter(names.iter().map(|name| (*name, json!({"topicName": name}))));
    json!({"dataVersion": version(counter), "topicConfigTable": table})
}

pub fn version(counter: i64) -> Value {
    json!({"counter": counter, "stateVersion": 0, "timestamp": 5})
}

pub fn text(reply: &Frame) -> &str {
    str::from_utf8(reply.body()).unwrap()
}

impl Server {
    /// The open connection of a host, which connects if it has none.
    pub fn join(&mut self, host: &str) -> ConnId {
        if self.spans(host).last().is_none_or(|(_, ended)| ended.is_some()) {
            let conn = self.machine.accept(self.now(), address(host)).unwrap();
            self.adopt(conn, host);
        }
        self.conn(host)
    }

    /// Sends a request, and gives the reply if there is one at once.
    pub fn offer(&mut self, ask: Ask) -> Option<Frame> {
        let (conn, before) = (self.join(ask.host), self.sent.len());
        self.receive(conn, ask.frame().as_bytes());
        assert!(self.sent.len() <= before + 1);
        self.sent.get(before).map(|sent| sent.frame.clone())
    }

    pub fn code(&mut self, ask: Ask) -> i32 {
        self.offer(ask).expect("no reply").code()
    }

    #[track_caller]
    pub fn ok(&mut self, ask: Ask) -> Frame {
        let reply = self.offer(ask).expect("no reply");
        assert_eq!(reply.code(), 0, "{reply:?}");
        reply
    }

    #[track_caller]
    pub fn route(&mut self, topic: &str) -> TopicRouteData {
        json::from_slice(self.ok(lookup(topic)).body()).unwrap()
    }

    #[track_caller]
    pub fn list(&mut self, ask: Ask) -> Vec<String> {
        let list: TopicList = json::from_slice(self.ok(ask).body()).unwrap();
        list.topics.iter().map(ToString::to_string).collect()
    }

    /// A route in short: for each group its name, members and perm, as in `a 0=a0 1=a1 6`.
    #[track_caller]
    pub fn shown(&mut self, lookup: Ask) -> Vec<String> {
        let route: TopicRouteData = json::from_slice(self.ok(lookup).body()).unwrap();
        assert_eq!(route.brokers.len(), route.queues.len());
        let lines = route.queues.iter().map(|queues| {
            let members = route.broker(&queues.broker_name).unwrap().addresses.iter();
            let members = Vec::from_iter(members.map(|(id, address)| format!("{id}={address}"))).join(" ");
            format!("{} {members} {}", queues.broker_name, queues.perm.0)
        });
        lines.collect()
    }

    /// All brokers and all routes.
    pub fn state(&mut self) -> (ClusterInfo, Vec<(TopicRouteData, String)>) {
        let brokers = json::from_slice(self.ok(ask(106, &[])).body()).unwrap();
        (brokers, self.list(ask(206, &[])).into_iter().map(|topic| (self.route(&topic), topic)).collect())
    }

    /// When which address has left, and why.
    pub fn departures(&self) -> Vec<(u64, &str, Departure)> {
        let left = self.events.iter().filter_map(|(at, event)| match event {
            Event::Registry(registry::Event::Left { address, why, .. }) => Some((*at, &**address, *why)),
            _ => None,
        });
        left.collect()
    }
}
