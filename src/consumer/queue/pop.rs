//! Popping: borrowing messages, renewing their loans, and ending those.
//!
//! A broker lends a message again unless it is acknowledged in time. So when one of these requests fails, the message is
//! simply let go, and comes again. A dead letter is stored before its message is acknowledged.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::time::Duration;

use super::messages::{Held, Loan, State, Verdict};
use super::place::{GIVE_BACK_DELAY, Place};
use super::pull::HOLD_MARGIN;
use super::send_back::usual_delay;
use super::state::Queue;
use super::unpack::{is_wanted, split};
use crate::client::RequestError;
use crate::code::ResponseCode;
use crate::consumer::context::{Context, Job, Membership, Outcome, Purpose, Slot, StrayPop, millis};
use crate::consumer::delivery::{Record, Serial};
use crate::consumer::error::{DecodeError, TaskError};
use crate::consumer::event::{Event, Task};
use crate::consumer::group::Start;
use crate::frame::Frame;
use crate::machine::Time;
use crate::protocol::pop::{
    Ack, AckBatch, AckBatchBody, AckHeader, BatchAck, ChangeInvisibleTime, ChangeInvisibleTimeHeader,
    InitMode, Pop, PopHeader, PopTextError,
};
use crate::protocol::{Call, Reply};

/// How far from the start of its pop a message may be to go in a batch, which has a bit for each offset between.
const MAX_BATCH_SPAN: usize = 4096;

impl Queue {
    pub(super) fn pop(&mut self, cx: &mut Context, membership: &Membership) {
        let mut header = PopHeader::new(&membership.wire_name, &self.name().topic, cx.wall());
        header.queue_id = self.name().queue_id;
        header.max_messages = cx.config.batch_len.min(32).into();
        header.invisible_millis = millis(cx.config.invisible_time);
        header.poll_millis = millis(cx.config.hold_time);
        header.init_mode =
            if membership.group.start == Start::First { InitMode::OLDEST } else { InitMode::NEWEST };
        header.expression = Some((&self.filter.expression).into());
        header.expression_type = Some((&self.filter.expression_type).into());
        let timeout = cx.config.hold_time.saturating_add(HOLD_MARGIN);
        let id = cx.request(self.master(), Call::<Pop>::new(&header), Some(timeout), self.purpose(Job::Pop));
        self.fetch = Slot::Open { id, sent_at: cx.now() };
    }

    pub(super) fn on_popped(&mut self, cx: &mut Context, membership: &Membership, outcome: Outcome) {
        let sent_at = self.fetch.close();
        match outcome.map_err(TaskError::from).and_then(|frame| self.borrow_all(cx, &frame)) {
            Ok(0) => self.rest_after_nothing(sent_at),
            Ok(_) => {}
            Err(error) => {
                self.fetch = Slot::Free { not_before: cx.now() + cx.config.error_delay };
                self.report(cx, membership, Task::Fetch, error);
            }
        }
    }

    /// Takes in the messages of a reply, and says how many it had.
    fn borrow_all(&mut self, cx: &mut Context, frame: &Frame) -> Result<usize, TaskError> {
        let header = Reply::<Pop>::read(frame)?.header;
        self.backlog = Some(header.remaining.try_into().unwrap_or(0));
        let body = frame.body_bytes();
        let mut records = Vec::new();
        let mut messages = Vec::new();
        for (bytes, message) in split(&body) {
            match message {
                Ok(message) => {
                    records.push(Record::new(bytes, &message, message.queue_offset));
                    messages.push(message);
                }
                // Without its offset it has no handle, and cannot be settled. The broker keeps it.
                Err(error) => self.report_unsettled(cx, error.into()),
            }
        }
        let handles = header.handles(&self.broker, &messages)?;
        for ((record, message), handle) in records.into_iter().zip(&messages).zip(handles) {
            let loan = Loan { handle, renew_at: Some(renewal_time(cx)) };
            let serial = self.messages.push(record, Some(Box::new(loan)), &mut cx.load);
            if is_wanted(&self.filter, message) {
                cx.stats.fetched += 1;
            } else {
                cx.stats.filtered += 1;
                self.messages.set_state(serial, State::Due(Verdict::Acknowledge));
            }
        }
        Ok(messages.len())
    }

