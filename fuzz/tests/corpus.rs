//! Replays the seed corpora, on stable Rust and without libFuzzer.

use std::fs;
use std::path::Path;

use rocketmq_wire_fuzz::TARGETS;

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
