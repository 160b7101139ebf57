//! When a broker registers, and with whom.

use rocketmq_wire::broker::registrar::Config;
use rocketmq_wire::broker::{self, Broker, sync};
use rocketmq_wire::code::{RequestCode, ResponseCode, Version};
use rocketmq_wire::frame::{Envelope, Format};
use rocketmq_wire::machine::{Networked, Time};

use super::cluster::*;

#[test]
fn it_registers_at_once_after_ten_seconds_and_then_every_period_of_ten_to_sixty() {
    let every = |millis| Config::default().interval(ms(millis));
    for (config, period) in [(Config::default(), 30_000), (every(1), 10_000), (every(600_000), 60_000)] {
        let mut rig = broker(config);
        rig.run_to(10_000 + 2 * period);
        for host in ["a", "b"] {
            assert_eq!(rig.times(host, REGISTER), [0, 10_000, 10_000 + period, 10_000 + 2 * period]);
        }
        assert_eq!(rig.asked(COMPARE), []);
    }
}

#[test]
fn a_slow_or_dead_server_delays_no_other() {
    for (host, fails_at) in [(Host::Dead, 0), (Host::Unreachable, 3000), (Host::Silent, 24_000)] {
        let mut rig = broker(Config::default());
        rig.script("a", host);
        rig.run_to(40_005);
        assert!(matches!(rig.results("a")[0], (at, Err(_)) if at == fails_at), "{:?}", rig.results("a"));
        let results = Vec::from_iter(rig.results("b").into_iter().map(|(at, result)| (at, result.is_ok())));
        assert_eq!(results, [(5, true), (10_005, true), (40_005, true)]);
    }
}

