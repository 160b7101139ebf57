//! Both ends of the HA stream, against a scripted peer "ha".

mod follower;
mod leader;
mod overlap;
mod recorded;
pub mod stream;
mod waits;
