use crate::address::Address;
use crate::basics::Text;
use crate::machine::ConnId;
use crate::protocol::BrokerId;

/// Where a request goes. Brokers are known by name once a watched topic's route has named them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target<'a> {
    /// Whichever name server answers.
    NameServer,
    /// The master of this name.
    Master(&'a str),
    /// The master of this name, or without one a slave.
    Reader(&'a str),
    /// One member of the group of this name.
    Member(&'a str, BrokerId),
    /// Whatever listens there.
    Address(&'a Address),
    /// The other end of this very connection, such as the one that an [`Inbound`](super::Inbound) came on.
    Connection(ConnId),
}

impl<'a> Target<'a> {
    /// A copy that can be kept, or sent to another thread.
    pub fn into_owned(self) -> OwnedTarget {
        OwnedTarget(match self {
            Self::NameServer => Owned::NameServer,
            Self::Master(name) => Owned::Master(name.into()),
            Self::Reader(name) => Owned::Reader(name.into()),
            Self::Member(name, id) => Owned::Member(name.into(), id),
            Self::Address(address) => Owned::Address(address.clone()),
            Self::Connection(conn) => Owned::Connection(conn),
        })
    }

    pub(super) fn broker_name(self) -> Option<&'a str> {
        match self {
            Self::Master(name) | Self::Reader(name) | Self::Member(name, _) => Some(name),
            Self::NameServer | Self::Address(_) | Self::Connection(_) => None,
        }
    }
}

/// A [`Target`] that borrows nothing, from [`Target::into_owned`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnedTarget(Owned);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Owned {
    NameServer,
    Master(Text),
    Reader(Text),
    Member(Text, BrokerId),
    Address(Address),
    Connection(ConnId),
}

impl OwnedTarget {
    /// The form that a client's methods take.
    pub fn borrowed(&self) -> Target<'_> {
        match &self.0 {
            Owned::NameServer => Target::NameServer,
            Owned::Master(name) => Target::Master(name),
            Owned::Reader(name) => Target::Reader(name),
            Owned::Member(name, id) => Target::Member(name, *id),
            Owned::Address(address) => Target::Address(address),
            Owned::Connection(conn) => Target::Connection(*conn),
        }
    }
}
