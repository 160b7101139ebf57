//! Message traces, as `mqadmin queryMsgTraceById` and Apache's dashboard show them.
//!
//! Once [started](Client::start_tracing), a client records each send that a broker confirms, each end of a transaction and
//! each recall, and a consumer on it each delivery. The records go in batches to a topic of their own, beside the real
//! work and outside its counts. They are not retried: those that cannot be sent are [counted](super::Stats) and dropped.
//!
//! ```
//! use rocketmq_wire::client::{Client, Config, trace};
//! use rocketmq_wire::machine::{Time, UnixMillis};
//!
//! let mut client = Client::new(Config::default(), Time::ZERO, 7)?;
//! client.start_tracing(Time::ZERO, UnixMillis(1_800_000_000_000), trace::Config::default())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backlog;
mod tracer;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

pub(super) use tracer::{Ending, Subject, Tracer};

use super::Client;
use super::purpose::Purpose;
use crate::basics::{Text, UnixMillis};
use crate::machine::{Refused, Time};
use crate::message::{Properties, StoredMessage};
use crate::protocol::names::has_legal_characters;
use crate::protocol::send::{SendHeader, SendMessage};
use crate::protocol::{BrokerId, Call};
use crate::settings::{ConfigError, refuse_zero, settings};
use crate::transport::RequestId;

const GROUP: &str = "_INNER_TRACE_PRODUCER";

settings! {
    /// The settings of tracing.
    Config {
        /// Where the records go. Brokers have the default topic if `traceTopicEnable` is set.
        /// Default: `RMQ_SYS_TRACE_TOPIC`.
        #[doc(alias = "customizedTraceTopic")]
        topic(Text): Text = Text::from_static("RMQ_SYS_TRACE_TOPIC"),
        /// How long a record waits for others. Default: 500 ms.
        linger: Duration = Duration::from_millis(500),
        /// From how many bytes of records that wait, further ones are dropped. Default: 1 MiB.
        max_bytes: usize = 1 << 20,
    }
}

/// A delivery whose start has been recorded. Give it to [`Client::trace_consumed`].
#[derive(Debug)]
pub struct Consuming {
    group: Text,
    request_id: Text,
    unique_id: Text,
    keys: Option<Text>,
    since: Time,
}

/// How a delivery has ended.
#[doc(alias = "ConsumeReturnType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Consumed {
    /// It was acknowledged.
    Success,
    /// It was not settled in time.
    TimedOut,
    /// It is to be retried, or is a dead letter.
    Failed,
}

impl Client {
    /// Turns [traces](self) on. `wall` is the wall-clock time at `now`. A second call only corrects that.
    ///
    /// The topic is watched, so an [`Event::Route`](super::Event::Route) tells if it cannot be found.
    ///
    /// # Errors
    ///
    /// If a setting cannot work.
    #[doc(alias = "enableMsgTrace")]
    pub fn start_tracing(
        &mut self,
        now: Time,
        wall: UnixMillis,
        mut config: Config,
    ) -> Result<(), ConfigError> {
        refuse_zero!(config => max_bytes);
        config.topic = self.wire_name(&config.topic).into();
        let is_name = (1..=127).contains(&config.topic.len()) && has_legal_characters(&config.topic);
        ConfigError::unless(is_name, "topic", "must be 1 to 127 ASCII letters, digits and % | _ -")?;
        let Ok(now) = self.hub.begin(now) else { return Ok(()) };
        let tracer = self
            .tracer
            .get_or_insert_with(|| Box::new(Tracer::new(config, self.namespace.clone(), self.salt)));
        tracer.set_wall_clock(now, wall);
        Ok(())
    }

    /// Whether [`start_tracing`](Self::start_tracing) has been called.
    #[inline]
    pub fn is_tracing(&self) -> bool {
        self.tracer.is_some()
    }

    /// For a consumer of your own: records that a message is handed to the application, for the `attempt`th time.
    ///
    /// This gives nothing if tracing is off, here or at the message's broker.
    pub fn trace_delivery(
        &mut self,
        group: &str,
        message: &StoredMessage<'_>,
        attempt: u32,
    ) -> Option<Consuming> {
        let now = self.now();
        self.tracer.as_mut()?.delivered(now, group, message, attempt)
    }

    /// For a consumer of your own: records the end of a delivery.
    pub fn trace_consumed(&mut self, delivery: Consuming, result: Consumed) {
        let now = self.now();
        if let Some(tracer) = &mut self.tracer {
            tracer.consumed(now, &delivery, result);
        }
    }

    /// Sends the records that are due, or looks their topic up first.
    pub(super) fn send_traces(&mut self, now: Time) {
        let Some(mut tracer) = self.tracer.take() else { return };
        while tracer.wake().is_some_and(|at| at <= now) {
            let topic = tracer.topic().clone();
            if self.routes.route(&topic).is_none() && self.refresh_for_sending(now, &topic).is_ok() {
                tracer.await_route();
                break;
            }
            let Some(message) = tracer.backlog.pop() else { break };
            match self.request_trace(&topic, tracer.next_turn(), tracer.wall(now), &message) {
                Ok(request) => {
                    self.hub.purposes.insert(request, Purpose::Trace { records: message.records });
                    tracer.is_sending = true;
                }
                Err(_) => tracer.backlog.dropped += u64::from(message.records),
            }
        }
        self.tracer = Some(tracer);
    }

    fn request_trace(
        &mut self,
        topic: &Text,
        turn: usize,
        wall: UnixMillis,
        message: &backlog::TraceMessage,
    ) -> Result<RequestId, Refused> {
        let now = self.now();
        let no_queue = || Refused::UnknownBroker { name: Text::default() };
        let route = self.routes.route(topic).ok_or_else(no_queue)?;
        let queues = route.publish().queues();
        let queue = &queues[turn.checked_rem(queues.len()).ok_or_else(no_queue)?];
        let broker_name = route.broker_of(queue);
        let master = self.routes.brokers().find(broker_name, Some(BrokerId::MASTER))?;
        let mut properties = Properties::default();
        properties.set_plain("KEYS", &Vec::from_iter(message.keys.iter().map(Text::as_str)).join(" "));
        let mut header = SendHeader::new(GROUP, topic, queue.queue_id);
        header.born_at = wall;
        header.properties = Some(properties);
        header.broker_name = Some(broker_name.into());
        let call = Call::<SendMessage>::with_raw_body(&header, message.body.as_bytes());
        Ok(self.hub.pool_mut().request(now, master, call, self.timeout)?.id())
    }
}
