//! Everything that queues has a cap.

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{DecodeError, EncodeError, Flags, Format};
use rocketmq_wire::lookup;
use rocketmq_wire::machine::{Machine, Networked, Step, Time};
use rocketmq_wire::protocol::Call;
use rocketmq_wire::transport::{CloseReason, Config, Event, FailureKind, Refused};

use crate::fixtures::*;
use crate::rig::{Host, address};

/// The cap that refused a wish.
fn cap<T>(result: Result<T, Refused>) -> Option<(&'static str, usize)> {
    result.err().map(|refusal| match refusal {
        Refused::Full { setting, limit, .. } => (setting, limit),
        other => panic!("refused, but not by a cap: {other}"),
    })
}

#[test]
fn a_request_holds_its_slot_until_its_outcome_is_polled() {
    let mut rig = pool_with(Config::default().max_requests(2));
    rig.ask("a", 100);
    rig.ask("a", 900);
    assert_eq!(cap(rig.try_ask("b", 100)), Some(("max_requests", 2)));
    assert_eq!((rig.links.len(), rig.machine.stats().requests), (1, 2), "a refusal changes nothing");

    rig.machine.handle_timeout(Time::from_millis(100));
    assert_eq!(cap(rig.try_ask("a", 100)), Some(("max_requests", 2)));
    assert_eq!(cap(rig.try_ask("a", 100)), None);
}

#[test]
fn connections_count_whoever_opened_them() {
    let mut rig = pool_with(Config::default().max_connections(2));
    rig.ask("a", 100);
    let accepted = rig.accept("client");
    let full = Some(("max_connections", 2));
    assert_eq!(cap(rig.try_ask("b", 100)), full);
    assert_eq!(cap(rig.machine.connect(Time::ZERO, &address("b"))), full);
    assert_eq!(cap(rig.machine.accept(Time::ZERO, address("b"))), full);
    assert_eq!(cap(rig.try_ask("a", 100)), None);
    rig.reset(accepted);
    assert_eq!(cap(rig.try_ask("b", 100)), None);
}

#[test]
fn go_away_with_no_room_for_a_new_connection_ends_the_request() {
    let mut rig = pool_with(Config::default().max_connections(1));
    let [id, _] = [100, 100].map(|timeout| rig.ask("a", timeout));
    rig.answer(0, ResponseCode::GO_AWAY);
    assert_eq!(rig.end_of(id), (0, Err((FailureKind::GoingAway, false))));
}

#[test]
fn unwritten_bytes_block_their_own_connection_only() {
    let mut rig = pool_with(Config::default().max_backlog(10));
    rig.script("a", Host::Clogged);
    rig.ask("a", 100);
    let (conn, len) = (rig.conn("a"), rig.sent[0].frame.as_bytes().len());
    let full = Some(("max_backlog", 10));
    assert_eq!(cap(rig.machine.reply(Time::ZERO, conn, &request(1, Flags::RESPONSE))), full);
    assert_eq!(cap(rig.try_ask("b", 100)), None);

    rig.machine.handle_written(Time::ZERO, conn, len - 10);
    assert_eq!(cap(rig.try_ask("a", 100)), full);
    rig.machine.handle_written(Time::ZERO, conn, 1);
    assert_eq!(cap(rig.try_ask("a", 100)), None);
}

#[test]
fn frames_that_wait_for_a_connect_are_backlog_until_their_requests_end() {
    let mut rig = pool_with(Config::default().max_backlog(10));
    rig.script("a", Host::Unreachable);
    rig.ask("a", 100);
    assert_eq!(cap(rig.try_ask("a", 100)), Some(("max_backlog", 10)));
    rig.run_to(100);
    assert_eq!(cap(rig.try_ask("a", 100)), None);
}

#[test]
fn unpolled_requests_of_a_peer_stop_the_reading_and_none_is_lost() {
    let mut rig = pool_with(Config::default().max_inbound(2));
    let (conn, other) = (rig.accept("a"), rig.accept("b"));
    let stream = [1, 2, 3, 4, 5].map(|opaque| request(opaque, Flags::REQUEST).as_bytes().clone()).concat();
    let taken = rig.machine.handle_bytes(Time::ZERO, conn, &stream);
    assert_eq!(taken, stream.len() / 5 * 2);
    assert!(!rig.machine.wants_read(conn) && rig.machine.wants_read(other));
    assert_eq!(rig.machine.handle_bytes(Time::ZERO, conn, &stream[taken..]), 0);

    rig.receive(conn, &stream[taken..]);
    assert_eq!(Vec::from_iter(rig.inbound().iter().map(|(_, frame)| frame.opaque())), [1, 2, 3, 4, 5]);
}

