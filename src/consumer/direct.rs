//! Messages that a broker asks to have consumed at once, as for `mqadmin consumeMessage` or a console's "resend".
//!
//! Each is a delivery like any other, but its verdict only goes back to that broker, and moves no offset.

use alloc::collections::BTreeMap;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use core::time::Duration;

use super::context::{Context, Membership, millis};
use super::delivery::{Delivery, MemberId, Record, Serial, Source, Token};
use super::error::Stale;
use super::event::Event;
use crate::client::Inbound;
use crate::machine::{Refused, Time};
use crate::message::StoredMessage;
use crate::protocol::clients::{ConsumeDirectly, ConsumeReport, ConsumeResult};
use crate::protocol::{MessageQueue, ReadError, Received};

const MAX_OPEN: usize = 64;

/// A broker waits no longer for the answer.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(super) struct Direct {
    /// All have the same time, so their deadlines are in order too.
    open: BTreeMap<Serial, Open>,
    last_serial: Serial,
}

#[derive(Debug)]
struct Open {
    request: Inbound,
    since: Time,
    token: Token,
    is_ordered: bool,
    /// Until it is taken.
    delivery: Option<Delivery>,
}

impl Direct {
    /// The error is for the broker.
    pub fn add(
        &mut self,
        cx: &mut Context,
        membership: &mut Membership,
        request: &Inbound,
    ) -> Result<(), String> {
        Refused::at_cap(self.open.len(), MAX_OPEN, "of direct messages")
            .map_err(|error| error.to_string())?;
        let received =
            Received::<ConsumeDirectly>::read(&request.frame).map_err(|error| error.to_string())?;
        let bytes = request.frame.body_bytes();
        let message = match StoredMessage::read_all(&bytes).next() {
            Some(message) => message.map_err(|error| error.to_string())?,
            None => return Err(ReadError::malformed("a record").to_string()),
        };
        let body = Record::new(bytes.clone(), &message, message.queue_offset)
            .open()
            .map_err(|error| error.to_string())?;
        let broker_name = received.header.broker_name.unwrap_or_default();
        let source = Source {
            group: membership.group.name.clone(),
            queue: MessageQueue::new(&message.topic, broker_name, message.queue_id),
            namespace: cx.client.namespace().into(),
            is_retry: *message.topic == *membership.retry_topic,
        };
        self.last_serial.0 += 1;
        let token = Token { member: membership.id, queue: None, serial: self.last_serial, round: 1 };
        let since = cx.now();
        let delivery = Delivery {
            token,
            source: Arc::new(source),
            record: bytes.clone(),
            body,
            offset: message.queue_offset,
            attempt: u32::try_from(message.reconsume_times).unwrap_or(0).saturating_add(1),
            deadline: since + TIMEOUT,
        };
        let is_ordered = membership.group.is_ordered;
        let open = Open { request: request.clone(), since, token, is_ordered, delivery: Some(delivery) };
        self.open.insert(token.serial, open);
        membership.announce(cx);
        Ok(())
    }

    pub fn take(&mut self, member: MemberId) -> Option<Delivery> {
        self.open
            .values_mut()
            .filter(|open| open.token.member == member)
            .find_map(|open| open.delivery.take())
    }

    pub fn has(&self, token: Token) -> bool {
        self.open.contains_key(&token.serial)
    }

    pub fn settle(&mut self, cx: &mut Context, token: Token, result: ConsumeResult) -> Result<(), Stale> {
        let open = self.open.remove(&token.serial).ok_or(Stale)?;
        let mut report = ConsumeReport::new(result);
        report.ordered = open.is_ordered;
        report.spent_millis = millis(cx.now() - open.since);
        if let Ok(received) = Received::<ConsumeDirectly>::read(&open.request.frame)
            && let Ok(reply) = received.answer(&(), &report)
        {
            // The broker may have gone meanwhile.
            _ = cx.client.reply(cx.now(), open.request.conn, &reply);
        }
        Ok(())
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.open.values().next().map(|open| open.since + TIMEOUT)
    }

    /// Ends the oldest as failed.
    pub fn expire(&mut self, cx: &mut Context) {
        let Some(Open { token, delivery, .. }) = self.open.values().next() else { return };
        let token = *token;
        if delivery.is_none() {
            cx.outbox.note(Event::Expired { token });
        }
        _ = self.settle(cx, token, ConsumeResult::Later);
    }
}
