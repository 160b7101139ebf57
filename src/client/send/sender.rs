//! Taking each send to its one outcome.
//!
//! A send has open tries or is waiting for a route, and [`next_move`] decides what it does on each piece of news.
//! A pinned send also waits for its turn in its queue's [`Line`](super::line::Line), and fails if it has missed it.
//!
//! The first success of any try ends the send. Every send has an open try, whose caller keeps the deadline, or is
//! waiting and has a timer. So each ends by its deadline.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::content::Content;
use super::line::Turn;
use super::moves::{Move, Occasion, next_move};
use super::outcome::{Stored, read_reply};
use super::sending::{Placement, Sending, Try, TryState};
use super::topic::{Pacing, Topic};
use super::{Attempt, Cause, Config, NotSent, Outgoing, Receipt, SendError, SendId, Stats, TryId, pick};
use crate::basics::{ById, Text, UnixMillis};
use crate::client::routes::{NoRoute, Route};
use crate::frame::Frame;
use crate::machine::{Clock, Machine, Outbox, Refused, Step, Time, Timers, earliest};
use crate::message::UniqueIds;
use crate::settings::ConfigError;
use crate::transport::{Failure, FailureKind, RequestId};

/// Takes each send to its one outcome. It asks its caller for routes, and to make each try.
///
/// A failed try has the route looked up again. A send that is not oneway, and whose masters are all out of service,
/// waits for a new route until its deadline, and so lives through a failover.
#[doc(alias = "DefaultMQProducerImpl", alias = "sendDefaultImpl")]
#[derive(Debug)]
pub struct Sender {
    config: Config,
    clock: Clock,
    random: fastrand::Rng,
    ids: UniqueIds,
    topics: BTreeMap<Text, Topic>,
    /// When each topic that is resting may be looked up again.
    rests: Timers<Text>,
    sends: ById<SendId, Sending>,
    /// The deadlines of the sends that are waiting.
    deadlines: Timers<SendId>,
    slow: pick::Slow,
    /// The size of the open sends.
    bytes: usize,
    /// How many outcomes are in the outbox. They count against `max_sends`.
    unpolled: usize,
    stats: Stats,
    outbox: Outbox<Action, Ended>,
}

/// Something for the caller of a [`Sender`] to do.
#[derive(Clone, Debug)]
pub enum Action {
    /// Look up this topic's route, and then call [`Sender::handle_route`].
    FindRoute(Text),
    /// Make this try, and then call [`Sender::handle_outcome`] or [`Sender::handle_try`] exactly once.
    Try(Attempt),
}

/// A send has ended. This comes exactly once for each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ended {
    /// What [`Sender::send`] returned for it.
    pub id: SendId,
    /// Where it is stored, or why it may not be.
    pub outcome: Result<Receipt, SendError>,
    /// The requests of its tries that are still open, and are of no more use.
    pub(crate) open_requests: Vec<RequestId>,
}

impl Sender {
    /// Starts without routes. Unique ids depend on `seed`, so give each sender another.
    ///
    /// # Errors
    ///
    /// If a period or cap is zero, the group is empty, or the codec is not built in.
    pub fn new(config: Config, now: Time, seed: u64) -> Result<Self, ConfigError> {
        config.check()?;
        let mut random = fastrand::Rng::with_seed(seed);
        let ids = UniqueIds::new(config.host, random.u32(..), random.u32(..));
        Ok(Self {
            config,
            clock: Clock::new(now),
            random,
            ids,
            topics: BTreeMap::new(),
            rests: Timers::default(),
            sends: ById::default(),
            deadlines: Timers::default(),
            slow: pick::Slow::default(),
            bytes: 0,
            unpolled: 0,
            stats: Stats::default(),
            outbox: Outbox::default(),
        })
    }

