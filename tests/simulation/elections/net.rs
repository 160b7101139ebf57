//! TCP between the hosts: ordered bytes, cut anywhere, which a partition holds up and a dead host swallows.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};
use rocketmq_wire::machine::{ConnId, Io};

use super::host::{HA_PORT, address, host_of};
use super::{Due, World};

pub struct Link {
    /// The end that connects, and the one that accepts.
    ends: [End; 2],
    is_ha: bool,
}

#[derive(Default)]
struct End {
    host: usize,
    /// There is none before it is accepted, nor after it is closed.
    conn: Option<ConnId>,
    /// What is on its way to this end. A `Due::Flow` is pending exactly while there is something.
    incoming: VecDeque<Packet>,
}

enum Packet {
    Connect,
    Connected,
    Bytes(Bytes),
    Close,
}

impl World {
    pub fn perform(&mut self, host: usize, io: Io) {
        match io {
            Io::Connect { conn, to } => {
                let ends = [
                    End { host, conn: Some(conn), ..End::default() },
                    End { host: host_of(&to), ..End::default() },
                ];
                self.links.push(Link { ends, is_ha: to.port() == HA_PORT });
                self.hosts[host].sockets.insert(conn, (self.links.len() - 1, 0));
                self.post(self.links.len() - 1, 1, Packet::Connect);
            }
            Io::Send { conn, bytes } => {
                self.trace.absorb(&bytes);
                let (link, side) =
                    *self.hosts[host].sockets.get(&conn).expect("a send on no open connection");
                let now = self.time();
                self.hosts[host].process().written(now, conn, bytes.len());
                self.post(link, 1 - side, Packet::Bytes(bytes));
            }
            Io::Close { conn } => self.close(host, conn, true),
        }
    }

    pub fn close(&mut self, host: usize, conn: ConnId, is_told: bool) {
        let Some((link, side)) = self.hosts[host].sockets.remove(&conn) else { return };
        self.links[link].ends[side].conn = None;
        if is_told {
            self.post(link, 1 - side, Packet::Close);
        }
    }

    /// Has both ends of a connection told that it is over.
    pub fn reset(&mut self, link: usize) {
        for side in 0..2 {
            self.post(link, side, Packet::Close);
        }
    }

    fn post(&mut self, link: usize, side: usize, packet: Packet) {
        let incoming = &mut self.links[link].ends[side].incoming;
        incoming.push_back(packet);
        if incoming.len() == 1 {
            let delay = self.delay();
            self.schedule(delay, Due::Flow { link, side });
        }
    }

    pub fn flow(&mut self, link: usize, side: usize) {
        let [host, other] = [side, 1 - side].map(|side| self.links[link].ends[side].host);
        let conn = self.links[link].ends[side].conn;
        let is_full = conn.is_some_and(|conn| !self.hosts[host].process().would_read(conn));
        if self.is_parted(host, other) || self.hosts[host].frozen_until > self.now || is_full {
            // A driver reads on as soon as there is room, unless it is in trouble.
            let is_prompt = is_full && !self.is_stormy();
            let pause = self.random.u64(if is_prompt { 1..5 } else { 50..400 });
            return self.schedule(pause, Due::Flow { link, side });
        }

        let is_cut = self.is_stormy() && self.random.u8(..8) == 0;
        let incoming = &mut self.links[link].ends[side].incoming;
        let packet = match incoming.front_mut() {
            Some(Packet::Bytes(bytes)) if is_cut && bytes.len() > 1 => {
                Packet::Bytes(bytes.copy_to_bytes(self.random.usize(1..bytes.len())))
            }
            _ => incoming.pop_front().unwrap(),
        };
        let has_more = !incoming.is_empty();
        self.deliver(link, side, packet);
        if has_more {
            self.schedule(0, Due::Flow { link, side });
        }
        self.run_host(host);
    }

    fn deliver(&mut self, link: usize, side: usize, packet: Packet) {
        let now = self.time();
        let End { host, conn, .. } = self.links[link].ends[side];
        match (packet, conn) {
            (Packet::Connect, _) => {
                let peer = address(self.links[link].ends[0].host).with_port(40_000);
                let is_ha = self.links[link].is_ha;
                let accepted = self.hosts[host].process.as_mut().and_then(|it| it.accept(now, is_ha, peer));
                if let Some(conn) = accepted {
                    self.links[link].ends[side].conn = Some(conn);
                    assert!(
                        self.hosts[host].sockets.insert(conn, (link, side)).is_none(),
                        "an id is used twice"
                    );
                }
                self.post(link, 0, if accepted.is_some() { Packet::Connected } else { Packet::Close });
            }
            (Packet::Connected, Some(conn)) => self.hosts[host].process().connected(now, conn),
            (Packet::Bytes(mut bytes), Some(conn)) => {
                bytes.advance(self.hosts[host].process().bytes(now, conn, &bytes));
                assert!(bytes.is_empty(), "it wants to read, and takes less than a few frames");
            }
            (Packet::Close, Some(conn)) => {
                self.close(host, conn, false);
                self.hosts[host].process().closed(now, conn);
            }
            (Packet::Bytes(_), None) if self.hosts[host].process.is_some() => {
                self.post(link, 1 - side, Packet::Close)
            }
            (_, None) => {}
        }
    }
}
