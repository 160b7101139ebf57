//! Keeping a broker registered with every name server.
//!
//! ```
//! use rocketmq_wire::broker::registrar::{Config, Registrar};
//! use rocketmq_wire::broker::{Identity, Topics};
//! use rocketmq_wire::machine::{Machine, Step, Time, UnixMillis};
//! use rocketmq_wire::protocol::BrokerId;
//! use rocketmq_wire::transport::Pool;
//!
//! let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, "192.0.2.1:10911".parse()?);
//! let topics = Topics::new(UnixMillis(1_800_000_000_000), []);
//! let servers = "a:9876;b:9876".parse()?;
//! let mut registrar = Registrar::new(Config::default(), identity, topics, &servers, Time::ZERO)?;
//!
//! let mut pool = Pool::new(Default::default(), Time::ZERO)?;
//! while let Step::Do(task) = registrar.poll() {
//!     task.send(Time::ZERO, &mut pool)?; // Its outcome goes to `handle_outcome`, with `task.id`.
//! }
//! assert_eq!(pool.stats().requests, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bodies;
mod config;
mod machine;
mod requests;
mod server;
mod task;

pub use config::Config;
pub use machine::Registrar;
pub use task::{Event, Registered, Task, TaskId, TaskRequest};
