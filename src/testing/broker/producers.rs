//! The table of producers, by their latest heartbeats. One that has been silent for too long is passed over.

use alloc::collections::{BTreeMap, BTreeSet};

use crate::basics::Text;
use crate::machine::{ConnId, Time};

#[derive(Debug)]
pub(super) struct Producer {
    pub client_id: Text,
    pub groups: BTreeSet<Text>,
    pub expires_at: Time,
}

#[derive(Debug, Default)]
pub(super) struct Producers(pub BTreeMap<ConnId, Producer>);

impl Producers {
    pub fn in_group(&self, now: Time, group: &str) -> impl Iterator<Item = ConnId> {
        self.living(now).filter(move |(_, it)| it.groups.contains(group)).map(|(conn, _)| conn)
    }

    /// The newest connection of a client that is in some group.
    pub fn find(&self, now: Time, client_id: &str) -> Option<ConnId> {
        let found = self.living(now).filter(|(_, it)| it.client_id == client_id && !it.groups.is_empty());
        found.map(|(conn, _)| conn).last()
    }

    fn living(&self, now: Time) -> impl Iterator<Item = (ConnId, &Producer)> {
        self.0.iter().filter(move |(_, it)| now < it.expires_at).map(|(&conn, it)| (conn, it))
    }
}
