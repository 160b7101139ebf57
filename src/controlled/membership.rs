//! Becoming a member of the group, and then watching who is its master. One request is open at a time.
//!
//! A role comes only from a poll. The answers to a registration and an election, and a controller's notice, merely bring
//! one forward: so there is one source, and a notice that anybody could send moves nothing.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::ToString;

use super::SavedId;
use super::context::{Context, Purpose};
use super::controllers::{Controllers, refusal_code};
use crate::address::Address;
use crate::broker::RequestError;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::Frame;
use crate::machine::{Refused, Time};
use crate::protocol::controller::*;
use crate::protocol::{BrokerId, Call, ReadError, Reply, Request};
use crate::transport::RequestId;

/// The group, as the controller has it.
#[derive(Clone, Debug)]
pub(super) struct View {
    pub term: Term,
    pub in_sync: BTreeSet<BrokerId>,
    pub set_epoch: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Term {
    pub epoch: i32,
    pub master: Option<(BrokerId, Address)>,
}

/// The request that is next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    AskForId,
    Claim,
    Register,
    Elect,
    Poll,
}

/// When it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pace {
    AtOnce,
    Open,
    /// The answer may be older than some news, so another request follows at once.
    OpenAndDue,
    SucceededAt(Time),
    FailedAt(Time),
}

#[derive(Debug)]
pub(super) struct Membership {
    /// There is one from the step `Claim` on. It is saved before any request names it.
    id: Option<SavedId>,
    step: Step,
    pace: Pace,
}

impl Membership {
    pub fn new(id: Option<SavedId>) -> Self {
        let step = match &id {
            None => Step::AskForId,
            Some(SavedId { check_code: Some(_), .. }) => Step::Claim,
            Some(_) => Step::Register,
        };
        Self { id, step, pace: Pace::AtOnce }
    }

    pub fn granted_id(&self) -> Option<BrokerId> {
        Some(self.id.as_ref().filter(|saved| saved.check_code.is_none())?.id)
    }

    /// Until the controller has the present address, an election would send clients to an old one.
    pub fn registered_id(&self) -> Option<BrokerId> {
        self.granted_id().filter(|_| matches!(self.step, Step::Elect | Step::Poll))
    }

    /// There is a reason to think that the group has changed.
    pub fn hurry(&mut self) {
        self.pace = match self.pace {
            Pace::Open | Pace::OpenAndDue => Pace::OpenAndDue,
            _ => Pace::AtOnce,
        };
    }

    /// Makes the next request if it is due. Gives the wake.
    pub fn advance(
        &mut self,
        cx: &mut Context,
        controllers: &mut Controllers,
        is_well: bool,
    ) -> Option<Time> {
        if let Some(id) = &self.id
            && self.step != Step::Poll
            && !cx.has_id(id)
        {
            return None;
        }
        let leader = controllers.leader.clone()?;
        let due = match self.pace {
            Pace::Open | Pace::OpenAndDue => return None,
            Pace::AtOnce => cx.now(),
            Pace::SucceededAt(at) if is_well => at + cx.config.poll_interval,
            Pace::SucceededAt(at) | Pace::FailedAt(at) => at + cx.config.retry_wait,
        };
        if due > cx.now() {
            return Some(due);
        }
        self.pace = Pace::Open;
        if let Err(refused) = self.send(cx, &leader) {
            self.on_ended(cx, controllers, Err(refused.into()));
        }
        None
    }

    fn send(&self, cx: &mut Context, to: &Address) -> Result<RequestId, Refused> {
        let cluster = cx.cluster.clone();
        let name = cx.broker_name.clone();
        let purpose = Purpose::Membership;
        let saved = match (&self.id, self.step) {
            (None, _) | (_, Step::AskForId) => {
                return cx.request(
                    to,
                    Call::<GetNextBrokerId>::new(&GetNextBrokerIdHeader::new(&cluster, &name)),
                    purpose,
                );
            }
            (Some(saved), _) => saved,
        };
        match self.step {
            Step::AskForId | Step::Claim => {
                let check_code = saved.check_code.as_deref().unwrap_or_default();
                let header = ClaimBrokerIdHeader::new(&cluster, &name, saved.id, check_code);
                cx.request(to, Call::<ClaimBrokerId>::new(&header), purpose)
            }
            Step::Register => {
                let mut header =
                    RegisterReplicaHeader::new(&cluster, &name, saved.id, cx.address.to_string());
                header.sent_at = cx.wall();
                cx.request(to, Call::<RegisterReplica>::new(&header), purpose)
            }
            Step::Elect => {
                let mut header = ElectMasterHeader::new(&cluster, &name);
                header.broker_id = saved.id;
                header.sent_at = Some(cx.wall());
                cx.request(to, Call::<ElectMaster>::new(&header), purpose)
            }
            Step::Poll => {
                cx.request(to, Call::<GetReplicaInfo>::new(&GetReplicaInfoHeader::new(&name)), purpose)
            }
        }
    }

