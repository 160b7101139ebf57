//! Which topic a popped message lies in: the one that was asked for, or one of its retry topics.

use alloc::format;

use crate::basics::{Text, named};

named! {
    /// Whether a popped message came from the topic that was asked for, or from the group's retry topic for it.
    Retry(i32) {
        /// From the topic itself.
        NONE = 0,
        /// From `%RETRY%group_topic`.
        V1 = 1,
        /// From `%RETRY%group+topic`.
        V2 = 2,
    }
}

impl Retry {
    /// The topic that holds the message, unless this is an unknown kind.
    #[doc(alias = "getRealTopic")]
    pub fn topic(self, topic: &str, group: &str) -> Option<Text> {
        match self {
            Self::NONE => Some(topic.into()),
            Self::V1 => Some(format!("%RETRY%{group}_{topic}").into()),
            Self::V2 => Some(format!("%RETRY%{group}+{topic}").into()),
            _ => None,
        }
    }

    /// The kind of a topic, by its name.
    pub(super) fn of(topic: &str) -> Self {
        match topic.strip_prefix("%RETRY%") {
            None => Self::NONE,
            Some(rest) if rest.contains('+') => Self::V2,
            Some(_) => Self::V1,
        }
    }
}
