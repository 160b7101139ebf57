//! Learning the list of name servers over HTTP.
//!
//! The machine goes from [`State::Idle`] to [`State::Fetching`] and back. These hold:
//!
//! - At most one fetch is open, and it is the latest. An answer to any other is stale.
//! - Each fetch ends in exactly one event: by its answer, or at its deadline.

use alloc::format;
use core::fmt;
use core::time::Duration;

use super::answer::{FetchError, read_list};
use crate::address::AddressList;
use crate::basics::Text;
use crate::machine::{Clock, Machine, Outbox, Step, Time};
use crate::settings::{ConfigError, refuse_zero, settings};

settings! {
    /// The settings of an [`AddressServer`]. There is no default URL: Java's names a host that is not yours.
    AddressServerConfig {
        /// What to fetch. See also [`domain`](Self::domain).
        url(Text): Text = Text::default(),
        /// From the first fetch to the second. Default: 10 s.
        first_interval: Duration = Duration::from_secs(10),
        /// Between later fetches. Default: 2 minutes.
        interval: Duration = Duration::from_secs(120),
        /// How long a fetch may take. Default: 6 s, which is Java's 3 s to connect and 3 s to read.
        timeout: Duration = Duration::from_secs(6),
    }
}

impl AddressServerConfig {
    /// Sets the URL as Java builds it: `http://DOMAIN:8080/rocketmq/SUBGROUP-UNIT?nofix=1`.
    ///
    /// A domain with a port keeps it. The subgroup is `nsaddr` unless given. A blank unit adds nothing.
    pub fn domain(self, domain: &str, subgroup: Option<&str>, unit: Option<&str>) -> Self {
        if domain.is_empty() {
            return self.url("");
        }
        // The colons of a bracketed IPv6 address are no port.
        let has_port = domain.contains(':') && !domain.ends_with(']');
        let port = if has_port { "" } else { ":8080" };
        let subgroup = subgroup.unwrap_or("nsaddr");
        let mut url = format!("http://{domain}{port}/rocketmq/{subgroup}");
        if let Some(unit) = unit.filter(|unit| !unit.trim().is_empty()) {
            url = format!("{url}-{unit}?nofix=1");
        }
        self.url(url)
    }
}

/// Asks its driver to fetch a URL from time to time, and reads a list of name servers from each answer.
#[doc(alias = "wsAddr", alias = "DefaultTopAddressing")]
#[derive(Debug)]
pub struct AddressServer {
    config: AddressServerConfig,
    clock: Clock,
    state: State,
    /// How many fetches there have been, which is also the id of the latest.
    fetch_count: u64,
    /// The next fetch starts then, or when the open one has ended if that is later.
    next_fetch: Time,
    outbox: Outbox<Fetch, Result<AddressList, FetchError>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Idle,
    Fetching { deadline: Time },
}

/// An HTTP GET to make. Report its end with `handle_fetched`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fetch {
    /// To be given back with the answer.
    pub id: FetchId,
    /// The configured [`url`](AddressServerConfig::url).
    pub url: Text,
    /// When to give up. The machine does so by itself, and ignores a later answer.
    pub timeout: Duration,
}

/// Tells the answer to one [`Fetch`] from a late answer to an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FetchId(u64);

/// Shows the number, for logs.
impl fmt::Display for FetchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl AddressServer {
    /// Starts with a fetch.
    ///
    /// # Errors
    ///
    /// If there is no URL, or a period is zero.
    pub fn new(config: AddressServerConfig, now: Time) -> Result<Self, ConfigError> {
        ConfigError::unless(!config.url.is_empty(), "url", "must be given")?;
        refuse_zero!(config => first_interval, interval, timeout);
        let clock = Clock::new(now);
        let mut machine = Self {
            config,
            clock,
            state: State::Idle,
            fetch_count: 0,
            next_fetch: clock.now(),
            outbox: Outbox::default(),
        };
        machine.handle_timeout(now);
        Ok(machine)
    }

    /// A fetch has ended: with a status and a body, or with the cause of its failure.
    pub fn handle_fetched(&mut self, now: Time, id: FetchId, answer: Result<(u16, &[u8]), &str>) {
        if id == FetchId(self.fetch_count) && self.state != State::Idle {
            let result = match answer {
                Ok((200, body)) => read_list(body),
                Ok((status, _)) => Err(FetchError::Status(status)),
                Err(cause) => Err(FetchError::Failed(cause.into())),
            };
            self.end_fetch(result);
        }
        self.handle_timeout(now);
    }

    fn start_fetch(&mut self, now: Time) {
        debug_assert_eq!(self.state, State::Idle);
        let timeout = self.config.timeout;
        self.fetch_count += 1;
        self.state = State::Fetching { deadline: now + timeout };
        self.outbox.act(Fetch { id: FetchId(self.fetch_count), url: self.config.url.clone(), timeout });
    }

    fn end_fetch(&mut self, result: Result<AddressList, FetchError>) {
        debug_assert_ne!(self.state, State::Idle);
        self.state = State::Idle;
        self.outbox.note(result);
    }
}

impl Machine for AddressServer {
    type Action = Fetch;
    /// The result of each fetch. After an error, keep the old list.
    type Event = Result<AddressList, FetchError>;

    fn poll(&mut self) -> Step<Fetch, Self::Event> {
        self.outbox.poll(|| match self.state {
            State::Idle => Some(self.next_fetch),
            State::Fetching { deadline } => Some(deadline),
        })
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if let State::Fetching { deadline } = self.state
            && deadline <= now
        {
            self.end_fetch(Err(FetchError::TimedOut));
        }
        if self.state == State::Idle && self.next_fetch <= now {
            let interval =
                if self.fetch_count == 0 { self.config.first_interval } else { self.config.interval };
            self.next_fetch = now + interval;
            // A caller that does not poll gets no pile of fetches. One step may be the end of the last, just now.
            if self.outbox.len() <= 1 {
                self.start_fetch(now);
            }
        }
    }
}