    /// Gives the view, if this was a poll.
    pub fn on_ended(
        &mut self,
        cx: &mut Context,
        controllers: &mut Controllers,
        outcome: Result<Frame, RequestError>,
    ) -> Option<View> {
        let step = self.step;
        match outcome.and_then(|reply| Ok(self.on_reply(cx, &reply)?)) {
            Ok(view) => {
                let is_due = self.step != step || self.pace == Pace::OpenAndDue;
                self.pace = if is_due { Pace::AtOnce } else { Pace::SucceededAt(cx.now()) };
                view
            }
            Err(error) => {
                self.pace = Pace::FailedAt(cx.now());
                self.step = match (step, refusal_code(&error)) {
                    // After any other failure the claim may have been granted, and repeating it is harmless.
                    (Step::Claim, Some(ResponseCode::CONTROLLER_BROKER_ID_INVALID)) => Step::AskForId,
                    (Step::Poll, Some(ResponseCode::CONTROLLER_BROKER_METADATA_NOT_EXIST)) => Step::Register,
                    (Step::Elect, _) => Step::Poll,
                    _ => step,
                };
                controllers.on_failure(cx, step.code(), error);
                None
            }
        }
    }

    fn on_reply(&mut self, cx: &Context, reply: &Frame) -> Result<Option<View>, ReadError> {
        // A new group elects whoever asks first, so a learner never does.
        let after = |has_master| if has_master || cx.config.learner { Step::Poll } else { Step::Elect };
        match self.step {
            Step::AskForId => {
                let id = Reply::<GetNextBrokerId>::read(reply)?.header.next_broker_id.filter(|id| id.0 > 0);
                self.id = Some(SavedId {
                    cluster: cx.cluster.clone(),
                    broker_name: cx.broker_name.clone(),
                    id: id.ok_or(ReadError::malformed("an id from 1"))?,
                    check_code: Some(format!("{};{}", cx.address, cx.wall().0).into()),
                });
                self.step = Step::Claim;
            }
            Step::Claim => {
                Reply::<ClaimBrokerId>::read(reply)?;
                if let Some(saved) = &mut self.id {
                    saved.check_code = None;
                }
                self.step = Step::Register;
            }
            Step::Register => {
                self.step = after(Reply::<RegisterReplica>::read(reply)?.header.master_id.is_some())
            }
            Step::Elect => {
                Reply::<ElectMaster>::read(reply)?;
                self.step = Step::Poll;
            }
            Step::Poll => {
                let view = read_view(reply)?;
                self.step = after(view.term.master.is_some());
                return Ok(Some(view));
            }
        }
        Ok(None)
    }
}

impl Step {
    fn code(self) -> RequestCode {
        match self {
            Self::AskForId => GetNextBrokerId::CODE,
            Self::Claim => ClaimBrokerId::CODE,
            Self::Register => RegisterReplica::CODE,
            Self::Elect => ElectMaster::CODE,
            Self::Poll => GetReplicaInfo::CODE,
        }
    }
}

fn read_view(reply: &Frame) -> Result<View, ReadError> {
    let reply = Reply::<GetReplicaInfo>::read(reply)?;
    let set = reply.body()?.ok_or(ReadError::malformed("a sync-state set"))?;
    let mut in_sync = BTreeSet::new();
    for replica in set.replicas {
        let ReplicaName::Id(id) = replica else { return Err(ReadError::malformed("ids, as from 5.1.1")) };
        in_sync.insert(id);
    }
    let header = reply.header;
    let master = match header.master_id {
        None => None,
        Some(id) => {
            let address = header.master_address.and_then(|address| address.parse().ok());
            Some((id, address.ok_or(ReadError::malformed("the master's address"))?))
        }
    };
    let epoch = header.master_epoch.ok_or(ReadError::malformed("a master epoch"))?;
    Ok(View { term: Term { epoch, master }, in_sync, set_epoch: set.epoch })
}
