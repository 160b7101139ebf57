//! What the tests and benchmarks of rocketmq-wire share. It is not published.

pub mod apache;
pub mod bench;
pub mod disk;
// The examples own this code, since the published package must build them without this crate.
#[path = "../../examples/drivers/mod.rs"]
#[allow(clippy::should_implement_trait, reason = "a driver never ends, and its `next` can fail")]
pub mod drivers;
pub mod judge;
pub mod master;
pub mod ports;
pub mod programs;
pub mod wait;

use std::path::{Path, PathBuf};

/// The full path of something in the repository, such as `spec/jars`.
fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}
