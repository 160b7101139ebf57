//! Passing what each part of a broker says to the parts that need to hear it.

use super::RequestError;
use super::registrar::{self, TaskId};
use super::slave::{self, Question};
use super::sync::{self, Table};
use super::{Action, Broker, Event};
use crate::address::Address;
use crate::frame::Frame;
use crate::lookup;
use crate::machine::{ConnId, Lane, Machine, Networked, Phase, Step, Time, earliest, poll_part};
use crate::transport::{self, RequestId};

#[derive(Debug)]
pub(super) enum Purpose {
    Registrar(TaskId),
    Slave(Question),
}

impl Machine for Broker {
    type Action = Action;
    type Event = Event;

    fn poll(&mut self) -> Step<Action, Event> {
        loop {
            if let Some(event) = self.events.pop_front() {
                return Step::Note(event);
            }
            let now = self.now();
            let slave = match self.slave.poll(now) {
                Step::Io(io) => return Step::Io(io),
                Step::Do(slave::Action::Append(append)) => return Step::Do(Action::Append(append)),
                Step::Do(slave::Action::Ask(question)) => {
                    let sent = question.send(now, self.pool_mut());
                    self.start(sent, Purpose::Slave(question));
                    continue;
                }
                Step::Note(slave::Event::Follower(event)) => return Step::Note(Event::Follower(event)),
                Step::Note(slave::Event::Sync(event)) => {
                    self.take_table(&event);
                    return Step::Note(Event::Sync(event));
                }
                Step::Idle { wake } => wake,
            };
            let leader = poll_part!(self.leader,
                Step::Do(read) => return Step::Do(Action::Read(read)),
                Step::Note(event) => return Step::Note(Event::Leader(event)),
            );
            let registrar = poll_part!(self.registrar,
                Step::Do(task) => {
                    let sent = task.send(now, self.pool_mut());
                    self.start(sent, Purpose::Registrar(task.id));
                },
                Step::Note(event) => self.on_registration(event),
            );
            let lookup = poll_part!(self.lookup, Step::Note(event) => self.on_lookup(event));

            let parts = earliest([slave, leader, registrar]);
            match self.phase {
                _ if parts.is_some_and(|wake| wake <= now) => self.run_timers(now),
                Phase::Leaving if self.registrar.has_left() => {
                    self.lookup.shutdown(now);
                    self.phase = Phase::Closing;
                }
                Phase::Closing => {
                    self.phase = Phase::Stopped;
                    return Step::Note(Event::Stopped);
                }
                _ => return Step::Idle { wake: earliest([parts, lookup]) },
            }
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.advance(now);
    }
}

impl Broker {
    fn run_timers(&mut self, now: Time) {
        self.slave.handle_timeout(now);
        self.leader.handle_timeout(now);
        if !self.is_copying() {
            self.registrar.doubt_master();
        }
        self.registrar.handle_timeout(now);
    }

    fn start(&mut self, sent: Result<RequestId, transport::Refused>, purpose: Purpose) {
        match sent {
            Ok(id) => _ = self.purposes.insert(id, purpose),
            Err(refused) => self.finish(purpose, Err(refused.into())),
        }
    }

    fn finish(&mut self, purpose: Purpose, outcome: Result<Option<Frame>, RequestError>) {
        match (purpose, outcome.transpose()) {
            (Purpose::Registrar(task), outcome) => {
                self.registrar.handle_outcome(self.now(), task, outcome.transpose())
            }
            (Purpose::Slave(question), Some(outcome)) => {
                self.slave.handle_outcome(self.now(), &question, outcome)
            }
            (Purpose::Slave(_), None) => {}
        }
    }

    fn on_registration(&mut self, event: registrar::Event) {
        self.named_masters
            .retain(|server, _| *server != event.server && self.lookup.servers().contains(server));
        if let Ok(registrar::Registered { master: Some(master), master_ha, .. }) = &event.outcome {
            // A name server that names no master may only have restarted, so then the one that is known stays.
            self.consider_master(master, master_ha);
            self.named_masters.insert(event.server.clone(), master.clone());
        }
        self.events.push_back(Event::Registration(event));
    }

