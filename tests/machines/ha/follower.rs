//! The slave's end.

use rocketmq_wire::ha::follower::{Config, Follower};
use rocketmq_wire::machine::{Networked, Time};

use super::stream::*;

#[test]
fn only_what_is_stored_is_acknowledged_and_the_report_repeats_after_five_seconds() {
    let mut rig = follower(100);
    rig.hear("ha", &chunk(100, b"hello"));
    rig.run_to(6000);
    rig.store(103);
    rig.store(103);
    rig.run_to(16_000);
    assert_eq!(rig.appended(100), b"hello");
    assert_eq!(rig.reports("ha"), [(0, 100), (5000, 100), (6000, 103), (11_000, 103), (16_000, 103)]);
}

#[test]
fn an_empty_log_starts_where_the_master_says() {
    let mut rig = follower(0);
    rig.hear("ha", &[chunk(1 << 30, b""), chunk(1 << 30, b"ab"), chunk((1 << 30) + 2, b"c")].concat());
    rig.store((1 << 30) + 3);
    assert_eq!(rig.appended(1 << 30), b"abc");
    assert_eq!(rig.reports("ha"), [(0, 0), (0, (1 << 30) + 3)]);
}

#[test]
fn a_silent_master_is_left_twenty_seconds_after_its_last_byte_and_tried_five_later() {
    let mut rig = follower(100);
    rig.run_to(7000);
    rig.hear("ha", &chunk(100, b""));
    rig.run_to(33_000);
    assert_eq!(rig.spans("ha"), [(0, Some(27_000)), (32_000, None)]);
    assert_eq!(rig.troubles(), ["27000 the peer is silent"]);
    assert!(rig.actions.is_empty());
}

#[test]
fn a_connect_has_five_seconds_and_so_has_the_wait_after_it() {
    let mut rig = follower(0);
    rig.script("ha2", Host::Unreachable);
    rig.follow("ha2");
    rig.script("ha2", Host::Dead);
    rig.run_to(15_000);
    assert_eq!(rig.spans("ha2"), [(0, Some(5000)), (10_000, Some(10_000)), (15_000, Some(15_000))]);
}

#[test]
fn it_connects_again_only_when_all_that_was_handed_out_is_stored() {
    let mut rig = follower(100);
    rig.hear("ha", &chunk(100, b"hello"));
    rig.reset(rig.conn("ha"));
    rig.run_to(8000);
    rig.store(105);
    rig.hear("ha", &chunk(100, b"hello"));
    assert_eq!(rig.reports("ha"), [(8000, 100), (8000, 105)]);
}

#[test]
fn divergence_is_said_once_and_copying_waits_for_the_caller() {
    for bytes in [&b""[..], b"x"] {
        let mut rig = follower(100);
        rig.hear("ha", &chunk(90, bytes));
        rig.follow("ha");
        rig.run_to(100_000);
        assert_eq!(rig.troubles(), ["0 100 is not 90", "0 closed from this side"]);
        assert_eq!(rig.spans("ha"), [(0, Some(0))]);
        rig.input(|follower, now| follower.resume(now, 90));
        rig.hear("ha", &chunk(90, b"ok"));
        assert_eq!((rig.reports("ha"), rig.appended(90)), (vec![(100_000, 90)], b"ok".into()));
    }
}

#[test]
fn another_master_is_connected_to_at_once_even_after_divergence() {
    for offset in [100, 90] {
        let mut rig = follower(100);
        rig.hear("ha", &chunk(offset, b""));
        rig.follow("ha2");
        assert_eq!((rig.spans("ha"), rig.reports("ha2")), (vec![(0, Some(0))], vec![(0, 100)]));
        rig.input(|follower, now| follower.set_master(now, None));
        assert_eq!((rig.spans("ha2"), rig.settle()), (vec![(0, Some(0))], None));
    }
}

#[test]
fn impossible_offsets_and_lengths_end_the_connection() {
    let too_long = (64 << 20) + 1;
    for (offset, len, named) in
        [(0, -1, -1), (0, too_long, too_long.into()), (-7, 1, -7), (i64::MAX, 1, i64::MAX)]
    {
        let mut rig = follower(0);
        rig.hear("ha", &[header(offset, len), b"x".into()].concat());
        assert!(only(rig.troubles().iter()).starts_with(&format!("0 the peer sent {named} as")));
        assert_eq!((rig.spans("ha"), rig.actions.len()), (vec![(0, Some(0))], 0));
    }
}

#[test]
fn a_failed_append_stops_copying_until_it_is_resumed_whoever_the_master_is() {
    let mut rig = follower(100);
    assert_eq!(rig.machine.handle_bytes(Time::ZERO, rig.conn("ha"), &chunk(100, b"withdrawn")), 21);
    rig.input(|follower, _| follower.halt());
    rig.run_to(60_000);
    rig.follow("ha2");
    assert_eq!((rig.spans("ha"), rig.links.len(), rig.actions.len()), (vec![(0, Some(0))], 1, 0));
    rig.input(|follower, now| follower.resume(now, 100));
    assert_eq!(rig.reports("ha2"), [(60_000, 100)]);

    rig.input(|follower, _| follower.halt());
    rig.follow("ha3");
    assert_eq!(rig.spans("ha3"), []);
}

#[test]
fn reading_pauses_at_the_cap_and_that_is_not_the_masters_silence() {
    let mut rig = follower_with(Config::default().max_unstored(4), 100);
    rig.hear("ha", &chunk(100, b"0123456789"));
    rig.run_to(30_000);
    assert_eq!(rig.appended(100), b"0123");
    rig.store(102);
    assert_eq!(rig.appended(100), b"012345");
    assert!(rig.troubles().is_empty());
}

#[test]
fn the_caller_cannot_acknowledge_more_than_has_come_or_go_back() {
    let mut rig = follower(100);
    rig.hear("ha", &chunk(100, b"hello"));
    [u64::MAX, 50].into_iter().for_each(|end| rig.store(end));
    assert_eq!(rig.reports("ha"), [(0, 100), (0, 105)]);
}

#[test]
fn a_setting_of_zero_is_refused_by_name() {
    for (config, setting) in [
        (Config::default().connect_timeout(ms(0)), "connect_timeout"),
        (Config::default().retry_wait(ms(0)), "retry_wait"),
        (Config::default().heartbeat_interval(ms(0)), "heartbeat_interval"),
        (Config::default().silence_limit(ms(0)), "silence_limit"),
        (Config::default().max_chunk_len(0), "max_chunk_len"),
        (Config::default().max_unstored(0), "max_unstored"),
    ] {
        assert_eq!(Follower::new(config, 0, Time::ZERO).unwrap_err().setting, setting);
    }
}
