//! Making a send ready: its checks, ids and compression.

use alloc::string::String;
use alloc::vec::Vec;

use bytes::Bytes;

use super::content::{Content, Ids};
use super::outgoing::Kind;
use super::topic::TopicName;
use super::{Config, NotSent, Outgoing};
use crate::basics::{Text, UnixMillis, excerpt};
use crate::compress::Compressor;
use crate::message::{
    MAX_PROPERTIES_LEN, Message, Properties, SysFlags, TooLong, Transaction, UNIQUE_ID, UniqueIds,
};
use crate::protocol::names::{RETRY_PREFIX, has_legal_characters};

/// Room for the property that holds a unique id.
const ID_ROOM: usize = 80;
/// The numbers and lengths in an item of a batch.
const ITEM_HEAD_LEN: usize = 22;

#[derive(Debug)]
pub(super) struct Packer {
    ids: UniqueIds,
    compressor: Option<Compressor>,
    /// Where the properties of a batch's item are put together.
    scratch: Properties<'static>,
}

impl Packer {
    pub fn new(ids: UniqueIds, compressor: Option<Compressor>) -> Self {
        Self { ids, compressor, scratch: Properties::default() }
    }

    /// Overwrites all of `content`, which may be that of an earlier send and then lends its buffers.
    pub fn pack(
        &mut self,
        outgoing: &Outgoing<'_>,
        config: &Config,
        wall: UnixMillis,
        content: &mut Content,
    ) -> Result<Ids, NotSent> {
        let &Outgoing { topic, messages, is_batch, queue, .. } = outgoing;
        check_topic(topic)?;
        NotSent::unless(outgoing.group != Some(""), "a group must not be empty")?;
        NotSent::unless(queue.is_none_or(|queue| queue.topic == topic), "the queue is of another topic")?;
        NotSent::unless(!messages.is_empty(), "a batch must not be empty")?;
        content.group = outgoing.group.map_or_else(|| config.producer_group.clone(), Text::from);
        content.topic = TopicName::new(topic);
        content.default_queues = config.default_queues;
        content.born_at = wall;
        content.flag = 0;
        content.sys_flags = SysFlags::default();
        content.reconsume_times = 0;
        content.max_reconsume_times = None;
        content.shared_body = None;
        content.is_batch = is_batch;
        content.kind = outgoing.kind;
        if is_batch {
            NotSent::unless(outgoing.body.is_none(), "a batch cannot be given one body")?;
            NotSent::unless(outgoing.delay.is_none(), "a batch cannot be delayed")?;
            NotSent::unless(outgoing.priority.is_none(), "a batch cannot have a priority")?;
            return self.pack_batch(messages, config, wall, content).map(Ids::Batch);
        }
        let id = identify(&mut self.ids, &messages[0], wall, &mut content.properties);
        if let Some(delay) = outgoing.delay {
            delay.write(&mut content.properties)?;
        }
        if let Some(priority) = outgoing.priority {
            write_priority(priority, outgoing, &mut content.properties)?;
        }
        self.pack_message(&messages[0], outgoing.body, config, content)?;
        Ok(Ids::Message(id))
    }

    fn pack_message(
        &mut self,
        message: &Message<'_>,
        shared_body: Option<&Bytes>,
        config: &Config,
        content: &mut Content,
    ) -> Result<(), NotSent> {
        let body = shared_body.map_or(&*message.body, |body| body);
        NotSent::unless(!body.is_empty(), "a body must not be empty")?;
        TooLong::check("a body", body.len(), config.max_message_len)?;
        content.flag = message.flag;
        let properties = &mut content.properties;
        if message.properties.is_prepared() == Some(true) {
            // A broker would store and commit it, and never deliver it.
            NotSent::unless(!properties.is_delayed(), "a prepared message cannot be delayed")?;
            // A broker needs the group to end the transaction, and to ask about it.
            if properties.producer_group().is_none() {
                properties.set_producer_group(&content.group).map_err(|_| NotSent::BadMessage {
                    rule: "the group of a prepared message must not hold a separator",
                })?;
            }
            content.sys_flags = content.sys_flags.with_transaction(Some(Transaction::Prepared));
        }
        if content.topic.text.starts_with(RETRY_PREFIX) {
            // A broker looks only at the header to tell a retry from a dead letter.
            content.reconsume_times = take_count(properties, "RECONSUME_TIME")?.unwrap_or(0);
            content.max_reconsume_times = take_count(properties, "MAX_RECONSUME_TIMES")?;
        }
        check_len(properties)?;

        if body.len() >= config.compress_from
            && let Some(compressor) = &mut self.compressor
            && let Ok(packed) = compressor.compress(body)
            && packed.len() < body.len()
        {
            content.sys_flags = content.sys_flags.with_compression(Some(compressor.codec()));
            content.own_body = packed;
        } else if let Some(shared) = shared_body {
            content.shared_body = Some(shared.clone());
            content.own_body = Vec::new();
        } else if suits(content.own_body.capacity(), body.len()) {
            content.own_body.clear();
            content.own_body.extend_from_slice(body);
        } else {
            content.own_body = body.to_vec();
        }
        Ok(())
    }

