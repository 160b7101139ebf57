//! Any bytes as stored records, as a batch, as compressed data, and as an offset id.

use bytes::Bytes;
use rocketmq_wire::compress::Compression;
use rocketmq_wire::message::{Batch, OffsetId, Properties, Records, StoredMessage, SysFlags};

const LIMIT: usize = 1 << 16;

pub fn check(data: &[u8]) {
    // Few mutations keep the first size right, so also try the bytes as one record.
    let sized = [&(data.len() as u32).to_be_bytes(), data.get(4..).unwrap_or_default()].concat();
    for bytes in [data, &sized] {
        StoredMessage::read_all(bytes).flatten().for_each(check_record);
        for message in Batch::from(Bytes::copy_from_slice(bytes)).iter().flatten() {
            // Text that was not UTF-8 has grown, and may no longer fit.
            let Ok(batch) = Batch::new([&message]) else { continue };
            assert_eq!(Vec::from_iter(&batch), [Ok(message)]);
        }
    }
    for codec in [Compression::Zlib, Compression::Lz4, Compression::Zstd] {
        if let Ok(plain) = codec.decompress(data, LIMIT) {
            assert!(plain.len() <= LIMIT);
            assert_eq!(codec.decompress(&codec.compress(&plain).unwrap(), plain.len()), Ok(plain));
        }
    }
    let text = String::from_utf8_lossy(data);
    if let Ok(id) = text.parse::<OffsetId>() {
        assert_eq!(id.to_string(), text.to_uppercase());
    }
}

fn check_record(stored: StoredMessage) {
    check_properties(&stored.properties);
    assert_eq!(stored.offset_id().to_string().parse(), Ok(stored.offset_id()));
    if stored.sys_flags.contains(SysFlags::COMPRESSED) {
        assert!(stored.plain_body_within(LIMIT).unwrap_or_default().len() <= LIMIT);
    }
    let Ok(records) = Records::new([&stored]) else { return };
    assert_eq!(Vec::from_iter(&records), [Ok(stored)]);
}

fn check_properties(properties: &Properties) {
    for (key, value) in properties.to_map() {
        assert_eq!(properties.get(key), Some(value));
    }
}
