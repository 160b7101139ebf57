//! One table on its way from the master.

use alloc::vec::Vec;

use bytes::Bytes;

use super::{Item, Table};
use crate::frame::Frame;
use crate::json;
use crate::protocol::groups::{GetAllGroups, GroupConfigs};
use crate::protocol::offsets::GetAllConsumerOffsets;
use crate::protocol::topics::{GetAllTopics, TopicConfigs};
use crate::protocol::{DataVersion, ReadError, Reply, VersionText};

/// The pages that have come of one version of a table.
#[derive(Default)]
pub(super) struct Pages {
    pub bodies: Vec<Bytes>,
    pub items: usize,
    version: Option<DataVersion>,
}

impl Pages {
    /// Adds a page, and says whether it was the last. A reply without a total is.
    pub fn add(&mut self, item: Item, frame: &Frame) -> Result<bool, ReadError> {
        let (version, items, total) = match item {
            Item::Topics => {
                let reply = Reply::<GetAllTopics>::read(frame)?;
                reply
                    .body()
                    .map(|body| (Some(body.data_version), body.topics.len(), reply.header.total_topics))?
            }
            Item::Groups => {
                let reply = Reply::<GetAllGroups>::read(frame)?;
                reply
                    .body()
                    .map(|body| (Some(body.data_version), body.groups.len(), reply.header.total_groups))?
            }
            // None of the others has a header, or a result other than success.
            _ => Reply::<GetAllConsumerOffsets>::read(frame).map(|_| (None, 0, None))?,
        };
        // When the version has moved, the master starts over, and this is the new first page.
        if version != self.version || total.is_none() {
            *self = Self { version, ..Self::default() };
        }
        self.bodies.push(frame.body_bytes());
        self.items += items;
        match total.map_or(0, |total| total.max(0) as usize) {
            total if self.items >= total => Ok(true),
            _ if items == 0 => Err(ReadError::Malformed { expected: "as many items as the total says" }),
            _ => Ok(false),
        }
    }

    /// The version as the request for the next page names it.
    pub fn version_text(&self) -> VersionText<'static> {
        self.version.map(VersionText::new).unwrap_or_default()
    }

    /// The whole table, and its text.
    pub fn finish(&self, item: Item) -> Result<(Table, Bytes), ReadError> {
        const TABLES: [&str; 4] =
            ["topicConfigTable", "topicQueueMappingDetailMap", "subscriptionGroupTable", "forbiddenTable"];
        let bytes = match &self.bodies[..] {
            [only] => only.clone(),
            pages => json::merge_pages(&Vec::from_iter(pages.iter().map(|page| &page[..])), &TABLES)?.into(),
        };
        let (items, table) = match item {
            Item::Topics => {
                json::from_slice(&bytes).map(|it: TopicConfigs| (it.topics.len(), Table::Topics(it)))
            }
            Item::Groups => {
                json::from_slice(&bytes).map(|it: GroupConfigs| (it.groups.len(), Table::Groups(it)))
            }
            Item::ConsumerOffsets => json::from_slice(&bytes).map(|it| (0, Table::ConsumerOffsets(it))),
            Item::DelayOffsets => json::from_slice(&bytes).map(|it| (0, Table::DelayOffsets(it))),
            Item::RequestModes => json::from_slice(&bytes).map(|it| (0, Table::RequestModes(it))),
        }?;
        if items != self.items {
            return Err(ReadError::Malformed { expected: "pages that do not overlap" });
        }
        Ok((table, bytes))
    }
}
