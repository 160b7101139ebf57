//! What is to be sent, and making it ready.

use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use super::{Config, NotSent};
use crate::machine::UnixMillis;
use crate::message::{
    MAX_PROPERTIES_LEN, Message, Properties, SysFlags, TooLong, Transaction, UNIQUE_ID, UniqueIds,
};
use crate::protocol::MessageQueue;
use crate::route::JavaHash;
use crate::text::{Text, excerpt};

/// One message or a batch, with where and how to send it. By default it goes to the topic's queues in turn.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Outgoing<'a> {
    pub(super) topic: &'a str,
    messages: &'a [Message<'a>],
    is_batch: bool,
    pub(super) key: Option<JavaHash>,
    pub(super) queue: Option<&'a MessageQueue>,
    pub(super) oneway: bool,
    pub(super) timeout: Option<Duration>,
}

impl<'a> Outgoing<'a> {
    /// One message.
    pub fn message(topic: &'a str, message: &'a Message<'a>) -> Self {
        Self { is_batch: false, ..Self::batch(topic, core::slice::from_ref(message)) }
    }

    /// Messages that go to one queue in one request. They are not compressed, and none may be delayed.
    pub fn batch(topic: &'a str, messages: &'a [Message<'a>]) -> Self {
        Self { topic, messages, is_batch: true, key: None, queue: None, oneway: false, timeout: None }
    }

    /// Pins it to the queue that Java's `SelectMessageQueueByHash` picks for this key. It is tried once.
    #[doc(alias = "MessageQueueSelector")]
    pub fn by_key(self, key: impl Into<JavaHash>) -> Self {
        Self { key: Some(key.into()), queue: None, ..self }
    }

    /// Pins it to one of the topic's queues. It is tried once.
    pub fn to_queue(self, queue: &'a MessageQueue) -> Self {
        Self { queue: Some(queue), key: None, ..self }
    }

    /// Asks for no reply: the send ends when it has been written to a socket.
    pub fn oneway(self) -> Self {
        Self { oneway: true, ..self }
    }

    /// Sets the time for the route and all tries together.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Checks it, gives it ids, and compresses it.
    pub(super) fn prepare(
        &self,
        config: &Config,
        ids: &mut UniqueIds,
        wall: UnixMillis,
    ) -> Result<Content, NotSent> {
        check_topic(self.topic)?;
        NotSent::unless(
            self.queue.is_none_or(|queue| queue.topic == self.topic),
            "the queue is of another topic",
        )?;
        NotSent::unless(!self.messages.is_empty(), "a batch must not be empty")?;
        NotSent::unless(
            self.messages.iter().all(|message| !message.body.is_empty()),
            "a body must not be empty",
        )?;
        let mut content = Content {
            group: config.producer_group.clone(),
            topic: self.topic.into(),
            default_queues: config.default_queues,
            born_at: wall,
            flag: 0,
            sys_flags: SysFlags::default(),
            properties: Properties::default(),
            body: Vec::new(),
            is_batch: self.is_batch,
            unique_ids: Vec::with_capacity(self.messages.len()),
        };
        match self.messages {
            [message] if !self.is_batch => content.fill(message, config, ids)?,
            messages => content.fill_batch(messages, config, ids)?,
        }
        Ok(content)
    }
}

/// A send as it goes to any broker.
#[derive(Debug)]
pub(super) struct Content {
    pub group: Text,
    pub topic: Text,
    pub default_queues: i32,
    pub born_at: UnixMillis,
    pub flag: i32,
    pub sys_flags: SysFlags,
    pub properties: Properties<'static>,
    pub body: Vec<u8>,
    pub is_batch: bool,
    pub unique_ids: Vec<Text>,
}

impl Content {
    fn fill(&mut self, message: &Message<'_>, config: &Config, ids: &mut UniqueIds) -> Result<(), NotSent> {
        TooLong::check("a body", message.body.len(), config.max_message_len)?;
        (self.flag, self.properties) = (message.flag, self.identify(message, ids)?);
        if message.properties.is_prepared() == Some(true) {
            self.sys_flags = self.sys_flags.with_transaction(Some(Transaction::Prepared));
        }
        let codec = config.compression.filter(|_| message.body.len() >= config.compress_from);
        let packed = codec.and_then(|codec| codec.compress(&message.body).ok());
        self.body = match packed.filter(|packed| packed.len() < message.body.len()) {
            Some(packed) => {
                self.sys_flags = self.sys_flags.with_compression(codec);
                packed
            }
            None => message.body.to_vec(),
        };
        Ok(())
    }

    fn fill_batch(
        &mut self,
        messages: &[Message<'_>],
        config: &Config,
        ids: &mut UniqueIds,
    ) -> Result<(), NotSent> {
        NotSent::unless(!self.topic.starts_with("%RETRY%"), "a batch cannot go to a retry topic")?;
        let waits = |message: &Message<'_>| message.properties.waits_for_store().unwrap_or(true);
        for message in messages {
            NotSent::unless(
                !is_held_back(&message.properties),
                "a delayed or prepared message cannot be in a batch",
            )?;
            NotSent::unless(
                waits(message) == waits(&messages[0]),
                "a batch's messages must agree on waiting",
            )?;
            let properties = self.identify(message, ids)?;
            Message { flag: message.flag, properties, body: (&*message.body).into() }
                .encode(&mut self.body)?;
        }
        TooLong::check("a batch", self.body.len(), config.max_message_len)?;
        self.properties.set_waits_for_store(messages.iter().all(waits));
        self.properties.set_plain(UNIQUE_ID, &ids.next(self.born_at));
        Ok(())
    }

    /// The message's properties, with a unique id if it has none.
    fn identify(
        &mut self,
        message: &Message<'_>,
        ids: &mut UniqueIds,
    ) -> Result<Properties<'static>, TooLong> {
        let mut text = String::with_capacity(message.properties.as_str().len() + 80);
        text.push_str(message.properties.as_str());
        let mut properties = Properties::from_wire(text);
        let id = message.properties.unique_id().map_or_else(|| ids.next(self.born_at).into(), Text::from);
        if message.properties.unique_id().is_none() {
            properties.set_plain(UNIQUE_ID, &id);
        }
        self.unique_ids.push(id);
        TooLong::check("a list of properties", properties.as_str().len(), MAX_PROPERTIES_LEN)
            .map(|()| properties)
    }
}

fn is_held_back(properties: &Properties<'_>) -> bool {
    let is_timed = properties.iter().any(|(key, _)| key.starts_with("TIMER_DEL"));
    is_timed || properties.delay_level() > Some(0) || properties.is_prepared() == Some(true)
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
    } else if !topic
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'%' | b'|' | b'_' | b'-'))
    {
        "may have only ASCII letters, digits and % | _ -"
    } else if BROKERS_OWN.contains(&topic) {
        "is the broker's own"
    } else {
        return Ok(());
    };
    Err(NotSent::BadTopic { topic: excerpt(topic), rule })
}
