use alloc::boxed::Box;
use alloc::sync::Arc;

use super::probes::Master;
use super::routes::Query;
use super::send::TryId;
use super::{RecallId, TransactionToken};
use crate::address::Address;
use crate::basics::Text;
use crate::machine::ConnId;
use crate::message::RecallHandle;
use crate::protocol::clients::HeartbeatData;

/// Who is to hear the outcome of a request.
#[derive(Debug)]
pub(crate) enum Purpose {
    /// The caller. `broker_name` is set if it asked for a broker by name.
    Caller {
        broker_name: Option<Text>,
    },
    Route(Query),
    Try(TryId),
    Probe(Master),
    Heartbeat(OpenHeartbeat),
    /// With its broker. A shutdown waits for it, and so does that broker's next heartbeat.
    Unregister(Address),
    EndTransaction(TransactionToken),
    Recall(RecallId, Box<RecallHandle>),
    Trace {
        records: u32,
    },
    /// Nobody: its outcome changes nothing.
    Ignored,
}

#[derive(Debug)]
pub(crate) struct OpenHeartbeat {
    pub broker: Address,
    /// The connection that was open when it was made.
    pub conn: Option<ConnId>,
    pub data: Arc<HeartbeatData>,
}
