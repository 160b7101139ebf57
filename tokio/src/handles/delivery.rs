use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use rocketmq_wire::client::send::{NotSent, Receipt};
use rocketmq_wire::consumer::{self, Consumer, Stale, Token};
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::Message;

use super::Sending;
use super::core::{Core, enter};
use super::lines::Line;
use crate::Result;

/// A message to consume. It derefs to the [library's](consumer::Delivery), which has its body, topic, properties and attempt.
///
/// One that is dropped unsettled, as by `?` or a panic, is [retried](Self::retry). Settling one that has expired, or whose
/// queue has gone to another member, does nothing: the message comes again.
#[must_use = "a delivery that is dropped without an ack comes again"]
pub struct Delivery {
    core: Arc<Core>,
    inner: consumer::Delivery,
    is_settled: bool,
}

impl Delivery {
    pub(super) fn new(core: Arc<Core>, inner: consumer::Delivery) -> Self {
        Self { core, inner, is_settled: false }
    }

    /// The message has been consumed.
    pub fn ack(mut self) {
        self.settle(Consumer::acknowledge);
    }

    /// The message is to come again: after 10 s, 30 s, a minute and so on, or in an ordered group after its `retry_delay`.
    /// Past the group's `max_retries` it is a dead letter.
    pub fn retry(mut self) {
        self.settle(Consumer::retry);
    }

    /// Like [`retry`](Self::retry), with a delay of its own, which a broker may [round up](Consumer::retry_after).
    pub fn retry_after(mut self, delay: Duration) {
        self.settle(|machine, now, token| machine.retry_after(now, token, delay));
    }

    /// The message is to go to the group's dead-letter topic now.
    pub fn dead_letter(mut self) {
        self.settle(Consumer::dead_letter);
    }

    /// Moves its deadline to so long from now.
    ///
    /// # Errors
    ///
    /// If it has expired, or its queue has moved.
    pub fn extend(&self, timeout: Duration) -> Result<(), Stale> {
        self.core.state.command(|state| {
            let (machine, now) = state.machine();
            machine.extend(now, self.inner.token(), timeout)
        })
    }

    /// Replies to a message that was sent by [`ask`](crate::Producer::ask), or by Java's `request`. It must still be settled.
    ///
    /// # Errors
    ///
    /// If the message wants no reply, or its sender has gone.
    pub async fn reply(&self, reply: &Message<'_>) -> Result<Receipt> {
        let entered = self.core.submit(Line::Replies, |state| {
            let (machine, now) = state.machine();
            let id = machine.reply(now, &self.inner, reply)?;
            Ok::<_, NotSent>(enter(&mut state.waiters.sends, id))
        });
        Sending(entered.await?).await
    }

    fn settle(&mut self, verdict: impl FnOnce(&mut Consumer, Time, Token) -> Result<(), Stale>) {
        self.is_settled = true;
        let result = self.core.state.command_unhurried(|state| {
            let (machine, now) = state.machine();
            verdict(machine, now, self.inner.token())
        });
        if result.is_err() {
            tracing::debug!(delivery = ?self.inner, "a delivery is settled too late");
        }
    }
}

impl Deref for Delivery {
    type Target = consumer::Delivery;

    fn deref(&self) -> &consumer::Delivery {
        &self.inner
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        if !self.is_settled {
            self.settle(Consumer::retry);
        }
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
