//! Sending messages: checks, ids, compression, the choice of a queue, and retries.
//!
//! [`Client::send`](super::Client::send) is the usual way in. A [`Sender`] alone suits a transport of your own:
//!
//! ```
//! use rocketmq_wire::client::routes::Route;
//! use rocketmq_wire::client::send::{Action, Config, Outgoing, Sender};
//! use rocketmq_wire::json;
//! use rocketmq_wire::machine::{Machine, Step, Time, UnixMillis};
//! use rocketmq_wire::message::Message;
//!
//! let mut sender = Sender::new(Config::default(), Time::ZERO, 7)?;
//! sender.send(Time::ZERO, UnixMillis(1_800_000_000_000), Outgoing::message("orders", &Message::new(b"hello")))?;
//!
//! let Step::Do(Action::FindRoute(topic)) = sender.poll() else { unreachable!() };
//! let data = json::from_slice(br#"{
//!     "brokerDatas": [{"brokerName": "broker-a", "brokerAddrs": {0: "192.0.2.1:10911"}}],
//!     "queueDatas": [{"brokerName": "broker-a", "perm": 6, "writeQueueNums": 4}]
//! }"#)?;
//! sender.handle_route(Time::ZERO, &topic, Ok(Route::new(&topic, data)?.into()));
//!
//! let Step::Do(Action::Try(attempt)) = sender.poll() else { unreachable!() };
//! assert_eq!((&*attempt.broker, attempt.body()), ("broker-a", &b"hello"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod outcome;
mod outgoing;
mod pick;

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr};
use core::time::Duration;

pub use outcome::{Cause, NotSent, Receipt, SendError, Status};
use outgoing::Content;
pub use outgoing::Outgoing;

use super::routes::{NoRoute, Route};
use crate::compress::Compression;
use crate::frame::Frame;
use crate::machine::{
    ById, Clock, ConfigError, Machine, Outbox, Step, Table, Time, Timers, UnixMillis, refuse_zero, settings,
};
use crate::message::UniqueIds;
use crate::protocol::MessageQueue;
use crate::protocol::send::SendHeader;
use crate::route::JavaHash;
use crate::text::Text;
use crate::transport::{FailureKind, Refused};

settings! {
    /// The settings of a [`Sender`].
    Config {
        /// The producers' group. Default: `DEFAULT_PRODUCER`.
        producer_group(Text): Text = Text::from_static("DEFAULT_PRODUCER"),
        /// This host's address, for the front of unique ids. The rest is drawn from the seed. Default: 127.0.0.1.
        host: IpAddr = Ipv4Addr::LOCALHOST.into(),
        /// The time for the route and all tries together. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// The time for one try, while a retry is left and the topic has a second broker to send to. Default: 1 s.
        try_timeout: Duration = Duration::from_secs(1),
        /// How many more tries a send gets that is not pinned. It is tried again after no answer, `SYSTEM_ERROR`,
        /// `SYSTEM_BUSY`, `SERVICE_NOT_AVAILABLE`, `TOPIC_NOT_EXIST`, `NO_BUYER_ID`, `NOT_IN_CURRENT_UNIT`, and a
        /// `NO_PERMISSION` that is not about the sender. Default: 2.
        retries: u32 = 2,
        /// Whether to avoid a broker for a while after it has been slow (from 550 ms) or has failed. Default: no.
        #[doc(alias = "sendLatencyFaultEnable", alias = "MQFaultStrategy")]
        avoid_slow_brokers: bool = false,
        /// The codec for large bodies. One that it does not shrink goes as it is. Default: zlib, if it is built in.
        compression: Option<Compression> = Some(Compression::Zlib).filter(|codec| codec.is_built_in()),
        /// From what size a body is compressed. Default: 4 KiB.
        compress_from: usize = 4 << 10,
        /// The size of the largest body or batch, before compression. Default: 4 MiB, as in brokers.
        max_message_len: usize = 4 << 20,
        /// How many queues a topic gets on a broker that creates it. Default: 4.
        default_queues: i32 = 4,
        /// How many sends may be open, or ended and not yet polled. Default: 32,768.
        max_sends: usize = 32_768,
        /// From how many bytes in open sends no more are taken. Keep it a message below the transport's
        /// `max_backlog`, or a burst for one broker is accepted here and then refused there. Default: 24 MiB.
        max_send_bytes: usize = 24 << 20,
    }
}

