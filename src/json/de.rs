//! Reading the dialect, in one pass.

use alloc::borrow::Cow;
use core::mem;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Visitor};

use super::escape::{next_delimiter, unescape};
use super::key::Key;
use super::reference::References;
use super::scan::{BYTE_ORDER_MARK, Scanner, Span, TOO_DEEP};
use super::{Error, IN_ORDER, MAX_DEPTH};
use crate::word::{load, starts_with};

/// Reads one value from text in the dialect, of which standard JSON is a part.
///
/// # Errors
///
/// If the text is not UTF-8, is not one value of the type, or passes [`MAX_DEPTH`] or
/// [`MAX_EXPANSION`](super::MAX_EXPANSION).
#[doc(alias = "RemotingSerializable")]
pub fn from_slice<'de, T: Deserialize<'de>>(input: &'de [u8]) -> Result<T, Error> {
    let text =
        simdutf8::compat::from_utf8(input).map_err(|e| Error::new("invalid UTF-8").at(e.valid_up_to()))?;
    // Bodies are also kept as files, and editors put a byte order mark in front of those.
    let mut scanner = Scanner { input, at: 0 };
    scanner.eat_literal(BYTE_ORDER_MARK);
    let mut reader = Reader { text, scanner, depth: 0, references: References::default() };
    let value = T::deserialize(&mut reader).map_err(|error| error.at(reader.scanner.at))?;
    reader.scanner.expect_end()?;
    Ok(value)
}

struct Reader<'de> {
    text: &'de str,
    scanner: Scanner<'de>,
    depth: usize,
    references: References,
}

impl<'de> Reader<'de> {
    #[inline(always)]
    fn text_at(&self, span: Span) -> Key<'de> {
        let text = &self.text[span.range()];
        Key(if span.escaped { Cow::Owned(unescape(text)) } else { Cow::Borrowed(text) })
    }

    /// A shortcut for [`scalar`](Self::scalar): takes a string without escapes.
    #[inline(always)]
    fn usual_string(&mut self) -> Option<&'de str> {
        let (bytes, start) = (self.text.as_bytes(), self.scanner.at + 1);
        let end = next_delimiter(bytes, start).filter(|&end| [bytes[start - 1], bytes[end]] == *b"\"\"")?;
        self.text.get(start..end).inspect(|_| self.scanner.at = end + 1)
    }

    /// The next value as text, which [`Key`] can turn into any scalar.
    fn scalar(&mut self) -> Result<Key<'de>, Error> {
        if self.scanner.peek() == Some(b'n') {
            return Err(self.scanner.fault("a value that is not null").into());
        }
        let span = self.scanner.text()?;
        Ok(self.text_at(span))
    }

    /// Goes to the value that the next one refers to, if it is a `$ref`, and says where to come back to.
    fn follow_reference(&mut self) -> Result<Option<usize>, Error> {
        let mut ahead = self.scanner;
        if !(ahead.eat(b'{') && ahead.eat(b'"') && ahead.eat_literal(b"$")) {
            return Ok(None);
        }
        let target = self.references.follow(self.text, &mut self.scanner)?;
        Ok(target.map(|target| mem::replace(&mut self.scanner.at, target)))
    }

    /// Moves past the opening bracket of the next value or of the one that it refers to.
    #[inline(never)]
    fn open_unusual(&mut self, open: u8) -> Result<Option<usize>, Error> {
        let back = self.follow_reference()?;
        if self.depth == MAX_DEPTH {
            return Err(self.scanner.fault(TOO_DEEP).into());
        }
        self.scanner.expect(open, if open == b'{' { "an object" } else { "a list" })?;
        Ok(back)
    }

    /// Reads an object or a list through `visit`.
    #[inline(always)]
    fn container<T>(
        &mut self,
        [open, close]: [u8; 2],
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let back = match self.scanner.input.get(self.scanner.at..self.scanner.at + 3) {
            Some(&[first, second, third])
                if first == open && second > b' ' && third != b'$' && self.depth < MAX_DEPTH =>
            {
                self.scanner.at += 1;
                None
            }
            _ => self.open_unusual(open)?,
        };
        self.depth += 1;
        let mut items = Items { reader: self, first: true, closed: false, key: Span::default() };
        let value = visit(&mut items)?;
        if !items.closed {
            self.scanner.expect(close, "no more items")?;
        }
        self.depth -= 1;
        self.scanner.at = back.unwrap_or(self.scanner.at);
        Ok(value)
    }

    fn number<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        let key = self.scalar()?;
        match (key.0.parse(), key.0.parse()) {
            (Ok(unsigned), _) => visitor.visit_u64(unsigned),
            (_, Ok(signed)) => visitor.visit_i64(signed),
            _ => de::Deserializer::deserialize_f64(key, visitor),
        }
    }
}

