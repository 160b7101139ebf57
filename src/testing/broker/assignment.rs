//! Sharing a topic's queues among a group's members, on the broker's side.
//!
//! The queues are those of all brokers, so each request waits for the route from a name server. Without a route, a
//! member or a known strategy there is no assignment, and the client keeps what it has.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::time::Duration;

use super::MemoryBroker;
use super::dispatch::{Caller, Outcome, Served, success};
use super::holds::ALL_QUEUES;
use super::relays::Purpose;
use super::topics::RETRY_PREFIX;
use crate::basics::{Text, java_order};
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::protocol::assignment::*;
use crate::protocol::clients::MessageModel;
use crate::protocol::routes::{GetRoute, GetRouteHeader};
use crate::protocol::{Body, Call, MessageQueue, Reply};
use crate::route::{Strategy, SubscribeInfo};
use crate::testing::Rejection;

const ROUTE_TIMEOUT: Duration = Duration::from_secs(3);

impl MemoryBroker {
    pub(super) fn set_request_mode(&mut self, request: &Frame) -> Outcome {
        let setting = RequestModeSetting::read(request)?;
        if setting.topic.starts_with(RETRY_PREFIX) {
            return Err(Rejection::new(ResponseCode::NO_PERMISSION, "a retry topic is always pulled"));
        }
        self.topic(&setting.topic)?;
        self.ensure_group(&setting.group)?;
        let key = (setting.topic.clone(), setting.group.clone());
        if !self.storage.request_modes.contains_key(&key) {
            self.check_entries(self.storage.request_modes.len())?;
        }
        self.storage.request_modes.insert(key, setting);
        success(request, &(), &())
    }

    pub(super) fn ask_route(&mut self, caller: &Caller) -> Outcome {
        let asked = GetAssignmentsBody::read(&caller.request)?;
        let servers = &self.config.broker.name_servers;
        let connected = servers.iter().find(|server| self.inner.pool().connection_to(server).is_some());
        let Some(server) = connected.or(servers.first()) else {
            return self.assign(&caller.request, None);
        };
        let header = GetRouteHeader::new(&asked.topic);
        let now = self.now();
        let ticket =
            self.inner.pool_mut().request(now, server, Call::<GetRoute>::new(&header), ROUTE_TIMEOUT)?;
        self.session.relays.insert(ticket.id(), Purpose::Assignment(caller.clone()));
        Ok(Served::PassedOn)
    }

    pub(super) fn assign(&self, request: &Frame, route_reply: Option<&Frame>) -> Outcome {
        let asked = GetAssignmentsBody::read(request)?;
        let setting = self.storage.request_modes.get(&(asked.topic.clone(), asked.group.clone()));
        let mode = setting.map_or(RequestMode::Pull, |setting| setting.mode.clone());
        let queues = route_reply.and_then(|reply| queues_of(&asked.topic, reply));
        let share = queues.and_then(|queues| self.share(&asked, setting, &queues));
        let assignments =
            share.map(|share| share.into_iter().map(|it| Assignment::new(it, mode.clone())).collect());
        success(request, &(), &Assignments { assignments })
    }

    fn share(
        &self,
        asked: &GetAssignmentsBody,
        setting: Option<&RequestModeSetting>,
        queues: &[MessageQueue],
    ) -> Option<BTreeSet<MessageQueue>> {
        if asked.message_model == MessageModel::Broadcasting {
            return Some(queues.iter().cloned().collect());
        }
        let mut clients = self.session.members.group(&asked.group)?.client_ids();
        clients.sort_by(|a, b| java_order(a, b));
        let strategy = match asked.strategy.as_str() {
            "AVG" => Strategy::Average,
            "AVG_BY_CIRCLE" => Strategy::Circle,
            _ => return None,
        };
        match setting {
            Some(setting) if setting.mode == RequestMode::Pop => {
                pop_share(&strategy, &asked.client_id, queues, &clients, setting.shared_with)
            }
            _ => Some(strategy.allocate(&asked.client_id, queues, &clients).ok()?.into_iter().collect()),
        }
    }
}

fn queues_of(topic: &str, route_reply: &Frame) -> Option<Vec<MessageQueue>> {
    let route = Reply::<GetRoute>::read(route_reply).ok()?.body().ok()?;
    let mut queues = SubscribeInfo::new(topic, &route).ok()?.queues().to_vec();
    queues.sort();
    Some(queues)
}

/// A member pops its own share and those of the next `shared_with`. Both lists are sorted.
fn pop_share(
    strategy: &Strategy,
    me: &str,
    queues: &[MessageQueue],
    clients: &[Text],
    shared_with: i32,
) -> Option<BTreeSet<MessageQueue>> {
    let shared_with = usize::try_from(shared_with).unwrap_or(0);
    if shared_with == 0 || shared_with + 1 >= clients.len() {
        return Some(
            queues.iter().map(|it| MessageQueue::new(&it.topic, &it.broker_name, ALL_QUEUES)).collect(),
        );
    }
    let mut share = BTreeSet::new();
    let Some(index) = clients.iter().position(|client| client == me) else { return Some(share) };
    if clients.len() > queues.len() {
        share.insert(queues[index.checked_rem(queues.len())?].clone());
        return Some(share);
    }
    for client in clients.iter().cycle().skip(index).take(shared_with + 1) {
        share.extend(strategy.allocate(client, queues, clients).ok()?);
    }
    Some(share)
}
