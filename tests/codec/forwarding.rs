//! A proxy changes the opaque and nothing else.

use bytes::BytesMut;
use proptest::prelude::*;
use rocketmq_wire::code::Language;
use rocketmq_wire::frame::Frame;

use crate::support::*;

/// Forwards in both ways, and checks that the result knows its own bytes.
fn forward(frame: &Frame, opaque: i32) -> Frame {
    let mut out = BytesMut::from("earlier");
    frame.encode_head(opaque, &mut out).unwrap();
    out.extend_from_slice(&frame.body_bytes());
    let copy = frame.with_opaque(opaque).unwrap();
    assert_eq!(Frame::parse(out.split_off(7)).unwrap(), copy);
    assert_eq!((copy.opaque(), copy.fields(), copy.body()), (opaque, frame.fields(), frame.body()));
    assert_eq!((copy.language(), copy.remark()), (frame.language(), frame.remark()));
    copy
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_keeps_every_other_byte(old: i32, new in prop_oneof![0..10, any::<i32>()]) {
        for template in [
            r#"{"code":1,"extFields":{"opaque":"3"},"flag":0,"language":"JAVA","opaque":@,"version":1}"#,
            r#"{ "opaque" :@ , "x":{"opaque":[3]},"language":"ZIG","remark":"\u0041","extFields":{"a":1}}"#,
            r#"{"opaque":3,"opaque":@}"#,
        ] {
            let frame = |opaque: i32| json_frame(&template.replace('@', &opaque.to_string()));
            prop_assert_eq!(forward(&frame(old), new), frame(new));
        }
    }

    #[test]
    fn binary_keeps_every_other_byte(language: u8, opaque: i32) {
        let mut header = binary_header(language, &[("a", b"\xff"), ("a", b"")]);
        let frame = Frame::parse(framed(1, &header, b"body"))?;
        prop_assert_eq!(frame.language(), Language::from_code(language));
        header[5..9].copy_from_slice(&opaque.to_be_bytes());
        prop_assert_eq!(forward(&frame, opaque), Frame::parse(framed(1, &header, b"body"))?);
    }
}

#[test]
fn a_missing_opaque_is_added_once() {
    for (before, after) in
        [("{}", r#"{"opaque":9}"#), ("{ } ", r#"{ "opaque":9} "#), (r#"{"x":{}}"#, r#"{"x":{},"opaque":9}"#)]
    {
        assert_eq!(forward(&forward(&json_frame(before), 1234), 9), json_frame(after));
    }
}

#[test]
fn a_full_header_has_no_room_for_more_digits() {
    let header = r#"{"opaque":1}"#;
    let frame = json_frame(&[header, &" ".repeat(0xFF_FFFF - header.len())].concat());
    let mut out = BytesMut::from("earlier");
    assert_fails_with(frame.encode_head(10, &mut out), &["header"]);
    assert_eq!(out, "earlier");
}

#[test]
fn the_space_before_an_opaque_stays() {
    assert_eq!(forward(&json_frame(r#"{"opaque": 1}"#), 2), json_frame(r#"{"opaque": 2}"#));
}

#[test]
fn the_deepest_field_that_is_read_is_forwarded() {
    let header = |depth| format!(r#"{{"extFields":{{"a":{}{}}}}}"#, "[".repeat(depth), "]".repeat(depth));
    assert_eq!(forward(&json_frame(&header(62)), 9).opaque(), 9);
    assert_fails_with(Frame::parse(framed(0, header(63).as_bytes(), b"")), &["nest"]);
}
