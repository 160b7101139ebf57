//! Which brokers there are, and which topics they hold.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::time::Duration;

use crate::basics::{ById, Text};
use crate::machine::{ConnId, Time};
use crate::protocol::routes::{BrokerData, ClusterInfo, QueueData, TopicQueueMappingInfo, TopicRouteData};
use crate::protocol::topics::{TopicConfig, TopicConfigs};
use crate::protocol::{BrokerId, DataVersion, Perm, TopicSysFlags};

#[derive(Debug, Default)]
pub(super) struct Directory {
    pub groups: BTreeMap<Text, Group>,
    /// The entries of each topic, sorted by the names of their groups. None is empty.
    topics: BTreeMap<Text, Vec<Entry>>,
    entries: usize,
}

/// A master and its slaves. It has at least one member.
#[derive(Debug, Default)]
pub(super) struct Group {
    /// The cluster that it first registered in.
    pub cluster: Text,
    pub zone: Option<Text>,
    pub acting_master: bool,
    pub members: ById<BrokerId, Member>,
    /// The topics that have an entry for it, so that removing it touches no others.
    pub topics: BTreeSet<Text>,
}

#[derive(Debug)]
pub(super) struct Member {
    pub cluster: Text,
    pub address: Text,
    pub ha_address: Text,
    pub filter_servers: Vec<Text>,
    pub version: DataVersion,
    /// The connection that it last registered over.
    pub conn: ConnId,
    pub expiry: Duration,
    pub expires_at: Time,
}

/// A topic on one group.
#[derive(Debug)]
struct Entry {
    /// What routes show.
    queues: QueueData,
    /// What the broker has registered, before any change by an administrator or for an acting master.
    registered: Settings,
    mapping: Option<Box<TopicQueueMappingInfo>>,
}

type Settings = (Perm, i32, i32, TopicSysFlags);

fn settings(queues: &QueueData) -> Settings {
    (queues.perm, queues.read_queues, queues.write_queues, queues.sys_flags)
}

fn position(entries: &[Entry], group: &str) -> Result<usize, usize> {
    entries.binary_search_by(|entry| entry.queues.broker_name.as_str().cmp(group))
}

impl Group {
    pub fn data(&self, name: &Text) -> BrokerData {
        let (addresses, zone) = (self.addresses(), self.zone.clone());
        BrokerData {
            addresses,
            zone,
            enable_acting_master: self.acting_master,
            ..BrokerData::new(&self.cluster, name)
        }
    }

    pub fn addresses(&self) -> BTreeMap<BrokerId, Text> {
        self.members.iter().map(|(id, member)| (id, member.address.clone())).collect()
    }

    pub fn id_of(&self, address: &str) -> Option<BrokerId> {
        self.members.iter().find(|(_, member)| member.address == address).map(|(id, _)| id)
    }

    pub fn is_in(&self, cluster: &str) -> bool {
        self.members.values().any(|member| member.cluster == cluster)
    }
}

