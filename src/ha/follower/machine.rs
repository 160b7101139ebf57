//! Connecting to the master, proving that its log continues this one, and copying.
//!
//! These hold between inputs:
//!
//! - `stored` is at most the tail's end, which is the end of all that has been handed out.
//! - Only a link that is `Copying` hands out bytes, or reports more than the offset at which the comparison opens.
//! - A new link is made only when all that has been handed out is stored, since the first report fixes where the
//!   master starts.

use core::ops::Range;

use bytes::Bytes;

use super::link::{HEADER_LEN, Link, Report, Stage};
use super::tail::Tail;
use super::{Append, Config, Divergence, Event};
use crate::address::Address;
use crate::ha::Interruption;
use crate::machine::{Clock, ConnId, ConnIds, Io, Machine, Networked, Outbox, Step, Time, earliest};
use crate::settings::ConfigError;

/// From so many unpolled steps no new connection is made, so a caller that does not poll gets no pile of them.
const MAX_UNPOLLED: usize = 8;

/// Copies a master's log: hands its bytes to the caller in order, and acknowledges what the caller has stored.
///
/// A master goes on from whatever offset it is told, even if it has lost its log and written another. So each new
/// connection first asks for the log's last bytes again, and compares. The follower remembers those that it has handed
/// out; after a restart, give them to [`set_tail`](Self::set_tail).
///
/// Asking from an offset acknowledges all before it, even to a Java master whose log is shorter.
/// [`handle_bounds`](Self::handle_bounds) prevents that, and a [`Broker`](crate::broker::Broker) does so by itself.
///
/// An empty log starts wherever the master says, which for Java's is the start of its newest file.
#[doc(alias = "DefaultHAClient")]
#[derive(Debug)]
pub struct Follower {
    config: Config,
    clock: Clock,
    master: Option<Address>,
    mode: Mode,
    link: Option<Link>,
    conn_ids: ConnIds,
    retry_at: Time,
    tail: Tail,
    /// How many bytes have been handed out and not reported as stored.
    unstored: usize,
    stored: u64,
    outbox: Outbox<Append, Event>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Following,
    /// Until it is resumed.
    Halted,
    /// Until it is resumed, or has another master.
    Diverged,
}

impl Follower {
    /// Starts without a master. `log_end` is the offset after the log's last byte, or 0 if it is empty.
    ///
    /// # Errors
    ///
    /// If a setting is zero.
    pub fn new(config: Config, log_end: u64, now: Time) -> Result<Self, ConfigError> {
        config.check()?;
        Ok(Self {
            clock: Clock::new(now),
            master: None,
            mode: Mode::Following,
            link: None,
            conn_ids: ConnIds::ALL,
            retry_at: Time::ZERO,
            tail: Tail::new(log_end, config.overlap),
            unstored: 0,
            stored: log_end,
            outbox: Outbox::default(),
            config,
        })
    }

    /// Gives the bytes just before the end that [`new`](Self::new) or [`resume`](Self::resume) was told: as many as
    /// the [`overlap`](Config::overlap), or all that there are. Without them, the first connection has nothing to compare.
    pub fn set_tail(&mut self, now: Time, bytes: &[u8]) {
        self.tail.replace(bytes);
        if self.link.as_ref().is_some_and(|link| link.stage != Stage::Connecting) {
            self.reconnect(now);
        }
        self.handle_timeout(now);
    }

    /// Sets the master's HA address. Another one than before is connected to at once.
    pub fn set_master(&mut self, now: Time, master: Option<Address>) {
        if master != self.master {
            self.master = master;
            if self.mode == Mode::Diverged {
                self.mode = Mode::Following;
            }
            self.reconnect(now);
        }
        self.handle_timeout(now);
    }

    /// The offsets that the master's log holds, or `None` if it will not say. Ask it with `GetRuntimeInfo` once the
    /// follower [awaits](Self::awaits_bounds) them, since an older answer may be from before a restart.
    pub fn handle_bounds(&mut self, now: Time, master_log: Option<Range<u64>>) {
        self.clock.advance(now);
        if self.awaits_bounds() {
            match master_log {
                Some(log) if log.end < self.tail.end() => self.diverge(Divergence::Shorter, log.end),
                Some(log) if log.start > self.tail.end() => self.diverge(Divergence::Deleted, log.start),
                Some(log) => self.open_stream(log.start),
                None => self.open_stream(0),
            }
        }
        self.handle_timeout(now);
    }

    /// The log is stored up to `log_end`, as safely as the master may now tell its producers.
    pub fn handle_stored(&mut self, now: Time, log_end: u64) {
        let now = self.clock.advance(now);
        let still_unstored = self.tail.end().saturating_sub(log_end);
        if still_unstored < self.unstored as u64 {
            // The master was not silent while it was not being read.
            if self.is_full()
                && let Some(link) = &mut self.link
            {
                link.deadline = now + self.config.silence_limit;
            }
            self.stored = self.tail.end() - still_unstored;
            self.unstored = still_unstored as usize;
        }
        self.handle_timeout(now);
    }

