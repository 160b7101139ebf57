//! Writing trace records, and deciding when they go. `spec/producing.md` has their fields.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::{Display, Write};

use super::backlog::Backlog;
use super::{Config, Consumed, Consuming};
use crate::address::Address;
use crate::basics::{Text, UnixMillis};
use crate::client::send::{Kind, Outgoing, Receipt, SendId, Status};
use crate::frame::Frame;
use crate::machine::Time;
use crate::message::{RecallHandle, StoredMessage};
use crate::protocol::names::without_namespace;

const DEFAULT_REGION: &str = "DefaultRegion";

/// Java's `MessageType`.
#[derive(Clone, Copy, Debug)]
enum MessageType {
    Normal = 0,
    Half = 1,
    Commit = 2,
    Delayed = 3,
}

/// The message that a record is about.
pub(in crate::client) struct Subject<'a> {
    pub group: &'a str,
    pub topic: &'a str,
    pub unique_id: &'a str,
    pub tags: Option<&'a str>,
    pub keys: Option<&'a str>,
}

/// How a transaction has been ended.
#[derive(Clone, Copy)]
pub(in crate::client) struct Ending {
    pub is_commit: bool,
    pub answers_check: bool,
}

/// What a send's records need that its receipt lacks.
#[derive(Debug)]
struct OpenSend {
    since: Time,
    group: Text,
    messages: Vec<SentMessage>,
}

#[derive(Debug)]
struct SentMessage {
    tags: Option<Text>,
    keys: Option<Text>,
    body_len: usize,
    message_type: MessageType,
}

#[derive(Debug)]
pub(in crate::client) struct Tracer {
    config: Config,
    namespace: Text,
    /// One moment by both clocks.
    wall_clock: (Time, UnixMillis),
    salt: u64,
    deliveries: u64,
    sends: BTreeMap<SendId, OpenSend>,
    pub(super) backlog: Backlog,
    /// One request at a time keeps traces from crowding out real work.
    pub(super) is_sending: bool,
    is_awaiting_route: bool,
    is_finishing: bool,
    turn: usize,
}

impl Tracer {
    pub(super) fn new(config: Config, namespace: Text, salt: u64) -> Self {
        Self {
            config,
            namespace,
            wall_clock: Default::default(),
            salt,
            deliveries: 0,
            sends: BTreeMap::new(),
            backlog: Backlog::default(),
            is_sending: false,
            is_awaiting_route: false,
            is_finishing: false,
            turn: salt as u16 as usize,
        }
    }

    pub fn topic(&self) -> &Text {
        &self.config.topic
    }

    pub fn dropped(&self) -> u64 {
        self.backlog.dropped
    }

    pub fn has_work(&self) -> bool {
        self.is_sending || self.backlog.oldest().is_some()
    }

    /// From now on nothing lingers, and the first failure ends the trying, so a dead broker costs one timeout.
    pub fn finish(&mut self) {
        self.is_finishing = true;
    }

    pub fn drop_backlog(&mut self) {
        while let Some(message) = self.backlog.pop() {
            self.backlog.dropped += u64::from(message.records);
        }
    }

    /// When the next message of records is to go.
    pub fn wake(&self) -> Option<Time> {
        let (since, is_full) =
            self.backlog.oldest().filter(|_| !self.is_sending && !self.is_awaiting_route)?;
        Some(if is_full || self.is_finishing { since } else { since + self.config.linger })
    }

    /// A topic's lookup has ended, or will never end. Records that find no route are not kept for the next.
    pub fn handle_lookup(&mut self, topic: &str, has_route: bool) {
        if self.is_awaiting_route && self.config.topic == topic {
            self.is_awaiting_route = false;
            if !has_route {
                self.drop_backlog();
            }
        }
    }

    pub fn handle_sent(&mut self, records: u32, is_stored: bool) {
        self.is_sending = false;
        if !is_stored {
            self.backlog.dropped += u64::from(records);
            if self.is_finishing {
                self.drop_backlog();
            }
        }
    }

    pub(super) fn await_route(&mut self) {
        self.is_awaiting_route = true;
    }

    pub(super) fn next_turn(&mut self) -> usize {
        self.turn = self.turn.wrapping_add(1);
        self.turn
    }

    pub(super) fn set_wall_clock(&mut self, now: Time, wall: UnixMillis) {
        self.wall_clock = (now, wall);
    }

    pub(super) fn wall(&self, at: Time) -> UnixMillis {
        at.on_wall(self.wall_clock)
    }

    pub fn send_began(
        &mut self,
        now: Time,
        wall: UnixMillis,
        id: SendId,
        group: &str,
        outgoing: &Outgoing<'_>,
    ) {
        self.set_wall_clock(now, wall);
        if self.config.topic == outgoing.topic {
            return;
        }
        let mut messages = Vec::with_capacity(outgoing.messages.len());
        for message in outgoing.messages {
            let message_type = if outgoing.kind == Kind::Half {
                MessageType::Half
            } else if outgoing.delay.is_some() || message.properties.is_delayed() {
                MessageType::Delayed
            } else {
                MessageType::Normal
            };
            messages.push(SentMessage {
                tags: message.properties.tags().map(Text::from),
                keys: message.properties.keys().map(Text::from),
                body_len: outgoing.body.map_or(message.body.len(), |body| body.len()),
                message_type,
            });
        }
        self.sends.insert(id, OpenSend { since: now, group: group.into(), messages });
    }

