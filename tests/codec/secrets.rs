//! Secrets and the bodies of messages show neither in `Debug` nor in errors.

use std::fmt::Debug;

use rocketmq_wire::frame::{Format, Frame};
use rocketmq_wire::message::{Batch, Message, Records, StoredMessage, SysFlags};
use rocketmq_wire::protocol::auth::{CreateUser, PutAccount, PutAccountHeader};
use rocketmq_wire::protocol::{AnyRequest, Call, ConfigText, Received, Secret};

use crate::support::*;

/// Digits, so that it can also stand where JSON has a number.
const SECRET: &str = "8675309";

#[track_caller]
fn assert_hidden(value: impl Debug) {
    let shown = format!("{value:?}");
    let as_bytes = format!("{:?}", SECRET.as_bytes());
    assert!(!shown.contains(SECRET) && !shown.contains(as_bytes.trim_matches(['[', ']'])), "{shown}");
}

#[test]
fn in_headers_and_settings() {
    let mut header = PutAccountHeader::new("alice");
    header.secret_key = Some(Secret::new(SECRET));
    let call = Call::<PutAccount>::new(&header).extra_fields(&[("SecurityToken", SECRET)]);
    let frame = call.to_frame(&Format::default()).unwrap();
    let received = Received::<PutAccount>::read(&frame).unwrap();
    assert_eq!(received.header.secret_key.as_ref().unwrap().expose(), SECRET);
    assert_hidden((&header, call, &frame, &received, frame.envelope::<()>(), AnyRequest::read(&frame)));

    let mut config = ConfigText::from_wire(format!("initAuthenticationUser={SECRET}\n"));
    assert_hidden(config.push("password", &format!("{SECRET}\n")).unwrap_err());
    assert_hidden(config);
}

#[test]
fn in_bodies_good_or_bad() {
    for password in
        [r#""S""#, "S", "S.5", "[S]", r#"{"S":"S"}"#, r#""S"#, r#""S\q""#, r#""S"S"#, r#"{"$ref":"S"}"#]
    {
        let body = format!(r#"{{"password":{}}}"#, password.replace('S', SECRET));
        let frame = Frame::parse(framed(0, br#"{"code":3001}"#, body.as_bytes())).unwrap();
        let user = Received::<CreateUser>::read(&frame).unwrap().body();
        assert_hidden((&frame, &user, user.as_ref().map_err(ToString::to_string)));
    }
}

#[test]
fn in_the_body_of_a_message() {
    let message = Message::new(SECRET.as_bytes());
    let batch = Batch::new([&message]).unwrap();
    let mut stored = StoredMessage::new("orders");
    stored.sys_flags = SysFlags::NEED_UNWRAP | SysFlags::INNER_BATCH;
    stored.set_stored_body(batch.as_ref());
    let records = Records::new([&stored]).unwrap();
    assert_hidden((
        &message,
        &batch,
        batch.iter(),
        &stored,
        &records,
        records.iter(),
        stored.clone().into_messages(),
    ));
    assert!(format!("{message:?}").contains("body_len: 7"));
}

#[test]
#[cfg(feature = "acl")]
fn in_signing() {
    use rocketmq_wire::acl::{self, Credentials};

    let credentials = Credentials::new("alice", SECRET).security_token(SECRET);
    assert!(format!("{credentials:?}").contains("alice"));
    let signed = credentials.sign(&json_frame(r#"{"code":10}"#)).unwrap();
    let error = acl::verify(&signed, &format!("not {SECRET}")).unwrap_err();
    assert_hidden((credentials, signed, error, error.to_string()));
}
