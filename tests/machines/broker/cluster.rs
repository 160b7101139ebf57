//! Scripted name servers and masters, and short ways to use a [`Broker`] and to see what came of it.

use std::rc::Rc;

use crate::rig::reply;
use rocketmq_wire::code::ResponseCode;

use rocketmq_wire::broker::{Broker, Config, Event, Identity, Metadata, Topics, registrar, sync};
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::machine::{Time, UnixMillis};
use rocketmq_wire::protocol::registration::RegisterBrokerBody;
use rocketmq_wire::protocol::topics::{TopicConfig, TopicConfigs};
use rocketmq_wire::protocol::{Body, BrokerId};

pub use crate::fixtures::{OK, list, ms, only};
pub use crate::rig::{Host, Rig, address};

pub const WALL: UnixMillis = UnixMillis(1_800_000_000_000);
pub const REGISTER: RequestCode = RequestCode::REGISTER_BROKER;
pub const COMPARE: RequestCode = RequestCode::QUERY_DATA_VERSION;
pub const UNREGISTER: RequestCode = RequestCode::UNREGISTER_BROKER;
pub const TOPICS: RequestCode = RequestCode::GET_ALL_TOPIC_CONFIG;

pub fn topics(names: &[&str]) -> Topics {
    Topics::new(WALL, names.iter().map(|&name| TopicConfig::new(name)))
}

pub fn many_topics(count: usize) -> Topics {
    Topics::new(WALL, (0..count).map(|n| TopicConfig::new(format!("T{n}"))))
}

/// The names in a table, in order and with spaces between them.
pub fn names(configs: &TopicConfigs) -> String {
    let mut names = Vec::from_iter(configs.topics.iter().map(|(name, _)| name.as_str()));
    names.sort();
    names.join(" ")
}

pub fn success(request: &Frame, fields: &[(&str, &str)], body: &[u8]) -> Frame {
    let envelope = fields.iter().fold(Envelope::reply(request, OK), |it, &(key, value)| it.field(key, value));
    envelope.to_frame(&(), body).unwrap()
}

pub fn serves(after: u64, serve: impl Fn(&Frame) -> Frame + 'static) -> Host {
    Host::Serves(after, Rc::new(serve))
}

/// Has whatever version it is asked about.
pub fn name_server(after: u64) -> Host {
    serves(after, |request| match request.request_code() {
        Some(COMPARE) => success(request, &[("changed", "false")], request.body()),
        _ => success(request, &[], b""),
    })
}

/// A name server that names a master.
pub fn naming(master: &str, ha: &str, after: u64) -> Host {
    let (master, ha) = (address(master).to_string(), address(ha).to_string());
    serves(after, move |request| success(request, &[("masterAddr", &master), ("haServerAddr", &ha)], b""))
}

/// Answers in 5 ms, and does not tell its log's bounds.
pub fn master(topics: Topics) -> Host {
    serves(5, move |request| {
        let table = Metadata::default().answer(&topics, request);
        table.unwrap_or_else(|| reply(request, ResponseCode::REQUEST_CODE_NOT_SUPPORTED))
    })
}

pub fn identity(id: i64) -> Identity {
    Identity::new("cluster", "broker", BrokerId(id), address("me"))
}

/// "a" and "b" answer in 5 ms, and the log ends at 100.
pub fn broker_with(config: Config, identity: Identity, topics: Topics) -> Rig<Broker> {
    let config = config.name_servers(list(&["a", "b"]));
    let mut rig = Rig::new(Broker::new(config, identity, topics, 0..100, Time::ZERO).unwrap());
    ["a", "b"].into_iter().for_each(|host| rig.script(host, name_server(5)));
    rig
}

/// A master with the topics T1 and T2.
pub fn broker(registrar: registrar::Config) -> Rig<Broker> {
    broker_with(Config::default().registrar(registrar), identity(0), topics(&["T1", "T2"]))
}

/// A slave with an empty log and the topics T1 and T2, which learns of "m" at 5 ms.
pub fn slave_with(config: Config, master: Host) -> Rig<Broker> {
    let mut rig = broker_with(config, identity(1), topics(&["T1", "T2"]));
    rig.script("a", naming("m", "ha", 5));
    rig.script("m", master);
    rig.machine.resume_copying(Time::ZERO, 0..0);
    rig
}

/// Like [`slave`], with a log that ends at 100.
pub fn slave_with_log(master: Host) -> Rig<Broker> {
    let mut rig = slave(master);
    rig.machine.resume_copying(Time::ZERO, 0..100);
    rig
}

pub fn slave(master: Host) -> Rig<Broker> {
    slave_with(Config::default(), master)
}

impl Rig<Broker> {
    pub fn put(&mut self, topic: &str) {
        self.input(|broker, now| broker.put_topic(now, WALL, TopicConfig::new(topic)));
    }

    pub fn set_id(&mut self, id: i64) {
        self.input(|broker, now| broker.set_id(now, WALL, BrokerId(id)));
    }

    /// When a host was sent each request with this code.
    pub fn times(&self, host: &str, code: RequestCode) -> Vec<u64> {
        self.asked(code).into_iter().filter(|(_, to)| *to == host).map(|(at, _)| at).collect()
    }

    /// The table of each registration with a host.
    pub fn tables(&self, host: &str) -> Vec<TopicConfigs> {
        let all = self.asked(REGISTER).into_iter().zip(self.frames(REGISTER));
        let all = all.filter(|((_, to), _)| *to == host);
        all.map(|(_, frame)| RegisterBrokerBody::read(frame).unwrap().configs).collect()
    }

    /// The topics of each registration with a host, after its time.
    pub fn registered(&self, host: &str) -> Vec<String> {
        let all = self.times(host, REGISTER).into_iter().zip(self.tables(host));
        all.map(|(at, table)| format!("{at} {}", names(&table))).collect()
    }

    /// When and how each registration with a host ended.
    pub fn results(&self, host: &str) -> Vec<(u64, Result<registrar::Registered, String>)> {
        Vec::from_iter(self.noted(|event| match event {
            Event::Registration(it) if it.server.host() == host => {
                Some(it.outcome.clone().map_err(|error| error.to_string()))
            }
            _ => None,
        }))
    }

    /// When a table changed, and its text.
    pub fn changes(&self, wanted: sync::Item) -> Vec<(u64, String)> {
        Vec::from_iter(self.noted(|event| match event {
            Event::Sync(sync::Event::Changed { item, bytes, .. }) if *item == wanted => {
                Some(String::from_utf8(bytes.to_vec()).unwrap())
            }
            _ => None,
        }))
    }

    /// When which table could not be fetched.
    pub fn failures(&self) -> Vec<(u64, sync::Item)> {
        Vec::from_iter(self.noted(|event| match event {
            Event::Sync(sync::Event::Failed { item, .. }) => Some(*item),
            _ => None,
        }))
    }
}
