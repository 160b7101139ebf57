//! The records that wait, put together as the messages that will carry them.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::string::String;

use crate::basics::Text;
use crate::machine::Time;

/// Java's size for a message of records.
const MAX_BODY_LEN: usize = 128_000;
/// Half of what a message's properties may have.
const MAX_KEYS_LEN: usize = 16 << 10;

#[derive(Debug)]
pub(super) struct TraceMessage {
    pub body: String,
    /// What the broker is to index it by. Its index would give the message once for each time that it has a key.
    pub keys: BTreeSet<Text>,
    keys_len: usize,
    pub records: u32,
    since: Time,
}

#[derive(Debug, Default)]
pub(super) struct Backlog {
    /// All but the last are full.
    messages: VecDeque<TraceMessage>,
    bytes: usize,
    pub dropped: u64,
}

impl Backlog {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// When the oldest record was made, and whether its message is full.
    pub fn oldest(&self) -> Option<(Time, bool)> {
        Some((self.messages.front()?.since, self.messages.len() > 1))
    }

    /// Adds a record, which is to be found by its message's id and by as many of its keys as fit.
    pub fn push(&mut self, now: Time, record: &str, unique_id: &str, keys: &str) {
        let has_room = |last: &TraceMessage| {
            last.body.len() + record.len() <= MAX_BODY_LEN
                && last.keys_len + unique_id.len() + keys.len() < MAX_KEYS_LEN
        };
        if !self.messages.back().is_some_and(has_room) {
            self.messages.push_back(TraceMessage {
                body: String::new(),
                keys: BTreeSet::new(),
                keys_len: 0,
                records: 0,
                since: now,
            });
        }
        let Some(last) = self.messages.back_mut() else { return };
        last.body.push_str(record);
        last.records += 1;
        self.bytes += record.len();
        for key in [unique_id].into_iter().chain(keys.split(' ')).filter(|key| !key.is_empty()) {
            if last.keys_len + key.len() < MAX_KEYS_LEN && last.keys.insert(key.into()) {
                last.keys_len += key.len() + 1;
            }
        }
    }

    pub fn pop(&mut self) -> Option<TraceMessage> {
        let message = self.messages.pop_front()?;
        self.bytes -= message.body.len();
        Some(message)
    }
}
