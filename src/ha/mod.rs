//! Copying a commit log: the HA stream, at both ends. Storage stays the caller's.
//!
//! The stream has a TCP connection of its own, with no frames, handshake or authentication. A slave sends its log's
//! end as an `i64`. The master then pushes chunks: `i64 offset | i32 length | bytes`. Later reports acknowledge.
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

pub mod follower;
pub mod leader;
mod waits;

use crate::text::Text;

/// The offset and the length in front of a chunk.
const HEADER_LEN: usize = 12;

/// Why a connection of the HA stream has ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Interruption {
    /// The driver could not connect, or the connection broke.
    #[error("{0}")]
    Lost(Text),
    /// Connecting took too long, or the peer has sent nothing for too long.
    #[error("the peer is silent")]
    Silent,
    /// The peer has sent an offset or a length that cannot be.
    #[error("the peer sent {value} as {what}")]
    #[non_exhaustive]
    Impossible {
        /// What the number was meant to be.
        what: &'static str,
        /// The number.
        value: i64,
    },
    /// The caller could not read its log.
    #[error("the log could not be read")]
    Unreadable,
    /// This side asked for it.
    #[error("closed from this side")]
    Requested,
}

/// Collects a record of `N` bytes from pieces.
#[derive(Debug)]
struct Partial<const N: usize>([u8; N], usize);

impl<const N: usize> Default for Partial<N> {
    fn default() -> Self {
        Self([0; N], 0)
    }
}

impl<const N: usize> Partial<N> {
    /// Takes bytes off `input`, and gives the record if they complete it.
    fn fill(&mut self, input: &mut &[u8]) -> Option<[u8; N]> {
        let piece = input.split_off(..input.len().min(N - self.1))?;
        self.0[self.1..][..piece.len()].copy_from_slice(piece);
        self.1 += piece.len();
        (self.1 == N).then(|| core::mem::take(self).0)
    }
}
