//! A request's way to its one outcome: replies, deadlines, oneway, forwarding and cancelling.

use std::time::Duration;

use rocketmq_wire::code::{Language, RequestCode, ResponseCode, Version};
use rocketmq_wire::frame::{Encoding, Flags, Format};
use rocketmq_wire::machine::{Networked, Time};
use rocketmq_wire::protocol::{Call, Request};
use rocketmq_wire::transport::{CloseReason, Config, Refused};

use crate::fixtures::*;
use crate::rig::{Host, address, reply};

#[test]
fn replies_are_matched_however_the_stream_is_cut() {
    for piece in 1..300 {
        let mut rig = pool();
        let ids = [(); 3].map(|()| rig.ask("a", 1000));
        let replies = [2, 0, 1].map(|n| reply(&rig.sent[n].frame, ResponseCode(n as i32)).as_bytes().clone());
        for bytes in replies.concat().chunks(piece) {
            rig.receive(rig.conn("a"), bytes);
        }
        assert_eq!(ids.map(|id| rig.end_of(id).1), [0, 1, 2].map(|code| Ok(ResponseCode(code))));
    }
}

#[test]
fn replies_on_another_connection_and_late_ones_are_dropped() {
    let mut rig = pool();
    let id = rig.ask("a", 1000);
    rig.tell("b", 1000);
    rig.receive(rig.conn("b"), reply(&rig.sent[0].frame, OK).as_bytes());
    rig.run_to(1001);
    rig.answer(0, OK);
    assert_eq!(rig.end_of(id), (1000, timed_out(true)));
    assert_eq!((rig.machine.stats().stray_replies, rig.closes()), (2, vec![]));
}

#[test]
fn a_reply_that_comes_with_its_deadline_counts() {
    for (delay, outcome) in [(1000, Ok(OK)), (1001, timed_out(true))] {
        let mut rig = pool();
        rig.script("a", Host::healthy(delay));
        let id = rig.ask("a", 1000);
        rig.run_to(2000);
        assert_eq!(rig.end_of(id), (1000, outcome));
    }
}

#[test]
fn a_request_whose_time_went_on_connecting_is_never_sent() {
    let mut rig = pool();
    rig.script("a", Host::Unreachable);
    let ids = [rig.ask("a", 100), rig.tell("a", 100)];
    rig.run_to(200);
    rig.machine.handle_connected(rig.now(), rig.conn("a"));
    rig.run_to(5000);
    assert_eq!(ids.map(|id| rig.end_of(id)), [(100, timed_out(false)), (100, timed_out(false))]);
    assert_eq!(rig.sends(), []);
}

#[test]
fn timeouts_may_be_zero_or_endless() {
    let mut rig = pool();
    let endless = rig.input(|pool, now| pool.request(now, &address("a"), change(), Duration::MAX)).unwrap();
    let zero = rig.ask("a", 0);
    rig.run_to(1_000_000);
    rig.answer(0, OK);
    assert_eq!(rig.end_of(zero), (0, timed_out(false)));
    assert_eq!(rig.end_of(endless.id()), (1_000_000, Ok(OK)));
}

#[test]
fn a_oneway_request_ends_when_its_last_byte_is_written() {
    let mut rig = pool();
    rig.script("a", Host::Clogged);
    let ids = [rig.tell("a", 1000), rig.tell("a", 1000)];
    let (conn, frame) = (rig.conn("a"), rig.sent[0].frame.clone());
    for (at, count) in [(10, frame.as_bytes().len() - 1), (20, 2)] {
        rig.run_to(at);
        rig.input(|pool, now| pool.handle_written(now, conn, count));
    }
    rig.run_to(5000);
    assert!(frame.flags().is_oneway());
    assert_eq!(ids.map(|id| rig.end_of(id)), [(20, Ok(OK)), (1000, timed_out(true))]);
}

