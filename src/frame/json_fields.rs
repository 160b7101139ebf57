//! A shortcut through the fields of a JSON header, in any order, for as long as they are `,"key":"value"` with no
//! spaces and no escape in the key.
//!
//! The quotes and backslashes of 64 bytes are marked at once. A field without escapes takes four marks:
//!
//! ```text
//! text   {"topic":"orders","queueId":"3","prop…
//! marks   ^     ^ ^      ^ ^       ^ ^ ^ ^
//!         1     2 3      4 1       2 3 4 1        the key ends at 2, and the value at 4
//! ```

use super::index::Entry;
use crate::json::escape::{delimiters, find_closing_quote, find_delimiter};
use crate::scan::block::{self, WINDOW, without_first};
use crate::scan::word::window;

pub(super) struct UsualFields<'a> {
    /// No longer than an [`Entry`] can point.
    head: &'a [u8],
    /// Where the byte before the next field is.
    at: usize,
    /// What that byte must be.
    before: u8,
    /// The marks of the window from `base`, without those before `at`. None, if the window has been left.
    marks: u64,
    base: usize,
}

impl<'a> UsualFields<'a> {
    /// `start` is just after the opening brace.
    #[inline(always)]
    pub fn new(head: &'a [u8], start: usize) -> Self {
        // Through `u32`, the compiler knows that the sums below cannot overflow.
        Self { head, at: start as u32 as usize - 1, before: b'{', marks: 0, base: 0 }
    }

    /// Where the latest field ends.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.at
    }

    /// Do not call it again after a `None`.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Entry> {
        let head = self.head;
        if *window(head, self.at)? != [self.before, b'"'] {
            return None;
        }
        let (mut from_second, mut from_fourth) = later_marks(self.marks);
        if from_fourth == 0 {
            self.base = self.at;
            (from_second, from_fourth) = later_marks(block::marks::<WINDOW>(head, self.at, delimiters));
        }

        // With no second mark this is the first byte after the window, which only a key of just that length ends at.
        let key_end = self.base + from_second.trailing_zeros() as usize;
        if window(head, key_end)? != br#"":""# {
            return None;
        }
        let start = key_end + 3;
        let mut end = match from_fourth {
            0 => find_delimiter(head, start)?,
            _ => self.base + from_fourth.trailing_zeros() as usize,
        };
        let mut entry = Entry { start: start as u16, end: end as i16 };
        self.marks = without_first(from_fourth);
        if *head.get(end)? != b'"' {
            end = find_closing_quote(head, end)?;
            entry.end = !(end as i16);
            self.marks = 0;
        }
        self.at = end + 1;
        self.before = b',';
        Some(entry)
    }
}

/// The marks from the second on, and those from the fourth on.
#[inline(always)]
fn later_marks(marks: u64) -> (u64, u64) {
    let from_second = without_first(marks);
    (from_second, without_first(without_first(from_second)))
}
