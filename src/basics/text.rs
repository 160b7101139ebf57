//! The owned string of this crate.
//!
//! Equality, order and hash are those of the `str`, however it is stored, so maps can be searched by `&str`.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::sync::Arc;
use core::borrow::Borrow;
use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::ops::Deref;

use arrayvec::ArrayString;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An immutable string that is cheap to clone, and needs no allocation up to 24 bytes.
///
/// Topic, group and broker names are short and are copied into every queue and table that mentions them.
///
/// ```
/// use rocketmq_wire::Text;
///
/// let topic = Text::from("orders");
/// assert_eq!(topic, "orders");
/// assert!(topic.starts_with("ord"));
/// ```
#[derive(Clone)]
pub struct Text(Repr);

/// Each part is aligned. Strings that pack 23 bytes behind a tag are copied in overlapping pieces, which stalls the CPU.
#[derive(Clone)]
enum Repr {
    Inline(ArrayString<24>),
    Static(&'static str),
    Shared(Arc<str>),
}

impl Text {
    /// Wraps a literal of any length without allocating.
    pub const fn from_static(text: &'static str) -> Self {
        Self(Repr::Static(text))
    }

    /// The text as a slice.
    #[inline]
    pub fn as_str(&self) -> &str {
        match &self.0 {
            Repr::Inline(text) => text,
            Repr::Static(text) => text,
            Repr::Shared(text) => text,
        }
    }

    /// Like `from`, with no copy on the way.
    #[inline]
    fn set(&mut self, text: &str) {
        match &mut self.0 {
            Repr::Inline(inline) if text.len() <= inline.capacity() => {
                inline.clear();
                inline.push_str(text);
            }
            _ => *self = text.into(),
        }
    }
}

impl Default for Text {
    #[inline]
    fn default() -> Self {
        Self(Repr::Inline(ArrayString::new()))
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(ArrayString::from(text).map_or_else(|_| Repr::Shared(text.into()), Repr::Inline))
    }
}

macro_rules! from_str_like {
    ($($source:ty),*) => {$(
        impl From<$source> for Text {
            fn from(text: $source) -> Self {
                Self::from(&text[..])
            }
        }
    )*};
}
from_str_like!(String, &String, Cow<'_, str>, &Cow<'_, str>);

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.as_str().into()
    }
}

impl<'a> From<&'a Text> for Cow<'a, str> {
    fn from(text: &'a Text) -> Self {
        Cow::Borrowed(text)
    }
}

macro_rules! equals_str_like {
    ($($other:ty),*) => {$(
        impl PartialEq<$other> for Text {
            fn eq(&self, other: &$other) -> bool {
                self[..] == other[..]
            }
        }

        impl PartialEq<Text> for $other {
            fn eq(&self, other: &Text) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}
equals_str_like!(str, &str, String);

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Serialize for Text {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(FromText(|text: &str| Text::from(text)))
    }

    #[inline(always)]
    fn deserialize_in_place<D: Deserializer<'de>>(deserializer: D, place: &mut Self) -> Result<(), D::Error> {
        deserializer.deserialize_str(FromText(
            #[inline(always)]
            |text: &str| place.set(text),
        ))
    }
}

/// A serde visitor that makes its value from a string, without keeping the string.
pub(crate) struct FromText<F>(pub F);

impl<T, F: FnOnce(&str) -> T> de::Visitor<'_> for FromText<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline(always)]
    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok(self.0(text))
    }

    #[inline(always)]
    fn visit_borrowed_str<E>(self, text: &str) -> Result<T, E> {
        Ok(self.0(text))
    }
}

/// The start of a peer's text, short enough to quote in an error.
pub(crate) fn excerpt(text: &str) -> Text {
    match text.char_indices().nth(80) {
        Some((end, _)) => alloc::format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
