//! Polling the parts, and giving each the outcomes of its requests.

use super::context::Purpose;
use super::master::Verdict;
use super::roles::Duty;
use super::{Action, ControlledBroker, Event};
use crate::broker::{RequestError, sync};
use crate::frame::Frame;
use crate::lookup;
use crate::machine::{Machine, Step, Time, earliest};
use crate::role::{self, Hub, Leaving, Progress, Role};
use crate::transport::{self, RequestId};

impl Machine for ControlledBroker {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        role::poll(self)
    }

    fn handle_timeout(&mut self, now: Time) {
        self.cx.hub.advance(now);
    }
}

impl Role for ControlledBroker {
    type Purpose = Purpose;

    const STOPPED: Event = Event::Stopped;

    fn hub(&mut self) -> &mut Hub<Purpose, Action, Event> {
        &mut self.cx.hub
    }

    fn poll_parts(&mut self) -> Progress {
        self.poll_group().then(|| self.poll_sync()).then(|| self.poll_registrar())
    }

    fn may_have_news(&self) -> bool {
        true
    }

    fn on_lookup(&mut self, event: lookup::Event, purpose: Option<Purpose>) {
        use transport::Event::{Ended, Request, Written};
        let lookup::Event::Transport(event) = event else {
            return debug_assert!(false, "a broker asks each name server by its address");
        };
        match (event, purpose) {
            (Ended { id, outcome, .. }, Some(purpose)) => {
                self.finish(id, purpose, outcome.map_err(Into::into))
            }
            (Written { outcome, .. }, Some(Purpose::Registrar(task))) => {
                self.registrar.handle_outcome(self.now(), task, outcome.map(|()| None).map_err(Into::into));
            }
            (Written { .. }, Some(_)) => {}
            (Request { conn, frame, .. }, _) => self.on_request(conn, frame),
            (event, _) => self.on_transport(event),
        }
    }

    /// The other parts look at the time whenever they are polled.
    fn run_timers(&mut self, now: Time) {
        self.sync.handle_timeout(now);
        self.registrar.handle_timeout(now);
    }

    fn continue_leaving(&mut self) -> Leaving {
        if self.registrar.has_left() { Leaving::Done } else { Leaving::Waiting }
    }
}

impl ControlledBroker {
    fn poll_group(&mut self) -> Progress {
        if !self.cx.hub.is_running() {
            return Progress::Idle(None);
        }
        let requests = self.cx.hub.purposes.len();
        let search = self.controllers.search(&mut self.cx);
        let voter = self.membership.registered_id().filter(|_| !self.cx.config.learner);
        // It goes first, since only a member that is alive can be elected.
        let heartbeat = voter.map(|id| self.controllers.send_heartbeats(&mut self.cx, id));
        let duty = self.do_duty();
        let is_well = matches!(self.duty, Duty::Master(_)) || self.is_copying();
        let membership = self.membership.advance(&mut self.cx, &mut self.controllers, is_well);
        if !self.cx.hub.outbox.is_empty() || self.cx.hub.purposes.len() > requests {
            return Progress::Worked;
        }
        Progress::Idle(earliest([search, heartbeat, duty, membership]))
    }

    fn poll_sync(&mut self) -> Progress {
        let now = self.now();
        match self.sync.poll() {
            Step::Io(io) => self.cx.hub.outbox.io(io),
            Step::Do(fetch) => match fetch.send(now, self.pool_mut()) {
                Ok(id) => _ = self.cx.hub.purposes.insert(id, Purpose::Table(fetch)),
                Err(refused) => self.sync.handle_outcome(now, &fetch, Err(refused.into())),
            },
            Step::Note(event) => {
                if let sync::Event::Changed { table, .. } = &event
                    && let Some(topics) = self.metadata.take(table.clone())
                {
                    self.registrar.set_topics(now, topics);
                }
                self.cx.note(Event::Sync(event));
            }
            Step::Idle { wake } => return Progress::Idle(wake),
        }
        Progress::Worked
    }

    fn poll_registrar(&mut self) -> Progress {
        let now = self.now();
        match self.registrar.poll() {
            Step::Io(io) => self.cx.hub.outbox.io(io),
            Step::Do(task) => match task.send(now, self.pool_mut()) {
                Ok(id) => _ = self.cx.hub.purposes.insert(id, Purpose::Registrar(task.id)),
                Err(refused) => self.registrar.handle_outcome(now, task.id, Err(refused.into())),
            },
            Step::Note(event) => self.cx.note(Event::Registration(event)),
            Step::Idle { wake } => return Progress::Idle(wake),
        }
        Progress::Worked
    }

    fn finish(&mut self, id: RequestId, purpose: Purpose, outcome: Result<Frame, RequestError>) {
        let now = self.now();
        let cx = &mut self.cx;
        match (purpose, &mut self.duty) {
            (Purpose::Registrar(task), _) => self.registrar.handle_outcome(now, task, outcome.map(Some)),
            _ if !cx.hub.is_running() => {}
            (Purpose::Table(fetch), _) => self.sync.handle_outcome(now, &fetch, outcome),
            (Purpose::FindLeader, _) => self.controllers.on_search_ended(cx, outcome),
            (Purpose::Membership, _) => {
                if let Some(view) = self.membership.on_ended(cx, &mut self.controllers, outcome) {
                    self.on_view(view);
                }
            }
            (Purpose::Proposal, Duty::Master(master)) => {
                let verdict = master.on_proposal_ended(cx, &mut self.controllers, id, outcome);
                if verdict == Verdict::Deposed {
                    self.on_deposed();
                }
                if verdict != Verdict::Nothing {
                    self.membership.hurry();
                }
            }
            (Purpose::FindStream, Duty::Slave(slave)) => slave.on_stream_found(cx, id, outcome),
            // The term of the first two is over.
            (Purpose::Proposal | Purpose::FindStream | Purpose::Ignored, _) => {}
        }
    }

    fn on_transport(&mut self, event: transport::Event) {
        let now = self.now();
        match &event {
            transport::Event::Connected { peer, .. } => {
                self.registrar.handle_connected(now, peer);
                if let Duty::Slave(slave) = &self.duty {
                    slave.on_pool_connected(&mut self.cx, peer);
                }
            }
            // The end of a connection that has been replaced changes nothing.
            transport::Event::Closed { peer, .. } if self.pool().connection_to(peer).is_none() => {
                self.registrar.handle_disconnected(now, peer);
                // A controller that sees a master's connection end elects another.
                if self.controllers.leader.as_ref() == Some(peer) {
                    self.membership.hurry();
                }
            }
            _ => {}
        }
        self.cx.note(Event::Transport(event));
    }
}
