//! The broker's lock on an ordered queue.
//!
//! A lock is trusted from when it was asked for, which is before the broker's lease began. Once it is refused or its
//! trust has run out, another member may have moved on. So all is dropped, and the offset is read again under a new lock.
//!
//! A broker forgets its locks and its members when it restarts, so the first member to come back is given every queue.
//! Hence after a broken connection a lock is renewed before the next delivery, and gained queues wait for the others to
//! renew theirs.

use core::time::Duration;

use super::state::{Commit, Cursor, LockState, Queue, Tenure};
use crate::address::Address;
use crate::consumer::context::{Context, Job, Membership, Outcome, Slot};
use crate::consumer::delivery::Serial;
use crate::consumer::event::{Event, Task};
use crate::machine::{Time, earliest};
use crate::protocol::assignment::{LockQueues, LockQueuesBody, UnlockQueues, UnlockQueuesBody};
use crate::protocol::{Call, Reply, Rpc};

/// Nobody is told of an unlock. So a refused lock is asked for again soon, and less often as the wait goes on.
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(1);
/// Enough for every member to have tried again, at the `LAST_RETRY`, since this one last found the broker gone.
const REGROUP_TIME: Duration = Duration::from_secs(3);

impl Queue {
    /// The connection to this address has broken, or could not be made.
    pub fn on_disconnected(&mut self, cx: &mut Context, membership: &mut Membership, peer: &Address) {
        let Some(lock) = &mut self.lock else { return };
        if cx.client.brokers().master(&self.broker) != Some(peer) {
            return;
        }
        membership.gains_from = cx.now() + REGROUP_TIME;
        if matches!(lock.state, LockState::Held { .. }) && !lock.is_doubted {
            lock.is_doubted = true;
            if lock.slot.free_at().is_some() {
                lock.slot = Slot::FREE;
            }
            self.mark_due(cx);
        }
    }

    /// Whether a delivery has to wait for the broker, or for the application.
    pub(super) fn is_lock_in_the_way(&self) -> bool {
        self.lock.as_ref().is_some_and(|lock| lock.is_doubted || lock.orphan.is_some())
    }

    /// The application has ended a delivery whose token is stale.
    pub(super) fn release_orphan(&mut self, cx: &mut Context, serial: Serial) {
        if let Some(lock) = &mut self.lock
            && lock.orphan.take_if(|(orphan, _)| *orphan == serial).is_some()
        {
            self.mark_due(cx);
        }
    }

    pub(super) fn drive_lock(&mut self, cx: &mut Context, membership: &Membership) -> Option<Time> {
        self.lock.as_ref()?;
        let renewal = self.keep_lock(cx, membership);
        let orphan = &mut self.lock.as_mut()?.orphan;
        orphan.take_if(|(_, deadline)| *deadline <= cx.now());
        earliest([renewal, orphan.map(|(_, deadline)| deadline)])
    }

    fn keep_lock(&mut self, cx: &mut Context, membership: &Membership) -> Option<Time> {
        let now = cx.now();
        if matches!(self.tenure, Tenure::Unlocking | Tenure::Ended) {
            return None;
        }
        if matches!(self.lock.as_ref()?.state, LockState::Held { trusted_until } if trusted_until <= now) {
            self.lose_lock(cx);
        }
        let lock = self.lock.as_ref()?;
        let trusted_until = match lock.state {
            LockState::Held { trusted_until } => Some(trusted_until),
            LockState::Wanted { .. } if self.is_active() => None,
            LockState::Wanted { .. } => return None,
        };
        let ask_at = lock.slot.free_at();
        if ask_at.is_none_or(|at| now < at) {
            return earliest([ask_at, trusted_until]);
        }
        let mut body = LockQueuesBody::new(&membership.wire_name, cx.client.id());
        body.queues.insert(self.name().clone());
        let header = Rpc::default();
        let id = cx.request(
            self.master(),
            Call::<LockQueues>::with_body(&header, &body),
            None,
            self.purpose(Job::Lock),
        );
        self.lock.as_mut()?.slot = Slot::Open { id, sent_at: now };
        trusted_until
    }

    pub(super) fn on_locked(&mut self, cx: &mut Context, membership: &Membership, outcome: Outcome) {
        let now = cx.now();
        let granted = outcome.and_then(|frame| Ok(Reply::<LockQueues>::read(&frame)?.body()?.queues));
        let is_granted = granted.map(|queues| queues.contains(self.name()));
        let was_held = matches!(self.lock.as_ref().map(|lock| lock.state), Some(LockState::Held { .. }));
        // An answer that comes after the trust has run out does not undo that.
        if was_held && (is_granted == Ok(false) || !self.is_ours(now)) {
            self.lose_lock(cx);
        }
        let Some(lock) = &mut self.lock else {
            return debug_assert!(false, "a lock was asked for without need");
        };
        let sent_at = lock.slot.close();
        let not_before = match (&is_granted, lock.state) {
            (Ok(true), _) => {
                lock.state = LockState::Held { trusted_until: sent_at + cx.config.lock_trust };
                lock.is_doubted = false;
                lock.granted_at = Some(now);
                sent_at + cx.config.lock_interval
            }
            (Ok(false), LockState::Wanted { since }) => {
                now + ((now - since) / 8).clamp(FIRST_RETRY, LAST_RETRY)
            }
            (Ok(false) | Err(_), _) => now + LAST_RETRY,
        };
        lock.slot = Slot::Free { not_before };
        if let Err(error) = is_granted {
            self.report(cx, membership, Task::Lock, error);
        }
    }

    fn lose_lock(&mut self, cx: &mut Context) {
        if let Some(lock) = &mut self.lock {
            lock.state = LockState::Wanted { since: cx.now() };
            lock.orphan = self.messages.oldest_in_hand().or(lock.orphan);
        }
        cx.outbox.note(Event::LockLost { group: self.source.group.clone(), queue: self.name().clone() });
        self.commit.slot.abandon(cx);
        self.commit = Commit::UNKNOWN;
        // A seek that has not arrived yet still holds.
        let cursor = if self.is_seeking() { self.cursor } else { Cursor::Stored };
        self.restart(cx, cursor);
    }

    /// A lock that seems to be only wanted may have been granted by a request whose answer was lost. A broker ignores
    /// the unlock of any but the holder.
    pub(super) fn unlock(&mut self, cx: &mut Context, membership: &Membership) {
        self.tenure = Tenure::Unlocking;
        let mut body = UnlockQueuesBody::new(&membership.wire_name, cx.client.id());
        body.queues.insert(self.name().clone());
        let header = Rpc::default();
        cx.request(
            self.master(),
            Call::<UnlockQueues>::with_body(&header, &body),
            None,
            self.purpose(Job::Unlock),
        );
    }

    pub(super) fn on_unlocked(&mut self, cx: &mut Context, membership: &Membership, outcome: Outcome) {
        // The lease then runs out by itself.
        if let Err(error) = outcome.and_then(|frame| Ok(Reply::<UnlockQueues>::read(&frame).map(drop)?)) {
            self.report(cx, membership, Task::Lock, error);
        }
        self.end(cx);
    }
}
