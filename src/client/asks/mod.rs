//! Request-reply, at both ends.
//!
//! An ask is a send whose [`Event::Sent`] is not reported. It ends with the first reply, or else with its send's sure
//! failure, or else at its deadline. A send always ends by that deadline, so the timer is set only when it has.

mod introductions;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};

pub(super) use introductions::Introductions;

use super::send::{Cause, Kind, NotSent, Outgoing, Receipt, SendError, SendId};
use super::{Client, Event, Inbound};
use crate::basics::UnixMillis;
use crate::compress::{CompressError, MAX_INFLATED_LEN};
use crate::machine::{Refused, Time, Timers};
use crate::message::{Message, Properties};
use crate::protocol::Received;
use crate::protocol::names::reply_topic;
use crate::protocol::send::{PushReplyMessage, PushReplyMessageHeader};

/// Starts the correlation ids of all clients of this crate. It tells their replies from those that callers await by hand.
const MARK: &str = "rocketmq-wire:";

/// Why an [ask](Client::ask) has no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AskError {
    /// The request's send has failed.
    #[error(transparent)]
    NotSent(#[from] SendError),
    /// The request is stored, and may yet be consumed.
    #[doc(alias = "RequestTimeoutException")]
    #[error("the request was stored, but no reply has come in time")]
    TimedOut,
    /// The caller has cancelled it or shut the client down, after the request was stored.
    #[error("cancelled after the request was stored")]
    Cancelled,
    /// A reply has come whose body does not inflate.
    #[error("the reply cannot be read: {0}")]
    BadReply(CompressError),
}

#[derive(Debug)]
enum Ask {
    Sending {
        deadline: Time,
    },
    /// Its send has failed in a way that may have stored the request, or has succeeded.
    Waiting {
        deadline: Time,
        failure: Option<SendError>,
    },
    /// The reply has overtaken the send's outcome.
    Replied,
}

#[derive(Debug)]
pub(super) struct Asks {
    /// Tells this client's correlation ids from those of an earlier one with the same name.
    prefix: String,
    open: BTreeMap<SendId, Ask>,
    /// Of those that are `Waiting`.
    deadlines: Timers<SendId>,
}

