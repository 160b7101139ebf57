//! Learning the list of name servers over HTTP.

use alloc::format;
use alloc::string::String;
use core::time::Duration;

use crate::address::{AddressError, AddressList};
use crate::basics::Text;
use crate::machine::{Clock, Machine, Outbox, Step, Time};
use crate::settings::{ConfigError, refuse_zero, settings};

/// The most of an answer that is looked at, and so the most that a driver need read.
pub const MAX_ANSWER_LEN: usize = 64 << 10;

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
        let port = if domain.contains(':') && !domain.ends_with(']') { "" } else { ":8080" };
        let unit = unit.filter(|unit| !unit.trim().is_empty()).map(|unit| format!("-{unit}?nofix=1"));
        let path = format!("/rocketmq/{}{}", subgroup.unwrap_or("nsaddr"), unit.unwrap_or_default());
        self.url(if domain.is_empty() { String::new() } else { format!("http://{domain}{port}{path}") })
    }
}

/// Asks its driver to fetch a URL from time to time, and reads a list of name servers from each answer.
#[doc(alias = "wsAddr", alias = "DefaultTopAddressing")]
#[derive(Debug)]
pub struct AddressServer {
    config: AddressServerConfig,
    clock: Clock,
    rounds: u64,
    next_fetch: Time,
    /// The deadline of the latest fetch, while it is open.
    deadline: Option<Time>,
    outbox: Outbox<Fetch, Result<AddressList, FetchError>>,
}

/// An HTTP GET to make. Report its end with `handle_fetched`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fetch {
    /// The name of this fetch.
    pub id: FetchId,
    /// What to get.
    pub url: Text,
    /// When to give up. The machine does so by itself, and ignores a later answer.
    pub timeout: Duration,
}

/// The name of one [`Fetch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FetchId(u64);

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
            rounds: 0,
            next_fetch: clock.now(),
            deadline: None,
            outbox: Outbox::default(),
        };
        machine.handle_timeout(now);
        Ok(machine)
    }

    /// A fetch has ended: with a status and a body, or with the cause of its failure.
    pub fn handle_fetched(&mut self, now: Time, id: FetchId, answer: Result<(u16, &[u8]), &str>) {
        if id.0 == self.rounds && self.deadline.take().is_some() {
            self.outbox.note(match answer {
                Ok((200, body)) => read_list(body),
                Ok((status, _)) => Err(FetchError::Status(status)),
                Err(cause) => Err(FetchError::Failed(cause.into())),
            });
        }
        self.handle_timeout(now);
    }
}

impl Machine for AddressServer {
    type Action = Fetch;
    /// The result of each fetch. After an error, keep the old list.
    type Event = Result<AddressList, FetchError>;

    fn poll(&mut self) -> Step<Fetch, Self::Event> {
        self.outbox.poll(|| self.deadline.or(Some(self.next_fetch)))
    }

    fn handle_timeout(&mut self, now: Time) {
        let now = self.clock.advance(now);
        if self.deadline.take_if(|deadline| *deadline <= now).is_some() {
            self.outbox.note(Err(FetchError::TimedOut));
        }
        if self.deadline.is_none() && self.next_fetch <= now {
            self.next_fetch =
                now + if self.rounds == 0 { self.config.first_interval } else { self.config.interval };
            // A caller that does not poll gets no pile of fetches.
            if self.outbox.len() <= 1 {
                self.rounds += 1;
                self.deadline = Some(now + self.config.timeout);
                self.outbox.act(Fetch {
                    id: FetchId(self.rounds),
                    url: self.config.url.clone(),
                    timeout: self.config.timeout,
                });
            }
        }
    }
}

/// The first line that is not blank.
fn read_list(body: &[u8]) -> Result<AddressList, FetchError> {
    let (start, is_whole) = (&body[..body.len().min(MAX_ANSWER_LEN)], body.len() < MAX_ANSWER_LEN);
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&alloc::vec::Vec::from_iter(
            start.as_chunks().0.iter().map(|pair| unit(*pair)),
        ))
    };
    // The answer is often a file that someone has saved with Notepad.
    let text = match start {
        [0xFF, 0xFE, ..] => utf16(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8_lossy(start).into_owned(),
    };
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    let line = text.split_once(['\r', '\n']).map(|(line, _)| line).or(is_whole.then_some(text));
    Ok(line.ok_or(FetchError::TooLong)?.parse()?)
}

/// Why a fetch gave no list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    /// The driver could not fetch the URL.
    #[error("the address server cannot be reached: {0}")]
    Failed(Text),
    /// The driver did not report in time.
    #[error("the address server did not answer in time")]
    TimedOut,
    /// The status was not 200.
    #[error("the address server answered with the status {0}")]
    Status(u16),
    /// The first line does not end within [`MAX_ANSWER_LEN`].
    #[error("the address server's first line is over the limit of {MAX_ANSWER_LEN} bytes")]
    TooLong,
    /// The first line is no list of addresses.
    #[error("the address server's answer is no list: {0}")]
    BadList(#[from] AddressError),
}
