//! What the tables do beyond the schema: constructors, unknown names, secrets and the forms of 5.0.

use rocketmq_wire::frame::{Format, Frame};
use rocketmq_wire::json::{from_slice, to_vec};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::auth::{PutAccountHeader, UserInfo};
use rocketmq_wire::protocol::clients::{ConsumeType, ConsumerData};
use rocketmq_wire::protocol::controller::{ReplicaName, SyncStateSet};
use rocketmq_wire::protocol::pop::{Pop, PopHeader};
use rocketmq_wire::protocol::transaction::{CheckTransactionReplyHeader, EndTransactionHeader, Outcome};
use rocketmq_wire::protocol::{BrokerId, Call, ConfigText};

use crate::support::{assert_fails_with, binary_header, framed, json_frame};

#[test]
fn a_new_header_is_usable_although_absent_fields_read_as_zero() {
    let frame =
        Call::<Pop>::new(&PopHeader::new("g", "t", UnixMillis(5))).to_frame(&Format::default()).unwrap();
    let sent = ["queueId", "maxMsgNums", "invisibleTime", "bornTime"].map(|key| frame.field(key).unwrap());
    assert_eq!(sent, ["-1", "32", "60000", "5"]);

    let bare = json_frame(r#"{"code":200050,"extFields":{"consumerGroup":"g","topic":"t"}}"#);
    let header: PopHeader = bare.header().unwrap();
    assert_eq!((header.queue_id, header.max_messages, header.invisible_millis), (0, 0, 0));
}

#[test]
fn only_a_producer_may_leave_a_transaction_undecided() {
    let frame = json_frame(
        r#"{"code":37,"extFields":{"producerGroup":"g","tranStateTableOffset":"1","commitLogOffset":"2",
            "msgId":"A","commitOrRollback":"0"}}"#,
    );
    assert_eq!(frame.header::<EndTransactionHeader>().unwrap().outcome, Outcome::UNDECIDED);
    assert_fails_with(frame.header::<CheckTransactionReplyHeader>(), &["commitOrRollback", "8 or 12"]);
}

#[test]
fn an_unknown_name_survives_and_an_absent_one_stays_absent() {
    let consumer: ConsumerData = from_slice(br#"{"consumeType":"NEW","messageModel":"CLUSTERING"}"#).unwrap();
    assert_eq!(consumer.consume_type, ConsumeType::Unknown("NEW".into()));
    let text = r#"{"consumeType":"NEW","groupName":"","messageModel":"CLUSTERING","subscriptionDataSet":[],"unitMode":false}"#;
    assert_eq!(to_vec(&consumer).unwrap(), text.as_bytes());
}

#[test]
fn the_state_of_a_transaction_is_two_bits() {
    use rocketmq_wire::message::{SysFlags, Transaction::*};
    for (bits, state) in [(0, None), (4, Some(Prepared)), (8, Some(Committed)), (12, Some(RolledBack))] {
        assert_eq!(SysFlags(0x301 | bits).transaction(), state);
        assert_eq!(SysFlags(0x30D).with_transaction(state), SysFlags(0x301 | bits));
    }
}

#[test]
fn a_refused_pull_says_whose_setting_forbids_it() {
    use rocketmq_wire::protocol::pull::ForbiddenBy;
    let refusal = json_frame(r#"{"code":16,"flag":1,"extFields":{"forbiddenType":"2"}}"#);
    assert_eq!(ForbiddenBy::of(&refusal), Some(ForbiddenBy::GROUP));
    assert_eq!(ForbiddenBy::of(&json_frame(r#"{"code":16,"flag":1}"#)), None);
}

#[test]
fn secrets_do_not_show() {
    let user: UserInfo = from_slice(br#"{"username":"alice","password":"hunter2"}"#).unwrap();
    assert_eq!(user.password.as_ref().unwrap().expose(), "hunter2");
    let fields: [(&str, &[u8]); 2] = [("accessKey", b"alice"), ("secretKey", b"hunter2\xFF")];
    let frame = Frame::parse(framed(1, &binary_header(0, &fields), b"")).unwrap();
    let (account, config) = (frame.header::<PutAccountHeader>(), ConfigText::from_wire("alice=hunter2"));
    for shown in [format!("{user:?}"), format!("{account:?}"), format!("{config:?}")] {
        assert!(shown.contains("alice") && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn replicas_are_named_by_id_or_by_address() {
    let read = |text: &str| from_slice::<SyncStateSet>(text.as_bytes());
    let ids = [-1, 1, 2].map(|id| ReplicaName::Id(BrokerId(id)));
    assert_eq!(read(r#"{"syncStateSet":[2,"1",-1]}"#).unwrap().replicas, ids.into());
    assert_fails_with(read(r#"{"syncStateSet":[9223372036854775808]}"#), &["id or address"]);

    let old = r#"{"syncStateSet":["192.0.2.1:10911"],"syncStateSetEpoch":3}"#;
    assert_eq!(read(old).unwrap().replicas, [ReplicaName::Address("192.0.2.1:10911".into())].into());
    assert_eq!(to_vec(&read(old).unwrap()).unwrap(), old.as_bytes());
}
