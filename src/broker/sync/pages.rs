//! Collecting the pages of a table, and joining them.
//!
//! Topics and groups come in pages. Any other table, and any from a master that does not page, is a single page.

use alloc::vec::Vec;

use bytes::Bytes;

use super::table::{Item, Table};
use crate::frame::Frame;
use crate::json;
use crate::protocol::groups::GetAllGroups;
use crate::protocol::offsets::GetAllConsumerOffsets;
use crate::protocol::topics::GetAllTopics;
use crate::protocol::{DataVersion, ReadError, Reply, VersionText};

/// The members of a page's JSON that are split over the pages. The others are the same in each.
const PAGED_MEMBERS: [&str; 4] =
    ["topicConfigTable", "topicQueueMappingDetailMap", "subscriptionGroupTable", "forbiddenTable"];

/// The pages that have come of one version of a table.
#[derive(Default)]
pub(super) struct Pages {
    bodies: Vec<Bytes>,
    /// How many topics or groups they hold. It is 0 for other tables.
    item_count: usize,
    /// The version that all of them have. Other tables have none.
    version: Option<DataVersion>,
}

/// Whether a table has all its pages.
pub(super) enum Progress {
    Partial,
    Complete,
}

/// What a reply says of its place in a table.
#[derive(Default)]
struct Page {
    version: Option<DataVersion>,
    item_count: usize,
    /// How many items the whole table has. A reply without this is the whole table.
    total: Option<i32>,
}

impl Page {
    fn read(item: Item, frame: &Frame) -> Result<Self, ReadError> {
        match item {
            Item::Topics => {
                let reply = Reply::<GetAllTopics>::read(frame)?;
                let body = reply.body()?;
                let total = reply.header.total_topics;
                Ok(Self { version: Some(body.data_version), item_count: body.topics.len(), total })
            }
            Item::Groups => {
                let reply = Reply::<GetAllGroups>::read(frame)?;
                let body = reply.body()?;
                let total = reply.header.total_groups;
                Ok(Self { version: Some(body.data_version), item_count: body.groups.len(), total })
            }
            Item::ConsumerOffsets | Item::DelayOffsets | Item::RequestModes => {
                // None of these has a header, or a result other than success, so one type checks them all.
                Reply::<GetAllConsumerOffsets>::read(frame)?;
                Ok(Self::default())
            }
        }
    }
}

impl Pages {
    /// Takes the reply to the request for the next page.
    pub fn add(&mut self, item: Item, frame: &Frame) -> Result<Progress, ReadError> {
        let page = Page::read(item, frame)?;
        // When the version has moved, the master starts over, and this is the new first page.
        if page.version != self.version || page.total.is_none() {
            *self = Self { version: page.version, ..Self::default() };
        }
        self.bodies.push(frame.body_bytes());
        self.item_count += page.item_count;

        let total = page.total.unwrap_or(0).max(0) as usize;
        if self.item_count >= total {
            Ok(Progress::Complete)
        } else if page.item_count == 0 {
            // Asking again would get the same page for ever.
            Err(ReadError::Malformed { expected: "as many items as the total says" })
        } else {
            Ok(Progress::Partial)
        }
    }

    /// The index at which the next page starts.
    pub fn item_count(&self) -> usize {
        self.item_count
    }

    pub fn byte_len(&self) -> usize {
        self.bodies.iter().map(Bytes::len).sum()
    }

    /// The first page as it came. It holds the version, so an equal one later means an unchanged table.
    pub fn into_first(self) -> Option<Bytes> {
        self.bodies.into_iter().next()
    }

    /// The version as the request for the next page names it.
    pub fn version_text(&self) -> VersionText<'static> {
        self.version.map(VersionText::new).unwrap_or_default()
    }

    /// The whole table, and its text.
    pub fn join(&self, item: Item) -> Result<(Table, Bytes), ReadError> {
        let bytes = match &self.bodies[..] {
            [only] => only.clone(),
            bodies => {
                let pages = Vec::from_iter(bodies.iter().map(|body| &body[..]));
                json::merge_pages(&pages, &PAGED_MEMBERS)?.into()
            }
        };
        let table = match item {
            Item::Topics => Table::Topics(json::from_slice(&bytes)?),
            Item::Groups => Table::Groups(json::from_slice(&bytes)?),
            Item::ConsumerOffsets => Table::ConsumerOffsets(json::from_slice(&bytes)?),
            Item::DelayOffsets => Table::DelayOffsets(json::from_slice(&bytes)?),
            Item::RequestModes => Table::RequestModes(json::from_slice(&bytes)?),
        };
        let distinct = match &table {
            Table::Topics(configs) => configs.topics.len(),
            Table::Groups(configs) => configs.groups.len(),
            Table::ConsumerOffsets(_) | Table::DelayOffsets(_) | Table::RequestModes(_) => 0,
        };
        // An item that came twice has taken the place of one that never came.
        if distinct != self.item_count {
            return Err(ReadError::Malformed { expected: "pages that do not overlap" });
        }
        Ok((table, bytes))
    }
}
