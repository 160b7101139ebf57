//! The receipt for a borrowed message.

use alloc::format;

use super::error::PopTextError;
use super::retry::Retry;
use crate::basics::UnixMillis;
use crate::protocol::table::wire_texts;

/// The revive queue id that marks an ordered pop.
pub const ORDERED_REVIVE_QUEUE: i32 = 999;

wire_texts! {
    /// What a consumer shows to acknowledge a message. Java also keeps it in the message's property `POP_CK`.
    ///
    /// Changing the message's invisible time ends a handle.
    /// [`ChangeInvisibleTimeReplyHeader::handle`](super::ChangeInvisibleTimeReplyHeader::handle) makes the next.
    ///
    /// ```
    /// use rocketmq_wire::protocol::pop::PopHandle;
    ///
    /// let handle = PopHandle::from_wire("4 1700000000000 60000 3 0 broker-a 1 5");
    /// let parts = handle.parse()?;
    /// assert_eq!(parts.broker_name, "broker-a");
    /// assert_eq!(parts.queue_id, 1);
    /// assert_eq!(parts.offset, Some(5));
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
    /// The queue in which the broker has recorded the loan, or [`ORDERED_REVIVE_QUEUE`].
    pub revive_queue_id: i32,
    /// Which topic holds the message.
    pub retry: Retry,
    /// The group of brokers that has lent it.
    pub broker_name: &'a str,
    /// The id of the message's queue on those brokers.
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
