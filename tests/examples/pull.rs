//! `pull`: what it reads, where it stops, and how it fails.

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::compress::Compression;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::message::{Batch, Message, Records, StoredMessage, SysFlags};
use rocketmq_wire::protocol::Received;
use rocketmq_wire::protocol::pull::{Pull, PullFlags, PullReplyHeader};
use support::programs::example;

use crate::mocks::{bare, dead, name_server, route, run, server};

fn pull(list: &str, topic: &str) -> (i32, String, String) {
    run(example("pull").args(["--namesrv", list, "--topic", topic, "--retry", "1"]))
}

/// A name server with a broker behind it, which answers each pull by its queue and offset.
fn cluster(queues: u32, answer: fn(&Received<Pull>, i32, i64) -> Frame) -> String {
    let broker = server(move |request| {
        let pull = Received::<Pull>::read(request).unwrap();
        assert!(!pull.header.flags.contains(PullFlags::COMMIT_OFFSET));
        answer(&pull, pull.header.queue_id, pull.header.offset)
    });
    name_server(&broker, queues)
}

fn message(offset: i64, body: &[u8]) -> StoredMessage<'static> {
    let mut message = StoredMessage::new("orders");
    message.queue_offset = offset;
    message.set_plain_body(body.to_vec()).unwrap();
    message
}

fn header(next: i64, end: i64) -> PullReplyHeader {
    let mut header = PullReplyHeader::new(next);
    header.max_offset = end;
    header
}

fn found(pull: &Received<Pull>, end: i64, messages: &[StoredMessage]) -> Frame {
    let next = messages.last().unwrap().queue_offset + 1;
    pull.answer(&header(next, end), &Records::new(messages).unwrap()).unwrap()
}

fn none(pull: &Received<Pull>, code: ResponseCode, next: i64, end: i64) -> Frame {
    pull.answer_with(code, &header(next, end), &Records::default()).unwrap()
}

#[test]
fn reads_every_queue_from_its_start_to_where_it_ended() {
    let list = cluster(3, |pull, queue, offset| match (queue, offset) {
        // This one grows as fast as it is read.
        (0, _) => found(pull, offset + 2, &[message(offset, b"busy")]),
        (1, _) => none(pull, ResponseCode::PULL_NOT_FOUND, 0, 0),
        (_, 0) => none(pull, ResponseCode::PULL_OFFSET_MOVED, 7, 8),
        _ => {
            let mut tagged = message(offset, b"two\nlines\x1b");
            tagged.properties.set("TAGS", "paid").unwrap();
            found(pull, 8, &[tagged])
        }
    });
    let lines = "\
broker-a\t0\t0\t-\tbusy
broker-a\t0\t1\t-\tbusy
broker-a\t2\t7\tpaid\ttwo\\nlines\\u{1b}
received 3
";
    assert_eq!(pull(&list, "orders"), (0, lines.into(), String::new()));
    assert_eq!(pull(&list.replace("127.0.0.1", "localhost"), "orders").1, lines);
}

#[test]
fn prints_each_message_of_an_inner_batch() {
    let list = cluster(1, |pull, _, _| {
        let mut tagged = Message::new(b"two");
        tagged.properties.set_tags("paid").unwrap();
        let mut record = message(0, Batch::new([&Message::new(b"one"), &tagged]).unwrap().as_ref());
        record.sys_flags = SysFlags(0xC0);
        found(pull, 3, &[record, message(2, b"three")])
    });
    let lines = "broker-a\t0\t0\t-\tone\nbroker-a\t0\t1\tpaid\ttwo\nbroker-a\t0\t2\t-\tthree\nreceived 3\n";
    assert_eq!(pull(&list, "orders"), (0, lines.into(), String::new()));
}

#[test]
fn reads_the_largest_body() {
    let list = cluster(1, |pull, _, _| found(pull, 1, &[message(0, &vec![b'x'; 4 << 20])]));
    let lines = format!("broker-a\t0\t0\t-\t{}… (4194304 bytes)\nreceived 1\n", "x".repeat(60));
    assert_eq!(pull(&list, "orders"), (0, lines, String::new()));
}

#[test]
fn prints_the_logical_offset_in_a_static_topic() {
    let list = cluster(1, |pull, _, _| {
        let mut header = header(101, 101);
        header.offset_delta = Some(100);
        pull.answer(&header, &Records::new(&[message(0, b"moved")]).unwrap()).unwrap()
    });
    assert_eq!(pull(&list, "orders").1, "broker-a\t0\t100\t-\tmoved\nreceived 1\n");
}

#[test]
fn what_cannot_be_read_is_reported_and_the_rest_is_printed() {
    let list = cluster(3, |pull, queue, offset| match queue {
        0 => bare(pull.frame, ResponseCode::NO_PERMISSION),
        1 => none(pull, ResponseCode::PULL_RETRY_IMMEDIATELY, offset, 5),
        _ => {
            let mut garbled = message(0, b"no zlib");
            garbled.sys_flags = garbled.sys_flags.with_compression(Some(Compression::Zlib));
            found(pull, 2, &[garbled, message(1, b"fine")])
        }
    });
    let (status, printed, errors) = pull(&list, "orders");
    assert_eq!((status, &*printed), (1, "broker-a\t2\t1\t-\tfine\nreceived 1\n"));
    let places = Vec::from_iter(errors.lines().map(|line| line.split(": ").nth(1).unwrap()));
    assert_eq!(places, ["queue 0 of broker-a", "queue 1 of broker-a", "queue 2 of broker-a"], "{errors}");
}

#[test]
fn fails_without_a_name_server_a_topic_or_a_broker() {
    let list = name_server(&dead(), 1);
    for (list, topic, last, complaint) in [
        (&dead(), "orders", "", "pull: orders: no name server is reachable"),
        (&list, "missing", "", "pull: missing: no such topic"),
        (&list, "orders", "received 0\n", "cannot connect"),
    ] {
        let (status, printed, errors) = pull(list, topic);
        assert!(status == 1 && printed == last && errors.contains(complaint), "{status}: {printed}{errors}");
    }
}

#[test]
fn tries_again_where_the_route_has_moved_to() {
    let new = server(|request| found(&Received::read(request).unwrap(), 1, &[message(0, b"there")]));
    let deposed = server(|request| bare(request, ResponseCode::SERVICE_NOT_AVAILABLE));
    let masters = std::sync::Mutex::new(vec![new.clone(), deposed, dead()]);
    let list =
        server(move |request| route(request, &masters.lock().unwrap().pop().unwrap_or(new.clone()), 1));
    let (status, printed, errors) = run(example("pull").args(["--namesrv", &list, "--topic", "orders"]));
    assert_eq!((status, &*printed), (0, "broker-a\t0\t0\t-\tthere\nreceived 1\n"));
    assert!(errors.lines().count() == 1 && errors.ends_with("trying again\n"), "{errors}");
}
