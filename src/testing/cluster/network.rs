//! The wires and the clock: packets on their way between hosts.
//!
//! A packet is in flight, then parked for as long as either end is cut off, and then in its host's inbox. None is lost
//! on the way, and those between two hosts keep their order. As a kernel does, the network itself accepts or refuses
//! a connection, so that a frozen server still seems to be there.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::mem;
use core::net::{Ipv4Addr, SocketAddr};
use core::time::Duration;

use bytes::Bytes;

use crate::address::Address;
use crate::machine::Time;

/// A position among the hosts. None is ever removed.
pub(super) type HostId = usize;

/// Names a connection at both its ends.
pub(super) type LinkId = u64;

#[derive(Debug)]
pub(super) struct Packet {
    pub from: HostId,
    pub to: HostId,
    pub link: LinkId,
    pub content: Content,
}

#[derive(Debug)]
pub(super) enum Content {
    Connect(Port),
    Connected,
    Bytes(Bytes),
    Closed(&'static str),
}

/// Which of a host's listeners is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Port {
    Main,
    Ha,
}

pub(super) const REFUSED: Content = Content::Closed("connection refused");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Server,
    Client,
}

#[derive(Debug)]
struct Host {
    kind: Kind,
    address: Address,
    is_up: bool,
    is_cut_off: bool,
    inbox: VecDeque<Packet>,
}

#[derive(Debug)]
pub(super) struct Network {
    now: Time,
    latency: Duration,
    hosts: Vec<Host>,
    listeners: BTreeMap<Address, (HostId, Port)>,
    /// In the order of arrival, since all take as long.
    in_flight: VecDeque<(Time, Packet)>,
    parked: Vec<Packet>,
    last_link: LinkId,
    /// How many packets have reached an inbox.
    deliveries: u64,
}

impl Network {
    pub(super) fn new(latency: Duration) -> Self {
        Self {
            now: Time::ZERO,
            latency,
            hosts: Vec::new(),
            listeners: BTreeMap::new(),
            in_flight: VecDeque::new(),
            parked: Vec::new(),
            last_link: 0,
            deliveries: 0,
        }
    }

    pub(super) fn now(&self) -> Time {
        self.now
    }

    /// Its address is on loopback, so that one that escapes from a test leads nowhere else.
    pub(super) fn add_host(&mut self, kind: Kind, port: u16) -> HostId {
        let id = self.hosts.len();
        let ip = Ipv4Addr::from(Ipv4Addr::LOCALHOST.to_bits() + id as u32 % 0xFF_0000);
        let address = Address::from(SocketAddr::from((ip, port)));
        if kind == Kind::Server {
            self.listen(id, address.clone(), Port::Main);
        }
        self.hosts.push(Host { kind, address, is_up: true, is_cut_off: false, inbox: VecDeque::new() });
        id
    }

    pub(super) fn address(&self, host: HostId) -> &Address {
        &self.hosts[host].address
    }

    /// Takes the address over from any host that has had it.
    pub(super) fn listen(&mut self, host: HostId, address: Address, port: Port) {
        self.listeners.insert(address, (host, port));
    }

    pub(super) fn server_at(&self, address: &Address) -> Option<(HostId, Port)> {
        self.listeners.get(address).copied()
    }

    pub(super) fn new_link(&mut self) -> LinkId {
        self.last_link += 1;
        self.last_link
    }

    pub(super) fn send(&mut self, packet: Packet) {
        let is_between_servers =
            [packet.from, packet.to].iter().all(|&id| self.hosts[id].kind == Kind::Server);
        if is_between_servers || self.latency.is_zero() {
            self.arrive(packet);
        } else {
            self.in_flight.push_back((self.now + self.latency, packet));
        }
    }

    pub(super) fn receive(&mut self, host: HostId) -> Option<Packet> {
        self.hosts[host].inbox.pop_front()
    }

    pub(super) fn deliveries(&self) -> u64 {
        self.deliveries
    }

    pub(super) fn has_mail(&self, host: HostId) -> bool {
        !self.hosts[host].inbox.is_empty()
    }

    pub(super) fn next_arrival(&self) -> Option<Time> {
        self.in_flight.front().map(|(at, _)| *at)
    }

    /// Moves the clock, which must not pass the next arrival.
    pub(super) fn advance(&mut self, to: Time) {
        self.now = self.now.max(to);
        while self.next_arrival().is_some_and(|at| at <= self.now)
            && let Some((_, packet)) = self.in_flight.pop_front()
        {
            self.arrive(packet);
        }
    }

    pub(super) fn set_up(&mut self, host: HostId, is_up: bool) {
        self.hosts[host].is_up = is_up;
        if is_up {
            return;
        }
        for Packet { from, to, link, content } in mem::take(&mut self.hosts[host].inbox) {
            // The machine has not heard of this connection, and so will not close it.
            if matches!(content, Content::Connect(_)) {
                self.send(Packet { from: to, to: from, link, content: Content::Closed("connection reset") });
            }
        }
    }

    pub(super) fn set_cut_off(&mut self, host: HostId, is_cut_off: bool) {
        self.hosts[host].is_cut_off = is_cut_off;
        for packet in mem::take(&mut self.parked) {
            self.arrive(packet);
        }
    }

    fn arrive(&mut self, packet: Packet) {
        let Packet { from, to, link, .. } = packet;
        if self.hosts[from].is_cut_off || self.hosts[to].is_cut_off {
            return self.parked.push(packet);
        }
        let is_up = self.hosts[to].is_up;
        if matches!(packet.content, Content::Connect(_)) {
            let content = if is_up { Content::Connected } else { REFUSED };
            self.send(Packet { from: to, to: from, link, content });
        }
        if is_up {
            self.hosts[to].inbox.push_back(packet);
            self.deliveries += 1;
        }
    }
}
