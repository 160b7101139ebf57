//! The bodies of a registration, each encoded once.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use bytes::Bytes;

use super::config::Config;
use crate::basics::Text;
use crate::broker::topics::Topics;
use crate::json;
use crate::message::checksum;
use crate::protocol::registration::RegisterBrokerBody;
use crate::protocol::routes::TopicQueueMappingInfo;
use crate::protocol::topics::{TopicConfig, TopicConfigs};
use crate::protocol::{DataVersion, Perm};

/// One request's body.
#[derive(Clone)]
pub(super) struct Part {
    pub bytes: Bytes,
    pub checksum: i32,
    pub compressed: bool,
}

impl core::fmt::Debug for Part {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{} bytes", self.bytes.len())
    }
}

/// What has been encoded of the table as it is now. Any change of the [`Source`] must replace it with an empty one.
#[derive(Debug, Default)]
pub(super) struct Bodies {
    /// Empty until it is first needed.
    full: Vec<Part>,
    /// The latest, which the other servers mostly want too.
    increment: Option<Increment>,
}

/// A body with only some topics.
#[derive(Debug)]
struct Increment {
    names: BTreeSet<Text>,
    part: Part,
}

/// All that a body depends on.
pub(super) struct Source<'a> {
    pub config: &'a Config,
    pub topics: &'a Topics,
    /// What the broker as a whole allows.
    pub perm: Perm,
}

impl Bodies {
    /// The whole table, in as many parts as it needs.
    pub fn full(&mut self, source: &Source<'_>) -> Vec<Part> {
        if self.full.is_empty() {
            let all = Vec::from_iter(source.topics.table().iter().map(|(_, topic)| topic));
            self.full = source.split(&all);
        }
        self.full.clone()
    }

    /// These topics alone, if they fit one body.
    pub fn increment(&mut self, source: &Source<'_>, names: BTreeSet<Text>) -> Option<Part> {
        let increment = match self.increment.take() {
            Some(cached) if cached.names == names => cached,
            _ => {
                let topics = Vec::from_iter(names.iter().filter_map(|name| source.topics.table().get(name)));
                Increment { part: source.encode(&topics, 1), names }
            }
        };
        let part = increment.part.clone();
        self.increment = Some(increment);
        (part.bytes.len() <= source.config.max_body_len).then_some(part)
    }
}

impl Source<'_> {
    /// Tries ever fewer topics a part, until each part fits a body. There is at least one.
    fn split(&self, all: &[&TopicConfig]) -> Vec<Part> {
        let mut per_part = all.len().max(1);
        loop {
            let mut groups = Vec::from_iter(all.chunks(per_part));
            // From 5.0, a name server takes one topic for an increment, and refuses it from a broker that is new.
            if groups.first().is_none_or(|first| first.len() == 1) {
                groups.insert(0, &[]);
            }
            let mut parts = Vec::with_capacity(groups.len());
            for (index, topics) in groups.iter().enumerate() {
                let parts_to_come = groups.len() - 1 - index;
                parts.push(self.encode(topics, -(parts_to_come as i64)));
            }
            let longest = parts.iter().map(|part| part.bytes.len()).max().unwrap_or(0);
            // One topic that is too large is left for the transport to refuse, with its size and the limit.
            if longest <= self.config.max_body_len || per_part == 1 {
                return parts;
            }
            per_part = (per_part / (longest / self.config.max_body_len + 1)).max(1);
        }
    }

    /// A name server skips a body whose version it has, and stores the version of any other. So each part or
    /// increment shifts the timestamp, and only the end of the whole table does not: who has that has everything.
    fn encode(&self, topics: &[&TopicConfig], shift: i64) -> Part {
        let mut data_version: DataVersion = self.topics.version();
        data_version.timestamp.0 = data_version.timestamp.0.wrapping_add(shift);
        let mask = if self.perm.contains(Perm::READ_WRITE) { Perm(!0) } else { self.perm };
        let details =
            topics.iter().filter_map(|topic| self.topics.configs().mapping_details.get(&topic.name));
        let body = RegisterBrokerBody::new(TopicConfigs {
            data_version,
            topics: topics
                .iter()
                .map(|&topic| TopicConfig { perm: topic.perm & mask, ..topic.clone() })
                .collect(),
            mappings: details
                .map(|detail| (detail.topic.clone(), TopicQueueMappingInfo::from(detail)))
                .collect(),
            ..TopicConfigs::default()
        });
        // What the compressed form cannot hold goes in the plain one, and writing that cannot fail.
        let packed = self.config.compressed.and_then(|version| body.to_compressed(version).ok());
        let compressed = packed.is_some();
        let bytes = packed.unwrap_or_else(|| json::to_vec(&body).unwrap_or_default());
        Part { checksum: checksum(&bytes), bytes: bytes.into(), compressed }
    }
}
