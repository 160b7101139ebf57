//! The broker in memory through raw requests, and the cluster around it.

mod caps;
mod cluster;
mod controller;
mod faults;
mod groups;
mod offsets;
mod pops;
mod producing;
mod pulls;
mod random;
mod relays;
mod retries;
mod rig;
mod sends;
