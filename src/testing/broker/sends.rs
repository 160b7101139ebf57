//! Serving sends.
//!
//! A send is checked whole before any of it is stored. As in Apache's broker, a topic's permission is not checked:
//! only routes keep producers away.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::MemoryBroker;
use super::delays::SCHEDULE_TOPIC;
use super::dispatch::{Caller, Outcome, Served};
use super::topics::{RETRY_PREFIX, check_topic_name, no_such_queue, no_such_topic, topic_with_queues};
use crate::code::{RequestCode, ResponseCode};
use crate::frame::Envelope;
use crate::message::{MAX_PROPERTIES_LEN, Properties, StoredMessage, SysFlags};
use crate::protocol::Perm;
use crate::protocol::send::{SendHeader, SendHeaderV1, SendReplyHeader};
use crate::testing::Rejection;

const MAX_BODY_LEN: usize = 4 << 20;
const REGION: &str = "DefaultRegion";
const TIMER_PROPERTIES: [&str; 3] = ["TIMER_DELIVER_MS", "TIMER_DELAY_MS", "TIMER_DELAY_SEC"];

impl MemoryBroker {
    pub(super) fn send(&mut self, caller: &Caller) -> Outcome {
        let request = &caller.request;
        let mut header: SendHeader<'_> = match request.request_code() {
            Some(RequestCode::SEND_MESSAGE) => request.header::<SendHeaderV1<'_>>()?.into(),
            _ => request.header()?,
        };
        header.queue_id = self.choose_queue(&header)?;
        if request.body().len() > MAX_BODY_LEN {
            return Err(illegal(&format!("the body is over the limit of {MAX_BODY_LEN} bytes")));
        }
        if header.sys_flags.contains(SysFlags::INNER_BATCH) {
            return Err(illegal("no topic here stores a batch whole"));
        }
        self.check_room()?;

        let mut records = header.to_stored(request.body())?;
        for record in &mut records {
            if let Some(peer) = self.session.peers.get(&caller.conn) {
                record.born_host = *peer;
            }
            if header.batch == Some(true) {
                self.prepare_batch_item(&header, record)?;
            } else {
                self.prepare_single(&header, record)?;
            }
        }

        let mut reply = self.store_sent(records, header.batch == Some(true))?;
        reply.queue_id = header.queue_id;
        let envelope = Envelope::reply(request, ResponseCode::SUCCESS);
        Ok(Served::Reply(with_region(envelope).to_frame(&reply, &[])?))
    }

    fn store_sent(
        &mut self,
        records: Vec<StoredMessage<'_>>,
        is_batch: bool,
    ) -> Result<SendReplyHeader<'static>, Rejection> {
        let mut reply = SendReplyHeader::default();
        let mut placed = Vec::new();
        for record in records {
            if is_batch {
                placed.push(self.store(record)?);
            } else {
                reply.transaction_id = record.properties.unique_id().map(|id| String::from(id).into());
                placed.push(self.store_or_delay(record)?);
            }
        }
        reply.queue_offset = placed.first().ok_or_else(|| illegal("the batch is empty"))?.queue_offset;
        reply.offset_id = Vec::from_iter(placed.iter().map(|it| it.id.to_string())).join(",").into();
        Ok(reply)
    }

    /// Makes the topic if need be.
    fn choose_queue(&mut self, header: &SendHeader<'_>) -> Result<i32, Rejection> {
        check_topic_name(&header.topic)?;
        if header.topic == SCHEDULE_TOPIC {
            return Err(Rejection::new(
                ResponseCode::NO_PERMISSION,
                "nothing may be sent to the schedule topic",
            ));
        }
        if self.storage.topic(&header.topic).is_none() {
            self.create_for_send(header)?;
        }
        let topic = self.topic(&header.topic)?;
        if header.queue_id >= topic.read_queues.max(topic.write_queues) {
            return Err(no_such_queue(ResponseCode::INVALID_PARAMETER, &header.topic, header.queue_id));
        }
        Ok(if header.queue_id < 0 { self.take_turn(topic.write_queues) } else { header.queue_id })
    }

    fn create_for_send(&mut self, header: &SendHeader<'_>) -> Result<(), Rejection> {
        let topic = match self.storage.topic(&header.default_topic) {
            Some(template) if template.perm.contains(Perm::INHERIT) => {
                let queues = header.default_queues.min(template.write_queues).max(0);
                let mut topic = topic_with_queues(&header.topic, queues);
                topic.perm = template.perm.without(Perm::INHERIT);
                topic
            }
            _ if header.topic.starts_with(RETRY_PREFIX) => topic_with_queues(&header.topic, 1),
            _ => return Err(no_such_topic(&header.topic)),
        };
        self.put_topic(topic)
    }

    fn prepare_single(
        &mut self,
        header: &SendHeader<'_>,
        record: &mut StoredMessage<'_>,
    ) -> Result<(), Rejection> {
        check_kind(record)?;
        record.properties.remove("POP_CK");
        if record.properties.unique_id().is_none() {
            record.properties.set_unique_id(&self.unique_ids.next(self.wall()))?;
        }
        record.properties.set("MSG_REGION", REGION)?;
        record.properties.set("TRACE_ON", "true")?;
        record.properties.set("CLUSTER", &self.identity().cluster)?;
        if let Some(group) = header.topic.strip_prefix(RETRY_PREFIX) {
            self.divert_spent_retry(group, header.max_reconsume_times, record)?;
        }
        Ok(())
    }

    fn prepare_batch_item(
        &self,
        header: &SendHeader<'_>,
        record: &mut StoredMessage<'_>,
    ) -> Result<(), Rejection> {
        if header.topic.starts_with(RETRY_PREFIX) {
            return Err(illegal("a batch cannot go to a retry topic"));
        }
        if header.properties.as_ref().and_then(Properties::delay_level).is_some_and(|level| level > 0) {
            return Err(illegal("a batch cannot be delayed"));
        }
        if record.properties.as_str().len() > MAX_PROPERTIES_LEN {
            return Err(illegal("the properties of a message are too long"));
        }
        Ok(())
    }
}

/// Adds the fields that every reply to a send has.
pub(super) fn with_region(envelope: Envelope<'_>) -> Envelope<'_> {
    envelope.field("MSG_REGION", REGION).field("TRACE_ON", "true")
}

/// Rejects the kinds of message that would otherwise be delivered too soon.
fn check_kind(record: &StoredMessage<'_>) -> Result<(), Rejection> {
    let is_delayed = record.properties.delay_level().is_some_and(|level| level > 0);
    // Old consumers leave the mark of a transaction on a retry.
    let is_retry = record.reconsume_times > 0 && is_delayed;
    if record.properties.is_prepared() == Some(true) && !is_retry {
        return Err(Rejection::new(ResponseCode::NO_PERMISSION, "this broker takes no transactions"));
    }
    if !is_delayed && TIMER_PROPERTIES.iter().any(|key| record.properties.get(key).is_some()) {
        return Err(Rejection::system("this broker takes no timer messages"));
    }
    Ok(())
}

fn illegal(remark: &str) -> Rejection {
    Rejection::new(ResponseCode::MESSAGE_ILLEGAL, remark)
}
