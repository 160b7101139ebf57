//! A follower's one connection.

use crate::ha::partial::Partial;
use crate::machine::{ConnId, Time};

/// The offset and the length in front of a chunk.
pub(super) const HEADER_LEN: usize = 12;

#[derive(Debug)]
pub(super) struct Link {
    pub conn: ConnId,
    pub stage: Stage,
    /// When the stage, or the master's silence, has lasted too long.
    pub deadline: Time,
    pub last_report: Option<Report>,
    /// What is left of the last report. Until it is written, later ones wait and merge.
    pub unwritten: usize,
    pub header: Partial<HEADER_LEN>,
    /// Where the rest of the present chunk starts, and how long it is.
    pub position: u64,
    pub missing: usize,
}

/// An offset that the master has been sent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Report {
    pub offset: u64,
    /// When to send it again as a heartbeat, if it has not changed.
    pub repeat_at: Time,
}

/// A connection goes through these in order, and may skip the two in the middle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Connecting,
    /// Nothing is reported yet, since the master takes any report for an acknowledgement.
    AwaitingBounds,
    /// The master has been asked for the log from `opening`, and what it sends is compared with the tail.
    Comparing {
        opening: u64,
        /// How many empty chunks have come in a row.
        heartbeats: u8,
    },
    /// The master's log continues this one, as far as can be told.
    Copying,
}

impl Link {
    pub fn new(conn: ConnId, deadline: Time) -> Self {
        Self {
            conn,
            stage: Stage::Connecting,
            deadline,
            last_report: None,
            unwritten: 0,
            header: Partial::default(),
            position: 0,
            missing: 0,
        }
    }

    /// Whether it is far enough to report, and has written the last report.
    pub fn may_report(&self) -> bool {
        matches!(self.stage, Stage::Comparing { .. } | Stage::Copying) && self.unwritten == 0
    }
}
