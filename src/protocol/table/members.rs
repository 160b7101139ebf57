//! Reading and writing a body's members: through calls that all bodies share, so that each is little code.

use core::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, SerializeStruct};

use crate::text::FromText;

/// What `bodies!` tells of a body.
pub(crate) trait Members: Default {
    const NAME: &'static str;
    const KEYS: &'static [&'static str];
    /// Other keys that are read, each with the one that it stands for.
    const ALIASES: &'static [(&'static str, &'static str)];

    /// Reads the member at this position in `KEYS`.
    fn read<'de, A: MapAccess<'de>>(&mut self, at: usize, map: &mut A) -> Result<(), A::Error>;
}

/// A body that is read as [`IN_ORDER`](crate::json::IN_ORDER) says.
pub(crate) trait Hot: Members {
    /// Reads an element for each member.
    fn read_in_order<'de, A: SeqAccess<'de>>(&mut self, members: &mut A) -> Result<(), A::Error>;

    /// Reads into a body that is as `default` makes it.
    fn fill<'de, D: Deserializer<'de>>(&mut self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_struct(crate::json::IN_ORDER, Self::KEYS, FillHot(self))
    }
}

/// Reads the members of a map into a body.
pub(crate) struct Fill<'a, T>(pub &'a mut T);

impl<'de, T: Members> Visitor<'de> for Fill<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::NAME)
    }

    #[inline(never)]
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(at) = next_member(&mut map, T::KEYS, T::ALIASES)? {
            self.0.read(at, &mut map)?;
        }
        Ok(())
    }
}

impl<'de, T: Members> DeserializeSeed<'de> for Fill<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_struct(T::NAME, T::KEYS, self)
    }
}

/// Like [`Fill`], for a hot body.
struct FillHot<'a, T>(&'a mut T);

impl<'de, T: Hot> Visitor<'de> for FillHot<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::NAME)
    }

    #[inline(always)]
    fn visit_seq<A: SeqAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        self.0.read_in_order(&mut members)?;
        members.next_element_seed(Fill(self.0)).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        Fill(self.0).visit_map(map)
    }
}

/// Moves to the next member that is known, and gives its position.
#[inline(never)]
fn next_member<'de, A: MapAccess<'de>>(
    map: &mut A,
    keys: &[&str],
    aliases: &[(&str, &str)],
) -> Result<Option<usize>, A::Error> {
    let position = |key: &str| {
        let key = aliases.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, key)| key);
        keys.iter().position(|known| *known == key)
    };
    loop {
        match map.next_key_seed(Name(position))? {
            Some(None) => _ = map.next_value::<IgnoredAny>()?,
            known => return Ok(known.flatten()),
        }
    }
}

#[inline(never)]
pub(crate) fn read_value<'de, A: MapAccess<'de>>(
    map: &mut A,
    seed: impl DeserializeSeed<'de, Value = ()>,
) -> Result<(), A::Error> {
    map.next_value_seed(seed)
}

#[inline(never)]
pub(crate) fn write_value<S: SerializeStruct, T: Serialize>(
    out: &mut S,
    key: &'static str,
    value: &T,
) -> Result<(), S::Error> {
    out.serialize_field(key, value)
}

/// Reads the name of a member, and gives what a function makes of it.
struct Name<F>(F);

impl<'de, T, F: FnOnce(&str) -> T> DeserializeSeed<'de> for Name<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_identifier(FromText(self.0))
    }
}
