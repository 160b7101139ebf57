//! Taking back a message that has failed: a copy goes to the group's retry topic, or to its dead letters.

use alloc::format;
use alloc::string::{String, ToString};

use super::MemoryBroker;
use super::dispatch::{Outcome, success};
use super::topics::{DEAD_LETTER_PREFIX, RETRY_PREFIX};
use crate::frame::Frame;
use crate::message::StoredMessage;
use crate::protocol::pull::SendBackHeader;
use crate::testing::Rejection;

/// The limit, if a request names none.
const MAX_RECONSUME_TIMES: i32 = 16;
/// The delay level of a first retry, if a request names none.
const FIRST_RETRY_LEVEL: i32 = 3;

impl MemoryBroker {
    pub(super) fn send_back(&mut self, request: &Frame) -> Outcome {
        let header: SendBackHeader<'_> = request.header()?;
        self.ensure_group(&header.group)?;
        let retry_topic = self.ensure_group_topic(RETRY_PREFIX, &header.group)?;
        self.check_room()?;
        let mut record = self.read_record(header.commit_log_offset)?;
        if record.properties.retry_topic().is_none() {
            record.properties.set("RETRY_TOPIC", &record.topic)?;
        }
        if record.properties.origin_id().is_none() {
            record.properties.set("ORIGIN_MESSAGE_ID", &record.offset_id().to_string())?;
        }
        record.properties.set_waits_for_store(false);

        let is_spent = record.reconsume_times >= header.max_reconsume_times.unwrap_or(MAX_RECONSUME_TIMES);
        if is_spent || header.delay_level < 0 {
            // A client that would fail against Apache's broker must fail here too.
            if header.origin_topic.is_none() {
                return Err(Rejection::system("a dead letter needs the field originTopic"));
            }
            self.make_dead_letter(&header.group, &mut record)?;
        } else {
            record.topic = String::from(retry_topic).into();
            record.queue_id = 0;
            record.properties.set_delay_level(match header.delay_level {
                0 => FIRST_RETRY_LEVEL.saturating_add(record.reconsume_times),
                level => level,
            });
        }
        record.reconsume_times = record.reconsume_times.saturating_add(1);
        self.store_or_delay(record)?;
        success(request, &(), &())
    }

    /// Makes a dead letter of a send to a retry topic, if it is past its limit or its group consumes in order.
    pub(super) fn divert_spent_retry(
        &mut self,
        group: &str,
        max_reconsume_times: Option<i32>,
        record: &mut StoredMessage<'_>,
    ) -> Result<(), Rejection> {
        self.ensure_group(group)?;
        self.session.locks.expire(self.inner.now());
        let is_spent = record.reconsume_times > max_reconsume_times.unwrap_or(MAX_RECONSUME_TIMES);
        if is_spent || self.session.locks.has_any(group) {
            self.make_dead_letter(group, record)?;
            record.properties.set_delay_level(-1);
        }
        Ok(())
    }

    fn make_dead_letter(&mut self, group: &str, record: &mut StoredMessage<'_>) -> Result<(), Rejection> {
        record.topic = String::from(self.ensure_group_topic(DEAD_LETTER_PREFIX, group)?).into();
        record.queue_id = 0;
        record.properties.set_delay_level(0);
        Ok(())
    }

    fn read_record(&self, log_offset: i64) -> Result<StoredMessage<'static>, Rejection> {
        match self.storage.record_at(log_offset).and_then(|bytes| StoredMessage::read_all(bytes).next()) {
            Some(record) => Ok(record?.into_owned()),
            None => Err(no_record_at(log_offset)),
        }
    }
}

pub(super) fn no_record_at(log_offset: i64) -> Rejection {
    Rejection::system(format!("the log has no record at {log_offset}"))
}
