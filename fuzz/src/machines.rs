//! Any bytes as a script of calls to a client, a master, a slave and a name server.
//!
//! Their connections are wired to each other, so that the script starts from real traffic. It can then garble that,
//! put in bytes of its own, and report facts that no socket would. Whatever it does, polling must end, and so must every
//! send and request, once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{self, Broker, Identity, Topics};
use rocketmq_wire::client::send::{Outgoing, SendId};
use rocketmq_wire::client::{self, Client, Target};
use rocketmq_wire::machine::{ConnId, Io, Machine, Networked, Step, Time, UnixMillis};
use rocketmq_wire::message::Message;
use rocketmq_wire::namesrv::{self, NameServer};
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::protocol::send::{SendMessage, SendReplyHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Call, Perm, Received};
use rocketmq_wire::transport::RequestId;

const HOSTS: [&str; 4] = ["master", "slave", "client", "namesrv"];
const CLIENT: usize = 2;
const NAME_SERVER: usize = 3;
const PORT: u16 = 1000;
const TOPICS: [&str; 3] = ["orders", "TBW102", "late"];
const WALL: UnixMillis = UnixMillis(1_800_000_000_000);

/// Does the same with whichever machine is on a node.
macro_rules! on {
    ($cluster:ident, $node:expr, |$machine:ident| $call:expr) => {
        match $node {
            CLIENT => on!(@ $cluster.client, $machine, $call),
            NAME_SERVER => on!(@ $cluster.name_server, $machine, $call),
            broker => on!(@ $cluster.brokers[broker], $machine, $call),
        }
    };
    (@ $place:expr, $machine:ident, $call:expr) => {{
        let $machine = &mut $place;
        $call
    }};
}

pub fn check(data: &[u8]) {
    let mut cluster = Cluster::new();
    let mut script = data;
    while let Some((&[call, first, second], rest)) = script.split_first_chunk() {
        script = rest;
        cluster.call(call, first.into(), second.into(), &mut script);
    }
    cluster.stop();
}

/// One end of a connection.
type End = (usize, ConnId);

