//! Waiting for other processes.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Polls until `done` is true. Panics, naming `what`, when `timeout` has passed.
#[track_caller]
pub fn wait_until(what: &str, timeout: Duration, done: impl FnMut() -> bool) {
    assert!(holds_within(timeout, done), "waited {timeout:?} in vain for {what}");
}

/// Like [`wait_until`], for a caller who has more to say.
pub fn holds_within(timeout: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() >= timeout {
            return false;
        }
        sleep(Duration::from_millis(25));
    }
    true
}
