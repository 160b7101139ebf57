//! Ending sends: by success, by failure, or because the caller has cancelled them.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;

use super::content::Ids;
use super::outcome::Stored;
use super::sending::{Placement, Sending, TryState, Wait};
use super::{Action, Attempt, Cause, Ended, Receipt, SendError, SendId, Sender, Status};
use crate::code::Version;
use crate::transport::{Failure, FailureKind, RequestId};

impl Sender {
    /// Cancels a send, unless it has ended. A try that has not been polled is withdrawn.
    pub fn cancel(&mut self, id: SendId) {
        self.cancel_with(id, |_| false);
    }

    /// Like [`cancel`](Self::cancel), for a caller that can keep some open requests from ever being sent.
    pub(crate) fn cancel_with(&mut self, wanted: SendId, is_unsent: impl Fn(RequestId) -> bool) {
        let Some((id, send)) = self.find(wanted) else { return };
        if send.open_members() > 1 {
            return self.leave_batch(id, wanted);
        }
        self.withdraw_unpolled(|send| send == id);
        let Some(send) = self.sends.get_mut(&id) else { return };
        for open in send.tries.iter_mut().filter(|it| it.is_open()) {
            if open.request.is_some_and(&is_unsent) {
                open.state = TryState::Failed(Cause::Cancelled.into());
            }
        }
        self.fail(id, Cause::Cancelled);
    }

    /// Cancels every send. Tries that have not been polled are withdrawn.
    pub fn cancel_all(&mut self) {
        self.withdraw_unpolled(|_| true);
        self.outbox.retain_actions(|action| !matches!(action, Action::FindRoute(_)));
        for id in self.sends.keys() {
            self.fail(id, Cause::Cancelled);
        }
    }

    /// Takes back the tries of some sends that the caller has not heard of.
    fn withdraw_unpolled(&mut self, is_wanted: impl Fn(SendId) -> bool) {
        self.outbox.retain_actions(|action| {
            let Action::Try(Attempt { id, try_id, .. }) = *action else { return true };
            if !is_wanted(id) {
                return true;
            }
            if let Some(withdrawn) = self.sends.get_mut(&id).and_then(|send| send.try_mut(try_id.number)) {
                withdrawn.state = TryState::Failed(Cause::Cancelled.into());
            }
            false
        });
    }

    /// Ends a send with the success of the try at this position, which is still marked as open.
    pub(super) fn succeed(&mut self, id: SendId, at: usize, stored: Stored) {
        let Some(mut send) = self.remove(id, true) else { return };
        let mut open_requests = send.open_requests();
        let mut queue = send.tries[at].queue.clone();
        queue.queue_id = stored.queue_id.unwrap_or(queue.queue_id);
        let is_timer_ignored = send.has_timer
            && stored
                .reply
                .as_ref()
                .is_some_and(|reply| (Version(1)..Version::V5_0_0).contains(&reply.version()));
        let receipt = Receipt {
            status: if is_timer_ignored { Status::NotDelayed } else { stored.status },
            queue,
            tries: send.tries.len() as u32,
            may_be_duplicated: send.may_be_stored || send.tries.iter().filter(|it| it.is_open()).count() > 1,
            reply: stored.reply,
            unique_ids: mem::take(&mut send.unique_ids),
            position: None,
        };
        if send.members.is_empty() {
            self.report(id, Ok(receipt), open_requests);
        } else {
            for (position, member) in send.members.drain(..).enumerate().filter(|(_, it)| !it.has_ended) {
                let mut receipt = receipt.clone();
                receipt.unique_ids = Ids::Message(member.unique_id);
                receipt.position = Some(position as u32);
                self.report(member.id, Ok(receipt), mem::take(&mut open_requests));
            }
        }
        self.spares.keep(send);
    }

    pub(super) fn fail(&mut self, id: SendId, cause: Cause) {
        let Some(mut send) = self.remove(id, false) else { return };
        let cause = match cause {
            Cause::NoReply(Failure { kind: FailureKind::Cancelled, .. }) => Cause::Cancelled,
            cause => cause,
        };
        let may_be_stored = send.may_be_stored || send.has_open_try();
        let error = SendError { cause, tries: send.tries.len() as u32, may_be_stored };
        let mut open_requests = send.open_requests();
        if send.members.is_empty() {
            self.report(id, Err(error), open_requests);
        } else {
            for member in send.members.drain(..).filter(|it| !it.has_ended) {
                self.report(member.id, Err(error.clone()), mem::take(&mut open_requests));
            }
        }
        self.spares.keep(send);
    }

    #[inline]
    pub(super) fn report(
        &mut self,
        id: SendId,
        outcome: Result<Receipt, SendError>,
        open_requests: Vec<RequestId>,
    ) {
        match outcome {
            Ok(_) => self.stats.sent += 1,
            Err(_) => self.stats.failed += 1,
        }
        self.unpolled += 1;
        self.outbox.note(Ended { id, outcome, open_requests });
    }

    /// Takes a send out of every table. Whoever gets it must report its outcome, or merge it into a batch.
    pub(super) fn remove(&mut self, id: SendId, is_stored: bool) -> Option<Box<Sending>> {
        self.set_wait(id, Wait::Nothing);
        let send = self.sends.remove(&id);
        debug_assert!(send.is_some(), "a send ends twice");
        let send = send?;
        self.bytes -= send.content.size();
        let Placement::Queue(queue) = &send.placement else { return Some(send) };
        if let Some(lines) = self.dropped_lines.get_mut(&send.content.topic) {
            lines.retain(|_, line| {
                line.remove(id, false);
                !line.is_empty()
            });
            if lines.is_empty() {
                self.dropped_lines.remove(&send.content.topic);
            }
        }
        if let Some(topic) = self.topics.get_mut(&send.content.topic)
            && let Some(line) = topic.lines.get_mut(queue)
        {
            line.remove(id, is_stored);
            if line.is_empty() {
                topic.lines.remove(queue);
            } else if let Some(next) = line.next_alone()
                && self.sends.get(&next).is_some_and(|next| next.wait == Wait::Turn)
            {
                // It goes only when this outcome has been polled, so the caller can still cancel it after a failure.
                self.set_wait(next, Wait::Release(self.clock.now()));
            }
        }
        Some(send)
    }
}
