use crate::basics::UnixMillis;
use crate::protocol::DataVersion;
use crate::protocol::topics::{TopicConfig, TopicConfigs, TopicQueueMappingDetail, TopicTable};

/// A broker's topics, with a version that moves on every change.
#[doc(alias = "TopicConfigManager")]
#[derive(Clone, Debug, PartialEq)]
pub struct Topics(TopicConfigs);

impl Topics {
    /// A table whose version starts at `wall`, which sets it apart from that of any earlier run.
    pub fn new(wall: UnixMillis, topics: impl IntoIterator<Item = TopicConfig>) -> Self {
        let version = DataVersion::new(wall);
        Self(TopicConfigs {
            data_version: version,
            mapping_version: version,
            topics: topics.into_iter().collect(),
            ..TopicConfigs::default()
        })
    }

    /// Adds or replaces a topic. Says whether that changes anything.
    pub fn put(&mut self, wall: UnixMillis, topic: TopicConfig) -> bool {
        let is_change = self.0.topics.get(&topic.name) != Some(&topic);
        self.0.topics.insert(topic);
        if is_change {
            self.move_version(wall);
        }
        is_change
    }

    /// Makes a topic static, or changes its mapping. Says whether that changes anything.
    pub fn put_mapping(&mut self, wall: UnixMillis, mapping: TopicQueueMappingDetail) -> bool {
        let is_change = self.0.mapping_details.get(&mapping.topic) != Some(&mapping);
        if is_change {
            self.0.mapping_details.insert(mapping.topic.clone(), mapping);
            self.0.mapping_version = self.0.mapping_version.next(wall);
            // Name servers look only at the version of the topics.
            self.move_version(wall);
        }
        is_change
    }

    /// Removes a topic and its mapping. Says whether it was there.
    pub fn remove(&mut self, wall: UnixMillis, name: &str) -> bool {
        let had_mapping = self.0.mapping_details.remove(name).is_some();
        if had_mapping {
            self.0.mapping_version = self.0.mapping_version.next(wall);
        }
        let had_topic = self.0.topics.remove(name).is_some();
        let is_change = had_topic || had_mapping;
        if is_change {
            self.move_version(wall);
        }
        is_change
    }

    /// What name servers and slaves compare, to tell whether they have this table.
    pub fn version(&self) -> DataVersion {
        self.0.data_version
    }

    /// Each topic's settings, by its name.
    pub fn table(&self) -> &TopicTable {
        &self.0.topics
    }

    /// All of it, as it is stored and as a slave gets it.
    pub fn configs(&self) -> &TopicConfigs {
        &self.0
    }

    /// Makes name servers and slaves take the table again.
    pub(super) fn move_version(&mut self, wall: UnixMillis) {
        self.0.data_version = self.0.data_version.next(wall);
    }
}

/// Takes over a stored table, or a master's, with its version as it is.
impl From<TopicConfigs> for Topics {
    fn from(configs: TopicConfigs) -> Self {
        Self(configs)
    }
}
