//! One send between its acceptance and its outcome.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::content::{Content, Ids};
use super::outgoing::Kind;
use super::{Attempt, Cause, Config, Outgoing, SendId, TryId};
use crate::basics::Text;
use crate::client::routes::Route;
use crate::machine::Time;
use crate::protocol::{BrokerId, MessageQueue};
use crate::route::JavaHash;
use crate::transport::RequestId;

#[derive(Debug, Default)]
pub(super) struct Sending {
    pub content: Arc<Content>,
    pub unique_ids: Ids,
    /// The caller's sends, in order, if this is an automatic batch.
    pub members: Vec<Member>,
    pub placement: Placement,
    pub oneway: bool,
    /// Whether it is pinned, and no other send of its queue is tried while it is.
    pub is_strict: bool,
    /// Whether it needs a broker that has timers.
    pub has_timer: bool,
    pub deadline: Time,
    /// Its tries, oldest first. One that has met an outage is taken out when it is made again, which bounds them.
    pub tries: Vec<Try>,
    /// How many tries have been started, which numbers them.
    pub started: u32,
    /// Whether a try that has ended may have stored the message.
    pub may_be_stored: bool,
    pub wait: Wait,
    /// Whether all its masters have been out of service. From then on an outage uses up no retry.
    pub is_stranded: bool,
}

/// One of the caller's sends in an automatic batch.
#[derive(Debug)]
pub(super) struct Member {
    pub id: SendId,
    pub unique_id: Text,
    /// Of its item in the body.
    pub len: usize,
    /// Whether it has been cancelled too late to be taken out.
    pub has_ended: bool,
}

impl Member {
    pub fn new(id: SendId, unique_id: Text, len: usize) -> Self {
        Self { id, unique_id, len, has_ended: false }
    }
}

/// What a send waits for, apart from its open tries. Only `Sender::set_wait` changes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Wait {
    #[default]
    Nothing,
    Route,
    Turn,
    Release(Time),
}

/// Which queue a send goes to.
#[derive(Debug, Default)]
pub(super) enum Placement {
    #[default]
    InTurn,
    /// Until a route has given the key a queue, which it then keeps.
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
    /// The caller's name for it, until the caller has reported its end.
    pub request: Option<RequestId>,
}

#[derive(Debug)]
pub(super) enum TryState {
    Open,
    /// It is open, but its broker shows no life.
    Silent,
    /// Few tries fail, and a cause would double the size of each.
    Failed(Box<Cause>),
}