#[test]
fn a_oneway_request_reports_a_failed_connect() {
    let mut rig = pool();
    rig.script("a", Host::Dead);
    let id = rig.tell("a", 1000);
    assert_eq!(rig.end_of(id), (0, closed(CloseReason::ConnectFailed("refused".into()), false)));
}

#[test]
fn forwarded_requests_with_one_opaque_get_their_own_replies() {
    let mut rig = pool();
    let frame = request(7, Flags::REQUEST);
    let ids =
        [(); 2].map(|()| rig.input(|pool, now| pool.forward(now, &address("a"), &frame, ms(9))).unwrap());
    rig.answer(1, ResponseCode(11));
    rig.answer(0, ResponseCode(10));

    assert_ne!(rig.sent[0].frame.opaque(), rig.sent[1].frame.opaque());
    assert_eq!(rig.sent[1].frame.with_opaque(7).unwrap(), frame);
    assert_eq!(ids.map(|id| rig.end_of(id).1), [Ok(ResponseCode(10)), Ok(ResponseCode(11))]);
}

#[test]
fn forwarding_goes_by_the_flags() {
    let mut rig = pool();
    let mut forward =
        |flags| rig.input(|pool, now| pool.forward(now, &address("a"), &request(7, flags), ms(9)));
    assert_eq!(forward(Flags::RESPONSE), Err(Refused::WrongDirection));
    let oneway = forward(Flags::ONEWAY).unwrap();
    assert_eq!(rig.end_of(oneway), (0, Ok(OK)));
}

#[test]
fn cancelling_ends_a_request_once_and_holds_back_an_unsent_frame() {
    let mut rig = pool();
    let sent = rig.ask("a", 1000);
    let unsent = rig.machine.request(Time::ZERO, &address("a"), change(), ms(1000)).unwrap().id();
    for id in [unsent, sent, sent] {
        rig.input(|pool, now| pool.cancel(now, id));
    }
    rig.answer(0, OK);
    rig.run_to(5000);
    assert_eq!([rig.end_of(sent), rig.end_of(unsent)], [(0, cancelled(true)), (0, cancelled(false))]);
    assert_eq!(rig.sends(), [(0, "a")]);
}

#[test]
fn requests_go_out_in_the_configured_format() {
    let format = Format::default().encoding(Encoding::Binary).language(Language::OTHER).version(Version(1));
    let mut rig = pool_with(Config::default().format(format));
    rig.ask("a", 1000);
    let frame = &rig.sent[0].frame;
    assert_eq!(frame.encoding(), Encoding::Binary);
    assert_eq!((frame.language(), frame.version()), (Language::OTHER, Version(1)));
}

#[test]
fn a_code_too_wide_for_a_binary_header_goes_out_in_json() {
    enum Pop {}
    impl Request for Pop {
        const CODE: RequestCode = RequestCode::POP_MESSAGE;
        type Header<'a> = ();
        type Body = ();
        type ReplyHeader<'a> = ();
        type ReplyBody = ();
    }
    let mut rig = pool_with(Config::default().format(Format::default().encoding(Encoding::Binary)));
    rig.input(|pool, now| pool.request(now, &address("a"), Call::<Pop>::new(&()), ms(9))).unwrap();
    assert_eq!((rig.sent[0].frame.encoding(), rig.sent[0].frame.code()), (Encoding::Json, 200_050));
}

#[test]
fn the_counters_add_up() {
    let mut rig = pool();
    rig.script("c", Host::Dead);
    for host in ["a", "a", "a", "c"] {
        rig.ask(host, 100);
    }
    rig.answer(0, OK);
    rig.run_to(100);
    let stats = rig.machine.stats();
    assert_eq!([stats.requests, stats.replies, stats.timeouts, stats.failures], [4, 1, 2, 1]);
    assert_eq!(stats.connections, 2);
    assert_eq!(
        stats.bytes_written,
        rig.sent.iter().map(|sent| sent.frame.as_bytes().len() as u64).sum::<u64>()
    );
    assert_eq!(stats.bytes_read, reply(&rig.sent[0].frame, OK).as_bytes().len() as u64);
}
