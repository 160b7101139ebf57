//! Consuming in groups: rebalancing, fetching, offsets, retries, locks and POP, as one machine.
//!
//! A [`Consumer`] wraps a [`Client`]. The application [takes](Consumer::take) deliveries at its own pace, and settles each
//! by its [`Token`]. Every message comes at least once. The repository's `docs/consuming.md` has the guarantees.
//!
//! ```
//! use rocketmq_wire::client::Client;
//! use rocketmq_wire::consumer::{Consumer, Filter, Group};
//! use rocketmq_wire::machine::{Time, UnixMillis};
//!
//! let now = Time::ZERO;
//! let client = Client::new(Default::default(), now, 7)?;
//! let mut consumer = Consumer::new(Default::default(), client, UnixMillis(1_800_000_000_000))?;
//! consumer.join(now, Group::new("billing"))?;
//! consumer.subscribe(now, "billing", "orders", Filter::tags("paid || refunded"))?;
//!
//! // A driver polls it as it would the client, and after each `Event::Ready`:
//! while let Some(delivery) = consumer.take(now) {
//!     match std::str::from_utf8(delivery.body()) {
//!         Ok(_) => consumer.acknowledge(now, delivery.token())?,
//!         Err(_) => consumer.retry(now, delivery.token())?,
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admin;
mod config;
mod context;
mod delivery;
mod direct;
mod error;
mod event;
mod group;
mod machine;
mod member;
mod queue;
mod saved_offsets;
mod status;
mod watchdog;
mod wiring;

#[cfg(doc)]
use crate::client::Client;
pub use config::Config;
pub use delivery::{Delivery, Token};
pub use error::{CommandError, DecodeError, Stale, TaskError};
pub use event::{Action, Event, Task};
pub use group::{Filter, Group, OnUndecodable, Position, Start};
pub use machine::Consumer;
pub use status::{QueueStatus, Stats};