    /// Accepts a send, and copies it. `wall` becomes its time of birth, and a part of its ids.
    ///
    /// # Errors
    ///
    /// If no broker would take it, or a cap has been reached.
    pub fn send(&mut self, now: Time, wall: UnixMillis, outgoing: Outgoing<'_>) -> Result<SendId, NotSent> {
        self.handle_timeout(now);
        Refused::at_cap(self.sends.len() + self.unpolled, self.config.max_sends, "max_sends")?;
        Refused::at_cap(self.bytes, self.config.max_send_bytes, "max_send_bytes")?;
        let (content, unique_ids) = Content::new(&outgoing, &self.config, &mut self.ids, wall)?;
        self.stats.accepted += 1;
        self.bytes += content.size();
        let id = SendId(self.stats.accepted);
        let timeout = outgoing.timeout.unwrap_or(self.config.timeout);
        let placement = match (outgoing.key, outgoing.queue) {
            (Some(key), _) => Placement::ByKey(key),
            (None, Some(queue)) => Placement::Queue(queue.clone()),
            (None, None) => Placement::InTurn,
        };
        let send = Sending {
            content: Arc::new(content),
            unique_ids,
            placement,
            oneway: outgoing.oneway,
            deadline: self.clock.now() + timeout,
            tries: Vec::new(),
            started: 0,
            may_be_stored: false,
            is_waiting: false,
            is_stranded: false,
        };
        self.sends.insert(id, send);
        if timeout.is_zero() {
            self.fail(id, Cause::NoTime);
            return Ok(id);
        }
        self.advance(id, Occasion::News);
        Ok(id)
    }

    /// A lookup has ended, whether asked for or not: with the route to use, or with why there is none.
    pub fn handle_route(&mut self, now: Time, name: &str, route: Result<Arc<Route>, NoRoute>) {
        let route = match route {
            Ok(route) => route,
            Err(error) => {
                // This comes before the timers: by default a lookup ends at the very deadline of its first send.
                self.drop_topic(name, &Cause::NoRoute(error));
                return self.handle_timeout(now);
            }
        };
        self.handle_timeout(now);
        let Some(topic) = self.topics.get_mut(name) else { return };
        if topic.route.is_none() {
            topic.turn = self.random.u32(..) as usize;
        }
        topic.set_route(self.clock.now(), route, self.config.key_grace);
        for id in Vec::from_iter(topic.waiting.iter().copied()) {
            self.advance(id, Occasion::News);
        }
        // Sends that this route does not help need another lookup, though not at once.
        if self.topics.get(name).is_some_and(|topic| !topic.waiting.is_empty()) {
            self.rest(&name.into());
        }
    }

    /// A send's latest try has ended: with a reply, with none because it was oneway, or with a failure.
    pub fn handle_outcome(&mut self, now: Time, id: SendId, outcome: Result<Option<Frame>, Cause>) {
        let number = self.sends.get(&id).map_or(0, |send| send.started);
        self.handle_try(now, TryId { send: id, number }, outcome);
    }

    /// Like [`handle_outcome`](Self::handle_outcome), for a caller that reports silence, and so may have several
    /// tries of one send open. Those that are left when the send ends can be given up.
    pub fn handle_try(&mut self, now: Time, id: TryId, outcome: Result<Option<Frame>, Cause>) {
        self.handle_timeout(now);
        let now = self.clock.now();
        // Another try may have ended the send.
        let Some(send) = self.sends.get_mut(&id.send) else { return };
        let Some(at) = send.tries.iter().position(|it| it.number == id.number && it.is_open()) else {
            return;
        };
        let ended = &mut send.tries[at];
        ended.request = None;
        let outcome = outcome.and_then(read_reply);
        if self.config.avoid_slow_brokers {
            let is_fault = outcome.as_ref().is_err_and(|cause| cause.verdict().blames_broker);
            self.slow.record(
                now,
                ended.broker(),
                if is_fault { pick::FAULT_LATENCY } else { now - ended.since },
            );
        }
        match outcome {
            Ok(stored) => self.succeed(id.send, at, stored),
            Err(cause) => {
                let verdict = cause.verdict();
                ended.state = TryState::Failed(cause);
                send.may_be_stored |= verdict.may_be_stored;
                if verdict.doubts_route {
                    let topic = send.content.topic.clone();
                    self.look_up(&topic);
                }
                self.advance(id.send, Occasion::News);
            }
        }
    }

    /// The broker of an open try has shown no life for the [`try_timeout`](Config::try_timeout). The try stays open,
    /// and another master is tried as well if there is one.
    pub fn handle_silence(&mut self, now: Time, id: TryId) {
        self.handle_timeout(now);
        let Some(send) = self.sends.get_mut(&id.send) else { return };
        let Some(silent) = send.tries.iter_mut().find(|it| it.number == id.number && it.is_open()) else {
            return;
        };
        silent.state = TryState::Silent;
        if self.config.avoid_slow_brokers {
            self.slow.record(self.clock.now(), silent.broker(), pick::FAULT_LATENCY);
        }
        let topic = send.content.topic.clone();
        self.look_up(&topic);
        self.advance(id.send, Occasion::News);
    }

