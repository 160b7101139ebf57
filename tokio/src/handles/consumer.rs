use std::collections::BTreeMap;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use rocketmq_wire::Text;
use rocketmq_wire::consumer::{CommandError, Filter, Group};
use tokio::sync::watch;
use tokio::task::coop;

use super::core::{self, State};
use super::{Client, Delivery};
use crate::Result;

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
    health: watch::Receiver<Option<Result>>,
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Consumer {
    pub(super) fn join(client: Client, group: Group, topic: &str, filter: Filter) -> Result<Self> {
        let name = Text::from(group.name());
        let serial = new_id();
        let (health, news) = watch::channel(None);
        client.core().state.command(|state| {
            let (machine, now) = state.machine();
            machine.join(now, group)?;
            state.waiters.groups.insert(
                name.clone(),
                core::Group { serial, topics: Vec::new(), wakers: BTreeMap::new(), health },
            );
            Ok::<_, CommandError>(())
        })?;
        let consumer =
            Self { member: Arc::new(Member { client, group: name, serial, health: news }), id: new_id() };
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
            if let Some(entry) = self.member.entry(state).filter(|entry| !entry.topics.contains(&topic)) {
                entry.topics.push(topic);
            }
            Ok(())
        })
    }

    /// The next delivery, or none once the group has been left. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Option<Delivery> {
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }

    /// Waits for the first word on whether a broker has taken this member, and later gives the latest. Await it at the
    /// start, to fail on a wrong address, topic, certificate or secret, where the stream would only stay empty.
    ///
    /// # Errors
    ///
    /// If a topic has no route, a broker has not accepted the member, or the group has been left. Until then it tries on.
    pub async fn joined(&self) -> Result {
        let mut health = self.member.health.clone();
        let is_open = health.has_changed().is_ok();
        match health.wait_for(Option::is_some).await.as_deref() {
            Ok(Some(news)) if is_open => news.clone(),
            _ => Err(CommandError::NotJoined(self.member.group.clone()).into()),
        }
    }

    /// Leaves the group for all clones: waits for the deliveries in hand, commits, and gives the queues to the other members.
    pub async fn leave(&self) {
        self.member.leave();
        let mut health = self.member.health.clone();
        while health.changed().await.is_ok() {}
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
        let taken = ready!(core.state.command(|state| {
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
        }));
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
