//! A send as it goes to any broker.

use alloc::vec::Vec;
use core::fmt;

use bytes::Bytes;

use super::outgoing::Kind;
use super::topic::TopicName;
use crate::basics::{Text, UnixMillis};
use crate::message::{Properties, SysFlags};

#[derive(Clone, Default)]
pub(super) struct Content {
    pub group: Text,
    pub topic: TopicName,
    pub default_queues: i32,
    pub born_at: UnixMillis,
    pub flag: i32,
    pub sys_flags: SysFlags,
    pub properties: Properties<'static>,
    pub reconsume_times: i32,
    pub max_reconsume_times: Option<i32>,
    /// The body, unless that is shared.
    pub own_body: Vec<u8>,
    pub shared_body: Option<Bytes>,
    pub is_batch: bool,
    pub kind: Kind,
}

impl Content {
    pub fn body(&self) -> &[u8] {
        self.shared_body.as_deref().unwrap_or(&self.own_body)
    }

    /// About the size of its frame.
    pub fn size(&self) -> usize {
        self.body().len() + self.properties.as_str().len() + 400
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Content")
            .field("topic", &self.topic.text)
            .field("body_len", &self.body().len())
            .finish_non_exhaustive()
    }
}

/// The unique id of each message of a send.
#[derive(Clone, Debug)]
pub(super) enum Ids {
    Message(Text),
    Batch(Vec<Text>),
}

impl Default for Ids {
    fn default() -> Self {
        Self::Batch(Vec::new())
    }
}

impl Ids {
    pub fn as_slice(&self) -> &[Text] {
        match self {
            Self::Message(id) => core::slice::from_ref(id),
            Self::Batch(ids) => ids,
        }
    }
}
