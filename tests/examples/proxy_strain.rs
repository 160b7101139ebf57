//! `proxy` under strain: many peers, large frames, brokers that move, and too few descriptors.

use std::io::Write;
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Envelope, Frame};
use serde_json::{Value, json};
use support::programs::{Running, example};

use crate::mocks::{bare, dead, server, silent};
use crate::peer::{connect, exchange, lookup, receive, request, stall_in_large_frames};
use crate::process::{TWO_GIB, descriptors, limited, peak_mib, start_server, status, wait_until};

/// A server that takes a topic for its own route: `name=address` for each master, with spaces between.
fn name_server() -> String {
    server(|request| {
        let Some(topic) = request.field("topic") else { return bare(request, ResponseCode::SUCCESS) };
        let brokers = topic.split(' ').map(|broker| {
            let (name, address) = broker.split_once('=').unwrap();
            json!({"brokerName": name, "brokerAddrs": {"0": address}})
        });
        let body = json!({"brokerDatas": Vec::from_iter(brokers)}).to_string();
        Envelope::reply(request, ResponseCode::SUCCESS).to_frame(&(), body.as_bytes()).unwrap()
    })
}

fn start(limit: &str, options: &[&str]) -> (Running, String) {
    start_server(limited(limit, "proxy").args(["--namesrv", &name_server()]).args(options))
}

/// The address that the proxy gives for a broker.
fn front(client: &TcpStream, name: &str, address: &str) -> String {
    let reply = exchange(client, &lookup(&format!("{name}={address}"))).unwrap();
    let route: Value = serde_json::from_slice(reply.body()).unwrap();
    route["brokerDatas"][0]["brokerAddrs"]["0"].as_str().unwrap().to_owned()
}

fn ping() -> Frame {
    request(9999, &[], b"")
}

fn is_served(client: &TcpStream) -> bool {
    exchange(client, &ping()).is_some()
}

#[test]
fn many_peers_cost_no_threads_and_are_released() {
    let (proxy, address) = start(TWO_GIB, &[]);
    let before = descriptors(proxy.id());
    let peers = Vec::from_iter((0..492).map(|_| {
        let peer = connect(&address);
        assert!(is_served(&peer));
        peer
    }));
    assert_eq!(status(proxy.id(), "Threads"), "1");
    assert!(peak_mib(proxy.id()) < 40, "{} MiB", peak_mib(proxy.id()));
    drop(peers);
    wait_until("the connections to close", || descriptors(proxy.id()) == before);
}

#[test]
fn max_connections_counts_over_all_ports_and_refuses_with_one_line() {
    let (proxy, address) = start(TWO_GIB, &["--max-connections", "2"]);
    let client = connect(&address);
    let broker = front(&client, "a", &name_server());
    let second = connect(&broker);
    assert!(is_served(&second));
    assert!(!is_served(&connect(&address)) && !is_served(&connect(&broker)));
    assert!(proxy.errors.next().contains("--max-connections"));
    drop(second);
    wait_until("room for a peer", || is_served(&connect(&address)));
    assert_eq!(proxy.errors.unread(), [""; 0]);
}

#[test]
fn a_broker_that_moves_keeps_the_ports_of_its_last_four_addresses() {
    let (proxy, address) = start(TWO_GIB, &[]);
    let client = connect(&address);
    let steady = front(&client, "steady", &name_server());
    let first = connect(&front(&client, "moving", &name_server()));
    assert!(is_served(&first));
    let before = descriptors(proxy.id());

    for number in 1..=300 {
        front(&client, "moving", &format!("127.0.0.2:{number}"));
    }
    let last = front(&client, "moving", &name_server());
    wait_until("the old ports to close", || descriptors(proxy.id()) == before + 3);
    assert!(is_served(&first) && is_served(&connect(&steady)) && is_served(&connect(&last)));
}

#[test]
fn max_brokers_closes_the_port_that_was_named_longest_ago() {
    let (proxy, address) = start(TWO_GIB, &["--max-brokers", "3"]);
    let client = connect(&address);
    let broker = name_server();
    let steady = front(&client, "steady", &broker);
    let before = descriptors(proxy.id());
    for number in 1..=50 {
        front(&client, &format!("broker-{number}"), &format!("127.0.0.2:{number}"));
        assert_eq!(front(&client, "steady", &broker), steady);
    }
    wait_until("the old ports to close", || descriptors(proxy.id()) == before + 2);

    let refusal =
        exchange(&client, &lookup("a=127.0.0.2:1 b=127.0.0.2:2 c=127.0.0.2:3 d=127.0.0.2:4")).unwrap();
    assert!(refusal.code() == 1 && refusal.remark().unwrap().contains("--max-brokers"), "{refusal:?}");
    assert_eq!(front(&client, "steady", &broker), steady);
}

#[test]
fn a_port_closes_once_it_is_neither_named_nor_used() {
    let (proxy, address) = start(TWO_GIB, &["--forget-after", "1"]);
    let client = connect(&address);
    let used = front(&client, "used", &name_server());
    let user = connect(&used);
    assert!(is_served(&user));
    let before = descriptors(proxy.id());
    front(&client, "unused", &dead());
    wait_until("the unused port to close", || descriptors(proxy.id()) == before);
    assert!(is_served(&connect(&used)));
    drop(user);
    wait_until("the other port to close", || descriptors(proxy.id()) == before - 3);
}

#[test]
fn unfinished_frames_do_not_exhaust_its_memory() {
    let (proxy, address) = start(TWO_GIB, &[]);
    let early = connect(&address);
    let _stalled = stall_in_large_frames(&address, 120, 9 << 20);
    assert!(is_served(&early));
    assert!(exchange(&connect(&address), &request(9999, &[], &vec![0; 15 << 20])).is_some());
    assert!(proxy.errors.next().contains("--max-buffered"));
    assert!(peak_mib(proxy.id()) < 400, "{} MiB", peak_mib(proxy.id()));
}

#[test]
fn a_frame_that_has_passed_counts_no_more() {
    let (_proxy, address) = start(TWO_GIB, &["--max-buffered", "5000000"]);
    let peers = Vec::from_iter((0..10).map(|_| connect(&address)));
    for peer in peers.iter().chain(&peers) {
        assert!(exchange(peer, &request(9999, &[], &vec![0; 1 << 20])).is_some());
    }
}

#[test]
fn lookups_that_are_never_answered_count_too() {
    let (proxy, address) =
        start_server(example("proxy").args(["-n", &silent(), "--max-buffered", "1000000"]));
    let mut client = connect(&address);
    for opaque in 0..3000 {
        _ = client.write_all(lookup("orders").with_opaque(opaque).unwrap().as_bytes());
    }
    assert!(receive(&client).is_none());
    assert!(proxy.errors.next().contains("--max-buffered"));
}

#[test]
fn without_descriptors_it_says_so_once_and_recovers() {
    // A client takes two, so with one of these limits the accept fails, and with the other the connect.
    for limit in ["-n 32", "-n 33"] {
        let (proxy, address) = start(limit, &[]);
        let first = connect(&address);
        assert!(is_served(&first));
        let peers = Vec::from_iter((0..60).map(|_| connect(&address)));
        assert!(proxy.errors.next().contains("Too many open files"));
        assert!(is_served(&first));
        // It tries again several times.
        thread::sleep(Duration::from_millis(500));
        drop(peers);
        wait_until("a new peer to be served", || is_served(&connect(&address)));
        // Accepting and connecting have a line each.
        assert!(proxy.errors.unread().len() <= 1);
    }
}
