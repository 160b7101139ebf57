//! From the body of a reply to single messages.
//!
//! The offsets that come out never fall, and each is at most the message's true one. So a commit of the oldest is safe,
//! even where a damaged record hides its offset.

use alloc::vec::Vec;
use core::iter;
use core::ops::Range;

use bytes::Bytes;

use super::messages::Messages;
use crate::consumer::context::Context;
use crate::consumer::delivery::{Record, read_again};
use crate::message::{RecordError, StoredMessage};
use crate::protocol::clients::SubscriptionData;

/// Each record of a body, with the part of the body that it is.
pub(super) fn split(body: &Bytes) -> impl Iterator<Item = (Bytes, Result<StoredMessage<'_>, RecordError>)> {
    let mut records = StoredMessage::read_all(body);
    iter::from_fn(move || {
        let start = body.len() - records.unread_len();
        let message = records.next()?;
        Some((body.slice(start..body.len() - records.unread_len()), message))
    })
}

/// A broker compares only the hashes of tags.
pub(super) fn is_wanted(filter: &SubscriptionData, message: &StoredMessage<'_>) -> bool {
    filter.tags.is_empty() || filter.wants_tag(message.properties.tags())
}

/// The messages of a batch that is stored whole, each as a record of its own. The `n`th has the offset `first + n`.
fn items(filter: &SubscriptionData, bytes: &Bytes, batch: StoredMessage<'_>, first: i64) -> Vec<Record> {
    let mut records = Vec::new();
    for (item, index) in batch.into_messages().zip(0..) {
        let offset = first.saturating_add(index);
        match item {
            Ok(item) if !is_wanted(filter, &item) => {}
            Ok(item) => records.push(own_record(&item, offset, bytes)),
            Err(error) => records.push(Record::broken(bytes.clone(), error, offset)),
        }
    }
    records
}

fn own_record(item: &StoredMessage<'_>, offset: i64, batch: &Bytes) -> Record {
    let mut encoded = Vec::new();
    if let Err(error) = item.encode(&mut encoded) {
        return Record::broken(batch.clone(), error, offset);
    }
    let bytes = Bytes::from(encoded);
    Record { is_whole: false, ..Record::new(bytes.clone(), &read_again(&bytes), offset) }
}

/// Unpacks the reply to one pull.
pub(super) struct Unpacker<'a> {
    filter: &'a SubscriptionData,
    /// The offsets that the reply covers, less those that have been seen.
    rest: Range<i64>,
    /// For a static topic: from the offsets in the records to those of the queue.
    delta: i64,
}

impl<'a> Unpacker<'a> {
    pub fn new(filter: &'a SubscriptionData, offsets: Range<i64>, delta: Option<i64>) -> Self {
        Self { filter, rest: offsets, delta: delta.unwrap_or(0) }
    }

    /// Adds the wanted messages, and gives the offset to go on from.
    pub fn unpack(mut self, body: &Bytes, messages: &mut Messages, cx: &mut Context) -> i64 {
        let before = messages.len();
        let next = self.unpack_records(body, messages, cx);
        cx.stats.fetched += (messages.len() - before) as u64;
        next
    }

    fn unpack_records(&mut self, body: &Bytes, messages: &mut Messages, cx: &mut Context) -> i64 {
        for (bytes, message) in split(body) {
            let message = match message {
                Ok(message) => message,
                Err(error) => {
                    let offset = self.place(self.rest.start);
                    messages.push(Record::broken(bytes, error, offset), None, &mut cx.load);
                    // Its size is wrong, so it may have swallowed sound records. They are pulled again.
                    if error.is_last {
                        return self.rest.start;
                    }
                    continue;
                }
            };
            let offset = message.queue_offset.saturating_add(self.delta);
            if message.is_inner_batch() {
                for record in items(self.filter, &bytes, message, offset) {
                    // A pull from the middle of a batch brings all of it.
                    if record.offset >= self.rest.start || !record.is_sound() {
                        messages.push(
                            Record { offset: self.place(record.offset), ..record },
                            None,
                            &mut cx.load,
                        );
                    }
                }
                // Batches inflate, so a small reply can hold more than a queue may. The rest is pulled again.
                if messages.bytes() >= cx.config.max_queue_bytes && self.rest.start > offset {
                    return self.rest.start;
                }
            } else if is_wanted(self.filter, &message) {
                let offset = self.place(offset);
                messages.push(Record::new(bytes, &message, offset), None, &mut cx.load);
            } else {
                cx.stats.filtered += 1;
            }
        }
        self.rest.end.max(self.rest.start)
    }

    /// The offset to hold a message under: the one that it claims if that can be true, or else the lowest that can.
    fn place(&mut self, claimed: i64) -> i64 {
        let offset = if self.rest.contains(&claimed) { claimed } else { self.rest.start };
        if offset < self.rest.end {
            self.rest.start = offset + 1;
        }
        offset
    }
}
