//! Clients as a broker knows them: heartbeats, subscriptions and connections, and looking into a consumer.
//!
//! ```
//! use rocketmq_wire::machine::UnixMillis;
//! use rocketmq_wire::protocol::clients::{ConsumeFrom, ConsumeType, ConsumerData, MessageModel, SubscriptionData};
//!
//! let subscription = SubscriptionData::by_tags("orders", "paid || refunded", UnixMillis(1_800_000_000_000));
//! assert!(subscription.wants_tag(Some("paid")) && !subscription.wants_tag(Some("opened")));
//!
//! // For a heartbeat, or for `Client::set_consumers`.
//! let mut consumer = ConsumerData::new("billing", ConsumeType::Push, MessageModel::Clustering, ConsumeFrom::LastOffset);
//! consumer.subscriptions.push(subscription);
//! ```

mod inspect;
mod membership;
mod subscription;

pub use inspect::*;
pub use membership::*;
