//! The handles against Apache's servers, and Apache's clients against the cluster in memory. See `docs/testing.md`.
#![cfg(all(unix, feature = "tls", feature = "acl"))]

#[path = "../admin_work/mod.rs"]
mod admin_work;
#[path = "../certificates/mod.rs"]
mod certificates;

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use certificates::Authority;
use rocketmq_wire_tokio::tls::ClientTls;
use rocketmq_wire_tokio::*;
use support::apache::{self, ACCESS_KEY, Broker, NameServer, SECRET_KEY};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(90);
const ENFORCING: [(&str, &str); 2] = [("tls.server.mode", "enforcing"), ("tls.enable", "true")];

fn patient(name_servers: &str) -> Options {
    let mut options = Options::new(name_servers).unwrap();
    options.client.send.timeout = Duration::from_secs(15);
    options.client.timeout = Duration::from_secs(15);
    options.client.transport.connect_timeout = Duration::from_secs(15);
    options
}

async fn await_broker(client: &Client) {
    let wait = async {
        while !client.admin().clusters().await.is_ok_and(|it| !it.brokers.is_empty()) {
            sleep(Duration::from_millis(200)).await;
        }
    };
    timeout(PATIENCE, wait).await.expect("the broker has not registered");
}

async fn round_trip(client: &Client, topic: &str) {
    await_broker(client).await;
    client.admin().create_topic(topic, 4).await.unwrap();
    let mut left = BTreeSet::from_iter((0..50).map(apache::java_body));
    for body in &left {
        client.producer().send(Outgoing::message(topic, &Message::new(body))).await.unwrap();
    }
    let mut consumer =
        client.consumer(Group::new("billing").start(Start::First), topic, Filter::ALL).unwrap();
    consumer.joined().await.unwrap();
    while !left.is_empty() {
        let delivery = timeout(PATIENCE, consumer.next()).await.unwrap().unwrap();
        assert!(left.remove(delivery.body()));
        delivery.ack();
    }
    consumer.leave().await;
    assert_eq!(client.admin().lag_in("billing", topic).await.unwrap().total(), 0);
}

/// Both a send and a consumer must fail with one of these words.
async fn assert_refused(options: Options, words: &[&str]) {
    let client = Client::start(options).unwrap();
    let sent = client.producer().send(Outgoing::message("orders", &Message::from_text("no"))).await.map(drop);
    let joined = client.consumer(Group::new("strangers"), "orders", Filter::ALL).unwrap().joined().await;
    for result in [sent, joined] {
        let said = result.unwrap_err().to_string();
        println!("{said}");
        assert!(words.iter().any(|word| said.contains(word)), "{said}");
    }
}

#[tokio::test]
#[ignore = "needs Java and Maven"]
async fn with_tls_enforced_and_acl_on_only_the_right_certificates_and_secret_work_also_after_a_restart() {
    let authority = Authority::new("ours");
    let server = authority.issue("127.0.0.1");
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, pem: &str| {
        let path = folder.path().join(name);
        fs::write(&path, pem).unwrap();
        path.display().to_string()
    };
    let own = [
        ("tls.test.mode.enable", "false"),
        ("tls.server.certPath", &save("server.pem", &server.certificate)),
        ("tls.server.keyPath", &save("server.key", &server.key)),
    ];
    let mutual = [
        ("tls.server.need.client.auth", "require"),
        ("tls.server.authClient", "true"),
        ("tls.server.trustCertPath", &save("root.pem", &authority.root())),
    ];
    let name_server = NameServer::start_with(&[&ENFORCING[..], &own].concat());
    let list = name_server.address();
    let mut broker = Broker::start_with_acl(&list, &[&ENFORCING[..], &own, &mutual].concat());

    let me = authority.issue("client");
    let trusting = |authority: &Authority| ClientTls::roots(authority.root()).unwrap();
    let tls = trusting(&authority).identity(me.certificate, me.key).unwrap();
    let signed = patient(&list).credentials(ACCESS_KEY, SECRET_KEY);
    let client = Client::start(signed.clone().tls(tls.clone())).unwrap();
    round_trip(&client, "orders").await;

    assert_refused(signed.clone().tls(trusting(&Authority::new("theirs"))), &["invalid peer certificate"])
        .await;
    assert_refused(signed.clone().tls(trusting(&authority)), &["Certificate"]).await;
    assert_refused(patient(&list).credentials(ACCESS_KEY, "wrong").tls(tls), &["heck signature failed"])
        .await;
    assert_refused(signed, &["closed by the peer", "reset"]).await;

    broker.restart();
    round_trip(&client, "later").await;
    client.shutdown().await;
}

#[tokio::test]
#[ignore = "needs Java and Maven"]
async fn apaches_own_certificate_needs_the_switch() {
    let name_server = NameServer::start_with(&ENFORCING);
    let options = patient(&name_server.address());
    let _broker = Broker::start(&name_server.address(), &ENFORCING);
    let client = Client::start(options.clone().tls(ClientTls::dangerously_trust_any_certificate())).unwrap();
    round_trip(&client, "orders").await;
    assert_refused(options.tls(ClientTls::system_roots().unwrap()), &["invalid peer certificate"]).await;
}

#[tokio::test]
#[ignore = "needs Java and Maven"]
async fn admin_work_and_the_example_hold_on_apaches_broker() {
    let name_server = NameServer::start();
    let _broker = Broker::start(&name_server.address(), &[]);
    let client = Client::start(patient(&name_server.address())).unwrap();
    await_broker(&client).await;
    admin_work::run(&client).await;

    let output =
        support::programs::example("hello").args(["--namesrv", &name_server.address()]).output().unwrap();
    assert!(output.status.success() && output.stdout.ends_with(b"consumed Hello, RocketMQ\n"), "{output:?}");
}

#[tokio::test]
#[ignore = "needs Java and Maven"]
async fn javas_clients_use_the_cluster_in_memory() {
    let cluster = TestCluster::start(&["orders"]).await.unwrap();
    let list = cluster.name_servers();
    let in_java = spawn_blocking(move || {
        apache::java_produce(&list, "orders", 20);
        apache::java_consume(&list, "orders", 20)
    });
    let bodies = BTreeSet::from_iter(in_java.await.unwrap().into_iter().map(|it| it.body));
    assert_eq!(bodies, BTreeSet::from_iter((0..20).map(apache::java_body)));
}
