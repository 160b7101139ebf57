//! Half messages, and the broker's checks.

use super::*;

async fn start_shop() -> (TestCluster, Producer) {
    let config =
        BrokerConfig::default().transaction_timeout(millis(20)).check_interval(millis(50)).max_checks(10_000);
    let cluster = TestCluster::start_with(config, &[TOPIC]).await.unwrap();
    let producer = shop(&cluster);
    (cluster, producer)
}

fn shop(cluster: &TestCluster) -> Producer {
    let mut options = patient(cluster).transactions("shop", &[TOPIC]);
    options.client.max_transactions = 2;
    Client::start(options).unwrap().producer()
}

async fn begin(producer: &Producer, body: &str) -> Transaction {
    producer.begin(Outgoing::message(TOPIC, &Message::from_text(body))).await.unwrap()
}

fn open(cluster: &TestCluster) -> usize {
    cluster.with_broker(|broker| broker.storage().open_transactions())
}

#[tokio::test]
async fn only_what_is_committed_is_delivered_and_nobody_else_decides_one_that_is_held() {
    let (cluster, producer) = start_shop().await;
    let kept = begin(&producer, "kept").await;
    begin(&producer, "undone").await.roll_back().await.unwrap();
    timeout(millis(300), producer.next_check()).await.unwrap_err();
    assert_eq!(stored(&cluster, TOPIC), [""; 0]);
    kept.commit().await.unwrap();
    assert_eq!((stored(&cluster, TOPIC), open(&cluster)), (vec!["kept".to_owned()], 0));
}

#[tokio::test]
async fn the_next_process_is_asked_about_one_that_was_dropped_until_it_answers() {
    let (cluster, first) = start_shop().await;
    drop(begin(&first, "open").await);
    first.client().shutdown().await;

    let second = shop(&cluster);
    let next_check = async || timeout(PATIENCE, second.next_check()).await.unwrap().unwrap();
    drop(next_check().await);
    let check = next_check().await;
    assert_eq!((check.group(), &*check.message().body), ("shop", &b"open"[..]));
    check.commit().await.unwrap();
    assert_eq!(stored(&cluster, TOPIC), ["open"]);
}

#[tokio::test]
async fn a_beginning_that_is_cancelled_is_rolled_back() {
    let (cluster, producer) = start_shop().await;
    cluster.with_broker(|broker| broker.inject(Fault::delay(millis(1000)).on(SEND)));
    tokio::select! {
        biased;
        () = until("the half message", || open(&cluster) == 1) => {}
        _ = begin(&producer, "given up") => panic!("the broker is not slow"),
    }
    until("the rollback", || open(&cluster) == 0).await;
    assert_eq!(stored(&cluster, TOPIC), [""; 0]);
}

#[tokio::test]
async fn one_that_is_held_is_not_checked_even_when_the_machine_has_forgotten_it() {
    let (_cluster, producer) = start_shop().await;
    let _held = [begin(&producer, "a").await, begin(&producer, "b").await, begin(&producer, "c").await];
    timeout(millis(300), producer.next_check()).await.unwrap_err();
}
