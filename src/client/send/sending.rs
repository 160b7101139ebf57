//! One send between its acceptance and its outcome.

use alloc::sync::Arc;
use alloc::vec::Vec;

use super::Cause;
use super::content::Content;
use super::outcome::Outage;
use crate::client::routes::Route;
use crate::machine::Time;
use crate::protocol::{BrokerId, MessageQueue};
use crate::route::JavaHash;
use crate::text::Text;

#[derive(Debug)]
pub(super) struct Sending {
    pub content: Arc<Content>,
    pub unique_ids: Vec<Text>,
    pub placement: Placement,
    pub oneway: bool,
    pub deadline: Time,
    /// Its tries, oldest first. One that has met an outage is taken out when it is made again, which bounds them.
    pub tries: Vec<Try>,
    /// How many tries have been started, which numbers them.
    pub started: u32,
    /// Whether a try that has ended may have stored the message.
    pub may_be_stored: bool,
    /// Whether it is among its topic's waiting sends, and has a timer for its deadline.
    pub is_waiting: bool,
    /// Whether all its masters have been out of service. From then on an outage uses up no retry.
    pub is_stranded: bool,
}

/// Which queue a send goes to.
#[derive(Debug)]
pub(super) enum Placement {
    InTurn,
    ByKey(JavaHash),
    Queue(MessageQueue),
}

#[derive(Debug)]
pub(super) struct Try {
    pub number: u32,
    pub queue: MessageQueue,
    /// The route that it was chosen from.
    pub route: Arc<Route>,
    pub since: Time,
    pub state: TryState,
}

#[derive(Debug)]
pub(super) enum TryState {
    Open,
    /// It is open, but its broker shows no life.
    Silent,
    Failed(Cause),
}

impl Try {
    pub fn broker(&self) -> &Text {
        self.route.broker_of(&self.queue)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, TryState::Open | TryState::Silent)
    }

    pub fn outage(&self) -> Option<Outage> {
        match &self.state {
            TryState::Failed(cause) => cause.verdict().outage,
            TryState::Open | TryState::Silent => None,
        }
    }

    /// Whether it went to the master that `route` has under this name.
    fn went_to(&self, route: &Route, broker: &Text) -> bool {
        fn master<'a>(route: &'a Route, broker: &str) -> Option<&'a Text> {
            route.data().broker(broker)?.addresses.get(&BrokerId::MASTER)
        }
        self.broker() == broker
            && (core::ptr::eq(&*self.route, route) || master(&self.route, broker) == master(route, broker))
    }
}

impl Sending {
    pub fn is_pinned(&self) -> bool {
        !matches!(self.placement, Placement::InTurn)
    }

    pub fn has_open_try(&self) -> bool {
        self.tries.iter().any(Try::is_open)
    }

    /// Whether its settings allow one more try. Nobody would know of a duplicate from a oneway send.
    pub fn has_retry_left(&self, retries: u32) -> bool {
        !(self.is_pinned() || self.oneway && self.may_be_stored) && self.tries.len() <= retries as usize
    }

    /// The position of its latest try at the master that `route` has under this name. One that is still open counts as
    /// the latest of all, since a second try there would only make a second copy.
    pub fn last_try(&self, route: &Route, broker: &Text) -> Option<usize> {
        let at = self.tries.iter().rposition(|earlier| earlier.went_to(route, broker))?;
        Some(if self.tries[at].is_open() { self.tries.len() } else { at })
    }

    /// The queue that it is pinned to, if it is pinned and the route has one for it.
    pub fn pinned_queue<'a>(&'a self, route: &'a Route) -> Option<&'a MessageQueue> {
        match &self.placement {
            Placement::InTurn => None,
            Placement::Queue(queue) => Some(queue),
            Placement::ByKey(key) => {
                let queues = route.publish().queues();
                queues.get(key.index(queues.len())?)
            }
        }
    }

    /// Whether the route has a master for it that it has not tried.
    pub fn has_untried_master(&self, route: &Route) -> bool {
        let is_untried = |queue| self.last_try(route, route.broker_of(queue)).is_none();
        if self.is_pinned() {
            self.pinned_queue(route).is_some_and(is_untried)
        } else {
            route.publish().queues().iter().any(is_untried)
        }
    }

    /// Why its latest try has failed.
    pub fn last_failure(&self) -> Option<&Cause> {
        match &self.tries.last()?.state {
            TryState::Failed(cause) => Some(cause),
            TryState::Open | TryState::Silent => None,
        }
    }
}
