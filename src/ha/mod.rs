//! Copying a commit log: the HA stream, at both ends. Storage stays the caller's.
//!
//! The stream has a TCP connection of its own, with no frames, handshake or authentication. A slave sends its log's
//! end as an `i64`. The master then pushes chunks: `i64 offset | i32 length | bytes`. Later reports acknowledge.
//! [`Broker`](crate::broker::Broker) runs whichever end its role needs.
//!
//! ```
//! use rocketmq_wire::ha::{follower::Follower, leader::Leader};
//! use rocketmq_wire::machine::Time;
//!
//! // A master whose log has 5,000 bytes, and a slave that has the first 3,000.
//! let leader = Leader::new(Default::default(), 0..5000, Time::ZERO)?;
//! let mut follower = Follower::new(Default::default(), 3000, Time::ZERO)?;
//! follower.set_master(Time::ZERO, Some("192.0.2.1:10912".parse()?));
//! assert_eq!((leader.slaves().count(), follower.stored()), (0, 3000));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod follower;
pub mod leader;
mod partial;

use crate::basics::Text;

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
        /// The number as it came.
        value: i64,
    },
    /// The caller could not read its log.
    #[error("the log could not be read")]
    Unreadable,
    /// Under a controller: the master does not send what the slave needs next. If that lasts, the slave must start afresh.
    #[error("the master does not send its log from {offset}; it may have deleted that part")]
    #[non_exhaustive]
    Unsent {
        /// Where the slave's log ends.
        offset: u64,
    },
    /// This side asked for it.
    #[error("closed from this side")]
    Requested,
}
