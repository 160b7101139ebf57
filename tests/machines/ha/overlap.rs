//! A follower compares the end of its log with the master's before it goes on.

use rocketmq_wire::ha::follower::{Config, Divergence, Event, Follower};
use rocketmq_wire::machine::Time;

use super::stream::*;

/// Has the made-up log up to 1000, and compares its last 100 bytes.
fn restarted(config: Config) -> Rig<Follower> {
    let mut rig = Rig::new(Follower::new(config.overlap(100), 1000, Time::ZERO).unwrap());
    rig.machine.set_tail(Time::ZERO, &log_bytes(0, 1000));
    rig.follow("ha");
    rig
}

fn divergence(rig: &Rig<Follower>) -> (Divergence, u64) {
    let found = rig.noted(|event| match *event {
        Event::Diverged { why, master_offset, .. } => Some((why, master_offset)),
        _ => None,
    });
    only(found).1
}

fn offsets(rig: &Rig<Follower>) -> Vec<u64> {
    rig.reports("ha").into_iter().map(|(_, offset)| offset).collect()
}

#[test]
fn only_what_follows_the_overlap_is_appended_however_it_is_cut() {
    let stream = [chunk(900, &log_bytes(900, 60)), chunk(960, b""), chunk(960, &log_bytes(960, 60))].concat();
    for piece_len in 1..=stream.len() {
        let mut rig = restarted(Config::default());
        for piece in stream.chunks(piece_len) {
            rig.hear("ha", piece);
        }
        assert_eq!((rig.appended(1000), offsets(&rig)), (log_bytes(1000, 20), vec![900, 1000]));
    }
}

#[test]
fn one_other_byte_anywhere_in_the_overlap_stops_it() {
    for at in 0..100 {
        let mut rig = restarted(Config::default());
        let mut theirs = log_bytes(900, 150);
        theirs[at] ^= 1;
        rig.hear("ha", &chunk(900, &theirs));
        rig.run_to(60_000);
        assert_eq!(divergence(&rig), (Divergence::Differs, 900 + at as u64));
        assert_eq!((offsets(&rig), rig.actions.len(), rig.spans("ha").len()), (vec![900], 0, 1));
    }
}

#[test]
fn it_remembers_what_it_has_copied_and_what_is_left_after_a_cut() {
    let mut rig = Rig::new(Follower::new(Config::default().overlap(100), 0, Time::ZERO).unwrap());
    rig.follow("ha");
    rig.hear("ha", &[chunk(0, &log_bytes(0, 950)), chunk(950, &log_bytes(950, 50))].concat());
    rig.store(1000);
    rig.input(|follower, now| follower.resume(now, 980));
    rig.hear("ha", &chunk(900, &[&log_bytes(900, 79)[..], b"\xFF"].concat()));
    assert_eq!((offsets(&rig), divergence(&rig)), (vec![900], (Divergence::Differs, 979)));
}

#[test]
fn a_master_that_stops_within_the_overlap_has_diverged_but_one_that_was_frozen_has_not() {
    let mut rig = restarted(Config::default());
    rig.hear("ha", &[chunk(900, b""), chunk(900, &log_bytes(900, 50)), chunk(950, b"")].concat());
    assert!(rig.troubles().is_empty() && !rig.machine.is_copying());
    rig.hear("ha", &chunk(950, b""));
    assert_eq!((divergence(&rig), offsets(&rig)), ((Divergence::Missing, 950), vec![900]));
}

#[test]
fn a_master_whose_log_cannot_continue_gets_no_report_at_all() {
    for (log, found) in [
        (0..0, (Divergence::Shorter, 0)),
        (0..999, (Divergence::Shorter, 999)),
        (1001..5000, (Divergence::Deleted, 1001)),
    ] {
        let mut rig = restarted(Config::default().bounds_timeout(ms(10_000)));
        rig.run_to(9000);
        rig.input(|follower, now| follower.handle_bounds(now, Some(log)));
        assert_eq!((divergence(&rig), offsets(&rig)), (found, vec![]));
    }
}

#[test]
fn only_as_much_is_compared_as_the_master_still_has() {
    for (start, reports) in [(950, vec![950, 1000]), (1000, vec![1000])] {
        let mut rig = restarted(Config::default().bounds_timeout(ms(10_000)));
        rig.input(|follower, now| follower.handle_bounds(now, Some(start..2000)));
        rig.hear("ha", &chunk(start as i64, &log_bytes(start, 100)));
        assert_eq!((offsets(&rig), rig.machine.is_copying()), (reports, true));
    }
}

#[test]
fn a_leader_that_has_deleted_the_start_of_the_overlap_is_asked_again_from_its_own() {
    let mut rig = restarted(Config::default());
    rig.hear("ha", &chunk(950, b""));
    rig.reset(rig.conn("ha"));
    rig.run_to(5000);
    assert_eq!(rig.reports("ha"), [(5000, 950)]);
}
