//! Connections, deadlines, and matching replies to requests.
//!
//! A [`Pool`] is one end of any number of conversations: a client's, a server's, or a proxy's both.
//!
//! ```
//! use std::time::Duration;
//! use rocketmq_wire::machine::{Io, Machine, Step, Time};
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
//! use rocketmq_wire::transport::{Config, Event, Pool};
//!
//! let mut pool = Pool::new(Config::default(), Time::ZERO)?;
//! let server = "127.0.0.1:9876".parse()?;
//! let header = GetRouteHeader::new("orders");
//! let ticket = pool.request(Time::ZERO, &server, Call::<GetRoute>::new(&header), Duration::from_secs(1))?;
//! assert!(matches!(pool.poll(), Step::Io(Io::Connect { .. })));
//!
//! // The driver never gets through.
//! pool.handle_timeout(Time::from_millis(1000));
//! let Step::Note(Event::Ended { id, outcome: Err(failure), .. }) = pool.poll() else { unreachable!() };
//! assert_eq!((id, failure.sent), (ticket.id(), false));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod connection;
mod encode;
mod outcome;
mod peer;
mod pending;
mod pool;
mod proxy_header;
mod reader;
mod ticket;
mod writer;

pub use config::Config;
pub use outcome::{CloseReason, Event, Failure, FailureKind, Stats};
pub use peer::Peer;
pub use pool::Pool;
pub use ticket::{RequestId, Ticket};

pub use crate::machine::Refused;
