//! How far a group has read, and moving that.

use alloc::collections::BTreeMap;

use super::{Admin, AdminError, Caller, Master, frame, masters};
use crate::address::Address;
use crate::basics::UnixMillis;
use crate::code::ResponseCode;
use crate::protocol::MessageQueue;
use crate::protocol::clients::{GetConsumerConnections, GetConsumerConnectionsHeader};
use crate::protocol::offsets::*;
use crate::protocol::stats::{GetConsumeStats, GetConsumeStatsHeader, QueueProgress};

/// How far a group is behind.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Lag {
    /// Each queue's end, and the group's offset there. That is 0 where it has none.
    pub queues: BTreeMap<MessageQueue, QueueProgress>,
}

impl Lag {
    /// How many messages lie past the group's offsets, as `mqadmin` counts: also those that its filters will pass over, and
    /// those that have expired.
    pub fn total(&self) -> u64 {
        let behind =
            self.queues.values().map(|it| it.max_offset.saturating_sub(it.committed_offset).max(0) as u64);
        behind.fold(0, u64::saturating_add)
    }
}

/// Where a group is to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResetTo {
    /// At the oldest message.
    First,
    /// After the newest.
    Last,
    /// At the first message that was stored at this time or later.
    At(UnixMillis),
}

impl<C: Caller> Admin<C> {
    /// A group's lag in every topic that it has offsets for, its retry topic too.
    ///
    /// # Errors
    ///
    /// If a master is missing or refuses, or the group has no offsets.
    #[doc(alias = "consumerProgress")]
    pub async fn lag(&self, group: &str) -> Result<Lag, AdminError> {
        self.lag_at(&self.cluster().await?.1, group, None).await
    }

    /// A group's lag in one topic, also if it has never read that, or does not exist.
    ///
    /// # Errors
    ///
    /// If the topic does not exist, a master is missing or refuses, or the group's members read only other topics.
    pub async fn lag_in(&self, group: &str, topic: &str) -> Result<Lag, AdminError> {
        let topic = self.wire_name(topic);
        self.lag_at(&masters(&self.route(&topic).await?.brokers)?, group, Some(&topic)).await
    }

    async fn lag_at(&self, masters: &[Master], group: &str, topic: Option<&str>) -> Result<Lag, AdminError> {
        let mut header = GetConsumeStatsHeader::new(self.wire_name(group));
        header.topic = topic.map(Into::into);
        let request = frame::<GetConsumeStats>(&header, &())?;
        let mut lag = Lag::default();
        for (_, master) in masters {
            lag.queues.extend(self.ask::<GetConsumeStats>(Some(master), request.clone()).await?.queues);
        }
        if lag.queues.is_empty() {
            return Err(AdminError::NoOffsets(group.into()));
        }
        Ok(lag)
    }

    /// Moves a group in every queue of a topic, whether or not it has members, and gives its new offsets. A member may
    /// hear of it only when its long poll ends, within 15 s.
    ///
    /// # Errors
    ///
    /// If the topic does not exist, or a master is missing or refuses. Newer ones refuse a group that has neither been
    /// [created](Self::create_group) nor had a member.
    #[doc(alias = "resetOffsetByTime")]
    pub async fn reset_offsets(
        &self,
        group: &str,
        topic: &str,
        to: ResetTo,
    ) -> Result<BTreeMap<MessageQueue, i64>, AdminError> {
        let group = self.wire_name(group);
        let topic = self.wire_name(topic);
        let route = self.route(&topic).await?;
        let time = match to {
            ResetTo::First => UnixMillis(0),
            ResetTo::Last => UnixMillis(-1),
            ResetTo::At(time) => time.max(UnixMillis(0)),
        };
        let mut header = ResetOffsetsHeader::new(&group, &topic, time);
        header.force = true;
        let request = frame::<ResetOffsets>(&header, &())?;

        let mut offsets = BTreeMap::new();
        for (name, master) in masters(&route.brokers)? {
            match self.ask::<ResetOffsets>(Some(&master), request.clone()).await {
                Ok(moved) => offsets.extend(moved.offsets),
                // Before 5.2 a broker only tells the members.
                Err(error) if error.code().is_some() && self.is_offline(&master, &group).await => {
                    let count =
                        route.queues.iter().find(|it| it.broker_name == name).map_or(0, |it| it.read_queues);
                    for queue_id in 0..count {
                        let offset = self.offset_at(&master, &topic, queue_id, time).await?;
                        let commit = frame::<CommitOffset>(
                            &CommitOffsetHeader::new(&group, &topic, queue_id, offset),
                            &(),
                        )?;
                        self.ask::<CommitOffset>(Some(&master), commit).await?;
                        offsets.insert(MessageQueue::new(&*topic, &name, queue_id), offset);
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(offsets)
    }

    async fn is_offline(&self, master: &Address, group: &str) -> bool {
        let Ok(request) = frame::<GetConsumerConnections>(&GetConsumerConnectionsHeader::new(group), &())
        else {
            return false;
        };
        let members = self.ask::<GetConsumerConnections>(Some(master), request).await;
        members.is_err_and(|error| error.code() == Some(ResponseCode::CONSUMER_NOT_ONLINE))
    }

    /// A negative time means the end.
    async fn offset_at(
        &self,
        master: &Address,
        topic: &str,
        queue_id: i32,
        time: UnixMillis,
    ) -> Result<i64, AdminError> {
        if time.0 < 0 {
            let request = frame::<GetMaxOffset>(&GetMaxOffsetHeader::new(topic, queue_id), &())?;
            return self
                .ask_for::<GetMaxOffset, _>(Some(master), request, |reply| Ok(reply.header.offset))
                .await;
        }
        let request = frame::<SearchOffset>(&SearchOffsetHeader::new(topic, queue_id, time), &())?;
        self.ask_for::<SearchOffset, _>(Some(master), request, |reply| Ok(reply.header.offset)).await
    }
}
