//! The addresses of the brokers that routes name.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::mem;
use core::ops::Bound;

use crate::address::{Address, AddressError};
use crate::basics::Text;
use crate::machine::{Refused, Time};
use crate::protocol::BrokerId;
use crate::protocol::routes::BrokerData;

/// The addresses of the brokers that cached routes name. For each name, the latest answer counts.
#[doc(alias = "brokerAddrTable")]
#[derive(Debug, Default)]
pub struct Brokers {
    groups: BTreeMap<Text, Group>,
    /// Every address of a member of a group.
    addresses: BTreeMap<Address, Uses>,
}

/// A master and its slaves.
#[derive(Debug, Default)]
struct Group {
    /// A member may have registered something that is no address.
    members: BTreeMap<BrokerId, Result<Address, AddressError>>,
    /// The topics whose routes name it. The group goes with the last.
    topics: BTreeSet<Text>,
    /// The topic that was last looked up for the group's sake, and when the next may be.
    last_doubt: Option<(Text, Time)>,
}

/// How many members have one address, as all have behind a proxy.
#[derive(Debug, Default)]
struct Uses {
    members: usize,
    masters: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Unknown,
    Slave,
    Master,
}

/// For each address that a change has touched, what it was before.
type Before = BTreeMap<Address, Standing>;

impl Brokers {
    /// The address of one member of a group.
    pub fn member(&self, broker_name: &str, id: BrokerId) -> Option<&Address> {
        self.groups.get(broker_name)?.members.get(&id)?.as_ref().ok()
    }

    /// The address of a group's master.
    pub fn master(&self, broker_name: &str) -> Option<&Address> {
        self.member(broker_name, BrokerId::MASTER)
    }

    /// The master, or without one the slave with the lowest id. Either can serve reads.
    pub fn reader(&self, broker_name: &str) -> Option<&Address> {
        self.master(broker_name).or_else(|| self.groups.get(broker_name)?.members.values().flatten().next())
    }

    /// Every member of every group.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, BrokerId, &Address)> {
        self.groups.iter().flat_map(|(name, group)| {
            group.members.iter().filter_map(move |(id, address)| Some((name, *id, address.as_ref().ok()?)))
        })
    }

    /// Whether the broker at an address is a master, or `None` if there is none there.
    pub fn is_master(&self, address: &Address) -> Option<bool> {
        self.addresses.get(address).map(|uses| uses.masters > 0)
    }

    /// Whether several brokers have this address, as behind a proxy.
    pub(crate) fn is_shared(&self, address: &Address) -> bool {
        self.addresses.get(address).is_some_and(|uses| uses.members > 1)
    }

    /// The address of one member, or without an id the [`reader`](Self::reader)'s.
    pub(crate) fn find(&self, broker_name: &str, id: Option<BrokerId>) -> Result<&Address, Refused> {
        let address = match id {
            Some(id) => self.member(broker_name, id),
            None => self.reader(broker_name),
        };
        address.ok_or_else(|| match self.bad_address(broker_name, id) {
            Some(error) => Refused::BadAddress { name: broker_name.into(), error: error.clone() },
            None => Refused::UnknownBroker { name: broker_name.into() },
        })
    }

    /// What is wrong with the address of this member, or without an id, of any member.
    fn bad_address(&self, broker_name: &str, id: Option<BrokerId>) -> Option<&AddressError> {
        let members = &self.groups.get(broker_name)?.members;
        match id {
            Some(id) => members.get(&id)?.as_ref().err(),
            None => members.values().find_map(|address| address.as_ref().err()),
        }
    }

    /// A topic whose route would bring news of this group, unless one has been given too lately.
    ///
    /// The topics take turns, since the one that was given last may have been deleted.
    pub(super) fn topic_to_ask(
        &mut self,
        broker_name: &str,
        now: Time,
        not_again_before: Time,
    ) -> Option<Text> {
        let group = self.groups.get_mut(broker_name)?;
        let next = match &group.last_doubt {
            Some((_, not_before)) if now < *not_before => return None,
            Some((last, _)) => {
                group.topics.range::<Text, _>((Bound::Excluded(last), Bound::Unbounded)).next()
            }
            None => None,
        };
        let topic = next.or(group.topics.first())?.clone();
        group.last_doubt = Some((topic.clone(), not_again_before));
        Some(topic)
    }

    /// A topic's route has gone from `old` to `new`. Gives the addresses whose entry has changed.
    pub(super) fn replace(&mut self, topic: &Text, old: &[BrokerData], new: &[BrokerData]) -> Vec<Address> {
        let mut before = Before::new();
        for data in old {
            if let Some(group) = self.groups.get_mut(&data.broker_name) {
                group.topics.remove(topic);
            }
        }
        for data in new {
            self.groups.entry(data.broker_name.clone()).or_default().topics.insert(topic.clone());
            let mut members = BTreeMap::new();
            for (id, text) in &data.addresses {
                members.insert(*id, text.parse());
            }
            self.set_members(&data.broker_name, members, &mut before);
        }
        for data in old {
            if self.groups.get(&data.broker_name).is_some_and(|group| group.topics.is_empty()) {
                self.set_members(&data.broker_name, BTreeMap::new(), &mut before);
                self.groups.remove(&data.broker_name);
            }
        }
        before.retain(|address, was| self.standing(address) != *was);
        before.into_keys().collect()
    }

    fn standing(&self, address: &Address) -> Standing {
        match self.addresses.get(address) {
            None => Standing::Unknown,
            Some(Uses { masters: 0, .. }) => Standing::Slave,
            Some(_) => Standing::Master,
        }
    }

    fn set_members(
        &mut self,
        name: &str,
        new: BTreeMap<BrokerId, Result<Address, AddressError>>,
        before: &mut Before,
    ) {
        let Some(group) = self.groups.get_mut(name).filter(|group| group.members != new) else { return };
        let old = mem::replace(&mut group.members, new.clone());
        for (id, address) in new {
            self.count(id, address, 1, before);
        }
        for (id, address) in old {
            self.count(id, address, -1, before);
        }
    }

    /// Adds a member to the uses of its address, or with a `step` of -1 takes it away.
    fn count(
        &mut self,
        id: BrokerId,
        address: Result<Address, AddressError>,
        step: isize,
        before: &mut Before,
    ) {
        let Ok(address) = address else { return };
        before.entry(address.clone()).or_insert_with(|| self.standing(&address));
        let uses = self.addresses.entry(address.clone()).or_default();
        uses.members = uses.members.saturating_add_signed(step);
        if id == BrokerId::MASTER {
            uses.masters = uses.masters.saturating_add_signed(step);
        }
        if uses.members == 0 {
            self.addresses.remove(&address);
        }
    }
}
