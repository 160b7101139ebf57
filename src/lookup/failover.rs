//! When a question moves on to another server, and when it ends.

use alloc::vec;
use core::mem;
use core::time::Duration;

use super::question::{Answer, Best, Question};
use super::{Event, Lookup, NoAnswer};
use crate::address::Address;
use crate::frame::Frame;
use crate::transport::{CloseReason, Failure, FailureKind, RequestId};

/// After how long a busy server is asked again whether it agrees that there is no such topic.
const BUSY_WAIT: Duration = Duration::from_millis(100);

impl Lookup {
    pub(super) fn ask(&mut self, frame: Frame, read_only: bool, timeout: Duration) -> RequestId {
        let id = self.pool.new_id();
        let now = self.pool.now();
        self.questions.insert(id, Question::new(frame, read_only, now, now + timeout));
        self.try_next(id);
        id
    }

    /// Asks one more server if there is one and time for it, and ends the question if nothing is left to wait for.
    fn try_next(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else {
            return debug_assert!(false, "a question that has ended goes on");
        };
        let now = self.pool.now();
        let may_go_on = now < question.ends_at() && !self.pool.is_shut_down();
        while may_go_on
            && let Some(server) = self.servers.choose_other(|server| question.tried.contains(server))
        {
            if question.is_failing_over() {
                self.failovers += 1;
            }
            question.tried.insert(server.clone());
            match self.pool.submit_exempt((&server).into(), &question.frame, question.deadline) {
                Ok(attempt) => {
                    question.open.push(attempt);
                    question.asked_at = now;
                    self.tries.insert(attempt, (id, server));
                    // To confirm "no such topic", all the others are asked at once.
                    if !matches!(question.best, Best::NoSuchTopic { .. }) {
                        break;
                    }
                }
                Err(refused) => {
                    question.failures.push(Failure::new(server, FailureKind::Refused(refused), false))
                }
            }
        }
        let may_ask_later = may_go_on && (self.servers.list().is_empty() || question.awaits_busy_servers());
        if question.open.is_empty() && !may_ask_later {
            self.give_up(id);
        } else {
            self.set_timer(id);
        }
    }

    fn set_timer(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else {
            return debug_assert!(false, "a question that has ended gets a timer");
        };
        let untried = self.servers.list().iter().filter(|server| !question.tried.contains(server)).count();
        let mut at = question.ends_at();
        if untried > 0 {
            // Each server that is left must get its share of the time.
            let share = (at - question.asked_at) / u32::try_from(untried + 1).unwrap_or(u32::MAX);
            at = question.asked_at + share.min(self.config.patience);
        }
        if question.awaits_busy_servers() {
            at = at.min(self.pool.now() + BUSY_WAIT);
        }
        self.timers.reset(&mut question.timer, at, id);
    }

    /// Looks at every question again, after new servers have come or the machine has been shut down.
    pub(super) fn reconsider_all(&mut self) {
        for id in self.questions.keys() {
            if self.questions.get(&id).is_some_and(|question| question.open.is_empty()) {
                self.try_next(id);
            } else {
                self.set_timer(id);
            }
        }
    }

    pub(super) fn on_timer(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else {
            return debug_assert!(false, "a timer has outlived its question");
        };
        let now = self.pool.now();
        if question.ends_at() <= now {
            for (_, silent) in question.open.iter().filter_map(|attempt| self.tries.get(attempt)) {
                self.servers.note_unhelpful(silent);
            }
            return self.give_up(id);
        }
        if question.awaits_busy_servers() {
            for server in question.busy.drain(..) {
                question.tried.remove(&server);
            }
            return self.try_next(id);
        }
        let Some(&latest) = question.open.last() else { return self.try_next(id) };
        if let Some((_, silent)) = self.tries.get(&latest) {
            self.servers.note_unhelpful(silent);
        }
        if question.read_only {
            self.try_next(id);
        } else if self.pool.is_unsent(latest) {
            // The outcome of this moves the question on.
            self.pool.cancel(now, latest);
        }
    }

