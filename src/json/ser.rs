//! Writing the dialect, in one pass.
//!
//! serde shows a value only by writing it. So a member is written first, and taken back if its value was null.

use alloc::format;
use alloc::vec::Vec;
use core::num::NonZeroUsize;

use serde::ser::{self, Serialize};

use super::Error;
use super::escape::{is_plain, unescape_front};
use super::hints::{NOT_FOR_JAVA, OBJECT_KEY};
use crate::scan::cursor::Cursor;

/// Writes a value as RocketMQ's Java classes do. Every release reads this form.
///
/// # Errors
///
/// Only if the value's `Serialize` fails.
pub fn to_vec<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, Error> {
    write(value, Integers::Bare)
}

/// Like [`to_vec`], but quotes integer keys and integers beyond 2^53, so that any JSON parser can read the text.
///
/// Name servers write routes so for clients from 4.9.4 on. A key that is an object stays one.
///
/// # Errors
///
/// Only if the value's `Serialize` fails.
pub fn to_vec_standard<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>, Error> {
    write(value, Integers::Standard)
}

fn write<T: Serialize + ?Sized>(value: &T, integers: Integers) -> Result<Vec<u8>, Error> {
    let mut writer = Writer { out: Vec::with_capacity(256), integers, key_start: None, null_end: None };
    value.serialize(&mut writer)?;
    Ok(writer.out)
}

/// How integers are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Integers {
    /// Never in quotes, as fastjson does.
    Bare,
    /// In quotes as keys, and where a double cannot hold them.
    Standard,
}

struct Writer {
    out: Vec<u8>,
    integers: Integers,
    /// Where the latest map key starts. What is written right there is the key itself, and not a part of it.
    key_start: Option<usize>,
    /// Where the latest `null` ends, so that a member that turns out to be one can be taken back.
    null_end: Option<NonZeroUsize>,
}

impl Writer {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    #[inline]
    fn at_key(&self) -> bool {
        self.key_start == Some(self.out.len())
    }

    /// Writes a number or a boolean, in quotes only if it is a key in standard JSON.
    #[inline(always)]
    fn bare(&mut self, text: &str) -> Result<(), Error> {
        if self.integers == Integers::Standard && self.at_key() {
            return ser::Serializer::serialize_str(self, text);
        }
        self.put(text.as_bytes());
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, text: &str, is_key: bool) {
        if is_key && text == "$ref" {
            // Spelt so, it is data and no reference.
            self.put(br#""\u0024ref""#);
            return;
        }
        self.put(b"\"");
        if is_plain(text) {
            self.put(text.as_bytes())
        } else {
            self.put_escaped(text, is_key)
        }
        self.put(b"\"");
    }

    #[cold]
    fn put_escaped(&mut self, text: &str, is_key: bool) {
        let write = |room: &mut [u8]| {
            let mut out = Cursor::new(room);
            if is_key { out.put_key(text).len() } else { out.put_escaped(text).len() }
        };
        let at = self.out.len();
        // Without room, a cursor only counts.
        let len = write(&mut []);
        self.out.resize(at + len, 0);
        write(&mut self.out[at..]);
    }

    /// Puts the text of the string that has been written from `start` in its place.
    fn unquote_from(&mut self, start: usize) {
        if let [b'"', escaped @ .., b'"'] = &self.out[start..] {
            let text = unescape_front(escaped, escaped.len());
            self.out.truncate(start);
            self.put(&text);
        }
    }

    #[inline(always)]
    fn name(&mut self, name: &str) {
        // The compiler knows the name, and makes this one check for room and a few stores.
        if let Some(piece) = [0; 64].get_mut(..name.len() + 3)
            && is_plain(name)
            && name != "$ref"
        {
            Cursor::new(piece).put(b"\"").put(name.as_bytes()).put(b"\":");
            self.put(piece);
        } else {
            self.string(name, true);
            self.put(b":");
        }
    }

    #[inline]
    fn open(&mut self, bracket: &[u8], close: &'static [u8]) -> Result<Items<'_>, Error> {
        self.put(bracket);
        Ok(Items { writer: self, member_start: 0, close })
    }

    fn open_variant(
        &mut self,
        variant: &str,
        bracket: &[u8],
        close: &'static [u8],
    ) -> Result<Items<'_>, Error> {
        self.put(b"{");
        self.name(variant);
        self.open(bracket, close)
    }
}

macro_rules! numbers {
    ($($integer_method:ident($integer:ty))*; $($float_method:ident($float:ty))*) => {
        $(#[inline]
        fn $integer_method(self, value: $integer) -> Result<(), Error> {
            let fits_double = i64::try_from(value).is_ok_and(|value| value.unsigned_abs() < 1 << 53);
            match i64::try_from(value) {
                Ok(digit @ 0..10) if self.integers == Integers::Bare => Ok(self.put(&[b'0' + digit as u8])),
                _ if self.integers == Integers::Standard && !fits_double => {
                    self.serialize_str(itoa::Buffer::new().format(value))
                }
                _ => self.bare(itoa::Buffer::new().format(value)),
            }
        })*

        $(fn $float_method(self, value: $float) -> Result<(), Error> {
            if value.is_finite() { self.bare(&format!("{value:?}")) } else { self.serialize_unit() }
        })*
    };
}

impl<'a> ser::Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeTupleStruct = Items<'a>;
    type SerializeTupleVariant = Items<'a>;
    type SerializeMap = Items<'a>;
    type SerializeStruct = Items<'a>;
    type SerializeStructVariant = Items<'a>;