    /// Stops copying until [`resume`](Self::resume), as after a failed append, and withdraws the unpolled pieces.
    pub fn halt(&mut self) {
        self.hang_up(Interruption::Requested);
        self.outbox.retain_actions(|_| false);
        self.mode = Mode::Halted;
    }

    /// Starts afresh from the log's present end, as after the caller has cut a diverged log back.
    pub fn resume(&mut self, now: Time, log_end: u64) {
        self.halt();
        self.tail.set_end(log_end);
        self.stored = log_end;
        self.unstored = 0;
        self.mode = Mode::Following;
        self.retry_at = now;
        self.handle_timeout(now);
    }

    /// The end of what the caller has stored.
    pub fn stored(&self) -> u64 {
        self.stored
    }

    /// The time of the latest input.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Whether it has connected, and waits for [`handle_bounds`](Self::handle_bounds).
    pub fn awaits_bounds(&self) -> bool {
        self.stage() == Some(Stage::AwaitingBounds)
    }

    /// Whether it is connected to a master whose log continues this one.
    pub fn is_copying(&self) -> bool {
        self.stage() == Some(Stage::Copying)
    }

    /// Whether nothing has been stored or handed out, so that any master's log continues it.
    pub(crate) fn is_empty(&self) -> bool {
        self.tail.end() == 0
    }

    /// Whether the present connection has got as far as reporting.
    pub(crate) fn has_reported(&self) -> bool {
        matches!(self.stage(), Some(Stage::Comparing { .. } | Stage::Copying))
    }

    /// Drops the connection, and makes another without the usual wait.
    pub(crate) fn reconnect(&mut self, now: Time) {
        self.hang_up(Interruption::Requested);
        self.retry_at = now;
    }

    /// For a machine that has other connections too. Call it before the first is made.
    pub(crate) fn set_conn_ids(&mut self, ids: ConnIds) {
        self.conn_ids = ids;
    }

    fn stage(&self) -> Option<Stage> {
        self.link.as_ref().map(|link| link.stage)
    }

    fn link_mut(&mut self, conn: ConnId) -> Option<&mut Link> {
        self.link.as_mut().filter(|link| link.conn == conn)
    }

    fn is_full(&self) -> bool {
        self.unstored >= self.config.max_unstored
    }

    fn connect_at(&self) -> Option<Time> {
        let is_wanted = self.master.is_some() && self.mode == Mode::Following && self.link.is_none();
        let is_ready = self.unstored == 0 && self.outbox.len() < MAX_UNPOLLED;
        (is_wanted && is_ready).then_some(self.retry_at)
    }

    fn hang_up(&mut self, why: Interruption) {
        if let Some(link) = &self.link {
            self.outbox.io(Io::Close { conn: link.conn });
            self.lose(why);
        }
    }

    fn lose(&mut self, why: Interruption) {
        self.link = None;
        self.retry_at = self.clock.now() + self.config.retry_wait;
        self.outbox.note(Event::Interrupted(why));
    }

    fn diverge(&mut self, why: Divergence, master_offset: u64) {
        self.outbox.note(Event::Diverged { log_end: self.tail.end(), master_offset, why });
        self.hang_up(Interruption::Requested);
        self.mode = Mode::Diverged;
    }

    /// Decides the first report. The master has nothing before `master_start`.
    fn open_stream(&mut self, master_start: u64) {
        let Some(link) = &mut self.link else { return debug_assert!(false, "no connection to open") };
        // A report of 0 would mean an empty log.
        let opening = self.tail.start().max(master_start).max(1);
        link.stage = if opening < self.tail.end() {
            Stage::Comparing { opening, heartbeats: 0 }
        } else {
            Stage::Copying
        };
        link.position = opening.min(self.tail.end());
        link.deadline = self.clock.now() + self.config.silence_limit;
    }

    /// Takes a header, or a piece of a chunk.
    fn read(&mut self, input: &mut &[u8]) {
        let Some(link) = &mut self.link else {
            // An earlier part of the same read has ended the connection.
            *input = &[];
            return;
        };
        if matches!(link.stage, Stage::Connecting | Stage::AwaitingBounds) {
            let what = "its first byte, before it was told where to start";
            return self.hang_up(Interruption::Impossible { what, value: input[0].into() });
        }
        link.deadline = self.clock.now() + self.config.silence_limit;
        if link.missing == 0 {
            if let Some(header) = link.header.fill(input) {
                self.begin_chunk(header);
            }
            return;
        }

        let offset = link.position;
        let room = match link.stage {
            Stage::Copying => self.config.max_unstored - self.unstored,
            _ => (self.tail.end() - offset) as usize,
        };
        let (piece, rest) = input.split_at(link.missing.min(input.len()).min(room));
        *input = rest;
        link.position += piece.len() as u64;
        link.missing -= piece.len();
        if link.stage == Stage::Copying {
            self.tail.push(offset, piece);
            self.unstored += piece.len();
            self.outbox.act(Append { offset, bytes: Bytes::copy_from_slice(piece) });
        } else if let Some(at) = self.tail.first_difference(offset, piece) {
            self.diverge(Divergence::Differs, at);
        } else if link.position == self.tail.end() {
            link.stage = Stage::Copying;
        }
    }

