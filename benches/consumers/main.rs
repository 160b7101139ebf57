//! The `consume` example beside Apache's Java and Go push consumers, each draining one real broker on loopback.
//!
//! It needs Linux, for `/proc`, Go, and Java, as the interop tests do.

use std::cell::Cell;
use std::env;
use std::process::Command;
use std::time::Duration;

use support::apache;
use support::bench::contest::{self, Contest, LONG, SHORT};
use support::wait::wait_until;

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    if !env::args().any(|argument| argument == "--bench") {
        return;
    }
    let contest = Contest::prepare(&["produce", "consume"], "consumers/Consume.java", "consume");
    let list = contest.name_servers();
    for (topic, queues) in [("few", 8), ("many", 1000)] {
        apache::create_topic(&list, &contest.broker, topic, queues, queues);
        let produce = |count: u32| {
            let mut command = contest.ours("produce");
            command.args(["--namesrv", &list, "--topic", topic, "--count", &count.to_string()]);
            command.output().unwrap().status.success()
        };
        wait_until("the route", Duration::from_secs(60), || produce(1));
        assert!(produce(LONG));
    }

    // Each run is a new group, which starts at the first message.
    let groups = Cell::new(0);
    let new_group = || format!("group-{}", groups.replace(groups.get() + 1));
    let ours = |topic: &str, count: u32| {
        let mut command = contest.ours("consume");
        command.args(["--namesrv", &list, "--group", &new_group(), "--topic", topic]);
        command.args(["--from", "first", "--quiet", "--count", &count.to_string()]);
        command
    };
    let peer = |mut command: Command, count: u32| {
        command.args([&list, &new_group(), "few", &count.to_string()]);
        command
    };
    let last_line = |count| format!("consumed {count}\n");
    // This warms the broker.
    contest::measure(ours("few", LONG), &last_line(LONG));
    contest::measure(ours("many", SHORT), &last_line(SHORT));

    contest::print_head("Consumer");
    contest::print_row("rocketmq-wire", |count| ours("few", count), last_line);
    contest::print_row("rocketmq-wire, 1,000 queues", |count| ours("many", count), last_line);
    contest::print_row("Java", |count| peer(contest.java(), count), last_line);
    contest::print_row("Go", |count| peer(contest.go(), count), last_line);
}
