//! `produce`: what it sends, what it counts, and how it fails.

use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::send::SendReplyHeader;
use support::programs::example;
use support::wait::wait_until;

use crate::mocks::{accept, converse, dead, listen, name_server, run, server};
use crate::servers::Servers;

fn produce(list: &str, topic: &str, options: &[&str]) -> (i32, String, String) {
    run(example("produce").args(["--namesrv", list, "--topic", topic]).args(options))
}

fn all_sent(count: u32) -> (i32, String, String) {
    (0, format!("sent {count} failed 0\n"), String::new())
}

/// The number at the start of a message that is not compressed.
fn number(request: &Frame) -> Option<u32> {
    str::from_utf8(request.body()).ok()?.trim_end_matches('.').parse().ok()
}

/// The plain bodies in a queue.
fn stored(servers: &Servers, queue: i32) -> Vec<Vec<u8>> {
    servers.with(move |broker| {
        let messages = broker.storage().messages("orders", queue);
        messages.iter().map(|message| message.plain_body().unwrap().into_owned()).collect()
    })
}

#[test]
fn sends_each_number_once_to_the_queues_in_turn() {
    let servers = Servers::start(4);
    assert_eq!(produce(&servers.list, "orders", &["--count", "1000"]), all_sent(1000));

    // The first turn is any queue's.
    let mut queues = Vec::from_iter((0..4).map(|queue| stored(&servers, queue)));
    let first = queues.iter().position(|bodies| bodies[0].starts_with(b"0.")).unwrap();
    queues.rotate_left(first);
    for (turn, bodies) in queues.into_iter().enumerate() {
        assert_eq!(
            bodies,
            Vec::from_iter((turn..1000).step_by(4).map(|n| format!("{n:.<128}").into_bytes()))
        );
    }
}

#[test]
fn sends_the_largest_body() {
    let servers = Servers::start(1);
    assert_eq!(produce(&servers.list, "orders", &["--count", "1", "--size", "4194304"]), all_sent(1));
    assert!(stored(&servers, 0) == [[&b"0"[..], &vec![b'.'; (4 << 20) - 1]].concat()]);
}

#[test]
fn does_not_wait_for_each_reply() {
    let broker = listen(|stream| {
        let mut held = Vec::new();
        converse(stream, |request| {
            let Some(1..) = number(request) else { return vec![accept(request)] };
            held.insert(0, accept(request));
            if held.len() == 64 { std::mem::take(&mut held) } else { Vec::new() }
        })
    });
    assert_eq!(produce(&name_server(&broker, 4), "orders", &["--count", "129"]), all_sent(129));
}

#[test]
fn a_name_server_can_be_given_by_name() {
    let list = Servers::start(4).list.replace("127.0.0.1", "localhost");
    assert_eq!(produce(&list, "orders", &["--count", "3"]), all_sent(3));
}

#[test]
fn counts_refusals_as_failed_and_unsafe_storing_as_sent_and_says_each_once() {
    let broker = server(|request| {
        let reply = |code| Envelope::reply(request, code);
        match number(request).map(|n| n % 5) {
            Some(0) => {
                reply(ResponseCode::MESSAGE_ILLEGAL).remark("not this one").to_frame(&(), b"").unwrap()
            }
            Some(1) => {
                reply(ResponseCode::FLUSH_DISK_TIMEOUT).to_frame(&SendReplyHeader::new("7F"), b"").unwrap()
            }
            _ => accept(request),
        }
    });
    let (status, printed, errors) = produce(&name_server(&broker, 4), "orders", &["--count", "50"]);
    assert_eq!((status, &*printed, errors.lines().count()), (1, "sent 40 failed 10\n", 2), "{errors}");
    assert!(errors.contains("not this one") && errors.contains("NotFlushed"), "{errors}");
}

#[test]
fn all_fail_without_a_name_server_a_topic_or_a_broker() {
    for (list, topic, complaint) in [
        (dead(), "orders", "no name server is reachable"),
        (name_server(&dead(), 4), "missing", "missing: no such topic"),
        (name_server(&dead(), 0), "orders", "no queue"),
        (name_server(&dead(), 4), "orders", "cannot connect"),
        (Servers::start(4).list, "no spaces", "the topic \"no spaces\""),
    ] {
        let (status, printed, errors) = produce(&list, topic, &["--count", "200"]);
        assert_eq!((status, &*printed), (1, "sent 0 failed 200\n"), "{errors}");
        assert!(errors.contains(complaint) && errors.lines().count() == 1, "{errors}");
    }
}

#[test]
fn nothing_to_send_needs_no_server() {
    assert_eq!(produce(&dead(), "orders", &["--count", "0"]), all_sent(0));
}

#[test]
fn bad_options_are_usage_errors() {
    for option in ["--size=0", "--size=4194305", "--in-flight=0", "--in-flight=many"] {
        let (status, printed, errors) = produce(&dead(), "orders", &["--count", "1", option]);
        assert!(status == 2 && printed.is_empty() && errors.contains("invalid value"), "{option}: {errors}");
    }
    let (status, _, errors) = run(example("produce").args(["--topic", "orders", "--count", "1"]));
    assert!(status == 2 && errors.contains("--namesrv"), "{errors}");
}

