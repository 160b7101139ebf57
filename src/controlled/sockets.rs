//! Giving each input about a connection to the pool or to the stream that it is for.

use super::ControlledBroker;
use super::roles::Duty;
use crate::address::Address;
use crate::broker::HaListener;
use crate::machine::{Accepting, ConnId, ConnIds, Networked, Refused, Time};

pub(super) const POOL: ConnIds = ConnIds::share(0, 2);
/// One series serves all terms, so an input for the stream of an earlier one finds nothing.
pub(super) const STREAMS: ConnIds = ConnIds::share(1, 2);

impl Networked for ControlledBroker {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        if POOL.owns(conn) {
            return self.cx.hub.lookup.handle_connected(now, conn);
        }
        self.cx.hub.advance(now);
        if let Duty::Slave(slave) = &mut self.duty {
            slave.handle_connected(&mut self.cx, conn);
        }
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        if POOL.owns(conn) {
            return self.cx.hub.lookup.handle_bytes(now, conn, bytes);
        }
        self.cx.hub.advance(now);
        if !self.wants_read(conn) {
            return 0;
        }
        match &mut self.duty {
            Duty::Master(master) => master.handle_bytes(&mut self.cx, conn, bytes),
            Duty::Slave(slave) => slave.handle_bytes(&mut self.cx, conn, bytes),
            Duty::None | Duty::TakingOffice(_) => {}
        }
        bytes.len()
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        if POOL.owns(conn) {
            return self.cx.hub.lookup.handle_written(now, conn, count);
        }
        self.cx.hub.advance(now);
        match &mut self.duty {
            Duty::Master(master) => master.handle_written(conn, count),
            Duty::Slave(slave) => slave.handle_written(conn, count),
            Duty::None | Duty::TakingOffice(_) => {}
        }
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        if POOL.owns(conn) {
            return self.cx.hub.lookup.handle_closed(now, conn, cause);
        }
        self.cx.hub.advance(now);
        match &mut self.duty {
            Duty::Master(master) => master.handle_closed(&mut self.cx, conn, cause),
            Duty::Slave(slave) => slave.handle_closed(&mut self.cx, conn, cause),
            Duty::None | Duty::TakingOffice(_) => {}
        }
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        match &self.duty {
            _ if POOL.owns(conn) => self.cx.hub.lookup.wants_read(conn),
            Duty::Slave(slave) => slave.wants_read(&self.cx, conn),
            _ => true,
        }
    }
}

/// The listener at the broker's address, and the one two ports below.
impl Accepting for ControlledBroker {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        let now = self.cx.hub.begin(now)?;
        self.pool_mut().accept(now, peer)
    }
}

/// The listener at its HA address. Only a master takes connections there.
impl Accepting<HaListener> for ControlledBroker {
    fn handle_accepted(&mut self, now: Time, _: HaListener, peer: Address) -> Result<ConnId, Refused> {
        self.cx.hub.begin(now)?;
        let Duty::Master(master) = &mut self.duty else { return Err(Refused::NotMaster) };
        master.accept(&mut self.cx, peer)
    }
}
