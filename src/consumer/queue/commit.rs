//! Storing a queue's position, when no pull has carried it in time. One commit is open at a time, so none overtakes
//! another.

use core::time::Duration;

use super::state::{Queue, Tenure};
use crate::consumer::context::{Context, Job, Membership, Outcome, Slot};
use crate::consumer::event::Task;
use crate::machine::Time;
use crate::protocol::offsets::{CommitOffset, CommitOffsetHeader};
use crate::protocol::{Call, Reply};

/// How often the last commit of a tenure is tried.
const LAST_COMMIT_TRIES: u8 = 2;
/// Between those tries, so that they do not both meet the same busy moment.
const LAST_COMMIT_PAUSE: Duration = Duration::from_millis(200);

impl Queue {
    pub(super) fn drive_commit(&mut self, cx: &mut Context, membership: &mut Membership) -> Option<Time> {
        let now = cx.now();
        let position = self.position()?;
        if matches!(self.tenure, Tenure::Unlocking | Tenure::Ended) || self.has_used_last_commits() {
            return None;
        }
        // The next owner is about to read the offset, so then nothing waits, and only an answer counts.
        let is_urgent = !self.is_active();
        if self.commit.offered == Some(position) && (self.commit.is_confirmed || !is_urgent) {
            return None;
        }
        let free_at = self.commit.slot.free_at()?;
        let due = *self.commit.due.get_or_insert(now + cx.config.commit_delay);
        let at = match self.tenure {
            Tenure::Active => due.max(free_at),
            Tenure::Committing { tries: 0 } => now,
            _ => free_at,
        };
        if now < at {
            return Some(at);
        }

        self.offer(position);
        if let Some(saved) = &mut membership.saved_offsets {
            saved.set(self.name(), position);
            self.commit.is_confirmed = true;
            membership.mark_due(cx);
            return None;
        }
        let name = self.name();
        let header = CommitOffsetHeader::new(&membership.wire_name, &name.topic, name.queue_id, position);
        let purpose = self.purpose(Job::Commit(position));
        let id = cx.request(self.reader(), Call::<CommitOffset>::new(&header), None, purpose);
        self.commit.slot = Slot::Open { id, sent_at: now };
        None
    }

    /// Whether a pull from this offset can commit it.
    ///
    /// A broker serves pulls and commits on different threads, and keeps whichever offset it stores last. So the two
    /// must not be open with different offsets. With nothing unfinished, the position stays until the pull is answered.
    pub(super) fn may_carry(&self, offset: i64) -> bool {
        self.position() == Some(offset) && matches!(self.commit.slot, Slot::Free { .. })
    }

    /// This position is being sent.
    pub(super) fn offer(&mut self, position: i64) {
        self.commit.due = None;
        if self.commit.offered != Some(position) {
            self.commit.offered = Some(position);
            self.commit.is_confirmed = false;
        }
    }

    /// Whether the position is stored, or there is none to store.
    pub(super) fn is_committed(&self) -> bool {
        self.position()
            .is_none_or(|position| self.commit.offered == Some(position) && self.commit.is_confirmed)
    }

    pub(super) fn has_used_last_commits(&self) -> bool {
        matches!(self.tenure, Tenure::Committing { tries } if tries >= LAST_COMMIT_TRIES)
    }

    pub(super) fn on_committed(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        offset: i64,
        outcome: Outcome,
    ) {
        self.commit.slot.close();
        let result = outcome.and_then(|frame| Ok(Reply::<CommitOffset>::read(&frame).map(drop)?));
        // A pull may have offered a later position meanwhile.
        let is_latest = self.commit.offered == Some(offset);
        let Err(error) = result else {
            self.commit.is_confirmed |= is_latest;
            return;
        };
        if is_latest {
            self.commit.offered = None;
        }
        let mut pause = cx.config.error_delay;
        if let Tenure::Committing { tries } = &mut self.tenure {
            *tries += 1;
            pause = LAST_COMMIT_PAUSE;
        }
        self.commit.slot = Slot::Free { not_before: cx.now() + pause };
        self.report(cx, membership, Task::Commit, error);
    }
}
