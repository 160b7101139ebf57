//! The routes of the topics in use, kept fresh.
//!
//! ```
//! use rocketmq_wire::client::routes::{Config, Event, NoRoute, RouteCache};
//! use rocketmq_wire::machine::{Machine, Step, Time};
//!
//! let mut cache = RouteCache::new(Config::default(), Time::ZERO, 7)?;
//! cache.watch(Time::ZERO, "orders")?;
//! let Step::Do(query) = cache.poll() else { unreachable!() };
//! assert_eq!(query.topic(), "orders");
//!
//! // Here would be the frame that a name server has answered `GetRoute` with.
//! cache.handle_answer(Time::ZERO, query, Err(NoRoute::NoSuchTopic));
//! assert!(matches!(cache.poll(), Step::Note(Event::Failed { kept: None, .. })));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod brokers;
mod event;
mod route;
mod topic;

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

pub use brokers::Brokers;
pub use event::{Event, NoRoute};
pub use route::Route;
use topic::{OpenQuery, Reason, Topic};

use crate::basics::Text;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::{Clock, Machine, Outbox, Refused, Step, Time, Timers};
use crate::protocol::Reply;
use crate::protocol::routes::{BrokerData, GetRoute, TopicRouteData};
use crate::protocol::send::DEFAULT_TOPIC;
use crate::route::has_changed;
use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of a [`RouteCache`].
    Config {
        /// How often each topic is looked up. Default: 30 s.
        interval: Duration = Duration::from_secs(30),
        /// Up to how much sooner, at random, so that topics and clients drift apart. Default: none.
        jitter: Duration = Duration::ZERO,
        /// How often at most a route is looked up because requests to one group of brokers fail. Default: 250 ms.
        outage_interval: Duration = Duration::from_millis(250),
        /// How long a route is kept after name servers have begun to say "no such topic". Those that have restarted
        /// say so until the brokers register again. Default: 90 s.
        missing_grace: Duration = Duration::from_secs(90),
        /// How many topics there may be. Each keeps its route. Default: 100,000.
        max_topics: usize = 100_000,
    }
}

/// Keeps the routes of some topics, each on a timer of its own, and the addresses of their brokers.
///
/// It asks its caller to look routes up. A failure keeps the last good route.
///
/// A lookup that a failure has caused is likely to catch a master in the middle of a restart. So if its route has lost
/// a master, it is repeated after 1 s, 2 s, 4 s and so on, until one is back.
#[doc(alias = "updateTopicRouteInfoFromNameServer")]
#[derive(Debug)]
pub struct RouteCache {
    config: Config,
    clock: Clock,
    random: fastrand::Rng,
    topics: BTreeMap<Text, Topic>,
    brokers: Brokers,
    /// The `next_refresh` of each topic.
    timers: Timers<Text>,
    /// How many queries there have been, which numbers them.
    rounds: u64,
    outbox: Outbox<Query, Event>,
}

/// A route to look up with [`GetRoute`]. Give it back to [`RouteCache::handle_answer`] with the outcome.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    topic: Text,
    round: u64,
    is_fallback: bool,
}

impl Query {
    /// The topic to ask for.
    pub fn topic(&self) -> &str {
        if self.is_fallback { DEFAULT_TOPIC } else { &self.topic }
    }
}

impl RouteCache {
    /// An empty cache.
    ///
    /// # Errors
    ///
    /// If an interval or the cap is zero, or the jitter is not less than the interval.
    pub fn new(config: Config, now: Time, seed: u64) -> Result<Self, ConfigError> {
        refuse_zero!(config => interval, outage_interval, max_topics);
        ConfigError::unless(config.jitter < config.interval, "jitter", "must be less than the interval")?;
        Ok(Self {
            config,
            clock: Clock::new(now),
            random: fastrand::Rng::with_seed(seed),
            topics: BTreeMap::new(),
            brokers: Brokers::default(),
            timers: Timers::default(),
            rounds: 0,
            outbox: Outbox::default(),
        })
    }

    /// Keeps a topic's route from now on. A new topic is looked up at once.
    ///
    /// # Errors
    ///
    /// At the cap on topics.
    pub fn watch(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        if self.topics.contains_key(topic) {
            self.handle_timeout(now);
            return Ok(());
        }
        self.refresh(now, topic)
    }

