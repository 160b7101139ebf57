//! Fetching each table in rounds, a page at a time.
//!
//! A round starts a [`Transfer`] for each table that has none. That ends when its last page has come, its first page
//! shows that nothing has changed, or a fetch fails. These hold:
//!
//! - A table has at most one transfer, and a transfer exactly one open fetch. So a slow table delays no other.
//! - There is no transfer while it is paused, or has no master.
//! - All that is `known` has come from the present master.

use core::fmt;

use bytes::Bytes;

use super::config::Config;
use super::event::Event;
use super::fetch::Fetch;
use super::pages::{Pages, Progress};
use super::table::{ITEMS, Item};
use crate::address::Address;
use crate::broker::error::RequestError;
use crate::code::{ResponseCode, Version};
use crate::frame::Frame;
use crate::machine::{Clock, Machine, Outbox, Refused, Step, Time};
use crate::settings::ConfigError;

/// Fetches a master's tables, at once and then in rounds, and reports those that have changed.
///
/// [`Metadata::answer`](crate::broker::Metadata::answer) is the master's side.
#[doc(alias = "SlaveSynchronize")]
pub struct SlaveSync {
    config: Config,
    clock: Clock,
    master: Option<Address>,
    /// The release that the master's replies have named.
    master_version: Option<Version>,
    schedule: Schedule,
    is_hurried: bool,
    /// How many fetches there have been, which is also the number of the latest.
    fetch_count: u64,
    /// The tables that are on their way, by [`Item`].
    open: [Option<Transfer>; ITEMS.len()],
    /// The first page of each table as last reported, by [`Item`]. It has the version, so it speaks for the others.
    known: [Option<Bytes>; ITEMS.len()],
    outbox: Outbox<Fetch, Event>,
}

/// Leaves out the pages that it holds.
impl fmt::Debug for SlaveSync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SlaveSync")
            .field("master", &self.master)
            .field("schedule", &self.schedule)
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Schedule {
    /// A round starts then, or as soon afterwards as there is a master.
    NextRound(Time),
    Paused,
}

/// One table on its way.
struct Transfer {
    /// The open fetch. The answer to any other is stale.
    number: u64,
    /// For all its pages together.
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
        config.check()?;
        Ok(Self {
            config,
            clock: Clock::new(now),
            master: None,
            master_version: None,
            schedule: Schedule::NextRound(now),
            is_hurried: false,
            fetch_count: 0,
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
            if self.schedule != Schedule::Paused {
                self.schedule = Schedule::NextRound(now);
            }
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
        if self.schedule != Schedule::Paused {
            self.schedule = Schedule::Paused;
            self.open = Default::default();
            self.outbox.retain_actions(|_| false);
        }
    }

    /// Ends a pause, with a round at once.
    pub fn resume(&mut self, now: Time) {
        if self.schedule == Schedule::Paused {
            self.schedule = Schedule::NextRound(now);
            self.handle_timeout(now);
        }
    }

    /// Brings the next round forward, as when a table is known to have changed. It starts once no fetch is open, since
    /// one may have read its table before the change.
    pub fn hurry(&mut self, now: Time) {
        self.is_hurried = true;
        self.handle_timeout(now);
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
        let open = &mut self.open[item as usize];
        // A pause or another master has dropped the transfer of any other fetch.
        if open.as_ref().is_some_and(|transfer| transfer.number == fetch.number)
            && let Some(transfer) = open.take()
        {
            let result = match outcome {
                Ok(reply) => self.take_page(item, transfer, &reply),
                Err(error) => Err(error),
            };
            if let Err(error) = result {
                self.on_failure(item, error);
            }
        }
        self.handle_timeout(now);
    }

    fn on_failure(&mut self, item: Item, error: RequestError) {
        let is_expected = item == Item::RequestModes && self.lacks_request_modes(&error);
        if !is_expected {
            self.outbox.note(Event::Failed { item, error });
        }
    }

    fn next_round(&self) -> Option<Time> {
        match self.schedule {
            Schedule::NextRound(at) if self.master.is_some() => Some(at),
            Schedule::NextRound(_) | Schedule::Paused => None,
        }
    }

    /// A master before 5.0 has no such table. Some say so, and some, such as 4.4, do not answer.
    fn lacks_request_modes(&self, error: &RequestError) -> bool {
        match error {
            RequestError::Failed(error) => error.code() == Some(ResponseCode::REQUEST_CODE_NOT_SUPPORTED),
            _ => self.master_version.is_some_and(|version| version < Version::V5_0_0),
        }
    }

    /// Reports the table if this page completes it, and otherwise asks for the next.
    fn take_page(&mut self, item: Item, transfer: Transfer, reply: &Frame) -> Result<(), RequestError> {
        self.master_version = Some(reply.version());
        let is_unchanged = reply.response_code() == Some(ResponseCode::SUCCESS)
            && self.known[item as usize].as_deref() == Some(reply.body());
        if is_unchanged {
            return Ok(());
        }
        let mut pages = transfer.pages;
        let progress = pages.add(item, reply)?;
        Refused::at_cap(pages.byte_len().saturating_sub(1), self.config.max_table_len, "max_table_len")?;
        match progress {
            Progress::Partial => self.fetch(item, transfer.deadline, pages),
            Progress::Complete => {
                let (table, bytes) = pages.join(item)?;
                self.known[item as usize] = pages.into_first();
                self.outbox.note(Event::Changed { item, table, bytes });
            }
        }
        Ok(())
    }

    /// Asks for the page that follows `pages`.
    fn fetch(&mut self, item: Item, deadline: Time, pages: Pages) {
        debug_assert!(self.open[item as usize].is_none() && self.schedule != Schedule::Paused);
        let Some(to) = self.master.clone() else { return debug_assert!(false, "a fetch without a master") };
        let timeout = match item {
            // With no time left this fails at once, and says so.
            Item::Topics | Item::Groups => self.config.page_timeout.min(deadline - self.clock.now()),
            _ => self.config.timeout,
        };
        self.fetch_count += 1;
        let start = pages.item_count().try_into().unwrap_or(i32::MAX);
        let version = pages.version_text();
        self.outbox.act(Fetch { to, item, start, version, timeout, number: self.fetch_count });
        self.open[item as usize] = Some(Transfer { number: self.fetch_count, deadline, pages });
    }
}

impl Machine for SlaveSync {
    type Action = Fetch;
    type Event = Event;

    fn poll(&mut self) -> Step<Fetch, Event> {
        let wake = self.next_round();
        self.outbox.poll(|| wake)
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        let is_early = self.is_hurried && self.open.iter().all(Option::is_none);
        if self.next_round().is_some_and(|at| at <= now || is_early) {
            self.is_hurried &= !is_early;
            self.schedule = Schedule::NextRound(now + self.config.interval);
            for item in ITEMS {
                if self.open[item as usize].is_none() {
                    self.fetch(item, now + self.config.paging_timeout, Pages::default());
                }
            }
        }
    }
}
