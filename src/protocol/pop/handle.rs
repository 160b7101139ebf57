//! The receipt for a borrowed message.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{
    ChangeInvisibleTimeHeader, ChangeInvisibleTimeReplyHeader, PopReplyHeader, PopTextError, PoppedQueue,
};
use crate::basics::{Text, UnixMillis, named};
use crate::message::StoredMessage;
use crate::protocol::table::wire_texts;

/// The revive queue id that marks an ordered pop.
pub const ORDERED_REVIVE_QUEUE: i32 = 999;

named! {
    /// Whether a popped message came from the topic that was asked for, or from the group's retry topic for it.
    Retry(i32) {
        /// From the topic itself.
        NONE = 0,
        /// From `%RETRY%group_topic`.
        V1 = 1,
        /// From `%RETRY%group+topic`.
        V2 = 2,
    }
}

impl Retry {
    /// The topic that holds the message, unless this is an unknown kind.
    #[doc(alias = "getRealTopic")]
    pub fn topic(self, topic: &str, group: &str) -> Option<Text> {
        match self {
            Self::NONE => Some(topic.into()),
            Self::V1 => Some(format!("%RETRY%{group}_{topic}").into()),
            Self::V2 => Some(format!("%RETRY%{group}+{topic}").into()),
            _ => None,
        }
    }

    fn of(topic: &str) -> Self {
        match topic.strip_prefix("%RETRY%") {
            None => Self::NONE,
            Some(rest) if rest.contains('+') => Self::V2,
            Some(_) => Self::V1,
        }
    }
}

wire_texts! {
    /// What a consumer shows to acknowledge a message. Java also keeps it in the message's property `POP_CK`.
    ///
    /// Changing the message's invisible time ends a handle. [`ChangeInvisibleTimeReplyHeader::handle`] makes the next.
    ///
    /// ```
    /// use rocketmq_wire::protocol::pop::PopHandle;
    ///
    /// let handle = PopHandle::from_wire("4 1700000000000 60000 3 0 broker-a 1 5");
    /// let parts = handle.parse()?;
    /// assert_eq!((parts.broker_name, parts.queue_id, parts.offset), ("broker-a", 1, Some(5)));
    /// assert_eq!(PopHandle::new(&parts)?, handle);
    /// # Ok::<(), rocketmq_wire::protocol::pop::PopTextError>(())
    /// ```
    #[doc(alias = "extraInfo", alias = "ExtraInfoUtil", alias = "ReceiptHandle")]
    PopHandle;
}

/// What a [`PopHandle`] says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HandleParts<'a> {
    /// Where the loan starts in the queue: where the pop did, or at the message itself once it is renewed.
    pub start_offset: i64,
    /// When the broker lent the message.
    pub popped_at: UnixMillis,
    /// How long from then it stays hidden.
    pub invisible_millis: i64,
    /// The queue in which the broker has noted the loan, or [`ORDERED_REVIVE_QUEUE`].
    pub revive_queue_id: i32,
    /// Which topic holds the message.
    pub retry: Retry,
    /// The group of brokers that has lent it.
    pub broker_name: &'a str,
    /// Its queue.
    pub queue_id: i32,
    /// Its position there. A handle for a whole pop has none.
    pub offset: Option<i64>,
}

impl<'a> HandleParts<'a> {
    /// Whether the message is from an ordered pop.
    pub fn is_ordered(&self) -> bool {
        self.revive_queue_id == ORDERED_REVIVE_QUEUE
    }

    fn read(text: &'a str) -> Option<Self> {
        let mut words = text.trim_end_matches(' ').split(' ');
        Some(Self {
            start_offset: words.next()?.parse().ok()?,
            popped_at: UnixMillis(words.next()?.parse().ok()?),
            invisible_millis: words.next()?.parse().ok()?,
            revive_queue_id: words.next()?.parse().ok()?,
            retry: Retry(words.next()?.parse().ok()?),
            broker_name: words.next()?,
            queue_id: words.next()?.parse().ok()?,
            offset: words.next().map(str::parse).transpose().ok()?,
        })
    }
}

impl PopHandle<'_> {
    /// Writes a handle.
    ///
    /// # Errors
    ///
    /// If the broker name has a space in it.
    #[doc(alias = "buildExtraInfo")]
    pub fn new(parts: &HandleParts<'_>) -> Result<Self, PopTextError> {
        let HandleParts {
            start_offset, invisible_millis, revive_queue_id, retry, broker_name, queue_id, ..
        } = parts;
        if broker_name.contains(' ') {
            return Err(PopTextError::new(broker_name, "a broker name without spaces"));
        }
        let loan = format!("{start_offset} {} {invisible_millis} {revive_queue_id}", parts.popped_at.0);
        Ok(Self::from_wire(match parts.offset {
            Some(offset) => format!("{loan} {retry} {broker_name} {queue_id} {offset}"),
            None => format!("{loan} {retry} {broker_name} {queue_id}"),
        }))
    }

    /// Takes it apart. As in Java, parts after the eighth are passed over.
    ///
    /// # Errors
    ///
    /// If it has fewer than seven parts, or a number is bad.
    pub fn parse(&self) -> Result<HandleParts<'_>, PopTextError> {
        HandleParts::read(&self.0).ok_or_else(|| PopTextError::new(&self.0, "a POP handle"))
    }
}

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
        let mut starts =
            self.start_offsets.as_ref().map_or(Ok(BTreeMap::new()), |offsets| offsets.parse())?;
        let &Self { popped_at, invisible_millis, revive_queue_id, .. } = self;
        let handle = |message: &StoredMessage<'_>| {
            // A broker that gives a retried message its first topic back must also give it its handle.
            if let Some(given) = message.properties.pop_handle().filter(|_| self.start_offsets.is_some()) {
                return Ok(PopHandle::from_wire(String::from(given)));
            }
            let (retry, queue_id, offset) =
                (Retry::of(&message.topic), message.queue_id, message.queue_offset);
            PopHandle::new(&HandleParts {
                start_offset: *starts.entry(PoppedQueue { retry, queue_id }).or_insert(offset),
                popped_at,
                invisible_millis,
                revive_queue_id,
                retry,
                broker_name,
                queue_id,
                offset: Some(offset),
            })
        };
        messages.iter().map(handle).collect()
    }
}

impl ChangeInvisibleTimeReplyHeader {
    /// The handle that takes the place of the one in `request`, which this reply answers.
    ///
    /// The broker has noted a new loan that starts at the message. It would accept an ack that kept the old start,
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
