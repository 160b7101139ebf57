//! Whole clusters in one thread, on a virtual clock, under faults drawn from a seed.
//!
//! In the world of this file, our real clients, masters, slaves and name servers talk through real bytes. `groups` and
//! `producers` are worlds of their own, on brokers in memory, and `elections` has a controller.
//! `docs/testing.md` lists the faults and the invariants. `SEED=7` replays one seed with
//! its whole trace, and `SEEDS=20000` makes the run longer.

mod apps;
#[cfg(feature = "testing")]
mod elections;
mod faults;
#[cfg(all(feature = "consumer", feature = "testing"))]
mod groups;
mod net;
#[cfg(all(feature = "consumer", feature = "testing"))]
mod producers;
mod seeds;
mod trace;
mod truth;
mod world;

use trace::Trace;
use world::World;

fn simulate(seed: u64, trace: Trace) -> u64 {
    World::new(seed, trace).run()
}

#[test]
fn the_cluster_keeps_its_invariants_under_faults_and_then_heals() {
    seeds::run_all(simulate, "the_cluster");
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
