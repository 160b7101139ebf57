//! The state machines, on a virtual clock and a scripted network.

mod broker;
mod caps;
mod client;
mod composition;
mod connections;
#[cfg(all(feature = "consumer", feature = "testing"))]
mod consumer;
mod controlled;
mod convention;
mod discovery;
mod failover;
mod fixtures;
mod ha;
mod inbound;
mod namesrv;
mod random;
mod requests;
mod rig;
mod servers;
mod strain;
