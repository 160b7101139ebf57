//! What a consumer holds of one queue. The other files of this folder each add one kind of work on it.
//!
//! These hold between inputs:
//!
//! - Every message before [`Queue::position`] is finished, or was passed over by a start, seek or reset.
//! - At most one of find, pull and pop is open, and whatever moves the cursor by other means abandons it. So a reply
//!   always continues from the cursor.
//! - Under a lock that is not trusted nothing is held, fetched or committed.

use alloc::sync::Arc;
use core::ops::RangeInclusive;

use super::messages::Messages;
use crate::basics::Text;
use crate::client::Target;
use crate::consumer::context::{Context, Job, Membership, Part, Purpose, Slot};
use crate::consumer::delivery::{MemberId, QueueId, Serial, Source};
use crate::consumer::error::TaskError;
use crate::consumer::event::Task;
use crate::consumer::group::Position;
use crate::consumer::status::QueueStatus;
use crate::machine::Time;
use crate::protocol::clients::SubscriptionData;
use crate::protocol::{BrokerId, MessageQueue};

#[derive(Debug)]
pub(in crate::consumer) struct Queue {
    pub(super) member: MemberId,
    pub(super) id: QueueId,
    pub(super) source: Arc<Source>,
    pub(super) filter: Arc<SubscriptionData>,
    /// The group of brokers that holds it. Only for a static topic is that not the one in its name.
    pub(super) broker: Text,
    pub(super) tenure: Tenure,
    pub(super) is_paused: bool,

    pub(super) cursor: Cursor,
    pub(super) fetch: Slot,
    /// The member of the group of brokers that the last reply has suggested.
    pub(super) pull_from: BrokerId,
    /// How many messages the broker had beyond the last reply.
    pub(super) backlog: Option<u64>,
    pub(super) messages: Messages,
    pub(super) commit: Commit,
    /// For an ordered group that is not broadcast.
    pub(super) lock: Option<Lock>,
    /// Until the broker, or a proxy before it, has said that it does not know the request.
    pub(super) acknowledges_in_batches: bool,

    /// Only for `mqadmin`.
    pub(super) fetched_at: Option<Time>,
    pub(super) delivered_at: Option<Time>,

    /// Whether it is in the context's list of parts to drive.
    pub(super) is_due: bool,
    pub(super) timer: Option<Time>,
    /// Whether it is in its member's list of queues to take from.
    pub is_listed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::consumer) enum Mode {
    Pull,
    Pop,
}

/// What a queue is read on.
pub(in crate::consumer) struct Terms {
    pub queue: MessageQueue,
    pub mode: Mode,
    pub filter: Arc<SubscriptionData>,
    pub is_paused: bool,
    /// Whether another member may have read it until now.
    pub is_shared: bool,
}

/// What `mqadmin` shows beyond a [`QueueStatus`].
pub(in crate::consumer) struct Activity {
    /// Those of the unfinished messages.
    pub offsets: Option<RangeInclusive<i64>>,
    pub fetched_at: Option<Time>,
    pub delivered_at: Option<Time>,
    pub locked_at: Option<Time>,
}

/// It only moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tenure {
    Active,
    /// Nothing more is fetched or delivered, and what is in hand may still be settled.
    Draining {
        until: Time,
    },
    /// The position is final. `tries` counts the commits that have failed since.
    Committing {
        tries: u8,
    },
    Unlocking,
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cursor {
    /// The group's stored offset is needed.
    Stored,
    /// The group has none, and is to start here.
    Starting(Position),
    /// The application or an operator has moved it here.
    Seeking(Position),
    /// The offset to pull from.
    At(i64),
    /// The broker keeps track.
    Popping,
}

#[derive(Debug)]
pub(super) struct Commit {
    pub slot: Slot,
    /// The last position that was sent, by a commit or in a pull, unless that has failed.
    pub offered: Option<i64>,
    /// Whether the broker is known to have that position.
    pub is_confirmed: bool,
    /// When to commit, while the position is not the one that was offered.
    pub due: Option<Time>,
}

impl Commit {
    pub const UNKNOWN: Self = Self { slot: Slot::FREE, offered: None, is_confirmed: false, due: None };
}

