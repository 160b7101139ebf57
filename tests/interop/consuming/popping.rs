//! POP, and queues that the broker assigns.

use std::thread;
use std::time::Duration;

use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::assignment::{RequestMode, RequestModeSetting, SetRequestMode};
use support::wait::wait_until;

use super::PATIENCE;
use super::cluster::{Cluster, QUEUES, call};
use super::feed::{self, Feed};
use super::journal::Journal;
use super::member::{Member, Plan, Verdict};
use super::retries::assert_dead_letter;

const INVISIBLE_TIME: Duration = Duration::from_secs(8);
const SECOND: Duration = Duration::from_secs(1);

pub fn popped_messages_are_acknowledged_retried_extended_and_dead_lettered(
    cluster: &Cluster,
    name: &'static str,
) {
    // Those that come in one pop are acknowledged in a batch, and the three that are settled later each by itself.
    let sent = feed::send(cluster, name, 0..100);
    let mut plan = Plan::new(cluster, name);
    plan.config = plan.config.invisible_time(INVISIBLE_TIME);
    plan.group = plan.group.pop().max_retries(2);
    plan.handler = |handled| match (&*handled.body, handled.attempt) {
        ("10", _) => Verdict::AcknowledgeAfter(3 * INVISIBLE_TIME),
        ("20", 1) | ("30", _) => Verdict::RetryAfter(SECOND),
        _ => Verdict::Acknowledge,
    };
    let journal = Journal::default();
    let member = plan.join(&journal, "ours");
    journal.wait_for(&sent);
    assert_dead_letter(cluster, name, "30");
    wait_until("all but the dead letter to be acknowledged", PATIENCE, || {
        member.with(|consumer| consumer.stats().acknowledged) >= 99
    });
    // No reply says that an acknowledgement has counted. Only the message's staying away does.
    thread::sleep(3 * INVISIBLE_TIME);
    member.leave();

    assert_eq!(journal.attempts("10"), [1]);
    assert_eq!(journal.attempts("20"), [1, 2]);
    assert_eq!(journal.attempts("30"), [1, 2, 3]);
    assert_eq!(journal.repeats(), 3);
    assert!(journal.all().iter().all(|handled| handled.topic == name));
}

pub fn the_broker_assigns_queues_and_their_mode(cluster: &Cluster, name: &'static str) {
    let mut plan = Plan::new(cluster, name);
    // Nothing tells members of a new mode.
    plan.config = plan.config.rebalance_interval(SECOND);
    plan.group = plan.group.assigned_by_broker();
    let journal = Journal::default();
    let feed = Feed::start(cluster, name, Duration::from_millis(40));
    let members = [plan.join(&journal, "first"), plan.join(&journal, "second")];
    journal.wait_for_shares(&[("first", QUEUES / 2), ("second", QUEUES / 2)]);
    assert!(members.iter().all(|member| popped_queues(member, name) == [false; QUEUES / 2]));

    let setting = RequestModeSetting::new(name, name, RequestMode::Pop);
    for master in &cluster.masters {
        assert_eq!(call(master, Call::<SetRequestMode>::with_body(&(), &setting)).code(), 0);
    }
    wait_until("each member to pop from each broker", PATIENCE, || {
        members.iter().all(|member| popped_queues(member, name) == [true, true])
    });
    let [first, second] = members;
    first.leave();
    journal.wait_for_shares(&[("second", QUEUES)]);
    journal.wait_for(&feed.stop());
    second.leave();
}

/// For each of the member's queues of the topic, whether it is popped.
fn popped_queues(member: &Member, topic: &'static str) -> Vec<bool> {
    member.with(move |consumer| {
        consumer
            .queues()
            .filter(|status| status.queue.topic == topic)
            .map(|status| status.is_popped)
            .collect()
    })
}
