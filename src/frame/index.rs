//! Where the parts of a header are, as the decoder's one pass finds them.
//!
//! Positions count from the start of the frame. The first fields are indexed inline. Whatever follows is checked, and
//! scanned again when it is needed, so a header of any size costs no allocation.

use core::num::NonZeroU32;
use core::ops::Range;

use super::value::Place;
use crate::json::scan::Span;

/// What the decoder has found in a header.
#[derive(Clone, Default)]
pub(super) struct Parts {
    pub code: i32,
    pub version: i32,
    pub opaque: i32,
    pub flags: i32,
    pub language_code: u8,
    /// Absent unless the language came as a name other than `JAVA`.
    pub language_name: Place,
    pub remark: Place,
    /// The opaque's text in a JSON header. Absent if there is none, or if names have other spellings than Java's.
    pub opaque_text: Place,
    pub body_start: u32,
    pub index: FieldIndex,
}

/// A field as the general readers give it.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub key: Span,
    /// A JSON `null` has no value, and hides an earlier field of the same key.
    pub value: Option<Span>,
    /// Whether the header has no field after this one.
    pub is_last: bool,
}

/// Where an indexed value is: a [`Place`] in half the room. Its key lies between it and the value before.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub start: u16,
    /// With all bits inverted, and so negative, if the value has escapes.
    pub end: i16,
}

/// How much of a frame an [`Entry`] can point into.
pub(super) const MAX_INDEXED_LEN: usize = i16::MAX as usize;

/// The first fields of a header, for as long as they are written as Java writes them.
#[derive(Clone, Default)]
pub(super) struct FieldIndex {
    /// In wire order, without a gap from the first field on. Only the first `count` are in use.
    entries: [Entry; 17],
    /// Where the first field without an entry starts, if there is one.
    pub unindexed: Option<NonZeroU32>,
    /// Where the first field starts.
    pub start: u16,
    /// Where the text from the first value on may stop being UTF-8 though its keys and values are.
    pub text_end: u16,
    count: u8,
}

impl FieldIndex {
    /// Forgets all fields, and indexes those from `start` for as long as `next` gives one. Says how many that is.
    #[inline(always)]
    pub fn fill(&mut self, start: usize, mut next: impl FnMut() -> Option<Entry>) -> usize {
        let mut count = 0;
        while count < self.entries.len()
            && let Some(entry) = next()
        {
            self.entries[count] = entry;
            count += 1;
        }
        self.start = start as u16;
        self.count = count as u8;
        self.unindexed = None;
        self.text_end = u16::MAX;
        count
    }

    /// Forgets all fields.
    #[inline]
    pub fn clear(&mut self) {
        self.fill(0, || None);
    }

    #[inline]
    pub fn entries(&self) -> &[Entry] {
        &self.entries[..self.count.into()]
    }

    #[inline]
    pub fn value_start(&self, position: usize) -> Option<u16> {
        self.entries.get(position).map(|entry| entry.start)
    }

    /// A stretch from the first value that is UTF-8 if the keys and values in it are.
    #[inline]
    pub fn likely_text(&self, head: &[u8]) -> Range<usize> {
        self.entries[0].start.into()..head.len().min(self.text_end.into())
    }
}
