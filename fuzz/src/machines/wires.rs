//! The connections between the machines.

use rocketmq_wire::address::Address;
use rocketmq_wire::machine::{Accepting, ConnId, Io, Networked};

use super::{CLIENT, Cluster, HOSTS, MEMORY, NAME_SERVER, PORT, address};

/// One end of a connection.
pub type End = (usize, ConnId);

impl Cluster {
    pub(super) fn deliver(&mut self, (node, conn): End, most: usize) {
        if let Some((_, unread)) = self.wires.get_mut(&(node, conn)).filter(|wire| !wire.1.is_empty()) {
            let taken =
                on!(self, node, |it| it.handle_bytes(self.now, conn, &unread[..most.min(unread.len())]));
            unread.drain(..taken);
        }
    }

    pub(super) fn perform(&mut self, node: usize, io: Io) {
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
            NAME_SERVER => self.name_server.accept(self.now, peer),
            MEMORY => self.memory_broker.handle_accepted(self.now, (), peer),
            0 | 1 if to.port() == PORT => self.brokers[node].accept(self.now, peer),
            0 | 1 => self.brokers[node].accept_slave(self.now, peer),
            _ => return None,
        };
        Some((node, conn.ok()?))
    }
}
