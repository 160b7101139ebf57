//! `consume`, against the broker in memory on real sockets.

mod broadcast;
mod ending;
mod exec;
mod lines;
mod rig;