    fn report_unsettled(&self, cx: &mut Context, error: DecodeError) {
        cx.stats.undecodable += 1;
        let group = self.source.group.clone();
        cx.outbox.note(Event::Undecodable { group, queue: self.name().clone(), offset: 0, error });
    }

    /// A broker cannot be told to drop a pop that it holds, so what that brings will have to be given back.
    pub(super) fn leave_pop(&mut self, cx: &mut Context, membership: &Membership) {
        let Slot::Open { id, .. } = self.fetch else { return };
        self.fetch = Slot::FREE;
        let stray = StrayPop {
            group: membership.wire_name.clone(),
            topic: self.name().topic.clone(),
            broker: self.broker.clone(),
        };
        cx.pass(id, Purpose::StrayPop(Box::new(stray)));
    }

    /// The queue is being given up, so what has not been consumed goes back to the group.
    pub(super) fn give_back_loans(&mut self) {
        if self.messages.oldest().is_none_or(|oldest| oldest.loan.is_none()) {
            return;
        }
        for serial in self.messages.serials() {
            if let Some(State::Ready | State::Resting { .. } | State::Stuck) =
                self.messages.get(serial).map(Held::state)
            {
                self.messages.set_state(serial, State::Due(Verdict::GiveBack));
            }
        }
    }

    pub(super) fn renew(&mut self, cx: &mut Context, membership: &Membership, serial: Serial) {
        match self.change_header(membership, serial, cx.config.invisible_time) {
            Ok(header) => {
                let call = Call::<ChangeInvisibleTime>::new(&header);
                cx.request(self.master(), call, None, self.purpose(Job::Renew(serial)));
                self.messages.set_loan(serial, None, None);
            }
            Err(error) => self.on_renewal_failed(cx, membership, serial, error),
        }
    }

    pub(super) fn on_renewed(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serial: Serial,
        outcome: Outcome,
    ) {
        // The drain may have timed out meanwhile.
        if self.messages.get(serial).is_none() {
            return;
        }
        let handle = outcome.map_err(TaskError::from).and_then(|frame| {
            let request = self.change_header(membership, serial, cx.config.invisible_time)?;
            Ok(Reply::<ChangeInvisibleTime>::read(&frame)?.header.handle(&request)?)
        });
        match handle {
            Ok(handle) => self.messages.set_loan(serial, Some(handle), Some(renewal_time(cx))),
            Err(error) => self.on_renewal_failed(cx, membership, serial, error),
        }
    }

    fn on_renewal_failed(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serial: Serial,
        error: TaskError,
    ) {
        self.messages.set_loan(serial, None, Some(cx.now() + cx.config.error_delay));
        self.report(cx, membership, Task::ChangeInvisibleTime, error);
    }

    pub(super) fn give_back(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serial: Serial,
        verdict: Verdict,
    ) {
        let attempt = self.messages.get(serial).map_or(1, Held::attempt);
        let delay = match verdict {
            Verdict::Retry(delay) => delay.unwrap_or(usual_delay(attempt)),
            _ => GIVE_BACK_DELAY,
        };
        match self.change_header(membership, serial, delay) {
            Ok(mut header) => {
                header.suspend = verdict == Verdict::GiveBack;
                let call = Call::<ChangeInvisibleTime>::new(&header);
                cx.request(self.master(), call, None, self.purpose(Job::GiveBack(serial)));
            }
            Err(error) => self.let_go(cx, membership, &[serial], Task::ChangeInvisibleTime, Err(error)),
        }
    }

    pub(super) fn on_given_back(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serial: Serial,
        outcome: Outcome,
    ) {
        let result = outcome.and_then(|frame| Ok(Reply::<ChangeInvisibleTime>::read(&frame).map(drop)?));
        self.let_go(cx, membership, &[serial], Task::ChangeInvisibleTime, result.map_err(Into::into));
    }

