//! Telling a slow broker from a frozen one.
//!
//! An open try is looked at four times in each `try_timeout`, and each time its broker is probed with a cheap request.
//! A try that finds no sign of life four times in a row is reported as silent, once. Counting the looks, and not the
//! time, keeps a pause of this process from passing for a broker's silence.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use super::send::{Attempt, TryId};
use crate::address::Address;
use crate::basics::{ById, Text};
use crate::machine::Time;
use crate::transport::RequestId;

const CHECKS_IN_A_TIMEOUT: u8 = 4;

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
    /// When it was last looked at. What its broker did before the first look may be older than the try.
    checked_at: Option<Time>,
    /// How many looks in a row have found no life.
    misses: u8,
}

#[derive(Debug)]
struct Suspect {
    probed_at: Time,
    /// When it last answered a probe or a try.
    heard_at: Option<Time>,
}

pub(super) enum Finding {
    /// Ask this master about the queue of this try, and report a reply to [`Probes::heard_from`].
    Probe(Address, Attempt),
    Silent {
        request: RequestId,
        id: TryId,
        to: Address,
    },
}

impl Probes {
    pub fn new(try_timeout: Duration) -> Self {
        Self {
            interval: (try_timeout / CHECKS_IN_A_TIMEOUT.into()).max(Duration::from_nanos(1)),
            watched: ById::default(),
            checks: VecDeque::new(),
            suspects: BTreeMap::new(),
        }
    }

    pub fn watch(&mut self, now: Time, id: RequestId, to: Address, attempt: Attempt) {
        self.watched.insert(id, Watched { attempt, to, checked_at: None, misses: 0 });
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

    pub fn tries_to(&self, address: &Address) -> Vec<(RequestId, TryId)> {
        let tries = self.watched.iter().filter(|(_, watched)| watched.to == *address);
        tries.map(|(request, watched)| (request, watched.attempt.try_id)).collect()
    }

    pub fn next_check(&self) -> Option<Time> {
        self.checks.front().map(|&(at, _)| at)
    }

    /// Makes the checks that are due, until one finds something. `life` tells when the connection of a request to an
    /// address last showed that its broker lives.
    pub fn check(
        &mut self,
        now: Time,
        life: impl Fn(RequestId, &Address) -> Option<Time>,
    ) -> Option<Finding> {
        while self.next_check()? <= now {
            let (_, id) = self.checks.pop_front()?;
            let finding = self.check_try(now, id, &life);
            self.drop_stale_checks();
            if finding.is_some() {
                return finding;
            }
        }
        None
    }

    fn check_try(
        &mut self,
        now: Time,
        request: RequestId,
        life: impl Fn(RequestId, &Address) -> Option<Time>,
    ) -> Option<Finding> {
        let watched = self.watched.get_mut(&request)?;
        let master = (watched.attempt.broker.clone(), watched.to.clone());
        let suspect = self.suspects.get(&master);
        let heard_at = suspect.and_then(|suspect| suspect.heard_at);
        let alive_at = heard_at.max(life(request, &watched.to));
        let has_lived = watched.checked_at.is_some() && alive_at >= watched.checked_at;
        watched.checked_at = Some(now);
        watched.misses = if has_lived { 0 } else { watched.misses + 1 };
        if watched.misses == CHECKS_IN_A_TIMEOUT {
            let Watched { attempt, to, .. } = self.watched.remove(&request)?;
            return Some(Finding::Silent { request, id: attempt.try_id, to });
        }
        self.checks.push_back((now + self.interval, request));
        // The tries of one interval share a probe.
        if suspect.is_some_and(|suspect| now < suspect.probed_at + self.interval) {
            return None;
        }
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
