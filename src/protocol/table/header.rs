//! From a table of fields to a typed header. Its two readers, the hot and the plain one, must give the same results.

/// Declares typed headers. `Name<'a>: Parent` also has the fields of `Parent`, as its member `rpc`.
///
/// `[hot]` after the name marks one that comes with every message. Its reader and writer are inlined for each field,
/// which is quicker and ten times the code.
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

    (@methods $a:lifetime [hot] [$($parent:ident)?] $($field:ident $key:literal [$($default:expr)?] [])*) => {
        #[inline(always)]
        fn read(frame: &$a $crate::frame::Frame) -> Result<Self, $crate::frame::HeaderError> {
            use $crate::protocol::table::{last, read_field};
            let mut walk = frame.walk();
            let mut key_buffer = alloc::vec::Vec::new();
            // Whether there are fields that a parent may own. A header without a parent does not ask.
            let mut _has_others = false;
            // First the fields that come in the table's order, then all that are left.
            $(let mut $field = walk.take($key);)*
            while let Some((key, place)) = walk.next(&mut key_buffer) {
                match key {
                    $(_ if key == $key.as_bytes() => $field = place,)*
                    _ => _has_others = true,
                }
            }
            let values = frame.values();
            Ok(Self {
                $($field: read_field(frame, $key, values.get($field), || last!(None $(, Some($default))?))?,)*
                $(rpc: if _has_others { $crate::protocol::table::read_apart(frame)? } else { $parent::default() },)?
            })
        }

        #[inline(always)]
        fn write(&self, out: &mut impl $crate::frame::FieldWriter) {
            $($crate::protocol::table::Field::write(&self.$field, $key, out);)*
            $(<$parent<$a> as $crate::frame::Header<$a>>::write(&self.rpc, out);)?
        }
    };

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
