//! The lists in the reply to a pop: items of `retry queue value`, with `;` between.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use super::PopTextError;
use super::Retry;
use crate::protocol::table::wire_texts;
use crate::serial::serde_fields;

/// A queue that a pop has read from, on the broker that answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PoppedQueue {
    /// Which topic it belongs to.
    pub retry: Retry,
    /// Its number within that topic.
    pub queue_id: i32,
}

serde_fields!(PoppedQueue from Self::default() => retry, queue_id);

wire_texts! {
    /// Where a pop has started in each queue: `0 1 40;1 0 7`.
    #[doc(alias = "startOffsetInfo")]
    StartOffsets;

    /// The positions of the messages that a pop has taken from each queue: `0 1 40,41;1 0 7`.
    #[doc(alias = "msgOffsetInfo")]
    MessageOffsets;

    /// How often the messages of an ordered pop have been lent before, by queue or by message: `0 1 2;0 qo1%40 2`.
    #[doc(alias = "orderCountInfo")]
    OrderCounts;

    /// How often each message of a lite pop has been lent before, in the order of the body: `0;2`.
    LiteOrderCounts;
}

impl StartOffsets<'_> {
    /// Writes the list.
    #[inline]
    pub fn new(offsets: &BTreeMap<PoppedQueue, i64>) -> Self {
        let item =
            |(queue, offset): (&PoppedQueue, _)| format!("{} {} {offset}", queue.retry, queue.queue_id);
        Self::from_wire(join(offsets.iter().map(item), ";"))
    }

    /// The offset for each queue.
    ///
    /// # Errors
    ///
    /// If an item is bad, or repeats a queue.
    #[inline]
    pub fn parse(&self) -> Result<BTreeMap<PoppedQueue, i64>, PopTextError> {
        parse(&self.0, "`retry queue offset`", |retry, id, offset| {
            Some((queue(retry, id)?, offset.parse().ok()?))
        })
    }
}

impl MessageOffsets<'_> {
    /// Writes the list. A queue without offsets is left out, since Java could not read it.
    #[inline]
    pub fn new(offsets: &BTreeMap<PoppedQueue, Vec<i64>>) -> Self {
        let items = offsets.iter().filter(|(_, offsets)| !offsets.is_empty());
        let item = |(queue, offsets): (&PoppedQueue, _)| {
            format!("{} {} {}", queue.retry, queue.queue_id, join(offsets, ","))
        };
        Self::from_wire(join(items.map(item), ";"))
    }

    /// The offsets for each queue.
    ///
    /// # Errors
    ///
    /// If an item is bad, or repeats a queue.
    #[inline]
    pub fn parse(&self) -> Result<BTreeMap<PoppedQueue, Vec<i64>>, PopTextError> {
        parse(&self.0, "`retry queue offset,offset…`", |retry, id, offsets| {
            Some((queue(retry, id)?, offsets.split(',').map(str::parse).collect::<Result<_, _>>().ok()?))
        })
    }
}

impl OrderCounts<'_> {
    /// Writes the list, from what [`parse`](Self::parse) gives.
    #[inline]
    pub fn new(counts: &BTreeMap<(PoppedQueue, Option<i64>), i32>) -> Self {
        let items = counts.iter().map(|((PoppedQueue { retry, queue_id }, offset), count)| match offset {
            Some(offset) => format!("{retry} qo{queue_id}%{offset} {count}"),
            None => format!("{retry} {queue_id} {count}"),
        });
        Self::from_wire(join(items, ";"))
    }

    /// The count for each queue and offset. That without an offset holds for the queue's other messages.
    ///
    /// # Errors
    ///
    /// If an item is bad, or repeats a queue and offset.
    #[inline]
    pub fn parse(&self) -> Result<BTreeMap<(PoppedQueue, Option<i64>), i32>, PopTextError> {
        parse(&self.0, "`retry queue count` or `retry qo<queue>%<offset> count`", |retry, place, count| {
            let (id, offset) = match place.strip_prefix("qo").and_then(|place| place.split_once('%')) {
                Some((id, offset)) => (id, Some(offset.parse().ok()?)),
                None => (place, None),
            };
            Some(((queue(retry, id)?, offset), count.parse().ok()?))
        })
    }
}

impl LiteOrderCounts<'_> {
    /// Writes the list.
    #[inline]
    pub fn new(counts: &[i32]) -> Self {
        Self::from_wire(join(counts, ";"))
    }

    /// The counts. A broker may write an item as in [`OrderCounts`], which ends with the count.
    ///
    /// # Errors
    ///
    /// If an item does not end with a number.
    #[inline]
    pub fn parse(&self) -> Result<Vec<i32>, PopTextError> {
        let count = |item: &str| item.rsplit(' ').next()?.parse().ok();
        items(&self.0).map(|item| count(item).ok_or_else(|| PopTextError::new(item, "a count"))).collect()
    }
}

fn join(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

/// As in Java, empty items at the end are none.
fn items(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end_matches(';').split_terminator(';')
}

fn queue(retry: &str, id: &str) -> Option<PoppedQueue> {
    Some(PoppedQueue { retry: Retry(retry.parse().ok()?), queue_id: id.parse().ok()? })
}

fn parse<K: Ord, V>(
    text: &str,
    expected: &'static str,
    read: impl Fn(&str, &str, &str) -> Option<(K, V)>,
) -> Result<BTreeMap<K, V>, PopTextError> {
    let mut entries = BTreeMap::new();
    for item in items(text) {
        let mut words = item.splitn(3, ' ');
        let mut entry = || read(words.next()?, words.next()?, words.next()?);
        let (key, value) = entry().ok_or_else(|| PopTextError::new(item, expected))?;
        if entries.insert(key, value).is_some() {
            return Err(PopTextError::new(item, "the only item for its queue"));
        }
    }
    Ok(entries)
}
