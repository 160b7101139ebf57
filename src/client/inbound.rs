//! The requests that brokers make of a client. Each is either reported or refused here.

use super::{Client, Event, Inbound};
use crate::code::{RequestCode, ResponseCode};
use crate::frame::Frame;
use crate::machine::{ConnId, Refused, Time};
use crate::protocol::{self, ReadError, Received, Request};

impl Client {
    /// Has requests with this code reported as [`Event::Request`] too, and no longer refused. Their headers are not
    /// checked.
    #[doc(alias = "registerProcessor")]
    pub fn allow_inbound(&mut self, code: RequestCode) {
        self.allowed_inbound.insert(code);
    }

    /// Answers an [`Event::Request`].
    ///
    /// # Errors
    ///
    /// If the connection has ended or has its backlog full, or the frame is no reply.
    pub fn reply(&mut self, now: Time, conn: ConnId, frame: &Frame) -> Result<(), Refused> {
        self.hub.pool_mut().reply(now, conn, frame)
    }

    pub(super) fn on_request(&mut self, conn: ConnId, frame: Frame) {
        let now = self.now();
        let pool = self.hub.pool_mut();
        match check_usual(&frame) {
            Some(Ok(())) => {}
            Some(Err(error)) => return pool.refuse(now, conn, &frame, ResponseCode::SYSTEM_ERROR, error),
            None if self.allowed_inbound.contains(&RequestCode(frame.code())) => {}
            None => return pool.refuse_code(now, conn, &frame),
        }
        let Some(peer) = pool.sender_of_request(conn).cloned() else {
            return debug_assert!(false, "a request is reported after the end of its connection");
        };
        let inbound = Inbound { conn, peer, frame };
        match RequestCode(inbound.frame.code()) {
            RequestCode::CHECK_TRANSACTION_STATE => self.on_check(inbound),
            RequestCode::PUSH_REPLY_MESSAGE_TO_CLIENT => self.on_pushed_reply(inbound),
            _ => self.hub.outbox.note(Event::Request(inbound)),
        }
    }
}

/// Whether the header is sound, if this is one of the requests that Apache's brokers make of clients.
///
/// `AnyRequest` would do, but it would compile a reader for every request into the library.
fn check_usual(frame: &Frame) -> Option<Result<(), ReadError>> {
    macro_rules! among {
        ($($request:ty),*) => {
            match RequestCode(frame.code()) {
                $(<$request>::CODE => Some(Received::<$request>::read(frame).map(drop)),)*
                _ => None,
            }
        };
    }
    among!(
        protocol::transaction::CheckTransaction,
        protocol::clients::NotifyConsumersChanged,
        protocol::offsets::ResetClientOffsets,
        protocol::clients::GetConsumerStatus,
        protocol::clients::GetConsumerRunningInfo,
        protocol::clients::ConsumeDirectly,
        protocol::send::PushReplyMessage,
        protocol::lite::NotifyLiteUnsubscribed
    )
}
