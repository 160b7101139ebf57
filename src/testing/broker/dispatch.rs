//! The way of a request: through the faults, to its handler, and back as a reply.
//!
//! A handler answers at once, or has the request held, or has passed it on. Whichever it is, the one reply goes
//! through [`MemoryBroker::finish`].

use alloc::format;
use alloc::string::ToString;
use core::time::Duration;

use super::MemoryBroker;
use super::faults::Failing;
use super::holds::Wait;
use super::sends::with_region;
use crate::code::{RequestCode, ResponseCode};
use crate::frame::{EncodeError, Envelope, Frame, Header};
use crate::machine::{ConnId, Refused};
use crate::protocol::Body;
use crate::protocol::pop::{ChangeInvisibleTimeReplyHeader, PopReplyHeader};
use crate::protocol::pull::ForbiddenBy;
use crate::testing::Rejection;

/// A request, and how its reply is to go.
#[derive(Clone, Debug)]
pub(super) struct Caller {
    pub conn: ConnId,
    pub request: Frame,
    reply: Replying,
}

#[derive(Clone, Copy, Debug)]
enum Replying {
    After(Duration),
    Never,
}

/// What a handler has made of a request.
#[derive(Debug)]
pub(super) enum Served {
    Reply(Frame),
    /// There is nothing to return yet. `empty` is the reply if the request cannot wait.
    Nothing {
        empty: Frame,
        wait: Wait,
    },
    /// It gets no reply now. If it is among the relays, the answer to another request will end it.
    PassedOn,
}

/// Whether a request is being served on arrival, or again after it was held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attempt {
    First,
    Again,
}

pub(super) type Outcome = Result<Served, Rejection>;

/// The reply that says `SUCCESS`.
pub(super) fn success<'a>(request: &Frame, header: &impl Header<'a>, body: &impl Body) -> Outcome {
    Ok(Served::Reply(Envelope::reply(request, ResponseCode::SUCCESS).to_frame(header, &body.to_bytes()?)?))
}

/// The reply to a request that is rejected, with the fields that Apache's broker has even then.
fn failure(request: &Frame, rejection: &Rejection) -> Result<Frame, EncodeError> {
    use RequestCode as Code;
    let envelope = Envelope::reply(request, rejection.code).remark(&rejection.remark);
    match Code(request.code()) {
        Code::SEND_MESSAGE | Code::SEND_MESSAGE_V2 | Code::SEND_BATCH_MESSAGE => {
            with_region(envelope).to_frame(&(), &[])
        }
        // Only a topic can forbid a pull here.
        Code::PULL_MESSAGE | Code::LITE_PULL_MESSAGE if rejection.code == ResponseCode::NO_PERMISSION => {
            envelope.field("forbiddenType", ForbiddenBy::TOPIC.0.to_string()).to_frame(&(), &[])
        }
        Code::POP_MESSAGE => envelope.to_frame(&PopReplyHeader::default(), &[]),
        Code::CHANGE_MESSAGE_INVISIBLETIME => {
            envelope.to_frame(&ChangeInvisibleTimeReplyHeader::default(), &[])
        }
        _ => envelope.to_frame(&(), &[]),
    }
}

impl MemoryBroker {
    pub(super) fn on_request(&mut self, conn: ConnId, request: Frame) {
        // A restart has closed the connection, and what was unread is lost.
        if !self.session.peers.contains_key(&conn) {
            return;
        }
        let code = RequestCode(request.code());
        if code.name().is_some() {
            *self.request_counts.entry(code.0).or_default() += 1;
        }
        let delay = self.faults.take_delay(code);
        let failing = self.faults.take_failing(code);
        let is_silent = request.flags().is_oneway() || failing == Some(Failing::DropReply);
        let reply = if is_silent { Replying::Never } else { Replying::After(delay) };
        let caller = Caller { conn, request, reply };
        let outcome = match failing {
            Some(Failing::DropRequest) => return,
            Some(Failing::Answer(code)) => Err(Rejection::new(code, "an injected fault")),
            Some(Failing::DropReply) | None => self.serve(&caller, Attempt::First),
        };
        match outcome {
            Ok(Served::Nothing { wait, .. }) if self.may_hold(&wait) => self.hold(caller, wait),
            outcome => self.finish(&caller, outcome),
        }
    }

