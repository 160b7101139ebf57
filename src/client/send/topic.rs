//! What a sender knows of one topic.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use core::time::Duration;

use super::SendId;
use super::line::Line;
use crate::client::routes::Route;
use crate::machine::Time;
use crate::protocol::MessageQueue;
use crate::route::JavaHash;

#[derive(Debug, Default)]
pub(super) struct Topic {
    pub route: Option<Arc<Route>>,
    /// An earlier route that had a master which this one lacks, and until when keys are still placed by it.
    fuller: Option<(Arc<Route>, Time)>,
    /// The queues that have pinned sends.
    pub lines: BTreeMap<MessageQueue, Line>,
    /// Where in the route's queues the next send starts to look.
    pub turn: usize,
    /// The sends that wait for a route, or for another one. They go on in the order in which they came.
    pub waiting: BTreeSet<SendId>,
    /// A topic that has a route and waiting sends is resting, so its timer keeps the lookups coming.
    pub lookups: Pacing,
    /// How many lookups in a row have left sends waiting.
    pub doubts: usize,
}

impl Topic {
    pub fn set_route(&mut self, now: Time, route: Arc<Route>, key_grace: Duration) {
        let for_keys = match self.fuller.take() {
            Some((fuller, until)) if now < until => Some((fuller, until)),
            _ => self.route.take().map(|old| (old, now + key_grace)),
        };
        self.fuller = for_keys.filter(|(old, _)| route.lacks_master_of(old));
        self.route = Some(route);
    }

    pub fn queue_of(&self, now: Time, key: JavaHash) -> Option<&MessageQueue> {
        let route = match &self.fuller {
            Some((fuller, until)) if now < *until => fuller,
            _ => self.route.as_ref()?,
        };
        let queues = route.publish().queues();
        queues.get(key.index(queues.len())?)
    }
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
