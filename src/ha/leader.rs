//! The master's end of the HA stream.
//!
//! ```
//! use rocketmq_wire::ha::leader::{Config, Leader};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//!
//! let (now, log) = (Time::ZERO, b"hello");
//! let mut leader = Leader::new(Config::default(), 0..5, now)?;
//! let conn = leader.accept(now, "192.0.2.2:50000".parse()?)?;
//! // The slave says that it has three bytes.
//! assert_eq!(leader.handle_bytes(now, conn, &3i64.to_be_bytes()), 8);
//!
//! let chunk = loop {
//!     match leader.poll() {
//!         Step::Do(read) => leader.handle_read(now, read, &log[read.offset as usize..][..read.len]),
//!         Step::Io(Io::Send { bytes, .. }) => break bytes,
//!         _ => {}
//!     }
//! };
//! assert!(chunk.ends_with(b"\0\0\0\x02lo"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use core::ops::Range;
use core::time::Duration;

use super::Interruption;
use super::partial::Partial;
pub use super::waits::WaitId;
use super::waits::Waits;
use crate::address::Address;
use crate::basics::ById;
use crate::machine::{
    Accepting, Clock, ConnId, ConnIds, Io, Machine, Networked, Outbox, Step, Time, earliest,
};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::Refused;

settings! {
    /// The settings of a [`Leader`]. None may be zero.
    Config {
        /// After how long without a chunk an empty one is sent. Default: 5 s.
        heartbeat_interval: Duration = Duration::from_secs(5),
        /// After how long without a report a slave counts as gone. Default: 20 s.
        silence_limit: Duration = Duration::from_secs(20),
        /// How long a synchronous write waits. Default: 3 s.
        wait_timeout: Duration = Duration::from_secs(3),
        /// How many slaves must have a synchronous write. Default: 1.
        required_slaves: usize = 1,
        /// From how many bytes behind a slave is not waited for. Default: 256 MiB.
        in_sync_gap: u64 = 256 << 20,
        /// The size of the log's files. No chunk spans two, and a Java slave must have the same. Default: 1 GiB.
        file_len: u64 = 1 << 30,
        /// Whether an empty slave gets the whole log, and not as in Java only from the newest file. Default: no.
        copy_whole_log: bool = false,
        /// The most bytes in a chunk. Default: 32 KiB.
        chunk_len: u16 = 32 << 10,
        /// From how many unwritten bytes a slave is sent no more. Default: 1 MiB.
        max_backlog: usize = 1 << 20,
        /// How many slaves there may be. Default: 64.
        max_slaves: usize = 64,
        /// How many waits may be open, or ended and not yet polled. Default: 65,535.
        max_waits: usize = 65_535,
    }
}

/// Pushes the caller's log to slaves, and says when an offset has reached them.
///
/// Whoever can connect gets the log, and counts as a slave: the stream has no authentication.
#[doc(alias = "DefaultHAService", alias = "DefaultHAConnection")]
#[derive(Debug)]
pub struct Leader {
    config: Config,
    clock: Clock,
    log: Range<u64>,
    slaves: ById<ConnId, Slave>,
    conn_ids: ConnIds,
    waits: Waits,
    outbox: Outbox<Read, Event>,
}

#[derive(Debug)]
struct Slave {
    peer: Address,
    report: Partial<8>,
    state: State,
    /// What it is known to hold. It starts at 0 for a slave that came with a log, whose start is not told.
    holds: Range<u64>,
    /// Where the next chunk starts.
    next: u64,
    unwritten: usize,
    heard_at: Time,
    sent_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// It has not said where its log ends.
    Unknown,
    Ready,
    /// The caller is reading its next chunk.
    Reading,
    /// Its log does not fit this one. It is being told so, and is then closed.
    Rejected,
}

/// Bytes to fetch from the log. Give this back to [`Leader::handle_read`] with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Read {
    /// Where they start.
    pub offset: u64,
    /// How many are wanted. They lie in one file.
    pub len: usize,
    conn: ConnId,
}

/// What a [`Leader`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A wait has ended. This comes exactly once for each.
    #[non_exhaustive]
    Replicated {
        /// The wait.
        id: WaitId,
        /// Whether enough slaves have the bytes.
        outcome: Result<(), NotReplicated>,
    },
    /// A slave has begun to copy.
    #[non_exhaustive]
    Joined {
        /// Where it connects from.
        peer: Address,
        /// Where it begins.
        offset: u64,
    },
    /// A slave's log ends outside this one, so it cannot be continued. An empty chunk tells it so, and it is closed.
    #[non_exhaustive]
    Diverged {
        /// Where it connects from.
        peer: Address,
        /// Where its log ends.
        slave_end: u64,
        /// What this log holds.
        log: Range<u64>,
    },
    /// A connection has ended.
    #[non_exhaustive]
    Left {
        /// Where it came from.
        peer: Address,
        /// Why.
        why: Interruption,
    },
}

