//! What POP's strings have in common.

use crate::text::{Text, excerpt};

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
pub(super) use wire_texts;

/// One of POP's strings does not parse, or cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
#[non_exhaustive]
pub struct PopTextError {
    /// The text or its bad item, shortened if it is long.
    pub text: Text,
    /// What it should be.
    pub expected: &'static str,
}

impl PopTextError {
    pub(super) fn new(text: &str, expected: &'static str) -> Self {
        Self { text: excerpt(text), expected }
    }
}
