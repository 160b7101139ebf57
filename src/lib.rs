//! Apache RocketMQ's remoting protocol, without IO.
//!
//! This crate holds a codec and state machines. It owns no socket, clock, thread or source of randomness: callers bring
//! those, on any runtime.
//!
//! | To write | Start from |
//! |---|---|
//! | an application | the crate `rocketmq-wire-tokio` |
//! | a producer or an admin tool | [`client::Client`], `admin::Admin` |
//! | a consumer | `consumer::Consumer` |
//! | a proxy | [`transport::Pool`], or just [`frame::Decoder`] |
//! | a test double or a traffic tool | [`frame::Decoder`], [`protocol::AnyRequest`] and [`protocol::AnyReply`] |
//! | a broker or a name server | [`broker::Broker`], `controlled::ControlledBroker`, [`namesrv::NameServer`] |
//!
//! Searching these pages for a Java name, such as `SendMessageRequestHeaderV2`, finds its counterpart.
//!
//! # The loop
//!
//! Every [`machine`] is run like this one: do what it says, and tell it what has happened.
//!
//! ```
//! # mod sockets { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/code/sockets.rs")); }
//! # mod one_broker { include!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/code/one_broker.rs")); }
//! # use sockets::{Input, Sockets};
//! # use std::time::SystemTime;
//! # use rocketmq_wire::client::{Action, Client, Config, Event, send::Outgoing};
//! # use rocketmq_wire::machine::{Io, Machine, Networked, Step};
//! # use rocketmq_wire::message::Message;
//! # let name_servers = one_broker::start()?.parse()?;
//! # let random_seed = 7;
//! let mut sockets = Sockets::new(); // Yours: see below.
//! let mut client = Client::new(Config::default().name_servers(name_servers), sockets.now(), random_seed)?;
//! client.send(sockets.now(), SystemTime::now().into(), Outgoing::message("orders", &Message::new(b"hello")))?;
//!
//! let receipt = loop {
//!     match client.poll() {
//!         Step::Io(Io::Connect { conn, to }) => sockets.connect(conn, &to),
//!         Step::Io(Io::Send { conn, bytes }) => sockets.send(conn, &bytes),
//!         Step::Io(Io::Close { conn }) => sockets.close(conn),
//!         Step::Do(Action::Fetch(_)) => unreachable!("no address server is set"),
//!         Step::Note(Event::Sent { outcome, .. }) => break outcome?,
//!         Step::Note(_) => {}
//!         Step::Idle { wake } => match sockets.wait(wake) {
//!             Input::Connected(conn) => client.handle_connected(sockets.now(), conn),
//!             Input::Read(conn, bytes) => {
//!                 let taken = client.handle_bytes(sockets.now(), conn, &bytes);
//!                 sockets.put_back(conn, &bytes[taken..]);
//!             }
//!             Input::Written(conn, count) => client.handle_written(sockets.now(), conn, count),
//!             Input::Closed(conn, cause) => client.handle_closed(sockets.now(), conn, &cause),
//!             _ => client.handle_timeout(sockets.now()),
//!         },
//!     }
//! };
//! assert_eq!(receipt.queue.broker_name, "broker-a");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `Sockets` is in the repository's `docs/code`, and `docs/machines.md` explains drivers and machines of your own. For real
//! loads, take the driver of `rocketmq-wire-tokio`, or copy the blocking one from `examples/drivers`.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `std` (default) | conversions from `Instant` and `SystemTime`, and detection of vector instructions; without it the crate needs only `alloc` |
//! | `zlib` (default), `lz4`, `zstd` | the codecs of [`compress`] |
//! | `libzstd` | `zstd` by its C library, which is quicker and has levels; it needs a C compiler, and changes nothing on WebAssembly |
//! | `consumer` (default) | the module `consumer` |
//! | `controlled` (default) | the module `controlled` |
//! | `admin` (default) | the module `admin` |
//! | `acl` | signing and verifying requests |
//! | `consistent-hash` | the one [`Strategy`](route::Strategy) that needs MD5 |
//! | `tokio-codec` | the module `tokio_codec`, for `Framed` |
//! | `testing` | the module `testing`: a broker in memory, and a cluster on a virtual clock |
//!
//! # serde
//!
//! Bodies, headers, messages, ids, codes, addresses, counters and settings go through serde_json, and come back equal.
//! A JSON body keeps Java's names, and a queue that is a key becomes a string of JSON. All else has its Rust names.
//! Only [`json`] writes what Java reads. A body with numbers as keys cannot be read inside an untagged or flattened type,
//! where serde turns them into text.
//!
//! Settings load from a file. What it leaves out keeps its default, an unknown key is an error, and `null` gives
//! `None` to a setting that is an `Option` (but not in [`json`], where null is absent). A period has a unit: `ns`, `us`, `ms`,
//! `s`, `m`, `h` or `d`. The `credentials` and the `extra_fields` are read, but never written or shown. A `url`
//! is, so keep passwords out of it.
//!
//! ```
//! use rocketmq_wire::client::Config;
//!
//! let config: Config = serde_json::from_str(r#"{
//!     "name_servers": ["ns-1:9876", "ns-2:9876"],
//!     "send": { "timeout": "1.5s", "compression": null },
//!     "transport": { "format": { "encoding": "binary" }, "extra_fields": { "token": "hunter2" } }
//! }"#)?;
//! assert!(!serde_json::to_string(&config)?.contains("hunter2"));
//! # Ok::<(), serde_json::Error>(())
//! ```
//!
//! # Layers
//!
//! Each module uses only those above it, and is useful without the later ones.
//!
//! | Layer | Module | Job |
//! |---|---|---|
//! | bytes | [`address`] | host and port, lists of them, and the difference of two lists |
//! | | [`json`] | fastjson's dialect, for serde types |
//! | | [`code`] | request codes, response codes, languages and versions |
//! | | [`compress`] | the codecs of message bodies |
//! | | [`frame`] | byte streams to frames and back |
//! | | `tokio_codec` | frames for `Framed` (feature `tokio-codec`) |
//! | meaning | [`message`] | messages, stored records, batches, properties and ids |
//! | | [`protocol`] | typed requests and replies |
//! | | `acl` | signing and verifying requests (feature `acl`) |
//! | | [`route`] | from a topic's route to its queues; picking and sharing queues |
//! | convention | [`machine`] | how all state machines are called, and a kit for writing one |
//! | talking | [`discovery`] | which name servers there are, and which to ask |
//! | | [`transport`] | connections, deadlines, and matching replies to requests |
//! | | [`lookup`] | asking any name server, with failover |
//! | roles | [`client`] | routes, heartbeats and sending, wired into one machine |
//! | | `consumer` | groups, offsets, retries, locks and POP, around a client (feature `consumer`) |
//! | | `admin` | topics, groups, lag, resets and finding messages, over any client (feature `admin`) |
//! | | [`ha`] | copying a commit log, at both ends |
//! | | [`broker`] | registering with every name server; following a master; one machine for both |
//! | | `controlled` | a broker whose group's master is elected by a controller (feature `controlled`) |
//! | | [`namesrv`] | the registry that brokers write and clients read |
//! | | `testing` | a broker in memory, and a cluster on a virtual clock (feature `testing`) |

