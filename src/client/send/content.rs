//! Making a send ready: its checks, ids and compression.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::{Config, NotSent, Outgoing};
use crate::basics::{Text, UnixMillis, excerpt};
use crate::message::{
    MAX_PROPERTIES_LEN, Message, Properties, SysFlags, TooLong, Transaction, UNIQUE_ID, UniqueIds,
};

use crate::protocol::names::{RETRY_PREFIX, has_legal_characters};

/// A send as it goes to any broker.
pub(super) struct Content {
    pub group: Text,
    pub topic: Text,
    pub default_queues: i32,
    pub born_at: UnixMillis,
    pub flag: i32,
    pub sys_flags: SysFlags,
    pub properties: Properties<'static>,
    pub reconsume_times: i32,
    pub max_reconsume_times: Option<i32>,
    pub body: Vec<u8>,
    pub is_batch: bool,
}

impl Content {
    /// Gives the content, and the unique id of each message in it.
    pub fn new(
        outgoing: &Outgoing<'_>,
        config: &Config,
        ids: &mut UniqueIds,
        wall: UnixMillis,
    ) -> Result<(Self, Vec<Text>), NotSent> {
        let &Outgoing { topic, messages, is_batch, queue, .. } = outgoing;
        check_topic(topic)?;
        NotSent::unless(outgoing.group != Some(""), "a group must not be empty")?;
        NotSent::unless(queue.is_none_or(|queue| queue.topic == topic), "the queue is of another topic")?;
        NotSent::unless(!messages.is_empty(), "a batch must not be empty")?;
        NotSent::unless(messages.iter().all(|message| !message.body.is_empty()), "a body must not be empty")?;
        let mut content = Self {
            group: outgoing.group.map_or_else(|| config.producer_group.clone(), Text::from),
            topic: topic.into(),
            default_queues: config.default_queues,
            born_at: wall,
            flag: 0,
            sys_flags: SysFlags::default(),
            properties: Properties::default(),
            reconsume_times: 0,
            max_reconsume_times: None,
            body: Vec::new(),
            is_batch,
        };
        let mut unique_ids = Vec::with_capacity(messages.len());
        for message in messages {
            let (properties, id) = identify(message, ids, wall);
            unique_ids.push(id);
            if is_batch {
                content.add_to_batch(message, properties, &messages[0])?;
            } else {
                content.fill(message, properties, config)?;
            }
        }
        if is_batch {
            TooLong::check("a batch", content.body.len(), config.max_message_len)?;
            // The batch gets no id of its own: brokers before 5.5 would store that as the id of each message.
            content.properties.set_waits_for_store(waits_for_store(&messages[0]));
        }
        Ok((content, unique_ids))
    }

    /// About the size of its frame.
    pub fn size(&self) -> usize {
        self.body.len() + self.properties.as_str().len() + 400
    }

    fn fill(
        &mut self,
        message: &Message<'_>,
        mut properties: Properties<'static>,
        config: &Config,
    ) -> Result<(), NotSent> {
        TooLong::check("a body", message.body.len(), config.max_message_len)?;
        if properties.is_prepared() == Some(true) {
            // A broker would store and commit it, and never deliver it.
            NotSent::unless(!is_delayed(&properties), "a prepared message cannot be delayed")?;
            // A broker needs the group to end the transaction, and to ask about it.
            if properties.producer_group().is_none() {
                properties.set_producer_group(&self.group).map_err(|_| NotSent::BadMessage {
                    rule: "the group of a prepared message must not hold a separator",
                })?;
            }
            self.sys_flags = self.sys_flags.with_transaction(Some(Transaction::Prepared));
        }
        if self.topic.starts_with(RETRY_PREFIX) {
            // A broker looks only at the header to tell a retry from a dead letter.
            self.reconsume_times = take_count(&mut properties, "RECONSUME_TIME")?.unwrap_or(0);
            self.max_reconsume_times = take_count(&mut properties, "MAX_RECONSUME_TIMES")?;
        }
        check_len(&properties)?;
        self.properties = properties;
        self.flag = message.flag;

        if message.body.len() >= config.compress_from
            && let Some(codec) = config.compression
            && let Ok(packed) = codec.compress(&message.body)
            && packed.len() < message.body.len()
        {
            self.sys_flags = self.sys_flags.with_compression(Some(codec));
            self.body = packed;
        } else {
            self.body = message.body.to_vec();
        }
        Ok(())
    }

    fn add_to_batch(
        &mut self,
        message: &Message<'_>,
        properties: Properties<'_>,
        first: &Message<'_>,
    ) -> Result<(), NotSent> {
        NotSent::unless(!self.topic.starts_with(RETRY_PREFIX), "a batch cannot go to a retry topic")?;
        let is_held_back = is_delayed(&properties) || properties.is_prepared() == Some(true);
        NotSent::unless(!is_held_back, "a delayed or prepared message cannot be in a batch")?;
        let agrees = waits_for_store(message) == waits_for_store(first);
        NotSent::unless(agrees, "a batch's messages must agree on waiting")?;
        check_len(&properties)?;
        let item = Message { flag: message.flag, properties, body: (&*message.body).into() };
        Ok(item.encode(&mut self.body)?)
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Content")
            .field("topic", &self.topic)
            .field("body_len", &self.body.len())
            .finish_non_exhaustive()
    }
}

/// The message's properties with a unique id, which is made if it has none.
fn identify(message: &Message<'_>, ids: &mut UniqueIds, wall: UnixMillis) -> (Properties<'static>, Text) {
    let mut text = String::with_capacity(message.properties.as_str().len() + 80);
    text.push_str(message.properties.as_str());
    let mut properties = Properties::from_wire(text);
    if let Some(id) = message.properties.unique_id() {
        return (properties, id.into());
    }
    let id = Text::from(ids.next(wall));
    properties.append(UNIQUE_ID, &id);
    (properties, id)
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

/// By a delay level, or by one of the three properties of a timer.
fn is_delayed(properties: &Properties<'_>) -> bool {
    properties.delay_level() > Some(0) || properties.iter().any(|(key, _)| key.starts_with("TIMER_DEL"))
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
