//! What comes out of a leader.

use core::ops::Range;

use super::waits::WaitId;
use crate::address::Address;
use crate::ha::Interruption;
use crate::machine::ConnId;

/// Bytes to fetch from the log. Give this back to [`handle_read`](super::Leader::handle_read) with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Read {
    /// Where they start.
    pub offset: u64,
    /// How many are wanted. They lie in one file.
    pub len: usize,
    /// The slave that they are for.
    pub(crate) conn: ConnId,
}

/// What a [`Leader`](super::Leader) reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A wait has ended. This comes exactly once for each.
    #[non_exhaustive]
    Replicated {
        /// What [`wait_for`](super::Leader::wait_for) gave.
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
        /// Which side ended it, and for what.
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
    /// Under a controller: the broker has stopped being the master. It answers `SERVICE_NOT_AVAILABLE`.
    #[error("this broker is no longer the master")]
    Deposed,
}