impl Directory {
    /// How many entries there would be with these pairs of group and topic. Within `limit` it may say too many.
    pub fn entries_with<'a>(
        &self,
        routes: impl ExactSizeIterator<Item = (&'a Text, &'a Text)>,
        limit: usize,
    ) -> usize {
        let is_new = |(group, topic): &(&Text, &Text)| {
            self.groups.get(*group).is_none_or(|group| !group.topics.contains(*topic))
        };
        self.entries
            + if self.entries + routes.len() > limit { routes.filter(is_new).count() } else { routes.len() }
    }

    /// Takes a group's topics from a registration. Unless `overwrite`, what an administrator has done to a topic
    /// stays as long as the broker registers the same for it.
    pub fn register(&mut self, group: &Text, configs: &TopicConfigs, overwrite: bool, mask: Perm) {
        for (_, TopicConfig { name, perm, read_queues, write_queues, sys_flags, .. }) in configs.topics.iter()
        {
            let queues = QueueData {
                perm: *perm,
                read_queues: *read_queues,
                write_queues: *write_queues,
                sys_flags: *sys_flags,
                ..QueueData::new(group)
            };
            let registered = settings(&queues);
            let masked = QueueData { perm: *perm & mask, ..queues };
            if let Some(entry) =
                self.entry_or(name, &masked).filter(|entry| overwrite || entry.registered != registered)
            {
                (entry.queues, entry.registered) = (masked, registered);
            }
        }
        for (topic, mapping) in &configs.mappings {
            if let Some(entry) = self.entry_mut(topic, group) {
                entry.mapping = Some(mapping.clone().into());
            }
        }
    }

    /// Sets what a route shows for a topic on a group that is there.
    pub fn put(&mut self, topic: &Text, queues: QueueData) {
        if let Some(entry) = self.entry_or(topic, &queues) {
            entry.queues = queues;
        }
    }

    /// Changes the permission of each of a group's topics, and says how many there are.
    pub fn change_perm(&mut self, group: &str, change: fn(Perm) -> Perm) -> usize {
        let Some(topics) = self.groups.get(group).map(|group| &group.topics) else { return 0 };
        for topic in topics {
            if let Some(entries) = self.topics.get_mut(topic)
                && let Ok(at) = position(entries, group)
            {
                entries[at].queues.perm = change(entries[at].queues.perm);
            }
        }
        topics.len()
    }

    /// Removes a topic from the groups that `which` picks.
    pub fn remove_topic(&mut self, topic: &str, which: impl Fn(&Group) -> bool) {
        let holders =
            self.topics.get(topic).into_iter().flatten().map(|entry| entry.queues.broker_name.clone());
        for name in Vec::from_iter(holders) {
            if let Some(group) = self.groups.get_mut(&name).filter(|group| which(group)) {
                group.topics.remove(topic);
                self.remove_entry(topic, &name);
            }
        }
    }

    pub fn remove_group(&mut self, name: &str) {
        self.groups
            .remove(name)
            .into_iter()
            .flat_map(|group| group.topics)
            .for_each(|topic| self.remove_entry(&topic, name));
    }

    pub fn route(&self, topic: &str) -> Option<TopicRouteData> {
        let (entries, mut route) = (self.topics.get(topic)?, TopicRouteData::default());
        route.queues.extend(entries.iter().map(|entry| entry.queues.clone()));
        route.brokers.reserve(entries.len());
        for Entry { queues: QueueData { broker_name, .. }, mapping, .. } in entries {
            let group = self.groups.get(broker_name)?;
            route.brokers.push(group.data(broker_name));
            for member in group.members.values().filter(|member| !member.filter_servers.is_empty()) {
                route.filter_servers.insert(member.address.clone(), member.filter_servers.clone());
            }
            if let Some(mapping) = mapping {
                route
                    .mappings
                    .get_or_insert_default()
                    .insert(mapping.broker_name.clone(), (**mapping).clone());
            }
        }
        Some(route)
    }

    pub fn cluster_info(&self) -> ClusterInfo {
        let mut info = ClusterInfo::default();
        for (name, group) in self.groups.iter() {
            info.brokers.insert(name.clone(), group.data(name));
            for member in group.members.values() {
                info.clusters.entry(member.cluster.clone()).or_default().insert(name.clone());
            }
        }
        info
    }

    /// The topics whose flags, on their first group, `which` picks.
    pub fn topics(&self, which: fn(TopicSysFlags) -> bool) -> Vec<Text> {
        self.topics
            .iter()
            .filter(|(_, entries)| entries.first().is_some_and(|entry| which(entry.queues.sys_flags)))
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn entry_mut(&mut self, topic: &str, group: &str) -> Option<&mut Entry> {
        let entries = self.topics.get_mut(topic)?;
        position(entries, group).ok().map(|at| &mut entries[at])
    }

    /// The entry of a topic on the group of `queues`, made from them if there is none.
    fn entry_or(&mut self, topic: &Text, queues: &QueueData) -> Option<&mut Entry> {
        // Java accepts a topic without a name, and has no route for it.
        let group = self.groups.get_mut(&queues.broker_name).filter(|_| !topic.is_empty())?;
        // Most topics are on one or two groups, and a vector would start with room for four.
        let entries = self.topics.entry(topic.clone()).or_insert_with(|| Vec::with_capacity(1));
        let at = position(entries, &queues.broker_name).unwrap_or_else(|at| {
            entries.insert(at, Entry { queues: queues.clone(), registered: settings(queues), mapping: None });
            group.topics.insert(topic.clone());
            self.entries += 1;
            at
        });
        entries.get_mut(at)
    }

    fn remove_entry(&mut self, topic: &str, group: &str) {
        let Some(entries) = self.topics.get_mut(topic) else { return };
        if let Ok(at) = position(entries, group) {
            entries.remove(at);
            self.entries -= 1;
        }
        if entries.is_empty() {
            self.topics.remove(topic);
        }
    }
}
