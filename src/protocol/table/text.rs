//! Header fields that have a syntax of their own.

/// Declares header fields that stay text until they are asked to parse, so that any value survives.
macro_rules! wire_texts {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name<'a>(alloc::borrow::Cow<'a, str>);

        impl<'a> $name<'a> {
            /// Wraps wire text, without checking it.
            #[inline]
            pub fn from_wire(text: impl Into<alloc::borrow::Cow<'a, str>>) -> Self {
                Self(text.into())
            }

            /// The wire text.
            #[inline]
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// Copies what is borrowed.
            #[inline]
            pub fn into_owned(self) -> $name<'static> {
                $name(self.0.into_owned().into())
            }
        }

        $crate::protocol::table::text_fields!($name);
    )*};
}
pub(crate) use wire_texts;
