//! One script of requests, played against Apache's broker and against `MemoryBroker`, both on real sockets.
//!
//! Each step leaves a line with its reply's code, fields and records, less what depends on the clock, the port or
//! chance. The two transcripts must be the same, but for the steps in which an older release is known to differ.

mod pops;
mod script;
mod servers;
mod side;

use std::collections::BTreeSet;

use rocketmq_wire::testing::BrokerConfig;

use side::Side;
use support::apache::{Broker, release};

/// The steps in which 4.9.7 differs from 5.5.0, and so from ours.
const DIFFERENT_IN_4: &[&str] = &[
    // It says 1 where 5.x says 29.
    "create a topic with a bad name",
    "create a system topic",
    "send to a queue that is not there",
    "send to a bad name",
    "pull a queue that is not there",
    // It takes what 5.5.0 rejects.
    "send a batch to a retry topic",
    "send an inner batch",
    "pull as a bad group",
    "commit as an unknown group",
    "commit to an unknown topic",
    "send back as a dead letter with no topic",
    // It makes up no unique id, and adds `CLUSTER` to the messages of a batch too.
    "pull a single message",
    "pull a batch",
    // It does not know the code or the field.
    "lite pull",
    "offset in a young queue, but not zero",
    "search just before, Upper",
    // An empty queue is young, and a search finds the nearest message, never the end.
    "offset in an empty queue",
    "search after, Lower",
    // A send that becomes a dead letter still waits for its delay, and a lock makes none.
    "pull dead letters",
    "send a retry at the limit",
    "send a retry while the group has a lock",
];

/// The fields and properties that 4.9.7 lacks, or keeps where 5.5.0 does not. They are not compared for it.
const KEYS_DIFFERENT_IN_4: &[&str] = &[
    "transactionId",
    "topicSysFlag",
    "groupSysFlag",
    "forbiddenType",
    "IS_SUB_CHANGE",
    "IS_SUPPORT_HEART_BEAT_V2",
    "MSG_REGION",
    "TRACE_ON",
    "WAIT",
    "POP_CK",
];

fn is_release_4() -> bool {
    release().starts_with("4.")
}

#[test]
#[ignore = "needs Java"]
fn the_memory_broker_answers_as_apaches_does() {
    if is_release_4() {
        compare(release(), BrokerConfig::default().server_side_reset(false), DIFFERENT_IN_4, |side| {
            script::play(side);
            script::reset_the_old_way(side);
        });
    } else {
        // It is modelled on this release, so the other ones of 5.x are not asked.
        compare("5.5.0", BrokerConfig::default(), &[], |side| {
            script::play(side);
            script::reset_on_the_server(side);
            pops::play(side);
        });
    }
}

fn compare(release: &'static str, config: BrokerConfig, known: &[&str], play: impl Fn(&mut Side)) {
    let their_name_server = servers::name_server();
    let their_broker = Broker::start_release(release, &their_name_server.address, &[]);
    let mut theirs = Side::new(&their_broker.address(), &their_name_server.address);
    play(&mut theirs);

    let our_name_server = servers::name_server();
    let our_broker = servers::memory_broker(config, &our_name_server.address);
    let mut ours = Side::new(&our_broker.address, &our_name_server.address);
    play(&mut ours);

    assert_eq!(ours.transcript.len(), theirs.transcript.len());
    let mut different = BTreeSet::new();
    for ((step, our_line), (_, their_line)) in ours.transcript.iter().zip(&theirs.transcript) {
        if our_line != their_line {
            println!("{step}\n  ours:   {our_line}\n  theirs: {their_line}");
            different.insert(step.as_str());
        }
    }
    println!("{} of {} steps differ", different.len(), ours.transcript.len());
    assert_eq!(different, known.iter().copied().collect());
}
