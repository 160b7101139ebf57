//! What a broker does at its caps.

use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::pop::{Pop, PopHeader};
use rocketmq_wire::protocol::pull::Pull;
use rocketmq_wire::testing::{BrokerConfig, Cluster, ClusterConfig};

use crate::rig::*;

#[track_caller]
fn assert_names(reply: &Frame, setting: &str) {
    assert!(reply.code() != 0 && reply.remark().unwrap().contains(setting), "{reply:?}");
}

#[test]
fn a_full_log_takes_messages_again_once_it_is_trimmed() {
    let mut rig = Rig::with(BrokerConfig::default().max_stored_len(1));
    assert_eq!(rig.ask(&send("T", 0, &[])).code(), 0);
    rig.ask(&request::<Pop>(&PopHeader::new("G", "T", UnixMillis(0))));
    assert_names(&rig.ask(&send("T", 0, &[])), "max_stored_len");
    rig.run(61_000);
    assert_eq!(rig.storage().unacknowledged(), 1, "a loan that cannot be revived is kept");
    rig.broker().trim("T", 0, 1);
    assert_eq!(rig.ask(&send("T", 0, &[])).code(), 0);
}

#[test]
fn topics_queues_groups_and_entries_are_capped() {
    // Three of the topics are the broker's own.
    let mut rig = Rig::with(BrokerConfig::default().max_topics(5).max_queues(2).max_groups(1).max_entries(1));
    assert!(rig.cluster.create_topic("T", 3).unwrap_err().remark.contains("max_queues"));
    assert_eq!(rig.ask(&heartbeat("one")).code(), 0);
    assert_eq!(rig.ask(&heartbeat("one")).code(), 0);
    assert_names(&rig.ask_as(1, &heartbeat("two")), "max_entries");
    assert!(rig.cluster.create_topic("Other", 1).unwrap_err().remark.contains("max_topics"));
    let mut header = pull_header(0, 0, "*");
    header.group = "Other".into();
    assert_names(&rig.ask(&request::<Pull>(&header)), "max_groups");
    rig.broker().set_committed("G", "T", 0, 1).unwrap();
    assert!(rig.broker().set_committed("G", "T", 1, 1).is_err());
    rig.ask(&lock("one", &[0, 1]));
    assert_eq!(rig.broker().lock_holder("G", "T", 0), Some("one"));
    assert_eq!(rig.broker().lock_holder("G", "T", 1), None);
}

#[test]
fn long_polls_past_the_cap_end_at_once() {
    let mut rig = Rig::with(BrokerConfig::default().max_held(1));
    rig.start(1, &long_poll(0, 0, 15_000));
    rig.run(1);
    assert_eq!(rig.timed(&long_poll(1, 0, 15_000)).1, ms(2));
    let mut header = PopHeader::new("G", "T", UnixMillis(0));
    header.poll_millis = 15_000;
    assert_eq!(rig.ask(&request::<Pop>(&header)).code(), 209);
}

#[test]
fn settings_that_cannot_work_are_errors() {
    assert!(Cluster::new(ClusterConfig::default().brokers(27)).is_err());
    assert!(Cluster::new(ClusterConfig::default().broker(BrokerConfig::default().max_held(0))).is_err());
}
