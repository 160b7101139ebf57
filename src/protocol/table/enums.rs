/// Declares Java's enums for bodies: `Variant = "NAME",`. Each also gets the variant `Unknown`.
macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$meaning])* #[doc(alias = $text)] $variant,)*
            /// No name, or one that this crate does not know. As in Java, it is left out when it is written.
            #[default]
            Unknown,
        }

        impl $name {
            /// Every variant that has a name.
            pub const NAMED: &[Self] = &[$(Self::$variant),*];

            /// The variant of this name. Case matters.
            #[inline]
            pub fn from_name(name: &str) -> Self {
                match name {
                    $($text => Self::$variant,)*
                    _ => Self::Unknown,
                }
            }

            /// The name on the wire.
            #[inline]
            pub const fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$variant => Some($text),)*
                    Self::Unknown => None,
                }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.name().serialize(serializer)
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
