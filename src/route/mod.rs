//! From a topic's route to its queues, to one of them by a key, and to each consumer's share: all exactly as
//! Java's client works them out.
//!
//! ```
//! use rocketmq_wire::json;
//! use rocketmq_wire::protocol::MessageQueue;
//! use rocketmq_wire::route::PublishInfo;
//!
//! let route = json::from_slice(br#"{
//!     "brokerDatas": [{"brokerName": "broker-a", "brokerAddrs": {0: "192.0.2.1:10911"}}],
//!     "queueDatas": [{"brokerName": "broker-a", "perm": 6, "readQueueNums": 2, "writeQueueNums": 2}]
//! }"#)?;
//! let publish = PublishInfo::new("orders", &route)?;
//! assert_eq!(publish.queues(), [0, 1].map(|id| MessageQueue::new("orders", "broker-a", id)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocate;
mod change;
mod names;
mod queues;
mod static_topic;

pub use allocate::{AllocateError, Strategy};
pub use change::has_changed;
pub use queues::{PublishInfo, SubscribeInfo};
pub use static_topic::static_owners;

pub use crate::basics::JavaHash;
use crate::basics::Text;

/// The most queues that a route may have for sending, and for reading.
///
/// A few bytes of a route can declare billions, and each takes 72 bytes.
pub const MAX_QUEUES: usize = 100_000;

/// The most bytes in the name of a broker or a topic. Java's topics have at most 255.
///
/// Many queues share a name, and compare it.
pub const MAX_NAME_LEN: usize = 1024;

/// Why a route gives no queues. Keep the last good route.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RouteError {
    /// The route has more than [`MAX_QUEUES`].
    #[error("the route has more than the limit of {MAX_QUEUES} queues")]
    TooManyQueues,
    /// A broker name, or the scope of a static topic, is over [`MAX_NAME_LEN`].
    #[error("a name in the route is over the limit of {MAX_NAME_LEN} bytes")]
    NameTooLong,
    /// An item of the ordered-topic setting is not `name:count`.
    #[error("the item {item:?} of orderTopicConf is not of the form name:count")]
    #[non_exhaustive]
    BadOrderConf {
        /// The item, shortened if it is long.
        item: Text,
    },
}
