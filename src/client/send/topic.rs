//! What a sender knows of one topic.

use alloc::collections::BTreeSet;
use alloc::sync::Arc;

use super::SendId;
use crate::client::routes::Route;
use crate::machine::Time;

#[derive(Debug, Default)]
pub(super) struct Topic {
    pub route: Option<Arc<Route>>,
    /// Where in the route's queues the next send starts to look.
    pub turn: usize,
    /// The sends that wait for a route, or for another one. They go on in the order in which they came.
    pub waiting: BTreeSet<SendId>,
    pub lookups: Pacing,
}

/// Keeps lookups of a route at least an `outage_interval` apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Pacing {
    /// The next may go at once.
    #[default]
    Free,
    /// One has been asked for, and the topic's timer is set.
    Resting { until: Time, is_due_again: bool },
}
