//! Noticing that a master has failed over, which a long poll that it holds would never show.
//!
//! The master of each group that has had a slave is probed. While it is missing or silent, its route is looked up often.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

use super::context::Purpose;
use super::machine::Consumer;
use crate::address::Address;
use crate::basics::Text;
use crate::client::Target;
use crate::machine::{Time, earliest};
use crate::protocol::Call;
use crate::protocol::offsets::{GetMaxOffset, GetMaxOffsetHeader};

/// No election of a frozen master's successor is quicker than 6 s.
const PROBE_INTERVAL: Duration = Duration::from_secs(4);
const LOOKUP_INTERVAL: Duration = Duration::from_millis(500);
/// A master that stays away for longer is left to the routes' own timer, to spare the name servers.
const MAX_OUTAGE: Duration = Duration::from_secs(60);

/// By the name of the group of brokers.
#[derive(Debug, Default)]
pub(super) struct Watchdog(BTreeMap<Text, Watch>);

#[derive(Debug)]
struct Watch {
    due: Time,
    is_probing: bool,
    /// When the first probe went that no answer has followed.
    unheard_since: Option<Time>,
}

impl Watchdog {
    pub fn watch(&mut self, now: Time, broker: &Text) {
        let watch = Watch { due: now + PROBE_INTERVAL, is_probing: false, unheard_since: None };
        self.0.entry(broker.clone()).or_insert(watch);
    }

    pub fn wake(&self) -> Option<Time> {
        earliest(self.0.values().map(|watch| Some(watch.due)))
    }

    pub fn on_probed(&mut self, now: Time, broker: &str, is_answered: bool) {
        let Some(watch) = self.0.get_mut(broker) else { return };
        watch.is_probing = false;
        if is_answered {
            watch.unheard_since = None;
            watch.due = now + PROBE_INTERVAL;
        }
    }
}

impl Consumer {
    pub(super) fn run_watchdog(&mut self) {
        let now = self.now();
        let due = self.cx.watchdog.0.iter().filter(|(_, watch)| watch.due <= now);
        for broker in Vec::from_iter(due.map(|(broker, _)| broker.clone())) {
            let mut queues = self.members.values().flat_map(|member| member.queues());
            let Some(queue) =
                queues.find(|queue| *queue.broker() == broker).map(|queue| queue.name().clone())
            else {
                self.cx.watchdog.0.remove(&broker);
                continue;
            };
            let Some(watch) = self.cx.watchdog.0.get_mut(&broker) else { continue };
            let since = *watch.unheard_since.get_or_insert(now);
            let is_recent = now < since + MAX_OUTAGE;
            watch.due = now + if is_recent { LOOKUP_INTERVAL } else { MAX_OUTAGE };
            if since < now && is_recent {
                self.cx.client.doubt_broker(now, &broker);
            }
            if !core::mem::replace(&mut watch.is_probing, true) {
                let header = GetMaxOffsetHeader::new(&queue.topic, queue.queue_id.max(0));
                // A probe that timed out soon would have the connection to a slow broker replaced.
                let timeout = Some(self.cx.config.hold_time);
                let purpose = Purpose::Probe(broker.clone());
                self.cx.request(
                    Target::Master(&broker),
                    Call::<GetMaxOffset>::new(&header),
                    timeout,
                    purpose,
                );
            }
        }
    }

    pub(super) fn suspect_master(&mut self, peer: &Address) {
        let now = self.now();
        for (broker, watch) in &mut self.cx.watchdog.0 {
            if watch.unheard_since.is_none() && self.cx.client.brokers().master(broker) == Some(peer) {
                watch.due = now;
            }
        }
    }

    /// What waits at the old master, or rests after its failure, goes to the new one at once.
    pub(super) fn on_new_master(&mut self, address: &Address) {
        for (broker, watch) in &mut self.cx.watchdog.0 {
            if self.cx.client.brokers().master(broker) == Some(address) {
                watch.unheard_since = None;
                // The probe that is open is the old master's.
                watch.is_probing = false;
            }
        }
        for member in self.members.values_mut() {
            member.on_new_master(&mut self.cx, address);
        }
    }
}
