//! The spellings that Java takes for the name of a member, and for a constant of an enum.

use core::fmt;
use core::marker::PhantomData;

use serde::de::{Deserializer, Error, Unexpected, Visitor};

/// Whether fastjson 1 takes `given` for the member `known`, as it does `ExtFields` and `ext_fields` for `extFields`.
///
/// Such a spelling counts only if no earlier one has set the member. The exact name always counts.
pub(crate) fn spells_member(given: &str, known: &str) -> bool {
    are_alike(given, known, b"_-")
}

/// Whether two names differ only in case and in the `ignored` bytes.
fn are_alike(a: &str, b: &str, ignored: &[u8]) -> bool {
    let fold = |byte: u8| (!ignored.contains(&byte)).then_some(byte.to_ascii_lowercase());
    a.bytes().filter_map(fold).eq(b.bytes().filter_map(fold))
}

/// A type that Java has as an enum. Besides its names, Java reads other spellings of them, and their ordinals,
/// which the C++ and Python clients send.
pub(crate) trait JavaEnum: Sized {
    /// In the order of Java's ordinals.
    const NAMES: &'static [&'static str];

    /// There is one for each of the names.
    fn from_ordinal(ordinal: usize) -> Option<Self>;

    /// What stands for a name that is not known. Null counts as the empty name.
    fn unknown(name: &str) -> Self;

    #[inline(always)]
    fn from_any_spelling(name: &str) -> Self {
        let exact = Self::NAMES.iter().position(|known| *known == name);
        let ordinal = exact.or_else(|| ordinal_of_other_spelling(name, Self::NAMES));
        ordinal.and_then(Self::from_ordinal).unwrap_or_else(|| Self::unknown(name))
    }

    #[inline(always)]
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Constant(PhantomData))
    }
}

#[cold]
fn ordinal_of_other_spelling(name: &str, names: &[&str]) -> Option<usize> {
    match name.parse() {
        Ok(ordinal) => (ordinal < names.len()).then_some(ordinal),
        Err(_) => names.iter().position(|known| are_alike(name, known, b"_- ")),
    }
}

struct Constant<T>(PhantomData<T>);

impl<T: JavaEnum> Visitor<'_> for Constant<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a name such as {}, or its number from 0 to {}", T::NAMES[0], T::NAMES.len() - 1)
    }

    #[inline(always)]
    fn visit_str<E>(self, name: &str) -> Result<T, E> {
        Ok(T::from_any_spelling(name))
    }

    #[inline(always)]
    fn visit_borrowed_str<E>(self, name: &str) -> Result<T, E> {
        Ok(T::from_any_spelling(name))
    }

    fn visit_u64<E: Error>(self, ordinal: u64) -> Result<T, E> {
        let constant = ordinal.try_into().ok().and_then(T::from_ordinal);
        constant.ok_or_else(|| E::invalid_value(Unexpected::Unsigned(ordinal), &self))
    }

    fn visit_i64<E: Error>(self, ordinal: i64) -> Result<T, E> {
        let ordinal = ordinal.try_into().map_err(|_| E::invalid_value(Unexpected::Signed(ordinal), &self))?;
        self.visit_u64(ordinal)
    }

    fn visit_f64<E: Error>(self, ordinal: f64) -> Result<T, E> {
        self.visit_i64(ordinal as i64)
    }

    fn visit_unit<E>(self) -> Result<T, E> {
        Ok(T::unknown(""))
    }
}
