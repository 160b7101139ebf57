//! Tests against Apache RocketMQ's own servers and clients. They need JDK 17 or later, and Maven:
//!
//! ```sh
//! ROCKETMQ_VERSION=5.5.0 cargo test --all-features --test interop -- --ignored
//! ```
//!
//! The releases known to work are 4.9.7, 5.0.0, 5.3.3 and 5.5.0, the default.
#![cfg(unix)]

#[allow(dead_code, unused_imports)]
mod harness;
mod java;
