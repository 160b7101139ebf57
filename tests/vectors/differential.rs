//! The crate and Apache's 5.5.0 jars, on the same generated input. `SEEDS=20000` makes the run longer.

use fastrand::Rng;
use serde_json::{Value, json};
use support::judge;

use crate::generate::Generator;
use crate::oracle::Oracle;
use crate::testee;

struct Comparison {
    oracle: Oracle,
    seed: u64,
    faults: Vec<String>,
}

impl Comparison {
    /// Gives Java's output. Every input is valid, so a refusal is a fault even if both refuse.
    fn run(&mut self, op: &str, input: Value) -> Option<Value> {
        let mut vector = json!({ "name": format!("seed {}", self.seed), "op": op, "in": input });
        let verdict =
            self.oracle.ask(&vector).map_err(|error| format!("Java refuses: {error}")).and_then(|out| {
                vector["out"] = out;
                judge::check(&vector, testee::answer(op, &vector["in"]))
            });
        self.faults.extend(
            verdict.err().map(|fault| format!("{op}, seed {}: {fault}\n  {}", self.seed, vector["in"])),
        );
        vector.get_mut("out").map(Value::take)
    }
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn java_and_the_crate_agree_on_generated_input() {
    let seeds = std::env::var("SEEDS").map_or(1000, |text| text.parse().expect("SEEDS is a number"));
    let mut both = Comparison { oracle: Oracle::start("5.5.0"), seed: 0, faults: Vec::new() };
    for seed in 0..seeds {
        both.seed = seed;
        let mut generator = Generator(Rng::with_seed(seed));
        if let Some(java) = both.run("frame.encode", generator.frame()) {
            both.run("frames.decode", json!({ "stream": java["frame"], "chunk": 1 + seed % 50 }));
        }
        if let Some(java) = both.run("messages.encode", generator.records()) {
            both.run("messages.decode", json!({ "data": java["data"], "checkCrc": true }));
        }
        if let Some(batch) = both.run("batch.encode", generator.batch())
            && let Some(java) = both.run("messages.encode", generator.inner_batch(&batch["data"]))
        {
            both.run("messages.unwrap", json!({ "data": java["data"] }));
        }
        both.run("header.roundtrip", generator.header());
        both.run("body.roundtrip", generator.body());
        both.run("route.queues", generator.route());
    }
    both.faults.iter().for_each(|fault| println!("{fault}"));
    assert_eq!(both.faults.len(), 0, "disagreements");
}
