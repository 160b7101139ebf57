//! A topic's settings, and the table of them.

use core::fmt;
use core::hash::BuildHasher;

use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::frame::{FieldWriter, Value};
use crate::json::JavaEnum;
use crate::protocol::prelude::*;
use crate::protocol::table::Field;
use crate::protocol::table::in_place::Placed;
use crate::protocol::table::members::Hot;

bodies! {
    /// A topic's settings on one broker.
    #[derive(Eq)]
    TopicConfig [hot], new(name: Text) {
        /// Further settings, such as `message.type`. From 5.0.
        attributes: BTreeMap<Text, Text> = "attributes" each(Values);
        /// Whether it is an ordered topic.
        ordered: bool = "order";
        /// What may be done with it.
        perm: Perm = "perm" or(Perm::READ_WRITE);
        /// How many queues consumers read.
        read_queues: i32 = "readQueueNums" or(16);
        /// How many tags a message has.
        filter_type: TopicFilterType = "topicFilterType";
        /// What producers and consumers call the topic. Brokers keep the settings under it.
        name: Text = "topicName";
        /// Its unit flags.
        sys_flags: TopicSysFlags = "topicSysFlag";
        /// How many queues producers write.
        write_queues: i32 = "writeQueueNums" or(16);
    }
}

/// How many tags a topic's messages have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TopicFilterType {
    /// One. In a body, a name that is not known reads as this.
    #[default]
    SingleTag,
    /// Several. No release filters by them.
    MultiTag,
}

impl TopicFilterType {
    /// The name on the wire.
    #[inline]
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The type of this name, if there is one.
    #[inline]
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::SingleTag, Self::MultiTag].into_iter().find(|known| known.name() == name)
    }
}

impl JavaEnum for TopicFilterType {
    const NAMES: &'static [&'static str] = &["SINGLE_TAG", "MULTI_TAG"];

    #[inline]
    fn from_ordinal(ordinal: usize) -> Option<Self> {
        [Self::SingleTag, Self::MultiTag].get(ordinal).copied()
    }

    #[inline]
    fn unknown(_: &str) -> Self {
        Self::default()
    }
}

impl<'a> Field<'a> for TopicFilterType {
    type Owned = Self;
    const EXPECTED: &'static str = "SINGLE_TAG or MULTI_TAG";

    fn read(value: Value<'a>) -> Option<Self> {
        Self::from_name(&value.text())
    }

    fn write(&self, key: &str, out: &mut impl FieldWriter) {
        out.text(key, self.name());
    }

    fn into_owned(self) -> Self {
        self
    }
}

impl Serialize for TopicFilterType {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for TopicFilterType {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        JavaEnum::read(deserializer)
    }
}

/// Topics by name. The order is fixed by the changes made, and plays no part in equality.
///
/// Brokers have tens of thousands, which a `BTreeMap` takes four times as long to read. Looking one up is
/// logarithmic even if a peer chooses the names; adding one moves a part of an index, so `collect` many at once.
#[derive(Clone, Default)]
pub struct TopicTable {
    entries: Vec<Entry>,
    /// One slot for each entry: the hash of its key in the high half, and its position in the low half, so that
    /// `0x9E37_79B9_0000_0002` is `entries[2]`. Sorted by hash, then by key. No key is there twice.
    index: Vec<u64>,
}

#[derive(Clone, Default)]
struct Entry {
    config: TopicConfig,
    /// The key on the wire, in the rare case that it is not the topic's name.
    other_key: Option<alloc::boxed::Box<Text>>,
}

impl Entry {
    #[inline]
    fn key(&self) -> &Text {
        self.other_key.as_deref().unwrap_or(&self.config.name)
    }
}

/// The high half of a slot.
fn hash(key: &str) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(key) << 32
}

/// The low half of a slot.
fn position(slot: u64) -> usize {
    slot as u32 as usize
}

impl TopicTable {
    /// The memory that a topic takes, without its attributes and a long name.
    pub(crate) const ENTRY_SIZE: usize = size_of::<Entry>() + size_of::<u64>();

