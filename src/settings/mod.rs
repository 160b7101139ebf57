//! Declaring a machine's settings, checking them, and loading them from a file.

mod duration;
mod error;
mod value;

pub use error::ConfigError;
pub(crate) use value::{Setting, Shown, Update, plain_settings, write_setting};

/// Declares settings: a field to read and a setter for each, and their defaults. With `name(Type)` the setter takes
/// whatever converts into that type.
///
/// They also get `Debug`, `PartialEq` and serde, so each type must be a [`Setting`](crate::settings::Setting).
macro_rules! settings {
    ($(#[$doc:meta])* $name:ident { $($(#[doc $($text:tt)*])* $(#[cfg($cfg:meta)])? $field:ident $(($via:ty))?: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        ///
        /// These settings [load from a file](crate#serde), under the names of their setters.
        #[derive(Clone, PartialEq)]
        #[must_use]
        #[non_exhaustive]
        pub struct $name {
            $(
                #[doc = concat!("See [its setter](Self::", stringify!($field), "()).")]
                $(#[cfg($cfg)])?
                pub $field: $type,
            )*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($(#[cfg($cfg)])? $field: $default,)* }
            }
        }

        impl $name {
            $(
                $(#[doc $($text)*])*
                $(#[cfg($cfg)])?
                #[allow(clippy::useless_conversion)]
                pub fn $field(mut self, value: $crate::settings::settings!(@taken $type $(, $via)?)) -> Self {
                    $(let value: $via = value.into();)?
                    self.$field = value.into();
                    self
                }
            )*
        }

        $crate::settings::settings!(@forms $name $($(#[cfg($cfg)])? $field)*);
    };

    (@forms $name:ident $($(#[$cfg:meta])? $field:ident)*) => {
        /// Shows no secret.
        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let mut out = f.debug_struct(stringify!($name));
                $($(#[$cfg])? out.field(stringify!($field), &$crate::settings::Shown(&self.$field));)*
                out.finish()
            }
        }

        /// Leaves out the secrets.
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let secrets = [$($(#[$cfg])? $crate::settings::Setting::is_secret(&self.$field)),*];
                let len = secrets.into_iter().filter(|is_secret| !is_secret).count();
                let mut out = serializer.serialize_struct(stringify!($name), len)?;
                $($(#[$cfg])? $crate::settings::write_setting(&mut out, stringify!($field), &self.$field)?;)*
                serde::ser::SerializeStruct::end(out)
            }
        }

        /// A setting that is left out has its default, and an unknown one is an error.
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut settings = Self::default();
                $crate::settings::Setting::update(&mut settings, deserializer)?;
                Ok(settings)
            }
        }

        impl $crate::serial::Fields for $name {
            const NAME: &'static str = stringify!($name);
            const FIELDS: &'static [&'static str] = &[$($(#[$cfg])? stringify!($field)),*];

            fn read_field<'de, A: serde::de::MapAccess<'de>>(&mut self, name: &str, map: &mut A) -> Result<(), A::Error> {
                match name {
                    $($(#[$cfg])? stringify!($field) => map.next_value_seed($crate::settings::Update(&mut self.$field)),)*
                    _ => Ok(()),
                }
            }
        }

        impl $crate::settings::Setting for $name {
            fn write<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(self, serializer)
            }

            fn read<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                serde::Deserialize::deserialize(deserializer)
            }

            fn update<'de, D: serde::Deserializer<'de>>(&mut self, deserializer: D) -> Result<(), D::Error> {
                serde::de::DeserializeSeed::deserialize($crate::serial::Fill(self), deserializer)
            }
        }
    };

    (@taken $type:ty) => { $type };
    (@taken $type:ty, $via:ty) => { impl Into<$via> };
}
pub(crate) use settings;

/// Returns a [`ConfigError`] if one of these periods or caps is zero.
macro_rules! refuse_zero {
    ($config:expr => $($field:ident),*) => {$(
        $crate::settings::ConfigError::unless(
            $config.$field != Default::default(),
            stringify!($field),
            "must not be zero",
        )?;
    )*};
}
pub(crate) use refuse_zero;
