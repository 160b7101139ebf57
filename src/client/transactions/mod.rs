//! Transactions: half messages, their tokens, and the checks that brokers make.
//!
//! A broker delivers a message once for each commit. Before each check it also copies the half message to a new place,
//! and goes on asking about the copy whatever happens to the first. So a transaction is known here by its message and not
//! by its place. It is ended once, at its latest place, and a copy that turns up after that is rolled back.

mod table;

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::format;
use alloc::string::ToString;
use core::time::Duration;

pub(super) use table::Transactions;
use table::{Check, Half, Identity, Place};

use super::purpose::Purpose;
use super::send::{Cause, DEFAULT_GROUP, Kind, NotSent, Outgoing, Receipt, SendError, SendId, Status};
use super::trace::Ending;
use super::{Client, ClientHub, Event, Inbound, RequestError};
use crate::address::Address;
use crate::basics::{Text, UnixMillis};
use crate::frame::Frame;
use crate::machine::{Refused, Time};
use crate::message::StoredMessage;
use crate::protocol::names::without_namespace;
use crate::protocol::transaction::{CheckTransactionHeader, EndTransaction, EndTransactionHeader, Outcome};
use crate::protocol::{Call, ReadError, Reply};
use crate::transport::{Failure, RequestId};

/// The right to end one transaction, once. It can be sent to another thread, but means nothing to a client with
/// another seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TransactionToken {
    client: u64,
    number: u64,
}

/// The property that makes each half message differ from all others.
const MARK: &str = "TRAN_MARK";

/// A half message that is safely stored. Do the local work now, and then end the transaction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prepared {
    /// What [`Client::commit`] and [`Client::roll_back`] take.
    pub token: TransactionToken,
    /// Its offsets are those of the half message, and not those that a consumer will see.
    pub receipt: Receipt,
}

/// Why a transaction is not ended. Nothing has been sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NotEnded {
    /// The token no longer counts. If its transaction is still open, the broker will ask about it.
    #[error(
        "the transaction has been ended or left open already, or was forgotten at the limit max_transactions"
    )]
    Stale,
    /// A cap has been reached, or the client is shut down. The token still counts.
    #[error(transparent)]
    Refused(#[from] Refused),
}

impl Client {
    /// Sends a half message, which no consumer sees until it is committed. The outcome is an [`Event::Prepared`]. Start
    /// the local work only if that is a success.
    ///
    /// Unlike a plain send it is not tried again once a broker may have stored it. Any producer of its group may be
    /// [asked](Event::TransactionCheck) about it, so the group must be this application's own.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send). Also for a batch, a send that is oneway or delayed, and the group `DEFAULT_PRODUCER`.
    #[doc(alias = "sendMessageInTransaction", alias = "TransactionMQProducer")]
    pub fn begin_transaction(
        &mut self,
        now: Time,
        wall: UnixMillis,
        outgoing: Outgoing<'_>,
    ) -> Result<SendId, NotSent> {
        let mut message = outgoing.only_message("a transaction is of one message, and cannot be oneway")?;
        let group = Text::from(self.wire_name(outgoing.group.unwrap_or(&self.producer_group)));
        let is_shared = without_namespace(&self.namespace, &group) == DEFAULT_GROUP;
        NotSent::unless(!is_shared, "a transaction needs a producer group of its own, not DEFAULT_PRODUCER")?;
        message.properties.set_prepared(true);
        // One that a forwarded message has kept would send the checks elsewhere.
        message.properties.remove("PGROUP");
        let mark = self.transactions.next_mark();
        message.properties.set_plain(MARK, &mark);
        let messages = [message];
        let id = self.send(now, wall, Outgoing { messages: &messages, kind: Kind::Half, ..outgoing })?;

        let unique_id = self.sender.unique_id(id).cloned().unwrap_or_default();
        let topic = self.wire_name(outgoing.topic).into();
        let half =
            Half::new(Identity { unique_id, born_at: wall, mark }, group, topic, &messages[0].properties);
        self.transactions.begin(id, half);
        Ok(id)
    }

