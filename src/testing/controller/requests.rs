//! The controller's answers.

use alloc::string::ToString;
use core::time::Duration;

use super::group::{Group, Life, Member};
use super::{GRACE, MAX_MEMBERS, MemoryController};
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::{ConnId, Refused, Time};
use crate::protocol::controller::*;
use crate::protocol::registration::BrokerHeartbeat;
use crate::protocol::{BrokerId, Received, Request};
use crate::testing::Rejection;

type Answer = Result<Frame, Rejection>;

impl MemoryController {
    pub(super) fn answer(&mut self, conn: ConnId, frame: &Frame) -> Answer {
        match frame.request_code() {
            Some(GetControllerMetadata::CODE) => {
                let leader_address = Some(self.address.to_string().into());
                let header = GetControllerMetadataReplyHeader {
                    leader_address,
                    is_leader: true,
                    ..Default::default()
                };
                Ok(Received::<GetControllerMetadata>::read(frame)?.answer(&header, &())?)
            }
            Some(GetNextBrokerId::CODE) => {
                let request = Received::<GetNextBrokerId>::read(frame)?;
                let group = self.groups.get(request.header.broker_name.as_deref().unwrap_or_default());
                let last = group.and_then(|group| group.members.keys().next_back()).map_or(0, |id| id.0);
                Ok(request.answer(&GetNextBrokerIdReplyHeader::new(BrokerId(last.saturating_add(1))), &())?)
            }
            Some(ClaimBrokerId::CODE) => self.claim(&Received::read(frame)?),
            Some(RegisterReplica::CODE) => self.register(&Received::read(frame)?),
            Some(BrokerHeartbeat::CODE) => self.heartbeat(conn, &Received::read(frame)?),
            Some(ElectMaster::CODE) => self.elect_on_request(&Received::read(frame)?),
            Some(GetReplicaInfo::CODE) => {
                let request = Received::<GetReplicaInfo>::read(frame)?;
                let missing = ResponseCode::CONTROLLER_BROKER_METADATA_NOT_EXIST;
                let group = self.group_mut(request.header.broker_name.as_deref(), missing)?;
                let header = GetReplicaInfoReplyHeader {
                    master_id: group.master,
                    master_address: group.master_address().map(Into::into),
                    master_epoch: Some(group.master_epoch),
                    broker_id: None,
                };
                Ok(request.answer(&header, &Some(group.set()))?)
            }
            Some(AlterSyncStateSet::CODE) => {
                let request = Received::<AlterSyncStateSet>::read(frame)?;
                let header = &request.header;
                let missing = ResponseCode::CONTROLLER_ALTER_SYNC_STATE_SET_FAILED;
                let group = self.group_mut(header.broker_name.as_deref(), missing)?;
                let altered = group.alter(header.master_id, header.master_epoch, request.body()?);
                altered.map_err(|code| Rejection::new(code, "the sync-state set stays as it is"))?;
                let header = AlterSyncStateSetReplyHeader { sync_state_epoch: group.set_epoch };
                Ok(request.answer(&header, &Some(group.set()))?)
            }
            _ => Err(Rejection::new(
                ResponseCode::REQUEST_CODE_NOT_SUPPORTED,
                "the controller in memory lacks this",
            )),
        }
    }

    fn group_mut(&mut self, name: Option<&str>, missing: ResponseCode) -> Result<&mut Group, Rejection> {
        self.groups.get_mut(name.unwrap_or_default()).ok_or_else(|| Rejection::new(missing, "no such group"))
    }

