//! The macros that turn a line of a table into a field, a member or a request.
//!
//! In all tables `name: Type = "key";` gives the Rust name, the type and the exact wire key.
//!
//! - `or(value)` after the key is what an absent one reads as.
//! - `start(value)` is what `new` puts into a header field, where zero or the value of `or` is of no use.
//! - `new(name: Type, …)` after a type's name lists the fields that its constructor takes. An optional one is
//!   listed without its `Option`.

mod body;
mod enums;
mod field;
pub(super) mod forms;
mod header;
pub(super) mod in_place;
pub(super) mod members;
pub(super) mod plain;
mod request;
mod text;

pub(super) use body::bodies;
pub(super) use enums::enums;
pub(super) use field::{Field, read_apart, read_field, text_fields};
pub(super) use header::headers;
pub(super) use request::requests;
pub(super) use text::wire_texts;

/// The last of some values: a table's own, if it gives one.
macro_rules! last {
    ($value:expr) => { $value };
    ($earlier:expr, $($later:expr),+) => { $crate::protocol::table::last!($($later),+) };
}
pub(super) use last;

/// Declares `new`, if the table asks for it.
macro_rules! constructor {
    () => {};
    ($($field:ident: $type:ty),+) => {
        /// Takes the fields that identify it. The others are public, and start at their defaults.
        #[allow(clippy::needless_update, clippy::useless_conversion)]
        #[inline]
        pub fn new($($field: impl Into<$type>),+) -> Self {
            Self { $($field: Into::<$type>::into($field).into(),)+ ..Self::default() }
        }
    };
}
pub(super) use constructor;

/// Makes newtypes over integers usable in headers.
macro_rules! wire_integers {
    ($($type:ty: $inner:ty),* $(,)?) => {$(
        impl<'a> $crate::protocol::table::Field<'a> for $type {
            type Owned = Self;
            const EXPECTED: &'static str = <$inner as $crate::protocol::table::Field<'a>>::EXPECTED;

            #[inline(always)]
            fn read(value: $crate::frame::Value<'a>) -> Option<Self> {
                <$inner as $crate::protocol::table::Field<'a>>::read(value).map(Self)
            }

            #[inline(always)]
            fn write(&self, key: &str, out: &mut impl $crate::frame::FieldWriter) {
                out.integer(key, self.0.into());
            }

            fn into_owned(self) -> Self {
                self
            }
        }
    )*};
}
pub(super) use wire_integers;