    /// Has the message delivered. The broker's answer is an [`Event::TransactionEnded`].
    ///
    /// # Errors
    ///
    /// If the token no longer counts, or the request cannot be made.
    #[doc(alias = "COMMIT_MESSAGE")]
    pub fn commit(&mut self, now: Time, token: TransactionToken) -> Result<(), NotEnded> {
        self.end_transaction(now, token, Outcome::COMMIT)
    }

    /// Has the message dropped. The broker's answer is an [`Event::TransactionEnded`].
    ///
    /// # Errors
    ///
    /// As [`commit`](Self::commit).
    #[doc(alias = "ROLLBACK_MESSAGE")]
    pub fn roll_back(&mut self, now: Time, token: TransactionToken) -> Result<(), NotEnded> {
        self.end_transaction(now, token, Outcome::ROLLBACK)
    }

    /// Gives a token up, and leaves the transaction to the broker's next [check](Event::TransactionCheck). Dropping the
    /// token does the same, except that [`finish`](Self::finish) waits for it.
    #[doc(alias = "UNKNOW")]
    pub fn leave_open(&mut self, token: TransactionToken) {
        self.transactions.forget(token);
    }

    fn end_transaction(
        &mut self,
        now: Time,
        token: TransactionToken,
        outcome: Outcome,
    ) -> Result<(), NotEnded> {
        let now = self.hub.begin(now)?;
        let (half, place) = self.transactions.decidable(token).ok_or(NotEnded::Stale)?;
        let request = request_end(&mut self.hub, now, self.timeout, half, place, outcome)?;
        if let Some(tracer) = &mut self.tracer {
            let ending = Ending { is_commit: outcome == Outcome::COMMIT, answers_check: place.is_from_check };
            tracer.transaction_ended(now, &half.subject(), &place.broker, ending);
        }
        let conn = self.hub.pool().connection_to(&place.broker);
        self.hub.purposes.insert(request, Purpose::EndTransaction(token));
        self.transactions.set_ending(token, conn);
        Ok(())
    }

    pub(super) fn on_end_answered(&mut self, token: TransactionToken, answer: Result<Frame, Failure>) {
        let outcome = answer.map_err(RequestError::from).and_then(|reply| {
            Reply::<EndTransaction>::read(&reply)?;
            Ok(())
        });
        if outcome.is_err() {
            // Nobody knows how it stands, so the next check must reach the application.
            self.transactions.remove(token);
        } else if let Some((half, copy)) = self.transactions.confirm(token) {
            self.roll_back_copy(&half, &copy);
        }
        self.hub.outbox.note(Event::TransactionEnded { token, outcome });
    }

    /// If this fails, the broker asks again.
    fn roll_back_copy(&mut self, half: &Half, place: &Place) {
        let now = self.now();
        if self.hub.is_running()
            && let Ok(request) = request_end(&mut self.hub, now, self.timeout, half, place, Outcome::ROLLBACK)
        {
            self.hub.purposes.insert(request, Purpose::Ignored);
        }
    }

    /// The send of a half message has ended.
    pub(super) fn on_half_sent(&mut self, id: SendId, outcome: Result<Receipt, SendError>) {
        let Some(sent) = self.transactions.take_sent(id) else { return };
        let token = sent.token;
        let outcome = match outcome {
            Ok(receipt) => match self.keep_half(token, sent.master, &receipt) {
                Ok(()) => Ok(Prepared { token, receipt }),
                Err(cause) => Err(SendError { cause, tries: receipt.tries, may_be_stored: true }),
            },
            Err(error) => Err(error),
        };
        if outcome.is_err() {
            self.transactions.remove(token);
        }
        self.hub.outbox.note(Event::Prepared { id, outcome });
    }

