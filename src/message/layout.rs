//! What stored records and batch items share: each starts with its size, and has parts with lengths in front.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;

use crate::basics::lossy;

/// Reads the records or items in some bytes, one at a time.
///
/// A bad one gives an error, and the next follows. Only a bad size ends the reading, since it hides where that is.
#[derive(Clone)]
pub struct Messages<'a, T> {
    /// The unread bytes. Empty after a bad size.
    rest: &'a [u8],
    /// Where they start in the whole, for errors.
    offset: usize,
    item: PhantomData<T>,
}

impl<'a, T> Messages<'a, T> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, offset: 0, item: PhantomData }
    }

    /// Goes on from a place that an earlier reading of the same bytes has reached.
    pub(super) fn from_offset(bytes: &'a [u8], offset: usize) -> Self {
        Self { rest: &bytes[offset..], offset, item: PhantomData }
    }

    pub(crate) fn unread_len(&self) -> usize {
        self.rest.len()
    }

    /// Gives the next record, after its size, to `read`.
    #[inline(always)]
    pub(super) fn next_with(
        &mut self,
        read: impl FnOnce(Parts<'a>) -> Result<T, Expected>,
    ) -> Option<Result<T, RecordError>> {
        if self.rest.is_empty() {
            return None;
        }
        let offset = self.offset;
        let size = self.rest.first_chunk().map_or(0, |size| u32::from_be_bytes(*size) as usize);
        let Some((record, rest)) = self.rest.split_at_checked(size).filter(|_| size >= SMALLEST) else {
            self.rest = &[];
            return Some(Err(RecordError { offset, expected: "a size that fits the data", is_last: true }));
        };
        self.rest = rest;
        self.offset = offset + size;
        Some(read(Parts(&record[4..])).map_err(|expected| RecordError { offset, expected, is_last: false }))
    }
}

impl<T> fmt::Debug for Messages<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Messages")
            .field("offset", &self.offset)
            .field("unread_len", &self.rest.len())
            .finish()
    }
}

/// The size of a batch item with nothing in it.
const SMALLEST: usize = 22;

/// How many bytes the length in front of some text has.
#[derive(Clone, Copy)]
pub(super) enum LengthWidth {
    One,
    Two,
}

/// What should have stood where a record is bad.
pub(super) type Expected = &'static str;

/// The unread part of one record.
pub(super) struct Parts<'a>(&'a [u8]);

impl<'a> Parts<'a> {
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Expected> {
        let (array, rest) = self.0.split_first_chunk().ok_or("a size that covers all fields")?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline]
    pub fn i32(&mut self) -> Result<i32, Expected> {
        self.array().map(i32::from_be_bytes)
    }

    #[inline]
    pub fn i64(&mut self) -> Result<i64, Expected> {
        self.array().map(i64::from_be_bytes)
    }

    #[inline]
    pub fn body(&mut self) -> Result<&'a [u8], Expected> {
        let len = self.i32()?;
        self.bytes(len, "a body that fits its record")
    }

    /// Text after its length. As in Java, what is not UTF-8 becomes U+FFFD.
    #[inline]
    pub fn text(&mut self, width: LengthWidth, expected: Expected) -> Result<Cow<'a, str>, Expected> {
        let len = match width {
            LengthWidth::One => i8::from_be_bytes(self.array()?).into(),
            LengthWidth::Two => i16::from_be_bytes(self.array()?),
        };
        let bytes = self.bytes(len.into(), expected)?;
        Ok(lossy(bytes))
    }

    #[inline]
    fn bytes(&mut self, len: i32, expected: Expected) -> Result<&'a [u8], Expected> {
        let len = usize::try_from(len).map_err(|_| expected)?;
        self.0.split_off(..len).ok_or(expected)
    }
}

/// Appends a record: its size, and then the parts.
pub(super) fn put_record(parts: &[&[u8]], out: &mut Vec<u8>) -> Result<(), TooLong> {
    let len = parts.iter().fold(4, |len: usize, part| len.saturating_add(part.len()));
    TooLong::check("a record", len, i32::MAX as usize)?;
    out.reserve(len);
    out.extend_from_slice(&(len as u32).to_be_bytes());
    for part in parts {
        out.extend_from_slice(part);
    }
    Ok(())
}

/// The two bytes of length in front of some text.
pub(super) fn short_len(what: &'static str, text: &str) -> Result<[u8; 2], TooLong> {
    TooLong::check(what, text.len(), i16::MAX as usize)?;
    Ok((text.len() as u16).to_be_bytes())
}

/// A stored record or a batch item that cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("bad message at byte {offset}: expected {expected}")]
#[non_exhaustive]
pub struct RecordError {
    /// Where it starts.
    pub offset: usize,
    /// What should have been there.
    pub expected: &'static str,
    /// Whether all that follows it is lost too.
    pub is_last: bool,
}

/// A part of a message is longer than the format, or a setting, allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} of {len} bytes is over the limit of {limit}")]
#[non_exhaustive]
pub struct TooLong {
    /// Which part, such as "a topic".
    pub what: &'static str,
    /// Its size in bytes.
    pub len: usize,
    /// The most bytes that it may have.
    pub limit: usize,
}

impl TooLong {
    pub(crate) fn check(what: &'static str, len: usize, limit: usize) -> Result<(), Self> {
        if len <= limit { Ok(()) } else { Err(Self { what, len, limit }) }
    }
}

/// Declares a body that is messages back to back.
macro_rules! sequence {
    ($(#[$doc:meta])* $name:ident of $item:ident) => {
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq)]
        pub struct $name(bytes::Bytes);

        impl $name {
            /// Writes messages.
            ///
            /// # Errors
            ///
            /// If a part of one is too long for the format.
            pub fn new<'a, 'm: 'a>(messages: impl IntoIterator<Item = &'a $item<'m>>) -> Result<Self, TooLong> {
                let mut out = Vec::new();
                for message in messages {
                    message.encode(&mut out)?;
                }
                Ok(Self(out.into()))
            }

            /// Reads the messages, one at a time.
            #[inline]
            pub fn iter(&self) -> Messages<'_, $item<'_>> {
                Messages::new(&self.0)
            }

            /// The bytes. `slice_ref` on them gives a message's body an owner without copying it.
            pub fn as_bytes(&self) -> &bytes::Bytes {
                &self.0
            }
        }

        /// Nothing is checked until the messages are read.
        impl From<bytes::Bytes> for $name {
            fn from(bytes: bytes::Bytes) -> Self {
                Self(bytes)
            }
        }

        impl AsRef<[u8]> for $name {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }

        impl<'a> IntoIterator for &'a $name {
            type Item = Result<$item<'a>, RecordError>;
            type IntoIter = Messages<'a, $item<'a>>;

            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }

        impl<'a> Iterator for Messages<'a, $item<'a>> {
            type Item = Result<$item<'a>, RecordError>;

            #[inline(always)]
            fn next(&mut self) -> Option<Self::Item> {
                self.next_with($item::read)
            }
        }

        /// Shows only the length of the bytes.
        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($name)).field("len", &self.0.len()).finish()
            }
        }

        /// As its bytes, in base64.
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Base64(&self.0).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Base64::deserialize(deserializer).map(|Base64(bytes)| Self(bytes))
            }
        }
    };
}
pub(super) use sequence;
