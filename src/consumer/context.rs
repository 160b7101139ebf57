//! What all parts of a consumer work with: the client, the table of their requests, and their timers.
//!
//! Parts are driven by level: an input changes a part's state and marks it as due, and `drive` then looks at that state,
//! starts what is missing, and says when to look again. So driving a part too often does no harm.
//!
//! Every request that a part makes ends in one outcome for it, unless the part abandons it. That holds also for one that
//! the client refuses, so parts have a single path for failures.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use super::config::Config;
use super::delivery::{MemberId, QueueId, Serial};
use super::error::TaskError;
use super::event::{Action, Event, Task};
use super::group::Group;
use super::saved_offsets::SavedOffsets;
use super::status::Stats;
use super::watchdog::Watchdog;
use crate::basics::{ById, Text, UnixMillis};
use crate::client::send::{Outgoing, SendId};
use crate::client::{Client, RequestError, Target};
use crate::frame::Frame;
use crate::machine::{Outbox, Time, Timers};
use crate::protocol::{Call, MessageQueue, Request};
use crate::transport::RequestId;

#[derive(Debug)]
pub(super) struct Context {
    pub client: Client,
    pub config: Config,
    /// One moment by both clocks.
    pub wall_clock: (Time, UnixMillis),
    pub stats: Stats,
    /// The unfinished messages of all queues, and the size of their records.
    pub load: Load,
    pub outbox: Outbox<Action, Event>,
    /// The parts to drive. A queue is here at most once.
    pub due: VecDeque<Part>,
    pub timers: Timers<Part>,
    pub watchdog: Watchdog,
    /// The queues that only the caps on the `load` keep from fetching.
    pub held_back: BTreeSet<Part>,

    /// The client's open requests that are ours. One that has been abandoned has no purpose.
    purposes: ById<RequestId, Option<Purpose>>,
    /// The requests that the client has refused, whose parts have yet to hear of it.
    refused: VecDeque<(RequestId, Purpose, RequestError)>,
    /// The ids of those count down from the top, where the client's never get.
    next_refused: u64,
    /// The open sends of failed messages' copies.
    copies: BTreeMap<SendId, Purpose>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Load {
    pub messages: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Member(MemberId),
    Queue(MemberId, QueueId),
}

/// Who is to hear the outcome of a request. The member or the queue may be gone by then.
#[derive(Debug)]
pub(super) enum Purpose {
    /// With the topic whose share was asked about.
    Share(MemberId, Text),
    Queue(MemberId, QueueId, Job),
    /// A pop whose queue has been given up.
    StrayPop(Box<StrayPop>),
    /// Of the master of this name.
    Probe(Text),
}

/// What it takes to give the messages of a pop back, by the names on the wire.
#[derive(Debug)]
pub(super) struct StrayPop {
    pub group: Text,
    pub topic: Text,
    pub broker: Text,
}

#[derive(Debug)]
pub(super) enum Job {
    FindOffset {
        is_of_master: bool,
    },
    Pull,
    Pop,
    Commit(i64),
    Lock,
    Unlock,
    SendBack(Serial),
    Copy(Serial),
    Acknowledge(Serial),
    AcknowledgeBatch(Vec<Serial>),
    Renew(Serial),
    /// The last change of a popped message's invisible time, after which it is the broker's again.
    GiveBack(Serial),
}

/// Whose the outcome of a request of the client is.
pub(super) enum Claim {
    Caller,
    Nobody,
    Part(Purpose),
}

pub(super) type Outcome = Result<Frame, RequestError>;

impl Context {
    pub fn new(config: Config, client: Client, wall: UnixMillis) -> Self {
        Self {
            wall_clock: (client.now(), wall),
            client,
            config,
            stats: Stats::default(),
            load: Load::default(),
            outbox: Outbox::default(),
            due: VecDeque::new(),
            timers: Timers::default(),
            watchdog: Watchdog::default(),
            held_back: BTreeSet::new(),
            purposes: ById::default(),
            refused: VecDeque::new(),
            next_refused: u64::MAX,
            copies: BTreeMap::new(),
        }
    }

    pub fn now(&self) -> Time {
        self.client.now()
    }

    pub fn wall(&self) -> UnixMillis {
        self.wall_at(self.now())
    }

    pub fn wall_at(&self, time: Time) -> UnixMillis {
        time.on_wall(self.wall_clock)
    }

    pub fn is_overloaded(&self) -> bool {
        self.load.messages >= self.config.max_messages || self.load.bytes >= self.config.max_bytes
    }

    /// Makes a request. Without a `timeout` it gets the client's.
    pub fn request<R: Request>(
        &mut self,
        to: Target<'_>,
        call: Call<'_, R>,
        timeout: Option<Duration>,
        purpose: Purpose,
    ) -> RequestId {
        let now = self.now();
        let ticket = match timeout {
            Some(timeout) => self.client.request_within(now, to, call, timeout),
            None => self.client.request(now, to, call),
        };
        self.enter(ticket.map(|ticket| ticket.id()).map_err(Into::into), purpose)
    }

    fn enter(&mut self, request: Result<RequestId, RequestError>, purpose: Purpose) -> RequestId {
        match request {
            Ok(id) => {
                self.purposes.insert(id, Some(purpose));
                id
            }
            Err(error) => {
                let id = RequestId::from_u64(self.next_refused);
                self.next_refused -= 1;
                self.refused.push_back((id, purpose, error));
                id
            }
        }
    }

