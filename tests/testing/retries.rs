//! Sending back, and dead letters.

use rocketmq_wire::frame::Frame;
use rocketmq_wire::protocol::Request;
use rocketmq_wire::protocol::pull::{SendBack, SendBackHeader};
use rocketmq_wire::protocol::send::SendMessage;

use crate::rig::*;

fn send_back(log_offset: i64, delay_level: i32) -> Frame {
    let mut header = SendBackHeader::new("G", log_offset);
    header.delay_level = delay_level;
    header.origin_topic = Some("T".into());
    request::<SendBack>(&header)
}

fn send_retry(reconsume_times: i32) -> Frame {
    let mut header = send_header("%RETRY%G", 0, &[("DELAY", "1")]);
    header.reconsume_times = Some(reconsume_times);
    header.max_reconsume_times = Some(2);
    SendMessage::to_frame(&header, &"again".into()).unwrap()
}

#[test]
fn a_message_is_retried_sixteen_times_ever_later_and_is_then_a_dead_letter() {
    let mut rig = Rig::new();
    rig.fill(1, &["a"]);
    let first_id = rig.storage().messages("T", 1)[0].offset_id();
    let mut log_offset = first_id.offset;
    let delays = [10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200];
    for (count, seconds) in (1..).zip(delays) {
        assert_eq!(rig.ask(&send_back(log_offset, 0)).code(), 0);
        let taken_at = rig.cluster.wall().0 - 1;
        rig.run(seconds * 1000);
        let retry = rig.storage().messages("%RETRY%G", 0).pop().unwrap();
        assert_eq!((retry.reconsume_times, retry.stored_at.0 - taken_at), (count, seconds as i64 * 1000));
        assert_eq!(retry.properties.retry_topic(), Some("T"));
        assert_eq!(retry.properties.origin_id(), Some(&*first_id.to_string()));
        log_offset = retry.commit_log_offset;
    }
    rig.ask(&send_back(log_offset, 0));
    assert_eq!(rig.storage().messages("%DLQ%G", 0)[0].reconsume_times, 17);
    assert_eq!(rig.storage().delayed(), 0);
}

#[test]
fn a_negative_level_makes_a_dead_letter_if_the_first_topic_is_named() {
    let mut rig = Rig::new();
    rig.fill(0, &["a"]);
    let mut header = SendBackHeader::new("G", 0);
    header.delay_level = -1;
    assert_eq!(rig.ask(&request::<SendBack>(&header)).code(), 1);
    assert_eq!(rig.ask(&send_back(0, -1)).code(), 0);
    assert_eq!(rig.storage().offsets("%DLQ%G", 0), 0..1);
    assert!(rig.route("%DLQ%G").is_some());
}

#[test]
fn what_is_no_record_cannot_be_sent_back() {
    let mut rig = Rig::new();
    rig.broker().append_raw("T", 1, b"garbage").unwrap();
    rig.fill(0, &["a"]);
    rig.broker().trim("T", 0, 1);
    for log_offset in [-1, 0, 1, 7] {
        assert_eq!(rig.ask(&send_back(log_offset, 1)).code(), 1);
    }
}

#[test]
fn a_send_to_the_retry_topic_is_a_dead_letter_past_its_limit_or_under_a_lock() {
    let mut rig = Rig::new();
    rig.ask(&send_retry(2));
    assert_eq!((rig.storage().delayed(), rig.storage().offsets("%DLQ%G", 0)), (1, 0..0));
    rig.ask(&send_retry(3));
    rig.ask(&lock("one", &[0]));
    rig.ask(&send_retry(0));
    assert_eq!((rig.storage().delayed(), rig.storage().offsets("%DLQ%G", 0)), (1, 0..2));
    rig.run(60_000);
    rig.ask(&send_retry(0));
    assert_eq!(rig.storage().offsets("%DLQ%G", 0), 0..2);
}
