//! What a name server knows and answers, without a transport.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::machine::{ConnId, Machine, Step, Time};
//! use rocketmq_wire::namesrv::registry::{Action, Config, KvStore, Registry};
//! use rocketmq_wire::protocol::kv::{GetKv, GetKvHeader};
//! use rocketmq_wire::protocol::{Call, Reply};
//!
//! let mut store = KvStore::default();
//! store.put("colours", "sky", "blue");
//! let mut registry = Registry::new(Config::default(), store, Time::ZERO)?;
//!
//! let request = Call::<GetKv>::new(&GetKvHeader::new("colours", "sky")).to_frame(&Format::default())?;
//! registry.handle_request(Time::ZERO, ConnId::from_u64(1), &request);
//! let Step::Do(Action::Reply { frame, .. }) = registry.poll() else { unreachable!() };
//! assert_eq!(Reply::<GetKv>::read(&frame)?.header.value.as_deref(), Some("blue"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod directory;
mod kv;
mod membership;
mod requests;

use alloc::collections::BTreeMap;
use core::time::Duration;

use directory::Directory;
use kv::Kv;
pub use kv::KvStore;
use membership::Key;

use crate::basics::{ById, Text};
use crate::frame::{Format, Frame};
use crate::machine::{Clock, ConnId, Machine, Outbox, Step, Time, Timers};
use crate::protocol::kv::ORDER_TOPIC_NAMESPACE;
use crate::protocol::routes::{ClusterInfo, TopicRouteData};
use crate::protocol::{BrokerId, Perm};
use crate::route::MAX_NAME_LEN;
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::Refused;

settings! {
    /// The settings of a [`Registry`].
    #[doc(alias = "NamesrvConfig")]
    Config {
        /// The language, version and size limit of replies. Each has the encoding of its request.
        format: Format = Format::default(),
        /// After how much silence a broker is forgotten, unless its registration names another limit.
        /// It also goes when its connection is closed as idle, so raise the two together. Default: 120 s.
        expiry: Duration = Duration::from_secs(120),
        /// Whether routes carry the ordered-topic settings from the KV store. Default: no.
        #[doc(alias = "orderMessageEnable")]
        ordered_topics: bool = false,
        /// Whether routes show a slave as the master of a read-only group that has asked for that. Default: no.
        #[doc(alias = "supportActingMaster")]
        acting_masters: bool = false,
        /// How many brokers there may be. Default: 10,000.
        max_brokers: usize = 10_000,
        /// How many topics there may be, each counted once for every group that holds it. One with a short name
        /// takes 100 to 250 bytes. Default: 10 million.
        max_routes: usize = 10_000_000,
        /// How large the KV store may grow, as JSON text. Each change copies it. Default: 8 MiB.
        max_kv_len: usize = 8 << 20,
    }
}

/// The registry that brokers write and clients read.
///
/// Give it each request with the connection that it came over, and tell it when a connection ends. Besides its
/// actions it asks for [`Io::Close`](crate::machine::Io::Close) when a broker has expired.
#[doc(alias = "RouteInfoManager", alias = "DefaultRequestProcessor")]
#[derive(Debug)]
pub struct Registry {
    config: Config,
    clock: Clock,
    directory: Directory,
    /// The group of each broker.
    names: BTreeMap<Key, Text>,
    by_conn: ById<ConnId, BTreeMap<Key, ()>>,
    timers: Timers<Key>,
    kv: Kv,
    outbox: Outbox<Action, Event>,
}

/// Something for the caller of a [`Registry`] to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send a reply.
    Reply {
        /// Where its request came in.
        conn: ConnId,
        /// The reply.
        frame: Frame,
    },
    /// Keep this snapshot in place of the last, and then call [`Registry::handle_saved`].
    Save(KvStore),
}

