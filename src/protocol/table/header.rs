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

            #[inline]
            fn read(frame: &'a $crate::frame::Frame) -> Result<Self, $crate::frame::HeaderError> {
                #[allow(non_camel_case_types)]
                enum Slot { $($field),* }
                let ([$($field),*], _others) = frame.find(|key| match key {
                    $(_ if key == $key.as_bytes() => Some(Slot::$field as usize),)*
                    _ => None,
                });
                $(
                    let $field: $type = $crate::protocol::table::read_field($key, $field, || None$(.or(Some($default)))?)?;
                    $(if !($valid)($field) {
                        return Err($crate::frame::HeaderError::invalid($key, &frame.field($key).unwrap_or_default(), $rule));
                    })?
                )*
                Ok(Self { $($field,)* $(rpc: if _others { frame.header()? } else { $parent::default() },)? })
            }

            #[inline]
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
