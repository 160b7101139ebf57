//! Decides whether an answer to a vector is right, by the rules of `spec/conformance.md`.
//!
//! The judge has parsers of its own and never calls the library, so the two cannot share a mistake.

mod body;
pub mod dialect;
mod frame;
mod load;
mod reader;
mod record;
mod registration;
pub mod verdict;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

pub use load::{schema, vectors, vectors_in};
pub use reader::inflate;
pub use record::{describe_batch, describe_records};
use verdict::{Verdict, bytes, mismatch, same, text};

/// Gives `testee` the op and input of every vector whose op starts with `op_prefix`, and returns their number.
///
/// Panics with a list of the failures, or if there is no such vector.
#[track_caller]
pub fn run(op_prefix: &str, mut testee: impl FnMut(&str, &Value) -> Result<Value, String>) -> usize {
    let vectors = vectors(op_prefix);
    assert!(!vectors.is_empty(), "no vector's op starts with {op_prefix:?}");
    let mut failures = Vec::new();
    for vector in &vectors {
        let verdict = match catch_unwind(AssertUnwindSafe(|| testee(op(vector), &vector["in"]))) {
            Ok(answer) => check(vector, answer),
            Err(_) => Err("the testee panicked".into()),
        };
        if let Err(fault) = verdict {
            let rule = vector["why"].as_str().map(|why| format!("\n     rule: {why}")).unwrap_or_default();
            failures.push(format!("FAIL {} {}\n     {fault}{rule}", op(vector), vector["name"]));
        }
    }
    assert!(failures.is_empty(), "{} of {} failed:\n{}", failures.len(), vectors.len(), failures.join("\n"));
    vectors.len()
}

/// Judges one answer: the testee's `out`, or its error. A failure reads `path: want …, got …`.
pub fn check(vector: &Value, answer: Result<Value, String>) -> Result<(), String> {
    match (must_fail(vector)?, answer) {
        (true, Err(_)) => Ok(()),
        (true, Ok(got)) => Err(mismatch("answer", "an error", got)),
        (false, Err(error)) => Err(format!("answer: want an output, got the error {error:?}")),
        (false, Ok(got)) => compare(op(vector), &vector["in"], &vector["out"], &got),
    }
}

pub fn op(vector: &Value) -> &str {
    vector["op"].as_str().expect("every vector has an op")
}

/// Java's binary header cuts a code to 16 bits. No release defines the result, so nothing can type it.
pub fn must_fail(vector: &Value) -> Verdict<bool> {
    if op(vector) != "exchange.roundtrip" {
        return Ok(vector["error"] == true);
    }
    let code = frame::code(&bytes(&vector["in"], "request")?)?;
    let is_dledger = code.as_i64().is_some_and(|code| (50_000..52_000).contains(&code));
    Ok(!is_dledger && !load::table("requestCodes").values().any(|defined| *defined == code))
}

fn compare(op: &str, given: &Value, want: &Value, got: &Value) -> Verdict {
    match op {
        "exchange.roundtrip" => frame::compare_exchange(given, got),
        "frame.encode" => frame::compare(&bytes(want, "frame")?, &bytes(got, "frame")?),
        "header.roundtrip" => frame::compare_header(text(given, "class")?, &want["fields"], &got["fields"]),
        "body.roundtrip" | "register.decode" => {
            let class = given["class"].as_str().unwrap_or(registration::CLASS);
            body::compare_text(class, text(want, "text")?, text(got, "text")?, "$")
        }
        "register.encode" => registration::compare(&bytes(want, "data")?, &bytes(got, "data")?, "$"),
        "messages.encode" => record::compare(&bytes(want, "data")?, &bytes(got, "data")?),
        _ => same(want, got, "out"),
    }
}
