//! What a sender knows of one topic.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use core::hash::BuildHasher;
use core::time::Duration;

use super::line::{Line, Turn};
use super::pick::{Slow, next_queue};
use super::sending::{Placement, Sending};
use super::{Outgoing, SendId};
use crate::basics::Text;
use crate::client::routes::Route;
use crate::machine::Time;
use crate::protocol::MessageQueue;
use crate::route::JavaHash;

/// A topic's name as the key of a map. Each send looks its topic up, and hashes compare quicker than text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TopicName {
    /// It comes first, so it decides the order. Names that collide only compare their text too.
    hash: u64,
    pub text: Text,
}

impl TopicName {
    #[inline]
    pub fn new(text: impl Into<Text>) -> Self {
        let text = text.into();
        Self { hash: rustc_hash::FxBuildHasher.hash_one(text.as_bytes()), text }
    }
}

#[derive(Debug, Default)]
pub(super) struct Topic {
    pub route: Option<Arc<Route>>,
    /// An earlier route that had a master which this one lacks, and until when keys are still placed by it.
    fuller: Option<(Arc<Route>, Time)>,
    /// The queues that have pinned sends.
    pub lines: BTreeMap<MessageQueue, Line>,
    /// The latest automatic batch that is not pinned. It may have ended.
    pub latest_batch: Option<SendId>,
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

    /// Gives a send's key its queue if there is one. Says whether the send has all of its placement now.
    pub fn place(&self, now: Time, send: &mut Sending) -> bool {
        let Placement::ByKey(key) = send.placement else { return true };
        let Some(queue) = self.queue_of(now, key) else { return false };
        send.placement = Placement::Queue(queue.clone());
        true
    }

    /// [Places](Self::place) a send, and says whether it is its turn in its queue.
    pub fn turn(&self, now: Time, id: SendId, send: &mut Sending) -> Turn {
        self.place(now, send);
        let Placement::Queue(queue) = &send.placement else { return Turn::Now };
        self.lines.get(queue).map_or(Turn::Now, |line| line.turn(id, send.is_strict))
    }

    /// The latest send that has this one's destination, if it may still need a try.
    pub fn latest_for(&self, now: Time, outgoing: &Outgoing<'_>) -> Option<SendId> {
        let queue = match (outgoing.key, outgoing.queue) {
            (Some(key), _) => self.queue_of(now, key)?,
            // Until there is a route, a line lacks the sends that keys will put in it.
            (None, Some(queue)) => self.route.as_ref().and(Some(queue))?,
            (None, None) => return self.latest_batch,
        };
        self.lines.get(queue)?.waiting().next_back()
    }

    /// The queue for a send's next try, which must follow, and the route that it is from.
    pub fn choose(
        &mut self,
        now: Time,
        id: SendId,
        send: &Sending,
        slow: &Slow,
    ) -> Option<(&Arc<Route>, MessageQueue)> {
        let route = self.route.as_ref()?;
        let queue = if let Placement::Queue(queue) = &send.placement {
            self.lines.entry(queue.clone()).or_default().set_trying(id);
            queue
        } else {
            next_queue(route, &mut self.turn, send, slow, now)?
        };
        Some((route, queue.clone()))
    }

    fn queue_of(&self, now: Time, key: JavaHash) -> Option<&MessageQueue> {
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
