//! Leading the group for one term: feeding the slaves, moving the confirm offset, and keeping the set.
//!
//! A wait ends well only when the confirm offset has passed it, and that never passes what a counted slave has
//! acknowledged. So whoever the controller elects has every acknowledged write, whether or not this master has heard.

mod feed;
mod sync_set;

use alloc::collections::{BTreeSet, VecDeque};

use feed::Feed;
use sync_set::SyncSet;
pub(super) use sync_set::Verdict;

use super::context::Context;
use super::controllers::Controllers;
use super::membership::View;
use super::stream::SlaveMessage;
use super::{EpochStart, Event};
use crate::address::Address;
use crate::basics::ById;
use crate::broker::RequestError;
use crate::frame::Frame;
use crate::ha::Interruption;
use crate::ha::leader::{NotReplicated, Read, WaitId};
use crate::machine::{ConnId, Io, Refused, Time, earliest};
use crate::protocol::controller::{NotifyRoleChanged, NotifyRoleChangedHeader};
use crate::protocol::{BrokerId, Call};
use crate::transport::RequestId;

#[derive(Debug)]
pub(super) struct Master {
    id: BrokerId,
    epoch: i32,
    set: SyncSet,
    feeds: ById<ConnId, Feed>,
    /// The ends of writes that are not confirmed, in order. The confirm offset moves only to these: a successor drops
    /// a part of a record, even if the whole set has that part.
    ends: VecDeque<u64>,
}

impl Master {
    /// Settles the log and records the epoch, and gives the master once both are done.
    pub fn take_office(cx: &mut Context, id: BrokerId, view: &View) -> Option<Self> {
        if !cx.has_settled_log() {
            return None;
        }
        let epoch = view.term.epoch;
        let log = cx.disk.log.clone();
        let mut epochs = cx.disk.epochs.clone();
        match epochs.last() {
            // A log from the classic mode counts as the first master's.
            None => epochs.begin(EpochStart { epoch, offset: log.start }),
            Some(last) if last.epoch < epoch => epochs.begin(EpochStart { epoch, offset: log.end }),
            Some(_) => {}
        }
        epochs.forget_before(log.start);
        if !cx.has_epochs(&epochs) {
            return None;
        }
        // The set was this master alone when its epoch began.
        cx.disk.confirm(epochs.last()?.offset);
        cx.disk.is_settled = false;
        Some(Self {
            id,
            epoch,
            set: SyncSet::new(id, epoch, view.set_epoch, view.in_sync.clone()),
            feeds: ById::default(),
            ends: VecDeque::from([log.end]),
        })
    }

    pub fn step_down(&mut self, cx: &mut Context) {
        for conn in self.feeds.keys() {
            self.hang_up(cx, conn, Interruption::Requested);
        }
        end_waits(cx, u64::MAX, Err(NotReplicated::Deposed));
    }

    pub fn in_sync(&self) -> &BTreeSet<BrokerId> {
        &self.set.agreed
    }

    /// Does what is due. Gives the wake.
    pub fn advance(&mut self, cx: &mut Context, controllers: &mut Controllers) -> Option<Time> {
        for feed in self.feeds.values_mut() {
            feed.measure(cx.now(), cx.disk.log.end);
        }
        self.confirm(cx);
        for conn in self.feeds.keys() {
            self.with_feed(cx, conn, Feed::serve);
        }
        if controllers.leader.is_some() && !self.set.has_proposal() && self.set.rest_until <= cx.now() {
            self.review_set(cx);
        }
        self.set.send(cx, controllers);
        let rest = Some(self.set.rest_until).filter(|until| *until > cx.now());
        earliest(self.feeds.values().map(|feed| feed.wake(cx)).chain([rest, cx.waits.next_deadline()]))
    }

    fn confirm(&mut self, cx: &mut Context) {
        let mut held = cx.disk.log.end;
        for id in self.set.counted() {
            held = held.min(self.feed_of(id).map_or(0, |feed| feed.acked));
        }
        for feed in self.feeds.values().filter(|feed| feed.is_near && feed.voter().is_some()) {
            held = held.min(feed.acked);
        }
        while let Some(&end) = self.ends.front().filter(|end| **end <= held) {
            cx.disk.confirm(end);
            self.ends.pop_front();
        }

        if self.set.agreed.len() < cx.config.min_in_sync {
            end_waits(cx, u64::MAX, Err(NotReplicated::NoSlave));
        }
        end_waits(cx, cx.disk.confirm_offset, Ok(()));
        while let Some(id) = cx.waits.pop_due(cx.now()) {
            end_wait(cx, id, Err(NotReplicated::TimedOut));
        }
    }

    /// Proposes to drop those that do not keep up, or else to add one that does. One refusal so holds up no other change.
    fn review_set(&mut self, cx: &Context) {
        // A member that has less than is confirmed has lost a part of its log.
        let is_level = |feed: &Feed| feed.acked >= cx.disk.confirm_offset;
        let keeps_up = |id| self.feed_of(id).is_some_and(|feed| is_level(feed) && !feed.is_lagging(cx));
        if !self.set.counted().all(keeps_up) {
            let members = self.set.counted().filter(|&id| keeps_up(id)).chain([self.id]).collect();
            return self.set.propose(members);
        }
        let is_new = |feed: &Feed| feed.voter().is_some_and(|id| !self.set.agreed.contains(&id));
        let candidates =
            self.feeds.values_mut().filter(|feed| is_new(feed) && feed.is_near && is_level(feed));
        if let Some(feed) = candidates.min_by_key(|feed| feed.proposed_at) {
            feed.proposed_at = Some(cx.now());
            self.set.propose(self.set.agreed.iter().copied().chain(feed.voter()).collect());
        }
    }

