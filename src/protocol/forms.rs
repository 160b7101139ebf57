//! Members that are written one way for Java, and another for other formats such as standard JSON.

use alloc::collections::BTreeMap;

use serde::ser::{Error, Serialize, Serializer};

use crate::basics::{Text, lossy};
use crate::json;
use crate::json::hints::{NOT_FOR_JAVA, OBJECT_KEY};
use crate::protocol::MessageQueue;

/// A map whose keys are queues, or a map of such maps. Java needs each key as an object, and standard JSON has the
/// same text in a string.
pub(crate) struct ByQueue<'a, M>(pub &'a M);

impl<V: Serialize> Serialize for ByQueue<'_, BTreeMap<MessageQueue, V>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(queue, value)| (QueueKey(queue), value)))
    }
}

impl<V: Serialize> Serialize for ByQueue<'_, BTreeMap<Text, BTreeMap<MessageQueue, V>>> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, by_queue)| (key, ByQueue(by_queue))))
    }
}

struct QueueKey<'a>(&'a MessageQueue);

impl Serialize for QueueKey<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let object = json::to_vec(self.0).map_err(S::Error::custom)?;
        serializer.serialize_newtype_struct(OBJECT_KEY, &*lossy(&object))
    }
}

/// A member that the dialect reads and does not write.
pub(crate) struct NotForJava<'a, T>(pub &'a T);

impl<T: Serialize> Serialize for NotForJava<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(NOT_FOR_JAVA, self.0)
    }
}
