//! The sync-state set: those that the controller may elect, and so those that every write waits for.
//!
//! The invariant is that [`SyncSet::counted`] holds everyone whom the controller has in the set, or may yet put there. So
//! a slave counts from before it is proposed, and until the controller has agreed to drop it. A proposal whose fate is
//! unknown is repeated until that is known.

use alloc::collections::BTreeSet;

use crate::broker::RequestError;
use crate::code::ResponseCode;
use crate::controlled::Event;
use crate::controlled::context::{Context, Purpose};
use crate::controlled::controllers::{Controllers, refusal_code};
use crate::frame::Frame;
use crate::machine::Time;
use crate::protocol::controller::{AlterSyncStateSet, AlterSyncStateSetHeader, ReplicaName, SyncStateSet};
use crate::protocol::{BrokerId, Call, Reply, Request};
use crate::transport::RequestId;

#[derive(Debug)]
pub(super) struct SyncSet {
    own_id: BrokerId,
    master_epoch: i32,
    epoch: i32,
    pub agreed: BTreeSet<BrokerId>,
    proposal: Option<Proposal>,
    /// No request goes before this.
    pub rest_until: Time,
}

#[derive(Debug)]
struct Proposal {
    members: BTreeSet<BrokerId>,
    request: Option<RequestId>,
    /// Whether an earlier request for it may have reached the controller.
    may_be_agreed: bool,
}

/// What the answer to a proposal means for the master.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::controlled) enum Verdict {
    Nothing,
    /// The controller has another set than this master thinks.
    Outdated,
    Deposed,
}

impl SyncSet {
    pub fn new(own_id: BrokerId, master_epoch: i32, epoch: i32, agreed: BTreeSet<BrokerId>) -> Self {
        Self { own_id, master_epoch, epoch, agreed, proposal: None, rest_until: Time::ZERO }
    }

    /// The slaves that every write must reach.
    pub fn counted(&self) -> impl Iterator<Item = BrokerId> {
        let proposed = self.proposal.iter().flat_map(|proposal| &proposal.members);
        self.agreed.iter().chain(proposed).copied().filter(|id| *id != self.own_id)
    }

    pub fn has_proposal(&self) -> bool {
        self.proposal.is_some()
    }

    pub fn propose(&mut self, members: BTreeSet<BrokerId>) {
        debug_assert!(self.proposal.is_none());
        self.proposal = Some(Proposal { members, request: None, may_be_agreed: false });
    }

    /// Takes the controller's set, if it is newer. A proposal names the old epoch, so it can no longer be agreed to.
    pub fn update(&mut self, cx: &mut Context, epoch: i32, members: BTreeSet<BrokerId>) {
        if epoch > self.epoch {
            self.epoch = epoch;
            self.agreed = members.clone();
            self.proposal = None;
            cx.note(Event::SyncStateSet { members });
        }
    }

    pub fn send(&mut self, cx: &mut Context, controllers: &mut Controllers) {
        let (Some(proposal), Some(leader)) = (&mut self.proposal, controllers.leader.clone()) else { return };
        if proposal.request.is_some() || self.rest_until > cx.now() {
            return;
        }
        let name = cx.broker_name.clone();
        let mut header = AlterSyncStateSetHeader::new(&name, self.own_id, self.master_epoch);
        header.sent_at = Some(cx.wall());
        let mut body = SyncStateSet::new(self.epoch);
        body.replicas = proposal.members.iter().copied().map(ReplicaName::Id).collect();
        match cx.request(&leader, Call::<AlterSyncStateSet>::with_body(&header, &body), Purpose::Proposal) {
            Ok(request) => proposal.request = Some(request),
            Err(refused) => _ = self.on_outcome(cx, controllers, Err(refused.into())),
        }
    }

    pub fn awaits(&self, id: RequestId) -> bool {
        self.proposal.as_ref().is_some_and(|proposal| proposal.request == Some(id))
    }

    pub fn on_outcome(
        &mut self,
        cx: &mut Context,
        controllers: &mut Controllers,
        outcome: Result<Frame, RequestError>,
    ) -> Verdict {
        let Some(mut proposal) = self.proposal.take() else { return Verdict::Nothing };
        let Err(error) = outcome.and_then(|reply| Ok(Reply::<AlterSyncStateSet>::read(&reply).map(drop)?))
        else {
            self.update(cx, self.epoch.saturating_add(1), proposal.members);
            return Verdict::Nothing;
        };
        proposal.request = None;
        self.rest_until = cx.now() + cx.config.retry_wait;
        let code = refusal_code(&error);
        let has_left = match &error {
            RequestError::Refused(_) => false,
            RequestError::NoReply(failure) => failure.sent,
            RequestError::Failed(_) => true,
        };
        controllers.on_failure(cx, AlterSyncStateSet::CODE, error);
        match code {
            Some(ResponseCode::CONTROLLER_FENCED_MASTER_EPOCH | ResponseCode::CONTROLLER_INVALID_MASTER) => {
                Verdict::Deposed
            }
            // These come after the check of the epochs, so the set is as it was. One of its members is dead or unknown.
            Some(ResponseCode::CONTROLLER_BROKER_NOT_ALIVE | ResponseCode::CONTROLLER_INVALID_REPLICAS) => {
                // Nobody says which, and writes wait meanwhile.
                if proposal.members.len() > 1 && proposal.members.is_subset(&self.agreed) {
                    self.rest_until = cx.now();
                    self.propose(BTreeSet::from([self.own_id]));
                }
                Verdict::Nothing
            }
            _ => {
                proposal.may_be_agreed |= has_left;
                self.proposal = proposal.may_be_agreed.then_some(proposal);
                if code.is_some() { Verdict::Outdated } else { Verdict::Nothing }
            }
        }
    }
}