    /// Drops a topic's route. Sends that wait for one are cancelled, and open tries are not retried.
    pub fn forget(&mut self, topic: &str) {
        self.drop_topic(topic, &Cause::Cancelled);
    }

    /// Cancels a send, unless it has ended. A try that has not been polled is withdrawn.
    pub fn cancel(&mut self, id: SendId) {
        self.cancel_with(id, |_| false);
    }

    /// Like [`cancel`](Self::cancel), for a caller that can keep some open requests from ever being sent.
    pub(crate) fn cancel_with(&mut self, id: SendId, is_unsent: impl Fn(RequestId) -> bool) {
        self.withdraw_unpolled(|send| send == id);
        let Some(send) = self.sends.get_mut(&id) else { return };
        for open in send.tries.iter_mut().filter(|it| it.is_open()) {
            if open.request.is_some_and(&is_unsent) {
                open.state = TryState::Failed(Cause::Cancelled);
            }
        }
        self.fail(id, Cause::Cancelled);
    }

    /// Cancels every send. Tries that have not been polled are withdrawn.
    pub fn cancel_all(&mut self) {
        self.withdraw_unpolled(|_| true);
        self.outbox.retain_actions(|action| !matches!(action, Action::FindRoute(_)));
        for id in self.sends.keys() {
            self.fail(id, Cause::Cancelled);
        }
    }

    /// How many sends have not ended.
    pub fn open_sends(&self) -> usize {
        self.sends.len()
    }

    /// Counts of sends and retries since the sender was made.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// Has a try's request named in [`Ended::open_requests`] if the send ends first.
    pub(crate) fn set_request(&mut self, id: TryId, request: RequestId) {
        if let Some(made) = self.sends.get_mut(&id.send).and_then(|send| send.try_mut(id.number)) {
            made.request = Some(request);
        }
    }

    pub(crate) fn has_topic(&self, topic: &str) -> bool {
        self.topics.contains_key(topic)
    }

    /// How many lookups in a row have left the topic's sends waiting, or `None` if it has no route.
    pub(crate) fn doubts(&self, topic: &str) -> Option<usize> {
        self.topics.get(topic).filter(|topic| topic.route.is_some()).map(|topic| topic.doubts)
    }

    /// The deadline of the oldest send that waits for the topic's route.
    pub(crate) fn first_deadline(&self, topic: &str) -> Option<Time> {
        let oldest = self.topics.get(topic)?.waiting.first()?;
        Some(self.sends.get(oldest)?.deadline)
    }

    /// Takes back the tries of some sends that the caller has not heard of.
    fn withdraw_unpolled(&mut self, is_wanted: impl Fn(SendId) -> bool) {
        self.outbox.retain_actions(|action| {
            let Action::Try(Attempt { id, try_id, .. }) = *action else { return true };
            if !is_wanted(id) {
                return true;
            }
            if let Some(withdrawn) = self.sends.get_mut(&id).and_then(|send| send.try_mut(try_id.number)) {
                withdrawn.state = TryState::Failed(Cause::Cancelled);
            }
            false
        });
    }

    /// Makes a send's next move.
    fn advance(&mut self, id: SendId, occasion: Occasion) {
        let Some(send) = self.sends.get_mut(&id) else {
            return debug_assert!(false, "a send that has ended goes on");
        };
        let topic = self.topics.get(&send.content.topic);
        if let Placement::ByKey(key) = send.placement
            && let Some(queue) = topic.and_then(|topic| topic.queue_of(self.clock.now(), key))
        {
            send.placement = Placement::Queue(queue.clone());
        }
        let route = topic.and_then(|topic| topic.route.as_deref());
        let mut turn = Turn::Now;
        if let Placement::Queue(queue) = &send.placement
            && let Some(line) = topic.and_then(|topic| topic.lines.get(queue))
        {
            turn = line.turn(id);
        }
        let has_time = self.clock.now() < send.deadline;
        let next = match (next_move(send, route, has_time, occasion, self.config.retries), turn) {
            (Move::Try, Turn::Later) => Move::Wait,
            (Move::Try | Move::Strand, Turn::Never) => {
                Move::Fail(send.last_failure().cloned().unwrap_or(Cause::HeldBack))
            }
            (next, _) => next,
        };
        match next {
            Move::Nothing => self.stop_waiting(id),
            Move::Wait => self.wait(id),
            Move::Fail(cause) => self.fail(id, cause),
            Move::Try => self.start_try(id),
            Move::Strand => {
                if let Some(send) = self.sends.get_mut(&id) {
                    send.is_stranded = true;
                }
                self.wait(id);
            }
        }
    }

