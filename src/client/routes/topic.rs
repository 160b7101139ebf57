//! What a route cache knows of one topic.

use alloc::sync::Arc;
use core::time::Duration;

use super::route::Route;
use crate::machine::Time;

/// How soon a route is looked up again that was asked for, and has lost a master.
const FIRST_RECHECK: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Topic {
    /// The last good route. The table of brokers has exactly the brokers of all topics' routes.
    pub route: Option<Arc<Route>>,
    /// For a producer: how many queues the topic is to get if it has to be created.
    pub create_with: Option<i32>,
    /// A topic has at most one.
    pub open_query: Option<OpenQuery>,
    /// When its timer is due. It always has one.
    pub next_refresh: Time,
    /// Whether its last lookup gave no route.
    pub is_failing: bool,
    /// Since when name servers have said "no such topic", with no route between.
    pub missing_since: Option<Time>,
    /// While a master is missing that the route had: the wait for the next lookup. It doubles up to the interval.
    pub recheck: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OpenQuery {
    /// The answer to a query with any other number is stale.
    pub round: u64,
    /// The weightiest of the reasons that have come up while it is open.
    pub reason: Reason,
}

/// Why a topic is looked up, from the least weighty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    Routine,
    /// A request to one of its brokers has failed.
    Doubted,
    /// A caller waits for it, and so must hear of it even if nothing changes.
    Awaited,
}

impl Topic {
    /// Takes a new route, and starts or ends the rechecks. Gives the old one.
    pub fn replace_route(&mut self, route: Arc<Route>, reason: Reason) -> Option<Arc<Route>> {
        self.missing_since = None;
        if let Some(old) = &self.route {
            if reason != Reason::Routine && route.lacks_master_of(old) {
                self.recheck = Some(FIRST_RECHECK);
            } else if old.lacks_master_of(&route) {
                self.recheck = None;
            }
        }
        self.route.replace(route)
    }
}
