//! What a typed header is.

use super::view::Frame;
use crate::basics::{Text, excerpt};

/// A typed view of some of a frame's fields, which may borrow from the frame for `'a`.
///
/// [`protocol`](crate::protocol) has one for each of Apache's headers; `()` is the one without fields.
/// Implement it for a vendor's request:
///
/// ```
/// use std::borrow::Cow;
/// use rocketmq_wire::frame::{FieldWriter, Frame, Header, HeaderError};
///
/// struct Greeting<'a>(Cow<'a, str>);
///
/// impl<'a> Header<'a> for Greeting<'a> {
///     fn keys() -> impl Iterator<Item = &'static str> {
///         ["name"].into_iter()
///     }
///     fn read(frame: &'a Frame) -> Result<Self, HeaderError> {
///         frame.field("name").map(Self).ok_or(HeaderError::missing("name"))
///     }
///     fn write(&self, out: &mut impl FieldWriter) {
///         out.text("name", &self.0);
///     }
/// }
/// ```
#[doc(alias = "CommandCustomHeader")]
pub trait Header<'a>: Sized {
    /// The wire keys of its fields.
    fn keys() -> impl Iterator<Item = &'static str>;

    /// What to call its fields in front of people, in the order of [`keys`](Self::keys). Apache's headers give the
    /// names of their Rust fields, such as `topic` for the key `b`.
    fn names() -> impl Iterator<Item = &'static str> {
        Self::keys()
    }

    /// Reads its fields and passes over all others.
    ///
    /// # Errors
    ///
    /// If a required field is missing, or a value is not of its type.
    fn read(frame: &'a Frame) -> Result<Self, HeaderError>;

    /// Writes its fields.
    fn write(&self, out: &mut impl FieldWriter);
}

impl Frame {
    /// The fields as a typed header. This builds no map, and allocates only to undo JSON escapes.
    ///
    /// # Errors
    ///
    /// If a required field is missing, or a value is not of its type.
    #[doc(alias = "decodeCommandCustomHeader")]
    #[inline(always)]
    pub fn header<'a, H: Header<'a>>(&'a self) -> Result<H, HeaderError> {
        H::read(self)
    }
}

impl Header<'_> for () {
    fn keys() -> impl Iterator<Item = &'static str> {
        core::iter::empty()
    }

    fn read(_: &Frame) -> Result<Self, HeaderError> {
        Ok(())
    }

    fn write(&self, _: &mut impl FieldWriter) {}
}

/// Where a [`Header`] writes its fields.
pub trait FieldWriter {
    /// Writes a field.
    fn text(&mut self, key: &str, value: &str);

    /// Writes a field in decimal.
    #[inline]
    fn integer(&mut self, key: &str, value: i64) {
        self.text(key, itoa::Buffer::new().format(value));
    }

    /// Writes a field as `true` or `false`.
    #[inline(always)]
    fn boolean(&mut self, key: &str, value: bool) {
        if value { self.text(key, "true") } else { self.text(key, "false") }
    }
}

/// Why a frame's fields do not make a typed header. The connection can go on.
#[doc(alias = "RemotingCommandException")]
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HeaderError {
    /// A required field is not there.
    #[error("the header lacks the field {key:?}")]
    #[non_exhaustive]
    Missing {
        /// Its wire key.
        key: &'static str,
    },
    /// A field's value is not of its type.
    #[error("the header field {key:?} is {value:?}, which is not {expected}")]
    #[non_exhaustive]
    Invalid {
        /// Its wire key.
        key: &'static str,
        /// The value, shortened if it is long.
        value: Text,
        /// What it should be, such as "an integer of 32 bits".
        expected: &'static str,
    },
}

impl HeaderError {
    /// Makes a [`Missing`](Self::Missing).
    #[cold]
    pub fn missing(key: &'static str) -> Self {
        Self::Missing { key }
    }

    /// Makes an [`Invalid`](Self::Invalid).
    #[cold]
    pub fn invalid(key: &'static str, value: &str, expected: &'static str) -> Self {
        Self::Invalid { key, value: excerpt(value), expected }
    }
}
