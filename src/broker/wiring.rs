//! Passing what each part of a broker says to the parts that need to hear it.
//!
//! The registrar and the slave's sync make requests, each of which is entered with its [`Purpose`] and ends in
//! [`Broker::finish`]. Requests that the caller makes through the pool have none, and their outcomes are passed on.

use super::purpose::Purpose;
use super::registrar;
use super::slave;
use super::sync;
use super::{Action, Broker, Event, RequestError, bounds};
use crate::address::Address;
use crate::frame::Frame;
use crate::lookup;
use crate::machine::{ConnId, Machine, Refused, Step, Time};
use crate::role::{self, Hub, Leaving, Progress, Role};
use crate::transport::{self, RequestId};

impl Machine for Broker {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        let may_follow = self.hub.is_running() && !self.is_master();
        let may_lead = self.hub.is_running() && self.is_master();
        debug_assert!(may_follow || self.master().is_none());
        debug_assert!(may_lead || self.slaves().next().is_none());
        role::poll(self)
    }

    fn handle_timeout(&mut self, now: Time) {
        self.hub.advance(now);
    }
}

impl Role for Broker {
    type Purpose = Purpose;

    const STOPPED: Event = Event::Stopped;

    fn hub(&mut self) -> &mut Hub<Purpose, Action, Event> {
        &mut self.hub
    }

    fn poll_parts(&mut self) -> Progress {
        self.poll_slave().then(|| self.poll_leader()).then(|| self.poll_registrar())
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
            (Ended { outcome, .. }, Some(purpose)) => {
                self.finish(purpose, outcome.map(Some).map_err(Into::into));
            }
            (Written { outcome, .. }, Some(purpose)) => {
                self.finish(purpose, outcome.map(|()| None).map_err(Into::into));
            }
            (Request { conn, frame, .. }, _) => self.on_request(conn, frame),
            (event, _) => self.on_transport(event),
        }
    }

    fn run_timers(&mut self, now: Time) {
        self.slave.handle_timeout(now);
        self.leader.handle_timeout(now);
        if !self.is_copying() {
            self.registrar.doubt_master();
        }
        self.registrar.handle_timeout(now);
    }

    fn continue_leaving(&mut self) -> Leaving {
        if self.registrar.has_left() { Leaving::Done } else { Leaving::Waiting }
    }
}

impl Broker {
    fn poll_slave(&mut self) -> Progress {
        let now = self.now();
        match self.slave.poll(now) {
            Step::Io(io) => self.hub.outbox.io(io),
            Step::Do(slave::Action::Append(append)) => self.hub.outbox.act(Action::Append(append)),
            Step::Do(slave::Action::Send(request)) => {
                let sent = request.send(now, self.pool_mut());
                self.start(sent, Purpose::Slave(request));
            }
            Step::Note(slave::Event::Follower(event)) => self.hub.outbox.note(Event::Follower(event)),
            Step::Note(slave::Event::Sync(event)) => {
                if let sync::Event::Changed { table, .. } = &event
                    && let Some(topics) = self.metadata.take(table.clone())
                {
                    self.registrar.set_topics(now, topics);
                }
                self.hub.outbox.note(Event::Sync(event));
            }
            Step::Idle { wake } => return Progress::Idle(wake),
        }
        Progress::Worked
    }

    fn poll_leader(&mut self) -> Progress {
        match self.leader.poll() {
            Step::Io(io) => self.hub.outbox.io(io),
            Step::Do(read) => self.hub.outbox.act(Action::Read(read)),
            Step::Note(event) => self.hub.outbox.note(Event::Leader(event)),
            Step::Idle { wake } => return Progress::Idle(wake),
        }
        Progress::Worked
    }

    fn poll_registrar(&mut self) -> Progress {
        match self.registrar.poll() {
            Step::Io(io) => self.hub.outbox.io(io),
            Step::Do(task) => {
                let sent = task.send(self.now(), self.pool_mut());
                self.start(sent, Purpose::Registrar(task.id));
            }
            Step::Note(event) => self.on_registration(event),
            Step::Idle { wake } => return Progress::Idle(wake),
        }
        Progress::Worked
    }

    /// Enters a part's request, or ends it at once if the pool has refused it.
    fn start(&mut self, sent: Result<RequestId, Refused>, purpose: Purpose) {
        match sent {
            Ok(id) => {
                self.hub.purposes.insert(id, purpose);
            }
            Err(refused) => self.finish(purpose, Err(refused.into())),
        }
    }

    /// Gives a part the outcome of its request. A oneway one has no frame.
    fn finish(&mut self, purpose: Purpose, outcome: Result<Option<Frame>, RequestError>) {
        let now = self.now();
        match purpose {
            Purpose::Registrar(task) => self.registrar.handle_outcome(now, task, outcome),
            Purpose::Slave(request) => match outcome.transpose() {
                Some(outcome) => self.slave.handle_outcome(now, &request, outcome),
                None => debug_assert!(false, "a slave sends nothing oneway"),
            },
        }
    }

    fn on_registration(&mut self, event: registrar::Event) {
        let servers = self.hub.lookup.servers();
        self.named_masters.retain(|server, _| *server != event.server && servers.contains(server));
        // A name server that names no master may only have restarted, so then the one that is known stays.
        if let Ok(registrar::Registered { master: Some(master), master_ha, .. }) = &event.outcome {
            self.consider_master(master, master_ha.as_ref());
            self.named_masters.insert(event.server.clone(), master.clone());
        }
        self.hub.outbox.note(Event::Registration(event));
    }

    fn consider_master(&mut self, master: &Address, master_ha: Option<&Address>) {
        if !self.hub.is_running() || self.is_master() || *master == self.identity().address {
            return;
        }
        // While name servers disagree the slave stays where it is, or it would change masters with every answer.
        if let Some(own) = self.master()
            && own != master
            && self.named_masters.values().any(|named| named == own)
        {
            return;
        }
        self.slave.follow(self.now(), master, master_ha);
    }

    fn on_request(&mut self, conn: ConnId, frame: Frame) {
        let now = self.now();
        match self.own_answer(&frame) {
            Some(reply) => self.pool_mut().reply_or_fail(now, conn, &reply),
            None => self.hub.outbox.note(Event::Request { conn, frame }),
        }
    }

    /// The reply to a request for the tables or for the log's bounds. The caller answers all others.
    fn own_answer(&self, request: &Frame) -> Option<Frame> {
        if self.serve_metadata
            && !request.flags().is_oneway()
            && let Some(reply) = self.metadata.answer(self.registrar.topics(), request)
        {
            return Some(reply);
        }
        bounds::answer(request, &self.log)
    }

    fn on_transport(&mut self, event: transport::Event) {
        let now = self.now();
        match &event {
            transport::Event::Connected { peer, .. } => {
                self.registrar.handle_connected(now, peer);
                self.slave.handle_connected(now, peer);
            }
            // The end of a connection that has been replaced changes nothing.
            transport::Event::Closed { peer, .. } if self.pool().connection_to(peer).is_none() => {
                self.named_masters.remove(peer);
                self.registrar.handle_disconnected(now, peer);
            }
            _ => {}
        }
        self.hub.outbox.note(Event::Transport(event));
    }
}
