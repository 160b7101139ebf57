//! A message's properties: `key 0x01 value 0x02`, repeated.

use alloc::borrow::Cow;
use alloc::collections::BTreeMap;
use alloc::string::String;
use core::fmt;

use crate::basics::{Text, excerpt};
use crate::scan::block::{self, LEN, equal};

/// The most bytes that a message's properties may have.
pub const MAX_PROPERTIES_LEN: usize = i16::MAX as usize;

/// Stands between a key and its value.
const ASSIGN: u8 = 1;
/// Stands after a value.
const END: u8 = 2;

/// A message's properties, kept as their wire text and searched on demand.
///
/// As in Java, an item without a key or a value is skipped, and of a repeated key the last counts. Equality is that
/// of the wire text.
///
/// ```
/// use rocketmq_wire::message::Properties;
///
/// let mut properties = Properties::default();
/// properties.set("colour", "red")?;
/// assert_eq!(properties.get("colour"), Some("red"));
/// assert_eq!(properties.as_str(), "colour\u{1}red\u{2}");
/// # Ok::<(), rocketmq_wire::message::PropertyError>(())
/// ```
#[doc(alias = "string2messageProperties", alias = "messageProperties2String", alias = "MessageConst")]
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Properties<'a>(Cow<'a, str>);

impl<'a> Properties<'a> {
    /// Wraps wire text. Any text is valid.
    #[inline]
    pub fn from_wire(text: impl Into<Cow<'a, str>>) -> Self {
        Self(text.into())
    }

    /// The wire text.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The value of a key, which is never empty. This searches the text, and allocates nothing.
    #[inline(always)]
    pub fn get(&self, key: &str) -> Option<&str> {
        let text = self.0.as_bytes();
        let first = *key.as_bytes().first()?;
        if key.bytes().any(is_separator) {
            return None;
        }
        // Look for the key's first byte with `ASSIGN` at the right distance. `ends` is the text shifted by that
        // distance, so that one index tests both. For the key `TAGS`, with `=` and `;` for the separators:
        //
        //     text   WAIT=true;TAGS=a;
        //     ends   =true;TAGS=a;
        //                      ^ `T` over `=`: a candidate, which `value_at` checks
        //
        // The search runs from the back, since the last of a repeated key counts. `starts` positions are left to try.
        let mut starts = text.len().checked_sub(key.len())?;
        let ends = &text[key.len()..];
        while starts >= LEN {
            starts -= LEN;
            let matches =
                equal(block::load(text, starts)?, first) & equal(block::load(ends, starts)?, ASSIGN);
            let mut marks = block::to_marks(matches);
            // The highest mark is the last candidate.
            while let Some(place) = marks.checked_ilog2() {
                if let Some(value) = self.value_at(starts + place as usize, key) {
                    return Some(value);
                }
                marks ^= 1 << place;
            }
            // The last block overlaps the one before it.
            if (1..LEN).contains(&starts) {
                starts = LEN;
            }
        }
        (0..starts).rev().find_map(|start| self.value_at(start, key))
    }

    /// The value of the item at `start`, if there is one with this key.
    #[inline(always)]
    fn value_at(&self, start: usize, key: &str) -> Option<&str> {
        let text = self.0.as_bytes();
        let from = start + key.len() + 1;
        let is_key = text.get(start..from)?.split_last() == Some((&ASSIGN, key.as_bytes()));
        if !is_key || start > 0 && text[start - 1] != END {
            return None;
        }
        let to = block::find(text, from, |block| equal(block, END)).unwrap_or(text.len());
        self.0.get(from..to).filter(|value| !value.is_empty())
    }

    /// The keys and values in wire order, repeats included.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let items = self.0.split(char::from(END)).filter_map(|item| item.split_once(char::from(ASSIGN)));
        items.filter(|(key, value)| !key.is_empty() && !value.is_empty())
    }

    /// The properties as Java would see them.
    #[inline]
    pub fn to_map(&self) -> BTreeMap<&str, &str> {
        self.iter().collect()
    }

    /// Sets a property, in place of any earlier value. An empty value removes it.
    ///
    /// # Errors
    ///
    /// If the key holds U+0001 or U+0002, or the value holds U+0002: other properties would be read back.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), PropertyError> {
        if key.bytes().any(is_separator) || value.as_bytes().contains(&END) {
            return Err(PropertyError { key: excerpt(key) });
        }
        self.set_plain(key, value);
        Ok(())
    }

    /// Removes a property.
    pub fn remove(&mut self, key: &str) {
        if self.get(key).is_some() {
            let mut others = Properties::default();
            for (other_key, value) in self.iter() {
                if other_key != key {
                    others.append(other_key, value);
                }
            }
            *self = others;
        }
    }

    /// Borrows the text.
    #[inline]
    pub fn borrowed(&self) -> Properties<'_> {
        Properties::from_wire(self.as_str())
    }

    /// Copies the text if it is borrowed.
    pub fn into_owned(self) -> Properties<'static> {
        Properties::from_wire(self.0.into_owned())
    }

    /// The wire text, to be changed in place.
    pub(crate) fn text_mut(&mut self) -> &mut String {
        self.0.to_mut()
    }

    /// Sets a property that is known to hold no separator.
    pub(crate) fn set_plain(&mut self, key: &str, value: &str) {
        self.remove(key);
        if !key.is_empty() && !value.is_empty() {
            self.append(key, value);
        }
    }

    /// Adds an item that has no separator. It hides any earlier one with its key.
    pub(crate) fn append(&mut self, key: &str, value: &str) {
        let text = self.0.to_mut();
        text.reserve(key.len() + value.len() + 3);
        // 4.9.7 and 5.0.0 leave the last item open.
        if text.bytes().last().is_some_and(|last| last != END) {
            text.push(END.into());
        }
        text.push_str(key);
        text.push(ASSIGN.into());
        text.push_str(value);
        text.push(END.into());
    }
}

#[inline]
fn is_separator(byte: u8) -> bool {
    byte == ASSIGN || byte == END
}

impl fmt::Debug for Properties<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A key or value holds one of the characters that separate properties.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the property {key:?} holds a separator (U+0001 or U+0002)")]
#[non_exhaustive]
pub struct PropertyError {
    /// The key that was to be set, shortened if it is long.
    pub key: Text,
}
