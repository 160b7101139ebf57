//! `route`: what it prints, and how it fails.

use std::io::Write;

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Envelope, Frame};
use support::programs::example;

use crate::mocks::{dead, listen, run, server, silent};

/// broker-b has lost its master, so it can only be read.
const ORDERS: &str = r#"{
    "brokerDatas": [
        {"brokerName": "broker-b", "brokerAddrs": {1: "127.0.0.1:10921"}},
        {"brokerName": "broker-a", "brokerAddrs": {0: "127.0.0.1:10911"}}],
    "queueDatas": [
        {"brokerName": "broker-b", "perm": 6, "readQueueNums": 1, "writeQueueNums": 1},
        {"brokerName": "broker-a", "perm": 6, "readQueueNums": 3, "writeQueueNums": 2}]}"#;
const ORDERS_LINE: &str = concat!(
    r#"{"topic":"orders","publish":[["broker-a",0],["broker-a",1]],"#,
    r#""subscribe":[["broker-a",0],["broker-a",1],["broker-a",2],["broker-b",0]]}"#,
    "\n"
);

fn healthy() -> String {
    server(answer)
}

fn answer(request: &Frame) -> Frame {
    let padded = format!("{ORDERS}{}", " ".repeat(1 << 20));
    let (code, body) = match &*request.field("topic").unwrap() {
        "orders" => (ResponseCode::SUCCESS, ORDERS),
        "large" => (ResponseCode::SUCCESS, &*padded),
        "empty" => (ResponseCode::SUCCESS, "{}"),
        "garbled" => (ResponseCode::SUCCESS, "{"),
        _ => (ResponseCode::TOPIC_NOT_EXIST, ""),
    };
    Envelope::reply(request, code).to_frame(&(), body.as_bytes()).unwrap()
}

fn route(list: &str, arguments: &[&str]) -> (i32, String, String) {
    run(example("route").args(["--namesrv", list]).args(arguments))
}

#[test]
fn prints_a_table() {
    let table = "\
orders: 2 queues to publish to, 4 to subscribe to
  BROKER    MASTER           PUBLISH  SUBSCRIBE
  broker-a  127.0.0.1:10911  0-1      0-2
  broker-b  -                -        0
";
    assert_eq!(route(&healthy(), &["orders"]), (0, table.into(), String::new()));
}

#[test]
fn prints_a_line_of_json_for_each_topic_in_order() {
    let lines = [ORDERS_LINE, "{\"topic\":\"empty\",\"publish\":[],\"subscribe\":[]}\n", ORDERS_LINE];
    assert_eq!(
        route(&healthy(), &["--json", "orders", "empty", "orders"]),
        (0, lines.concat(), String::new())
    );
}

#[test]
fn reads_a_reply_that_takes_many_reads() {
    assert_eq!(route(&healthy(), &["--json", "large"]).1, ORDERS_LINE.replace("orders", "large"));
}

#[test]
fn the_list_comes_from_the_option_or_else_the_environment() {
    let with_variable = |list: String, arguments: &[&str]| {
        run(example("route").env("NAMESRV_ADDR", list).args(["--json", "orders"]).args(arguments)).1
    };
    assert_eq!(with_variable(healthy(), &[]), ORDERS_LINE);
    assert_eq!(with_variable(dead(), &["--namesrv", &healthy()]), ORDERS_LINE);

    let (status, _, errors) = run(example("route").arg("orders"));
    assert!(status == 2 && errors.contains("--namesrv"), "{status}: {errors}");
}

#[test]
fn takes_a_list_as_people_type_it() {
    let list = format!(" {} ; http://{};", dead(), healthy());
    assert_eq!(route(&list, &["--json", "orders"]).1, ORDERS_LINE);
}

#[test]
fn a_comma_in_the_list_is_explained() {
    let list = format!("{},{}", dead(), dead());
    let (status, _, errors) = route(&list, &["orders"]);
    assert!(status == 2 && errors.contains(&list) && errors.contains("';'"), "{status}: {errors}");
}

#[test]
fn one_healthy_server_is_enough() {
    let not_rocketmq = listen(|mut stream| _ = stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n"));
    let list = [dead(), silent(), listen(drop), not_rocketmq, healthy()].join(";");
    // Each run shuffles the list anew.
    for _ in 0..6 {
        assert_eq!(route(&list, &["--json", "orders"]), (0, ORDERS_LINE.into(), String::new()));
    }
}

#[test]
fn a_missing_topic_fails_and_the_others_are_printed() {
    let expected = (1, ORDERS_LINE.into(), "route: missing: no such topic\n".into());
    assert_eq!(route(&healthy(), &["--json", "missing", "orders"]), expected);
}

#[test]
fn a_garbled_route_is_no_missing_topic() {
    let (status, _, errors) = route(&healthy(), &["garbled"]);
    assert!(status == 1 && errors.starts_with("route: garbled: bad body"), "{status}: {errors}");
}

#[test]
fn with_no_server_reachable_it_says_what_became_of_each() {
    let dead = dead();
    let silent = silent();
    let (status, printed, errors) = route(&format!("{dead};{silent}"), &["orders"]);
    assert_eq!((status, &*printed), (1, ""));
    assert!(errors.contains(&format!("{dead}: cannot connect")), "{errors}");
    assert!(errors.contains(&format!("{silent}: no answer in time")), "{errors}");
    assert!(!errors.contains("no such topic"), "{errors}");
}
