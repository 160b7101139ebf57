//! Replays the seed corpora, on stable Rust and without libFuzzer.

use std::fs;
use std::path::Path;

use rocketmq_wire_fuzz::{TARGETS, machines};

#[test]
fn every_target_passes_its_seeds() {
    for (target, check) in TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        let seeds = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
        assert!(!seeds.is_empty(), "{target} has no seeds");
        for seed in seeds {
            println!("{}", seed.display());
            check(&fs::read(seed).unwrap());
        }
    }
}

/// A seed is only bytes, so a change to the calls could leave it doing nothing.
#[test]
fn the_seeds_of_the_consumers_reach_deliveries() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus/machines");
    for seed in ["consume", "consume-broadcast", "consume-ordered", "consume-pop"] {
        let deliveries = machines::run(&fs::read(folder.join(seed)).unwrap());
        // Each stores three sound messages.
        assert!(deliveries >= 3, "{seed} has {deliveries} deliveries");
    }
}
