//! Apache RocketMQ's remoting protocol, without IO.
//!
//! This crate holds a codec and state machines. It owns no socket, clock, thread or source of randomness:
//! callers bring those, on any runtime. Each module uses only those before it:
//!
//! | Module | Job |
//! |---|---|
//! | [`address`] | host and port, lists of them, and the difference of two lists |
//! | [`machine`] | the calling convention of all state machines |
//! | [`json`] | fastjson's dialect, for serde types |
//! | [`code`] | request codes, response codes, languages and versions |
//! | [`frame`] | byte streams to frames and back |
//! | [`compress`] | the codecs of message bodies |
//! | [`message`] | messages, stored records, batches, properties and ids |
//! | [`protocol`] | typed requests and replies |
//! | `acl` | signing and verifying requests (feature `acl`) |
//! | [`route`] | from a topic's route to its queues; picking and sharing queues |
//! | [`discovery`] | which name servers there are, and which to ask |
//! | [`transport`] | connections, deadlines, and matching replies to requests |
//! | [`lookup`] | asking any name server, with failover |
//! | [`client`] | routes, heartbeats and sending, wired into one machine |
//! | [`ha`] | copying a commit log, at both ends |
//! | [`broker`] | registering with every name server; following a master; one machine for both |
//! | [`namesrv`] | the registry that brokers write and clients read |

#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "acl")]
pub mod acl;
pub mod address;
mod block;
pub mod broker;
pub mod client;
pub mod code;
pub mod compress;
mod cursor;
pub mod discovery;
pub mod frame;
mod gather;
pub mod ha;
mod hash;
pub mod json;
pub mod lookup;
pub mod machine;
pub mod message;
pub mod namesrv;
mod number;
pub mod protocol;
pub mod route;
mod text;
#[cfg(feature = "tokio-codec")]
pub mod tokio_codec;
pub mod transport;
mod word;

pub use text::Text;
