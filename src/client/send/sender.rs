//! Taking each send to its one outcome.
//!
//! A send has open tries or is waiting for a route, and [`next_move`] decides what it does on each piece of news.
//! A pinned send also waits for its turn in its queue's [`Line`](super::line::Line), and fails if it has missed it.
//!
//! The first success of any try ends the send. Every send has an open try, whose caller keeps the deadline, or is
//! waiting and has a timer. So each ends by its deadline.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem;

use super::line::Turn;
use super::moves::{Move, Occasion, next_move};
use super::outcome::{Stored, read_reply};
use super::packer::Packer;
use super::sending::{Placement, Sending, TryState};
use super::spares::Spares;
use super::topic::{Pacing, Topic, TopicName};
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
    packer: Packer,
    topics: BTreeMap<TopicName, Topic>,
    /// When each topic that is resting may be looked up again.
    rests: Timers<TopicName>,
    sends: ById<SendId, Box<Sending>>,
    spares: Spares,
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
    /// If a period or cap is zero, the group is empty, or the codec is not built in or lacks the level.
    pub fn new(config: Config, now: Time, seed: u64) -> Result<Self, ConfigError> {
        config.check()?;
        let mut random = fastrand::Rng::with_seed(seed);
        let ids = UniqueIds::new(config.host, random.u32(..), random.u32(..));
        let packer = Packer { ids, compressor: config.compressor()? };
        Ok(Self {
            config,
            clock: Clock::new(now),
            random,
            packer,
            topics: BTreeMap::new(),
            rests: Timers::default(),
            sends: ById::default(),
            spares: Spares::default(),
            deadlines: Timers::default(),
            slow: pick::Slow::default(),
            bytes: 0,
            unpolled: 0,
            stats: Stats::default(),
            outbox: Outbox::default(),
        })
    }

    /// Accepts a send, and copies all of it but a [shared body](Outgoing::shared_body).
    /// `wall` becomes its time of birth, and a part of its ids.
    ///
    /// # Errors
    ///
    /// If no broker would take it, or a cap has been reached.
    pub fn send(&mut self, now: Time, wall: UnixMillis, outgoing: Outgoing<'_>) -> Result<SendId, NotSent> {
        self.handle_timeout(now);
        Refused::at_cap(self.sends.len() + self.unpolled, self.config.max_sends, "max_sends")?;
        Refused::at_cap(self.bytes, self.config.max_send_bytes, "max_send_bytes")?;
        let mut send = self.spares.take();
        let content = Arc::make_mut(&mut send.content);
        send.unique_ids = self.packer.pack(&outgoing, &self.config, wall, content)?;
        self.stats.accepted += 1;
        self.bytes += content.size();
        let id = SendId(self.stats.accepted);
        let timeout = outgoing.timeout.unwrap_or(self.config.timeout);
        send.begin(&outgoing, self.clock.now() + timeout);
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
        let name = &TopicName::new(name);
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
            self.rest(name);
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
                ended.state = TryState::Failed(cause.into());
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
        self.drop_topic(&TopicName::new(topic), &Cause::Cancelled);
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
                open.state = TryState::Failed(Cause::Cancelled.into());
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

    /// Whether `poll` may give anything but `Idle`. Asking is much cheaper than polling.
    pub(crate) fn has_news(&self) -> bool {
        !self.outbox.is_empty()
    }

    #[inline]
    pub(crate) fn wake(&self) -> Option<Time> {
        earliest([self.deadlines.next(), self.rests.next()])
    }

    pub(crate) fn has_topic(&self, topic: &str) -> bool {
        self.topics.contains_key(&TopicName::new(topic))
    }

    /// How many lookups in a row have left the topic's sends waiting, or `None` if it has no route.
    pub(crate) fn doubts(&self, topic: &str) -> Option<usize> {
        let topic = self.topics.get(&TopicName::new(topic))?;
        topic.route.is_some().then_some(topic.doubts)
    }

    /// The deadline of the oldest send that waits for the topic's route.
    pub(crate) fn first_deadline(&self, topic: &str) -> Option<Time> {
        let oldest = self.topics.get(&TopicName::new(topic))?.waiting.first()?;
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
                withdrawn.state = TryState::Failed(Cause::Cancelled.into());
            }
            false
        });
    }

    /// Makes a send's next move.
    fn advance(&mut self, id: SendId, occasion: Occasion) {
        let now = self.clock.now();
        let Some(send) = self.sends.get_mut(&id) else {
            return debug_assert!(false, "a send that has ended goes on");
        };
        let topic = self.topics.get_mut(&send.content.topic);
        let turn = topic.as_ref().map_or(Turn::Now, |topic| topic.place(now, id, send));
        let route = topic.as_ref().and_then(|topic| topic.route.as_deref());
        let next = match (next_move(send, route, now < send.deadline, occasion, self.config.retries), turn) {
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
            Move::Try => {
                let Some((route, queue)) = topic.and_then(|topic| topic.choose(now, id, send, &self.slow))
                else {
                    return debug_assert!(false, "a try without a queue");
                };
                let earlier_tries = send.tries.len();
                let attempt = send.start_try(now, id, route, queue, &self.config);
                // Making a try again that has met an outage is no retry.
                if earlier_tries > 0 && send.tries.len() > earlier_tries {
                    self.stats.retries += 1;
                }
                self.outbox.act(Action::Try(attempt));
                if send.is_waiting {
                    self.stop_waiting(id);
                }
            }
            Move::Strand => {
                send.is_stranded = true;
                self.wait(id);
            }
        }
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
    fn look_up(&mut self, name: &TopicName) {
        let Some(topic) = self.topics.get_mut(name) else { return };
        if let Pacing::Resting { is_due_again, .. } = &mut topic.lookups {
            *is_due_again = true;
            return;
        }
        if topic.route.is_some() {
            self.rest(name);
        }
        self.outbox.act(Action::FindRoute(name.text.clone()));
    }

    /// Starts a topic's rest, unless it is resting.
    fn rest(&mut self, name: &TopicName) {
        if let Some(topic) = self.topics.get_mut(name).filter(|topic| topic.lookups == Pacing::Free) {
            let until = self.clock.now() + self.config.outage_interval;
            topic.lookups = Pacing::Resting { until, is_due_again: false };
            self.rests.insert(until, name.clone());
        }
    }

    fn end_rest(&mut self, name: &TopicName) {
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

    fn drop_topic(&mut self, name: &TopicName, cause: &Cause) {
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

    /// Ends a send with the success of the try at this position, which is still marked as open.
    fn succeed(&mut self, id: SendId, at: usize, stored: Stored) {
        let Some(mut send) = self.remove(id, true) else { return };
        let tries = send.tries.len() as u32;
        let open_requests = send.open_requests();
        let may_be_duplicated = send.may_be_stored || send.tries.iter().filter(|it| it.is_open()).count() > 1;
        let mut queue = send.tries[at].queue.clone();
        queue.queue_id = stored.queue_id.unwrap_or(queue.queue_id);
        let unique_ids = mem::take(&mut send.unique_ids);
        self.spares.keep(send);
        self.stats.sent += 1;
        let receipt = Receipt {
            status: stored.status,
            queue,
            tries,
            may_be_duplicated,
            reply: stored.reply,
            unique_ids,
        };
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
        self.spares.keep(send);
    }

    /// Takes a send out of every table. Whoever gets it must report its outcome.
    fn remove(&mut self, id: SendId, is_stored: bool) -> Option<Box<Sending>> {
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
            let Some(step) = self.outbox.pop() else { return Step::Idle { wake: self.wake() } };
            match &step {
                // The topic has been dropped since.
                Step::Do(Action::FindRoute(name)) if !self.has_topic(name) => continue,
                Step::Note(_) => self.unpolled -= 1,
                _ => {}
            }
            return step;
        }
    }

    #[inline]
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
