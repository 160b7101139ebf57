//! A pool among many peers: turns, the cap on all buffers, and what load balancers put in front.

use std::time::Duration;

use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Flags, Format, Frame};
use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
use rocketmq_wire::transport::{CloseReason, Config, Event, Pool, Refused};

use crate::fixtures::*;
use crate::rig::{Host, address, reply};

fn frame(code: i32, flags: Flags, body_len: usize) -> Frame {
    let mut envelope = Envelope::request(RequestCode(code), Format::default());
    envelope.flags = flags;
    envelope.to_frame(&(), &vec![0; body_len]).unwrap()
}

#[test]
fn a_newcomer_is_answered_after_one_request_of_each_busy_peer() {
    let now = Time::ZERO;
    let mut pool = Pool::new(Config::default(), now).unwrap();
    let one = request(1, Flags::REQUEST);
    let mut last = None;
    for count in [64; 20].into_iter().chain([1]) {
        let conn = pool.accept(now, address("peer")).unwrap();
        let bytes = one.as_bytes().repeat(count);
        assert_eq!(pool.handle_bytes(now, conn, &bytes), bytes.len());
        last = Some(conn);
    }
    let mut served = 0;
    loop {
        match pool.poll() {
            Step::Note(Event::Request { conn, frame, .. }) => {
                served += 1;
                pool.reply(now, conn, &reply(&frame, OK)).unwrap();
            }
            Step::Io(Io::Send { conn, .. }) if Some(conn) == last => break,
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(served, 21);
}

#[test]
fn of_a_closed_connections_requests_only_those_with_an_effect_are_reported() {
    let mut rig = pool();
    let conn = rig.accept("peer");
    // A list of topics, the same oneway, an unregistration, and a vendor's code.
    for (code, flags) in
        [(206, Flags::REQUEST), (206, Flags::ONEWAY), (104, Flags::REQUEST), (9000, Flags::REQUEST)]
    {
        assert_ne!(rig.machine.handle_bytes(Time::ZERO, conn, frame(code, flags, 0).as_bytes()), 0);
    }
    rig.reset(conn);
    let reported =
        Vec::from_iter(rig.inbound().iter().map(|(_, frame)| (frame.code(), frame.flags().is_oneway())));
    assert_eq!(reported, [(206, true), (104, false), (9000, false)]);
}

#[test]
fn past_the_cap_on_all_buffers_the_stalest_large_holder_goes_and_small_requests_are_served() {
    let mut rig = pool_with(Config::default().max_buffered(1_000_000_usize));
    let large = frame(9000, Flags::REQUEST, 400_000);
    let small = rig.accept("small");
    rig.receive(small, &request(1, Flags::REQUEST).as_bytes()[..10]);
    let mut conns = Vec::new();
    for at in 1..=5 {
        rig.run_to(at);
        conns.push(rig.accept("large"));
        rig.receive(rig.conn("large"), &large.as_bytes()[..300_000]);
    }
    assert_eq!(rig.spans("large"), [(1, Some(4)), (2, Some(5)), (3, None), (4, None), (5, None)]);
    assert_eq!(rig.closes(), [(4, CloseReason::Evicted), (5, CloseReason::Evicted)]);
    rig.receive(small, &request(1, Flags::REQUEST).as_bytes()[10..]);
    rig.receive(conns[2], &large.as_bytes()[300_000..]);
    assert_eq!(Vec::from_iter(rig.inbound().iter().map(|(conn, _)| *conn)), [small, conns[2]]);
}

#[test]
fn replies_that_nobody_reads_count_against_that_cap_until_they_are_written() {
    for (host, evicted) in [(Host::Clogged, 3), (Host::Silent, 0)] {
        let mut rig = pool_with(Config::default().max_buffered(1_000_000_usize));
        rig.script("peer", host);
        for _ in 0..5 {
            let conn = rig.accept("peer");
            rig.input(|pool, now| pool.reply(now, conn, &frame(0, Flags::RESPONSE, 400_000))).unwrap();
        }
        assert_eq!(rig.closes().len(), evicted);
    }
}

#[test]
fn by_default_all_buffers_hold_256_mib() {
    let mut rig = pool();
    let start = [&0x00FF_FFFC_u32.to_be_bytes()[..], &vec![0; (9 << 20) - 4]].concat();
    for _ in 0..30 {
        let conn = rig.accept("peer");
        assert_eq!(rig.input(|pool, now| pool.handle_bytes(now, conn, &start)), start.len());
    }
    assert_eq!(rig.closes().len(), 30 - 256 / 9);
}

#[test]
fn a_proxy_header_before_the_first_frame_is_passed_over_however_it_is_cut() {
    let text = b"PROXY TCP4 192.0.2.9 192.0.2.1 40000 9876\r\n".to_vec();
    let binary =
        [&b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c"[..], &[192, 0, 2, 9, 192, 0, 2, 1, 156, 64, 38, 148]]
            .concat();
    let health_check = b"\r\n\r\n\0\r\nQUIT\n\x20\0\0\0".to_vec();
    for header in [text, b"PROXY UNKNOWN\r\n".to_vec(), binary, health_check] {
        let stream = [&header[..], request(7, Flags::REQUEST).as_bytes()].concat();
        for piece_len in [1, 5, stream.len()] {
            let mut rig = pool();
            let conn = rig.accept("peer");
            for piece in stream.chunks(piece_len) {
                rig.receive(conn, piece);
            }
            assert_eq!((rig.inbound(), rig.closes()), (vec![(conn, request(7, Flags::REQUEST))], vec![]));
        }
    }
}

#[test]
fn a_proxy_header_anywhere_else_or_without_an_end_is_a_bad_frame() {
    let header = b"PROXY UNKNOWN\r\n";
    let later = [request(7, Flags::REQUEST).as_bytes(), &header[..]].concat();
    for stream in [later, header.repeat(2), [&b"PROXY "[..], &[b'x'; 200]].concat()] {
        let mut rig = pool();
        let conn = rig.accept("peer");
        rig.receive(conn, &stream);
        assert!(matches!(rig.closes()[..], [(0, CloseReason::BadFrame(_))]));
    }
}

#[test]
fn a_request_that_is_held_is_no_silence() {
    let mut rig = pool();
    rig.ask("a", 30_000);
    rig.run_to(10_000);
    let quick = rig.ask("a", 50);
    rig.run_to(15_000);
    assert_eq!(rig.end_of(quick), (10_050, timed_out(true)));
    rig.answer(0, OK);
    rig.ask("a", 50);
    assert_eq!(rig.spans("a"), [(0, None)]);
}

#[test]
fn a_connection_that_is_drained_while_it_connects_closes_after_its_last_request() {
    let mut rig = pool();
    rig.script("a", Host::Unreachable);
    let id = rig.ask("a", 3000);
    rig.input(|pool, now| pool.drain(now, &address("a")));
    rig.script("a", Host::healthy(5));
    let conn = rig.conn("a");
    rig.input(|pool, now| pool.handle_connected(now, conn));
    assert_eq!(rig.machine.connection_to(&address("a")), None);
    rig.run_to(100);
    assert_eq!((rig.end_of(id), rig.spans("a")), ((5, Ok(OK)), vec![(0, Some(5))]));
}

#[test]
fn a_reply_over_the_size_limit_is_refused() {
    let mut rig = pool_with(Config::default().format(Format::default().max_frame_len(1000)));
    let conn = rig.accept("peer");
    let refusal = rig.input(|pool, now| pool.reply(now, conn, &frame(0, Flags::RESPONSE, 1000)));
    assert!(matches!(refusal, Err(Refused::Encode(_))), "{refusal:?}");
    assert!(rig.sent.is_empty());
}

#[test]
fn a_name_server_says_so_if_its_reply_is_over_the_transports_limit() {
    use rocketmq_wire::namesrv::{self, NameServer, registry::KvStore};

    let mut store = KvStore::default();
    store.put("n", "k", "v".repeat(2000));
    let transport =
        Config::default().format(Format::default().max_frame_len(1000)).idle_timeout(Duration::MAX);
    let mut rig = crate::rig::Rig::new(
        NameServer::new(namesrv::Config::default().transport(transport), store, Time::ZERO).unwrap(),
    );
    let conn = rig.machine.accept(Time::ZERO, address("peer")).unwrap();
    rig.adopt(conn, "peer");
    let list = Envelope::request(RequestCode(219), Format::default()).field("namespace", "n");
    rig.receive(conn, list.to_frame(&(), b"").unwrap().as_bytes());
    let answer = &rig.sent[0].frame;
    assert_eq!(answer.response_code(), Some(ResponseCode::SYSTEM_ERROR));
    assert!(answer.remark().unwrap().contains("over the limit of 1000"));
}
