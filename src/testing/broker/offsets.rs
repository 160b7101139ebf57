//! Serving the requests for offsets.
//!
//! A commit may come from anyone and have any value, even a lower one.

use super::MemoryBroker;
use super::dispatch::{Outcome, success};
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::protocol::offsets::*;
use crate::testing::Rejection;
use crate::testing::storage::GroupQueue;

impl MemoryBroker {
    /// Sets a group's offset in a queue, as if a consumer had committed it.
    ///
    /// # Errors
    ///
    /// If there is no such topic, the group's name is not allowed, or a cap is reached.
    pub fn set_committed(
        &mut self,
        group: &str,
        topic: &str,
        queue_id: i32,
        offset: i64,
    ) -> Result<(), Rejection> {
        self.topic(topic)?;
        self.ensure_group(group)?;
        self.commit(GroupQueue::new(group, topic, queue_id), offset)
    }

    pub(super) fn commit(&mut self, queue: GroupQueue, offset: i64) -> Result<(), Rejection> {
        if !self.storage.offsets.contains_key(&queue) {
            self.check_entries(self.storage.offsets.len())?;
        }
        self.storage.offsets.insert(queue.clone(), offset);
        self.session.backlogs.recount(&self.storage, &queue.topic, queue.queue_id);
        Ok(())
    }

    pub(super) fn commit_offset(&mut self, request: &Frame) -> Outcome {
        let header: CommitOffsetHeader<'_> = request.header()?;
        self.check_group(&header.group)?;
        self.topic(&header.topic)?;
        let queue = GroupQueue::new(&header.group, &header.topic, header.queue_id);
        // The consumer has not heard of the reset yet, and would undo it.
        if !self.session.resets.contains_key(&queue) {
            self.commit(queue, header.offset)?;
        }
        success(request, &(), &())
    }

    pub(super) fn get_consumer_offset(&self, request: &Frame) -> Outcome {
        let header: GetConsumerOffsetHeader<'_> = request.header()?;
        let is_young = self.storage.is_young(&header.topic, header.queue_id, self.config.recent_len);
        let offset = match self.storage.committed(&header.group, &header.topic, header.queue_id) {
            Some(offset) if offset >= 0 => offset,
            _ if is_young && header.zero_if_not_found != Some(false) => 0,
            _ => {
                return Err(Rejection::new(
                    ResponseCode::QUERY_NOT_FOUND,
                    "the group has no offset in this queue",
                ));
            }
        };
        success(request, &GetConsumerOffsetReplyHeader::new(offset), &())
    }

    pub(super) fn search_offset(&self, request: &Frame) -> Outcome {
        let header: SearchOffsetHeader<'_> = request.header()?;
        let queue = self.storage.queue(&header.topic, header.queue_id);
        let offset = queue.search(header.time, header.boundary.unwrap_or_default());
        success(request, &SearchOffsetReplyHeader::new(offset), &())
    }

    pub(super) fn get_max_offset(&self, request: &Frame) -> Outcome {
        let header: GetMaxOffsetHeader<'_> = request.header()?;
        let offsets = self.storage.offsets(&header.topic, header.queue_id);
        success(request, &GetMaxOffsetReplyHeader::new(offsets.end), &())
    }

    pub(super) fn get_min_offset(&self, request: &Frame) -> Outcome {
        let header: GetMinOffsetHeader<'_> = request.header()?;
        let offsets = self.storage.offsets(&header.topic, header.queue_id);
        success(request, &GetMinOffsetReplyHeader::new(offsets.start), &())
    }
}
