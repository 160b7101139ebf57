//! Requests from peers, and connections that peers have opened.

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Flags;
use rocketmq_wire::machine::Networked;
use rocketmq_wire::transport::{CloseReason, Event, FailureKind, Refused};

use crate::fixtures::*;
use crate::rig::{Host, reply};

#[test]
fn a_request_from_the_server_is_no_reply_though_it_has_the_same_opaque() {
    let mut rig = pool();
    let id = rig.ask("a", 1000);
    let (conn, frame) = (rig.conn("a"), request(rig.sent[0].frame.opaque(), Flags::REQUEST));
    rig.receive(conn, frame.as_bytes());
    rig.run_to(1000);
    assert_eq!(rig.inbound(), [(conn, frame)]);
    assert_eq!(rig.end_of(id), (1000, timed_out(true)));
}

#[test]
fn an_accepted_connection_is_served_until_it_is_idle() {
    let mut rig = pool();
    let conn = rig.accept("client");
    let (asked, told) = (request(7, Flags::REQUEST), request(8, Flags::ONEWAY));
    rig.receive(conn, &[&asked.as_bytes()[..], told.as_bytes()].concat());
    rig.run_to(50);
    let answer = reply(&asked, OK);
    assert_eq!(rig.input(|pool, now| pool.reply(now, conn, &asked)), Err(Refused::WrongDirection));
    assert_eq!(rig.input(|pool, now| pool.reply(now, conn, &answer)), Ok(()));
    rig.run_to(200_000);
    assert_eq!(rig.input(|pool, now| pool.reply(now, conn, &answer)), Err(Refused::Closed));

    assert_eq!(rig.inbound(), [(conn, asked), (conn, told)]);
    assert_eq!((rig.sends(), &rig.sent[0].frame), (vec![(50, "client")], &answer));
    assert_eq!(rig.closes(), [(120_050, CloseReason::Idle)]);
}

#[test]
fn requests_that_came_before_a_close_are_reported_before_it() {
    let mut rig = pool();
    let (conn, frame) = (rig.accept("client"), request(1, Flags::ONEWAY));
    rig.input(|pool, now| {
        assert_eq!(pool.handle_bytes(now, conn, frame.as_bytes()), frame.as_bytes().len());
        pool.handle_closed(now, conn, "done");
    });
    assert!(matches!(rig.events[..], [(_, Event::Request { .. }), (_, Event::Closed { .. })]));
}

#[test]
fn a_server_calls_its_client_over_the_connection_that_is_there() {
    let mut rig = pool();
    rig.script("client", Host::healthy(5));
    let conn = rig.accept("client");
    let id = rig.input(|pool, now| pool.request(now, conn, change(), ms(1000))).unwrap().id();
    rig.run_to(10);
    rig.reset(conn);
    assert_eq!(rig.end_of(id), (5, Ok(OK)));
    assert_eq!(rig.input(|pool, now| pool.oneway(now, conn, change(), ms(1000))), Err(Refused::Closed));
}

#[test]
fn an_accepted_connection_is_not_the_way_to_its_address() {
    let mut rig = pool();
    let accepted = rig.accept("a");
    rig.ask("a", 1000);
    assert_ne!(rig.sent[0].conn, accepted);
}

#[test]
fn go_away_from_a_client_opens_no_connection_to_it() {
    let mut rig = pool();
    rig.script("client", Host::says(ResponseCode::GO_AWAY, 5));
    let conn = rig.accept("client");
    let id = rig.input(|pool, now| pool.request(now, conn, change(), ms(1000))).unwrap().id();
    rig.run_to(2000);
    assert_eq!(rig.end_of(id), (5, Err((FailureKind::GoingAway, false))));
    assert_eq!(rig.links.len(), 1);
}
