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
    /// Absent unless the language came as a name.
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

/// The stretch of a header that is checked for UTF-8 at once is a multiple of this. A part of such a block costs more to
/// check than several whole ones.
const TEXT_BLOCK: usize = 64;

/// How much of a frame an [`Entry`] can point into.
pub(super) const MAX_INDEXED_LEN: usize = i16::MAX as usize;

/// The first fields of a header, for as long as they are written in the usual way.
#[derive(Clone, Default)]
pub(super) struct FieldIndex {
    /// In wire order, without a gap from the first field on. Only the first `count` are in use.
    entries: [Entry; 17],
    /// Where the first field without an entry starts, if there is one.
    pub unindexed: Option<NonZeroU32>,
    /// Where the first field starts.
    pub start: u16,
    /// A stretch that has many of the values, and is UTF-8 if the keys and values in it are.
    text: Range<u16>,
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
        self.text = 0..0;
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

    /// Has the text start with the first value, and stop at or before `end`. There must be an entry.
    #[inline]
    pub fn set_text_up_to(&mut self, end: usize) {
        let start = usize::from(self.entries[0].start);
        let len = end.saturating_sub(start) / TEXT_BLOCK * TEXT_BLOCK;
        self.text = start as u16..(start + len) as u16;
    }

    /// Has the text reach from the first value to `end`, if a part of `bounds` can. There must be an entry.
    #[inline]
    pub fn set_text_around(&mut self, bounds: Range<usize>, end: usize) {
        let first = usize::from(self.entries[0].start);
        let len = (end - first).next_multiple_of(TEXT_BLOCK).min(bounds.len() / TEXT_BLOCK * TEXT_BLOCK);
        let start = first.min(bounds.end - len);
        self.text = start as u16..(start + len) as u16;
    }

    #[inline]
    pub fn likely_text(&self) -> Range<usize> {
        self.text.start.into()..self.text.end.into()
    }
}
