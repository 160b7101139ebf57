//! Taking each send to its one outcome.
//!
//! A send has open tries or is waiting for a route, and [`next_move`] decides what it does on each piece of news.
//! A pinned send also waits for its turn in its queue's [`Line`](super::line::Line), and fails if it has missed it.
//! With batching on, what is here called a send may carry several of the caller's.
//!
//! The first success of any try ends the send. Every send has an open try, whose caller keeps the deadline, or is
//! waiting and has a timer. So each ends by its deadline.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::line::{Line, Turn};
use super::moves::{Move, Occasion, next_move};
use super::outcome::read_reply;
use super::packer::Packer;
use super::sending::{Sending, TryState, Wait};
use super::spares::Spares;
use super::topic::{Topic, TopicName};
use super::{Attempt, Cause, Config, NotSent, Outgoing, Receipt, SendError, SendId, Stats, TryId, pick};
use crate::basics::{ById, Text, UnixMillis};
use crate::client::routes::{NoRoute, Route};
use crate::frame::Frame;
use crate::machine::{Clock, Machine, Outbox, Refused, Step, Time, Timers, earliest};
use crate::message::UniqueIds;
use crate::protocol::MessageQueue;
use crate::settings::ConfigError;
use crate::transport::RequestId;

/// Takes each send to its one outcome. It asks its caller for routes, and to make each try.
///
/// A failed try has the route looked up again. A send that is not oneway, and whose masters are all out of service,
/// waits for a new route until its deadline, and so lives through a failover.
#[doc(alias = "DefaultMQProducerImpl", alias = "sendDefaultImpl")]
#[derive(Debug)]
pub struct Sender {
    pub(super) config: Config,
    pub(super) clock: Clock,
    random: fastrand::Rng,
    pub(super) packer: Packer,
    pub(super) topics: BTreeMap<TopicName, Topic>,
    /// When each topic that is resting may be looked up again.
    pub(super) rests: Timers<TopicName>,
    pub(super) sends: ById<SendId, Box<Sending>>,
    pub(super) spares: Spares,
    /// The lines of dropped topics, while they have open tries. Later sends must still queue up behind those.
    pub(super) dropped_lines: BTreeMap<TopicName, BTreeMap<MessageQueue, Line>>,
    /// The deadlines of the sends that are waiting.
    pub(super) deadlines: Timers<SendId>,
    /// When each batch has lingered enough, or a send's turn has come. Only `poll` acts on them, so the sends that
    /// are made between two polls share a batch however short the linger.
    pub(super) releases: Timers<SendId>,
    slow: pick::Slow,
    /// The size of the open sends.
    pub(super) bytes: usize,
    /// How many outcomes are in the outbox. They count against `max_sends`.
    pub(super) unpolled: usize,
    pub(super) stats: Stats,
    pub(super) outbox: Outbox<Action, Ended>,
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
        let packer = Packer::new(ids, config.compressor()?);
        Ok(Self {
            config,
            clock: Clock::new(now),
            random,
            packer,
            topics: BTreeMap::new(),
            rests: Timers::default(),
            sends: ById::default(),
            spares: Spares::default(),
            dropped_lines: BTreeMap::new(),
            deadlines: Timers::default(),
            releases: Timers::default(),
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
        Refused::at_cap(self.open_sends() + self.unpolled, self.config.max_sends, "max_sends")?;
        Refused::at_cap(self.bytes, self.config.max_send_bytes, "max_send_bytes")?;
        if let Some(linger) = self.config.linger {
            return self.gather(wall, &outgoing, linger);
        }
        let id = self.accept(wall, &outgoing)?;
        self.start(id);
        Ok(id)
    }

    /// Enters a send in the tables. It must be started, or made to wait.
    #[inline]
    pub(super) fn accept(&mut self, wall: UnixMillis, outgoing: &Outgoing<'_>) -> Result<SendId, NotSent> {
        let mut send = self.spares.take();
        let content = Arc::make_mut(&mut send.content);
        send.unique_ids = self.packer.pack(outgoing, &self.config, wall, content)?;
        self.bytes += content.size();
        let id = self.next_id();
        self.stats.accepted += 1;
        send.begin(self.clock.now(), outgoing, &self.config);
        self.sends.insert(id, send);
        Ok(id)
    }

    #[inline]
    pub(super) fn start(&mut self, id: SendId) {
        if self.sends.get(&id).is_some_and(|send| send.deadline == self.clock.now()) {
            self.fail(id, Cause::NoTime);
        } else {
            self.advance(id, Occasion::News);
        }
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

    /// How many sends have not ended.
    pub fn open_sends(&self) -> usize {
        (self.stats.accepted - self.stats.sent - self.stats.failed) as usize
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
        !self.outbox.is_empty() || self.releases.next().is_some_and(|at| at <= self.clock.now())
    }

    #[inline]
    pub(crate) fn wake(&self) -> Option<Time> {
        earliest([self.deadlines.next(), self.rests.next(), self.releases.next()])
    }

    /// What the next send that is accepted will be called.
    pub(crate) fn next_id(&self) -> SendId {
        SendId(self.stats.accepted + 1)
    }

    /// The unique id of an open send that is not in a batch.
    pub(crate) fn unique_id(&self, id: SendId) -> Option<&Text> {
        self.sends.get(&id)?.unique_ids.as_slice().first()
    }

    pub(crate) fn config(&self) -> &Config {
        &self.config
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

    /// Makes a send's next move.
    pub(super) fn advance(&mut self, id: SendId, occasion: Occasion) {
        let now = self.clock.now();
        let Some(send) = self.sends.get_mut(&id) else {
            return debug_assert!(false, "a send that has ended goes on");
        };
        let topic = self.topics.get_mut(&send.content.topic);
        let turn = topic.as_ref().map_or(Turn::Now, |topic| topic.turn(now, id, send));
        let route = topic.as_ref().and_then(|topic| topic.route.as_deref());
        let next = match (next_move(send, route, now < send.deadline, occasion, self.config.retries), turn) {
            (Move::Try, Turn::Later) if send.is_strict => return self.queue_up(id),
            (Move::Try, Turn::Later) => Move::Wait,
            (Move::Try | Move::Strand, Turn::Never) => {
                Move::Fail(send.last_failure().cloned().unwrap_or(Cause::HeldBack))
            }
            (next, _) => next,
        };
        match next {
            Move::Nothing => self.set_wait(id, Wait::Nothing),
            Move::Wait => self.set_wait(id, Wait::Route),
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
                if send.wait != Wait::Nothing {
                    self.set_wait(id, Wait::Nothing);
                }
            }
            Move::Strand => {
                send.is_stranded = true;
                self.set_wait(id, Wait::Route);
            }
        }
    }
}

impl Machine for Sender {
    type Action = Action;
    type Event = Ended;

    #[inline]
    fn poll(&mut self) -> Step<Action, Ended> {
        loop {
            let Some(step) = self.outbox.pop() else {
                let Some(id) = self.releases.pop_due(self.clock.now()) else {
                    return Step::Idle { wake: self.wake() };
                };
                self.advance(id, Occasion::News);
                continue;
            };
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