    fn consider_master(&mut self, master: &Address, master_ha: &Option<Address>) {
        let is_slave =
            self.phase == Phase::Running && !self.is_master() && *master != self.identity().address;
        // While name servers disagree the slave stays where it is, or it would change masters with every answer.
        let is_disputed =
            self.master().is_some_and(|own| own != master && self.named_masters.values().any(|it| it == own));
        if is_slave && !is_disputed {
            self.slave.follow(self.now(), master, master_ha.as_ref());
        }
    }

    fn take_table(&mut self, event: &sync::Event) {
        if let sync::Event::Changed { table, .. } = event {
            match table.clone() {
                Table::Topics(topics) => self.registrar.set_topics(self.now(), topics.into()),
                // As in Java, offsets are never deleted: a master that has lost them must not take the slave's too.
                Table::ConsumerOffsets(new) => {
                    self.metadata.consumer_offsets.data_version = new.data_version;
                    self.metadata.consumer_offsets.offsets.extend(new.offsets);
                }
                Table::DelayOffsets(offsets) => self.metadata.delay_offsets = offsets,
                Table::Groups(groups) => self.metadata.groups = groups,
                Table::RequestModes(modes) => self.metadata.request_modes = modes,
            }
        }
    }

    fn on_lookup(&mut self, event: lookup::Event) {
        use transport::Event as Transport;
        let (now, lookup::Event::Transport(event)) = (self.now(), event) else { return };
        let purpose = match &event {
            Transport::Ended { id, .. } | Transport::Written { id, .. } => self.purposes.remove(id),
            _ => None,
        };
        match (event, purpose) {
            (Transport::Ended { outcome, .. }, Some(purpose)) => {
                self.finish(purpose, outcome.map(Some).map_err(Into::into))
            }
            (Transport::Written { outcome, .. }, Some(purpose)) => {
                self.finish(purpose, outcome.map(|()| None).map_err(Into::into))
            }
            (Transport::Request { conn, frame }, _) => {
                let is_ours = self.serve_metadata && !frame.flags().is_oneway();
                let table = is_ours.then(|| self.metadata.answer(self.registrar.topics(), &frame)).flatten();
                match table.or_else(|| slave::answer_bounds(&frame, &self.log)) {
                    Some(reply) => self.lookup.pool_mut().reply_or_fail(now, conn, &reply),
                    None => self.events.push_back(Event::Request { conn, frame }),
                }
            }
            (event, _) => {
                match &event {
                    Transport::Connected { peer, .. } => {
                        self.registrar.handle_connected(now, peer);
                        self.slave.handle_connected(now, peer);
                    }
                    Transport::Closed { peer, .. } if self.pool().connection_to(peer).is_none() => {
                        self.named_masters.remove(peer);
                        self.registrar.handle_disconnected(now, peer);
                    }
                    _ => {}
                }
                self.events.push_back(Event::Transport(event));
            }
        }
    }
}

/// Gives a fact to the part whose connection it is about.
macro_rules! by_lane {
    ($broker:ident.$method:ident($now:ident, $conn:ident $(, $argument:ident)?)) => {
        match Lane::of($conn) {
            Lane::Pool => $broker.lookup.$method($now, $conn $(, $argument)?),
            Lane::Follower => {
                let now = $broker.advance($now);
                $broker.slave.follower.$method(now, $conn $(, $argument)?)
            }
            Lane::Leader => {
                let now = $broker.advance($now);
                $broker.leader.$method(now, $conn $(, $argument)?)
            }
        }
    };
}

impl Networked for Broker {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        by_lane!(self.handle_connected(now, conn));
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        by_lane!(self.handle_bytes(now, conn, bytes))
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        by_lane!(self.handle_written(now, conn, count));
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        by_lane!(self.handle_closed(now, conn, cause));
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        match Lane::of(conn) {
            Lane::Pool => self.lookup.wants_read(conn),
            Lane::Follower => self.slave.follower.wants_read(conn),
            Lane::Leader => self.leader.wants_read(conn),
        }
    }
}
