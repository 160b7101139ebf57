//! Request codes, response codes, languages and versions.
//!
//! Each is a number with named constants, so a value that this crate does not know survives.
//!
//! ```
//! use rocketmq_wire::code::RequestCode;
//!
//! assert_eq!(RequestCode(105), RequestCode::GET_ROUTEINFO_BY_TOPIC);
//! assert_eq!(RequestCode(105).to_string(), "GET_ROUTEINFO_BY_TOPIC (105)");
//! assert_eq!(RequestCode(9999).name(), None);
//! ```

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

mod language;
mod request;
mod response;

pub use language::Language;
pub use request::RequestCode;
pub use response::ResponseCode;

use crate::serial::serde_integers;
use crate::settings::plain_settings;

/// A RocketMQ release, as the number that every frame carries. Servers choose formats by it.
#[doc(alias = "MQVersion")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub i32);

serde_integers!(Version);
plain_settings!(Version, Language);

impl Version {
    /// The first whose registrations have a wrapper around the topic table.
    pub const V3_0_11: Self = Self(37);
    /// The last whose signatures leave out `_UNIQUE_KEY_QUERY`.
    pub const V4_9_3: Self = Self(399);
    /// The first that gets routes in standard JSON.
    pub const V4_9_4: Self = Self(401);
    /// The oldest that this crate is tested against.
    pub const V4_9_7: Self = Self(407);
    /// The first whose compressed registrations carry attributes and static topics.
    pub const V5_0_0: Self = Self(413);
    /// Release 5.3.3.
    pub const V5_3_3: Self = Self(479);
    /// The newest that this crate is tested against, and the one that it sends by default.
    pub const V5_5_0: Self = Self(513);
}
