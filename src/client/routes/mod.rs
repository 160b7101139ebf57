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
mod route;

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

pub use brokers::Brokers;
pub use route::Route;

use crate::address::Address;
use crate::basics::Text;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::lookup::NoAnswer;
use crate::machine::{Clock, Machine, Outbox, Step, Time, Timers};
use crate::protocol::routes::{GetRoute, TopicRouteData};
use crate::protocol::send::DEFAULT_TOPIC;
use crate::protocol::{ReadError, Reply};
use crate::route::{RouteError, has_changed};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::Refused;

/// How soon a route is looked up again that was asked for, and has lost a master.
const FIRST_RECHECK: Duration = Duration::from_secs(1);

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
    timers: Timers<Text>,
    rounds: u64,
    outbox: Outbox<Query, Event>,
}

#[derive(Debug, Default)]
struct Topic {
    route: Option<Arc<Route>>,
    /// For a producer: how many queues the topic is to get if it has to be created.
    create_with: Option<i32>,
    /// The round of the open query. The answer to any other is stale.
    asking: Option<u64>,
    next_refresh: Time,
    /// Whether a caller waits for the open query, and so must hear of it even if nothing changes.
    awaited: bool,
    /// Whether a failed request has caused the open query.
    is_doubted: bool,
    failing: bool,
    missing_since: Option<Time>,
    /// While a master is missing that the route had: the wait for the next lookup. It doubles up to the interval.
    recheck: Option<Duration>,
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

/// What a [`RouteCache`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A topic has its first route, or a different one.
    #[non_exhaustive]
    Changed {
        /// The topic.
        topic: Text,
        /// Its route.
        route: Arc<Route>,
    },
    /// The route is as it was. This is said only after a failure, or for a [`refresh`](RouteCache::refresh).
    #[non_exhaustive]
    Confirmed {
        /// The topic.
        topic: Text,
        /// Its route.
        route: Arc<Route>,
    },
    /// A lookup gave no route.
    #[non_exhaustive]
    Failed {
        /// The topic.
        topic: Text,
        /// Why.
        error: NoRoute,
        /// The last good route, if it is still kept.
        kept: Option<Arc<Route>>,
    },
    /// A broker has joined the table, or has become a master or a slave.
    #[non_exhaustive]
    BrokerKnown {
        /// Where it is.
        address: Address,
        /// Whether it is a master.
        is_master: bool,
    },
    /// No route names this broker any more.
    #[non_exhaustive]
    BrokerLeft {
        /// Where it was.
        address: Address,
    },
}

