//! Handing messages to the application, and acting on its verdicts.
//!
//! | Verdict | Pulled | Retried in place | Popped |
//! |---|---|---|---|
//! | acknowledge | finished | finished | acknowledged at the broker |
//! | retry | sent back | rests, and is delivered again | hidden for the delay |
//! | dead letter | sent back | sent back; in broadcast, dropped | sent back, and then acknowledged |

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

use super::messages::{State, Verdict};
use super::state::{Queue, Tenure};
use crate::client::trace::Consumed;
use crate::consumer::context::{Context, Membership};
use crate::consumer::delivery::{Delivery, Serial, Token};
use crate::consumer::error::{DecodeError, Stale};
use crate::consumer::event::Event;
use crate::consumer::group::{Group, OnUndecodable};
use crate::machine::Time;

impl Queue {
    pub fn can_deliver(&self, group: &Group, now: Time) -> bool {
        let has_room = if group.is_ordered {
            self.messages.are_all_ready() && !self.is_lock_in_the_way()
        } else {
            self.messages.in_hand() < group.max_in_hand
        };
        self.messages.next_ready().is_some()
            && has_room
            && self.is_active()
            && !self.is_paused
            && self.is_ours(now)
    }

    pub fn take(&mut self, cx: &mut Context, membership: &Membership) -> Option<Delivery> {
        let now = cx.now();
        let deadline = now + membership.group.delivery_timeout;
        while self.can_deliver(&membership.group, now) {
            self.mark_due(cx);
            self.delivered_at = Some(now);
            let serial = self.messages.next_ready()?;
            let held = self.messages.start_round(serial, deadline)?;
            match held.record.open() {
                Ok(body) => {
                    cx.stats.delivered += 1;
                    if cx.client.is_tracing()
                        && let Some(message) = held.record.read()
                    {
                        held.trace = cx
                            .client
                            .trace_delivery(&self.source.group, &message, held.attempt())
                            .map(Box::new);
                    }
                    return Some(Delivery {
                        token: Token { member: self.member, queue: Some(self.id), serial, round: held.round },
                        source: self.source.clone(),
                        record: held.record.bytes.clone(),
                        body,
                        offset: held.record.offset,
                        attempt: held.attempt(),
                        deadline,
                    });
                }
                Err(error) => {
                    let offset = held.record.offset;
                    self.on_undecodable(cx, membership, serial, offset, error);
                }
            }
        }
        None
    }

    fn on_undecodable(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serial: Serial,
        offset: i64,
        error: DecodeError,
    ) {
        cx.stats.undecodable += 1;
        let group = self.source.group.clone();
        cx.outbox.note(Event::Undecodable { group, queue: self.name().clone(), offset, error });
        match membership.group.on_undecodable {
            OnUndecodable::DeadLetter => self.apply(cx, membership, serial, Verdict::DeadLetter),
            OnUndecodable::Skip => self.apply(cx, membership, serial, Verdict::Acknowledge),
            OnUndecodable::Hold => {
                self.messages.set_state(serial, State::Stuck);
            }
        }
    }

    pub fn settle(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        token: Token,
        verdict: Verdict,
    ) -> Result<(), Stale> {
        self.check(token).inspect_err(|_| self.release_orphan(cx, token.serial))?;
        if verdict == Verdict::Acknowledge {
            cx.stats.acknowledged += 1;
        }
        let result = if verdict == Verdict::Acknowledge { Consumed::Success } else { Consumed::Failed };
        self.end_trace(cx, token.serial, result);
        self.apply(cx, membership, token.serial, verdict);
        self.mark_due(cx);
        Ok(())
    }

    pub fn extend(&mut self, cx: &mut Context, token: Token, by: Duration) -> Result<(), Stale> {
        self.check(token)?;
        self.messages.set_state(token.serial, State::InHand { deadline: cx.now() + by });
        self.mark_due(cx);
        Ok(())
    }

    #[inline]
    fn end_trace(&mut self, cx: &mut Context, serial: Serial, result: Consumed) {
        if cx.client.is_tracing()
            && let Some(trace) = self.messages.take_trace(serial)
        {
            cx.client.trace_consumed(trace, result);
        }
    }