/// Why a synchronous write is not as safe as asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotReplicated {
    /// Too few slaves are in sync. A broker answers `SLAVE_NOT_AVAILABLE`.
    #[error("too few slaves are in sync")]
    NoSlave,
    /// They did not acknowledge in time. A broker answers `FLUSH_SLAVE_TIMEOUT`.
    #[error("the slaves did not acknowledge in time")]
    TimedOut,
}

impl Leader {
    /// Starts without slaves. `log` is the offsets that the caller can read.
    ///
    /// # Errors
    ///
    /// If a setting is zero.
    pub fn new(config: Config, log: Range<u64>, now: Time) -> Result<Self, ConfigError> {
        refuse_zero!(config => heartbeat_interval, silence_limit, wait_timeout, required_slaves, in_sync_gap);
        refuse_zero!(config => file_len, chunk_len, max_backlog, max_slaves, max_waits);
        let (slaves, waits, outbox) = Default::default();
        Ok(Self { config, clock: Clock::new(now), log, slaves, conn_ids: ConnIds::ALL, waits, outbox })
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
        let (conn, now) = (self.conn_ids.issue(), self.clock.now());
        let (report, holds, next, unwritten) = Default::default();
        self.slaves.insert(
            conn,
            Slave {
                peer,
                report,
                state: State::Unknown,
                holds,
                next,
                unwritten,
                heard_at: now,
                sent_at: now,
            },
        );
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
        let is_awaited = |slave: &&mut Slave| slave.state == State::Reading && slave.next == read.offset;
        if let Some(slave) = self.slaves.get_mut(&read.conn).filter(is_awaited) {
            slave.state = State::Ready;
            match &bytes[..bytes.len().min(read.len)] {
                [] => self.hang_up(read.conn, Interruption::Unreadable),
                bytes => self.send_chunk(read.conn, bytes),
            }
        }
        self.handle_timeout(now);
    }

    /// Closes every connection and ends every wait, as when this broker stops being the master.
    pub fn drop_slaves(&mut self) {
        self.each_slave(|leader, conn| leader.hang_up(conn, Interruption::Requested));
        self.waits
            .up_to(u64::MAX)
            .into_iter()
            .for_each(|(_, id)| self.end_wait(id, Err(NotReplicated::NoSlave)));
        self.outbox.retain_actions(|_| false);
    }

    /// The slaves that are copying, and the end of what each has acknowledged.
    pub fn slaves(&self) -> impl Iterator<Item = (&Address, u64)> {
        self.copying().map(|slave| (&slave.peer, slave.holds.end))
    }

    fn copying(&self) -> impl Iterator<Item = &Slave> {
        self.slaves.values().filter(|slave| matches!(slave.state, State::Ready | State::Reading))
    }

    fn slaves_in_sync(&self) -> usize {
        self.copying()
            .filter(|slave| self.log.end.saturating_sub(slave.holds.end) < self.config.in_sync_gap)
            .count()
    }

    fn is_replicated(&self, end: u64) -> bool {
        self.copying().filter(|slave| slave.holds.start < end && end <= slave.holds.end).count()
            >= self.config.required_slaves
    }

    fn end_wait(&mut self, id: WaitId, outcome: Result<(), NotReplicated>) {
        self.waits.remove(id);
        self.outbox.note(Event::Replicated { id, outcome });
    }

    fn each_slave(&mut self, act: impl Fn(&mut Self, ConnId)) {
        self.slaves.keys().into_iter().for_each(|conn| act(self, conn));
    }

    fn hang_up(&mut self, conn: ConnId, why: Interruption) {
        if let Some(Slave { peer, .. }) = self.slaves.remove(&conn) {
            self.outbox.io(Io::Close { conn });
            self.outbox.note(Event::Left { peer, why });
        }
    }

