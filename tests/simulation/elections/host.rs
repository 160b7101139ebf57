//! The hosts: a controller, a name server and the brokers, each of which has a disk that takes its time.

use std::collections::{BTreeMap, VecDeque};

use rocketmq_wire::address::Address;
use rocketmq_wire::broker::HaListener;
use rocketmq_wire::controlled::{Action, ControlledBroker, Event};
use rocketmq_wire::ha::leader::WaitId;
use rocketmq_wire::machine::{Accepting, ConnId, Machine, Networked, Step, Time};
use rocketmq_wire::namesrv::NameServer;
use rocketmq_wire::testing::MemoryController;
use support::disk::Disk;

pub const CONTROLLER: usize = 0;
pub const NAME_SERVER: usize = 1;
pub const FIRST_BROKER: usize = 2;
pub const HA_PORT: u16 = 10912;

pub fn address(host: usize) -> Address {
    format!("127.0.0.{host}:10911").parse().unwrap()
}

pub fn host_of(address: &Address) -> usize {
    address.host().rsplit('.').next().unwrap().parse().unwrap()
}

#[derive(Default)]
pub struct Host {
    /// There is none while it is down.
    pub process: Option<Process>,
    pub starts: u64,
    pub frozen_until: u64,
    pub wake: Option<u64>,
    /// Each connection's link, and its side of that.
    pub sockets: BTreeMap<ConnId, (usize, usize)>,
    pub disk: Disk,
    /// What the disk has yet to do. A `Due::Disk` is pending exactly while there is something.
    pub jobs: VecDeque<Job>,
    /// After how many more jobs it crashes.
    pub crashes_in: Option<u32>,
    /// The end of the write that each wait is for.
    pub waits: BTreeMap<WaitId, usize>,
}

pub enum Job {
    Action(Action),
    Write(Vec<u8>),
}

pub enum Process {
    Controller(Box<MemoryController>),
    NameServer(Box<NameServer>),
    Broker(Box<ControlledBroker>),
}

impl Host {
    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the host is up")
    }

    pub fn broker(&self) -> Option<&ControlledBroker> {
        if let Some(Process::Broker(broker)) = &self.process { Some(broker) } else { None }
    }
}

macro_rules! on {
    ($process:expr, |$machine:ident| $call:expr) => {
        match $process {
            Process::Controller($machine) => $call,
            Process::NameServer($machine) => $call,
            Process::Broker($machine) => $call,
        }
    };
}

impl Process {
    /// Only a broker's actions and events matter.
    pub fn poll(&mut self) -> Step<Option<Action>, Option<Event>> {
        match self {
            Self::Controller(it) => it.poll().map(|_| None, |_| None),
            Self::NameServer(it) => it.poll().map(|_| None, |_| None),
            Self::Broker(it) => it.poll().map(Some, Some),
        }
    }

    pub fn accept(&mut self, now: Time, is_ha: bool, peer: Address) -> Option<ConnId> {
        match self {
            Self::Broker(it) if is_ha => it.handle_accepted(now, HaListener, peer).ok(),
            _ => on!(self, |it| it.handle_accepted(now, (), peer).ok()),
        }
    }

    pub fn timeout(&mut self, now: Time) {
        on!(self, |it| it.handle_timeout(now))
    }

    pub fn connected(&mut self, now: Time, conn: ConnId) {
        on!(self, |it| it.handle_connected(now, conn))
    }

    pub fn bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        on!(self, |it| it.handle_bytes(now, conn, bytes))
    }

    pub fn written(&mut self, now: Time, conn: ConnId, count: usize) {
        on!(self, |it| it.handle_written(now, conn, count))
    }

    pub fn closed(&mut self, now: Time, conn: ConnId) {
        on!(self, |it| it.handle_closed(now, conn, "closed"))
    }

    pub fn would_read(&self, conn: ConnId) -> bool {
        on!(self, |it| it.wants_read(conn))
    }
}
