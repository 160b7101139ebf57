//! Sends a message and consumes it.

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;
use rocketmq_wire_tokio::{Client, Filter, Group, Message, Options, Outgoing, Start, TestCluster};

/// Sends a message to the topic `hello` and consumes it, on a cluster in memory unless name servers are given.
#[derive(Parser)]
struct Arguments {
    /// The name servers, as in 'host-a:9876;host-b:9876'. Their brokers must have the topic, or create topics on demand
    #[arg(long, value_name = "LIST")]
    namesrv: Option<String>,
}

async fn hello(name_servers: &str) -> Result<(), Box<dyn Error>> {
    let client = Client::start(Options::new(name_servers)?)?;
    let receipt =
        client.producer().send(Outgoing::message("hello", &Message::from_text("Hello, RocketMQ"))).await?;
    println!("sent to {}", receipt.queue);

    let mut consumer = client.consumer(Group::new("greeters").start(Start::First), "hello", Filter::ALL)?;
    if let Some(delivery) = consumer.next().await {
        println!("consumed {}", String::from_utf8_lossy(delivery.body()).escape_debug());
        delivery.ack();
    }
    client.shutdown().await;
    Ok(())
}

async fn run(Arguments { namesrv }: Arguments) -> Result<(), Box<dyn Error>> {
    match namesrv {
        Some(list) => hello(&list).await,
        None => hello(&TestCluster::start(&["hello"]).await?.name_servers()).await,
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()).await else { return ExitCode::SUCCESS };
    eprintln!("hello: {error}");
    ExitCode::FAILURE
}
