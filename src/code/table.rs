//! The macro behind the lists of request codes and of response codes.

/// Declares a type of codes: `NAME = number,`, with `=> module::Request` if the docs can link to a typed form.
///
/// The type holds any number, so a code that is not listed survives, and only lacks a name.
macro_rules! codes {
    ($(#[$doc:meta])* $type:ident { $($(#[$meaning:meta])* $name:ident = $number:literal $(=> $module:ident::$request:ident)?,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub i32);

        $crate::serial::serde_integers!($type);

        impl $type {
            $(
                #[doc = concat!("Code ", $number, ".")]
                $(#[doc = concat!(
                    "Typed as [`", stringify!($request), "`](crate::protocol::", stringify!($module), "::", stringify!($request), ")."
                )])?
                $(#[$meaning])*
                pub const $name: Self = Self($number);
            )*

            /// The name of Java's constant, if there is one.
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }

        impl core::fmt::Display for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, "{} ({})", self.name().unwrap_or("unknown code"), self.0)
            }
        }

        impl core::fmt::Debug for $type {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }
    };
}
pub(crate) use codes;
