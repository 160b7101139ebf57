//! The properties that RocketMQ itself gives a meaning.

use super::{Properties, PropertyError};
use crate::basics::UnixMillis;

macro_rules! texts {
    ($($(#[$doc:meta])* $get:ident $(, $set:ident)? = $key:literal;)*) => {
        impl Properties<'_> {$(
            $(#[$doc])*
            #[doc = concat!("Property `", $key, "`.")]
            #[inline]
            pub fn $get(&self) -> Option<&str> {
                self.get($key)
            }

            $(
                #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get), ").")]
                ///
                /// # Errors
                ///
                /// If the value holds U+0002.
                pub fn $set(&mut self, value: &str) -> Result<(), PropertyError> {
                    self.set($key, value)
                }
            )?
        )*}
    };
}

macro_rules! parsed {
    ($($(#[$doc:meta])* $get:ident $(, $set:ident)?: $type:ty = $key:literal;)*) => {
        impl Properties<'_> {$(
            $(#[$doc])*
            #[doc = concat!("Property `", $key, "`, if it is there and parses.")]
            pub fn $get(&self) -> Option<$type> {
                self.get($key)?.parse().ok()
            }

            $(
                #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get), ").")]
                pub fn $set(&mut self, value: $type) {
                    self.set_plain($key, &alloc::format!("{value}"));
                }
            )?
        )*}
    };
}

texts! {
    /// The one tag that subscriptions filter by.
    tags, set_tags = "TAGS";
    /// The keys that the broker indexes the message by, with spaces between them.
    keys, set_keys = "KEYS";
    /// The id that the producer gave the message.
    unique_id, set_unique_id = "UNIQ_KEY";
    /// The key that an ordered message's queue was chosen by. Setting it chooses none:
    /// that is for the sender to do.
    sharding_key, set_sharding_key = "__SHARDINGKEY";
    /// The group whose producers can tell how the message's transaction ended.
    producer_group, set_producer_group = "PGROUP";
    /// What pairs a reply message with its request.
    correlation_id, set_correlation_id = "CORRELATION_ID";
    /// The client that waits for a reply to this message.
    reply_to, set_reply_to = "REPLY_TO_CLIENT";
    /// The topic that a message in a retry topic came from.
    retry_topic = "RETRY_TOPIC";
    /// The topic that a delayed or prepared message is bound for.
    real_topic = "REAL_TOPIC";
    /// The id of the message that this one is a retry of.
    origin_id = "ORIGIN_MESSAGE_ID";
    /// The cluster that stored it.
    cluster = "CLUSTER";
    /// The region of the broker that stored it.
    region = "MSG_REGION";
    /// The handle of a popped message, which a broker adds only to some.
    /// [`PopReplyHeader::handles`](crate::protocol::pop::PopReplyHeader::handles) gives that of each.
    pop_handle = "POP_CK";
}

parsed! {
    /// Delays delivery by one of the broker's fixed steps: by default from 1, a second, to 18, two hours.
    delay_level, set_delay_level: i32 = "DELAY";
    /// Delays delivery by so many milliseconds. From 5.0.
    delay_millis, set_delay_millis: i64 = "TIMER_DELAY_MS";
    /// Has the message popped before those with a lower number. From 5.4.0.
    priority, set_priority: i32 = "_SYS_MSG_PRIORITY_";
    /// The queue that a delayed or prepared message is bound for.
    real_queue_id: i32 = "REAL_QID";
}

pub(crate) const UNIQUE_ID: &str = "UNIQ_KEY";
const DELIVER_AT: &str = "TIMER_DELIVER_MS";
const WAIT: &str = "WAIT";
const PREPARED: &str = "TRAN_MSG";

impl Properties<'_> {
    /// Each of the [`keys`](Self::keys).
    pub fn each_key(&self) -> impl Iterator<Item = &str> {
        self.keys().unwrap_or_default().split(' ').filter(|key| !key.is_empty())
    }

    /// When the message is to be delivered. From 5.0. Property `TIMER_DELIVER_MS`, if it is there and parses.
    pub fn deliver_at(&self) -> Option<UnixMillis> {
        self.get(DELIVER_AT)?.parse().ok().map(UnixMillis)
    }

    /// Sets [`deliver_at`](Self::deliver_at).
    pub fn set_deliver_at(&mut self, time: UnixMillis) {
        self.set_plain(DELIVER_AT, itoa::Buffer::new().format(time.0));
    }

    /// Whether the broker answers only when the message is as safe as its settings ask. Absent means yes.
    /// Property `WAIT`.
    pub fn waits_for_store(&self) -> Option<bool> {
        self.flag(WAIT)
    }

    /// Sets [`waits_for_store`](Self::waits_for_store).
    pub fn set_waits_for_store(&mut self, value: bool) {
        self.set_plain(WAIT, if value { "true" } else { "false" });
    }

    /// Whether the message is hidden until its transaction is committed. Property `TRAN_MSG`.
    pub fn is_prepared(&self) -> Option<bool> {
        self.flag(PREPARED)
    }

    /// Sets [`is_prepared`](Self::is_prepared).
    pub fn set_prepared(&mut self, value: bool) {
        self.set_plain(PREPARED, if value { "true" } else { "false" });
    }

    /// By a delay level, or by one of the three properties of a timer.
    pub(crate) fn is_delayed(&self) -> bool {
        self.delay_level() > Some(0) || self.iter().any(|(key, _)| key.starts_with("TIMER_DEL"))
    }

    /// As in Java, `true` is read in any case, and all other text is false.
    fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).map(|text| text.eq_ignore_ascii_case("true"))
    }
}
