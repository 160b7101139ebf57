//! Keeping a slave's tables in step with its master's.
//!
//! ```
//! use rocketmq_wire::broker::sync::{Config, SlaveSync};
//! use rocketmq_wire::machine::{Machine, Step, Time};
//! use rocketmq_wire::transport::Pool;
//!
//! let mut sync = SlaveSync::new(Config::default(), Time::ZERO)?;
//! sync.set_master(Time::ZERO, Some("192.0.2.1:10911".parse()?));
//!
//! let mut pool = Pool::new(Default::default(), Time::ZERO)?;
//! while let Step::Do(fetch) = sync.poll() {
//!     fetch.send(Time::ZERO, &mut pool)?; // Its outcome goes to `handle_outcome`, with `fetch`.
//! }
//! assert_eq!(pool.stats().requests, 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod pages;

use core::fmt;
use core::time::Duration;

use bytes::Bytes;
use pages::Pages;

use super::RequestError;
use super::metadata::PAGE_LEN;
use crate::address::Address;
use crate::code::{ResponseCode, Version};
use crate::frame::Frame;
use crate::machine::{Clock, Machine, Outbox, Step, Time};
use crate::protocol::assignment::{GetAllRequestModes, RequestModes};
use crate::protocol::groups::{GetAllGroups, GetAllGroupsHeader, GroupConfigs};
use crate::protocol::offsets::{ConsumerOffsets, GetAllConsumerOffsets};
use crate::protocol::replication::{DelayOffsets, GetDelayOffsets};
use crate::protocol::topics::{GetAllTopics, GetAllTopicsHeader, TopicConfigs};
use crate::protocol::{Call, VersionText};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::{Pool, Refused, RequestId};

settings! {
    /// The settings of a [`SlaveSync`]. None may be zero.
    Config {
        /// How often to fetch each table. Default: 10 s.
        interval: Duration = Duration::from_secs(10),
        /// How long a table may take that does not come in pages. Default: 3 s.
        timeout: Duration = Duration::from_secs(3),
        /// How long a page of topics or groups may take. Default: 30 s.
        page_timeout: Duration = Duration::from_secs(30),
        /// How long all pages of a table may take, with any starting over. Default: 60 s.
        paging_timeout: Duration = Duration::from_secs(60),
        /// The most bytes in all pages of a table. Default: 256 MiB.
        max_table_len: usize = 256 << 20,
    }
}

/// A kind of table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Item {
    /// The topics, with the mappings of the static ones.
    Topics,
    /// How far each group has consumed.
    ConsumerOffsets,
    /// How far delayed messages have been delivered.
    DelayOffsets,
    /// The consumer groups.
    Groups,
    /// Which groups pop. Masters before 5.0 have no such table, and that is no failure.
    RequestModes,
}

const ITEMS: [Item; 5] =
    [Item::Topics, Item::ConsumerOffsets, Item::DelayOffsets, Item::Groups, Item::RequestModes];

impl Item {
    /// The name of the file in a Java broker's `config` folder whose format the table's bytes have.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Topics => "topics.json",
            Self::ConsumerOffsets => "consumerOffset.json",
            Self::DelayOffsets => "delayOffset.json",
            Self::Groups => "subscriptionGroup.json",
            Self::RequestModes => "messageRequestMode.json",
        }
    }
}

/// A whole table, as the master has it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Table {
    /// [`Item::Topics`].
    Topics(TopicConfigs),
    /// [`Item::ConsumerOffsets`].
    ConsumerOffsets(ConsumerOffsets),
    /// [`Item::DelayOffsets`].
    DelayOffsets(DelayOffsets),
    /// [`Item::Groups`].
    Groups(GroupConfigs),
    /// [`Item::RequestModes`].
    RequestModes(RequestModes),
}

/// What a [`SlaveSync`] reports.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A table has come for the first time from this master, or is not as it was. It replaces the old one whole.
    #[non_exhaustive]
    Changed {
        /// Its kind.
        item: Item,
        /// The table.
        table: Table,
        /// Its text as the master wrote it, with members that this crate does not know. Pages are joined.
        bytes: Bytes,
    },
    /// A table could not be fetched. The others go on, and the next round tries again.
    #[non_exhaustive]
    Failed {
        /// Its kind.
        item: Item,
        /// Why.
        error: RequestError,
    },
}

