//! A master, a slave, going from one to the other, and shutting down.

use rocketmq_wire::broker::{Action, Broker, Config, Event, registrar};
use rocketmq_wire::ha::leader::{self, NotReplicated};
use rocketmq_wire::machine::Networked;
use rocketmq_wire::transport::Refused;

use super::cluster::*;
use crate::ha::stream::{chunk, log_bytes};

fn join(rig: &mut Rig<Broker>, log_end: i64) {
    let conn = rig.machine.accept_slave(rig.now(), address("ha-slave")).unwrap();
    rig.adopt(conn, "ha-slave");
    rig.report("ha-slave", log_end);
}

/// When and how the only wait ended.
#[track_caller]
fn replicated(rig: &Rig<Broker>) -> (u64, Result<(), NotReplicated>) {
    only(rig.noted(|event| match event {
        Event::Leader(leader::Event::Replicated { outcome, .. }) => Some(*outcome),
        _ => None,
    }))
}

/// When the broker stopped. That must be its last word, with nothing left open or due.
#[track_caller]
fn stopped(rig: &mut Rig<Broker>) -> u64 {
    rig.run_to(200_000);
    let (at, ()) = only(rig.noted(|event| matches!(event, Event::Stopped).then_some(())));
    assert!(matches!(rig.events.last(), Some((_, Event::Stopped))), "{:?}", rig.events.last());
    assert!(rig.links.values().all(|link| link.ended.is_some_and(|ended| ended <= at)));
    assert_eq!(rig.settle(), None);
    at
}

#[test]
fn a_slave_follows_the_master_that_any_server_names_however_slow_that_one_is() {
    for (naming_after, other_after) in [(5, 50), (50, 5)] {
        let mut rig = slave_with_log(master(topics(&["T1"])));
        rig.script("a", naming("m", "ha", naming_after));
        rig.script("b", name_server(other_after));
        rig.run_to(100);
        rig.hear("ha", &chunk(100, b"hi"));
        assert!(
            matches!(&rig.actions[..], [(_, Action::Append(it))] if it.offset == 100 && it.bytes == "hi")
        );
        rig.input(|broker, now| broker.set_log(now, 0..102));
        assert_eq!(rig.reports("ha"), [(naming_after + 5, 100), (100, 102)]);
        assert_eq!(rig.machine.master(), Some(&address("m")));
    }
}

#[test]
fn an_answer_without_an_ha_address_leaves_the_stream_from_the_same_master_alone() {
    for (named, ended) in [("m:9876", None), ("m2:9876", Some(10_050))] {
        let mut rig = slave(Host::Silent);
        rig.run_to(100);
        for server in ["a", "b"] {
            rig.script(server, serves(50, move |request| success(request, &[("masterAddr", named)], b"")));
        }
        rig.run_to(10_100);
        assert_eq!(rig.spans("ha"), [(5, ended)]);
    }
}

#[test]
fn a_slave_keeps_its_master_while_one_server_still_names_it() {
    let mut rig = slave(master(topics(&["T1"])));
    rig.script("b", naming("m2", "ha2", 50));
    rig.run_to(10_100);
    assert_eq!(rig.machine.master(), Some(&address("m")));
    rig.script("a", name_server(5));
    rig.run_to(40_100);
    assert_eq!(rig.machine.master(), Some(&address("m2")));
}

#[test]
fn an_unforced_slave_registers_until_it_has_a_master() {
    let config = Config::default().registrar(registrar::Config::default().force(false));
    let mut rig = broker_with(config, identity(1), topics(&["T1", "T2"]));
    rig.run_to(9000);
    rig.script("a", naming("m", "ha", 5));
    rig.run_to(40_000);
    assert_eq!((rig.times("b", REGISTER), rig.times("b", COMPARE)), (vec![0, 10_000], vec![40_000]));
}

#[test]
fn a_master_follows_nobody_and_a_slave_not_itself() {
    for (id, named) in [(0, "m"), (1, "me")] {
        let mut rig = broker_with(Config::default(), identity(id), topics(&["T1"]));
        rig.script("a", naming(named, "ha", 5));
        rig.run_to(100);
        assert_eq!((rig.machine.master(), rig.links.len()), (None, 2));
    }
}

