//! Stored records and batches.

use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use proptest::collection::vec;
use proptest::prelude::*;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::{Batch, Message, Properties, Records, StoredMessage, SysFlags};

use crate::support::*;

fn host() -> impl Strategy<Value = SocketAddr> {
    any::<(IpAddr, u16)>().prop_map(SocketAddr::from)
}

prop_compose! {
    fn message()(flag: i32, properties in text(), body: Vec<u8>) -> Message<'static> {
        let mut message = Message::new(body);
        (message.flag, message.properties) = (flag, Properties::from_wire(properties));
        message
    }
}

prop_compose! {
    fn stored()(
        message in message(),
        topic in prop_oneof![text(), "[a-z]{126,129}", "[a-z]{255,257}"],
        (born_host, store_host) in (host(), host()),
        (ints, longs) in any::<([i32; 3], [i64; 5])>(),
    ) -> StoredMessage<'static> {
        let mut m = StoredMessage::new(topic);
        m.set_plain_body(message.body).unwrap();
        (m.flag, m.properties, m.born_host, m.store_host) = (message.flag, message.properties, born_host, store_host);
        [m.queue_id, m.reconsume_times, m.sys_flags.0] = ints;
        [m.queue_offset, m.commit_log_offset, m.prepared_offset, m.born_at.0, m.stored_at.0] = longs;
        m
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn records_come_back_with_flags_that_match_their_hosts(mut messages in vec(stored(), 0..4)) {
        let records = Records::new(&messages)?;
        for m in &mut messages {
            let ipv6 = i32::from(m.born_host.is_ipv6()) << 4 | i32::from(m.store_host.is_ipv6()) << 5;
            m.sys_flags.0 = m.sys_flags.0 & !0x30 | ipv6;
            prop_assert_eq!(m.body_checksum as u32, crc32fast::hash(&m.body) & 0x7FFF_FFFF);
            prop_assert_eq!(m.offset_id().to_string().parse(), Ok(m.offset_id()));
        }
        prop_assert_eq!(records.iter().collect::<Result<Vec<_>, _>>()?, messages);
    }

    #[test]
    fn batches_come_back(messages in vec(message(), 0..4)) {
        let batch = Batch::new(&messages)?;
        prop_assert_eq!(batch.iter().collect::<Result<Vec<_>, _>>()?, messages);
    }
}

/// The fixed parts with two IPv4 hosts, the three lengths, a topic of one byte and a body of four.
const RECORD_LEN: usize = 84 + 7 + 1 + 4;

fn three_records() -> Vec<u8> {
    let mut out = Vec::new();
    for topic in ["a", "b", "c"] {
        let mut stored = StoredMessage::new(topic);
        (stored.born_host, stored.store_host) = (([192, 0, 2, 1], 1).into(), ([192, 0, 2, 2], 2).into());
        stored.born_at = UnixMillis(1);
        stored.set_plain_body(b"body").unwrap();
        stored.encode(&mut out).unwrap();
    }
    assert_eq!(out.len(), 3 * RECORD_LEN);
    out
}

/// The topic of each record, or where a bad one starts and whether it ends the reading.
fn topics(bytes: &[u8]) -> Vec<Result<String, (usize, bool)>> {
    let read = StoredMessage::read_all(bytes);
    read.map(|it| it.map(|stored| stored.topic.into()).map_err(|e| (e.offset, e.is_last))).collect()
}

#[test]
fn one_bad_record_does_not_hide_the_others() {
    let (magic, ports, lengths) = (4..8, [52, 53, 68, 69], [84, 85, 86, 87, 92, 94, 95]);
    for at in 4..RECORD_LEN {
        let mut bytes = three_records();
        bytes[RECORD_LEN + at] ^= 0xFF;
        let [first, second, third] = topics(&bytes).try_into().unwrap();
        assert_eq!([first, third], [Ok("a".into()), Ok("c".into())]);
        if magic.contains(&at) || ports.contains(&at) || lengths.contains(&at) {
            assert_eq!(second, Err((RECORD_LEN, false)), "byte {at}");
        }
    }
}

#[test]
fn a_cut_or_a_bad_size_ends_the_reading_with_one_error() {
    let (whole, expected) = (three_records(), [Ok("a".into()), Err((RECORD_LEN, true))]);
    for len in 1..RECORD_LEN {
        assert_eq!(topics(&whole[..RECORD_LEN + len]), expected);
    }
    for size in [i32::MIN, -1, 0, 3, i32::MAX] {
        let mut bytes = whole.clone();
        bytes[RECORD_LEN..][..4].copy_from_slice(&size.to_be_bytes());
        assert_eq!(topics(&bytes), expected);
    }
}

