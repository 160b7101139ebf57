//! Tests against Apache RocketMQ's own servers and clients. They need JDK 17 or later, and Maven:
//!
//! ```sh
//! ROCKETMQ_VERSION=5.5.0 cargo test --workspace --all-features --test interop -- --ignored
//! ```
//!
//! The releases known to work are 4.9.7, 5.0.0, 5.3.3 and 5.5.0, the default.
//!
//! All traffic is on loopback, but some ports listen on every interface, because RocketMQ has no setting
//! for them: a broker's replication port, and every port of 4.9.
#![cfg(unix)]

#[cfg(feature = "acl")]
mod acl;
mod client;
#[cfg(feature = "consumer")]
mod consuming;
#[cfg(feature = "zlib")]
mod differential;
#[cfg(feature = "consumer")]
mod failover;
mod java;
#[cfg(feature = "testing")]
mod memory_broker;
mod messages;
mod namesrv;
#[cfg(feature = "consumer")]
mod producing;
mod programs;
mod registration;
mod replication;
mod route;
#[cfg(feature = "acl")]
mod sends;
