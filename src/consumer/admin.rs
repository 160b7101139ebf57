//! What a member tells `mqadmin` of itself.

use alloc::string::ToString;
use alloc::vec::Vec;

use super::context::Context;
use super::member::Member;
use crate::basics::{Text, UnixMillis};
use crate::protocol::clients::{
    ConsumeType, ConsumerRunningInfo, ConsumerStatus, PoppedQueueInfo, PulledQueueInfo,
};

/// The answer to `consumerStatus`. Its analysis needs the type of consuming and the time of the start.
pub(super) fn running_info(cx: &Context, member: &Member, started_at: UnixMillis) -> ConsumerRunningInfo {
    let mut info = ConsumerRunningInfo::default();
    let group = &member.membership.group;
    let name_servers = Vec::from_iter(cx.client.name_servers().list().iter().map(ToString::to_string));
    let consume_type =
        if member.consume_type() == ConsumeType::Pull { "CONSUME_ACTIVELY" } else { "CONSUME_PASSIVELY" };
    let properties: [(&str, Text); 6] = [
        ("PROP_CONSUME_TYPE", consume_type.into()),
        ("PROP_CONSUMER_START_TIMESTAMP", started_at.0.to_string().into()),
        ("PROP_CONSUMEORDERLY", group.is_ordered.to_string().into()),
        ("PROP_NAMESERVER_ADDR", name_servers.join(";").into()),
        ("PROP_CLIENT_VERSION", concat!("rocketmq-wire ", env!("CARGO_PKG_VERSION")).into()),
        ("consumerGroup", member.membership.wire_name.clone()),
    ];
    for (key, value) in properties {
        info.properties.insert(key.into(), value);
    }
    info.subscriptions.extend(member.filters().cloned());

    for queue in member.queues() {
        let status = queue.status();
        let activity = queue.activity();
        let wall = |time: Option<_>| time.map_or(UnixMillis(0), |time| cx.wall_at(time));
        if status.is_popped {
            let popped = PoppedQueueInfo {
                dropped: status.is_leaving,
                unacknowledged: count(status.unfinished),
                last_popped_at: wall(activity.fetched_at),
            };
            info.popped_queues.insert(status.queue, popped);
            continue;
        }
        let offsets = activity.offsets.unwrap_or(0..=0);
        let pulled = PulledQueueInfo {
            commit_offset: status.position.unwrap_or(-1),
            cached_messages: count(status.unfinished),
            cached_mebibytes: count(status.unfinished_bytes >> 20),
            cached_min_offset: *offsets.start(),
            cached_max_offset: *offsets.end(),
            consuming_messages: count(status.in_hand),
            dropped: status.is_leaving,
            locked: status.is_locked,
            last_locked_at: wall(activity.locked_at),
            last_pulled_at: wall(activity.fetched_at),
            last_consumed_at: wall(activity.delivered_at),
            ..PulledQueueInfo::default()
        };
        info.pulled_queues.insert(status.queue, pulled);
    }
    info
}

/// The answer to `getConsumerStatus`: the positions in one topic.
pub(super) fn positions(member: &Member, topic: &str) -> ConsumerStatus {
    let mut status = ConsumerStatus::default();
    for queue in member.queues().filter(|queue| queue.name().topic == topic) {
        if let Some(position) = queue.position() {
            status.offsets.insert(queue.name().clone(), position);
        }
    }
    status
}

fn count(count: usize) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}
