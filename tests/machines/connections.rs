//! The table of connections: opening, sharing, replacing and closing them.

use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Format};
use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
use rocketmq_wire::transport::CloseReason::*;
use rocketmq_wire::transport::{FailureKind, Refused};

use crate::fixtures::*;
use crate::rig::{Host, address};

#[test]
fn requests_share_one_connection_for_each_address_even_while_it_connects() {
    let mut rig = pool();
    rig.script("a", Host::Unreachable);
    let early = rig.input(|pool, now| pool.connect(now, &address("a"))).unwrap();
    for host in ["a", "b", "a", "b"] {
        rig.ask(host, 1000);
    }
    assert_eq!(rig.machine.connection_to(&address("a")), None);
    rig.run_to(40);
    rig.input(|pool, now| pool.handle_connected(now, early));

    assert_eq!(rig.sends(), [(0, "b"), (0, "b"), (40, "a"), (40, "a")]);
    assert_eq!(rig.links.len(), 2);
    assert_eq!(rig.machine.connection_to(&address("a")), Some(early));
}

#[test]
fn a_connect_that_is_given_up_before_it_is_polled_never_reaches_the_driver() {
    let mut rig = pool();
    rig.input(|pool, now| {
        pool.connect(now, &address("a")).unwrap();
        pool.disconnect(now, &address("a"));
    });
    assert!(rig.links.is_empty());
}

#[test]
fn a_connect_may_take_three_seconds() {
    let mut rig = pool();
    rig.script("a", Host::Unreachable);
    let (hasty, patient) = (rig.ask("a", 1000), rig.ask("a", 9000));
    rig.run_to(10_000);
    assert_eq!(rig.end_of(hasty), (1000, timed_out(false)));
    assert_eq!(rig.end_of(patient), (3000, closed(ConnectTimedOut, false)));
    assert_eq!(rig.spans("a"), [(0, Some(3000))]);
}

#[test]
fn a_refusal_fails_at_once_with_its_cause_and_the_next_request_connects_anew() {
    let mut rig = pool();
    rig.script("a", Host::Dead);
    let first = rig.ask("a", 1000);
    rig.script("a", Host::healthy(5));
    let second = rig.ask("a", 1000);
    rig.run_to(2000);
    assert_eq!(rig.end_of(first), (0, closed(ConnectFailed("refused".into()), false)));
    assert_eq!(rig.end_of(second), (5, Ok(OK)));
}

#[test]
fn a_close_by_the_peer_fails_its_requests_at_once_and_no_others() {
    let mut rig = pool();
    let [first, second, other] = ["a", "a", "b"].map(|host| rig.ask(host, 1000));
    rig.run_to(10);
    rig.reset(rig.conn("a"));
    rig.run_to(2000);
    for id in [first, second] {
        assert_eq!(rig.end_of(id), (10, closed(Lost("reset".into()), true)));
    }
    assert_eq!(rig.end_of(other), (1000, timed_out(true)));
}

#[test]
fn facts_about_an_old_connection_do_not_touch_its_successor() {
    let mut rig = pool();
    let first = rig.ask("a", 1000);
    let old = rig.conn("a");
    rig.input(|pool, now| pool.close(now, old));
    let second = rig.ask("a", 1000);
    rig.input(|pool, now| {
        pool.handle_connected(now, old);
        pool.handle_written(now, old, 10);
        assert_eq!(pool.handle_bytes(now, old, b"nonsense"), 8);
        pool.handle_closed(now, old, "late");
    });
    rig.answer(1, OK);

    assert_eq!(rig.end_of(first), (0, closed(Requested, true)));
    assert_eq!(rig.end_of(second), (0, Ok(OK)));
    assert_eq!(rig.spans("a"), [(0, Some(0)), (0, None)]);
    assert_eq!(rig.machine.stats().stale_inputs, 4);
}

#[test]
fn bytes_that_are_no_frame_close_the_connection() {
    let mut rig = pool();
    let id = rig.ask("a", 1000);
    rig.receive(rig.conn("a"), b"HTTP/1.1 400 Bad Request\r\n");
    assert!(matches!(rig.end_of(id), (0, Err((FailureKind::Closed(BadFrame(_)), true)))));
    assert_eq!(rig.spans("a"), [(0, Some(0))]);
}

#[test]
fn a_connection_closes_two_minutes_after_its_last_read_or_write() {
    let mut rig = pool();
    rig.script("read", Host::healthy(700));
    rig.ask("read", 1000);
    rig.tell("written", 1000);
    rig.run_to(900);
    rig.tell("written", 1000);
    rig.run_to(500_000);
    assert_eq!(rig.closes(), [(120_700, Idle), (120_900, Idle)]);
    assert_eq!(rig.spans("read"), [(0, Some(120_700))]);
    assert_eq!(rig.settle(), None);
}

#[test]
fn a_connection_with_an_open_request_is_not_idle() {
    let mut rig = pool();
    rig.script("a", Host::healthy(200_000));
    let id = rig.ask("a", 300_000);
    rig.run_to(500_000);
    assert_eq!(rig.end_of(id), (200_000, Ok(OK)));
    assert_eq!(rig.closes(), [(320_000, Idle)]);
}

#[test]
fn one_slow_reply_does_not_close_a_connection_that_is_alive() {
    let mut rig = pool();
    let [slow, _] = [3000, 3000].map(|timeout| rig.ask("a", timeout));
    rig.run_to(1500);
    rig.answer(1, OK);
    rig.run_to(10_000);
    assert_eq!(rig.end_of(slow), (3000, timed_out(true)));
    assert_eq!(rig.spans("a"), [(0, None)]);
}

