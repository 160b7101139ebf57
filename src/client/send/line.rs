//! Keeping the pinned sends of one queue in order.

use alloc::collections::BTreeSet;

use super::SendId;

/// The pinned sends of one queue that have not ended. Ids rise in the order in which sends were accepted.
#[derive(Debug, Default)]
pub(super) struct Line {
    /// Those that need a try.
    waiting: BTreeSet<SendId>,
    /// Those whose try is open.
    trying: BTreeSet<SendId>,
    /// The latest that has succeeded.
    stored: Option<SendId>,
}

/// Whether a send can be tried without changing the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Turn {
    Now,
    /// An earlier send needs a try first, a later one may yet be stored, or in strict order any other may.
    Later,
    /// A later send has been stored.
    Never,
}

impl Line {
    pub fn turn(&self, id: SendId, is_strict: bool) -> Turn {
        let is_in_the_way = |&other: &SendId| other > id || is_strict && other != id;
        if self.stored > Some(id) {
            Turn::Never
        } else if self.waiting.first().is_some_and(|&first| first < id)
            || self.trying.last().is_some_and(is_in_the_way)
        {
            Turn::Later
        } else {
            Turn::Now
        }
    }

    pub fn waiting(&self) -> impl DoubleEndedIterator<Item = SendId> {
        self.waiting.iter().copied()
    }

    pub fn waiting_before(&self, id: SendId) -> Option<SendId> {
        self.waiting.range(..id).next_back().copied()
    }

    /// The send that is next, if no try is open.
    pub fn next_alone(&self) -> Option<SendId> {
        self.waiting.first().copied().filter(|_| self.trying.is_empty())
    }

    pub fn set_waiting(&mut self, id: SendId) {
        self.trying.remove(&id);
        self.waiting.insert(id);
    }

    pub fn set_trying(&mut self, id: SendId) {
        self.waiting.remove(&id);
        self.trying.insert(id);
    }

    pub fn remove(&mut self, id: SendId, is_stored: bool) {
        self.waiting.remove(&id);
        self.trying.remove(&id);
        if is_stored {
            self.stored = self.stored.max(Some(id));
        }
    }

    /// Keeps only the sends whose try is open, and says whether there are any.
    pub fn keep_trying(&mut self) -> bool {
        self.waiting.clear();
        !self.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.trying.is_empty()
    }
}
