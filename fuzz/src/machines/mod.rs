//! Any bytes as a script of calls to a client, a master, a slave, a name server, a broker in memory and two consumers.
//!
//! Their connections are wired to each other, so that the script starts from real traffic. It can then garble that,
//! put in bytes of its own, and report facts that no socket would. Whatever it does, polling must end, and so must every
//! send and request, once. No token counts twice, and every machine stops.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{self, Broker, Identity, Topics};
use rocketmq_wire::client::send::SendId;
use rocketmq_wire::client::{self, Client};
use rocketmq_wire::consumer;
use rocketmq_wire::machine::{Machine, Step, Time, UnixMillis};
use rocketmq_wire::namesrv::{self, NameServer};
use rocketmq_wire::protocol::send::{SendMessage, SendReplyHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Received};
use rocketmq_wire::testing::{BrokerConfig, MemoryBroker, Storage};
use rocketmq_wire::transport::RequestId;

use self::application::Application;
use self::wires::End;

const HOSTS: [&str; 7] = ["master", "slave", "client", "namesrv", "memory", "consumer-a", "consumer-b"];
const CLIENT: usize = 2;
const NAME_SERVER: usize = 3;
const MEMORY: usize = 4;
const PORT: u16 = 1000;
/// The topic of the broker in memory, and how many queues it has.
const JOBS: &str = "jobs";
const QUEUES: i32 = 2;
const TOPICS: [&str; 4] = ["orders", "TBW102", "late", JOBS];
const WALL: UnixMillis = UnixMillis(1_800_000_000_000);

/// Does the same with whichever machine is on a node.
macro_rules! on {
    ($cluster:ident, $node:expr, |$machine:ident| $call:expr) => {
        match $node {
            CLIENT => on!(@ $cluster.client, $machine, $call),
            NAME_SERVER => on!(@ $cluster.name_server, $machine, $call),
            MEMORY => on!(@ $cluster.memory_broker, $machine, $call),
            broker @ (0 | 1) => on!(@ $cluster.brokers[broker], $machine, $call),
            consumer => on!(@ $cluster.applications[consumer - MEMORY - 1].consumer, $machine, $call),
        }
    };
    (@ $place:expr, $machine:ident, $call:expr) => {{
        let $machine = &mut $place;
        $call
    }};
}

// They come after the macro, which they use.
mod application;
mod script;
mod wires;

pub fn check(data: &[u8]) {
    run(data);
}

/// Gives the number of deliveries that the consumers have made.
pub fn run(data: &[u8]) -> u64 {
    let mut cluster = Cluster::new();
    let mut script = data;
    while let Some((&[call, first, second], rest)) = script.split_first_chunk() {
        script = rest;
        cluster.call(call, first.into(), second.into(), &mut script);
    }
    cluster.stop();
    cluster.applications.iter().map(|application| application.consumer.stats().delivered).sum()
}

struct Cluster {
    brokers: [Broker; 2],
    client: Client,
    name_server: NameServer,
    memory_broker: MemoryBroker,
    applications: [Application; 2],
    now: Time,
    /// For each end, the other end and what it has yet to read.
    wires: BTreeMap<End, (End, Vec<u8>)>,
    log_ends: [u64; 2],
    sends: BTreeSet<SendId>,
    requests: BTreeSet<RequestId>,
    stopped: BTreeSet<usize>,
}

fn address(node: usize) -> Address {
    format!("{}:{PORT}", HOSTS[node]).parse().unwrap()
}

fn memory_broker(list: &AddressList) -> MemoryBroker {
    let config = BrokerConfig::default().broker(broker::Config::default().name_servers(list.clone()));
    let identity = Identity::new("C", HOSTS[MEMORY], BrokerId::MASTER, address(MEMORY));
    let mut broker = MemoryBroker::new(config, identity, Storage::default(), Time::ZERO, WALL).unwrap();
    let mut topic = TopicConfig::new(JOBS);
    topic.read_queues = QUEUES;
    topic.write_queues = QUEUES;
    broker.put_topic(topic).unwrap();
    broker
}

