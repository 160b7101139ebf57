//! Consumer groups on a [`Cluster`](rocketmq_wire::testing::Cluster) of brokers in memory.

mod faults;
mod job;
mod ledger;
mod locks;
mod member;
mod plan;
mod scene;
mod watched;
mod world;

use fastrand::Rng;
use plan::Plan;
use world::World;

use crate::seeds;
use crate::trace::Trace;

fn simulate(seed: u64, trace: Trace) -> u64 {
    let mut random = Rng::with_seed(seed);
    let plan = Plan::draw(&mut random);
    World::new(&plan, random, trace).run()
}

#[test]
fn every_message_is_settled_and_no_offset_passes_an_unfinished_one() {
    seeds::run_all(simulate, "groups");
}

#[test]
fn the_same_seed_gives_the_same_trace() {
    seeds::check_repeatable(simulate);
}

#[test]
#[ignore = "it checks only the invariants, as the first test does, and prints"]
fn print_the_digest_of_each_seed() {
    seeds::print_digests(simulate);
}
