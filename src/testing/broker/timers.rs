//! Timer messages, and recalling them. Each waits in the timer topic, and is listed in the storage's `timers`.

use alloc::string::ToString;
use alloc::vec::Vec;

use super::MemoryBroker;
use super::dispatch::{Outcome, success};
use super::log::{Placed, divert, undivert};
use crate::basics::UnixMillis;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::message::{RecallHandle, StoredMessage};
use crate::protocol::send::{RecallMessageHeader, RecallMessageReplyHeader};
use crate::testing::Rejection;

const TIMER_TOPIC: &str = "rmq_sys_wheel_timer";
/// Three days.
const MAX_DELAY_MILLIS: i64 = 3 * 86_400_000;

impl MemoryBroker {
    /// When a message is due, if it has a timer that has not run out.
    pub(super) fn due_at(&self, record: &StoredMessage<'_>) -> Result<Option<UnixMillis>, Rejection> {
        let illegal = || {
            Rejection::new(
                ResponseCode::MESSAGE_ILLEGAL,
                "a timer must be a number, and at most 3 days ahead",
            )
        };
        let number =
            |key| record.properties.get(key).map(str::parse::<i64>).transpose().map_err(|_| illegal());
        let now = self.wall().0;
        let delay = if let Some(seconds) = number("TIMER_DELAY_SEC")? {
            seconds.saturating_mul(1000)
        } else if let Some(millis) = number("TIMER_DELAY_MS")? {
            millis
        } else {
            number("TIMER_DELIVER_MS")?.map_or(0, |time| time.saturating_sub(now))
        };
        if delay > MAX_DELAY_MILLIS {
            return Err(illegal());
        }
        Ok((delay > 0).then(|| UnixMillis(now.saturating_add(delay))))
    }

    pub(super) fn store_timed(
        &mut self,
        mut record: StoredMessage<'_>,
        due_at: UnixMillis,
    ) -> Result<Placed, Rejection> {
        let unique_id = record.properties.unique_id().unwrap_or_default();
        let handle = RecallHandle::new(&*record.topic, &self.identity().broker_name, due_at, unique_id);
        divert(&mut record, TIMER_TOPIC, 0)?;
        let placed = self.store(record)?;
        self.storage.timers.insert(due_at, placed.queue_offset);
        Ok(Placed { recall_handle: Some(handle), ..placed })
    }

    pub(super) fn deliver_timed(&mut self) {
        while let Some(offset) = self.storage.timers.pop_due(self.wall()) {
            // It is missing only if a test has trimmed the topic.
            if let Some(record) = self.timed_at(offset) {
                let stored = self.store(record);
                debug_assert!(stored.is_ok(), "a record that has fitted once no longer does");
            }
            let oldest = self.storage.timers.first_offset();
            self.trim(TIMER_TOPIC, 0, oldest.unwrap_or(self.storage.offsets(TIMER_TOPIC, 0).end));
        }
    }

    /// As in Apache's broker, this succeeds whether or not there is such a message.
    pub(super) fn recall(&mut self, request: &Frame) -> Outcome {
        let header: RecallMessageHeader<'_> = request.header()?;
        if !self.config.recall {
            return Err(Rejection::new(ResponseCode::NO_PERMISSION, "the setting recall is off"));
        }
        self.topic(&header.topic)?;
        let illegal = |remark: &str| Rejection::new(ResponseCode::ILLEGAL_OPERATION, remark);
        let handle = header.handle.parse::<RecallHandle>().map_err(|error| illegal(&error.to_string()))?;
        if handle.topic != *header.topic || handle.broker_name != self.identity().broker_name {
            return Err(illegal("the handle is of another topic or broker"));
        }
        if handle.due_at <= self.wall() {
            return Err(illegal("the message is due already"));
        }
        for offset in Vec::from_iter(self.storage.timers.due_at(handle.due_at)) {
            let is_meant = |it: StoredMessage<'_>| {
                handle.topic == *it.topic && it.properties.unique_id() == Some(&handle.unique_id)
            };
            if self.timed_at(offset).is_some_and(is_meant) {
                self.storage.timers.remove(offset);
            }
        }
        success(request, &RecallMessageReplyHeader::new(&handle.unique_id), &())
    }

    /// The message as it will be delivered.
    fn timed_at(&self, offset: i64) -> Option<StoredMessage<'static>> {
        let mut record = self.storage.queue(TIMER_TOPIC, 0).get(offset)?.parse()?.into_owned();
        undivert(&mut record)?;
        Some(record)
    }
}