    /// How many topics there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The settings of a topic.
    pub fn get(&self, name: &str) -> Option<&TopicConfig> {
        self.search(name).ok().map(|at| &self.entries[position(self.index[at])].config)
    }

    /// Adds a topic under its name, or replaces it and gives the old settings.
    pub fn insert(&mut self, config: TopicConfig) -> Option<TopicConfig> {
        let entry = Entry { config, other_key: None };
        match self.search(entry.key()) {
            Ok(at) => Some(core::mem::replace(&mut self.entries[position(self.index[at])], entry).config),
            Err(at) => {
                self.index.insert(at, hash(entry.key()) | self.entries.len() as u64);
                self.entries.push(entry);
                None
            }
        }
    }

    /// Removes a topic.
    pub fn remove(&mut self, name: &str) -> Option<TopicConfig> {
        let at = self.search(name).ok()?;
        // The last entry moves into the gap, so its slot must point there.
        let last = self.search(self.entries.last()?.key()).ok()?;
        let gap = position(self.index[at]);
        self.index[last] = self.index[last] >> 32 << 32 | gap as u64;
        self.index.remove(at);
        Some(self.entries.swap_remove(gap).config)
    }

    /// The names and settings.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Text, &TopicConfig)> + Clone {
        self.entries.iter().map(|entry| (entry.key(), &entry.config))
    }

    /// Where in the index a key is, or else where it belongs.
    fn search(&self, key: &str) -> Result<usize, usize> {
        let hash = hash(key) >> 32;
        let key_of = |slot: u64| self.entries[position(slot)].key().as_str();
        self.index.binary_search_by(|&slot| (slot >> 32).cmp(&hash).then_with(|| key_of(slot).cmp(key)))
    }

    /// Of a repeated key the last counts.
    fn from_entries(mut entries: Vec<Entry>) -> Self {
        let mut index = Vec::from_iter(entries.iter().zip(0..).map(|(entry, at)| hash(entry.key()) | at));
        index.sort_unstable();
        let key_of = |slot: &u64| entries[position(*slot)].key();
        // The positions of the entries whose key comes again later.
        let mut stale = Vec::new();
        for run in index.chunk_by_mut(|a, b| a >> 32 == b >> 32).filter(|run| run.len() > 1) {
            run.sort_by_key(key_of);
            for pair in run.windows(2) {
                if key_of(&pair[0]) == key_of(&pair[1]) {
                    stale.push(position(pair[0]) as u64);
                }
            }
        }
        if stale.is_empty() {
            return Self { entries, index };
        }
        stale.sort_unstable();
        // From the back, so that no removal moves an entry that is still to go.
        for at in stale.into_iter().rev() {
            entries.swap_remove(position(at));
        }
        Self::from_entries(entries)
    }
}

impl FromIterator<TopicConfig> for TopicTable {
    fn from_iter<I: IntoIterator<Item = TopicConfig>>(configs: I) -> Self {
        Self::from_entries(configs.into_iter().map(|config| Entry { config, other_key: None }).collect())
    }
}

impl PartialEq for TopicTable {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(name, config)| other.get(name) == Some(config))
    }
}

impl Eq for TopicTable {}

impl fmt::Debug for TopicTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for TopicTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for TopicTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries).map(Self::from_entries)
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<Entry>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("topics by name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Entry>, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key_seed(Key)? {
            let at = entries.len();
            entries.resize_with(at + 1, Entry::default);
            let Entry { config, other_key } = &mut entries[at];
            map.next_value_seed(ConfigInto(config))?;
            if config.name != *key {
                *other_key = Some(Text::from(&key).into());
            }
        }
        Ok(entries)
    }
}

struct ConfigInto<'a>(&'a mut TopicConfig);

impl<'de> DeserializeSeed<'de> for ConfigInto<'_> {
    type Value = Placed<TopicConfig>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        self.0.fill(deserializer).map(Placed::new)
    }
}

/// Reads a key, which is borrowed if it can be.
struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = Cow<'de, str>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de> Visitor<'de> for Key {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a topic's name")
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(Cow::Owned(key.into()))
    }

    #[inline]
    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(Cow::Borrowed(key))
    }
}
