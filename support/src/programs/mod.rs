//! The crate's examples, as child processes.

mod example;
mod namesrv;
mod replica;
mod running;

pub use example::example;
pub use namesrv::OurNameServer;
pub use replica::{Replica, ask, log_files};
pub use running::{Lines, Running};
