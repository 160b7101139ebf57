//! What comes out of a client.

use super::{routes, send};
use crate::address::{Address, ListChange};
use crate::discovery::{Fetch, FetchError};
use crate::frame::Frame;
use crate::lookup::NoAnswer;
use crate::machine::ConnId;
use crate::protocol::{AnyRequest, ReadError};
use crate::transport::{self, Failure, Refused, RequestId};

/// Work other than on sockets that a [`Client`](super::Client) needs done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Fetch a URL, and call [`Client::handle_fetched`](super::Client::handle_fetched). Only a client that has been
    /// given an address server asks for this.
    Fetch(Fetch),
}

/// What a [`Client`](super::Client) reports.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A send has ended. This comes exactly once for each.
    #[non_exhaustive]
    Sent {
        /// The send.
        id: send::SendId,
        /// How.
        outcome: Result<send::Receipt, send::SendError>,
    },
    /// A request has ended. This comes exactly once for each.
    #[non_exhaustive]
    Ended {
        /// The request.
        id: RequestId,
        /// The reply, whatever its code, or why there is none.
        outcome: Result<Frame, RequestError>,
    },
    /// A oneway request has been written to its socket, or has failed. This comes exactly once for each.
    #[non_exhaustive]
    Written {
        /// The request.
        id: RequestId,
        /// Why it was not written, if so.
        outcome: Result<(), Failure>,
    },
    /// News of a topic's route, or of the table of brokers.
    Route(routes::Event),
    /// A broker asks something of this client.
    Request(Inbound),
    /// The address server has given another list of name servers, or has failed and left the list as it was.
    NameServers(Result<ListChange, FetchError>),
    /// A heartbeat was not accepted. The next goes out all the same.
    #[non_exhaustive]
    HeartbeatFailed {
        /// The broker.
        broker: Address,
        /// Why.
        error: RequestError,
    },
    /// A connection has been made or has ended, or a reply has come and the transport is set to report it.
    Transport(transport::Event),
    /// The shutdown is complete. Poll until idle, and drop the client.
    Stopped,
}

/// A request from a broker: to check a transaction, rebalance, reset offsets, report the consumer's state, consume
/// a message, take a reply message, or leave a lite topic. The client itself refuses any other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inbound {
    /// Where it came in. Unless it is oneway, answer there with [`Client::reply`](super::Client::reply).
    pub conn: ConnId,
    /// The request.
    pub frame: Frame,
}

impl Inbound {
    /// The typed request.
    ///
    /// # Errors
    ///
    /// None for one that a client has reported: it answers a bad header itself.
    #[inline]
    pub fn request(&self) -> Result<AnyRequest<'_>, ReadError> {
        AnyRequest::read(&self.frame)
    }
}

/// Why a request has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// No name server has answered.
    #[error(transparent)]
    NoAnswer(#[from] NoAnswer),
    /// The broker has not answered.
    #[error(transparent)]
    NoReply(#[from] Failure),
    /// The request could not be made.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// The answer is a failure, or cannot be read. [`Event::Ended`] gives the frame instead.
    #[error(transparent)]
    Failed(#[from] ReadError),
}

crate::serial::stats! {
    /// Counts since a [`Client`](super::Client) was made.
    Stats {
        /// Requests, timeouts, bytes and connections, the client's own included.
        transport: transport::Stats,
        /// Sends and their retries.
        sends: send::Stats,
        /// How often a lookup has moved on to another name server.
        failovers: u64,
    }
}
