//! The serde form of message bodies.

use alloc::vec::Vec;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::basics::FromText;

/// Bytes as base64. serde's own form for them is a list of numbers in JSON, which is three times as long.
pub(crate) struct Base64<T>(pub T);

impl<T: AsRef<[u8]>> Serialize for Base64<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de, T: From<Vec<u8>>> Deserialize<'de> for Base64<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decoded = deserializer.deserialize_str(FromText(|text: &str| BASE64_STANDARD.decode(text)))?;
        let bytes = decoded.map_err(|cause| D::Error::custom(format_args!("expected base64: {cause}")))?;
        Ok(Self(bytes.into()))
    }
}
