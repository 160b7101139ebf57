//! When a request moves on to another name server, and when it ends.
//!
//! A *request* is what the caller has asked. An *attempt* is that request sent to one server, and is a request of the
//! pool. A request starts with one attempt, and gets another when that fails or the hedge delay has passed. It ends with
//! the first final answer, or with the best that it has when time or servers run out. These hold:
//!
//! - Each open request has at most one timer, and ends in exactly one [`Event::Ended`].
//! - Each of its open attempts is in `attempts`. A request that writes has at most one.
//! - An attempt may outlive its request: one that has lost the race runs on, to show whether its server lives.

use alloc::collections::VecDeque;
use alloc::{format, vec};
use core::mem;
use core::time::Duration;

use super::event::{Event, NoAnswer};
use super::request::{Answer, Best, Effect, OpenRequest};
use crate::address::Address;
use crate::basics::ById;
use crate::code::ResponseCode;
use crate::discovery::NameServers;
use crate::frame::Frame;
use crate::machine::{Time, Timers};
use crate::transport::{CloseReason, Failure, FailureKind, Pool, RequestId};

/// After how long a busy server is asked again whether it agrees that there is no such topic.
const BUSY_WAIT: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Failover {
    /// After servers are added, call [`reconsider_all`](Self::reconsider_all).
    pub servers: NameServers,
    /// After how much silence the next server is asked as well.
    hedge_delay: Duration,
    requests: ById<RequestId, OpenRequest>,
    /// By the pool's id. An entry goes when the pool reports its end.
    attempts: ById<RequestId, Attempt>,
    timers: Timers<RequestId>,
    /// The outcomes that have not been polled.
    ended: VecDeque<Event>,
    failover_count: u64,
}

#[derive(Debug)]
struct Attempt {
    request: RequestId,
    server: Address,
}

impl Failover {
    pub fn new(servers: NameServers, hedge_delay: Duration) -> Self {
        Self {
            servers,
            hedge_delay,
            requests: ById::default(),
            attempts: ById::default(),
            timers: Timers::default(),
            ended: VecDeque::new(),
            failover_count: 0,
        }
    }

    /// How many requests are open, or have ended and not been polled.
    pub fn len(&self) -> usize {
        self.requests.len() + self.ended.len()
    }

    /// How many attempts have been made because an earlier one failed or was silent.
    pub fn failover_count(&self) -> u64 {
        self.failover_count
    }

    pub fn is_attempt(&self, id: RequestId) -> bool {
        self.attempts.contains(&id)
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.timers.next()
    }

    pub fn pop_ended(&mut self) -> Option<Event> {
        self.ended.pop_front()
    }

    pub fn start(&mut self, pool: &mut Pool, frame: Frame, effect: Effect, timeout: Duration) -> RequestId {
        // The id is the pool's, so that the caller can keep both kinds of request in one map.
        let id = pool.new_id();
        let now = pool.now();
        self.requests.insert(id, OpenRequest::new(frame, effect, now, now + timeout));
        self.try_next(pool, id);
        id
    }

    /// Sets from when "no such topic" is believed without the other servers.
    pub fn settle_by(&mut self, id: RequestId, at: Time) {
        // A request that no server could be asked has ended at once.
        if let Some(request) = self.requests.get_mut(&id) {
            request.settle_by = Some(at);
        }
    }

    /// Ends a request as cancelled.
    pub fn cancel(&mut self, pool: &mut Pool, id: RequestId) {
        // It may have ended, or be one of the pool's.
        let Some(request) = self.requests.get_mut(&id) else { return };
        for attempt in mem::take(&mut request.open) {
            if let Some(server) = server_of(&self.attempts, attempt) {
                let sent = !pool.is_unsent(attempt);
                request.failures.push(Failure::new(server.clone(), FailureKind::Cancelled, sent));
            }
            pool.cancel(pool.now(), attempt);
        }
        request.best = Best::Nothing;
        self.give_up(id);
    }

    /// Looks at every request again, after new servers have come or the pool has been shut down.
    pub fn reconsider_all(&mut self, pool: &mut Pool) {
        for id in self.requests.keys() {
            if self.requests.get(&id).is_some_and(|request| request.open.is_empty()) {
                self.try_next(pool, id);
            } else {
                self.set_timer(pool.now(), id);
            }
        }
    }

