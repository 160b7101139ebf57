//! No program prints what could steer a terminal, be it from an argument or from a peer.

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::message::{Records, StoredMessage};
use rocketmq_wire::protocol::Received;
use rocketmq_wire::protocol::pull::{Pull, PullReplyHeader};
use serde_json::{Value, json};
use support::programs::example;

use crate::mocks::{bare, dead, run, server};
use crate::peer::{connect, exchange, lookup, registration};
use crate::process::start_server;

/// C0, DEL, C1, an override, an isolate and a mark of direction, and a line separator. The Chinese must stay.
const NASTY: &str = "a\u{1B}]0x\u{7}\r\u{7F}\u{9B}2J\u{85}\u{202E}\u{2066}\u{61C}\u{2028}主题z";

#[track_caller]
fn assert_escaped(text: &str) {
    assert!(text.chars().all(|it| matches!(it, ' '..='~' | '\n' | '\t' | '主' | '题')), "{text:?}");
    assert!(text.contains("主题z") && text.contains("202e"), "{text:?}");
}

/// It gives every topic one queue on this broker.
fn name_server(name: &'static str, address: String) -> String {
    server(move |request| {
        let body = json!({
            "brokerDatas": [{"brokerName": name, "brokerAddrs": {"0": address}}],
            "queueDatas": [{"brokerName": name, "perm": 6, "readQueueNums": 1, "writeQueueNums": 1}],
        });
        Envelope::reply(request, ResponseCode::SUCCESS).to_frame(&(), body.to_string().as_bytes()).unwrap()
    })
}

fn refuse(request: &Frame) -> Frame {
    Envelope::reply(request, ResponseCode::NO_PERMISSION).remark(NASTY).to_frame(&(), b"").unwrap()
}

#[test]
fn a_route_is_escaped_as_a_table_and_as_json() {
    let list = name_server(NASTY, NASTY.into());
    let table = run(example("route").args(["-n", &list, NASTY])).1;
    assert_escaped(&table);
    assert_eq!(table.matches("主题").count(), 3, "{table}");

    let line = run(example("route").args(["-n", &list, "--json", NASTY])).1;
    assert_escaped(&line);
    let expected = json!({"topic": NASTY, "publish": [[NASTY, 0]], "subscribe": [[NASTY, 0]]});
    assert_eq!(serde_json::from_str::<Value>(&line).unwrap(), expected);
}

#[test]
fn a_message_and_its_brokers_name_are_escaped() {
    let broker = server(|request| {
        let mut message = StoredMessage::new("orders");
        message.set_plain_body(NASTY.as_bytes().to_vec()).unwrap();
        message.properties.set("TAGS", NASTY).unwrap();
        let records = Records::new(&[message]).unwrap();
        Received::<Pull>::read(request).unwrap().answer(&PullReplyHeader::new(1), &records).unwrap()
    });
    let out = run(example("pull").args(["-n", &name_server(NASTY, broker), "-t", "orders"])).1;
    assert_escaped(&out);
    assert_eq!(out.matches("主题").count(), 3, "{out}");
}

#[test]
fn failures_are_escaped() {
    let unknown = server(|request| bare(request, ResponseCode::TOPIC_NOT_EXIST));
    let refusing = server(refuse);
    let refusing_broker = name_server("broker-a", server(refuse));
    let dead_broker = name_server(NASTY, dead());
    let file = format!("/dev/null/{NASTY}");
    let runs: [(&str, &[&str]); 12] = [
        ("route", &["-n", &unknown, NASTY]),
        ("route", &["-n", &refusing, "orders"]),
        ("produce", &["-n", &unknown, "-t", NASTY, "-c", "1"]),
        ("produce", &["-n", &refusing, "-t", "orders", "-c", "1"]),
        ("produce", &["-n", &refusing_broker, "-t", "orders", "-c", "1"]),
        ("pull", &["-n", &unknown, "-t", NASTY]),
        ("pull", &["-n", &refusing, "-t", "orders"]),
        ("pull", &["-n", &refusing_broker, "-t", "orders"]),
        ("pull", &["-n", &dead_broker, "-t", "orders"]),
        ("inspect", &[&file]),
        ("namesrv", &["--listen", "127.0.0.1:0", "--kv", &file]),
        ("namesrv", &["--listen", NASTY]),
    ];
    for (name, arguments) in runs {
        let (status, _, errors) = run(example(name).args(arguments));
        let failures = errors.lines().filter(|line| !line.ends_with("; trying again"));
        assert_eq!((status, failures.count()), (1, 1), "{name}: {errors:?}");
        assert_escaped(&errors);
    }
}

#[test]
fn usage_errors_are_escaped() {
    for name in ["route", "produce", "pull", "namesrv", "proxy", "inspect"] {
        // Colour is what a terminal gets, and with it nothing is stripped.
        let (status, _, errors) = run(example(name).arg(format!("--{NASTY}")).env("CLICOLOR_FORCE", "1"));
        assert_eq!(status, 2, "{name}");
        assert_escaped(&errors);
    }
    assert_escaped(&run(example("route").arg("orders").env("NAMESRV_ADDR", NASTY)).2);
}

#[test]
fn the_logs_of_servers_are_escaped() {
    let (namesrv, address) = start_server(&mut example("namesrv"));
    let broker = connect(&address);
    exchange(&broker, &registration(NASTY, NASTY, 2)).unwrap();
    assert_escaped(&namesrv.errors.next());

    let (proxy, address) = start_server(example("proxy").args(["--namesrv", &address]));
    exchange(&connect(&address), &lookup("topic-0")).unwrap();
    assert_escaped(&proxy.errors.next());
}
