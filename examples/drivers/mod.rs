//! What the examples share: drivers that give a machine real sockets and a real clock.

#![allow(dead_code, reason = "each example uses a part")]

pub mod blocking;
pub mod files;
pub mod http;
pub mod on_tokio;
mod serve;

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use rocketmq_wire::machine::{Machine, UnixMillis};

/// What a driver leaves to its caller.
pub enum Output<M: Machine> {
    Action(M::Action),
    Event(M::Event),
}

pub type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// A seed that differs from process to process.
pub fn seed() -> u64 {
    RandomState::new().hash_one(0)
}

pub fn wall_clock() -> UnixMillis {
    SystemTime::now().into()
}

/// Parses an option such as `--interval 0.5`.
pub fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0, such as 30 or 0.5")
}

/// The exit status for a program's result, which says whether all went well.
pub fn exit(program: &str, result: Result<bool>) -> ExitCode {
    match result {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        // Whoever read the output, as `head` does, has had enough.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{program}: {error}");
            ExitCode::FAILURE
        }
    }
}
