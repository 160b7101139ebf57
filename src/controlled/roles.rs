//! Taking the role that the controller gives, and telling the name servers.

use super::master::Master;
use super::membership::{Term, View};
use super::slave::Slave;
use super::{ControlledBroker, Event, Role};
use crate::machine::Time;
use crate::protocol::BrokerId;

/// What the broker does in the present term.
#[derive(Debug)]
pub(super) enum Duty {
    None,
    /// It is elected, and waits for its storage.
    TakingOffice(View),
    Master(Master),
    Slave(Slave),
}

impl ControlledBroker {
    pub(super) fn on_view(&mut self, view: View) {
        let Some(id) = self.membership.granted_id() else { return };
        let epoch = view.term.epoch;
        let recorded = self.cx.disk.epochs.last().map_or(0, |last| last.epoch);
        if epoch < self.lowest_epoch.max(recorded) {
            // It may have lost its lead without knowing.
            self.controllers.leader = None;
            return self.cx.note(Event::ControllerBehind { epoch });
        }
        if self.term.as_ref() == Some(&view.term) {
            if let Duty::Master(master) = &mut self.duty {
                master.on_view(&mut self.cx, view);
            }
            return;
        }

        let now = self.now();
        let is_elected = view.term.master.as_ref().is_some_and(|(master, _)| *master == id);
        // An earlier run has led in this epoch, and may have a proposal still on its way. The set is read after that.
        if is_elected
            && epoch == recorded
            && now < *self.resuming_since.get_or_insert(now) + self.cx.config.timeout
        {
            return;
        }
        self.lay_down_duty();
        self.lowest_epoch = epoch;
        self.term = Some(view.term.clone());
        if is_elected && !self.cx.config.learner {
            self.duty = Duty::TakingOffice(view);
        } else if let Term { master: Some((_, address)), .. } = view.term
            && !is_elected
        {
            self.sync.set_master(now, Some(address.clone()));
            self.duty = Duty::Slave(Slave::new(id, address, epoch, now));
        }
        self.announce_role();
    }

    /// The controller has refused this master's word. Its term is over, whatever a later poll says.
    pub(super) fn on_deposed(&mut self) {
        self.lay_down_duty();
        self.announce_role();
        self.lowest_epoch = self.lowest_epoch.saturating_add(1);
    }

    pub(super) fn lay_down_duty(&mut self) {
        match &mut self.duty {
            Duty::None | Duty::TakingOffice(_) => {}
            Duty::Master(master) => master.step_down(&mut self.cx),
            Duty::Slave(slave) => slave.close(&mut self.cx, Default::default()),
        }
        self.duty = Duty::None;
        self.sync.pause();
        self.sync.set_master(self.now(), None);
    }

    /// Does what is due for the role. Gives the wake.
    pub(super) fn do_duty(&mut self) -> Option<Time> {
        if let Duty::TakingOffice(view) = &self.duty {
            self.duty = Duty::Master(Master::take_office(&mut self.cx, self.membership.granted_id()?, view)?);
            self.announce_role();
        }
        match &mut self.duty {
            Duty::None | Duty::TakingOffice(_) => None,
            Duty::Master(master) => master.advance(&mut self.cx, &mut self.controllers),
            Duty::Slave(slave) => {
                let wake = slave.advance(&mut self.cx);
                // A master whose log is not this one's must not replace the tables either.
                if slave.is_copying() {
                    self.sync.resume(self.cx.now());
                } else {
                    self.sync.pause();
                }
                wake
            }
        }
    }

    fn announce_role(&mut self) {
        let role = self.role();
        let epoch = self.lowest_epoch;
        self.cx.note(Event::RoleChanged { role, epoch, master: self.master().cloned() });

        let now = self.now();
        let wall = self.cx.wall();
        let Some(mut id) = self.membership.granted_id() else { return };
        if role == Role::Master {
            id = BrokerId::MASTER;
            // Of two masters, a name server believes the one with the greater state version.
            let mut topics = self.topics().configs().clone();
            topics.data_version = topics.data_version.next(wall);
            topics.data_version.state_version = epoch.into();
            self.registrar.set_topics(now, topics.into());
        }
        self.registrar.set_id(now, wall, id);
        if role != Role::Fenced {
            self.has_had_role = true;
            self.registrar.set_servers(now, self.cx.hub.lookup.servers().list());
        }
    }
}
