//! From a table of fields to a typed header. Its two readers, the hot and the plain one, must give the same results.

/// Declares typed headers. `Name<'a>: Parent` also has the fields of `Parent`, as its member `rpc`.
///
/// `[hot]` after the name marks one that comes with every message. Its reader and writer are inlined for each field,
/// which is quicker and ten times the code. `[parent]` is the same, for one whose fields hot headers can inherit;
/// those cannot have an `or`.
macro_rules! headers {
    ($(
        $(#[$doc:meta])*
        $name:ident $(<$life:lifetime>)? $(: $parent:ident)? $([$hot:ident])? $(, new($($argument:ident: $argument_type:ty),+))? {
            $(
                $(#[$meaning:meta])*
                $field:ident: $type:ty = $key:literal $(or($default:expr))? $(start($start:expr))? $(valid($valid:expr, $rule:literal))?;
            )*
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name $(<$life>)? {
            $($(#[$meaning])* #[doc = concat!("Key `", $key, "`.")] pub $field: $type,)*
            $(#[doc = "The fields that most requests share."] pub rpc: $parent<'a>,)?
        }

        impl $(<$life>)? Default for $name $(<$life>)? {
            #[inline]
            fn default() -> Self {
                Self {
                    $($field: $crate::protocol::table::last!(Default::default() $(, $default)? $(, $start)?),)*
                    $(rpc: $parent::default(),)?
                }
            }
        }

        impl $(<$life>)? $name $(<$life>)? {
            $crate::protocol::table::constructor!($($($argument: $argument_type),+)?);
            $crate::protocol::table::headers!(@into_owned $name [$($life)?] [$($parent)?] $($field)*);
        }

        $crate::protocol::table::headers!(@serde $name [$($life)?] [$($parent)?] $($field)*);

        $crate::protocol::table::headers!(@parent $name [$($hot)?] $($field $key [$($default)?])*);

        impl<'a> $crate::frame::Header<'a> for $name $(<$life>)? {
            #[inline]
            fn keys() -> impl Iterator<Item = &'static str> {
                [$($key),*].iter().copied()$(.chain(<$parent<'a> as $crate::frame::Header<'a>>::keys()))?
            }

            #[inline]
            fn names() -> impl Iterator<Item = &'static str> {
                [$(stringify!($field)),*].iter().copied()$(.chain(<$parent<'a> as $crate::frame::Header<'a>>::names()))?
            }

            $crate::protocol::table::headers!(
                @methods 'a [$($hot)?] [$($parent)?] $($field $key [$($default)?] [$($valid, $rule)?])*
            );
        }
    )*};

    (@methods $a:lifetime [] [$($parent:ident)?]
        $($field:ident $key:literal [$($default:expr)?] [$($valid:expr, $rule:literal)?])*
    ) => {
        #[inline]
        fn read(frame: &$a $crate::frame::Frame) -> Result<Self, $crate::frame::HeaderError> {
            use $crate::protocol::table::{last, plain};
            let mut reader = plain::Reader::new(frame, &[$($key),*]);
            let header = Self {
                $($field: reader.field(
                    last!(None $(, Some($default))?),
                    last!(None $(, Some((|value| ($valid)(*value), $rule)))?),
                ),)*
                $(rpc: reader.parent::<$parent<$a>>(),)?
            };
            reader.finish(header)
        }

        fn write(&self, out: &mut impl $crate::frame::FieldWriter) {
            let out = &mut $crate::protocol::table::plain::Writer(out);
            $($crate::protocol::table::Field::write(&self.$field, $key, out);)*
            $(<$parent<$a> as $crate::frame::Header<$a>>::write(&self.rpc, out);)?
        }
    };

    (@methods $a:lifetime [$hot:ident] [$($parent:ident)?] $($field:ident $key:literal [$($default:expr)?] [])*) => {
        #[inline(always)]
        fn read(frame: &$a $crate::frame::Frame) -> Result<Self, $crate::frame::HeaderError> {
            use $crate::frame::{KeyTable, Place};
            use $crate::protocol::table::{last, read_field};
            const OWN: &[&str] = &[$($key),*];
            const INHERITED: &[&str] = last!(&[] $(, <$parent<'static> as $crate::protocol::table::Parent>::KEYS)?);
            static TABLE: KeyTable = KeyTable::new(OWN, INHERITED);

            // First the fields that come in the table's order, then all that are left.
            let mut walk = frame.walk();
            let mut places = [Place::ABSENT; OWN.len() + INHERITED.len()];
            let [$($field,)* ..] = &mut places;
            $(*$field = walk.take($key);)*
            let has_others = !walk.is_finished();
            if has_others {
                walk.sort_into(&mut places, #[inline(always)] |bytes, len| {
                    // Only requests have parents, and only they may be shuffled. In a steady order, comparing is quicker.
                    if INHERITED.is_empty() {
                        let key = bytes.get(..len)?;
                        OWN.iter().position(|own| own.as_bytes() == key)
                    } else {
                        TABLE.find(bytes, len)
                    }
                });
            }

            let values = frame.values();
            let [$($field,)* _inherited @ ..] = &places;
            Ok(Self {
                $($field: read_field(frame, $key, values.get(*$field), || last!(None $(, Some($default))?))?,)*
                $(rpc: if has_others && _inherited.iter().any(|place| !place.is_absent()) {
                    $crate::protocol::table::Parent::from_places(frame, &values, _inherited)?
                } else {
                    $parent::default()
                },)?
            })
        }

        #[inline(always)]
        fn write(&self, out: &mut impl $crate::frame::FieldWriter) {
            $($crate::protocol::table::Field::write(&self.$field, $key, out);)*
            $(<$parent<$a> as $crate::frame::Header<$a>>::write(&self.rpc, out);)?
        }
    };

    (@parent $name:ident [parent] $($field:ident $key:literal [])*) => {
        impl<'a> $crate::protocol::table::Parent<'a> for $name<'a> {
            const KEYS: &'static [&'static str] = &[$($key),*];

            #[inline(never)]
            fn from_places(
                frame: &$crate::frame::Frame,
                values: &$crate::frame::Values<'a>,
                places: &[$crate::frame::Place],
            ) -> Result<Self, $crate::frame::HeaderError> {
                let mut values = places.iter().map(|place| values.get(*place));
                Ok(Self { $($field: $crate::protocol::table::read_field(frame, $key, values.next().flatten(), || None)?),* })
            }
        }
    };
    (@parent $($other:tt)*) => {};

    (@serde $name:ident [$($life:lifetime)?] [] $($field:ident)*) => {
        $crate::serial::serde_fields!($name $(<$life>)? from Self::default() => $($field),*);
    };
    (@serde $name:ident $life:tt [$parent:ident] $($field:ident)*) => {
        $crate::protocol::table::headers!(@serde $name $life [] $($field)* rpc);
    };

    (@into_owned $name:ident [] [] $($field:ident)*) => {};
    (@into_owned $name:ident [$life:lifetime] [$($parent:ident)?] $($field:ident)*) => {
        /// Copies what is borrowed, so that the header outlives its frame.
        #[inline]
        pub fn into_owned(self) -> $name<'static> {
            $name {
                $($field: $crate::protocol::table::Field::into_owned(self.$field),)*
                $(rpc: $parent::into_owned(self.rpc),)?
            }
        }
    };
}
pub(crate) use headers;
