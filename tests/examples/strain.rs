//! `namesrv` under strain: busy, short of memory or descriptors, and at its caps.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use rocketmq_wire::frame::Frame;
use support::programs::{Running, example};

use crate::mocks::run;
use crate::peer::{
    PROXY_HEADERS, connect, exchange, lookup, receive, registration, request, stall_in_large_frames,
};
use crate::process::{TWO_GIB, limited, peak_mib, signal, start_server, status, wait_until};

const NO_SUCH_TOPIC: i32 = 17;

fn start(options: &[&str]) -> (Running, String) {
    start_server(example("namesrv").args(options))
}

/// A server whose list of topics is slow to make, while the connection of its broker is kept.
fn start_with_many_topics() -> (Running, String, TcpStream) {
    let (server, address) = start(&[]);
    let broker = connect(&address);
    assert_eq!(code(&broker, &registration("large", "large:1", 10_000)), Some(0));
    (server, address, broker)
}

fn topic_lists(count: usize) -> Vec<u8> {
    request(206, &[], b"").as_bytes().repeat(count)
}

fn code(stream: &TcpStream, request: &Frame) -> Option<i32> {
    exchange(stream, request).map(|reply| reply.code())
}

fn put(value: &str) -> Frame {
    request(100, &[("namespace", "n"), ("key", "k"), ("value", value)], b"")
}

