//! This crate's `Broker`, as real name servers and mqadmin see it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rocketmq_wire::broker::{Config, registrar};
use rocketmq_wire::code::{ResponseCode, Version};
use rocketmq_wire::frame::Format;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::transport;
use serde_json::{Value, json};
use support::apache::{NameServer, admin, release};
use support::drivers::wall_clock;
use support::master::OurMaster;
use support::ports::free_port;
use support::programs::ask;
use support::wait::wait_until;

const PATIENCE: Duration = Duration::from_secs(30);

#[test]
#[ignore = "needs Java and Maven"]
fn name_servers_know_our_brokers_for_as_long_as_they_run() {
    let mut first = NameServer::start();
    let second = NameServer::start();
    let list = format!("{};{}", first.address(), second.address());
    let version = if release().starts_with("4.") { Version::V4_9_7 } else { Version::V5_0_0 };
    // No periodic round comes to make up for a registration that has failed.
    let once = || registrar::Config::default().first_interval(Duration::from_secs(3600));
    let mut topics = Vec::new();
    let mut start = |name, count, registrar| {
        let own = Vec::from_iter((0..count).map(|n| format!("{name}-{n}")));
        topics.extend(own.clone());
        let transport = transport::Config::default().format(Format::default().version(version));
        let config = Config::default().name_servers(list.parse().unwrap()).transport(transport);
        OurMaster::start(config.registrar(registrar), name, free_port(), &own)
    };
    let plain = start("plain", 100, once());
    let single = start("single", 1, once());
    let split = start("split", 100, once().max_body_len(4000));
    let packed = start("packed", 100, once().compressed(Some(version)));

    for server in [&first, &second] {
        wait_until("every topic", PATIENCE, || listed(server).is_superset(&topics.iter().cloned().collect()));
    }
    let stats = |broker: &OurMaster| broker.with(|broker, _| broker.pool().stats());
    let whole = stats(&plain);
    assert!(stats(&split).requests >= 3 * whole.requests, "100 topics take more than 8,000 bytes");
    assert!(stats(&packed).bytes_written < whole.bytes_written / 4, "it should be compressed");

    let mut added = TopicConfig::new("added");
    (added.read_queues, added.write_queues) = (3, 2);
    plain.with(|broker, now| broker.put_topic(now, wall_clock(), added));
    topics.push("added".into());
    for server in [&first, &second] {
        wait_until("the added topic", PATIENCE, || has_route(server, "added"));
    }
    assert!(
        stats(&plain).bytes_written - whole.bytes_written < whole.bytes_written / 4,
        "it should go alone"
    );

    let brokers = [("plain", plain), ("single", single), ("split", split), ("packed", packed)];
    let clusters = admin(&second.address(), &["clusterList"]);
    for (name, broker) in &brokers {
        let row = ["DefaultCluster", name, "0", &broker.address];
        assert!(clusters.lines().any(|line| line.split_whitespace().take(4).eq(row)), "{clusters}");
    }
    mqadmin_lists(&second, &topics);
    let said = admin(&second.address(), &["topicRoute", "-t", "added"]);
    let route = String::from_iter(said[said.find("{\n").expect(&said)..].split_whitespace());
    let route: Value = serde_json::from_str(&route.replace("{0:", r#"{"0":"#)).expect(&route);
    assert_eq!(route["brokerDatas"][0]["brokerAddrs"], json!({"0": brokers[0].1.address}));
    let queues = ["readQueueNums", "writeQueueNums", "perm"].map(|key| &route["queueDatas"][0][key]);
    assert_eq!(queues, [3, 2, 6]);

    first.restart();
    let restarted = Instant::now();
    let all = BTreeSet::from_iter(topics.clone());
    wait_until("the brokers to be back", PATIENCE, || listed(&first).is_superset(&all));
    let absence = restarted.elapsed();
    println!("{}: back after {absence:?}", release());
    assert!(absence < Duration::from_secs(5));
    mqadmin_lists(&first, &topics);

    for (name, broker) in brokers {
        let topic = format!("{name}-0");
        assert!(has_route(&first, &topic) && has_route(&second, &topic));
        broker.shutdown();
        // From 5.0, a name server answers first and then unregisters.
        let is_gone = || !has_route(&first, &topic) && !has_route(&second, &topic);
        wait_until("the broker to be gone", Duration::from_secs(1), is_gone);
    }
    assert!(!admin(&list, &["clusterList"]).contains("DefaultCluster"));
}

#[track_caller]
fn mqadmin_lists(server: &NameServer, topics: &[String]) {
    let said = admin(&server.address(), &["topicList"]);
    // Later releases print their logger's start-up lines too.
    let names = said.lines().filter(|line| !line.is_empty() && !line.contains(' '));
    assert_eq!(BTreeSet::from_iter(names), topics.iter().map(String::as_str).collect());
}

/// What `mqadmin topicList` asks for, without the seconds that a JVM takes to start.
fn listed(server: &NameServer) -> BTreeSet<String> {
    let reply = ask(&server.address(), 206, &[], &[]).unwrap();
    let body: Value = serde_json::from_slice(reply.body()).unwrap();
    serde_json::from_value(body["topicList"].clone()).unwrap()
}

fn has_route(server: &NameServer, topic: &str) -> bool {
    match ask(&server.address(), 105, &[("topic", topic)], &[]).unwrap().response_code() {
        Some(ResponseCode::SUCCESS) => true,
        Some(ResponseCode::TOPIC_NOT_EXIST) => false,
        other => panic!("a lookup of {topic} got {other:?}"),
    }
}
