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
use super::transactions::HALF_TOPIC;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::{Envelope, Frame};
use crate::message::{MAX_PROPERTIES_LEN, Properties, StoredMessage, SysFlags};
use crate::protocol::Perm;
use crate::protocol::send::{SendHeader, SendHeaderV1, SendReplyHeader};
use crate::testing::Rejection;

const MAX_BODY_LEN: usize = 4 << 20;
const REGION: &str = "DefaultRegion";

impl MemoryBroker {
    pub(super) fn send(&mut self, caller: &Caller) -> Outcome {
        let request = &caller.request;
        let mut header = read_send_header(request)?;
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
                let single =
                    if is_half(&record) { self.store_half(record)? } else { self.store_or_delay(record)? };
                reply.recall_handle = single.recall_handle.as_ref().map(|handle| handle.to_string().into());
                placed.push(single);
            }
        }
        reply.queue_offset = placed.first().ok_or_else(|| illegal("the batch is empty"))?.queue_offset;
        reply.offset_id = Vec::from_iter(placed.iter().map(|it| it.id.to_string())).join(",").into();
        Ok(reply)
    }

    /// Makes the topic if need be.
    fn choose_queue(&mut self, header: &SendHeader<'_>) -> Result<i32, Rejection> {
        check_topic_name(&header.topic)?;
        if header.topic == SCHEDULE_TOPIC || header.topic == HALF_TOPIC {
            return Err(Rejection::new(
                ResponseCode::NO_PERMISSION,
                "nothing may be sent to a topic that is the broker's own",
            ));
        }
        if self.storage.topic(&header.topic).is_none() {
            self.create_for_send(header)?;
        }
        let topic = self.topic(&header.topic)?;
        if header.queue_id >= topic.read_queues.max(topic.write_queues) {
            return Err(no_such_queue(ResponseCode::INVALID_PARAMETER, &header.topic, header.queue_id));
        }
        if let Some(properties) = &header.properties
            && let Some(priority) = properties.priority().filter(|priority| *priority >= 0)
            && !(properties.is_delayed()
                || properties.is_prepared() == Some(true)
                || properties.sharding_key().is_some())
        {
            return Ok(priority.min(topic.write_queues - 1).max(0));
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

pub(super) fn read_send_header(request: &Frame) -> Result<SendHeader<'_>, Rejection> {
    Ok(match request.request_code() {
        Some(RequestCode::SEND_MESSAGE | RequestCode::SEND_REPLY_MESSAGE) => {
            request.header::<SendHeaderV1<'_>>()?.into()
        }
        _ => request.header()?,
    })
}

fn is_half(record: &StoredMessage<'_>) -> bool {
    // Old consumers leave the mark of a transaction on a retry.
    let is_retry = record.reconsume_times > 0 && record.properties.delay_level() > Some(0);
    record.properties.is_prepared() == Some(true) && !is_retry
}

fn illegal(remark: &str) -> Rejection {
    Rejection::new(ResponseCode::MESSAGE_ILLEGAL, remark)
}
