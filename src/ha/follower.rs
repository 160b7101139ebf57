//! The slave's end of the HA stream.
//!
//! ```
//! use rocketmq_wire::ha::follower::{Append, Config, Follower};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//!
//! let now = Time::ZERO;
//! let mut follower = Follower::new(Config::default(), 100, now)?;
//! follower.set_master(now, Some("127.0.0.1:10912".parse()?));
//! let Step::Io(Io::Connect { conn, .. }) = follower.poll() else { unreachable!() };
//! follower.handle_connected(now, conn);
//!
//! let chunk = [&100i64.to_be_bytes()[..], &2i32.to_be_bytes(), b"hi"].concat();
//! assert_eq!(follower.handle_bytes(now, conn, &chunk), chunk.len());
//! loop {
//!     match follower.poll() {
//!         Step::Do(Append { offset, bytes, .. }) => follower.handle_stored(now, offset + bytes.len() as u64),
//!         Step::Idle { .. } => break,
//!         _ => {} // A real driver sends the reports.
//!     }
//! }
//! assert_eq!(follower.stored(), 102);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use core::time::Duration;

use bytes::Bytes;

use super::{HEADER_LEN, Interruption, Partial};
use crate::address::Address;
use crate::machine::{
    Clock, ConfigError, ConnId, Io, Lane, Machine, Networked, Outbox, Step, Time, earliest, refuse_zero,
    settings,
};

settings! {
    /// The settings of a [`Follower`]. None may be zero.
    Config {
        /// How long a connect may take. Default: 5 s.
        connect_timeout: Duration = Duration::from_secs(5),
        /// How long to wait after a failure before connecting again. Default: 5 s.
        retry_wait: Duration = Duration::from_secs(5),
        /// After how long without a report the last one is repeated. Default: 5 s.
        heartbeat_interval: Duration = Duration::from_secs(5),
        /// After how long without a byte the master counts as gone. Default: 20 s.
        silence_limit: Duration = Duration::from_secs(20),
        /// The longest chunk that is believed. Java's have 32 KiB. Default: 64 MiB.
        max_chunk_len: usize = 64 << 20,
        /// How many bytes may have been handed out and not yet reported as stored. Default: 4 MiB.
        max_unstored: usize = 4 << 20,
    }
}

/// Copies a master's log: hands its bytes to the caller in order, and acknowledges what the caller has stored.
///
/// An empty log starts wherever the master says, which for Java's is the start of its newest file. A log that has
/// grown past the master's goes unnoticed by Java's master, and so by this machine.
#[doc(alias = "DefaultHAClient")]
#[derive(Debug)]
pub struct Follower {
    config: Config,
    clock: Clock,
    master: Option<Address>,
    link: Option<Link>,
    connections: u64,
    retry_at: Time,
    halted: bool,
    diverged: bool,
    /// The end of what has been handed out, and how much of that is not yet stored.
    received: u64,
    unstored: usize,
    stored: u64,
    outbox: Outbox<Append, Event>,
}

#[derive(Debug)]
struct Link {
    conn: ConnId,
    is_open: bool,
    /// When connecting, or the master's silence, has lasted too long.
    deadline: Time,
    report_at: Time,
    reported: Option<u64>,
    unwritten: usize,
    header: Partial<HEADER_LEN>,
    /// Where the rest of the present chunk starts, and how long it is.
    start: u64,
    missing: usize,
}

/// Bytes to add to the log. Report them with [`Follower::handle_stored`]. No piece spans two of the master's files.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Append {
    /// Where they go: at the end of the last piece, or anywhere if the log is empty.
    pub offset: u64,
    /// The bytes, cut without regard to records.
    pub bytes: Bytes,
}

/// What a [`Follower`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The connection to the master is open.
    Connected,
    /// It has ended, or could not be made. Another is tried after a while, unless this side asked for the end.
    Interrupted(Interruption),
    /// The master does not go on where this log ends. Nothing more happens until [`Follower::resume`], or until
    /// there is another master.
    #[non_exhaustive]
    Diverged {
        /// Where this log ends.
        log_end: u64,
        /// Where the master goes on.
        master_offset: u64,
    },
}

