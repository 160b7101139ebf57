//! Values through serde_json. `tests/vectors/serde_json_trips.rs` has every JSON body and every header.

use std::fmt::Debug;
use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use proptest::prelude::*;
use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::code::{Language, RequestCode, ResponseCode, Version};
use rocketmq_wire::compress::Compression;
use rocketmq_wire::frame::{Encoding, Flags};
use rocketmq_wire::json::{to_vec, to_vec_standard};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::*;
use rocketmq_wire::protocol::auth::{UserInfo, UserStatus};
use rocketmq_wire::protocol::clients::{ClientConnection, ConsumerData};
use rocketmq_wire::protocol::groups::{RetryPolicy, RetryPolicyKind};
use rocketmq_wire::protocol::offsets::QueueOffsets;
use rocketmq_wire::protocol::pop::{PopHandle, PoppedQueue, Retry};
use rocketmq_wire::protocol::replication::TimerCheckpoint;
use rocketmq_wire::protocol::routes::GetRouteHeader;
use rocketmq_wire::protocol::{ConfigText, DataVersion, MessageQueue};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::*;

/// Sends a value through serde_json in each way, and gives its form.
#[track_caller]
pub fn trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) -> Value {
    let text = serde_json::to_string(value).unwrap();
    let tree = serde_json::to_value(value).unwrap();
    assert_eq!(&serde_json::from_str::<T>(&text).unwrap(), value);
    assert_eq!(&serde_json::from_reader::<_, T>(text.as_bytes()).unwrap(), value);
    assert_eq!(&serde_json::from_value::<T>(tree.clone()).unwrap(), value);
    tree
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn messages_come_back_equal(
        texts in [text(), text()],
        body: Vec<u8>,
        small: [i32; 5],
        large: [i64; 5],
        hosts: [(IpAddr, u16); 2],
    ) {
        let mut message = Message::new(body.clone());
        message.flag = small[0];
        message.properties = Properties::from_wire(texts[0].clone());
        trip(&message);
        trip(&Batch::new([&message])?);

        let mut stored = StoredMessage::new(texts[1].clone());
        [stored.flag, stored.queue_id, stored.sys_flags.0, stored.reconsume_times, stored.body_checksum] = small;
        [stored.queue_offset, stored.commit_log_offset, stored.prepared_offset, stored.born_at.0, stored.stored_at.0] =
            large;
        [stored.born_host, stored.store_host] = hosts.map(SocketAddr::from);
        stored.properties = message.properties;
        stored.body = message.body;
        trip(&stored);
        trip(&stored.offset_id());
        trip(&Records::from(Bytes::from(body)));
    }
}

#[test]
fn a_queue_as_a_key_is_a_string_for_serde_json_and_an_object_for_java() {
    let key = r#"{"brokerName":"b\"🚀","queueId":1,"topic":"T"}"#;
    let mut body = QueueOffsets::default();
    body.offsets.insert(MessageQueue::new("T", "b\"🚀", 1), 5);
    assert_eq!(trip(&body), json!({ "offsetTable": { key: 5 } }));
    for written in [to_vec(&body), to_vec_standard(&body)] {
        assert_eq!(String::from_utf8(written.unwrap()).unwrap(), format!(r#"{{"offsetTable":{{{key}:5}}}}"#));
    }
}

#[test]
fn what_java_is_not_given_still_comes_back() {
    let mut policy = RetryPolicy::default();
    policy.kind = RetryPolicyKind::default();
    trip(&policy);
    assert_eq!(to_vec(&policy).unwrap(), b"{}");

    let mut user = UserInfo::default();
    user.status = Some(UserStatus::default());
    trip(&user);

    let mut connection = ClientConnection::default();
    connection.language = Some(Language::from_code(99));
    assert_eq!(trip(&connection)["language"], 99);
    assert_eq!(to_vec(&connection).unwrap(), br#"{"clientAddr":"","clientId":"","version":0}"#);
}

#[test]
fn null_reads_as_an_unset_enum() {
    assert_eq!(
        serde_json::from_str::<ConsumerData>(r#"{"consumeType":null}"#).unwrap(),
        ConsumerData::default()
    );
}

#[test]
fn small_values_have_plain_forms() {
    let id = "C000020100002A9F0000000000000400";
    assert_eq!(trip(&id.parse::<OffsetId>().unwrap()), id);
    assert_eq!(
        trip(&(RequestCode(105), ResponseCode(-7), Version(1), Flags(2), Retry::V1)),
        json!([105, -7, 1, 2, 1])
    );
    assert_eq!(trip(&[Language::GO, Language::from_name("ZIG")]), json!(["GO", "ZIG"]));
    assert_eq!(
        trip(&(Encoding::Binary, Compression::Lz4, Transaction::Prepared)),
        json!(["binary", "lz4", "prepared"])
    );
    assert_eq!(trip(&PopHandle::from_wire("not one")), "not one");
    assert_eq!(trip(&ConfigText::from_wire("a=1\n")), "a=1\n");
    assert_eq!(trip(&Message::new(b"hi")), json!({ "flag": 0, "properties": "", "body": "aGk=" }));
    assert_eq!(trip(&GetRouteHeader::new("T"))["topic"], "T");
    trip(&PoppedQueue { retry: Retry::V2, queue_id: 3 });
    trip(&Bytes::from_static(b"\xFF"));

    let mut checkpoint = TimerCheckpoint::default();
    checkpoint.queue_offset = 7;
    checkpoint.data_version = Some(DataVersion::new(UnixMillis(8)));
    trip(&checkpoint);
}

#[test]
fn addresses_are_text() {
    let list: AddressList = "a:1;[fe80::1%eth0]:2".parse().unwrap();
    assert_eq!(trip(&list), json!(["a:1", "[fe80::1%eth0]:2"]));
    assert_eq!(trip(&AddressList::default()), json!([]));
    assert_eq!(serde_json::from_value::<AddressList>(json!(list.to_string())).unwrap(), list);
    trip(&list.change_to(&"a:1;b:2".parse().unwrap()));
    assert_fails_with(serde_json::from_value::<Address>(json!("a")), &[r#""a""#, "port"]);
}

#[test]
fn a_bad_value_names_its_field() {
    assert_fails_with(serde_json::from_value::<Message>(json!({ "body": "!" })), &["body", "base64"]);
    assert_fails_with(serde_json::from_value::<GetRouteHeader>(json!({ "topik": "T" })), &["topik", "topic"]);
}
