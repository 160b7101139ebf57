//! Taking each step on both servers, and making up for Java's faults.

use std::collections::{BTreeMap, BTreeSet};

use rocketmq_wire::code::Version;
use rocketmq_wire::frame::Frame;
use serde_json::{Value, json};

use super::answer::Answer;
use super::requests::{
    Crc, GROUPS, Registration, TOPICS, Topic, addresses_of, cluster_of, query_version, request, request_with,
    route, unregister,
};
use super::script::{Line, Step};
use super::side::Side;

/// Each is a row of the name server in `docs/differences.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    RefusalLeavesChanges,
    ReplacedBrokerLingers,
    KnownVersionHidesChanges,
    CloseRemovesTooFew,
    MappingOutlivesItsTopic,
    ZoneFilterUnquotesKeys,
}

impl Fault {
    pub const ALL: [Self; 6] = [
        Self::RefusalLeavesChanges,
        Self::ReplacedBrokerLingers,
        Self::KnownVersionHidesChanges,
        Self::CloseRemovesTooFew,
        Self::MappingOutlivesItsTopic,
        Self::ZoneFilterUnquotesKeys,
    ];
}

pub struct Pair {
    pub ours: Side,
    pub java: Side,
    /// Those that Java has shown.
    pub faults: BTreeSet<Fault>,
    /// Our answers to the last [`survey`].
    state: Vec<Answer>,
    /// The connection that each group and address last registered over.
    lines: BTreeMap<(&'static str, &'static str), Line>,
    /// The last mapping of each topic and group.
    mappings: BTreeMap<(String, &'static str), Mapping>,
}

struct Mapping {
    epoch: u64,
    /// Whether the topic has left the group since.
    is_orphan: bool,
}

/// Requests whose answers show all that a server knows of brokers.
fn survey() -> impl Iterator<Item = Frame> {
    let version = Registration::new("", "", 0).data_version();
    let brokers = GROUPS.into_iter().flat_map(|group| addresses_of(group).map(|address| (group, address)));
    let versions = brokers.map(move |(group, address)| query_version(group, address, &version));
    [request(106, &[]), request(206, &[])].into_iter().chain(TOPICS.map(route)).chain(versions)
}

impl Pair {
    pub fn new(ours: Side, java: Side) -> Self {
        let (faults, state, lines, mappings) = Default::default();
        let mut pair = Self { ours, java, faults, state, lines, mappings };
        pair.compare_states();
        pair
    }

    pub fn take(&mut self, step: &Step) {
        match step {
            Step::Register(line, registration) => self.register(line, registration),
            Step::Unregister { group, address } => self.unregister(group, address),
            Step::Close(line) => self.close(line),
            Step::PutTopic { topic, groups, perm } => self.put_topic(topic, groups, *perm),
            Step::Administer(request) => _ = self.compare(request),
            Step::LookUp(request) => {
                self.compare(request);
                return;
            }
        }
        self.compare_states();
    }

    /// Removes a group from both.
    pub fn clear(&mut self, group: &str) {
        for address in addresses_of(group) {
            self.compare(&unregister(group, address));
        }
        self.java.settle();
        self.compare_states();
    }

    fn compare_states(&mut self) {
        self.state = survey().map(|request| self.compare(&request)).collect();
    }

    fn compare(&mut self, request: &Frame) -> Answer {
        let (ours, java) = self.ask_both(request);
        assert_eq!(ours, java, "ours (left) and Java's (right) answers to {request:?}");
        ours
    }