    numbers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128);
        serialize_f32(f32) serialize_f64(f64)
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result<(), Error> {
        if value { self.bare("true") } else { self.bare("false") }
    }

    fn serialize_char(self, value: char) -> Result<(), Error> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result<(), Error> {
        self.string(value, self.at_key());
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<(), Error> {
        self.collect_seq(value)
    }

    #[inline]
    fn serialize_none(self) -> Result<(), Error> {
        self.serialize_unit()
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Result<(), Error> {
        self.put(b"null");
        self.null_end = NonZeroUsize::new(self.out.len());
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result<(), Error> {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<(), Error> {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Result<(), Error> {
        match name {
            NOT_FOR_JAVA => self.serialize_unit(),
            OBJECT_KEY => {
                let start = self.out.len();
                value.serialize(&mut *self)?;
                self.unquote_from(start);
                Ok(())
            }
            _ => value.serialize(self),
        }
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<(), Error> {
        let mut items = self.open_variant(variant, b"", b"}")?;
        items.element(value)?;
        items.close()
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Items<'a>, Error> {
        self.open(b"[", b"]")
    }

    fn serialize_tuple(self, _: usize) -> Result<Items<'a>, Error> {
        self.open(b"[", b"]")
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Items<'a>, Error> {
        self.open(b"[", b"]")
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Items<'a>, Error> {
        self.open_variant(variant, b"[", b"]}")
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Items<'a>, Error> {
        self.open(b"{", b"}")
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<Items<'a>, Error> {
        self.open(b"{", b"}")
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &str, _: usize) -> Result<Items<'a>, Error> {
        self.open_variant(variant, b"{", b"}}")
    }
}

/// The inside of an object or a list. Each item ends with a comma, and closing takes the last one back.
struct Items<'a> {
    writer: &'a mut Writer,
    /// Where the key of the current member starts, for taking the member back.
    member_start: usize,
    close: &'static [u8],
}

impl Items<'_> {
    #[inline]
    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        value.serialize(&mut *self.writer)?;
        self.writer.put(b",");
        Ok(())
    }

    #[inline(always)]
    fn member_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let writer = &mut *self.writer;
        value.serialize(&mut *writer)?;
        if writer.null_end.map_or(0, NonZeroUsize::get) == writer.out.len() {
            writer.out.truncate(self.member_start);
            // Both may lie in what has been taken back.
            writer.null_end = None;
            writer.key_start = None;
        } else {
            writer.put(b",");
        }
        Ok(())
    }

    #[inline]
    fn close(self) -> Result<(), Error> {
        self.writer.out.pop_if(|last| *last == b',');
        self.writer.put(self.close);
        Ok(())
    }
}

macro_rules! compounds {
    ($($list:ident::$add:ident)*; $($object:ident)*) => {
        $(impl ser::$list for Items<'_> {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn $add<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                self.element(value)
            }

            #[inline]
            fn end(self) -> Result<(), Error> {
                self.close()
            }
        })*

        $(impl ser::$object for Items<'_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Error> {
                self.member_start = self.writer.out.len();
                self.writer.name(name);
                self.member_value(value)
            }

            #[inline]
            fn end(self) -> Result<(), Error> {
                self.close()
            }
        })*
    };
}

compounds! {
    SerializeSeq::serialize_element SerializeTuple::serialize_element
    SerializeTupleStruct::serialize_field SerializeTupleVariant::serialize_field;
    SerializeStruct SerializeStructVariant
}

impl ser::SerializeMap for Items<'_> {
    type Ok = ();
    type Error = Error;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.member_start = self.writer.out.len();
        self.writer.key_start = Some(self.member_start);
        key.serialize(&mut *self.writer)?;
        self.writer.put(b":");
        Ok(())
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.member_value(value)
    }

    #[inline]
    fn end(self) -> Result<(), Error> {
        self.close()
    }
}
