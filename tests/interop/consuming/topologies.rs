//! Other ways to a topic's messages: a filter in the broker, the example, a static topic, the proxy and a slave.

use std::time::Duration;

use rocketmq_wire::client::routes;
use rocketmq_wire::consumer::Filter;
use serde_json::Value;
use support::apache::{Proxy, admin};
use support::programs::{ask, example};
use support::wait::wait_until;

use super::PATIENCE;
use super::cluster::{Cluster, QUEUES, QUEUES_PER_BROKER, end_of};
use super::feed::{self, Bodies, Feed};
use super::journal::Journal;
use super::member::{Plan, Verdict};

pub fn brokers_apply_an_sql_filter(cluster: &Cluster, name: &'static str) {
    feed::send(cluster, name, 0..40);
    let mut plan = Plan::new(cluster, name);
    plan.filter = Filter::sql("number BETWEEN 10 AND 49");
    let journal = Journal::default();
    let member = plan.join(&journal, "ours");
    journal.wait_for(&feed::bodies(10..40));
    // These meet pulls that are held. The offsets must pass those that do not match too.
    feed::send(cluster, name, 40..60);
    cluster.wait_for_commits(name, name);
    member.leave();
    assert_eq!(journal.bodies(), feed::bodies(10..50));
    assert_eq!(journal.repeats(), 0);
}

pub fn the_example_goes_on_where_it_has_stopped(cluster: &Cluster, name: &'static str) {
    let sent = feed::send(cluster, name, 0..40);
    let mut bodies = Vec::new();
    for count in ["15", "25"] {
        let mut command = example("consume");
        command.args(["-n", &cluster.list, "-g", name, "-t", name, "--from", "first", "--json"]);
        let output = command.args(["--count", count, "--idle", "60"]).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && errors.ends_with(&format!("consumed {count}\n")), "{errors}");
        for line in String::from_utf8(output.stdout).unwrap().lines() {
            bodies.push(serde_json::from_str::<Value>(line).unwrap()["body"].as_str().unwrap().to_owned());
        }
    }
    assert_eq!(bodies.len(), sent.len());
    assert_eq!(Bodies::from_iter(bodies), sent);
    cluster.wait_for_commits(name, name);
}

pub fn a_static_topic_is_read_across_a_move(cluster: &Cluster, name: &'static str) {
    let topic = format!("{name}Static");
    let [from, to] = super::cluster::BROKERS;
    admin(&cluster.list, &["updateStaticTopic", "-t", &topic, "-qn", "2", "-b", from]);
    cluster.wait_for_route(&topic, &["currIdMap"]);
    let before = feed::send(cluster, &topic, 0..20);

    let mut plan = Plan::new(cluster, name);
    plan.topic = topic.clone();
    plan.client = plan.client.routes(routes::Config::default().interval(Duration::from_secs(1)));
    plan.handler = |handled| match (&*handled.body, handled.attempt) {
        ("5" | "25", 1) => Verdict::Retry,
        _ => Verdict::Acknowledge,
    };
    let journal = Journal::default();
    let member = plan.join(&journal, "ours");
    journal.wait_for(&before);

    admin(&cluster.list, &["remappingStaticTopic", "-t", &topic, "-b", to]);
    cluster.wait_for_route(
        &topic,
        &[&format!(r#""bname":"{from}","currIdMap":{{}}"#), &format!(r#""bname":"{to}""#)],
    );
    journal.wait_for(&feed::send(cluster, &topic, 20..40));
    wait_until("both retries", PATIENCE, || ["5", "25"].iter().all(|body| journal.attempts(body) == [1, 2]));
    member.leave();
    assert_eq!(journal.repeats(), 2);

    // A new group reads the old broker's part through the new one.
    let mut plan = Plan::new(cluster, "RemappedLate");
    plan.topic = topic;
    let journal = Journal::default();
    let member = plan.join(&journal, "late");
    journal.wait_for(&feed::bodies(0..40));
    member.leave();
    assert_eq!(journal.repeats(), 0);
}

pub fn a_group_works_through_the_proxy(cluster: &Cluster, name: &'static str) {
    let proxy = Proxy::start_release("5.5.0", &cluster.list);
    let mut plan = Plan::new(cluster, name);
    plan.client = plan.client.name_servers(proxy.address().parse().unwrap());
    plan.handler = |handled| match (&*handled.body, handled.attempt) {
        ("5", 1) => Verdict::Retry,
        _ => Verdict::Acknowledge,
    };
    let journal = Journal::default();
    let feed = Feed::start(cluster, name, Duration::from_millis(40));
    let first = plan.join(&journal, "first");
    journal.wait_for_shares(&[("first", QUEUES)]);
    wait_until("the retry", PATIENCE, || journal.attempts("5").contains(&2));
    let second = plan.join(&journal, "second");
    journal.wait_for_shares(&[("first", QUEUES / 2), ("second", QUEUES / 2)]);
    first.leave();
    journal.wait_for_shares(&[("second", QUEUES)]);
    let sent = feed.stop();
    journal.wait_for(&sent);
    second.leave();
    cluster.wait_for_commits(name, name);

    let mut plan = Plan { client: plan.client, topic: plan.topic, ..Plan::new(cluster, "ProxiedOrdered") };
    plan.group = plan.group.ordered();
    let journal = Journal::default();
    let member = plan.join(&journal, "ordered");
    journal.wait_for(&sent);
    member.leave();
    journal.assert_order();
    cluster.wait_for_commits(plan.name, name);
}

/// It leaves the cluster without its second master.
pub fn a_slave_is_read_when_its_master_is_gone(cluster: &mut Cluster, name: &'static str) {
    const PER_QUEUE: u32 = 10;
    let sent = feed::send(cluster, name, 0..PER_QUEUE * QUEUES as u32);
    cluster.wait_for_route(name, &[&cluster.slave.address()]);
    wait_until("the slave to catch up", PATIENCE, || {
        (0..QUEUES_PER_BROKER).all(|queue_id| end_of(&cluster.slave, name, queue_id) == i64::from(PER_QUEUE))
    });
    wait_until("the slave to copy the topic", PATIENCE, || {
        let topics = ask(&cluster.slave.address(), 21, &[], &[]).unwrap();
        String::from_utf8_lossy(topics.body()).contains(name)
    });
    cluster.masters[1].kill();

    let journal = Journal::default();
    let member = Plan::new(cluster, name).join(&journal, "ours");
    journal.wait_for(&sent);
    member.leave();
    assert_eq!(journal.repeats(), 0);
}
