//! The end of a popped message's loan: it is acknowledged, replaced by another, or falls due.
//!
//! One that falls due is revived: a copy goes to the group's retry topic for the message's topic. As in Apache's
//! broker, nobody is told that a handle is stale, and changing the time of a stale one lends the message anew.

use alloc::format;
use alloc::string::{String, ToString};

use super::dispatch::{Outcome, success};
use super::topics::{RETRY_PREFIX, no_such_queue};
use super::{MemoryBroker, host_of};
use crate::basics::UnixMillis;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::protocol::Body;
use crate::protocol::pop::*;
use crate::testing::Rejection;
use crate::testing::storage::{GroupQueue, Loan, LoanKey};

/// After how many milliseconds a revival is tried again that a cap has held back.
const REVIVE_RETRY_MILLIS: i64 = 10_000;

impl MemoryBroker {
    pub(super) fn ack(&mut self, request: &Frame) -> Outcome {
        let header: AckHeader<'_> = request.header()?;
        let queue = self.lending_queue(&header.group, &header.topic, header.queue_id)?;
        let offsets = self.storage.offsets(&header.topic, header.queue_id);
        // Here Apache's broker allows the end too.
        if !(offsets.start..=offsets.end).contains(&header.offset) {
            return Err(no_message(header.offset));
        }
        self.storage.loans.remove(loan_key(queue, header.offset, &header.handle.parse()?));
        success(request, &(), &())
    }

    pub(super) fn ack_batch(&mut self, request: &Frame) -> Outcome {
        let body = AckBatchBody::read(request)?;
        if body.acks.is_empty() {
            return Err(Rejection::new(ResponseCode::NO_MESSAGE, "the batch is empty"));
        }
        for ack in body.acks {
            let topic = ack.retry.parse().ok().and_then(|retry| Retry(retry).topic(&ack.topic, &ack.group));
            let topic = topic.ok_or_else(|| Rejection::system("a retry mark is not 0, 1 or 2"))?;
            let queue = GroupQueue::new(&ack.group, &topic, ack.queue_id);
            for bit in ack.consumed.iter() {
                self.storage.loans.remove(LoanKey {
                    offset: ack.start_offset.saturating_add(bit as i64),
                    start_offset: ack.start_offset,
                    popped_at: ack.popped_at,
                    revive_queue_id: ack.revive_queue_id,
                    queue: queue.clone(),
                });
            }
        }
        success(request, &(), &())
    }

    pub(super) fn change_invisible_time(&mut self, request: &Frame) -> Outcome {
        let header: ChangeInvisibleTimeHeader<'_> = request.header()?;
        let queue = self.lending_queue(&header.group, &header.topic, header.queue_id)?;
        if !self.storage.offsets(&header.topic, header.queue_id).contains(&header.offset) {
            return Err(no_message(header.offset));
        }
        let old = loan_key(queue, header.offset, &header.handle.parse()?);
        self.ensure_group(&header.group)?;
        self.check_entries(self.storage.loans.len())?;
        let reply = ChangeInvisibleTimeReplyHeader {
            popped_at: self.wall(),
            invisible_millis: header.invisible_millis,
            revive_queue_id: old.revive_queue_id,
        };
        let new = LoanKey { start_offset: header.offset, popped_at: reply.popped_at, ..old.clone() };
        let due_at = UnixMillis(reply.popped_at.0.saturating_add(header.invisible_millis));
        self.storage.loans.remove(old);
        self.storage.loans.insert(new, Loan { due_at, counts_as_retry: !header.suspend });
        success(request, &reply, &())
    }

    pub(super) fn revive_loans(&mut self) {
        let wall = self.wall();
        while let Some((key, loan)) = self.storage.loans.pop_due(wall) {
            if self.revive(&key, loan).is_err() {
                let due_at = UnixMillis(wall.0.saturating_add(REVIVE_RETRY_MILLIS));
                self.storage.loans.insert(key, Loan { due_at, ..loan });
            }
        }
    }

    fn revive(&mut self, key: &LoanKey, loan: Loan) -> Result<(), Rejection> {
        let GroupQueue { group, topic, queue_id } = &key.queue;
        let entry = self.storage.queue(topic, *queue_id).get(key.offset);
        // What has been trimmed, or is no record, cannot come again.
        let Some(record) = entry.and_then(|entry| entry.parse()) else { return Ok(()) };
        let mut record = record.into_owned();
        self.check_room()?;
        if !topic.starts_with(RETRY_PREFIX) {
            record.topic =
                String::from(self.ensure_group_topic(RETRY_PREFIX, &format!("{group}_{topic}"))?).into();
        }
        record.queue_id = 0;
        record.born_host = host_of(&self.identity().address);
        if record.reconsume_times == 0 || record.properties.get("1ST_POP_TIME").is_none() {
            record.properties.set("1ST_POP_TIME", &key.popped_at.0.to_string())?;
        }
        record.properties.set("ORIGIN_GROUP", group)?;
        if loan.counts_as_retry {
            record.reconsume_times = record.reconsume_times.saturating_add(1);
        }
        self.store(record)?;
        Ok(())
    }

    fn lending_queue(&self, group: &str, topic: &str, queue_id: i32) -> Result<GroupQueue, Rejection> {
        if !(0..self.topic(topic)?.read_queues).contains(&queue_id) {
            return Err(no_such_queue(ResponseCode::MESSAGE_ILLEGAL, topic, queue_id));
        }
        Ok(GroupQueue::new(group, topic, queue_id))
    }
}

fn loan_key(queue: GroupQueue, offset: i64, handle: &HandleParts<'_>) -> LoanKey {
    let &HandleParts { start_offset, popped_at, revive_queue_id, .. } = handle;
    LoanKey { offset, start_offset, popped_at, revive_queue_id, queue }
}

fn no_message(offset: i64) -> Rejection {
    Rejection::new(ResponseCode::NO_MESSAGE, format!("the queue has no message at {offset}"))
}
