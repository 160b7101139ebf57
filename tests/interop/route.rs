//! The `route` example, against real name servers with a real broker behind them.

use std::process::Output;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::apache::{Broker, NameServer, create_topic, release};
use support::programs::example;
use support::wait::wait_until;

/// `route` shuffles its two servers, so it starts with the bad one in all but one of 2^16 such series.
const RUNS: usize = 16;

#[test]
#[ignore = "needs Java and Maven"]
fn route_prints_the_queues_while_any_name_server_is_healthy() {
    let mut first = NameServer::start();
    let second = NameServer::start();
    let list = format!("{};{}", first.address(), second.address());
    let broker = Broker::start(&list, &[]);
    create_topic(&list, &broker, "Orders", 3, 2);
    for server in [&first, &second] {
        let knows = || route(&server.address(), &["Orders"]).0.status.success();
        wait_until("the topic to be registered", Duration::from_secs(60), knows);
    }

    let table = String::from_utf8(route(&list, &["Orders"]).0.stdout).unwrap();
    let row = Vec::from_iter(table.lines().last().unwrap().split_whitespace());
    assert_eq!(row, ["broker-a", &broker.address(), "0-1", "0-2"]);
    assert!(complaint(&list, "Missing").contains("Missing: no such topic"));
    answers_within_a_second(&list, "healthy");

    first.freeze();
    answers_within_a_second(&list, "frozen");
    assert!(complaint(&first.address(), "Orders").contains("no answer in time"));

    first.kill();
    answers_within_a_second(&list, "dead");
    assert!(complaint(&first.address(), "Orders").contains("cannot connect"));
}

fn answers_within_a_second(list: &str, state: &str) {
    let expected = json!({
        "topic": "Orders",
        "publish": [["broker-a", 0], ["broker-a", 1]],
        "subscribe": [["broker-a", 0], ["broker-a", 1], ["broker-a", 2]],
    });
    let mut times = [(); RUNS].map(|()| {
        let (output, time) = route(list, &["--json", "Orders"]);
        assert!(output.status.success(), "{state}: {output:?}");
        assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap(), expected);
        time.as_millis()
    });
    times.sort();
    println!("{}, first server {state}: {times:?} ms", release());
    assert!(times[RUNS - 1] < 1000, "too slow with the first server {state}");
}

fn complaint(list: &str, topic: &str) -> String {
    let (output, _) = route(list, &[topic]);
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

fn route(list: &str, arguments: &[&str]) -> (Output, Duration) {
    let mut command = example("route");
    let start = Instant::now();
    (command.args(["--namesrv", list]).args(arguments).output().unwrap(), start.elapsed())
}
