//! Choosing a queue.

use alloc::collections::BTreeMap;
use core::time::Duration;

use super::sending::Sending;
use crate::basics::Text;
use crate::client::routes::Route;
use crate::machine::Time;
use crate::protocol::MessageQueue;

/// From which latency, in milliseconds, a broker is avoided for how many seconds. Java's table since 5.1.4.
const PENALTIES: [(u64, u64); 5] = [(550, 2), (1800, 5), (3000, 6), (5000, 10), (15_000, 30)];

/// The latency that a broker's fault counts as.
pub(super) const FAULT_LATENCY: Duration = Duration::from_secs(10);

/// The brokers that have been slow, and until when each is avoided.
#[derive(Debug, Default)]
pub(super) struct Slow(BTreeMap<Text, Time>);

impl Slow {
    pub fn record(&mut self, now: Time, broker: &Text, latency: Duration) {
        let Some((_, seconds)) = PENALTIES.iter().rfind(|(from, _)| latency >= Duration::from_millis(*from))
        else {
            return;
        };
        self.0.retain(|_, until| *until > now);
        let until = self.0.entry(broker.clone()).or_default();
        *until = (*until).max(now + Duration::from_secs(*seconds));
    }

    fn avoids(&self, now: Time, broker: &str) -> bool {
        self.0.get(broker).is_some_and(|until| *until > now)
    }
}

/// The next queue in turn, passing over brokers that the send has tried, and then over slow ones, while there are
/// others. `turn` stays within the list, so it cannot overflow.
pub(super) fn next_queue<'a>(
    route: &'a Route,
    turn: &mut usize,
    send: &Sending,
    slow: &Slow,
    now: Time,
) -> Option<&'a MessageQueue> {
    let queues = route.publish().queues();
    let start = turn.checked_rem(queues.len())?;
    let mut best = None;
    for index in (start..queues.len()).chain(0..start) {
        let broker = route.broker_of(&queues[index]);
        if send.is_open_at(route, broker) {
            continue;
        }
        // Of brokers that have all been tried, the one that was tried longest ago.
        let rank = (send.last_try(route, broker), slow.avoids(now, broker));
        if best.is_none_or(|(best, _)| rank < best) {
            best = Some((rank, index));
        }
        if rank == (None, false) {
            break;
        }
    }
    let (_, index) = best?;
    *turn = index + 1;
    queues.get(index)
}
