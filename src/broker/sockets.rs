//! Giving each input about a connection to the part that owns it.

use bytes::Bytes;

use super::Broker;
use crate::address::Address;
use crate::machine::{Accepting, ConnId, ConnIds, Networked, Refused, Time};

// Each part issues ids from a share of its own, so an id tells its owner even after the connection has ended.
pub(super) const POOL: ConnIds = ConnIds::share(0, 3);
pub(super) const FOLLOWER: ConnIds = ConnIds::share(1, 3);
pub(super) const LEADER: ConnIds = ConnIds::share(2, 3);

/// Names a [`Broker`]'s listener at its HA address, for [`Accepting`]. The one for clients is `()`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HaListener;

enum Owner {
    Pool,
    Follower,
    Leader,
}

fn owner(conn: ConnId) -> Owner {
    if POOL.owns(conn) {
        Owner::Pool
    } else if FOLLOWER.owns(conn) {
        Owner::Follower
    } else {
        Owner::Leader
    }
}

// The pool keeps the broker's time, so an input for the follower or the leader advances it too.
impl Networked for Broker {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        match owner(conn) {
            Owner::Pool => self.hub.lookup.handle_connected(now, conn),
            Owner::Follower => self.slave.follower.handle_connected(self.hub.advance(now), conn),
            Owner::Leader => self.leader.handle_connected(self.hub.advance(now), conn),
        }
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        match owner(conn) {
            Owner::Pool => self.hub.lookup.handle_bytes(now, conn, bytes),
            Owner::Follower => self.slave.follower.handle_bytes(self.hub.advance(now), conn, bytes),
            Owner::Leader => self.leader.handle_bytes(self.hub.advance(now), conn, bytes),
        }
    }

    fn handle_shared_bytes(&mut self, now: Time, conn: ConnId, bytes: &Bytes) -> usize {
        match owner(conn) {
            Owner::Pool => self.hub.lookup.handle_shared_bytes(now, conn, bytes),
            Owner::Follower | Owner::Leader => self.handle_bytes(now, conn, bytes),
        }
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        match owner(conn) {
            Owner::Pool => self.hub.lookup.handle_written(now, conn, count),
            Owner::Follower => self.slave.follower.handle_written(self.hub.advance(now), conn, count),
            Owner::Leader => self.leader.handle_written(self.hub.advance(now), conn, count),
        }
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        match owner(conn) {
            Owner::Pool => self.hub.lookup.handle_closed(now, conn, cause),
            Owner::Follower => self.slave.follower.handle_closed(self.hub.advance(now), conn, cause),
            Owner::Leader => self.leader.handle_closed(self.hub.advance(now), conn, cause),
        }
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        match owner(conn) {
            Owner::Pool => self.hub.lookup.wants_read(conn),
            Owner::Follower => self.slave.follower.wants_read(conn),
            Owner::Leader => self.leader.wants_read(conn),
        }
    }
}

impl Accepting for Broker {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        self.accept(now, peer)
    }
}

impl Accepting<HaListener> for Broker {
    fn handle_accepted(&mut self, now: Time, _: HaListener, peer: Address) -> Result<ConnId, Refused> {
        self.accept_slave(now, peer)
    }
}
