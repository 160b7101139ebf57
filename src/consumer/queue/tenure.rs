//! Taking a queue over, driving its work, and giving it up.
//!
//! A queue is given up in this order: stop fetching and delivering, let what is in hand be settled, commit and wait for
//! the answer, and unlock. Each step has a bound, so a dead broker or a stuck application cannot hold it for ever.

use alloc::sync::Arc;

use super::messages::Messages;
use super::state::{Commit, Cursor, Lock, LockState, Mode, Queue, Tenure, Terms};
use crate::address::Address;
use crate::client::send::{Receipt, SendError};
use crate::consumer::context::{Context, Job, Membership, Outcome, Slot};
use crate::consumer::delivery::{QueueId, Source};
use crate::consumer::event::Event;
use crate::consumer::group::Position;
use crate::machine::{Time, earliest};
use crate::protocol::BrokerId;
use crate::protocol::clients::SubscriptionData;

/// Why a queue is given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::consumer) enum Reason {
    Rebalance,
    Leaving,
}

impl Queue {
    pub fn new(cx: &mut Context, membership: &Membership, id: QueueId, terms: Terms) -> Self {
        let now = cx.now();
        let group = &membership.group;
        let needs_lock = group.is_ordered && !group.is_broadcast();
        let cursor = if terms.mode == Mode::Pop { Cursor::Popping } else { Cursor::Stored };
        let awaits_handover = terms.is_shared && cursor == Cursor::Stored && !needs_lock;
        let source = Source {
            group: group.name.clone(),
            namespace: cx.client.namespace().into(),
            is_retry: terms.queue.topic == membership.retry_topic,
            queue: terms.queue,
        };
        cx.outbox.note(Event::Assigned { group: group.name.clone(), queue: source.queue.clone() });
        let mut queue = Self {
            member: membership.id,
            id,
            broker: source.queue.broker_name.clone(),
            source: Arc::new(source),
            filter: terms.filter,
            tenure: Tenure::Active,
            is_paused: terms.is_paused,
            cursor,
            fetch: Slot::Free {
                not_before: if awaits_handover { now + cx.config.handover_delay } else { now },
            },
            pull_from: BrokerId::MASTER,
            backlog: None,
            messages: Messages::default(),
            commit: Commit::UNKNOWN,
            lock: needs_lock.then_some(Lock {
                slot: Slot::Free { not_before: membership.gains_from },
                state: LockState::Wanted { since: now },
                is_doubted: false,
                orphan: None,
                granted_at: None,
            }),
            acknowledges_in_batches: true,
            fetched_at: None,
            delivered_at: None,
            is_due: false,
            timer: None,
            is_listed: false,
        };
        queue.follow_route(cx);
        queue.mark_due(cx);
        queue
    }

    /// The queue of a static topic may have moved to another broker.
    pub fn follow_route(&mut self, cx: &mut Context) {
        let Some(route) = cx.client.route(&self.name().topic) else { return };
        self.broker = route.broker_of(self.name()).clone();
        let group = route.data().brokers.iter().find(|group| group.broker_name == self.broker);
        if group.is_some_and(|group| group.addresses.keys().any(|id| *id != BrokerId::MASTER)) {
            cx.watchdog.watch(cx.client.now(), &self.broker);
        }
    }

    /// A successor has neither the latest commits nor any lock, and its predecessor may hold a fetch for ever.
    pub fn on_new_master(&mut self, cx: &mut Context, membership: &mut Membership, address: &Address) {
        if !self.is_active() || cx.client.brokers().master(&self.broker) != Some(address) {
            return;
        }
        self.on_disconnected(cx, membership, address);
        self.commit.offered = None;
        self.commit.is_confirmed = false;
        self.pull_from = BrokerId::MASTER;
        if self.mode() == Mode::Pop {
            self.leave_pop(cx, membership);
        }
        self.fetch.abandon(cx);
        // One that has not started may be waiting for its last owner's commit.
        if matches!(self.cursor, Cursor::At(_) | Cursor::Popping) {
            self.fetch = Slot::FREE;
        }
        self.mark_due(cx);
    }

    pub fn set_filter(&mut self, cx: &mut Context, filter: &Arc<SubscriptionData>) {
        self.filter = filter.clone();
        // A pull that is held would pass over what only the new filter wants. A pop's reply must not be lost.
        if matches!(self.cursor, Cursor::At(_)) {
            self.fetch.abandon(cx);
        }
        self.mark_due(cx);
    }

    pub fn set_paused(&mut self, cx: &mut Context, is_paused: bool) {
        self.is_paused = is_paused;
        self.mark_due(cx);
    }

    /// Makes the tokens stale, and goes on from there. It must be active, and be pulled.
    pub fn seek(&mut self, cx: &mut Context, position: Position) {
        debug_assert!(self.is_active() && self.mode() == Mode::Pull);
        self.restart(cx, Cursor::Seeking(position));
        self.mark_due(cx);
    }

    /// Starts to give it up, or hurries that.
    pub fn give_up(&mut self, cx: &mut Context, membership: &Membership, reason: Reason) {
        let mut until = cx.now() + cx.config.drain_timeout;
        // The next owner must not start while the message before is still being consumed. Its deadline bounds that.
        if reason == Reason::Rebalance && membership.group.is_ordered {
            until = Time::from_nanos(u64::MAX);
        }
        match self.tenure {
            Tenure::Active => {
                self.tenure = Tenure::Draining { until };
                match self.cursor {
                    // The next owner is to go on from where the seek arrives.
                    Cursor::Seeking(_) => {}
                    Cursor::Popping => self.leave_pop(cx, membership),
                    _ => self.fetch.abandon(cx),
                }
            }
            Tenure::Draining { until: earlier } => {
                self.tenure = Tenure::Draining { until: until.min(earlier) }
            }
            Tenure::Committing { .. } | Tenure::Unlocking | Tenure::Ended => {}
        }
        self.mark_due(cx);
    }

