//! The master's end: pushing the log.

use rocketmq_wire::ha::leader::{Config, Leader};
use rocketmq_wire::machine::{Networked, Time};
use rocketmq_wire::transport::Refused;

use super::stream::*;

#[test]
fn it_is_silent_until_the_first_report_and_then_pushes_without_waiting() {
    let mut rig = leader(0..70_100);
    rig.accept("ha");
    rig.run_to(6000);
    rig.report("ha", 100);
    rig.serve();
    assert_eq!(rig.chunks("ha"), [(6000, 100, 32_768), (6000, 32_868, 32_768), (6000, 65_636, 4464)]);
    assert_eq!(rig.news(), ["6000 ha joins at 100"]);
}

#[test]
fn an_empty_slave_starts_at_the_newest_file_or_the_oldest_and_no_chunk_spans_two() {
    for (whole, log, chunks) in [
        (false, 100..350, vec![(0, 300, 50)]),
        (false, 100..300, vec![]),
        (true, 100..350, vec![(0, 100, 100), (0, 200, 100), (0, 300, 50)]),
    ] {
        let mut rig = leader_with(Config::default().file_len(100).copy_whole_log(whole), log);
        rig.join("ha", 0);
        assert_eq!(rig.chunks("ha"), chunks);
    }
}

#[test]
fn heartbeats_follow_five_idle_seconds_and_a_slave_has_twenty() {
    let mut rig = leader(0..100);
    rig.join("ha", 100);
    rig.accept("ha2");
    rig.run_to(7000);
    rig.grow(0..110);
    rig.report("ha", 110);
    rig.run_to(60_000);
    let beats = [(5000, 100, 0), (7000, 100, 10), (12_000, 110, 0), (17_000, 110, 0), (22_000, 110, 0)];
    assert_eq!(rig.chunks("ha"), beats);
    let gone = ["20000 ha2 leaves: the peer is silent", "27000 ha leaves: the peer is silent"];
    assert_eq!((&rig.news()[1..], rig.settle()), (&gone.map(String::from)[..], None));
}

#[test]
fn a_slave_whose_log_ends_outside_this_one_is_told_where_to_go_on_and_turned_away() {
    for (end, nearest) in [(99, 100), (201, 200)] {
        let mut rig = leader(100..200);
        rig.join("ha", end);
        assert_eq!(rig.news()[0], format!("0 ha is at {end}, outside 100..200"));
        assert_eq!((rig.spans("ha"), rig.chunks("ha")), (vec![(0, Some(0))], vec![(0, nearest, 0)]));
    }
}

#[test]
fn a_slave_is_dropped_when_the_files_that_it_needs_are_gone() {
    let mut rig = leader(0..100);
    rig.join("ha", 100);
    rig.grow(200..300);
    assert_eq!(rig.news()[1], "0 ha is at 100, outside 200..300");
    assert_eq!((rig.spans("ha"), rig.chunks("ha")), (vec![(0, Some(0))], vec![(0, 200, 0)]));
}

#[test]
fn a_read_may_be_short_or_long_and_an_empty_one_drops_the_slave() {
    let mut rig = leader_with(Config::default().chunk_len(10), 0..100);
    rig.accept("ha");
    rig.report("ha", 1);
    for len in [3, 50, 0] {
        let (_, read) = only(rig.actions.drain(..));
        let bytes = log_bytes(read.offset, len);
        rig.input(|leader, now| leader.handle_read(now, read, &bytes));
    }
    assert_eq!(rig.chunks("ha"), [(0, 1, 3), (0, 4, 10)]);
    assert_eq!(rig.news()[1..], ["0 ha leaves: the log could not be read"]);
}

#[test]
fn a_read_that_outlives_its_slave_goes_nowhere() {
    let mut rig = leader(0..100);
    rig.accept("ha");
    rig.report("ha", 1);
    rig.reset(rig.conn("ha"));
    rig.join("ha", 50);
    assert_eq!(rig.chunks("ha"), [(0, 50, 50)]);
}

#[test]
fn a_slave_that_does_not_read_is_sent_no_more_and_holds_up_no_other() {
    let mut rig = leader_with(Config::default().chunk_len(88).max_backlog(200), 0..880);
    rig.script("ha", Host::Clogged);
    ["ha", "ha2"].into_iter().for_each(|host| rig.join(host, 0));
    assert_eq!((rig.chunks("ha").len(), rig.chunks("ha2").len()), (2, 10));
    rig.run_to(19_000);
    let conn = rig.conn("ha");
    rig.input(|leader, now| leader.handle_written(now, conn, 100));
    rig.serve();
    assert_eq!(rig.chunks("ha")[2..], [(19_000, 176, 88)]);
}

#[test]
fn slaves_are_capped() {
    let mut rig = leader_with(Config::default().max_slaves(1), 0..0);
    let conn = rig.accept("ha");
    let refused = rig.machine.accept(Time::ZERO, address("ha2"));
    assert!(matches!(refused, Err(Refused::Full { setting: "max_slaves", limit: 1, .. })));
    rig.reset(conn);
    rig.accept("ha2");
}

#[test]
fn a_setting_of_zero_is_refused_by_name() {
    for (config, setting) in [
        (Config::default().heartbeat_interval(ms(0)), "heartbeat_interval"),
        (Config::default().silence_limit(ms(0)), "silence_limit"),
        (Config::default().wait_timeout(ms(0)), "wait_timeout"),
        (Config::default().required_slaves(0), "required_slaves"),
        (Config::default().in_sync_gap(0), "in_sync_gap"),
        (Config::default().file_len(0), "file_len"),
        (Config::default().chunk_len(0), "chunk_len"),
        (Config::default().max_backlog(0), "max_backlog"),
        (Config::default().max_slaves(0), "max_slaves"),
        (Config::default().max_waits(0), "max_waits"),
    ] {
        assert_eq!(Leader::new(config, 0..0, Time::ZERO).unwrap_err().setting, setting);
    }
}
