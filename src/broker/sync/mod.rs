//! Keeping a slave's tables in step with its master's.
//!
//! ```
//! use rocketmq_wire::broker::sync::{Config, SlaveSync};
//! use rocketmq_wire::machine::{Machine, Step, Time};
//! use rocketmq_wire::transport::Pool;
//!
//! let mut sync = SlaveSync::new(Config::default(), Time::ZERO)?;
//! sync.set_master(Time::ZERO, Some("192.0.2.1:10911".parse()?));
//!
//! let mut pool = Pool::new(Default::default(), Time::ZERO)?;
//! while let Step::Do(fetch) = sync.poll() {
//!     fetch.send(Time::ZERO, &mut pool)?; // Its outcome goes to `handle_outcome`, with `fetch`.
//! }
//! assert_eq!(pool.stats().requests, 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod event;
mod fetch;
mod machine;
mod pages;
mod table;

pub use config::Config;
pub use event::Event;
pub use fetch::Fetch;
pub use machine::SlaveSync;
pub use table::{Item, Table};
