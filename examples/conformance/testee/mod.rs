//! Converts the values of a vector, and calls the library's public API with them.

#[cfg(feature = "acl")]
mod acl;
mod allocation;
pub mod classes;
mod frames;
mod messages;
mod register;
mod routes;
mod typed;

use serde::Deserialize;
use serde_json::Value;

type Result<T = Value> = std::result::Result<T, Box<dyn std::error::Error>>;

pub fn answer(op: &str, input: &Value) -> std::result::Result<Value, String> {
    let answer = match op {
        "frames.decode" => frames::decode(input),
        "frame.encode" => frames::encode(input),
        "header.roundtrip" => typed::header(input),
        "body.roundtrip" => typed::body(input),
        "exchange.roundtrip" => typed::exchange(input),
        "register.decode" => register::decode(input),
        "register.encode" => register::encode(input),
        "messages.decode" => messages::decode(input),
        "messages.unwrap" => messages::unwrap(input),
        "messages.encode" => messages::encode(input),
        "batch.decode" => messages::decode_batch(input),
        "batch.encode" => messages::encode_batch(input),
        "properties.decode" => messages::properties(input),
        "message_id.decode" => messages::offset_id(input),
        #[cfg(feature = "acl")]
        "acl.sign" => acl::sign(input),
        #[cfg(feature = "acl")]
        "acl.verify" => acl::verify(input),
        "allocate" => allocation::allocate(input),
        "queue.by_hash" => allocation::by_hash(input),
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
