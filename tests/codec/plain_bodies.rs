//! Bodies that are not JSON.

use rocketmq_wire::Text;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::protocol::replication::TimerCheckpoint;
use rocketmq_wire::protocol::{Body, ConfigText, ReadError, Secret};

use crate::support::{assert_fails_with, framed};

/// Reads a body, and checks that it comes back byte for byte.
#[track_caller]
fn read<B: Body>(bytes: &[u8]) -> Result<B, ReadError> {
    let body = B::read(&Frame::parse(framed(0, br#"{"code":0}"#, bytes)).unwrap())?;
    assert_eq!(body.to_bytes().unwrap(), bytes);
    Ok(body)
}

#[test]
fn settings_are_split_as_java_splits_them() {
    let config: ConfigText = read(b"a=1\r\n# note\n\n  b : x=y \nc\nd e\na=\n!f=1").unwrap();
    assert_eq!(Vec::from_iter(config.iter()), [("a", "1"), ("b", "x=y "), ("c", ""), ("d", "e"), ("a", "")]);
    assert_eq!([config.get("a"), config.get("f")], [Some(""), None]);
}

#[test]
fn a_setting_is_exactly_one_line() {
    let mut config = ConfigText::from_wire("a=1");
    for (key, value) in [("", "1"), ("b=", "1"), ("b c", "1"), ("#b", "1"), ("b", "1\nc=2"), ("b", "1\\")] {
        assert_eq!(config.push(key, value).unwrap_err().key, key);
    }
    config.push("b", "h:1;h:2").unwrap();
    assert_eq!(config.as_str(), "a=1\nb=h:1;h:2\n");
}

#[test]
fn text_is_utf8() {
    assert_eq!(read::<Text>("读者".as_bytes()).unwrap(), "读者");
    assert_eq!(read::<Secret>(b"{ }").unwrap().expose(), "{ }");
}

#[test]
fn a_checkpoint_has_four_or_seven_integers() {
    let bytes = Vec::from_iter([1, 2, -3, 4, 5, 6, 7, 8].into_iter().flat_map(i64::to_be_bytes));
    let old: TimerCheckpoint = read(&bytes[..32]).unwrap();
    assert_eq!(
        [old.read_until.0, old.flushed_offset, old.queue_offset, old.master_queue_offset],
        [1, 2, -3, 4]
    );
    assert_eq!(old.data_version, None);
    let version = read::<TimerCheckpoint>(&bytes[..56]).unwrap().data_version.unwrap();
    assert_eq!([version.state_version, version.timestamp.0, version.counter], [5, 6, 7]);
    for len in [0, 31, 33, 40, 57, 64] {
        assert_fails_with(read::<TimerCheckpoint>(&bytes[..len]), &["32 or 56 bytes"]);
    }
}