#[test]
fn a_timeout_after_two_seconds_of_silence_replaces_the_connection() {
    for (timeout, ended) in [(1999, None), (2000, Some(2000))] {
        let mut rig = pool();
        rig.ask("a", timeout);
        rig.run_to(10_000);
        assert_eq!(rig.spans("a"), [(0, ended)]);
    }
}

#[test]
fn short_timeouts_add_up_to_silence() {
    let mut rig = pool();
    for start in [0, 700, 1400] {
        rig.run_to(start);
        rig.ask("a", 700);
    }
    rig.run_to(10_000);
    assert_eq!(rig.closes(), [(2100, Replaced)]);
}

#[test]
fn requests_may_finish_on_a_replaced_connection() {
    let mut rig = pool();
    let [_, long] = [3000, 30_000].map(|timeout| rig.ask("a", timeout));
    rig.run_to(4000);
    rig.ask("a", 30_000);
    rig.run_to(5000);
    rig.answer(1, OK);
    assert_eq!(rig.end_of(long), (5000, Ok(OK)));
    assert_eq!(rig.spans("a"), [(0, Some(5000)), (4000, None)]);
}

#[test]
fn go_away_sends_again_on_a_new_connection_and_drains_the_old() {
    let mut rig = pool();
    let [moved, stays] = [1000, 1000].map(|timeout| rig.ask("a", timeout));
    rig.run_to(10);
    rig.answer(0, ResponseCode::GO_AWAY);
    rig.run_to(20);
    rig.answer(1, OK);
    rig.answer(2, OK);

    let (first, again) = (&rig.sent[0], &rig.sent[2]);
    assert_eq!((again.at, again.conn), (10, rig.conn("a")));
    assert_ne!(again.frame.opaque(), first.frame.opaque());
    assert_eq!(again.frame.with_opaque(first.frame.opaque()).unwrap(), first.frame);
    assert_eq!([rig.end_of(moved), rig.end_of(stays)], [(20, Ok(OK)), (20, Ok(OK))]);
    assert_eq!(rig.spans("a"), [(0, Some(20)), (10, None)]);
    assert_eq!(rig.closes(), [(20, Replaced)]);
}

#[test]
fn go_away_does_not_move_the_deadline() {
    let mut rig = pool();
    let id = rig.ask("a", 1000);
    rig.run_to(600);
    rig.script("a", Host::Unreachable);
    rig.answer(0, ResponseCode::GO_AWAY);
    rig.run_to(5000);
    assert_eq!(rig.end_of(id), (1000, timed_out(false)));
}

#[test]
fn a_second_go_away_is_a_failure_of_a_request_that_did_not_run() {
    let mut rig = pool();
    rig.script("a", Host::says(ResponseCode::GO_AWAY, 10));
    let ids = [1000, 1000].map(|timeout| rig.ask("a", timeout));
    rig.run_to(5000);
    for id in ids {
        assert_eq!(rig.end_of(id), (20, Err((FailureKind::GoingAway, false))));
    }
    assert_eq!(rig.links.len(), 2);
}

#[test]
fn disconnect_closes_draining_connections_too() {
    let mut rig = pool();
    for host in ["a", "a", "b"] {
        rig.ask(host, 1000);
    }
    rig.answer(0, ResponseCode::GO_AWAY);
    rig.run_to(5);
    rig.input(|pool, now| pool.disconnect(now, &address("a")));
    assert_eq!(rig.spans("a"), [(0, Some(5)), (0, Some(5))]);
    assert_eq!(rig.spans("b"), [(0, None)]);
}

#[test]
fn shutdown_ends_everything_and_refuses_more() {
    let mut rig = pool();
    rig.script("b", Host::Unreachable);
    let (sent, waiting, oneway) = (rig.ask("a", 1000), rig.ask("b", 1000), rig.tell("b", 1000));
    rig.accept("c");
    rig.input(|pool, now| pool.shutdown(now));

    let outcomes = [sent, waiting, oneway].map(|id| rig.end_of(id).1);
    assert_eq!(outcomes, [cancelled(true), cancelled(false), cancelled(false)]);
    assert_eq!(["a", "b", "c"].map(|host| rig.spans(host)), [[(0, Some(0))]; 3]);
    assert_eq!(rig.try_ask("a", 1000), Err(Refused::ShutDown));
    assert_eq!(rig.input(|pool, now| pool.connect(now, &address("a"))), Err(Refused::ShutDown));
    assert_eq!(rig.input(|pool, now| pool.accept(now, address("c"))), Err(Refused::ShutDown));
    assert_eq!(rig.settle(), None);
}

#[test]
fn frames_are_joined_into_writes_of_up_to_256_kib() {
    let (mut pool, now) = (pool().machine, Time::ZERO);
    let conn = pool.accept(now, address("a")).unwrap();
    let request = Envelope::request(RequestCode::HEART_BEAT, Format::default()).to_frame(&(), b"").unwrap();
    let frame = Envelope::reply(&request, ResponseCode::SUCCESS).to_frame(&(), &[0; 100 << 10]).unwrap();
    (0..3).for_each(|_| pool.reply(now, conn, &frame).unwrap());
    let mut frames_in_each = Vec::new();
    loop {
        match pool.poll() {
            Step::Io(Io::Send { bytes, .. }) => {
                frames_in_each.push(bytes.len() / frame.as_bytes().len());
                pool.handle_written(now, conn, bytes.len());
            }
            Step::Idle { .. } => break,
            _ => {}
        }
    }
    assert_eq!(frames_in_each, [2, 1]);
}
