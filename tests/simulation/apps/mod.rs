//! The programs that run on the nodes: a machine each, with what its user would add.

mod broker;
mod client;
mod disks;
mod name_server;

use std::fmt::Debug;

pub use disks::Disks;
use fastrand::Rng;
use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::frame::{Encoding, Format};
use rocketmq_wire::machine::{ConnId, Io, Networked, Step, Time, UnixMillis};
use rocketmq_wire::protocol::routes::TopicRouteData;
use rocketmq_wire::transport;

use crate::trace::Trace;

const NAME_SERVERS: usize = 3;
pub const GROUPS: usize = 2;
/// Just enough for a healthy cluster.
pub const FEW_CONNECTIONS: usize = 7;
/// Where every node takes requests.
pub const PORT: u16 = 1000;
/// The last does not exist at the start, and may be removed for good.
pub const TOPICS: [&str; 3] = ["orders", "payments", "late"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    NameServer(usize),
    Master(usize),
    Slave(usize),
    /// The first is given its list of name servers, and the second fetches it.
    Client(usize),
}

impl Role {
    pub fn all() -> impl Iterator<Item = Self> {
        let brokers = (0..GROUPS).flat_map(|group| [Self::Master(group), Self::Slave(group)]);
        (0..NAME_SERVERS).map(Self::NameServer).chain(brokers).chain((0..2).map(Self::Client))
    }

    pub fn name(self) -> String {
        match self {
            Self::NameServer(n) => format!("namesrv{n}"),
            Self::Master(n) => format!("master{n}"),
            Self::Slave(n) => format!("slave{n}"),
            Self::Client(n) => format!("client{n}"),
        }
    }

    pub fn address(self) -> Address {
        format!("{}:{PORT}", self.name()).parse().unwrap()
    }

    pub fn broker_name(self) -> String {
        let (Self::Master(group) | Self::Slave(group)) = self else { panic!("{self:?} is no broker") };
        format!("broker-{group}")
    }

    /// The longest pause between two pieces of its own work.
    pub fn pause(self) -> u64 {
        if matches!(self, Self::Client(_)) { 2500 } else { 15_000 }
    }

    pub fn start(
        self,
        settings: &Settings,
        disks: &Disks,
        list: &AddressList,
        now: Time,
        seed: u64,
    ) -> Box<dyn App> {
        match self {
            Self::NameServer(_) => Box::new(name_server::Server::new(settings, now)),
            Self::Master(group) | Self::Slave(group) => {
                Box::new(broker::Store::new(self, group, settings, disks, list, now))
            }
            Self::Client(n) => Box::new(client::User::new(settings, (n == 0).then_some(list), now, seed)),
        }
    }
}

pub fn all_name_servers() -> AddressList {
    (0..NAME_SERVERS).map(|n| Role::NameServer(n).address()).collect()
}

/// Which faults a run has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Weather {
    /// All of them.
    Storm,
    /// Brokers are slow, but answer within a send's time. One name server at a time restarts, and a topic is removed.
    /// No send to another topic may fail or be stored twice.
    Slow,
    /// Masters stop, and are back at another address within 1.5 s. A send may fail only if it is oneway, or had
    /// reached the master that stopped.
    Failovers,
}

/// What the seed decides for a whole run. Rates are in percent.
pub struct Settings {
    pub weather: Weather,
    pub late_polls: u32,
    pub long_delays: u32,
    pub cuts: u32,
    pub fault_pause: u64,
    pub lingers: bool,
    pub max_backlog: usize,
    pub max_inbound: usize,
    pub max_connections: usize,
    /// Also the cap on lookups.
    max_requests: usize,
    /// Also the cap on waits for a slave.
    max_sends: usize,
    encoding: Encoding,
    synchronous: bool,
    force: bool,
    split: bool,
    avoid_slow_brokers: bool,
}

impl Settings {
    pub fn draw(random: &mut Rng) -> Self {
        let stormy = Self::draw_stormy(random);
        let weather = match random.u32(..8) {
            0 => Weather::Slow,
            1 => Weather::Failovers,
            _ => return stormy,
        };
        Self {
            weather,
            late_polls: 0,
            long_delays: 0,
            cuts: 0,
            max_backlog: 1 << 20,
            max_connections: 1000,
            max_requests: 1000,
            max_sends: 1000,
            ..stormy
        }
    }

