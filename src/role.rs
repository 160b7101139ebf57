//! What the machines share that wire several parts to one [`Lookup`]: their queue of steps, their phases, and their
//! `poll`.
//!
//! | Phase | It ends when |
//! |---|---|
//! | `Running` | the caller shuts the machine down |
//! | `Leaving` | the role has taken its leave of the servers |
//! | `Closing` | the closes have been polled, and `Stopped` is reported |
//! | `Stopped` | never |

use crate::basics::ById;
use crate::lookup::{self, Lookup};
use crate::machine::{Machine, Outbox, Refused, Step, Time, earliest};
use crate::transport::{self, Pool, RequestId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Running,
    Leaving,
    Closing,
    Stopped,
}

/// The connections of a role, and what it has to tell its caller.
#[derive(Debug)]
pub(crate) struct Hub<P, A, E> {
    /// It also keeps the role's time.
    pub lookup: Lookup,
    /// What each open request is for. An entry goes when its outcome is polled from the lookup.
    pub purposes: ById<RequestId, P>,
    pub phase: Phase,
    pub outbox: Outbox<A, E>,
}

impl<P, A, E> Hub<P, A, E> {
    pub fn new(lookup: Lookup) -> Self {
        Self { lookup, purposes: ById::default(), phase: Phase::Running, outbox: Outbox::default() }
    }

    pub fn now(&self) -> Time {
        self.lookup.now()
    }

    /// Takes the time of an input, and gives the time to act on.
    pub fn advance(&mut self, now: Time) -> Time {
        self.lookup.handle_timeout(now);
        self.now()
    }

    /// Like [`advance`](Self::advance), for a command that a shutdown rules out.
    pub fn begin(&mut self, now: Time) -> Result<Time, Refused> {
        let now = self.advance(now);
        if self.is_running() { Ok(now) } else { Err(Refused::ShutDown) }
    }

    pub fn is_running(&self) -> bool {
        self.phase == Phase::Running
    }

    pub fn pool(&self) -> &Pool {
        self.lookup.pool()
    }

    pub fn pool_mut(&mut self) -> &mut Pool {
        self.lookup.pool_mut()
    }

    /// What the request was for whose end this is, if it is the end of one that has a purpose.
    fn take_purpose(&mut self, event: &lookup::Event) -> Option<P> {
        use transport::Event::{Ended, Written};
        match event {
            lookup::Event::Ended { id, .. } => self.purposes.remove(id),
            lookup::Event::Transport(Ended { id, .. } | Written { id, .. }) => self.purposes.remove(id),
            lookup::Event::Transport(_) => None,
        }
    }
}

/// What polling a part has come to.
pub(crate) enum Progress {
    /// It had something to say, which has been passed on. Other parts may have more to say now.
    Worked,
    /// It has nothing to say until this time.
    Idle(Option<Time>),
}

impl Progress {
    /// Polls a further part, if all so far are idle.
    #[inline]
    pub fn then(self, poll_next: impl FnOnce() -> Self) -> Self {
        let Self::Idle(wake) = self else { return Self::Worked };
        let Self::Idle(next_wake) = poll_next() else { return Self::Worked };
        Self::Idle(earliest([wake, next_wake]))
    }
}

/// How far a role is with taking its leave.
pub(crate) enum Leaving {
    /// It has given its parts more to say.
    Worked,
    Waiting,
    Done,
}

pub(crate) trait Role: Machine {
    type Purpose;

    const STOPPED: Self::Event;

    fn hub(&mut self) -> &mut Hub<Self::Purpose, Self::Action, Self::Event>;

    /// Polls the parts in their order, until one has something to say, and passes that on.
    fn poll_parts(&mut self) -> Progress;

    /// False only if [`poll_parts`](Self::poll_parts) would find all idle. It is asked far more often.
    fn may_have_news(&self) -> bool;

    fn on_lookup(&mut self, event: lookup::Event, purpose: Option<Self::Purpose>);

    /// Tells every part the time. Their `wake`s must be later afterwards.
    fn run_timers(&mut self, now: Time);

    fn continue_leaving(&mut self) -> Leaving;
}

/// The [`Machine::poll`] of a role.
pub(crate) fn poll<R: Role>(role: &mut R) -> Step<R::Action, R::Event> {
    loop {
        if let Some(step) = role.hub().outbox.pop() {
            return step;
        }
        if role.may_have_news()
            && let Progress::Worked = role.poll_parts()
        {
            continue;
        }
        let lookup_wake = match role.hub().lookup.poll() {
            Step::Io(io) => return Step::Io(io),
            Step::Note(event) => {
                let purpose = role.hub().take_purpose(&event);
                role.on_lookup(event, purpose);
                continue;
            }
            Step::Idle { wake } => wake,
        };

        let Progress::Idle(parts_wake) = role.poll_parts() else { continue };

        // Only now has all that has come in reached the parts, so a reply that came with its deadline has counted.
        let now = role.hub().now();
        if parts_wake.is_some_and(|wake| wake <= now) {
            role.run_timers(now);
            continue;
        }
        if let Progress::Idle(_) = continue_shutdown(role) {
            return Step::Idle { wake: earliest([parts_wake, lookup_wake]) };
        }
    }
}

fn continue_shutdown<R: Role>(role: &mut R) -> Progress {
    match role.hub().phase {
        Phase::Running | Phase::Stopped => return Progress::Idle(None),
        Phase::Leaving => match role.continue_leaving() {
            Leaving::Worked => {}
            Leaving::Waiting => return Progress::Idle(None),
            Leaving::Done => {
                let hub = role.hub();
                hub.lookup.shutdown(hub.now());
                hub.phase = Phase::Closing;
            }
        },
        Phase::Closing => {
            let hub = role.hub();
            hub.phase = Phase::Stopped;
            hub.outbox.note(R::STOPPED);
        }
    }
    Progress::Worked
}