/// Why a lookup gave no route.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoRoute {
    /// A name server says that the topic does not exist.
    #[error("no such topic")]
    NoSuchTopic,
    /// No name server has answered.
    #[error(transparent)]
    NoAnswer(#[from] NoAnswer),
    /// The lookup could not be made.
    #[error(transparent)]
    Refused(#[from] Refused),
    /// The name server failed, or its answer does not parse.
    #[error(transparent)]
    BadAnswer(ReadError),
    /// The route's queues cannot be worked out.
    #[error(transparent)]
    BadRoute(#[from] RouteError),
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
        let (topics, brokers, timers, outbox) = Default::default();
        let (clock, random) = (Clock::new(now), fastrand::Rng::with_seed(seed));
        Ok(Self { config, clock, random, topics, brokers, timers, rounds: 0, outbox })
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
        let failing = self.topics.iter().filter(|(_, topic)| topic.failing);
        for name in Vec::from_iter(failing.map(|(name, _)| name.clone())) {
            self.ask(name);
        }
    }

    /// A request to this group of brokers has failed, so its addresses may have changed. Looks up a route that
    /// names it, unless that has been done within the [`outage_interval`](Config::outage_interval).
    pub fn doubt(&mut self, now: Time, broker_name: &str) {
        self.handle_timeout(now);
        let now = self.clock.now();
        if let Some(topic) = self.brokers.topic_to_ask(broker_name, now, now + self.config.outage_interval) {
            if let Some(doubted) = self.topics.get_mut(&topic) {
                doubted.is_doubted = true;
            }
            self.ask(topic);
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
        if let Some(topic) = self.topics.get(&query.topic).filter(|topic| topic.asking == Some(query.round)) {
            let may_fall_back =
                !query.is_fallback && topic.route.as_ref().is_none_or(|route| route.is_fallback());
            match (answer.and_then(read_route), topic.create_with) {
                (Err(NoRoute::NoSuchTopic), Some(_)) if may_fall_back => {
                    self.outbox.act(Query { is_fallback: true, ..query })
                }
                (data, Some(queues)) if query.is_fallback => {
                    let route = data.and_then(|data| Ok(Route::fallback(&query.topic, data, queues)?));
                    self.finish(query.topic, route);
                }
                (data, _) => {
                    let route = data.and_then(|data| Ok(Route::new(&query.topic, data)?));
                    self.finish(query.topic, route);
                }
            }
        }
        self.handle_timeout(now);
    }

    fn refresh_with(&mut self, now: Time, name: &str, create_with: Option<i32>) -> Result<(), Refused> {
        self.handle_timeout(now);
        if !self.topics.contains_key(name) {
            Refused::at_cap(self.topics.len(), self.config.max_topics, "max_topics")?;
        }
        let name = Text::from(name);
        let topic = self.topics.entry(name.clone()).or_default();
        (topic.awaited, topic.create_with) = (true, create_with.or(topic.create_with));
        self.ask(name);
        Ok(())
    }

    fn ask(&mut self, name: Text) {
        let Some(topic) = self.topics.get_mut(&name) else { return };
        let jitter = Duration::from_nanos(self.random.u64(..=(Time::ZERO + self.config.jitter).as_nanos()));
        self.timers.reset(
            &mut topic.next_refresh,
            self.clock.now() + (self.config.interval - jitter),
            name.clone(),
        );
        if topic.asking.is_none() {
            self.rounds += 1;
            topic.asking = Some(self.rounds);
            self.outbox.act(Query { topic: name, round: self.rounds, is_fallback: false });
        }
    }

    fn finish(&mut self, name: Text, result: Result<Route, NoRoute>) {
        let Some(topic) = self.topics.get_mut(&name) else { return };
        let (now, old, is_news) = (self.clock.now(), topic.route.clone(), topic.awaited || topic.failing);
        let was_asked_for = core::mem::take(&mut topic.is_doubted) || topic.awaited;
        (topic.asking, topic.awaited, topic.failing) = (None, false, result.is_err());
        match result {
            Ok(route) => {
                let route = Arc::new(route);
                (topic.route, topic.missing_since) = (Some(route.clone()), None);
                if let Some(old) = &old {
                    if was_asked_for && route.lacks_master_of(old) {
                        topic.recheck = Some(FIRST_RECHECK);
                    } else if old.lacks_master_of(&route) {
                        topic.recheck = None;
                    }
                }
                if let Some(wait) = topic.recheck {
                    let at = topic.next_refresh.min(now + wait);
                    self.timers.reset(&mut topic.next_refresh, at, name.clone());
                }
                self.replace_brokers(&name, old.as_deref(), Some(&route));
                if old.is_none_or(|old| {
                    old.is_fallback() != route.is_fallback() || has_changed(old.data(), route.data())
                }) {
                    self.outbox.note(Event::Changed { topic: name, route });
                } else if is_news {
                    self.outbox.note(Event::Confirmed { topic: name, route });
                }
            }
            Err(error) => {
                let is_gone = error == NoRoute::NoSuchTopic
                    && now - *topic.missing_since.get_or_insert(now) >= self.config.missing_grace;
                let (dropped, kept) = (topic.route.take_if(|_| is_gone), topic.route.clone());
                self.replace_brokers(&name, dropped.as_deref(), None);
                self.outbox.note(Event::Failed { topic: name, error, kept });
            }
        }
    }

    fn replace_brokers(&mut self, topic: &Text, old: Option<&Route>, new: Option<&Route>) {
        let [old, new] = [old, new].map(|route| route.map_or(&[][..], |route| &route.data().brokers));
        for address in self.brokers.replace(topic, old, new) {
            self.outbox.note(match self.brokers.is_master(&address) {
                Some(is_master) => Event::BrokerKnown { address, is_master },
                None => Event::BrokerLeft { address },
            });
        }
    }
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

    fn poll(&mut self) -> Step<Query, Event> {
        self.outbox.poll(|| self.timers.next())
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        while let Some(name) = self.timers.pop_due(now) {
            if let Some(topic) = self.topics.get_mut(&name) {
                let doubled = topic.recheck.map(|wait| wait.saturating_mul(2));
                topic.recheck = doubled.filter(|wait| *wait < self.config.interval);
            }
            self.ask(name);
        }
    }
}
