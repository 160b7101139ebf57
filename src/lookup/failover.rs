//! One question's way from server to server.

use alloc::vec::Vec;
use core::time::Duration;

use super::{Event, Lookup, NoAnswer};
use crate::address::Address;
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::{Table, Time};
use crate::transport::{CloseReason, Failure, FailureKind, RequestId};

#[derive(Debug)]
pub(super) struct Question {
    frame: Frame,
    read_only: bool,
    deadline: Time,
    /// When patience with the latest try ends, or else the deadline.
    timer: Time,
    /// When the latest try began.
    asked_at: Time,
    tried: Table<Address, ()>,
    /// The tries that are open, oldest first.
    open: Vec<RequestId>,
    failures: Vec<Failure>,
    /// A reply that says "not now". It is the outcome if nothing better comes.
    excuse: Option<Frame>,
}

impl Lookup {
    pub(super) fn ask(&mut self, frame: Frame, read_only: bool, timeout: Duration) -> RequestId {
        let (id, now) = (self.pool.new_id(), self.pool.now());
        let question = Question {
            frame,
            read_only,
            deadline: now + timeout,
            timer: now,
            asked_at: now,
            tried: Table::default(),
            open: Vec::new(),
            failures: Vec::new(),
            excuse: None,
        };
        self.questions.insert(id, question);
        self.try_next(id);
        id
    }

    /// Asks one more server if there is one and time for it, and ends the question if nothing is left to wait for.
    fn try_next(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else { return };
        let now = self.pool.now();
        let may_go_on = now < question.deadline && !self.pool.is_shut_down();
        while may_go_on
            && let Some(server) = self.servers.choose_other(|server| question.tried.contains(server))
        {
            self.failovers += u64::from(
                !(question.open.is_empty() && question.failures.is_empty() && question.excuse.is_none()),
            );
            question.tried.insert(server.clone(), ());
            match self.pool.submit_exempt((&server).into(), &question.frame, question.deadline) {
                Ok(attempt) => {
                    question.open.push(attempt);
                    question.asked_at = now;
                    self.tries.insert(attempt, (id, server));
                    break;
                }
                Err(refused) => {
                    question.failures.push(Failure {
                        peer: server,
                        kind: FailureKind::Refused(refused),
                        sent: false,
                    });
                }
            }
        }
        if question.open.is_empty() && !(may_go_on && self.servers.list().is_empty()) {
            self.give_up(id);
        } else {
            self.set_timer(id);
        }
    }

    fn set_timer(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else { return };
        let untried = self.servers.list().iter().filter(|server| !question.tried.contains(server)).count();
        let share = (question.deadline - question.asked_at) / u32::try_from(untried + 1).unwrap_or(u32::MAX);
        let at = if untried == 0 {
            question.deadline
        } else {
            question.asked_at + share.min(self.config.patience)
        };
        self.timers.reset(&mut question.timer, at, id.0);
    }

    /// Looks at every question again, after new servers have come or the machine has been shut down.
    pub(super) fn reconsider_all(&mut self) {
        let waiting = self.questions.iter().map(|(id, question)| (id, question.open.is_empty()));
        for (id, has_no_try) in Vec::from_iter(waiting) {
            if has_no_try { self.try_next(id) } else { self.set_timer(id) }
        }
    }

    pub(super) fn on_timer(&mut self, id: RequestId) {
        let Some(question) = self.questions.get(&id) else { return };
        if question.deadline <= self.pool.now() {
            return self.give_up(id);
        }
        let Some(&latest) = question.open.last() else { return self.try_next(id) };
        if let Some((_, server)) = self.tries.get(&latest) {
            self.servers.note_unhelpful(server);
        }
        if question.read_only {
            self.try_next(id);
        } else if self.pool.is_unsent(latest) {
            // The outcome of this moves the question on.
            self.pool.cancel(self.pool.now(), latest);
        }
    }

    pub(super) fn on_outcome(&mut self, attempt: RequestId, outcome: Result<Frame, Failure>) {
        let Some((id, server)) = self.tries.remove(&attempt) else { return };
        match &outcome {
            Ok(frame) if !is_excuse(frame) => self.servers.note_answer(&server),
            Ok(_) | Err(Failure { kind: FailureKind::TimedOut | FailureKind::GoingAway, .. }) => {
                self.servers.note_unhelpful(&server);
            }
            Err(_) => {}
        }
        // A try that has lost the race runs to its end all the same, to show whether its server lives.
        let Some(question) = self.questions.get_mut(&id) else { return };
        question.open.retain(|open| *open != attempt);
        match outcome {
            Ok(frame) if question.read_only && is_excuse(&frame) => question.excuse = Some(frame),
            Ok(frame) => return self.end(id, Ok(frame)),
            Err(mut failure) => {
                // Short of a shutdown, a try is cancelled only for taking too long.
                if failure.kind == FailureKind::Cancelled && !self.pool.is_shut_down() {
                    failure.kind = FailureKind::TimedOut;
                }
                // The server may have restarted since the connection was made, or may come back to the list.
                let was_cut = matches!(
                    failure.kind,
                    FailureKind::Closed(CloseReason::Lost(_) | CloseReason::Requested)
                );
                if was_cut && question.failures.iter().all(|earlier| earlier.peer != server) {
                    question.tried.remove(&server);
                }
                let may_have_run = failure.sent && !question.read_only;
                question.failures.push(failure);
                if may_have_run {
                    return self.give_up(id);
                }
            }
        }
        self.try_next(id);
    }

    pub(super) fn abandon(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else { return };
        for attempt in core::mem::take(&mut question.open) {
            if let Some((_, server)) = self.tries.get(&attempt) {
                let sent = !self.pool.is_unsent(attempt);
                question.failures.push(Failure { peer: server.clone(), kind: FailureKind::Cancelled, sent });
            }
            self.pool.cancel(self.pool.now(), attempt);
        }
        question.excuse = None;
        self.give_up(id);
    }

    fn give_up(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else { return };
        let outcome =
            question.excuse.take().ok_or(NoAnswer { failures: core::mem::take(&mut question.failures) });
        self.end(id, outcome);
    }

    fn end(&mut self, id: RequestId, outcome: Result<Frame, NoAnswer>) {
        if let Some(question) = self.questions.remove(&id) {
            self.timers.remove(question.timer, id.0);
            self.ended.push_back(Event::Ended { id, outcome });
        }
    }
}

/// Whether a reply is about the server's state rather than about the question. One that is starting up says
/// `SYSTEM_ERROR`.
fn is_excuse(reply: &Frame) -> bool {
    use ResponseCode as Code;
    matches!(
        reply.response_code(),
        Some(Code::SYSTEM_ERROR | Code::SYSTEM_BUSY | Code::SERVICE_NOT_AVAILABLE)
    )
}
