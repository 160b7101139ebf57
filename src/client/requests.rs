//! The caller's own requests. Each that is accepted has [`Purpose::Caller`] until its one outcome is reported.

use core::time::Duration;

use super::purpose::Purpose;
use super::{Client, Event, Target};
use crate::address::Address;
use crate::basics::Text;
use crate::code::ResponseCode;
use crate::frame::{Flags, Frame};
use crate::machine::{Refused, Time};
use crate::protocol::{BrokerId, Call, Request, Untyped};
use crate::transport::{Failure, FailureKind, Peer, RequestId, Ticket};

impl Client {
    /// Sends any request, signed if there are credentials. The outcome is an [`Event::Ended`].
    ///
    /// One for a broker by name carries that name, which a proxy routes by. If it fails, a route that names the broker
    /// is looked up again, so that a later request finds a new master.
    ///
    /// # Errors
    ///
    /// If the broker is not known, the request cannot be encoded, a cap has been reached, or the client is shut down.
    pub fn request<R: Request>(
        &mut self,
        now: Time,
        to: Target<'_>,
        call: Call<'_, R>,
    ) -> Result<Ticket<R>, Refused> {
        self.request_within(now, to, call, self.timeout_for(to))
    }

    /// Like [`request`](Self::request), with a timeout of its own, as a long poll needs.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    pub fn request_within<R: Request>(
        &mut self,
        now: Time,
        to: Target<'_>,
        call: Call<'_, R>,
        timeout: Duration,
    ) -> Result<Ticket<R>, Refused> {
        let id =
            call.untyped_for(to.broker_name(), |call| self.submit(now, to, call, Flags::REQUEST, timeout))?;
        Ok(Ticket::new(id))
    }

    /// Sends a request that gets no reply. The outcome is an [`Event::Written`].
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    pub fn oneway<R: Request>(
        &mut self,
        now: Time,
        to: Target<'_>,
        call: Call<'_, R>,
    ) -> Result<RequestId, Refused> {
        call.untyped_for(to.broker_name(), |call| self.submit(now, to, call, Flags::ONEWAY, self.timeout))
    }

    /// Like [`request`](Self::request), for a request that has been made elsewhere, as by [`Request::to_frame`] on
    /// another thread. Its code, fields and body go out in this client's format, and with its signature.
    ///
    /// Without a `timeout` it gets the client's. A frame that is marked oneway ends in an [`Event::Written`]. A vendor's
    /// request is never taken for [read-only](Request::READ_ONLY).
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request), and if the frame is a reply.
    pub fn request_frame(
        &mut self,
        now: Time,
        to: Target<'_>,
        frame: &Frame,
        timeout: Option<Duration>,
    ) -> Result<RequestId, Refused> {
        let code = frame.request_code().ok_or(Refused::WrongDirection)?;
        let flags = if frame.flags().is_oneway() { Flags::ONEWAY } else { Flags::REQUEST };
        let timeout = timeout.unwrap_or(self.timeout_for(to));
        Untyped::of_frame(code, frame, to.broker_name(), |call| self.submit(now, to, call, flags, timeout))
    }

    /// Ends one of the caller's requests as cancelled, unless it has ended.
    pub fn cancel(&mut self, now: Time, id: RequestId) {
        if matches!(self.hub.purposes.get(&id), Some(Purpose::Caller { .. })) {
            self.hub.lookup.cancel(now, id);
        }
    }

    /// Has a route that names these brokers looked up soon, as when their master may have been replaced. Calls within the
    /// routes' `outage_interval` share a lookup, and only a change is reported.
    pub fn doubt_broker(&mut self, now: Time, broker_name: &str) {
        self.hub.advance(now);
        self.doubt(broker_name);
    }

    fn timeout_for(&self, to: Target<'_>) -> Duration {
        if to == Target::NameServer { self.hub.lookup.timeout() } else { self.timeout }
    }

    fn submit(
        &mut self,
        now: Time,
        to: Target<'_>,
        call: &Untyped<'_>,
        flags: Flags,
        timeout: Duration,
    ) -> Result<RequestId, Refused> {
        let now = self.hub.begin(now)?;
        let address;
        let peer = match to {
            // Only a reply tells a name server that has failed, so a oneway request cannot fail over.
            Target::NameServer if !flags.is_oneway() => {
                let id = self.hub.lookup.request_untyped(now, call, timeout)?;
                self.hub.purposes.insert(id, Purpose::Caller { broker_name: None });
                return Ok(id);
            }
            Target::Connection(conn) => Peer::Connection(conn),
            Target::Address(address) => Peer::Address(address),
            Target::NameServer => {
                address = self.hub.lookup.choose().ok_or(Refused::NoNameServer)?;
                Peer::Address(&address)
            }
            Target::Master(name) => {
                address = self.find_or_doubt(name, Some(BrokerId::MASTER))?;
                Peer::Address(&address)
            }
            Target::Member(name, id) => {
                address = self.find_or_doubt(name, Some(id))?;
                Peer::Address(&address)
            }
            Target::Reader(name) => {
                address = self.find_or_doubt(name, None)?;
                Peer::Address(&address)
            }
        };
        let id = self.hub.pool_mut().call(now, peer, call, flags, timeout)?;
        self.hub.purposes.insert(id, Purpose::Caller { broker_name: to.broker_name().map(Text::from) });
        Ok(id)
    }

    fn find_or_doubt(&mut self, broker_name: &str, id: Option<BrokerId>) -> Result<Address, Refused> {
        let found = self.routes.brokers().find(broker_name, id).cloned();
        if found.is_err() {
            self.doubt(broker_name);
        }
        found
    }

    pub(super) fn on_reply(
        &mut self,
        id: RequestId,
        broker_name: Option<Text>,
        outcome: Result<Frame, Failure>,
    ) {
        let may_have_moved = match &outcome {
            Ok(reply) => is_misdirected(reply),
            Err(failure) => is_fault(failure),
        };
        if may_have_moved && let Some(name) = broker_name {
            self.doubt(&name);
        }
        self.hub.outbox.note(Event::Ended { id, outcome: outcome.map_err(Into::into) });
    }

    pub(super) fn on_written(
        &mut self,
        id: RequestId,
        broker_name: Option<Text>,
        outcome: Result<(), Failure>,
    ) {
        if outcome.as_ref().is_err_and(is_fault)
            && let Some(name) = broker_name
        {
            self.doubt(&name);
        }
        self.hub.outbox.note(Event::Written { id, outcome });
    }

    /// Has a route that names this broker looked up again.
    pub(super) fn doubt(&mut self, broker_name: &str) {
        if self.hub.is_running() {
            self.routes.doubt(self.now(), broker_name);
        }
    }
}

fn is_fault(failure: &Failure) -> bool {
    failure.kind != FailureKind::Cancelled
}

/// Whether a broker says that it does not serve what the route says it does.
fn is_misdirected(reply: &Frame) -> bool {
    use ResponseCode as Code;
    matches!(
        reply.response_code(),
        Some(Code::SERVICE_NOT_AVAILABLE | Code::TOPIC_NOT_EXIST | Code::NOT_LEADER_FOR_QUEUE)
    )
}
