//! What a seed draws before anything runs: the size of the cluster, the groups, and everyone's settings.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use rocketmq_wire::consumer::{Config, Filter, Group, Start};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::MessageQueue;
use rocketmq_wire::route::Strategy;
use rocketmq_wire::testing::{BrokerConfig, ClusterConfig};

/// The first two have the same hash, so a broker cannot tell them apart.
pub const TAGS: [&str; 3] = ["Aa", "BB", "paid"];
/// Of one topic on one broker, when all have been added.
pub const MAX_QUEUES: u16 = 4;

pub type Offsets = BTreeMap<MessageQueue, i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weather {
    /// Members join and leave cleanly, and acknowledge at once. Nothing else happens.
    Fair,
    Storm,
}

#[derive(Debug)]
pub struct Plan {
    pub weather: Weather,
    pub brokers: &'static [&'static str],
    pub topics: &'static [&'static str],
    /// Of each topic on each broker, at the start.
    pub queues: u16,
    pub members: usize,
    /// How many deliveries an application works on at once.
    pub workers: usize,
    pub groups: Vec<GroupPlan>,
    pub consumer: Config,
    pub server_side_reset: bool,
    latency: Duration,
    member_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Concurrent,
    Ordered,
    Broadcast,
    OrderedBroadcast,
    Pop,
    PulledAsAssigned,
    PoppedAsAssigned,
    LitePull,
}

#[derive(Debug)]
pub struct GroupPlan {
    pub name: &'static str,
    pub kind: Kind,
    pub max_retries: u32,
    tags: &'static [&'static str],
    strategy: Strategy,
    start: Start,
    delivery_timeout: Duration,
    max_in_hand: usize,
}

impl Plan {
    pub fn draw(random: &mut Rng) -> Self {
        let weather = if random.u8(..4) == 0 { Weather::Fair } else { Weather::Storm };
        let mut groups = vec![GroupPlan::draw("billing", random)];
        if random.u8(..4) == 0 {
            groups.push(GroupPlan::draw("audit", random));
        }
        let is_fair = weather == Weather::Fair;
        Self {
            weather,
            brokers: &["broker-a", "broker-b"][..random.usize(1..=2)],
            topics: &["orders", "refunds"][..pick(random, [1, 1, 2])],
            queues: random.u16(1..MAX_QUEUES),
            members: random.usize(if is_fair { 2..=4 } else { 1..=4 }),
            workers: pick(random, [1, 4, 64]),
            groups,
            consumer: if is_fair { Config::default() } else { draw_config(random) },
            server_side_reset: random.bool(),
            latency: Duration::from_millis(pick(random, if is_fair { [0, 1, 5] } else { [0, 1, 40] })),
            member_timeout: Duration::from_secs(pick(random, [45, 120])),
        }
    }

    pub fn cluster(&self) -> ClusterConfig {
        let broker = BrokerConfig::default()
            .server_side_reset(self.server_side_reset)
            .member_timeout(self.member_timeout)
            .lock_lease(self.consumer.lock_trust * 2);
        ClusterConfig::default().brokers(self.brokers.len() as u8).latency(self.latency).broker(broker)
    }

    pub fn group(&self, name: &str) -> &GroupPlan {
        self.groups.iter().find(|group| group.name == name).expect("a group that nobody has joined")
    }

    /// How many queues a member can have, with those of retry topics.
    pub fn max_share(&self) -> usize {
        self.groups.len() * self.brokers.len() * (self.topics.len() * usize::from(MAX_QUEUES) + 1)
    }
}

fn draw_config(random: &mut Rng) -> Config {
    let mut config = Config::default()
        .handover_delay(Duration::from_millis(pick(random, [0, 200])))
        .commit_delay(Duration::from_millis(pick(random, [0, 200, 2000])))
        .drain_timeout(Duration::from_secs(pick(random, [1, 10])))
        .invisible_time(Duration::from_secs(pick(random, [4, 20])))
        .batch_len(pick(random, [1, 3, 32]));
    if random.bool() {
        config = config.lock_interval(Duration::from_secs(4)).lock_trust(Duration::from_secs(8));
    }
    match random.u8(..8) {
        0 => config.max_queue_messages(2).max_popped(2),
        1 => config.max_span(3),
        2 => config.max_messages(3),
        3 => config.max_queue_bytes(300).max_bytes(500),
        _ => config,
    }
}

impl GroupPlan {
    fn draw(name: &'static str, random: &mut Rng) -> Self {
        use Kind::*;
        let kind = match random.u8(..12) {
            0..3 => Concurrent,
            3..6 => Ordered,
            _ => {
                pick(random, [Broadcast, OrderedBroadcast, Pop, PulledAsAssigned, PoppedAsAssigned, LitePull])
            }
        };
        Self {
            name,
            kind,
            max_retries: pick(random, [0, 1, 2, 16]),
            tags: pick(random, [&TAGS[..], &["Aa"], &["BB", "paid"]]),
            strategy: pick(random, [Strategy::Average, Strategy::Circle]),
            // Both mean that every message is owed.
            start: pick(random, [Start::First, Start::At(UnixMillis(1))]),
            delivery_timeout: Duration::from_secs(pick(random, [2, 8, 40])),
            max_in_hand: pick(random, [2, usize::MAX]),
        }
    }

    /// `saved` is what the member has on its disk.
    pub fn to_join(&self, saved: Offsets) -> Group {
        let group = Group::new(self.name)
            .strategy(self.strategy.clone())
            .start(if self.is_popped() { Start::First } else { self.start })
            .max_retries(self.max_retries)
            .delivery_timeout(self.delivery_timeout)
            .max_in_hand(self.max_in_hand);
        match self.kind {
            Kind::Concurrent => group,
            Kind::Ordered => group.ordered(),
            Kind::Broadcast => group.broadcast(saved),
            Kind::OrderedBroadcast => group.broadcast(saved).ordered(),
            Kind::Pop => group.pop(),
            Kind::PulledAsAssigned | Kind::PoppedAsAssigned => group.assigned_by_broker(),
            Kind::LitePull => group.lite_pull(),
        }
    }

    pub fn filter(&self) -> Filter {
        if self.tags == TAGS { Filter::ALL } else { Filter::tags(&self.tags.join(" || ")) }
    }

    pub fn wants(&self, tag: &str) -> bool {
        self.tags.contains(&tag)
    }

    pub fn is_broadcast(&self) -> bool {
        matches!(self.kind, Kind::Broadcast | Kind::OrderedBroadcast)
    }

    pub fn is_ordered(&self) -> bool {
        matches!(self.kind, Kind::Ordered | Kind::OrderedBroadcast)
    }

    pub fn is_popped(&self) -> bool {
        matches!(self.kind, Kind::Pop | Kind::PoppedAsAssigned)
    }
}

pub fn pick<T>(random: &mut Rng, choices: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
    random.choice(choices).expect("there is a choice")
}
