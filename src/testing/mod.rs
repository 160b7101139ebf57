//! A broker in memory, and a whole cluster on a virtual clock: tests with no Java, no sockets and no waiting.
//!
//! ```
//! use std::time::Duration;
//! use rocketmq_wire::client::{Client, Config, send::Outgoing};
//! use rocketmq_wire::message::Message;
//! use rocketmq_wire::testing::Cluster;
//!
//! let mut cluster = Cluster::default();
//! cluster.create_topic("orders", 1)?;
//! let config = Config::default().name_servers(cluster.name_servers());
//! let mut client = cluster.attach(Client::new(config, cluster.now(), 7)?);
//!
//! client.send(cluster.now(), cluster.wall(), Outgoing::message("orders", &Message::new(b"hello")))?;
//! cluster.run_for(&mut client, Duration::from_secs(1));
//!
//! let stored = cluster.broker("broker-a")?.storage().messages("orders", 0);
//! assert_eq!(*stored[0].body, *b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Cluster`] runs this crate's name server, some [`MemoryBroker`]s and your own machines, each in a [`Node`].
//! A [`Fault`] makes a broker slow or wrong, and its [`Storage`] shows what it holds. A [`MemoryController`] elects
//! masters among brokers of your own.

mod broker;
mod cluster;
mod controller;
mod rejection;
mod storage;

pub use broker::{BrokerConfig, Fault, MemoryBroker};
pub use cluster::{Cluster, ClusterConfig, Node, Nodes};
pub use controller::{ControllerConfig, MemoryController};
pub use rejection::Rejection;
pub use storage::Storage;
