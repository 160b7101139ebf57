//! What comes out of a broker.

use super::{registrar, sync};
use crate::frame::Frame;
use crate::ha::follower::{self, Append};
use crate::ha::leader::{self, Read};
use crate::machine::ConnId;
use crate::transport;

/// Work on the log that a [`Broker`](super::Broker) needs done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// As a slave: add these bytes, and call [`Broker::set_log`](super::Broker::set_log) when they are stored.
    Append(Append),
    /// As a master: fetch these bytes, and call [`Broker::handle_read`](super::Broker::handle_read).
    Read(Read),
}

/// What a [`Broker`](super::Broker) reports.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A client has sent a request. Answer through [`Broker::pool_mut`](super::Broker::pool_mut).
    #[non_exhaustive]
    Request {
        /// Where it came in.
        conn: ConnId,
        /// As it came: neither its header nor its signature has been checked.
        frame: Frame,
    },
    /// A registration with one name server has ended.
    Registration(registrar::Event),
    /// As a slave: a table has changed, and the broker has taken it over; or it could not be fetched.
    /// Consumer offsets that the master lacks stay in [`Broker::metadata`](super::Broker::metadata), though the event does not have them.
    Sync(sync::Event),
    /// As a slave: news of copying the log.
    Follower(follower::Event),
    /// As a master: news of a slave, or the end of a wait for replication.
    Leader(leader::Event),
    /// News of a connection, or the outcome of a request that the caller made through the pool.
    Transport(transport::Event),
    /// The shutdown is complete. Poll until idle, and drop the broker.
    Stopped,
}
