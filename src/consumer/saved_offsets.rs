//! The offsets of a broadcast group, which the caller keeps.

use alloc::collections::BTreeMap;

use crate::machine::Time;
use crate::protocol::MessageQueue;

/// At most one save is open, so a later snapshot never loses to an earlier one.
#[derive(Debug)]
pub(super) struct SavedOffsets {
    offsets: BTreeMap<MessageQueue, i64>,
    /// Whether they differ from the last snapshot that was not refused.
    has_changed: bool,
    save: Save,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Save {
    NotBefore(Time),
    Open,
}

impl SavedOffsets {
    pub fn new(offsets: BTreeMap<MessageQueue, i64>) -> Self {
        Self { offsets, has_changed: false, save: Save::NotBefore(Time::ZERO) }
    }

    pub fn get(&self, queue: &MessageQueue) -> Option<i64> {
        self.offsets.get(queue).copied()
    }

    pub fn set(&mut self, queue: &MessageQueue, offset: i64) {
        self.has_changed |= self.offsets.insert(queue.clone(), offset) != Some(offset);
    }

    /// When the next save is due, if one is needed and can start.
    pub fn due(&self) -> Option<Time> {
        match self.save {
            Save::NotBefore(at) if self.has_changed => Some(at),
            _ => None,
        }
    }

    pub fn start_save(&mut self) -> BTreeMap<MessageQueue, i64> {
        self.has_changed = false;
        self.save = Save::Open;
        self.offsets.clone()
    }

    pub fn is_saving(&self) -> bool {
        self.save == Save::Open
    }

    pub fn end_save(&mut self, is_needed_again: bool, next_not_before: Time) {
        debug_assert!(self.is_saving());
        self.has_changed |= is_needed_again;
        self.save = Save::NotBefore(next_not_before);
    }
}
