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

mod config;
mod directory;
mod event;
mod kv_store;
mod kv_writer;
mod machine;
mod membership;
mod registration;
mod reply;
mod requests;
mod routes;

pub use config::Config;
pub use event::{Action, Departure, Event};
pub use kv_store::KvStore;
pub use machine::Registry;
