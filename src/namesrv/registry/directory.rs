//! Which brokers there are, and which topics they hold.
//!
//! A topic has one [`Entry`] for each group that holds it. These hold:
//!
//! - A group's `topics` names exactly the topics that have an entry for it. So no entry is of a group that has gone.
//! - A topic's entries are sorted by the names of their groups, and there is at least one.
//! - `entry_count` is the number of all entries.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet, btree_map};
use alloc::vec::Vec;
use core::time::Duration;

use crate::basics::{ById, Text};
use crate::machine::{ConnId, Refused, Time};
use crate::protocol::routes::{BrokerData, ClusterInfo, QueueData, TopicQueueMappingInfo, TopicRouteData};
use crate::protocol::topics::TopicConfigs;
use crate::protocol::{BrokerId, DataVersion, Perm, TopicSysFlags};

#[derive(Debug, Default)]
pub(super) struct Directory {
    /// By broker name. Remove one only with [`remove_group`](Self::remove_group), which takes its entries along.
    pub groups: BTreeMap<Text, Group>,
    topics: BTreeMap<Text, Vec<Entry>>,
    entry_count: usize,
}

/// A master and its slaves.
#[derive(Debug)]
pub(super) struct Group {
    /// The cluster that it first registered in.
    cluster: Text,
    /// As the latest registration of any member has said, like the next.
    pub zone: Option<Text>,
    /// Whether a slave may be shown in place of a missing master.
    pub acting_master: bool,
    pub members: ById<BrokerId, Member>,
    /// Kept so that removing the group touches no other topics.
    topics: BTreeSet<Text>,
}

/// One broker, as it last registered.
#[derive(Debug)]
pub(super) struct Member {
    pub cluster: Text,
    pub address: Text,
    pub ha_address: Text,
    pub filter_servers: Vec<Text>,
    pub version: DataVersion,
    /// The connection that it last registered over.
    pub conn: ConnId,
    /// How long it may be silent.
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
    /// Only a static topic has one.
    mapping: Option<Box<TopicQueueMappingInfo>>,
}

/// A [`QueueData`] less the name of its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Settings {
    perm: Perm,
    read_queues: i32,
    write_queues: i32,
    sys_flags: TopicSysFlags,
}

impl Settings {
    fn of(queues: &QueueData) -> Self {
        let QueueData { perm, read_queues, write_queues, sys_flags, .. } = *queues;
        Self { perm, read_queues, write_queues, sys_flags }
    }
}

/// Which of a group's entries a registration replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Overwrite {
    All,
    /// Those for which the broker registers something else than before. The others keep an administrator's changes.
    Changed,
}

/// Where a group's entry is, or where it belongs.
fn position(entries: &[Entry], group: &str) -> Result<usize, usize> {
    entries.binary_search_by(|entry| entry.queues.broker_name.as_str().cmp(group))
}

impl Group {
    pub fn new(cluster: Text) -> Self {
        Self { cluster, zone: None, acting_master: false, members: ById::default(), topics: BTreeSet::new() }
    }

    /// The group as routes show it.
    fn data(&self, name: &Text) -> BrokerData {
        BrokerData {
            addresses: self.addresses(),
            zone: self.zone.clone(),
            enable_acting_master: self.acting_master,
            ..BrokerData::new(&self.cluster, name)
        }
    }

    pub fn topics(&self) -> &BTreeSet<Text> {
        &self.topics
    }

    pub fn addresses(&self) -> BTreeMap<BrokerId, Text> {
        // Not `collect`, which sorts in a vector of its own first. Every route lookup comes this way.
        let mut addresses = BTreeMap::new();
        for (id, member) in self.members.iter() {
            addresses.insert(id, member.address.clone());
        }
        addresses
    }

    pub fn id_of(&self, address: &str) -> Option<BrokerId> {
        self.members.iter().find(|(_, member)| member.address == address).map(|(id, _)| id)
    }

    pub fn member_at_mut(&mut self, address: &str) -> Option<&mut Member> {
        self.members.values_mut().find(|member| member.address == address)
    }

    /// Whether any member has registered in this cluster. They need not agree.
    pub fn is_in(&self, cluster: &str) -> bool {
        self.members.values().any(|member| member.cluster == cluster)
    }
}

