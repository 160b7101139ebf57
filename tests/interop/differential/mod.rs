//! The same seeded requests to our name server and to Apache's 5.5.0, whose answers must agree.
//!
//! `docs/differences.md` lists the exceptions. Where one of Java's faults damages its state, the test repairs that
//! and goes on comparing.

mod answer;
mod pair;
mod requests;
mod script;
mod side;

use std::collections::BTreeSet;

use pair::{Fault, Pair};
use requests::{GROUPS, Registration, request};
use script::Script;
use side::Side;
use support::apache::NameServer;
use support::programs::OurNameServer;

const SEEDS: u64 = 4;
const STEPS: usize = 200;

#[test]
#[ignore = "needs Java and Maven"]
fn answers_agree_with_default_settings() {
    compare(0, &[], &[]);
}

#[test]
#[ignore = "needs Java and Maven"]
fn answers_agree_with_ordered_topics_and_acting_masters() {
    let settings = [("orderMessageEnable", "true"), ("supportActingMaster", "true")];
    compare(SEEDS, &["--ordered-topics", "--acting-masters"], &settings);
}

fn compare(first_seed: u64, options: &[&str], settings: &[(&str, &str)]) {
    let ours = OurNameServer::start(options);
    let java = NameServer::start_release("5.5.0", settings);
    let mut pair = Pair::new(Side::new(&ours.address), Side::new(&java.address()));
    for seed in first_seed..first_seed + SEEDS {
        for (n, step) in Script::new(seed).take(STEPS).enumerate() {
            println!("seed {seed}, step {n}: {step:?}");
            pair.take(&step);
        }
        GROUPS.into_iter().for_each(|group| pair.clear(group));
    }
    assert_eq!(pair.faults, BTreeSet::from(Fault::ALL), "an exception was never needed");
    differ_on_purpose(&mut pair.ours, &mut pair.java);
}

/// The differences that the scripts leave out.
fn differ_on_purpose(ours: &mut Side, java: &mut Side) {
    let mut codes = |request| (ours.ask(&request).code, java.ask(&request).code);
    for config_code in [318, 319] {
        assert_eq!(codes(request(config_code, &[])), (3, 0));
    }
    // Without their required fields.
    assert_eq!(codes(request(101, &[])), (1, 22));
    assert_eq!(codes(request(224, &[])), (1, 0));

    let broker = Registration::new("a", "127.0.0.1:1", 0);
    let compressed = Registration { compressed: true, ..broker.clone() }.to_frame();
    let mut unflagged = compressed.envelope::<()>();
    unflagged.extra.retain(|(key, _)| key != "compressed");
    let unflagged = unflagged.field("compressed", "false").to_frame(&(), compressed.body()).unwrap();
    assert_eq!(codes(unflagged), (0, 1));

    assert_eq!(codes(broker.to_frame()), (0, 0));
    assert_eq!(codes(Registration { group: "b", ..broker }.to_frame()), (0, 0));
    assert_eq!((ours.members("a").len(), java.members("a").len()), (0, 1), "after a change of name");
}
