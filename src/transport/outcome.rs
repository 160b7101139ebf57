//! What comes out of a pool: events, failures and counters.

use super::RequestId;
use crate::address::Address;
use crate::basics::Text;
use crate::frame::{DecodeError, Frame};
use crate::machine::{ConnId, Refused};

/// What a [`Pool`](super::Pool) reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A request has ended. This comes exactly once for each.
    #[non_exhaustive]
    Ended {
        /// What was returned when it was made.
        id: RequestId,
        /// The reply, whatever its code, or why there is none.
        outcome: Result<Frame, Failure>,
    },
    /// A oneway request has been written to its socket, or has failed. This comes exactly once for each.
    #[non_exhaustive]
    Written {
        /// What was returned when it was made.
        id: RequestId,
        /// Why it was not written, if so.
        outcome: Result<(), Failure>,
    },
    /// The peer has sent a request. Unless it is oneway, answer with [`Pool::reply`](super::Pool::reply).
    #[non_exhaustive]
    Request {
        /// Where it came in.
        conn: ConnId,
        /// As it came, with the opaque that a reply needs.
        frame: Frame,
    },
    /// A reply has come, and [`report_replies`](super::Config::report_replies) is set. Its request ends next.
    #[non_exhaustive]
    Reply {
        /// Where it came in.
        conn: ConnId,
        /// As it came, whatever its code.
        frame: Frame,
    },
    /// A connect has succeeded.
    #[non_exhaustive]
    Connected {
        /// The name that the driver knows it by.
        conn: ConnId,
        /// Its other end.
        peer: Address,
    },
    /// A connection has ended, or a connect has failed. The failures of its requests follow.
    #[non_exhaustive]
    Closed {
        /// The name that the driver knows it by.
        conn: ConnId,
        /// Its other end.
        peer: Address,
        /// Which side has ended it, and for what.
        reason: CloseReason,
    },
}

/// Why a connection has ended.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CloseReason {
    /// The driver could not connect.
    #[error("cannot connect: {0}")]
    ConnectFailed(Text),
    /// Connecting took too long.
    #[error("connecting timed out")]
    ConnectTimedOut,
    /// The peer closed the connection, or it broke.
    #[error("the connection was lost: {0}")]
    Lost(Text),
    /// The peer sent something that is no frame.
    #[error("bad frame: {0}")]
    BadFrame(DecodeError),
    /// Nothing was read or written for too long.
    #[error("the connection was idle")]
    Idle,
    /// It was being drained, as after silence or `GO_AWAY`, and its last request has ended.
    #[error("the connection was replaced")]
    Replaced,
    /// This side asked for it.
    #[error("the connection was closed from this side")]
    Requested,
    /// All connections together held more than [`max_buffered`](super::Config::max_buffered), and this one much.
    #[error("the connection was closed, since all together were over the limit max_buffered")]
    Evicted,
}

impl CloseReason {
    /// Whether the peer or the network is to blame.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::Idle | Self::Replaced | Self::Requested)
    }
}

/// Why a request got no reply.
#[doc(alias = "RemotingException", alias = "RemotingTimeoutException")]
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{peer}: {kind}")]
#[non_exhaustive]
pub struct Failure {
    /// Where it was going.
    pub peer: Address,
    /// What happened.
    pub kind: FailureKind,
    /// Whether the peer may have run it. If not, sending it again cannot duplicate anything.
    pub sent: bool,
}

impl Failure {
    /// For a transport of your own.
    pub fn new(peer: Address, kind: FailureKind, sent: bool) -> Self {
        Self { peer, kind, sent }
    }
}

/// What happened to a request that got no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FailureKind {
    /// Its deadline came.
    #[error("no answer in time")]
    TimedOut,
    /// Its connection ended, or never opened.
    #[error(transparent)]
    Closed(CloseReason),
    /// The server is stopping: it said `GO_AWAY`, and a new connection got the same or could not be had.
    #[error("the server is stopping")]
    GoingAway,
    /// The caller cancelled it, or shut the machine down.
    #[error("cancelled")]
    Cancelled,
    /// A machine that had accepted it could not pass it on.
    #[error(transparent)]
    Refused(Refused),
}

crate::serial::stats! {
    /// Counts since a [`Pool`](super::Pool) was made.
    Stats {
        /// Requests accepted, oneway ones included.
        requests: u64,
        /// Requests that ended with a reply.
        replies: u64,
        /// Requests that ended at their deadline.
        timeouts: u64,
        /// Requests that failed in another way.
        failures: u64,
        /// Requests from peers.
        inbound: u64,
        /// Replies that no request was waiting for, mostly late ones.
        stray_replies: u64,
        /// Inputs about connections that had ended already.
        stale_inputs: u64,
        /// Connections begun or accepted.
        connections: u64,
        /// Bytes taken from the driver.
        bytes_read: u64,
        /// Bytes that the driver has written.
        bytes_written: u64,
    }
}
