//! Passing a reply message on to the producer that waits for it. It is stored too, whether or not that succeeds.

use alloc::format;
use alloc::string::ToString;

use super::MemoryBroker;
use super::dispatch::{Caller, Outcome, Served};
use super::relays::{Purpose, RELAY_TIMEOUT};
use super::sends::read_send_header;
use crate::basics::excerpt;
use crate::frame::Frame;
use crate::message::Properties;
use crate::protocol::send::{PushReplyMessage, PushReplyMessageHeader};
use crate::protocol::{Call, Reply};
use crate::testing::Rejection;
use crate::transport::Failure;

impl MemoryBroker {
    pub(super) fn pass_reply(&mut self, caller: &Caller) -> Outcome {
        let Served::Reply(receipt) = self.send(caller)? else { return Ok(Served::PassedOn) };
        let sent = read_send_header(&caller.request)?;
        let now = self.now();
        let client_id = sent.properties.as_ref().and_then(Properties::reply_to).unwrap_or_default();
        let Some(conn) = self.session.producers.find(now, client_id) else {
            return Err(Rejection::system(format!(
                "the producer {:?} is not known here",
                excerpt(client_id)
            )));
        };
        let mut header = PushReplyMessageHeader::new(&*sent.producer_group, &*sent.topic);
        header.queue_id = sent.queue_id;
        header.sys_flags = sent.sys_flags;
        header.born_at = sent.born_at;
        header.flag = sent.flag;
        header.properties = sent.properties.clone();
        header.born_host =
            self.session.peers.get(&caller.conn).map(ToString::to_string).unwrap_or_default().into();
        header.store_host = self.identity().address.to_string().into();
        header.stored_at = self.wall();
        let call = Call::<PushReplyMessage>::with_raw_body(&header, caller.request.body());
        let ticket = self.inner.pool_mut().request(now, conn, call, RELAY_TIMEOUT)?;
        self.session.relays.insert(ticket.id(), Purpose::Reply { caller: caller.clone(), receipt });
        Ok(Served::PassedOn)
    }
}

/// What the responder is told, given the requester's answer.
pub(super) fn passed_on(receipt: Frame, answer: Result<Frame, Failure>) -> Outcome {
    Reply::<PushReplyMessage>::read(&answer.map_err(Rejection::system)?).map_err(Rejection::system)?;
    Ok(Served::Reply(receipt))
}