impl Directory {
    /// Refuses pairs of group and topic that would take the number of entries past `max_routes`.
    pub fn check_room<'a>(
        &self,
        routes: impl ExactSizeIterator<Item = (&'a Text, &'a Text)>,
        max_routes: usize,
    ) -> Result<(), Refused> {
        // Far from the cap, no pair need be looked up.
        if self.entry_count + routes.len() <= max_routes {
            return Ok(());
        }
        let new = routes.filter(|(group, topic)| !self.holds(group, topic)).count();
        Refused::at_cap((self.entry_count + new).saturating_sub(1), max_routes, "max_routes")
    }

    /// Takes a group's topics from a registration. Routes show only the permissions that are in `mask`.
    pub fn register(&mut self, group: &Text, configs: &TopicConfigs, overwrite: Overwrite, mask: Perm) {
        for (_, topic) in configs.topics.iter() {
            let mut queues = QueueData {
                perm: topic.perm,
                read_queues: topic.read_queues,
                write_queues: topic.write_queues,
                sys_flags: topic.sys_flags,
                ..QueueData::new(group)
            };
            let registered = Settings::of(&queues);
            queues.perm = queues.perm & mask;
            if let Some(entry) = self.entry_or_insert(&topic.name, &queues)
                && (overwrite == Overwrite::All || entry.registered != registered)
            {
                entry.queues = queues;
                entry.registered = registered;
            }
        }
        for (topic, mapping) in &configs.mappings {
            if let Some(entry) = entry_mut(&mut self.topics, topic, group) {
                entry.mapping = Some(Box::new(mapping.clone()));
            }
        }
    }

    /// Sets what a route shows for a topic on a group that is there.
    pub fn put(&mut self, topic: &Text, queues: QueueData) {
        if let Some(entry) = self.entry_or_insert(topic, &queues) {
            entry.queues = queues;
        }
    }

    /// Changes the permission of each of a group's topics, and says how many there are.
    pub fn change_perm(&mut self, group_name: &str, change: fn(Perm) -> Perm) -> usize {
        // An administrator may name any group.
        let Some(group) = self.groups.get(group_name) else { return 0 };
        for topic in &group.topics {
            match entry_mut(&mut self.topics, topic, group_name) {
                Some(entry) => entry.queues.perm = change(entry.queues.perm),
                None => debug_assert!(false, "a group's topic has no entry for it"),
            }
        }
        group.topics.len()
    }

    /// Removes a topic from the groups of one cluster, or from all.
    pub fn remove_topic(&mut self, topic: &str, cluster: Option<&str>) {
        // An administrator may name any topic.
        let Some(entries) = self.topics.get(topic) else { return };
        let holders = Vec::from_iter(entries.iter().map(|entry| entry.queues.broker_name.clone()));
        for name in holders {
            if let Some(group) = self.groups.get_mut(&name)
                && cluster.is_none_or(|cluster| group.is_in(cluster))
                && let Some(topic) = group.topics.take(topic)
            {
                self.remove_entry(topic, &name);
            }
        }
    }

    /// Removes a group that has lost its last member, with its entries.
    pub fn remove_group(&mut self, name: &str) {
        let Some(group) = self.groups.remove(name) else {
            return debug_assert!(false, "a group is removed twice");
        };
        debug_assert!(group.members.is_empty());
        for topic in group.topics {
            self.remove_entry(topic, name);
        }
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        self.topics.contains_key(topic)
    }

    /// Its `brokers` and `queues` are in step: one of each for every entry.
    pub fn route(&self, topic: &str) -> Option<TopicRouteData> {
        let entries = self.topics.get(topic)?;
        let mut route = TopicRouteData::default();
        route.queues.extend(entries.iter().map(|entry| entry.queues.clone()));
        route.brokers.reserve(entries.len());
        for entry in entries {
            let name = &entry.queues.broker_name;
            let Some(group) = self.groups.get(name) else {
                debug_assert!(false, "an entry has outlived its group");
                return None;
            };
            route.brokers.push(group.data(name));
            for member in group.members.values().filter(|member| !member.filter_servers.is_empty()) {
                route.filter_servers.insert(member.address.clone(), member.filter_servers.clone());
            }
            if let Some(mapping) = entry.mapping.as_deref() {
                route.mappings.get_or_insert_default().insert(mapping.broker_name.clone(), mapping.clone());
            }
        }
        Some(route)
    }

    pub fn cluster_info(&self) -> ClusterInfo {
        let mut info = ClusterInfo::default();
        for (name, group) in &self.groups {
            info.brokers.insert(name.clone(), group.data(name));
            for member in group.members.values() {
                info.clusters.entry(member.cluster.clone()).or_default().insert(name.clone());
            }
        }
        info
    }

    /// The topics whose flags are wanted. As in Java, those on the first group stand for all.
    pub fn topics(&self, is_wanted: fn(TopicSysFlags) -> bool) -> impl Iterator<Item = &Text> {
        self.topics
            .iter()
            .filter(move |(_, entries)| {
                entries.first().is_some_and(|entry| is_wanted(entry.queues.sys_flags))
            })
            .map(|(name, _)| name)
    }

    fn holds(&self, group: &str, topic: &str) -> bool {
        self.groups.get(group).is_some_and(|group| group.topics.contains(topic))
    }

    /// The entry of a topic on the group of `queues`, made from them if there is none.
    fn entry_or_insert(&mut self, topic: &Text, queues: &QueueData) -> Option<&mut Entry> {
        // Java accepts a topic without a name, and has no route for it.
        if topic.is_empty() {
            return None;
        }
        let Some(group) = self.groups.get_mut(&queues.broker_name) else {
            debug_assert!(false, "a topic is put on a group that is not there");
            return None;
        };
        // Most topics are on one or two groups, and a vector would start with room for four.
        let entries = self.topics.entry(topic.clone()).or_insert_with(|| Vec::with_capacity(1));
        let at = match position(entries, &queues.broker_name) {
            Ok(at) => at,
            Err(at) => {
                entries.insert(
                    at,
                    Entry { queues: queues.clone(), registered: Settings::of(queues), mapping: None },
                );
                group.topics.insert(topic.clone());
                self.entry_count += 1;
                at
            }
        };
        entries.get_mut(at)
    }

    /// Removes the entry for a topic that has been taken out of its group's `topics`.
    fn remove_entry(&mut self, topic: Text, group: &str) {
        // One search both finds the topic and removes it, which is most of the cost of a broker's leaving.
        let btree_map::Entry::Occupied(mut entries) = self.topics.entry(topic) else {
            return debug_assert!(false, "a group's topic has no entries");
        };
        let Ok(at) = position(entries.get(), group) else {
            return debug_assert!(false, "a group's topic has no entry for it");
        };
        entries.get_mut().remove(at);
        self.entry_count -= 1;
        if entries.get().is_empty() {
            entries.remove();
        }
    }
}

fn entry_mut<'a>(
    topics: &'a mut BTreeMap<Text, Vec<Entry>>,
    topic: &str,
    group: &str,
) -> Option<&'a mut Entry> {
    let entries = topics.get_mut(topic)?;
    let at = position(entries, group).ok()?;
    entries.get_mut(at)
}
