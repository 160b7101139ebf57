//! Pushing the log to each [`Slave`], and ending the [`Waits`] that their reports complete.
//!
//! These hold between inputs:
//!
//! - A slave has at most one [`Read`] open, and gets none while its backlog is full. So a slow one costs bounded memory,
//!   and delays no other.
//! - Only a slave that is copying counts for a wait.
//! - Each wait ends in exactly one [`Event::Replicated`], and each slave in exactly one [`Event::Left`].

use core::ops::Range;

use super::config::Config;
use super::event::{Event, NotReplicated, Read};
use super::slave::{Due, Slave, State};
use super::waits::{WaitId, Waits};
use crate::address::Address;
use crate::basics::ById;
use crate::ha::Interruption;
use crate::machine::{
    Accepting, Clock, ConnId, ConnIds, Io, Machine, Networked, Outbox, Refused, Step, Time, earliest,
};
use crate::settings::ConfigError;

/// Pushes the caller's log to slaves, and says when an offset has reached them.
///
/// Whoever can connect gets the log, and counts as a slave: the stream has no authentication.
#[doc(alias = "DefaultHAService", alias = "DefaultHAConnection")]
#[derive(Debug)]
pub struct Leader {
    config: Config,
    clock: Clock,
    /// The offsets that the caller can read.
    log: Range<u64>,
    slaves: ById<ConnId, Slave>,
    conn_ids: ConnIds,
    waits: Waits,
    outbox: Outbox<Read, Event>,
}

impl Leader {
    /// Starts without slaves. `log` is the offsets that the caller can read.
    ///
    /// # Errors
    ///
    /// If a setting is zero.
    pub fn new(config: Config, log: Range<u64>, now: Time) -> Result<Self, ConfigError> {
        config.check()?;
        Ok(Self {
            config,
            clock: Clock::new(now),
            log,
            slaves: ById::default(),
            conn_ids: ConnIds::ALL,
            waits: Waits::default(),
            outbox: Outbox::default(),
        })
    }

    /// For a machine that has other connections too. Call it before the first is made.
    pub(crate) fn set_conn_ids(&mut self, ids: ConnIds) {
        self.conn_ids = ids;
    }

    /// Takes in a connection that the driver has accepted. If this is refused, the driver closes it.
    ///
    /// # Errors
    ///
    /// At the cap on slaves, or if too much has not been polled.
    pub fn accept(&mut self, now: Time, peer: Address) -> Result<ConnId, Refused> {
        self.handle_timeout(now);
        Refused::at_cap(self.slaves.len(), self.config.max_slaves, "max_slaves")?;
        Refused::at_cap(self.outbox.len(), self.config.max_waits, "max_waits")?;
        let conn = self.conn_ids.issue();
        self.slaves.insert(conn, Slave::new(peer, self.clock.now()));
        Ok(conn)
    }

    /// The log has grown, or has lost its oldest files.
    pub fn set_log(&mut self, now: Time, log: Range<u64>) {
        self.log = log;
        self.handle_timeout(now);
    }

    /// Waits until enough slaves hold the log up to `end`, the offset after a write. The outcome is an
    /// [`Event::Replicated`].
    ///
    /// # Errors
    ///
    /// At the cap on waits.
    pub fn wait_for(&mut self, now: Time, end: u64) -> Result<WaitId, Refused> {
        self.handle_timeout(now);
        Refused::at_cap(self.waits.len() + self.outbox.len(), self.config.max_waits, "max_waits")?;
        let id = self.waits.add(end, self.clock.now() + self.config.wait_timeout);
        if self.is_replicated(end) {
            self.end_wait(id, Ok(()));
        } else if self.slaves_in_sync() < self.config.required_slaves {
            self.end_wait(id, Err(NotReplicated::NoSlave));
        }
        Ok(id)
    }

    /// The bytes of a [`Read`]. Fewer than it wanted will do; none means that the log cannot be read there.
    pub fn handle_read(&mut self, now: Time, read: Read, bytes: &[u8]) {
        self.clock.advance(now);
        // The slave may have gone while the caller was reading.
        if let Some(slave) = self.slaves.get_mut(&read.conn)
            && slave.state == State::Reading
            && slave.next == read.offset
        {
            slave.state = State::Ready;
            let wanted = &bytes[..bytes.len().min(read.len)];
            if wanted.is_empty() {
                self.hang_up(read.conn, Interruption::Unreadable);
            } else {
                self.send_chunk(read.conn, wanted);
            }
        }
        self.handle_timeout(now);
    }

    /// Closes every connection and ends every wait, as when this broker stops being the master.
    pub fn drop_slaves(&mut self) {
        for conn in self.slaves.keys() {
            self.hang_up(conn, Interruption::Requested);
        }
        for wait in self.waits.up_to(u64::MAX) {
            self.end_wait(wait.id, Err(NotReplicated::NoSlave));
        }
        self.outbox.retain_actions(|_| false);
    }