    fn check(&self, token: Token) -> Result<(), Stale> {
        let held = self.messages.get(token.serial).ok_or(Stale)?;
        if held.round == token.round && matches!(held.state(), State::InHand { .. }) {
            Ok(())
        } else {
            Err(Stale)
        }
    }

    /// What the table at the top of this file says.
    fn apply(&mut self, cx: &mut Context, membership: &Membership, serial: Serial, mut verdict: Verdict) {
        let group = &membership.group;
        let Some(held) = self.messages.get(serial) else {
            return debug_assert!(false, "a verdict on no message");
        };
        if matches!(verdict, Verdict::Retry(_)) {
            if held.attempt() > group.retry_limit() {
                verdict = Verdict::DeadLetter;
            } else {
                cx.stats.retried += 1;
            }
        }
        let next = match verdict {
            _ if held.loan.is_some() => State::Due(verdict),
            Verdict::Acknowledge => return self.messages.finish(serial, &mut cx.load),
            Verdict::Retry(delay) if group.retries_in_place() => {
                State::Resting { until: cx.now() + delay.unwrap_or(group.retry_delay) }
            }
            Verdict::DeadLetter if group.is_broadcast() => {
                cx.stats.dead_lettered += 1;
                let offset = held.record.offset;
                cx.outbox.note(Event::Dropped {
                    group: group.name.clone(),
                    queue: self.name().clone(),
                    offset,
                });
                return self.messages.finish(serial, &mut cx.load);
            }
            Verdict::Retry(_) | Verdict::DeadLetter | Verdict::GiveBack => State::Due(verdict),
        };
        self.messages.set_state(serial, next);
    }

    /// Runs the messages' timers, and tells brokers of the verdicts.
    pub(super) fn drive_messages(&mut self, cx: &mut Context, membership: &mut Membership) -> Option<Time> {
        let now = cx.now();
        // A retry without a delay, or a failure to send one back, sets another timer that is due.
        loop {
            if self.messages.next_timer().is_some_and(|at| at <= now) {
                for serial in self.messages.serials() {
                    self.run_timers(cx, membership, serial);
                }
                self.messages.review_timers();
            }
            if matches!(self.tenure, Tenure::Draining { .. }) {
                self.give_back_loans();
            }
            if !self.messages.due().is_empty() {
                self.tell_broker(cx, membership);
            }
            if self.messages.next_timer().is_none_or(|at| now < at) {
                return self.messages.next_timer();
            }
        }
    }

    fn run_timers(&mut self, cx: &mut Context, membership: &Membership, serial: Serial) {
        let now = cx.now();
        let Some(held) = self.messages.get(serial) else { return };
        match held.state() {
            State::InHand { deadline } if deadline <= now => {
                cx.stats.expired += 1;
                let token = Token { member: self.member, queue: Some(self.id), serial, round: held.round };
                cx.outbox.note(Event::Expired { token });
                self.end_trace(cx, serial, Consumed::TimedOut);
                self.apply(cx, membership, serial, Verdict::Retry(None));
            }
            State::Resting { until } if until <= now => {
                self.messages.set_state(serial, State::Ready);
            }
            _ if held.renewal().is_some_and(|at| at <= now) => self.renew(cx, membership, serial),
            _ => {}
        }
    }

    fn tell_broker(&mut self, cx: &mut Context, membership: &mut Membership) {
        let mut to_acknowledge = Vec::new();
        for serial in self.messages.due().to_vec() {
            let Some(held) = self.messages.get(serial) else { continue };
            let State::Due(verdict) = held.state() else {
                debug_assert!(false, "the list of due messages is out of step");
                continue;
            };
            // The renewal that is open will bring the handle to settle it with.
            if held.loan.as_ref().is_some_and(|loan| loan.renew_at.is_none()) {
                continue;
            }
            let is_popped = held.loan.is_some();
            self.messages.set_state(serial, State::Settling(verdict));
            match verdict {
                Verdict::Acknowledge => to_acknowledge.push(serial),
                Verdict::Retry(_) | Verdict::GiveBack if is_popped => {
                    self.give_back(cx, membership, serial, verdict)
                }
                _ => self.send_back(cx, membership, serial, verdict),
            }
        }
        self.acknowledge(cx, membership, to_acknowledge);
    }
}