/// Shows how long a table's text is, and not the table.
impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Changed { item, bytes, .. } => f
                .debug_struct("Changed")
                .field("item", item)
                .field("len", &bytes.len())
                .finish_non_exhaustive(),
            Self::Failed { item, error } => {
                f.debug_struct("Failed").field("item", item).field("error", error).finish()
            }
        }
    }
}

/// A request for the caller to send. Give it back to [`SlaveSync::handle_outcome`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fetch {
    /// The master.
    pub to: Address,
    /// The table.
    pub item: Item,
    /// For topics and groups: the index at which the page starts.
    pub start: i32,
    /// For topics and groups: the version of the pages before, or nothing for the first.
    pub version: VersionText<'static>,
    /// How long it may take.
    pub timeout: Duration,
    number: u64,
}

impl Fetch {
    /// Sends it through a pool.
    ///
    /// # Errors
    ///
    /// If the pool refuses it.
    pub fn send(&self, now: Time, pool: &mut Pool) -> Result<RequestId, Refused> {
        let (to, timeout, start, data_version) =
            (&self.to, self.timeout, Some(self.start), Some(self.version.clone()));
        Ok(match self.item {
            Item::Topics => {
                let header = GetAllTopicsHeader { start, data_version, max_topics: Some(PAGE_LEN) };
                pool.request(now, to, Call::<GetAllTopics>::new(&header), timeout)?.id()
            }
            Item::Groups => {
                let header = GetAllGroupsHeader { start, data_version, max_groups: Some(PAGE_LEN) };
                pool.request(now, to, Call::<GetAllGroups>::new(&header), timeout)?.id()
            }
            Item::ConsumerOffsets => {
                pool.request(now, to, Call::<GetAllConsumerOffsets>::new(&()), timeout)?.id()
            }
            Item::DelayOffsets => pool.request(now, to, Call::<GetDelayOffsets>::new(&()), timeout)?.id(),
            Item::RequestModes => pool.request(now, to, Call::<GetAllRequestModes>::new(&()), timeout)?.id(),
        })
    }
}

/// Fetches a master's tables, at once and then in rounds, and reports those that have changed.
///
/// [`Metadata::answer`](super::Metadata::answer) is the master's side.
#[doc(alias = "SlaveSynchronize")]
pub struct SlaveSync {
    config: Config,
    clock: Clock,
    master: Option<Address>,
    /// The release that the master's replies have named.
    master_version: Option<Version>,
    /// None while it is paused.
    next_round: Option<Time>,
    fetches: u64,
    /// By [`Item`], as is the next.
    open: [Option<Transfer>; ITEMS.len()],
    /// The first page of each table as last reported. It has the version, so it speaks for the others.
    known: [Option<Bytes>; ITEMS.len()],
    outbox: Outbox<Fetch, Event>,
}

/// Leaves out the pages that it holds.
impl fmt::Debug for SlaveSync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SlaveSync")
            .field("master", &self.master)
            .field("next_round", &self.next_round)
            .finish_non_exhaustive()
    }
}

struct Transfer {
    /// The open fetch. The answer to any other is stale.
    number: u64,
    deadline: Time,
    pages: Pages,
}

impl SlaveSync {
    /// Starts without a master.
    ///
    /// # Errors
    ///
    /// If a setting is zero.
    pub fn new(config: Config, now: Time) -> Result<Self, ConfigError> {
        refuse_zero!(config => interval, timeout, page_timeout, paging_timeout, max_table_len);
        Ok(Self {
            config,
            clock: Clock::new(now),
            master: None,
            master_version: None,
            next_round: Some(now),
            fetches: 0,
            open: Default::default(),
            known: Default::default(),
            outbox: Outbox::default(),
        })
    }

    /// Sets the master's address. With another one, what is under way is dropped and a round starts.
    pub fn set_master(&mut self, now: Time, master: Option<Address>) {
        if master != self.master {
            self.master = master;
            self.master_version = None;
            self.next_round = self.next_round.map(|_| now);
            self.open = Default::default();
            self.known = Default::default();
            self.outbox = Outbox::default();
        }
        self.handle_timeout(now);
    }