/// What a [`Registry`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A broker has registered that was not known, or not under this id.
    #[non_exhaustive]
    Joined {
        /// Its cluster.
        cluster: Text,
        /// Its group.
        broker_name: Text,
        /// Its place there.
        id: BrokerId,
        /// Its address, as it gave it.
        address: Text,
    },
    /// A broker has been removed.
    #[non_exhaustive]
    Left {
        /// Its cluster.
        cluster: Text,
        /// Its group.
        broker_name: Text,
        /// Its place there.
        id: BrokerId,
        /// Its address, as it gave it.
        address: Text,
        /// Why.
        why: Departure,
    },
}

/// Why a broker has been removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Departure {
    /// It asked to be.
    Unregistered,
    /// The connection that it last registered over has ended.
    Disconnected,
    /// It has been silent for too long.
    Expired,
    /// Another has taken its id, or it has registered under another id or name.
    Replaced,
}

impl Registry {
    /// Starts without brokers, and with a KV store that may be empty.
    ///
    /// # Errors
    ///
    /// If a period or cap is zero.
    pub fn new(config: Config, kv: KvStore, now: Time) -> Result<Self, ConfigError> {
        refuse_zero!(config => expiry, max_brokers, max_routes, max_kv_len);
        let (directory, names, by_conn, timers, outbox) = Default::default();
        Ok(Self {
            config,
            clock: Clock::new(now),
            directory,
            names,
            by_conn,
            timers,
            kv: Kv::new(kv),
            outbox,
        })
    }

    /// A request has come. Unless it is oneway, it gets exactly one [`Action::Reply`]: poll before you give many.
    pub fn handle_request(&mut self, now: Time, conn: ConnId, request: &Frame) {
        self.clock.advance(now);
        self.serve(conn, request);
        self.handle_timeout(now);
    }

    /// A connection has ended. The brokers that last registered over it are removed.
    pub fn handle_closed(&mut self, now: Time, conn: ConnId) {
        self.remove_by_conn(conn);
        self.handle_timeout(now);
    }

    /// A topic's route, as a client in no zone gets it.
    #[doc(alias = "pickupTopicRouteData")]
    pub fn route(&self, topic: &str) -> Option<TopicRouteData> {
        let mut route = self.directory.route(topic)?;
        if self.config.ordered_topics {
            route.order_topic_conf = self.kv().get(ORDER_TOPIC_NAMESPACE, topic).cloned();
        }
        // Brokers find each other's true ids through the topics with this prefix.
        if self.config.acting_masters && !topic.starts_with("rmq_sys_SYNC_BROKER_MEMBER_") {
            for (broker, queues) in route.brokers.iter_mut().zip(&route.queues) {
                let may_act = broker.enable_acting_master && !queues.perm.contains(Perm::WRITE);
                if may_act && !broker.addresses.contains_key(&BrokerId::MASTER) {
                    let lowest = broker.addresses.pop_first();
                    broker.addresses.extend(lowest.map(|(_, address)| (BrokerId::MASTER, address)));
                }
            }
        }
        Some(route)
    }

    /// All brokers, by group and by cluster.
    pub fn cluster_info(&self) -> ClusterInfo {
        self.directory.cluster_info()
    }

    /// The KV store, as it was last saved.
    pub fn kv(&self) -> &KvStore {
        &self.kv.saved
    }

    /// Compression lets a few bytes of a registration stand for names that would be kept at any size.
    fn check_names<'a>(names: impl Iterator<Item = &'a Text>) -> Result<(), Refused> {
        let longest = names.map(|name| name.len()).max().unwrap_or(0);
        Refused::at_cap(longest.saturating_sub(1), MAX_NAME_LEN, "MAX_NAME_LEN")
    }

    /// Refuses pairs of group and topic that would take the table past its cap.
    fn check_routes<'a>(
        &self,
        routes: impl ExactSizeIterator<Item = (&'a Text, &'a Text)>,
    ) -> Result<(), Refused> {
        let limit = self.config.max_routes;
        Refused::at_cap(self.directory.entries_with(routes, limit).saturating_sub(1), limit, "max_routes")
    }
}

impl Machine for Registry {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        self.outbox.poll(|| self.timers.next())
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        while let Some(key) = self.timers.pop_due(now) {
            self.expire(&key);
        }
    }
}
