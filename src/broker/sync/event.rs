//! What a slave's sync reports.

use core::fmt;

use bytes::Bytes;

use super::table::{Item, Table};
use crate::broker::error::RequestError;

/// What a [`SlaveSync`](super::SlaveSync) reports.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A table has come for the first time from this master, or is not as it was. It replaces the old one whole.
    #[non_exhaustive]
    Changed {
        /// Which of the master's tables it is.
        item: Item,
        /// All its pages, decoded.
        table: Table,
        /// Its text as the master wrote it, with members that this crate does not know. Pages are joined.
        bytes: Bytes,
    },
    /// A table could not be fetched. The others go on, and the next round tries again.
    #[non_exhaustive]
    Failed {
        /// Which of the master's tables it is.
        item: Item,
        /// What became of the fetch, or of one of its pages.
        error: RequestError,
    },
}

/// Shows how long a table's text is, and not the table.
impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changed { item, bytes, .. } => f
                .debug_struct("Changed")
                .field("item", item)
                .field("len", &bytes.len())
                .finish_non_exhaustive(),
            Self::Failed { item, error } => {
                f.debug_struct("Failed").field("item", item).field("error", error).finish()
            }
        }
    }
}
