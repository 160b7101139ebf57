//! Java's `BitSet`, in which a batch of acks names its messages.

use alloc::vec::Vec;
use core::fmt;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::basics::FromText;

/// Java needs no padding, and does not look at the unused bits.
const AS_JAVA_READS: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// A set of small numbers, which takes a bit for each up to the largest. In JSON it is base64, lowest bit first.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct BitSet {
    /// The last is never zero, so that equal sets have equal bytes.
    bytes: Vec<u8>,
}

impl BitSet {
    /// Adds a number.
    pub fn insert(&mut self, bit: usize) {
        self.bytes.resize(self.bytes.len().max(bit / 8 + 1), 0);
        self.bytes[bit / 8] |= 1 << (bit % 8);
    }

    /// Whether a number is in the set.
    pub fn contains(&self, bit: usize) -> bool {
        self.bytes.get(bit / 8).is_some_and(|byte| byte & 1 << (bit % 8) != 0)
    }

    /// Whether there is no number in it.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The numbers, lowest first.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.bytes.len() * 8).filter(|&bit| self.contains(bit))
    }
}

impl FromIterator<usize> for BitSet {
    fn from_iter<I: IntoIterator<Item = usize>>(bits: I) -> Self {
        let mut set = Self::default();
        for bit in bits {
            set.insert(bit);
        }
        set
    }
}

impl fmt::Debug for BitSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for BitSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.bytes))
    }
}

impl<'de> Deserialize<'de> for BitSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decoded = deserializer.deserialize_str(FromText(|text: &str| AS_JAVA_READS.decode(text)))?;
        let mut bytes = decoded.map_err(|_| D::Error::custom("a set of bits is not base64"))?;
        while bytes.last() == Some(&0) {
            bytes.pop();
        }
        Ok(Self { bytes })
    }
}
