//! What the examples share: a driver that gives a machine real sockets and a real clock.

#![allow(dead_code, reason = "each example uses a part")]

pub mod blocking;
pub mod escape;
pub mod files;
pub mod http;
pub mod log;
pub mod proxy_header;
pub mod resolve;

use std::error::Error;
use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::process::{self, ExitCode};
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
    seconds_from_zero(text)
        .ok()
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0, such as 30 or 0.5")
}

pub fn seconds_from_zero(text: &str) -> std::result::Result<Duration, &'static str> {
    let duration = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, such as 30 or 0.5")
}

/// Parses a cap, such as `--max-connections 100`.
pub fn positive(text: &str) -> std::result::Result<usize, &'static str> {
    text.trim().parse().ok().filter(|number| *number > 0).ok_or("expected a whole number above 0")
}

/// The program's arguments. Like `Parser::parse`, this exits after `--help` or a usage error.
pub fn arguments<A: clap::Parser>() -> A {
    A::try_parse().unwrap_or_else(|error| exit_with_usage(&error))
}

/// Like `clap::Error::exit`, but escapes the arguments that the error quotes.
pub fn exit_with_usage(error: &clap::Error) -> ! {
    if !error.use_stderr() {
        error.exit();
    }
    for line in error.to_string().lines() {
        log::verbatim(escape::text(line) + "\n");
    }
    log::flush();
    process::exit(error.exit_code())
}

/// Tells whoever has started a server that it is ready. The server goes on if they have gone.
pub fn announce(line: impl Display) {
    _ = writeln!(io::stdout(), "{}", escape::text(&line.to_string()));
}

/// Whether an error only says that the reader of the output, such as `head`, has had enough.
pub fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

/// Flushes the log, and gives the exit status for a program's result, which says whether all went well.
pub fn exit(program: &str, result: Result<bool>) -> ExitCode {
    if let Err(error) = &result {
        log::line_of(program, error);
    }
    log::flush();
    match result {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) | Err(_) => ExitCode::FAILURE,
    }
}
