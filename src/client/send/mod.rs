//! Sending messages: checks, ids, compression, batches, the choice of a queue, and retries.
//!
//! [`Client::send`](super::Client::send) is the usual way in. A [`Sender`] alone suits a transport of your own:
//!
//! ```
//! use rocketmq_wire::client::routes::Route;
//! use rocketmq_wire::client::send::{Action, Config, Outgoing, Sender};
//! use rocketmq_wire::json;
//! use rocketmq_wire::machine::{Machine, Step, Time, UnixMillis};
//! use rocketmq_wire::message::Message;
//!
//! let mut sender = Sender::new(Config::default(), Time::ZERO, 7)?;
//! sender.send(Time::ZERO, UnixMillis(1_800_000_000_000), Outgoing::message("orders", &Message::new(b"hello")))?;
//!
//! let Step::Do(Action::FindRoute(topic)) = sender.poll() else { unreachable!() };
//! let data = json::from_slice(br#"{
//!     "brokerDatas": [{"brokerName": "broker-a", "brokerAddrs": {0: "192.0.2.1:10911"}}],
//!     "queueDatas": [{"brokerName": "broker-a", "perm": 6, "writeQueueNums": 4}]
//! }"#)?;
//! sender.handle_route(Time::ZERO, &topic, Ok(Route::new(&topic, data)?.into()));
//!
//! let Step::Do(Action::Try(attempt)) = sender.poll() else { unreachable!() };
//! assert_eq!((&*attempt.broker, attempt.body()), ("broker-a", &b"hello"[..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attempt;
mod batching;
mod config;
mod content;
mod delay;
mod ending;
mod line;
mod moves;
mod outcome;
mod outgoing;
mod packer;
mod pick;
mod sender;
mod sending;
mod spares;
mod topic;
mod waiting;

pub use attempt::{Attempt, SendId, TryId};
pub use config::Config;
pub(crate) use config::DEFAULT_GROUP;
pub use delay::Delay;
pub use outcome::{Cause, NotSent, Receipt, SendError, Status};
pub(crate) use outgoing::Kind;
pub use outgoing::Outgoing;
pub use sender::{Action, Ended, Sender};

crate::serial::stats! {
    /// Counts since a [`Sender`] was made.
    Stats {
        /// Sends accepted. A batch that the caller has made is one.
        accepted: u64,
        /// Sends that have succeeded.
        sent: u64,
        /// Sends that have failed.
        failed: u64,
        /// Tries after the first of a send or an automatic batch.
        retries: u64,
    }
}