    fn ask_both(&mut self, request: &Frame) -> (Answer, Answer) {
        let ours = self.ours.ask(request);
        let mut java = self.java.ask(request);
        if let (105, Some(topic)) = (request.code(), request.field("topic")) {
            let is_true = |key| request.field(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
            let has_zone = request.field("__ZONE_NAME").is_some_and(|zone| !zone.trim().is_empty());
            let is_standard = request.version() >= Version::V4_9_4 || is_true("acceptStandardJsonOnly");
            if !(is_true("__ZONE_MODE") && has_zone) {
                self.note_mappings(&topic, &ours);
            } else if is_standard && java.quote_keys() {
                self.faults.insert(Fault::ZoneFilterUnquotesKeys);
            }
            self.drop_orphans(&topic, &ours, &mut java);
        }
        (ours, java)
    }

    fn note_mappings(&mut self, topic: &str, route: &Answer) {
        for group in GROUPS {
            let key = (topic.to_owned(), group);
            if let Some(epoch) = route.epoch(group) {
                self.mappings.insert(key, Mapping { epoch, is_orphan: false });
            } else if let Some(mapping) = self.mappings.get_mut(&key) {
                mapping.is_orphan |= route.read_queues(group).is_none();
            }
        }
    }

    fn drop_orphans(&mut self, topic: &str, ours: &Answer, java: &mut Answer) {
        for group in GROUPS {
            if let Some(&Mapping { epoch, is_orphan: true }) = self.mappings.get(&(topic.to_owned(), group))
                && (ours.epoch(group), java.epoch(group)) == (None, Some(epoch))
            {
                java.remove_mapping(group);
                self.faults.insert(Fault::MappingOutlivesItsTopic);
            }
        }
    }

    fn register(&mut self, line: Line, registration: &Registration) {
        let &Registration { group, address, id, .. } = registration;
        let holder = self.java.members(group).remove(&id);
        let query = query_version(group, address, &registration.data_version());
        let is_known_version = self.compare(&query).fields["changed"] == "false";

        let request = registration.to_frame();
        let ours = self.ours.ask_over(line, &request);
        let java = self.java.ask_over(line, &request);
        assert_eq!(ours, java, "ours (left) and Java's (right) answers to the registration");
        if registration.crc == Crc::Wrong {
            return;
        }
        if self.java.members(group).get(&id).is_none_or(|member| member != address) {
            return self.expect_no_change(group);
        }
        self.lines.insert((group, address), line);
        if let Some(replaced) = holder.filter(|holder| holder != address) {
            if !self.java.ask(&query_version(group, &replaced, &registration.data_version())).body.is_null() {
                self.faults.insert(Fault::ReplacedBrokerLingers);
            }
            self.make_java_forget_version(group, &replaced);
        }
        if is_known_version {
            self.repeat_what_java_skipped(line, registration);
        }
    }

    /// After a request that has no right to an effect. If Java's state has changed, the group starts afresh.
    fn expect_no_change(&mut self, group: &str) {
        let (ours, java): (Vec<_>, Vec<_>) = survey().map(|request| self.ask_both(&request)).unzip();
        assert_eq!(ours, self.state, "our state has changed");
        if ours != java {
            self.faults.insert(Fault::RefusalLeavesChanges);
            self.clear(group);
        }
    }

    /// Under a name that no group has, an unregistration removes only the record of the address.
    fn make_java_forget_version(&mut self, group: &str, address: &str) {
        let cluster = cluster_of(group);
        let fields =
            [("clusterName", cluster), ("brokerName", "-"), ("brokerAddr", address), ("brokerId", "0")];
        self.java.ask(&request(104, &fields));
        self.java.settle();
    }

    /// Has Java take the topics whose new revision only ours shows.
    fn repeat_what_java_skipped(&mut self, line: Line, registration: &Registration) {
        let group = registration.group;
        let mut skipped = registration.clone();
        skipped.topics.retain(|&Topic { name, revision, .. }| {
            let ours = self.ours.ask(&route(name));
            let java = self.java.ask(&route(name));
            [Answer::read_queues, Answer::epoch]
                .iter()
                .any(|shown| shown(&ours, group) == Some(revision) && shown(&java, group) != Some(revision))
        });
        if !skipped.topics.is_empty() {
            self.faults.insert(Fault::KnownVersionHidesChanges);
            self.make_java_forget_version(group, registration.address);
            self.java.ask_over(line, &skipped.to_frame());
        }
    }

    fn unregister(&mut self, group: &str, address: &str) {
        let is_member = self.java.has(group, address);
        self.compare(&unregister(group, address));
        self.java.settle();
        if !is_member {
            self.expect_no_change(group);
        }
    }

    fn close(&mut self, line: Line) {
        let on_line = self.lines.iter().filter(|(_, over)| **over == line).map(|(broker, _)| *broker);
        let brokers = Vec::from_iter(on_line.filter(|(group, address)| self.java.has(group, address)));
        let left = |side: &mut Side| {
            Vec::from_iter(brokers.iter().copied().filter(|(group, address)| side.has(group, address)))
        };
        self.ours.close(line);
        self.java.close(line);
        self.ours.wait_until("ours to remove all", |side| left(side).is_empty());
        self.java
            .wait_until("Java to remove one", |side| brokers.is_empty() || left(side).len() < brokers.len());
        self.java.settle();
        for (group, address) in left(&mut self.java) {
            self.faults.insert(Fault::CloseRemovesTooFew);
            self.java.ask(&unregister(group, address));
            self.java.settle();
        }
    }

    fn put_topic(&mut self, topic: &str, groups: &[&str], perm: u8) {
        let before = self.compare(&route(topic));
        let entries = groups.iter().map(|group| {
            // The read queues go on showing the revision that a broker has registered.
            let revision = before.read_queues(group).unwrap_or(0);
            json!({"brokerName": group, "readQueueNums": revision, "writeQueueNums": 9, "perm": perm})
        });
        let body = json!({"queueDatas": Value::from_iter(entries)}).to_string();
        self.compare(&request_with(217, Version::V5_5_0, &[("topic", topic)], body.as_bytes()));
    }
}
