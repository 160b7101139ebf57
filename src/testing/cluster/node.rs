//! A caller's machine on the network, and running several of different types together.
//!
//! A node keeps what its machine says until the caller takes it. One that is left out of a run is frozen for that long.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};
use core::{fmt, iter};

use super::driver::{Driver, Process};
use super::network::{HostId, Network, Port};
use crate::address::Address;
use crate::machine::{ConnId, Machine, Networked, Time, earliest};

/// A machine of yours in a [`Cluster`](super::Cluster). It derefs to the machine, so give it commands as usual, but
/// leave the polling to the cluster. Use it only with the cluster that has made it.
pub struct Node<M: Machine> {
    pub(super) driver: Driver,
    process: Attached<M>,
}

/// Offers a machine a connection.
pub(super) type Accept<M> = fn(&mut M, Time, Port, Address) -> Option<ConnId>;

struct Attached<M: Machine> {
    machine: M,
    accept: Accept<M>,
    actions: VecDeque<M::Action>,
    events: VecDeque<M::Event>,
}

impl<M: Machine> Node<M> {
    pub(super) fn new(host: HostId, machine: M, accept: Accept<M>) -> Self {
        let process = Attached { machine, accept, actions: VecDeque::new(), events: VecDeque::new() };
        Self { driver: Driver::new(host), process }
    }

    pub(super) fn into_machine(self) -> M {
        self.process.machine
    }

    /// Takes the oldest action that the machine has asked for. Doing it is your work.
    pub fn next_action(&mut self) -> Option<M::Action> {
        self.process.actions.pop_front()
    }

    /// Takes the oldest event that the machine has reported.
    pub fn next_event(&mut self) -> Option<M::Event> {
        self.process.events.pop_front()
    }

    /// Takes events for as long as it is iterated. The rest stay.
    pub fn events(&mut self) -> impl Iterator<Item = M::Event> {
        iter::from_fn(|| self.next_event())
    }

    /// Whether there is an event to take.
    pub fn has_events(&self) -> bool {
        !self.process.events.is_empty()
    }

    fn untaken(&self) -> usize {
        self.process.actions.len() + self.process.events.len()
    }
}

impl<M: Machine> Deref for Node<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.process.machine
    }
}

impl<M: Machine> DerefMut for Node<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.process.machine
    }
}

impl<M: Machine> fmt::Debug for Node<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node")
            .field("actions", &self.process.actions.len())
            .field("events", &self.process.events.len())
            .finish_non_exhaustive()
    }
}

impl<M: Networked> Process for Attached<M> {
    type Machine = M;

    fn machine(&mut self) -> &mut M {
        &mut self.machine
    }

    fn accept(&mut self, now: Time, port: Port, peer: Address) -> Option<ConnId> {
        (self.accept)(&mut self.machine, now, port, peer)
    }

    fn on_action(&mut self, action: M::Action) {
        self.actions.push_back(action);
    }

    fn on_event(&mut self, event: M::Event) {
        self.events.push_back(event);
    }
}

/// What running each machine once has come to. No other crate can name it, or implement [`Nodes`].
#[derive(Debug)]
pub struct Round<'a> {
    pub(super) network: &'a mut Network,
    /// Whether any has had an input, or a node has had something to say.
    pub(super) has_news: bool,
    pub(super) wake: Option<Time>,
}

impl Round<'_> {
    pub(super) fn run(&mut self, driver: &mut Driver, process: &mut impl Process) {
        self.has_news |= driver.run(self.network, process);
        self.wake = earliest([self.wake, driver.wake]);
    }
}

/// The nodes that take part in a run: a [`Node`], or any nesting of tuples, arrays, slices, `Vec`s, `Option`s and
/// `&mut`s of them. `()` is none.
pub trait Nodes {
    #[doc(hidden)]
    fn run_in(&mut self, round: &mut Round<'_>);
}

impl<M: Networked> Nodes for Node<M> {
    fn run_in(&mut self, round: &mut Round<'_>) {
        let untaken = self.untaken();
        round.run(&mut self.driver, &mut self.process);
        round.has_news |= self.untaken() > untaken;
    }
}

impl<N: Nodes + ?Sized> Nodes for &mut N {
    fn run_in(&mut self, round: &mut Round<'_>) {
        (**self).run_in(round);
    }
}

macro_rules! nodes_in_collections {
    ($([$($generics:tt)*] $collection:ty),*) => {$(
        impl<N: Nodes, $($generics)*> Nodes for $collection {
            fn run_in(&mut self, round: &mut Round<'_>) {
                for nodes in self.iter_mut() {
                    nodes.run_in(round);
                }
            }
        }
    )*};
}

nodes_in_collections!([] [N], [const LEN: usize] [N; LEN], [] Vec<N>, [] Option<N>);

impl Nodes for () {
    fn run_in(&mut self, _: &mut Round<'_>) {}
}

macro_rules! nodes_in_tuples {
    ($(($($type:ident $index:tt),*)),*) => {$(
        impl<$($type: Nodes),*> Nodes for ($($type,)*) {
            fn run_in(&mut self, round: &mut Round<'_>) {
                $(self.$index.run_in(round);)*
            }
        }
    )*};
}

nodes_in_tuples!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));
