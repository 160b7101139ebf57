//! Host and port as RocketMQ writes them, lists of them, and the difference of two lists.
//!
//! ```
//! use rocketmq_wire::address::AddressList;
//!
//! let old: AddressList = "a:9876; http://b:9876;".parse()?;
//! let new: AddressList = "b:9876;::1:9876".parse()?;
//! let change = old.change_to(&new);
//! assert_eq!(change.added, ["[::1]:9876".parse()?]);
//! assert_eq!(change.removed, ["a:9876".parse()?]);
//! # Ok::<(), rocketmq_wire::address::AddressError>(())
//! ```

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::fmt;
use core::net::{Ipv6Addr, SocketAddr, SocketAddrV6};
use core::ops::Deref;
use core::str::FromStr;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::basics::{Text, excerpt};
use crate::serial::{serde_fields, serde_text};
use crate::settings::plain_settings;

/// A host and a port. The host is a name, an IPv4 address or an IPv6 address; resolving names is the driver's job.
///
/// Parsing takes IPv6 with or without brackets, since Java splits at the last colon and brokers advertise both.
///
/// Java adds a zone to any IPv6 address, as in `[0:0:0:0:0:0:0:1%lo]:10911`. It names an interface of the sender's, and
/// resolvers refuse it on most addresses. So only a link-local address keeps its zone, as it means nothing without.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    host: Text,
    port: u16,
}

impl Address {
    /// The host, without brackets. All spellings of an IPv6 address give the same text, such as `::1` or
    /// `fe80::1%eth0`.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The TCP port. Parsing refuses 0.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The same host with another port.
    #[must_use]
    pub fn with_port(&self, port: u16) -> Self {
        Self { host: self.host.clone(), port }
    }

    /// The socket address, unless the host or its zone is a name, which a resolver must look up.
    pub fn socket_addr(&self) -> Option<SocketAddr> {
        match self.host.split_once('%') {
            Some((ip, zone)) => {
                Some(SocketAddrV6::new(ip.parse().ok()?, self.port, 0, zone.parse().ok()?).into())
            }
            None => Some(SocketAddr::new(self.host.parse().ok()?, self.port)),
        }
    }

    fn from_ipv6(ip: Ipv6Addr, zone: &str, port: u16) -> Self {
        let needs_zone = ip.is_unicast_link_local() && zone != NO_ZONE;
        let host = if needs_zone { format!("{ip}%{zone}") } else { ip.to_string() };
        Self { host: host.into(), port }
    }
}

serde_text!(Address);
plain_settings!(Address, AddressList);

/// The index that no interface has.
const NO_ZONE: &str = "0";

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        match address {
            SocketAddr::V4(v4) => Self { host: v4.ip().to_string().into(), port: v4.port() },
            SocketAddr::V6(v6) => Self::from_ipv6(*v6.ip(), &v6.scope_id().to_string(), v6.port()),
        }
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = trim(text);
        let entry = || excerpt(text);
        if text.contains([',', '，', '；']) {
            return Err(AddressError::Separator { entry: entry() });
        }
        let plain = match text.split_at_checked("http://".len()) {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http://") => rest,
            _ => text,
        };
        let (host, port) = plain.rsplit_once(':').ok_or_else(|| AddressError::Port { entry: entry() })?;
        let port = port.parse().ok().filter(|&number| number != 0 && !port.starts_with('+'));
        let port = port.ok_or_else(|| AddressError::Port { entry: entry() })?;

        if is_name(host) {
            return Ok(Self { host: host.into(), port });
        }
        let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        match parse_ipv6(bare) {
            Some((ip, zone)) => Ok(Self::from_ipv6(ip, zone, port)),
            // What looked like a port is the address's last group.
            None if parse_ipv6(plain).is_some() => Err(AddressError::Port { entry: entry() }),
            None => Err(AddressError::Host { entry: entry() }),
        }
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// An IPv6 address and its zone.
fn parse_ipv6(text: &str) -> Option<(Ipv6Addr, &str)> {
    let (ip, zone) = text.split_once('%').unwrap_or((text, NO_ZONE));
    if is_name(zone) { Some((ip.parse().ok()?, zone)) } else { None }
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}')
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Addresses in order, each once. As text they are separated by `;`.
///
/// Parsing allows white space, blank entries and `http://` in front of an entry. One bad entry fails the list.
#[doc(alias = "namesrvAddr")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressList(Vec<Address>);

