//! One try of a send, as the caller of a sender sees it.

use alloc::sync::Arc;
use core::fmt;

use super::content::Content;
use super::outgoing::Kind;
use crate::basics::Text;
use crate::machine::Time;
use crate::protocol::send::SendHeader;

/// The name of one send. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SendId(pub(super) u64);

impl SendId {
    /// Undoes `Display`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Self)
    }
}

impl fmt::Display for SendId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The name of one try of one send. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TryId {
    pub(super) send: SendId,
    pub(super) number: u32,
}

impl TryId {
    /// The send that it is a try of.
    pub fn send(self) -> SendId {
        self.send
    }
}

/// One try of a send: a `SendMessage` or a `SendBatch` for a master.
///
/// A caller that can tell a slow broker from a frozen one keeps it open until `send_deadline`, and reports a frozen
/// broker to [`Sender::handle_silence`](super::Sender::handle_silence). Any other gives up at `deadline`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// The send that it is a try of. An automatic batch goes by the id of its first.
    pub id: SendId,
    /// What tells it from that send's other tries.
    pub try_id: TryId,
    /// The name of the group of brokers whose master is to get it.
    pub broker: Text,
    /// Whether it asks for no reply.
    pub oneway: bool,
    /// When to give up, so that there is time to try another broker.
    pub deadline: Time,
    /// When a reply is of no more use.
    pub send_deadline: Time,
    pub(super) queue_id: i32,
    pub(super) content: Arc<Content>,
}

impl Attempt {
    /// Whether the request is `SendBatch`.
    pub fn is_batch(&self) -> bool {
        self.content.is_batch
    }

    pub(crate) fn kind(&self) -> Kind {
        self.content.kind
    }

    /// The request's header.
    pub fn header(&self) -> SendHeader<'_> {
        let content = &*self.content;
        SendHeader {
            default_queues: content.default_queues,
            sys_flags: content.sys_flags,
            born_at: content.born_at,
            flag: content.flag,
            properties: Some(content.properties.borrowed()),
            reconsume_times: Some(content.reconsume_times),
            max_reconsume_times: content.max_reconsume_times,
            unit_mode: Some(false),
            batch: Some(content.is_batch),
            broker_name: Some((&self.broker).into()),
            ..SendHeader::new(&content.group, &content.topic.text, self.queue_id)
        }
    }

    /// The request's body, compressed if the header says so.
    pub fn body(&self) -> &[u8] {
        self.content.body()
    }
}
