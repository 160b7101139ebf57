//! What comes out of a controlled broker.

use alloc::collections::BTreeSet;

#[cfg(doc)]
use super::ControlledBroker;
use super::{EpochList, SavedId};
use crate::address::Address;
use crate::broker::{RequestError, registrar, sync};
use crate::code::RequestCode;
use crate::frame::Frame;
use crate::ha::Interruption;
use crate::ha::follower::Append;
use crate::ha::leader::{NotReplicated, Read, WaitId};
use crate::machine::ConnId;
use crate::protocol::BrokerId;
use crate::transport;

/// Work on the disk that a [`ControlledBroker`] needs done, in this order.
///
/// The first four end with [`handle_done`](ControlledBroker::handle_done), once their result would outlast a power cut.
/// Only one of them is open at a time. If one cannot be done, shut the broker down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Replace the saved id.
    SaveId(SavedId),
    /// Replace the saved epochs.
    SaveEpochs(EpochList),
    /// Finish every write to the log that is under way, and then drop an incomplete record at its end.
    #[doc(alias = "truncateInvalidMsg")]
    Settle,
    /// Drop the log's bytes from this offset on, and all that points into them: queues, indexes and consumers' offsets.
    /// It may lie before the log's start. An empty log is reported as any empty range, and starts anew at its next `Append`.
    #[doc(alias = "truncateFiles")]
    Cut(u64),
    /// As a slave: add these bytes, and call [`set_log`](ControlledBroker::set_log) when they are stored.
    Append(Append),
    /// As a master: fetch these bytes, and call [`handle_read`](ControlledBroker::handle_read).
    Read(Read),
}

/// What a broker is in its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It neither takes writes nor copies: it is starting, there is no master, or it is about to be one.
    Fenced,
    /// It takes writes.
    Master,
    /// It copies the master's log, and may succeed it.
    Slave,
    /// It only copies.
    Learner,
}

/// What a [`ControlledBroker`] reports.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A client has sent a request. Answer through [`pool_mut`](ControlledBroker::pool_mut).
    #[non_exhaustive]
    Request {
        /// Where it came in.
        conn: ConnId,
        /// As it came: neither its header nor its signature has been checked.
        frame: Frame,
    },
    /// The role or the master epoch has changed. Before a write, ask
    /// [`takes_writes`](ControlledBroker::takes_writes): it may have changed again.
    #[non_exhaustive]
    RoleChanged {
        /// What the broker now is.
        role: Role,
        /// The group's master epoch.
        epoch: i32,
        /// Whom a slave or a learner follows.
        master: Option<Address>,
    },
    /// A wait has ended. This comes exactly once for each.
    #[non_exhaustive]
    Replicated {
        /// What [`wait_for`](ControlledBroker::wait_for) gave.
        id: WaitId,
        /// Whether the whole sync-state set has the bytes. After a failure they may be kept or cut.
        outcome: Result<(), NotReplicated>,
    },
    /// As a master: the controller has agreed to a new sync-state set.
    #[non_exhaustive]
    SyncStateSet {
        /// The master is among them.
        members: BTreeSet<BrokerId>,
    },
    /// As a master: a slave or a learner has begun to copy.
    #[non_exhaustive]
    SlaveJoined {
        /// Where it connects from.
        peer: Address,
        /// Its id.
        id: BrokerId,
        /// Where it begins.
        offset: u64,
    },
    /// As a master: a stream has ended.
    #[non_exhaustive]
    SlaveLeft {
        /// Where it came from.
        peer: Address,
        /// Which side ended it, and for what.
        why: Interruption,
    },
    /// As a slave: the log has been cut to what the master shares, and copying begins.
    #[non_exhaustive]
    Copying {
        /// Where the master's log ended at the handshake.
        master_end: u64,
    },
    /// As a slave: the stream has ended, or could not be made. Another is tried.
    Interrupted(Interruption),
    /// As a slave: the log shares no epoch with the master's. It stays as it is, and the master is asked again later.
    #[non_exhaustive]
    Diverged {
        /// The master's epochs.
        master_epochs: EpochList,
    },
    /// A request to a controller has failed. It is tried again.
    #[non_exhaustive]
    ControllerFailed {
        /// Which request.
        request: RequestCode,
        /// What became of it.
        error: RequestError,
    },
    /// A controller has named an older master epoch than this broker knows, and is not heeded. If that lasts, the
    /// controllers have lost their data.
    #[non_exhaustive]
    ControllerBehind {
        /// What it named.
        epoch: i32,
    },
    /// A registration with one name server has ended.
    Registration(registrar::Event),
    /// As a slave: a table has changed, and the broker has taken it over; or it could not be fetched.
    Sync(sync::Event),
    /// News of a connection, or the outcome of a request that the caller made through the pool.
    Transport(transport::Event),
    /// The shutdown is complete. Poll until idle, and drop the broker.
    Stopped,
}
