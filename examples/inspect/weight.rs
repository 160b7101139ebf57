//! Tells how much memory a JSON value would take before it is built, since `{"a":0},` takes a hundred times its length.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// The most that the body or the messages of one frame may take. A registration of 25,000 topics fits.
pub const MAX_WEIGHT: usize = 64 << 20;

/// A value in a list or an object, either of which may be half empty.
const SLOT: usize = 2 * size_of::<Value>();
/// The smallest allocation.
const BLOCK: usize = 32;
/// The first node of a `BTreeMap`, which has room for eleven members.
const NODE: usize = 640;

/// An estimate in bytes. It can be read from whatever a [`Value`] can, and from a `&Value`.
pub struct Weight(pub usize);

impl<'de> Deserialize<'de> for Weight {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scales).map(Self)
    }
}

/// A text counts twice, since masking copies it.
pub fn of_text(len: usize) -> usize {
    SLOT + BLOCK + 2 * len
}

struct Scales;

impl<'de> Visitor<'de> for Scales {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<usize, E> {
        Ok(SLOT)
    }

    fn visit_bool<E>(self, _: bool) -> Result<usize, E> {
        Ok(SLOT)
    }

    fn visit_i64<E>(self, _: i64) -> Result<usize, E> {
        Ok(SLOT)
    }

    fn visit_u64<E>(self, _: u64) -> Result<usize, E> {
        Ok(SLOT)
    }

    fn visit_f64<E>(self, _: f64) -> Result<usize, E> {
        Ok(SLOT)
    }

    fn visit_str<E>(self, text: &str) -> Result<usize, E> {
        Ok(of_text(text.len()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<usize, A::Error> {
        // A list starts with room for four.
        let mut weight = 3 * SLOT;
        while let Some(Weight(item)) = items.next_element()? {
            weight = weight.saturating_add(item);
        }
        Ok(weight)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<usize, A::Error> {
        let mut weight = NODE;
        while let Some((name, Weight(value))) = members.next_entry::<String, _>()? {
            weight = weight.saturating_add(BLOCK + name.len()).saturating_add(value);
        }
        Ok(weight)
    }
}
