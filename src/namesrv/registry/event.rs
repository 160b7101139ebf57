//! What comes out of a registry.

use super::kv_store::KvStore;
use crate::basics::Text;
use crate::frame::Frame;
use crate::machine::ConnId;
use crate::protocol::BrokerId;

/// Something for the caller of a [`Registry`](super::Registry) to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Send a reply.
    Reply {
        /// Where its request came in.
        conn: ConnId,
        /// Ready to write: it has the request's opaque and encoding.
        frame: Frame,
    },
    /// Keep this snapshot in place of the last, and then call [`handle_saved`](super::Registry::handle_saved).
    Save(KvStore),
}

/// What a [`Registry`](super::Registry) reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A broker has registered that was not known, or not under this id.
    #[non_exhaustive]
    Joined {
        /// The cluster that it registered in.
        cluster: Text,
        /// The name that it shares with its master or slaves.
        broker_name: Text,
        /// Whether it is their master, or which slave.
        id: BrokerId,
        /// Its address, as it gave it.
        address: Text,
    },
    /// A broker has been removed.
    #[non_exhaustive]
    Left {
        /// The cluster that it registered in.
        cluster: Text,
        /// The name that it shares with its master or slaves.
        broker_name: Text,
        /// Whether it is their master, or which slave.
        id: BrokerId,
        /// Its address, as it gave it.
        address: Text,
        /// Whether it left by itself, was lost, or was replaced.
        why: Departure,
    },
}

/// Why a broker has been removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Departure {
    /// It asked to be.
    Unregistered,
    /// The connection that it last registered over has ended.
    Disconnected,
    /// It has been silent for too long.
    Expired,
    /// Another has taken its id, or it has registered under another id or name.
    Replaced,
}
