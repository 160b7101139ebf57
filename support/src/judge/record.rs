//! Reads and compares stored records, and reads batches.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use super::reader::{Reader, inflate};
use super::verdict::{Verdict, bytes, ensure, same};

/// Marks the layout with two bytes for the topic's length.
const MAGIC_LONG_TOPIC: i64 = 0xDAA3_20AB_u32 as i32 as i64;

const COMPRESSED: i64 = 0x1;
const BORN_HOST_V6: i64 = 0x10;
const STORE_HOST_V6: i64 = 0x20;

/// zlib bodies are inflated first, since two compressors need not agree on bytes.
pub fn compare(want: &[u8], got: &[u8]) -> Verdict {
    same(&inflated_records(want)?, &inflated_records(got)?, "records")
}

fn inflated_records(data: &[u8]) -> Verdict<Value> {
    let mut records = describe_records(data)?;
    for record in &mut records {
        if record["sysFlag"].as_i64().is_some_and(|flags| flags & COMPRESSED != 0) {
            record["body"] = hex::encode(inflate(&bytes(record, "body")?)?).into();
        }
    }
    Ok(records.into())
}

/// Each record as a RECORD, but with its `magic`, and with `properties` and `body` as stored. Its CRC must be right.
pub fn describe_records(data: &[u8]) -> Verdict<Vec<Value>> {
    describe_each(data, describe_record)
}

/// The `flag`, `properties` and `body` of each message in a batch.
pub fn describe_batch(data: &[u8]) -> Verdict<Vec<Value>> {
    describe_each(data, |message| {
        // The magic and the CRC, which are not filled in.
        message.take(8)?;
        Ok(json!({
            "flag": message.number(4)?,
            "body": hex::encode(message.block(4)?),
            "properties": message.text(2)?,
        }))
    })
}

/// Each entry starts with its size, which counts itself.
fn describe_each(data: &[u8], describe: fn(&mut Reader) -> Verdict<Value>) -> Verdict<Vec<Value>> {
    let mut data = Reader(data);
    let mut described = Vec::new();
    while !data.is_empty() {
        let size = data.number(4)?;
        let mut entry = Reader(data.take(size - 4)?);
        described.push(describe(&mut entry)?);
        ensure(entry.is_empty(), "size", size - entry.0.len() as i64, size)?;
    }
    Ok(described)
}

fn describe_record(record: &mut Reader) -> Verdict<Value> {
    let magic = record.number(4)?;
    let crc = record.number(4)?;
    let queue_id = record.number(4)?;
    let flag = record.number(4)?;
    let queue_offset = record.number(8)?;
    let commit_log_offset = record.number(8)?;
    let sys_flags = record.number(4)?;
    let born_at = record.number(8)?;
    let born_host = host(record, sys_flags & BORN_HOST_V6 != 0)?;
    let stored_at = record.number(8)?;
    let store_host = host(record, sys_flags & STORE_HOST_V6 != 0)?;
    let reconsume_times = record.number(4)?;
    let prepared_offset = record.number(8)?;
    let body = record.block(4)?;
    let topic = record.text(if magic == MAGIC_LONG_TOPIC { 2 } else { 1 })?;
    let properties = record.text(2)?;

    let right_crc = i64::from(crc32fast::hash(body) & 0x7fff_ffff);
    ensure(crc == right_crc, "bodyCrc", right_crc, crc)?;
    Ok(json!({
        "magic": magic,
        "topic": topic,
        "queueId": queue_id,
        "flag": flag,
        "queueOffset": queue_offset,
        "commitLogOffset": commit_log_offset,
        "sysFlag": sys_flags,
        "bornTimestamp": born_at,
        "bornHost": born_host,
        "storeTimestamp": stored_at,
        "storeHost": store_host,
        "reconsumeTimes": reconsume_times,
        "preparedTransactionOffset": prepared_offset,
        "properties": properties,
        "body": hex::encode(body),
    }))
}

fn host(record: &mut Reader, is_v6: bool) -> Verdict<String> {
    let ip = if is_v6 {
        let octets: [u8; 16] = record.take(16)?.try_into().expect("16 bytes were taken");
        format!("[{}]", Ipv6Addr::from(octets))
    } else {
        Ipv4Addr::from(record.number(4)? as u32).to_string()
    };
    let port = record.number(4)?;
    Ok(format!("{ip}:{port}"))
}
