//! `route`, `produce` and `pull`, one after the other, against a real cluster and through Apache's proxy.

use std::time::Duration;

use rocketmq_wire::frame::Format;
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use serde_json::{Value, json};
use support::apache::{Broker, Connection, NameServer, Proxy, release};
use support::programs::example;
use support::wait::wait_until;

const COUNT: usize = 100;

#[test]
#[ignore = "needs Java and Maven"]
fn pull_reads_what_produce_has_sent() {
    let (name_server, broker) = cluster(release());
    route_produce_and_pull(&name_server.address(), &broker.address());
}

/// Always 5.5.0, whichever release is under test, since 4.9.7 and 5.0.0 have no proxy for this protocol.
#[test]
#[ignore = "needs Java and Maven"]
fn pull_reads_what_produce_has_sent_through_the_proxy_of_5_5_0() {
    let (name_server, _broker) = cluster("5.5.0");
    let proxy = Proxy::start_release("5.5.0", &name_server.address());
    route_produce_and_pull(&proxy.address(), &proxy.address());
}

/// Its topic `Orders` has two queues.
fn cluster(release: &'static str) -> (NameServer, Broker) {
    let name_server = NameServer::start_release(release, &[]);
    let list = name_server.address();
    let broker = Broker::start_release(release, &list, &[]);
    // Quicker than `mqadmin`, which is another JVM.
    let mut topic = PutTopicHeader::new("Orders");
    topic.read_queues = 2;
    topic.write_queues = 2;
    let request = Call::<PutTopic>::new(&topic).to_frame(&Format::default()).unwrap();
    assert_eq!(Connection::to(&broker).ask(&request).code(), 0);
    wait_until("the topic to be registered", Duration::from_secs(60), || {
        example("route").args(["--namesrv", &list, "Orders"]).output().unwrap().status.success()
    });
    (name_server, broker)
}

fn route_produce_and_pull(list: &str, master: &str) {
    let queues = json!([["broker-a", 0], ["broker-a", 1]]);
    let route: Value = serde_json::from_str(&run("route", list, &["--json", "Orders"])).unwrap();
    assert_eq!(route, json!({"topic": "Orders", "publish": queues, "subscribe": queues}));
    let table = run("route", list, &["Orders"]);
    assert!(table.contains(&format!("broker-a  {master} ")), "{table}");

    // A cold broker on a busy machine refuses a crowd. The larger body is compressed.
    let mut expected = Vec::new();
    for size in [100, 5000] {
        let options = format!("--topic Orders --count {COUNT} --size {size} --in-flight 4");
        let sent = run("produce", list, &Vec::from_iter(options.split(' ')));
        assert_eq!(sent, format!("sent {COUNT} failed 0\n"));
        expected.extend((0..COUNT).map(|number| format!("{number:.<60}… ({size} bytes)")));
    }

    // A message can be pulled only a moment after it is stored.
    let mut pulled = String::new();
    wait_until("all messages to be pulled", Duration::from_secs(20), || {
        pulled = run("pull", list, &["--topic", "Orders"]);
        pulled.lines().count() > expected.len()
    });
    let (lines, last) = pulled.trim_end().rsplit_once('\n').unwrap();
    assert_eq!(last, format!("received {}", expected.len()));
    let mut bodies = Vec::new();
    for (index, line) in lines.lines().enumerate() {
        // The queues take turns, so each has half.
        let place = format!("broker-a\t{}\t{}\t-\t", index / COUNT, index % COUNT);
        bodies.push(line.strip_prefix(&place).unwrap_or_else(|| panic!("{line:?} is not at {place:?}")));
    }
    bodies.sort();
    expected.sort();
    assert_eq!(bodies, expected);
}

/// The standard output of a run that has succeeded.
#[track_caller]
fn run(name: &str, list: &str, arguments: &[&str]) -> String {
    let output = example(name).args(["--namesrv", list]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
