//! What a broker keeps between its runs.

use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use core::str::FromStr;

use super::EpochList;
use crate::basics::Text;
use crate::broker::Topics;
use crate::protocol::BrokerId;

/// What the caller has found on its disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Saved {
    /// That of the latest [`SaveId`](super::Action::SaveId).
    pub id: Option<SavedId>,
    /// Those of the latest [`SaveEpochs`](super::Action::SaveEpochs).
    pub epochs: EpochList,
    /// The offsets that the log holds.
    pub log: Range<u64>,
    /// The topics. A slave's are replaced by its master's.
    pub topics: Topics,
}

impl Saved {
    /// For a new broker: no id, no epochs and an empty log.
    pub fn new(topics: Topics) -> Self {
        Self { id: None, epochs: EpochList::default(), log: 0..0, topics }
    }
}

/// The id that a broker has for ever, or is claiming. Its text is that of Java's files.
#[doc(alias = "BrokerMetadata", alias = "TempBrokerMetadata")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SavedId {
    /// The broker's cluster.
    pub cluster: Text,
    /// The name of its group.
    pub broker_name: Text,
    /// From 1. A master tells name servers 0 in its place.
    pub id: BrokerId,
    /// Until the id is granted: what tells this broker's claim from a rival's.
    pub check_code: Option<Text>,
}

impl SavedId {
    /// What Java calls the file of an id that has been granted. If it is there, a claim's file does not count.
    pub const FILE_NAME: &'static str = "brokerIdentity";
    /// What Java calls the file of a claim.
    pub const CLAIM_FILE_NAME: &'static str = "brokerIdentity-temp";

    /// Which of the two files this belongs in.
    pub fn file_name(&self) -> &'static str {
        if self.check_code.is_some() { Self::CLAIM_FILE_NAME } else { Self::FILE_NAME }
    }
}

impl fmt::Display for SavedId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}#{}", self.cluster, self.broker_name, self.id.0)?;
        match &self.check_code {
            Some(check_code) => write!(f, "#{check_code}"),
            None => Ok(()),
        }
    }
}

impl FromStr for SavedId {
    type Err = FileError;

    fn from_str(text: &str) -> Result<Self, FileError> {
        let bad = FileError { file: Self::FILE_NAME, rule: "must be cluster#name#id, with an id from 1" };
        let parts = Vec::from_iter(text.trim_start_matches('\u{feff}').splitn(4, '#').map(str::trim));
        let [cluster, broker_name, id, ref rest @ ..] = parts[..] else { return Err(bad) };
        let Ok(id @ 1..) = id.parse() else { return Err(bad) };
        Ok(Self {
            cluster: cluster.into(),
            broker_name: broker_name.into(),
            id: BrokerId(id),
            check_code: rest.first().map(|&code| code.into()),
        })
    }
}

/// Text that is no [`SavedId`] or [`EpochList`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file} {rule}")]
#[non_exhaustive]
pub struct FileError {
    /// What Java calls the file.
    pub file: &'static str,
    /// What it has failed to be.
    pub rule: &'static str,
}