#[test]
fn a_promoted_slave_leads_from_where_its_log_ends() {
    let mut rig = slave_with_log(master(topics(&["T1"])));
    rig.run_to(100);
    assert_eq!(rig.machine.accept_slave(rig.now(), address("ha-slave")), Err(Refused::NotMaster));
    assert_eq!(rig.machine.wait_for(rig.now(), 100), Err(Refused::NotMaster));
    rig.hear("ha", &chunk(100, b"hi"));
    rig.input(|broker, now| broker.set_log(now, 0..102));
    rig.set_id(0);
    join(&mut rig, 100);
    let Some((_, Action::Read(read))) = rig.actions.pop() else { panic!() };
    rig.input(|broker, now| broker.handle_read(now, read, &log_bytes(100, 2)));
    rig.input(|broker, now| broker.wait_for(now, 102)).unwrap();
    rig.report("ha-slave", 102);
    assert_eq!((rig.chunks("ha-slave"), replicated(&rig)), (vec![(100, 100, 2)], (100, Ok(()))));
    rig.run_to(60_000);
    assert_eq!((rig.spans("ha"), rig.times("m", TOPICS)), (vec![(5, Some(100))], vec![10]));
}

#[test]
fn a_demoted_master_drops_its_slaves_and_follows_from_where_its_log_ends() {
    let mut rig = broker(registrar::Config::default());
    rig.script("a", naming("m", "ha", 5));
    rig.script("m", master(topics(&["T1"])));
    rig.run_to(100);
    join(&mut rig, 100);
    rig.input(|broker, now| broker.set_log(now, 0..150));
    rig.input(|broker, now| broker.wait_for(now, 150)).unwrap();
    rig.set_id(1);
    rig.run_to(200);
    assert_eq!(
        (rig.spans("ha-slave"), replicated(&rig)),
        (vec![(100, Some(100))], (100, Err(NotReplicated::NoSlave)))
    );
    assert_eq!(rig.reports("ha"), [(110, 150)]);
}

#[test]
fn halted_copying_stays_halted_through_registrations() {
    let mut rig = slave(master(topics(&["T1"])));
    rig.run_to(100);
    rig.input(|broker, _| broker.halt_copying());
    rig.run_to(50_000);
    rig.input(|broker, now| broker.resume_copying(now, 0..80));
    rig.run_to(50_005);
    assert_eq!((rig.spans("ha").len(), rig.reports("ha")), (2, vec![(50_005, 80)]));
}

#[test]
fn a_shutdown_stops_copying_and_unregisters_from_all_servers_at_once() {
    let mut rig = slave(Host::Silent);
    rig.run_to(100);
    rig.input(Broker::shutdown);
    rig.put("late");
    assert_eq!(rig.machine.accept(rig.now(), address("c")), Err(Refused::ShutDown));
    assert_eq!(stopped(&mut rig), 105);
    assert_eq!((rig.asked(UNREGISTER), rig.asked(REGISTER).len()), (vec![(100, "a"), (100, "b")], 2));
    assert_eq!((rig.spans("ha"), rig.failures()), (vec![(5, Some(100))], vec![]));
}

#[test]
fn a_silent_server_holds_a_shutdown_up_for_three_seconds() {
    let mut rig = broker(registrar::Config::default());
    rig.script("a", Host::Silent);
    join(&mut rig, 50);
    rig.input(|broker, now| broker.wait_for(now, 100)).unwrap();
    for at in [100, 200] {
        rig.run_to(at);
        rig.input(Broker::shutdown);
    }
    assert_eq!(rig.machine.wait_for(rig.now(), 100), Err(Refused::ShutDown));
    assert_eq!((stopped(&mut rig), replicated(&rig)), (3100, (100, Err(NotReplicated::NoSlave))));
}

#[test]
fn no_registration_follows_the_unregistration() {
    let mut rig = broker(registrar::Config::default());
    rig.script("a", Host::Unreachable);
    rig.input(Broker::shutdown);
    let conn = rig.conn("a");
    rig.input(|broker, now| broker.handle_connected(now, conn));
    stopped(&mut rig);
    for host in ["a", "b"] {
        let last = rig.sent.iter().rfind(|sent| rig.links[&sent.conn].host == host).unwrap();
        assert_eq!(last.frame.request_code(), Some(UNREGISTER));
    }
}