    fn feed_of(&self, id: BrokerId) -> Option<&Feed> {
        self.feeds.values().find(|feed| feed.voter() == Some(id))
    }

    pub fn on_view(&mut self, cx: &mut Context, view: View) {
        self.set.update(cx, view.set_epoch, view.in_sync);
    }

    pub fn on_proposal_ended(
        &mut self,
        cx: &mut Context,
        controllers: &mut Controllers,
        id: RequestId,
        outcome: Result<Frame, RequestError>,
    ) -> Verdict {
        if self.set.awaits(id) { self.set.on_outcome(cx, controllers, outcome) } else { Verdict::Nothing }
    }

    pub fn on_log_grown(&mut self, cx: &Context) {
        // At the cap the latest writes are confirmed together.
        if self.ends.len() >= cx.config.max_waits {
            self.ends.pop_back();
        }
        self.ends.push_back(cx.disk.log.end);
    }

    pub fn wait_for(&mut self, cx: &mut Context, end: u64) -> Result<WaitId, Refused> {
        Refused::at_cap(cx.waits.len() + cx.hub.outbox.len(), cx.config.max_waits, "max_waits")?;
        Ok(cx.waits.add(end, cx.now() + cx.config.wait_timeout))
    }

    /// Has this crate's slaves fetch the tables now. The protocol has no word for that, so it repeats the controller's notice.
    pub fn announce_tables(&self, cx: &mut Context) {
        let header = NotifyRoleChangedHeader {
            master_epoch: Some(self.epoch),
            master_id: Some(self.id),
            ..Default::default()
        };
        for conn in cx.listeners.clone() {
            cx.tell(conn, Call::<NotifyRoleChanged>::with_body(&header, &None));
        }
    }

    pub fn accept(&mut self, cx: &mut Context, peer: Address) -> Result<ConnId, Refused> {
        Refused::at_cap(self.feeds.len(), cx.config.max_slaves, "max_slaves")?;
        Refused::at_cap(cx.hub.outbox.len(), cx.config.max_waits, "max_waits")?;
        let conn = cx.stream_ids.issue();
        self.feeds.insert(conn, Feed::new(conn, peer, cx.now()));
        Ok(conn)
    }

    pub fn handle_bytes(&mut self, cx: &mut Context, conn: ConnId, bytes: &[u8]) {
        let own_id = self.id;
        self.with_feed(cx, conn, |feed, cx| {
            feed.input.extend_from_slice(bytes);
            while let Some(message) = SlaveMessage::decode(&mut feed.input)? {
                feed.on_message(cx, own_id, message)?;
            }
            Ok(())
        });

        // A slave that has connected again may have restarted with less, so its older stream no longer speaks for it.
        let Some(id) = self.feeds.get(&conn).and_then(Feed::voter) else { return };
        let mut twins = self.feeds.keys();
        twins.retain(|conn| self.feeds.get(conn).and_then(Feed::voter) == Some(id));
        twins.pop();
        for older in twins {
            self.hang_up(cx, older, Interruption::Requested);
        }
    }

    pub fn handle_read(&mut self, cx: &mut Context, read: Read, bytes: &[u8]) {
        self.with_feed(cx, read.conn, |feed, cx| feed.handle_read(cx, read, bytes));
    }

    pub fn handle_written(&mut self, conn: ConnId, count: usize) {
        if let Some(feed) = self.feeds.get_mut(&conn) {
            feed.unwritten = feed.unwritten.saturating_sub(count);
        }
    }

    pub fn handle_closed(&mut self, cx: &mut Context, conn: ConnId, cause: &str) {
        if let Some(feed) = self.feeds.remove(&conn) {
            cx.hub.outbox.forget_sends(conn);
            cx.note(Event::SlaveLeft { peer: feed.peer, why: Interruption::Lost(cause.into()) });
        }
    }

    /// Works on a stream, unless it has ended, and closes it if that fails.
    fn with_feed(
        &mut self,
        cx: &mut Context,
        conn: ConnId,
        work: impl FnOnce(&mut Feed, &mut Context) -> Result<(), Interruption>,
    ) {
        if let Some(Err(why)) = self.feeds.get_mut(&conn).map(|feed| work(feed, cx)) {
            self.hang_up(cx, conn, why);
        }
    }

    fn hang_up(&mut self, cx: &mut Context, conn: ConnId, why: Interruption) {
        let Some(feed) = self.feeds.remove(&conn) else {
            return debug_assert!(false, "a slave leaves twice");
        };
        cx.hub.outbox.io(Io::Close { conn });
        cx.note(Event::SlaveLeft { peer: feed.peer, why });
    }
}

fn end_waits(cx: &mut Context, up_to: u64, outcome: Result<(), NotReplicated>) {
    for wait in cx.waits.up_to(up_to) {
        end_wait(cx, wait.id, outcome);
    }
}

fn end_wait(cx: &mut Context, id: WaitId, outcome: Result<(), NotReplicated>) {
    cx.waits.remove(id);
    cx.note(Event::Replicated { id, outcome });
}
