//! Brokers coming, staying and going.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use super::directory::{Group, Member};
use super::requests::Refusal;
use super::{Departure, Event, Registry};
use crate::basics::Text;
use crate::machine::{ConnId, Io};
use crate::protocol::registration::{RegisterBrokerBody, RegisterBrokerHeader, RegisterBrokerReplyHeader};
use crate::protocol::{BrokerId, DataVersion, Perm};
use crate::transport::Refused;

/// How many filter servers one broker may name.
const MAX_FILTER_SERVERS: usize = 100;

/// A broker's cluster and address, which is how its heartbeats name it.
pub(super) type Key = (Text, Text);

impl Registry {
    /// Checks everything first, so that a registration that is refused changes nothing.
    pub(super) fn register(
        &mut self,
        conn: ConnId,
        header: &RegisterBrokerHeader<'_>,
        zone: Option<Text>,
        RegisterBrokerBody { filter_servers, configs }: RegisterBrokerBody,
    ) -> Result<RegisterBrokerReplyHeader<'static>, Refusal> {
        let (name, id) = (Text::from(&header.broker_name), header.broker_id);
        let key = (Text::from(&header.cluster), Text::from(&header.address));
        let topics = configs.topics.iter().map(|(_, topic)| &topic.name);
        let ha_address = Text::from(&header.ha_address);
        Self::check_names(
            [&name, &key.0, &key.1, &ha_address]
                .into_iter()
                .chain(&zone)
                .chain(&filter_servers)
                .chain(topics),
        )?;
        Refused::at_cap(filter_servers.len().saturating_sub(1), MAX_FILTER_SERVERS, "on filter servers")?;
        let group = self.directory.groups.get(&name);
        let holder = group.and_then(|group| group.members.get(&id));
        if holder.is_some_and(|holder| {
            holder.address != key.1 && holder.version.state_version > configs.data_version.state_version
        }) {
            // A master of an older term. Java tells it nothing, and so must we: it would take an error for a fault.
            return Ok(RegisterBrokerReplyHeader::default());
        }
        if holder.is_none() && configs.topics.len() == 1 {
            return Err(Refusal::error(
                "register broker failed: a first registration must not have exactly one topic",
            ));
        }
        if !self.names.contains_key(&key) && holder.is_none() {
            Refused::at_cap(self.names.len(), self.config.max_brokers, "max_brokers")?;
        }
        // Without a master the topics come from the first slave, if it is new enough to send the flag at all.
        let is_lowest =
            |group: &Group| group.members.iter().all(|(other, it)| other >= id || it.address == key.1);
        let stands_in =
            id != BrokerId::MASTER && header.enable_acting_master.is_some() && group.is_none_or(is_lowest);
        let brings_topics = id == BrokerId::MASTER || stands_in;
        if brings_topics {
            self.check_routes(configs.topics.iter().map(|(_, topic)| (&name, &topic.name)))?;
        }

        let is_renewal = holder.is_some_and(|holder| (&holder.cluster, &holder.address) == (&key.0, &key.1));
        let overwrite = holder.is_none() || self.version_of(&key) != Some(configs.data_version);
        let displaced = [group.and_then(|group| group.id_of(&key.1)), holder.map(|_| id)];
        if let Some(other) = self.names.get(&key).filter(|other| **other != name).cloned() {
            self.remove(&other, &key.1, Departure::Replaced);
        }
        for id in displaced.into_iter().flatten() {
            self.take_member(&name, id, (!is_renewal).then_some(Departure::Replaced));
        }

        let (cluster, address) = key.clone();
        let expiry = header
            .expiry_millis
            .map_or(self.config.expiry, |millis| Duration::from_millis(millis.max(0) as u64));
        let (version, expires_at) = (configs.data_version, self.clock.now());
        let group = self
            .directory
            .groups
            .entry(name.clone())
            .or_insert_with(|| Group { cluster: cluster.clone(), ..Group::default() });
        (group.zone, group.acting_master) = (zone, header.enable_acting_master == Some(true));
        group.members.insert(
            id,
            Member { cluster, address, ha_address, filter_servers, version, conn, expiry, expires_at },
        );

