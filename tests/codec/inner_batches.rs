//! Records that hold a whole batch. `tests/vectors/differential.rs` holds them against Java's consumer too.

use std::borrow::Cow;

use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::{Batch, InnerBatchError, Message, Records, StoredMessage, SysFlags};

use crate::support::*;

fn item(number: i32) -> Message<'static> {
    let mut message = Message::new(format!("body-{number}").into_bytes());
    message.flag = number;
    message.properties.set_tags(&format!("tag-{number}")).unwrap();
    message.properties.set_unique_id(&format!("id-{number}")).unwrap();
    message
}

fn three_items() -> Vec<u8> {
    Batch::new(&[0, 1, 2].map(item)).unwrap().as_ref().to_vec()
}

fn record(sys_flags: i32, body: Vec<u8>) -> StoredMessage<'static> {
    let mut record = StoredMessage::new("orders");
    record.queue_id = 3;
    record.queue_offset = 40;
    record.commit_log_offset = 1024;
    record.stored_at = UnixMillis(5);
    record.sys_flags = SysFlags(sys_flags);
    record.properties.set_unique_id("the batch's").unwrap();
    record.set_plain_body(body).unwrap();
    record
}

/// What item `number` of `record` should come out as.
fn expected(number: i32) -> StoredMessage<'static> {
    let item = item(number);
    let mut message = record(0, item.body.into_owned());
    message.queue_offset += i64::from(number);
    message.flag = number;
    message.properties = item.properties;
    message
}

#[test]
fn each_message_has_its_own_offset_tags_and_id_and_borrows_from_the_frame() {
    let records = Records::new([&record(0xC0, three_items())]).unwrap();
    let record = records.iter().next().unwrap().unwrap();
    assert!(record.is_inner_batch());
    let messages = Vec::from_iter(record.into_messages().map(Result::unwrap));
    assert_eq!(messages, [0, 1, 2].map(expected));
    assert!(messages.iter().all(|message| matches!(message.body, Cow::Borrowed(_))));
    assert_eq!(records.as_bytes().slice_ref(&messages[2].body), "body-2");
}

#[test]
fn a_record_without_both_flags_is_its_own_message() {
    for sys_flags in [0, 0x40, 0x80] {
        let record = record(sys_flags, three_items());
        assert_eq!(Vec::from_iter(record.clone().into_messages()), [Ok(record)]);
    }
}

#[test]
#[cfg(feature = "zlib")]
fn a_compressed_batch_is_inflated_within_its_limit() {
    let record = record(0x3C1, three_items());
    assert_eq!(Vec::from_iter(record.clone().into_messages()), [0, 1, 2].map(expected).map(Ok));

    let mut messages = record.into_messages_within(three_items().len() - 1);
    assert_fails_with(messages.next().unwrap(), &["inner batch", "limit"]);
    assert_eq!(messages.next(), None);
}

#[test]
fn a_bad_item_keeps_its_offset_and_loses_no_other() {
    let item_len = three_items().len() / 3;
    let mut body = three_items();
    // The length of the second item's body.
    body[item_len + 16] = 0x7F;
    let [first, second, third] = Vec::from_iter(record(0xC0, body).into_messages()).try_into().unwrap();
    assert_eq!([first, third], [0, 2].map(expected).map(Ok));
    assert!(
        matches!(second, Err(InnerBatchError::Item(error)) if error.offset == item_len && !error.is_last)
    );

    let cut = three_items()[..item_len + 5].to_vec();
    let [first, second] = Vec::from_iter(record(0xC0, cut).into_messages()).try_into().unwrap();
    assert_eq!(first, Ok(expected(0)));
    assert!(matches!(second, Err(InnerBatchError::Item(error)) if error.is_last));
}
