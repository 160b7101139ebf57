//! A broker's registration, and what can be told from it before anything is changed.

use alloc::vec::Vec;
use core::time::Duration;

use super::directory::Group;
use crate::basics::Text;
use crate::machine::{ConnId, Refused};
use crate::protocol::registration::{RegisterBrokerBody, RegisterBrokerHeader};
use crate::protocol::topics::TopicConfigs;
use crate::protocol::{BrokerId, Perm};
use crate::route::MAX_NAME_LEN;

/// How many filter servers one broker may name.
const MAX_FILTER_SERVERS: usize = 100;

/// How a broker's heartbeats name it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BrokerKey {
    pub cluster: Text,
    pub address: Text,
}

impl BrokerKey {
    pub fn new(cluster: impl Into<Text>, address: impl Into<Text>) -> Self {
        Self { cluster: cluster.into(), address: address.into() }
    }
}

/// What a broker says of itself in one `RegisterBroker`.
pub(super) struct Registration {
    /// The connection that it came on.
    pub conn: ConnId,
    pub key: BrokerKey,
    /// The name that a master shares with its slaves: Java's `brokerName`.
    pub group_name: Text,
    pub id: BrokerId,
    pub ha_address: Text,
    pub zone: Option<Text>,
    /// The silence after which it asks to be forgotten.
    pub expiry: Option<Duration>,
    pub acting_master: ActingMaster,
    pub filter_servers: Vec<Text>,
    pub configs: TopicConfigs,
}

/// Whether a broker wants a slave to be shown in place of a missing master.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ActingMaster {
    /// It is too old to say.
    Unsupported,
    Disabled,
    Enabled,
}

impl Registration {
    pub fn new(
        conn: ConnId,
        header: &RegisterBrokerHeader<'_>,
        zone: Option<Text>,
        body: RegisterBrokerBody,
    ) -> Self {
        Self {
            conn,
            key: BrokerKey::new(&header.cluster, &header.address),
            group_name: Text::from(&header.broker_name),
            id: header.broker_id,
            ha_address: Text::from(&header.ha_address),
            zone,
            expiry: header.expiry_millis.map(|millis| Duration::from_millis(millis.max(0) as u64)),
            acting_master: match header.enable_acting_master {
                None => ActingMaster::Unsupported,
                Some(false) => ActingMaster::Disabled,
                Some(true) => ActingMaster::Enabled,
            },
            filter_servers: body.filter_servers,
            configs: body.configs,
        }
    }

    pub fn topic_names(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.configs.topics.iter().map(|(_, topic)| &topic.name)
    }

    /// Refuses too long a name, or too many filter servers. `at_cap` wants room for one more, so each count is less one.
    pub fn check_sizes(&self) -> Result<(), Refused> {
        let own = [&self.group_name, &self.key.cluster, &self.key.address, &self.ha_address];
        for name in own.into_iter().chain(&self.zone).chain(&self.filter_servers).chain(self.topic_names()) {
            check_name(name)?;
        }
        Refused::at_cap(self.filter_servers.len().saturating_sub(1), MAX_FILTER_SERVERS, "on filter servers")
    }

    /// The permissions that its topics may have in routes, or `None` if its topics do not count.
    ///
    /// A group's topics are its master's. Without one they are its lowest slave's, unless that is too old.
    pub fn topic_mask(&self, group: Option<&Group>) -> Option<Perm> {
        const ALL: Perm = Perm(!0);
        if self.id == BrokerId::MASTER {
            return Some(ALL);
        }
        let mut members = group.into_iter().flat_map(|group| group.members.iter());
        if members.any(|(id, member)| id < self.id && member.address != self.key.address) {
            return None;
        }
        match self.acting_master {
            ActingMaster::Unsupported => None,
            ActingMaster::Disabled => Some(ALL),
            ActingMaster::Enabled => Some(ALL.without(Perm::WRITE)),
        }
    }
}

/// Compression lets a few bytes of a registration stand for names that would be kept at any size.
pub(super) fn check_name(name: &Text) -> Result<(), Refused> {
    Refused::at_cap(name.len().saturating_sub(1), MAX_NAME_LEN, "MAX_NAME_LEN")
}
