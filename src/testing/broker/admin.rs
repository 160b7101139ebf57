//! What admin tools ask: deleting topics and groups, a group's progress, and finding messages.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use bytes::Bytes;

use super::MemoryBroker;
use super::dispatch::{Outcome, Served, success};
use super::topics::check_changeable;
use crate::code::ResponseCode;
use crate::frame::{Envelope, Frame};
use crate::protocol::Received;
use crate::protocol::groups::{DeleteGroupHeader, PutGroup};
use crate::protocol::query::{QueryMessagesHeader, QueryMessagesReplyHeader, ViewMessageHeader};
use crate::protocol::stats::{ConsumeStats, GetConsumeStatsHeader, QueueProgress};
use crate::protocol::topics::DeleteTopicHeader;
use crate::testing::Rejection;

impl MemoryBroker {
    pub(super) fn delete_topic(&mut self, request: &Frame) -> Outcome {
        let DeleteTopicHeader { topic, .. } = request.header()?;
        check_changeable(&topic)?;
        self.storage.remove_topic(&topic);
        self.session.backlogs.forget(&topic);
        self.session.resets.retain(|queue, _| queue.topic != *topic);
        self.inner.remove_topic(self.now(), self.wall(), &topic);
        success(request, &(), &())
    }

    /// Groups have no settings here.
    pub(super) fn put_group(&mut self, request: &Frame) -> Outcome {
        self.ensure_group(&Received::<PutGroup>::read(request)?.body()?.group)?;
        success(request, &(), &())
    }

    pub(super) fn delete_group(&mut self, request: &Frame) -> Outcome {
        let header: DeleteGroupHeader<'_> = request.header()?;
        self.storage.groups.remove(&*header.group);
        if header.clean_offsets {
            self.storage.offsets.retain(|queue, _| queue.group != *header.group);
        }
        success(request, &(), &())
    }

    pub(super) fn get_consume_stats(&mut self, request: &Frame) -> Outcome {
        let header: GetConsumeStatsHeader<'_> = request.header()?;
        let read = self.storage.offsets.keys().filter(|queue| queue.group == *header.group);
        let topics = match header.topic.as_deref() {
            Some(topic) if !topic.is_empty() => BTreeSet::from([topic]),
            _ => read.map(|queue| queue.topic.as_str()).collect(),
        };
        let mut stats = ConsumeStats::default();
        for topic in topics {
            for queue_id in 0..self.storage.topic(topic).map_or(0, |it| it.read_queues) {
                let queue = self.storage.queue(topic, queue_id);
                let committed_offset = self.storage.committed(&header.group, topic, queue_id).unwrap_or(0);
                let last_read = queue.get(committed_offset.saturating_sub(1));
                let progress = QueueProgress {
                    max_offset: queue.offsets().end,
                    committed_offset,
                    last_stored_at: last_read.map(|entry| entry.stored_at).unwrap_or_default(),
                    pulled_offset: committed_offset,
                };
                stats.queues.insert(self.message_queue(topic, queue_id), progress);
            }
        }
        success(request, &(), &stats)
    }

    /// There is no index, so it reads the whole topic.
    pub(super) fn query_messages(&mut self, request: &Frame) -> Outcome {
        let header: QueryMessagesHeader<'_> = request.header()?;
        let key = &*header.key;
        let mut matches = Vec::from_iter(self.storage.records_of(&header.topic).filter(|entry| {
            let has_key = entry.parse().is_some_and(|it| {
                it.properties.unique_id() == Some(key) || it.properties.each_key().any(|own| own == key)
            });
            has_key && (header.from..=header.until).contains(&entry.stored_at)
        }));
        matches.sort_by_key(|entry| entry.log_offset);
        let newest = &matches[matches.len().saturating_sub(header.max_messages.clamp(0, 64) as usize)..];
        let body = Vec::from_iter(newest.iter().flat_map(|entry| entry.bytes.iter().copied()));
        let code = if body.is_empty() { ResponseCode::QUERY_NOT_FOUND } else { ResponseCode::SUCCESS };
        Ok(Served::Reply(
            Envelope::reply(request, code).to_frame(&QueryMessagesReplyHeader::default(), &body)?,
        ))
    }

    pub(super) fn view_message(&mut self, request: &Frame) -> Outcome {
        let header: ViewMessageHeader<'_> = request.header()?;
        let record: Option<&Bytes> = self.storage.record_at(header.commit_log_offset);
        success(request, &(), record.ok_or_else(|| Rejection::system("no message starts at that offset"))?)
    }
}
