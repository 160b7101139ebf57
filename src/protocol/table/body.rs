use serde::de::{Deserialize, DeserializeSeed, Deserializer};

/// Declares JSON bodies. List members in Java's order, which is by key; `"key" | "other"` also reads `other`.
///
/// Unlike serde's derive, this takes the last of a repeated member as Java does, and costs users no proc macro.
macro_rules! bodies {
    ($(
        $(#[$doc:meta])*
        $name:ident $(, new($($argument:ident: $argument_type:ty),+))? {
            $($(#[$meaning:meta])* $field:ident: $type:ty = $key:literal $(| $alias:literal)? $(or($default:expr))?;)*
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$meaning])* #[doc = concat!("Member `", $key, "`.")] pub $field: $type,)*
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self { $($field: $crate::protocol::table::last!(Default::default() $(, $default)?),)* }
            }
        }

        impl $name {
            $crate::protocol::table::constructor!($($($argument: $argument_type),+)?);
        }

        impl $crate::protocol::JsonBody for $name {}

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeStruct;
                let mut out = serializer.serialize_struct(stringify!($name), [$($key),*].len())?;
                $(out.serialize_field($key, &self.$field)?;)*
                out.end()
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[allow(non_camel_case_types)]
                enum Slot { $($field),* }
                struct Members;

                impl<'de> serde::de::Visitor<'de> for Members {
                    type Value = $name;

                    fn expecting(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                        f.write_str(stringify!($name))
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, mut map: A) -> Result<$name, A::Error> {
                        let mut body = $name::default();
                        let slot_of = |key: &str| match key {
                            $($key $(| $alias)? => Some(Slot::$field),)*
                            _ => None,
                        };
                        while let Some(slot) = map.next_key_seed($crate::protocol::table::Member(slot_of))? {
                            match slot {
                                $(Some(Slot::$field) => map.next_value_seed($crate::protocol::table::InPlace(&mut body.$field))?,)*
                                None => _ = map.next_value::<serde::de::IgnoredAny>()?,
                            }
                        }
                        Ok(body)
                    }
                }

                deserializer.deserialize_struct(stringify!($name), &[$($key),*], Members)
            }
        }
    )*};
}
pub(crate) use bodies;

/// Reads the name of a member, and gives what a function makes of it.
pub(crate) struct Member<F>(pub F);

impl<'de, T, F: FnOnce(&str) -> T> DeserializeSeed<'de> for Member<F> {
    type Value = T;

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        deserializer.deserialize_identifier(crate::text::FromText(self.0))
    }
}

/// Reads a `T` into its place: a `Text` that is returned is copied piecemeal, which stalls the CPU.
pub(crate) struct InPlace<'a, T>(pub &'a mut T);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for InPlace<'_, T> {
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        T::deserialize_in_place(deserializer, self.0)
    }
}
