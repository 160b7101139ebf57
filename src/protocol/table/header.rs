/// Declares typed headers. `Name<'a>: Parent` also has the fields of `Parent`, as its member `rpc`.
macro_rules! headers {
    ($(
        $(#[$doc:meta])*
        $name:ident $(<$life:lifetime>)? $(: $parent:ident)? $(, new($($argument:ident: $argument_type:ty),+))? {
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
                    $($field: $crate::protocol::table::initial!($($default)? $($start)?),)*
                    $(rpc: $parent::default(),)?
                }
            }
        }

        impl $(<$life>)? $name $(<$life>)? {
            $crate::protocol::table::constructor!($($($argument: $argument_type),+)?);
            $crate::protocol::table::headers!(@into_owned $name [$($life)?] [$($parent)?] $($field)*);
        }

        impl<'a> $crate::frame::Header<'a> for $name $(<$life>)? {
            fn keys() -> impl Iterator<Item = &'static str> {
                [$($key),*].into_iter()$(.chain(<$parent<'a> as $crate::frame::Header<'a>>::keys()))?
            }

            #[inline(always)]
            fn read(frame: &'a $crate::frame::Frame) -> Result<Self, $crate::frame::HeaderError> {
                use $crate::protocol::table::{Field, read_field};
                let _values = frame.values();
                let (mut walk, mut spare, mut _others) = (frame.walk(), alloc::vec::Vec::new(), false);
                $(let mut $field = walk.take($key);)*
                while let Some((key, _place)) = walk.next(&mut spare) {
                    match key {
                        $(_ if key == $key.as_bytes() => $field = _place,)*
                        _ => _others = true,
                    }
                }
                Ok(Self {
                    $($field: read_field(
                        frame,
                        $key,
                        _values.get($field),
                        || None$(.or(Some($default)))?,
                        |_value: &$type| true $(&& ($valid)(*_value))?,
                        [$($rule,)? <$type>::EXPECTED][0],
                    )?,)*
                    $(rpc: if _others { $crate::protocol::table::read_apart(frame)? } else { $parent::default() },)?
                })
            }

            #[inline(always)]
            fn write(&self, out: &mut impl $crate::frame::FieldWriter) {
                $($crate::protocol::table::Field::write(&self.$field, $key, out);)*
                $(<$parent<'a> as $crate::frame::Header<'a>>::write(&self.rpc, out);)?
            }
        }
    )*};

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