    /// Asks for a try. The send's topic must have a route with a queue for it.
    fn start_try(&mut self, id: SendId) {
        self.stop_waiting(id);
        let now = self.clock.now();
        let Some(send) = self.sends.get_mut(&id) else {
            return debug_assert!(false, "a send that has ended is tried");
        };
        let Some(Topic { route: Some(route), turn, lines, .. }) = self.topics.get_mut(&send.content.topic)
        else {
            return debug_assert!(false, "a try without a route");
        };
        let queue = if let Placement::Queue(queue) = &send.placement {
            lines.entry(queue.clone()).or_default().set_trying(id);
            Some(queue)
        } else {
            pick::next_queue(route, turn, send, &self.slow, now)
        };
        let Some(queue) = queue.cloned() else { return debug_assert!(false, "a try without a queue") };
        let broker = route.broker_of(&queue).clone();
        match send.last_try(route, &broker) {
            Some(at) if send.is_stranded && send.tries[at].met_outage() => {
                send.tries.remove(at);
            }
            _ if send.tries.is_empty() => {}
            _ => self.stats.retries += 1,
        }
        send.started += 1;
        let try_id = TryId { send: id, number: send.started };
        let queue_id = queue.queue_id;
        // Most sends have one try, and a vector would start with room for four.
        send.tries.reserve_exact(1);
        send.tries.push(Try {
            number: try_id.number,
            queue,
            route: route.clone(),
            since: now,
            state: TryState::Open,
            request: None,
        });

        // Giving up early is worth it only if another broker can be tried with the rest of the time.
        let mut deadline = send.deadline;
        if send.has_retry_left(self.config.retries) && route.has_other_broker() {
            deadline = deadline.min(now + self.config.try_timeout);
        }
        self.outbox.act(Action::Try(Attempt {
            id,
            try_id,
            broker,
            oneway: send.oneway,
            deadline,
            send_deadline: send.deadline,
            queue_id,
            content: send.content.clone(),
        }));
    }

    fn wait(&mut self, id: SendId) {
        let Some(send) = self.sends.get_mut(&id) else {
            return debug_assert!(false, "a send that has ended waits");
        };
        if send.is_waiting {
            return;
        }
        let name = send.content.topic.clone();
        debug_assert!(send.tries.is_empty() || self.topics.contains_key(&name), "its topic has been dropped");
        // A topic is entered by its first send, which waits for the route.
        let topic = self.topics.entry(name.clone()).or_default();
        // The first lookup of a topic serves all sends that come while it is open.
        let is_asked_for = topic.route.is_none() && !topic.waiting.is_empty();
        send.is_waiting = true;
        topic.waiting.insert(id);
        if let Placement::Queue(queue) = &send.placement {
            topic.lines.entry(queue.clone()).or_default().set_waiting(id);
        }
        self.deadlines.insert(send.deadline, id);
        if !is_asked_for {
            self.look_up(&name);
        }
    }

    fn stop_waiting(&mut self, id: SendId) {
        let Some(send) = self.sends.get_mut(&id).filter(|send| send.is_waiting) else { return };
        send.is_waiting = false;
        self.deadlines.remove(send.deadline, id);
        if let Some(topic) = self.topics.get_mut(&send.content.topic) {
            topic.waiting.remove(&id);
        }
    }

    /// Asks for a topic's route: now, or if it has just been asked for, after a rest.
    fn look_up(&mut self, name: &Text) {
        let Some(topic) = self.topics.get_mut(name) else { return };
        if let Pacing::Resting { is_due_again, .. } = &mut topic.lookups {
            *is_due_again = true;
            return;
        }
        if topic.route.is_some() {
            self.rest(name);
        }
        self.outbox.act(Action::FindRoute(name.clone()));
    }

