//! Brokers coming, staying and going.
//!
//! A broker is known from its registration until it unregisters, loses its connection, expires or is replaced. These
//! hold between inputs:
//!
//! - Each member of the directory has one entry in `group_names`, one in `by_conn` and one timer, and they hold nothing
//!   else. Only [`Membership::add_member`] and [`Membership::take_member`] add and remove them.
//! - No group and no set in `by_conn` is empty.
//! - No two members of a group have the same address.

use alloc::borrow::Cow;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::time::Duration;

use super::config::Config;
use super::directory::{Directory, Group, Member, Overwrite};
use super::event::{Action, Departure, Event};
use super::registration::{ActingMaster, BrokerKey, Registration, check_name};
use super::reply::Refusal;
use crate::basics::{ById, Text};
use crate::machine::{ConnId, Io, Outbox, Refused, Time, Timers};
use crate::protocol::registration::RegisterBrokerReplyHeader;
use crate::protocol::routes::QueueData;
use crate::protocol::{BrokerId, DataVersion, Perm};

#[derive(Debug, Default)]
pub(super) struct Membership {
    directory: Directory,
    /// The group that each broker is in.
    group_names: BTreeMap<BrokerKey, Text>,
    /// The brokers that last registered over each connection.
    by_conn: ById<ConnId, BTreeSet<BrokerKey>>,
    expiries: Timers<BrokerKey>,
}

impl Membership {
    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    /// Checks everything first, so that a registration that is refused changes nothing.
    pub fn register(
        &mut self,
        now: Time,
        config: &Config,
        new: Registration,
        outbox: &mut Outbox<Action, Event>,
    ) -> Result<RegisterBrokerReplyHeader<'static>, Refusal> {
        new.check_sizes()?;
        let version = new.configs.data_version;
        let group = self.directory.groups.get(&new.group_name);
        // The broker that has this id now. It may be the same one.
        let holder = group.and_then(|group| group.members.get(&new.id));
        if let Some(holder) = holder
            && holder.address != new.key.address
            && holder.version.state_version > version.state_version
        {
            // A master of an older term. Java tells it nothing, and so must we: it would take an error for a fault.
            return Ok(RegisterBrokerReplyHeader::default());
        }
        // A single topic is an increment, which means nothing without the table before it.
        if holder.is_none() && new.configs.topics.len() == 1 {
            return Err(Refusal::error(
                "register broker failed: a first registration must not have exactly one topic",
            ));
        }
        if holder.is_none() && !self.group_names.contains_key(&new.key) {
            Refused::at_cap(self.group_names.len(), config.max_brokers, "max_brokers")?;
        }
        let topic_mask = new.topic_mask(group);
        if topic_mask.is_some() {
            let routes = new.topic_names().map(|topic| (&new.group_name, topic));
            self.directory.check_room(routes, config.max_routes)?;
        }

        let is_renewal = holder
            .is_some_and(|holder| holder.cluster == new.key.cluster && holder.address == new.key.address);
        let is_known_table = holder.is_some() && self.version_of(&new.key) == Some(version);
        let overwrite = if is_known_table { Overwrite::Changed } else { Overwrite::All };
        // A renewal takes the place of its own old entry, which is no news.
        let departure = if is_renewal { None } else { Some(Departure::Replaced) };
        self.make_room(&new, departure, outbox);

