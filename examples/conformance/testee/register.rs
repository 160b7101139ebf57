use rocketmq_wire::code::Version;
use rocketmq_wire::json::{from_slice, to_vec};
use rocketmq_wire::protocol::registration::RegisterBrokerBody;
use serde_json::{Value, json};

use super::{Result, bytes, get};

pub fn decode(input: &Value) -> Result {
    let data = bytes(input, "data")?;
    let body = match get(input, "compressed")? {
        true => RegisterBrokerBody::from_compressed(&data, Version(get(input, "version")?))?,
        false => from_slice(&data)?,
    };
    Ok(json!({ "text": String::from_utf8(to_vec(&body)?)? }))
}

pub fn encode(input: &Value) -> Result {
    let body: RegisterBrokerBody = from_slice(get::<&str>(input, "text")?.as_bytes())?;
    Ok(json!({ "data": hex::encode(body.to_compressed(Version::V5_5_0)?) }))
}
