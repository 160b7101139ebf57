//! What an application says of a group that it joins.

use alloc::collections::BTreeMap;
use core::time::Duration;

use crate::basics::{Text, UnixMillis};
use crate::protocol::MessageQueue;
use crate::protocol::clients::SubscriptionData;
use crate::route::Strategy;
use crate::settings::ConfigError;

/// A group to [join](super::Consumer::join), and how to consume in it. All its members must agree on their topics,
/// their filters, and how queues are shared.
///
/// ```
/// use rocketmq_wire::consumer::{Group, Start};
///
/// let group = Group::new("billing").start(Start::First).ordered().max_retries(3);
/// ```
#[doc(alias = "DefaultMQPushConsumer", alias = "DefaultLitePullConsumer")]
#[derive(Clone, Debug)]
#[must_use]
pub struct Group {
    pub(super) name: Text,
    pub(super) sharing: Sharing,
    pub(super) strategy: Strategy,
    pub(super) start: Start,
    pub(super) is_ordered: bool,
    pub(super) is_lite_pull: bool,
    pub(super) max_retries: Option<u32>,
    pub(super) retry_delay: Duration,
    pub(super) delivery_timeout: Duration,
    pub(super) max_in_hand: usize,
    pub(super) on_undecodable: OnUndecodable,
    /// Only for broadcast, and only until it is joined.
    pub(super) saved_offsets: BTreeMap<MessageQueue, i64>,
}

/// Who decides which queues a member reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    ByMembers,
    ByBroker,
    Pop,
    Broadcast,
}

impl Group {
    /// A group like that of Java's push consumer: its members share the queues evenly, and start at the end.
    pub fn new(name: impl Into<Text>) -> Self {
        Self {
            name: name.into(),
            sharing: Sharing::ByMembers,
            strategy: Strategy::default(),
            start: Start::default(),
            is_ordered: false,
            is_lite_pull: false,
            max_retries: None,
            retry_delay: Duration::from_secs(1),
            delivery_timeout: Duration::from_secs(15 * 60),
            max_in_hand: usize::MAX,
            on_undecodable: OnUndecodable::default(),
            saved_offsets: BTreeMap::new(),
        }
    }

    /// The name that it is joined under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How queues are shared. Default: [`Strategy::Average`].
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Has a 5.x broker apply the strategy, and say for each queue whether to pull or to pop it.
    #[doc(alias = "clientRebalance")]
    pub fn assigned_by_broker(self) -> Self {
        Self { sharing: Sharing::ByBroker, ..self }
    }

    /// Borrows single messages from all queues of 5.x brokers, so that no member owns a queue or holds one up.
    pub fn pop(self) -> Self {
        Self { sharing: Sharing::Pop, ..self }
    }

    /// Reads every queue, whatever other members do. Brokers then keep no offsets and take no message back.
    ///
    /// `offsets` is what the last [`Action::SaveOffsets`](super::Action::SaveOffsets) gave, or empty.
    pub fn broadcast(self, offsets: BTreeMap<MessageQueue, i64>) -> Self {
        Self { sharing: Sharing::Broadcast, saved_offsets: offsets, ..self }
    }

    /// Delivers each queue's messages one at a time, under the broker's lock. A failed one is retried in place.
    #[doc(alias = "MessageListenerOrderly")]
    pub fn ordered(self) -> Self {
        Self { is_ordered: true, ..self }
    }

    /// Joins as Java's lite pull consumer does, to share a group with it: without a retry topic. A failed message is
    /// retried in place.
    pub fn lite_pull(self) -> Self {
        Self { is_lite_pull: true, ..self }
    }

    /// Where to start in a queue for which the group has no offset. Default: [`Start::Last`].
    #[doc(alias = "consumeFromWhere")]
    pub fn start(self, start: Start) -> Self {
        Self { start, ..self }
    }

    /// How often a message comes again before it is a dead letter. Default: 16, and for ordered groups without end.
    #[doc(alias = "maxReconsumeTimes")]
    pub fn max_retries(self, count: u32) -> Self {
        Self { max_retries: Some(count), ..self }
    }

    /// The wait before a message is retried in place. Default: 1 s.
    #[doc(alias = "suspendCurrentQueueTimeMillis")]
    pub fn retry_delay(self, retry_delay: Duration) -> Self {
        Self { retry_delay, ..self }
    }

    /// How long a delivery may stay unsettled before it counts as failed. Default: 15 minutes.
    #[doc(alias = "consumeTimeout")]
    pub fn delivery_timeout(self, delivery_timeout: Duration) -> Self {
        Self { delivery_timeout, ..self }
    }

