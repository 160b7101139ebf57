//! Masters that die, move and come back, and name servers that have forgotten them.

use rocketmq_wire::client::send::{Cause, Outgoing};
use rocketmq_wire::client::{Client, Target};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::Time;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::routes::TopicRouteData;

use super::cluster::*;

/// The group "b1", with "s1" in this place.
fn moved(id: i64) -> TopicRouteData {
    let mut route = route(&["b1"], 2);
    route.brokers[0].addresses = [(BrokerId(id), address("s1").to_string().into())].into();
    route
}

/// A client that has sent to "b1", which from 100 ms on behaves as `host`.
fn after_losing_the_master(host: Host) -> Rig<Client> {
    let mut rig = cluster(&["b1"]);
    rig.send();
    rig.run_to(100);
    let is_dead = matches!(host, Host::Dead | Host::Unreachable);
    rig.script("b1", host);
    if is_dead {
        rig.reset(rig.conn("b1"));
    }
    rig
}

type Way = fn(Outgoing<'_>) -> Outgoing<'_>;

#[test]
fn a_send_lives_through_a_failover() {
    let deposed = || Host::says(ResponseCode::SERVICE_NOT_AVAILABLE, 1);
    let plain: Way = |it| it;
    let pinned: Way = |it| it.by_key(7);
    let cases = [
        (Host::Dead, plain),
        (Host::Dead, pinned),
        (deposed(), plain),
        (deposed(), pinned),
        (Host::Silent, plain),
        (Host::Unreachable, plain),
        (Host::Unreachable, pinned),
    ];
    for (host, way) in cases {
        for interim in [route(&["b1"], 2), moved(1)] {
            let mut rig = after_losing_the_master(host.clone());
            rig.set_route(interim);
            let id = rig.send_as(way);
            rig.run_to(1400);
            rig.set_route(moved(0));
            rig.run_to(10_000);
            let (at, outcome) = rig.outcome(id);
            // The route is looked up when a try fails, which takes a second if its connect hangs.
            let lag = if matches!(host, Host::Unreachable) { 1000 } else { 250 };
            assert!(outcome.is_ok() && at <= 1400 + lag + 5, "{outcome:?} at {at}");
            assert_eq!(rig.asked(SEND).iter().filter(|(_, host)| *host == "s1").count(), 1);
        }
    }
}

#[test]
fn sends_that_have_waited_go_on_in_their_order() {
    let mut rig = after_losing_the_master(Host::Dead);
    let mut ids = Vec::new();
    for n in 1..10 {
        rig.run_to(100 * n);
        ids.push(rig.send_as(|it| it.by_key(7)));
    }
    rig.set_route(moved(0));
    rig.run_to(10_000);
    let sent = rig.frames(SEND).split_off(1);
    assert_eq!(sent.len(), ids.len());
    for (frame, id) in sent.iter().zip(ids) {
        assert!(frame.field("i").unwrap().contains(&*rig.receipt(id).unique_ids()[0]));
    }
}

#[test]
fn a_new_send_does_not_overtake_those_that_wait_for_its_queue() {
    let mut rig = after_losing_the_master(Host::Dead);
    let early = rig.send_as(|it| it.by_key(7));
    rig.run_to(400);
    rig.script("b1", broker(OK, 5));
    let late = rig.send_as(|it| it.by_key(7));
    let hasty = rig.send_as(|it| it.by_key(7).timeout(ms(50)));
    let other_queue = rig.send_as(|it| it.by_key(8));
    rig.run_to(10_000);
    let sent = rig.frames(SEND).split_off(1);
    assert_eq!(sent.len(), 3);
    for (frame, id) in sent.iter().zip([other_queue, early, late]) {
        assert!(frame.field("i").unwrap().contains(&*rig.receipt(id).unique_ids()[0]));
    }
    assert_eq!(rig.error(hasty).1.cause, Cause::HeldBack);
}

#[test]
fn a_pinned_send_that_a_later_one_has_passed_is_not_tried_again() {
    let mut rig = after_losing_the_master(Host::says(ResponseCode::SERVICE_NOT_AVAILABLE, 5));
    let early = rig.send_as(|it| it.by_key(7));
    rig.script("b1", slow_to_store(600));
    let late = rig.send_as(|it| it.by_key(7));
    rig.run_to(10_000);
    rig.receipt(late);
    assert_eq!(rig.error(early).1.code(), Some(ResponseCode::SERVICE_NOT_AVAILABLE));
    assert_eq!(rig.asked(SEND).len(), 3);
}

#[test]
fn a_key_keeps_its_queue_through_a_restart_but_not_for_ever() {
    let key: Way = |it| it.by_key(3);
    let mut rig = cluster(&["b1", "b2"]);
    let first = rig.send_as(key);
    rig.run_to(100);
    let lose_b2 = |rig: &mut Rig<Client>| {
        rig.script("b2", Host::Dead);
        rig.reset(rig.conn("b2"));
        rig.set_route(route(&["b1"], 2));
    };
    lose_b2(&mut rig);
    let during = rig.send_as(key);
    rig.run_to(1200);
    let later = rig.send_as(key);
    rig.script("b2", broker(OK, 5));
    rig.set_route(route(&["b1", "b2"], 2));
    rig.run_to(5000);
    for id in [first, during, later] {
        assert_eq!(rig.receipt(id).queue, queue("b2", 1));
    }

    lose_b2(&mut rig);
    let failing = rig.send_as(key);
    rig.run_to(5000 + 15_000);
    let moved = rig.send_as(key);
    rig.run_to(30_000);
    assert_eq!((rig.error(failing).0, rig.receipt(moved).queue), (8000, queue("b1", 1)));
}

#[test]
fn a_master_that_a_failure_has_taken_out_of_the_route_is_soon_back_in_it() {
    let mut rig = cluster(&["b1", "b2"]);
    rig.watch("orders");
    rig.run_to(100);
    rig.script("b2", Host::Dead);
    rig.set_route(route(&["b1"], 2));
    for _ in 0..4 {
        rig.send();
    }
    rig.run_to(2000);
    assert_eq!(rig.machine.brokers().master("b2"), None);
    rig.set_route(route(&["b1", "b2"], 2));
    rig.run_to(4000);
    assert!(rig.machine.brokers().master("b2").is_some());
    let lookups = rig.lookups().len();
    rig.run_to(30_000);
    assert_eq!(rig.lookups().len(), lookups);
}

#[test]
fn one_failure_does_not_change_the_name_server() {
    for seed in 0..10 {
        let config = config().name_servers(list(&["ns", "ns2"]));
        let mut rig = Rig::new(Client::new(config, Time::ZERO, seed).unwrap());
        rig.set_route(route(&["b1"], 2));
        rig.script("ns2", name_server(&[("orders", route(&["b1"], 2))]));
        rig.script("b1", Host::says(ResponseCode::SYSTEM_ERROR, 5));
        rig.send_as(|it| it.by_key(7));
        rig.run_to(2000);
        let asked = rig.asked(LOOKUP);
        assert_eq!((asked.len(), asked[0].1), (2, asked[1].1));
    }
}

#[test]
fn a_new_master_that_is_not_ready_is_asked_again() {
    let mut rig = after_losing_the_master(Host::Dead);
    rig.script("s1", Host::says(ResponseCode::SERVICE_NOT_AVAILABLE, 5));
    rig.set_route(moved(0));
    let id = rig.send();
    rig.run_to(1000);
    rig.script("s1", broker(OK, 5));
    rig.run_to(10_000);
    assert_eq!((rig.outcome(id).0, rig.receipt(id).may_be_duplicated), (1105, false));
}

#[test]
fn a_busy_name_server_has_not_agreed_that_there_is_no_such_topic() {
    for seed in 0..10 {
        let config = config().name_servers(list(&["ns", "empty"]));
        let mut rig = Rig::new(Client::new(config, Time::ZERO, seed).unwrap());
        rig.script("ns", Host::says(ResponseCode::SYSTEM_BUSY, 2));
        rig.script("empty", name_server(&[]));
        rig.script("b1", broker(OK, 5));
        let id = rig.send();
        rig.run_to(300);
        rig.set_route(route(&["b1"], 2));
        rig.run_to(5000);
        rig.receipt(id);
    }
}

#[test]
fn a_frozen_name_server_leaves_a_short_send_the_time_to_create_its_topic() {
    for seed in 0..10 {
        let config = config().name_servers(list(&["ns", "frozen"]));
        let mut rig = Rig::new(Client::new(config, Time::ZERO, seed).unwrap());
        rig.script("ns", name_server(&[("TBW102", route(&["b1"], 2))]));
        rig.script("b1", broker(OK, 5));
        let id = rig.send_as(|it| it.timeout(ms(1000)));
        rig.run_to(5000);
        rig.receipt(id);
    }
}

#[test]
fn a_send_finds_a_master_that_has_restarted_even_without_a_name_server() {
    let mut rig = after_losing_the_master(Host::Dead);
    rig.script("ns", Host::Silent);
    let id = rig.send();
    rig.run_to(1000);
    rig.script("b1", broker(OK, 5));
    rig.run_to(10_000);
    assert_eq!((rig.outcome(id).0, rig.receipt(id).may_be_duplicated), (1105, false));
}

#[test]
fn a_send_waits_for_every_master_of_its_topic() {
    let mut rig = cluster(&["b1", "b2", "b3"]);
    for name in ["b1", "b2", "b3"] {
        rig.script(name, Host::Dead);
    }
    let id = rig.send();
    rig.run_to(1100);
    rig.script("b2", broker(OK, 5));
    rig.run_to(10_000);
    assert_eq!(rig.receipt(id).queue.broker_name, "b2");
}

#[test]
fn without_a_new_master_it_fails_at_its_deadline_with_the_cause_and_few_lookups() {
    let mut rig = after_losing_the_master(Host::Dead);
    let ids = Vec::from_iter((0..100).map(|_| rig.send()));
    rig.run_to(20_000);
    for id in ids {
        let (at, error) = rig.error(id);
        assert_eq!((at, error.tries, error.may_be_stored), (3100, 3, false));
        assert_eq!(error.to_string(), "b1:9876: cannot connect: refused");
    }
    // The first, and then one each 250 ms from 100 to 3,100.
    assert_eq!(rig.lookups().len(), 1 + 13);
}

#[test]
fn a_oneway_send_fails_at_once_and_the_next_finds_the_new_master() {
    let mut rig = after_losing_the_master(Host::Dead);
    rig.set_route(moved(1));
    let id = rig.send_as(|it| it.oneway());
    assert_eq!(rig.error(id).0, 100);
    rig.run_to(1000);
    rig.set_route(moved(0));
    let id = rig.send_as(|it| it.oneway());
    assert_eq!((rig.outcome(id).0, rig.asked(SEND).pop()), (1000, Some((1000, "s1"))));
    rig.receipt(id);
}

#[test]
fn a_failed_request_has_the_route_looked_up_at_a_bounded_rate() {
    let mut rig = after_losing_the_master(Host::Dead);
    rig.set_route(moved(1));
    // The first fails, and the others are refused, since the route then has no master.
    for at in 100..600 {
        rig.run_to(at);
        _ = rig.try_ask(Target::Master("b1"));
    }
    assert_eq!(rig.lookups(), ["0 orders", "100 orders", "350 orders"]);
    rig.set_route(moved(0));
    rig.run_to(600);
    rig.try_ask(Target::Master("b1")).unwrap_err();
    let id = rig.try_ask(Target::Master("b1")).unwrap();
    rig.run_to(700);
    assert_eq!(rig.end_of(id), (605, Ok(OK)));
}

#[test]
fn a_name_server_that_knows_nothing_fails_no_send_and_costs_no_route() {
    for seed in 0..20 {
        let mut rig =
            Rig::new(Client::new(config().name_servers(list(&["ns", "empty"])), Time::ZERO, seed).unwrap());
        rig.set_route(route(&["b1"], 2));
        rig.script("empty", name_server(&[]));
        rig.script("b1", broker(OK, 5));
        let id = rig.send();
        rig.run_to(200_000);
        rig.receipt(id);
        assert!(rig.machine.route("orders").is_some_and(|route| !route.is_fallback()));
    }
}

#[test]
fn a_name_server_that_knows_only_the_slave_or_the_old_master_is_not_the_only_one_asked() {
    for stale in [moved(1), route(&["b1"], 2)] {
        for seed in 0..20 {
            let config = config().name_servers(list(&["ns", "stale"]));
            let mut rig = Rig::new(Client::new(config, Time::ZERO, seed).unwrap());
            rig.set_route(moved(0));
            rig.script("stale", name_server(&[("orders", stale.clone())]));
            rig.script("b1", Host::Dead);
            rig.script("s1", broker(OK, 5));
            let id = rig.send();
            rig.run_to(5000);
            rig.receipt(id);
        }
    }
}

#[test]
fn a_route_of_another_topic_that_lacks_the_master_fails_no_send() {
    let mut rig = cluster(&["b1"]);
    rig.script("ns", name_server(&[("orders", route(&["b1"], 1)), ("other", moved(1))]));
    rig.watch("orders");
    rig.watch("other");
    let id = rig.send_as(|it| it.oneway());
    assert_eq!((rig.receipt(id).tries, rig.asked(SEND)), (1, vec![(0, "b1")]));
}

#[test]
fn a_zero_timeout_does_not_blame_the_route() {
    let mut rig = cluster(&["b1"]);
    rig.send();
    let id = rig.send_as(|it| it.timeout(ms(0)));
    assert_eq!(rig.error(id).1.cause, Cause::NoTime);
    assert!(!rig.error(id).1.to_string().contains("route"));
}

#[test]
fn an_address_that_does_not_parse_is_quoted() {
    let mut data = route(&["b1"], 2);
    data.brokers[0].addresses.insert(BrokerId::MASTER, "10.0.0.1 :10911".into());
    let mut rig = cluster_with(config(), data);
    let id = rig.send();
    assert!(rig.error(id).1.to_string().contains("\"10.0.0.1 :10911\""), "{}", rig.error(id).1);
    for target in [Target::Master("b1"), Target::Reader("b1"), Target::Member("b1", BrokerId::MASTER)] {
        assert!(rig.try_ask(target).unwrap_err().to_string().contains("\"10.0.0.1 :10911\""));
    }
}
