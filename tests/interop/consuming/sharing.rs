//! Members that come and go under a steady feed.

use std::time::{Duration, SystemTime};

use support::apache::{JavaMember, Subscription, release};

use super::cluster::{Cluster, QUEUES};
use super::feed::Feed;
use super::journal::Journal;
use super::member::Plan;

const HALF: usize = QUEUES / 2;
const FEED_INTERVAL: Duration = Duration::from_millis(40);
/// The aim is 0.5 s. This leaves room for a busy machine, and is below any timer that could stand in for a lost notice.
const MAX_PAUSE: Duration = Duration::from_millis(2500);

pub fn a_clean_handover_repeats_nothing_and_is_quick(cluster: &Cluster, name: &'static str) {
    hand_over(cluster, &Plan::new(cluster, name));
}

pub fn a_clean_ordered_handover_repeats_nothing_and_is_quick(cluster: &Cluster, name: &'static str) {
    let mut plan = Plan::new(cluster, name);
    plan.group = plan.group.ordered();
    hand_over(cluster, &plan);
}

fn hand_over(cluster: &Cluster, plan: &Plan) {
    let journal = Journal::default();
    let feed = Feed::start(cluster, plan.name, Duration::from_millis(5));
    let staying = plan.join(&journal, "staying");
    // The brokers are cold at first, and pause by themselves.
    journal.wait_for(&super::feed::bodies(0..300));

    let mut join_pauses = Vec::new();
    let mut leave_pauses = Vec::new();
    for _ in 0..3 {
        let start = SystemTime::now();
        let visiting = plan.join(&journal, "visiting");
        journal.wait_for_shares(&[("staying", HALF), ("visiting", HALF)]);
        join_pauses.push(journal.longest_pause(start));

        let start = SystemTime::now();
        visiting.leave();
        journal.wait_for_shares(&[("staying", QUEUES)]);
        leave_pauses.push(journal.longest_pause(start));
    }
    journal.wait_for(&feed.stop());
    staying.leave();

    let repeats = journal.repeats();
    println!(
        "{}, {}: joins {join_pauses:.0?}, leaves {leave_pauses:.0?}, {repeats} repeats",
        release(),
        plan.name
    );
    assert_eq!(repeats, 0);
    assert!(join_pauses.iter().chain(&leave_pauses).all(|pause| *pause < MAX_PAUSE));
    journal.assert_order();
    cluster.wait_for_commits(plan.name, plan.name);
}

#[derive(Clone, Copy)]
enum Victim {
    Java,
    Ours,
}

pub fn nothing_is_lost_beside_java_that_is_killed(cluster: &Cluster, name: &'static str) {
    share_with_java(cluster, unordered(name), Victim::Java);
}

pub fn nothing_is_lost_beside_java_when_ours_is_killed(cluster: &Cluster, name: &'static str) {
    share_with_java(cluster, unordered(name), Victim::Ours);
}

pub fn order_holds_beside_java_that_is_killed(cluster: &Cluster, name: &'static str) {
    share_with_java(cluster, Subscription { is_ordered: true, ..unordered(name) }, Victim::Java)
        .assert_order();
}

pub fn order_holds_beside_java_when_ours_is_killed(cluster: &Cluster, name: &'static str) {
    share_with_java(cluster, Subscription { is_ordered: true, ..unordered(name) }, Victim::Ours)
        .assert_order();
}

pub fn a_namespace_is_shared_with_java(cluster: &Cluster, wire_name: &'static str) {
    let (namespace, name) = wire_name.split_once('%').unwrap();
    let journal = share_with_java(cluster, Subscription { namespace, ..unordered(name) }, Victim::Java);
    assert!(journal.all().iter().all(|handled| handled.topic == name));
}

fn unordered(name: &'static str) -> Subscription<'static> {
    Subscription { group: name, topic: name, ..Subscription::default() }
}

/// The victim is there first. The other joins, the victim leaves and joins again, and then it is killed.
fn share_with_java(cluster: &Cluster, what: Subscription<'static>, victim: Victim) -> Journal {
    let mut plan = Plan::new(cluster, what.group);
    let mut wire_name = what.topic.to_owned();
    if what.is_ordered {
        plan.group = plan.group.ordered();
    }
    if !what.namespace.is_empty() {
        plan.client = plan.client.namespace(what.namespace);
        wire_name = format!("{}%{wire_name}", what.namespace);
    }
    let journal = Journal::default();
    let halves = [("java", HALF), ("ours", HALF)];
    let mut java = JavaMember::start(&cluster.list, what, journal.writer("java"));
    let feed = Feed::start(cluster, &wire_name, FEED_INTERVAL);
    let finish = || {
        journal.wait_for(&feed.stop());
        cluster.wait_for_commits(&wire_name, &wire_name);
    };

    match victim {
        Victim::Java => {
            java.join();
            journal.wait_for_shares(&[("java", QUEUES)]);
            let ours = plan.join(&journal, "ours");
            journal.wait_for_shares(&halves);
            java.leave();
            journal.wait_for_shares(&[("ours", QUEUES)]);
            java.join();
            journal.wait_for_shares(&halves);
            drop(java);
            journal.wait_for_shares(&[("ours", QUEUES)]);
            finish();
            ours.leave();
        }
        Victim::Ours => {
            let ours = plan.join(&journal, "ours");
            journal.wait_for_shares(&[("ours", QUEUES)]);
            java.join();
            journal.wait_for_shares(&halves);
            ours.leave();
            journal.wait_for_shares(&[("java", QUEUES)]);
            let ours = plan.join(&journal, "ours");
            journal.wait_for_shares(&halves);
            ours.kill();
            journal.wait_for_shares(&[("java", QUEUES)]);
            finish();
        }
    }
    println!(
        "{}, {wire_name}: {} repeats of {} messages",
        release(),
        journal.repeats(),
        journal.bodies().len()
    );
    journal
}
