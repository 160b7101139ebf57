//! The two kinds of message id. Both are 32 or 56 hexadecimal digits, and nothing tells one from the other.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::net::{IpAddr, SocketAddr};
use core::ops::Deref;
use core::str::FromStr;

use crate::basics::{Text, UnixMillis, excerpt};
use crate::serial::serde_text;

/// Where a message is stored: the id that a broker gives it.
///
/// ```
/// use rocketmq_wire::message::OffsetId;
///
/// let id: OffsetId = "C000020100002A9F0000000000000400".parse()?;
/// assert_eq!(id.host.to_string(), "192.0.2.1:10911");
/// assert_eq!(id.offset, 1024);
/// # Ok::<(), rocketmq_wire::message::OffsetIdError>(())
/// ```
#[doc(alias = "MessageId", alias = "offsetMsgId", alias = "createMessageId", alias = "decodeMessageId")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OffsetId {
    /// The broker to fetch the message from.
    pub host: SocketAddr,
    /// Where the record starts in that broker's commit log, in bytes.
    pub offset: i64,
}

impl fmt::Display for OffsetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_iter(hex(&HostBytes::new(self.host)).chain(hex(&self.offset.to_be_bytes()))))
    }
}

impl FromStr for OffsetId {
    type Err = OffsetIdError;

    fn from_str(text: &str) -> Result<Self, OffsetIdError> {
        parse_offset_id(text).ok_or_else(|| OffsetIdError { text: excerpt(text) })
    }
}

/// Reads the hexadecimal of `4 or 16 bytes of address | i32 port | i64 offset`.
fn parse_offset_id(text: &str) -> Option<OffsetId> {
    if !matches!(text.len(), 32 | 56) {
        return None;
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len() / 2);
    for pair in text.as_bytes().chunks(2) {
        bytes.push((digit(pair[0])? << 4 | digit(pair[1])?) as u8);
    }
    let (host, offset) = bytes.split_last_chunk()?;
    let (ip, port) = host.split_last_chunk()?;
    let ip = match <[u8; 4]>::try_from(ip) {
        Ok(v4) => IpAddr::from(v4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(ip).ok()?),
    };
    let port = i32::from_be_bytes(*port).try_into().ok()?;
    Some(OffsetId { host: SocketAddr::new(ip, port), offset: i64::from_be_bytes(*offset) })
}

serde_text!(OffsetId);

/// Text that is no [`OffsetId`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is no offset id, which is 32 or 56 hexadecimal digits with a port up to 65535 in them")]
#[non_exhaustive]
pub struct OffsetIdError {
    /// The text, shortened if it is long.
    pub text: Text,
}

/// Makes the ids that a producer gives its messages, in Java's format: an address, a process id, a number of the
/// generator's own, the milliseconds since the month began (in UTC), and a counter.
///
/// One generator repeats no id within a month, even if the clock stands still or steps back.
#[doc(alias = "MessageClientIDSetter", alias = "UNIQ_KEY", alias = "createUniqID")]
#[derive(Debug)]
pub struct UniqueIds {
    /// The latest id. All but the last [`TAIL_LEN`] digits are the same in each.
    digits: Vec<u8>,
    /// Never goes back, and moves on whenever the counter wraps, so that no pair of the two comes twice.
    time: UnixMillis,
    counter: u16,
}

/// The digits of an id's time and counter.
const TAIL_LEN: usize = 12;

impl UniqueIds {
    /// Only the low 16 bits of `process_id` are used. `salt` sets generators in one process apart: make it random.
    pub fn new(ip: IpAddr, process_id: u32, salt: u32) -> Self {
        let host = HostBytes::new(SocketAddr::new(ip, 0));
        let parts = [&host[..host.len() - 4], &(process_id as u16).to_be_bytes(), &salt.to_be_bytes()];
        let prefix = parts.into_iter().flat_map(hex).map(|digit| digit as u8);
        Self { digits: prefix.chain([b'0'; TAIL_LEN]).collect(), time: UnixMillis(i64::MIN), counter: 0 }
    }

    /// An id for a message that is made at `now`.
    pub fn next(&mut self, now: UnixMillis) -> String {
        self.next_str(now).into()
    }

    pub(crate) fn next_str(&mut self, now: UnixMillis) -> &str {
        self.time = self.time.max(now);
        let tail = u64::from(millis_into_month(self.time)) << 16 | u64::from(self.counter);
        self.counter = self.counter.wrapping_add(1);
        if self.counter == 0 {
            self.time.0 = self.time.0.saturating_add(1);
        }
        if let Some(digits) = self.digits.last_chunk_mut::<TAIL_LEN>() {
            for (place, digit) in digits.iter_mut().rev().enumerate() {
                *digit = HEX_DIGITS[(tail >> (4 * place) & 15) as usize];
            }
        }
        str::from_utf8(&self.digits).unwrap_or_default()
    }
}

fn millis_into_month(time: UnixMillis) -> u32 {
    const DAY: i64 = 86_400_000;
    // The calendar repeats every 400 years. Counted from a 1 March, leap days come last in their years.
    let of_era = (time.0.div_euclid(DAY) + 719_468).rem_euclid(146_097);
    let years = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
    let of_year = of_era - (365 * years + years / 4 - years / 100);
    let of_month = of_year - (153 * ((5 * of_year + 2) / 153) + 2) / 5;
    (of_month * DAY + time.0.rem_euclid(DAY)) as u32
}

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

fn hex(bytes: &[u8]) -> impl Iterator<Item = char> {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| HEX_DIGITS[usize::from(digit)].into())
}

/// A host as records and ids have it: 4 or 16 bytes of address, and 4 of port.
pub(super) struct HostBytes {
    bytes: [u8; 20],
    /// Where the address starts: an IPv4 one leaves the first 12 bytes unused.
    start: usize,
}

impl HostBytes {
    pub fn new(host: SocketAddr) -> Self {
        let (ip, start) = match host.ip() {
            IpAddr::V4(ip) => (ip.to_ipv6_compatible(), 12),
            IpAddr::V6(ip) => (ip, 0),
        };
        let mut bytes = [0; 20];
        bytes[..16].copy_from_slice(&ip.octets());
        bytes[18..].copy_from_slice(&host.port().to_be_bytes());
        Self { bytes, start }
    }
}

impl Deref for HostBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..]
    }
}
