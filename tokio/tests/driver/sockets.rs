//! Without TLS.

use rocketmq_wire_tokio::wire::bytes::BytesMut;
use rocketmq_wire_tokio::wire::frame::Decoder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::*;

fn serve(listener: TcpListener, config: Config) -> tokio::task::JoinHandle<()> {
    let mut server = Driver::new(Pool::new(config, Time::ZERO).unwrap());
    server.listen(listener, ());
    tokio::spawn(echo(server))
}

#[tokio::test]
async fn frames_of_every_size_come_back_whole_from_a_host_that_is_named() {
    let (listener, address) = bind().await;
    serve(listener, Config::default());
    let named = format!("localhost:{}", address.port()).parse().unwrap();
    let bodies = mixed_bodies();
    assert!(exchange(&mut new_driver(), &named, &bodies).await.unwrap() == bodies);
}

#[tokio::test]
async fn a_dead_server_is_an_error_that_says_so_and_a_restarted_one_is_reached_again() {
    let (listener, address) = bind().await;
    let server = serve(listener, Config::default());
    let mut client = new_driver();
    let bodies = [b"one".to_vec()];
    exchange(&mut client, &address, &bodies).await.unwrap();

    server.abort();
    server.await.unwrap_err();
    while !matches!(client.next().await, Output::Event(Event::Closed { .. })) {}
    let failure = exchange(&mut client, &address, &bodies).await.unwrap_err();
    assert!(failure.contains("refused"), "{failure}");

    serve(TcpListener::bind(address.to_string()).await.unwrap(), Config::default());
    assert_eq!(exchange(&mut client, &address, &bodies).await.unwrap(), bodies);
}

#[tokio::test]
async fn a_request_to_a_silent_server_times_out() {
    let (_listener, address) = bind().await;
    let mut client = new_driver();
    client.machine_mut().forward(Time::ZERO, &address, &request(b""), Duration::from_millis(50)).unwrap();
    let wait = async {
        while !matches!(client.next().await, Output::Event(Event::Ended { outcome: Err(_), .. })) {}
    };
    timeout(PATIENCE, wait).await.unwrap();
    assert_eq!(client.machine().stats().timeouts, 1);
}

#[tokio::test]
async fn a_peer_that_does_not_read_is_held_back_alone_and_gets_every_reply_after_closing_its_half() {
    let (listener, address) = bind().await;
    serve(listener, Config::default().max_backlog(64 << 10));
    let (mut reader, mut writer) = TcpStream::connect(address.to_string()).await.unwrap().into_split();
    // That is more than the kernel holds for both directions.
    let count = 1000;
    let mut flood = tokio::spawn(async move {
        let frame = request(&[7; 64 << 10]);
        for _ in 0..count {
            writer.write_all(frame.as_bytes()).await.unwrap();
        }
        writer
    });
    assert!(timeout(Duration::from_secs(1), &mut flood).await.is_err(), "the server has read on");
    exchange(&mut new_driver(), &address, &[b"other".to_vec()]).await.unwrap();

    let mut decoder = Decoder::new();
    let mut input = BytesMut::new();
    for _ in 0..count {
        while decoder.decode(&mut input).unwrap().is_none() {
            input.reserve(128 << 10);
            assert_ne!(reader.read_buf(&mut input).await.unwrap(), 0);
        }
    }
    let mut writer = flood.await.unwrap();
    writer.write_all(request(b"last").as_bytes()).await.unwrap();
    drop(writer);
    let mut rest = Vec::new();
    reader.read_to_end(&mut rest).await.unwrap();
    assert!(rest.ends_with(b"last"));
}

#[tokio::test]
async fn a_connection_past_the_machines_cap_is_closed() {
    let (listener, address) = bind().await;
    serve(listener, Config::default().max_connections(1));
    let mut first = new_driver();
    let bodies = [b"one".to_vec()];
    exchange(&mut first, &address, &bodies).await.unwrap();
    exchange(&mut new_driver(), &address, &bodies).await.unwrap_err();
    exchange(&mut first, &address, &bodies).await.unwrap();
}
