//! How a name server's work grows with its table, which here has 100 brokers.
//!
//! - `whole-lookup/N`: a request's bytes in and its reply's bytes out, when each broker has N topics of its own.
//! - `remove-among/N`: a broker of 100 topics leaves, when each of the others has N.
//! - `remove-own/N`: a broker of N topics leaves, when each of the others has 10,000. One operation is one topic.

use criterion::{Criterion, criterion_group, criterion_main};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Format, Frame};
use rocketmq_wire::machine::{ConnId, Io, Machine, Networked, Step, Time};
use rocketmq_wire::namesrv::{Config, NameServer};
use rocketmq_wire::protocol::registration::{RegisterBroker, RegisterBrokerBody, RegisterBrokerHeader};
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Call};
use support::bench::scaling;

const BROKERS: usize = 100;
const NOW: Time = Time::ZERO;

fn topic(broker: usize, number: usize) -> String {
    format!("topic-{number}-{broker}")
}

fn registration(broker: usize, topics: usize) -> Frame {
    let header = RegisterBrokerHeader::new(
        "C",
        format!("broker-{broker}"),
        BrokerId::MASTER,
        format!("192.0.2.{broker}:10911"),
    );
    let mut body = RegisterBrokerBody::default();
    body.configs.topics = (0..topics).map(|number| TopicConfig::new(topic(broker, number))).collect();
    Call::<RegisterBroker>::with_body(&header, &body).to_frame(&Format::default()).unwrap()
}

fn connect(server: &mut NameServer) -> ConnId {
    server.accept(NOW, "192.0.2.200:50000".parse().unwrap()).unwrap()
}

/// Polls until the server is idle, and gives what it last wrote.
fn drain(server: &mut NameServer) -> Option<bytes::Bytes> {
    let mut last = None;
    loop {
        match server.poll() {
            Step::Io(Io::Send { conn, bytes }) => server.handle_written(NOW, conn, last.insert(bytes).len()),
            Step::Idle { .. } => return last,
            _ => {}
        }
    }
}

fn ask(server: &mut NameServer, conn: ConnId, request: &Frame) -> bytes::Bytes {
    assert_eq!(server.handle_bytes(NOW, conn, request.as_bytes()), request.as_bytes().len());
    drain(server).unwrap()
}

fn check(reply: bytes::Bytes) {
    assert_eq!(Frame::parse(reply).unwrap().response_code(), Some(ResponseCode::SUCCESS));
}

fn cluster(topics: usize) -> NameServer {
    let mut server = NameServer::new(Config::default(), Default::default(), NOW).unwrap();
    for broker in 0..BROKERS {
        let conn = connect(&mut server);
        check(ask(&mut server, conn, &registration(broker, topics)));
    }
    server
}

fn lookup(c: &mut Criterion) {
    scaling::bench(
        c,
        "whole-lookup",
        &[100, 10_000],
        |_| 20,
        |topics| {
            let mut server = cluster(topics);
            let mut random = fastrand::Rng::with_seed(1);
            let conn = connect(&mut server);
            move |meter| {
                let requests = [(); 20].map(|()| {
                    let header = GetRouteHeader::new(topic(random.usize(..BROKERS), random.usize(..topics)));
                    Call::<GetRoute>::new(&header).to_frame(&Format::default()).unwrap()
                });
                let mut replies = Vec::with_capacity(20);
                meter
                    .count(|| replies.extend(requests.iter().map(|request| ask(&mut server, conn, request))));
                replies.into_iter().for_each(check);
            }
        },
    );
}

fn removal(own: usize, others: usize) -> impl FnMut(&mut scaling::Meter) {
    let mut server = cluster(others);
    let registration = registration(BROKERS, own);
    move |meter| {
        let conn = connect(&mut server);
        check(ask(&mut server, conn, &registration));
        meter.count(|| {
            server.handle_closed(NOW, conn, "gone");
            drain(&mut server);
        });
        assert!(server.registry().route(&topic(BROKERS, 0)).is_none());
    }
}

fn removals(c: &mut Criterion) {
    scaling::bench(c, "remove-among", &[100, 10_000], |_| 1, |others| removal(100, others));
    scaling::bench(c, "remove-own", &[100, 10_000], |own| own as u32, |own| removal(own, 10_000));
}

criterion_group!(benches, lookup, removals);
criterion_main!(benches);
