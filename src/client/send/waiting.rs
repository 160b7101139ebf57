//! The sends that have no try to make yet, and the lookups that some of them wait for.
//!
//! | A send waits for | It is in | Until |
//! |---|---|---|
//! | a route | its topic's `waiting`, and `deadlines` | a route comes, or the topic's rest ends |
//! | its turn | its queue's line, and `deadlines` | the send before it ends |
//! | its release | `releases`, and if pinned its line | that time, and the next `poll` |

use alloc::vec::Vec;
use core::mem;

use super::moves::Occasion;
use super::sending::{Placement, Wait};
use super::topic::{Pacing, TopicName};
use super::{Action, Cause, SendId, Sender};

impl Sender {
    /// Moves a send from the tables of its last wait to those of this one.
    pub(super) fn set_wait(&mut self, id: SendId, wait: Wait) {
        let Some(send) = self.sends.get_mut(&id).filter(|send| send.wait != wait) else { return };
        match mem::replace(&mut send.wait, wait) {
            Wait::Nothing => {}
            Wait::Route => {
                self.deadlines.remove(send.deadline, id);
                if let Some(topic) = self.topics.get_mut(&send.content.topic) {
                    topic.waiting.remove(&id);
                }
            }
            Wait::Turn => self.deadlines.remove(send.deadline, id),
            Wait::Release(at) => self.releases.remove(at, id),
        }
        match wait {
            Wait::Nothing => return,
            Wait::Route | Wait::Turn => self.deadlines.insert(send.deadline, id),
            Wait::Release(at) => self.releases.insert(at, id),
        }

        let name = send.content.topic.clone();
        debug_assert!(send.tries.is_empty() || self.topics.contains_key(&name), "its topic has been dropped");
        // A topic is entered by its first send, which waits for the route.
        let topic = self.topics.entry(name.clone()).or_default();
        topic.lines.extend(self.dropped_lines.remove(&name).unwrap_or_default());
        if let Placement::Queue(queue) = &send.placement {
            topic.lines.entry(queue.clone()).or_default().set_waiting(id);
        }
        if wait == Wait::Route {
            // The first lookup of a topic serves all sends that come while it is open.
            let is_asked_for = topic.route.is_none() && !topic.waiting.is_empty();
            topic.waiting.insert(id);
            if !is_asked_for {
                self.look_up(&name);
            }
        }
    }

    /// Asks for a topic's route: now, or if it has just been asked for, after a rest.
    pub(super) fn look_up(&mut self, name: &TopicName) {
        let Some(topic) = self.topics.get_mut(name) else { return };
        if let Pacing::Resting { is_due_again, .. } = &mut topic.lookups {
            *is_due_again = true;
            return;
        }
        if topic.route.is_some() {
            self.rest(name);
        }
        self.outbox.act(Action::FindRoute(name.text.clone()));
    }

    /// Starts a topic's rest, unless it is resting.
    pub(super) fn rest(&mut self, name: &TopicName) {
        if let Some(topic) = self.topics.get_mut(name).filter(|topic| topic.lookups == Pacing::Free) {
            let until = self.clock.now() + self.config.outage_interval;
            topic.lookups = Pacing::Resting { until, is_due_again: false };
            self.rests.insert(until, name.clone());
        }
    }

    pub(super) fn end_rest(&mut self, name: &TopicName) {
        let Some(topic) = self.topics.get_mut(name) else {
            return debug_assert!(false, "a timer has outlived its topic");
        };
        let is_due_again = matches!(topic.lookups, Pacing::Resting { is_due_again: true, .. });
        topic.lookups = Pacing::Free;
        let waiting = Vec::from_iter(topic.waiting.iter().copied());
        topic.doubts = if waiting.is_empty() { 0 } else { topic.doubts.saturating_add(1) };
        if is_due_again || !waiting.is_empty() {
            self.look_up(name);
        }
        for id in waiting {
            self.advance(id, Occasion::Rested);
        }
    }

    pub(super) fn drop_topic(&mut self, name: &TopicName, cause: &Cause) {
        let Some((name, topic)) = self.topics.remove_entry(name) else { return };
        if let Pacing::Resting { until, .. } = topic.lookups {
            self.rests.remove(until, name.clone());
        }
        let mut waiting = topic.waiting;
        waiting.extend(topic.latest_batch);
        for line in topic.lines.values() {
            waiting.extend(line.waiting());
        }
        let mut lines = topic.lines;
        lines.retain(|_, line| line.keep_trying());
        if !lines.is_empty() {
            self.dropped_lines.insert(name, lines);
        }
        for id in waiting {
            self.set_wait(id, Wait::Nothing);
            if self.sends.get(&id).is_some_and(|send| !send.has_open_try()) {
                self.fail(id, cause.clone());
            }
        }
    }
}
