//! Where a send goes, and how it ends.

use std::collections::BTreeSet;

use rocketmq_wire::client::Client;
use rocketmq_wire::client::send::{self, Action, Cause, Outgoing, Sender, Status};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::{Machine, Time};
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::Perm;

use super::cluster::*;

fn avoiding(brokers: &[&str]) -> Rig<Client> {
    producer(send::Config::default().avoid_slow_brokers(true).timeout(ms(20_000)), brokers)
}

/// The brokers that 20 sends at this time go to.
fn used_at(rig: &mut Rig<Client>, at: u64) -> Vec<&str> {
    rig.run_to(at);
    let before = rig.asked(SEND).len();
    (0..20).for_each(|_| _ = rig.send());
    Vec::from_iter(BTreeSet::from_iter(rig.asked(SEND)[before..].iter().map(|(_, host)| *host)))
}

/// The start is random, so some seeds start on the last queue.
#[test]
fn alone_a_sender_gives_each_of_six_queues_a_sixth() {
    let (now, message, mut starts) = (Time::ZERO, Message::new(b"hello"), BTreeSet::new());
    for seed in 0..40 {
        let mut sender = Sender::new(send::Config::default(), now, seed).unwrap();
        (0..600).for_each(|_| _ = sender.send(now, WALL, Outgoing::message("orders", &message)).unwrap());
        assert!(matches!(&drain(&mut sender).0[..], [Action::FindRoute(topic)] if topic == "orders"));
        sender.handle_route(now, "orders", Ok(worked_out(route(&["b1"], 6))));
        let picks = Vec::from_iter(drain(&mut sender).0.iter().map(|action| match action {
            Action::Try(attempt) => attempt.header().queue_id,
            other => panic!("{other:?}"),
        }));
        assert_eq!(picks, Vec::from_iter((picks[0]..).map(|turn| turn % 6).take(600)));
        starts.insert(picks[0]);
    }
    assert_eq!(starts.len(), 6);
}

#[test]
fn alone_a_sender_ends_a_send_that_gets_no_route_at_its_deadline() {
    let mut sender = Sender::new(send::Config::default(), Time::ZERO, 7).unwrap();
    let id = sender.send(Time::ZERO, WALL, Outgoing::message("orders", &Message::new(b"hello"))).unwrap();
    assert_eq!(drain(&mut sender).2, Some(3000));
    sender.handle_timeout(Time::from_millis(3000));
    sender.handle_route(Time::from_millis(3001), "orders", Ok(worked_out(route(&["b1"], 1))));
    let (actions, events, wake) = drain(&mut sender);
    let ended = only(events.into_iter());
    assert_eq!((ended.id, ended.outcome.unwrap_err().cause), (id, Cause::TimedOut));
    assert_eq!((actions.len(), wake, sender.open_sends()), (0, None, 0));
}

#[test]
fn a_key_picks_the_queue_that_java_picks() {
    let mut rig = cluster(&["b1", "b2", "b3"]);
    // The hash codes are 97, 3105 and -2147483648.
    let ids = ["a", "ab", "polygenelubricants"].map(|key| rig.send_as(|outgoing| outgoing.by_key(key)));
    rig.run_to(5);
    assert_eq!(ids.map(|id| rig.receipt(id).queue), [queue("b1", 1), queue("b2", 1), queue("b2", 0)]);
}

#[test]
fn a_chosen_queue_replaces_a_key() {
    let (mut rig, message, chosen) = (cluster(&["b1", "b2"]), Message::new(b"hello"), queue("b2", 0));
    let id = rig.try_send(Outgoing::message("orders", &message).by_key("a").to_queue(&chosen)).unwrap();
    rig.run_to(5);
    assert_eq!(rig.receipt(id).queue, chosen);
}

#[test]
fn sends_that_waited_for_the_route_keep_their_order() {
    let mut rig = cluster(&["b1"]);
    for n in 1..=50 {
        let message = Message::new(vec![n]);
        rig.machine.send(Time::ZERO, WALL, Outgoing::message("orders", &message).by_key("a")).unwrap();
    }
    rig.settle();
    assert!(rig.frames(SEND).iter().map(|frame| frame.body()[0]).eq(1..=50));
}

