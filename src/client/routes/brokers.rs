use alloc::vec::Vec;

use crate::address::Address;
use crate::machine::Table;
use crate::protocol::BrokerId;
use crate::protocol::routes::BrokerData;
use crate::text::Text;

/// The addresses of the brokers that cached routes name. For each name, the latest answer counts.
#[doc(alias = "brokerAddrTable")]
#[derive(Debug, Default)]
pub struct Brokers {
    groups: Table<Text, Group>,
    /// How many members have each address, and how many of those are masters.
    addresses: Table<Address, (usize, usize)>,
}

#[derive(Debug, Default)]
struct Group {
    /// Sorted by id.
    members: Vec<(BrokerId, Address)>,
    /// How many routes name it.
    routes: usize,
}

impl Brokers {
    /// The address of one member of a group.
    pub fn member(&self, broker_name: &str, id: BrokerId) -> Option<&Address> {
        let members = &self.groups.get(broker_name)?.members;
        members.binary_search_by_key(&id, |(id, _)| *id).ok().map(|at| &members[at].1)
    }

    /// The address of a group's master.
    pub fn master(&self, broker_name: &str) -> Option<&Address> {
        self.member(broker_name, BrokerId::MASTER)
    }

    /// The master, or without one the slave with the lowest id. Either can serve reads.
    pub fn reader(&self, broker_name: &str) -> Option<&Address> {
        self.master(broker_name).or_else(|| Some(&self.groups.get(broker_name)?.members.first()?.1))
    }

    /// Every member of every group.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, BrokerId, &Address)> {
        self.groups
            .iter()
            .flat_map(|(name, group)| group.members.iter().map(move |(id, address)| (name, *id, address)))
    }

    /// Whether the broker at an address is a master, or `None` if there is none there.
    pub fn is_master(&self, address: &Address) -> Option<bool> {
        self.addresses.get(address).map(|(_, masters)| *masters > 0)
    }

    /// Takes note that a topic's route has gone from `old` to `new`. Gives the addresses whose entry has changed.
    pub(super) fn replace(&mut self, old: &[BrokerData], new: &[BrokerData]) -> Vec<Address> {
        let mut before = Table::default();
        for data in new {
            self.groups.get_or_default(data.broker_name.clone()).routes += 1;
            // A member that has registered something that is no address cannot be reached.
            let members = data.addresses.iter().filter_map(|(id, text)| Some((*id, text.parse().ok()?)));
            self.set_members(&data.broker_name, members.collect(), &mut before);
        }
        for BrokerData { broker_name, .. } in old {
            let Some(group) = self.groups.get_mut(broker_name) else { continue };
            group.routes -= 1;
            if group.routes == 0 {
                self.set_members(broker_name, Vec::new(), &mut before);
                self.groups.remove(broker_name);
            }
        }
        before.keys_where(|address, was| self.is_master(address) != *was)
    }

    fn set_members(
        &mut self,
        name: &str,
        new: Vec<(BrokerId, Address)>,
        before: &mut Table<Address, Option<bool>>,
    ) {
        let Some(group) = self.groups.get_mut(name).filter(|group| group.members != new) else { return };
        let old = core::mem::replace(&mut group.members, new.clone());
        for (step, (id, address)) in
            new.into_iter().map(|member| (1, member)).chain(old.into_iter().map(|member| (-1, member)))
        {
            before.get_or_insert(address.clone(), || self.is_master(&address));
            let (members, masters) = self.addresses.get_or_default(address.clone());
            *members = members.saturating_add_signed(step);
            *masters = masters.saturating_add_signed(if id == BrokerId::MASTER { step } else { 0 });
            if *members == 0 {
                self.addresses.remove(&address);
            }
        }
    }
}
