//! The handles, against the cluster in memory.

#[path = "../admin_work/mod.rs"]
mod admin_work;
mod consuming;
mod crowd;
mod producing;
mod transactions;

use std::time::Duration;

use rocketmq_wire_tokio::wire::code::RequestCode;
use rocketmq_wire_tokio::wire::testing::{BrokerConfig, Fault};
use rocketmq_wire_tokio::*;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(60);
const TOPIC: &str = "orders";
const SEND: RequestCode = RequestCode::SEND_MESSAGE_V2;

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// A busy machine is no reason for a send to fail.
fn patient(cluster: &TestCluster) -> Options {
    let mut options = cluster.options();
    options.client.send.timeout = PATIENCE;
    options.client.send.try_timeout = PATIENCE;
    options.client.timeout = PATIENCE;
    options.consumer.error_delay = millis(50);
    options
}

async fn start() -> (TestCluster, Client) {
    let cluster = TestCluster::start_with(BrokerConfig::default().recall(true), &[TOPIC]).await.unwrap();
    let client = Client::start(patient(&cluster)).unwrap();
    (cluster, client)
}

/// All go to one queue.
async fn send(client: &Client, bodies: &[&str]) {
    for body in bodies {
        client
            .producer()
            .send(Outgoing::message(TOPIC, &Message::from_text(*body)).by_key("key"))
            .await
            .unwrap();
    }
}

fn group() -> Group {
    Group::new("billing").start(Start::First)
}

async fn take(consumer: &mut Consumer) -> Delivery {
    timeout(PATIENCE, consumer.next()).await.expect("nothing is delivered").expect("the stream has ended")
}

fn stored(cluster: &TestCluster, topic: &str) -> Vec<String> {
    cluster.with_broker(|broker| {
        let messages = (0..4).flat_map(|queue| broker.storage().messages(topic, queue));
        messages.map(|message| String::from_utf8(message.body.to_vec()).unwrap()).collect()
    })
}

fn committed(cluster: &TestCluster) -> i64 {
    cluster.with_broker(|broker| {
        (0..4).filter_map(|queue| broker.storage().committed("billing", TOPIC, queue)).sum()
    })
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            sleep(millis(5)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("no end of waiting for {what}"));
}

#[test]
fn the_example_sends_and_consumes_by_itself_and_names_a_dead_name_server() {
    let output = support::programs::example("hello").output().unwrap();
    assert!(output.status.success() && output.stdout.ends_with(b"consumed Hello, RocketMQ\n"), "{output:?}");

    let dead = format!("127.0.0.1:{}", support::ports::free_port());
    let output = support::programs::example("hello").args(["--namesrv", &dead]).output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(&dead),
        "{output:?}"
    );
}

#[tokio::test]
async fn admin_work_is_done_with_and_without_a_namespace() {
    for namespace in ["", "tenant"] {
        let cluster = TestCluster::start(&[]).await.unwrap();
        let mut options = patient(&cluster);
        options.client = options.client.namespace(namespace);
        admin_work::run(&Client::start(options).unwrap()).await;
    }
}