macro_rules! integers {
    ($($method:ident => $visit:ident, $expected:literal;)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.scanner.integer($expected)?)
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

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let back = self.follow_reference()?;
        let value = match self.scanner.peek() {
            Some(b'{') => self.deserialize_map(visitor),
            Some(b'[') => self.deserialize_seq(visitor),
            Some(b'"') => self.deserialize_str(visitor),
            Some(b't' | b'f') => self.deserialize_bool(visitor),
            Some(b'n') => self.deserialize_unit(visitor),
            _ => self.number(visitor),
        }?;
        self.scanner.at = back.unwrap_or(self.scanner.at);
        Ok(value)
    }

    integers! {
        deserialize_i32 => visit_i32, "an integer of 32 bits";
        deserialize_i64 => visit_i64, "an integer of 64 bits";
    }

    scalars! {
        deserialize_i8 deserialize_i16 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_char deserialize_identifier
    }

    #[inline(always)]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = match self.usual_string() {
            Some(text) => text,
            None => match self.scalar()?.0 {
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
            self.scalar()?.deserialize_bool(visitor)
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

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.container(*b"[]", |items| visitor.visit_seq(items))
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

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.container(*b"{}", |items| visitor.visit_map(items))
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
                *b"{}",
                #[inline(always)]
                |items| visitor.visit_seq(InOrder { items, names }),
            )
        } else {
            self.deserialize_map(visitor)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.scanner.peek() == Some(b'{') {
            self.container(*b"{}", |items| visitor.visit_enum(MapAccessDeserializer::new(items)))
        } else {
            self.scalar()?.deserialize_enum(name, variants, visitor)
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.scanner.skip(self.depth)?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { bytes byte_buf }
}

/// The inside of an object or a list.
struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    first: bool,
    closed: bool,
    key: Span,
}