    /// There must be a message.
    fn pack_batch(
        &mut self,
        messages: &[Message<'_>],
        config: &Config,
        wall: UnixMillis,
        content: &mut Content,
    ) -> Result<Vec<Text>, NotSent> {
        NotSent::unless(messages.iter().all(|message| !message.body.is_empty()), "a body must not be empty")?;
        NotSent::unless(!content.topic.text.starts_with(RETRY_PREFIX), "a batch cannot go to a retry topic")?;
        let waits = waits_for_store(&messages[0]);
        let mut ids = Vec::with_capacity(messages.len());
        let mut body = Vec::new();
        for message in messages {
            let is_held_back =
                message.properties.is_delayed() || message.properties.is_prepared() == Some(true);
            NotSent::unless(!is_held_back, "a delayed or prepared message cannot be in a batch")?;
            NotSent::unless(waits_for_store(message) == waits, "a batch's messages must agree on waiting")?;
            ids.push(self.append(message, wall, &mut body)?);
        }
        TooLong::check("a batch", body.len(), config.max_message_len)?;
        content.own_body = body;
        // The batch gets no id of its own: brokers before 5.5 would store that as the id of each message.
        content.properties = Properties::default();
        content.properties.set_waits_for_store(waits);
        Ok(ids)
    }

    /// Adds a message to the body of a batch, and gives its unique id. After an error the body is as it was.
    pub fn append(
        &mut self,
        message: &Message<'_>,
        wall: UnixMillis,
        body: &mut Vec<u8>,
    ) -> Result<Text, TooLong> {
        let id = identify(&mut self.ids, message, wall, &mut self.scratch);
        check_len(&self.scratch)?;
        Message { flag: message.flag, properties: self.scratch.borrowed(), body: (&*message.body).into() }
            .encode(body)?;
        Ok(id)
    }
}

/// Overwrites `properties` with the message's, and gives its unique id. One is made and added if it has none.
fn identify(
    ids: &mut UniqueIds,
    message: &Message<'_>,
    wall: UnixMillis,
    properties: &mut Properties<'_>,
) -> Text {
    let given = message.properties.as_str();
    let text = properties.text_mut();
    if !suits(text.capacity(), given.len() + ID_ROOM) {
        *text = String::with_capacity(given.len() + ID_ROOM);
    }
    text.clear();
    text.push_str(given);
    if let Some(id) = message.properties.unique_id() {
        return id.into();
    }
    let id = ids.next_str(wall);
    properties.append(UNIQUE_ID, id);
    id.into()
}

fn write_priority(
    priority: u16,
    outgoing: &Outgoing<'_>,
    properties: &mut Properties<'_>,
) -> Result<(), NotSent> {
    let is_ordered = outgoing.is_pinned() || properties.sharding_key().is_some();
    NotSent::unless(
        !is_ordered,
        "a priority chooses the queue, so the message cannot be pinned or have a sharding key",
    )?;
    let is_held_back = properties.is_delayed() || properties.is_prepared() == Some(true);
    NotSent::unless(!is_held_back, "a delayed or prepared message cannot have a priority")?;
    properties.set_priority(priority.into());
    Ok(())
}

/// At most how long a message is in a batch.
pub(super) fn item_len(message: &Message<'_>) -> usize {
    ITEM_HEAD_LEN + message.body.len() + message.properties.as_str().len() + ID_ROOM
}

/// Whether a broker does the same with a message whether it comes alone or in a batch.
pub(super) fn may_share_request(outgoing: &Outgoing<'_>, message: &Message<'_>) -> bool {
    let is_only_seen_alone = |(key, value): (&str, &str)| match key {
        "WAIT" => !value.eq_ignore_ascii_case("true"),
        // A reply needs the property `CLUSTER`, which only a message that comes alone is given.
        "DELAY" | "TRAN_MSG" | "REPLY_TO_CLIENT" | "INNER_MULTI_DISPATCH" => true,
        "__SHARDINGKEY" | "__LITE_TOPIC" | "_SYS_MSG_PRIORITY_" => true,
        _ => key.starts_with("TIMER_"),
    };
    let is_plain = outgoing.kind == Kind::Plain && outgoing.delay.is_none() && outgoing.priority.is_none();
    is_plain
        && !outgoing.is_batch
        && !outgoing.oneway
        && !message.body.is_empty()
        && !outgoing.topic.starts_with(RETRY_PREFIX)
        && !message.properties.iter().any(is_only_seen_alone)
}

/// Whether a used buffer should take so many bytes. In a much larger one they would escape `max_send_bytes`.
fn suits(capacity: usize, len: usize) -> bool {
    (len..=2 * len + 64).contains(&capacity)
}

/// Removes a property that counts retries, and gives its value.
fn take_count(properties: &mut Properties<'_>, key: &str) -> Result<Option<i32>, NotSent> {
    let Some(text) = properties.get(key) else { return Ok(None) };
    let rule = "RECONSUME_TIME and MAX_RECONSUME_TIMES must be integers of 32 bits";
    let count = text.parse().map_err(|_| NotSent::BadMessage { rule })?;
    properties.remove(key);
    Ok(Some(count))
}

fn check_len(properties: &Properties<'_>) -> Result<(), TooLong> {
    TooLong::check("a list of properties", properties.as_str().len(), MAX_PROPERTIES_LEN)
}

fn waits_for_store(message: &Message<'_>) -> bool {
    message.properties.waits_for_store().unwrap_or(true)
}

fn check_topic(topic: &str) -> Result<(), NotSent> {
    const BROKERS_OWN: [&str; 6] = [
        "SCHEDULE_TOPIC_XXXX",
        "RMQ_SYS_TRANS_HALF_TOPIC",
        "RMQ_SYS_TRANS_OP_HALF_TOPIC",
        "TRANS_CHECK_MAX_TIME_TOPIC",
        "SELF_TEST_TOPIC",
        "OFFSET_MOVED_EVENT",
    ];
    let rule = if !(1..=127).contains(&topic.len()) {
        "must have 1 to 127 characters"
    } else if !has_legal_characters(topic) {
        "may have only ASCII letters, digits and % | _ -"
    } else if BROKERS_OWN.contains(&topic) {
        "is the broker's own"
    } else {
        return Ok(());
    };
    Err(NotSent::BadTopic { topic: excerpt(topic), rule })
}