    fn claim(&mut self, request: &Received<'_, ClaimBrokerId>) -> Answer {
        let header = &request.header;
        let taken = || Rejection::new(ResponseCode::CONTROLLER_BROKER_ID_INVALID, "that id is not free");
        let (Some(name), Some(id), Some(check_code)) =
            (&header.broker_name, header.broker_id, &header.check_code)
        else {
            return Err(taken());
        };
        match self.groups.get(&**name).map(|group| group.members.get(&id)) {
            Some(Some(member)) if member.check_code == **check_code => {}
            Some(Some(_)) => return Err(taken()),
            None if id != BrokerId(1) => return Err(taken()),
            None | Some(None) => {
                let count = self.groups.values().map(|group| group.members.len()).sum();
                Refused::at_cap(count, MAX_MEMBERS, "members")?;
                let address = check_code.split(';').next().unwrap_or_default().into();
                let member = Member { address, check_code: (&**check_code).into(), life: None };
                self.groups.entry((&**name).into()).or_default().members.insert(id, member);
            }
        }
        Ok(request.answer(&Default::default(), &())?)
    }

    fn register(&mut self, request: &Received<'_, RegisterReplica>) -> Answer {
        let header = &request.header;
        let missing = ResponseCode::CONTROLLER_BROKER_NEED_TO_BE_REGISTERED;
        let group = self.group_mut(header.broker_name.as_deref(), missing)?;
        let member = header.broker_id.and_then(|id| group.members.get_mut(&id));
        member.ok_or_else(|| Rejection::new(missing, "no such id"))?.address =
            header.address.as_deref().unwrap_or_default().into();
        let mut reply = RegisterReplicaReplyHeader::default();
        if group.master.is_some_and(|master| group.life(master).is_some()) {
            reply.master_id = group.master;
            reply.master_address = group.master_address().map(Into::into);
            reply.master_epoch = Some(group.master_epoch);
            reply.sync_state_epoch = Some(group.set_epoch);
        }
        Ok(request.answer(&reply, &Some(group.set()))?)
    }

    fn heartbeat(&mut self, conn: ConnId, request: &Received<'_, BrokerHeartbeat>) -> Answer {
        let header = &request.header;
        let timeout = Duration::from_millis(header.timeout_millis.unwrap_or(10_000).max(1) as u64);
        let expires_at = self.now() + timeout;
        if let Some(group) = self.groups.get_mut(&*header.broker_name)
            && let Some(member) = header.broker_id.and_then(|id| group.members.get_mut(&id))
        {
            if group.master == header.broker_id {
                group.grace_until = Time::ZERO;
            }
            member.life = Some(Life {
                conn: member.life.map_or(conn, |life| life.conn.max(conn)),
                expires_at,
                epoch: header.epoch.unwrap_or(-1),
                log_end: header.max_offset.unwrap_or(-1),
                priority: header.election_priority.unwrap_or(i32::MAX),
            });
        }
        Ok(request.answer(&(), &())?)
    }

    fn elect_on_request(&mut self, request: &Received<'_, ElectMaster>) -> Answer {
        let header = &request.header;
        let now = self.now();
        let is_unclean = self.config.unclean_election;
        let group =
            self.group_mut(Some(&header.broker_name), ResponseCode::CONTROLLER_BROKER_NEED_TO_BE_REGISTERED)?;
        let winner = if group.master_epoch == 0 && group.members.contains_key(&header.broker_id) {
            group.grace_until = now + GRACE;
            header.broker_id
        } else {
            let failed =
                || Rejection::new(ResponseCode::CONTROLLER_ELECT_MASTER_FAILED, "nobody can be elected");
            group.candidate(header.designated.then_some(header.broker_id), is_unclean).ok_or_else(failed)?
        };
        let is_change = group.master != Some(winner);
        if is_change {
            group.elect(Some(winner));
        }
        let reply = ElectMasterReplyHeader {
            master_id: group.master,
            master_address: group.master_address().map(Into::into),
            master_epoch: Some(group.master_epoch),
            sync_state_epoch: Some(group.set_epoch),
            ..Default::default()
        };
        let code =
            if is_change { ResponseCode::SUCCESS } else { ResponseCode::CONTROLLER_MASTER_STILL_EXIST };
        let frame = request.answer_with(
            code,
            &reply,
            &Some(Election { broker_group: None, in_sync: group.in_sync.clone() }),
        )?;
        if is_change {
            self.announce(&header.broker_name);
        }
        Ok(frame)
    }
}