/// The name of one send. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SendId(u64);

/// Takes each send to its one outcome. It asks its caller for routes, and to make each try.
#[doc(alias = "DefaultMQProducerImpl", alias = "sendDefaultImpl")]
#[derive(Debug)]
pub struct Sender {
    config: Config,
    clock: Clock,
    random: fastrand::Rng,
    ids: UniqueIds,
    topics: Table<Text, Topic>,
    sends: ById<SendId, Sending>,
    /// The deadlines of the sends that wait for a route. A try has a timeout of its own.
    timers: Timers<u64>,
    slow: pick::Slow,
    bytes: usize,
    unpolled: usize,
    stats: Stats,
    outbox: Outbox<Action, Ended>,
}

#[derive(Debug, Default)]
struct Topic {
    route: Option<Arc<Route>>,
    turn: usize,
    waiting: ById<SendId, ()>,
}

#[derive(Debug)]
struct Sending {
    content: Arc<Content>,
    key: Option<JavaHash>,
    /// The queue that it is pinned to, or else that of its latest try.
    queue: Option<MessageQueue>,
    pinned: bool,
    oneway: bool,
    deadline: Time,
    /// When the open try began.
    trying_since: Option<Time>,
    /// The broker of each try.
    tried: Vec<Text>,
    may_be_stored: bool,
}

/// Something for the caller of a [`Sender`] to do.
#[derive(Clone, Debug)]
pub enum Action {
    /// Look up this topic's route, and then call [`Sender::handle_route`].
    FindRoute(Text),
    /// Make this try, and then call [`Sender::handle_outcome`] exactly once.
    Try(Attempt),
}

/// One try of a send: a `SendMessage` or a `SendBatch` for a master.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// The send.
    pub id: SendId,
    /// The name of the broker.
    pub broker: Text,
    /// Whether the request is oneway.
    pub oneway: bool,
    /// When the try must have ended.
    pub deadline: Time,
    queue_id: i32,
    content: Arc<Content>,
}

impl Attempt {
    /// Whether the request is `SendBatch`.
    pub fn is_batch(&self) -> bool {
        self.content.is_batch
    }

    /// The request's header.
    pub fn header(&self) -> SendHeader<'_> {
        let content = &*self.content;
        SendHeader {
            default_queues: content.default_queues,
            sys_flags: content.sys_flags,
            born_at: content.born_at,
            flag: content.flag,
            properties: Some(content.properties.borrowed()),
            reconsume_times: Some(0),
            unit_mode: Some(false),
            batch: Some(content.is_batch),
            broker_name: Some((&self.broker).into()),
            ..SendHeader::new(&content.group, &content.topic, self.queue_id)
        }
    }

    /// The request's body.
    pub fn body(&self) -> &[u8] {
        &self.content.body
    }
}

/// A send has ended. This comes exactly once for each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ended {
    /// The send.
    pub id: SendId,
    /// How.
    pub outcome: Result<Receipt, SendError>,
}

crate::serial::stats! {
    /// Counts since a [`Sender`] was made.
    Stats {
        /// Sends accepted. A batch is one.
        accepted: u64,
        /// Sends that have succeeded.
        sent: u64,
        /// Sends that have failed.
        failed: u64,
        /// Tries after a send's first.
        retries: u64,
    }
}