    /// As in Java, only a send that a broker has answered is recorded, and only if that broker has tracing on.
    pub fn send_ended(&mut self, now: Time, id: SendId, receipt: Option<&Receipt>) {
        let Some(send) = self.sends.remove(&id) else { return };
        let Some(receipt) = receipt else { return };
        let (Some(reply), Some(stored)) = (&receipt.reply, receipt.stored()) else { return };
        if reply.field("TRACE_ON").is_some_and(|is_on| is_on == "false") {
            return;
        }
        let region = reply.field("MSG_REGION").unwrap_or(DEFAULT_REGION.into());
        let host = stored.offset_ids().next().and_then(Result::ok).map(|id| id.host.to_string());
        let mut offset_ids = stored.offset_id.split(',');
        for (message, unique_id) in send.messages.iter().zip(receipt.unique_ids()) {
            let keys = message.keys.as_deref();
            let tags = message.tags.as_deref();
            let subject = Subject { group: &send.group, topic: &receipt.queue.topic, unique_id, tags, keys };
            let mut record = self.about("Pub", send.since, &region, &subject, host.as_deref());
            record.push(message.body_len);
            record.push((now - send.since).as_millis());
            record.push(message.message_type as u8);
            record.push_optional(offset_ids.next());
            record.push(receipt.status == Status::Stored);
            self.keep(now, record, unique_id, keys);
        }
    }

    pub fn transaction_ended(&mut self, now: Time, subject: &Subject<'_>, broker: &Address, ending: Ending) {
        let mut record =
            self.about("EndTransaction", now, DEFAULT_REGION, subject, Some(&broker.to_string()));
        record.push(MessageType::Commit as u8);
        record.push(subject.unique_id);
        record.push(if ending.is_commit { "COMMIT_MESSAGE" } else { "ROLLBACK_MESSAGE" });
        record.push(ending.answers_check);
        self.keep(now, record, subject.unique_id, subject.keys);
    }

    pub fn recalled(
        &mut self,
        now: Time,
        group: &str,
        handle: &RecallHandle,
        reply: &Frame,
        is_success: bool,
    ) {
        let region = reply.field("MSG_REGION").unwrap_or(DEFAULT_REGION.into());
        let mut record = self.head("Recall", now, &region, group);
        record.push(without_namespace(&self.namespace, &handle.topic));
        record.push(&handle.unique_id);
        record.push(is_success);
        self.keep(now, record, &handle.unique_id, None);
    }

    pub(super) fn delivered(
        &mut self,
        now: Time,
        group: &str,
        message: &StoredMessage<'_>,
        attempt: u32,
    ) -> Option<Consuming> {
        let properties = &message.properties;
        // Tracing the consumer of traces would never end.
        if properties.get("TRACE_ON") == Some("false") || self.config.topic == *message.topic {
            return None;
        }
        self.deliveries += 1;
        let delivery = Consuming {
            group: without_namespace(&self.namespace, group).into(),
            request_id: format!("{:016X}{:016X}", self.salt, self.deliveries).into(),
            unique_id: properties
                .unique_id()
                .map_or_else(|| message.offset_id().to_string().into(), Text::from),
            keys: properties.keys().map(Text::from),
            since: now,
        };
        let mut record = self.head("SubBefore", now, properties.region().unwrap_or(DEFAULT_REGION), group);
        record.push(&delivery.request_id);
        record.push(&delivery.unique_id);
        record.push(attempt.saturating_sub(1).min(i32::MAX as u32));
        record.push_optional(delivery.keys.as_deref());
        self.keep(now, record, &delivery.unique_id, delivery.keys.as_deref());
        Some(delivery)
    }

    pub(super) fn consumed(&mut self, now: Time, delivery: &Consuming, result: Consumed) {
        let mut record = Record("SubAfter".into());
        record.push(&delivery.request_id);
        record.push(&delivery.unique_id);
        record.push((now - delivery.since).as_millis().min(i32::MAX as u128));
        record.push(result == Consumed::Success);
        record.push_optional(delivery.keys.as_deref());
        record.push(match result {
            Consumed::Success => 0,
            Consumed::TimedOut => 1,
            Consumed::Failed => 4,
        });
        record.push(self.wall(now).0);
        record.push(&delivery.group);
        self.keep(now, record, &delivery.unique_id, delivery.keys.as_deref());
    }

    fn head(&self, kind: &str, at: Time, region: &str, group: &str) -> Record {
        let mut record = Record(kind.into());
        record.push(self.wall(at).0);
        record.push(region);
        record.push(without_namespace(&self.namespace, group));
        record
    }

    /// The fields that the records of a send and of a transaction's end share.
    fn about(&self, kind: &str, at: Time, region: &str, subject: &Subject<'_>, host: Option<&str>) -> Record {
        let mut record = self.head(kind, at, region, subject.group);
        record.push(without_namespace(&self.namespace, subject.topic));
        record.push(subject.unique_id);
        record.push_optional(subject.tags);
        record.push_optional(subject.keys);
        record.push_optional(host);
        record
    }

    fn keep(&mut self, now: Time, Record(mut text): Record, unique_id: &str, keys: Option<&str>) {
        if self.backlog.bytes() >= self.config.max_bytes {
            self.backlog.dropped += 1;
            return;
        }
        text.push('\u{2}');
        self.backlog.push(now, &text, unique_id, keys.unwrap_or_default());
    }
}

struct Record(String);

impl Record {
    fn push(&mut self, field: impl Display) {
        self.0.push('\u{1}');
        let start = self.0.len();
        _ = write!(self.0, "{field}");
        // One separator in a field would make Java's tools fail on every record of the message.
        if self.0[start..].contains(['\u{1}', '\u{2}']) {
            let clean = self.0.split_off(start).replace(['\u{1}', '\u{2}'], " ");
            self.0.push_str(&clean);
        }
    }

    /// Java writes a missing value so, and cannot read a record whose last field is empty.
    fn push_optional(&mut self, field: Option<&str>) {
        self.push(field.unwrap_or("null"));
    }
}
