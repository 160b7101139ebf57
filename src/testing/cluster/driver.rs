//! Running one machine on one host of the network.
//!
//! A socket lasts until the machine closes it or is told of its end, which is only after it has read all that came
//! before. A packet for a socket that is gone is dropped. Writes never block.
//!
//! `links` has exactly the connections of `sockets`, and `readable` has every socket with something in `unread`.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use core::mem;

use bytes::Buf;

use super::network::{Content, HostId, LinkId, Network, Packet, Port, REFUSED};
use crate::address::Address;
use crate::machine::{ConnId, Io, Machine, Networked, Step, Time};

const CLOSED: &str = "closed by the peer";

/// A machine, with whatever takes its connections, its actions and its events.
pub(super) trait Process {
    type Machine: Networked;

    fn machine(&mut self) -> &mut Self::Machine;

    fn accept(&mut self, now: Time, port: Port, peer: Address) -> Option<ConnId>;

    fn on_action(&mut self, action: <Self::Machine as Machine>::Action);

    fn on_event(&mut self, event: <Self::Machine as Machine>::Event);
}

#[derive(Debug)]
struct Socket {
    conn: ConnId,
    /// The host itself, if nobody has the address.
    peer: HostId,
    unread: VecDeque<Content>,
}

#[derive(Debug)]
pub(super) struct Driver {
    pub host: HostId,
    /// As of the last run.
    pub wake: Option<Time>,
    sockets: BTreeMap<LinkId, Socket>,
    links: BTreeMap<ConnId, LinkId>,
    readable: BTreeSet<LinkId>,
}

impl Driver {
    pub fn new(host: HostId) -> Self {
        Self { host, wake: None, sockets: BTreeMap::new(), links: BTreeMap::new(), readable: BTreeSet::new() }
    }

    /// Runs a machine until it is idle and has read all that it can. Says whether it has had any input.
    pub fn run(&mut self, network: &mut Network, process: &mut impl Process) -> bool {
        let now = network.now();
        let mut had_input = false;
        loop {
            self.receive(network, process);
            had_input |= self.read(now, process.machine());
            self.wake = loop {
                match process.machine().poll() {
                    Step::Io(io) => self.perform(network, process.machine(), io),
                    Step::Do(action) => process.on_action(action),
                    Step::Note(event) => process.on_event(event),
                    Step::Idle { wake } => break wake,
                }
            };
            if self.wake.is_some_and(|wake| wake <= now) {
                process.machine().handle_timeout(now);
                had_input = true;
            } else if !self.can_read(process.machine()) && !network.has_mail(self.host) {
                return had_input;
            }
        }
    }

    /// Ends every connection, as the end of a process does.
    pub fn close_all(&mut self, network: &mut Network) {
        network.set_up(self.host, false);
        for (link, socket) in mem::take(&mut self.sockets) {
            network.send(Packet { from: self.host, to: socket.peer, link, content: Content::Closed(CLOSED) });
        }
        *self = Self::new(self.host);
    }

    fn receive(&mut self, network: &mut Network, process: &mut impl Process) {
        while let Some(Packet { from, link, content, .. }) = network.receive(self.host) {
            if let Content::Connect(port) = content {
                match process.accept(network.now(), port, network.address(from).clone()) {
                    Some(conn) => self.open(link, conn, from),
                    None => network.send(Packet {
                        from: self.host,
                        to: from,
                        link,
                        content: Content::Closed(CLOSED),
                    }),
                }
            } else if let Some(socket) = self.sockets.get_mut(&link) {
                socket.unread.push_back(content);
                self.readable.insert(link);
            }
        }
    }

    fn can_read(&self, machine: &impl Networked) -> bool {
        self.readable
            .iter()
            .filter_map(|link| self.sockets.get(link))
            .any(|socket| machine.wants_read(socket.conn))
    }

    /// Says whether the machine has taken anything.
    fn read(&mut self, now: Time, machine: &mut impl Networked) -> bool {
        let mut has_read = false;
        for link in mem::take(&mut self.readable) {
            while self.read_one(now, machine, link) {
                has_read = true;
            }
        }
        has_read
    }

    fn read_one(&mut self, now: Time, machine: &mut impl Networked, link: LinkId) -> bool {
        let Some(socket) = self.sockets.get_mut(&link) else { return false };
        let Some(content) = socket.unread.pop_front() else { return false };
        let conn = socket.conn;
        match content {
            Content::Connect(_) => debug_assert!(false, "a connect is accepted on arrival"),
            Content::Connected => machine.handle_connected(now, conn),
            Content::Bytes(mut bytes) => {
                let taken =
                    if machine.wants_read(conn) { machine.handle_bytes(now, conn, &bytes) } else { 0 };
                if taken < bytes.len() {
                    bytes.advance(taken);
                    socket.unread.push_front(Content::Bytes(bytes));
                    self.readable.insert(link);
                    return taken > 0;
                }
            }
            Content::Closed(cause) => {
                self.forget(conn);
                machine.handle_closed(now, conn, cause);
            }
        }
        true
    }

    fn perform(&mut self, network: &mut Network, machine: &mut impl Networked, io: Io) {
        let from = self.host;
        match io {
            Io::Connect { conn, to } => {
                let link = network.new_link();
                let (to, content) = match network.server_at(&to) {
                    Some((server, port)) if server != from => (server, Content::Connect(port)),
                    _ => (from, REFUSED),
                };
                self.open(link, conn, to);
                network.send(Packet { from, to, link, content });
            }
            Io::Send { conn, bytes } => {
                let Some(&link) = self.links.get(&conn) else { return };
                let Some(socket) = self.sockets.get(&link) else {
                    return debug_assert!(false, "a connection has no socket");
                };
                machine.handle_written(network.now(), conn, bytes.len());
                network.send(Packet { from, to: socket.peer, link, content: Content::Bytes(bytes) });
            }
            Io::Close { conn } => {
                if let Some((link, socket)) = self.forget(conn) {
                    network.send(Packet { from, to: socket.peer, link, content: Content::Closed(CLOSED) });
                }
            }
        }
    }

    fn open(&mut self, link: LinkId, conn: ConnId, peer: HostId) {
        self.sockets.insert(link, Socket { conn, peer, unread: VecDeque::new() });
        self.links.insert(conn, link);
    }

    fn forget(&mut self, conn: ConnId) -> Option<(LinkId, Socket)> {
        let link = self.links.remove(&conn)?;
        self.readable.remove(&link);
        self.sockets.remove_entry(&link)
    }
}
