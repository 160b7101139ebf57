//! A route's entries in the order of their broker names.

use alloc::vec::Vec;
use core::cmp::Ordering;

use crate::basics::{Text, java_order, java_prefix};

/// A broker name that is quick to compare, and the position of its entry.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    /// The [`java_prefix`] of `text`, which decides most comparisons.
    prefix: u64,
    pub text: &'a Text,
    /// The index in the list that was sorted.
    pub at: usize,
}

impl Name<'_> {
    #[inline(always)]
    pub fn order(&self, other: &Self) -> Ordering {
        if self.prefix == other.prefix { self.full_order(other) } else { self.prefix.cmp(&other.prefix) }
    }

    /// Stands apart so that [`order`](Self::order) is small enough for a sort to inline.
    #[inline(never)]
    fn full_order(&self, other: &Self) -> Ordering {
        java_order(self.text, other.text)
    }
}

/// Sorts as Java does. Equal names keep their order.
pub(super) fn sorted<'a>(names: impl Iterator<Item = &'a Text>) -> Vec<Name<'a>> {
    let mut names =
        Vec::from_iter(names.enumerate().map(|(at, text)| Name { prefix: java_prefix(text), text, at }));
    sort(&mut names);
    names
}

/// Not generic, so that the sort is compiled once for all callers.
fn sort(names: &mut [Name<'_>]) {
    names.sort_by(Name::order);
}
