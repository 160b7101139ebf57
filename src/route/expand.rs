//! From counts of queues to the queues. Every list is made here, so that the limits are checked before memory is taken.

use alloc::vec::Vec;

use crate::basics::Text;
use crate::protocol::MessageQueue;

/// The most queues that a route may have for sending, and for reading.
///
/// A few bytes of a route can declare billions, and each takes 72 bytes.
pub const MAX_QUEUES: usize = 100_000;

/// The most bytes in the name of a broker or a topic. Java's topics have at most 255.
///
/// Many queues share a name, and compare it.
pub const MAX_NAME_LEN: usize = 1024;

/// Why a route gives no queues. Keep the last good route.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RouteError {
    /// The route has more than [`MAX_QUEUES`].
    #[error("the route has more than the limit of {MAX_QUEUES} queues")]
    TooManyQueues,
    /// A broker name, or the scope of a static topic, is over [`MAX_NAME_LEN`].
    #[error("a name in the route is over the limit of {MAX_NAME_LEN} bytes")]
    NameTooLong,
    /// An item of the ordered-topic setting is not `name:count`.
    #[error("the item {item:?} of orderTopicConf is not of the form name:count")]
    #[non_exhaustive]
    BadOrderConf {
        /// The item, shortened if it is long.
        item: Text,
    },
}

/// The queues `0..count` of each broker name.
pub(super) fn expand<'a>(
    topic: &Text,
    groups: impl Iterator<Item = (&'a Text, i32)> + Clone,
) -> Result<Vec<MessageQueue>, RouteError> {
    let total = groups.clone().fold(0usize, |total, (_, count)| total.saturating_add(count.max(0) as usize));
    if total > MAX_QUEUES {
        return Err(RouteError::TooManyQueues);
    }
    let mut queues = Vec::with_capacity(total);
    for (name, count) in groups {
        if name.len() > MAX_NAME_LEN {
            return Err(RouteError::NameTooLong);
        }
        queues.extend((0..count).map(|queue_id| MessageQueue {
            topic: topic.clone(),
            broker_name: name.clone(),
            queue_id,
        }));
    }
    Ok(queues)
}