impl Sender {
    /// Starts without routes. Unique ids depend on `seed`, so give each sender another.
    ///
    /// # Errors
    ///
    /// If a period or cap is zero, the group is empty, or the codec is not built in.
    pub fn new(config: Config, now: Time, seed: u64) -> Result<Self, ConfigError> {
        refuse_zero!(config => timeout, try_timeout, max_message_len, max_sends, max_send_bytes);
        ConfigError::unless(config.default_queues > 0, "default_queues", "must be positive")?;
        ConfigError::unless(!config.producer_group.is_empty(), "producer_group", "must not be empty")?;
        let is_built_in = config.compression.is_none_or(Compression::is_built_in);
        ConfigError::unless(is_built_in, "compression", "names a codec whose feature is off")?;
        let (clock, mut random) = (Clock::new(now), fastrand::Rng::with_seed(seed));
        let ids = UniqueIds::new(config.host, random.u32(..), random.u32(..));
        let (topics, sends, timers, slow, stats, outbox) = Default::default();
        Ok(Self {
            config,
            clock,
            random,
            ids,
            topics,
            sends,
            timers,
            slow,
            bytes: 0,
            unpolled: 0,
            stats,
            outbox,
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
        let content = Arc::new(outgoing.prepare(&self.config, &mut self.ids, wall)?);
        self.stats.accepted += 1;
        self.bytes += size(&content);
        let (id, deadline) =
            (SendId(self.stats.accepted), self.clock.now() + outgoing.timeout.unwrap_or(self.config.timeout));
        let Outgoing { key, queue, oneway, .. } = outgoing;
        let (pinned, queue, name) = (key.is_some() || queue.is_some(), queue.cloned(), content.topic.clone());
        let (trying_since, tried, may_be_stored) = Default::default();
        self.sends.insert(
            id,
            Sending { content, key, queue, pinned, oneway, deadline, trying_since, tried, may_be_stored },
        );

        if !self.start_try(id) {
            let topic = self.topics.get_or_default(name.clone());
            if topic.waiting.is_empty() {
                self.outbox.act(Action::FindRoute(name));
            }
            topic.waiting.insert(id, ());
            self.timers.insert(deadline, id.0);
            self.handle_timeout(now);
        }
        Ok(id)
    }

    /// A lookup has ended, whether asked for or not: with the route to use, or with why there is none.
    pub fn handle_route(&mut self, now: Time, name: &str, route: Result<Arc<Route>, NoRoute>) {
        // A failure comes before the timers: by default a lookup ends at the very deadline of its first send.
        if let Err(error) = &route {
            self.drop_topic(name, &Cause::NoRoute(error.clone()));
        }
        self.handle_timeout(now);
        let (Some(topic), Ok(route)) = (self.topics.get_mut(name), route) else { return };
        if topic.route.replace(route).is_none() {
            topic.turn = self.random.u32(..) as usize;
        }
        for id in core::mem::take(&mut topic.waiting).keys() {
            if !self.start_try(id) {
                self.fail(id, Cause::NoQueue);
            }
        }
    }

    /// A try has ended: with a reply, with none because it was oneway, or with a failure.
    pub fn handle_outcome(&mut self, now: Time, id: SendId, outcome: Result<Option<Frame>, Cause>) {
        self.handle_timeout(now);
        let Some(send) = self.sends.get_mut(&id) else { return };
        let (now, Some(since), Some(broker)) =
            (self.clock.now(), send.trying_since.take(), send.tried.last())
        else {
            return;
        };
        let outcome = outcome.and_then(|reply| {
            Ok((reply.as_ref().map_or(Ok(Status::Unconfirmed), outcome::read_reply)?, reply))
        });
        let verdict = outcome.as_ref().err().map(Cause::verdict);
        if self.config.avoid_slow_brokers {
            let is_fault = verdict.as_ref().is_some_and(|verdict| verdict.blames_broker);
            self.slow.note(now, broker, if is_fault { pick::FAULT_LATENCY } else { now - since });
        }
        send.may_be_stored |= verdict.as_ref().is_some_and(|verdict| verdict.may_be_stored);
        // Nobody would know of a duplicate from a oneway send.
        let may_retry = !(send.pinned || send.oneway && send.may_be_stored)
            && send.tried.len() <= self.config.retries as usize;
        match outcome {
            Ok((status, reply)) => self.succeed(id, status, reply),
            Err(_) if may_retry && verdict.is_some_and(|verdict| verdict.retry) && self.start_try(id) => {
                self.stats.retries += 1
            }
            Err(Cause::NoReply(failure)) if failure.kind == FailureKind::Cancelled => {
                self.fail(id, Cause::Cancelled)
            }
            Err(cause) => self.fail(id, cause),
        }
    }

    /// Drops a topic's route. Sends that wait for one are cancelled, and open tries are not retried.
    pub fn forget(&mut self, topic: &str) {
        self.outbox.retain_actions(|action| !matches!(action, Action::FindRoute(name) if name == topic));
        self.drop_topic(topic, &Cause::Cancelled);
    }

    /// Cancels every send. Tries that have not been polled are withdrawn.
    pub fn cancel_all(&mut self) {
        self.outbox.retain_actions(|action| {
            if let Action::Try(attempt) = action
                && let Some(send) = self.sends.get_mut(&attempt.id)
            {
                send.trying_since = None;
            }
            false
        });
        self.sends.values_mut().for_each(|send| send.may_be_stored |= send.trying_since.is_some());
        for id in self.sends.keys() {
            self.fail(id, Cause::Cancelled);
        }
    }

    /// How many sends have not ended.
    pub fn open_sends(&self) -> usize {
        self.sends.len()
    }

    /// The counters.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    fn drop_topic(&mut self, name: &str, cause: &Cause) {
        if let Some(topic) = self.topics.remove(name) {
            topic.waiting.keys().into_iter().for_each(|id| self.fail(id, cause.clone()));
        }
    }

    /// Asks for a try, if there is a queue and time for it.
    fn start_try(&mut self, id: SendId) -> bool {
        let now = self.clock.now();
        let Some(send) = self.sends.get_mut(&id).filter(|send| now < send.deadline) else { return false };
        let Some(Topic { route: Some(route), turn, .. }) = self.topics.get_mut(&send.content.topic) else {
            return false;
        };
        let queues = route.publish().queues();
        let queue = match send.key {
            Some(key) => key.index(queues.len()).map(|index| &queues[index]),
            None if send.pinned => send.queue.as_ref(),
            None => pick::next_queue(route, turn, &send.tried, &self.slow, now),
        };
        let Some(queue) = queue.cloned() else { return false };
        let broker = route.broker_of(&queue).clone();
        send.tried.push(broker.clone());

        // Giving up early is worth it only if another broker can be tried with the rest of the time.
        let is_last =
            send.pinned || send.tried.len() > self.config.retries as usize || !route.has_other_broker();
        let deadline = if is_last { send.deadline } else { send.deadline.min(now + self.config.try_timeout) };
        let (queue_id, content) = (queue.queue_id, send.content.clone());
        (send.queue, send.trying_since) = (Some(queue), Some(now));
        self.outbox.act(Action::Try(Attempt {
            id,
            broker,
            oneway: send.oneway,
            deadline,
            queue_id,
            content,
        }));
        true
    }

    fn succeed(&mut self, id: SendId, status: Status, reply: Option<Frame>) {
        self.stats.sent += 1;
        self.end(id, |send, tries| {
            let (queue, content) = (send.queue.unwrap_or_default(), send.content);
            Ok(Receipt { status, queue, tries, may_be_duplicated: send.may_be_stored, reply, content })
        });
    }

    fn fail(&mut self, id: SendId, cause: Cause) {
        self.stats.failed += 1;
        self.end(id, |send, tries| Err(SendError { cause, tries, may_be_stored: send.may_be_stored }));
    }

    fn end(&mut self, id: SendId, outcome: impl FnOnce(Sending, u32) -> Result<Receipt, SendError>) {
        let Some(send) = self.sends.remove(&id) else { return };
        self.timers.remove(send.deadline, id.0);
        if send.tried.is_empty()
            && let Some(topic) = self.topics.get_mut(&send.content.topic)
        {
            topic.waiting.remove(&id);
        }
        self.bytes -= size(&send.content);
        self.unpolled += 1;
        let tries = send.tried.len() as u32;
        self.outbox.note(Ended { id, outcome: outcome(send, tries) });
    }
}

/// About the size of its frame.
fn size(content: &Content) -> usize {
    content.body.len() + content.properties.as_str().len() + 400
}

impl Machine for Sender {
    type Action = Action;
    type Event = Ended;

    fn poll(&mut self) -> Step<Action, Ended> {
        let step = self.outbox.poll(|| self.timers.next());
        self.unpolled -= usize::from(matches!(step, Step::Note(_)));
        step
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        while let Some(id) = self.timers.pop_due(now).map(SendId) {
            if self.sends.get(&id).is_some_and(|send| send.tried.is_empty()) {
                self.fail(id, Cause::TimedOut);
            }
        }
    }
}
