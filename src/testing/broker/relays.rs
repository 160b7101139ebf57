//! Requests that the broker can answer only by asking others: mostly a tool's, about a consumer.
//!
//! Every request of the broker's own has a purpose until it ends, which the pool sees to. A survey lasts until the
//! last of its requests has ended.

use alloc::collections::BTreeMap;
use alloc::format;
use core::time::Duration;

use super::MemoryBroker;
use super::dispatch::{Caller, Outcome, Served, success};
use super::groups::not_online;
use super::replies::passed_on;
use super::retries::no_record_at;
use crate::basics::{Text, excerpt};
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::ConnId;
use crate::message::OffsetId;
use crate::protocol::clients::*;
use crate::protocol::{Call, Reply, Request};
use crate::testing::Rejection;
use crate::transport::{Failure, FailureKind, RequestId};

pub(super) const RELAY_TIMEOUT: Duration = Duration::from_secs(10);
const SURVEY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) enum Purpose {
    /// The consumer's reply is the caller's.
    Relay(Caller),
    /// A survey goes by the id of its first request.
    Survey {
        survey: RequestId,
        client_id: Text,
    },
    Assignment(Caller),
    /// With what the responder is told if the requester takes its reply.
    Reply {
        caller: Caller,
        receipt: Frame,
    },
}

/// Asking a group's members for their offsets.
#[derive(Debug)]
struct Survey {
    caller: Caller,
    open: usize,
    status: ConsumerStatus,
}

#[derive(Debug, Default)]
pub(super) struct Relays {
    purposes: BTreeMap<RequestId, Purpose>,
    surveys: BTreeMap<RequestId, Survey>,
}

impl Relays {
    pub fn insert(&mut self, id: RequestId, purpose: Purpose) {
        self.purposes.insert(id, purpose);
    }
}

impl MemoryBroker {
    pub(super) fn relay_running_info(&mut self, caller: &Caller) -> Outcome {
        let header: GetConsumerRunningInfoHeader<'_> = caller.request.header()?;
        let conn = self.find_member(&header.group, &header.client_id)?;
        self.relay(caller, conn, Call::<GetConsumerRunningInfo>::new(&header))
    }

    pub(super) fn relay_consume_directly(&mut self, caller: &Caller) -> Outcome {
        let mut header: ConsumeDirectlyHeader<'_> = caller.request.header()?;
        let id: OffsetId = header.offset_id.as_deref().unwrap_or_default().parse()?;
        let record = self.storage.record_at(id.offset).ok_or_else(|| no_record_at(id.offset))?.clone();
        let conn = self.find_member(&header.group, header.client_id.as_deref().unwrap_or_default())?;
        let broker_name = self.identity().broker_name.clone();
        header.broker_name = Some(broker_name.as_str().into());
        header.topic_sys_flags =
            header.topic.as_ref().and_then(|it| self.storage.topic(it)).map(|it| it.sys_flags);
        header.group_sys_flags = Some(0);
        self.relay(caller, conn, Call::<ConsumeDirectly>::with_raw_body(&header, &record))
    }

    pub(super) fn relay_status(&mut self, caller: &Caller) -> Outcome {
        let header: GetGroupStatusHeader<'_> = caller.request.header()?;
        let group = self.session.members.group(&header.group);
        let group = group.ok_or_else(|| not_online(ResponseCode::SYSTEM_ERROR, &header.group))?;
        let only = header.client_id.as_deref().filter(|id| !id.is_empty());
        let question = GetGroupStatusHeader::new(&*header.topic, &*header.group);
        let now = self.now();
        let mut first = None;
        let mut open = 0;
        for (&conn, member) in &group.members {
            let client_id = member.client.client_id.clone();
            let call = Call::<GetConsumerStatus>::new(&question);
            // A member that cannot be asked is left out, like one that does not answer.
            if only.is_none_or(|only| client_id == only)
                && let Ok(ticket) = self.inner.pool_mut().request(now, conn, call, SURVEY_TIMEOUT)
            {
                let survey = *first.get_or_insert(ticket.id());
                self.session.relays.insert(ticket.id(), Purpose::Survey { survey, client_id });
                open += 1;
            }
        }
        let status = ConsumerStatus::default();
        let Some(first) = first else { return success(&caller.request, &(), &status) };
        self.session.relays.surveys.insert(first, Survey { caller: caller.clone(), open, status });
        Ok(Served::PassedOn)
    }

    pub(super) fn on_answer(&mut self, id: RequestId, answer: Result<Frame, Failure>) {
        match self.session.relays.purposes.remove(&id) {
            Some(Purpose::Relay(caller)) => self.finish(&caller, relayed(&caller.request, answer)),
            Some(Purpose::Survey { survey, client_id }) => self.on_status(survey, client_id, answer.ok()),
            Some(Purpose::Assignment(caller)) => {
                let outcome = self.assign(&caller.request, answer.as_ref().ok());
                self.finish(&caller, outcome);
            }
            Some(Purpose::Reply { caller, receipt }) => self.finish(&caller, passed_on(receipt, answer)),
            // It was made before a restart.
            None => {}
        }
    }

    fn on_status(&mut self, id: RequestId, client_id: Text, answer: Option<Frame>) {
        let Some(mut survey) = self.session.relays.surveys.remove(&id) else {
            return debug_assert!(false, "a request has outlived its survey");
        };
        if let Some(frame) = answer
            && let Ok(status) = Reply::<GetConsumerStatus>::read(&frame).and_then(|reply| reply.body())
        {
            survey.status.by_client.insert(client_id, status.offsets);
        }
        survey.open -= 1;
        if survey.open == 0 {
            self.finish(&survey.caller, success(&survey.caller.request, &(), &survey.status));
        } else {
            self.session.relays.surveys.insert(id, survey);
        }
    }

    fn relay<R: Request>(&mut self, caller: &Caller, to: ConnId, call: Call<'_, R>) -> Outcome {
        let now = self.now();
        let ticket = self.inner.pool_mut().request(now, to, call, RELAY_TIMEOUT)?;
        self.session.relays.insert(ticket.id(), Purpose::Relay(caller.clone()));
        Ok(Served::PassedOn)
    }

    fn find_member(&self, group: &str, client_id: &str) -> Result<ConnId, Rejection> {
        let mut members = self.session.members.group(group).into_iter().flat_map(|group| &group.members);
        match members.find(|(_, member)| member.client.client_id == client_id) {
            Some((conn, _)) => Ok(*conn),
            None => {
                let remark = format!("the group {:?} has no member {:?}", excerpt(group), excerpt(client_id));
                Err(Rejection::system(remark))
            }
        }
    }
}

fn relayed(request: &Frame, answer: Result<Frame, Failure>) -> Outcome {
    match answer {
        Ok(reply) => Ok(Served::Reply(reply.with_opaque(request.opaque())?)),
        Err(failure) if failure.kind == FailureKind::TimedOut => {
            Err(Rejection::new(ResponseCode::CONSUME_MSG_TIMEOUT, failure))
        }
        Err(failure) => Err(Rejection::system(failure)),
    }
}
