//! `inspect`, on the recording of a cluster and on made input.

mod captures;
mod content;
mod failover;
#[cfg(all(target_os = "linux", feature = "zlib"))]
mod memory;
mod reading;

use std::io::{Seek, Write};

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format};
use serde_json::Value;
use support::programs::example;

use crate::mocks::run;

fn inspect(options: &[&str], input: &[u8]) -> (i32, String, String) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and(file.rewind()).unwrap();
    run(example("inspect").args(options).arg("-").stdin(file))
}

/// The objects that `--json` prints, and what is said on standard error.
fn frames(input: &[u8]) -> (Vec<Value>, String) {
    let (_, out, errors) = inspect(&["--json"], input);
    (out.lines().map(|line| serde_json::from_str(line).unwrap()).collect(), errors)
}

fn request(code: i32, opaque: i32, fields: &[(&str, &str)], body: &[u8]) -> Vec<u8> {
    let mut envelope = Envelope::request(RequestCode(code), Format::default());
    envelope.opaque = opaque;
    let envelope = fields.iter().fold(envelope, |envelope, &(key, value)| envelope.field(key, value));
    envelope.to_frame(&(), body).unwrap().as_bytes().to_vec()
}
