//! The tables that a slave copies, and the master's side of that.

use alloc::collections::BTreeMap;
use alloc::string::ToString;
use core::ops::Range;

use super::sync::Table;
use super::topics::Topics;
use crate::basics::Text;
use crate::code::ResponseCode;
use crate::frame::{EncodeError, Envelope, Frame};
use crate::protocol::assignment::{GetAllRequestModes, RequestModes};
use crate::protocol::groups::{GetAllGroups, GetAllGroupsReplyHeader, GroupConfigs};
use crate::protocol::offsets::{ConsumerOffsets, GetAllConsumerOffsets};
use crate::protocol::replication::{
    DelayOffsets, GetDelayOffsets, GetTimerCheckpoint, GetTimerMetrics, TimerCheckpoint, TimerMetrics,
};
use crate::protocol::topics::{GetAllTopics, GetAllTopicsReplyHeader, TopicConfigs};
use crate::protocol::{DataVersion, Received, Request, VersionText};

/// The most topics or groups in a page, as in Java.
pub(super) const PAGE_LEN: i32 = 2000;

/// A broker's tables other than its [`Topics`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metadata {
    /// The consumer groups. Move their `data_version` with every change, or slaves may not copy it.
    pub groups: GroupConfigs,
    /// How far each group has consumed.
    pub consumer_offsets: ConsumerOffsets,
    /// How far delayed messages have been delivered.
    pub delay_offsets: DelayOffsets,
    /// Which groups pop, and which pull.
    pub request_modes: RequestModes,
    /// How far timed messages have been delivered. Java's slaves ask for it; this crate's do not copy it.
    pub timer_checkpoint: TimerCheckpoint,
    /// How many timed messages are waiting. It is served and not copied, like the checkpoint.
    pub timer_metrics: TimerMetrics,
}

impl Metadata {
    /// Takes over a master's table. The topics are the registrar's, and are given back.
    pub(crate) fn take(&mut self, table: Table) -> Option<Topics> {
        match table {
            Table::Topics(topics) => return Some(topics.into()),
            // As in Java, offsets are never deleted: a master that has lost them must not take the slave's too.
            Table::ConsumerOffsets(new) => {
                self.consumer_offsets.data_version = new.data_version;
                self.consumer_offsets.offsets.extend(new.offsets);
            }
            Table::DelayOffsets(offsets) => self.delay_offsets = offsets,
            Table::Groups(groups) => self.groups = groups,
            Table::RequestModes(modes) => self.request_modes = modes,
        }
        None
    }

    /// The reply to a request for one of these tables or for the topics, or `None` for any other frame.
    ///
    /// Topics and groups come in pages if the request asks for that. What cannot be answered, such as a table that
    /// outgrows a frame, gets a `SYSTEM_ERROR` that says why.
    pub fn answer(&self, topics: &Topics, request: &Frame) -> Option<Frame> {
        match request.request_code()? {
            GetAllTopics::CODE => respond(request, |request| topics_page(topics.configs(), request)),
            GetAllGroups::CODE => respond(request, |request| groups_page(&self.groups, request)),
            // Java's slaves from 5.0 fail on this table if it has no version.
            GetAllConsumerOffsets::CODE => {
                let mut table = self.consumer_offsets.clone();
                table.data_version.get_or_insert_default();
                respond::<GetAllConsumerOffsets>(request, |it| it.answer(&(), &table))
            }
            GetDelayOffsets::CODE => {
                respond::<GetDelayOffsets>(request, |it| it.answer(&(), &self.delay_offsets))
            }
            GetTimerCheckpoint::CODE => {
                respond::<GetTimerCheckpoint>(request, |it| it.answer(&(), &self.timer_checkpoint))
            }
            GetTimerMetrics::CODE => {
                respond::<GetTimerMetrics>(request, |it| it.answer(&(), &self.timer_metrics))
            }
            GetAllRequestModes::CODE => {
                respond::<GetAllRequestModes>(request, |it| it.answer(&(), &self.request_modes))
            }
            _ => None,
        }
    }
}

/// The reply that `answer` writes, or a `SYSTEM_ERROR` if the request cannot be read or that cannot be written.
fn respond<'a, R: Request>(
    request: &'a Frame,
    answer: impl FnOnce(&Received<'a, R>) -> Result<Frame, EncodeError>,
) -> Option<Frame> {
    let cause = match Received::read(request) {
        Ok(received) => match answer(&received) {
            Ok(reply) => return Some(reply),
            Err(error) => error.to_string(),
        },
        Err(error) => error.to_string(),
    };
    Envelope::reply(request, ResponseCode::SYSTEM_ERROR).remark(cause).to_frame(&(), &[]).ok()
}

fn topics_page(all: &TopicConfigs, request: &Received<'_, GetAllTopics>) -> Result<Frame, EncodeError> {
    let asked = &request.header;
    let total = all.topics.len();
    let header = GetAllTopicsReplyHeader { total_topics: total.try_into().ok() };
    let Some(page) = page(total, all.data_version, asked.start, &asked.data_version, asked.max_topics) else {
        return request.answer(&header, all);
    };
    let topics = all.topics.iter().take(page.end).skip(page.start);
    let body = TopicConfigs {
        data_version: all.data_version,
        mapping_version: all.mapping_version,
        mapping_details: only(&all.mapping_details, topics.clone().map(|(name, _)| name)),
        topics: topics.map(|(_, topic)| topic.clone()).collect(),
        mappings: BTreeMap::new(),
    };
    request.answer(&header, &body)
}

fn groups_page(all: &GroupConfigs, request: &Received<'_, GetAllGroups>) -> Result<Frame, EncodeError> {
    let asked = &request.header;
    let total = all.groups.len();
    let header = GetAllGroupsReplyHeader { total_groups: total.try_into().ok() };
    let Some(page) = page(total, all.data_version, asked.start, &asked.data_version, asked.max_groups) else {
        return request.answer(&header, all);
    };
    let names = all.groups.keys().take(page.end).skip(page.start);
    let groups = only(&all.groups, names.clone());
    let forbidden = only(&all.forbidden, names);
    request.answer(&header, &GroupConfigs { data_version: all.data_version, forbidden, groups })
}

/// A copy of the entries that have these names.
fn only<'a, T: Clone>(table: &BTreeMap<Text, T>, names: impl Iterator<Item = &'a Text>) -> BTreeMap<Text, T> {
    names.filter_map(|name| Some((name.clone(), table.get(name)?.clone()))).collect()
}

/// The items of a page, if one is asked for. If the asker's version is not the table's, it starts over.
fn page(
    total: usize,
    version: DataVersion,
    start: Option<i32>,
    known: &Option<VersionText<'_>>,
    max: Option<i32>,
) -> Option<Range<usize>> {
    if start.is_none() && known.is_none() && max.is_none() {
        return None;
    }
    let is_same = known.as_ref().and_then(|text| text.parse().ok()) == Some(version);
    let start = if is_same { start.unwrap_or(0).max(0) as usize } else { 0 };
    let end = start + max.unwrap_or(PAGE_LEN).clamp(1, PAGE_LEN) as usize;
    // Java's slave stops one item short of the total, so no item is left alone on a last page.
    let end = if end + 1 == total { total } else { end };
    Some(start..end)
}
