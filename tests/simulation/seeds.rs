//! Running a world for many seeds, or for the one in `SEED`.

use std::panic::catch_unwind;
use std::thread;

use crate::trace::Trace;

/// Runs one seed, and gives a digest of all that happened.
pub type Simulate = fn(u64, Trace) -> u64;

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn count() -> u64 {
    variable("SEEDS").unwrap_or(200)
}

/// `filter` picks the calling test on cargo's command line.
pub fn run_all(simulate: Simulate, filter: &str) {
    if let Some(seed) = variable("SEED") {
        simulate(seed, Trace::printing(usize::MAX));
        return;
    }
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let first_failure = |first| {
        (first..count())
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
            "the seed {seed} fails: {}\nreplay it with SEED={seed} cargo test --all-features --test simulation {filter}",
            cause.unwrap_or_default()
        );
    }
}

pub fn check_repeatable(simulate: Simulate) {
    let digests = [1, 1, 2].map(|seed| simulate(seed, Trace::printing(0)));
    assert_eq!(digests[0], digests[1]);
    assert_ne!(digests[0], digests[2]);
}

/// To show that a change leaves behaviour alone, compare this output before and after it.
pub fn print_digests(simulate: Simulate) {
    for seed in 0..count() {
        println!("digest {seed} {:016x}", simulate(seed, Trace::printing(0)));
    }
}
