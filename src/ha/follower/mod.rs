//! The slave's end of the HA stream.
//!
//! ```
//! use rocketmq_wire::ha::follower::{Append, Config, Follower};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//!
//! let now = Time::ZERO;
//! let mut follower = Follower::new(Config::default(), 100, now)?;
//! follower.set_master(now, Some("127.0.0.1:10912".parse()?));
//! let Step::Io(Io::Connect { conn, .. }) = follower.poll() else { unreachable!() };
//! follower.handle_connected(now, conn);
//!
//! let chunk = [&100i64.to_be_bytes()[..], &2i32.to_be_bytes(), b"hi"].concat();
//! assert_eq!(follower.handle_bytes(now, conn, &chunk), chunk.len());
//! loop {
//!     match follower.poll() {
//!         Step::Do(Append { offset, bytes, .. }) => follower.handle_stored(now, offset + bytes.len() as u64),
//!         Step::Idle { .. } => break,
//!         _ => {} // A real driver sends the reports.
//!     }
//! }
//! assert_eq!(follower.stored(), 102);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod event;
mod link;
mod machine;
mod tail;

pub use config::Config;
pub use event::{Append, Divergence, Event};
pub use machine::Follower;