#[test]
fn a_busy_server_takes_a_new_peer_and_a_signal_long_before_its_work_is_done() {
    // The server queues all of these at once, so it is never idle before the last.
    const PEERS: usize = 50;
    const LISTS: usize = 60;
    let (mut server, address, _broker) = start_with_many_topics();
    let peers = Vec::from_iter((0..PEERS).map(|_| connect(&address)));
    freeze(&server);
    for mut peer in &peers {
        peer.write_all(&topic_lists(LISTS)).unwrap();
    }
    signal(server.id(), "CONT");

    let answered = AtomicUsize::new(0);
    thread::scope(|scope| {
        for peer in &peers {
            scope.spawn(|| {
                while receive(peer).is_some() {
                    answered.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
        wait_until("the first list", || answered.load(Ordering::Relaxed) > 0);
        assert_eq!(code(&connect(&address), &lookup("topic-0")), Some(0));
        assert_eq!(server.interrupt(), Some(0));
    });
    let answered = answered.into_inner();
    assert!(answered < PEERS * LISTS / 2, "{answered} lists came first");
}

#[test]
fn peers_that_have_pipelined_and_gone_get_only_a_few_turns() {
    let (server, address, _broker) = start_with_many_topics();
    let mut witness = connect(&address);
    // A broker is listed for as long as the server takes its connection for open.
    let peers = Vec::from_iter((0..20).map(|number| {
        let peer = connect(&address);
        assert_eq!(
            code(&peer, &registration(&format!("gone-{number}"), &format!("gone-{number}:1"), 0)),
            Some(0)
        );
        peer
    }));
    let cluster = request(106, &[], b"");
    let gone_in = |reply: Frame| str::from_utf8(reply.body()).unwrap().matches(":1\"").count() - 1;
    assert_eq!(gone_in(exchange(&witness, &cluster).unwrap()), 20);

    freeze(&server);
    for mut peer in peers {
        peer.write_all(&topic_lists(200)).unwrap();
    }
    // The witness has one turn in each round, the first, so its replies count the rounds.
    witness.write_all(&cluster.as_bytes().repeat(10)).unwrap();
    signal(server.id(), "CONT");
    let listed = Vec::from_iter((0..10).map(|_| gone_in(receive(&witness).unwrap())));
    assert!(listed[0] == 20 && listed[9] == 0, "{listed:?}");
}

/// What is sent from now on is all there when the server next looks.
fn freeze(server: &Running) {
    signal(server.id(), "STOP");
    wait_until("the server to stop", || status(server.id(), "State").starts_with('T'));
}

#[test]
fn a_peer_that_has_ended_its_stream_is_answered_by_a_busy_server() {
    let (_server, address, _broker) = start_with_many_topics();
    let mut peer = connect(&address);
    peer.write_all(&[&topic_lists(3)[..], lookup("missing").as_bytes()].concat()).unwrap();
    peer.shutdown(Shutdown::Write).unwrap();
    let codes = Vec::from_iter(std::iter::from_fn(|| receive(&peer)).map(|reply| reply.code()));
    assert_eq!(codes, [0, 0, 0, NO_SUCH_TOPIC]);
}

#[test]
fn unfinished_frames_do_not_exhaust_its_memory() {
    let (server, address) = start_server(&mut limited(TWO_GIB, "namesrv"));
    let early = connect(&address);
    let _stalled = stall_in_large_frames(&address, 120, 9 << 20);
    assert_eq!(code(&early, &lookup("missing")), Some(NO_SUCH_TOPIC));
    assert_eq!(code(&connect(&address), &request(106, &[], &vec![0; 15 << 20])), Some(0));
    assert!(server.errors.next().contains("max_buffered"));
    assert!(peak_mib(server.id()) < 400, "{} MiB", peak_mib(server.id()));
}

#[test]
fn without_descriptors_it_says_so_once_and_recovers() {
    let (server, address) = start_server(&mut limited("-n 32", "namesrv"));
    let mut peers = Vec::from_iter((0..60).map(|_| connect(&address)));
    let line = server.errors.next();
    assert!(line.starts_with("namesrv: cannot accept") && line.contains("Too many open files"), "{line}");
    assert_eq!(code(&peers[0], &lookup("missing")), Some(NO_SUCH_TOPIC));
    // It tries again several times.
    thread::sleep(Duration::from_millis(500));

    let last = peers.pop().unwrap();
    drop(peers);
    assert_eq!(code(&last, &lookup("missing")), Some(NO_SUCH_TOPIC));
    assert_eq!(code(&connect(&address), &lookup("missing")), Some(NO_SUCH_TOPIC));
    assert_eq!(server.errors.unread(), [""; 0]);
}

#[test]
fn a_proxy_header_is_passed_over() {
    let (_server, address) = start(&[]);
    for header in PROXY_HEADERS {
        let mut peer = connect(&address);
        peer.write_all(header).unwrap();
        assert_eq!(code(&peer, &lookup("missing")), Some(NO_SUCH_TOPIC));
    }
}

#[test]
fn max_connections_refuses_with_one_line_until_a_peer_leaves() {
    let (server, address) = start(&["--max-connections", "2"]);
    let mut peers = vec![connect(&address), connect(&address)];
    for _ in 0..3 {
        assert_eq!(code(&connect(&address), &lookup("missing")), None);
    }
    assert!(server.errors.next().contains("max_connections (2)"));
    peers.pop();
    wait_until("room for a peer", || code(&connect(&address), &lookup("missing")).is_some());
    assert_eq!(server.errors.unread(), [""; 0]);
}

#[test]
fn max_frame_len_can_be_lowered_and_raised() {
    let (server, address) = start(&["--max-frame-len", "1000"]);
    assert_eq!(code(&connect(&address), &request(106, &[], &[0; 800])), Some(0));
    assert_eq!(code(&connect(&address), &request(106, &[], &[0; 1000])), None);
    assert!(server.errors.next().contains("limit of 1000"));

    let (_server, address) = start(&["--max-frame-len", "20000000"]);
    let mut frame = request(106, &[], b"").as_bytes().to_vec();
    frame.resize(20_000_000, 0);
    frame[..4].copy_from_slice(&(20_000_000_u32 - 4).to_be_bytes());
    assert_eq!(code(&connect(&address), &Frame::parse(frame).unwrap()), Some(0));
}

#[test]
fn max_buffered_closes_a_stalled_peer() {
    let (server, address) = start(&["--max-buffered", "3000000"]);
    let stalled = stall_in_large_frames(&address, 4, 1 << 20);
    assert!(server.errors.next().contains("max_buffered"));
    assert!(stalled.iter().any(|mut peer| {
        peer.set_nonblocking(true).unwrap();
        !std::io::Read::read(&mut peer, &mut [0]).is_err_and(|it| it.kind() == std::io::ErrorKind::WouldBlock)
    }));
}

#[test]
fn max_backlog_says_how_far_a_peer_that_does_not_read_is_served() {
    for (backlog, last_value) in [("1000000", "x"), ("100000000", "served")] {
        let (_server, address) = start(&["--max-backlog", backlog]);
        let witness = connect(&address);
        assert_eq!(code(&witness, &put(&"x".repeat(1 << 20))), Some(0));
        // These replies are far more than the sockets hold.
        let get = request(101, &[("namespace", "n"), ("key", "k")], b"");
        let mut peer = connect(&address);
        peer.write_all(&[&get.as_bytes().repeat(30)[..], put("served").as_bytes()].concat()).unwrap();
        // Each of these lets the peer have a turn, unless it is held back.
        for _ in 0..40 {
            assert_eq!(code(&witness, &lookup("missing")), Some(NO_SUCH_TOPIC));
        }
        assert!(
            exchange(&witness, &get).unwrap().field("value").unwrap().starts_with(last_value),
            "{backlog}"
        );
    }
}

#[test]
fn the_registrys_caps_refuse_by_name() {
    let (_server, address) = start(&["--max-brokers", "2", "--max-routes", "10", "--max-kv-len", "500"]);
    let peer = connect(&address);
    for (request, refusal) in [
        (registration("a", "a:1", 6), None),
        (registration("b", "b:1", 6), Some("max_routes")),
        (registration("b", "b:1", 4), None),
        (registration("c", "c:1", 0), Some("max_brokers")),
        (put("short"), None),
        (put(&"long".repeat(200)), Some("max_kv_len")),
    ] {
        let reply = exchange(&peer, &request).unwrap();
        assert_eq!(reply.code() == 0, refusal.is_none(), "{reply:?}");
        assert!(refusal.is_none_or(|cap| reply.remark().unwrap().contains(cap)), "{reply:?}");
    }
}

#[test]
fn a_cap_must_be_a_number_above_zero() {
    for cap in ["connections", "frame-len", "backlog", "buffered", "brokers", "routes", "kv-len"] {
        for value in ["0", "-1", "many"] {
            let option = format!("--max-{cap}={value}");
            let (status, _, errors) = run(example("namesrv").args(["--listen", "127.0.0.1:0", &option]));
            assert!(status == 2 && errors.contains("above 0"), "{option}: {errors}");
        }
    }
}