fn produce_lines(servers: &Servers, input: &[u8], options: &[&str]) -> (i32, String, String) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    run(example("produce").args(["-n", &servers.list, "-t", "orders", "--stdin"]).args(options).stdin(file))
}

#[test]
fn lines_are_the_same_however_they_were_saved() {
    let servers = Servers::start(1);
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        Vec::from_iter("\u{feff}café\r\n b \r\n".encode_utf16().flat_map(to_bytes))
    };
    let texts = ["café\n b \n", "café\n b ", "\u{feff}café\r\n\r\n b \r\n", "\ncafé\r b \r"].map(Vec::from);
    for input in texts.into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        assert_eq!(produce_lines(&servers, &input, &[]), all_sent(2));
    }
    assert_eq!(produce_lines(&servers, b"", &[]), all_sent(0));
    assert_eq!(produce_lines(&servers, b"caf\xe9\n", &[]), all_sent(1));
    let mut expected = ["café".as_bytes(), b" b "].repeat(6);
    expected.push(b"caf\xe9");
    assert_eq!(stored(&servers, 0), expected);
}

#[test]
fn a_bad_line_is_named_and_the_others_are_sent() {
    let servers = Servers::start(1);
    let input = [&b"one\r\n\r\nt\0w\0o\0\r\n"[..], &vec![b'x'; (4 << 20) + 1], b"\nfive"].concat();
    let (status, out, errors) = produce_lines(&servers, &input, &[]);
    assert_eq!((status, &*out), (1, "sent 2 failed 2\n"));
    assert!(errors.contains("line 3: it holds a NUL") && errors.contains("line 4: it is longer"), "{errors}");
    assert_eq!(stored(&servers, 0), [&b"one"[..], b"five"]);
}

#[test]
fn a_line_is_sent_while_the_pipe_stays_open() {
    let servers = Servers::start(1);
    let mut command = example("produce");
    command.args(["-n", &servers.list, "-t", "orders", "--stdin", "--linger", "0.05"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    for count in 1..=2 {
        child.stdin.as_ref().unwrap().write_all(b"line\n").unwrap();
        wait_until("the line", Duration::from_secs(30), || stored(&servers, 0).len() == count);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_options_reach_the_broker() {
    let servers = Servers::start(1);
    let options = ["--count", "2000", "--tags", "paid", "--keys", "a b", "--linger", "1"];
    assert_eq!(produce(&servers.list, "orders", &options), all_sent(2000));
    assert_eq!(produce(&servers.list, "orders", &["--count", "3", "--delay", "600"]), all_sent(3));
    servers.with(|broker| {
        let messages = broker.storage().messages("orders", 0);
        let is_marked = |it: &&StoredMessage<'_>| {
            it.properties.tags() == Some("paid") && it.properties.keys() == Some("a b")
        };
        assert_eq!((messages.iter().filter(is_marked).count(), broker.storage().delayed()), (2000, 3));
        assert!(broker.requests(RequestCode::SEND_BATCH_MESSAGE) < 30);
    });
}

#[test]
#[cfg(feature = "consumer")]
fn produce_pull_and_consume_meet_in_a_namespace() {
    let servers = Servers::start(1);
    assert_eq!(produce_lines(&servers, b"hello\n", &["--namespace", "blue"]), all_sent(1));
    assert!(stored(&servers, 0).is_empty());
    let common = ["-n", &servers.list, "-t", "orders", "--namespace", "blue"];
    assert!(run(example("pull").args(common)).1.ends_with("hello\nreceived 1\n"));
    let (_, out, _) =
        run(example("consume").args(common).args(["-g", "billing", "--from", "first", "-c", "1"]));
    assert!(out.starts_with("orders\t") && out.ends_with("hello\n"), "{out}");
    assert!(servers.with(|broker| broker.storage().topic("%RETRY%blue%billing").is_some()));
}

#[test]
#[cfg(feature = "acl")]
fn credentials_come_from_the_environment() {
    let broker = server(|request| match rocketmq_wire::acl::verify(request, "secret") {
        Ok(()) if request.field("SecurityToken").as_deref() == Some("token") => accept(request),
        _ => crate::mocks::bare(request, ResponseCode::NO_PERMISSION),
    });
    let list = name_server(&broker, 1);
    let with_secret = |secret| {
        let variables = [
            ("ROCKETMQ_ACCESS_KEY", "me"),
            ("ROCKETMQ_SECRET_KEY", secret),
            ("ROCKETMQ_SECURITY_TOKEN", "token"),
        ];
        run(example("produce").args(["-n", &list, "-t", "orders", "-c", "1"]).envs(variables))
    };
    assert_eq!(with_secret("secret\r\n"), all_sent(1));
    assert!(with_secret("wrong").2.contains("refuses the credentials"));
    assert!(with_secret("").2.contains("ROCKETMQ_ACCESS_KEY needs ROCKETMQ_SECRET_KEY"));
}
