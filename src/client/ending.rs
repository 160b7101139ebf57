//! The two ways to end a client.

use core::time::Duration;

use super::Client;
use super::purpose::Purpose;
#[cfg(doc)]
use super::{Config, Event};
use crate::machine::{Refused, Time};
use crate::role::Phase;

impl Client {
    /// Finishes what has been accepted, and then [shuts down](Self::shutdown). What is left after `within` is cancelled.
    ///
    /// No more sends, transactions, asks and recalls are taken. Batches and traces go at once. It waits for every
    /// outcome, and for the application to end or [leave open](Self::leave_open) each transaction that it has begun.
    /// Go on driving it until [`Event::Stopped`].
    pub fn finish(&mut self, now: Time, within: Duration) {
        let Ok(now) = self.hub.begin(now) else { return };
        let deadline = now + within;
        self.finish_by = Some(self.finish_by.map_or(deadline, |earlier| earlier.min(deadline)));
        self.sender.flush(now);
        if let Some(tracer) = &mut self.tracer {
            tracer.finish();
        }
    }

    /// Cancels every send and request, leaves the client's groups, and then closes every connection.
    ///
    /// Go on driving it until [`Event::Stopped`], which takes at most the [timeout](Config::timeout).
    pub fn shutdown(&mut self, now: Time) {
        let Ok(now) = self.hub.begin(now) else { return };
        self.hub.phase = Phase::Leaving;
        self.finish_by = None;
        self.address_server = None;
        for (id, purpose) in self.hub.purposes.iter() {
            if !matches!(purpose, Purpose::Unregister(_)) {
                self.hub.lookup.cancel(now, id);
            }
        }
        self.cancel_held(None);
        self.resume_recalls(None, None);
        self.heartbeats.shutdown();
        if let Some(tracer) = &mut self.tracer {
            tracer.drop_backlog();
        }
    }

    /// The start of a command that [`finish`](Self::finish) rules out.
    #[inline]
    pub(super) fn begin_work(&mut self, now: Time) -> Result<Time, Refused> {
        let now = self.hub.begin(now)?;
        if self.finish_by.is_some() { Err(Refused::ShutDown) } else { Ok(now) }
    }

    /// When a client that is finishing is to shut down.
    #[inline]
    pub(super) fn shutdown_at(&self) -> Option<Time> {
        let deadline = self.finish_by?;
        Some(if self.has_work() { deadline } else { self.now() })
    }

    fn has_work(&self) -> bool {
        let is_awaited = |purpose: &Purpose| {
            matches!(purpose, Purpose::Caller { .. } | Purpose::EndTransaction(_) | Purpose::Recall(..))
        };
        self.sender.open_sends() > 0
            || !self.asks.is_empty()
            || !self.recalls.is_empty()
            || self.transactions.awaits_decision()
            || self.tracer.as_ref().is_some_and(|tracer| tracer.has_work())
            || self.hub.purposes.values().any(is_awaited)
    }
}
