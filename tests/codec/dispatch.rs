//! From a frame to the enum of all requests, and of all replies.

use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::protocol::{self, AnyReply, AnyRequest, ReadError, Request, Visitor};

use crate::support::{assert_fails_with, framed};

const SEND: &str = r#""a":"g","b":"orders","c":"TBW102","d":"4","e":"1","f":"0","g":"5","h":"0""#;
const PULLED: &str = r#""suggestWhichBrokerId":"0","nextBeginOffset":"7","minOffset":"0","maxOffset":"7""#;

fn frame(code: i32, flag: i32, fields: &str, body: &str) -> Frame {
    let header = format!(r#"{{"code":{code},"flag":{flag},"extFields":{{{fields}}}}}"#);
    Frame::parse(framed(0, header.as_bytes(), body.as_bytes())).unwrap()
}

#[test]
fn the_code_chooses_among_requests_with_the_same_header() {
    let [one, batch] = [310, 320].map(|code| frame(code, 0, SEND, ""));
    assert!(matches!(AnyRequest::read(&one), Ok(AnyRequest::SendMessage(it)) if it.header.topic == "orders"));
    assert!(matches!(AnyRequest::read(&batch), Ok(AnyRequest::SendBatch(it)) if it.header.queue_id == 1));
    assert_eq!(AnyRequest::read(&batch).unwrap().frame(), &batch);
}

#[test]
fn a_body_is_parsed_when_it_is_asked_for() {
    let client_id = |body| match AnyRequest::read(&frame(34, 0, "", body)).unwrap() {
        AnyRequest::Heartbeat(heartbeat) => heartbeat.body().map(|body| body.client_id),
        other => panic!("{other:?}"),
    };
    assert_eq!(client_id(r#"{"clientID":"me"}"#).unwrap(), "me");
    assert_fails_with(client_id("{"), &["bad body"]);
}

#[test]
fn what_is_no_typed_request_says_why() {
    assert_fails_with(AnyRequest::read(&frame(9999, 0, "", "")), &["9999", "no typed form"]);
    assert_fails_with(AnyRequest::read(&frame(13, 0, "", "")), &["QUERY_BROKER_OFFSET", "no typed form"]);
    assert_fails_with(AnyRequest::read(&frame(105, 0, "", "")), &["lacks", "topic"]);
    assert_eq!(AnyRequest::read(&frame(310, 1, SEND, "")).unwrap_err(), ReadError::NotARequest);
}

#[test]
fn the_request_decides_whether_a_reply_is_a_failure() {
    let nothing_new = frame(19, 1, PULLED, "");
    let reply = AnyReply::read(RequestCode::PULL_MESSAGE, &nothing_new).unwrap();
    assert_eq!(reply.frame(), &nothing_new);
    let AnyReply::Pull(pulled) = reply else { panic!("{reply:?}") };
    assert_eq!((pulled.code, pulled.header.next_offset), (ResponseCode::PULL_NOT_FOUND, 7));

    let error = AnyReply::read(RequestCode::SEND_MESSAGE_V2, &nothing_new).unwrap_err();
    assert_eq!(error.code(), Some(ResponseCode::PULL_NOT_FOUND));
}

#[test]
fn what_is_no_typed_reply_says_why() {
    let read = |request, frame| AnyReply::read(RequestCode(request), &frame).map(drop);
    assert_fails_with(read(9999, frame(0, 1, "", "")), &["9999", "no typed form"]);
    assert_fails_with(read(30, frame(0, 1, "", "")), &["lacks", "offset"]);
    assert_eq!(read(11, frame(0, 0, PULLED, "")), Err(ReadError::NotAReply));
}

#[test]
fn a_reply_may_lack_an_optional_body() {
    let user = |body| match AnyReply::read(RequestCode::AUTH_GET_USER, &frame(0, 1, "", body)).unwrap() {
        AnyReply::GetUser(reply) => reply.body().unwrap().map(|user| user.username),
        other => panic!("{other:?}"),
    };
    assert_eq!([user(""), user(r#"{"username":"alice"}"#)], [None, Some("alice".into())]);
}

#[test]
fn each_request_accepts_the_codes_that_are_results() {
    struct Accepted;

    impl Visitor for Accepted {
        type Output = Vec<i32>;

        fn visit<R: Request>(self) -> Vec<i32> {
            (0..4000).filter(|&code| R::accepts(ResponseCode(code))).collect()
        }
    }

    let accepted = |code| protocol::visit(RequestCode(code), Accepted).unwrap();
    for send in [10, 310, 320, 324, 325] {
        assert_eq!(accepted(send), [0, 10, 11, 12]);
    }
    assert_eq!([accepted(11), accepted(361)], [[0, 19, 20, 21]; 2]);
    assert_eq!(accepted(200_050), [0, 19, 209, 210]);
    assert_eq!([accepted(200_052), accepted(12), accepted(1002)], [[0, 19], [0, 22], [0, 2011]]);
    assert_eq!(accepted(200_051), [0]);
}

#[test]
fn a_question_that_creates_its_group_is_not_read_only() {
    struct IsReadOnly;

    impl Visitor for IsReadOnly {
        type Output = bool;

        fn visit<R: Request>(self) -> bool {
            R::READ_ONLY
        }
    }

    for code in [352, 200_052, 200_054, 200_055, 200_077, 200_078] {
        assert_eq!(protocol::visit(RequestCode(code), IsReadOnly), Some(false), "{code}");
    }
    assert_eq!(protocol::visit(RequestCode::GET_ALL_SUBSCRIPTIONGROUP_CONFIG, IsReadOnly), Some(true));
}