#[test]
fn a_result_has_the_master_and_the_ordered_topics_or_the_refusal() {
    let (mut rig, fields) =
        (broker(Config::default()), [("masterAddr", "m:9876"), ("haServerAddr", "ha:9876")]);
    rig.script("a", serves(5, move |request| success(request, &fields, br#"{"table":{"T1":"broker:4"}}"#)));
    rig.script("b", Host::says(ResponseCode::SYSTEM_ERROR, 5));
    rig.run_to(9999);
    let result = only(rig.results("a").into_iter()).1.unwrap();
    assert_eq!((result.master, result.master_ha), (Some(address("m")), Some(address("ha"))));
    assert_eq!(result.ordered_topics, [("T1".into(), "broker:4".into())].into());
    assert!(only(rig.results("b").into_iter()).1.is_err());
}

#[test]
fn a_server_that_starts_late_or_again_gets_everything_as_soon_as_it_is_found() {
    let mut rig = broker(Config::default().force(false));
    rig.script("a", Host::Dead);
    rig.run_to(1000);
    rig.script("a", name_server(5));
    rig.run_to(13_000);
    rig.reset(rig.conn("a"));
    rig.run_to(39_000);
    assert_eq!(rig.registered("a"), ["3000 T1 T2", "15000 T1 T2"]);
    assert_eq!(rig.registered("b"), ["0 T1 T2"]);
}

#[test]
fn unforced_rounds_only_compare_while_all_agree() {
    let mut rig = broker(Config::default().force(false));
    rig.run_to(70_000);
    assert_eq!((rig.times("a", REGISTER), rig.times("a", COMPARE)), (vec![0], vec![10_000, 40_000, 70_000]));
}

#[test]
fn the_first_difference_or_failure_starts_one_registration_with_all() {
    for differs in [
        serves(7, |request| success(request, &[("changed", "true")], request.body())),
        serves(7, |request| success(request, &[("changed", "false")], br#"{"counter":99}"#)),
        serves(7, |request| success(request, &[], b"")),
        Host::says(ResponseCode::SYSTEM_ERROR, 7),
    ] {
        let mut rig = broker(Config::default().force(false));
        rig.run_to(9000);
        rig.script("a", differs);
        rig.run_to(39_000);
        assert_eq!([rig.times("a", REGISTER), rig.times("b", REGISTER)], [[0, 10_007]; 2]);
    }
}

#[test]
fn a_comparison_that_times_out_is_a_failure_too() {
    let mut rig = broker(Config::default().force(false));
    rig.run_to(9000);
    rig.script("a", Host::Silent);
    rig.run_to(39_000);
    assert_eq!(rig.times("b", REGISTER), [0, 34_000]);
}

#[test]
fn a_new_id_is_registered_everywhere_though_nothing_is_forced_and_no_topic_changed() {
    let config = broker::Config::default().registrar(Config::default().force(false));
    let mut rig = broker_with(config, identity(1), topics(&["T1", "T2"]));
    rig.run_to(100);
    [0, 0].into_iter().for_each(|id| rig.set_id(id));
    rig.run_to(200);
    assert_eq!([rig.registered("a"), rig.registered("b")], [["0 T1 T2", "100 T1 T2"]; 2]);
    let ids = rig.frames(REGISTER).into_iter().map(|frame| frame.field("brokerId").unwrap());
    assert_eq!(Vec::from_iter(ids), ["1", "1", "0", "0"]);
    assert_ne!(rig.tables("a")[0].data_version, rig.tables("a")[1].data_version);
}

#[test]
fn oneway_registrations_end_when_they_are_written() {
    let mut rig = broker(Config::default().oneway(true));
    rig.run_to(10_000);
    assert!(rig.frames(REGISTER).iter().all(|frame| frame.flags().is_oneway()));
    let ends = rig.results("a").into_iter().map(|(at, result)| (at, result.unwrap().master));
    assert_eq!(Vec::from_iter(ends), [(0, None), (10_000, None)]);
}

#[test]
fn light_heartbeats_go_oneway_to_connected_servers() {
    for (modern, code) in [(false, COMPARE), (true, RequestCode::BROKER_HEARTBEAT)] {
        let mut rig = broker(Config::default().heartbeat_interval(Some(ms(1000))).broker_heartbeat(modern));
        rig.script("b", Host::Dead);
        rig.run_to(2999);
        assert_eq!(rig.asked(code), [(1000, "a"), (2000, "a")]);
        assert!(rig.spans("b").iter().all(|(begun, _)| *begun == 0));
        assert!(rig.frames(code).iter().all(|frame| frame.flags().is_oneway()));
    }
}

#[test]
fn a_new_server_is_registered_with_at_once_and_a_removed_one_never_again() {
    let mut rig = broker(Config::default());
    rig.script("c", name_server(5));
    rig.run_to(100);
    for hosts in [&["b", "c"][..], &[]] {
        rig.input(|broker, now| broker.set_name_servers(now, list(hosts)));
    }
    rig.run_to(10_000);
    assert_eq!(rig.asked(REGISTER), [(0, "a"), (0, "b"), (100, "c"), (10_000, "b"), (10_000, "c")]);
    assert_eq!(rig.spans("a"), [(0, Some(100))]);
}

#[test]
fn a_server_that_is_removed_while_it_connects_hears_nothing() {
    let mut rig = broker(Config::default());
    rig.script("a", Host::Unreachable);
    rig.settle();
    rig.input(|broker, now| broker.set_name_servers(now, list(&["b"])));
    let conn = rig.conn("a");
    rig.input(|broker, now| broker.handle_connected(now, conn));
    assert_eq!(rig.asked(REGISTER), [(0, "b")]);
}

#[test]
fn a_setting_that_cannot_work_is_refused_by_name() {
    let (zero, config) = (ms(0), broker::Config::default);
    for (config, setting) in [
        (config().registrar(Config::default().first_interval(zero)), "first_interval"),
        (config().registrar(Config::default().max_body_len(0)), "max_body_len"),
        (config().registrar(Config::default().heartbeat_interval(Some(zero))), "heartbeat_interval"),
        (config().registrar(Config::default().compressed(Some(Version(1)))), "compressed"),
        (config().sync(sync::Config::default().interval(zero)), "interval"),
        (config().sync(sync::Config::default().max_table_len(0)), "max_table_len"),
    ] {
        assert_eq!(
            Broker::new(config, identity(0), topics(&[]), 0..0, Time::ZERO).unwrap_err().setting,
            setting
        );
    }
}

#[test]
fn a_slow_server_gets_every_topic_that_changed_while_it_was_busy() {
    let mut rig = broker(Config::default());
    rig.script("b", name_server(500));
    for (at, topic) in [(1000, "X"), (1100, "Y"), (1200, "Z")] {
        rig.run_to(at);
        rig.put(topic);
    }
    rig.run_to(2000);
    assert_eq!(rig.registered("a")[1..], ["1000 X", "1100 Y", "1200 Z"]);
    assert_eq!(rig.registered("b")[1..], ["1000 X", "1500 Y Z"]);
}

#[test]
fn a_broker_stops_reading_while_64_requests_wait_to_be_polled() {
    let mut rig = broker(Config::default());
    rig.run_to(100);
    let conn = rig.conn("a");
    let request = Envelope::request(RequestCode::HEART_BEAT, Format::default()).to_frame(&(), b"").unwrap();
    let (now, bytes) = (rig.now(), request.as_bytes());
    assert_eq!(rig.machine.handle_bytes(now, conn, &bytes.repeat(64)), 64 * bytes.len());
    assert!(!rig.machine.wants_read(conn));
    rig.settle();
    assert!(rig.machine.wants_read(conn));
}

#[test]
fn a_registration_that_a_cap_holds_back_is_made_a_second_later() {
    let transport = rocketmq_wire::transport::Config::default().max_requests(1);
    let config = rocketmq_wire::broker::Config::default().transport(transport);
    let mut rig = broker_with(config, identity(0), topics(&["T1", "T2"]));
    rig.run_to(12_000);
    assert_eq!((rig.times("a", REGISTER), rig.times("b", REGISTER)), (vec![0, 10_000], vec![1000, 11_000]));
}
