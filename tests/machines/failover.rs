//! One request to the name servers, and its way from server to server.

use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::lookup::{Config, Event};
use rocketmq_wire::machine::{Machine, Networked, Step, Time};
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};
use rocketmq_wire::transport::Refused;

use crate::fixtures::*;
use crate::rig::Host::{self, *};
use crate::rig::address;

#[test]
fn a_healthy_server_gets_every_request() {
    let mut rig = lookup(&[Host::healthy(499), Host::healthy(1)]);
    for start in [0, 1000, 500_000] {
        rig.run_to(start);
        rig.look();
    }
    assert_eq!(rig.sends(), [(0, "a"), (1000, "a"), (500_000, "a")]);
    assert_eq!(rig.machine.failovers(), 0);
}

#[test]
fn a_refusal_or_a_close_moves_on_at_once() {
    let mut rig = lookup(&[Dead, Silent, Host::healthy(5)]);
    let id = rig.look();
    rig.run_to(30);
    rig.reset(rig.conn("b"));
    rig.run_to(5000);
    assert_eq!(rig.sends(), [(0, "b"), (30, "c")]);
    assert_eq!((rig.end_of(id), rig.chosen()), ((35, Ok(OK)), Some("c")));
}

#[test]
fn a_server_whose_connection_is_lost_gets_one_more_try() {
    let mut rig = lookup(&[Silent]);
    let id = rig.look();
    for at in [10, 20] {
        rig.run_to(at);
        rig.reset(rig.conn("a"));
    }
    assert_eq!((rig.sends(), rig.failure_of(id).0), (vec![(0, "a"), (10, "a")], 20));
}

#[test]
fn silence_moves_on_and_counts_against_the_server() {
    for frozen in [Silent, Clogged, Unreachable] {
        let mut rig = lookup(&[frozen, Host::healthy(5)]);
        let first = rig.look();
        rig.run_to(600);
        let second = rig.look();
        rig.run_to(10_000);
        assert_eq!([rig.end_of(first), rig.end_of(second)], [(505, Ok(OK)), (605, Ok(OK))]);
        assert_eq!((rig.chosen(), rig.machine.failovers()), (Some("b"), 1));
    }
}

#[test]
fn earlier_tries_stay_open_and_the_first_answer_wins() {
    let mut rig = lookup(&[Host::healthy(700), Host::says(ResponseCode::TOPIC_NOT_EXIST, 201), Silent]);
    let id = rig.look();
    rig.run_to(5000);
    assert_eq!(rig.sends(), [(0, "a"), (500, "b")]);
    assert_eq!(rig.end_of(id), (700, Ok(OK)));
}

fn knows_nothing(after: u64) -> Host {
    Host::says(ResponseCode::TOPIC_NOT_EXIST, after)
}

#[test]
fn a_server_that_knows_the_topic_overrules_one_that_does_not_and_becomes_the_choice() {
    for after in [5, 1200] {
        let mut rig = lookup(&[knows_nothing(5), knows_nothing(5), Host::healthy(after)]);
        let id = rig.look();
        rig.run_to(5000);
        assert_eq!(rig.end_of(id), (5 + after, Ok(OK)));
        assert_eq!((rig.sends(), rig.chosen()), (vec![(0, "a"), (5, "b"), (5, "c")], Some("c")));
    }
}

#[test]
fn no_such_topic_is_final_when_the_others_agree_or_cannot_answer() {
    let busy = Host::says(ResponseCode::SYSTEM_BUSY, 7);
    // A silent or busy server gets half of the 2,996 ms that are left.
    for (other, end) in [(knows_nothing(7), 11), (busy, 1502), (Host::Dead, 4), (Silent, 1502)] {
        let mut rig = lookup(&[knows_nothing(4), other]);
        let id = rig.look();
        rig.run_to(5000);
        assert_eq!(rig.end_of(id), (end, Ok(ResponseCode::TOPIC_NOT_EXIST)));
        assert_eq!((rig.chosen(), rig.machine.failovers()), (Some("a"), 0));
    }
}

#[test]
fn a_server_that_has_kept_silent_delays_the_next_no_such_topic_less() {
    let mut rig = lookup(&[knows_nothing(4), Silent]);
    rig.look();
    rig.run_to(2000);
    let id = rig.look();
    rig.run_to(5000);
    assert_eq!(rig.end_of(id), (2504, Ok(ResponseCode::TOPIC_NOT_EXIST)));
}

#[test]
fn a_server_that_cannot_serve_is_passed_over() {
    // A name server that is not ready says SYSTEM_ERROR. GO_AWAY takes two round trips.
    for (code, at) in
        [(ResponseCode::SYSTEM_BUSY, 15), (ResponseCode::SYSTEM_ERROR, 15), (ResponseCode::GO_AWAY, 25)]
    {
        let mut rig = lookup(&[Host::says(code, 10), Host::healthy(5)]);
        let id = rig.look();
        rig.run_to(5000);
        assert_eq!((rig.end_of(id), rig.chosen()), ((at, Ok(OK)), Some("b")), "{code}");
    }
}

#[test]
fn busy_is_the_answer_if_there_is_no_better() {
    let mut rig = lookup(&[Host::says(ResponseCode::SYSTEM_BUSY, 10), Dead]);
    let id = rig.look();
    rig.run_to(5000);
    assert_eq!(rig.end_of(id), (10, Ok(ResponseCode::SYSTEM_BUSY)));
}

