//! Making topics and groups, and checking the ones that requests name.
//!
//! Neither is ever removed. Every topic is registered as soon as it is made or changed.

use alloc::format;

use super::MemoryBroker;
use super::delays::{DELAY_LEVELS, SCHEDULE_TOPIC};
use super::dispatch::{Outcome, success};
use crate::basics::{Text, excerpt};
use crate::code::ResponseCode;
use crate::frame::Frame;
use crate::machine::Refused;
use crate::protocol::Perm;
use crate::protocol::names::reply_topic;
use crate::protocol::send::DEFAULT_TOPIC;
use crate::protocol::topics::{PutTopicHeader, TopicConfig};
use crate::testing::{Rejection, Storage};

pub(super) const RETRY_PREFIX: &str = "%RETRY%";
pub(super) const DEAD_LETTER_PREFIX: &str = "%DLQ%";

const MAX_TOPIC_LEN: usize = 127;
/// For the topics that are named after a group.
const MAX_GROUP_TOPIC_LEN: usize = 255;
const MAX_GROUP_LEN: usize = 120;

pub(crate) fn topic_with_queues(name: &str, queues: i32) -> TopicConfig {
    let mut topic = TopicConfig::new(name);
    topic.read_queues = queues;
    topic.write_queues = queues;
    topic
}

pub(super) fn add_system_topics(storage: &mut Storage, cluster: &str, create_topics: bool) {
    let replies = reply_topic(cluster);
    storage.topics.insert(replies.clone(), topic_with_queues(&replies, 1));
    storage
        .topics
        .insert(SCHEDULE_TOPIC.into(), topic_with_queues(SCHEDULE_TOPIC, DELAY_LEVELS.len() as i32));
    if create_topics {
        let mut template = topic_with_queues(DEFAULT_TOPIC, 8);
        template.perm = Perm::READ_WRITE | Perm::INHERIT;
        storage.topics.insert(DEFAULT_TOPIC.into(), template);
    } else {
        storage.topics.remove(DEFAULT_TOPIC);
    }
}

fn is_name(name: &str, max_len: usize) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"%|_-".contains(&byte);
    (1..=max_len).contains(&name.len()) && name.bytes().all(is_allowed)
}

pub(super) fn check_topic_name(name: &str) -> Result<(), Rejection> {
    let is_of_group = name.starts_with(RETRY_PREFIX) || name.starts_with(DEAD_LETTER_PREFIX);
    let max_len = if is_of_group { MAX_GROUP_TOPIC_LEN } else { MAX_TOPIC_LEN };
    if !is_name(name, max_len) {
        let remark =
            format!("the topic {:?} is not 1 to {max_len} letters, digits or any of %|_-", excerpt(name));
        return Err(Rejection::new(ResponseCode::INVALID_PARAMETER, remark));
    }
    Ok(())
}

pub(super) fn check_changeable(topic: &str) -> Result<(), Rejection> {
    check_topic_name(topic)?;
    if [SCHEDULE_TOPIC, DEFAULT_TOPIC].contains(&topic) {
        return Err(Rejection::new(
            ResponseCode::INVALID_PARAMETER,
            format!("the topic {topic:?} is the broker's own"),
        ));
    }
    Ok(())
}

pub(super) fn no_such_topic(name: &str) -> Rejection {
    Rejection::new(ResponseCode::TOPIC_NOT_EXIST, format!("the topic {:?} does not exist", excerpt(name)))
}

pub(super) fn no_such_queue(code: ResponseCode, topic: &str, queue_id: i32) -> Rejection {
    Rejection::new(code, format!("the topic {topic:?} has no queue {queue_id}"))
}

fn no_such_group(name: &str) -> Rejection {
    let remark = format!("the group {:?} does not exist", excerpt(name));
    Rejection::new(ResponseCode::SUBSCRIPTION_GROUP_NOT_EXIST, remark)
}

impl MemoryBroker {
    /// Adds or changes a topic, and registers that.
    ///
    /// # Errors
    ///
    /// If its name is not allowed, or it is over a cap.
    pub fn put_topic(&mut self, topic: TopicConfig) -> Result<(), Rejection> {
        check_changeable(&topic.name)?;
        let last_queue = topic.read_queues.max(topic.write_queues).max(1) - 1;
        Refused::at_cap(last_queue as usize, self.config.max_queues, "max_queues")?;
        if !self.storage.topics.contains_key(&topic.name) {
            Refused::at_cap(self.storage.topics.len(), self.config.max_topics, "max_topics")?;
        }
        self.session.backlogs.forget(&topic.name);
        self.storage.topics.insert(topic.name.clone(), topic.clone());
        self.inner.put_topic(self.now(), self.wall(), topic);
        Ok(())
    }

    pub(super) fn update_topic(&mut self, request: &Frame) -> Outcome {
        let header: PutTopicHeader<'_> = request.header()?;
        let mut topic = TopicConfig::new(&*header.topic);
        topic.read_queues = header.read_queues;
        topic.write_queues = header.write_queues;
        topic.perm = header.perm;
        topic.filter_type = header.filter_type;
        topic.sys_flags = header.topic_sys_flags.unwrap_or_default();
        topic.ordered = header.ordered;
        self.put_topic(topic)?;
        success(request, &(), &())
    }

    /// Makes a retry or dead-letter topic, unless it is there.
    pub(super) fn ensure_group_topic(&mut self, prefix: &str, rest: &str) -> Result<Text, Rejection> {
        let name = Text::from(format!("{prefix}{rest}"));
        if !self.storage.topics.contains_key(&name) {
            self.put_topic(topic_with_queues(&name, 1))?;
        }
        Ok(name)
    }

    pub(super) fn topic(&self, name: &str) -> Result<&TopicConfig, Rejection> {
        self.storage.topic(name).ok_or_else(|| no_such_topic(name))
    }

    pub(super) fn readable_topic(&self, name: &str) -> Result<&TopicConfig, Rejection> {
        let topic = self.topic(name)?;
        if !topic.perm.contains(Perm::READ) {
            return Err(Rejection::new(
                ResponseCode::NO_PERMISSION,
                format!("the topic {name:?} may not be read"),
            ));
        }
        Ok(topic)
    }

    /// Makes a group, unless it is there.
    pub(super) fn ensure_group(&mut self, name: &str) -> Result<(), Rejection> {
        if self.storage.groups.contains(name) {
            return Ok(());
        }
        if !is_name(name, MAX_GROUP_LEN) {
            return Err(no_such_group(name));
        }
        Refused::at_cap(self.storage.groups.len(), self.config.max_groups, "max_groups")?;
        self.storage.groups.insert(name.into());
        Ok(())
    }

    /// For the few requests that do not make their group.
    pub(super) fn check_group(&self, name: &str) -> Result<(), Rejection> {
        if self.storage.groups.contains(name) { Ok(()) } else { Err(no_such_group(name)) }
    }
}