    /// Runs the earliest timer, which must be due.
    pub fn run_timer(&mut self, pool: &mut Pool) {
        let now = pool.now();
        let Some(id) = self.timers.pop_due(now) else { return debug_assert!(false, "no timer is due") };
        let Some(request) = self.requests.get_mut(&id) else {
            return debug_assert!(false, "a timer has outlived its request");
        };
        if request.ends_at() <= now {
            for &attempt in &request.open {
                if let Some(silent) = server_of(&self.attempts, attempt) {
                    self.servers.note_unhelpful(silent);
                }
            }
            return self.give_up(id);
        }
        if request.awaits_busy_servers() {
            for server in request.busy.drain(..) {
                request.tried.remove(&server);
            }
            return self.try_next(pool, id);
        }

        // The hedge delay has passed.
        let Some(&latest) = request.open.last() else { return self.try_next(pool, id) };
        if let Some(silent) = server_of(&self.attempts, latest) {
            self.servers.note_unhelpful(silent);
        }
        match request.effect {
            Effect::ReadOnly => self.try_next(pool, id),
            // The end of the cancelled attempt moves the request on.
            Effect::Writes if pool.is_unsent(latest) => pool.cancel(now, latest),
            // The server may be running it. The attempt has the request's deadline, so no timer is needed.
            Effect::Writes => {}
        }
    }

    pub fn on_attempt_ended(&mut self, pool: &mut Pool, attempt: RequestId, outcome: Result<Frame, Failure>) {
        let Some(Attempt { request: id, server }) = self.attempts.remove(&attempt) else {
            return debug_assert!(false, "an attempt ends twice");
        };
        if let Some(request) = self.requests.get_mut(&id) {
            request.open.retain(|open| *open != attempt);
        }
        match outcome {
            Ok(reply) => self.on_reply(pool, id, server, reply),
            Err(failure) => self.on_failure(pool, id, server, failure),
        }
    }

    fn on_reply(&mut self, pool: &mut Pool, id: RequestId, server: Address, reply: Frame) {
        let answer = Answer::of(&reply);
        let reply = name_stranger(&server, reply);
        self.judge_servers(id, &server, answer);

        // The attempt has lost the race, or its request was cancelled.
        let Some(request) = self.requests.get_mut(&id) else { return };
        if request.effect == Effect::Writes {
            return self.end(id, Ok(reply));
        }
        match answer {
            Answer::Final => return self.end(id, Ok(reply)),
            Answer::NotNow => {
                request.busy.push(server);
                if !request.is_confirming() {
                    request.best = Best::NotNow(reply);
                }
            }
            Answer::NoSuchTopic => {
                if let Best::NoSuchTopic { servers, .. } = &mut request.best {
                    servers.push(server);
                } else {
                    let now = pool.now();
                    let mut wait = request.time_to_confirm(now);
                    // Servers that are known to have failed get no more than in any other request.
                    let mut others = self.servers.list().iter().filter(|other| **other != server);
                    if others.all(|other| self.servers.has_failed(other)) {
                        wait = wait.min(self.hedge_delay);
                    }
                    request.best = Best::NoSuchTopic { reply, servers: vec![server], wait_until: now + wait };
                }
            }
        }
        self.try_next(pool, id);
    }

    /// Records what an answer shows of the health of its server, and of those that it contradicts.
    fn judge_servers(&mut self, id: RequestId, server: &Address, answer: Answer) {
        if answer == Answer::Final
            && let Some(request) = self.requests.get(&id)
            && let Best::NoSuchTopic { servers, .. } = &request.best
        {
            // They know less than this one, which is to be asked first from now on.
            for contradicted in servers {
                self.servers.note_unhelpful(contradicted);
            }
        }
        match answer {
            Answer::NotNow => self.servers.note_unhelpful(server),
            Answer::Final | Answer::NoSuchTopic => self.servers.note_answer(server),
        }
    }

