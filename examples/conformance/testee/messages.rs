use bytes::Bytes;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::{Batch, Message, OffsetId, Properties, Records, StoredMessage, SysFlags};
use serde_json::{Value, json};

use super::{Result, bytes, get};

pub fn decode(input: &Value) -> Result {
    let records = Records::from(Bytes::from(bytes(input, "data")?));
    let mut messages = Vec::new();
    for message in &records {
        let m = message?;
        messages.push(match m.plain_body() {
            Ok(body) if input["checkCrc"] != true || m.is_intact() => json!({
                "topic": m.topic,
                "queueId": m.queue_id,
                "flag": m.flag,
                "queueOffset": m.queue_offset,
                "commitLogOffset": m.commit_log_offset,
                "sysFlag": m.sys_flags.0,
                "bornTimestamp": m.born_at.0,
                "bornHost": m.born_host,
                "storeTimestamp": m.stored_at.0,
                "storeHost": m.store_host,
                "reconsumeTimes": m.reconsume_times,
                "preparedTransactionOffset": m.prepared_offset,
                "properties": m.properties.to_map(),
                "body": hex::encode(body),
                "bodyCrc": m.body_checksum,
                "offsetId": m.offset_id().to_string(),
            }),
            _ => json!({ "error": true }),
        });
    }
    Ok(json!({ "messages": messages }))
}

pub fn unwrap(input: &Value) -> Result {
    let data = bytes(input, "data")?;
    let mut messages = Vec::new();
    for record in StoredMessage::read_all(&data) {
        for message in record?.into_messages() {
            let m = message?;
            messages.push(json!({
                "topic": m.topic,
                "queueId": m.queue_id,
                "flag": m.flag,
                "queueOffset": m.queue_offset,
                "commitLogOffset": m.commit_log_offset,
                "storeTimestamp": m.stored_at.0,
                "properties": m.properties.to_map(),
                "body": hex::encode(m.plain_body()?),
            }));
        }
    }
    Ok(json!({ "messages": messages }))
}

pub fn encode(input: &Value) -> Result {
    let convert = |given: &Value| -> Result<StoredMessage<'static>> {
        let mut m = StoredMessage::new(get::<String>(given, "topic")?);
        m.queue_id = get(given, "queueId")?;
        m.flag = get(given, "flag")?;
        m.queue_offset = get(given, "queueOffset")?;
        m.commit_log_offset = get(given, "commitLogOffset")?;
        m.sys_flags = SysFlags(get(given, "sysFlag")?);
        m.born_at = UnixMillis(get(given, "bornTimestamp")?);
        m.born_host = get(given, "bornHost")?;
        m.stored_at = UnixMillis(get(given, "storeTimestamp")?);
        m.store_host = get(given, "storeHost")?;
        m.reconsume_times = get(given, "reconsumeTimes")?;
        m.prepared_offset = get(given, "preparedTransactionOffset")?;
        set_all(&mut m.properties, given, "properties")?;
        m.set_plain_body(bytes(given, "body")?)?;
        Ok(m)
    };
    Ok(json!({ "data": hex::encode(Records::new(&each(input, convert)?)?) }))
}

pub fn decode_batch(input: &Value) -> Result {
    let describe = |m: Message| json!({ "flag": m.flag, "properties": m.properties.to_map(), "body": hex::encode(&m.body) });
    let batch = Batch::from(Bytes::from(bytes(input, "data")?));
    Ok(json!({ "messages": batch.iter().map(|message| Ok(describe(message?))).collect::<Result<Value>>()? }))
}

pub fn encode_batch(input: &Value) -> Result {
    let convert = |given: &Value| {
        let mut message = Message::new(bytes(given, "body")?);
        message.flag = get(given, "flag")?;
        set_all(&mut message.properties, given, "properties")?;
        Ok(message)
    };
    Ok(json!({ "data": hex::encode(Batch::new(&each(input, convert)?)?) }))
}

pub fn properties(input: &Value) -> Result {
    let mut properties = Properties::from_wire(get::<&str>(input, "text")?);
    set_all(&mut properties, input, "add")?;
    Ok(json!({ "properties": Properties::from_wire(properties.as_str()).to_map() }))
}

pub fn offset_id(input: &Value) -> Result {
    let OffsetId { host, offset } = get::<&str>(input, "id")?.parse()?;
    Ok(json!({ "host": host, "offset": offset }))
}

fn each<T>(input: &Value, convert: impl Fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    input["messages"].as_array().ok_or("messages is no list")?.iter().map(convert).collect()
}

fn set_all(properties: &mut Properties, input: &Value, member: &str) -> Result<()> {
    let pairs = get::<Option<Vec<(&str, &str)>>>(input, member)?.unwrap_or_default();
    for (key, value) in pairs {
        properties.set(key, value)?;
    }
    Ok(())
}
