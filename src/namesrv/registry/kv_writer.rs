//! Changing the KV store, so that nothing is read or acknowledged before it is saved.
//!
//! A change is first *waiting*, then part of the snapshot that the caller is *saving*, and at last *saved* or dropped.
//! These hold:
//!
//! - At most one save is open, so snapshots reach the disk in order.
//! - A save takes all changes that wait, so a burst of them costs two copies of the store and not one each.
//! - `len` is the length of the newest store's text: the one being saved, or else the saved one.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem;

use super::kv_store::KvStore;
use crate::basics::Text;
use crate::frame::{Envelope, Frame};
use crate::json;
use crate::machine::{ConnId, Refused};

/// How many changes may wait for the store to be saved.
const MAX_WAITING: usize = 1024;

#[derive(Debug)]
pub(super) struct KvWriter {
    saved: KvStore,
    saving: Option<Save>,
    /// Oldest first.
    waiting: Vec<Waiting>,
    len: usize,
}

/// A snapshot that the caller is saving, and those whose changes are in it.
#[derive(Debug)]
struct Save {
    store: KvStore,
    requesters: Vec<Requester>,
}

#[derive(Debug)]
struct Waiting {
    requester: Requester,
    change: Change,
}

/// Whom to answer when a change has been saved.
#[derive(Debug)]
pub(super) struct Requester {
    pub conn: ConnId,
    /// Only as much of it as the reply needs: its opaque, flags and encoding.
    pub request: Frame,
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

impl KvWriter {
    pub fn new(saved: KvStore) -> Self {
        let len = saved.to_json().len();
        Self { saved, saving: None, waiting: Vec::new(), len }
    }

    /// The store that requests read.
    pub fn saved(&self) -> &KvStore {
        &self.saved
    }

    /// Has a change wait for the next save, unless too many do or the store's text might outgrow `max_len`.
    pub fn queue(
        &mut self,
        conn: ConnId,
        request: &Frame,
        change: Change,
        max_len: usize,
    ) -> Result<(), Refused> {
        Refused::at_cap(self.waiting.len(), MAX_WAITING, "on changes that wait to be saved")?;
        let stored_len = match change.value {
            Some(_) => self.len - self.replaced_len(&change),
            // A delete is taken even from a full store, which could otherwise never shrink.
            None => 0,
        };
        let waiting_len: usize = self.waiting.iter().map(|waiting| waiting.change.len).sum();
        Refused::at_cap(stored_len + waiting_len + change.len, max_len, "max_kv_len")?;

        let requester = Requester { conn, request: without_content(request) };
        self.waiting.push(Waiting { requester, change });
        Ok(())
    }

    /// Gives the snapshot to save, if changes wait and no save is open.
    pub fn start_save(&mut self) -> Option<KvStore> {
        if self.saving.is_some() || self.waiting.is_empty() {
            return None;
        }
        let mut store = self.saved.clone();
        let mut requesters = Vec::new();
        for Waiting { requester, change } in mem::take(&mut self.waiting) {
            match change.value {
                Some(value) => store.put(change.namespace, change.key, value),
                None => store.delete(&change.namespace, &change.key),
            }
            requesters.push(requester);
        }
        self.len = store.to_json().len();
        self.saving = Some(Save { store: store.clone(), requesters });
        Some(store)
    }

    /// The open save has succeeded. Gives those who wait for it: no one, if the caller reports a save twice.
    pub fn commit(&mut self) -> Vec<Requester> {
        let Some(save) = self.saving.take() else { return Vec::new() };
        self.saved = save.store;
        save.requesters
    }

    /// Like [`commit`](Self::commit), for a save that has failed. Its changes are dropped.
    pub fn roll_back(&mut self) -> Vec<Requester> {
        let Some(save) = self.saving.take() else { return Vec::new() };
        self.len = self.saved.to_json().len();
        save.requesters
    }

    /// How much of the newest store's text a put would overwrite.
    fn replaced_len(&self, change: &Change) -> usize {
        let newest = self.saving.as_ref().map_or(&self.saved, |save| &save.store);
        let len = newest.get(&change.namespace, &change.key).map_or(0, |old| written_len(&change.key, old));
        debug_assert!(len <= self.len, "an entry is longer than its store");
        len
    }
}

/// The length of `"key":"value"` in the store's text, where a control character takes six bytes.
fn written_len(key: &str, value: &str) -> usize {
    json::to_vec(&BTreeMap::from([(key, value)])).map_or(0, |text| text.len() - "{}".len())
}

/// A request less its fields, remark and body, which no cap here counts.
fn without_content(request: &Frame) -> Frame {
    let envelope = Envelope { extra: Vec::new(), ..request.envelope::<()>() };
    envelope.remark("").to_frame(&(), &[]).unwrap_or_else(|_| request.clone())
}