impl Asks {
    pub fn new(salt: u64) -> Self {
        Self { prefix: format!("{MARK}{salt:016x}:"), open: BTreeMap::new(), deadlines: Timers::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn has(&self, id: SendId) -> bool {
        self.open.contains_key(&id)
    }

    #[inline]
    pub fn wake(&self) -> Option<Time> {
        self.deadlines.next()
    }
}

impl Client {
    /// Sends a message whose consumer is to [reply](Self::send_reply). The one outcome is an [`Event::Replied`], within
    /// the send's [timeout](Outgoing::timeout). The request may be consumed even if that is a failure, or more than once.
    ///
    /// The reply may come through any master of the cluster. So the first ask waits until all know this client, for at
    /// most a second.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), and for a batch or a send that is oneway.
    #[doc(alias = "request", alias = "RequestResponseFuture")]
    pub fn ask(&mut self, now: Time, wall: UnixMillis, outgoing: Outgoing<'_>) -> Result<SendId, NotSent> {
        let config = self.sender.config();
        Refused::at_cap(self.asks.open.len(), config.max_sends, "max_sends")?;
        let timeout = outgoing.timeout.unwrap_or(config.timeout);
        let mut message = outgoing.only_message("a request is one message, and cannot be oneway")?;
        let properties = &mut message.properties;
        let bad_id = |_| NotSent::BadMessage { rule: "the client's id must not hold a separator" };
        properties.set_reply_to(self.id()).map_err(bad_id)?;
        properties.set_plain("CORRELATION_ID", &format!("{}{}", self.asks.prefix, self.sender.next_id()));
        properties.set_plain("TTL", &timeout.as_millis().to_string());
        let id = self.send(now, wall, Outgoing { messages: &[message], kind: Kind::Ask, ..outgoing })?;
        self.asks.open.insert(id, Ask::Sending { deadline: self.now() + timeout });
        Ok(id)
    }

    /// Replies to a message that was sent by [`ask`](Self::ask) or by Java's `request`, given its properties as they were
    /// consumed. The outcome is an [`Event::Sent`], which is a success once the requester has the reply.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), and if the message asks for no reply.
    #[doc(alias = "createReplyMessage")]
    pub fn send_reply(
        &mut self,
        now: Time,
        wall: UnixMillis,
        request: &Properties<'_>,
        reply: &Message<'_>,
    ) -> Result<SendId, NotSent> {
        let (Some(client_id), Some(correlation_id)) = (request.reply_to(), request.correlation_id()) else {
            return Err(NotSent::BadMessage { rule: "the message asks for no reply" });
        };
        let rule = "the request does not name its cluster, as one that was sent in a batch does not";
        let topic = reply_topic(request.cluster().ok_or(NotSent::BadMessage { rule })?);
        let mut message = reply.borrowed();
        message.properties.set_plain("MSG_TYPE", "reply");
        message.properties.set_plain("REPLY_TO_CLIENT", client_id);
        message.properties.set_plain("CORRELATION_ID", correlation_id);
        message.properties.set_plain("TTL", request.get("TTL").unwrap_or_default());
        self.send_as_named(now, wall, Outgoing { kind: Kind::Reply, ..Outgoing::message(&topic, &message) })
    }

    /// The send of an ask has ended.
    pub(super) fn on_ask_sent(&mut self, id: SendId, outcome: Result<Receipt, SendError>) {
        self.introductions.forget_try(id);
        let Some(Ask::Sending { deadline }) = self.asks.open.remove(&id) else { return };
        match outcome.err() {
            Some(error) if !error.may_be_stored || error.cause == Cause::Cancelled => {
                self.hub.outbox.note(Event::Replied { id, outcome: Err(error.into()) });
            }
            failure => {
                self.asks.open.insert(id, Ask::Waiting { deadline, failure });
                self.asks.deadlines.insert(deadline, id);
            }
        }
    }

    /// Takes a reply if it is to an ask, however late. Any other is the caller's.
    pub(super) fn on_pushed_reply(&mut self, inbound: Inbound) {
        let Ok(push) = Received::<PushReplyMessage>::read(&inbound.frame) else { return };
        let correlation_id =
            push.header.properties.as_ref().and_then(Properties::correlation_id).unwrap_or_default();
        if !correlation_id.starts_with(MARK) {
            drop(push);
            return self.hub.outbox.note(Event::Request(inbound));
        }
        let now = self.now();
        if !inbound.frame.flags().is_oneway()
            && let Ok(answer) = push.answer(&(), &())
        {
            // The broker may have gone meanwhile.
            _ = self.hub.pool_mut().reply(now, inbound.conn, &answer);
        }
        if let Some(id) = correlation_id.strip_prefix(&self.asks.prefix).and_then(SendId::parse) {
            let reply = read_reply(&push.header, inbound.frame.body());
            self.end_ask(id, reply.map_err(AskError::BadReply));
        }
    }

    pub(super) fn expire_asks(&mut self, now: Time) {
        while let Some(id) = self.asks.deadlines.pop_due(now) {
            self.end_ask(id, Err(AskError::TimedOut));
        }
    }

    /// Cancels an ask that waits for its reply. One that is being sent ends with its send.
    pub(super) fn cancel_ask(&mut self, id: SendId) {
        if matches!(self.asks.open.get(&id), Some(Ask::Waiting { .. })) {
            self.end_ask(id, Err(AskError::Cancelled));
        }
    }

    /// Says whether there was one that waited for its reply.
    pub(super) fn cancel_next_ask(&mut self) -> bool {
        let next = self.asks.deadlines.pop_due(Time::from_nanos(u64::MAX));
        next.inspect(|&id| self.cancel_ask(id)).is_some()
    }

    /// Reports an ask's outcome, unless it has had one.
    fn end_ask(&mut self, id: SendId, outcome: Result<Message<'static>, AskError>) {
        let Some(ask) = self.asks.open.get_mut(&id) else { return };
        let failure = match core::mem::replace(ask, Ask::Replied) {
            Ask::Replied => return,
            Ask::Sending { .. } => None,
            Ask::Waiting { deadline, failure } => {
                self.asks.open.remove(&id);
                self.asks.deadlines.remove(deadline, id);
                failure
            }
        };
        let outcome = match (outcome, failure) {
            // A send that failed is the better reason for a reply that did not come.
            (Err(AskError::TimedOut | AskError::Cancelled), Some(failure)) => Err(AskError::NotSent(failure)),
            (outcome, _) => outcome,
        };
        self.hub.outbox.note(Event::Replied { id, outcome });
    }
}

fn read_reply(header: &PushReplyMessageHeader<'_>, body: &[u8]) -> Result<Message<'static>, CompressError> {
    let body = match header.sys_flags.compression()? {
        Some(codec) => codec.decompress(body, MAX_INFLATED_LEN)?,
        None => body.to_vec(),
    };
    let properties = header.properties.clone().unwrap_or_default().into_owned();
    Ok(Message { flag: header.flag, properties, body: body.into() })
}
