use crate::address::Address;
use crate::machine::ConnId;

/// Where a request goes. `&Address` and `ConnId` convert into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Peer<'a> {
    /// To an address, connecting if need be.
    Address(&'a Address),
    /// Over a connection that is there, as when a server calls its client.
    Connection(ConnId),
}

impl<'a> From<&'a Address> for Peer<'a> {
    fn from(address: &'a Address) -> Self {
        Self::Address(address)
    }
}

impl From<ConnId> for Peer<'_> {
    fn from(conn: ConnId) -> Self {
        Self::Connection(conn)
    }
}
