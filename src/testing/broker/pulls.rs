//! Serving pulls.
//!
//! A pull's commit counts on arrival and never again, whatever the pull finds. Only one that has reached the end of
//! its queue is held.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::time::Duration;

use super::dispatch::{Attempt, Outcome, Served};
use super::groups::{check_language, parse_expression};
use super::holds::Wait;
use super::topics::no_such_queue;
use super::{MemoryBroker, millis};
use crate::code::ResponseCode;
use crate::frame::{Envelope, Frame};
use crate::protocol::clients::SubscriptionData;
use crate::protocol::pull::{PullFlags, PullHeader, PullReplyHeader};
use crate::testing::Rejection;
use crate::testing::storage::{Filter, GroupQueue, Queue};

struct Found {
    code: ResponseCode,
    /// The remark, which Apache's tools print.
    status: &'static str,
    next_offset: i64,
    records: Vec<u8>,
}

impl Found {
    fn nothing(code: ResponseCode, status: &'static str, next_offset: i64) -> Self {
        Self { code, status, next_offset, records: Vec::new() }
    }
}

impl MemoryBroker {
    pub(super) fn pull(&mut self, request: &Frame, attempt: Attempt) -> Outcome {
        let header: PullHeader<'_> = request.header()?;
        self.ensure_group(&header.group)?;
        let topic = self.readable_topic(&header.topic)?;
        if !(0..topic.read_queues).contains(&header.queue_id) {
            return Err(no_such_queue(ResponseCode::INVALID_PARAMETER, &header.topic, header.queue_id));
        }
        let subscription = self.subscription_for(&header)?;
        let queue = self.storage.queue(&header.topic, header.queue_id);
        let key = GroupQueue::new(&header.group, &header.topic, header.queue_id);
        let found = match self.session.resets.get(&key) {
            Some(&offset) => Found::nothing(ResponseCode::PULL_OFFSET_MOVED, "OFFSET_RESET", offset),
            None => find(queue, &header, Filter::of(&subscription)),
        };

        let mut reply = PullReplyHeader::new(found.next_offset);
        reply.min_offset = queue.offsets().start;
        reply.max_offset = queue.offsets().end;
        reply.topic_sys_flags = Some(topic.sys_flags);
        reply.group_sys_flags = Some(0);
        let reply =
            Envelope::reply(request, found.code).remark(found.status).to_frame(&reply, &found.records)?;

        if attempt == Attempt::First && header.flags.contains(PullFlags::COMMIT_OFFSET) {
            self.commit(key.clone(), header.commit_offset)?;
        }
        self.session.resets.remove(&key);
        if found.code != ResponseCode::PULL_NOT_FOUND {
            return Ok(Served::Reply(reply));
        }
        let may_wait = header.flags.contains(PullFlags::SUSPEND);
        let period = if may_wait { millis(header.suspend_millis) } else { Duration::ZERO };
        Ok(Served::Nothing { empty: reply, wait: Wait { queues: vec![(key.topic, key.queue_id)], period } })
    }

    fn subscription_for(&self, header: &PullHeader<'_>) -> Result<Cow<'_, SubscriptionData>, Rejection> {
        if header.flags.contains(PullFlags::SUBSCRIPTION) {
            return parse_expression(header.expression_type.as_deref(), header.expression.as_deref())
                .map(Cow::Owned);
        }
        let group = self.session.members.group(&header.group);
        let Some(subscription) = group.and_then(|group| group.subscriptions.get(&*header.topic)) else {
            let remark = format!("no member of {:?} subscribes to {:?}", header.group, header.topic);
            return Err(Rejection::new(ResponseCode::SUBSCRIPTION_NOT_EXIST, remark));
        };
        if header.subscription_version.is_some_and(|version| version > subscription.version) {
            return Err(Rejection::new(
                ResponseCode::SUBSCRIPTION_NOT_LATEST,
                "the broker's subscription is older",
            ));
        }
        check_language(&subscription.expression_type)?;
        Ok(Cow::Borrowed(subscription))
    }
}

fn find(queue: &Queue, header: &PullHeader<'_>, filter: Filter<'_>) -> Found {
    use ResponseCode as Code;
    let offsets = queue.offsets();
    if offsets.end == 0 {
        let code = if header.offset == 0 { Code::PULL_NOT_FOUND } else { Code::PULL_OFFSET_MOVED };
        return Found::nothing(code, "NO_MESSAGE_IN_QUEUE", 0);
    }
    if header.offset < offsets.start {
        return Found::nothing(Code::PULL_OFFSET_MOVED, "OFFSET_TOO_SMALL", offsets.start);
    }
    if header.offset == offsets.end {
        return Found::nothing(Code::PULL_NOT_FOUND, "OFFSET_OVERFLOW_ONE", offsets.end);
    }
    if header.offset > offsets.end {
        return Found::nothing(Code::PULL_OFFSET_MOVED, "OFFSET_OVERFLOW_BADLY", offsets.end);
    }
    let read = queue.read(header.offset, header.max_messages, filter);
    if read.entries.is_empty() {
        return Found::nothing(Code::PULL_RETRY_IMMEDIATELY, "NO_MATCHED_MESSAGE", read.next_offset);
    }
    let records = Vec::from_iter(read.entries.iter().map(|entry| &entry.bytes[..])).concat();
    Found { code: Code::SUCCESS, status: "FOUND", next_offset: read.next_offset, records }
}
