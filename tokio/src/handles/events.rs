//! Giving each event to whoever waits for it, and the news to `tracing`.

use std::collections::BTreeMap;
use std::mem;

use rocketmq_wire::client::{self, routes};
use rocketmq_wire::consumer::Event;
use rocketmq_wire::transport;
use tokio::sync::oneshot;
use tracing::{debug, info, warn};

use super::core::{Core, State};

/// Brokers ask again about the checks that find no room.
const MAX_CHECKS: usize = 1024;

impl Core {
    pub(super) fn on_event(&self, state: &mut State, event: Event) {
        match event {
            Event::Client(event) => self.on_client_event(state, event),
            Event::Ready { group, .. } => {
                let wakers = state.waiters.groups.get_mut(&group).map(|group| mem::take(&mut group.wakers));
                wakers.into_iter().flatten().for_each(|(_, waker)| waker.wake());
            }
            Event::Left { group, .. } => {
                info!(%group, "the group is left");
                state.waiters.groups.remove(&group);
            }
            Event::Stopped => state.is_over = true,
            Event::Assigned { group, queue, .. } => info!(%group, %queue, "a queue is assigned"),
            Event::Revoked { group, queue, is_committed, .. } => {
                info!(%group, %queue, is_committed, "a queue is given up")
            }
            Event::Moved { group, queue, offset, .. } => {
                info!(%group, %queue, offset, "a queue goes on elsewhere")
            }
            Event::LockLost { group, queue, .. } => warn!(%group, %queue, "a queue's lock is lost"),
            Event::Expired { .. } => warn!("a delivery was not settled in time, and is retried"),
            Event::Undecodable { group, queue, offset, error, .. } => {
                warn!(%group, %queue, offset, %error, "a message cannot be decoded")
            }
            Event::DeadLettered { group, queue, offset, .. } => {
                warn!(%group, %queue, offset, "a message is a dead letter")
            }
            Event::Dropped { group, queue, offset, .. } => {
                warn!(%group, %queue, offset, "a message is dropped")
            }
            Event::Failed { group, queue, task, error, .. } => {
                warn!(%group, queue = queue.map(tracing::field::display), ?task, %error, "work has failed, and is tried again");
                if let Some(group) = state.waiters.groups.get_mut(&group) {
                    group.failure = Some(error.into());
                }
            }
            event => debug!(?event),
        }
    }

    fn on_client_event(&self, state: &mut State, event: client::Event) {
        use client::Event::*;
        let waiters = &mut state.waiters;
        match event {
            Sent { id, outcome, .. } => {
                if let Some(Err(error)) = tell(&mut waiters.sends, id, outcome) {
                    warn!(%error, "a send has failed that nobody waits for");
                }
            }
            Prepared { id, outcome, .. } => {
                if let Ok(prepared) = &outcome {
                    state.hold(prepared);
                }
                if let Some(Ok(prepared)) = tell(&mut state.waiters.halves, id, outcome) {
                    state.abandon(&prepared);
                }
            }
            Replied { id, outcome, .. } => _ = tell(&mut waiters.asks, id, outcome),
            TransactionEnded { token, outcome, .. } => _ = tell(&mut waiters.ends, token, outcome),
            Recalled { id, outcome, .. } => _ = tell(&mut waiters.recalls, id, outcome),
            Ended { id, outcome, .. } => _ = tell(&mut waiters.requests, id, outcome),
            TransactionCheck { token, group, message, .. } => {
                let is_held =
                    message.properties.unique_id().is_some_and(|id| waiters.in_progress.contains_key(id));
                let is_new = !is_held && waiters.checks.iter().all(|(queued, ..)| *queued != token);
                if is_new && waiters.checks.len() < MAX_CHECKS {
                    waiters.checks.push_back((token, group, message));
                    self.checks.notify_waiters();
                }
            }
            HeartbeatAccepted { data, .. } => {
                let client = state.driver.machine().client();
                for (name, group) in &mut waiters.groups {
                    if data.consumers.iter().any(|it| it.group == *client.wire_name(name)) {
                        group.failure = None;
                    }
                }
            }
            HeartbeatFailed { broker, error, .. } => {
                warn!(%broker, %error, "a heartbeat has failed");
                for group in waiters.groups.values_mut() {
                    group.failure = Some(error.clone().into());
                }
            }
            Route(routes::Event::Failed { topic, error, kept, .. }) => {
                warn!(%topic, %error, "a route cannot be had");
                for trouble in waiters.groups.values_mut().filter_map(|group| group.topics.get_mut(&topic)) {
                    *trouble = kept.is_none().then(|| error.clone());
                }
            }
            Route(routes::Event::Changed { topic, .. }) => {
                debug!(%topic, "a route has changed");
                for trouble in waiters.groups.values_mut().filter_map(|group| group.topics.get_mut(&topic)) {
                    *trouble = None;
                }
            }
            NameServers(Ok(change)) => info!(?change, "the address server has answered"),
            NameServers(Err(error)) => warn!(%error, "the address server has failed"),
            Transport(transport::Event::Connected { peer, .. }) => debug!(%peer, "connected"),
            Transport(transport::Event::Closed { peer, reason, .. }) if reason.is_fault() => {
                warn!(%peer, %reason, "a connection has ended")
            }
            Transport(transport::Event::Closed { peer, reason, .. }) => {
                debug!(%peer, %reason, "a connection has ended")
            }
            // The others can hold messages, which are not for a log.
            _ => {}
        }
    }
}

/// Gives the outcome back if its waiter has gone.
fn tell<K: Ord, T>(waiting: &mut BTreeMap<K, oneshot::Sender<T>>, key: K, outcome: T) -> Option<T> {
    waiting.remove(&key)?.send(outcome).err()
}
