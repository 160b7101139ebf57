//! A message as it is sent, and a batch of them.
//!
//! A batch item is `i32 size | i32 0 | i32 0 | i32 flag | i32 n, body | i16 n, properties`.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt;

use bytes::Bytes;

use super::layout::{Expected, LengthWidth, Parts, put_record, sequence, short_len};
use super::{Messages, Properties, PropertyError, RecordError, TooLong};
use crate::serial::{Base64, serde_fields};

/// A message as a producer makes it. Its topic and queue are given when it is sent.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message<'a> {
    /// A number that is the application's own.
    pub flag: i32,
    /// Tags, keys, a delay, and whatever the application adds.
    pub properties: Properties<'a>,
    /// The application's bytes, not compressed.
    pub body: Cow<'a, [u8]>,
}

serde_fields!(Message<'a> from Self::default() => flag, properties, body as Base64);

/// Shows only the length of the body.
impl fmt::Debug for Message<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("flag", &self.flag)
            .field("properties", &self.properties)
            .field("body_len", &self.body.len())
            .finish()
    }
}

sequence! {
    /// Messages for one queue, as the body of one request.
    #[doc(alias = "MessageBatch", alias = "encodeMessages")]
    Batch of Message
}

impl<'a> Message<'a> {
    /// A message without properties. The body is a `Vec<u8>`, or borrowed bytes.
    ///
    /// See also [`from_text`](Self::from_text) and [`from_bytes`](Self::from_bytes).
    pub fn new(body: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { body: body.into(), ..Self::default() }
    }

    /// A message whose body is the UTF-8 of a `&str` or a `String`. Neither is copied.
    ///
    /// ```
    /// use rocketmq_wire::message::Message;
    ///
    /// let message = Message::from_text("hello").with_tags("paid")?.with_keys("order-17 customer-4")?;
    /// assert_eq!(*message.body, *b"hello");
    /// assert_eq!(message.properties.tags(), Some("paid"));
    /// # Ok::<(), rocketmq_wire::message::PropertyError>(())
    /// ```
    pub fn from_text(body: impl Into<Cow<'a, str>>) -> Self {
        match body.into() {
            Cow::Borrowed(text) => Self::new(text.as_bytes()),
            Cow::Owned(text) => Self::new(text.into_bytes()),
        }
    }

    /// A message that owns these bytes. Shared ones are copied; `Message::new(&bytes[..])` borrows them instead, and
    /// `Outgoing::shared_body` sends them as they are.
    pub fn from_bytes(body: Bytes) -> Self {
        Self::new(Vec::from(body))
    }

    /// Sets the one tag that subscriptions filter by, in place of any earlier one.
    ///
    /// # Errors
    ///
    /// If it holds U+0002, which separates properties.
    #[doc(alias = "setTags")]
    pub fn with_tags(mut self, tags: &str) -> Result<Self, PropertyError> {
        self.properties.set_tags(tags)?;
        Ok(self)
    }

    /// Sets the keys that the broker indexes the message by, in place of any earlier ones. Spaces separate them.
    ///
    /// # Errors
    ///
    /// If they hold U+0002, which separates properties.
    #[doc(alias = "setKeys")]
    pub fn with_keys(mut self, keys: &str) -> Result<Self, PropertyError> {
        self.properties.set_keys(keys)?;
        Ok(self)
    }

    pub(crate) fn borrowed(&self) -> Message<'_> {
        Message { flag: self.flag, properties: self.properties.borrowed(), body: (&*self.body).into() }
    }

    /// Copies what is borrowed.
    pub fn into_owned(self) -> Message<'static> {
        Message {
            flag: self.flag,
            properties: self.properties.into_owned(),
            body: self.body.into_owned().into(),
        }
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) -> Result<(), TooLong> {
        let properties = self.properties.as_str();
        let body_len = (self.body.len() as u32).to_be_bytes();
        let properties_len = short_len("a list of properties", properties)?;
        put_record(
            &[
                &[0; 8],
                &self.flag.to_be_bytes(),
                &body_len,
                &self.body,
                &properties_len,
                properties.as_bytes(),
            ],
            out,
        )
    }

    #[inline]
    fn read(mut parts: Parts<'a>) -> Result<Self, Expected> {
        // Where a stored record has its magic number and checksum.
        let _unused = parts.i64()?;
        let flag = parts.i32()?;
        let body = parts.body()?.into();
        let properties = parts.text(LengthWidth::Two, "properties that fit their item")?;
        Ok(Self { flag, body, properties: Properties::from_wire(properties) })
    }
}
