//! Text that must not reach a log.

use alloc::borrow::Cow;
use core::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::table::Field;
use super::{Body, ReadError};
use crate::basics::Text;
use crate::frame::{EncodeError, FieldWriter, Frame, Value};

/// A password or a secret key, or a body that holds some. `Debug` does not show it; serde writes it, as Java
/// needs it.
///
/// Equality is not constant-time, so do not check a password with it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(Text);

impl Secret {
    /// Wraps text.
    pub fn new(text: impl Into<Text>) -> Self {
        Self(text.into())
    }

    /// The secret in the clear. Keep it out of logs and errors.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl Field<'_> for Secret {
    type Owned = Self;
    const EXPECTED: &'static str = "text";

    /// Refuses nothing, since the error would quote it.
    fn read(value: Value<'_>) -> Option<Self> {
        Some(Self::new(value.text()))
    }

    fn write(&self, key: &str, out: &mut impl FieldWriter) {
        out.text(key, &self.0);
    }

    fn into_owned(self) -> Self {
        self
    }
}

impl Body for Secret {
    fn read(frame: &Frame) -> Result<Self, ReadError> {
        Body::read(frame).map(Self)
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        self.0.to_bytes()
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Text::deserialize(deserializer).map(Self)
    }
}
