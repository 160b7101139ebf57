//! What `new` and `default` are made of, for headers and bodies alike.

/// The last of some values: a table's own, if it gives one.
macro_rules! last {
    ($value:expr) => { $value };
    ($earlier:expr, $($later:expr),+) => { $crate::protocol::table::last!($($later),+) };
}
pub(crate) use last;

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
pub(crate) use constructor;
