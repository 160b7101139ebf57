//! `Consumer` against real brokers, and in groups with Java's push consumer.
//!
//! It is one test, since a cluster takes long to start and most scenarios only wait. Each has a topic and a group of its
//! own name, and a thread. `--nocapture` shows what they measure.

mod admin;
mod cluster;
mod feed;
mod journal;
mod member;
mod popping;
mod retries;
mod sharing;
mod topologies;

use std::thread;
use std::time::{Duration, Instant};

use cluster::Cluster;
use support::apache::release;

/// Enough for the lease of a killed member's lock, and two of Java's rounds of rebalancing.
const PATIENCE: Duration = Duration::from_secs(120);

type Scenario = (&'static str, fn(&Cluster, &'static str));

/// These measure times, so they run before any further JVM starts.
const TIMED: &[Scenario] = &[
    ("Handover", sharing::a_clean_handover_repeats_nothing_and_is_quick),
    ("OrderedHandover", sharing::a_clean_ordered_handover_repeats_nothing_and_is_quick),
    ("FirstRetry", retries::a_new_groups_first_retry_comes_after_its_delay),
];

const ON_ALL_RELEASES: &[Scenario] = &[
    ("JavaKilled", sharing::nothing_is_lost_beside_java_that_is_killed),
    ("OursKilled", sharing::nothing_is_lost_beside_java_when_ours_is_killed),
    ("OrderedJavaKilled", sharing::order_holds_beside_java_that_is_killed),
    ("OrderedOursKilled", sharing::order_holds_beside_java_when_ours_is_killed),
    ("tenant%Shared", sharing::a_namespace_is_shared_with_java),
    ("Failing", retries::a_failing_message_comes_17_times_and_is_a_dead_letter),
    ("OrderedFailing", retries::an_ordered_message_is_retried_in_place_up_to_its_limit),
    ("Admin", admin::mqadmin_inspects_and_resets_a_member),
    ("Filtered", topologies::brokers_apply_an_sql_filter),
    ("Example", topologies::the_example_goes_on_where_it_has_stopped),
];

const SINCE_5_0: &[Scenario] = &[
    ("Popped", popping::popped_messages_are_acknowledged_retried_extended_and_dead_lettered),
    ("Assigned", popping::the_broker_assigns_queues_and_their_mode),
    ("Remapped", topologies::a_static_topic_is_read_across_a_move),
];

const ON_5_5_0: &[Scenario] = &[("Proxied", topologies::a_group_works_through_the_proxy)];

#[test]
#[ignore = "needs Java and Maven"]
fn the_consumer_works_with_a_real_cluster() {
    let mut others = ON_ALL_RELEASES.to_vec();
    if !release().starts_with("4.") {
        others.extend(SINCE_5_0);
    }
    if release() == "5.5.0" {
        others.extend(ON_5_5_0);
    }
    let topics = TIMED.iter().chain(&others).map(|(name, _)| *name).chain(["Orphaned"]);
    let mut cluster = Cluster::start(&Vec::from_iter(topics));

    let failed = [run_together(&cluster, TIMED), run_together(&cluster, &others)].concat();
    topologies::a_slave_is_read_when_its_master_is_gone(&mut cluster, "Orphaned");
    assert!(failed.is_empty(), "these scenarios have failed: {failed:?}");
}

/// Gives the names of those that fail.
fn run_together(cluster: &Cluster, scenarios: &[Scenario]) -> Vec<&'static str> {
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for &(name, scenario) in scenarios {
            let run = move || {
                let start = Instant::now();
                scenario(cluster, name);
                println!("{}, {name}: passed in {:.0?}", release(), start.elapsed());
            };
            threads.push((name, thread::Builder::new().name(name.into()).spawn_scoped(scope, run).unwrap()));
        }
        Vec::from_iter(
            threads.into_iter().filter_map(|(name, thread)| thread.join().is_err().then_some(name)),
        )
    })
}