impl AddressList {
    /// What replacing this list with `new` would change. An empty `new` changes nothing, and nor does order.
    #[doc(alias = "updateNameServerAddressList")]
    pub fn change_to(&self, new: &Self) -> ListChange {
        let new = if new.is_empty() { self } else { new };
        let old_set = BTreeSet::from_iter(self);
        let new_set = BTreeSet::from_iter(new);
        let (unchanged, removed) = self.iter().cloned().partition(|address| new_set.contains(address));
        let added = new.iter().filter(|address| !old_set.contains(address)).cloned().collect();
        ListChange { added, removed, unchanged }
    }

    /// The same addresses in an order that `seed` decides, so that clients spread over the servers.
    #[must_use]
    pub fn shuffled(mut self, seed: u64) -> Self {
        fastrand::Rng::with_seed(seed).shuffle(&mut self.0);
        self
    }
}

impl Deref for AddressList {
    type Target = [Address];

    fn deref(&self) -> &[Address] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a AddressList {
    type Item = &'a Address;
    type IntoIter = core::slice::Iter<'a, Address>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl IntoIterator for AddressList {
    type Item = Address;
    type IntoIter = alloc::vec::IntoIter<Address>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl FromIterator<Address> for AddressList {
    fn from_iter<I: IntoIterator<Item = Address>>(addresses: I) -> Self {
        let mut seen = BTreeSet::new();
        let mut list = Vec::new();
        for address in addresses {
            if seen.insert(address.clone()) {
                list.push(address);
            }
        }
        Self(list)
    }
}

impl FromStr for AddressList {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let entries = text.split(';').filter(|entry| !trim(entry).is_empty());
        let list: Self = entries.map(str::parse).collect::<Result<_, _>>()?;
        if list.is_empty() { Err(AddressError::Empty) } else { Ok(list) }
    }
}

impl fmt::Display for AddressList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, address) in self.iter().enumerate() {
            if i > 0 {
                f.write_str(";")?;
            }
            write!(f, "{address}")?;
        }
        Ok(())
    }
}

/// As a list of addresses.
impl Serialize for AddressList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self)
    }
}

/// From a list of addresses, or from the text with `;` between them.
impl<'de> Deserialize<'de> for AddressList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListOrText)
    }
}

struct ListOrText;

impl<'de> Visitor<'de> for ListOrText {
    type Value = AddressList;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of addresses, or text with ';' between them")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<AddressList, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<AddressList, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(AddressList::from_iter)
    }
}

/// The difference of two [`AddressList`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListChange {
    /// Only in the new list, in its order.
    pub added: Vec<Address>,
    /// Only in the old list, in its order.
    pub removed: Vec<Address>,
    /// In both, in the old list's order.
    pub unchanged: Vec<Address>,
}

serde_fields!(ListChange from Self::default() => added, removed, unchanged);

impl ListChange {
    /// Whether any address came or went.
    pub fn is_change(&self) -> bool {
        !(self.added.is_empty() && self.removed.is_empty())
    }
}

/// Why text is no address, or no list of them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AddressError {
    /// The list has no entries.
    #[error("the address list is empty")]
    Empty,
    /// An entry has a comma, or another mark that was probably meant to separate addresses.
    #[error("{entry:?} is not one address: separate addresses with ';'")]
    #[non_exhaustive]
    Separator {
        /// The entry, shortened if it is long.
        entry: Text,
    },
    /// An entry has no port, or one outside 1 to 65535.
    #[error("{entry:?} does not end with a port from 1 to 65535, as in host:9876")]
    #[non_exhaustive]
    Port {
        /// The entry, shortened if it is long.
        entry: Text,
    },
    /// An entry's host is neither a name nor an IP address.
    #[error("the host of {entry:?} is neither a name nor an IP address (separate addresses with ';')")]
    #[non_exhaustive]
    Host {
        /// The entry, shortened if it is long.
        entry: Text,
    },
}
