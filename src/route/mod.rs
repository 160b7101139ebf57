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
mod expand;
mod names;
mod queues;
mod static_topic;

pub use allocate::{AllocateError, Strategy};
pub use change::has_changed;
pub use expand::{MAX_NAME_LEN, MAX_QUEUES, RouteError};
pub use queues::{PublishInfo, SubscribeInfo};
pub use static_topic::static_owners;

pub use crate::basics::JavaHash;