impl Follower {
    /// Starts without a master. `log_end` is the offset after the log's last byte, or 0 if it is empty.
    ///
    /// # Errors
    ///
    /// If a setting is zero.
    pub fn new(config: Config, log_end: u64, now: Time) -> Result<Self, ConfigError> {
        refuse_zero!(config => connect_timeout, retry_wait, heartbeat_interval, silence_limit, max_chunk_len, max_unstored);
        let (master, link, connections, retry_at, halted, diverged, unstored, outbox) = Default::default();
        let (clock, received, stored) = (Clock::new(now), log_end, log_end);
        Ok(Self {
            config,
            clock,
            master,
            link,
            connections,
            retry_at,
            halted,
            diverged,
            received,
            unstored,
            stored,
            outbox,
        })
    }

    /// Sets the master's HA address. Another one than before is connected to at once.
    pub fn set_master(&mut self, now: Time, master: Option<Address>) {
        if master != self.master {
            self.hang_up(Interruption::Requested);
            (self.master, self.retry_at, self.diverged) = (master, now, false);
        }
        self.handle_timeout(now);
    }

    /// The log is stored up to `log_end`, as safely as the master may now tell its producers.
    pub fn handle_stored(&mut self, now: Time, log_end: u64) {
        let now = self.clock.advance(now);
        let still_unstored = self.received.saturating_sub(log_end);
        if still_unstored < self.unstored as u64 {
            // The master was not silent while it was not being read.
            if let Some(link) = self.link.as_mut().filter(|_| self.unstored >= self.config.max_unstored) {
                link.deadline = now + self.config.silence_limit;
            }
            (self.stored, self.unstored) = (self.received - still_unstored, still_unstored as usize);
        }
        self.handle_timeout(now);
    }

    /// Stops copying until [`resume`](Self::resume), as after a failed append, and withdraws the unpolled pieces.
    pub fn halt(&mut self) {
        self.hang_up(Interruption::Requested);
        self.outbox.retain_actions(|_| false);
        self.halted = true;
    }

    /// Starts afresh from the log's present end, as after the caller has cut a diverged log back.
    pub fn resume(&mut self, now: Time, log_end: u64) {
        self.halt();
        (self.received, self.stored, self.unstored) = (log_end, log_end, 0);
        (self.halted, self.diverged, self.retry_at) = (false, false, now);
        self.handle_timeout(now);
    }

    /// The end of what the caller has stored.
    pub fn stored(&self) -> u64 {
        self.stored
    }

    fn hang_up(&mut self, why: Interruption) {
        if let Some(link) = &self.link {
            self.outbox.io(Io::Close { conn: link.conn });
            self.lose(why);
        }
    }

    fn lose(&mut self, why: Interruption) {
        (self.link, self.retry_at) = (None, self.clock.now() + self.config.retry_wait);
        self.outbox.note(Event::Interrupted(why));
    }

    /// The first report fixes where the master starts, so all that has been handed out must be stored by then.
    fn connect_at(&self) -> Option<Time> {
        let is_stopped = self.halted || self.diverged;
        let is_ready = self.link.is_none() && !is_stopped && self.unstored == 0 && self.outbox.len() < 8;
        self.master.as_ref().filter(|_| is_ready).map(|_| self.retry_at)
    }

    fn link_mut(&mut self, conn: ConnId) -> Option<&mut Link> {
        self.link.as_mut().filter(|link| link.conn == conn)
    }

    /// Takes a header, or a piece of a chunk.
    fn read(&mut self, input: &mut &[u8]) {
        let Some(link) = &mut self.link else { return *input = &[] };
        link.deadline = self.clock.now() + self.config.silence_limit;
        if link.missing > 0 {
            let piece;
            (piece, *input) =
                input.split_at(link.missing.min(input.len()).min(self.config.max_unstored - self.unstored));
            self.outbox.act(Append { offset: link.start, bytes: Bytes::copy_from_slice(piece) });
            (link.start, link.missing) = (link.start + piece.len() as u64, link.missing - piece.len());
            (self.received, self.unstored) = (link.start, self.unstored + piece.len());
        } else if let Some([offset @ .., a, b, c, d]) = link.header.fill(input) {
            self.begin_chunk(i64::from_be_bytes(offset), i32::from_be_bytes([a, b, c, d]));
        }
    }