impl Try {
    pub fn broker(&self) -> &Text {
        self.route.broker_of(&self.queue)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, TryState::Open | TryState::Silent)
    }

    pub fn met_outage(&self) -> bool {
        matches!(&self.state, TryState::Failed(cause) if cause.verdict().is_outage)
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
    /// Starts afresh, with the content and the ids that it has just been given.
    pub fn begin(&mut self, now: Time, outgoing: &Outgoing<'_>, config: &Config) {
        debug_assert!(self.tries.is_empty() && self.members.is_empty() && self.wait == Wait::Nothing);
        self.placement = match (outgoing.key, outgoing.queue) {
            (Some(key), _) => Placement::ByKey(key),
            (None, Some(queue)) => Placement::Queue(queue.clone()),
            (None, None) => Placement::InTurn,
        };
        self.oneway = outgoing.oneway;
        self.is_strict = outgoing.is_pinned() && (config.strict_order || config.linger.is_some());
        self.has_timer = outgoing.delay.is_some_and(|delay| delay.is_timer());
        self.deadline = now + outgoing.timeout.unwrap_or(config.timeout);
        self.started = 0;
        self.may_be_stored = false;
        self.is_stranded = false;
    }

    /// Records a try, and gives what the caller needs to make it.
    pub fn start_try(
        &mut self,
        now: Time,
        id: SendId,
        route: &Arc<Route>,
        queue: MessageQueue,
        config: &Config,
    ) -> Attempt {
        let broker = route.broker_of(&queue).clone();
        if self.is_stranded
            && let Some(at) = self.last_try(route, &broker).filter(|&at| self.tries[at].met_outage())
        {
            self.tries.remove(at);
        }
        self.started += 1;
        let queue_id = queue.queue_id;
        // Most sends have one try, and a vector would start with room for four.
        self.tries.reserve_exact(1);
        self.tries.push(Try {
            number: self.started,
            queue,
            route: route.clone(),
            since: now,
            state: TryState::Open,
            request: None,
        });

        // Giving up early is worth it only if another broker can be tried with the rest of the time.
        let mut deadline = self.deadline;
        if self.has_retry_left(config.retries) && route.has_other_broker() {
            deadline = deadline.min(now + config.try_timeout);
        }
        Attempt {
            id,
            try_id: TryId { send: id, number: self.started },
            broker,
            oneway: self.oneway,
            deadline,
            send_deadline: self.deadline,
            queue_id,
            content: self.content.clone(),
        }
    }

    /// Whether it is an automatic batch that has never been tried, so that its members can still change.
    pub fn is_gathering(&self) -> bool {
        !self.members.is_empty() && self.started == 0
    }

    /// Whether it is a batch that sends can join, if its body is to be no longer than `max_len` before them. They get
    /// its deadline, so that must not be later than their own, and must leave them half of their time.
    pub fn takes(&self, now: Time, group: &str, deadline: Time, max_len: usize) -> bool {
        self.is_gathering()
            && self.content.body().len() <= max_len
            && (now + (deadline - now) / 2..=deadline).contains(&self.deadline)
            && self.content.group == group
    }

    /// The position of a member that has not ended.
    pub fn member(&self, id: SendId) -> Option<usize> {
        let at = self.members.binary_search_by_key(&id, |member| member.id).ok()?;
        (!self.members[at].has_ended).then_some(at)
    }

    pub fn open_members(&self) -> usize {
        self.members.iter().filter(|member| !member.has_ended).count()
    }

    fn is_pinned(&self) -> bool {
        !matches!(self.placement, Placement::InTurn)
    }

    pub fn try_mut(&mut self, number: u32) -> Option<&mut Try> {
        self.tries.iter_mut().find(|it| it.number == number)
    }

    pub fn open_requests(&self) -> Vec<RequestId> {
        self.tries.iter().filter_map(|it| it.request).collect()
    }

    pub fn has_open_try(&self) -> bool {
        self.tries.iter().any(Try::is_open)
    }

    /// Whether its settings allow one more try.
    pub fn has_retry_left(&self, retries: u32) -> bool {
        let is_safe = if self.is_pinned() && !self.is_strict {
            // Later sends may have passed it.
            false
        } else if self.is_strict || self.content.kind == Kind::Half {
            // A first copy could land behind later messages, or be a transaction of its own.
            !self.may_be_stored && !self.has_open_try()
        } else {
            // Nobody would know of a duplicate from a oneway send.
            !(self.oneway && self.may_be_stored)
        };
        is_safe && self.tries.len() <= retries as usize
    }

    /// The position of its latest try at the master that `route` has under this name.
    pub fn last_try(&self, route: &Route, broker: &Text) -> Option<usize> {
        self.tries.iter().rposition(|earlier| earlier.went_to(route, broker))
    }

    /// Whether it has a try open at that master. A second one there would only make a second copy.
    pub fn is_open_at(&self, route: &Route, broker: &Text) -> bool {
        self.tries.iter().any(|earlier| earlier.is_open() && earlier.went_to(route, broker))
    }

    /// The queues that it may go to.
    pub fn queues<'a>(&'a self, route: &'a Route) -> &'a [MessageQueue] {
        match &self.placement {
            Placement::InTurn => route.publish().queues(),
            Placement::ByKey(_) => &[],
            Placement::Queue(queue) => core::slice::from_ref(queue),
        }
    }

    /// Whether the route has a master for it where no try of it is open.
    pub fn has_free_master(&self, route: &Route) -> bool {
        let is_free = |queue| self.tries.is_empty() || !self.is_open_at(route, route.broker_of(queue));
        self.queues(route).iter().any(is_free)
    }

    /// Whether the route has a master for it that it has not tried.
    pub fn has_untried_master(&self, route: &Route) -> bool {
        self.queues(route).iter().any(|queue| self.last_try(route, route.broker_of(queue)).is_none())
    }

    /// Why its latest try has failed.
    pub fn last_failure(&self) -> Option<&Cause> {
        match &self.tries.last()?.state {
            TryState::Failed(cause) => Some(cause),
            TryState::Open | TryState::Silent => None,
        }
    }
}