        let master = group.members.get(&BrokerId::MASTER).filter(|_| id != BrokerId::MASTER);
        let owned = |text: &Text| (!text.is_empty()).then(|| alloc::string::String::from(&**text).into());
        let reply = RegisterBrokerReplyHeader {
            master_address: master.and_then(|master| owned(&master.address)),
            master_ha_address: master.and_then(|master| owned(&master.ha_address)),
        };
        if brings_topics {
            let mask = Perm(!0).without(if stands_in && group.acting_master { Perm::WRITE } else { Perm(0) });
            self.directory.register(&name, &configs, overwrite, mask);
        }

        self.names.insert(key.clone(), name.clone());
        match self.by_conn.get_mut(&conn) {
            Some(keys) => keys.insert(key.clone(), ()),
            None => self.by_conn.insert(conn, BTreeMap::default()).insert(key.clone(), ()),
        };
        self.refresh(&key);
        if !is_renewal {
            self.outbox.note(Event::Joined { cluster: key.0, broker_name: name, id, address: key.1 });
        }
        Ok(reply)
    }

    /// The version that a broker last registered.
    pub(super) fn version_of(&self, key: &Key) -> Option<DataVersion> {
        let group = self.directory.groups.get(self.names.get(key)?)?;
        group.members.get(&group.id_of(&key.1)?).map(|member| member.version)
    }

    /// Takes note of a sign of life.
    pub(super) fn refresh(&mut self, key: &Key) {
        let group = self.names.get(key).and_then(|name| self.directory.groups.get_mut(name));
        if let Some(member) =
            group.and_then(|group| group.members.values_mut().find(|member| member.address == key.1))
        {
            // A broker expires once the limit has been passed, not when it is reached.
            let at = self.clock.now() + member.expiry + Duration::from_millis(1);
            self.timers.reset(&mut member.expires_at, at, key.clone());
        }
    }

    pub(super) fn expire(&mut self, key: &Key) {
        // Losing its connection makes a broker that is alive after all register again.
        if let Some(conn) =
            self.names.get(key).cloned().and_then(|name| self.remove(&name, &key.1, Departure::Expired))
        {
            self.outbox.io(Io::Close { conn });
        }
    }

    pub(super) fn remove_by_conn(&mut self, conn: ConnId) {
        let keys = self.by_conn.get(&conn).into_iter().flat_map(BTreeMap::keys);
        let brokers =
            Vec::from_iter(keys.filter_map(|key| Some((self.names.get(key)?.clone(), key.1.clone()))));
        brokers.iter().for_each(|(name, address)| _ = self.remove(name, address, Departure::Disconnected));
    }

    /// Removes a broker with all that depends on it, and gives the connection that it registered over.
    pub(super) fn remove(&mut self, name: &Text, address: &str, why: Departure) -> Option<ConnId> {
        let conn = self.take_member(name, self.directory.groups.get(name)?.id_of(address)?, Some(why))?;
        let group = self.directory.groups.get(name)?;
        let lowest = group.members.iter().next().map(|(id, _)| id);
        match lowest {
            None => self.directory.remove_group(name),
            Some(lowest) if group.acting_master && lowest > BrokerId::MASTER => {
                _ = self.directory.change_perm(name, |perm| perm.without(Perm::WRITE))
            }
            Some(_) => {}
        }
        Some(conn)
    }

    /// Takes a member out of its group and the indexes, and leaves the group, which may now be empty.
    fn take_member(&mut self, name: &Text, id: BrokerId, why: Option<Departure>) -> Option<ConnId> {
        let Member { cluster, address, conn, expires_at, .. } =
            self.directory.groups.get_mut(name)?.members.remove(&id)?;
        let key = (cluster, address);
        self.names.remove(&key);
        self.timers.remove(expires_at, key.clone());
        if self.by_conn.get_mut(&conn).is_some_and(|keys| keys.remove(&key).is_some() && keys.is_empty()) {
            self.by_conn.remove(&conn);
        }
        if let Some(why) = why {
            self.outbox.note(Event::Left {
                cluster: key.0,
                broker_name: name.clone(),
                id,
                address: key.1,
                why,
            });
        }
        Some(conn)
    }
}
