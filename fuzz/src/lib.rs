//! The bodies of the fuzz targets. Each `check` takes any bytes, and panics if the crate gets them wrong.
//!
//! `fuzz/run` fuzzes them, and `cargo test` in this package replays their seeds.

pub mod dialect;
pub mod dispatch;
pub mod failover;
pub mod frames;
pub mod machines;
pub mod messages;
pub mod registration;
pub mod routes;
pub mod texts;

/// The body of a target.
pub type Check = fn(&[u8]);

/// Every target, by the name of its folder in `corpus`.
pub const TARGETS: [(&str, Check); 9] = [
    ("dialect", dialect::check),
    ("dispatch", dispatch::check),
    ("failover", failover::check),
    ("frames", frames::check),
    ("machines", machines::check),
    ("messages", messages::check),
    ("registration", registration::check),
    ("routes", routes::check),
    ("texts", texts::check),
];
