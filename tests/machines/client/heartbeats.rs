//! Heartbeats.

use rocketmq_wire::client::heartbeats::{self, Action, Heartbeats};
use rocketmq_wire::client::{Client, Event, send};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::{Machine, Time};
use rocketmq_wire::protocol::Received;
use rocketmq_wire::protocol::clients::{Heartbeat, HeartbeatData, ProducerData};

use super::cluster::*;

fn last_beat(rig: &Rig<Client>) -> HeartbeatData {
    Received::<Heartbeat>::read(rig.frames(BEAT).last().unwrap()).unwrap().body().unwrap()
}

#[test]
fn a_producer_beats_on_connect_after_a_second_and_then_every_thirty_and_only_to_masters() {
    let config = config().client_id("me").send(send::Config::default().producer_group("p"));
    let mut rig = cluster_with(config, with_slave());
    rig.send();
    rig.run_to(61_000);
    assert_eq!(rig.asked(BEAT), [0, 1000, 31_000, 61_000].map(|at| (at, "b1")));
    let beat = last_beat(&rig);
    assert_eq!(
        (&*beat.client_id, beat.producers, beat.consumers),
        ("me", vec![ProducerData::new("p")], vec![])
    );
}

#[test]
fn a_client_in_no_group_is_silent_until_it_joins_one() {
    let mut rig = cluster_with(config(), with_slave());
    rig.watch("orders");
    rig.run_to(40_000);
    rig.consume("c");
    rig.run_to(61_000);
    assert_eq!(rig.asked(BEAT), [(40_000, "b1"), (40_000, "s1"), (61_000, "b1"), (61_000, "s1")]);
    assert_eq!(last_beat(&rig).consumers, [consumer("c")]);
}

#[test]
fn a_new_connection_is_told_at_once() {
    let mut rig = cluster(&["b1"]);
    rig.send();
    rig.run_to(2000);
    rig.reset(rig.conn("b1"));
    rig.run_to(2500);
    rig.send();
    assert_eq!(rig.asked(BEAT)[2..], [(2500, "b1")]);
}

#[test]
fn a_new_connection_is_told_after_a_heartbeat_that_was_open_on_the_old() {
    let mut rig = cluster(&["b1"]);
    rig.send();
    rig.run_to(1001);
    rig.ask("b1");
    rig.answer(rig.sent.len() - 1, ResponseCode::GO_AWAY);
    rig.run_to(2000);
    assert_eq!(rig.spans("b1"), [(0, Some(1005)), (1001, None)]);
    assert_eq!(rig.asked(BEAT)[2..], [(1005, "b1")]);
}

#[test]
fn a_consumer_beats_to_the_brokers_of_its_routes_as_they_come_and_go() {
    let mut rig = cluster(&["b1"]);
    rig.consume("c");
    rig.watch("orders");
    rig.set_route(route(&["b2"], 2));
    rig.run_to(31_000);
    assert_eq!(rig.asked(BEAT), [(0, "b1"), (1000, "b1"), (30_000, "b2"), (31_000, "b2")]);
}

#[test]
fn a_failure_is_reported_and_holds_up_neither_other_brokers_nor_the_next_round() {
    for (host, delay) in
        [(Host::Dead, 0), (Host::says(ResponseCode::NO_PERMISSION, 7), 7), (Host::Silent, 3000)]
    {
        let mut rig = cluster(&["b1", "b2"]);
        rig.script("b1", host);
        rig.run_to(2000);
        rig.consume("c");
        rig.watch("orders");
        rig.run_to(40_000);
        let failures = rig.noted(|event| match event {
            Event::HeartbeatFailed { broker, .. } => Some(broker.clone()),
            _ => None,
        });
        assert_eq!(Vec::from_iter(failures), [2000, 31_000].map(|at| (at + delay, address("b1"))));
        assert!(rig.asked(BEAT).contains(&(31_000, "b2")));
    }
}

#[test]
fn a_change_of_consumers_during_a_heartbeat_follows_it() {
    let mut rig = cluster(&["b1"]);
    rig.watch("orders");
    ["c1", "c2", "c3"].into_iter().for_each(|group| rig.consume(group));
    rig.run_to(999);
    // The groups that have been left are unregistered between the two.
    assert_eq!(rig.asked(BEAT), [(0, "b1"), (10, "b1")]);
    assert_eq!(last_beat(&rig).consumers, [consumer("c3")]);
}

#[test]
fn the_default_id_depends_on_the_seed() {
    let id = |seed| Client::new(config(), Time::ZERO, seed).unwrap().id().to_owned();
    assert!(id(1).starts_with("127.0.0.1@") && id(1) == id(1) && id(1) != id(2));
}

#[test]
fn alone_it_leaves_only_the_brokers_that_it_has_told() {
    let mut beats = Heartbeats::new(heartbeats::Config::default(), "me", Time::ZERO).unwrap();
    beats.add_producer("p");
    beats.add_broker(Time::ZERO, address("b1"), true);
    beats.add_broker(Time::ZERO, address("s1"), false);
    assert_eq!(drain(&mut beats), (vec![], vec![], Some(1000)));
    beats.handle_timeout(Time::from_millis(3_600_000));
    assert_eq!(drain(&mut beats), (vec![Action::Beat(address("b1"))], vec![], Some(3_630_000)));
    beats.shutdown();
    let (actions, _, wake) = drain(&mut beats);
    let [Action::Unregister(to, header)] = &actions[..] else { panic!("{actions:?}") };
    assert_eq!(
        (to.host(), &*header.client_id, header.producer_group.as_deref(), wake),
        ("b1", "me", Some("p"), None)
    );
}
