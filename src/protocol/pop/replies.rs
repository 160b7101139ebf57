//! Making handles from a broker's replies, exactly as Java's client does.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use super::error::PopTextError;
use super::handle::{HandleParts, PopHandle};
use super::offsets::PoppedQueue;
use super::requests::{ChangeInvisibleTimeHeader, ChangeInvisibleTimeReplyHeader, PopReplyHeader};
use super::retry::Retry;
use crate::message::StoredMessage;

impl PopReplyHeader<'_> {
    /// The handle of each message of this reply, as Java's client makes them. `broker_name` is who has answered.
    ///
    /// This does not cover light message queues (`%LMQ%` topics), whose records have the offsets of another topic.
    ///
    /// # Errors
    ///
    /// If the list of start offsets is bad, or the broker name has a space in it.
    #[doc(alias = "processPopResponse")]
    #[inline]
    pub fn handles(
        &self,
        broker_name: &str,
        messages: &[StoredMessage<'_>],
    ) -> Result<Vec<PopHandle<'static>>, PopTextError> {
        let mut starts = match &self.start_offsets {
            Some(offsets) => offsets.parse()?,
            None => BTreeMap::new(),
        };
        let mut handles = Vec::with_capacity(messages.len());
        for message in messages {
            // A broker that gives a retried message its first topic back must also give it its handle.
            if self.start_offsets.is_some()
                && let Some(given) = message.properties.pop_handle()
            {
                handles.push(PopHandle::from_wire(String::from(given)));
                continue;
            }
            let queue = PoppedQueue { retry: Retry::of(&message.topic), queue_id: message.queue_id };
            // A queue that the list lacks starts at its first message here.
            let start_offset = *starts.entry(queue).or_insert(message.queue_offset);
            handles.push(PopHandle::new(&HandleParts {
                start_offset,
                popped_at: self.popped_at,
                invisible_millis: self.invisible_millis,
                revive_queue_id: self.revive_queue_id,
                retry: queue.retry,
                broker_name,
                queue_id: queue.queue_id,
                offset: Some(message.queue_offset),
            })?);
        }
        Ok(handles)
    }
}

impl ChangeInvisibleTimeReplyHeader {
    /// The handle that takes the place of the one in `request`, which this reply answers.
    ///
    /// The broker has recorded a new loan that starts at the message. It would accept an ack that kept the old start,
    /// and lend the message again all the same.
    ///
    /// # Errors
    ///
    /// If the request's handle does not parse.
    pub fn handle(
        &self,
        request: &ChangeInvisibleTimeHeader<'_>,
    ) -> Result<PopHandle<'static>, PopTextError> {
        let old = request.handle.parse()?;
        PopHandle::new(&HandleParts {
            start_offset: request.offset,
            popped_at: self.popped_at,
            invisible_millis: self.invisible_millis,
            revive_queue_id: self.revive_queue_id,
            retry: old.retry,
            broker_name: old.broker_name,
            queue_id: request.queue_id,
            offset: Some(request.offset),
        })
    }
}
