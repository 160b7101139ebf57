//! Converts the values of a vector, and calls the library's public API with them.

mod frames;
mod routes;

use serde::Deserialize;
use serde_json::Value;

type Result<T = Value> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn answer(op: &str, input: &Value) -> std::result::Result<Value, String> {
    let answer = match op {
        "frames.decode" => frames::decode(input),
        "frame.encode" => frames::encode(input),
        "route.queues" => routes::queues(input),
        "addresses.parse" => routes::parse_addresses(input),
        "addresses.update" => routes::update_addresses(input),
        _ => Err(format!("unknown op {op:?}").into()),
    };
    answer.map_err(|error| error.to_string())
}

fn get<'a, T: Deserialize<'a>>(input: &'a Value, member: &str) -> Result<T> {
    T::deserialize(&input[member]).map_err(|error| format!("{member}: {error}").into())
}

fn bytes(input: &Value, member: &str) -> Result<Vec<u8>> {
    Ok(hex::decode(get::<&str>(input, member)?)?)
}
