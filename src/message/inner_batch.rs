//! The messages in a stored record, which are several if the broker has stored a batch whole.

use alloc::borrow::Cow;
use core::mem;

use super::{Message, Messages, RecordError, StoredMessage, SysFlags};
use crate::compress::{CompressError, MAX_INFLATED_LEN};

const BATCH_FLAGS: SysFlags = SysFlags(SysFlags::NEED_UNWRAP.0 | SysFlags::INNER_BATCH.0);

impl<'a> StoredMessage<'a> {
    /// Whether the body is a whole [`Batch`](super::Batch), as in topics whose queue type is `BatchCQ`.
    #[inline]
    pub fn is_inner_batch(&self) -> bool {
        self.sys_flags.contains(BATCH_FLAGS)
    }

    /// The messages that a consumer is to see: those of an [inner batch](Self::is_inner_batch), or else this one.
    ///
    /// Each message of a batch has its own queue offset, flag, properties (and so its own tags and unique id) and
    /// plain body. It shares the rest with the record, the offset id too. The broker's checksum is the record's, so
    /// ask [`is_intact`](Self::is_intact) before this.
    ///
    /// Nothing is allocated or copied, unless the record is a batch whose body is compressed or owned. A pull from
    /// the middle of a batch brings all of it, so the first offsets may lie before the one that was asked for.
    ///
    /// ```
    /// use rocketmq_wire::message::{Batch, Message, StoredMessage, SysFlags};
    ///
    /// let batch = Batch::new(&[Message::new(b"one"), Message::new(b"two")])?;
    /// let mut record = StoredMessage::new("orders");
    /// record.queue_offset = 40;
    /// record.sys_flags = SysFlags::NEED_UNWRAP | SysFlags::INNER_BATCH;
    /// record.set_stored_body(batch.as_ref());
    ///
    /// let messages: Vec<_> = record.into_messages().collect::<Result<_, _>>()?;
    /// assert_eq!(messages[1].queue_offset, 41);
    /// assert_eq!(*messages[1].body, *b"two");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "decodeMessage", alias = "processPullResult", alias = "BatchCQ")]
    #[inline]
    pub fn into_messages(self) -> InnerMessages<'a> {
        self.into_messages_within(MAX_INFLATED_LEN)
    }

    /// Like [`into_messages`](Self::into_messages), with another limit on inflating a batch.
    #[inline]
    pub fn into_messages_within(self, limit: usize) -> InnerMessages<'a> {
        if !self.is_inner_batch() {
            return InnerMessages(State::Single(self));
        }
        match Items::new(self, limit) {
            Ok(items) => InnerMessages(State::Batch(items)),
            Err(error) => InnerMessages(State::Damaged(error)),
        }
    }
}

/// The messages of one record: see [`StoredMessage::into_messages`].
///
/// A bad item of a batch gives an error and keeps its offset, and the next follows, as in [`Messages`].
#[derive(Clone, Debug)]
pub struct InnerMessages<'a>(State<'a>);

#[derive(Clone, Debug)]
enum State<'a> {
    /// A record that is no batch. It is given once, and then the state is `Done`.
    Single(StoredMessage<'a>),
    /// A batch. It stays in this state, and knows its own end.
    Batch(Items<'a>),
    /// A batch that does not inflate. The error is given once, and then the state is `Done`.
    Damaged(CompressError),
    Done,
}

impl<'a> Iterator for InnerMessages<'a> {
    type Item = Result<StoredMessage<'a>, InnerBatchError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if let State::Batch(items) = &mut self.0 {
            return items.next();
        }
        match mem::replace(&mut self.0, State::Done) {
            State::Single(message) => Some(Ok(message)),
            State::Damaged(error) => Some(Err(InnerBatchError::Compressed(error))),
            State::Batch(_) | State::Done => None,
        }
    }
}

#[derive(Clone, Debug)]
struct Items<'a> {
    /// The record with its body inflated, with the flags of its messages, and with the next one's queue offset.
    record: StoredMessage<'a>,
    /// Where in the body the next item starts.
    at: usize,
}

impl<'a> Items<'a> {
    fn new(mut record: StoredMessage<'a>, limit: usize) -> Result<Self, CompressError> {
        if let Some(codec) = record.sys_flags.compression()? {
            record.body = codec.decompress(&record.body, limit)?.into();
        }
        record.sys_flags = record.sys_flags.without(BATCH_FLAGS).with_compression(None);
        Ok(Self { record, at: 0 })
    }

    fn next(&mut self) -> Option<Result<StoredMessage<'a>, InnerBatchError>> {
        let item = match &self.record.body {
            Cow::Borrowed(body) => next_item(body, &mut self.at)?,
            Cow::Owned(body) => next_item(body, &mut self.at)?.map(Message::into_owned),
        };
        let message = item.map(|item| self.stored(item)).map_err(InnerBatchError::Item);
        self.record.queue_offset = self.record.queue_offset.wrapping_add(1);
        Some(message)
    }

    fn stored(&self, item: Message<'a>) -> StoredMessage<'a> {
        let mut message = StoredMessage {
            topic: self.record.topic.clone(),
            flag: item.flag,
            properties: item.properties,
            body: Cow::default(),
            ..self.record
        };
        message.set_stored_body(item.body);
        message
    }
}

/// Reads the item at `at`, and moves that past it.
fn next_item<'a>(body: &'a [u8], at: &mut usize) -> Option<Result<Message<'a>, RecordError>> {
    let mut items = Messages::<Message<'a>>::from_offset(body, *at);
    let item = items.next();
    *at = body.len() - items.unread_len();
    item
}

/// Why a message of an inner batch cannot be read. Other records are not affected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InnerBatchError {
    /// The batch does not inflate, so all its messages are lost.
    #[error("bad inner batch: {0}")]
    Compressed(CompressError),
    /// An item does not parse. The offset counts from the start of the batch.
    #[error("bad inner batch: {0}")]
    Item(RecordError),
}
