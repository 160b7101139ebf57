//! What operators ask of a member.

use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::pull::{Pull, PullFlags, PullHeader};
use support::apache::admin;
use support::programs::ask;
use support::wait::wait_until;

use super::PATIENCE;
use super::cluster::{BROKERS, Cluster, QUEUES, QUEUES_PER_BROKER, call};
use super::feed;
use super::journal::Journal;
use super::member::Plan;

const CLIENT_ID: &str = "rust@inspected";
const PER_QUEUE: usize = 7;
const COUNT: usize = PER_QUEUE * QUEUES;

pub fn mqadmin_inspects_and_resets_a_member(cluster: &Cluster, name: &'static str) {
    let sent = feed::send(cluster, name, 0..COUNT as u32);
    let mut plan = Plan::new(cluster, name);
    plan.client = plan.client.client_id(CLIENT_ID);
    let journal = Journal::default();
    let member = plan.join(&journal, "ours");
    journal.wait_for(&sent);
    cluster.wait_for_commits(name, name);
    // mqadmin finds a group's brokers by its retry topic.
    cluster.wait_for_route(&format!("%RETRY%{name}"), &BROKERS);

    let status = admin(&cluster.list, &["consumerStatus", "-g", name, "-i", CLIENT_ID]);
    assert!(status.contains("CONSUME_PASSIVELY"), "{status}");
    assert_rows(&status, name, &format!("{PER_QUEUE}"));
    // For a whole group it compares and analyses the members' answers.
    let analysis = admin(&cluster.list, &["consumerStatus", "-g", name]);
    assert!(analysis.contains(CLIENT_ID) && analysis.contains("Same subscription"), "{analysis}");

    // The broker's offset, the group's, and their difference.
    let progress = admin(&cluster.list, &["consumerProgress", "-g", name, "-s", "true"]);
    assert_rows(&progress, name, &format!("{PER_QUEUE} {PER_QUEUE} rust 0"));

    // No command of mqadmin sends this request.
    let fields = [("topic", name), ("group", name)];
    let reply = ask(&cluster.masters[0].address(), 223, &fields, &[]).unwrap();
    let positions = String::from_utf8_lossy(reply.body());
    assert!(positions.contains(CLIENT_ID), "{reply:?}");
    assert_eq!(positions.matches(&format!(":{PER_QUEUE}")).count(), QUEUES, "{positions}");
    assert_eq!(journal.repeats(), 0);

    admin(&cluster.list, &["resetOffsetByTime", "-g", name, "-t", name, "-s", "1000"]);
    wait_until("every message to come again", PATIENCE, || {
        sent.iter().all(|body| journal.of_body(body).len() >= 2)
    });
    cluster.wait_for_commits(name, name);
    assert_eq!(journal.repeats(), COUNT);

    consume_directly(cluster, name);
    assert_eq!(journal.repeats(), COUNT + 1);
    member.leave();
}

/// Each queue must have a row that goes on with these columns.
#[track_caller]
fn assert_rows(table: &str, topic: &str, columns: &str) {
    let rows =
        Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + " "));
    for broker in BROKERS {
        for queue_id in 0..QUEUES_PER_BROKER {
            let start = format!("{topic} {broker} {queue_id} {columns} ");
            assert!(rows.iter().any(|row| row.starts_with(&start)), "no row {start:?} in\n{table}");
        }
    }
}

/// Has the first broker give the member the topic's first message.
fn consume_directly(cluster: &Cluster, name: &str) {
    let master = &cluster.masters[0];
    let mut header = PullHeader::new("TOOLS_CONSUMER", name, 0, 0);
    header.flags = PullFlags::SUBSCRIPTION;
    header.expression = Some("*".into());
    let pulled = call(master, Call::<Pull>::new(&header));
    let id = StoredMessage::read_all(pulled.body()).next().unwrap().unwrap().offset_id().to_string();

    let fields = [("consumerGroup", name), ("clientId", CLIENT_ID), ("msgId", &id), ("topic", name)];
    let reply = ask(&master.address(), 309, &fields, &[]).unwrap();
    assert!(String::from_utf8_lossy(reply.body()).contains("CR_SUCCESS"), "{reply:?}");
}
