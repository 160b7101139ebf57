//! What must hold at every moment, and once the faults have ended.

use std::collections::BTreeSet;

use rocketmq_wire::controlled::{Role, SavedId};
use rocketmq_wire::protocol::BrokerId;

use super::host::{FIRST_BROKER, NAME_SERVER, Process, address};
use super::{GROUP, World};

impl World {
    pub fn id_on_disk(&self, host: usize) -> Option<BrokerId> {
        let saved: SavedId = self.hosts[host].disk.id.as_ref()?.parse().unwrap();
        saved.check_code.is_none().then_some(saved.id)
    }

    /// Replicas never differ below their confirm offsets, which so spell out one log that only grows.
    pub fn check_confirmed(&mut self, host: usize) {
        let Some(broker) = self.hosts[host].broker() else { return };
        let confirmed = &self.hosts[host].disk.log[..broker.confirm_offset() as usize];
        let shared = confirmed.len().min(self.confirmed.len());
        assert!(confirmed[..shared] == self.confirmed[..shared], "host {host} has confirmed other bytes");
        self.confirmed.extend(&confirmed[shared..]);
    }

    /// Whoever can be elected has all that was ever confirmed, and so all that was acknowledged.
    pub fn check_set(&self) {
        let set = self.controller().sync_state_set(GROUP);
        for host in FIRST_BROKER..self.hosts.len() {
            if self.id_on_disk(host).is_some_and(|id| set.contains(&id)) {
                assert_ne!(Some(host), self.learner, "the learner is in the set");
                assert!(
                    self.hosts[host].disk.log.starts_with(&self.confirmed),
                    "host {host} is in the set, and lacks a write"
                );
            }
        }
    }

    pub fn check_healed(&self) {
        let brokers = FIRST_BROKER..self.hosts.len();
        let masters = Vec::from_iter(
            brokers.clone().filter(|&it| self.hosts[it].broker().unwrap().role() == Role::Master),
        );
        let [master] = masters[..] else { panic!("the masters are {masters:?}") };
        assert_eq!(self.controller().master(GROUP), self.id_on_disk(master));
        let voters = brokers.clone().filter(|&host| Some(host) != self.learner);
        assert_eq!(
            self.controller().sync_state_set(GROUP),
            BTreeSet::from_iter(voters.map(|it| self.id_on_disk(it).unwrap()))
        );

        for host in brokers {
            let broker = self.hosts[host].broker().unwrap();
            assert!(self.hosts[host].disk.log == self.confirmed, "host {host} has another log");
            assert_eq!(broker.confirm_offset(), self.confirmed.len() as u64);
            assert_eq!(broker.epochs(), self.hosts[master].broker().unwrap().epochs());
            assert!(broker.topics().table().get("last").is_some(), "host {host} lacks the newest topic");
            assert!(self.hosts[host].waits.is_empty(), "a wait never ends");
        }
        assert_eq!(self.acknowledged, self.confirmed.len(), "the last write is not acknowledged");
        let Some(Process::NameServer(server)) = &self.hosts[NAME_SERVER].process else { unreachable!() };
        let route = server.registry().route("last").expect("the topic has no route");
        assert_eq!(route.brokers[0].addresses[&BrokerId::MASTER], *address(master).to_string());
    }
}
