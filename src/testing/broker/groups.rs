//! Serving the requests about groups and their subscriptions.
//!
//! Whenever a group's members or topics change, all its members are told, unless it broadcasts.

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::time::Duration;

use super::MemoryBroker;
use super::dispatch::{Caller, Outcome, Served, success};
use super::members::{Group, Member};
use super::producers::Producer;
use super::topics::RETRY_PREFIX;
use crate::basics::{Text, UnixMillis, excerpt};
use crate::code::ResponseCode;
use crate::frame::{Envelope, Frame};
use crate::machine::ConnId;
use crate::protocol::clients::*;
use crate::protocol::{Body, Call};
use crate::testing::Rejection;

/// How long a oneway request to a member may take to be written.
pub(super) const NOTIFY_TIMEOUT: Duration = Duration::from_secs(5);

impl MemoryBroker {
    /// The client ids of a group's members, in the order of their connections.
    pub fn members(&self, group: &str) -> Vec<Text> {
        self.session.members.group(group).map(Group::client_ids).unwrap_or_default()
    }

    pub(super) fn heartbeat(&mut self, caller: &Caller) -> Outcome {
        let heartbeat = HeartbeatData::read(&caller.request)?;
        let address = self.session.peers.get(&caller.conn).map(ToString::to_string).unwrap_or_default();
        let expires_at = self.now() + self.config.member_timeout;
        if !heartbeat.producers.is_empty() {
            self.check_entries(heartbeat.producers.len())?;
            let groups = heartbeat.producers.into_iter().map(|producer| producer.group).collect();
            let producer = Producer { client_id: heartbeat.client_id.clone(), groups, expires_at };
            self.session.producers.0.insert(caller.conn, producer);
        }
        let mut client = ClientConnection::new(heartbeat.client_id, address);
        client.language = Some(caller.request.language());
        client.version = caller.request.version();
        for consumer in heartbeat.consumers {
            let group = consumer.group.clone();
            match self.ensure_group(&group) {
                // A group that cannot exist is passed over, and its pulls say why.
                Err(rejection) if rejection.code == ResponseCode::SUBSCRIPTION_GROUP_NOT_EXIST => continue,
                result => result?,
            }
            self.ensure_group_topic(RETRY_PREFIX, &group)?;
            if !self.session.members.contains(caller.conn, &group) {
                self.check_entries(self.session.members.len())?;
            }
            let member = Member { client: client.clone(), expires_at };
            if self.session.members.join(caller.conn, member, consumer, !heartbeat.without_subscriptions) {
                self.notify_members(&group);
            }
        }
        // Saying that the subscriptions have changed makes a client send them every time.
        let envelope = Envelope::reply(&caller.request, ResponseCode::SUCCESS)
            .field("IS_SUPPORT_HEART_BEAT_V2", "true")
            .field("IS_SUB_CHANGE", "true");
        Ok(Served::Reply(envelope.to_frame(&(), &[])?))
    }

    pub(super) fn unregister(&mut self, caller: &Caller) -> Outcome {
        let header: UnregisterClientHeader<'_> = caller.request.header()?;
        if let Some(group) = &header.consumer_group {
            self.leave_group(caller.conn, group);
        }
        if let Some(group) = &header.producer_group
            && let Some(producer) = self.session.producers.0.get_mut(&caller.conn)
        {
            producer.groups.remove(&**group);
        }
        success(&caller.request, &(), &())
    }

    pub(super) fn get_consumer_ids(&self, request: &Frame) -> Outcome {
        let header: GetConsumerIdsHeader<'_> = request.header()?;
        let group = self.session.members.group(&header.group);
        let group = group.ok_or_else(|| not_online(ResponseCode::SYSTEM_ERROR, &header.group))?;
        success(request, &(), &ConsumerIds { client_ids: group.client_ids() })
    }

    pub(super) fn get_consumer_connections(&self, request: &Frame) -> Outcome {
        let header: GetConsumerConnectionsHeader<'_> = request.header()?;
        let group = self.session.members.group(&header.group);
        let group = group.ok_or_else(|| not_online(ResponseCode::CONSUMER_NOT_ONLINE, &header.group))?;
        let body = ConsumerConnections {
            connections: group.members.values().map(|member| member.client.clone()).collect(),
            consume_from: group.consume_from.clone(),
            consume_type: group.consume_type.clone(),
            message_model: group.message_model.clone(),
            subscriptions: group.subscriptions.clone(),
        };
        success(request, &(), &body)
    }

    pub(super) fn leave_all_groups(&mut self, conn: ConnId) {
        self.session.producers.0.remove(&conn);
        while let Some(group) = self.session.members.first_group_of(conn) {
            self.leave_group(conn, &group);
        }
    }

    pub(super) fn expire_members(&mut self) {
        let now = self.now();
        while let Some((conn, group)) = self.session.members.pop_expired(now) {
            self.leave_group(conn, &group);
            self.inner.pool_mut().close(now, conn);
        }
    }

    fn leave_group(&mut self, conn: ConnId, group: &str) {
        if self.session.members.leave(conn, group) {
            self.notify_members(group);
        }
    }

    fn notify_members(&mut self, name: &str) {
        let Some(group) = self.session.members.group(name) else { return };
        if group.message_model == MessageModel::Broadcasting {
            return;
        }
        let header = NotifyConsumersChangedHeader::new(name);
        let now = self.now();
        for &conn in group.members.keys() {
            // A member that cannot be told finds out at its next rebalance.
            _ = self.inner.pool_mut().oneway(
                now,
                conn,
                Call::<NotifyConsumersChanged>::new(&header),
                NOTIFY_TIMEOUT,
            );
        }
    }
}

pub(super) fn not_online(code: ResponseCode, group: &str) -> Rejection {
    Rejection::new(code, format!("the group {:?} has no member", excerpt(group)))
}

pub(super) fn check_subscription(request: &Frame) -> Outcome {
    if let Some(subscription) = CheckSubscriptionBody::read(request)?.subscription {
        check_language(&subscription.expression_type)?;
    }
    success(request, &(), &())
}

pub(super) fn check_language(language: &str) -> Result<(), Rejection> {
    if !matches!(language, "" | TAG_EXPRESSION) {
        return Err(Rejection::system(format!("this broker does not filter by {}", excerpt(language))));
    }
    Ok(())
}

/// The filter that a pull or a pop brings with it.
pub(super) fn parse_expression(
    language: Option<&str>,
    expression: Option<&str>,
) -> Result<SubscriptionData, Rejection> {
    check_language(language.unwrap_or_default())?;
    let expression = expression.unwrap_or_default();
    if !expression.is_empty() && expression.split("||").all(str::is_empty) {
        return Err(Rejection::new(
            ResponseCode::SUBSCRIPTION_PARSE_FAILED,
            "the filter has only separators",
        ));
    }
    Ok(SubscriptionData::by_tags("", expression, UnixMillis(0)))
}
