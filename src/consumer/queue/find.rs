//! Finding the offset to pull from: the group's stored one, or else that of a position.

use super::state::{Cursor, Queue};
use crate::client::RequestError;
use crate::code::ResponseCode;
use crate::consumer::context::{Context, Job, Membership, Outcome, Slot};
use crate::consumer::event::{Event, Task};
use crate::consumer::group::{Position, Start};
use crate::protocol::offsets::{
    GetConsumerOffset, GetConsumerOffsetHeader, GetMaxOffset, GetMaxOffsetHeader, GetMinOffset,
    GetMinOffsetHeader, SearchOffset, SearchOffsetHeader,
};
use crate::protocol::{Call, MessageQueue, ReadError, Reply};

impl Queue {
    pub(super) fn find(&mut self, cx: &mut Context, membership: &Membership) {
        let MessageQueue { topic, queue_id, .. } = self.name();
        let is_of_master = cx.client.brokers().master(&self.broker).is_some();
        let purpose = self.purpose(Job::FindOffset { is_of_master });
        let id = match self.cursor {
            Cursor::Stored => {
                if let Some(saved) = &membership.saved_offsets {
                    self.take_stored(membership, saved.get(self.name()));
                    return self.mark_due(cx);
                }
                let mut header = GetConsumerOffsetHeader::new(&membership.wire_name, topic, *queue_id);
                // A broker's 0 for a young queue is right for `First`, and is what Java's `Last` means.
                if matches!(membership.group.start, Start::StrictlyLast | Start::At(_)) {
                    header.zero_if_not_found = Some(false);
                }
                cx.request(self.reader(), Call::<GetConsumerOffset>::new(&header), None, purpose)
            }
            Cursor::Starting(position) | Cursor::Seeking(position) => match position {
                Position::Offset(offset) => {
                    self.arrive(cx, offset);
                    return self.mark_due(cx);
                }
                Position::First => {
                    let header = GetMinOffsetHeader::new(topic, *queue_id);
                    cx.request(self.reader(), Call::<GetMinOffset>::new(&header), None, purpose)
                }
                // A slave may lag.
                Position::Last => {
                    let header = GetMaxOffsetHeader::new(topic, *queue_id);
                    cx.request(self.master(), Call::<GetMaxOffset>::new(&header), None, purpose)
                }
                Position::At(time) => {
                    let header = SearchOffsetHeader::new(topic, *queue_id, time);
                    cx.request(self.master(), Call::<SearchOffset>::new(&header), None, purpose)
                }
            },
            Cursor::At(_) | Cursor::Popping => return debug_assert!(false, "there is nothing to find"),
        };
        self.fetch = Slot::Open { id, sent_at: cx.now() };
    }

    pub(super) fn on_found(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        is_of_master: bool,
        outcome: Outcome,
    ) {
        self.fetch.close();
        // All four replies have the same one field.
        let offset = outcome.and_then(|frame| Ok(Reply::<GetConsumerOffset>::read(&frame)?.header.offset));
        // A slave may lack the group's offset only because it lags, so it must not decide to pass messages over.
        let may_start = is_of_master || self.start(membership) == Position::First;
        match (self.cursor, offset) {
            (Cursor::Stored, Ok(offset)) if offset < 0 && !may_start => self.find_later(cx),
            (Cursor::Stored, Ok(offset)) => self.take_stored(membership, Some(offset)),
            (Cursor::Stored, Err(error)) if is_not_found(&error) && may_start => {
                self.take_stored(membership, None)
            }
            (_, Ok(offset)) => self.arrive(cx, offset),
            (_, Err(error)) => {
                self.find_later(cx);
                self.report(cx, membership, Task::FindOffset, error);
            }
        }
    }

    fn find_later(&mut self, cx: &Context) {
        self.fetch = Slot::Free { not_before: cx.now() + cx.config.error_delay };
        // By then the group may have an offset, from another member or with a master that has come back.
        if matches!(self.cursor, Cursor::Starting(_)) {
            self.cursor = Cursor::Stored;
        }
    }

    fn take_stored(&mut self, membership: &Membership, stored: Option<i64>) {
        if let Some(offset) = stored.filter(|&offset| offset >= 0) {
            self.cursor = Cursor::At(offset);
            // A 0 may be the broker's guess, which it has not stored.
            self.commit.offered = Some(offset).filter(|&offset| offset > 0);
            self.commit.is_confirmed = offset > 0;
            return;
        }
        self.cursor = Cursor::Starting(self.start(membership));
    }

    /// Where a group starts that has no offset.
    fn start(&self, membership: &Membership) -> Position {
        match membership.group.start {
            // Whatever is there has failed in this group, and is owed another delivery.
            _ if self.source.is_retry => Position::First,
            Start::First => Position::First,
            Start::Last | Start::StrictlyLast => Position::Last,
            Start::At(time) => Position::At(time),
        }
    }

    /// Goes on from an offset that does not follow from the stored one, and commits that at once.
    pub(super) fn arrive(&mut self, cx: &mut Context, offset: i64) {
        let offset = offset.max(0);
        if !matches!(self.cursor, Cursor::Starting(_)) {
            cx.outbox.note(Event::Moved {
                group: self.source.group.clone(),
                queue: self.name().clone(),
                offset,
            });
        }
        self.cursor = Cursor::At(offset);
        self.commit.offered = None;
        self.commit.is_confirmed = false;
        self.commit.due = Some(cx.now());
    }
}

fn is_not_found(error: &RequestError) -> bool {
    matches!(error, RequestError::Failed(ReadError::Failed { code: ResponseCode::QUERY_NOT_FOUND, .. }))
}
