//! Sends, requests, and the client's own life.

use std::time::SystemTime;

use rocketmq_wire_tokio::wire::code::ResponseCode;
use rocketmq_wire_tokio::wire::discovery::AddressServerConfig;
use rocketmq_wire_tokio::wire::protocol::routes::{GetRoute, GetRouteHeader};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;

#[tokio::test]
async fn a_full_client_makes_a_sender_wait_and_one_that_gives_up_has_sent_nothing() {
    let cluster = TestCluster::start(&[TOPIC]).await.unwrap();
    let mut options = patient(&cluster);
    options.client.send.max_sends = 1;
    let client = Client::start(options).unwrap();
    cluster.with_broker(|broker| broker.inject(Fault::delay(millis(1000)).on(SEND).times(1)));
    let first = Message::from_text("first");
    let sending = client.producer().enqueue(Outgoing::message(TOPIC, &first).by_key("key")).await.unwrap();
    timeout(millis(20), send(&client, &["given up"])).await.unwrap_err();
    send(&client, &["second"]).await;
    sending.await.unwrap();
    assert_eq!(stored(&cluster, TOPIC), ["first", "second"]);
}

#[tokio::test]
async fn a_waiting_send_that_is_no_longer_polled_holds_up_no_other() {
    let cluster = TestCluster::start(&[TOPIC]).await.unwrap();
    let mut options = patient(&cluster);
    options.client.send.max_sends = 1;
    let client = Client::start(options).unwrap();
    client
        .producer()
        .enqueue(Outgoing::message(TOPIC, &Message::from_text("first")).by_key("key"))
        .await
        .unwrap();
    let mut parked = Box::pin(send(&client, &["parked"]));
    assert_eq!(futures_util::FutureExt::now_or_never(&mut parked), None);
    timeout(PATIENCE, send(&client, &["second"])).await.unwrap();
    parked.await;
    assert_eq!(stored(&cluster, TOPIC), ["first", "second", "parked"]);
}

#[tokio::test]
async fn dropping_the_last_handle_finishes_the_accepted_sends() {
    let (cluster, client) = start().await;
    cluster.with_broker(|broker| broker.inject(Fault::delay(millis(200)).on(SEND)));
    let producer = client.producer();
    drop(client);
    let sending = producer.enqueue(Outgoing::message(TOPIC, &Message::from_text("last"))).await.unwrap();
    drop(producer);
    sending.await.unwrap();
    assert_eq!(stored(&cluster, TOPIC), ["last"]);
}

#[tokio::test]
async fn after_a_shutdown_every_handle_says_so() {
    let (_cluster, client) = start().await;
    let mut consumer = client.consumer(group(), TOPIC, Filter::ALL).unwrap();
    client.shutdown().await;
    let error =
        client.producer().send(Outgoing::message(TOPIC, &Message::from_text("late"))).await.unwrap_err();
    assert!(error.to_string().contains("shut down"), "{error}");
    assert!(consumer.next().await.is_none() && consumer.joined().await.is_err());
    assert!(client.producer().next_check().await.is_none() && client.admin().topics().await.is_err());
    client.shutdown().await;
}

#[test]
fn a_send_ends_when_the_clients_runtime_does() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let first = runtime();
    let (_cluster, client) = first.block_on(start());
    let sending =
        first.block_on(client.producer().enqueue(Outgoing::message(TOPIC, &Message::from_text("a"))));
    drop(first);
    assert_eq!(runtime().block_on(sending.unwrap()).unwrap_err(), Error::Stopped);
    assert!(client.consumer(group(), TOPIC, Filter::ALL).is_err());
}

#[tokio::test]
async fn requests_get_their_replies_also_while_more_wait_for_room() {
    let cluster = TestCluster::start(&[TOPIC]).await.unwrap();
    let mut options = patient(&cluster);
    options.client.send.max_sends = 4;
    let client = Client::start(options).unwrap();
    let mut consumer = client.consumer(group(), TOPIC, Filter::ALL).unwrap();
    tokio::spawn(async move {
        while let Some(delivery) = consumer.next().await {
            delivery.reply(&Message::new([b"re: ", delivery.body()].concat())).await.unwrap();
            delivery.ack();
        }
    });
    let producer = client.producer();
    let ask = async |n: u8| {
        let reply = producer.ask(Outgoing::message(TOPIC, &Message::new(vec![n]))).await.unwrap();
        assert_eq!(*reply.body, [&b"re: "[..], &[n]].concat());
    };
    futures_util::future::join_all((0..20).map(ask)).await;
}

#[tokio::test]
async fn a_timer_message_that_is_recalled_never_comes() {
    let (cluster, client) = start().await;
    let producer = client.producer();
    let due = SystemTime::now() + Duration::from_secs(3600);
    let receipt = producer
        .send(Outgoing::message(TOPIC, &Message::from_text("a")).delay(Delay::Until(due.into())))
        .await;
    let waiting = || cluster.with_broker(|broker| broker.storage().delayed());
    assert_eq!(waiting(), 1);
    producer.recall(&receipt.unwrap().recall_handle().unwrap()).await.unwrap();
    assert_eq!(waiting(), 0);
}

#[tokio::test]
async fn a_typed_call_gives_a_servers_refusal_as_an_error() {
    let (_cluster, client) = start().await;
    let call =
        tokio::spawn(client.call::<GetRoute>(Target::NameServer, &GetRouteHeader::new("missing"), &()));
    let Err(Error::Request(wire::client::RequestError::Failed(error))) = call.await.unwrap() else {
        panic!()
    };
    assert_eq!(error.code(), Some(ResponseCode::TOPIC_NOT_EXIST));
}

#[tokio::test]
async fn name_servers_come_from_an_address_server() {
    let cluster = TestCluster::start(&[TOPIC]).await.unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut options = patient(&cluster);
    options.client.name_servers = Default::default();
    let url = format!("http://{}/rocketmq/nsaddr", listener.local_addr().unwrap());
    options.client.address_server = Some(AddressServerConfig::default().url(url));
    let list = cluster.name_servers();
    tokio::spawn(async move {
        let (mut socket, _) = listener.accept().await.unwrap();
        let mut request = Vec::new();
        while !request.ends_with(b"\r\n\r\n") {
            request.push(socket.read_u8().await.unwrap());
        }
        let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{list}", list.len());
        socket.write_all(answer.as_bytes()).await.unwrap();
    });
    send(&Client::start(options).unwrap(), &["found"]).await;
    assert_eq!(stored(&cluster, TOPIC), ["found"]);
}

#[test]
fn options_show_no_secret_and_refuse_an_empty_list() {
    #[cfg(feature = "acl")]
    assert!(!format!("{:?}", Options::default().credentials("user", "hunter2")).contains("hunter2"));
    assert!(Options::new(" ; ").is_err());
}
