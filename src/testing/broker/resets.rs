//! Resetting a group's offsets, in both ways.
//!
//! On the server's side the offsets are committed at once, and each is kept in `resets` until a pull or a pop of its
//! queue learns of it. In the old way the broker only tells the members, who commit.

use alloc::format;

use super::MemoryBroker;
use super::dispatch::{Outcome, success};
use super::groups::{NOTIFY_TIMEOUT, not_online};
use crate::basics::UnixMillis;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::protocol::offsets::{Boundary, QueueOffsets, ResetClientOffsets, ResetOffsetsHeader};
use crate::protocol::{Call, MessageQueue};
use crate::testing::Rejection;
use crate::testing::storage::GroupQueue;

impl MemoryBroker {
    pub(super) fn reset_offsets(&mut self, request: &Frame) -> Outcome {
        let header: ResetOffsetsHeader<'_> = request.header()?;
        let offsets = if self.config.server_side_reset {
            self.reset_here(&header)?
        } else {
            self.reset_members(&header)?
        };
        success(request, &(), &offsets)
    }

    fn reset_here(&mut self, header: &ResetOffsetsHeader<'_>) -> Result<QueueOffsets, Rejection> {
        let queue_count = self.topic(&header.topic)?.read_queues;
        self.check_group(&header.group)?;
        let queue_ids =
            if header.queue_id < 0 { 0..=queue_count.max(0) - 1 } else { header.queue_id..=header.queue_id };
        let mut body = QueueOffsets::default();
        for queue_id in queue_ids {
            let offset = match header.offset {
                Some(offset) if header.queue_id >= 0 && offset != -1 => {
                    let offsets = self.storage.offsets(&header.topic, queue_id);
                    // Apache's broker allows one more than the end.
                    if !(offsets.start..=offsets.end + 1).contains(&offset) {
                        return Err(Rejection::system(format!("the offset {offset} is outside {offsets:?}")));
                    }
                    offset
                }
                _ => self.offset_at(&header.topic, queue_id, header.time),
            };
            let queue = GroupQueue::new(&header.group, &header.topic, queue_id);
            self.commit(queue.clone(), offset)?;
            self.session.resets.insert(queue, offset);
            body.offsets.insert(self.message_queue(&header.topic, queue_id), offset);
        }
        Ok(body)
    }

    fn reset_members(&mut self, header: &ResetOffsetsHeader<'_>) -> Result<QueueOffsets, Rejection> {
        let mut body = QueueOffsets::default();
        for queue_id in 0..self.topic(&header.topic)?.write_queues {
            let Some(committed) = self.storage.committed(&header.group, &header.topic, queue_id) else {
                return Err(Rejection::system(format!("the group has no offset in the queue {queue_id}")));
            };
            let wanted = self.offset_at(&header.topic, queue_id, header.time);
            let offset = if header.force { wanted } else { wanted.min(committed) };
            body.offsets.insert(self.message_queue(&header.topic, queue_id), offset);
        }
        let group = self.session.members.group(&header.group);
        let group = group.ok_or_else(|| not_online(ResponseCode::CONSUMER_NOT_ONLINE, &header.group))?;
        let order = ResetOffsetsHeader::new(&*header.group, &*header.topic, header.time);
        let now = self.now();
        for &conn in group.members.keys() {
            let call = Call::<ResetClientOffsets>::with_body(&order, &body);
            // As with any oneway request, a member that cannot be told is not.
            _ = self.inner.pool_mut().oneway(now, conn, call, NOTIFY_TIMEOUT);
        }
        Ok(body)
    }

    /// A negative time means the end.
    fn offset_at(&self, topic: &str, queue_id: i32, time: UnixMillis) -> i64 {
        let queue = self.storage.queue(topic, queue_id);
        if time.0 < 0 { queue.offsets().end } else { queue.search(time, Boundary::Lower) }
    }

    pub(super) fn message_queue(&self, topic: &str, queue_id: i32) -> MessageQueue {
        MessageQueue::new(topic, &self.identity().broker_name, queue_id)
    }
}
