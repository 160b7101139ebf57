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
//! with `new` or `default` and then set what you need. A header that is `()` stays so: fields that Java adds there
//! are [extra fields](Call::extra_fields). A typed body drops members that it does not know; the frame keeps them.
//!
//! A server or a proxy starts from [`AnyRequest`] and [`AnyReply`], and code that is generic over requests from
//! [`visit`]. Searching these pages for the name of a Java class finds its counterpart.
//!
//! | Who asks whom | Modules |
//! |---|---|
//! | anyone, a name server | [`routes`], [`kv`] |
//! | a broker, a name server | [`registration`] |
//! | a producer, a broker | [`send`], [`transaction`] |
//! | a consumer, a broker | [`clients`], [`assignment`], [`pull`], [`offsets`], [`pop`], [`lite`] |
//! | a tool, a broker | [`topics`], [`groups`], [`query`], [`stats`], [`auth`], [`admin`] |
//! | a broker, its peers | [`replication`], [`controller`] |

mod body;
mod by_code;
mod call;
mod common;
mod config_text;
mod dispatch;
mod error;
mod forms;
mod read;
mod secret;
mod table;
mod version;

pub mod admin;
pub mod assignment;
pub mod auth;
pub mod clients;
pub mod controller;
pub mod dledger;
pub mod groups;
pub mod kv;
pub mod lite;
pub mod names;
pub mod offsets;
pub mod pop;
pub mod pull;
pub mod query;
pub mod registration;
pub mod replication;
pub mod routes;
pub mod send;
pub mod stats;
pub mod topics;
pub mod transaction;

pub use body::{Body, JsonBody};
pub use call::{Call, Request};
pub(crate) use call::{Traits, Untyped};
pub use common::{BrokerId, MessageQueue, Perm, Rpc, TopicRpc, TopicSysFlags};
pub use config_text::{ConfigText, ConfigTextError};
pub use dispatch::{AnyReply, AnyRequest, Visitor, visit};
pub use error::ReadError;
pub use read::{Received, Reply};
pub use secret::Secret;
pub use version::{DataVersion, VersionText};

/// What every table needs.
mod prelude {
    pub(super) use alloc::borrow::Cow;
    pub(super) use alloc::collections::{BTreeMap, BTreeSet};
    pub(super) use alloc::vec::Vec;

    pub(super) use super::common::*;
    pub(super) use super::forms::{ByQueue, NotForJava};
    pub(super) use super::table::{Str, bodies, enums, headers, requests, wire_integers};
    pub(super) use super::{ConfigText, DataVersion, Secret, VersionText};
    pub(super) use crate::basics::Text;
    pub(super) use crate::basics::UnixMillis;
    pub(super) use crate::basics::{flags, named};
    pub(super) use crate::message::Records;
}