    pub(super) fn serve(&mut self, caller: &Caller, attempt: Attempt) -> Outcome {
        use RequestCode as Code;
        let request = &caller.request;
        match Code(request.code()) {
            Code::SEND_MESSAGE | Code::SEND_MESSAGE_V2 | Code::SEND_BATCH_MESSAGE => self.send(caller),
            Code::SEND_REPLY_MESSAGE | Code::SEND_REPLY_MESSAGE_V2 => self.pass_reply(caller),
            Code::END_TRANSACTION => self.end_transaction(request),
            Code::RECALL_MESSAGE => self.recall(request),
            Code::PULL_MESSAGE | Code::LITE_PULL_MESSAGE => self.pull(request, attempt),
            Code::CONSUMER_SEND_MSG_BACK => self.send_back(request),
            Code::QUERY_CONSUMER_OFFSET => self.get_consumer_offset(request),
            Code::UPDATE_CONSUMER_OFFSET => self.commit_offset(request),
            Code::SEARCH_OFFSET_BY_TIMESTAMP => self.search_offset(request),
            Code::GET_MAX_OFFSET => self.get_max_offset(request),
            Code::GET_MIN_OFFSET => self.get_min_offset(request),
            Code::INVOKE_BROKER_TO_RESET_OFFSET => self.reset_offsets(request),
            Code::HEART_BEAT => self.heartbeat(caller),
            Code::UNREGISTER_CLIENT => self.unregister(caller),
            Code::GET_CONSUMER_LIST_BY_GROUP => self.get_consumer_ids(request),
            Code::GET_CONSUMER_CONNECTION_LIST => self.get_consumer_connections(request),
            Code::CHECK_CLIENT_CONFIG => super::groups::check_subscription(request),
            Code::LOCK_BATCH_MQ => self.lock(request),
            Code::UNLOCK_BATCH_MQ => self.unlock(request),
            Code::POP_MESSAGE => self.pop(request, attempt),
            Code::ACK_MESSAGE => self.ack(request),
            Code::BATCH_ACK_MESSAGE => self.ack_batch(request),
            Code::CHANGE_MESSAGE_INVISIBLETIME => self.change_invisible_time(request),
            Code::QUERY_ASSIGNMENT => self.ask_route(caller),
            Code::SET_MESSAGE_REQUEST_MODE => self.set_request_mode(request),
            Code::UPDATE_AND_CREATE_TOPIC => self.update_topic(request),
            Code::DELETE_TOPIC_IN_BROKER => self.delete_topic(request),
            Code::UPDATE_AND_CREATE_SUBSCRIPTIONGROUP => self.put_group(request),
            Code::DELETE_SUBSCRIPTIONGROUP => self.delete_group(request),
            Code::GET_CONSUME_STATS => self.get_consume_stats(request),
            Code::QUERY_MESSAGE => self.query_messages(request),
            Code::VIEW_MESSAGE_BY_ID => self.view_message(request),
            Code::GET_CONSUMER_RUNNING_INFO => self.relay_running_info(caller),
            Code::CONSUME_MESSAGE_DIRECTLY => self.relay_consume_directly(caller),
            Code::INVOKE_BROKER_TO_GET_CONSUMER_STATUS => self.relay_status(caller),
            Code(code) => {
                let remark = format!("request type {code} not supported");
                Err(Rejection::new(ResponseCode::REQUEST_CODE_NOT_SUPPORTED, remark))
            }
        }
    }

    pub(super) fn finish(&mut self, caller: &Caller, outcome: Outcome) {
        let Replying::After(delay) = caller.reply else { return };
        let reply = match outcome {
            Ok(Served::Reply(reply) | Served::Nothing { empty: reply, .. }) => Ok(reply),
            Ok(Served::PassedOn) => return,
            Err(rejection) => failure(&caller.request, &rejection),
        };
        let now = self.now();
        match reply {
            Ok(reply) if !delay.is_zero() && self.session.late_replies.len() < self.config.max_held => {
                self.session.late_replies.push(now + delay, caller.conn, reply);
            }
            Ok(reply) => self.write_reply(caller.conn, &reply),
            Err(error) => {
                self.inner.pool_mut().refuse(
                    now,
                    caller.conn,
                    &caller.request,
                    ResponseCode::SYSTEM_ERROR,
                    error,
                );
            }
        }
    }

    pub(super) fn write_reply(&mut self, conn: ConnId, reply: &Frame) {
        let now = self.now();
        match self.inner.pool_mut().reply(now, conn, reply) {
            Ok(()) | Err(Refused::Closed) => {}
            // The peer must not be left to wait for a reply that is too large, or that it has left no room for.
            Err(_) => self.inner.pool_mut().close(now, conn),
        }
    }
}
