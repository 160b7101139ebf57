//! What a typed body is.

use alloc::borrow::Cow;
use alloc::vec::Vec;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::ReadError;
use crate::basics::{Text, lossy};
use crate::frame::{EncodeError, Frame};
use crate::json;
use crate::message::{Batch, Records};

/// A type that a frame's body can be read as and written from.
///
/// `()` is no body, [`Bytes`] is any, [`Text`] is text, and a [`JsonBody`] is JSON. `Option` of that may
/// also be empty. As in Java, text that is not UTF-8 is read with U+FFFD in it.
pub trait Body: Sized {
    /// Reads the body of a frame.
    ///
    /// # Errors
    ///
    /// If it is not of this type.
    fn read(frame: &Frame) -> Result<Self, ReadError>;

    /// The bytes of the body.
    ///
    /// # Errors
    ///
    /// If the value cannot be written.
    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError>;
}

/// Marks a serde type as a [`Body`] in [fastjson's dialect](crate::json).
pub trait JsonBody: Serialize + DeserializeOwned {}

impl<T: Serialize + DeserializeOwned> JsonBody for Vec<T> {}

impl<T: JsonBody> Body for T {
    fn read(frame: &Frame) -> Result<Self, ReadError> {
        Ok(json::from_slice(frame.body())?)
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        Ok(json::to_vec(self)?.into())
    }
}

impl<T: JsonBody> Body for Option<T> {
    fn read(frame: &Frame) -> Result<Self, ReadError> {
        if frame.body().is_empty() { Ok(None) } else { Ok(json::from_slice(frame.body())?) }
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        self.as_ref().map_or(Ok(Cow::Borrowed(&[])), T::to_bytes)
    }
}

impl Body for () {
    fn read(_: &Frame) -> Result<Self, ReadError> {
        Ok(())
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        Ok(Cow::Borrowed(&[]))
    }
}

macro_rules! byte_bodies {
    ($($type:ty),*) => {$(
        impl Body for $type {
            #[inline]
            fn read(frame: &Frame) -> Result<Self, ReadError> {
                Ok(frame.body_bytes().into())
            }

            #[inline]
            fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
                Ok(Cow::Borrowed(self.as_ref()))
            }
        }
    )*};
}
byte_bodies!(Bytes, Records, Batch);

impl Body for Text {
    fn read(frame: &Frame) -> Result<Self, ReadError> {
        Ok(lossy(frame.body()).into())
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        Ok(self.as_bytes().into())
    }
}
