//! Signatures, against a broker that enforces them.

use rocketmq_wire::acl::Credentials;
use rocketmq_wire::code::{ResponseCode, Version};
use rocketmq_wire::frame::{Encoding, Format, Frame};
use rocketmq_wire::message::Properties;
use rocketmq_wire::protocol::send::{SendHeader, SendMessage};
use rocketmq_wire::protocol::{Call, ReadError, Reply};
use support::apache::{ACCESS_KEY, Broker, Connection, SECRET_KEY, has_users};

#[test]
#[ignore = "needs Java and Maven"]
fn a_broker_accepts_only_the_right_signature() {
    let broker = Broker::start_with_acl("", &[]);
    let mut connection = Connection::to(&broker);
    let mut send = |request: Frame| Reply::<SendMessage>::read(&connection.ask(&request)).map(drop);
    let right = Credentials::new(ACCESS_KEY, SECRET_KEY);

    for encoding in [Encoding::Json, Encoding::Binary] {
        let format = Format::default().encoding(encoding);
        let unsigned = request(&format, &[]);
        let signed = right.sign(&unsigned).unwrap().with_opaque(7).unwrap();
        assert_eq!(signed.encoding(), encoding);
        send(signed).unwrap();
        send(right.clone().security_token("token").sign(&unsigned).unwrap()).unwrap();
        // UTF-16 and UTF-8 put the last two keys in different orders.
        for extra in [&[("empty", "")][..], &[("\u{FF5E}", "1"), ("🚀", "2")]] {
            send(right.sign(&request(&format, extra)).unwrap()).unwrap();
        }

        let by_unique_key = |format| right.sign(&request(&format, &[("_UNIQUE_KEY_QUERY", "true")])).unwrap();
        assert_eq!(send(by_unique_key(format.clone())).is_ok(), has_users());
        send(by_unique_key(format.version(Version::V4_9_3))).unwrap();

        let sign = |key, secret| Credentials::new(key, secret).sign(&unsigned).unwrap();
        assert_refused(send(sign(ACCESS_KEY, "wrong")), "Check signature failed", "check signature failed.");
        assert_refused(send(sign("bob", SECRET_KEY)), "No acl config for bob", "User:bob is not found.");
        assert_refused(send(unsigned), "No accessKey is configured", "username cannot be null.");
    }
}

fn request(format: &Format, extra: &[(&str, &str)]) -> Frame {
    let mut header = SendHeader::new("producers", "Orders", 0);
    header.properties = Some(Properties::from_wire("TAGS\u{1}已付🚀\u{2}"));
    Call::<SendMessage>::with_raw_body(&header, b"\xFFbody").extra_fields(extra).to_frame(format).unwrap()
}

#[track_caller]
fn assert_refused(result: Result<(), ReadError>, up_to_5_0: &str, from_5_3: &str) {
    let Err(ReadError::Failed { code, remark, .. }) = result else { panic!("not refused: {result:?}") };
    if has_users() {
        assert_eq!((code, &*remark), (ResponseCode::NO_PERMISSION, from_5_3));
    } else {
        assert_eq!(code, ResponseCode::SYSTEM_ERROR);
        let start = format!("org.apache.rocketmq.acl.common.AclException: {up_to_5_0}");
        assert!(remark.starts_with(&start), "{remark}");
    }
}
