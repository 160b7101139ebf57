//! The registration of a broker, and the two forms of its body.
//!
//! The plain form is JSON. The compressed one is zlib around `version | count, topics | filter servers`, and from 5.0.0
//! `count, mappings`. Each count is an `i32`, and each other item has its length in front as one.

use alloc::format;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::basics::lossy;
use crate::code::Version;
use crate::compress::{Compression, MAX_INFLATED_LEN};
use crate::frame::{EncodeError, Frame};
use crate::json::{self, Budget, read_on_budget};
use crate::message::checksum;
use crate::protocol::kv::KvTable;
use crate::protocol::prelude::*;
use crate::protocol::routes::TopicQueueMappingInfo;
use crate::protocol::topics::{TopicConfig, TopicConfigs, TopicFilterType, TopicTable};
use crate::protocol::{Body, ReadError};

/// How many bytes of memory the values of a compressed registration may take, counted as
/// [`json::MAX_MEMORY_PER_BYTE`] says. That is over a million topics, or 160,000 that have an attribute each: more than a
/// frame holds in the plain form.
pub const MAX_COMPRESSED_MEMORY: usize = 128 << 20;

requests! {
    /// Tells a name server of a broker and its topics. The reply's body has the settings of ordered topics.
    ///
    /// The header's checksum is not part of writing or reading the body: see [`RegisterBrokerHeader::describe`] and
    /// [`RegisterBrokerHeader::vouches_for`].
    RegisterBroker = REGISTER_BROKER:
        (RegisterBrokerHeader<'a>, RegisterBrokerBody) -> (RegisterBrokerReplyHeader<'a>, Option<KvTable>);
}

headers! {
    /// The fields of [`RegisterBroker`].
    #[doc(alias = "RegisterBrokerRequestHeader")]
    RegisterBrokerHeader<'a>, new(cluster: Str<'a>, broker_name: Str<'a>, broker_id: BrokerId, address: Str<'a>) {
        /// The name that a master and its slaves share.
        broker_name: Str<'a> = "brokerName";
        /// Where clients reach the broker.
        address: Str<'a> = "brokerAddr";
        /// The cluster that it joins: its `brokerClusterName`.
        cluster: Str<'a> = "clusterName";
        /// Where slaves copy its log from.
        ha_address: Str<'a> = "haServerAddr";
        /// Its place in its group.
        broker_id: BrokerId = "brokerId";
        /// After how much silence the name server is to forget it, in place of 120 s.
        expiry_millis: Option<i64> = "heartbeatTimeoutMillis";
        /// Whether a slave stands in for a missing master. 4.9.7 does not send it.
        enable_acting_master: Option<bool> = "enableActingMaster";
        /// Whether the body is in its compressed form.
        compressed: bool = "compressed" or(false);
        /// The [`checksum`] of the body as sent, or 0 for no check.
        body_checksum: i32 = "bodyCrc32" or(0);
    }

    /// What a slave learns by registering.
    #[doc(alias = "RegisterBrokerResponseHeader")]
    RegisterBrokerReplyHeader<'a> {
        /// Where to copy the master's log from, if there is a live master.
        master_ha_address: Option<Str<'a>> = "haServerAddr";
        /// Where the master takes requests, such as those for its topics and offsets.
        master_address: Option<Str<'a>> = "masterAddr";
    }
}

impl RegisterBrokerHeader<'_> {
    /// Sets `compressed` and `body_checksum` for the bytes that will be the body.
    pub fn describe(&mut self, body: &[u8]) {
        self.compressed = is_compressed(body);
        self.body_checksum = checksum(body);
    }

    /// Whether a body passes the check that this header asks for.
    pub fn vouches_for(&self, body: &[u8]) -> bool {
        self.body_checksum == 0 || self.body_checksum == checksum(body)
    }
}

/// The body of [`RegisterBroker`]. As a [`Body`] it is read in either form, and written in the plain one.
/// For serde it has the plain form.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RegisterBrokerBody {
    /// The filter servers beside the broker. Only old deployments have any.
    pub filter_servers: Vec<Text>,
    /// All topics, or those that have changed.
    pub configs: TopicConfigs,
}

bodies! {
    /// A table would make [`RegisterBrokerBody`] a `JsonBody`, which has no second form.
    Plain {
        filter_servers: Vec<Text> = "filterServerList";
        configs: TopicConfigs = "topicConfigSerializeWrapper";
    }
}

impl<'de> Deserialize<'de> for RegisterBrokerBody {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Plain::deserialize(deserializer)
            .map(|Plain { filter_servers, configs }| Self { filter_servers, configs })
    }
}

impl Serialize for RegisterBrokerBody {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut out = serializer.serialize_struct("RegisterBrokerBody", 2)?;
        out.serialize_field("filterServerList", &self.filter_servers)?;
        out.serialize_field("topicConfigSerializeWrapper", &self.configs)?;
        out.end()
    }
}

/// The first byte of a zlib stream is none that JSON starts with. The header's flag is no guide: 5.x leaves it false.
fn is_compressed(body: &[u8]) -> bool {
    body.first() == Some(&0x78)
}

impl Body for RegisterBrokerBody {
    fn read(frame: &Frame) -> Result<Self, ReadError> {
        Ok(match frame.body() {
            [] => Self::default(),
            body if is_compressed(body) => Self::from_compressed(body, frame.version())?,
            body if frame.version() < Version::V3_0_11 => Self::new(json::from_slice::<TopicConfigs>(body)?),
            body => json::from_slice(body)?,
        })
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>, EncodeError> {
        Ok(json::to_vec(self)?.into())
    }
}

impl RegisterBrokerBody {
    /// A body with these topics.
    pub fn new(configs: TopicConfigs) -> Self {
        Self { filter_servers: Vec::new(), configs }
    }

