//! Reading values where they are to stay. A `Text` that is returned is copied piecemeal, which stalls the CPU.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::fmt;
use core::mem::MaybeUninit;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::members::Hot;

/// Stands for a value that has been read in place. It holds nothing but has the value's size, by which the dialect
/// [counts](crate::json::MAX_MEMORY_PER_BYTE) an entry of a list or a map.
pub(crate) struct Placed<T>(MaybeUninit<T>);

impl<T> Placed<T> {
    #[inline]
    pub fn new((): ()) -> Self {
        Self(MaybeUninit::uninit())
    }
}

pub(crate) struct InPlace<'a, T>(pub &'a mut T);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for InPlace<'_, T> {
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        T::deserialize_in_place(deserializer, self.0)
    }
}

/// Like [`InPlace`], for each item of a list of hot bodies.
pub(crate) struct Items<'a, T>(pub &'a mut Vec<T>);

impl<'de, T: Hot> DeserializeSeed<'de> for Items<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, T: Hot> Visitor<'de> for Items<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.0.clear();
        while items.next_element_seed(Push(self.0))?.is_some() {}
        Ok(())
    }
}

struct Push<'a, T>(&'a mut Vec<T>);

impl<'de, T: Hot> DeserializeSeed<'de> for Push<'_, T> {
    type Value = Placed<T>;

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Placed<T>, D::Error> {
        let at = self.0.len();
        self.0.resize_with(at + 1, T::default);
        self.0[at].fill(deserializer).map(Placed::new)
    }
}

/// Like [`InPlace`], for each value of a map.
pub(crate) struct Values<'a, K, V>(pub &'a mut BTreeMap<K, V>);

impl<'de, K: Deserialize<'de> + Ord, V: Deserialize<'de> + Default> DeserializeSeed<'de>
    for Values<'_, K, V>
{
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, K: Deserialize<'de> + Ord, V: Deserialize<'de> + Default> Visitor<'de> for Values<'_, K, V> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    #[inline(always)]
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if !self.0.is_empty() {
            self.0.clear();
        }
        while let Some(key) = map.next_key()? {
            map.next_value_seed(Entry(self.0.entry(key).or_default()))?;
        }
        Ok(())
    }
}

struct Entry<'a, V>(&'a mut V);

impl<'de, V: Deserialize<'de>> DeserializeSeed<'de> for Entry<'_, V> {
    type Value = Placed<V>;

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Placed<V>, D::Error> {
        V::deserialize_in_place(deserializer, self.0).map(Placed::new)
    }
}
