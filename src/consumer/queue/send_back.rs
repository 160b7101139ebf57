//! Giving a broker a failed message, for a retry or as a dead letter.
//!
//! First the broker is asked to copy it from its log. If that fails or cannot work, a copy is sent to the retry topic.
//! Only the success of either finishes the message. Otherwise it rests, and is delivered again here.

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::time::Duration;

use super::messages::{Held, State, Verdict};
use super::state::Queue;
use crate::basics::Text;
use crate::client::send::{NotSent, Outgoing};
use crate::consumer::context::{Context, Job, Membership, Outcome};
use crate::consumer::delivery::Serial;
use crate::consumer::error::TaskError;
use crate::consumer::event::{Event, Task};
use crate::message::{Message, PropertyError, StoredMessage};
use crate::protocol::pull::{SendBack, SendBackHeader};
use crate::protocol::{Call, Reply};

/// The seconds of a broker's delay levels, from level 1, unless its operator has changed them.
const LEVELS: [u64; 18] =
    [1, 5, 10, 30, 60, 120, 180, 240, 300, 360, 420, 480, 540, 600, 1200, 1800, 3600, 7200];

const DEAD_LETTER_LEVEL: i32 = -1;

/// How long a message rests that no broker has taken back.
const REFUSED_DELAY: Duration = Duration::from_secs(5);

/// The level of the retry after this attempt: the first that is at least as long as `delay`, or by default 10 s for the
/// first attempt and one more for each after it.
fn level(attempt: u32, delay: Option<Duration>) -> usize {
    let index = match delay {
        Some(delay) => LEVELS.partition_point(|&seconds| Duration::from_secs(seconds) < delay),
        None => (attempt as usize).saturating_add(1),
    };
    index.min(LEVELS.len() - 1) + 1
}

/// How long a failed message waits by default after this attempt.
pub(super) fn usual_delay(attempt: u32) -> Duration {
    Duration::from_secs(LEVELS[level(attempt, None) - 1])
}

impl Queue {
    pub(super) fn send_back(
        &mut self,
        cx: &mut Context,
        membership: &mut Membership,
        serial: Serial,
        verdict: Verdict,
    ) {
        let Some(held) = self.messages.get(serial) else { return };
        // A static topic's message may be in the log of a broker that no longer has its queue.
        let is_in_log = held.record.is_whole && self.broker == self.name().broker_name;
        let Some(message) = held.record.read().filter(|_| is_in_log) else {
            return self.send_copy(cx, membership, serial, verdict);
        };
        let mut header = SendBackHeader::new(&membership.wire_name, message.commit_log_offset);
        header.delay_level = match verdict {
            Verdict::Retry(delay) => level(held.attempt(), delay) as i32,
            _ => DEAD_LETTER_LEVEL,
        };
        header.origin_id = Some(origin_id(&message).to_string().into());
        header.origin_topic = Some(self.origin_topic(&message).to_string().into());
        header.max_reconsume_times = Some(retry_limit(membership));
        cx.request(self.master(), Call::<SendBack>::new(&header), None, self.purpose(Job::SendBack(serial)));
    }

    pub(super) fn on_sent_back(
        &mut self,
        cx: &mut Context,
        membership: &mut Membership,
        serial: Serial,
        outcome: Outcome,
    ) {
        // The queue may have been restarted meanwhile.
        let Some(State::Settling(verdict)) = self.messages.get(serial).map(Held::state) else { return };
        match outcome.and_then(|frame| Ok(Reply::<SendBack>::read(&frame).map(drop)?)) {
            Ok(()) => self.on_taken_back(cx, membership, serial, Ok(())),
            Err(error) => {
                self.report(cx, membership, Task::SendBack, error);
                self.send_copy(cx, membership, serial, verdict);
            }
        }
    }

