//! The life of a request in a pool, from acceptance to its one outcome.

use alloc::string::ToString;
use core::fmt::Display;
use core::time::Duration;

use bytes::Bytes;

use super::connection::State;
use super::pool::Timer;
use super::{CloseReason, Event, Failure, FailureKind, Pool, Refused, RequestId, Ticket};
use crate::address::Address;
use crate::code::ResponseCode;
use crate::frame::{EncodeError, Encoding, Envelope, Flags, Frame};
use crate::machine::{ConnId, Time};
use crate::protocol::{Call, Request, Untyped};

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

#[derive(Debug)]
pub(super) struct Pending {
    peer: Address,
    conn: ConnId,
    opaque: i32,
    deadline: Time,
    oneway: bool,
    sent: bool,
    /// The frame, while a `GO_AWAY` may still ask for it again.
    spare: Option<Bytes>,
}

impl Pending {
    /// Says whether the request is oneway.
    pub fn mark_sent(&mut self) -> bool {
        self.sent = true;
        self.oneway
    }
}

impl Pool {
    /// Sends a request. Its outcome is an [`Event::Ended`]. The timeout includes connecting.
    ///
    /// # Errors
    ///
    /// If it cannot be encoded, a cap is reached, the connection has ended, or the pool is shut down.
    #[doc(alias = "invokeSync", alias = "invokeAsync")]
    pub fn request<'a, R: Request>(
        &mut self,
        now: Time,
        to: impl Into<Peer<'a>>,
        call: Call<'_, R>,
        timeout: Duration,
    ) -> Result<Ticket<R>, Refused> {
        call.untyped(|call| self.call(now, to.into(), call, Flags::REQUEST, timeout)).map(Ticket::new)
    }

    /// Sends a request that gets no reply. Its outcome is an [`Event::Written`].
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request).
    #[doc(alias = "invokeOneway")]
    pub fn oneway<'a, R: Request>(
        &mut self,
        now: Time,
        to: impl Into<Peer<'a>>,
        call: Call<'_, R>,
        timeout: Duration,
    ) -> Result<RequestId, Refused> {
        call.untyped(|call| self.call(now, to.into(), call, Flags::ONEWAY, timeout))
    }

    /// Sends a request as it is, but under a fresh opaque. The outcome is that of a request or of a oneway one,
    /// as its flags say. A proxy gives the reply its old opaque back with [`Frame::with_opaque`].
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request), and if the frame is a reply.
    pub fn forward<'a>(
        &mut self,
        now: Time,
        to: impl Into<Peer<'a>>,
        frame: &Frame,
        timeout: Duration,
    ) -> Result<RequestId, Refused> {
        self.input(now, |pool| {
            pool.check_room()?;
            pool.submit_frame(to.into(), frame, pool.now() + timeout)
        })
    }

    /// Answers an [`Event::Request`].
    ///
    /// # Errors
    ///
    /// If the connection has ended or has its backlog full, or the frame is no reply.
    pub fn reply(&mut self, now: Time, conn: ConnId, frame: &Frame) -> Result<(), Refused> {
        self.input(now, |pool| {
            frame.response_code().ok_or(Refused::WrongDirection)?;
            pool.check_backlog(conn)?;
            pool.enqueue(conn, None, frame.as_bytes().clone());
            Ok(())
        })
    }

    /// Answers an [`Event::Request`] with a failure, unless it is oneway or the connection can take no more.
    pub fn refuse(
        &mut self,
        now: Time,
        conn: ConnId,
        request: &Frame,
        code: ResponseCode,
        remark: impl Display,
    ) {
        let mut envelope = Envelope::reply(request, code).remark(remark.to_string());
        envelope.format = self.config.format.clone().encoding(request.encoding());
        if let (Ok(frame), false) = (envelope.to_frame(&(), &[]), request.flags().is_oneway()) {
            _ = self.reply(now, conn, &frame);
        }
    }

    /// Refuses a request whose code this side does not serve, as Java does.
    pub fn refuse_code(&mut self, now: Time, conn: ConnId, request: &Frame) {
        let remark = alloc::format!("request type {} not supported", request.code());
        self.refuse(now, conn, request, ResponseCode::REQUEST_CODE_NOT_SUPPORTED, remark);
    }

    /// Ends a request as [`Cancelled`](FailureKind::Cancelled), unless it has ended. If the driver has not been
    /// given its frame, it never will be.
    pub fn cancel(&mut self, now: Time, id: RequestId) {
        self.input(now, |pool| pool.fail(id, FailureKind::Cancelled));
    }

    /// Whether a request is open and the driver has not been given its frame.
    pub(crate) fn is_unsent(&self, id: RequestId) -> bool {
        self.pending.get(&id).is_some_and(|pending| !pending.sent)
    }

    /// An id for a request of a machine that is built on this pool.
    pub(crate) fn new_id(&mut self) -> RequestId {
        self.last_request += 1;
        RequestId(self.last_request)
    }

    /// Encodes a call as this pool's settings say.
    pub(crate) fn encode(&self, call: &Untyped<'_>, flags: Flags, opaque: i32) -> Result<Bytes, EncodeError> {
        let mut envelope =
            Envelope { flags, opaque, ..Envelope::request(call.code, self.config.format.clone()) };
        if i16::try_from(call.code.0).is_err() {
            envelope.format.encoding = Encoding::Json;
        }
        let own = self.config.extra_fields.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        for (key, value) in own.chain(call.implied).chain(call.extra.iter().copied()) {
            envelope.extra.push((key.into(), value.into()));
        }
        let bytes = envelope.to_bytes(call.fields, call.body.as_ref().map_err(Clone::clone)?)?;
        #[cfg(feature = "acl")]
        if let Some(credentials) = &self.config.credentials {
            return Ok(credentials.sign(&Frame::from_encoded(bytes))?.as_bytes().clone());
        }
        Ok(bytes)
    }

    /// Like [`forward`](Self::forward), for a machine that has a cap of its own. The deadline must be ahead.
    pub(crate) fn submit_exempt(
        &mut self,
        to: Peer<'_>,
        frame: &Frame,
        deadline: Time,
    ) -> Result<RequestId, Refused> {
        self.submit_frame(to, frame, deadline).inspect(|&id| _ = self.exempt.insert(id, ()))
    }

    fn submit_frame(&mut self, to: Peer<'_>, frame: &Frame, deadline: Time) -> Result<RequestId, Refused> {
        frame.request_code().ok_or(Refused::WrongDirection)?;
        let opaque = self.free_opaque(to)?;
        self.submit(to, opaque, frame.bytes_with_opaque(opaque)?, frame.flags().is_oneway(), deadline)
    }

    fn call(
        &mut self,
        now: Time,
        to: Peer<'_>,
        call: &Untyped<'_>,
        flags: Flags,
        timeout: Duration,
    ) -> Result<RequestId, Refused> {
        self.input(now, |pool| {
            pool.check_room()?;
            let opaque = pool.free_opaque(to)?;
            pool.submit(
                to,
                opaque,
                pool.encode(call, flags, opaque)?,
                flags.is_oneway(),
                pool.now() + timeout,
            )
        })
    }

    fn check_room(&self) -> Result<(), Refused> {
        let counted = self.pending.len() + self.unpolled_outcomes - self.exempt.len();
        Refused::at_cap(counted, self.config.max_requests, "max_requests")
    }

    fn check_backlog(&self, conn: ConnId) -> Result<(), Refused> {
        let connection = self.connections.get(&conn).ok_or(Refused::Closed)?;
        Refused::at_cap(connection.backlog(), self.config.max_backlog, "max_backlog")
    }

    /// The next opaque that is not in flight to this peer, if its connection can take a request.
    fn free_opaque(&self, to: Peer<'_>) -> Result<i32, Refused> {
        let conn = match to {
            Peer::Address(address) => self.by_address.get(address).copied(),
            Peer::Connection(conn) => Some(conn),
        };
        conn.map_or(Ok(()), |conn| self.check_backlog(conn))?;
        let in_flight =
            conn.and_then(|conn| self.connections.get(&conn)).map(|connection| &connection.requests);
        let mut opaque = self.last_opaque;
        loop {
            opaque = opaque.wrapping_add(1) & i32::MAX;
            if !in_flight.is_some_and(|requests| requests.contains(&opaque)) {
                return Ok(opaque);
            }
        }
    }

    fn submit(
        &mut self,
        to: Peer<'_>,
        opaque: i32,
        frame: Bytes,
        oneway: bool,
        deadline: Time,
    ) -> Result<RequestId, Refused> {
        let (len, limit) = (frame.len(), self.config.format.max_frame_len);
        if len > limit {
            return Err(EncodeError::TooLarge { len, limit }.into());
        }
        let (conn, may_resend) = match to {
            Peer::Address(address) => (self.dial(address)?, !oneway),
            Peer::Connection(conn) => (conn, false),
        };
        let peer = self.peer(conn).ok_or(Refused::Closed)?.clone();
        let (id, spare) = (self.new_id(), may_resend.then(|| frame.clone()));
        self.stats.requests += 1;
        self.attach(id, Pending { peer, conn, opaque, deadline, oneway, sent: false, spare }, frame);
        Ok(id)
    }

    fn attach(&mut self, id: RequestId, pending: Pending, frame: Bytes) {
        if let Some(connection) = self.connections.get_mut(&pending.conn) {
            connection.requests.insert(pending.opaque, id);
        }
        self.last_opaque = pending.opaque;
        self.enqueue(pending.conn, Some(id), frame);
        self.timers.insert(pending.deadline, Timer::Request(id));
        self.pending.insert(id, pending);
    }

    fn enqueue(&mut self, conn: ConnId, id: Option<RequestId>, frame: Bytes) {
        let Some(connection) = self.connections.get_mut(&conn) else { return };
        if connection.state != State::Connecting && !connection.has_queued() {
            self.writable.insert(conn);
        }
        connection.enqueue(id, frame);
    }

    /// Forgets a request. Whoever calls this owes its outcome.
    fn detach(&mut self, id: RequestId) -> Option<Pending> {
        let pending = self.pending.remove(&id)?;
        self.timers.remove(pending.deadline, Timer::Request(id));
        if let Some(connection) = self.connections.get_mut(&pending.conn) {
            connection.requests.remove(&pending.opaque);
            if !pending.sent {
                connection.withdraw(id);
                self.readable.extend(connection.inbound.front().map(|_| pending.conn));
            }
            if connection.state == State::Draining && connection.requests.is_empty() {
                self.hang_up(pending.conn, CloseReason::Replaced);
            }
        }
        Some(pending)
    }

    fn report(&mut self, outcome: Event) {
        self.unpolled_outcomes += 1;
        self.events.push_back(outcome);
    }

    pub(super) fn fail(&mut self, id: RequestId, kind: FailureKind) {
        if let Some(pending) = self.detach(id) {
            self.report_failure(id, pending, kind);
        }
    }

    fn report_failure(
        &mut self,
        id: RequestId,
        Pending { peer, sent, oneway, .. }: Pending,
        kind: FailureKind,
    ) {
        *(if kind == FailureKind::TimedOut { &mut self.stats.timeouts } else { &mut self.stats.failures }) +=
            1;
        let failure = Failure { peer, kind, sent };
        self.report(match oneway {
            true => Event::Written { id, outcome: Err(failure) },
            false => Event::Ended { id, outcome: Err(failure) },
        });
    }

    pub(super) fn expire(&mut self, id: RequestId) {
        let Some(conn) = self.pending.get(&id).map(|pending| pending.conn) else { return };
        let owing_since = self.connections.get(&conn).and_then(|connection| connection.owing_since);
        if owing_since.is_some_and(|since| self.now() - since >= self.config.silence_limit) {
            self.retire(conn);
        }
        self.fail(id, FailureKind::TimedOut);
    }

    pub(super) fn finish_oneway(&mut self, id: RequestId) {
        if self.detach(id).is_some() {
            self.report(Event::Written { id, outcome: Ok(()) });
        }
    }

    pub(super) fn match_reply(&mut self, conn: ConnId, frame: Frame) {
        let id = self.connections.get(&conn).and_then(|it| it.requests.get(&frame.opaque())).copied();
        let Some(id) = id.filter(|id| self.pending.get(id).is_some_and(|it| it.sent && !it.oneway)) else {
            self.stats.stray_replies += 1;
            return;
        };
        if self.config.report_replies {
            self.events.push_back(Event::Reply { conn, frame: frame.clone() });
        }
        let going_away = frame.response_code() == Some(ResponseCode::GO_AWAY);
        if going_away {
            self.retire(conn);
        }
        match self.detach(id) {
            // The server has not run the request.
            Some(pending) if going_away => self.resend(id, Pending { sent: false, ..pending }),
            _ => {
                self.stats.replies += 1;
                self.report(Event::Ended { id, outcome: Ok(frame) });
            }
        }
    }

    fn resend(&mut self, id: RequestId, mut pending: Pending) {
        let again = pending.spare.take().and_then(|spare| {
            let opaque = self.free_opaque(Peer::Address(&pending.peer)).ok()?;
            let frame = Frame::from_encoded(spare).bytes_with_opaque(opaque).ok()?;
            Some((self.dial(&pending.peer).ok()?, opaque, frame))
        });
        match again {
            Some((conn, opaque, frame)) => self.attach(id, Pending { conn, opaque, ..pending }, frame),
            None => self.report_failure(id, pending, FailureKind::GoingAway),
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::protocol::routes::{GetRoute, GetRouteHeader};

    #[test]
    fn opaques_wrap_and_skip_those_in_flight() {
        let mut pool = Pool::new(Default::default(), Time::ZERO).unwrap();
        let (to, header): (Address, _) = ("a:1".parse().unwrap(), GetRouteHeader::new("T"));
        let ask = |pool: &mut Pool| {
            pool.request(Time::ZERO, &to, Call::<GetRoute>::new(&header), Duration::from_secs(1)).unwrap();
        };
        ask(&mut pool);
        pool.last_opaque = i32::MAX - 1;
        (0..3).for_each(|_| ask(&mut pool));
        assert_eq!(Vec::from_iter(pool.pending.values().map(|pending| pending.opaque)), [1, i32::MAX, 0, 2]);
    }
}
