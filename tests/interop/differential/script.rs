//! An endless, seeded sequence of steps.

use std::collections::BTreeMap;

use fastrand::Rng;
use rocketmq_wire::code::Version;
use rocketmq_wire::frame::Frame;

use super::requests::{
    Crc, GROUPS, Registration, TOPICS, Topic, addresses_of, naming, query_version, request, request_with,
};

/// Brokers mostly keep to a connection of their own, which is named by their address.
pub type Line = &'static str;

#[derive(Debug)]
pub enum Step {
    Register(Line, Registration),
    Unregister {
        group: &'static str,
        address: &'static str,
    },
    Close(Line),
    /// Request 217, for these groups in this order.
    PutTopic {
        topic: &'static str,
        groups: Vec<&'static str>,
        perm: u8,
    },
    Administer(Frame),
    LookUp(Frame),
}

pub struct Script {
    rng: Rng,
    /// The number of the latest change. Each seed has a range of its own, since Java never forgets a mapping.
    revision: u64,
    /// What the next registration of each group's master would be.
    groups: BTreeMap<&'static str, Registration>,
}

impl Iterator for Script {
    type Item = Step;

    fn next(&mut self) -> Option<Step> {
        let group = self.pick(&GROUPS);
        let member = self.rng.usize(..3);
        let address = addresses_of(group)[member];
        Some(match self.rng.u8(..100) {
            0..40 => {
                let line = if self.one_in(6) { addresses_of("a")[0] } else { address };
                Step::Register(line, self.registration(group, member))
            }
            40..45 => Step::Unregister { group, address },
            45..50 => Step::Close(address),
            50..53 => {
                let groups = (0..self.rng.u8(..4)).map(|_| self.pick(&["a", "b", "c", "unknown"])).collect();
                Step::PutTopic { topic: self.pick(&TOPICS), groups, perm: self.pick(&[4, 6]) }
            }
            53..68 => Step::Administer(self.admin_call(group)),
            68..85 => Step::LookUp(self.route_lookup()),
            _ => Step::LookUp(self.other_lookup(group, address)),
        })
    }
}

impl Script {
    pub fn new(seed: u64) -> Self {
        let mut script = Self { rng: Rng::with_seed(seed), revision: seed * 10_000, groups: BTreeMap::new() };
        for (n, group) in (seed..).zip(GROUPS) {
            // The seeds go through old and new brokers, with plain and with compressed bodies.
            let is_old = n % 4 == 1 || n % 8 == 3;
            let compressed = n % 4 >= 2;
            let master = Registration {
                release: if is_old { Version::V4_9_7 } else { Version::V5_5_0 },
                acting_master: (!is_old).then(|| !script.one_in(4)),
                zone: script.pick(&[None, Some("north"), Some("North"), Some("south")]),
                topics: TOPICS.map(|name| script.topic(name)).into(),
                compressed,
                ..Registration::new(group, addresses_of(group)[0], 0)
            };
            script.groups.insert(group, master);
        }
        script
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, n: u8) -> bool {
        self.rng.u8(..n) == 0
    }

    fn topic(&mut self, name: &'static str) -> Topic {
        self.revision += 1;
        Topic { name, revision: self.revision, perm: self.pick(&[6, 6, 7, 4, 2]), flags: self.rng.u8(..4) }
    }

    /// Changes one of a group's topics, and gives it.
    fn change(&mut self, group: &str) -> Topic {
        let at = self.rng.usize(..TOPICS.len());
        let topic = self.topic(TOPICS[at]);
        let master = self.groups.get_mut(group).unwrap();
        (master.topics[at], master.counter) = (topic, topic.revision);
        topic
    }

    fn registration(&mut self, group: &'static str, member: usize) -> Registration {
        let changed = self.one_in(4).then(|| self.change(group));
        let mut registration = Registration {
            address: addresses_of(group)[member],
            id: if self.one_in(5) { self.rng.u8(..3) } else { member as u8 },
            state_version: self.pick(&[1, 1, 1, 1, 0, 2]),
            filter_servers: self.pick(&[&[][..], &[], &["127.0.0.1:1"], &["127.0.0.1:2", "127.0.0.1:3"]]),
            crc: if self.one_in(15) { Crc::Wrong } else { self.pick(&[Crc::Right, Crc::Right, Crc::Absent]) },
            ..self.groups[group].clone()
        };
        if let Some(topic) = changed.filter(|_| self.rng.bool()) {
            registration.topics = vec![topic];
        } else if self.one_in(8) {
            registration.topics.truncate(self.rng.usize(..TOPICS.len()));
        }
        if self.one_in(10) {
            registration.zone = self.pick(&[None, Some("south")]);
            registration.acting_master = self.pick(&[None, Some(false), Some(true)]);
        }
        registration
    }

    fn admin_call(&mut self, group: &str) -> Frame {
        let topic = self.pick(&TOPICS);
        let cluster = self.pick(&["east", "west", "unknown", ""]);
        let namespace = ("namespace", self.pick(&["ORDER_TOPIC_CONFIG", "ORDER_TOPIC_CONFIG", "other"]));
        let value = self.pick(&["a:2;b:1", "c:4", "\"é\\ 机\n", ""]);
        match self.rng.u8(..10) {
            0 | 1 => request(205, &[("brokerName", group)]),
            2 => request(327, &[("brokerName", group)]),
            3 => request(216, &[("topic", topic)]),
            4 => request(216, &[("topic", topic), ("clusterName", cluster)]),
            5 | 6 => request(100, &[namespace, ("key", topic), ("value", value)]),
            7 => request(101, &[namespace, ("key", topic)]),
            8 => request(102, &[namespace, ("key", topic)]),
            _ => request(219, &[namespace]),
        }
    }

    fn route_lookup(&mut self) -> Frame {
        let mut fields = vec![("topic", if self.one_in(10) { "unknown" } else { self.pick(&TOPICS) })];
        if self.one_in(3) {
            fields.push(("acceptStandardJsonOnly", self.pick(&["true", "false"])));
        }
        if self.rng.bool() {
            fields.push(("__ZONE_MODE", self.pick(&["true", "true", "TRUE", "false"])));
            fields.push(("__ZONE_NAME", self.pick(&["north", "SOUTH", "nowhere", " "])));
        }
        request_with(105, Version(self.pick(&[0, 317, 400, 401, 513])), &fields, &[])
    }

    fn other_lookup(&mut self, group: &str, address: &str) -> Frame {
        match self.rng.u8(..10) {
            0 | 1 => request(224, &[("cluster", self.pick(&["east", "west", "unknown"]))]),
            2 => query_version(group, address, &self.groups[group].data_version()),
            3 => request(self.pick(&[901, 904]), &naming(group, address, "0")),
            4 => request(self.pick(&[901, 904, 205, 327]), &naming("unknown", "127.0.0.1:1", "0")),
            // Codes that no name server knows.
            5 => request(self.pick(&[9999, 10, 1005]), &[]),
            _ => request(self.pick(&[304, 311, 312, 313]), &[]),
        }
    }
}