    fn send_copy(&mut self, cx: &mut Context, membership: &mut Membership, serial: Serial, verdict: Verdict) {
        let Some(held) = self.messages.get(serial) else { return };
        let sent = match self.copy(held, membership, verdict) {
            Ok(copy) => cx.send_copy(
                Outgoing::message(&membership.retry_topic, &copy),
                self.purpose(Job::Copy(serial)),
            ),
            Err(_) => Err(NotSent::BadMessage { rule: "a topic or an id must not hold a separator" }.into()),
        };
        if let Err(error) = sent {
            self.on_taken_back(cx, membership, serial, Err(error));
        }
    }

    /// What to send to the retry topic. A message that cannot be decoded goes as the bytes of its record.
    fn copy(
        &self,
        held: &Held,
        membership: &Membership,
        verdict: Verdict,
    ) -> Result<Message<'static>, PropertyError> {
        let mut copy = Message::new(held.record.bytes.to_vec());
        let mut topic = self.name().topic.clone();
        if let Some(message) = held.record.read() {
            if held.record.is_sound()
                && let Ok(body) = message.plain_body()
            {
                copy.body = body.into_owned().into();
            }
            copy.flag = message.flag;
            copy.properties = message.properties.clone().into_owned();
            copy.properties.set("ORIGIN_MESSAGE_ID", &origin_id(&message))?;
            topic = self.origin_topic(&message);
        }
        // These would have the broker hide or delay the copy once more.
        let keys = Vec::from_iter(copy.properties.iter().map(|(key, _)| Text::from(key)));
        for key in keys {
            if key.starts_with("TIMER_") || matches!(&*key, "TRAN_MSG" | "DELAY" | "POP_CK") {
                copy.properties.remove(&key);
            }
        }
        let limit = match verdict {
            Verdict::Retry(delay) => {
                copy.properties.set_delay_level(level(held.attempt(), delay) as i32);
                // Brokers before 5.0 make a dead letter already at the limit. It is this side that counts.
                retry_limit(membership).saturating_add(1)
            }
            // A broker makes a dead letter of a copy that is over its limit.
            _ => 0,
        };
        copy.properties.set("RETRY_TOPIC", &topic)?;
        copy.properties.set("RECONSUME_TIME", &format!("{}", held.attempt().min(i32::MAX as u32)))?;
        copy.properties.set("MAX_RECONSUME_TIMES", &format!("{limit}"))?;
        Ok(copy)
    }

    pub(super) fn on_taken_back(
        &mut self,
        cx: &mut Context,
        membership: &mut Membership,
        serial: Serial,
        result: Result<(), TaskError>,
    ) {
        // The queue may have been restarted meanwhile.
        let Some(held) = self.messages.get(serial) else { return };
        if let Err(error) = result {
            self.report(cx, membership, Task::SendBack, error);
            self.messages.set_state(serial, State::Resting { until: cx.now() + REFUSED_DELAY });
            return;
        }
        if held.state() == State::Settling(Verdict::DeadLetter) {
            cx.stats.dead_lettered += 1;
            let group = self.source.group.clone();
            cx.outbox.note(Event::DeadLettered {
                group,
                queue: self.name().clone(),
                offset: held.record.offset,
            });
        } else {
            membership.has_sent_back = true;
            membership.mark_due(cx);
        }
        if held.loan.is_some() {
            self.messages.set_state(serial, State::Due(Verdict::Acknowledge));
        } else {
            self.messages.finish(serial, &mut cx.load);
        }
    }

    /// The topic that a message was first sent to, as brokers know it.
    fn origin_topic(&self, message: &StoredMessage<'_>) -> Text {
        match message.properties.retry_topic() {
            Some(topic) if self.source.is_retry => topic.into(),
            _ => self.name().topic.clone(),
        }
    }
}

fn origin_id(message: &StoredMessage<'_>) -> Text {
    match message.properties.origin_id().or(message.properties.unique_id()) {
        Some(id) => id.into(),
        None => message.offset_id().to_string().into(),
    }
}

fn retry_limit(membership: &Membership) -> i32 {
    membership.group.retry_limit().try_into().unwrap_or(i32::MAX)
}
