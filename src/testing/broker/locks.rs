//! The locks of ordered consumers.
//!
//! A lock belongs to a client id, and so outlives its connection. It ends when its holder gives it up or its lease
//! runs out. Every lock has a timer, and a group is in the table only while it has a lock.

use alloc::collections::BTreeMap;

use super::MemoryBroker;
use super::dispatch::{Outcome, success};
use crate::basics::Text;
use crate::frame::Frame;
use crate::machine::{Time, Timers};
use crate::protocol::assignment::{LockQueuesBody, LockedQueues, UnlockQueuesBody};
use crate::protocol::{Body, MessageQueue};

#[derive(Debug)]
struct Lock {
    client_id: Text,
    expires_at: Time,
}

#[derive(Debug, Default)]
pub(super) struct Locks {
    groups: BTreeMap<Text, BTreeMap<MessageQueue, Lock>>,
    timers: Timers<(Text, MessageQueue)>,
    len: usize,
}

impl Locks {
    pub fn has_any(&self, group: &str) -> bool {
        self.groups.contains_key(group)
    }

    pub fn next_expiry(&self) -> Option<Time> {
        self.timers.next()
    }

    pub fn expire(&mut self, now: Time) {
        while let Some((group, queue)) = self.timers.pop_due(now) {
            self.remove(&group, &queue);
        }
    }

    fn holder(&self, group: &str, queue: &MessageQueue) -> Option<&Text> {
        Some(&self.groups.get(group)?.get(queue)?.client_id)
    }

    fn insert(&mut self, group: &Text, queue: &MessageQueue, lock: Lock) {
        self.remove(group, queue);
        self.timers.insert(lock.expires_at, (group.clone(), queue.clone()));
        self.groups.entry(group.clone()).or_default().insert(queue.clone(), lock);
        self.len += 1;
    }

    fn remove(&mut self, group: &Text, queue: &MessageQueue) {
        let Some(locks) = self.groups.get_mut(group) else { return };
        let Some(lock) = locks.remove(queue) else { return };
        if locks.is_empty() {
            self.groups.remove(group);
        }
        self.timers.remove(lock.expires_at, (group.clone(), queue.clone()));
        self.len -= 1;
    }
}

impl MemoryBroker {
    /// The id of the client that holds a group's lock on a queue of this broker.
    pub fn lock_holder(&self, group: &str, topic: &str, queue_id: i32) -> Option<&str> {
        self.session.locks.holder(group, &self.message_queue(topic, queue_id)).map(Text::as_str)
    }

    pub(super) fn lock(&mut self, request: &Frame) -> Outcome {
        let LockQueuesBody { group, client_id, queues, .. } = Body::read(request)?;
        let now = self.now();
        let locks = &mut self.session.locks;
        locks.expire(now);
        let mut granted = LockedQueues::default();
        for queue in queues {
            let may_have_it = match locks.holder(&group, &queue) {
                Some(holder) => *holder == client_id,
                None => locks.len < self.config.max_entries,
            };
            if may_have_it {
                let lock = Lock { client_id: client_id.clone(), expires_at: now + self.config.lock_lease };
                locks.insert(&group, &queue, lock);
                granted.queues.insert(queue);
            }
        }
        success(request, &(), &granted)
    }

    pub(super) fn unlock(&mut self, request: &Frame) -> Outcome {
        let UnlockQueuesBody { group, client_id, queues, .. } = Body::read(request)?;
        for queue in &queues {
            if self.session.locks.holder(&group, queue) == Some(&client_id) {
                self.session.locks.remove(&group, queue);
            }
        }
        success(request, &(), &())
    }
}
