//! What comes out of a route cache.

use alloc::sync::Arc;

use super::route::Route;
use crate::address::Address;
use crate::basics::Text;
use crate::lookup::NoAnswer;
use crate::machine::Refused;
use crate::protocol::ReadError;
use crate::route::RouteError;

/// What a [`RouteCache`](super::RouteCache) reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A topic has its first route, or a different one.
    #[non_exhaustive]
    Changed {
        /// The name that it is watched under.
        topic: Text,
        /// What replaces any earlier route.
        route: Arc<Route>,
    },
    /// The route is as it was. This is said only after a failure, or for a [`refresh`](super::RouteCache::refresh).
    #[non_exhaustive]
    Confirmed {
        /// The name that it is watched under.
        topic: Text,
        /// Equal to the last one that was reported.
        route: Arc<Route>,
    },
    /// A lookup gave no route.
    #[non_exhaustive]
    Failed {
        /// The name that it is watched under.
        topic: Text,
        /// What the name servers said, or why they did not.
        error: NoRoute,
        /// The last good route, if it is still kept.
        kept: Option<Arc<Route>>,
    },
    /// A broker has joined the table, or has become a master or a slave.
    #[non_exhaustive]
    BrokerKnown {
        /// The address that it has registered.
        address: Address,
        /// Whether it has the id 0 in any group, and so takes sends.
        is_master: bool,
    },
    /// No route names this broker any more.
    #[non_exhaustive]
    BrokerLeft {
        /// The address that it had registered.
        address: Address,
    },
}

/// Why a lookup gave no route.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoRoute {
    /// A name server says that the topic does not exist.
    #[error("no such topic")]
    NoSuchTopic,
    /// No name server has answered.
    #[error(transparent)]
    NoAnswer(#[from] NoAnswer),
    /// The lookup could not be made.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// The name server failed, or its answer does not parse.
    #[error(transparent)]
    BadAnswer(ReadError),
    /// The route's queues cannot be worked out.
    #[error(transparent)]
    BadRoute(#[from] RouteError),
}
