//! The `produce` example beside Apache's Java and Go producers, against one real broker on loopback.
//!
//! It needs Linux, for `/proc`, Go, and Java, as the interop tests do.

use std::env;
use std::process::Command;
use std::time::Duration;

use support::apache;
use support::bench::contest::{self, Contest, SHORT};
use support::wait::wait_until;

const TOPIC: &str = "orders";

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    let contest = Contest::prepare(&["produce"], "producers/Produce.java", "produce");
    let list = contest.name_servers();
    apache::create_topic(&list, &contest.broker, TOPIC, 8, 8);

    let ours = |count: u32| {
        let mut command = contest.ours("produce");
        command.args(["--namesrv", &list, "--topic", TOPIC, "--count", &count.to_string()]);
        command
    };
    let peer = |mut command: Command, count: u32| {
        command.args([&list, TOPIC, &count.to_string()]);
        command
    };
    let last_line = |count| format!("sent {count} failed 0\n");
    wait_until("the route", Duration::from_secs(60), || ours(1).output().unwrap().status.success());
    // This warms the broker.
    contest::measure(ours(SHORT), &last_line(SHORT));

    contest::print_head("Producer");
    contest::print_row("rocketmq-wire", ours, last_line);
    contest::print_row("Java", |count| peer(contest.java(), count), last_line);
    contest::print_row("Go", |count| peer(contest.go(), count), last_line);

    // Go's client has no automatic batches.
    let with = |mut command: Command, arguments: &[&str]| {
        command.args(arguments);
        command
    };
    println!();
    contest::print_head("Producer with batches");
    contest::print_row_of("rocketmq-wire", 3, |count| with(ours(count), &["--linger", "0.01"]), last_line);
    contest::print_row_of("Java", 3, |count| with(peer(contest.java(), count), &["batches"]), last_line);
}
