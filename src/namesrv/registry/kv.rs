//! The store of keys and values: the only state that outlives a name server.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem;

use super::requests::Refusal;
use super::{Action, Registry};
use crate::basics::Text;
use crate::frame::Frame;
use crate::json;
use crate::machine::{ConnId, Time};
use crate::transport::Refused;

/// How many changes may wait for the store to be saved.
const MAX_WAITING: usize = 1024;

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

    /// One value.
    pub fn get(&self, namespace: &str, key: &str) -> Option<&Text> {
        self.0.get(namespace)?.get(key)
    }

    /// Sets one value, as before the store is given to a new name server.
    pub fn put(&mut self, namespace: impl Into<Text>, key: impl Into<Text>, value: impl Into<Text>) {
        self.0.entry(namespace.into()).or_default().insert(key.into(), value.into());
    }
}

/// The length of `"key":"value"` in the store's text, where a control character takes six bytes.
fn written_len(key: &str, value: &str) -> usize {
    json::to_vec(&BTreeMap::from([(key, value)])).map_or(0, |text| text.len() - "{}".len())
}

/// A put, or without a value a delete.
#[derive(Debug)]
pub(super) struct Change {
    namespace: Text,
    key: Text,
    value: Option<Text>,
    /// The most that it adds to the store's text.
    len: usize,
}

impl Change {
    pub fn new(namespace: &str, key: &str, value: Option<&str>) -> Self {
        // `"namespace":{},` is as long as `"namespace":"",`.
        let len = written_len(namespace, "") + written_len(key, value.unwrap_or_default()) + 2 * ",".len();
        Self { namespace: namespace.into(), key: key.into(), value: value.map(Text::from), len }
    }
}

/// The store as it is saved, and the changes on their way into it.
#[derive(Debug, Default)]
pub(super) struct Kv {
    pub saved: KvStore,
    /// The store that the caller is saving, and the requests that it answers.
    saving: Option<(KvStore, Vec<(ConnId, Frame)>)>,
    waiting: Vec<(ConnId, Frame, Change)>,
    /// The length of the text of the store that is being saved, or else of the saved one.
    len: usize,
}

impl Kv {
    pub fn new(saved: KvStore) -> Self {
        Self { len: saved.to_json().len(), saved, ..Self::default() }
    }
}

impl Registry {
    /// An [`Action::Save`] has ended. Only now do the changes in it count and get their replies; after a failure
    /// they are refused with its cause.
    pub fn handle_saved(&mut self, now: Time, result: Result<(), &str>) {
        if let Some((store, requests)) = self.kv.saving.take() {
            if result.is_ok() {
                self.kv.saved = store;
            } else {
                self.kv.len = self.kv.saved.to_json().len();
            }
            for (conn, request) in requests {
                let saved = result
                    .map_err(|cause| Refusal::error(format_args!("the change could not be saved: {cause}")));
                self.reply(conn, &request, saved.and_then(|()| self.success(&request, &(), &())));
            }
            self.save_next();
        }
        crate::machine::Machine::handle_timeout(self, now);
    }

    pub(super) fn change_kv(&mut self, conn: ConnId, request: &Frame, change: Change) -> Result<(), Refusal> {
        let Kv { saved, saving, waiting, len } = &self.kv;
        Refused::at_cap(waiting.len(), MAX_WAITING, "on changes that wait to be saved")?;
        // A delete is taken even from a full store, which could otherwise never shrink.
        let store = saving.as_ref().map_or(saved, |(store, _)| store);
        let replaced =
            store.get(&change.namespace, &change.key).map_or(0, |old| written_len(&change.key, old));
        let stored = if change.value.is_some() { len - replaced } else { 0 };
        let coming = waiting
            .iter()
            .map(|(_, _, change)| change)
            .chain([&change])
            .map(|change| change.len)
            .sum::<usize>();
        Refused::at_cap(stored + coming, self.config.max_kv_len, "max_kv_len")?;
        // The reply needs the request's opaque and flags, not its fields or its body.
        let stub = crate::frame::Envelope { extra: Vec::new(), ..request.envelope::<()>() }
            .remark("")
            .to_frame(&(), &[]);
        self.kv.waiting.push((conn, stub.unwrap_or_else(|_| request.clone()), change));
        self.save_next();
        Ok(())
    }

    fn save_next(&mut self) {
        if self.kv.saving.is_some() || self.kv.waiting.is_empty() {
            return;
        }
        let (mut store, mut requests) = (self.kv.saved.clone(), Vec::new());
        for (conn, request, Change { namespace, key, value, .. }) in mem::take(&mut self.kv.waiting) {
            match value {
                Some(value) => store.put(namespace, key, value),
                None => _ = store.0.get_mut(&namespace).map(|table| table.remove(&key)),
            }
            requests.push((conn, request));
        }
        self.kv.len = store.to_json().len();
        self.outbox.act(Action::Save(store.clone()));
        self.kv.saving = Some((store, requests));
    }
}