    /// Reads the compressed form that a broker of this version writes.
    ///
    /// # Errors
    ///
    /// If it does not inflate within [`MAX_INFLATED_LEN`], needs more than [`MAX_COMPRESSED_MEMORY`], or has a
    /// section that is short or bad.
    pub fn from_compressed(bytes: &[u8], sender: Version) -> Result<Self, ReadError> {
        let inflated = Compression::Zlib.decompress(bytes, MAX_INFLATED_LEN)?;
        let rest = &mut &inflated[..];
        let budget = &mut Budget::fixed(MAX_COMPRESSED_MEMORY);
        let mut body = Self::default();
        body.configs.data_version = read_on_budget(take_block(rest)?, budget)?;
        body.configs.topics = take_blocks(rest, TopicTable::ENTRY_SIZE, budget)?
            .map(|line| read_topic(line, budget))
            .collect::<Result<_, _>>()?;
        body.filter_servers = read_on_budget::<Option<_>>(take_block(rest)?, budget)?.unwrap_or_default();
        if sender >= Version::V5_0_0 {
            // The nodes of the map may stay half empty.
            for block in take_blocks(rest, 2 * size_of::<(Text, TopicQueueMappingInfo)>(), budget)? {
                let mapping: TopicQueueMappingInfo = read_on_budget(block, budget)?;
                body.configs.mappings.insert(mapping.topic.clone(), mapping);
            }
        }
        Ok(body)
    }

    /// Writes the compressed form that a broker of this version writes.
    ///
    /// No such form suits every name server: 4.9.7 reads only the one before 5.0.0, and 5.0.0 only the one since.
    /// Neither carries a topic's `ordered` and `sys_flags`, and the older one has no attributes or mappings.
    ///
    /// # Errors
    ///
    /// If a topic's name has a space in it, or the feature `zlib` is off.
    pub fn to_compressed(&self, sender: Version) -> Result<Vec<u8>, EncodeError> {
        let TopicConfigs { data_version, topics, mappings, .. } = &self.configs;
        let mut out = Vec::new();
        put_block(&json::to_vec(data_version)?, &mut out);
        put_count(topics.len(), &mut out);
        for (_, TopicConfig { name, read_queues, write_queues, perm, filter_type, attributes, .. }) in
            topics.iter()
        {
            if name.contains(' ') {
                return Err(
                    json::Error::new(format_args!("the topic {name:?} has a space in its name")).into()
                );
            }
            let mut line =
                format!("{name} {read_queues} {write_queues} {} {}", perm.0, filter_type.name()).into_bytes();
            if sender >= Version::V5_0_0 {
                line.push(b' ');
                line.append(&mut json::to_vec(attributes)?);
            }
            put_block(&line, &mut out);
        }
        put_block(&json::to_vec(&self.filter_servers)?, &mut out);
        if sender >= Version::V5_0_0 {
            put_count(mappings.len(), &mut out);
            for mapping in mappings.values() {
                put_block(&json::to_vec(mapping)?, &mut out);
            }
        }
        Ok(Compression::Zlib.compress(&out)?)
    }
}

/// `name read write perm filterType`, and from 5.0.0 a space and the attributes.
fn read_topic(line: &[u8], budget: &mut Budget) -> Result<TopicConfig, ReadError> {
    let line = lossy(line);
    let mut words = line.splitn(6, ' ');
    let mut read_five = || {
        Some(TopicConfig {
            name: words.next()?.into(),
            read_queues: words.next()?.parse().ok()?,
            write_queues: words.next()?.parse().ok()?,
            perm: Perm(words.next()?.parse().ok()?),
            filter_type: TopicFilterType::from_name(words.next()?)?,
            ..TopicConfig::default()
        })
    };
    let mut config = read_five()
        .ok_or(ReadError::Malformed { expected: "a topic as `name read write perm filterType`" })?;
    if let Some(attributes) = words.next().filter(|text| !text.is_empty()) {
        config.attributes = read_on_budget::<Option<_>>(attributes.as_bytes(), budget)?.unwrap_or_default();
    }
    Ok(config)
}

const SHORT: ReadError =
    ReadError::Malformed { expected: "as many sections and bytes as the registration declares" };

fn take_count(rest: &mut &[u8]) -> Result<usize, ReadError> {
    let (count, after) = rest.split_first_chunk().ok_or(SHORT)?;
    *rest = after;
    usize::try_from(i32::from_be_bytes(*count)).map_err(|_| SHORT)
}

fn take_block<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], ReadError> {
    let len = take_count(rest)?;
    rest.split_off(..len).ok_or(SHORT)
}

/// Takes a count and so many blocks. Before any is read, it checks that all are there and that the budget has
/// `entry_size` for each.
fn take_blocks<'a>(
    rest: &mut &'a [u8],
    entry_size: usize,
    budget: &mut Budget,
) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>, ReadError> {
    let count = take_count(rest)?;
    let mut blocks = *rest;
    for _ in 0..count {
        take_block(rest)?;
    }
    budget.spend(count.saturating_mul(entry_size), 0)?;
    Ok((0..count).map_while(move |_| take_block(&mut blocks).ok()))
}

fn put_count(count: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(count as u32).to_be_bytes());
}

fn put_block(block: &[u8], out: &mut Vec<u8>) {
    put_count(block.len(), out);
    out.extend_from_slice(block);
}
