//! The types that a field of [`settings!`](crate::settings::settings) can have.
//!
//! [`Setting`] stands in for serde's traits and `Debug`, so that a period can be `"3s"` and a secret can stay hidden.
//! The wrappers at the end turn it back into those traits.

use alloc::vec::Vec;
use core::fmt;
use core::net::{IpAddr, SocketAddr};
use core::time::Duration;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, Visitor};
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::duration::{self, PeriodVisitor};
use crate::basics::Text;

/// How a setting is written, read and shown.
#[diagnostic::on_unimplemented(note = "name a type that has serde in `plain_settings!`")]
pub(crate) trait Setting: fmt::Debug + Sized {
    /// A secret is left out when settings are written.
    fn is_secret(&self) -> bool {
        false
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;

    /// Reads over a default. Nested settings keep what is left out, since their owner's defaults may not be their own.
    fn update<'de, D: Deserializer<'de>>(&mut self, deserializer: D) -> Result<(), D::Error> {
        *self = Self::read(deserializer)?;
        Ok(())
    }

    /// Its part of the settings' `Debug`, which must give no secret away.
    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt(f)
    }
}

/// Makes settings of types whose own serde will do.
macro_rules! plain_settings {
    ($($type:ty),*) => {$(
        impl $crate::settings::Setting for $type {
            fn write<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(self, serializer)
            }

            fn read<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                serde::Deserialize::deserialize(deserializer)
            }
        }
    )*};
}
pub(crate) use plain_settings;

plain_settings!(bool, u8, u16, u32, u64, usize, i32, i64, IpAddr, SocketAddr, Text, Vec<Text>);

impl Setting for Duration {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&duration::to_text(*self))
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(PeriodVisitor)
    }
}

impl<T: Setting> Setting for Option<T> {
    fn is_secret(&self) -> bool {
        self.as_ref().is_some_and(T::is_secret)
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().map(Written).serialize(serializer)
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read: Option<Read<T>> = serde::Deserialize::deserialize(deserializer)?;
        Ok(read.map(|read| read.0))
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.as_ref().map(Shown), f)
    }
}

/// Fields for every request, which may hold tokens. They are read from an object, and only their keys are shown.
impl Setting for Vec<(Text, Text)> {
    fn is_secret(&self) -> bool {
        true
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_none()
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The format's own error could quote a value.
        deserializer
            .deserialize_map(Pairs)
            .map_err(|_| Error::custom("expected an object whose values are strings"))
    }

    fn show(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(key, _)| key)).finish()
    }
}

/// Reads an object of strings, in its order.
struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(Text, Text)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(entries)
    }
}

/// Writes one field of some settings, unless it is a secret.
pub(crate) fn write_setting<T: Setting, S: SerializeStruct>(
    out: &mut S,
    name: &'static str,
    setting: &T,
) -> Result<(), S::Error> {
    if setting.is_secret() { out.skip_field(name) } else { out.serialize_field(name, &Written(setting)) }
}

/// Writes a setting by [`Setting::write`].
struct Written<'a, T>(&'a T);

impl<T: Setting> Serialize for Written<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.write(serializer)
    }
}

/// Reads a setting by [`Setting::read`].
struct Read<T>(T);

impl<'de, T: Setting> serde::Deserialize<'de> for Read<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::read(deserializer).map(Self)
    }
}

/// Reads a setting by [`Setting::update`].
pub(crate) struct Update<'a, T>(pub &'a mut T);

impl<'de, T: Setting> DeserializeSeed<'de> for Update<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.0.update(deserializer)
    }
}

/// Shows a setting by [`Setting::show`].
pub(crate) struct Shown<'a, T>(pub &'a T);

impl<T: Setting> fmt::Debug for Shown<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.show(f)
    }
}
