//! The master's end of the HA stream.
//!
//! ```
//! use rocketmq_wire::ha::leader::{Config, Leader};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//!
//! let now = Time::ZERO;
//! let log = b"hello";
//! let mut leader = Leader::new(Config::default(), 0..5, now)?;
//! let conn = leader.accept(now, "192.0.2.2:50000".parse()?)?;
//! // The slave says that it has three bytes.
//! assert_eq!(leader.handle_bytes(now, conn, &3i64.to_be_bytes()), 8);
//!
//! let chunk = loop {
//!     match leader.poll() {
//!         Step::Do(read) => leader.handle_read(now, read, &log[read.offset as usize..][..read.len]),
//!         Step::Io(Io::Send { bytes, .. }) => break bytes,
//!         _ => {}
//!     }
//! };
//! assert!(chunk.ends_with(b"\0\0\0\x02lo"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod event;
mod machine;
mod slave;
mod waits;

pub use config::Config;
pub use event::{Event, NotReplicated, Read};
pub use machine::Leader;
pub use waits::WaitId;
#[cfg(feature = "controlled")]
pub(crate) use waits::Waits;
