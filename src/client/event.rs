//! What comes out of a client.

use alloc::boxed::Box;
use alloc::sync::Arc;

use super::{AskError, Prepared, RecallId, TransactionToken, routes, send};
use crate::address::{Address, ListChange};
use crate::basics::Text;
use crate::discovery::{Fetch, FetchError};
use crate::frame::Frame;
use crate::lookup::NoAnswer;
use crate::machine::{ConnId, Refused};
use crate::message::{Message, StoredMessage};
use crate::protocol::clients::HeartbeatData;
use crate::protocol::{AnyRequest, ReadError};
use crate::transport::{self, Failure, RequestId};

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
        /// What [`Client::send`](super::Client::send) returned for it.
        id: send::SendId,
        /// Where it is stored, or why it may not be.
        outcome: Result<send::Receipt, send::SendError>,
    },
    /// A request has ended. This comes exactly once for each.
    #[non_exhaustive]
    Ended {
        /// What was returned when it was made.
        id: RequestId,
        /// The reply, whatever its code, or why there is none.
        outcome: Result<Frame, RequestError>,
    },
    /// A oneway request has been written to its socket, or has failed. This comes exactly once for each.
    #[non_exhaustive]
    Written {
        /// What was returned when it was made.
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
        /// Where it was sent.
        broker: Address,
        /// The broker's refusal, or why there was no answer.
        error: RequestError,
    },
    /// A connection has been made or has ended, or a reply has come and the transport is set to report it.
    Transport(transport::Event),
    /// The shutdown is complete. Poll until idle, and drop the client.
    Stopped,
    /// A broker has accepted a heartbeat. It now knows the client in these groups, and has made their retry topics.
    #[non_exhaustive]
    HeartbeatAccepted {
        /// Where it was sent.
        broker: Address,
        /// What it said, which may be less than the client has joined since.
        data: Arc<HeartbeatData>,
    },
    /// The send of a transaction's half message has ended. This comes exactly once for each.
    #[non_exhaustive]
    Prepared {
        /// What [`Client::begin_transaction`](super::Client::begin_transaction) returned for it.
        id: send::SendId,
        /// After a failure, leave the local work undone. If the message may be stored, a check will follow.
        outcome: Result<Prepared, send::SendError>,
    },
    /// A broker asks how a transaction of one of the client's groups has ended, whichever process began it.
    ///
    /// Commit it if the local work is done, and roll it back if that can no longer be done. Otherwise do nothing: the
    /// broker asks again, by default 15 times, and then drops the message.
    #[doc(alias = "checkLocalTransaction")]
    #[non_exhaustive]
    TransactionCheck {
        /// The same as before, if the transaction has a token that still counts.
        token: TransactionToken,
        /// The producer group that it was begun in, out of the client's namespace.
        group: Text,
        /// The half message, with its topic out of the client's namespace, and its body inflated.
        message: Box<StoredMessage<'static>>,
    },
    /// A commit or a rollback has ended. This comes exactly once for each.
    #[non_exhaustive]
    TransactionEnded {
        /// What it was made with.
        token: TransactionToken,
        /// A failure needs nothing done: if the decision has not arrived, a check will follow.
        outcome: Result<(), RequestError>,
    },
    /// An ask has ended. This comes exactly once for each.
    #[non_exhaustive]
    Replied {
        /// What [`Client::ask`](super::Client::ask) returned for it.
        id: send::SendId,
        /// The first reply, with its body inflated.
        outcome: Result<Message<'static>, AskError>,
    },
    /// A recall has ended. This comes exactly once for each.
    #[non_exhaustive]
    Recalled {
        /// What [`Client::recall`](super::Client::recall) returned for it.
        id: RecallId,
        /// A broker refuses with `ILLEGAL_OPERATION` once the message is due.
        outcome: Result<(), RequestError>,
    },
}

/// A request from a broker: to check a transaction, rebalance, reset offsets, report the consumer's state, consume
/// a message, take a reply message, or leave a lite topic. The client itself refuses any other that has not been
/// [allowed](super::Client::allow_inbound).
///
/// A check also comes as an [`Event::TransactionCheck`]: answer only one of the two. The reply to an
/// [ask](super::Client::ask) comes only as its [`Event::Replied`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inbound {
    /// Where it came in. Unless it is oneway, answer there with [`Client::reply`](super::Client::reply).
    pub conn: ConnId,
    /// The address that the connection was made to. A follow-up can go there, even if the connection has ended.
    pub peer: Address,
    /// The request as it came. [`request`](Self::request) types it.
    pub frame: Frame,
}

impl Inbound {
    /// The typed request.
    ///
    /// # Errors
    ///
    /// Only for a code that has been [allowed](super::Client::allow_inbound): the client answers other bad headers itself.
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
    /// The broker could not be found, since its topic's route could not be had.
    #[error(transparent)]
    NoRoute(routes::NoRoute),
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
        /// Trace records that have been given up.
        traces_dropped: u64,
    }
}
