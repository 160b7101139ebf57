//! One round of admin work, for any cluster with one broker.

use std::time::Duration;

use rocketmq_wire_tokio::wire::admin::AdminError;
use rocketmq_wire_tokio::wire::protocol::groups::GroupConfig;
use rocketmq_wire_tokio::*;
use tokio::time::{sleep, timeout};

/// Brokers index messages, and apply commits, a moment late.
async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !holds().await {
            sleep(Duration::from_millis(50)).await;
        }
    };
    timeout(Duration::from_secs(60), wait).await.unwrap_or_else(|_| panic!("no end of waiting for {what}"));
}

pub async fn run(client: &Client) {
    let admin = client.admin();
    assert_eq!(Vec::from_iter(admin.clusters().await.unwrap().clusters.into_keys()), ["DefaultCluster"]);
    admin.create_topic("ledger", 2).await.unwrap();
    admin.create_group(GroupConfig::new("auditors")).await.unwrap();
    assert!(admin.topics().await.unwrap().iter().any(|topic| topic.ends_with("ledger")));
    assert!(matches!(admin.lag("auditors").await, Err(AdminError::NoOffsets(_))));

    // "Aa" and "BB" have one hash.
    let mut receipts = Vec::new();
    for key in ["Aa", "BB", "Aa"] {
        sleep(Duration::from_millis(50)).await;
        let message = Message::from_text(key).with_keys(key).unwrap();
        receipts
            .push(client.producer().send(Outgoing::message("ledger", &message).by_key("one")).await.unwrap());
    }
    let offsets =
        |found: Vec<wire::message::StoredMessage>| Vec::from_iter(found.iter().map(|it| it.queue_offset));
    eventually("the index", async || offsets(admin.find_by_key("ledger", "Aa").await.unwrap()) == [0, 2])
        .await;
    assert_eq!(admin.find_by_key("ledger", "none").await.unwrap().len(), 0);
    let unique_id = receipts[1].unique_ids()[0].to_string();
    for id in [
        format!(" {}\n", unique_id.to_lowercase()),
        unique_id,
        receipts[1].stored().unwrap().offset_id.to_string(),
    ] {
        assert_eq!(offsets(admin.find_by_id("ledger", &id).await.unwrap()), [1], "{id}");
    }

    let last_stored_at = admin.find_by_key("ledger", "Aa").await.unwrap()[1].stored_at;
    assert_eq!(admin.lag_in("auditors", "ledger").await.unwrap().total(), 3);
    for (to, lag) in [(ResetTo::Last, 0), (ResetTo::First, 3), (ResetTo::At(last_stored_at), 1)] {
        let moved = admin.reset_offsets("auditors", "ledger", to).await.unwrap();
        assert_eq!((moved.len(), moved.values().sum::<i64>()), (2, 3 - lag as i64), "{to:?}");
        eventually("the lag", async || admin.lag("auditors").await.unwrap().total() == lag).await;
    }

    let mut consumer = client.consumer(Group::new("auditors"), "ledger", Filter::ALL).unwrap();
    let mut next_offset = async || {
        let delivery = timeout(Duration::from_secs(90), consumer.next()).await.unwrap().unwrap();
        let offset = delivery.offset();
        delivery.ack();
        offset
    };
    assert_eq!(next_offset().await, 2);
    eventually("the commit", async || admin.lag("auditors").await.unwrap().total() == 0).await;
    admin.reset_offsets("auditors", "ledger", ResetTo::First).await.unwrap();
    assert_eq!(next_offset().await, 0);
    consumer.leave().await;

    admin.delete_group("auditors").await.unwrap();
    assert!(matches!(admin.lag("auditors").await, Err(AdminError::NoOffsets(_))));
    admin.delete_topic("ledger").await.unwrap();
    assert!(matches!(admin.find_by_key("ledger", "Aa").await, Err(AdminError::NoSuchTopic(_))));
    let elsewhere = admin.in_cluster("Other").create_topic("ledger", 1).await.unwrap_err();
    assert!(elsewhere.to_string().contains("DefaultCluster"), "{elsewhere}");
}
