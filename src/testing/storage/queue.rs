//! One queue's records, and reading them through a filter.
//!
//! There is a slot for every offset, so finding one takes no search. An inner batch fills a slot for each of its
//! messages, all with the same entry, and is trimmed whole.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::iter;
use core::ops::Range;

use bytes::Bytes;

use crate::basics::UnixMillis;
use crate::message::StoredMessage;
use crate::protocol::clients::SubscriptionData;
use crate::protocol::offsets::Boundary;

/// The most messages in one read, unless its first record has more.
const MAX_READ_COUNT: i32 = 32;
/// The most bytes in one read, unless its first record has more.
const MAX_READ_LEN: usize = 256 << 10;
/// The most offsets that one read looks at.
const MAX_SCAN: i64 = 800;

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub bytes: Bytes,
    pub log_offset: u64,
    /// Never empty. Only an inner batch has more than one.
    pub offsets: Range<i64>,
    /// 0 without a tag. Raw bytes have none, and pass every filter.
    pub tag_hash: Option<i32>,
    pub stored_at: UnixMillis,
}

impl Entry {
    pub fn parse(&self) -> Option<StoredMessage<'_>> {
        StoredMessage::read_all(&self.bytes).next()?.ok()
    }

    fn count(&self) -> i64 {
        self.offsets.end - self.offsets.start
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Filter<'a> {
    All,
    TagHashes(&'a BTreeSet<i32>),
}

impl<'a> Filter<'a> {
    pub fn of(subscription: &'a SubscriptionData) -> Self {
        if subscription.expression == "*" { Self::All } else { Self::TagHashes(&subscription.tag_hashes) }
    }

    fn passes(self, entry: &Entry) -> bool {
        match self {
            Self::All => true,
            Self::TagHashes(hashes) => entry.tag_hash.is_none_or(|hash| hashes.contains(&hash)),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Read<'a> {
    pub entries: Vec<&'a Entry>,
    pub next_offset: i64,
}

#[derive(Debug, Default)]
pub(crate) struct Queue {
    min_offset: i64,
    slots: VecDeque<Entry>,
}

impl Queue {
    pub const fn new() -> Self {
        Self { min_offset: 0, slots: VecDeque::new() }
    }

    pub fn offsets(&self) -> Range<i64> {
        self.min_offset..self.min_offset + self.slots.len() as i64
    }

    pub fn get(&self, offset: i64) -> Option<&Entry> {
        self.slots.get(usize::try_from(offset.checked_sub(self.min_offset)?).ok()?)
    }

    pub fn records(&self) -> impl Iterator<Item = &Entry> {
        iter::successors(self.slots.front(), |entry| self.get(entry.offsets.end))
    }

    /// Reads from an offset. If that is in the queue, it gets further, though it may find nothing.
    pub fn read(&self, offset: i64, max_count: i32, filter: Filter<'_>) -> Read<'_> {
        let max_count = i64::from(max_count.min(MAX_READ_COUNT));
        let mut read = Read { entries: Vec::new(), next_offset: offset };
        let mut count = 0;
        let mut len = 0;
        while let Some(entry) = self.get(read.next_offset)
            && read.next_offset - offset < MAX_SCAN
        {
            let fits = count + entry.count() <= max_count && len + entry.bytes.len() <= MAX_READ_LEN;
            if !fits && !read.entries.is_empty() {
                break;
            }
            read.next_offset = entry.offsets.end;
            if filter.passes(entry) {
                count += entry.count();
                len += entry.bytes.len();
                read.entries.push(entry);
            }
        }
        read
    }

    pub fn search(&self, time: UnixMillis, boundary: Boundary) -> i64 {
        let index = match boundary {
            Boundary::Lower => self.slots.partition_point(|entry| entry.stored_at < time),
            Boundary::Upper => self.slots.partition_point(|entry| entry.stored_at <= time).saturating_sub(1),
        };
        self.min_offset + index as i64
    }

    pub(super) fn push(&mut self, entry: Entry) {
        debug_assert_eq!(entry.offsets.start, self.offsets().end);
        let count = entry.count() as usize;
        self.slots.extend(iter::repeat_n(entry, count));
    }

    /// Takes out the oldest record, if all of it lies before an offset.
    pub(super) fn pop_before(&mut self, offset: i64) -> Option<Entry> {
        let oldest = self.slots.front().filter(|entry| entry.offsets.end <= offset)?;
        let count = oldest.count() as usize;
        self.min_offset = oldest.offsets.end;
        self.slots.drain(..count).next()
    }
}