#[test]
fn patience_is_a_setting_and_shrinks_to_cover_every_server() {
    for (config, step) in
        [(Config::default().patience(ms(70)), 70), (Config::default().timeout(ms(800)), 200)]
    {
        let mut rig = lookup_with(config, &[Silent, Silent, Silent, Host::healthy(1)]);
        let id = rig.look();
        rig.run_to(5000);
        assert_eq!(rig.sends(), [(0, "a"), (step, "b"), (2 * step, "c"), (3 * step, "d")]);
        assert_eq!(rig.end_of(id), (3 * step + 1, Ok(OK)));
    }
}

#[test]
fn no_lookup_fails_while_any_server_is_healthy() {
    let faults = [Dead, Unreachable, Clogged, Silent, Host::says(ResponseCode::SYSTEM_BUSY, 300)];
    for (mix, healthy) in (0..125).flat_map(|mix| (0..4).map(move |healthy| (mix, healthy))) {
        let mut hosts = Vec::from([mix % 5, mix / 5 % 5, mix / 25].map(|fault| faults[fault].clone()));
        hosts.insert(healthy, Host::healthy(100));
        let mut rig = lookup_with(Config::default().timeout(ms(1000)), &hosts);
        let id = rig.look();
        rig.run_to(1000);
        assert_eq!(rig.end_of(id).1, Ok(OK), "mix {mix}, with server {healthy} healthy");
    }
}

#[test]
fn with_no_healthy_server_the_failure_has_every_cause() {
    let mut rig = lookup(&[Dead, Dead]);
    let id = rig.look();
    assert_eq!(rig.failure_of(id), (0, "a: cannot connect: refused; b: cannot connect: refused".into()));

    rig.script("b", Silent);
    let id = rig.look();
    rig.run_to(10_000);
    assert_eq!(rig.failure_of(id), (3000, "a: cannot connect: refused; b: no answer in time".into()));
}

#[test]
fn one_deadline_holds_for_all_servers() {
    let mut rig = lookup(&[Unreachable, Unreachable]);
    let header = GetRouteHeader::new("orders");
    let ticket = rig.machine.request_within(Time::ZERO, Call::<GetRoute>::new(&header), ms(1234)).unwrap();
    rig.run_to(10_000);
    assert_eq!(rig.failure_of(ticket.id()), (1234, "a: no answer in time; b: no answer in time".into()));
}

#[test]
fn lookups_share_a_pending_connect_and_leave_the_choice_alone() {
    let mut rig = lookup(&[Unreachable, Host::healthy(1)]);
    rig.look();
    rig.run_to(100);
    rig.look();
    rig.machine.handle_connected(rig.now(), rig.conn("a"));
    rig.settle();
    assert_eq!((rig.sends(), rig.links.len()), (vec![(100, "a"), (100, "a")], 1));
}

#[test]
fn a_change_moves_on_while_it_is_unsent() {
    let mut rig = lookup(&[Dead, Unreachable, Silent]);
    let id = rig.change();
    rig.run_to(600);
    rig.machine.handle_connected(rig.now(), rig.conn("b"));
    rig.answer(0, OK);
    assert_eq!((rig.sends(), rig.end_of(id)), (vec![(500, "c")], (600, Ok(OK))));
}

#[test]
fn a_slow_connect_is_not_blamed_on_the_caller() {
    let mut rig = lookup(&[Unreachable, Dead]);
    let id = rig.change();
    rig.run_to(5000);
    assert_eq!(rig.failure_of(id).1, "a: no answer in time; b: cannot connect: refused");
}

#[test]
fn a_change_that_may_have_run_goes_nowhere_else() {
    let mut rig = lookup(&[Silent, Silent]);
    let unanswered = rig.change();
    rig.run_to(4000);
    let lost = rig.change();
    rig.reset(rig.conn("b"));
    rig.run_to(10_000);
    assert_eq!(rig.sends(), [(0, "a"), (4000, "b")]);
    assert_eq!(rig.failure_of(unanswered), (3000, "a: no answer in time".into()));
    assert_eq!(rig.failure_of(lost), (4000, "b: the connection was lost: reset".into()));
}

#[test]
fn only_requests_made_through_the_pool_end_as_its_events() {
    let mut rig = lookup(&[Silent, Host::healthy(5)]);
    rig.script("broker", Host::healthy(7));
    rig.look();
    let ticket = rig.machine.pool_mut().request(Time::ZERO, &address("broker"), change(), ms(100)).unwrap();
    rig.run_to(5000);
    let endings = rig.events.iter().filter_map(|(_, event)| match event {
        Event::Transport(event) => ending(event),
        _ => None,
    });
    assert_eq!(Vec::from_iter(endings), [(ticket.id(), Ok(OK))]);
}

#[test]
fn a_lookup_ends_even_if_the_caller_has_polled_its_try_out_of_the_pool() {
    let mut rig = lookup(&[Silent]);
    let id = rig.look();
    rig.machine.handle_timeout(Time::from_millis(3000));
    while !matches!(rig.machine.pool_mut().poll(), Step::Idle { .. }) {}
    rig.settle();
    assert_eq!(rig.end_of(id).1, Err(vec![]));
}

#[test]
fn shutdown_ends_everything_and_refuses_more() {
    let mut rig = lookup_with(Config::default(), &[Silent, Silent, Silent]);
    let id = rig.look();
    rig.run_to(600);
    rig.input(|lookup, now| lookup.shutdown(now));
    rig.set_servers(&["d"]);
    assert_eq!(rig.failure_of(id), (600, "a: cancelled; b: cancelled".into()));
    assert_eq!(rig.machine.request(rig.now(), change()).unwrap_err(), Refused::ShutDown);
    assert!(rig.links.values().all(|link| link.ended == Some(600)));
    assert_eq!(rig.settle(), None);
}