#[test]
fn a_oneway_send_ends_when_it_is_written_or_with_why_it_was_not() {
    let mut rig = cluster(&["b1"]);
    let written = rig.send_as(|outgoing| outgoing.oneway());
    let receipt = rig.receipt(written);
    assert!(rig.frames(SEND)[0].flags().is_oneway() && receipt.stored().is_none());
    assert_eq!(receipt.status, Status::Unconfirmed);
    rig.script("b1", Host::Dead);
    rig.reset(rig.conn("b1"));
    let lost = rig.send_as(|outgoing| outgoing.oneway());
    assert!(matches!(rig.error(lost).1.cause, Cause::NoReply(failure) if !failure.sent));
}

#[test]
fn stored_but_not_safely_is_a_result() {
    for (code, status) in
        [(0, Status::Stored), (10, Status::NotFlushed), (11, Status::NoSlave), (12, Status::NotReplicated)]
    {
        let mut rig = cluster(&["b1"]);
        rig.script("b1", broker(ResponseCode(code), 0));
        let id = rig.send();
        let receipt = rig.receipt(id);
        assert_eq!((receipt.status, receipt.tries, receipt.may_be_duplicated), (status, 1, false));
    }
}

#[test]
fn a_topic_without_a_writable_queue_fails_its_sends_and_is_looked_up_again() {
    let mut read_only = route(&["b1"], 2);
    read_only.queues[0].perm = Perm::READ;
    let mut rig = cluster_with(config(), read_only);
    let id = rig.send();
    rig.run_to(5000);
    assert_eq!((rig.error(id).0, rig.error(id).1.cause), (3000, Cause::NoQueue));
    rig.set_route(route(&["b1"], 2));
    rig.send();
    assert_eq!(rig.asked(SEND), [(5000, "b1")]);
}

#[test]
fn sends_follow_the_route_as_it_changes() {
    let mut rig = cluster(&["b1", "b2"]);
    assert_eq!(used_at(&mut rig, 0), ["b1", "b2"]);
    rig.set_route(route(&["b3"], 1));
    assert_eq!(used_at(&mut rig, 30_000), ["b3"]);
}

#[test]
fn a_slow_broker_is_avoided_for_as_long_as_in_java() {
    for (latency, avoided) in
        [(550, 2000), (1799, 2000), (1800, 5000), (3000, 6000), (5000, 10_000), (15_000, 30_000)]
    {
        let mut rig = avoiding(&["b1", "b2"]);
        rig.script("b1", broker(OK, latency));
        rig.send_to(&queue("b1", 0));
        rig.script("b1", broker(OK, 5));
        assert_eq!(used_at(&mut rig, latency + avoided - 1), ["b2"], "{latency}");
        assert_eq!(used_at(&mut rig, latency + avoided), ["b1", "b2"], "{latency}");
    }
}

#[test]
fn only_slowness_and_a_brokers_own_faults_count_against_it_and_only_if_asked() {
    for (mut rig, code, latency, is_avoided) in [
        (avoiding(&["b1", "b2"]), OK, 549, false),
        (avoiding(&["b1", "b2"]), ResponseCode::MESSAGE_ILLEGAL, 5, false),
        (avoiding(&["b1", "b2"]), ResponseCode::SYSTEM_BUSY, 5, true),
        (cluster(&["b1", "b2"]), ResponseCode::SYSTEM_BUSY, 900, false),
    ] {
        rig.script("b1", broker(code, latency));
        rig.send_to(&queue("b1", 0));
        assert_eq!(used_at(&mut rig, 1000) == ["b2"], is_avoided, "{code} after {latency} ms");
    }
}

#[test]
fn brokers_that_are_all_slow_are_still_used_and_the_queues_stay_as_they_are() {
    let mut rig = avoiding(&["b1", "b2"]);
    for name in ["b1", "b2"] {
        rig.script(name, broker(OK, 600));
        rig.send_to(&queue(name, 0));
        rig.script(name, broker(OK, 5));
    }
    assert_eq!(used_at(&mut rig, 600), ["b1", "b2"]);
    assert_eq!(used_at(&mut rig, 2600), ["b1", "b2"]);
    assert_eq!(rig.machine.route("orders"), Some(&worked_out(route(&["b1", "b2"], 2))));
}
