//! A message on its way to the application, and the token that settles it.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::sync::Arc;
use core::fmt;
use core::ops::Range;

use bytes::Bytes;

use super::error::DecodeError;
use crate::basics::Text;
use crate::machine::Time;
use crate::message::{Properties, StoredMessage};
use crate::protocol::MessageQueue;
use crate::protocol::names::without_namespace;

/// One joining of a group. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct MemberId(pub u32);

/// One tenure of a queue within a membership. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct QueueId(pub u64);

/// Numbers the messages of a tenure in the order in which they came. A message that is fetched again gets a new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Serial(pub u64);

/// The right to settle one delivery, once. It can be kept without the message, and sent to another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token {
    pub(super) member: MemberId,
    /// `None` for a message that a broker has asked to be consumed directly.
    pub(super) queue: Option<QueueId>,
    pub(super) serial: Serial,
    /// Tells the deliveries of one message apart.
    pub(super) round: u32,
}

/// Where deliveries come from.
#[derive(Debug)]
pub(super) struct Source {
    /// As it was joined.
    pub group: Text,
    pub queue: MessageQueue,
    /// Of version 1, or empty.
    pub namespace: Text,
    /// Whether this is the group's own retry topic, whose messages show the topic that they came from.
    pub is_retry: bool,
}

/// The bytes of one stored message, in the frame that brought them.
#[derive(Clone)]
pub(super) struct Record {
    pub bytes: Bytes,
    pub form: Form,
    /// In the queue as it was assigned, which for a static topic is not what the bytes say.
    pub offset: i64,
    /// How often a broker has handed it out before.
    pub retries: u32,
    /// Whether a broker finds just this message by its place in the log. It does not if that holds a whole batch.
    pub is_whole: bool,
}

#[derive(Clone)]
pub(super) enum Form {
    /// The body is these bytes of the record.
    Plain(Range<u32>),
    /// It is inflated only when it is taken, so that buffers stay small.
    Compressed,
    Broken(Box<DecodeError>),
}

impl Record {
    /// `message` must have been read from `bytes`.
    pub fn new(bytes: Bytes, message: &StoredMessage<'_>, offset: i64) -> Self {
        let form = match message.sys_flags.compression() {
            Ok(None) => {
                let start = message.body.as_ptr().addr() - bytes.as_ptr().addr();
                Form::Plain(start as u32..(start + message.body.len()) as u32)
            }
            Ok(Some(_)) | Err(_) => Form::Compressed,
        };
        let retries = message.reconsume_times.try_into().unwrap_or(0);
        Self { bytes, form, offset, retries, is_whole: true }
    }

    pub fn broken(bytes: Bytes, error: impl Into<DecodeError>, offset: i64) -> Self {
        Self { bytes, form: Form::Broken(Box::new(error.into())), offset, retries: 0, is_whole: false }
    }

    pub fn is_sound(&self) -> bool {
        !matches!(self.form, Form::Broken(_))
    }

    pub fn read(&self) -> Option<StoredMessage<'_>> {
        StoredMessage::read_all(&self.bytes).next()?.ok()
    }

    /// The body as its producer gave it.
    pub fn open(&self) -> Result<Body, DecodeError> {
        match &self.form {
            Form::Plain(range) => Ok(Body::InRecord(range.clone())),
            Form::Broken(error) => Err((**error).clone()),
            Form::Compressed => {
                let message = read_again(&self.bytes);
                Ok(Body::Inflated(message.plain_body()?.into_owned().into()))
            }
        }
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("offset", &self.offset)
            .field("len", &self.bytes.len())
            .finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub(super) enum Body {
    InRecord(Range<u32>),
    Inflated(Bytes),
}

/// Reads a record that has been read or written before.
pub(super) fn read_again(record: &[u8]) -> StoredMessage<'_> {
    match StoredMessage::read_all(record).next() {
        Some(Ok(message)) => message,
        _ => {
            debug_assert!(false, "a record that does not parse is `Form::Broken`");
            StoredMessage::new("")
        }
    }
}

/// One attempt to have the application consume a message. Settle it by its [`token`](Self::token).
///
/// It shares the bytes of the reply that brought it, and keeps all of them alive. Only a body that was compressed, and
/// a message that was stored inside a batch, are copies.
#[doc(alias = "MessageExt")]
#[derive(Clone)]
#[must_use = "a delivery that is not settled comes again only after its deadline"]
pub struct Delivery {
    pub(super) token: Token,
    pub(super) source: Arc<Source>,
    pub(super) record: Bytes,
    pub(super) body: Body,
    pub(super) offset: i64,
    pub(super) attempt: u32,
    pub(super) deadline: Time,
}

impl Delivery {
    /// What [`acknowledge`](super::Consumer::acknowledge) and its like take.
    pub fn token(&self) -> Token {
        self.token
    }

    /// The name that its group was joined under.
    pub fn group(&self) -> &str {
        &self.source.group
    }

    /// The topic that it was sent to, without the namespace. A retry shows that too, and not its retry topic.
    pub fn topic(&self) -> Text {
        let Source { queue, namespace, is_retry, .. } = &*self.source;
        if *is_retry && let Some(first) = self.properties().retry_topic() {
            return without_namespace(namespace, first).into();
        }
        without_namespace(namespace, &queue.topic).into()
    }

    /// The queue that it was read from, by the names that brokers know. For a retry that is in the retry topic.
    pub fn queue(&self) -> MessageQueue {
        let mut queue = self.source.queue.clone();
        if queue.queue_id < 0 {
            queue.queue_id = read_again(&self.record).queue_id;
        }
        queue
    }

    /// Its place in that queue.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// Counts from 1. Repeats after a crash or a rebalance are not counted, unless the message is popped.
    #[doc(alias = "reconsumeTimes")]
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// When it counts as failed, unless it has been settled or [extended](super::Consumer::extend).
    pub fn deadline(&self) -> Time {
        self.deadline
    }

    /// The body as its producer gave it, inflated if need be.
    pub fn body(&self) -> &[u8] {
        match &self.body {
            Body::InRecord(range) => &self.record[range.start as usize..range.end as usize],
            Body::Inflated(body) => body,
        }
    }

    /// The same, to keep or to pass on without a copy.
    pub fn body_bytes(&self) -> Bytes {
        match &self.body {
            Body::InRecord(range) => self.record.slice(range.start as usize..range.end as usize),
            Body::Inflated(body) => body.clone(),
        }
    }

    /// Its tag, keys and unique id, and the application's own properties.
    pub fn properties(&self) -> Properties<'_> {
        read_again(&self.record).properties
    }

    /// All that the broker has stored, such as times and hosts. Its topic, queue id, offset and body are those above.
    pub fn message(&self) -> StoredMessage<'_> {
        let mut message = read_again(&self.record);
        message.topic = Cow::Owned(self.topic().into());
        message.queue_id = self.queue().queue_id;
        message.queue_offset = self.offset;
        if let Body::Inflated(body) = &self.body {
            message.sys_flags = message.sys_flags.with_compression(None);
            message.set_stored_body(&body[..]);
        }
        message
    }
}

/// Shows only the length of the body.
impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("group", &self.source.group)
            .field("queue", &self.source.queue)
            .field("offset", &self.offset)
            .field("attempt", &self.attempt)
            .field("body_len", &self.body().len())
            .finish_non_exhaustive()
    }
}
