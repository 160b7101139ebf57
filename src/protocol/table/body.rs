//! From a table of members to a JSON body: its struct, its defaults and its serde.

/// Declares JSON bodies. List members in Java's order, which is by key; `"key" | "other"` also reads `other`.
/// `[hot]` after the name marks one that comes by the thousand, and is worth inlining for. `each(Items)` or
/// `each(Values)` after a key reads a long list or a frequent map [in place](super::in_place). `written(Form)` after
/// a key writes the member in one of the [`forms`](crate::protocol::forms).
///
/// Unlike serde's derive, this takes the last of a repeated member as Java does, and costs users no proc macro.
macro_rules! bodies {
    ($(
        $(#[$doc:meta])*
        $name:ident $([$hot:ident])? $(, new($($argument:ident: $argument_type:ty),+))? {
            $($(#[$meaning:meta])* $field:ident: $type:ty = $key:literal $(| $alias:literal)? $(or($default:expr))? $(each($each:ident))? $(written($form:ident))?;)*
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

        impl $crate::protocol::table::members::Members for $name {
            const NAME: &'static str = stringify!($name);
            const TABLE: &'static $crate::protocol::table::members::Table = &$crate::protocol::table::members::Table {
                keys: &[$($key),*],
                types: &[$(stringify!($type)),*],
                aliases: &[$($(($alias, $key),)?)*],
            };

            fn read<'de, A: serde::de::MapAccess<'de>>(&mut self, at: usize, map: &mut A) -> Result<(), A::Error> {
                #[allow(non_camel_case_types)]
                enum Slot { $($field),* }
                match [$(Slot::$field),*][at] {
                    $(Slot::$field => $crate::protocol::table::members::read_value(
                        map,
                        $crate::protocol::table::bodies!(@seed self.$field, $($each)?),
                    ),)*
                }
            }
        }

        $crate::protocol::table::bodies!(@serde $name [$($hot)?] $($field $key [$($each)?] [$($form)?])*);
    )*};

    (@serde $name:ident [] $($field:ident $key:literal $each:tt [$($form:ident)?])*) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let mut out = serializer.serialize_struct(stringify!($name), [$($key),*].len())?;
                $($crate::protocol::table::members::write_value(
                    &mut out,
                    $key,
                    $crate::protocol::table::bodies!(@form self.$field, $($form)?),
                )?;)*
                serde::ser::SerializeStruct::end(out)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut body = Self::default();
                let fill = $crate::protocol::table::members::Fill(&mut body, Default::default());
                serde::de::DeserializeSeed::deserialize(fill, deserializer)?;
                Ok(body)
            }
        }
    };

    (@serde $name:ident [hot] $($field:ident $key:literal [$($each:ident)?] [])*) => {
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
                let mut body = Self::default();
                <Self as $crate::protocol::table::members::Hot>::fill(&mut body, deserializer).map(|()| body)
            }
        }

        impl $crate::protocol::table::members::Hot for $name {
            #[inline(always)]
            fn read_in_order<'de, A: serde::de::SeqAccess<'de>>(
                &mut self,
                members: &mut A,
            ) -> Result<$crate::protocol::table::members::Seen, A::Error> {
                #[allow(non_camel_case_types)]
                enum Slot { $($field),* }
                let mut seen = $crate::protocol::table::members::Seen::default();
                $(if members.next_element_seed($crate::protocol::table::bodies!(@seed self.$field, $($each)?))?.is_some() {
                    seen.insert(Slot::$field as usize);
                })*
                Ok(seen)
            }
        }
    };

    (@form $value:expr,) => { &$value };
    (@form $value:expr, $form:ident) => { &$form(&$value) };

    (@seed $place:expr,) => { $crate::protocol::table::in_place::InPlace(&mut $place) };
    (@seed $place:expr, $each:ident) => { $crate::protocol::table::in_place::$each(&mut $place) };
}
pub(crate) use bodies;