    fn begin_chunk(&mut self, offset: i64, len: i32) {
        let Some(missing) = usize::try_from(len).ok().filter(|len| *len <= self.config.max_chunk_len) else {
            return self.hang_up(Interruption::Impossible {
                what: "the length of a chunk, which max_chunk_len limits",
                value: len.into(),
            });
        };
        let Some(master_offset) = offset.checked_add(len.into()).and(u64::try_from(offset).ok()) else {
            return self.hang_up(Interruption::Impossible { what: "the offset of a chunk", value: offset });
        };
        if self.received != 0 && master_offset != self.received {
            self.outbox.note(Event::Diverged { log_end: self.received, master_offset });
            self.hang_up(Interruption::Requested);
            self.diverged = true;
        } else if let Some(link) = &mut self.link {
            (link.missing, link.start) = (missing, master_offset);
        }
    }

    fn report(&mut self) -> Option<Io> {
        let now = self.clock.now();
        // While a report is unwritten, later ones wait and merge.
        let link = self.link.as_mut().filter(|link| link.is_open && link.unwritten == 0)?;
        (link.reported != Some(self.stored) || link.report_at <= now).then(|| {
            (link.reported, link.report_at, link.unwritten) =
                (Some(self.stored), now + self.config.heartbeat_interval, 8);
            Io::Send { conn: link.conn, bytes: Bytes::copy_from_slice(&self.stored.to_be_bytes()) }
        })
    }

    fn is_full(&self) -> bool {
        self.unstored >= self.config.max_unstored
    }
}

impl Machine for Follower {
    type Action = Append;
    type Event = Event;

    fn poll(&mut self) -> Step<Append, Event> {
        if self.outbox.len() == 0 {
            self.handle_timeout(self.clock.now());
            self.report().into_iter().for_each(|report| self.outbox.io(report));
        }
        let link = self.link.as_ref();
        let deadline = link.filter(|_| !self.is_full()).map(|link| link.deadline);
        let report = link.filter(|link| link.is_open && link.unwritten == 0).map(|link| link.report_at);
        let wake = earliest([self.connect_at(), deadline, report]);
        self.outbox.poll(|| wake)
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.link.as_ref().is_some_and(|link| link.deadline <= now) && !self.is_full() {
            self.hang_up(Interruption::Silent);
        }
        if let Some(to) = self.master.clone().filter(|_| self.connect_at().is_some_and(|at| at <= now)) {
            self.connections += 1;
            let (conn, deadline) = (Lane::Follower.conn(self.connections), now + self.config.connect_timeout);
            let (is_open, report_at, reported, unwritten, header, missing, start) = Default::default();
            self.link = Some(Link {
                conn,
                is_open,
                deadline,
                report_at,
                reported,
                unwritten,
                header,
                missing,
                start,
            });
            self.outbox.io(Io::Connect { conn, to });
        }
    }
}

impl Networked for Follower {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        let deadline = self.clock.advance(now) + self.config.silence_limit;
        if let Some(link) = self.link_mut(conn).filter(|link| !link.is_open) {
            (link.is_open, link.deadline) = (true, deadline);
            self.outbox.note(Event::Connected);
        }
        self.handle_timeout(now);
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        self.clock.advance(now);
        let mut rest = if self.link_mut(conn).is_some() { bytes } else { &[] };
        while !rest.is_empty() && self.wants_read(conn) {
            self.read(&mut rest);
        }
        self.handle_timeout(now);
        bytes.len() - rest.len()
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        if let Some(link) = self.link_mut(conn) {
            link.unwritten = link.unwritten.saturating_sub(count);
        }
        self.handle_timeout(now);
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        self.clock.advance(now);
        if self.link_mut(conn).is_some() {
            self.lose(Interruption::Lost(cause.into()));
        }
        self.handle_timeout(now);
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        !self.is_full() || self.link.as_ref().is_none_or(|link| link.conn != conn)
    }
}
