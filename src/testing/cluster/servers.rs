//! The cluster's own machines.
//!
//! | A broker is | Its machine | Its connections |
//! |---|---|---|
//! | `Running` | runs | work |
//! | `Frozen` | does not run | stay open, and new ones are made, but nothing is read |
//! | `Stopped` | does not run, and has only its storage left | are closed, and new ones are refused |

use core::convert::Infallible;

use super::driver::{Driver, Process};
use super::network::{Network, Port};
use crate::address::Address;
use crate::broker;
use crate::machine::{Accepting, ConnId, Time};
use crate::namesrv::{self, NameServer};
use crate::testing::MemoryBroker;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Running,
    Frozen,
    Stopped,
}

#[derive(Debug)]
pub(super) struct BrokerHost {
    pub broker: MemoryBroker,
    pub driver: Driver,
    pub state: State,
}

impl BrokerHost {
    pub fn stop(&mut self, network: &mut Network) {
        self.driver.close_all(network);
        self.broker.restart(network.now());
        self.state = State::Stopped;
    }

    pub fn resume(&mut self, network: &mut Network) {
        if self.state == State::Stopped {
            network.set_up(self.driver.host, true);
            // The connects that it began when it was stopped may have timed out.
            self.broker.restart(network.now());
        }
        self.state = State::Running;
    }
}

impl Process for MemoryBroker {
    type Machine = Self;

    fn machine(&mut self) -> &mut Self {
        self
    }

    fn accept(&mut self, now: Time, _: Port, peer: Address) -> Option<ConnId> {
        self.handle_accepted(now, (), peer).ok()
    }

    fn on_action(&mut self, action: Infallible) {
        match action {}
    }

    fn on_event(&mut self, _: broker::Event) {}
}

impl Process for NameServer {
    type Machine = Self;

    fn machine(&mut self) -> &mut Self {
        self
    }

    fn accept(&mut self, now: Time, _: Port, peer: Address) -> Option<ConnId> {
        self.handle_accepted(now, (), peer).ok()
    }

    fn on_action(&mut self, namesrv::Action::Save(_): namesrv::Action) {
        self.handle_saved(self.now(), Ok(()));
    }

    fn on_event(&mut self, _: namesrv::Event) {}
}