#[test]
fn a_client_that_does_not_read_is_not_served_until_it_does() {
    let mut rig = pool_with(Config::default().max_backlog(10));
    rig.script("client", Host::Clogged);
    let conn = rig.accept("client");
    rig.input(|pool, now| pool.reply(now, conn, &request(1, Flags::RESPONSE))).unwrap();
    rig.receive(conn, request(2, Flags::REQUEST).as_bytes());
    assert_eq!(rig.inbound().len(), 0);
    rig.input(|pool, now| pool.handle_written(now, conn, usize::MAX));
    assert_eq!(rig.inbound().len(), 1);
}

#[test]
fn a_client_is_served_again_when_its_backlog_is_cancelled() {
    let mut rig = pool_with(Config::default().max_backlog(10));
    let (conn, other, frame) = (rig.accept("a"), rig.accept("b"), request(1, Flags::REQUEST));
    let id = rig.machine.request(Time::ZERO, conn, change(), ms(100)).unwrap().id();
    for conn in [conn, other] {
        assert_ne!(rig.machine.handle_bytes(Time::ZERO, conn, frame.as_bytes()), 0);
    }
    assert!(matches!(rig.machine.poll(), Step::Note(Event::Request { conn, .. }) if conn == other));
    rig.input(|pool, now| pool.cancel(now, id));
    assert_eq!(rig.inbound(), [(conn, frame)]);
}

#[test]
fn the_size_limit_holds_both_ways() {
    let mut rig = pool_with(Config::default().format(Format::default().max_frame_len(200)));
    let (to, large) = (address("a"), Call::<Change>::with_raw_body(&(), &[0; 200]));
    let frame = large.to_frame(&Format::default()).unwrap();
    let too_large = |refusal| matches!(refusal, Refused::Encode(EncodeError::TooLarge { limit: 200, .. }));
    assert!(too_large(rig.machine.request(Time::ZERO, &to, large, ms(9)).unwrap_err()));
    assert!(too_large(rig.machine.forward(Time::ZERO, &to, &frame, ms(9)).unwrap_err()));

    let conn = rig.accept("b");
    rig.receive(conn, &frame.as_bytes()[..4]);
    assert!(matches!(
        rig.closes()[..],
        [(0, CloseReason::BadFrame(DecodeError::TooLarge { limit: 200, .. }))]
    ));
}

#[test]
fn lookups_have_a_cap_of_their_own() {
    let config = lookup::Config::default().max_lookups(2);
    let mut rig = lookup_over(config, Config::default().max_requests(1), &[Host::Silent, Host::healthy(1)]);
    let ids = [rig.look(), rig.look()];
    assert_eq!(cap(rig.machine.request(Time::ZERO, change())), Some(("max_lookups", 2)));
    rig.run_to(1000);
    assert_eq!(ids.map(|id| rig.end_of(id)), [(501, Ok(OK)), (501, Ok(OK))]);
    assert_eq!(cap(rig.machine.request(rig.now(), change())), None);
}

#[test]
fn lookups_leave_the_cap_on_requests_to_others_whether_open_or_unpolled() {
    let mut rig = lookup_over(lookup::Config::default(), Config::default().max_requests(1), &[Host::Silent]);
    let other = crate::rig::address("other");
    for round in 0..2 {
        rig.look();
        rig.look();
        let now = rig.now() + std::time::Duration::from_secs(3 * round);
        rocketmq_wire::machine::Machine::handle_timeout(&mut rig.machine, now);
        let mut ask =
            || cap(rig.machine.pool_mut().request(now, &other, change(), std::time::Duration::from_secs(1)));
        assert_eq!([ask(), ask()], [None, Some(("max_requests", 1))]);
        rig.run_to(10_000 * (round + 1));
    }
}
