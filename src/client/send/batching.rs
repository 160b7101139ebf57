//! Automatic batches.
//!
//! A batch is one [`Sending`] with a [`Member`] for each of the caller's sends, and goes by the id of the first. It takes
//! more until its first try. A send joins only the latest batch for its destination, so the order of a queue is kept.

use alloc::sync::Arc;
use core::time::Duration;

use super::content::Ids;
use super::moves::Occasion;
use super::packer::{item_len, may_share_request};
use super::sending::{Member, Placement, Sending, Wait};
use super::topic::TopicName;
use super::{Cause, NotSent, Outgoing, SendError, SendId, Sender};
use crate::basics::UnixMillis;
use crate::machine::{Machine, Time};
use crate::message::Message;

impl Sender {
    /// Ends the [lingering](super::Config::linger) of every batch.
    pub fn flush(&mut self, now: Time) {
        self.handle_timeout(now);
        while let Some(id) = self.releases.pop_due(Time::from_nanos(u64::MAX)) {
            self.advance(id, Occasion::News);
        }
    }

    /// Accepts a send while batching is on.
    pub(super) fn gather(
        &mut self,
        wall: UnixMillis,
        outgoing: &Outgoing<'_>,
        linger: Duration,
    ) -> Result<SendId, NotSent> {
        let now = self.clock.now();
        let name = TopicName::new(outgoing.topic);
        let topic = self.topics.get(&name);
        let has_route = topic.is_some_and(|topic| topic.route.is_some());
        let latest = topic.and_then(|topic| topic.latest_for(now, outgoing));
        let Some(message) = self.as_item(outgoing) else {
            let id = self.accept(wall, outgoing)?;
            if outgoing.is_pinned() {
                self.release(latest);
            }
            self.start(id);
            return Ok(id);
        };
        if let Some(batch) = latest
            && let Some(id) = self.join(batch, wall, outgoing, &message)?
        {
            return Ok(id);
        }

        let messages = [message];
        let id =
            self.accept(wall, &Outgoing { messages: &messages, body: None, is_batch: true, ..*outgoing })?;
        self.release(latest);
        let Some(send) = self.sends.get_mut(&id) else { return Ok(id) };
        if let Ids::Batch(ids) = &mut send.unique_ids {
            let len = send.content.own_body.len();
            send.members.extend(ids.pop().map(|unique_id| Member::new(id, unique_id, len)));
        }
        // Half of the time is left for the tries.
        let until = now + linger.min((send.deadline - now) / 2);
        let is_placed = self.topics.get(&name).is_some_and(|topic| topic.place(now, send));
        if has_route && is_placed && now < send.deadline {
            self.set_wait(id, Wait::Release(until));
        } else {
            self.start(id);
        }
        if !outgoing.is_pinned()
            && let Some(topic) = self.topics.get_mut(&name)
        {
            topic.latest_batch = Some(id);
        }
        Ok(id)
    }

    /// The message of a send, if that can be in a batch with others.
    fn as_item<'a>(&self, outgoing: &Outgoing<'a>) -> Option<Message<'a>> {
        let [given] = outgoing.messages else { return None };
        let body = outgoing.body.map_or(&*given.body, |body| body);
        let message =
            Message { flag: given.flag, properties: given.properties.borrowed(), body: body.into() };
        let is_compressed = self.config.compression.is_some() && body.len() >= self.config.compress_from;
        let is_small = !is_compressed && item_len(&message) <= self.config.max_batch_len();
        (is_small && may_share_request(outgoing, &message)).then_some(message)
    }

    /// Adds a message to a batch, if that takes it.
    fn join(
        &mut self,
        batch: SendId,
        wall: UnixMillis,
        outgoing: &Outgoing<'_>,
        message: &Message<'_>,
    ) -> Result<Option<SendId>, NotSent> {
        let now = self.clock.now();
        let id = self.next_id();
        let group = outgoing.group.unwrap_or(&self.config.producer_group);
        let deadline = now + outgoing.timeout.unwrap_or(self.config.timeout);
        let room = self.config.max_batch_len() - item_len(message);
        let Some(send) = self.sends.get_mut(&batch).filter(|send| send.takes(now, group, deadline, room))
        else {
            return Ok(None);
        };
        let body = &mut Arc::make_mut(&mut send.content).own_body;
        let start = body.len();
        let unique_id = self.packer.append(message, wall, body)?;
        let len = body.len() - start;
        send.members.push(Member::new(id, unique_id, len));
        self.bytes += len;
        self.stats.accepted += 1;
        Ok(Some(id))
    }

    /// Ends a batch's lingering, since nothing more can join it.
    fn release(&mut self, batch: Option<SendId>) {
        if let Some(id) = batch
            && self.sends.get(&id).is_some_and(|send| matches!(send.wait, Wait::Release(_)))
        {
            self.advance(id, Occasion::News);
        }
    }

    /// Has a pinned send wait for its turn. Batches that were made before their queue was known are merged here.
    pub(super) fn queue_up(&mut self, id: SendId) {
        let Some(earlier) = self.batch_with_room_before(id) else { return self.set_wait(id, Wait::Turn) };
        let Some(mut send) = self.remove(id, false) else { return };
        let Some(earlier) = self.sends.get_mut(&earlier) else { return };
        Arc::make_mut(&mut earlier.content).own_body.extend_from_slice(send.content.body());
        earlier.members.append(&mut send.members);
        self.bytes += send.content.body().len();
    }

    fn batch_with_room_before(&self, id: SendId) -> Option<SendId> {
        let send = self.sends.get(&id).filter(|send| send.is_gathering())?;
        let Placement::Queue(queue) = &send.placement else { return None };
        let earlier = self.topics.get(&send.content.topic)?.lines.get(queue)?.waiting_before(id)?;
        let room = self.config.max_batch_len().checked_sub(send.content.body().len())?;
        let takes =
            self.sends.get(&earlier)?.takes(self.clock.now(), &send.content.group, send.deadline, room);
        takes.then_some(earlier)
    }

    /// An open send, or the batch that it is in.
    pub(super) fn find(&self, id: SendId) -> Option<(SendId, &Sending)> {
        if let Some(send) = self.sends.get(&id) {
            return (send.members.is_empty() || send.member(id).is_some()).then_some((id, send));
        }
        self.config.linger?;
        let (batch, send) = self.sends.iter().find(|(_, send)| send.member(id).is_some())?;
        Some((batch, send))
    }

    /// Cancels one send of a batch that goes on. Once that has been tried, the message stays in it.
    pub(super) fn leave_batch(&mut self, batch: SendId, id: SendId) {
        let Some(send) = self.sends.get_mut(&batch) else { return };
        let Some(at) = send.member(id) else { return };
        let is_gathering = send.is_gathering();
        if is_gathering {
            let start: usize = send.members[..at].iter().map(|member| member.len).sum();
            let len = send.members.remove(at).len;
            Arc::make_mut(&mut send.content).own_body.drain(start..start + len);
            self.bytes -= len;
        } else {
            send.members[at].has_ended = true;
        }
        let error = SendError {
            cause: Cause::Cancelled,
            tries: send.tries.len() as u32,
            may_be_stored: !is_gathering,
        };
        self.report(id, Err(error), Default::default());
    }
}
