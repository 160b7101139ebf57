use std::collections::BTreeMap;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_core::Stream;
use rocketmq_wire::Text;
use rocketmq_wire::consumer::{CommandError, Filter, Group};
use rocketmq_wire::machine::Refused;
use tokio::sync::watch;
use tokio::task::coop;

use super::core::{self, State};
use super::{Client, Delivery};
use crate::{Error, Result};

/// No event tells that a queue has found its start, so `joined` looks this often.
const JOIN_INTERVAL: Duration = Duration::from_millis(10);

/// A member of a group, and a [`Stream`] of its deliveries. Each delivery goes to one of its clones.
///
/// It fetches ahead up to its [caps](rocketmq_wire::consumer::Config), and mends every failure by itself. Dropping the last clone
/// leaves the group, and the stream ends once that is done.
pub struct Consumer {
    member: Arc<Member>,
    /// Tells the clones apart, each of which has one task to wake.
    id: u64,
}

struct Member {
    client: Client,
    group: Text,
    serial: u64,
    presence: watch::Receiver<()>,
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Consumer {
    pub(super) fn join(client: Client, group: Group, topic: &str, filter: Filter) -> Result<Self> {
        let name = Text::from(group.name());
        let serial = new_id();
        let (_presence, presence) = watch::channel(());
        client.core().state.command(|state| {
            if state.is_over {
                return Err(Refused::ShutDown.into());
            }
            let (machine, now) = state.machine();
            // Leaving takes a moment, and until then a corrected call would be refused.
            machine.check_subscription(topic, &filter)?;
            machine.join(now, group)?;
            state.waiters.groups.insert(
                name.clone(),
                core::Group {
                    serial,
                    topics: BTreeMap::new(),
                    wakers: BTreeMap::new(),
                    failure: None,
                    _presence,
                },
            );
            Ok::<_, CommandError>(())
        })?;
        let consumer =
            Self { member: Arc::new(Member { client, group: name, serial, presence }), id: new_id() };
        consumer.subscribe(topic, filter)?;
        Ok(consumer)
    }

    /// Reads another topic too, or changes a filter. All members of a group must subscribe alike.
    ///
    /// # Errors
    ///
    /// If the name or the filter cannot work, or the group has been left.
    pub fn subscribe(&self, topic: &str, filter: Filter) -> Result {
        self.client().core().state.command(|state| {
            let name = &self.member.group;
            self.member.entry(state).ok_or_else(|| CommandError::NotJoined(name.clone()))?;
            let (machine, now) = state.machine();
            machine.subscribe(now, name, topic, filter)?;
            let topic = machine.client().wire_name(topic).into();
            if let Some(entry) = self.member.entry(state) {
                entry.topics.entry(topic).or_default();
            }
            Ok(())
        })
    }

    /// The next delivery, or none once the group has been left. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Option<Delivery> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// Waits until this member has its share of each topic, and knows where it starts there: from then on a new group misses
    /// no message. Await it also to fail on a wrong address, topic, certificate or secret, where the stream would only stay empty.
    ///
    /// # Errors
    ///
    /// If a topic has no route, a broker has failed or refused, or the group has been left. Until then it tries on.
    pub async fn joined(&self) -> Result {
        while !self.client().core().state.look(|state| self.member.is_reading(state))? {
            tokio::time::sleep(JOIN_INTERVAL).await;
        }
        Ok(())
    }

    /// Leaves the group for all clones: gives the deliveries in hand the `drain_timeout`, commits, and hands the queues over.
    pub async fn leave(&self) {
        self.member.leave();
        _ = self.member.presence.clone().changed().await;
    }

    /// The client that it reads through.
    pub fn client(&self) -> &Client {
        &self.member.client
    }
}

impl Member {
    fn entry<'a>(&self, state: &'a mut State) -> Option<&'a mut core::Group> {
        state.waiters.groups.get_mut(&self.group).filter(|entry| entry.serial == self.serial)
    }

    fn is_reading(&self, state: &mut State) -> Result<bool> {
        let is_reading = state.driver.machine().is_reading(&self.group);
        let entry = self.entry(state).ok_or_else(|| CommandError::NotJoined(self.group.clone()))?;
        for (topic, trouble) in &entry.topics {
            if let Some(cause) = trouble {
                return Err(Error::NoRoute { topic: topic.clone(), cause: cause.clone().into() });
            }
        }
        match &entry.failure {
            Some(failure) if !is_reading => Err(failure.clone()),
            _ => Ok(is_reading),
        }
    }

    fn leave(&self) {
        self.client.core().state.command(|state| {
            if self.entry(state).is_some() {
                let (machine, now) = state.machine();
                // It may be leaving already.
                _ = machine.leave(now, &self.group);
            }
        });
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.leave();
    }
}

impl Stream for Consumer {
    type Item = Delivery;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Delivery>> {
        // A loop that always finds a message must still let the client's task fetch more.
        let budget = ready!(coop::poll_proceed(cx));
        let core = self.client().core();
        let taken = core.state.command_unhurried(|state| {
            if self.member.entry(state).is_none() {
                return Poll::Ready(None);
            }
            let (machine, now) = state.machine();
            if let Some(delivery) = machine.take_from(now, &self.member.group) {
                return Poll::Ready(Some(delivery));
            }
            if let Some(entry) = self.member.entry(state) {
                entry.wakers.insert(self.id, cx.waker().clone());
            }
            Poll::Pending
        });
        let Poll::Ready(taken) = taken else {
            // What has been settled may let more through.
            core.state.command(|_| ());
            return Poll::Pending;
        };
        budget.made_progress();
        Poll::Ready(taken.map(|delivery| Delivery::new(core.clone(), delivery)))
    }
}

impl Clone for Consumer {
    fn clone(&self) -> Self {
        Self { member: self.member.clone(), id: new_id() }
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        self.client().core().state.look(|state| self.member.entry(state)?.wakers.remove(&self.id));
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer").field("group", &self.member.group).finish_non_exhaustive()
    }
}