    fn on_failure(&mut self, pool: &mut Pool, id: RequestId, server: Address, mut failure: Failure) {
        if matches!(failure.kind, FailureKind::TimedOut | FailureKind::GoingAway) {
            self.servers.note_unhelpful(&server);
        }
        // The attempt has lost the race, or its request was cancelled.
        let Some(request) = self.requests.get_mut(&id) else { return };
        // Short of a shutdown, an attempt of an open request is cancelled only for taking too long.
        if failure.kind == FailureKind::Cancelled && !pool.is_shut_down() {
            failure.kind = FailureKind::TimedOut;
        }
        // The server may have restarted since the connection was made, or may come back to the list: it gets one more.
        let was_cut =
            matches!(failure.kind, FailureKind::Closed(CloseReason::Lost(_) | CloseReason::Requested));
        if was_cut && request.failures.iter().all(|earlier| earlier.peer != server) {
            request.tried.remove(&server);
        }
        let may_have_written = failure.sent && request.effect == Effect::Writes;
        request.failures.push(failure);
        if may_have_written {
            self.give_up(id);
        } else {
            self.try_next(pool, id);
        }
    }

    /// Asks one more server if there is one and time for it, and ends the request if nothing is left to wait for.
    fn try_next(&mut self, pool: &mut Pool, id: RequestId) {
        let Some(request) = self.requests.get_mut(&id) else {
            return debug_assert!(false, "a request that has ended goes on");
        };
        let now = pool.now();
        let may_go_on = now < request.ends_at() && !pool.is_shut_down();
        while may_go_on
            && let Some(server) = self.servers.choose_other(|server| request.tried.contains(server))
        {
            if request.is_failing_over() {
                self.failover_count += 1;
            }
            request.tried.insert(server.clone());
            match pool.submit_exempt((&server).into(), &request.frame, request.deadline) {
                Ok(attempt) => {
                    request.open.push(attempt);
                    request.asked_at = now;
                    self.attempts.insert(attempt, Attempt { request: id, server });
                    // To confirm "no such topic", all the others are asked at once.
                    if !request.is_confirming() {
                        break;
                    }
                }
                Err(refused) => {
                    request.failures.push(Failure::new(server, FailureKind::Refused(refused), false));
                }
            }
        }
        debug_assert!(request.effect == Effect::ReadOnly || request.open.len() <= 1, "a write is open twice");

        let may_ask_later = may_go_on && (self.servers.list().is_empty() || request.awaits_busy_servers());
        if request.open.is_empty() && !may_ask_later {
            self.give_up(id);
        } else {
            self.set_timer(now, id);
        }
    }

    fn set_timer(&mut self, now: Time, id: RequestId) {
        let Some(request) = self.requests.get_mut(&id) else {
            return debug_assert!(false, "a request that has ended gets a timer");
        };
        let untried = self.servers.list().iter().filter(|server| !request.tried.contains(server)).count();
        let mut at = request.ends_at();
        if untried > 0 {
            // Each server that is left must get its share of the time.
            let share = (at - request.asked_at) / u32::try_from(untried + 1).unwrap_or(u32::MAX);
            at = request.asked_at + share.min(self.hedge_delay);
        }
        if request.awaits_busy_servers() {
            at = at.min(now + BUSY_WAIT);
        }
        self.timers.reset(&mut request.timer, at, id);
    }

    /// Ends a request with the best answer that it has, or else with its failures.
    fn give_up(&mut self, id: RequestId) {
        let Some(request) = self.requests.get_mut(&id) else {
            return debug_assert!(false, "a request that has ended is given up");
        };
        let outcome = request.take_outcome();
        self.end(id, outcome);
    }

    fn end(&mut self, id: RequestId, outcome: Result<Frame, NoAnswer>) {
        let Some(request) = self.requests.remove(&id) else {
            return debug_assert!(false, "a request ends twice");
        };
        self.timers.remove(request.timer, id);
        self.ended.push_back(Event::Ended { id, outcome });
    }
}

/// A broker that is listed as a name server knows none of the requests. Its refusal then says which entry is wrong.
fn name_stranger(server: &Address, reply: Frame) -> Frame {
    if reply.response_code() != Some(ResponseCode::REQUEST_CODE_NOT_SUPPORTED) {
        return reply;
    }
    let said = reply.remark().unwrap_or_default();
    let remark = format!("{} (is {server} a name server?)", said.trim());
    let named = reply.envelope::<()>().remark(remark).to_frame(&(), reply.body());
    named.unwrap_or(reply)
}

/// The server of an attempt that a request has open.
fn server_of(attempts: &ById<RequestId, Attempt>, id: RequestId) -> Option<&Address> {
    let attempt = attempts.get(&id);
    debug_assert!(attempt.is_some(), "a request has an attempt open that has ended");
    attempt.map(|attempt| &attempt.server)
}