    /// Watches a topic, and looks it up now unless that is under way. An event tells the result, whatever it is.
    ///
    /// # Errors
    ///
    /// At the cap on topics.
    pub fn refresh(&mut self, now: Time, topic: &str) -> Result<(), Refused> {
        self.refresh_with(now, topic, None)
    }

    /// Like [`refresh`](Self::refresh), for a producer. While the topic does not exist, it gets the route of
    /// `TBW102` with at most `queues` on each broker: those brokers create it on its first message.
    ///
    /// # Errors
    ///
    /// At the cap on topics.
    pub fn refresh_for_sending(&mut self, now: Time, topic: &str, queues: i32) -> Result<(), Refused> {
        self.refresh_with(now, topic, Some(queues))
    }

    /// Looks up again the topics whose last lookup failed, as is worth doing when name servers have been added.
    pub fn retry_failed(&mut self, now: Time) {
        self.handle_timeout(now);
        let failing = self.topics.iter().filter(|(_, topic)| topic.is_failing);
        for name in Vec::from_iter(failing.map(|(name, _)| name.clone())) {
            self.ask(name, Reason::Routine);
        }
    }

    /// A request to this group of brokers has failed, so its addresses may have changed. Looks up a route that
    /// names it, unless that has been done within the [`outage_interval`](Config::outage_interval).
    pub fn doubt(&mut self, now: Time, broker_name: &str) {
        self.handle_timeout(now);
        let now = self.clock.now();
        if let Some(topic) = self.brokers.topic_to_ask(broker_name, now, now + self.config.outage_interval) {
            self.ask(topic, Reason::Doubted);
        }
    }

    /// Drops a topic, and the brokers that only it named. An answer that is under way is ignored.
    pub fn forget(&mut self, now: Time, topic: &str) {
        if let Some(Topic { route, next_refresh, .. }) = self.topics.remove(topic) {
            self.timers.remove(next_refresh, topic.into());
            self.replace_brokers(&topic.into(), route.as_deref(), None);
        }
        self.handle_timeout(now);
    }

    /// The last good route of a topic.
    pub fn route(&self, topic: &str) -> Option<&Arc<Route>> {
        self.topics.get(topic)?.route.as_ref()
    }

    /// The addresses of the brokers.
    pub fn brokers(&self) -> &Brokers {
        &self.brokers
    }

    /// A [`Query`] has ended. Until this is called, its topic is not asked for again.
    pub fn handle_answer(&mut self, now: Time, query: Query, answer: Result<&Frame, NoRoute>) {
        self.clock.advance(now);
        self.take_answer(query, answer);
        self.handle_timeout(now);
    }

    pub(super) fn has(&self, topic: &str) -> bool {
        self.topics.contains_key(topic)
    }

    fn refresh_with(&mut self, now: Time, name: &str, create_with: Option<i32>) -> Result<(), Refused> {
        self.handle_timeout(now);
        if !self.has(name) {
            Refused::at_cap(self.topics.len(), self.config.max_topics, "max_topics")?;
        }
        let name = Text::from(name);
        let topic = self.topics.entry(name.clone()).or_default();
        topic.create_with = create_with.or(topic.create_with);
        self.ask(name, Reason::Awaited);
        Ok(())
    }

    /// Has a topic looked up unless that is under way, and starts its interval afresh.
    fn ask(&mut self, name: Text, reason: Reason) {
        let Some(topic) = self.topics.get_mut(&name) else {
            return debug_assert!(false, "a timer or a broker has outlived its topic");
        };
        let max_jitter = (Time::ZERO + self.config.jitter).as_nanos();
        let jitter = Duration::from_nanos(self.random.u64(..=max_jitter));
        let next_refresh = self.clock.now() + (self.config.interval - jitter);
        self.timers.reset(&mut topic.next_refresh, next_refresh, name.clone());
        if let Some(open) = &mut topic.open_query {
            open.reason = open.reason.max(reason);
            return;
        }
        self.rounds += 1;
        topic.open_query = Some(OpenQuery { round: self.rounds, reason });
        self.outbox.act(Query { topic: name, round: self.rounds, is_fallback: false });
    }