    /// Notes where a half message lies. One that is not safely stored is rolled back, as Java does.
    fn keep_half(
        &mut self,
        token: TransactionToken,
        master: Option<(Text, Address)>,
        receipt: &Receipt,
    ) -> Result<(), Cause> {
        let place = Place::of_receipt(receipt, master);
        let Some((half, place)) = place.and_then(|place| self.transactions.set_stored(token, place)) else {
            return Err(Cause::Failed(ReadError::malformed("an offset id")));
        };
        if receipt.status != Status::Stored {
            self.roll_back_copy(&half, &place);
            return Err(Cause::RolledBack(receipt.status));
        }
        Ok(())
    }

    /// Reports a broker's check, unless the transaction has been ended here.
    pub(super) fn on_check(&mut self, inbound: Inbound) {
        let Some((half, place, message)) = self.read_check(&inbound) else {
            return self.hub.outbox.note(Event::Request(inbound));
        };
        // A proxy confirms an end without waiting for the broker, so its word is no ground for a rollback.
        let is_direct = inbound.peer.socket_addr() == Some(message.store_host);
        match self.transactions.check(half.clone(), &place, is_direct.then_some(inbound.conn)) {
            Check::Ask(token) => {
                self.hub.outbox.note(Event::Request(inbound));
                let group = without_namespace(&self.namespace, &half.group).into();
                self.hub.outbox.note(Event::TransactionCheck { token, group, message });
            }
            Check::Wait => {}
            Check::RollBack => self.roll_back_copy(&half, &place),
        }
    }

    fn read_check(&self, inbound: &Inbound) -> Option<(Half, Place, Box<StoredMessage<'static>>)> {
        let header: CheckTransactionHeader<'_> = inbound.frame.header().ok()?;
        let mut message = StoredMessage::read_all(inbound.frame.body()).next()?.ok()?.into_owned();
        let properties = &message.properties;
        let unique_id =
            properties.unique_id().map_or_else(|| message.offset_id().to_string().into(), Text::from);
        // Other clients set no mark.
        let content = || format!("{} {}", message.topic, crc32fast::hash(&message.body)).into();
        let mark = properties.get(MARK).map_or_else(content, Text::from);
        let identity = Identity { unique_id, born_at: message.born_at, mark };
        let half =
            Half::new(identity, properties.producer_group()?.into(), Text::from(&*message.topic), properties);
        let place = Place {
            broker: inbound.peer.clone(),
            broker_name: header.rpc.broker_name.as_deref().map(Text::from),
            queue_offset: header.queue_offset,
            commit_log_offset: header.commit_log_offset,
            transaction_id: header.transaction_id.as_deref().map(Text::from),
            is_from_check: true,
        };

        message.topic = without_namespace(&self.namespace, &half.topic).into_owned().into();
        // A body that does not inflate stays as it is, and `plain_body` says why.
        if let Ok(Cow::Owned(plain)) = message.plain_body() {
            message.sys_flags = message.sys_flags.with_compression(None);
            message.set_stored_body(plain);
        }
        Some((half, place, Box::new(message)))
    }
}

/// Asks for a reply, unlike Java, so that the application hears whether its decision has arrived.
fn request_end(
    hub: &mut ClientHub,
    now: Time,
    timeout: Duration,
    half: &Half,
    place: &Place,
    outcome: Outcome,
) -> Result<RequestId, Refused> {
    let mut header = EndTransactionHeader::new(&half.group, &half.identity.unique_id, outcome);
    header.topic = Some((&half.topic).into());
    header.queue_offset = place.queue_offset;
    header.commit_log_offset = place.commit_log_offset;
    header.answers_check = place.is_from_check;
    header.transaction_id = place.transaction_id.as_ref().map(Into::into);
    header.rpc.broker_name = place.broker_name.as_ref().map(Into::into);
    let ticket = hub.pool_mut().request(now, &place.broker, Call::<EndTransaction>::new(&header), timeout)?;
    Ok(ticket.id())
}