#![no_std]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]
#![deny(clippy::disallowed_methods, clippy::disallowed_types)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[cfg(feature = "acl")]
pub mod acl;
pub mod address;
#[cfg(feature = "admin")]
pub mod admin;
mod basics;
pub mod broker;
pub mod client;
pub mod code;
pub mod compress;
#[cfg(feature = "consumer")]
pub mod consumer;
#[cfg(feature = "controlled")]
pub mod controlled;
pub mod discovery;
pub mod frame;
pub mod ha;
pub mod json;
pub mod lookup;
pub mod machine;
pub mod message;
pub mod namesrv;
pub mod protocol;
mod role;
pub mod route;
mod scan;
mod serial;
mod settings;
#[cfg(feature = "testing")]
pub mod testing;
#[cfg(feature = "tokio-codec")]
pub mod tokio_codec;
pub mod transport;

pub use basics::Text;
/// The crate of buffers that frames are made of, in the version that this one uses.
#[doc(no_inline)]
pub use bytes;

#[cfg(doctest)]
#[doc = include_str!("../docs/machines.md")]
struct Machines;

#[cfg(all(doctest, feature = "consumer", feature = "testing"))]
#[doc = include_str!("../docs/sending.md")]
struct Sending;

#[cfg(all(doctest, feature = "consumer", feature = "testing"))]
#[doc = include_str!("../docs/consuming.md")]
struct Consuming;

#[cfg(all(doctest, feature = "controlled", feature = "testing"))]
#[doc = include_str!("../docs/failover.md")]
struct Failover;
