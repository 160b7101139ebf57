//! A request between its acceptance and its outcome.

use core::fmt;

use bytes::Bytes;

use crate::address::Address;
use crate::machine::{ConnId, Time};

pub(super) struct Pending {
    pub peer: Address,
    pub conn: ConnId,
    pub opaque: i32,
    pub deadline: Time,
    pub oneway: bool,
    /// When the driver was given its frame. From then on the peer may have run it.
    pub sent_at: Option<Time>,
    /// The frame, while a `GO_AWAY` may still ask for it again.
    pub resend: Option<Bytes>,
}

/// The frame may hold a signature and a token.
impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending")
            .field("conn", &self.conn)
            .field("opaque", &self.opaque)
            .field("deadline", &self.deadline)
            .field("sent_at", &self.sent_at)
            .finish_non_exhaustive()
    }
}
