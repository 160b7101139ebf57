//! The store of keys and values: the only state that outlives a name server.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::basics::Text;
use crate::json;

/// The one member of the stored JSON object.
const MEMBER: &str = "configTable";

type Namespaces = BTreeMap<Text, BTreeMap<Text, Text>>;

/// A name server's keys and values, by namespace. As text it has the format of Java's `kvConfig.json`.
#[doc(alias = "KVConfigManager", alias = "KVConfigSerializeWrapper")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KvStore(Namespaces);

impl KvStore {
    /// Reads a stored snapshot. Nothing but white space is an empty store, as in Java.
    ///
    /// # Errors
    ///
    /// If the text is damaged, or is other JSON: saving over it would lose that.
    #[inline]
    pub fn from_json(text: &[u8]) -> Result<Self, json::Error> {
        if text.trim_ascii().is_empty() {
            return Ok(Self::default());
        }
        // The dialect would replace bad bytes, and the next save would make that final.
        core::str::from_utf8(text).map_err(json::Error::new)?;
        // Many small namespaces are denser than any body may be.
        let mut members: BTreeMap<Text, Namespaces> = json::from_slice_within(text, usize::MAX)?;
        let namespaces = members.remove(MEMBER).unwrap_or_default();
        match members.keys().next() {
            Some(other) => {
                Err(json::Error::new(format_args!("expected only the member {MEMBER:?}, and not {other:?}")))
            }
            None => Ok(Self(namespaces)),
        }
    }

    /// The snapshot to store.
    #[inline]
    pub fn to_json(&self) -> Vec<u8> {
        [br#"{"configTable":"#, &json::to_vec(&self.0).unwrap_or_default()[..], b"}"].concat()
    }

    /// The entries of a namespace. One that has been emptied is still there.
    pub fn namespace(&self, namespace: &str) -> Option<&BTreeMap<Text, Text>> {
        self.0.get(namespace)
    }

    /// The value of a key, if both it and its namespace are there.
    pub fn get(&self, namespace: &str, key: &str) -> Option<&Text> {
        self.0.get(namespace)?.get(key)
    }

    /// Sets one value, as before the store is given to a new name server.
    pub fn put(&mut self, namespace: impl Into<Text>, key: impl Into<Text>, value: impl Into<Text>) {
        self.0.entry(namespace.into()).or_default().insert(key.into(), value.into());
    }

    /// Removes one value. As in Java, its namespace stays.
    pub(super) fn delete(&mut self, namespace: &str, key: &str) {
        if let Some(entries) = self.0.get_mut(namespace) {
            entries.remove(key);
        }
    }
}