struct Cluster {
    brokers: [Broker; 2],
    client: Client,
    name_server: NameServer,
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
            now,
            wires,
            log_ends,
            sends,
            requests,
            stopped,
        }
    }

    fn call(&mut self, call: u8, first: usize, second: usize, script: &mut &[u8]) {
        let now = self.now;
        let topic = TOPICS[second % TOPICS.len()];
        let broker = first % 2;
        let list = || (0..HOSTS.len()).filter(|node| second >> node & 1 == 1).map(address).collect();
        let end = self.wires.keys().nth(first % self.wires.len().max(1)).copied();
        let (node, conn) = end.unwrap_or((first % HOSTS.len(), ConnId::from_u64(second as u64)));
        match call % 24 {
            0..3 => (0..=first % 8).for_each(|_| self.exchange()),
            3 => _ = self.step(first % HOSTS.len()),
            4 => self.deliver((node, conn), second),
            5 => self.pass(Duration::from_millis((second as u64) << (first % 12))),
            6 if first == 255 => self.pass(Duration::MAX),
            6 => on!(self, node, |it| it.handle_timeout(Time::from_millis(second as u64))),
            7 => on!(self, node, |it| it.handle_connected(now, conn)),
            8 => on!(self, node, |it| it.handle_written(now, conn, second << (second % 64))),
            9 => on!(self, node, |it| it.handle_closed(now, conn, "reset")),
            10 => {
                let bytes = script.split_off(..second.min(script.len())).unwrap_or_default();
                _ = on!(self, node, |it| it.handle_bytes(now, conn, bytes));
            }
            11 => {
                let unread = self.wires.get_mut(&(node, conn)).map_or(&mut [][..], |wire| &mut wire.1);
                unread.get_mut(second).into_iter().for_each(|byte| *byte ^= 1 << (call / 32));
            }
            12 => {
                let message = Message::new(b"body");
                let plain = Outgoing::message(topic, &message);
                let id = self.client.send(now, WALL, [plain, plain.by_key(7), plain.oneway()][first % 3]);
                assert!(
                    id.into_iter().all(|id| self.sends.insert(id)),
                    "the id of an open send is used again"
                );
            }
            13 => {
                let to = [Target::NameServer, Target::Reader("b")][broker];
                let header = GetRouteHeader::new(topic);
                let ticket = self.client.request(now, to, Call::<GetRoute>::new(&header));
                assert!(ticket.into_iter().all(|it| self.requests.insert(it.id())), "an id is used again");
            }
            14 => self.requests.iter().skip(first % 4).take(1).for_each(|&id| self.client.cancel(now, id)),
            15 if broker == 0 => _ = self.client.watch(now, topic),
            15 => self.client.forget(now, topic),
            16 => _ = self.client.set_name_servers(now, list()),
            17 => _ = self.brokers[broker].set_name_servers(now, list()),
            18 if first < 128 => self.brokers[broker].put_topic(now, WALL, TopicConfig::new(topic)),
            18 => self.brokers[broker].remove_topic(now, WALL, topic),
            19 if first < 128 => self.brokers[broker].set_id(now, WALL, BrokerId(second as i64 % 3)),
            19 => self.brokers[broker].set_perm(now, WALL, Perm(second as i32 % 8)),
            20 => {
                self.log_ends[broker] += second as u64;
                self.brokers[broker].set_log(now, 0..self.log_ends[broker]);
                _ = self.brokers[broker].wait_for(now, self.log_ends[broker]);
            }
            21 => self.brokers[broker].set_log(now, first as u64..second as u64),
            22 if first < 128 => self.brokers[broker].halt_copying(),
            22 => self.brokers[broker].resume_copying(now, 0..self.log_ends[broker]),
            _ if second == 0 => on!(self, first % HOSTS.len(), |it| it.shutdown(now)),
            _ => self.exchange(),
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

    fn deliver(&mut self, (node, conn): End, most: usize) {
        if let Some((_, unread)) = self.wires.get_mut(&(node, conn)).filter(|wire| !wire.1.is_empty()) {
            let taken =
                on!(self, node, |it| it.handle_bytes(self.now, conn, &unread[..most.min(unread.len())]));
            unread.drain(..taken);
        }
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
                Step::Note(client::Event::Sent { id, .. }) => assert!(self.sends.remove(&id), "a send ends twice"),
                Step::Note(client::Event::Ended { id, .. }) => assert!(self.requests.remove(&id), "it ends twice"),
            ),
            NAME_SERVER => poll!(self.name_server, namesrv,
                Step::Do(namesrv::Action::Save(_)) => self.name_server.handle_saved(now, Ok(())),
            ),
            _ => poll!(self.brokers[node], broker,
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
        }
        true
    }

    fn perform(&mut self, node: usize, io: Io) {
        let now = self.now;
        match io {
            Io::Connect { conn, to } => match self.accept(&to, address(node)) {
                Some(other) => {
                    self.wires
                        .extend([((node, conn), (other, Vec::new())), (other, ((node, conn), Vec::new()))]);
                    on!(self, node, |it| it.handle_connected(now, conn));
                }
                None => on!(self, node, |it| it.handle_closed(now, conn, "refused")),
            },
            Io::Send { conn, bytes } => {
                let other = self.wires.get(&(node, conn)).map(|wire| wire.0);
                if let Some((_, unread)) = other.and_then(|other| self.wires.get_mut(&other)) {
                    unread.extend_from_slice(&bytes);
                    on!(self, node, |it| it.handle_written(now, conn, bytes.len()));
                }
            }
            Io::Close { conn } => {
                if let Some(((node, conn), _)) = self.wires.remove(&(node, conn)) {
                    self.wires.remove(&(node, conn));
                    on!(self, node, |it| it.handle_closed(now, conn, "closed"));
                }
            }
        }
    }

    fn accept(&mut self, to: &Address, peer: Address) -> Option<End> {
        let node = HOSTS.iter().position(|host| *host == to.host())?;
        let conn = match node {
            CLIENT => return None,
            NAME_SERVER => self.name_server.accept(self.now, peer),
            _ if to.port() == PORT => self.brokers[node].accept(self.now, peer),
            _ => self.brokers[node].accept_slave(self.now, peer),
        };
        Some((node, conn.ok()?))
    }

    fn stop(&mut self) {
        (0..HOSTS.len()).for_each(|node| on!(self, node, |it| it.shutdown(self.now)));
        for _ in 0..3 {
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
