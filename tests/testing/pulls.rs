//! Pulls: their statuses, limits and long polls, and records that a test has prepared.

use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::{Batch, Message, StoredMessage, SysFlags};
use rocketmq_wire::protocol::clients::{MessageModel, SQL_EXPRESSION, SubscriptionData};
use rocketmq_wire::protocol::pull::*;

use crate::rig::*;

#[test]
fn each_status_says_where_to_go_on() {
    let mut rig = Rig::new();
    assert_eq!(status(&rig.ask(&pull(0, 0, "*"))), (19, 0));
    assert_eq!(status(&rig.ask(&pull(0, 3, "*"))), (21, 0));
    rig.fill(0, &["a"; 5]);
    rig.broker().trim("T", 0, 2);
    let cases =
        [(i64::MIN, (21, 2)), (1, (21, 2)), (2, (0, 5)), (5, (19, 5)), (6, (21, 5)), (i64::MAX, (21, 5))];
    for (offset, expected) in cases {
        let reply = rig.ask(&pull(0, offset, "*"));
        assert_eq!(status(&reply), expected, "from {offset}");
        assert_eq!((number(&reply, "minOffset"), number(&reply, "maxOffset")), (2, 5));
    }
    assert_eq!(status(&rig.ask(&pull(0, 2, "b"))), (20, 5));
    assert_eq!(offsets(&rig.ask(&request::<LitePull>(&pull_header(0, 3, "*")))), [3, 4]);
    assert_eq!(rig.ask(&pull(2, 0, "*")).code(), 29);
}

#[test]
fn tags_match_by_hash() {
    let mut rig = Rig::new();
    rig.fill(0, &["Aa", "x", "BB", "", "c", "x"]);
    let reply = rig.ask(&pull(0, 0, "Aa || c"));
    assert_eq!((offsets(&reply), status(&reply)), (vec![0, 2, 4], (0, 6)));
}

#[test]
fn a_reply_has_limits() {
    let mut rig = Rig::new();
    rig.fill(0, &["a"; 900]);
    for (asked, given) in [(5, 5), (100, 32), (0, 1)] {
        let mut header = pull_header(0, 0, "*");
        header.max_messages = asked;
        assert_eq!(status(&rig.ask(&request::<Pull>(&header))), (0, given));
    }
    assert_eq!(status(&rig.ask(&pull(0, 0, "b"))), (20, 800));

    for len in [100 << 10, 100 << 10, 300 << 10] {
        let mut record = StoredMessage::new("T");
        record.queue_id = 1;
        record.set_stored_body(vec![0; len]);
        rig.broker().append(record).unwrap();
    }
    assert_eq!(offsets(&rig.ask(&pull(1, 0, "*"))), [0, 1]);
    assert_eq!(offsets(&rig.ask(&pull(1, 2, "*"))), [2]);
}

#[test]
fn without_a_filter_of_its_own_a_pull_uses_the_groups() {
    let mut rig = Rig::new();
    rig.fill(0, &["a", "b"]);
    let pull_at = |version| {
        let mut header = PullHeader::new("G", "T", 0, 0);
        header.subscription_version = Some(UnixMillis(version));
        request::<Pull>(&header)
    };
    let join = |subscription| heartbeat_of("one", MessageModel::Clustering, subscription);
    assert_eq!(rig.ask(&pull_at(10)).code(), 24);
    rig.ask(&join(SubscriptionData::by_tags("T", "b", UnixMillis(10))));
    rig.ask(&join(SubscriptionData::by_tags("T", "a", UnixMillis(9))));
    assert_eq!(offsets(&rig.ask(&pull_at(10))), [1]);
    assert_eq!(rig.ask(&pull_at(11)).code(), 25);
    rig.ask(&join(SubscriptionData::by_sql("T", "a > 1", UnixMillis(11))));
    assert_eq!(rig.ask(&pull_at(11)).code(), 1);
    rig.ask(&join(SubscriptionData::by_tags("Other", "*", UnixMillis(1))));
    assert_eq!(rig.ask(&pull_at(1)).code(), 24);

    let mut header = pull_header(0, 0, "a > 1");
    header.expression_type = Some(SQL_EXPRESSION.into());
    assert_eq!(rig.ask(&request::<Pull>(&header)).code(), 1);
}

#[test]
fn a_long_poll_ends_at_its_time_or_with_a_message_for_its_queue() {
    let mut rig = Rig::new();
    let (reply, took) = rig.timed(&long_poll(0, 0, 15_000));
    assert_eq!((status(&reply), took), ((19, 0), ms(15_002)));

    let held = rig.start(1, &long_poll(0, 0, 15_000));
    rig.ask(&send("T", 1, &[]));
    assert_eq!(rig.broker().held_requests(), 1);
    rig.ask(&send("T", 0, &[]));
    assert_eq!(rig.broker().held_requests(), 0);
    assert_eq!(offsets(&rig.outcome(1, held).unwrap()), [0]);
}

#[test]
fn a_held_pull_commits_only_on_arrival() {
    let mut rig = Rig::new();
    let mut header = pull_header(0, 0, "*");
    header.flags = header.flags | PullFlags::SUSPEND | PullFlags::COMMIT_OFFSET;
    header.suspend_millis = 1000;
    header.commit_offset = 7;
    let held = rig.start(0, &request::<Pull>(&header));
    rig.run(1);
    assert_eq!(rig.storage().committed("G", "T", 0), Some(7));
    rig.broker().set_committed("G", "T", 0, 9).unwrap();
    rig.outcome(0, held).unwrap();
    assert_eq!(rig.storage().committed("G", "T", 0), Some(9));
}

#[test]
fn an_inner_batch_takes_an_offset_for_each_message() {
    let mut rig = Rig::new();
    let batch = Batch::new(&[Message::new(b"a"), Message::new(b"b"), Message::new(b"c")]).unwrap();
    let mut record = StoredMessage::new("T");
    record.sys_flags = SysFlags::NEED_UNWRAP | SysFlags::INNER_BATCH;
    record.set_stored_body(batch.as_ref());
    assert_eq!(rig.broker().append(record.clone()), Ok(0));
    assert_eq!(rig.broker().append(record), Ok(3));
    let reply = rig.ask(&pull(0, 1, "*"));
    assert_eq!((offsets(&reply), status(&reply)), (vec![0, 3], (0, 6)));
    rig.broker().trim("T", 0, 4);
    assert_eq!(rig.storage().offsets("T", 0), 3..6);
    assert_eq!(rig.storage().messages("T", 0).len(), 1);
}

#[test]
fn damage_and_garbage_are_returned_as_they_were_stored() {
    let mut rig = Rig::new();
    let mut record = StoredMessage::new("T");
    record.sys_flags = SysFlags::COMPRESSED;
    record.body = b"no zlib".into();
    rig.broker().append(record).unwrap();
    let reply = rig.ask(&pull(0, 0, "*"));
    assert!(records(&reply)[0].plain_body().is_err());
    assert!(!records(&reply)[0].is_intact());

    assert_eq!(rig.broker().append_raw("T", 0, b"garbage"), Ok(1));
    let reply = rig.ask(&pull(0, 1, "any"));
    assert_eq!((reply.body(), status(&reply)), (&b"garbage"[..], (0, 2)));
    assert!(rig.broker().append_raw("T", 2, b"garbage").is_err());
}
