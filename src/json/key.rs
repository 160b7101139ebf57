//! The text of a key or of a scalar, which may stand for a number or a boolean.

use alloc::borrow::Cow;

use serde::de::{Deserializer, Error as _, IntoDeserializer, Unexpected, Visitor};

use super::Error;
use super::scalar::{boolean, double, integer};
use crate::basics::excerpt;

pub(super) struct Key<'de>(pub Cow<'de, str>);

macro_rules! parsed {
    ($($method:ident => $visit:ident by $parse:expr,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match $parse(&self.0) {
                Some(value) => visitor.$visit(value),
                None => Err(Error::invalid_value(Unexpected::Str(&excerpt(&self.0)), &visitor)),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
            Cow::Owned(text) => visitor.visit_string(text),
        }
    }

    parsed! {
        deserialize_bool => visit_bool by boolean,
        deserialize_i8 => visit_i64 by integer,
        deserialize_i16 => visit_i64 by integer,
        deserialize_i32 => visit_i64 by integer,
        deserialize_i64 => visit_i64 by integer,
        deserialize_i128 => visit_i128 by integer,
        deserialize_u8 => visit_u64 by integer,
        deserialize_u16 => visit_u64 by integer,
        deserialize_u32 => visit_u64 by integer,
        deserialize_u64 => visit_u64 by integer,
        deserialize_u128 => visit_u128 by |text: &str| text.parse().ok(),
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match double(&self.0) {
            Some(value) => visitor.visit_f64(value),
            None => Err(Error::invalid_value(Unexpected::Str(&excerpt(&self.0)), &"a finite number")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
