//! What a leader knows of one slave, and what is due for it.
//!
//! | State | It ends when |
//! |---|---|
//! | `AwaitingReport` | the first report says where the slave's log ends: `Ready` |
//! | `Ready` | there are bytes to send and room for them: `Reading`; or `next` is outside the log: `Rejected` |
//! | `Reading` | the caller gives the bytes: `Ready` |
//! | `Rejected` | the chunk that tells it so is written, and the connection is closed |
//!
//! While it copies, `holds.end <= next`: a slave cannot acknowledge what it has not been sent.

use core::ops::Range;

use bytes::Bytes;

use super::config::Config;
use crate::address::Address;
use crate::ha::partial::Partial;
use crate::machine::{Time, earliest};

#[derive(Debug)]
pub(super) struct Slave {
    pub peer: Address,
    pub state: State,
    /// The report that is coming in.
    pub report: Partial<8>,
    /// What it is known to hold. It starts at 0 for a slave that came with a log, whose start is not told.
    pub holds: Range<u64>,
    /// Where the next chunk starts.
    pub next: u64,
    /// How many bytes of its chunks the driver has yet to write.
    pub unwritten: usize,
    /// When it connected, or last completed a report.
    pub heard_at: Time,
    /// When it began to copy, or was last sent a chunk.
    sent_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    AwaitingReport,
    Ready,
    /// The caller is reading its next chunk.
    Reading,
    /// Its log does not fit this one.
    Rejected,
}

/// The one thing to do for a slave now.
pub(super) enum Due {
    /// Close it: it has not reported for too long.
    Silent,
    /// Close it: its rejection has been written.
    Close,
    /// Tell it that its log ends outside this one.
    Reject,
    /// Have the caller read so many bytes from `next`.
    Read { len: usize },
    /// Send an empty chunk.
    Heartbeat,
}

impl Slave {
    pub fn new(peer: Address, now: Time) -> Self {
        Self {
            peer,
            state: State::AwaitingReport,
            report: Partial::default(),
            holds: 0..0,
            next: 0,
            unwritten: 0,
            heard_at: now,
            sent_at: now,
        }
    }

    pub fn is_copying(&self) -> bool {
        matches!(self.state, State::Ready | State::Reading)
    }

    /// Whether its next chunk would start within the log, or at its end.
    pub fn fits(&self, log: &Range<u64>) -> bool {
        (log.start..=log.end).contains(&self.next)
    }

    /// Takes the first report, in which 0 means an empty log.
    pub fn start_copying(&mut self, now: Time, slave_end: u64, log: &Range<u64>, config: &Config) {
        debug_assert_eq!(self.state, State::AwaitingReport);
        self.holds = if slave_end != 0 {
            0..slave_end
        } else if config.copy_whole_log {
            log.start..log.start
        } else {
            let newest_file = log.end - log.end % config.file_len;
            let start = newest_file.max(log.start);
            start..start
        };
        self.state = State::Ready;
        self.next = self.holds.end;
        self.sent_at = now;
    }

    /// Frames these bytes as its next chunk, and counts them as sent.
    pub fn next_chunk(&mut self, now: Time, bytes: &[u8]) -> Bytes {
        let chunk = [&self.next.to_be_bytes()[..], &(bytes.len() as u32).to_be_bytes(), bytes].concat();
        self.next += bytes.len() as u64;
        self.unwritten += chunk.len();
        self.sent_at = now;
        chunk.into()
    }

    pub fn due(&self, now: Time, log: &Range<u64>, config: &Config) -> Option<Due> {
        debug_assert!(!self.is_copying() || self.holds.end <= self.next);
        if self.heard_at + config.silence_limit <= now {
            return Some(Due::Silent);
        }
        if self.state == State::Rejected && self.unwritten == 0 {
            return Some(Due::Close);
        }
        if self.state == State::Ready {
            if !self.fits(log) {
                return Some(Due::Reject);
            }
            if self.next < log.end && self.unwritten < config.max_backlog {
                let left_in_file = config.file_len - self.next % config.file_len;
                let len = (log.end - self.next).min(left_in_file).min(config.chunk_len.into());
                return Some(Due::Read { len: len as usize });
            }
        }
        self.heartbeat_at(config).is_some_and(|at| at <= now).then_some(Due::Heartbeat)
    }

    /// When something falls due by time alone.
    pub fn wake(&self, config: &Config) -> Option<Time> {
        earliest([Some(self.heard_at + config.silence_limit), self.heartbeat_at(config)])
    }

    /// There is none while a chunk is unwritten, since a heartbeat could only queue up behind it.
    fn heartbeat_at(&self, config: &Config) -> Option<Time> {
        (self.is_copying() && self.unwritten == 0).then(|| self.sent_at + config.heartbeat_interval)
    }
}
