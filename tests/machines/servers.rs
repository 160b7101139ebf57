//! A lookup's list of name servers: the scan, and changes of the list.

use rocketmq_wire::lookup::Config;
use rocketmq_wire::machine::Networked;

use crate::fixtures::*;
use crate::rig::Host::{self, *};
use crate::rig::address;

#[test]
fn the_scan_connects_every_three_seconds_and_sends_nothing() {
    let mut rig = lookup_with(Config::default(), &[Silent, Dead, Unreachable]);
    rig.run_to(5000);
    assert_eq!(rig.available(), ["a"]);
    rig.script("b", Silent);
    rig.reset(rig.conn("a"));
    assert!(rig.available().is_empty());
    rig.run_to(6000);

    assert_eq!(rig.available(), ["a", "b"]);
    assert_eq!(rig.spans("a"), [(0, Some(5000)), (6000, None)]);
    assert_eq!(rig.spans("b"), [(0, Some(0)), (3000, Some(3000)), (6000, None)]);
    assert_eq!(rig.spans("c"), [(0, Some(3000)), (3000, Some(6000)), (6000, None)]);
    assert_eq!(rig.sends(), []);
}

#[test]
fn without_the_scan_nothing_happens_unasked() {
    let mut rig = lookup(&[Silent]);
    assert_eq!((rig.settle(), rig.links.len()), (None, 0));
}

#[test]
fn what_the_scan_has_found_saves_the_wait() {
    let mut rig = lookup_with(Config::default(), &[Unreachable, Host::healthy(5)]);
    rig.run_to(100);
    let id = rig.look();
    rig.run_to(1000);
    assert_eq!(rig.end_of(id), (105, Ok(OK)));
}

#[test]
fn a_server_that_comes_back_does_not_take_the_choice_back() {
    let mut rig = lookup_with(Config::default(), &[Dead, Host::healthy(5)]);
    rig.look();
    rig.script("a", Host::healthy(1));
    rig.run_to(4000);
    rig.look();
    assert_eq!((rig.available(), rig.sends()), (vec!["a", "b"], vec![(0, "b"), (4000, "b")]));
}

#[test]
fn a_server_that_leaves_while_connecting_is_closed_and_never_asked() {
    let mut rig = lookup_with(Config::default(), &[Unreachable]);
    rig.script("b", Host::healthy(5));
    rig.script("c", Host::healthy(5));
    let ids = [rig.look(), rig.change()];
    rig.run_to(100);
    rig.set_servers(&["b", "c"]);
    rig.machine.handle_connected(rig.now(), rig.conn("a"));
    rig.run_to(10_000);
    rig.look();

    assert_eq!(ids.map(|id| rig.end_of(id)), [(105, Ok(OK)), (105, Ok(OK))]);
    assert_eq!(rig.spans("a"), [(0, Some(100))]);
    assert!(rig.sends().iter().all(|(_, host)| *host != "a"));
}

#[test]
fn every_server_that_leaves_is_closed_and_no_other() {
    let mut rig = lookup_with(Config::default(), &[]);
    rig.set_servers(&["10.0.0.1", "110.0.0.1", "c"]);
    rig.run_to(3500);
    rig.set_servers(&["110.0.0.1"]);
    rig.set_servers(&[]);
    rig.run_to(10_000);
    let ends = ["10.0.0.1", "110.0.0.1", "c"].map(|host| rig.links[&rig.conn(host)].ended);
    assert_eq!(ends, [Some(3500), None, Some(3500)]);
    assert_eq!(rig.available(), ["110.0.0.1"]);
}

#[test]
fn requests_wait_for_a_list_until_their_deadlines() {
    let mut rig = lookup(&[]);
    rig.script("a", Host::healthy(5));
    let too_early = rig.look();
    rig.run_to(2000);
    let in_time = rig.look();
    rig.run_to(4000);
    rig.set_servers(&["a"]);
    rig.run_to(10_000);
    assert_eq!([rig.end_of(too_early), rig.end_of(in_time)], [(3000, Err(vec![])), (4005, Ok(OK))]);
}

#[test]
fn a_server_that_joins_is_asked_what_the_others_have_left_unanswered() {
    let mut rig = lookup(&[Silent]);
    rig.script("b", Host::healthy(5));
    let id = rig.look();
    rig.run_to(2000);
    rig.set_servers(&["a", "b"]);
    rig.run_to(10_000);
    assert_eq!(rig.end_of(id), (2005, Ok(OK)));
}

#[test]
fn a_server_that_leaves_and_joins_again_is_asked_again() {
    let mut rig = lookup(&[Host::healthy(100)]);
    let id = rig.look();
    rig.run_to(10);
    rig.set_servers(&["b"]);
    rig.run_to(20);
    rig.set_servers(&["a"]);
    rig.run_to(10_000);
    assert_eq!(rig.end_of(id), (120, Ok(OK)));
}

#[test]
fn a_server_that_joins_with_a_connection_open_is_available() {
    let mut rig = lookup_with(Config::default(), &[]);
    rig.input(|lookup, now| lookup.pool_mut().connect(now, &address("a"))).unwrap();
    rig.set_servers(&["a"]);
    assert_eq!(rig.available(), ["a"]);
}
