//! The table of consumer groups that have members.
//!
//! A member is a connection, so one client id may be in a group twice. A group leaves the table, with its
//! subscriptions, when its last member does. Every member is in `by_connection`, and has a timer.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use crate::basics::Text;
use crate::machine::{ConnId, Time, Timers};
use crate::protocol::clients::{
    ClientConnection, ConsumeFrom, ConsumeType, ConsumerData, MessageModel, SubscriptionData,
};

#[derive(Debug)]
pub(super) struct Member {
    pub client: ClientConnection,
    pub expires_at: Time,
}

/// As the latest heartbeat describes it.
#[derive(Debug, Default)]
pub(super) struct Group {
    pub members: BTreeMap<ConnId, Member>,
    pub consume_type: ConsumeType,
    pub message_model: MessageModel,
    pub consume_from: ConsumeFrom,
    /// By topic: the one with the highest version.
    pub subscriptions: BTreeMap<Text, SubscriptionData>,
}

impl Group {
    pub fn client_ids(&self) -> Vec<Text> {
        self.members.values().map(|member| member.client.client_id.clone()).collect()
    }

    /// Says whether a topic has come or gone.
    fn subscribe(&mut self, subscriptions: Vec<SubscriptionData>) -> bool {
        let mut newest = BTreeMap::new();
        for subscription in subscriptions {
            let known =
                self.subscriptions.get(&subscription.topic).filter(|it| it.version >= subscription.version);
            newest.insert(subscription.topic.clone(), known.cloned().unwrap_or(subscription));
        }
        let is_change = !newest.keys().eq(self.subscriptions.keys());
        self.subscriptions = newest;
        is_change
    }
}

#[derive(Debug, Default)]
pub(super) struct Members {
    groups: BTreeMap<Text, Group>,
    by_connection: BTreeSet<(ConnId, Text)>,
    timers: Timers<(ConnId, Text)>,
}

impl Members {
    pub fn len(&self) -> usize {
        self.by_connection.len()
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.get(name)
    }

    pub fn contains(&self, conn: ConnId, group: &str) -> bool {
        self.group(group).is_some_and(|group| group.members.contains_key(&conn))
    }

    pub fn first_group_of(&self, conn: ConnId) -> Option<Text> {
        let (found, group) = self.by_connection.range((conn, Text::default())..).next()?;
        (*found == conn).then(|| group.clone())
    }

    pub fn next_expiry(&self) -> Option<Time> {
        self.timers.next()
    }

    /// A member that has been silent for too long, which the caller must remove.
    pub fn pop_expired(&mut self, now: Time) -> Option<(ConnId, Text)> {
        self.timers.pop_due(now)
    }

    /// Adds or renews a member. Says whether it is new, or has changed the group's topics.
    pub fn join(
        &mut self,
        conn: ConnId,
        member: Member,
        data: ConsumerData,
        has_subscriptions: bool,
    ) -> bool {
        let key = (conn, data.group.clone());
        let expires_at = member.expires_at;
        let group = self.groups.entry(data.group).or_default();
        group.consume_type = data.consume_type;
        group.message_model = data.message_model;
        group.consume_from = data.consume_from;
        if let Some(old) = group.members.insert(conn, member) {
            self.timers.remove(old.expires_at, key.clone());
        }
        self.timers.insert(expires_at, key.clone());
        let mut is_change = self.by_connection.insert(key);
        if has_subscriptions {
            is_change |= group.subscribe(data.subscriptions);
        }
        is_change
    }

    /// Says whether it was a member.
    pub fn leave(&mut self, conn: ConnId, name: &str) -> bool {
        let Some(group) = self.groups.get_mut(name) else { return false };
        let Some(member) = group.members.remove(&conn) else { return false };
        if group.members.is_empty() {
            self.groups.remove(name);
        }
        let key = (conn, Text::from(name));
        self.by_connection.remove(&key);
        self.timers.remove(member.expires_at, key);
        true
    }
}
