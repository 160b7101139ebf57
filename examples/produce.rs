//! Sends numbered messages, many at a time, on tokio.

mod drivers;

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use drivers::on_tokio::Driver;
use drivers::{Output, Result, log};
use rocketmq_wire::address::AddressList;
use rocketmq_wire::client::send::{Outgoing, Status};
use rocketmq_wire::client::{Client, Config, Event};
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::Message;

const CLEAR_LINE: &str = "\r\x1b[K";

/// Sends numbered messages to a topic, many at a time.
#[derive(Parser)]
struct Arguments {
    /// The name servers, as in 'host-a:9876;host-b:9876'
    #[arg(long, short, env = "NAMESRV_ADDR", value_name = "LIST")]
    namesrv: AddressList,
    #[arg(long, short)]
    topic: String,
    /// How many messages to send
    #[arg(long, short, value_name = "N")]
    count: u64,
    /// The size of each body: its number, filled up with dots
    #[arg(long, short, value_name = "BYTES", default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..=4 << 20))]
    size: u32,
    /// How many sends may be open at once. A broker refuses those that wait in its queue for 200 ms
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    in_flight: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    drivers::exit("produce", run(drivers::arguments()).await)
}

async fn run(arguments: Arguments) -> Result<bool> {
    let config = Config::default().name_servers(arguments.namesrv.clone());
    let mut driver = Driver::new(Client::new(config, Time::ZERO, drivers::seed())?);
    let mut tally = Tally::new(arguments.count);
    if let Err(error) = send_all(&mut driver, &arguments, &mut tally).await {
        tally.failed = tally.count - tally.sent;
        tally.warn(error.to_string());
    }
    driver.machine.shutdown(driver.now());
    while !matches!(driver.next().await, Output::Event(Event::Stopped)) {}
    tally.clear_progress();
    // The count comes last, also where both streams go to one terminal.
    log::flush();
    match writeln!(std::io::stdout(), "sent {} failed {}", tally.sent, tally.failed) {
        Err(error) if !drivers::is_closed_pipe(&error) => Err(error.into()),
        _ => Ok(tally.failed == 0),
    }
}

/// Gives up on a failure that the other messages would meet too.
async fn send_all(driver: &mut Driver<Client>, arguments: &Arguments, tally: &mut Tally) -> Result {
    let &Arguments { ref topic, count, size, in_flight, .. } = arguments;
    let mut started = 0;
    let mut body = vec![b'.'; size as usize];
    let in_flight = in_flight.min((16 << 20) / u64::from(size));
    while tally.ended() < count {
        // One send goes ahead alone: a broker that is cold, or must create the topic, would refuse a crowd.
        let window = if tally.ended() == 0 { 1 } else { in_flight };
        while started < count.min(tally.ended() + window) {
            _ = write!(&mut body[..], "{started}");
            let message = Message::new(&body);
            driver.machine.send(driver.now(), drivers::wall_clock(), Outgoing::message(topic, &message))?;
            started += 1;
        }
        let Output::Event(Event::Sent { outcome, .. }) = driver.next().await else { continue };
        match outcome {
            Ok(receipt) => {
                tally.sent += 1;
                if receipt.status != Status::Stored {
                    tally.warn(format!("a message is stored, but: {:?}", receipt.status));
                }
                if receipt.may_be_duplicated {
                    tally.warn("a retry may have duplicated a message".into());
                }
            }
            // The topic has no route.
            Err(error) if error.tries == 0 && started == 1 => return Err(format!("{topic}: {error}").into()),
            Err(error) => {
                tally.failed += 1;
                tally.warn(format!("{topic}: {error}"));
            }
        }
        tally.show_progress(driver);
    }
    Ok(())
}

struct Tally {
    count: u64,
    sent: u64,
    failed: u64,
    warnings: BTreeSet<String>,
    /// When to draw the progress again, if stderr is a terminal.
    next_drawing: Option<Time>,
}

impl Tally {
    fn new(count: u64) -> Self {
        let next_drawing = std::io::stderr().is_terminal().then_some(Time::ZERO);
        Self { count, sent: 0, failed: 0, warnings: BTreeSet::new(), next_drawing }
    }

    fn ended(&self) -> u64 {
        self.sent + self.failed
    }

    /// Says each of the first few things once.
    fn warn(&mut self, warning: String) {
        if self.warnings.len() < 10 && !self.warnings.contains(&warning) {
            self.clear_progress();
            log::line(&warning);
            self.warnings.insert(warning);
        }
    }

    fn show_progress(&mut self, driver: &Driver<Client>) {
        if self.next_drawing.is_some_and(|at| at <= driver.now()) {
            let rate = self.sent as f64 / (driver.now() - Time::ZERO).as_secs_f64();
            let Self { count, failed, .. } = self;
            let progress = format!("of {count}, {failed} failed, {rate:.0} a second");
            log::verbatim(format!("{CLEAR_LINE}{} {progress}", self.ended()));
            self.next_drawing = Some(driver.now() + Duration::from_millis(100));
        }
    }

    fn clear_progress(&self) {
        if self.next_drawing.is_some() {
            log::verbatim(CLEAR_LINE.into());
        }
    }
}