    /// How many deliveries of one queue may be unsettled at once, so that a slow queue cannot take all of an
    /// application's workers. Default: no limit.
    pub fn max_in_hand(self, max_in_hand: usize) -> Self {
        Self { max_in_hand, ..self }
    }

    /// What becomes of a message that cannot be decoded. Default: a dead letter.
    pub fn on_undecodable(self, on_undecodable: OnUndecodable) -> Self {
        Self { on_undecodable, ..self }
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        ConfigError::unless(!self.delivery_timeout.is_zero(), "delivery_timeout", "must not be zero")?;
        ConfigError::unless(self.max_in_hand > 0, "max_in_hand", "must not be zero")?;
        if matches!(self.sharing, Sharing::ByBroker | Sharing::Pop) {
            let rule = "cannot go with pop or assigned_by_broker";
            ConfigError::unless(!self.is_ordered, "ordered", rule)?;
            ConfigError::unless(!self.is_lite_pull, "lite_pull", rule)?;
        }
        let pops_from_a_time = self.sharing == Sharing::Pop && matches!(self.start, Start::At(_));
        ConfigError::unless(!pops_from_a_time, "start", "cannot be a time with pop")?;
        let has_known_strategy = self.sharing != Sharing::ByBroker || self.strategy_name().is_some();
        ConfigError::unless(
            has_known_strategy,
            "strategy",
            "must be one that brokers know: Average or Circle",
        )
    }

    pub(super) fn strategy_name(&self) -> Option<&'static str> {
        match self.strategy {
            Strategy::Average => Some("AVG"),
            Strategy::Circle => Some("AVG_BY_CIRCLE"),
            _ => None,
        }
    }

    pub(super) fn is_broadcast(&self) -> bool {
        self.sharing == Sharing::Broadcast
    }

    pub(super) fn has_retry_topic(&self) -> bool {
        !self.is_broadcast() && !self.is_lite_pull
    }

    pub(super) fn retries_in_place(&self) -> bool {
        self.is_ordered || !self.has_retry_topic()
    }

    pub(super) fn retry_limit(&self) -> u32 {
        self.max_retries.unwrap_or(if self.is_ordered { u32::MAX } else { 16 })
    }
}

/// Where a group starts in a queue for which it has no offset. That is decided once, and committed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// At the oldest message.
    First,
    /// At the end, as in Java. But a broker answers 0 for a queue whose very first message is still recent, so a young
    /// topic is read whole. That also keeps the first messages of a queue that has just been added.
    #[default]
    Last,
    /// At the end, even of a young queue. Brokers before 5.0 take it as `Last`, and so does POP.
    StrictlyLast,
    /// At the first message that was stored at this time or later.
    At(UnixMillis),
}

/// A place in a queue to [seek](super::Consumer::seek).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// The oldest message.
    First,
    /// Behind the newest message.
    Last,
    /// The first message that was stored at this time or later.
    At(UnixMillis),
    /// The message at this offset. The broker corrects one that is out of range.
    Offset(i64),
}

/// What becomes of a message that cannot be decoded, after its [event](super::Event::Undecodable).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnUndecodable {
    /// It is [dead-lettered](super::Consumer::dead_letter).
    #[default]
    DeadLetter,
    /// It counts as acknowledged.
    Skip,
    /// It stays unfinished, so no commit passes it, until a seek or a rebalance. An ordered queue stops at it.
    Hold,
}

/// Which of a topic's messages are wanted.
#[doc(alias = "MessageSelector")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter(Expression);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Expression {
    Tags(Text),
    Sql(Text),
}

impl Filter {
    /// Every message.
    pub const ALL: Self = Self(Expression::Tags(Text::from_static("*")));

    /// Those with one of some tags, as in `paid || shipped`. `*` or nothing means all.
    pub fn tags(expression: &str) -> Self {
        Self(Expression::Tags(expression.trim().into()))
    }

    /// Those whose properties meet an SQL92 condition. Brokers must have `enablePropertyFilter` on.
    pub fn sql(condition: &str) -> Self {
        Self(Expression::Sql(condition.into()))
    }

    pub(super) fn subscription(
        &self,
        topic: &Text,
        version: UnixMillis,
    ) -> Result<SubscriptionData, ConfigError> {
        match &self.0 {
            Expression::Sql(condition) => {
                ConfigError::unless(
                    !condition.trim().is_empty(),
                    "filter",
                    "must not be an empty condition",
                )?;
                Ok(SubscriptionData::by_sql(topic, condition, version))
            }
            Expression::Tags(expression) => {
                let data = SubscriptionData::by_tags(topic, expression, version);
                // A broker would match nothing, and the offsets would pass every message.
                let can_match = data.expression == "*" || !data.tags.is_empty();
                ConfigError::unless(can_match, "filter", "must name a tag, or be *")?;
                Ok(data)
            }
        }
    }
}
