//! Real types for what Java keeps in integers. They judge nothing, so every value survives.

/// Declares a type of flag bits over an `i32`.
macro_rules! flags {
    ($(#[$doc:meta])* $type:ident { $($(#[$meaning:meta])* $name:ident = $bits:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub i32);

        $crate::basics::serde_integers!($type);

        impl $type {
            $($(#[$meaning])* pub const $name: Self = Self($bits);)*

            /// Whether all of `other`'s bits are set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// These flags without `other`'s bits.
            #[must_use]
            pub const fn without(self, other: Self) -> Self {
                Self(self.0 & !other.0)
            }
        }

        impl core::ops::BitOr for $type {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl core::ops::BitAnd for $type {
            type Output = Self;

            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }
    };
}
pub(crate) use flags;

/// Declares a type over an integer, with names for the values that have one.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident($inner:ty) { $($(#[$meaning:meta])* $name:ident = $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub $inner);

        $crate::basics::serde_integers!($type);

        impl $type {
            $($(#[$meaning])* pub const $name: Self = Self($value);)*
        }

        impl core::fmt::Display for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}
pub(crate) use named;

/// Gives wrappers of an integer the form of that integer.
macro_rules! serde_integers {
    ($($type:ty),*) => {$(
        impl serde::Serialize for $type {
            #[inline]
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(&self.0, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            #[inline(always)]
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                serde::Deserialize::deserialize(deserializer).map(Self)
            }
        }
    )*};
}
pub(crate) use serde_integers;
