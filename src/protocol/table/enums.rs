//! From a table of Java's constants to an enum that keeps unknown names.

/// Declares Java's enums for bodies: `Variant = "NAME",`. Each also gets the variant `Unknown`.
///
/// List them in the order of Java's ordinals. `[text]` after the name marks one that Java's body keeps as a string,
/// so that it has no ordinals or other spellings.
macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident $([$kind:ident])? { $($(#[$meaning:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$meaning])* #[doc(alias = $text)] $variant,)*
            /// A name that this crate does not know. The default is an empty one, which is left out when it is written.
            Unknown($crate::Text),
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self::Unknown($crate::Text::default())
            }
        }

        impl $name {
            /// Every variant but [`Unknown`](Self::Unknown).
            pub const NAMED: &[Self] = &[$(Self::$variant),*];

            /// The variant of this name. Case matters.
            #[inline]
            pub fn from_name(name: &str) -> Self {
                match name {
                    $($text => Self::$variant,)*
                    _ => Self::Unknown(name.into()),
                }
            }

            /// The name on the wire.
            #[inline]
            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unknown(name) => name,
                }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self.name() {
                    "" => serializer.serialize_newtype_struct($crate::json::hints::NOT_FOR_JAVA, ""),
                    name => serializer.serialize_str(name),
                }
            }
        }

        $crate::protocol::table::enums!(@read $name [$($kind)?] $($text)*);
    )*};

    (@read $name:ident [] $($text:literal)*) => {
        impl $crate::json::JavaEnum for $name {
            const NAMES: &'static [&'static str] = &[$($text),*];

            #[inline]
            fn from_ordinal(ordinal: usize) -> Option<Self> {
                Self::NAMED.get(ordinal).cloned()
            }

            #[inline]
            fn unknown(name: &str) -> Self {
                Self::Unknown(name.into())
            }
        }

        /// Takes a name in any case, and Java's ordinal.
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::json::JavaEnum::read(deserializer)
            }
        }
    };

    (@read $name:ident [text] $($text:literal)*) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let name = Option::<$crate::Text>::deserialize(deserializer)?;
                Ok(Self::from_name(&name.unwrap_or_default()))
            }
        }
    };
}
pub(crate) use enums;