#[derive(Debug)]
pub(super) struct Lock {
    pub slot: Slot,
    pub state: LockState,
    /// The connection to the broker has broken since the last grant. A broker that has restarted knows no locks.
    pub is_doubted: bool,
    /// The delivery that was in hand when the lock was lost, until it is settled or its deadline.
    pub orphan: Option<(Serial, Time)>,
    /// Only for `mqadmin`.
    pub granted_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LockState {
    Wanted { since: Time },
    Held { trusted_until: Time },
}

impl Queue {
    pub fn name(&self) -> &MessageQueue {
        &self.source.queue
    }

    pub fn broker(&self) -> &Text {
        &self.broker
    }

    pub fn mode(&self) -> Mode {
        if self.cursor == Cursor::Popping { Mode::Pop } else { Mode::Pull }
    }

    pub fn is_active(&self) -> bool {
        self.tenure == Tenure::Active
    }

    pub(super) fn is_seeking(&self) -> bool {
        matches!(self.cursor, Cursor::Seeking(_))
    }

    pub fn has_ended(&self) -> bool {
        self.tenure == Tenure::Ended
    }

    /// The offset to commit.
    pub fn position(&self) -> Option<i64> {
        let Cursor::At(next) = self.cursor else { return None };
        Some(self.messages.oldest().map_or(next, |oldest| oldest.record.offset))
    }

    pub fn status(&self) -> QueueStatus {
        let fetched = match self.cursor {
            Cursor::At(next) => self.position().map(|position| next.abs_diff(position)),
            Cursor::Popping => Some(self.messages.len() as u64),
            _ => None,
        };
        QueueStatus {
            group: self.source.group.clone(),
            queue: self.name().clone(),
            is_popped: self.cursor == Cursor::Popping,
            position: self.position(),
            lag: fetched.zip(self.backlog).map(|(fetched, backlog)| fetched.saturating_add(backlog)),
            unfinished: self.messages.len(),
            unfinished_bytes: self.messages.bytes(),
            in_hand: self.messages.in_hand(),
            is_paused: self.is_paused,
            is_locked: matches!(self.lock, Some(Lock { state: LockState::Held { .. }, .. })),
            is_leaving: !self.is_active(),
        }
    }

    pub fn activity(&self) -> Activity {
        let ends = self.messages.oldest().zip(self.messages.newest());
        Activity {
            offsets: ends.map(|(oldest, newest)| oldest.record.offset..=newest.record.offset),
            fetched_at: self.fetched_at,
            delivered_at: self.delivered_at,
            locked_at: self.lock.as_ref().and_then(|lock| lock.granted_at),
        }
    }

    pub fn mark_due(&mut self, cx: &mut Context) {
        if !self.is_due {
            self.is_due = true;
            cx.due.push_back(self.part());
        }
    }

    /// Whether it needs no lock, or has one that it can trust.
    pub(super) fn is_ours(&self, now: Time) -> bool {
        match self.lock.as_ref().map(|lock| lock.state) {
            None => true,
            Some(LockState::Held { trusted_until }) => now < trusted_until,
            Some(LockState::Wanted { .. }) => false,
        }
    }

    /// Drops all that is held or being fetched, and goes on from elsewhere.
    pub(super) fn restart(&mut self, cx: &mut Context, cursor: Cursor) {
        self.fetch.abandon(cx);
        self.messages.clear(&mut cx.load);
        self.cursor = cursor;
        self.backlog = None;
    }

    pub(super) fn part(&self) -> Part {
        Part::Queue(self.member, self.id)
    }

    pub(super) fn purpose(&self, job: Job) -> Purpose {
        Purpose::Queue(self.member, self.id, job)
    }

    pub(super) fn master(&self) -> Target<'_> {
        Target::Master(&self.broker)
    }

    /// A slave answers reads and keeps offsets while there is no master.
    pub(super) fn reader(&self) -> Target<'_> {
        Target::Reader(&self.broker)
    }

    pub(super) fn report(
        &self,
        cx: &mut Context,
        membership: &Membership,
        task: Task,
        error: impl Into<TaskError>,
    ) {
        membership.report(cx, Some(self.name()), task, error);
    }
}
