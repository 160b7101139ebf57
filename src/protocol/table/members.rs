//! Reading and writing a body's members: through calls that all bodies share, so that each is little code.

use core::fmt;

use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde::ser::{Serialize, SerializeStruct};

use crate::basics::FromText;
use crate::json::hints::{IN_ORDER, UNLESS_BLANK};
use crate::json::{self, spells_member};

/// What `bodies!` tells of a body.
pub(crate) trait Members: Default + DeserializeOwned {
    const NAME: &'static str;
    const TABLE: &'static Table;

    /// Reads the member at this position in the table.
    fn read<'de, A: MapAccess<'de>>(&mut self, at: usize, map: &mut A) -> Result<(), A::Error>;
}

pub(crate) struct Table {
    pub keys: &'static [&'static str],
    /// The Rust type of each.
    pub types: &'static [&'static str],
    /// Other keys that are read, each with the one that it stands for.
    pub aliases: &'static [(&'static str, &'static str)],
}

impl Table {
    /// The position of the member that a key is to set.
    fn position(&self, key: &str, seen: Seen) -> Option<usize> {
        let key = self.aliases.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, key)| key);
        let exact = self.keys.iter().position(|known| *known == key);
        exact.or_else(|| self.position_of_other_spelling(key).filter(|&at| !seen.contains(at)))
    }

    #[cold]
    fn position_of_other_spelling(&self, key: &str) -> Option<usize> {
        let position = |key| self.keys.iter().position(|known| spells_member(key, known));
        // A boolean may be named after its getter.
        position(key)
            .or_else(|| position(key.strip_prefix("is")?).filter(|&at| self.types[at].contains("bool")))
    }
}

/// The positions of the members that have been read. No body has more than 64.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seen(u64);

impl Seen {
    #[inline]
    pub fn insert(&mut self, at: usize) {
        self.0 |= 1 << at;
    }

    fn contains(self, at: usize) -> bool {
        self.0 & 1 << at != 0
    }
}

/// A body that is read as [`IN_ORDER`] says.
pub(crate) trait Hot: Members {
    /// Reads an element for each member.
    fn read_in_order<'de, A: SeqAccess<'de>>(&mut self, members: &mut A) -> Result<Seen, A::Error>;

    /// Reads into a body that is as `default` makes it.
    #[inline(always)]
    fn fill<'de, D: Deserializer<'de>>(&mut self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_struct(IN_ORDER, Self::TABLE.keys, FillHot(self))
    }
}

/// Reads the members of a map into a body.
pub(crate) struct Fill<'a, T>(pub &'a mut T, pub Seen);

impl<'de, T: Members> Visitor<'de> for Fill<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::NAME)
    }

    #[inline(never)]
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self(body, mut seen) = self;
        while let Some(at) = next_member(&mut map, T::TABLE, seen)? {
            body.read(at, &mut map)?;
            seen.insert(at);
        }
        Ok(())
    }

    /// Only a key comes so: standard JSON has it [in quotes](crate::protocol::forms::ByQueue), and fastjson 1 reads that too.
    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        *self.0 = json::from_slice(text.as_bytes()).map_err(E::custom)?;
        Ok(())
    }
}

impl<'de, T: Members> DeserializeSeed<'de> for Fill<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_struct(T::NAME, T::TABLE.keys, self)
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
        let seen = self.0.read_in_order(&mut members)?;
        members.next_element_seed(Fill(self.0, seen)).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        Fill(self.0, Seen::default()).visit_map(map)
    }
}

/// Moves to the next member that is to be read, and gives its position.
#[inline(never)]
fn next_member<'de, A: MapAccess<'de>>(
    map: &mut A,
    table: &Table,
    seen: Seen,
) -> Result<Option<usize>, A::Error> {
    loop {
        let Some(position) = map.next_key_seed(Name(|key: &str| table.position(key, seen)))? else {
            return Ok(None);
        };
        if position.is_some() {
            return Ok(position);
        }
        // An unknown member, or another spelling of one that has been read.
        map.next_value::<IgnoredAny>()?;
    }
}

#[inline(never)]
pub(crate) fn read_value<'de, A: MapAccess<'de>>(
    map: &mut A,
    seed: impl DeserializeSeed<'de, Value = ()>,
) -> Result<(), A::Error> {
    map.next_value_seed(UnlessBlank(seed))
}

/// Reads a member as [`UNLESS_BLANK`] says.
struct UnlessBlank<S>(S);

impl<'de, S: DeserializeSeed<'de, Value = ()>> DeserializeSeed<'de> for UnlessBlank<S> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_newtype_struct(UNLESS_BLANK, self)
    }
}

impl<'de, S: DeserializeSeed<'de, Value = ()>> Visitor<'de> for UnlessBlank<S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a member")
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, mut value: A) -> Result<(), A::Error> {
        value.next_element_seed(self.0).map(drop)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.0.deserialize(deserializer)
    }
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
