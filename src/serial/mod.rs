//! serde for the types that are no JSON bodies, so that programs can log them, keep them and load them.
//!
//! Java never sees these forms. They come from macros and not from serde's derive, which would add to every build,
//! and they are generic, so a program compiles only those that it uses.

mod base64;
mod fields;

pub(crate) use self::base64::Base64;
pub(crate) use fields::{Fields, Fill, serde_fields, stats};

pub(crate) use crate::basics::serde_integers;

/// Gives a type the form of its `Display` and `FromStr`.
macro_rules! serde_text {
    ($type:ty) => {
        /// As the text that it shows and parses.
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let parsed = deserializer.deserialize_str($crate::basics::FromText(str::parse::<Self>))?;
                parsed.map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_text;

/// Gives an enum without fields the form of a name for each variant.
macro_rules! serde_names {
    ($type:ty { $($variant:ident = $name:literal),* }) => {
        #[doc = concat!("As one of these names:", $(" `", $name, "`",)* ".")]
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(match self {
                    $(Self::$variant => $name,)*
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::basics::FromText(|name: &str| match name {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(serde::de::Error::unknown_variant(name, &[$($name),*])),
                }))?
            }
        }
    };
}
pub(crate) use serde_names;