        let Registration { conn, key, group_name, id, configs, .. } = new;
        let member = Member {
            cluster: key.cluster.clone(),
            address: key.address.clone(),
            ha_address: new.ha_address,
            filter_servers: new.filter_servers,
            version,
            conn,
            expiry: new.expiry.unwrap_or(config.expiry),
            expires_at: now,
        };
        let group = self.add_member(now, &group_name, id, member);
        group.zone = new.zone;
        group.acting_master = new.acting_master == ActingMaster::Enabled;
        let reply = reply_header(group, id);
        if let Some(mask) = topic_mask {
            self.directory.register(&group_name, &configs, overwrite, mask);
        }
        if !is_renewal {
            outbox.note(Event::Joined {
                cluster: key.cluster,
                broker_name: group_name,
                id,
                address: key.address,
            });
        }
        Ok(reply)
    }

    /// Removes the members that a registration clashes with. Its group stays, with its topics, even if it is empty now.
    fn make_room(&mut self, new: &Registration, why: Option<Departure>, outbox: &mut Outbox<Action, Event>) {
        if let Some(old_group) = self.group_names.get(&new.key).cloned()
            && old_group != new.group_name
        {
            self.remove(&old_group, &new.key.address, Departure::Replaced, outbox);
        }
        if let Some(old_id) = self.id_of(&new.group_name, &new.key.address) {
            self.take_member(&new.group_name, old_id, why, outbox);
        }
        self.take_member(&new.group_name, new.id, why, outbox);
    }

    /// The version that a broker last registered.
    pub fn version_of(&self, key: &BrokerKey) -> Option<DataVersion> {
        let group = self.directory.groups.get(self.group_names.get(key)?)?;
        let member = group.members.values().find(|member| member.address == key.address)?;
        Some(member.version)
    }

    /// A broker has given a sign of life.
    pub fn postpone_expiry(&mut self, now: Time, key: &BrokerKey) {
        // Heartbeats also come from brokers that have expired, or have not registered yet.
        let Some(group_name) = self.group_names.get(key) else { return };
        let group = self.directory.groups.get_mut(group_name);
        let Some(member) = group.and_then(|group| group.member_at_mut(&key.address)) else {
            return debug_assert!(false, "a broker is not in its group");
        };
        let at = expiry_time(now, member);
        self.expiries.reset(&mut member.expires_at, at, key.clone());
    }

    pub fn next_expiry(&self) -> Option<Time> {
        self.expiries.next()
    }

    /// Removes the brokers that have been silent for too long.
    pub fn expire(&mut self, now: Time, outbox: &mut Outbox<Action, Event>) {
        while let Some(key) = self.expiries.pop_due(now) {
            // Losing its connection makes a broker that is alive after all register again.
            if let Some(conn) = self.remove_indexed(&key, Departure::Expired, outbox) {
                outbox.io(Io::Close { conn });
            }
        }
    }

    pub fn remove_by_conn(&mut self, conn: ConnId, outbox: &mut Outbox<Action, Event>) {
        // Most connections are of clients, and have no entry.
        let Some(keys) = self.by_conn.get(&conn) else { return };
        for key in Vec::from_iter(keys.iter().cloned()) {
            self.remove_indexed(&key, Departure::Disconnected, outbox);
        }
        debug_assert!(!self.by_conn.contains(&conn));
    }

    /// Removes a broker, if it is there, with all that depends on it. Gives the connection that it registered over.
    pub fn remove(
        &mut self,
        group_name: &Text,
        address: &str,
        why: Departure,
        outbox: &mut Outbox<Action, Event>,
    ) -> Option<ConnId> {
        let id = self.id_of(group_name, address)?;
        let conn = self.take_member(group_name, id, Some(why), outbox)?;
        let group = self.directory.groups.get(group_name)?;
        let lowest = group.members.iter().next().map(|(id, _)| id);
        if lowest.is_none() {
            self.directory.remove_group(group_name);
        } else if group.acting_master && lowest > Some(BrokerId::MASTER) {
            // A slave is about to be shown as the master, and must not be sent to.
            self.directory.change_perm(group_name, |perm| perm.without(Perm::WRITE));
        }
        Some(conn)
    }

    /// Like [`remove`](Self::remove), for a key from one of the indexes, whose broker must be there.
    fn remove_indexed(
        &mut self,
        key: &BrokerKey,
        why: Departure,
        outbox: &mut Outbox<Action, Event>,
    ) -> Option<ConnId> {
        let conn = match self.group_names.get(key).cloned() {
            Some(group_name) => self.remove(&group_name, &key.address, why, outbox),
            None => None,
        };
        debug_assert!(conn.is_some(), "an index has outlived its broker");
        conn
    }

    /// Sets an administrator's queues for a topic.
    pub fn put_topic(
        &mut self,
        topic: &Text,
        mut queues: Vec<QueueData>,
        max_routes: usize,
    ) -> Result<(), Refused> {
        // Java stops at a group that it does not know, and then keeps what came before only for a known topic.
        let is_unknown = |queues: &QueueData| !self.directory.groups.contains_key(&queues.broker_name);
        if let Some(first_unknown) = queues.iter().position(is_unknown) {
            let kept = if self.directory.has_topic(topic) { first_unknown } else { 0 };
            queues.truncate(kept);
        }
        check_name(topic)?;
        self.directory.check_room(queues.iter().map(|queues| (&queues.broker_name, topic)), max_routes)?;
        for queues in queues {
            self.directory.put(topic, queues);
        }
        Ok(())
    }

    /// Removes a topic from the groups of one cluster, or from all.
    pub fn remove_topic(&mut self, topic: &str, cluster: Option<&str>) {
        self.directory.remove_topic(topic, cluster);
    }

    /// Changes the permission of each of a group's topics, and says how many there are.
    pub fn change_perm(&mut self, group_name: &str, change: fn(Perm) -> Perm) -> usize {
        self.directory.change_perm(group_name, change)
    }

    fn id_of(&self, group_name: &str, address: &str) -> Option<BrokerId> {
        self.directory.groups.get(group_name)?.id_of(address)
    }

    /// Puts a member into its group, which is made if it is new, and into the indexes.
    fn add_member(&mut self, now: Time, group_name: &Text, id: BrokerId, mut member: Member) -> &mut Group {
        let key = BrokerKey { cluster: member.cluster.clone(), address: member.address.clone() };
        member.expires_at = expiry_time(now, &member);
        self.expiries.insert(member.expires_at, key.clone());
        if let Some(keys) = self.by_conn.get_mut(&member.conn) {
            keys.insert(key.clone());
        } else {
            self.by_conn.insert(member.conn, BTreeSet::from([key.clone()]));
        }
        let other_group = self.group_names.insert(key, group_name.clone());
        debug_assert!(other_group.is_none(), "a broker is in two groups");

        let group = self
            .directory
            .groups
            .entry(group_name.clone())
            .or_insert_with(|| Group::new(member.cluster.clone()));
        debug_assert!(!group.members.contains(&id), "two members have one id");
        group.members.insert(id, member);
        group
    }

    /// Takes a member, if it is there, out of its group and the indexes. The group may be left empty.
    ///
    /// Without a `why` there is no event.
    fn take_member(
        &mut self,
        group_name: &Text,
        id: BrokerId,
        why: Option<Departure>,
        outbox: &mut Outbox<Action, Event>,
    ) -> Option<ConnId> {
        let member = self.directory.groups.get_mut(group_name)?.members.remove(&id)?;
        let key = BrokerKey { cluster: member.cluster, address: member.address };
        let indexed_group = self.group_names.remove(&key);
        debug_assert_eq!(indexed_group.as_ref(), Some(group_name));
        self.expiries.remove(member.expires_at, key.clone());
        if let Some(keys) = self.by_conn.get_mut(&member.conn) {
            keys.remove(&key);
            if keys.is_empty() {
                self.by_conn.remove(&member.conn);
            }
        } else {
            debug_assert!(false, "a broker is not entered under its connection");
        }
        if let Some(why) = why {
            let broker_name = group_name.clone();
            outbox.note(Event::Left { cluster: key.cluster, broker_name, id, address: key.address, why });
        }
        Some(member.conn)
    }
}

/// A broker expires once its limit has been passed, not when it is reached.
fn expiry_time(heard_at: Time, member: &Member) -> Time {
    heard_at + member.expiry + Duration::from_millis(1)
}

/// Tells a slave where its master is.
fn reply_header(group: &Group, id: BrokerId) -> RegisterBrokerReplyHeader<'static> {
    let unless_empty = |text: &Text| (!text.is_empty()).then(|| Cow::Owned(text.as_str().into()));
    match group.members.get(&BrokerId::MASTER) {
        Some(master) if id != BrokerId::MASTER => RegisterBrokerReplyHeader {
            master_address: unless_empty(&master.address),
            master_ha_address: unless_empty(&master.ha_address),
        },
        _ => RegisterBrokerReplyHeader::default(),
    }
}
