//! Reading the dialect, in one pass: the entry points, and serde's `Deserializer`.
//!
//! A method that succeeds leaves the scanner just after its value, also if a `$ref` has taken it elsewhere meanwhile.

use alloc::borrow::Cow;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Visitor};

use super::budget::Budget;
use super::hints::{IN_ORDER, UNLESS_BLANK};
use super::items::{InOrder, Items, UnlessBlank};
use super::reader::{Opening, Reader, Shape};
use super::{Error, MAX_DEPTH};

/// Reads one value from text in the dialect, of which standard JSON is a part.
///
/// # Errors
///
/// If the text is not one value of the type, or passes [`MAX_DEPTH`], [`MAX_EXPANSION`](super::MAX_EXPANSION) or
/// [`MAX_MEMORY_PER_BYTE`](super::MAX_MEMORY_PER_BYTE).
#[doc(alias = "RemotingSerializable")]
pub fn from_slice<'de, T: Deserialize<'de>>(input: &'de [u8]) -> Result<T, Error> {
    read_on_budget(input, &mut Budget::growing())
}

/// Like [`from_slice`], with a fixed limit on the memory that the entries of lists and maps may take. It is for
/// text of your own that is denser than any body, or to hold a peer to less.
///
/// # Errors
///
/// As [`from_slice`], with `max_memory` in the place of [`MAX_MEMORY_PER_BYTE`](super::MAX_MEMORY_PER_BYTE).
pub fn from_slice_within<'de, T: Deserialize<'de>>(input: &'de [u8], max_memory: usize) -> Result<T, Error> {
    read_on_budget(input, &mut Budget::fixed(max_memory))
}

/// Reads one of several texts that share a budget.
pub(crate) fn read_on_budget<'de, T: Deserialize<'de>>(
    input: &'de [u8],
    budget: &mut Budget,
) -> Result<T, Error> {
    let mut reader = Reader::new(input, *budget);
    let value = T::deserialize(&mut reader).map_err(|error| error.at(reader.scanner.at))?;
    reader.scanner.expect_end()?;
    *budget = reader.budget;
    Ok(value)
}

impl<'de> Reader<'de> {
    /// Reads an object or a list through `visit`.
    #[inline(always)]
    fn container<T>(
        &mut self,
        shape: Shape,
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let open = if shape == Shape::List { b'[' } else { b'{' };
        // The shortcut leaves out all that could be a `$ref`, however it is quoted and spaced.
        let opening = match self.scanner.input.get(self.scanner.at..self.scanner.at + 3) {
            Some(&[first, b'"' | b'0'.., third])
                if first == open && third != b'$' && self.depth < MAX_DEPTH =>
            {
                self.scanner.at += 1;
                Opening { resume_at: None, has_brackets: true }
            }
            _ => self.open_unusual(shape)?,
        };
        self.depth += 1;
        let mut items = Items::new(self, shape, shape != Shape::List || opening.has_brackets);
        let value = visit(&mut items)?;
        items.close(shape)?;
        self.depth -= 1;
        self.scanner.at = opening.resume_at.unwrap_or(self.scanner.at);
        Ok(value)
    }

    /// [`deserialize_any`](de::Deserializer::deserialize_any) without its shortcut.
    #[inline(never)]
    fn any<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        use de::Deserializer;

        let resume_at = self.follow_reference()?;
        let next = self.scanner.peek();
        let mut ahead = self.scanner;
        let is_list = matches!(next, Some(b'[' | b'S' | b'T')) && ahead.eat_list_start();
        let value = match next {
            Some(b'{') => self.deserialize_map(visitor),
            _ if is_list => self.deserialize_seq(visitor),
            Some(b'"' | b'\'') => self.any_text()?.deserialize_any(visitor),
            Some(b't' | b'f') => self.deserialize_bool(visitor),
            Some(b'n' | b'N' | b'u') => self.deserialize_unit(visitor),
            _ => self.number(visitor),
        }?;
        self.scanner.at = resume_at.unwrap_or(self.scanner.at);
        Ok(value)
    }

    fn number<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        let key = self.scalar()?;
        if let Ok(unsigned) = key.0.parse() {
            visitor.visit_u64(unsigned)
        } else if let Ok(signed) = key.0.parse() {
            visitor.visit_i64(signed)
        } else {
            de::Deserializer::deserialize_f64(key, visitor)
        }
    }
}

macro_rules! integers {
    ($($method:ident => $visit:ident, $expected:literal;)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.scanner.lone_digit() {
                Some(digit) => visitor.$visit(digit.into()),
                None => visitor.$visit(self.any_integer($expected)?),
            }
        }
    )*};
}

macro_rules! scalars {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.scalar()?.$method(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.usual_string() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.any(visitor),
        }
    }

    integers! {
        deserialize_i32 => visit_i32, "an integer of 32 bits";
        deserialize_i64 => visit_i64, "an integer of 64 bits";
    }

    scalars! {
        deserialize_i8 deserialize_i16 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = match self.usual_string() {
            Some(text) => text,
            None => match self.any_text()?.0 {
                Cow::Borrowed(text) => text,
                Cow::Owned(text) => return visitor.visit_string(text),
            },
        };
        visitor.visit_borrowed_str(text)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.scanner.eat_null() { visitor.visit_f64(0.0) } else { self.scalar()?.deserialize_f64(visitor) }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.scanner.eat_literal(b"false") {
            visitor.visit_bool(false)
        } else if self.scanner.eat_literal(b"true") {
            visitor.visit_bool(true)
        } else {
            visitor.visit_bool(self.unusual_bool()?)
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.scanner.eat_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.scanner.eat_null() { visitor.visit_unit() } else { Err(self.scanner.fault("null").into()) }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_unit(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        if name == UNLESS_BLANK {
            visitor.visit_seq(UnlessBlank(self))
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.container(Shape::List, |items| visitor.visit_seq(items))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    #[inline(always)]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.container(
            Shape::Map,
            #[inline(always)]
            |items| visitor.visit_map(items),
        )
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == IN_ORDER {
            self.container(
                Shape::Struct,
                #[inline(always)]
                |items| visitor.visit_seq(InOrder { items, names }),
            )
        } else {
            self.container(Shape::Struct, |items| visitor.visit_map(items))
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.scanner.peek() == Some(b'{') {
            self.container(Shape::Struct, |items| visitor.visit_enum(MapAccessDeserializer::new(items)))
        } else {
            self.any_text()?.deserialize_enum(name, variants, visitor)
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.scanner.skip(self.depth)?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { bytes byte_buf }
}
