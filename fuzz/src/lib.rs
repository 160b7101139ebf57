//! The bodies of the fuzz targets. Each `check` takes any bytes, and panics if the crate gets them wrong.
//!
//! libFuzzer adds what it finds to the first folder that it is given, so name a scratch one before the seeds:
//!
//! ```sh
//! cargo +nightly fuzz run frames "$(mktemp -d)" fuzz/corpus/frames -- -max_total_time=30
//! ```

pub mod dialect;
pub mod dispatch;
pub mod frames;
pub mod messages;
pub mod registration;
pub mod routes;
