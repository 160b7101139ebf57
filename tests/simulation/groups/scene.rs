//! All of the world but its members.

use std::fmt::Arguments;

use fastrand::Rng;
use rocketmq_wire::machine::Time;
use rocketmq_wire::testing::Cluster;

use super::ledger::Ledger;
use super::plan::Plan;
use crate::trace::Trace;

pub struct Scene<'a> {
    pub plan: &'a Plan,
    pub cluster: Cluster,
    pub ledger: Ledger<'a>,
    pub random: Rng,
    pub trace: Trace,
    /// Whether applications misbehave.
    pub is_stormy: bool,
}

impl Scene<'_> {
    pub fn now(&self) -> Time {
        self.cluster.now()
    }

    pub fn note(&mut self, who: &str, what: Arguments) {
        self.trace.note(self.now().as_nanos() / 1_000_000, who, what);
    }
}
