//! Delay levels.
//!
//! A delayed message waits in the schedule topic, in the queue of its level, and is listed in the storage's `delayed`.
//! When it is due it moves to its real queue. That takes no more room, so it cannot fail for the lack of any.

use super::MemoryBroker;
use super::log::{Placed, divert, undivert};
use crate::basics::UnixMillis;
use crate::message::StoredMessage;
use crate::testing::Rejection;

pub(super) const SCHEDULE_TOPIC: &str = "SCHEDULE_TOPIC_XXXX";

/// In seconds, from level 1.
pub(super) const DELAY_LEVELS: [i64; 18] =
    [1, 5, 10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200];

impl MemoryBroker {
    /// Stores a message in its queue, or until its delay or its timer ends. A level counts before a timer.
    pub(super) fn store_or_delay(&mut self, mut record: StoredMessage<'_>) -> Result<Placed, Rejection> {
        let Some(level) = record.properties.delay_level().filter(|level| *level > 0) else {
            return match self.due_at(&record)? {
                Some(due_at) => self.store_timed(record, due_at),
                None => self.store(record),
            };
        };
        let level = level.min(DELAY_LEVELS.len() as i32);
        record.properties.set_delay_level(level);
        let queue_id = level - 1;
        divert(&mut record, SCHEDULE_TOPIC, queue_id)?;
        let placed = self.store(record)?;
        let due_at = UnixMillis(self.wall().0.saturating_add(DELAY_LEVELS[queue_id as usize] * 1000));
        self.storage.delayed.insert((due_at, queue_id, placed.queue_offset));
        Ok(placed)
    }

    pub(super) fn deliver_delayed(&mut self) {
        while let Some(&(due_at, queue_id, offset)) = self.storage.delayed.first()
            && due_at <= self.wall()
        {
            self.storage.delayed.pop_first();
            // It is missing only if a test has trimmed the schedule topic.
            if let Some(record) = self.undelayed(queue_id, offset) {
                let stored = self.store(record);
                debug_assert!(stored.is_ok(), "a record that has fitted once no longer does");
            }
            self.trim(SCHEDULE_TOPIC, queue_id, offset + 1);
        }
    }

    fn undelayed(&self, queue_id: i32, offset: i64) -> Option<StoredMessage<'static>> {
        // It keeps `DELAY`, so a consumer that sends it on as it is has it delayed again.
        let mut record = self.storage.queue(SCHEDULE_TOPIC, queue_id).get(offset)?.parse()?.into_owned();
        undivert(&mut record)?;
        Some(record)
    }
}