    fn draw_stormy(random: &mut Rng) -> Self {
        Self {
            weather: Weather::Storm,
            late_polls: [0, 5, 50][random.usize(..3)],
            long_delays: [0, 1, 10][random.usize(..3)],
            cuts: [0, 10, 60][random.usize(..3)],
            fault_pause: [1000, 3000, 10_000][random.usize(..3)],
            lingers: random.u32(..3) == 0,
            max_backlog: [4 << 10, 1 << 20][random.usize(..2)],
            max_inbound: [1, 64][random.usize(..2)],
            max_connections: if random.u32(..8) == 0 { FEW_CONNECTIONS } else { 1000 },
            max_requests: [6, 1000, 1000][random.usize(..3)],
            max_sends: [4, 1000][random.usize(..2)],
            encoding: [Encoding::Json, Encoding::Binary][random.usize(..2)],
            synchronous: random.bool(),
            force: random.bool(),
            split: random.bool(),
            avoid_slow_brokers: random.bool(),
        }
    }

    fn transport(&self) -> transport::Config {
        let format = Format::default().encoding(self.encoding);
        transport::Config::default()
            .format(format)
            .max_backlog(self.max_backlog)
            .max_inbound(self.max_inbound)
            .max_connections(self.max_connections)
            .max_requests(self.max_requests)
    }
}

/// What a program can reach.
pub struct Context<'a> {
    /// Its clock, which may have stepped back, and the latest time that it has shown.
    pub now: Time,
    pub seen: Time,
    pub true_millis: u64,
    pub name: &'a str,
    pub is_stormy: bool,
    pub random: &'a mut Rng,
    pub trace: &'a mut Trace,
    pub disks: &'a mut Disks,
    /// What the address server answers, unless it is down.
    pub address_server: Option<&'a AddressList>,
}

impl Context<'_> {
    /// It jumps with the node's other clock, back too.
    fn wall(&self) -> UnixMillis {
        UnixMillis(1_800_000_000_000 + (self.now - Time::ZERO).as_millis() as i64)
    }

    /// Leaves IO and sleep to the driver, and gives back what is for the program.
    fn sort<A, E: Debug>(&mut self, step: Step<A, E>) -> Result<Step<A, E>, Polled> {
        match step {
            Step::Io(io) => return Err(Polled::Io(io)),
            Step::Idle { wake } => return Err(Polled::Idle(wake)),
            Step::Note(ref event) => self.trace.note(self.true_millis, self.name, format_args!("{event:?}")),
            Step::Do(_) => {}
        }
        Ok(step)
    }
}

pub enum Polled {
    Io(Io),
    Handled,
    Idle(Option<Time>),
}

pub type Routes = [(&'static str, TopicRouteData); TOPICS.len()];

pub trait App {
    fn machine(&mut self) -> &mut dyn Facts;
    /// Takes one step of the machine, and checks it.
    fn poll(&mut self, context: &mut Context) -> Polled;
    /// Says what is not yet true.
    fn check(&self, routes: &Routes, disks: &Disks) -> Result<(), String>;
    fn shut_down(&mut self, now: Time);
    fn has_stopped(&self) -> bool;

    fn work(&mut self, _: &mut Context) {}
    /// Starts work that must succeed.
    fn prove_health(&mut self, _: &mut Context) {}
    /// Does what `mqadmin deleteTopic` has a node do.
    fn remove_topic(&mut self, _: &mut Context, _topic: &str) {}
    fn set_name_servers(&mut self, _: Time, _: AddressList) {}
    fn lists(&self, _name_server: &Address) -> bool {
        false
    }
    fn accept(&mut self, _: Time, _port: u16, _peer: Address) -> Option<ConnId> {
        None
    }
}

/// The inputs of any machine, without its types.
pub trait Facts {
    fn timeout(&mut self, now: Time);
    fn connected(&mut self, now: Time, conn: ConnId);
    fn bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize;
    fn written(&mut self, now: Time, conn: ConnId, count: usize);
    fn closed(&mut self, now: Time, conn: ConnId, cause: &str);
    fn would_read(&self, conn: ConnId) -> bool;
}

impl<M: Networked> Facts for M {
    fn timeout(&mut self, now: Time) {
        self.handle_timeout(now);
    }
    fn connected(&mut self, now: Time, conn: ConnId) {
        self.handle_connected(now, conn);
    }
    fn bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        self.handle_bytes(now, conn, bytes)
    }
    fn written(&mut self, now: Time, conn: ConnId, count: usize) {
        self.handle_written(now, conn, count);
    }
    fn closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        self.handle_closed(now, conn, cause);
    }
    fn would_read(&self, conn: ConnId) -> bool {
        self.wants_read(conn)
    }
}

/// Compares what a node has for each topic with its true route. A topic that is on no broker has none.
fn check_routes(routes: &Routes, known: impl Fn(&str) -> Option<TopicRouteData>) -> Result<(), String> {
    routes.iter().try_for_each(|(topic, truth)| {
        let mut known = known(topic).unwrap_or_default();
        known.brokers.sort_by_key(|broker| broker.broker_name.clone());
        known.queues.sort_by_key(|queues| queues.broker_name.clone());
        if known == *truth { Ok(()) } else { Err(format!("has for {topic} {known:?}, and not {truth:?}")) }
    })
}
