//! Reading the dialect, in one pass.

use alloc::borrow::Cow;
use core::mem;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Visitor};

use super::bare::bare_text;
use super::budget::Budget;
use super::escape::next_delimiter;
use super::hints::{IN_ORDER, UNLESS_BLANK};
use super::items::{InOrder, Items, Shape, UnlessBlank};
use super::key::Key;
use super::reference::References;
use super::scan::{Scanner, TOO_DEEP};
use super::{Error, MAX_DEPTH, scalar};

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

pub(super) struct Reader<'de> {
    /// The input as far as it is UTF-8, which is nearly always all. The shortcuts give up beyond it.
    pub text: &'de str,
    pub scanner: Scanner<'de>,
    pub budget: Budget,
    depth: usize,
    references: References,
}

/// How a list, a map or a struct has been entered.
struct Opening {
    /// Where to go on afterwards, if that is not after the closing bracket.
    resume_at: Option<usize>,
    /// False for one value that stands for a list of it.
    has_brackets: bool,
}

impl<'de> Reader<'de> {
    fn new(input: &'de [u8], budget: Budget) -> Self {
        let text = simdutf8::basic::from_utf8(input)
            .unwrap_or_else(|_| input.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
        let mut scanner = Scanner { input, at: 0 };
        scanner.begin();
        Self { text, scanner, budget, depth: 0, references: References::new(scanner.at) }
    }

    /// A shortcut for [`any_text`](Self::any_text): takes a string without escapes.
    #[inline(always)]
    fn usual_string(&mut self) -> Option<&'de str> {
        let bytes = self.text.as_bytes();
        // Searching from any other value could go through all the text, for each item of a list.
        (bytes.get(self.scanner.at) == Some(&b'"')).then_some(())?;
        let start = self.scanner.at + 1;
        let end = next_delimiter(bytes, start).filter(|&end| bytes[end] == b'"')?;
        self.text.get(start..end).inspect(|_| self.scanner.at = end + 1)
    }

    /// The next value, where text is wanted.
    fn any_text(&mut self) -> Result<Key<'de>, Error> {
        self.refuse_null()?;
        let input = self.scanner.input;
        if self.scanner.at_string() {
            Ok(Key(self.scanner.string()?.text(input)))
        } else {
            Ok(Key(bare_text(&input[self.scanner.bare_value(0)?.range()])))
        }
    }

    /// The next value, where a number or a boolean is wanted.
    fn scalar(&mut self) -> Result<Key<'de>, Error> {
        self.refuse_null()?;
        Ok(Key(self.scanner.scalar()?))
    }

    fn refuse_null(&self) -> Result<(), Error> {
        let mut ahead = self.scanner;
        if ahead.eat_null() { Err(self.scanner.fault("a value that is not null").into()) } else { Ok(()) }
    }

    /// A call, so that what is left of reading an integer is small enough for serde's own code to be inlined.
    #[inline(never)]
    fn any_integer<T: TryFrom<i64>>(&mut self, expected: &'static str) -> Result<T, Error> {
        Ok(self.scanner.any_integer(expected)?)
    }

    /// As in Java, of the bare numbers only 1 is true.
    #[inline(never)]
    fn unusual_bool(&mut self) -> Result<bool, Error> {
        let is_bare = !self.scanner.at_string();
        let text = self.scalar()?;
        match scalar::integer::<i64>(&text.0) {
            Some(number) if is_bare => Ok(number == 1),
            _ => bool::deserialize(text),
        }
    }

    /// Goes to the value that the next one refers to, if it is a `$ref`, and says where to come back to.
    fn follow_reference(&mut self) -> Result<Option<usize>, Error> {
        let Some(target) = self.references.follow(&mut self.scanner)? else { return Ok(None) };
        self.budget.earn(self.scanner.at);
        Ok(Some(mem::replace(&mut self.scanner.at, target)))
    }

    /// Moves into the next value, or into the one that it refers to.
    #[inline(never)]
    fn open_unusual(&mut self, shape: Shape) -> Result<Opening, Error> {
        let mut resume_at = self.follow_reference()?;
        if self.depth == MAX_DEPTH {
            return Err(self.scanner.fault(TOO_DEEP).into());
        }
        // Java bends the shape only of what lies within the text's one value.
        let is_inner = self.depth > 0;
        if shape == Shape::List {
            let has_brackets = self.scanner.eat_list_start();
            let mut ahead = self.scanner;
            if !has_brackets && (!is_inner || ahead.eat_blank()) {
                return Err(self.scanner.fault("a list").into());
            }
            return Ok(Opening { resume_at, has_brackets });
        }
        if shape == Shape::Map && is_inner {
            resume_at = resume_at.or(self.scanner.enter_list_of_one());
        }
        self.scanner.expect(b'{', "an object")?;
        Ok(Opening { resume_at, has_brackets: true })
    }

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

    /// Passes the member's value at `start`, which its type has refused, if Java would take that for null.
    #[cold]
    pub fn pass_blank(&mut self, start: usize, refusal: Error) -> Result<(), Error> {
        let mut ahead = Scanner { at: start, ..self.scanner };
        // PHP writes an empty object as `[]`.
        if !(ahead.eat_blank() || ahead.eat(b'[') && ahead.eat(b']')) {
            return Err(refusal);
        }
        self.scanner = ahead;
        Ok(())
    }

    /// [`deserialize_any`](de::Deserializer::deserialize_any) without its shortcut.
    #[inline(never)]
    fn any<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value, Error> {
        use de::Deserializer;

        let resume_at = self.follow_reference()?;
        let value = match self.scanner.peek() {
            Some(b'{') => self.deserialize_map(visitor),
            Some(b'[' | b'S' | b'T') if { self.scanner }.eat_list_start() => self.deserialize_seq(visitor),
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
