//! The life of a request in a pool, from acceptance to its one outcome.

use alloc::format;
use alloc::string::ToString;
use core::fmt::Display;
use core::time::Duration;

use bytes::Bytes;

use super::Pool;
use crate::code::ResponseCode;
use crate::frame::{EncodeError, Envelope, Flags, Frame};
use crate::machine::{ConnId, Time};
use crate::protocol::{Call, Request, Untyped};
use crate::transport::connection::State;
use crate::transport::encode::encode;
use crate::transport::pending::Pending;
use crate::transport::writer::Kind;
use crate::transport::{CloseReason, Event, Failure, FailureKind, Peer, Refused, RequestId, Ticket};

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
        call.untyped(|call| self.call(now, to.into(), &call, Flags::REQUEST, timeout)).map(Ticket::new)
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
        call.untyped(|call| self.call(now, to.into(), &call, Flags::ONEWAY, timeout))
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
    /// If the connection has ended or has its backlog full, or the frame is no reply or is over the size limit.
    pub fn reply(&mut self, now: Time, conn: ConnId, frame: &Frame) -> Result<(), Refused> {
        self.input(now, |pool| {
            if !frame.flags().is_response() {
                return Err(Refused::WrongDirection);
            }
            pool.check_backlog(conn)?;
            pool.check_len(frame.as_bytes())?;
            pool.enqueue(conn, Kind::Reply, frame.as_bytes().clone());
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
        if !request.flags().is_oneway() {
            self.reply_failure(now, conn, request, code, &remark);
        }
    }

    /// Refuses a request whose code this side does not serve, as Java does.
    pub fn refuse_code(&mut self, now: Time, conn: ConnId, request: &Frame) {
        let remark = format!("request type {} not supported", request.code());
        self.refuse(now, conn, request, ResponseCode::REQUEST_CODE_NOT_SUPPORTED, remark);
    }

    /// Ends a request as [`Cancelled`](FailureKind::Cancelled), unless it has ended. If the driver has not been
    /// given its frame, it never will be.
    pub fn cancel(&mut self, now: Time, id: RequestId) {
        self.input(now, |pool| pool.fail(id, FailureKind::Cancelled));
    }

    /// Like [`reply`](Self::reply), for a machine that has nobody to tell of a refusal. The peer is not left to wait:
    /// it hears that the reply is too large, or loses its connection if it has not read the earlier ones.
    pub(crate) fn reply_or_fail(&mut self, now: Time, conn: ConnId, frame: &Frame) {
        match self.reply(now, conn, frame) {
            Err(Refused::Encode(error)) => {
                self.reply_failure(now, conn, frame, ResponseCode::SYSTEM_ERROR, &error)
            }
            Err(Refused::Full { .. }) => self.close(now, conn),
            Err(_) | Ok(()) => {}
        }
    }

    /// Whether a request is open and the driver has not been given its frame.
    pub(crate) fn is_unsent(&self, id: RequestId) -> bool {
        self.pending.get(&id).is_some_and(|pending| pending.sent_at.is_none())
    }

    /// When the connection of an open request last read, and when its peer last made room for its backlog.
    pub(crate) fn progress(&self, id: RequestId) -> Option<(Time, Option<Time>)> {
        let connection = self.connections.get(&self.pending.get(&id)?.conn)?;
        Some((connection.last_read, connection.last_drained))
    }

    /// An id for a request of a machine that is built on this pool.
    pub(crate) fn new_id(&mut self) -> RequestId {
        self.last_request += 1;
        RequestId::from_u64(self.last_request)
    }

    /// Encodes a call as this pool's settings say, to be sent later under any opaque.
    pub(crate) fn encode(&self, call: &Untyped<'_>) -> Result<Frame, EncodeError> {
        encode(&self.config, call, Flags::REQUEST, 0).map(Frame::from_encoded)
    }

    /// Like [`forward`](Self::forward), for a machine that has a cap of its own. The deadline must be ahead.
    pub(crate) fn submit_exempt(
        &mut self,
        to: Peer<'_>,
        frame: &Frame,
        deadline: Time,
    ) -> Result<RequestId, Refused> {
        debug_assert!(deadline > self.now());
        let id = self.submit_frame(to, frame, deadline)?;
        self.exempt.insert(id, ());
        Ok(id)
    }

    /// Sends a failure with the opaque and the encoding of `like`.
    fn reply_failure(
        &mut self,
        now: Time,
        conn: ConnId,
        like: &Frame,
        code: ResponseCode,
        remark: &dyn Display,
    ) {
        let mut envelope = Envelope::reply(like, code).remark(remark.to_string());
        envelope.format = self.config.format.clone().encoding(like.encoding());
        if let Ok(frame) = envelope.to_frame(&(), &[]) {
            _ = self.reply(now, conn, &frame);
        }
    }

    /// What [`request`](Self::request) and [`oneway`](Self::oneway) do, compiled once for all requests.
    pub(crate) fn call(
        &mut self,
        now: Time,
        to: Peer<'_>,
        call: &Untyped<'_>,
        flags: Flags,
        timeout: Duration,
    ) -> Result<RequestId, Refused> {
        self.input(now, |pool| {
            pool.check_room()?;
            let conn = pool.existing(to);
            let opaque = pool.free_opaque(conn)?;
            let frame = encode(&pool.config, call, flags, opaque)?;
            pool.submit(to, conn, opaque, frame, flags.is_oneway(), pool.now() + timeout)
        })
    }

    fn submit_frame(&mut self, to: Peer<'_>, frame: &Frame, deadline: Time) -> Result<RequestId, Refused> {
        if frame.flags().is_response() {
            return Err(Refused::WrongDirection);
        }
        let conn = self.existing(to);
        let opaque = self.free_opaque(conn)?;
        self.submit(to, conn, opaque, frame.bytes_with_opaque(opaque)?, frame.flags().is_oneway(), deadline)
    }

    fn check_room(&self) -> Result<(), Refused> {
        let counted = self.pending.len() + self.unpolled_outcomes - self.exempt.len();
        Refused::at_cap(counted, self.config.max_requests, "max_requests")
    }

    fn check_backlog(&self, conn: ConnId) -> Result<(), Refused> {
        self.connections.get(&conn).ok_or(Refused::Closed)?.check_backlog(self.config.max_backlog)
    }

    fn check_len(&self, frame: &[u8]) -> Result<(), EncodeError> {
        let limit = self.config.format.max_frame_len;
        if frame.len() > limit {
            return Err(EncodeError::TooLarge { len: frame.len(), limit });
        }
        Ok(())
    }

    /// The connection that a request to this peer takes, unless it needs a new one.
    fn existing(&self, to: Peer<'_>) -> Option<ConnId> {
        match to {
            Peer::Connection(conn) => Some(conn),
            Peer::Address(address) => self.by_address.get(address).copied(),
        }
    }

    /// The next opaque that is not in flight on a connection, or on a new one, if that can take a request.
    fn free_opaque(&self, conn: Option<ConnId>) -> Result<i32, Refused> {
        let after = |opaque: i32| opaque.wrapping_add(1) & i32::MAX;
        let mut opaque = after(self.last_opaque);
        let Some(conn) = conn else { return Ok(opaque) };
        let connection = self.connections.get(&conn).ok_or(Refused::Closed)?;
        connection.check_backlog(self.config.max_backlog)?;
        while connection.requests.contains(&opaque) {
            opaque = after(opaque);
        }
        Ok(opaque)
    }

    /// `existing` is what [`existing`](Self::existing) says of the peer.
    fn submit(
        &mut self,
        to: Peer<'_>,
        existing: Option<ConnId>,
        opaque: i32,
        frame: Bytes,
        oneway: bool,
        deadline: Time,
    ) -> Result<RequestId, Refused> {
        self.check_len(&frame)?;
        let conn = match (to, existing) {
            (Peer::Connection(conn), _) | (_, Some(conn)) => conn,
            (Peer::Address(address), None) => self.dial(address)?,
        };
        let peer = self.peer(conn).ok_or(Refused::Closed)?.clone();
        // A request for one connection cannot move to another, and a oneway one hears of no `GO_AWAY`.
        let may_resend = matches!(to, Peer::Address(_)) && !oneway;
        let resend = may_resend.then(|| frame.clone());
        let id = self.new_id();
        self.stats.requests += 1;
        self.attach(id, Pending { peer, conn, opaque, deadline, oneway, sent_at: None, resend }, frame);
        Ok(id)
    }

    /// Enters a request in every table, and queues its frame.
    fn attach(&mut self, id: RequestId, pending: Pending, frame: Bytes) {
        let conn = pending.conn;
        let kind = if pending.oneway { Kind::Oneway(id) } else { Kind::Request(id) };
        if let Some(connection) = self.connections.get_mut(&conn) {
            connection.requests.insert(pending.opaque, id);
        }
        self.last_opaque = pending.opaque;
        self.deadlines.insert(pending.deadline, id);
        self.pending.insert(id, pending);
        // This comes last, since it may evict the connection and so end the request.
        self.enqueue(conn, kind, frame);
    }

    fn enqueue(&mut self, conn: ConnId, kind: Kind, frame: Bytes) {
        let Some(connection) = self.connections.get_mut(&conn) else {
            return debug_assert!(false, "a frame is queued for a connection that has ended");
        };
        if connection.state != State::Connecting && connection.writer.queued() == 0 {
            self.writable.push_back(conn);
        }
        connection.writer.push(kind, frame);
        if connection.state == State::Accepted {
            self.recount_and_evict(conn);
        }
    }

    /// Takes a request out of every table, unless it has ended. Whoever gets it must report its outcome.
    fn detach(&mut self, id: RequestId) -> Option<Pending> {
        let pending = self.pending.remove(&id)?;
        let conn = pending.conn;
        self.deadlines.remove(pending.deadline, id);
        // The connection is gone if its end is what ends the request.
        if let Some(connection) = self.connections.get_mut(&conn) {
            connection.requests.remove(&pending.opaque);
            if connection.is_retired && connection.requests.is_empty() {
                self.hang_up(conn, CloseReason::Replaced);
            } else if pending.sent_at.is_none() {
                connection.writer.withdraw(id);
                self.recount(conn);
                // That has freed backlog, so requests that were held back may be reported.
                self.await_turn(conn);
            }
        }
        Some(pending)
    }

    fn report(&mut self, outcome: Event) {
        self.unpolled_outcomes += 1;
        self.events.push_back(outcome);
    }

    /// Ends a request, unless it has ended.
    pub(super) fn fail(&mut self, id: RequestId, kind: FailureKind) {
        if let Some(pending) = self.detach(id) {
            self.report_failure(id, pending, kind);
        }
    }

    fn report_failure(&mut self, id: RequestId, pending: Pending, kind: FailureKind) {
        if kind == FailureKind::TimedOut {
            self.stats.timeouts += 1;
        } else {
            self.stats.failures += 1;
        }
        let failure = Failure { peer: pending.peer, kind, sent: pending.sent_at.is_some() };
        if pending.oneway {
            self.report(Event::Written { id, outcome: Err(failure) });
        } else {
            self.report(Event::Ended { id, outcome: Err(failure) });
        }
    }

    /// Ends a request at its deadline, and retires its connection if that has been silent for too long.
    pub(super) fn expire(&mut self, id: RequestId) {
        let now = self.now();
        let Some(pending) = self.pending.get(&id) else {
            return debug_assert!(false, "a timer has outlived its request");
        };
        let conn = pending.conn;
        if let Some(connection) = self.connections.get_mut(&conn) {
            if let Some(sent_at) = pending.sent_at
                && !pending.oneway
                && connection.last_read <= sent_at
            {
                connection.silent_since =
                    Some(connection.silent_since.map_or(sent_at, |since| since.min(sent_at)));
            }
            if connection.silent_since.is_some_and(|since| now - since >= self.config.silence_limit) {
                self.retire(conn);
            }
        }
        self.fail(id, FailureKind::TimedOut);
    }

    /// A oneway request has been written. It may have timed out meanwhile.
    pub(super) fn finish_oneway(&mut self, id: RequestId) {
        if self.detach(id).is_some() {
            self.report(Event::Written { id, outcome: Ok(()) });
        }
    }

    pub(super) fn match_reply(&mut self, conn: ConnId, frame: Frame) {
        let Some(id) = self.awaiting(conn, frame.opaque()) else {
            self.stats.stray_replies += 1;
            return;
        };
        if self.config.report_replies {
            self.events.push_back(Event::Reply { conn, frame: frame.clone() });
        }
        if frame.response_code() == Some(ResponseCode::GO_AWAY) {
            self.retire(conn);
            self.resend(id);
        } else {
            self.detach(id);
            self.stats.replies += 1;
            self.report(Event::Ended { id, outcome: Ok(frame) });
        }
    }

    /// The request that a reply with this opaque can be meant for.
    fn awaiting(&self, conn: ConnId, opaque: i32) -> Option<RequestId> {
        let id = *self.connections.get(&conn)?.requests.get(&opaque)?;
        let pending = self.pending.get(&id)?;
        (pending.sent_at.is_some() && !pending.oneway).then_some(id)
    }

    /// Moves a request to a new connection, once. The server that said `GO_AWAY` has not run it.
    fn resend(&mut self, id: RequestId) {
        let Some(mut pending) = self.detach(id) else {
            return debug_assert!(false, "a request that has ended is sent again");
        };
        pending.sent_at = None;
        if let Some(frame) = pending.resend.take()
            && let Ok(opaque) = self.free_opaque(self.existing(Peer::Address(&pending.peer)))
            && let Ok(frame) = Frame::from_encoded(frame).bytes_with_opaque(opaque)
            && let Ok(conn) = self.dial(&pending.peer)
        {
            self.attach(id, Pending { conn, opaque, ..pending }, frame);
        } else {
            self.report_failure(id, pending, FailureKind::GoingAway);
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::address::Address;
    use crate::protocol::routes::{GetRoute, GetRouteHeader};

    #[test]
    fn opaques_wrap_and_skip_those_in_flight() {
        let mut pool = Pool::new(Default::default(), Time::ZERO).unwrap();
        let to: Address = "a:1".parse().unwrap();
        let header = GetRouteHeader::new("T");
        let ask = |pool: &mut Pool| {
            pool.request(Time::ZERO, &to, Call::<GetRoute>::new(&header), Duration::from_secs(1)).unwrap();
        };
        ask(&mut pool);
        pool.last_opaque = i32::MAX - 1;
        for _ in 0..3 {
            ask(&mut pool);
        }
        assert_eq!(Vec::from_iter(pool.pending.values().map(|pending| pending.opaque)), [1, i32::MAX, 0, 2]);
    }
}
