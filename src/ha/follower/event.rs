//! What comes out of a follower.

use core::fmt;

use bytes::Bytes;

use crate::ha::Interruption;

/// Bytes to add to the log. Report them with [`handle_stored`](super::Follower::handle_stored), or a broker's `set_log`.
/// No piece spans two of the master's files.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Append {
    /// Where they go: at the end of the last piece, or anywhere if the log is empty.
    pub offset: u64,
    /// The bytes, cut without regard to records.
    pub bytes: Bytes,
}

/// Shows how many bytes there are, and not the messages in them.
impl fmt::Debug for Append {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Append").field("offset", &self.offset).field("len", &self.bytes.len()).finish()
    }
}

/// What a [`Follower`](super::Follower) reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The connection to the master is open.
    Connected,
    /// It has ended, or could not be made. Another is tried after a while, unless this side asked for the end.
    Interrupted(Interruption),
    /// The master's log does not continue this one. Nothing more happens until [`resume`](super::Follower::resume), or
    /// until there is another master.
    #[non_exhaustive]
    Diverged {
        /// Where this log ends.
        log_end: u64,
        /// Where in the master's log that shows: see `why`.
        master_offset: u64,
        /// How the two logs disagree.
        why: Divergence,
    },
}

/// How a master's log fails to continue a slave's. Its text is completed by the event's `master_offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Divergence {
    /// The master sends from another offset than the log's end.
    Elsewhere,
    /// The master has other bytes. The offset is of the first that was seen to differ; earlier ones may too.
    Differs,
    /// The master's log ends before this one, as after it has lost its disk or its last writes.
    Shorter,
    /// The master has deleted the file in which this log ends. The offset is the first that it still has.
    Deleted,
    /// The master sends nothing from here, though this log goes on. It is one of the last two, and does not say which.
    Missing,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Elsewhere => "the master's log goes on at",
            Self::Differs => "the master's log has other bytes at",
            Self::Shorter => "the master's log is shorter, and ends at",
            Self::Deleted => "the master has deleted that part of its log, which now starts at",
            Self::Missing => "the master's log has nothing at",
        })
    }
}
