//! The handles beside the bare machines of the examples `produce` and `consume`, against one real broker on loopback.
//!
//! It needs Linux, for `/proc`, and Java, as the interop tests do. It runs itself as the program that uses the handles.

use std::cell::Cell;
use std::env;
use std::process::Command;
use std::time::Duration;

use rocketmq_wire_tokio::{Client, Filter, Group, Message, Options, Outgoing, Result, Start};
use support::apache::{self, Broker, NameServer};
use support::bench::contest::{self, LONG};
use support::wait::wait_until;
use tokio::runtime::Builder;
use tokio::task::JoinSet;

const TOPIC: &str = "orders";
/// These two are the defaults of `produce`.
const IN_FLIGHT: u32 = 64;
const BODY: [u8; 128] = [b'x'; 128];
const RUNTIMES: [(&str, &str); 2] =
    [("Handles, on one thread", "one"), ("Handles, on tokio's default runtime", "many")];

fn main() -> Result {
    let arguments = Vec::from_iter(env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["child", threads, list, count, ref group @ ..] => {
            let mut builder =
                if threads == "one" { Builder::new_current_thread() } else { Builder::new_multi_thread() };
            builder.enable_all().build().unwrap().block_on(work(
                list,
                count.parse().unwrap(),
                group.first().copied(),
            ))?;
        }
        // `cargo test --all-targets` runs this too, without the flag.
        ref flags if flags.contains(&"--bench") => compare(),
        _ => {}
    }
    Ok(())
}

async fn work(list: &str, count: u32, group: Option<&str>) -> Result {
    let client = Client::start(Options::new(list)?)?;
    let last_line = match group {
        None => send(&client, count).await?,
        Some(group) => drain(&client, group, count).await?,
    };
    client.shutdown().await;
    println!("{last_line}");
    Ok(())
}

async fn send(client: &Client, count: u32) -> Result<String> {
    let mut tasks = JoinSet::<Result>::new();
    for first in 0..IN_FLIGHT {
        let producer = client.producer();
        tasks.spawn(async move {
            for _ in (first..count).step_by(IN_FLIGHT as usize) {
                producer.send(Outgoing::message(TOPIC, &Message::new(&BODY[..]))).await?;
            }
            Ok(())
        });
    }
    tasks.join_all().await.into_iter().collect::<Result>()?;
    Ok(format!("sent {} failed 0", client.stats().client.sends.sent))
}

async fn drain(client: &Client, group: &str, count: u32) -> Result<String> {
    let mut consumer = client.consumer(Group::new(group).start(Start::First), TOPIC, Filter::ALL)?;
    for _ in 0..count {
        consumer.next().await.expect("the group is not left").ack();
    }
    Ok(format!("consumed {}", client.stats().consumer.acknowledged))
}

fn compare() {
    let build = ["build", "--release", "-p", "rocketmq-wire", "--example", "produce", "--example", "consume"];
    assert!(Command::new(env!("CARGO")).args(build).status().unwrap().success());
    apache::tune_for_throughput();
    let name_server = NameServer::start();
    let list = name_server.address();
    let broker = Broker::start(&list, &[("brokerFastFailureEnable", "false")]);
    apache::create_topic(&list, &broker, TOPIC, 8, 8);

    let own = env::current_exe().unwrap();
    let bare = |example: &str, count: u32| {
        let mut command = Command::new(own.with_file_name(format!("../examples/{example}")));
        command.args(["--namesrv", &list, "--topic", TOPIC, "--count", &count.to_string()]);
        command
    };
    let handles = |threads: &str, count: u32| {
        let mut command = Command::new(&own);
        command.args(["child", threads, &list, &count.to_string()]);
        command
    };

    let sent = |count| format!("sent {count} failed 0\n");
    wait_until("the route", Duration::from_secs(60), || {
        bare("produce", 1).output().unwrap().status.success()
    });
    // This warms the broker.
    contest::measure(bare("produce", LONG), &sent(LONG));
    contest::print_head("Sending");
    contest::print_row("The bare machine", |count| bare("produce", count), sent);
    for (name, threads) in RUNTIMES {
        contest::print_row(name, |count| handles(threads, count), sent);
    }

    let groups = Cell::new(0);
    let as_new_group = |mut command: Command, flags: &[&str]| {
        command.args(flags).arg(format!("group-{}", groups.replace(groups.get() + 1)));
        command
    };
    let bare_drain = |count| as_new_group(bare("consume", count), &["--from", "first", "--quiet", "--group"]);
    let consumed = |count| format!("consumed {count}\n");
    contest::measure(bare_drain(3 * LONG), &consumed(3 * LONG));
    println!();
    contest::print_head("Draining");
    contest::print_row_of("The bare machine", 3, bare_drain, consumed);
    for (name, threads) in RUNTIMES {
        contest::print_row_of(name, 3, |count| as_new_group(handles(threads, count), &[]), consumed);
    }
}