    /// Gives up a request. Its part will not hear of it.
    pub fn abandon(&mut self, id: RequestId) {
        match self.purposes.get_mut(&id) {
            Some(purpose) => {
                *purpose = None;
                self.client.cancel(self.now(), id);
            }
            None => self.refused.retain(|(refused, ..)| *refused != id),
        }
    }

    /// Gives up the requests that no part needs any more, and has the client finish the caller's work.
    pub fn finish(&mut self) {
        let now = self.now();
        for id in self.purposes.keys() {
            self.abandon(id);
        }
        for &id in self.copies.keys() {
            self.client.cancel_send(now, id);
        }
        self.client.finish(now, self.config.drain_timeout);
    }

    /// Has another part hear the outcome of an open request.
    pub fn pass(&mut self, id: RequestId, to: Purpose) {
        match self.purposes.get_mut(&id) {
            Some(purpose) => *purpose = Some(to),
            None => self.abandon(id),
        }
    }

    /// Makes a request whose outcome changes nothing.
    pub fn request_and_forget<R: Request>(&mut self, to: Target<'_>, call: Call<'_, R>) {
        if let Ok(ticket) = self.client.request(self.now(), to, call) {
            self.purposes.insert(ticket.id(), None);
        }
    }

    pub fn claim(&mut self, id: RequestId) -> Claim {
        match self.purposes.remove(&id) {
            Some(Some(purpose)) => Claim::Part(purpose),
            Some(None) => Claim::Nobody,
            None => Claim::Caller,
        }
    }

    pub fn next_refused(&mut self) -> Option<(Purpose, RequestError)> {
        self.refused.pop_front().map(|(_, purpose, error)| (purpose, error))
    }

    pub fn send_copy(&mut self, copy: Outgoing<'_>, purpose: Purpose) -> Result<(), TaskError> {
        let id = self.client.send(self.now(), self.wall(), copy)?;
        self.copies.insert(id, purpose);
        Ok(())
    }

    pub fn claim_copy(&mut self, id: SendId) -> Option<Purpose> {
        self.copies.remove(&id)
    }

    /// Has a part driven at `wake` or sooner. `timer` is where the part keeps the time that is set for it.
    pub fn wake_by(&mut self, part: Part, timer: &mut Option<Time>, wake: Option<Time>) {
        let now = self.now();
        debug_assert!(wake.is_none_or(|wake| wake > now), "{part:?} has left work undone");
        // A timer that is too early stays. That spares moving it with every message.
        let Some(wake) = wake.filter(|&wake| timer.is_none_or(|set| wake < set || set <= now)) else {
            return;
        };
        self.cancel_timer(part, timer);
        self.timers.insert(wake, part);
        *timer = Some(wake);
    }

    pub fn cancel_timer(&mut self, part: Part, timer: &mut Option<Time>) {
        if let Some(set) = timer.take() {
            self.timers.remove(set, part);
        }
    }
}

/// What the parts of one membership share.
#[derive(Debug)]
pub(super) struct Membership {
    pub id: MemberId,
    pub group: Group,
    /// With its namespace.
    pub wire_name: Text,
    pub retry_topic: Text,
    /// For a broadcast group, and no other.
    pub saved_offsets: Option<SavedOffsets>,
    /// Whether brokers may not know this member as it is.
    pub needs_heartbeat: bool,
    /// No lock of a gained queue is asked for before this.
    pub gains_from: Time,
    /// From when a failure may cause a heartbeat again.
    pub next_reminder: Time,
    /// Set by a part that has put a message in the retry topic, perhaps on a broker that its route does not name yet.
    pub has_sent_back: bool,
    /// Whether the application was told of deliveries, and has not found since that there are none.
    pub is_announced: bool,
}

impl Membership {
    pub fn report(
        &self,
        cx: &mut Context,
        queue: Option<&MessageQueue>,
        task: Task,
        error: impl Into<TaskError>,
    ) {
        cx.stats.failures += 1;
        let group = self.group.name.clone();
        cx.outbox.note(Event::Failed { group, queue: queue.cloned(), task, error: error.into() });
    }

    /// A failure suggests that a broker does not know this member. An accepted heartbeat starts a rebalance, which may
    /// fail in turn, so without a pause the two would chase each other.
    pub fn remind_brokers(&mut self, cx: &mut Context) {
        if cx.now() >= self.next_reminder {
            self.next_reminder = cx.now() + cx.config.error_delay;
            self.needs_heartbeat = true;
            self.mark_due(cx);
        }
    }

    pub fn announce(&mut self, cx: &mut Context) {
        if !self.is_announced {
            self.is_announced = true;
            cx.outbox.note(Event::Ready { group: self.group.name.clone() });
        }
    }

    pub fn mark_due(&self, cx: &mut Context) {
        cx.due.push_back(Part::Member(self.id));
    }
}

/// Room for one request at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Free { not_before: Time },
    Open { id: RequestId, sent_at: Time },
}

impl Slot {
    pub const FREE: Self = Self::Free { not_before: Time::ZERO };

    /// When a request can be made, unless one is open.
    pub fn free_at(self) -> Option<Time> {
        match self {
            Self::Free { not_before } => Some(not_before),
            Self::Open { .. } => None,
        }
    }

    /// Its request has ended. Gives the time when that was sent.
    pub fn close(&mut self) -> Time {
        let Self::Open { sent_at, .. } = core::mem::replace(self, Self::FREE) else {
            debug_assert!(false, "an outcome for a request that was abandoned");
            return Time::ZERO;
        };
        sent_at
    }

    pub fn abandon(&mut self, cx: &mut Context) {
        if let Self::Open { id, .. } = *self {
            cx.abandon(id);
            *self = Self::FREE;
        }
    }
}

pub(super) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
