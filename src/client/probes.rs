//! Telling a slow broker from a frozen one.
//!
//! A try that has had no reply for half the `try_timeout` has its broker probed with a cheap request. Any reply from
//! that broker, to the probe or to a try, shows life, and the try is looked at again half a `try_timeout` later. If
//! none has come by then, the try is reported as silent, once.

use alloc::collections::{BTreeMap, VecDeque};
use core::time::Duration;

use super::send::{Attempt, TryId};
use crate::address::Address;
use crate::machine::{ById, Time};
use crate::text::Text;
use crate::transport::RequestId;

/// A master by its name and address. Behind a proxy all have one address, and in a failover one name has two.
pub(super) type Master = (Text, Address);

#[derive(Debug)]
pub(super) struct Probes {
    interval: Duration,
    /// The tries that are open and have not been reported.
    watched: ById<RequestId, Watched>,
    /// When to look at each. The interval is fixed, so they are in order. The first is of a watched try.
    checks: VecDeque<(Time, RequestId)>,
    /// The masters that have been probed lately.
    suspects: BTreeMap<Master, Suspect>,
}

#[derive(Debug)]
struct Watched {
    attempt: Attempt,
    to: Address,
    /// When the probe went out that must have been answered by the next check.
    probed_at: Option<Time>,
}

#[derive(Debug)]
struct Suspect {
    probed_at: Time,
    heard_at: Option<Time>,
}

pub(super) enum Finding {
    /// Ask this master about the queue of this try, and report a reply to [`Probes::heard_from`].
    Probe(Address, Attempt),
    Silent(RequestId, TryId),
}

impl Probes {
    pub fn new(try_timeout: Duration) -> Self {
        Self {
            interval: (try_timeout / 2).max(Duration::from_nanos(1)),
            watched: ById::default(),
            checks: VecDeque::new(),
            suspects: BTreeMap::new(),
        }
    }

    pub fn watch(&mut self, now: Time, id: RequestId, to: Address, attempt: Attempt) {
        self.watched.insert(id, Watched { attempt, to, probed_at: None });
        self.checks.push_back((now + self.interval, id));
    }

    /// A try has ended, with a reply or without.
    pub fn unwatch(&mut self, now: Time, id: RequestId, has_reply: bool) {
        if let Some(Watched { attempt, to, .. }) = self.watched.remove(&id)
            && has_reply
            && !self.suspects.is_empty()
        {
            self.heard_from(now, &(attempt.broker, to));
        }
        self.drop_stale_checks();
    }

    pub fn heard_from(&mut self, now: Time, master: &Master) {
        if let Some(suspect) = self.suspects.get_mut(master) {
            suspect.heard_at = Some(now);
        }
    }

    pub fn next_check(&self) -> Option<Time> {
        self.checks.front().map(|&(at, _)| at)
    }

    /// Makes the checks that are due, until one finds something.
    pub fn check(&mut self, now: Time) -> Option<Finding> {
        while self.next_check()? <= now {
            let (_, id) = self.checks.pop_front()?;
            let finding = self.check_try(now, id);
            self.drop_stale_checks();
            if finding.is_some() {
                return finding;
            }
        }
        None
    }

    fn check_try(&mut self, now: Time, id: RequestId) -> Option<Finding> {
        let watched = self.watched.get_mut(&id)?;
        let master = (watched.attempt.broker.clone(), watched.to.clone());
        let suspect = self.suspects.get(&master);
        let heard_at = suspect.and_then(|suspect| suspect.heard_at);
        if watched.probed_at > heard_at {
            let try_id = watched.attempt.try_id;
            self.watched.remove(&id);
            return Some(Finding::Silent(id, try_id));
        }
        self.checks.push_back((now + self.interval, id));
        // The tries of one interval share a probe.
        if let Some(suspect) = suspect.filter(|suspect| now < suspect.probed_at + self.interval) {
            watched.probed_at = Some(suspect.probed_at);
            return None;
        }
        watched.probed_at = Some(now);
        self.suspects.insert(master, Suspect { probed_at: now, heard_at });
        Some(Finding::Probe(watched.to.clone(), watched.attempt.clone()))
    }

    fn drop_stale_checks(&mut self) {
        while self.checks.front().is_some_and(|(_, id)| !self.watched.contains(id)) {
            self.checks.pop_front();
        }
        if self.checks.is_empty() {
            self.suspects.clear();
        }
    }
}