impl<'de> Items<'_, 'de> {
    #[inline(always)]
    fn advance(&mut self, close: u8) -> Result<bool, Error> {
        self.closed = self.closed || !self.reader.scanner.next_item(close, mem::take(&mut self.first))?;
        Ok(!self.closed)
    }

    /// Moves to the next member's value and says whether its key is quoted, unless the object ends.
    ///
    /// A member whose value is null counts as absent, so it is passed before anyone sees its key.
    fn any_key(&mut self) -> Result<Option<bool>, Error> {
        while self.advance(b'}')? {
            let scanner = &mut self.reader.scanner;
            let quoted = scanner.peek() == Some(b'"');
            self.key = scanner.text()?;
            scanner.expect(b':', "a colon")?;
            if !scanner.eat_null() {
                return Ok(Some(quoted));
            }
        }
        Ok(None)
    }

    /// A shortcut for [`any_key`](Self::any_key): takes `,"key":` without spaces or escapes, and before no null.
    #[inline(always)]
    fn usual_key(&mut self) -> Option<&'de str> {
        let (text, at) = (self.reader.text, self.reader.scanner.at);
        let start = match load(text.as_bytes(), at)? {
            word if starts_with(word, b",\"") && !self.first => at + 2,
            word if starts_with(word, b"\"") && self.first => at + 1,
            _ => return None,
        };
        let key = text.get(start..next_delimiter(text.as_bytes(), start)?)?;
        let end = start + key.len();
        let &[b'"', b':', b'!'..=b'm' | b'o'..] = text.as_bytes().get(end..end + 3)? else { return None };
        (self.reader.scanner.at, self.first, self.key) = (end + 2, false, Span::plain(start..end));
        Some(key)
    }

    /// Another shortcut for [`any_key`](Self::any_key): takes `,12:` in the same way.
    #[inline(always)]
    fn bare_key(&mut self) -> Option<bool> {
        let mut ahead = self.reader.scanner;
        (self.first || ahead.eat_literal(b",")).then_some(())?;
        let (start, rest) = (ahead.at, ahead.input.get(ahead.at..)?);
        let digits = rest.iter().position(|byte| !byte.is_ascii_digit()).filter(|&digits| digits > 0)?;
        let &[b':', b'!'..=b'm' | b'o'..=b'~'] = rest[digits..].first_chunk()? else { return None };
        (self.reader.scanner.at, self.first, self.key) =
            (start + digits + 1, false, Span::plain(start..start + digits));
        Some(false)
    }

    #[inline(never)]
    fn unusual_key<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        match self.bare_key().map_or_else(|| self.any_key(), |quoted| Ok(Some(quoted)))? {
            None => Ok(None),
            Some(true) => seed.deserialize(self.reader.text_at(self.key)).map(Some),
            Some(false) => {
                let value = mem::replace(&mut self.reader.scanner.at, self.key.start);
                let key = seed.deserialize(&mut *self.reader)?;
                if mem::replace(&mut self.reader.scanner.at, value) != self.key.end {
                    return Err(Error::new("a key is not of its type").at(self.key.start));
                }
                Ok(Some(key))
            }
        }
    }
}

impl<'de> de::SeqAccess<'de> for &mut Items<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        if self.advance(b']')? { seed.deserialize(&mut *self.reader).map(Some) } else { Ok(None) }
    }
}

impl<'de> de::MapAccess<'de> for &mut Items<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        if self.closed {
            Ok(None)
        } else if let Some(key) = self.usual_key() {
            seed.deserialize(Key(Cow::Borrowed(key))).map(Some)
        } else if self.reader.scanner.eat_literal(b"}") {
            self.closed = true;
            Ok(None)
        } else {
            // Working on a copy lets the callers keep their items in registers.
            let mut copy = Items { reader: self.reader, ..**self };
            let key = copy.unusual_key(seed);
            (self.first, self.closed, self.key) = (copy.first, copy.closed, copy.key);
            key
        }
    }

    #[inline(always)]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(&mut *self.reader).map_err(|error| error.within(&self.reader.text[self.key.range()]))
    }
}

/// An object as the sequence that [`IN_ORDER`] asks for.
struct InOrder<'i, 'a, 'de> {
    items: &'i mut Items<'a, 'de>,
    names: &'static [&'static str],
}

impl<'de> de::SeqAccess<'de> for InOrder<'_, '_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Items { reader, first, closed, .. } = &mut *self.items;
        let Some(name) = self.names.split_off_first() else {
            *closed = reader.scanner.eat_literal(b"}");
            return if *closed {
                Ok(None)
            } else {
                seed.deserialize(MapAccessDeserializer::new(&mut *self.items)).map(Some)
            };
        };
        // The first member has the brace before it, and others a comma. A null is left for the last element.
        let (start, before) = if *first { (reader.scanner.at - 1, b'{') } else { (reader.scanner.at, b',') };
        match reader.scanner.input.get(start..start + name.len() + 5) {
            Some([mark, b'"', key @ .., b'"', b':', b'!'..=b'm' | b'o'..])
                if *mark == before && key == name.as_bytes() =>
            {
                (reader.scanner.at, *first) = (start + name.len() + 4, false);
                seed.deserialize(&mut **reader).map(Some).map_err(|error| error.within(name))
            }
            _ => Ok(None),
        }
    }
}
