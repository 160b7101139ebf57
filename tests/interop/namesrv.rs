//! Apache's brokers, clients and `mqadmin`, with no name server but the `namesrv` example.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use rocketmq_wire::frame::Format;
use rocketmq_wire::json;
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader, TopicRouteData};
use rocketmq_wire::protocol::{BrokerId, Call, Perm};
use serde_json::{Value, json};
use support::apache::{Broker, Connection, admin, java_body, java_consume, java_produce};
use support::programs::OurNameServer;
use support::wait::wait_until;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);
const CLUSTER: &str = "DefaultCluster";
const COUNT: usize = 12;

#[test]
#[ignore = "needs Java and Maven"]
fn a_java_cluster_needs_no_other_name_server() {
    let dir = TempDir::new().unwrap();
    let kv_file = dir.path().join("kvConfig.json");
    let name_server = OurNameServer::start(&["--kv", kv_file.to_str().unwrap()]);
    let list = &name_server.address;

    // A broker has a topic with the name of its cluster.
    let members = || route(list, CLUSTER).map_or(0, |route| route.brokers[0].addresses.len());
    let master = Broker::start(list, &[]);
    wait_until("the master to register", PATIENCE, || members() == 1);
    let mut slave = Broker::start(list, &[("brokerId", "1"), ("brokerRole", "SLAVE")]);
    wait_until("the slave to register", PATIENCE, || members() == 2);

    lists_the_cluster(list, &master, &slave);
    creates_a_topic(list, &master, &slave);
    carries_messages(list, &slave);

    admin(list, &["updateKvConfig", "-s", "space", "-k", "key", "-v", "value"]);
    let saved: Value = serde_json::from_slice(&fs::read(kv_file).unwrap()).unwrap();
    assert_eq!(saved, json!({"configTable": {"space": {"key": "value"}}}));

    admin(list, &["wipeWritePerm", "-b", "broker-a"]);
    assert_eq!(route(list, "Orders").unwrap().queues[0].perm, Perm::READ);

    admin(list, &["deleteTopic", "-c", CLUSTER, "-t", "Orders"]);
    assert_eq!(route(list, "Orders"), None);

    slave.kill();
    wait_until("the slave to be forgotten", PATIENCE, || members() == 1);
}

fn lists_the_cluster(list: &str, master: &Broker, slave: &Broker) {
    let table = admin(list, &["clusterList"]);
    let rows = table.lines().filter(|line| line.starts_with(CLUSTER));
    let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.split_whitespace().take(4))));
    let master = master.address();
    let slave = slave.address();
    assert_eq!(rows, [[CLUSTER, "broker-a", "0", &master], [CLUSTER, "broker-a", "1", &slave]], "{table}");
}

fn creates_a_topic(list: &str, master: &Broker, slave: &Broker) {
    // Given a cluster, mqadmin has to ask the name server for its masters.
    admin(list, &["updateTopic", "-c", CLUSTER, "-t", "Orders", "-r", "3", "-w", "2"]);
    wait_until("the topic to be registered", PATIENCE, || route(list, "Orders").is_some());

    let said = admin(list, &["topicRoute", "-t", "Orders"]);
    let shown: TopicRouteData =
        json::from_slice(&said.as_bytes()[said.find('{').expect(&said)..]).expect(&said);
    let addresses = [(BrokerId(0), master.address().into()), (BrokerId(1), slave.address().into())];
    assert_eq!(shown.brokers[0].addresses, BTreeMap::from(addresses));
    let queues = &shown.queues[0];
    assert_eq!((queues.read_queues, queues.write_queues, queues.perm), (3, 2, Perm::READ_WRITE));
}

fn carries_messages(list: &str, slave: &Broker) {
    java_produce(list, "Orders", COUNT);
    let bodies = java_consume(list, "Orders", COUNT).into_iter().map(|message| message.body);
    assert_eq!(BTreeSet::from_iter(bodies), BTreeSet::from_iter((0..COUNT).map(java_body)));

    // Only the reply to its registration has told the slave where its master is.
    let log = slave.dir().join("store/commitlog/00000000000000000000");
    let last = java_body(COUNT - 1);
    wait_until("the slave to copy the last message", PATIENCE, || {
        fs::read(&log).is_ok_and(|log| log.windows(last.len()).any(|bytes| bytes == last))
    });
}

fn route(name_server: &str, topic: &str) -> Option<TopicRouteData> {
    let request = Call::<GetRoute>::new(&GetRouteHeader::new(topic)).to_frame(&Format::default()).unwrap();
    let reply = Connection::to_address(name_server).ask(&request);
    match reply.code() {
        0 => Some(json::from_slice(reply.body()).unwrap()),
        17 => None,
        _ => panic!("unexpected {reply:?}"),
    }
}
