//! The request for a table, or for one page of it.

use core::time::Duration;

use super::table::Item;
use crate::address::Address;
use crate::broker::metadata::PAGE_LEN;
use crate::machine::{Refused, Time};
use crate::protocol::assignment::GetAllRequestModes;
use crate::protocol::groups::{GetAllGroups, GetAllGroupsHeader};
use crate::protocol::offsets::GetAllConsumerOffsets;
use crate::protocol::replication::GetDelayOffsets;
use crate::protocol::topics::{GetAllTopics, GetAllTopicsHeader};
use crate::protocol::{Call, Request, VersionText};
use crate::transport::{Pool, RequestId};

/// A request for the caller to send. Give it back to [`handle_outcome`](super::SlaveSync::handle_outcome).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fetch {
    /// The master's main address, not its HA one.
    pub to: Address,
    /// Which table to ask for.
    pub item: Item,
    /// For topics and groups: the index at which the page starts.
    pub start: i32,
    /// For topics and groups: the version of the pages before, or nothing for the first.
    pub version: VersionText<'static>,
    /// How long it may take.
    pub timeout: Duration,
    /// Tells its outcome from that of a fetch that has been dropped.
    pub(super) number: u64,
}

impl Fetch {
    /// Sends it through a pool.
    ///
    /// # Errors
    ///
    /// If the pool refuses it.
    pub fn send(&self, now: Time, pool: &mut Pool) -> Result<RequestId, Refused> {
        let start = Some(self.start);
        let data_version = Some(self.version.clone());
        match self.item {
            Item::Topics => {
                let header = GetAllTopicsHeader { start, data_version, max_topics: Some(PAGE_LEN) };
                self.call(now, pool, Call::<GetAllTopics>::new(&header))
            }
            Item::Groups => {
                let header = GetAllGroupsHeader { start, data_version, max_groups: Some(PAGE_LEN) };
                self.call(now, pool, Call::<GetAllGroups>::new(&header))
            }
            Item::ConsumerOffsets => self.call(now, pool, Call::<GetAllConsumerOffsets>::new(&())),
            Item::DelayOffsets => self.call(now, pool, Call::<GetDelayOffsets>::new(&())),
            Item::RequestModes => self.call(now, pool, Call::<GetAllRequestModes>::new(&())),
        }
    }

    fn call<R: Request>(&self, now: Time, pool: &mut Pool, call: Call<'_, R>) -> Result<RequestId, Refused> {
        let ticket = pool.request(now, &self.to, call, self.timeout)?;
        Ok(ticket.id())
    }
}
