/// Declares Java's enums for bodies: `Variant = "NAME",`. Each also gets the variant `Unknown`.
macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $variant:ident = $text:literal,)* })*) => {$(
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
                Some(self.name()).filter(|name| !name.is_empty()).serialize(serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::text::FromText(Self::from_name))
            }
        }
    )*};
}
pub(crate) use enums;