    fn send_chunk(&mut self, conn: ConnId, bytes: &[u8]) {
        let Some(slave) = self.slaves.get_mut(&conn) else { return };
        let chunk = [&slave.next.to_be_bytes()[..], &(bytes.len() as u32).to_be_bytes(), bytes].concat();
        (slave.next, slave.unwritten) = (slave.next + bytes.len() as u64, slave.unwritten + chunk.len());
        slave.sent_at = self.clock.now();
        self.outbox.io(Io::Send { conn, bytes: chunk.into() });
    }

    fn on_report(&mut self, conn: ConnId, report: i64) {
        let Some(slave) = self.slaves.get_mut(&conn) else { return };
        match (slave.state, u64::try_from(report)) {
            (State::Rejected, _) => {}
            (State::Unknown, Ok(end)) => {
                let newest_file = self.log.end - self.log.end % self.config.file_len;
                let fresh_start =
                    if self.config.copy_whole_log { self.log.start } else { newest_file.max(self.log.start) };
                slave.holds = if end == 0 { fresh_start..fresh_start } else { 0..end };
                (slave.state, slave.next, slave.sent_at) = (State::Ready, slave.holds.end, self.clock.now());
                if self.log.start <= slave.next && slave.next <= self.log.end {
                    self.outbox.note(Event::Joined { peer: slave.peer.clone(), offset: slave.next });
                }
                self.feed(conn);
            }
            (_, Ok(end)) if end <= slave.next => slave.holds.end = slave.holds.end.max(end),
            _ => self.hang_up(conn, Interruption::Impossible { what: "the end of its log", value: report }),
        }
    }

    /// Does what is due for a slave.
    fn feed(&mut self, conn: ConnId) {
        let Some(slave) = self.slaves.get_mut(&conn) else { return };
        let (now, log) = (self.clock.now(), self.log.clone());
        match slave.state {
            _ if slave.heard_at + self.config.silence_limit <= now => {
                self.hang_up(conn, Interruption::Silent)
            }
            State::Rejected if slave.unwritten == 0 => self.hang_up(conn, Interruption::Requested),
            State::Ready if slave.next < log.start || slave.next > log.end => {
                self.outbox.note(Event::Diverged {
                    peer: slave.peer.clone(),
                    slave_end: slave.next,
                    log: log.clone(),
                });
                // The stream has no errors, but an empty chunk at another offset tells a slave as much.
                (slave.state, slave.next) =
                    (State::Rejected, if slave.next < log.start { log.start } else { log.end });
                self.send_chunk(conn, &[]);
            }
            State::Ready if slave.next < log.end && slave.unwritten < self.config.max_backlog => {
                let left_in_file = self.config.file_len - slave.next % self.config.file_len;
                let len = (log.end - slave.next).min(left_in_file).min(self.config.chunk_len.into()) as usize;
                slave.state = State::Reading;
                self.outbox.act(Read { offset: slave.next, len, conn });
            }
            _ if slave.heartbeat_at(&self.config).is_some_and(|at| at <= now) => self.send_chunk(conn, &[]),
            _ => {}
        }
    }
}

impl Slave {
    fn heartbeat_at(&self, config: &Config) -> Option<Time> {
        let is_copying = matches!(self.state, State::Ready | State::Reading);
        (is_copying && self.unwritten == 0).then(|| self.sent_at + config.heartbeat_interval)
    }
}

impl Machine for Leader {
    type Action = Read;
    type Event = Event;

    fn poll(&mut self) -> Step<Read, Event> {
        if self.outbox.len() == 0 {
            self.handle_timeout(self.clock.now());
        }
        let timers = |slave: &Slave| {
            [Some(slave.heard_at + self.config.silence_limit), slave.heartbeat_at(&self.config)]
        };
        self.outbox
            .poll(|| earliest(self.slaves.values().flat_map(timers).chain([self.waits.next_deadline()])))
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        self.each_slave(Self::feed);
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
        let (now, mut rest) = (self.clock.advance(now), bytes);
        while let Some(slave) = self.slaves.get_mut(&conn)
            && let Some(report) = slave.report.fill(&mut rest)
        {
            slave.heard_at = now;
            self.on_report(conn, i64::from_be_bytes(report));
        }
        for (end, id) in self.waits.up_to(self.slaves.get(&conn).map_or(0, |slave| slave.holds.end)) {
            if self.is_replicated(end) {
                self.end_wait(id, Ok(()));
            }
        }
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

    fn wants_read(&self, _: ConnId) -> bool {
        true
    }
}

impl Accepting for Leader {
    fn handle_accepted(&mut self, now: Time, (): (), peer: Address) -> Result<ConnId, Refused> {
        self.accept(now, peer)
    }
}
