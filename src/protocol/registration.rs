//! What brokers tell name servers.

pub use super::register::{
    RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader, RegisterBrokerReplyHeader,
};
