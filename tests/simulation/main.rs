//! A whole cluster in one thread, on a virtual clock, under faults drawn from a seed.
//!
//! Our real clients, masters, slaves and name servers talk through real bytes. `docs/testing.md` lists the faults
//! and the invariants. `SEED=7` replays one seed with its whole trace, and `SEEDS=20000` makes the run longer.

mod apps;
mod faults;
mod net;
mod trace;
mod truth;
mod world;

use std::panic::catch_unwind;
use std::thread;

use trace::Trace;
use world::World;

/// Gives a digest of all that happened.
fn simulate(seed: u64, trace: Trace) -> u64 {
    World::new(seed, trace).run()
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn the_cluster_keeps_its_invariants_under_faults_and_then_heals() {
    if let Some(seed) = variable("SEED") {
        simulate(seed, Trace::printing(usize::MAX));
        return;
    }
    let seeds = variable("SEEDS").unwrap_or(200);
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let first_failure = |first| {
        (first..seeds)
            .step_by(threads)
            .find(|&seed| catch_unwind(|| simulate(seed, Trace::silent())).is_err())
    };
    let failures = thread::scope(|scope| {
        let workers =
            Vec::from_iter((0..threads as u64).map(|first| scope.spawn(move || first_failure(first))));
        Vec::from_iter(workers.into_iter().filter_map(|worker| worker.join().unwrap()))
    });
    if let Some(&seed) = failures.iter().min() {
        println!("each worker's first seed to fail: {failures:?}");
        let cause =
            catch_unwind(|| simulate(seed, Trace::printing(80))).expect_err("the failure does not repeat");
        let cause =
            cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        panic!(
            "the seed {seed} fails: {}\nreplay it with SEED={seed} cargo test --test simulation",
            cause.unwrap_or_default()
        );
    }
}

#[test]
fn the_same_seed_gives_the_same_trace() {
    let digests = [1, 1, 2].map(|seed| simulate(seed, Trace::printing(0)));
    assert_eq!(digests[0], digests[1]);
    assert_ne!(digests[0], digests[2]);
}

/// To show that a change leaves behaviour alone, compare this output before and after it.
#[test]
#[ignore = "it checks only the invariants, as the first test does, and prints"]
fn print_the_digest_of_each_seed() {
    for seed in 0..variable("SEEDS").unwrap_or(200) {
        println!("digest {seed} {:016x}", simulate(seed, Trace::printing(0)));
    }
}
