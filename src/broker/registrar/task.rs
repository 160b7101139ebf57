//! What a registrar asks for, and what it reports.

use alloc::collections::BTreeMap;
use core::fmt;
use core::time::Duration;

use bytes::Bytes;

use crate::address::Address;
use crate::basics::Text;
use crate::broker::error::RequestError;
use crate::machine::{Refused, Time};
use crate::protocol::registration::*;
use crate::protocol::{Call, DataVersion, Request};
use crate::transport::{Pool, RequestId};

/// A request for the caller to send. Report its end to [`Registrar::handle_outcome`](super::Registrar::handle_outcome).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    /// To be given back with the outcome.
    pub id: TaskId,
    /// The one name server that it is for. It must not fail over to another.
    pub to: Address,
    /// What to send.
    pub request: TaskRequest,
    /// The zone, for a registration's extra field `__ZONE_NAME`.
    pub zone: Option<Text>,
    /// Whether no reply is wanted, so that it ends when it has been written.
    pub oneway: bool,
    /// How long it may take.
    pub timeout: Duration,
}

/// Ties an outcome to its [`Task`]. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub(super) u64);

/// Shows the number, for logs.
impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The header and body of a [`Task`].
#[derive(Clone)]
pub enum TaskRequest {
    /// [`RegisterBroker`], with its body encoded. Tasks for different servers share the bytes.
    Register(RegisterBrokerHeader<'static>, Bytes),
    /// [`QueryDataVersion`].
    Compare(QueryDataVersionHeader<'static>, DataVersion),
    /// [`BrokerHeartbeat`].
    Heartbeat(BrokerHeartbeatHeader<'static>),
    /// [`UnregisterBroker`].
    Unregister(UnregisterBrokerHeader<'static>),
}

/// Shows how long a registration's body is, and not its bytes.
impl fmt::Debug for TaskRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register(header, body) => {
                f.debug_tuple("Register").field(header).field(&format_args!("{} bytes", body.len())).finish()
            }
            Self::Compare(header, version) => f.debug_tuple("Compare").field(header).field(version).finish(),
            Self::Heartbeat(header) => f.debug_tuple("Heartbeat").field(header).finish(),
            Self::Unregister(header) => f.debug_tuple("Unregister").field(header).finish(),
        }
    }
}

impl Task {
    /// Sends it through a pool.
    ///
    /// # Errors
    ///
    /// If the pool refuses it.
    pub fn send(&self, now: Time, pool: &mut Pool) -> Result<RequestId, Refused> {
        match &self.request {
            TaskRequest::Register(header, body) => {
                let zone = self.zone.as_deref().map(|zone| (ZONE_NAME, zone));
                let call = Call::<RegisterBroker>::with_raw_body(header, body).extra_fields(zone.as_slice());
                self.call(now, pool, call)
            }
            TaskRequest::Compare(header, version) => {
                self.call(now, pool, Call::<QueryDataVersion>::with_body(header, version))
            }
            TaskRequest::Heartbeat(header) => self.call(now, pool, Call::<BrokerHeartbeat>::new(header)),
            TaskRequest::Unregister(header) => self.call(now, pool, Call::<UnregisterBroker>::new(header)),
        }
    }

    fn call<R: Request>(&self, now: Time, pool: &mut Pool, call: Call<'_, R>) -> Result<RequestId, Refused> {
        if self.oneway {
            return pool.oneway(now, &self.to, call, self.timeout);
        }
        let ticket = pool.request(now, &self.to, call, self.timeout)?;
        Ok(ticket.id())
    }
}

/// How a registration with one name server has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The one that was asked. Each has an event of its own.
    pub server: Address,
    /// What it answered. A oneway registration that has been written has an empty answer.
    pub outcome: Result<Registered, RequestError>,
}

/// What a name server answers to a registration.
#[doc(alias = "RegisterBrokerResult")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Registered {
    /// For a slave, its master, if the name server knows a live one.
    pub master: Option<Address>,
    /// Where to copy that master's log from.
    pub master_ha: Option<Address>,
    /// The setting of each ordered topic. Java's broker marks its topics of these names as ordered.
    pub ordered_topics: BTreeMap<Text, Text>,
}