    pub fn drive(&mut self, cx: &mut Context, membership: &mut Membership) {
        self.is_due = false;
        let lock = self.drive_lock(cx, membership);
        let messages = self.drive_messages(cx, membership);
        // A pull may carry the commit, so it comes first.
        let fetch = self.drive_fetch(cx, membership);
        let commit = self.drive_commit(cx, membership);
        let tenure = self.drive_tenure(cx, membership);
        if self.has_ended() {
            cx.cancel_timer(self.part(), &mut self.timer);
        } else {
            cx.wake_by(self.part(), &mut self.timer, earliest([lock, messages, fetch, commit, tenure]));
        }
    }

    fn drive_fetch(&mut self, cx: &mut Context, membership: &mut Membership) -> Option<Time> {
        let now = cx.now();
        let ends_seek = matches!(self.tenure, Tenure::Draining { .. }) && self.is_seeking();
        if !(self.is_active() || ends_seek) || !self.is_ours(now) {
            return None;
        }
        let free_at = self.fetch.free_at()?;
        if now < free_at {
            return Some(free_at);
        }
        match self.cursor {
            Cursor::Stored | Cursor::Starting(_) | Cursor::Seeking(_) => self.find(cx, membership),
            _ if self.is_paused || self.is_full(cx) => {}
            // A queue that holds nothing is fetched all the same, so none can starve another.
            _ if cx.is_overloaded() && !self.messages.is_empty() => _ = cx.held_back.insert(self.part()),
            Cursor::At(offset) => self.pull(cx, membership, offset),
            Cursor::Popping => self.pop(cx, membership),
        }
        self.fetched_at = Some(now);
        None
    }

    /// Flow control. A queue that is full holds messages, whose ends wake it.
    fn is_full(&self, cx: &Context) -> bool {
        let Some(oldest) = self.messages.oldest() else { return false };
        let config = &cx.config;
        let has_enough = match self.cursor {
            Cursor::At(next) => {
                self.messages.len() >= config.max_queue_messages
                    || next.abs_diff(oldest.record.offset) >= config.max_span.into()
            }
            _ => self.messages.len() >= config.max_popped,
        };
        has_enough || self.messages.bytes() >= config.max_queue_bytes
    }

    /// Takes at most one step, and has the queue driven again after it.
    fn drive_tenure(&mut self, cx: &mut Context, membership: &mut Membership) -> Option<Time> {
        let is_busy = self.messages.is_busy() || self.fetch.free_at().is_none();
        match self.tenure {
            Tenure::Active | Tenure::Unlocking | Tenure::Ended => return None,
            Tenure::Draining { until } if is_busy && cx.now() < until => return Some(until),
            Tenure::Draining { .. } => {
                self.fetch.abandon(cx);
                self.cursor = self.position().map_or(self.cursor, Cursor::At);
                self.messages.clear(&mut cx.load);
                self.tenure = Tenure::Committing { tries: 0 };
            }
            Tenure::Committing { .. } => {
                let is_commit_over = self.is_committed() || self.has_used_last_commits();
                // A commit or a lock that is still under way could land after the unlock.
                let is_lock_open = self.lock.as_ref().is_some_and(|lock| lock.slot.free_at().is_none());
                if !is_commit_over || self.commit.slot.free_at().is_none() || is_lock_open {
                    return None;
                }
                if self.lock.is_some() {
                    self.unlock(cx, membership);
                } else {
                    self.end(cx);
                }
            }
        }
        self.mark_due(cx);
        None
    }

    pub(super) fn end(&mut self, cx: &mut Context) {
        debug_assert!(self.messages.is_empty() && self.fetch.free_at().is_some());
        self.tenure = Tenure::Ended;
        cx.held_back.remove(&self.part());
        let group = self.source.group.clone();
        cx.outbox.note(Event::Revoked {
            group,
            queue: self.name().clone(),
            is_committed: self.is_committed() && !self.is_seeking(),
        });
    }

    pub fn handle_outcome(
        &mut self,
        cx: &mut Context,
        membership: &mut Membership,
        job: Job,
        outcome: Outcome,
    ) {
        match job {
            Job::FindOffset { is_of_master } => self.on_found(cx, membership, is_of_master, outcome),
            Job::Pull => self.on_pulled(cx, membership, outcome),
            Job::Pop => self.on_popped(cx, membership, outcome),
            Job::Commit(offset) => self.on_committed(cx, membership, offset, outcome),
            Job::Lock => self.on_locked(cx, membership, outcome),
            Job::Unlock => self.on_unlocked(cx, membership, outcome),
            Job::SendBack(serial) => self.on_sent_back(cx, membership, serial, outcome),
            Job::Acknowledge(serial) => self.on_acknowledged(cx, membership, serial, outcome),
            Job::AcknowledgeBatch(serials) => self.on_batch_acknowledged(cx, membership, &serials, outcome),
            Job::Renew(serial) => self.on_renewed(cx, membership, serial, outcome),
            Job::GiveBack(serial) => self.on_given_back(cx, membership, serial, outcome),
            Job::Copy(_) => debug_assert!(false, "a copy is a send, not a request"),
        }
        self.mark_due(cx);
    }

    pub fn handle_sent(
        &mut self,
        cx: &mut Context,
        membership: &mut Membership,
        job: Job,
        outcome: Result<Receipt, SendError>,
    ) {
        let Job::Copy(serial) = job else { return debug_assert!(false, "only a copy is a send") };
        self.on_taken_back(cx, membership, serial, outcome.map(drop).map_err(Into::into));
        self.mark_due(cx);
    }
}