#[test]
fn one_bad_item_does_not_hide_the_rest_of_a_batch() {
    let messages = [Message::new(b"a"), Message::new(b"b")];
    let mut bytes = Batch::new(&messages).unwrap().as_bytes().to_vec();
    bytes[19] = 9; // The first body's length.
    let batch = Batch::from(Bytes::from(bytes));
    assert_eq!(Vec::from_iter(batch.iter().map(Result::ok)), [None, Some(Message::new(b"b"))]);
}

#[test]
fn a_bad_body_shows_only_when_it_is_asked_for() {
    let mut bytes = three_records();
    bytes[88] ^= 1;
    bytes[RECORD_LEN + 36..][..4].copy_from_slice(&SysFlags::COMPRESSED.0.to_be_bytes());
    let states =
        StoredMessage::read_all(&bytes).flatten().map(|it| (it.is_intact(), it.plain_body().is_ok()));
    assert_eq!(Vec::from_iter(states), [(false, true), (true, false), (true, true)]);
}

#[test]
fn a_record_that_is_too_long_writes_nothing() {
    let mut out = vec![1];
    assert_fails_with(StoredMessage::new("t".repeat(32_768)).encode(&mut out), &["topic", "32768", "32767"]);
    assert_eq!(out, [1]);
}

#[test]
fn a_batch_says_that_it_is_one_and_a_send_turns_into_what_a_broker_stores() {
    use rocketmq_wire::message::{Batch, SysFlags, checksum};
    use rocketmq_wire::protocol::send::{SendBatch, SendHeader};
    use rocketmq_wire::protocol::{Call, Received};

    let mut second = Message::new(b"two");
    second.flag = 7;
    let (batch, mut header) =
        (Batch::new([&Message::new(b"one"), &second]).unwrap(), SendHeader::new("g", "T", 3));
    let frame = Call::<SendBatch>::with_body(&header, &batch).to_frame(&Default::default()).unwrap();
    let received = Received::<SendBatch>::read(&frame).unwrap().header;
    let stored = received.to_stored(frame.body()).unwrap();
    let parts = Vec::from_iter(stored.iter().map(|it| (&*it.topic, it.queue_id, it.flag, &*it.body)));
    assert_eq!(parts, [("T", 3, 0, &b"one"[..]), ("T", 3, 7, b"two")]);
    assert!(received.to_stored(b"no batch").is_err());

    header.sys_flags = SysFlags::COMPRESSED;
    let only = &header.to_stored(b"packed").unwrap()[0];
    assert_eq!(
        (&*only.body, only.body_checksum, only.sys_flags),
        (&b"packed"[..], checksum(b"packed"), header.sys_flags)
    );
}

#[test]
fn a_message_is_made_from_text_or_shared_bytes() {
    let text = "h\u{E9}";
    let expected = Message::new(b"h\xC3\xA9");
    let borrowed = Message::from_text(text);
    assert_eq!(borrowed, expected);
    assert_eq!(borrowed.body.as_ptr(), text.as_ptr());

    let string = String::from(text);
    assert_eq!(Message::from_text(&string), expected);
    let start = string.as_ptr();
    let owned: Message<'static> = Message::from_text(string);
    assert_eq!(owned, expected);
    assert_eq!(owned.body.as_ptr(), start);

    let shared = Bytes::from(b"<h\xC3\xA9>".to_vec());
    assert_eq!(Message::from_bytes(shared.slice(1..4)), expected);
    assert_eq!(Message::new(&shared[1..4]), expected);
}

#[test]
fn tags_and_keys_are_chained_and_replace_earlier_ones() -> Result<(), Box<dyn std::error::Error>> {
    let message = Message::new(b"x").with_tags("old")?.with_keys("a b")?.with_tags("paid")?;
    assert_eq!(message.properties.as_str(), "KEYS\u{1}a b\u{2}TAGS\u{1}paid\u{2}");
    assert_fails_with(Message::new(b"x").with_tags("a\u{2}b"), &["TAGS", "separator"]);
    assert_fails_with(Message::new(b"x").with_keys("a\u{2}b"), &["KEYS", "separator"]);
    Ok(())
}
