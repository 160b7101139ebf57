//! Messages that fail.

use std::time::Duration;

use rocketmq_wire::protocol::names::dead_letter_topic;
use support::apache::release;
use support::wait::wait_until;

use super::PATIENCE;
use super::cluster::{Cluster, FIRST_RETRY_DELAY, end_of, put_topic};
use super::feed::{self, Bodies};
use super::journal::Journal;
use super::member::{Plan, Verdict};

/// For a busy machine. Waiting for the next round of lookups would take up to 30 s.
const SLACK: Duration = Duration::from_secs(4);

pub fn a_new_groups_first_retry_comes_after_its_delay(cluster: &Cluster, name: &'static str) {
    feed::send(cluster, name, 0..1);
    let mut plan = Plan::new(cluster, name);
    plan.handler = |handled| if handled.attempt == 1 { Verdict::Retry } else { Verdict::Acknowledge };
    let journal = Journal::default();
    let member = plan.join(&journal, "ours");
    wait_until("the retry", PATIENCE, || journal.attempts("0") == [1, 2]);
    member.leave();

    let deliveries = journal.all();
    let wait = deliveries[1].at.duration_since(deliveries[0].at).unwrap();
    println!("{}, {name}: after {wait:.2?}, with a delay of {FIRST_RETRY_DELAY:?}", release());
    // A broker counts in whole milliseconds.
    assert!((FIRST_RETRY_DELAY - Duration::from_millis(1)..FIRST_RETRY_DELAY + SLACK).contains(&wait));
}

pub fn a_failing_message_comes_17_times_and_is_a_dead_letter(cluster: &Cluster, name: &'static str) {
    feed::send(cluster, name, 0..8);
    let mut plan = Plan::new(cluster, name);
    plan.handler = |handled| if handled.body == "3" { Verdict::Retry } else { Verdict::Acknowledge };
    let journal = Journal::default();
    let member = plan.join(&journal, "ours");
    assert_dead_letter(cluster, name, "3");
    member.leave();

    assert_eq!(journal.attempts("3"), Vec::from_iter(1..=17));
    assert_eq!(journal.repeats(), 16);
    assert!(journal.all().iter().all(|handled| handled.topic == name));
    cluster.wait_for_commits(name, name);
}

pub fn an_ordered_message_is_retried_in_place_up_to_its_limit(cluster: &Cluster, name: &'static str) {
    let sent = feed::send(cluster, name, 0..8);
    let mut plan = Plan::new(cluster, name);
    plan.group = plan.group.ordered().max_retries(2);
    plan.handler = |handled| if handled.body == "3" { Verdict::Retry } else { Verdict::Acknowledge };
    let journal = Journal::default();
    let member = plan.join(&journal, "ours");
    assert_dead_letter(cluster, name, "3");
    journal.wait_for(&sent);
    member.leave();

    // 7 is behind 3 in their queue.
    let of_queue = journal.all().into_iter().filter(|handled| handled.queue == journal.of_body("3")[0].queue);
    assert_eq!(Vec::from_iter(of_queue.map(|handled| handled.body)), ["3", "3", "3", "7"]);
    assert_eq!(journal.attempts("3"), [1, 2, 3]);
    cluster.wait_for_commits(name, name);
}

/// Waits for the group's first dead letter, which must be this one alone.
#[track_caller]
pub fn assert_dead_letter(cluster: &Cluster, group: &'static str, body: &str) {
    let topic = dead_letter_topic(group);
    let count = |master| end_of(master, &topic, 0);
    wait_until("a dead letter", PATIENCE, || cluster.masters.iter().map(count).sum::<i64>() > 0);

    // Older brokers make the topic for writing only.
    let master = cluster.masters.iter().find(|master| count(master) > 0).unwrap();
    put_topic(master, &topic, 1);
    cluster.wait_for_route(&topic, &[r#""perm":6"#]);
    let mut plan = Plan::new(cluster, format!("{group}-undertaker").leak());
    plan.topic = topic.to_string();
    let journal = Journal::default();
    let member = plan.join(&journal, "undertaker");
    journal.wait_for(&Bodies::from([body.to_owned()]));
    member.leave();
    assert_eq!(cluster.masters.iter().map(count).sum::<i64>(), 1);
}
