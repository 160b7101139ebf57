//! What is to be sent.

use core::time::Duration;

use bytes::Bytes;

use super::{Delay, NotSent};
use crate::message::Message;
use crate::protocol::MessageQueue;
use crate::route::JavaHash;

/// One message or a batch, with where and how to send it. By default it goes to the topic's queues in turn.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Outgoing<'a> {
    pub(crate) topic: &'a str,
    pub(crate) messages: &'a [Message<'a>],
    pub(crate) body: Option<&'a Bytes>,
    pub(crate) is_batch: bool,
    pub(crate) key: Option<JavaHash>,
    pub(crate) queue: Option<&'a MessageQueue>,
    pub(crate) group: Option<&'a str>,
    pub(crate) oneway: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) delay: Option<Delay>,
    pub(crate) priority: Option<u16>,
    pub(crate) kind: Kind,
}

/// Which of a client's methods has made a send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Plain,
    /// The half message of a transaction.
    Half,
    /// A message that wants a reply.
    Ask,
    Reply,
}

impl<'a> Outgoing<'a> {
    /// One message.
    pub fn message(topic: &'a str, message: &'a Message<'a>) -> Self {
        Self { is_batch: false, ..Self::batch(topic, core::slice::from_ref(message)) }
    }

    /// Messages that go to one queue in one request. They are not compressed, and none may be delayed.
    pub fn batch(topic: &'a str, messages: &'a [Message<'a>]) -> Self {
        Self {
            topic,
            messages,
            body: None,
            is_batch: true,
            key: None,
            queue: None,
            group: None,
            oneway: false,
            timeout: None,
            delay: None,
            priority: None,
            kind: Kind::Plain,
        }
    }

    /// Sends these bytes in place of the message's own body, and shares them: they are first copied into the request.
    /// A batch is refused with this.
    ///
    /// They are let go when the send ends, or at once if they are compressed. Until then a slice keeps all of its buffer
    /// alive, while `max_send_bytes` counts only the slice.
    ///
    /// ```
    /// # use rocketmq_wire::{bytes::Bytes, client::send::Outgoing, message::Message};
    /// let body = Bytes::from(vec![7; 1024]);
    /// let tagged = Message::new(b"").with_tags("paid")?;
    /// let outgoing = Outgoing::message("orders", &tagged).shared_body(&body);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shared_body(self, body: &'a Bytes) -> Self {
        Self { body: Some(body), ..self }
    }

    /// Pins it to the queue that Java's `SelectMessageQueueByHash` picks for this key.
    ///
    /// A pinned send is not retried once a broker may have stored it, since a copy could land behind later messages.
    /// One that meets an outage waits, and later ones for its queue wait behind it. To have several open for one
    /// key, set [`strict_order`](super::Config::strict_order()).
    #[doc(alias = "MessageQueueSelector")]
    pub fn by_key(self, key: impl Into<JavaHash>) -> Self {
        Self { key: Some(key.into()), queue: None, ..self }
    }

    /// Pins it to one of the topic's queues, as [`by_key`](Self::by_key) does.
    pub fn to_queue(self, queue: &'a MessageQueue) -> Self {
        Self { queue: Some(queue), key: None, ..self }
    }

    /// Sends it in another group of producers than the one in the [settings](super::Config::producer_group).
    pub fn group(self, group: &'a str) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Asks for no reply: the send ends when it has been written to a socket.
    pub fn oneway(self) -> Self {
        Self { oneway: true, ..self }
    }

    /// Has the broker keep it back from consumers for a while. That is refused for a batch, in a transaction, and if the
    /// message's properties delay it already.
    pub fn delay(self, delay: Delay) -> Self {
        Self { delay: Some(delay), ..self }
    }

    /// Has it popped before messages with a lower number. From 5.4.0: earlier brokers ignore it.
    ///
    /// The broker stores it in the queue with that id, or in the last. So it is refused for a send that is pinned, and
    /// also for a batch, with a delay or in a transaction, where a broker would ignore it.
    pub fn priority(self, priority: u16) -> Self {
        Self { priority: Some(priority), ..self }
    }

    /// Its message, for a kind of send that must be of one and must be answered.
    pub(crate) fn only_message(&self, rule: &'static str) -> Result<Message<'a>, NotSent> {
        match self.messages {
            [message] if !self.is_batch && !self.oneway => Ok(message.borrowed()),
            _ => Err(NotSent::BadMessage { rule }),
        }
    }

    pub(crate) fn is_pinned(&self) -> bool {
        self.key.is_some() || self.queue.is_some()
    }

    /// Sets the time for the route and all tries together.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}
