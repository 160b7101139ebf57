//! Apache RocketMQ's remoting protocol, without IO.
//!
//! This crate holds a codec and state machines. It owns no socket, clock, thread or source of randomness: callers bring
//! those, on any runtime.
//!
//! | To write | Start from |
//! |---|---|
//! | a producer, a consumer or an admin tool | [`client::Client`] |
//! | a proxy | [`transport::Pool`], or just [`frame::Decoder`] |
//! | a test double or a traffic tool | [`frame::Decoder`], [`protocol::AnyRequest`] and [`protocol::AnyReply`] |
//! | a broker or a name server | [`broker::Broker`], [`namesrv::NameServer`] |
//!
//! Searching these pages for a Java name, such as `SendMessageRequestHeaderV2`, finds its counterpart.
//!
//! # A whole program
//!
//! `send` drives a [`Client`](client::Client) with blocking sockets. The same loop runs every [`machine`]. `serve` is
//! a cluster of one, made with the codec alone.
//!
//! ```
//! use std::collections::BTreeMap;
//! use std::io::{ErrorKind, Read, Write};
//! use std::net::{TcpListener, TcpStream};
//! use std::time::{Duration, Instant, SystemTime};
//!
//! use rocketmq_wire::bytes::BytesMut;
//! use rocketmq_wire::client::send::{Outgoing, Receipt};
//! use rocketmq_wire::client::{Action, Client, Config, Event};
//! use rocketmq_wire::code::ResponseCode;
//! use rocketmq_wire::frame::{Decoder, Envelope};
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//! use rocketmq_wire::message::{Message, OffsetId};
//! use rocketmq_wire::protocol::routes::{BrokerData, QueueData, TopicRouteData};
//! use rocketmq_wire::protocol::send::SendReplyHeader;
//! use rocketmq_wire::protocol::{AnyRequest, BrokerId, Perm};
//!
//! type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
//!
//! fn send(name_servers: &str, topic: &str, body: &[u8]) -> Result<Receipt> {
//!     let (origin, mut sockets, mut buffer) = (Instant::now(), BTreeMap::new(), [0; 4096]);
//!     let now = || Time::between(origin, Instant::now());
//!     let seed = std::process::id().into(); // Better still: a random number.
//!     let mut client = Client::new(Config::default().name_servers(name_servers.parse()?), now(), seed)?;
//!     client.send(now(), SystemTime::now().into(), Outgoing::message(topic, &Message::new(body)))?;
//!     loop {
//!         match client.poll() {
//!             Step::Io(Io::Connect { conn, to }) => match TcpStream::connect((to.host(), to.port())) {
//!                 Ok(socket) => {
//!                     socket.set_nodelay(true).and(socket.set_read_timeout(Some(Duration::from_millis(1))))?;
//!                     sockets.insert(conn, socket);
//!                     client.handle_connected(now(), conn);
//!                 }
//!                 Err(error) => client.handle_closed(now(), conn, &error.to_string()),
//!             },
//!             Step::Io(Io::Send { conn, bytes }) => {
//!                 // A socket that has failed is noticed when it is read.
//!                 if sockets.get_mut(&conn).is_some_and(|socket| socket.write_all(&bytes).is_ok()) {
//!                     client.handle_written(now(), conn, bytes.len());
//!                 }
//!             }
//!             Step::Io(Io::Close { conn }) => _ = sockets.remove(&conn),
//!             Step::Do(Action::Fetch(_)) => unreachable!("no address server is set"),
//!             Step::Note(Event::Sent { outcome, .. }) => return Ok(outcome?),
//!             Step::Note(_) => {}
//!             // A driver with epoll or tokio sleeps here, until a socket is ready or `wake` has come.
//!             Step::Idle { wake: _ } => {
//!                 sockets.retain(|&conn, socket| {
//!                     let cause = match socket.peek(&mut buffer) {
//!                         Ok(0) => "closed by the peer".into(),
//!                         Ok(len) => {
//!                             let taken = client.handle_bytes(now(), conn, &buffer[..len]);
//!                             return socket.read_exact(&mut buffer[..taken]).is_ok();
//!                         }
//!                         Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => return true,
//!                         Err(error) => error.to_string(),
//!                     };
//!                     client.handle_closed(now(), conn, &cause);
//!                     false
//!                 });
//!                 client.handle_timeout(now());
//!             }
//!         }
//!     }
//! }
//!
//! /// Answers one client, as its name server and as the broker of every topic.
//! fn serve(listener: TcpListener) -> Result<()> {
//!     let (mut broker, mut queues) = (BrokerData::new("DefaultCluster", "broker-a"), QueueData::new("broker-a"));
//!     broker.addresses.insert(BrokerId::MASTER, listener.local_addr()?.to_string().into());
//!     (queues.perm, queues.read_queues, queues.write_queues) = (Perm::READ_WRITE, 4, 4);
//!     let mut route = TopicRouteData::default();
//!     (route.brokers, route.queues) = (vec![broker], vec![queues]);
//!     let stored = SendReplyHeader::new(OffsetId { host: listener.local_addr()?, offset: 0 }.to_string());
//!
//!     let (mut socket, _) = listener.accept()?;
//!     let (mut decoder, mut input, mut buffer) = (Decoder::new(), BytesMut::new(), [0; 4096]);
//!     while let len @ 1.. = socket.read(&mut buffer)? {
//!         input.extend_from_slice(&buffer[..len]);
//!         while let Some(frame) = decoder.decode(&mut input)? {
//!             let reply = match AnyRequest::read(&frame) {
//!                 Ok(AnyRequest::GetRoute(get)) => get.answer(&(), &route),
//!                 Ok(AnyRequest::SendMessage(send)) => send.answer(&stored, &()),
//!                 _ => Envelope::reply(&frame, ResponseCode::REQUEST_CODE_NOT_SUPPORTED).to_frame(&(), &[]),
//!             };
//!             if !frame.flags().is_oneway() {
//!                 socket.write_all(reply?.as_bytes())?;
//!             }
//!         }
//!     }
//!     Ok(())
//! }
//!
//! fn main() -> Result<()> {
//!     let listener = TcpListener::bind("127.0.0.1:0")?;
//!     let address = listener.local_addr()?.to_string();
//!     std::thread::spawn(|| serve(listener));
//!     assert_eq!(send(&address, "orders", b"hello")?.queue.broker_name, "broker-a");
//!     Ok(())
//! }
//! ```
//!
//! For real work, copy one of the two drivers in the package's `examples/drivers`: one on mio, and one on tokio. Each
//! needs only the enum `Output` from the `mod.rs` there.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `std` (default) | conversions from `Instant` and `SystemTime`, and detection of vector instructions; without it the crate needs only `alloc` |
//! | `zlib` (default), `lz4`, `zstd` | the codecs of [`compress`] |
//! | `acl` | signing and verifying requests |
//! | `consistent-hash` | the one [`Strategy`](route::Strategy) that needs MD5 |
//! | `tokio-codec` | the module `tokio_codec`, for `Framed` |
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
//! Each module uses only those before it.
//!
//! | Module | Job |
//! |---|---|
//! | [`address`] | host and port, lists of them, and the difference of two lists |
//! | [`machine`] | the calling convention of all state machines |
//! | [`json`] | fastjson's dialect, for serde types |
//! | [`code`] | request codes, response codes, languages and versions |
//! | [`compress`] | the codecs of message bodies |
//! | [`frame`] | byte streams to frames and back |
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
//! | `tokio_codec` | frames for `Framed` (feature `tokio-codec`) |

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
mod basics;
pub mod broker;
pub mod client;
pub mod code;
pub mod compress;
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
#[cfg(feature = "tokio-codec")]
pub mod tokio_codec;
pub mod transport;

pub use basics::Text;
/// The crate of buffers that frames are made of, in the version that this one uses.
#[doc(no_inline)]
pub use bytes;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
