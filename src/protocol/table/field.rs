//! The types that a header field can have.

use alloc::borrow::Cow;

use crate::frame::{FieldWriter, Frame, HeaderError, Place, Value, Values};
use crate::message::Properties;

/// The text of a header, borrowed from the frame or from the caller where it can be.
pub(crate) type Str<'a> = Cow<'a, str>;

/// A type that a header's table can give a field.
pub(crate) trait Field<'a>: Sized {
    /// The same type without a borrow.
    type Owned;
    /// Completes "the value is not …".
    const EXPECTED: &'static str;

    /// `None` if the value is not of this type.
    fn read(value: Value<'a>) -> Option<Self>;

    fn write(&self, key: &str, out: &mut impl FieldWriter);

    fn into_owned(self) -> Self::Owned;

    /// What an absent field reads as, unless it is required.
    #[inline]
    fn absent() -> Option<Self> {
        None
    }
}

#[inline(always)]
pub(crate) fn read_field<'a, T: Field<'a>>(
    frame: &Frame,
    key: &'static str,
    value: Option<Value<'a>>,
    default: impl FnOnce() -> Option<T>,
) -> Result<T, HeaderError> {
    let value = match value {
        Some(value) => T::read(value),
        None => default().or_else(T::absent),
    };
    value.ok_or_else(|| fault(frame, key, T::EXPECTED))
}

/// The error for a field that could not be read. It looks the field up again, so that the usual path need keep nothing.
#[cold]
pub(super) fn fault(frame: &Frame, key: &'static str, expected: &'static str) -> HeaderError {
    frame.field(key).map_or(HeaderError::missing(key), |value| HeaderError::invalid(key, &value, expected))
}

/// A header whose fields a hot one inherits, and finds in the same pass as its own.
pub(crate) trait Parent<'a>: Sized {
    const KEYS: &'static [&'static str];

    /// `places` has one for each key. This is a call, so that its code is not copied into every heir.
    fn from_places(frame: &Frame, values: &Values<'a>, places: &[Place]) -> Result<Self, HeaderError>;
}

impl<'a, T: Field<'a>> Field<'a> for Option<T> {
    type Owned = Option<T::Owned>;
    const EXPECTED: &'static str = T::EXPECTED;

    #[inline(always)]
    fn read(value: Value<'a>) -> Option<Self> {
        T::read(value).map(Some)
    }

    #[inline(always)]
    fn write(&self, key: &str, out: &mut impl FieldWriter) {
        if let Some(value) = self {
            value.write(key, out);
        }
    }

    fn into_owned(self) -> Self::Owned {
        self.map(T::into_owned)
    }

    #[inline]
    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<'a> Field<'a> for Cow<'a, str> {
    type Owned = Cow<'static, str>;
    const EXPECTED: &'static str = "text";

    #[inline(always)]
    fn read(value: Value<'a>) -> Option<Self> {
        Some(value.text())
    }

    #[inline(always)]
    fn write(&self, key: &str, out: &mut impl FieldWriter) {
        out.text(key, self);
    }

    fn into_owned(self) -> Cow<'static, str> {
        Cow::Owned(Cow::into_owned(self))
    }
}

macro_rules! integers {
    ($($type:ty, $expected:literal;)*) => {$(
        impl Field<'_> for $type {
            type Owned = Self;
            const EXPECTED: &'static str = $expected;

            #[inline(always)]
            fn read(value: Value<'_>) -> Option<Self> {
                value.integer()?.try_into().ok()
            }

            #[inline(always)]
            fn write(&self, key: &str, out: &mut impl FieldWriter) {
                out.integer(key, (*self).into());
            }

            fn into_owned(self) -> Self {
                self
            }
        }
    )*};
}

integers! {
    i32, "an integer of 32 bits";
    i64, "an integer of 64 bits";
}

impl Field<'_> for bool {
    type Owned = Self;
    const EXPECTED: &'static str = "a boolean";

    #[inline(always)]
    fn read(value: Value<'_>) -> Option<Self> {
        Some(value.boolean())
    }

    #[inline(always)]
    fn write(&self, key: &str, out: &mut impl FieldWriter) {
        out.boolean(key, *self);
    }

    fn into_owned(self) -> Self {
        self
    }
}

/// Makes wrappers of wire text usable in headers. For serde they are that text.
macro_rules! text_fields {
    ($($type:ident),*) => {$(
        impl<'a> $crate::protocol::table::Field<'a> for $type<'a> {
            type Owned = $type<'static>;
            const EXPECTED: &'static str = "text";

            #[inline(always)]
            fn read(value: $crate::frame::Value<'a>) -> Option<Self> {
                Some(Self::from_wire(value.text()))
            }

            #[inline(always)]
            fn write(&self, key: &str, out: &mut impl $crate::frame::FieldWriter) {
                out.text(key, self.as_str());
            }

            fn into_owned(self) -> Self::Owned {
                $type::into_owned(self)
            }
        }

        /// As its wire text.
        impl serde::Serialize for $type<'_> {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type<'_> {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                alloc::string::String::deserialize(deserializer).map(Self::from_wire)
            }
        }
    )*};
}
pub(crate) use text_fields;

text_fields!(Properties);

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
pub(crate) use wire_integers;