    fn begin_chunk(&mut self, header: [u8; HEADER_LEN]) {
        let [offset @ .., a, b, c, d] = header;
        let offset = i64::from_be_bytes(offset);
        let len = i32::from_be_bytes([a, b, c, d]);
        let Some(missing) = usize::try_from(len).ok().filter(|len| *len <= self.config.max_chunk_len) else {
            let what = "the length of a chunk, which max_chunk_len limits";
            return self.hang_up(Interruption::Impossible { what, value: len.into() });
        };
        if offset < 0 || offset.checked_add(len.into()).is_none() {
            return self.hang_up(Interruption::Impossible { what: "the offset of a chunk", value: offset });
        }
        let offset = offset as u64;
        let log_end = self.tail.end();
        let Some(link) = &mut self.link else { return debug_assert!(false, "a chunk without a connection") };

        if let Stage::Comparing { opening, heartbeats } = link.stage {
            // This crate's master answers so if it has deleted where the comparison was to start, and then closes.
            if link.position == opening && (opening + 1..=log_end).contains(&offset) {
                self.tail.forget_before(offset);
                link.position = offset;
            }
            // A master that has been frozen sends one empty chunk before it goes on.
            let heartbeats = if missing == 0 { heartbeats + 1 } else { 0 };
            link.stage = if link.position == log_end {
                Stage::Copying
            } else {
                Stage::Comparing { opening, heartbeats }
            };
            if heartbeats == 2 && offset == link.position {
                return self.diverge(Divergence::Missing, offset);
            }
        }
        if log_end != 0 && offset != link.position {
            return self.diverge(Divergence::Elsewhere, offset);
        }
        link.position = offset;
        link.missing = missing;
    }

    /// The report that is due, if one is.
    fn take_report(&mut self) -> Option<Io> {
        let now = self.clock.now();
        let link = self.link.as_mut().filter(|link| link.may_report())?;
        let offset = match link.stage {
            Stage::Comparing { opening, .. } => opening,
            _ => self.stored,
        };
        if link.last_report.is_some_and(|last| last.offset == offset && now < last.repeat_at) {
            return None;
        }
        let bytes = Bytes::copy_from_slice(&offset.to_be_bytes());
        link.last_report = Some(Report { offset, repeat_at: now + self.config.heartbeat_interval });
        link.unwritten = bytes.len();
        Some(Io::Send { conn: link.conn, bytes })
    }
}

impl Machine for Follower {
    type Action = Append;
    type Event = Event;

    fn poll(&mut self) -> Step<Append, Event> {
        debug_assert!(self.stored <= self.tail.end());
        if self.outbox.is_empty() {
            self.handle_timeout(self.clock.now());
            if let Some(report) = self.take_report() {
                self.outbox.io(report);
            }
        }
        let mut wake = self.connect_at();
        if let Some(link) = &self.link {
            let deadline = Some(link.deadline).filter(|_| !self.is_full());
            let repeat_at = link.last_report.filter(|_| link.may_report()).map(|last| last.repeat_at);
            wake = earliest([deadline, repeat_at]);
        }
        self.outbox.poll(|| wake)
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.link.as_ref().is_some_and(|link| link.deadline <= now) && !self.is_full() {
            if self.awaits_bounds() {
                self.open_stream(0);
            } else {
                self.hang_up(Interruption::Silent);
            }
        }
        if self.connect_at().is_some_and(|at| at <= now)
            && let Some(to) = self.master.clone()
        {
            debug_assert_eq!(self.unstored, 0);
            let conn = self.conn_ids.issue();
            self.link = Some(Link::new(conn, now + self.config.connect_timeout));
            self.outbox.io(Io::Connect { conn, to });
        }
    }
}

impl Networked for Follower {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        let now = self.clock.advance(now);
        let bounds_timeout = self.config.bounds_timeout.filter(|_| !self.is_empty());
        if let Some(link) = self.link_mut(conn).filter(|link| link.stage == Stage::Connecting) {
            match bounds_timeout {
                Some(timeout) => {
                    link.stage = Stage::AwaitingBounds;
                    link.deadline = now + timeout;
                }
                None => self.open_stream(0),
            }
            self.outbox.note(Event::Connected);
        }
        self.handle_timeout(now);
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        self.clock.advance(now);
        // Bytes for a connection that has ended are taken and dropped.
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
            self.outbox.forget_sends(conn);
            self.lose(Interruption::Lost(cause.into()));
        }
        self.handle_timeout(now);
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        !self.is_full() || self.link.as_ref().is_none_or(|link| link.conn != conn)
    }
}
