//! What comes out of a lookup.

use alloc::vec::Vec;
use core::fmt;

use crate::frame::Frame;
use crate::transport::{self, Failure, RequestId};

/// What a [`Lookup`](super::Lookup) reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A request to a name server has ended. This comes exactly once for each.
    #[non_exhaustive]
    Ended {
        /// The id of the ticket that the request was given.
        id: RequestId,
        /// The answer, whatever its code, or why there is none.
        outcome: Result<Frame, NoAnswer>,
    },
    /// Something about a connection, or about a request that was made through the pool.
    Transport(transport::Event),
}

/// No name server has answered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NoAnswer {
    /// What became of each attempt. There is none if no server was known in time.
    pub failures: Vec<Failure>,
}

impl NoAnswer {
    /// For a lookup of your own.
    pub fn new(failures: Vec<Failure>) -> Self {
        Self { failures }
    }
}

impl fmt::Display for NoAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no name server is reachable (")?;
        match self.failures.split_first() {
            None => f.write_str("none is known, or there was no time to ask")?,
            Some((first, others)) => {
                first.fmt(f)?;
                for failure in others {
                    write!(f, "; {failure}")?;
                }
            }
        }
        f.write_str(")")
    }
}

/// There is no `source`: the message has every cause.
impl core::error::Error for NoAnswer {}