    /// A try has ended. One that has lost the race runs to its end all the same, to show whether its server lives.
    pub(super) fn on_outcome(&mut self, attempt: RequestId, outcome: Result<Frame, Failure>) {
        let Some((id, server)) = self.tries.remove(&attempt) else {
            return debug_assert!(false, "a try ends twice");
        };
        if let Some(question) = self.questions.get_mut(&id) {
            question.open.retain(|open| *open != attempt);
        }
        match outcome {
            Ok(reply) => self.on_reply(id, server, reply),
            Err(failure) => self.on_failure(id, server, failure),
        }
    }

    fn on_reply(&mut self, id: RequestId, server: Address, reply: Frame) {
        let answer = Answer::of(&reply);
        if answer == Answer::Final
            && let Some(Question { best: Best::NoSuchTopic { servers, .. }, .. }) = self.questions.get(&id)
        {
            // They know less than this one, which is to be asked first from now on.
            for contradicted in servers {
                self.servers.note_unhelpful(contradicted);
            }
        }
        match answer {
            Answer::NotNow => self.servers.note_unhelpful(&server),
            Answer::Final | Answer::NoSuchTopic => self.servers.note_answer(&server),
        }

        let Some(question) = self.questions.get_mut(&id) else { return };
        if answer == Answer::Final || !question.read_only {
            return self.end(id, Ok(reply));
        }
        if answer == Answer::NotNow {
            question.busy.push(server.clone());
        }
        match (answer, &mut question.best) {
            (Answer::NoSuchTopic, Best::NoSuchTopic { servers, .. }) => servers.push(server),
            (_, Best::NoSuchTopic { .. }) => {}
            (Answer::NoSuchTopic, _) => {
                let now = self.pool.now();
                let mut wait = (question.deadline - now) / 2;
                if let Some(settle_by) = question.settle_by {
                    wait = wait.min(settle_by - now);
                }
                if self.servers.list().iter().all(|other| *other == server || self.servers.has_failed(other))
                {
                    wait = wait.min(self.config.patience);
                }
                question.best = Best::NoSuchTopic { reply, servers: vec![server], wait_until: now + wait };
            }
            _ => question.best = Best::NotNow(reply),
        }
        self.try_next(id);
    }

    fn on_failure(&mut self, id: RequestId, server: Address, mut failure: Failure) {
        if matches!(failure.kind, FailureKind::TimedOut | FailureKind::GoingAway) {
            self.servers.note_unhelpful(&server);
        }
        let Some(question) = self.questions.get_mut(&id) else { return };
        // Short of a shutdown, a try is cancelled only for taking too long.
        if failure.kind == FailureKind::Cancelled && !self.pool.is_shut_down() {
            failure.kind = FailureKind::TimedOut;
        }
        // The server may have restarted since the connection was made, or may come back to the list.
        let was_cut =
            matches!(failure.kind, FailureKind::Closed(CloseReason::Lost(_) | CloseReason::Requested));
        if was_cut && question.failures.iter().all(|earlier| earlier.peer != server) {
            question.tried.remove(&server);
        }
        let may_have_run = failure.sent && !question.read_only;
        question.failures.push(failure);
        if may_have_run {
            self.give_up(id);
        } else {
            self.try_next(id);
        }
    }

    /// Ends a question as cancelled, unless it has ended.
    pub(super) fn abandon(&mut self, id: RequestId) {
        let Some(question) = self.questions.get_mut(&id) else { return };
        for attempt in mem::take(&mut question.open) {
            if let Some((_, server)) = self.tries.get(&attempt) {
                let sent = !self.pool.is_unsent(attempt);
                question.failures.push(Failure::new(server.clone(), FailureKind::Cancelled, sent));
            }
            self.pool.cancel(self.pool.now(), attempt);
        }
        question.best = Best::Nothing;
        self.give_up(id);
    }

    fn give_up(&mut self, id: RequestId) {
        if let Some(outcome) = self.questions.get_mut(&id).map(Question::take_outcome) {
            self.end(id, outcome);
        }
    }

    fn end(&mut self, id: RequestId, outcome: Result<Frame, NoAnswer>) {
        let Some(question) = self.questions.remove(&id) else {
            return debug_assert!(false, "a question ends twice");
        };
        self.timers.remove(question.timer, id);
        self.ended.push_back(Event::Ended { id, outcome });
    }
}