impl Cluster {
    fn new() -> Self {
        let now = Time::ZERO;
        let list = AddressList::from_iter([address(NAME_SERVER)]);
        let broker = |node: usize| {
            let identity = Identity::new("C", "b", BrokerId(node as i64), address(node));
            let topics = Topics::new(WALL, [TopicConfig::new(TOPICS[0])]);
            Broker::new(broker::Config::default().name_servers(list.clone()), identity, topics, 0..0, now)
                .unwrap()
        };
        let (wires, log_ends, sends, requests, stopped) = Default::default();
        Self {
            brokers: [0, 1].map(broker),
            client: Client::new(client::Config::default().name_servers(list.clone()), now, 0).unwrap(),
            name_server: NameServer::new(namesrv::Config::default(), Default::default(), now).unwrap(),
            memory_broker: memory_broker(&list),
            applications: [MEMORY + 1, MEMORY + 2].map(|node| Application::new(HOSTS[node], &list)),
            now,
            wires,
            log_ends,
            sends,
            requests,
            stopped,
        }
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        (0..HOSTS.len()).for_each(|node| on!(self, node, |it| it.handle_timeout(self.now)));
    }

    /// Polls every machine until it is idle, and then gives each what has been sent to it.
    fn exchange(&mut self) {
        for (node, host) in HOSTS.iter().enumerate() {
            assert!((0..100_000).any(|_| !self.step(node)), "{host} is never idle");
        }
        Vec::from_iter(self.wires.keys().copied()).into_iter().for_each(|end| self.deliver(end, usize::MAX));
    }

    /// Takes one step of a machine. False if it is idle.
    fn step(&mut self, node: usize) -> bool {
        let now = self.now;
        macro_rules! poll {
            ($machine:expr, $module:ident, $($step:pat => $handle:expr,)*) => {
                match $machine.poll() {
                    Step::Idle { .. } => return false,
                    Step::Io(io) => self.perform(node, io),
                    Step::Note($module::Event::Stopped) => assert!(self.stopped.insert(node), "it stops twice"),
                    $($step => $handle,)*
                    _ => {}
                }
            };
        }
        match node {
            CLIENT => poll!(self.client, client,
                Step::Note(client::Event::Sent { id, .. } | client::Event::Replied { id, .. }) => {
                    assert!(self.sends.remove(&id), "a send ends twice")
                },
                Step::Note(client::Event::Prepared { id, outcome, .. }) => {
                    assert!(self.sends.remove(&id), "a half message ends twice");
                    if let Ok(prepared) = outcome {
                        _ = self.client.commit(now, prepared.token);
                    }
                },
                Step::Note(client::Event::TransactionCheck { token, .. }) => _ = self.client.roll_back(now, token),
                Step::Note(client::Event::Ended { id, .. }) => assert!(self.requests.remove(&id), "it ends twice"),
            ),
            NAME_SERVER => poll!(self.name_server, namesrv,
                Step::Do(namesrv::Action::Save(_)) => self.name_server.handle_saved(now, Ok(())),
            ),
            MEMORY => poll!(self.memory_broker, broker,),
            0 | 1 => poll!(self.brokers[node], broker,
                Step::Do(broker::Action::Read(read)) => self.brokers[node].handle_read(now, read, &vec![0; read.len]),
                Step::Do(broker::Action::Append(append)) => {
                    self.brokers[node].set_log(now, 0..append.offset + append.bytes.len() as u64)
                },
                Step::Note(broker::Event::Request { conn, frame, .. }) => {
                    if let Ok(send) = Received::<SendMessage>::read(&frame) {
                        let reply = send.answer(&SendReplyHeader::new(""), &()).unwrap();
                        _ = self.brokers[node].pool_mut().reply(now, conn, &reply);
                    }
                },
            ),
            _ => poll!(self.applications[node - MEMORY - 1].consumer, consumer,
                Step::Do(consumer::Action::SaveOffsets { group, .. }) => {
                    self.applications[node - MEMORY - 1].consumer.handle_saved(now, &group, Ok(()))
                },
            ),
        }
        true
    }

    fn stop(&mut self) {
        (0..HOSTS.len()).for_each(|node| on!(self, node, |it| it.shutdown(self.now)));
        // A consumer may wait for its drain, three commits, its unlock and its unregistering, one after the other.
        for _ in 0..8 {
            self.exchange();
            self.pass(Duration::from_secs(10));
        }
        // Deadlines at the end of time never come.
        if self.now == Time::from_nanos(u64::MAX) {
            return;
        }
        assert_eq!(self.stopped.len(), HOSTS.len(), "only {:?} have stopped", self.stopped);
        assert!(self.sends.is_empty() && self.requests.is_empty(), "something never ends");
    }
}
