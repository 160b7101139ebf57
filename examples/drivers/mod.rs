//! What the examples share: drivers that give a machine real sockets and a real clock.

#![allow(dead_code, reason = "each example uses a part")]

pub mod blocking;

use std::hash::{BuildHasher, RandomState};

use rocketmq_wire::machine::Machine;

/// What a driver leaves to its caller.
pub enum Output<M: Machine> {
    Action(M::Action),
    Event(M::Event),
}

/// A seed that differs from process to process.
pub fn seed() -> u64 {
    RandomState::new().hash_one(0)
}
