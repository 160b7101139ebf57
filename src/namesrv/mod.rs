//! A name server: the [`Registry`](registry::Registry) that brokers write and clients read, behind a
//! [`Pool`](crate::transport::Pool).
//!
//! Like Java's, it checks no credentials. Whoever can connect can register brokers, delete topics and change the
//! KV store, so keep it on a network that you trust.
//!
//! ```
//! use rocketmq_wire::code::ResponseCode;
//! use rocketmq_wire::frame::{Format, Frame};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//! use rocketmq_wire::namesrv::{Config, NameServer, registry::KvStore};
//! use rocketmq_wire::protocol::Call;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
//!
//! let now = Time::ZERO;
//! let mut server = NameServer::new(Config::default(), KvStore::default(), now)?;
//! let conn = server.accept(now, "127.0.0.1:50000".parse()?)?;
//!
//! let request = Call::<GetRoute>::new(&GetRouteHeader::new("orders")).to_frame(&Format::default())?;
//! assert_eq!(server.handle_bytes(now, conn, request.as_bytes()), request.as_bytes().len());
//! let Step::Io(Io::Send { bytes, .. }) = server.poll() else { unreachable!() };
//! assert_eq!(Frame::parse(bytes)?.response_code(), Some(ResponseCode::TOPIC_NOT_EXIST));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod machine;
pub mod registry;

pub use machine::{Action, Config, Event, NameServer};
