//! What outlives the processes.

use std::collections::BTreeMap;

use rocketmq_wire::address::Address;
use rocketmq_wire::broker::{Metadata, Topics};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::topics::TopicConfig;

use super::{GROUPS, PORT, Role, TOPICS};

pub struct Disks {
    pub groups: [Disk; GROUPS],
    /// The body of each send that has ended, and how many copies of it its outcome allows.
    pub allowed_copies: BTreeMap<Vec<u8>, usize>,
    /// Whether an operator has removed the last of the topics.
    pub is_topic_removed: bool,
}

/// Those of a master and its slave.
pub struct Disk {
    /// The master's tables.
    pub topics: Topics,
    pub metadata: Metadata,
    pub master_log: Log,
    pub slave_log: Log,
    /// Whether the master is at the second of its two addresses.
    pub has_moved: bool,
    /// Until when the master answers sends late, and by how many milliseconds.
    pub slowness: (u64, u64),
}

#[derive(Default)]
pub struct Log {
    pub bytes: Vec<u8>,
    /// What it was before each time that it lost its end.
    pub earlier: Vec<Vec<u8>>,
}

impl Log {
    pub fn cut(&mut self, len: usize) {
        self.earlier.push(self.bytes.clone());
        self.bytes.truncate(len);
    }

    /// Whether it has, or once had, a message with this body at this offset.
    pub fn has_held(&self, offset: usize, body: &[u8]) -> bool {
        self.earlier.iter().chain([&self.bytes]).any(|log| {
            let record = log.get(offset..).and_then(|rest| StoredMessage::read_all(rest).next());
            record.is_some_and(|record| record.is_ok_and(|message| message.body == body))
        })
    }
}

impl Disk {
    /// A topic that only the master's tables have since it last lost a part of its log.
    pub fn mark(&self) -> String {
        format!("loss-{}", self.master_log.earlier.len())
    }

    pub fn master_address(&self, group: usize) -> Address {
        let suffix = if self.has_moved { "-moved" } else { "" };
        format!("{}{suffix}:{PORT}", Role::Master(group).name()).parse().unwrap()
    }

    /// The master keeps only so many of its messages.
    pub fn lose_messages(&mut self, kept: impl FnOnce(usize) -> usize) {
        let mut starts = vec![0];
        while let Some(size) = self.master_log.bytes[starts[starts.len() - 1]..].first_chunk() {
            starts.push(starts[starts.len() - 1] + u32::from_be_bytes(*size) as usize);
        }
        self.master_log.cut(starts[kept(starts.len() - 1)]);
        self.topics.put(UnixMillis(2), TopicConfig::new(self.mark()));
    }
}

impl Disks {
    pub fn new() -> Self {
        let disk = |_| {
            let mut metadata = Metadata::default();
            metadata.consumer_offsets.data_version = Some(Default::default());
            Disk {
                topics: Topics::new(UnixMillis(1), TOPICS[..2].iter().copied().map(TopicConfig::new)),
                metadata,
                master_log: Log::default(),
                slave_log: Log::default(),
                has_moved: false,
                slowness: (0, 0),
            }
        };
        Self { groups: std::array::from_fn(disk), allowed_copies: BTreeMap::new(), is_topic_removed: false }
    }

    /// For the end of a run, since a try that was given up can be stored long after.
    pub fn check_copies(&mut self) {
        for message in self.groups.iter().flat_map(|disk| StoredMessage::read_all(&disk.master_log.bytes)) {
            if let Some(left) = self.allowed_copies.get_mut(&*message.unwrap().body) {
                *left = left.checked_sub(1).expect("a send is stored more often than its outcome owns up to");
            }
        }
    }
}
