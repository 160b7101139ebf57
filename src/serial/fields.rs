//! Structs as objects, under the Rust names of their fields.

use core::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, Visitor};

use crate::basics::{Text, excerpt};

/// A struct that is read one field at a time.
pub(crate) trait Fields {
    const NAME: &'static str;
    const FIELDS: &'static [&'static str];

    /// Reads the value of one of the `FIELDS`.
    fn read_field<'de, A: MapAccess<'de>>(&mut self, name: &str, map: &mut A) -> Result<(), A::Error>;
}

/// Reads an object into a struct. A field that is left out stays as it is, and an unknown one is an error.
pub(crate) struct Fill<'a, T>(pub &'a mut T);

impl<'de, T: Fields> DeserializeSeed<'de> for Fill<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_struct(T::NAME, T::FIELDS, self)
    }
}

impl<'de, T: Fields> Visitor<'de> for Fill<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with the fields of {}", T::NAME)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(name) = map.next_key::<Text>()? {
            if !T::FIELDS.contains(&name.as_str()) {
                return Err(Error::unknown_field(&excerpt(&name), T::FIELDS));
            }
            self.0
                .read_field(&name, &mut map)
                .map_err(|cause| Error::custom(format_args!("{name}: {cause}")))?;
        }
        Ok(())
    }
}

/// Gives a struct serde. Reading starts from the value after `from`. `field as Form` wraps a field in that form.
macro_rules! serde_fields {
    ($name:ident $(<$life:lifetime>)? from $start:expr => $($field:ident $(as $form:ident)?),* $(,)?) => {
        /// As an object, under the Rust names of its fields.
        impl $(<$life>)? serde::Serialize for $name $(<$life>)? {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeStruct;
                // Naming every field makes the compiler notice one that is missing from the list.
                let Self { $($field),* } = self;
                let mut out = serializer.serialize_struct(stringify!($name), [$(stringify!($field)),*].len())?;
                $(out.serialize_field(stringify!($field), &$($form)?($field))?;)*
                out.end()
            }
        }

        /// A field that is left out has its default, and an unknown one is an error.
        impl<'de $(, $life)?> serde::Deserialize<'de> for $name $(<$life>)? {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut value = $start;
                serde::de::DeserializeSeed::deserialize($crate::serial::Fill::<Self>(&mut value), deserializer)?;
                Ok(value)
            }
        }

        impl $(<$life>)? $crate::serial::Fields for $name $(<$life>)? {
            const NAME: &'static str = stringify!($name);
            const FIELDS: &'static [&'static str] = &[$(stringify!($field)),*];

            fn read_field<'de, A: serde::de::MapAccess<'de>>(&mut self, name: &str, map: &mut A) -> Result<(), A::Error> {
                match name {
                    $(stringify!($field) => self.$field = map.next_value()$(.map(|$form(value)| value))??,)*
                    _ => {}
                }
                Ok(())
            }
        }
    };
}
pub(crate) use serde_fields;

/// Declares a machine's counters: a struct of public fields that may gain more, with serde.
macro_rules! stats {
    ($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$meaning])* pub $field: $type,)*
        }

        $crate::serial::serde_fields!($name from Self::default() => $($field),*);
    };
}
pub(crate) use stats;
