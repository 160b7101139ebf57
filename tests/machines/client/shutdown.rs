//! Shutting down, in every state.

use rocketmq_wire::client::send::{Cause, NotSent, Outgoing};
use rocketmq_wire::client::{Client, Config, Event, Target};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::discovery::AddressServerConfig;
use rocketmq_wire::machine::Networked;
use rocketmq_wire::message::Message;
use rocketmq_wire::transport::Refused;

use super::cluster::*;

/// When the client stopped. That must be its last word, with nothing left open or due.
#[track_caller]
fn stopped(rig: &mut Rig<Client>) -> u64 {
    rig.run_to(200_000);
    let (at, ()) = only(rig.noted(|event| matches!(event, Event::Stopped).then_some(())));
    assert!(matches!(rig.events.last(), Some((_, Event::Stopped))), "{:?}", rig.events.last());
    assert!(rig.links.values().all(|link| link.ended.is_some_and(|ended| ended <= at)));
    assert_eq!(rig.settle(), None);
    at
}

#[test]
fn every_group_is_left_on_every_broker_before_the_connections_close() {
    let mut rig = cluster_with(config(), with_slave());
    rig.send();
    rig.consume("c");
    rig.run_to(100);
    rig.input(Client::shutdown);
    assert_eq!(stopped(&mut rig), 105);
    for (host, key, group) in [
        ("b1", "producerGroup", "DEFAULT_PRODUCER"),
        ("b1", "consumerGroup", "c"),
        ("s1", "consumerGroup", "c"),
    ] {
        let mut left = rig.asked(UNREGISTER).into_iter().zip(rig.frames(UNREGISTER));
        let left =
            left.find(|(to, frame)| *to == (100, host) && frame.field(key).is_some_and(|it| it == group));
        assert_eq!(left.unwrap().1.field("clientID").unwrap(), rig.machine.id());
    }
}

#[test]
fn a_silent_broker_holds_it_up_for_the_timeout_and_no_send_waits_for_that() {
    let mut rig = cluster(&["b1"]);
    rig.script("b1", Host::Silent);
    let (send, request) = (rig.send(), rig.ask("b1"));
    for at in [100, 200] {
        rig.run_to(at);
        rig.input(Client::shutdown);
    }
    assert_eq!(stopped(&mut rig), 3100);
    let (at, error) = rig.error(send);
    assert_eq!(
        (at, error.cause, error.may_be_stored, rig.end_of(request).0),
        (100, Cause::Cancelled, true, 100)
    );
}

#[test]
fn a_send_that_still_waits_for_its_connection_never_goes_out() {
    let mut rig = cluster(&["b1"]);
    rig.script("b1", Host::Unreachable);
    let id = rig.send();
    rig.input(Client::shutdown);
    let conn = rig.conn("b1");
    rig.input(|client, now| client.handle_connected(now, conn));
    stopped(&mut rig);
    assert_eq!((rig.error(id).1.cause, rig.asked(SEND)), (Cause::Cancelled, vec![]));
}

#[test]
fn discovery_stops_with_a_fetch_open() {
    let http = AddressServerConfig::default().domain("ws.test", None, None);
    let mut rig = cluster_with(Config::default().address_server(Some(http)), route(&[], 0));
    let (send, request) = (rig.send(), rig.try_ask(Target::NameServer).unwrap());
    rig.input(Client::shutdown);
    assert_eq!((stopped(&mut rig), rig.actions.len()), (0, 1));
    assert_eq!((rig.error(send).1.may_be_stored, rig.end_of(request).0), (false, 0));
}

#[test]
fn wishes_are_refused_from_the_start_of_the_shutdown() {
    let mut rig = cluster(&["b1"]);
    rig.send();
    rig.input(Client::shutdown);
    for at in [0, 100] {
        rig.run_to(at);
        let send = rig.try_send(Outgoing::message("orders", &Message::new(b"hello")));
        assert_eq!(send, Err(NotSent::Refused(Refused::ShutDown)));
        assert_eq!(rig.try_ask(Target::NameServer), Err(Refused::ShutDown));
        assert_eq!(rig.input(|client, now| client.watch(now, "other")), Err(Refused::ShutDown));
        rig.consume("c");
    }
    assert_eq!((stopped(&mut rig), rig.asked(BEAT).len()), (5, 1));
}

#[test]
fn whatever_has_happened_everything_accepted_ends_once_and_then_the_client_stops() {
    let busy = Host::says(ResponseCode::SYSTEM_BUSY, 3);
    let going = Host::says(ResponseCode::GO_AWAY, 2);
    let hosts = [Host::Dead, Host::Unreachable, Host::Clogged, Host::Silent, busy, going, broker(OK, 700)];
    let (message, b1) = (Message::new(b"hello"), address("b1"));
    for seed in 0..1000_u64 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut below = |bound: usize| random.usize(..bound);
        let (mut rig, mut sends, mut requests, mut at) = (cluster(&["b1", "b2"]), vec![], vec![], 0);
        // Only some steps poll, so that the shutdown finds work in every queue.
        for _ in 0..below(60) {
            let (now, client) = (rig.now(), &mut rig.machine);
            let to = [Target::NameServer, Target::Master("b2"), Target::Address(&b1)][below(3)];
            let outgoing = Outgoing::message(["orders", "orders", "other"][below(3)], &message);
            match below(14) {
                0..3 => {
                    let outgoing = [outgoing, outgoing.oneway(), outgoing.by_key("a")][below(3)];
                    sends.push((at, client.send(now, WALL, outgoing).unwrap()));
                }
                3 => requests.extend(client.request(now, to, change()).map(|ticket| (at, ticket.id()))),
                4 => requests.extend(client.oneway(now, to, change()).map(|id| (at, id))),
                5 => requests.last().into_iter().for_each(|(_, id)| client.cancel(now, *id)),
                6 => client.forget(now, "orders"),
                7 => client.refresh(now, "orders").unwrap(),
                8 => client.set_consumers(now, vec![consumer("c"); below(2)]),
                9 => rig.script(["ns", "b1", "b2"][below(3)], hosts[below(hosts.len())].clone()),
                10 => rig.set_route(route(&["b1", "b2"][below(3)..], 2)),
                11 => {
                    rig.links.keys().copied().nth_back(below(3)).into_iter().for_each(|conn| rig.reset(conn))
                }
                _ => {
                    at += [0, 1, 5, 1000][below(4)];
                    rig.run_to(at);
                }
            }
        }
        rig.input(Client::shutdown);
        assert!(stopped(&mut rig) <= at + 3000, "seed {seed}");
        let sends = sends.into_iter().map(|(begun, id)| (begun, rig.outcome(id).0));
        for (begun, ended) in sends.chain(requests.into_iter().map(|(begun, id)| (begun, rig.end_of(id).0))) {
            assert!(ended <= at.min(begun + 3000), "seed {seed}");
        }
    }
}
