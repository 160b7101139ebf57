//! The handles of one client. All share a consumer machine, which has the client machine inside, and the task that drives it.

mod client;
mod consumer;
mod core;
mod delivery;
mod events;
mod lines;
mod producer;
mod transaction;

pub use client::{Client, Response, Stats};
pub use consumer::Consumer;
pub use delivery::Delivery;
pub use producer::{Producer, Sending};
pub use transaction::{Check, Transaction};
