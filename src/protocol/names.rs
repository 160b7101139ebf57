//! The names that RocketMQ derives from other names.

use alloc::borrow::Cow;
use alloc::format;

use crate::basics::Text;

pub(crate) const RETRY_PREFIX: &str = "%RETRY%";
const DEAD_LETTER_PREFIX: &str = "%DLQ%";

/// The topic in which a group's failed messages come again.
pub fn retry_topic(group: &str) -> Text {
    format!("{RETRY_PREFIX}{group}").into()
}

/// The topic that keeps the messages which a group has given up on.
#[doc(alias = "DLQ")]
pub fn dead_letter_topic(group: &str) -> Text {
    format!("{DEAD_LETTER_PREFIX}{group}").into()
}

/// The topic that a cluster's reply messages are sent to. Every broker of the cluster has it, and it is in no namespace.
pub fn reply_topic(cluster: &str) -> Text {
    format!("{cluster}_REPLY_TOPIC").into()
}

/// The name of a topic or group in a namespace of version 1. System names stay, and so does one that is in it already.
///
/// ```
/// use rocketmq_wire::protocol::names::{with_namespace, without_namespace};
///
/// assert_eq!(with_namespace("blue", "orders"), "blue%orders");
/// assert_eq!(with_namespace("blue", "%RETRY%billing"), "%RETRY%blue%billing");
/// assert_eq!(with_namespace("blue", "blue%orders"), "blue%orders");
/// assert_eq!(with_namespace("blue", "TBW102"), "TBW102");
/// assert_eq!(without_namespace("blue", "%DLQ%blue%billing"), "%DLQ%billing");
/// assert_eq!(without_namespace("blue", "green%orders"), "green%orders");
/// ```
#[doc(alias = "wrapNamespace")]
pub fn with_namespace<'a>(namespace: &str, name: &'a str) -> Cow<'a, str> {
    let (prefix, rest) = split_prefix(name);
    if namespace.is_empty() || name.is_empty() || is_system(name) || strip(namespace, rest).is_some() {
        return name.into();
    }
    format!("{prefix}{namespace}%{rest}").into()
}

/// Undoes [`with_namespace`].
#[doc(alias = "withoutNamespace")]
pub fn without_namespace<'a>(namespace: &str, name: &'a str) -> Cow<'a, str> {
    let (prefix, rest) = split_prefix(name);
    match strip(namespace, rest) {
        Some(plain) if prefix.is_empty() => plain.into(),
        Some(plain) => format!("{prefix}{plain}").into(),
        None => name.into(),
    }
}

fn split_prefix(name: &str) -> (&str, &str) {
    for prefix in [RETRY_PREFIX, DEAD_LETTER_PREFIX] {
        if let Some(rest) = name.strip_prefix(prefix) {
            return (prefix, rest);
        }
    }
    ("", name)
}

fn strip<'a>(namespace: &str, name: &'a str) -> Option<&'a str> {
    if namespace.is_empty() {
        return None;
    }
    name.strip_prefix(namespace)?.strip_prefix('%')
}

fn is_system(name: &str) -> bool {
    const TOPICS: [&str; 12] = [
        "TBW102",
        "SCHEDULE_TOPIC_XXXX",
        "BenchmarkTest",
        "RMQ_SYS_TRANS_HALF_TOPIC",
        "RMQ_SYS_TRANS_OP_HALF_TOPIC",
        "RMQ_SYS_ROCKSDB_TRANS_HALF_TOPIC",
        "RMQ_SYS_ROCKSDB_TRANS_OP_HALF_TOPIC",
        "RMQ_SYS_TRACE_TOPIC",
        "TRANS_CHECK_MAX_TIME_TOPIC",
        "SELF_TEST_TOPIC",
        "OFFSET_MOVED_EVENT",
        "CHECKPOINT_TOPIC",
    ];
    TOPICS.contains(&name) || name.starts_with("rmq_sys_") || name.starts_with("CID_RMQ_SYS_")
}

/// Whether brokers take these characters in the name of a topic or group.
pub(crate) fn has_legal_characters(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'%' | b'|' | b'_' | b'-'))
}