    /// Starts a topic's rest, unless it is resting.
    fn rest(&mut self, name: &Text) {
        if let Some(topic) = self.topics.get_mut(name).filter(|topic| topic.lookups == Pacing::Free) {
            let until = self.clock.now() + self.config.outage_interval;
            topic.lookups = Pacing::Resting { until, is_due_again: false };
            self.rests.insert(until, name.clone());
        }
    }

    fn end_rest(&mut self, name: &Text) {
        let Some(topic) = self.topics.get_mut(name) else {
            return debug_assert!(false, "a timer has outlived its topic");
        };
        let is_due_again = matches!(topic.lookups, Pacing::Resting { is_due_again: true, .. });
        topic.lookups = Pacing::Free;
        let waiting = Vec::from_iter(topic.waiting.iter().copied());
        topic.doubts = if waiting.is_empty() { 0 } else { topic.doubts.saturating_add(1) };
        if is_due_again || !waiting.is_empty() {
            self.look_up(name);
        }
        for id in waiting {
            self.advance(id, Occasion::Rested);
        }
    }

    fn drop_topic(&mut self, name: &str, cause: &Cause) {
        let Some((name, topic)) = self.topics.remove_entry(name) else { return };
        if let Pacing::Resting { until, .. } = topic.lookups {
            self.rests.remove(until, name);
        }
        for id in topic.waiting {
            self.stop_waiting(id);
            if self.sends.get(&id).is_some_and(|send| !send.has_open_try()) {
                self.fail(id, cause.clone());
            }
        }
    }

    /// Ends a send with the success of the try at this position.
    fn succeed(&mut self, id: SendId, at: usize, stored: Stored) {
        let Some(mut send) = self.remove(id, true) else { return };
        let tries = send.tries.len() as u32;
        let mut queue = send.tries.swap_remove(at).queue;
        let open_requests = send.open_requests();
        queue.queue_id = stored.queue_id.unwrap_or(queue.queue_id);
        let receipt = Receipt {
            status: stored.status,
            queue,
            tries,
            may_be_duplicated: send.may_be_stored || send.has_open_try(),
            reply: stored.reply,
            unique_ids: send.unique_ids,
        };
        self.stats.sent += 1;
        self.outbox.note(Ended { id, outcome: Ok(receipt), open_requests });
    }

    fn fail(&mut self, id: SendId, cause: Cause) {
        let Some(send) = self.remove(id, false) else { return };
        let cause = match cause {
            Cause::NoReply(Failure { kind: FailureKind::Cancelled, .. }) => Cause::Cancelled,
            cause => cause,
        };
        let may_be_stored = send.may_be_stored || send.has_open_try();
        self.stats.failed += 1;
        let error = SendError { cause, tries: send.tries.len() as u32, may_be_stored };
        self.outbox.note(Ended { id, outcome: Err(error), open_requests: send.open_requests() });
    }

    /// Takes a send out of every table. Whoever gets it must report its outcome.
    fn remove(&mut self, id: SendId, is_stored: bool) -> Option<Sending> {
        self.stop_waiting(id);
        let send = self.sends.remove(&id);
        debug_assert!(send.is_some(), "a send ends twice");
        let send = send?;
        if let Placement::Queue(queue) = &send.placement
            && let Some(topic) = self.topics.get_mut(&send.content.topic)
            && let Some(line) = topic.lines.get_mut(queue)
        {
            line.remove(id, is_stored);
            if line.is_empty() {
                topic.lines.remove(queue);
            }
        }
        self.bytes -= send.content.size();
        self.unpolled += 1;
        Some(send)
    }
}

impl Machine for Sender {
    type Action = Action;
    type Event = Ended;

    #[inline]
    fn poll(&mut self) -> Step<Action, Ended> {
        loop {
            let step = self.outbox.poll(|| earliest([self.deadlines.next(), self.rests.next()]));
            match &step {
                // The topic has been dropped since.
                Step::Do(Action::FindRoute(name)) if !self.topics.contains_key(name) => continue,
                Step::Note(_) => self.unpolled -= 1,
                _ => {}
            }
            return step;
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        while let Some(id) = self.deadlines.pop_due(now) {
            self.advance(id, Occasion::News);
        }
        while let Some(name) = self.rests.pop_due(now) {
            self.end_rest(&name);
        }
    }
}
