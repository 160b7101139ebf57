//! Compares stored records. zlib bodies are inflated first, since two compressors need not agree on bytes.

use serde_json::{Value, json};

use super::reader::{Reader, inflate};
use super::verdict::{Verdict, ensure, same};

const COMPRESSED: i64 = 0x1;
const BORN_HOST_V6: i64 = 0x10;
const STORE_HOST_V6: i64 = 0x20;

pub fn compare(want: &[u8], got: &[u8]) -> Verdict {
    same(&parse_all(want)?, &parse_all(got)?, "records")
}

fn parse_all(data: &[u8]) -> Verdict<Value> {
    let (mut data, mut records) = (Reader(data), Vec::new());
    while !data.is_empty() {
        let size = data.number(4)?;
        records.push(parse(Reader(data.take(size - 4)?))?);
    }
    Ok(records.into())
}

fn parse(mut record: Reader) -> Verdict<Value> {
    let (magic, crc, queue_and_offsets) = (record.number(4)?, record.number(4)?, record.take(24)?);
    let flags = record.number(4)?;
    let wide_hosts = (flags & (BORN_HOST_V6 | STORE_HOST_V6)).count_ones();
    let times_and_hosts = record.take(44 + 12 * i64::from(wide_hosts))?;
    let body = record.block(4)?;
    let right_crc = i64::from(crc32fast::hash(body) & 0x7fff_ffff);
    ensure(crc == right_crc, "bodyCrc", right_crc, crc)?;
    Ok(json!({
        "magic": magic,
        "queueAndOffsets": hex::encode(queue_and_offsets),
        "sysFlag": flags,
        "timesAndHosts": hex::encode(times_and_hosts),
        "body": if flags & COMPRESSED == 0 { hex::encode(body) } else { hex::encode(inflate(body)?) },
        "topicAndProperties": hex::encode(record.0),
    }))
}
