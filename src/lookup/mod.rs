//! Asking any name server: [`discovery`](crate::discovery) over [`transport`](crate::transport), with failover.
//!
//! ```
//! use rocketmq_wire::lookup::{Config, Event, Lookup};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
//!
//! let now = Time::ZERO;
//! let mut lookup = Lookup::new(Config::default(), Default::default(), "a:9876;b:9876".parse()?, now, 7)?;
//! let ticket = lookup.request(now, Call::<GetRoute>::new(&GetRouteHeader::new("orders")))?;
//!
//! let outcome = loop {
//!     match lookup.poll() {
//!         Step::Io(Io::Connect { conn, .. }) => lookup.handle_closed(now, conn, "refused"),
//!         Step::Note(Event::Ended { id, outcome, .. }) if id == ticket.id() => break outcome,
//!         _ => {} // A real driver also sends, closes, reads and sleeps.
//!     }
//! };
//! // With an answer, `ticket.reply(&frame)?.body()?` would be the route.
//! assert_eq!(outcome.unwrap_err().failures.len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod event;
mod failover;
mod machine;
mod request;

pub use config::Config;
pub use event::{Event, NoAnswer};
pub use machine::Lookup;
