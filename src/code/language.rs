//! The language that a client names itself by. A known one is always held as its number, so that equality holds.

use alloc::sync::Arc;
use core::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::JavaEnum;
use crate::json::hints::NOT_FOR_JAVA;
use crate::settings::plain_settings;

/// The language of a frame's sender: a name in JSON, and a number in a binary header.
///
/// An unknown one is kept in the form in which it came, and can be written only in that form.
#[doc(alias = "LanguageCode")]
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Language(Form);

plain_settings!(Language);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Form {
    Code(u8),
    UnknownName(Arc<str>),
}

macro_rules! languages {
    ($($name:ident = $code:literal,)*) => {
        /// A language's number is its ordinal. An unknown one is kept too.
        impl JavaEnum for Language {
            const NAMES: &'static [&'static str] = &[$(stringify!($name)),*];

            fn from_ordinal(ordinal: usize) -> Option<Self> {
                ordinal.try_into().ok().map(Self::from_code)
            }

            fn unknown(name: &str) -> Self {
                Self(Form::UnknownName(name.into()))
            }
        }

        impl Language {
            $(
                #[doc = concat!("Language ", $code, ".")]
                pub const $name: Self = Self::from_code($code);
            )*

            /// The language of this name. Case matters.
            pub fn from_name(name: &str) -> Self {
                match name {
                    $(stringify!($name) => Self::$name,)*
                    _ => Self::unknown(name),
                }
            }

            /// The name, unless this is an unknown number.
            #[inline]
            pub fn name(&self) -> Option<&str> {
                match &self.0 {
                    $(Form::Code($code) => Some(stringify!($name)),)*
                    Form::Code(_) => None,
                    Form::UnknownName(name) => Some(name),
                }
            }
        }
    };
}

languages! {
    JAVA = 0,
    CPP = 1,
    DOTNET = 2,
    PYTHON = 3,
    DELPHI = 4,
    ERLANG = 5,
    RUBY = 6,
    OTHER = 7,
    HTTP = 8,
    GO = 9,
    PHP = 10,
    OMS = 11,
    RUST = 12,
    NODE_JS = 13,
}

impl Language {
    /// The language of this number.
    pub const fn from_code(code: u8) -> Self {
        Self(Form::Code(code))
    }

    /// The number, unless this is an unknown name.
    #[inline]
    pub fn code(&self) -> Option<u8> {
        match self.0 {
            Form::Code(code) => Some(code),
            Form::UnknownName(_) => None,
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0, self.name()) {
            (Form::Code(code), None) => code.fmt(f),
            (_, name) => name.unwrap_or_default().fmt(f),
        }
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Form::Code(_) => write!(f, "{self}"),
            Form::UnknownName(name) => name.fmt(f),
        }
    }
}

/// Its name, or else its number. Java refuses an unknown number, so the dialect leaves that out.
impl Serialize for Language {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.name() {
            Some(name) => serializer.serialize_str(name),
            None => serializer.serialize_newtype_struct(NOT_FOR_JAVA, &self.code()),
        }
    }
}

impl<'de> Deserialize<'de> for Language {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(deserializer)
    }
}
