//! What the members of a group have handled, and the checks on that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use support::apache::Handled;
use support::wait::wait_until;

use super::PATIENCE;
use super::feed::Bodies;

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Vec<(&'static str, Handled)>>>);

impl Journal {
    /// What the member of this name calls for each message.
    pub fn writer(&self, member: &'static str) -> impl Fn(Handled) + Send + use<> {
        let journal = self.clone();
        move |handled| journal.0.lock().unwrap().push((member, handled))
    }

    /// By the time of handling.
    pub fn all(&self) -> Vec<Handled> {
        self.select(|_| true)
    }

    fn select(&self, is_wanted: impl Fn(&Handled) -> bool) -> Vec<Handled> {
        let journal = self.0.lock().unwrap();
        let all = journal.iter().map(|(_, handled)| handled);
        let mut selected = Vec::from_iter(all.filter(|handled| is_wanted(handled)).cloned());
        selected.sort_by_key(|handled| handled.at);
        selected
    }

    pub fn of_body(&self, body: &str) -> Vec<Handled> {
        self.select(|handled| handled.body == body)
    }

    pub fn attempts(&self, body: &str) -> Vec<u32> {
        Vec::from_iter(self.of_body(body).iter().map(|handled| handled.attempt))
    }

    pub fn bodies(&self) -> Bodies {
        self.0.lock().unwrap().iter().map(|(_, handled)| handled.body.clone()).collect()
    }

    /// How many deliveries were of a message that had come before.
    pub fn repeats(&self) -> usize {
        let all = self.all();
        all.len() - BTreeSet::from_iter(all.iter().map(|handled| &handled.body)).len()
    }

    #[track_caller]
    pub fn wait_for(&self, bodies: &Bodies) {
        wait_until(&format!("all of {} messages", bodies.len()), PATIENCE, || {
            self.bodies().is_superset(bodies)
        });
    }

    /// Waits until each of these members has handled messages of so many queues, and no queue has had two of them: the
    /// queues are shared so. Only the latest few messages of each queue count, and none from before this call.
    #[track_caller]
    pub fn wait_for_shares(&self, shares: &[(&'static str, usize)]) {
        const RUN: usize = 5;
        let start = self.0.lock().unwrap().len();
        wait_until(&format!("the shares {shares:?}"), PATIENCE, || {
            let journal = self.0.lock().unwrap();
            let mut readers = BTreeMap::<_, Vec<_>>::new();
            for (member, handled) in &journal[start..] {
                readers.entry(&handled.queue).or_default().push(*member);
            }
            let share_of =
                |member| readers.values().filter(|readers| readers.ends_with(&[member; RUN])).count();
            shares.iter().all(|&(member, queues)| share_of(member) == queues)
        });
    }

    /// A queue may go back after a handover, but never passes a message over. Two readers at once would seem to.
    #[track_caller]
    pub fn assert_order(&self) {
        let mut next_offsets = BTreeMap::new();
        for handled in self.all() {
            let next = next_offsets.insert(handled.queue.clone(), handled.offset + 1).unwrap_or(0);
            assert!(handled.offset <= next, "{handled:?} has come in place of offset {next}");
        }
    }

    /// The longest time that any queue has gone without a delivery, of those that ended after `since`.
    pub fn longest_pause(&self, since: SystemTime) -> Duration {
        let mut last_times = BTreeMap::new();
        let mut longest = Duration::ZERO;
        for handled in self.all() {
            if let Some(last) = last_times.insert(handled.queue, handled.at)
                && handled.at > since
            {
                longest = longest.max(handled.at.duration_since(last).unwrap());
            }
        }
        longest
    }
}
