//! A message as it is sent, and a batch of them.
//!
//! A batch item is `i32 size | i32 0 | i32 0 | i32 flag | i32 n, body | i16 n, properties`.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt;

use super::layout::{Expected, Parts, put_record, sequence, short_len};
use super::{Messages, Properties, RecordError, TooLong};
use crate::serial::{Base64, serde_fields};

/// A message as a producer makes it. Its topic and queue are given when it is sent.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message<'a> {
    /// A number that is the application's own.
    pub flag: i32,
    /// Tags, keys, a delay, and whatever the application adds.
    pub properties: Properties<'a>,
    /// The content.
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
    /// A message without properties. The body is a `Vec<u8>`, or borrowed as from `as_bytes()`.
    pub fn new(body: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { body: body.into(), ..Self::default() }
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
        let (body_len, properties_len) =
            ((self.body.len() as u32).to_be_bytes(), short_len("a list of properties", properties)?);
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

    #[inline(always)]
    fn read(mut parts: Parts<'a>) -> Result<Self, Expected> {
        let (_unused, flag, body) = (parts.i64()?, parts.i32()?, parts.body()?.into());
        Ok(Self {
            flag,
            body,
            properties: Properties::from_wire(parts.text(true, "properties that fit their item")?),
        })
    }
}
