//! Peers that are odd or misbehave, and the end of the server.

use rocketmq_wire::frame::{Encoding, Flags, Format};
use rocketmq_wire::machine::Networked;
use rocketmq_wire::namesrv::{Config, Event, registry};
use rocketmq_wire::transport;

use super::peers::*;
use crate::rig::{Host, address};

fn raw(header: &str) -> Vec<u8> {
    let length = header.len() as u32;
    [&(length + 4).to_be_bytes(), &length.to_be_bytes(), header.as_bytes()].concat()
}

#[test]
fn rubbish_costs_a_peer_its_own_connection() {
    for rubbish in [b"GET / HTTP/1.1\r\n\r\n".to_vec(), raw("{"), vec![0; 8]] {
        let mut server = server();
        server.ok(A0.joins());
        server.ok(B0.joins());
        server.receive(server.conn("b0"), &rubbish);
        assert_eq!(server.spans("b0"), [(0, Some(0))]);
        assert_eq!(server.shown(lookup("T").over("a0")), ["a 0=a0 6"]);
    }
}

#[test]
fn any_language_is_served_and_the_reply_has_the_servers_version() {
    for language in ["", r#","language":"ZIG""#, r#","language":12"#, r#","language":99"#] {
        let mut server = server();
        let conn = server.join("tool");
        server.receive(conn, &raw(&format!(r#"{{"code":106,"opaque":7,"version":1{language}}}"#)));
        let reply = &server.sent[0].frame;
        assert_eq!((reply.code(), reply.opaque(), reply.version()), (0, 7, lookup("T").frame().version()));
    }
}

#[test]
fn a_reply_has_the_encoding_of_its_request_and_a_oneway_request_has_none() {
    let (mut server, mut oneway, mut binary) = (server(), A0.joins(), lookup("T"));
    oneway.envelope.flags = Flags::ONEWAY;
    binary.envelope.format = Format::default().encoding(Encoding::Binary);
    assert_eq!(server.offer(oneway), None);
    assert_eq!(server.ok(binary).encoding(), Encoding::Binary);
}

#[test]
fn the_counters_are_those_of_its_connections() {
    let mut server = server();
    server.ok(A0.joins());
    server.ok(lookup("T"));
    let stats = server.machine.stats();
    assert_eq!((stats.connections, stats.inbound, stats.requests), (2, 2, 0));
}

#[test]
fn a_request_without_its_fields_is_refused() {
    for code in [100, 101, 102, 103, 104, 105, 205, 216, 217, 219, 224, 322, 327, 901, 904] {
        assert_eq!(server().code(ask(code, &[])), 1, "{code}");
    }
}

#[test]
fn a_reply_that_is_too_large_becomes_an_error() {
    let mut server = server_with(registry::Config::default().format(Format::default().max_frame_len(1000)));
    server.ok(A0.registers(topics(1, &["T", &"U".repeat(1000)])));
    assert_eq!(server.code(ask(206, &[])), 1);
}

#[test]
fn a_peer_that_does_not_read_holds_up_no_one_and_is_served_when_it_does() {
    let config = Config::default().transport(transport::Config::default().max_backlog(1000));
    let mut server = start(config, Default::default());
    server.script("deaf", Host::Clogged);
    let deaf = server.join("deaf");
    server.receive(deaf, &lookup("T").frame().as_bytes().repeat(500));
    let (answered, unread) =
        (server.sent.len(), server.sent.iter().map(|sent| sent.frame.as_bytes().len()).sum());
    assert!(unread < 1500 && !server.machine.wants_read(deaf), "{unread}");
    server.ok(A0.joins());

    server.script("deaf", Host::Silent);
    server.input(|server, now| server.handle_written(now, deaf, unread));
    assert_eq!(server.sent[answered..].iter().filter(|sent| sent.conn == deaf).count(), 500 - answered);
}

#[test]
fn a_shutdown_closes_everything_and_takes_no_one_in() {
    let mut server = server();
    server.ok(A0.joins());
    server.input(|server, now| server.shutdown(now));
    server.input(|server, now| server.shutdown(now));
    assert_eq!(server.spans("a0"), [(0, Some(0))]);
    assert_eq!(server.events.iter().filter(|(_, event)| matches!(event, Event::Stopped)).count(), 1);
    assert!(server.input(|server, now| server.accept(now, address("late"))).is_err());
    assert_eq!(server.settle(), None);
}