    /// The slaves that are copying, and the end of what each has acknowledged.
    pub fn slaves(&self) -> impl Iterator<Item = (&Address, u64)> {
        self.copying().map(|slave| (&slave.peer, slave.holds.end))
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    fn copying(&self) -> impl Iterator<Item = &Slave> {
        self.slaves.values().filter(|slave| slave.is_copying())
    }

    fn slaves_in_sync(&self) -> usize {
        self.copying()
            .filter(|slave| self.log.end.saturating_sub(slave.holds.end) < self.config.in_sync_gap)
            .count()
    }

    fn is_replicated(&self, end: u64) -> bool {
        // A slave that started empty acknowledges offsets before its start, without having the bytes.
        let holders = self.copying().filter(|slave| slave.holds.start < end && end <= slave.holds.end);
        holders.count() >= self.config.required_slaves
    }

    fn end_wait(&mut self, id: WaitId, outcome: Result<(), NotReplicated>) {
        self.waits.remove(id);
        self.outbox.note(Event::Replicated { id, outcome });
    }

    /// Ends the waits that a slave's reports have completed.
    fn end_replicated_waits(&mut self, conn: ConnId) {
        let acknowledged = self.slaves.get(&conn).map_or(0, |slave| slave.holds.end);
        for wait in self.waits.up_to(acknowledged) {
            if self.is_replicated(wait.end) {
                self.end_wait(wait.id, Ok(()));
            }
        }
    }

    fn hang_up(&mut self, conn: ConnId, why: Interruption) {
        let Some(slave) = self.slaves.remove(&conn) else {
            return debug_assert!(false, "a slave leaves twice");
        };
        self.outbox.io(Io::Close { conn });
        self.outbox.note(Event::Left { peer: slave.peer, why });
    }

    fn send_chunk(&mut self, conn: ConnId, bytes: &[u8]) {
        let Some(slave) = self.slaves.get_mut(&conn) else {
            return debug_assert!(false, "a chunk for no slave");
        };
        let chunk = slave.next_chunk(self.clock.now(), bytes);
        self.outbox.io(Io::Send { conn, bytes: chunk });
    }

    /// The first report says where to start, and later ones acknowledge.
    fn on_report(&mut self, conn: ConnId, report: i64) {
        let Some(slave) = self.slaves.get_mut(&conn) else {
            return debug_assert!(false, "a report of no slave");
        };
        match (slave.state, u64::try_from(report)) {
            (State::Rejected, _) => {}
            (State::AwaitingReport, Ok(end)) => {
                slave.start_copying(self.clock.now(), end, &self.log, &self.config);
                if slave.fits(&self.log) {
                    self.outbox.note(Event::Joined { peer: slave.peer.clone(), offset: slave.next });
                }
                // One that does not fit is rejected here, before its report can count for a wait.
                self.serve(conn);
            }
            (State::Ready | State::Reading, Ok(end)) if end <= slave.next => {
                slave.holds.end = slave.holds.end.max(end);
            }
            _ => self.hang_up(conn, Interruption::Impossible { what: "the end of its log", value: report }),
        }
    }

    /// Does what is due for a slave.
    fn serve(&mut self, conn: ConnId) {
        let Some(slave) = self.slaves.get_mut(&conn) else {
            return debug_assert!(false, "no slave to serve");
        };
        match slave.due(self.clock.now(), &self.log, &self.config) {
            None => {}
            Some(Due::Silent) => self.hang_up(conn, Interruption::Silent),
            Some(Due::Close) => self.hang_up(conn, Interruption::Requested),
            Some(Due::Reject) => {
                let log = self.log.clone();
                let slave_end = slave.next;
                // The stream has no errors, but an empty chunk at another offset tells a slave as much.
                slave.state = State::Rejected;
                slave.next = if slave_end < log.start { log.start } else { log.end };
                self.outbox.note(Event::Diverged { peer: slave.peer.clone(), slave_end, log });
                self.send_chunk(conn, &[]);
            }
            Some(Due::Read { len }) => {
                slave.state = State::Reading;
                self.outbox.act(Read { offset: slave.next, len, conn });
            }
            Some(Due::Heartbeat) => self.send_chunk(conn, &[]),
        }
    }
}

impl Machine for Leader {
    type Action = Read;
    type Event = Event;

    fn poll(&mut self) -> Step<Read, Event> {
        // An input does one thing for each slave, and a second may be due.
        if self.outbox.is_empty() {
            self.handle_timeout(self.clock.now());
        }
        self.outbox.poll(|| {
            let slaves = self.slaves.values().map(|slave| slave.wake(&self.config));
            earliest(slaves.chain([self.waits.next_deadline()]))
        })
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        for conn in self.slaves.keys() {
            self.serve(conn);
        }
        while let Some(id) = self.waits.pop_due(now) {
            self.end_wait(id, Err(NotReplicated::TimedOut));
        }
    }
}

impl Networked for Leader {
    fn handle_connected(&mut self, now: Time, _: ConnId) {
        self.handle_timeout(now);
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        let now = self.clock.advance(now);
        let mut rest = bytes;
        // Bytes for a connection that has ended, even by an earlier report among them, are dropped.
        while let Some(slave) = self.slaves.get_mut(&conn)
            && let Some(report) = slave.report.fill(&mut rest)
        {
            slave.heard_at = now;
            self.on_report(conn, i64::from_be_bytes(report));
        }
        self.end_replicated_waits(conn);
        self.handle_timeout(now);
        bytes.len()
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        if let Some(slave) = self.slaves.get_mut(&conn) {
            slave.unwritten = slave.unwritten.saturating_sub(count);
        }
        self.handle_timeout(now);
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        if let Some(Slave { peer, .. }) = self.slaves.remove(&conn) {
            self.outbox.forget_sends(conn);
            self.outbox.note(Event::Left { peer, why: Interruption::Lost(cause.into()) });
        }
        self.handle_timeout(now);
    }

    /// Reports are used up as they come, so there is no queue to fill.
    fn wants_read(&self, _: ConnId) -> bool {
        true
    }
}

impl Accepting for Leader {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        self.accept(now, peer)
    }
}