    /// Acknowledges messages that are `Settling`, in one request if it can.
    pub(super) fn acknowledge(&mut self, cx: &mut Context, membership: &Membership, serials: Vec<Serial>) {
        if serials.len() > 1
            && self.acknowledges_in_batches
            && let Some(body) = self.batch(membership, &serials)
        {
            let purpose = self.purpose(Job::AcknowledgeBatch(serials));
            cx.request(self.master(), Call::<AckBatch>::with_body(&(), &body), None, purpose);
            return;
        }
        for serial in serials {
            match self.place(membership, serial) {
                Ok(Place { handle, topic, parts, offset }) => {
                    let header =
                        AckHeader::new(&membership.wire_name, &topic, parts.queue_id, offset, handle.clone());
                    cx.request(
                        self.master(),
                        Call::<Ack>::new(&header),
                        None,
                        self.purpose(Job::Acknowledge(serial)),
                    );
                }
                Err(error) => self.let_go(cx, membership, &[serial], Task::Acknowledge, Err(error)),
            }
        }
    }

    fn batch(&self, membership: &Membership, serials: &[Serial]) -> Option<AckBatchBody> {
        let mut body = AckBatchBody::new(&self.broker);
        let mut last_pop = None;
        for &serial in serials {
            let Place { parts, offset, .. } = self.place(membership, serial).ok()?;
            let bit = usize::try_from(offset.checked_sub(parts.start_offset)?)
                .ok()
                .filter(|&bit| bit < MAX_BATCH_SPAN)?;
            let pop = (parts.retry, parts.queue_id, parts.start_offset, parts.popped_at);
            if last_pop.replace(pop) != Some(pop) {
                let mut entry = BatchAck::new(&membership.wire_name, &self.name().topic, parts.queue_id);
                entry.retry = format!("{}", parts.retry).into();
                entry.start_offset = parts.start_offset;
                entry.popped_at = parts.popped_at;
                entry.invisible_millis = parts.invisible_millis;
                entry.revive_queue_id = parts.revive_queue_id;
                body.acks.push(entry);
            }
            body.acks.last_mut()?.consumed.insert(bit);
        }
        Some(body)
    }

    pub(super) fn on_acknowledged(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serial: Serial,
        outcome: Outcome,
    ) {
        let result = outcome.and_then(|frame| Ok(Reply::<Ack>::read(&frame).map(drop)?));
        self.let_go(cx, membership, &[serial], Task::Acknowledge, result.map_err(Into::into));
    }

    pub(super) fn on_batch_acknowledged(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serials: &[Serial],
        outcome: Outcome,
    ) {
        let result = outcome.and_then(|frame| Ok(Reply::<AckBatch>::read(&frame).map(drop)?));
        if let Err(RequestError::Failed(error)) = &result
            && error.code() == Some(ResponseCode::REQUEST_CODE_NOT_SUPPORTED)
        {
            self.acknowledges_in_batches = false;
            for &serial in serials {
                self.messages.set_state(serial, State::Due(Verdict::Acknowledge));
            }
            return;
        }
        self.let_go(cx, membership, serials, Task::Acknowledge, result.map_err(Into::into));
    }

    /// Finishes messages whose last request has ended, well or not.
    fn let_go(
        &mut self,
        cx: &mut Context,
        membership: &Membership,
        serials: &[Serial],
        task: Task,
        result: Result<(), TaskError>,
    ) {
        for &serial in serials {
            // The drain may have timed out meanwhile.
            if self.messages.get(serial).is_some() {
                self.messages.finish(serial, &mut cx.load);
            }
        }
        if let Err(error) = result {
            self.report(cx, membership, task, error);
        }
    }

    fn change_header<'a>(
        &'a self,
        membership: &'a Membership,
        serial: Serial,
        invisible: Duration,
    ) -> Result<ChangeInvisibleTimeHeader<'a>, TaskError> {
        Ok(self.place(membership, serial)?.change_header(&membership.wire_name, invisible))
    }

    fn place(&self, membership: &Membership, serial: Serial) -> Result<Place<'_>, TaskError> {
        let held = self.messages.get(serial);
        let Some((held, loan)) = held.and_then(|held| Some((held, held.loan.as_deref()?))) else {
            debug_assert!(false, "a message without a loan is treated as popped");
            return Err(PopTextError::new("", "a POP handle").into());
        };
        Ok(Place::new(&loan.handle, &membership.wire_name, &self.name().topic, held.record.offset)?)
    }
}

/// Half of a loan's time is left for a slow reply, and for trying again.
fn renewal_time(cx: &Context) -> Time {
    cx.now() + cx.config.invisible_time / 2
}
