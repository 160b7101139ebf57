//! What is to be sent.

use core::time::Duration;

use bytes::Bytes;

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
    /// One that meets an outage waits, and later ones for its queue wait behind it.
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

    /// Sets the time for the route and all tries together.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }
}
