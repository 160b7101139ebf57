//! The stream, and its deliveries.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;

use super::*;

#[tokio::test]
async fn a_delivery_that_is_dropped_or_whose_task_panics_comes_again_before_the_next() {
    let (cluster, client) = start().await;
    send(&client, &["first", "second"]).await;
    let mut consumer =
        client.consumer(group().ordered().retry_delay(millis(10)), TOPIC, Filter::ALL).unwrap();
    drop(take(&mut consumer).await);
    let again = take(&mut consumer).await;
    tokio::spawn(async move { panic!("the handler fails on {:?}", again.body()) }).await.unwrap_err();
    let again = take(&mut consumer).await;
    assert_eq!((again.body(), again.attempt(), committed(&cluster)), (&b"first"[..], 3, 0));
    again.ack();
    assert_eq!(take(&mut consumer).await.body(), b"second");
    client.shutdown().await;
    assert_eq!(committed(&cluster), 1);
}

#[tokio::test]
async fn in_a_concurrent_group_a_dropped_delivery_goes_back_to_the_broker_and_a_dead_letter_to_its_topic() {
    let (cluster, client) = start().await;
    send(&client, &["dropped", "dead"]).await;
    let mut consumer = client.consumer(group(), TOPIC, Filter::ALL).unwrap();
    drop(take(&mut consumer).await);
    take(&mut consumer).await.dead_letter();
    consumer.leave().await;
    assert_eq!(cluster.with_broker(|broker| broker.storage().delayed()), 1);
    assert_eq!((stored(&cluster, "%DLQ%billing"), committed(&cluster)), (vec!["dead".to_owned()], 2));
}

#[tokio::test]
async fn dropping_the_last_handle_waits_for_what_is_in_hand_and_commits_it() {
    let (cluster, client) = start().await;
    send(&client, &["taken", "fetched"]).await;
    let mut consumer = client.consumer(group(), TOPIC, Filter::ALL).unwrap();
    let delivery = take(&mut consumer).await;
    drop((client, consumer));
    sleep(millis(100)).await;
    delivery.ack();
    until("the member to go", || cluster.with_broker(|broker| broker.members("billing").is_empty())).await;
    assert_eq!(committed(&cluster), 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn clones_share_the_stream_and_cancelled_waits_lose_nothing() {
    let (_cluster, client) = start().await;
    let consumer = client.consumer(group().max_in_hand(3), TOPIC, Filter::ALL).unwrap();
    let seen = Arc::new(Mutex::new(Vec::new()));
    for is_impatient in [true, true, false, false] {
        let mut consumer = consumer.clone();
        let seen = seen.clone();
        tokio::spawn(async move {
            loop {
                let wait = if is_impatient { Duration::ZERO } else { PATIENCE };
                if let Ok(Some(delivery)) = timeout(wait, consumer.next()).await {
                    seen.lock().unwrap().push(delivery.body().to_vec());
                    delivery.ack();
                }
            }
        });
    }
    let producer = client.producer();
    for n in 0..2000 {
        producer.enqueue(Outgoing::message(TOPIC, &Message::from_text(n.to_string()))).await.unwrap();
    }
    until("all messages", || client.stats().consumer.acknowledged >= 2000).await;
    let seen = seen.lock().unwrap();
    assert_eq!((seen.len(), BTreeSet::from_iter(&*seen).len()), (2000, 2000));
}

#[tokio::test]
async fn the_stream_outlasts_a_slow_broker_and_a_restarted_one() {
    let (cluster, client) = start().await;
    let mut consumer = client.consumer(group(), TOPIC, Filter::ALL).unwrap();
    cluster.with_broker(|broker| broker.inject(Fault::delay(millis(100))));
    send(&client, &["slow"]).await;
    take(&mut consumer).await.ack();
    until("the commit", || committed(&cluster) == 1).await;

    cluster.restart_broker();
    client.producer().send(Outgoing::message(TOPIC, &Message::from_text("restarted"))).await.unwrap();
    assert_eq!(take(&mut consumer).await.body(), b"restarted");
}

#[tokio::test]
async fn a_group_that_is_left_ends_its_stream_and_can_be_joined_again() {
    let (_cluster, client) = start().await;
    send(&client, &["one", "two"]).await;
    let mut old = client.consumer(group(), TOPIC, Filter::ALL).unwrap();
    assert!(client.consumer(group(), TOPIC, Filter::ALL).is_err());
    take(&mut old).await.ack();
    old.leave().await;

    let mut new = client.consumer(group(), TOPIC, Filter::ALL).unwrap();
    assert_eq!(old.count().await, 0);
    assert_eq!(take(&mut new).await.body(), b"two");
}

#[tokio::test]
async fn joined_names_a_topic_that_does_not_exist() {
    let (_cluster, client) = start().await;
    send(&client, &["so that a broker has the heartbeat"]).await;
    client.consumer(group(), "no name", Filter::ALL).unwrap_err();
    let error = client.consumer(group(), "misspelt", Filter::ALL).unwrap().joined().await.unwrap_err();
    assert!(error.to_string().contains("misspelt"), "{error}");
}

#[tokio::test]
async fn a_broadcast_groups_offsets_are_saved_before_the_shutdown_ends() {
    let cluster = TestCluster::start(&[TOPIC]).await.unwrap();
    let saved = Arc::new(Mutex::new(0));
    let sum = saved.clone();
    let options = patient(&cluster).save_offsets(move |_, offsets| {
        *sum.lock().unwrap() = offsets.values().sum();
        Ok(())
    });
    let client = Client::start(options).unwrap();
    send(&client, &["one"]).await;
    let mut consumer = client.consumer(group().broadcast(BTreeMap::new()), TOPIC, Filter::ALL).unwrap();
    take(&mut consumer).await.ack();
    client.shutdown().await;
    assert_eq!(*saved.lock().unwrap(), 1);
}

#[tokio::test]
async fn a_new_group_misses_nothing_that_is_sent_after_it_has_joined() {
    let (_cluster, client) = start().await;
    send(&client, &["before"]).await;
    let mut consumer = client.consumer(group().start(Start::StrictlyLast), TOPIC, Filter::ALL).unwrap();
    consumer.joined().await.unwrap();
    send(&client, &["after"]).await;
    assert_eq!(take(&mut consumer).await.body(), b"after");
}
