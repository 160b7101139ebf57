//! The handle that recalls a timer message.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD, Engine};

use crate::basics::{Text, UnixMillis, excerpt};
use crate::serial::serde_text;

/// What a broker gives for a timer message, and takes to withdraw it. Its text can be stored, and used by any client.
///
/// ```
/// use rocketmq_wire::message::RecallHandle;
///
/// let handle: RecallHandle = "djEgb3JkZXJzIGJyb2tlci1hIDE4MDAwMDAwMDAwMDEgN0YwMQ==".parse()?;
/// assert_eq!((&*handle.topic, &*handle.broker_name, handle.due_at.0), ("orders", "broker-a", 1_800_000_000_001));
/// # Ok::<(), rocketmq_wire::message::RecallHandleError>(())
/// ```
#[doc(alias = "RecallMessageHandle")]
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct RecallHandle {
    /// The message's topic, as brokers know it.
    pub topic: Text,
    /// The name of the brokers that hold it.
    pub broker_name: Text,
    /// From when it can no longer be recalled.
    pub due_at: UnixMillis,
    /// The message's unique id.
    pub unique_id: Text,
}

impl RecallHandle {
    /// For a server. No part may hold a space.
    pub fn new(
        topic: impl Into<Text>,
        broker_name: impl Into<Text>,
        due_at: UnixMillis,
        unique_id: impl Into<Text>,
    ) -> Self {
        Self { topic: topic.into(), broker_name: broker_name.into(), due_at, unique_id: unique_id.into() }
    }
}

impl fmt::Display for RecallHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = format!("v1 {} {} {} {}", self.topic, self.broker_name, self.due_at.0, self.unique_id);
        f.pad(&BASE64_URL_SAFE.encode(plain))
    }
}

impl FromStr for RecallHandle {
    type Err = RecallHandleError;

    fn from_str(text: &str) -> Result<Self, RecallHandleError> {
        parse(text).ok_or_else(|| RecallHandleError { text: excerpt(text) })
    }
}

fn parse(text: &str) -> Option<RecallHandle> {
    // Java takes it with or without its padding.
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(text.trim().trim_end_matches('=')).ok()?;
    let plain = String::from_utf8(bytes).ok()?;
    let ["v1", topic, broker_name, due_at, unique_id] = Vec::from_iter(plain.splitn(5, ' '))[..] else {
        return None;
    };
    Some(RecallHandle::new(topic, broker_name, UnixMillis(due_at.parse().ok()?), unique_id))
}

serde_text!(RecallHandle);

/// Text that is no [`RecallHandle`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is no recall handle, which is the URL-safe base64 of `v1 topic broker time id`")]
#[non_exhaustive]
pub struct RecallHandleError {
    /// The text, shortened if it is long.
    pub text: Text,
}
