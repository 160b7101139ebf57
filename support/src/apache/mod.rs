//! Apache RocketMQ's released servers, admin tool and clients, as child processes on loopback ports.

mod admin;
mod connection;
mod jvm;
mod member;
mod peer;
mod server;

pub use admin::{admin, create_topic};
pub use connection::Connection;
pub use jvm::{release, tune_for_throughput};
pub use member::{Handled, JavaMember, Subscription};
pub use peer::{Consumed, java_body, java_consume, java_converse, java_produce};
pub use server::{ACCESS_KEY, Broker, Controller, NameServer, Proxy, SECRET_KEY, Server, has_users};
