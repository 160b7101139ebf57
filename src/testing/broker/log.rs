//! Adding to the queues, and trimming them.
//!
//! Every record goes in by [`MemoryBroker::push`], which tells the held requests and the backlogs.

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;

use bytes::Bytes;

use super::topics::no_such_queue;
use super::{MemoryBroker, host_of};
use crate::basics::JavaHash;
use crate::code::ResponseCode;
use crate::message::{OffsetId, RecallHandle, StoredMessage};
use crate::testing::Rejection;
use crate::testing::storage::Entry;

/// Where a record has been put.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub id: OffsetId,
    pub queue_offset: i64,
    pub recall_handle: Option<RecallHandle>,
}

/// Has a record wait in one of the broker's own topics.
pub(super) fn divert(
    record: &mut StoredMessage<'_>,
    topic: &'static str,
    queue_id: i32,
) -> Result<(), Rejection> {
    record.properties.set("REAL_TOPIC", &record.topic)?;
    record.properties.set("REAL_QID", &record.queue_id.to_string())?;
    record.topic = topic.into();
    record.queue_id = queue_id;
    Ok(())
}

/// Gives a record the queue that it had before [`divert`].
pub(super) fn undivert(record: &mut StoredMessage<'_>) -> Option<()> {
    record.topic = record.properties.real_topic()?.to_string().into();
    record.queue_id = record.properties.real_queue_id()?;
    Some(())
}

impl MemoryBroker {
    /// Adds a record to its queue at the time of the latest input, and gives its queue offset.
    ///
    /// Only its offsets, its store host and its time of storing are filled in. The flags, the properties, the body and
    /// its checksum stay as they are, however wrong. An inner batch takes an offset for each of its messages.
    ///
    /// # Errors
    ///
    /// If there is no such queue or no room, or a part is too long for a record.
    pub fn append(&mut self, record: StoredMessage<'_>) -> Result<i64, Rejection> {
        self.check_queue(&record.topic, record.queue_id)?;
        self.check_room()?;
        Ok(self.store(record)?.queue_offset)
    }

    /// Like [`append`](Self::append), for any bytes. Pulls return them as one record, whatever their filter.
    ///
    /// # Errors
    ///
    /// If there is no such queue or no room, or there are no bytes.
    pub fn append_raw(&mut self, topic: &str, queue_id: i32, bytes: &[u8]) -> Result<i64, Rejection> {
        self.check_queue(topic, queue_id)?;
        self.check_room()?;
        if bytes.is_empty() {
            return Err(Rejection::new(ResponseCode::MESSAGE_ILLEGAL, "a record cannot be empty"));
        }
        let offset = self.storage.offsets(topic, queue_id).end;
        self.push(topic, queue_id, Bytes::copy_from_slice(bytes), 1, None);
        Ok(offset)
    }

    /// Deletes the records of a queue that lie before an offset, as a broker does with old ones.
    pub fn trim(&mut self, topic: &str, queue_id: i32, min_offset: i64) {
        self.storage.trim(topic, queue_id, min_offset);
        self.session.backlogs.recount(&self.storage, topic, queue_id);
    }

    pub(super) fn check_room(&self) -> Result<(), Rejection> {
        let limit = self.config.max_stored_len;
        if self.storage.stored_len() >= limit {
            let remark = format!("the limit max_stored_len ({limit}) has been reached");
            return Err(Rejection::new(ResponseCode::SERVICE_NOT_AVAILABLE, remark));
        }
        Ok(())
    }

    pub(super) fn store(&mut self, mut record: StoredMessage<'_>) -> Result<Placed, Rejection> {
        record.queue_offset = self.storage.offsets(&record.topic, record.queue_id).end;
        record.commit_log_offset = self.storage.log_end() as i64;
        record.store_host = host_of(&self.identity().address);
        record.stored_at = self.wall();
        let mut bytes = Vec::new();
        record.encode(&mut bytes)?;
        let count = if record.is_inner_batch() { record.clone().into_messages().count().max(1) } else { 1 };
        let JavaHash(tag_hash) = record.properties.tags().unwrap_or_default().into();
        self.push(&record.topic, record.queue_id, bytes.into(), count as i64, Some(tag_hash));
        Ok(Placed { id: record.offset_id(), queue_offset: record.queue_offset, recall_handle: None })
    }

    fn check_queue(&self, topic: &str, queue_id: i32) -> Result<(), Rejection> {
        let config = self.topic(topic)?;
        if !(0..config.read_queues.max(config.write_queues)).contains(&queue_id) {
            return Err(no_such_queue(ResponseCode::INVALID_PARAMETER, topic, queue_id));
        }
        Ok(())
    }

    fn push(&mut self, topic: &str, queue_id: i32, bytes: Bytes, count: i64, tag_hash: Option<i32>) {
        let start = self.storage.offsets(topic, queue_id).end;
        let entry = Entry {
            bytes,
            log_offset: self.storage.log_end(),
            offsets: start..start + count,
            tag_hash,
            stored_at: self.wall(),
        };
        self.storage.push(topic, queue_id, entry);
        self.session.backlogs.recount(&self.storage, topic, queue_id);
        self.session.grown.insert((topic.into(), queue_id));
    }
}
