//! Typed requests and replies, a module for each domain.
//!
//! A [`Request`] is a type without values that ties a code to its headers and bodies. A [`Call`] writes one,
//! [`Received`] reads it at the other end, and [`Reply`] reads the answer.
//!
//! ```
//! use rocketmq_wire::frame::Format;
//! use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader, TopicRouteData};
//! use rocketmq_wire::protocol::{Call, Received, Reply};
//!
//! let request = Call::<GetRoute>::new(&GetRouteHeader::new("orders")).to_frame(&Format::default())?;
//!
//! // At the server.
//! let received = Received::<GetRoute>::read(&request)?;
//! assert_eq!(received.header.topic, "orders");
//! let answer = received.answer(&(), &TopicRouteData::default())?;
//!
//! // Back at the client.
//! let route = Reply::<GetRoute>::read(&answer)?.body()?;
//! assert!(route.brokers.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Headers borrow their text from the frame or from the caller. Headers and bodies may gain fields, so make them
//! with `new` or `default` and then set what you need.

mod body;
mod call;
mod common;
mod read;
mod register;
mod table;
mod topic_config;
mod version;

pub mod kv;
pub mod registration;
pub mod routes;
pub mod send;
pub mod topics;

pub use body::{Body, JsonBody};
pub use call::{Call, Request};
pub use common::{BrokerId, MessageQueue, Perm, Rpc, TopicRpc, TopicSysFlags};
pub use read::{ReadError, Received, Reply};
pub use version::DataVersion;

/// What every table needs.
mod prelude {
    pub(super) use alloc::borrow::Cow;
    pub(super) use alloc::collections::BTreeMap;
    pub(super) use alloc::vec::Vec;

    pub(super) use super::DataVersion;
    pub(super) use super::common::*;
    pub(super) use super::table::{bodies, headers, requests};
    pub(super) use crate::machine::UnixMillis;
    pub(super) use crate::text::Text;

    pub(super) type Str<'a> = Cow<'a, str>;
}