    /// Drops what is under way, and fetches nothing until it is resumed.
    ///
    /// A master that has lost its disk has lost its tables too, so pause while the
    /// [`Follower`](crate::ha::follower::Follower) of a log that is not empty is not copying.
    pub fn pause(&mut self) {
        if self.next_round.take().is_some() {
            self.open = Default::default();
            self.outbox.retain_actions(|_| false);
        }
    }

    /// Ends a pause, with a round at once.
    pub fn resume(&mut self, now: Time) {
        if self.next_round.is_none() {
            self.next_round = Some(now);
            self.handle_timeout(now);
        }
    }

    /// Whose tables it copies.
    pub fn master(&self) -> Option<&Address> {
        self.master.as_ref()
    }

    /// Has a table reported again in the next round, as when the caller could not store it.
    pub fn sync_again(&mut self, item: Item) {
        self.known[item as usize] = None;
    }

    /// A [`Fetch`] has ended.
    pub fn handle_outcome(&mut self, now: Time, fetch: &Fetch, outcome: Result<Frame, RequestError>) {
        self.clock.advance(now);
        let item = fetch.item;
        if let Some(transfer) = self.open[item as usize].take_if(|transfer| transfer.number == fetch.number) {
            match outcome.and_then(|frame| self.take_page(item, transfer, &frame)) {
                Err(error) if item == Item::RequestModes && self.lacks_request_modes(&error) => {}
                Err(error) => self.outbox.note(Event::Failed { item, error }),
                Ok(()) => {}
            }
        }
        self.handle_timeout(now);
    }

    /// A master before 5.0 has no such table. Some say so, and some, such as 4.4, do not answer.
    fn lacks_request_modes(&self, error: &RequestError) -> bool {
        match error {
            RequestError::Failed(error) => error.code() == Some(ResponseCode::REQUEST_CODE_NOT_SUPPORTED),
            _ => self.master_version.is_some_and(|version| version < Version::V5_0_0),
        }
    }

    fn take_page(
        &mut self,
        item: Item,
        Transfer { deadline, mut pages, .. }: Transfer,
        frame: &Frame,
    ) -> Result<(), RequestError> {
        self.master_version = Some(frame.version());
        if frame.response_code() == Some(ResponseCode::SUCCESS)
            && self.known[item as usize].as_deref() == Some(frame.body())
        {
            return Ok(());
        }
        let is_last = pages.add(item, frame)?;
        let len: usize = pages.bodies.iter().map(Bytes::len).sum();
        Refused::at_cap(len.saturating_sub(1), self.config.max_table_len, "max_table_len")?;
        if is_last {
            let (table, bytes) = pages.finish(item)?;
            self.known[item as usize] = pages.bodies.into_iter().next();
            self.outbox.note(Event::Changed { item, table, bytes });
        } else {
            self.fetch(item, deadline, pages);
        }
        Ok(())
    }

    fn fetch(&mut self, item: Item, deadline: Time, pages: Pages) {
        let Some(to) = self.master.clone() else { return };
        let timeout = match item {
            // With no time left this fails at once, and says so.
            Item::Topics | Item::Groups => self.config.page_timeout.min(deadline - self.clock.now()),
            _ => self.config.timeout,
        };
        self.fetches += 1;
        let (start, version) = (pages.items.try_into().unwrap_or(i32::MAX), pages.version_text());
        self.outbox.act(Fetch { to, item, start, version, timeout, number: self.fetches });
        self.open[item as usize] = Some(Transfer { number: self.fetches, deadline, pages });
    }
}

impl Machine for SlaveSync {
    type Action = Fetch;
    type Event = Event;

    fn poll(&mut self) -> Step<Fetch, Event> {
        self.outbox.poll(|| self.next_round.filter(|_| self.master.is_some()))
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.master.is_some() && self.next_round.is_some_and(|at| at <= now) {
            self.next_round = Some(now + self.config.interval);
            for item in ITEMS {
                if self.open[item as usize].is_none() {
                    self.fetch(item, now + self.config.paging_timeout, Pages::default());
                }
            }
        }
    }
}