    fn take_answer(&mut self, query: Query, answer: Result<&Frame, NoRoute>) {
        // The topic may have been forgotten since, and even be watched again.
        let Some(topic) = self.topics.get_mut(&query.topic) else { return };
        let Some(open) = topic.open_query.filter(|open| open.round == query.round) else { return };

        let data = answer.and_then(read_route);
        let has_own_route = topic.route.as_ref().is_some_and(|route| !route.is_fallback());
        let may_fall_back = topic.create_with.is_some() && !query.is_fallback && !has_own_route;
        if may_fall_back && matches!(data, Err(NoRoute::NoSuchTopic)) {
            return self.outbox.act(Query { is_fallback: true, ..query });
        }
        let route = data.and_then(|data| match topic.create_with {
            Some(queues) if query.is_fallback => Ok(Route::fallback(&query.topic, data, queues)?),
            _ => Ok(Route::new(&query.topic, data)?),
        });
        topic.open_query = None;
        match route {
            Ok(route) => self.succeed(query.topic, Arc::new(route), open.reason),
            Err(error) => self.fail(query.topic, error),
        }
    }

    fn succeed(&mut self, name: Text, route: Arc<Route>, reason: Reason) {
        let Some(topic) = self.topics.get_mut(&name) else {
            return debug_assert!(false, "a stale answer has been taken");
        };
        let is_expected = reason == Reason::Awaited || topic.is_failing;
        topic.is_failing = false;
        let old = topic.replace_route(route.clone(), reason);
        if let Some(wait) = topic.recheck {
            let at = topic.next_refresh.min(self.clock.now() + wait);
            self.timers.reset(&mut topic.next_refresh, at, name.clone());
        }
        self.replace_brokers(&name, old.as_deref(), Some(&route));

        let is_same = old.is_some_and(|old| {
            old.is_fallback() == route.is_fallback() && !has_changed(old.data(), route.data())
        });
        if !is_same {
            self.outbox.note(Event::Changed { topic: name, route });
        } else if is_expected {
            self.outbox.note(Event::Confirmed { topic: name, route });
        }
    }

    fn fail(&mut self, name: Text, error: NoRoute) {
        let now = self.clock.now();
        let Some(topic) = self.topics.get_mut(&name) else {
            return debug_assert!(false, "a stale answer has been taken");
        };
        topic.is_failing = true;
        let mut dropped = None;
        if error == NoRoute::NoSuchTopic {
            let missing_since = *topic.missing_since.get_or_insert(now);
            if now - missing_since >= self.config.missing_grace {
                dropped = topic.route.take();
            }
        }
        let kept = topic.route.clone();
        self.replace_brokers(&name, dropped.as_deref(), None);
        self.outbox.note(Event::Failed { topic: name, error, kept });
    }

    fn replace_brokers(&mut self, topic: &Text, old: Option<&Route>, new: Option<&Route>) {
        for address in self.brokers.replace(topic, brokers_of(old), brokers_of(new)) {
            match self.brokers.is_master(&address) {
                Some(is_master) => self.outbox.note(Event::BrokerKnown { address, is_master }),
                None => self.outbox.note(Event::BrokerLeft { address }),
            }
        }
    }

    /// Whether `poll` may give anything but `Idle`. Asking is much cheaper than polling.
    pub(super) fn has_news(&self) -> bool {
        !self.outbox.is_empty()
    }

    pub(super) fn wake(&self) -> Option<Time> {
        self.timers.next()
    }
}

fn brokers_of(route: Option<&Route>) -> &[BrokerData] {
    route.map_or(&[], |route| &route.data().brokers)
}

fn read_route(answer: &Frame) -> Result<TopicRouteData, NoRoute> {
    Reply::<GetRoute>::read(answer).and_then(|reply| reply.body()).map_err(|error| match error.code() {
        Some(ResponseCode::TOPIC_NOT_EXIST) => NoRoute::NoSuchTopic,
        _ => NoRoute::BadAnswer(error),
    })
}

impl Machine for RouteCache {
    type Action = Query;
    type Event = Event;

    #[inline]
    fn poll(&mut self) -> Step<Query, Event> {
        self.outbox.pop().unwrap_or_else(|| Step::Idle { wake: self.wake() })
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        while let Some(name) = self.timers.pop_due(now) {
            if let Some(topic) = self.topics.get_mut(&name) {
                let doubled = topic.recheck.map(|wait| wait.saturating_mul(2));
                topic.recheck = doubled.filter(|wait| *wait < self.config.interval);
            }
            self.ask(name, Reason::Routine);
        }
    }
}
