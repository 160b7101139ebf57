//! Finding the leading controller, and sending heartbeats to all.

use alloc::string::ToString;

use super::Event;
use super::context::{Context, Purpose};
use crate::address::Address;
use crate::broker::RequestError;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::Frame;
use crate::machine::Time;
use crate::protocol::controller::GetControllerMetadata;
use crate::protocol::registration::{BrokerHeartbeat, BrokerHeartbeatHeader};
use crate::protocol::{BrokerId, Call, ReadError, Reply, Request};

#[derive(Debug, Default)]
pub(super) struct Controllers {
    /// It is forgotten when it fails a request.
    pub leader: Option<Address>,
    /// The latest that was named. It gets heartbeats even while it is in doubt, and even if it is not in the list.
    last_leader: Option<Address>,
    next_search: Time,
    next_heartbeat: Time,
}

impl Controllers {
    /// Asks every controller who leads, while that is unknown. Gives the wake.
    pub fn search(&mut self, cx: &mut Context) -> Option<Time> {
        if self.leader.is_some() {
            return None;
        }
        if self.next_search <= cx.now() {
            self.next_search = cx.now() + cx.config.retry_wait;
            for controller in &cx.config.controllers.clone() {
                let call = Call::<GetControllerMetadata>::new(&());
                if let Err(refused) = cx.request(controller, call, Purpose::FindLeader) {
                    self.on_search_ended(cx, Err(refused.into()));
                }
            }
        }
        Some(self.next_search)
    }

    pub fn on_search_ended(&mut self, cx: &mut Context, outcome: Result<Frame, RequestError>) {
        match outcome.and_then(|reply| Ok(read_leader(&reply)?)) {
            // Hearsay does not replace a leader that has not failed.
            Ok((leader, is_itself)) if is_itself || self.leader.is_none() => {
                self.last_leader = Some(leader.clone());
                self.leader = Some(leader);
            }
            Ok(_) => {}
            Err(error) => cx.note(Event::ControllerFailed { request: GetControllerMetadata::CODE, error }),
        }
    }

    /// Reports a request to the leader that has failed. Only a verdict about the group shows that it still leads.
    pub fn on_failure(&mut self, cx: &mut Context, request: RequestCode, error: RequestError) {
        let verdicts =
            ResponseCode::CONTROLLER_FENCED_MASTER_EPOCH.0..=ResponseCode::CONTROLLER_BROKER_ID_INVALID.0;
        let is_verdict =
            |code: ResponseCode| verdicts.contains(&code.0) && code != ResponseCode::CONTROLLER_NOT_LEADER;
        if !refusal_code(&error).is_some_and(is_verdict) {
            self.leader = None;
        }
        cx.note(Event::ControllerFailed { request, error });
    }

    /// Gives the wake.
    pub fn send_heartbeats(&mut self, cx: &mut Context, id: BrokerId) -> Time {
        if self.next_heartbeat > cx.now() {
            return self.next_heartbeat;
        }
        self.next_heartbeat = cx.now() + cx.config.heartbeat_interval;
        let disk = &cx.disk;
        let mut header = BrokerHeartbeatHeader::new(&cx.cluster, &cx.broker_name, cx.address.to_string());
        header.broker_id = Some(id);
        header.epoch = Some(disk.epochs.at(disk.log.end).map_or(-1, |it| it.epoch));
        header.max_offset = Some(disk.log.end as i64);
        header.confirm_offset = Some(disk.confirm_offset as i64);
        header.timeout_millis = Some(cx.config.heartbeat_timeout.as_millis().min(i32::MAX as u128) as i64);
        header.election_priority = Some(cx.config.election_priority);
        let header = header.into_owned();
        let listed = cx.config.controllers.clone();
        let unlisted = self.last_leader.iter().filter(|leader| !listed.contains(leader));
        for controller in listed.iter().chain(unlisted) {
            cx.tell(controller, Call::<BrokerHeartbeat>::new(&header));
        }
        self.next_heartbeat
    }
}

pub(super) fn refusal_code(error: &RequestError) -> Option<ResponseCode> {
    match error {
        RequestError::Failed(error) => error.code(),
        _ => None,
    }
}

/// The leader, and whether it is the one that answers.
fn read_leader(reply: &Frame) -> Result<(Address, bool), ReadError> {
    let header = Reply::<GetControllerMetadata>::read(reply)?.header;
    let leader = header.leader_address.and_then(|address| address.parse().ok());
    Ok((leader.ok_or(ReadError::malformed("the address of the leading controller"))?, header.is_leader))
}
