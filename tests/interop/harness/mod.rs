//! Apache RocketMQ's released servers, admin tool and clients, as child processes on loopback ports.

mod admin;
mod connection;
#[path = "../../common/example.rs"]
mod example;
mod jvm;
mod ours;
mod peer;
mod ports;
#[path = "../../common/running.rs"]
mod running;
mod server;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use admin::{admin, create_topic};
pub use connection::Connection;
pub use example::example;
pub use jvm::{release, tune_for_throughput};
pub use ours::OurNameServer;
pub use peer::{Consumed, java_body, java_consume, java_produce};
pub use ports::{dead_address, free_port};
pub use running::Running;
pub use server::{ACCESS_KEY, Broker, NameServer, Proxy, SECRET_KEY, Server, has_users};

/// Polls until `done` is true. Panics, naming `what`, when `timeout` has passed.
#[track_caller]
pub fn wait_until(what: &str, timeout: Duration, done: impl FnMut() -> bool) {
    assert!(holds_within(timeout, done), "waited {timeout:?} in vain for {what}");
}

fn holds_within(timeout: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() >= timeout {
            return false;
        }
        sleep(Duration::from_millis(25));
    }
    true
}
