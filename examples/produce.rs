//! Sends numbered messages or the lines of standard input, many at a time.

mod access;
mod drivers;
#[path = "produce/lines.rs"]
mod lines;
#[path = "produce/tally.rs"]
mod tally;

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use access::Access;
use clap::{ArgGroup, Parser};
use drivers::blocking::Driver;
use drivers::{Output, Result, log};
use lines::{Line, Lines, Next};
use rocketmq_wire::client::send::{Delay, Outgoing, Receipt, SendError, SendId, Status};
use rocketmq_wire::client::{Client, Event};
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::{Message, Properties};
use tally::Tally;

/// From how many bytes in open sends no more are made. It leaves room below the client's cap.
const MAX_OPEN_BYTES: usize = 16 << 20;

/// Sends numbered messages or the lines of standard input to a topic, many at a time.
#[derive(Parser)]
#[command(group(ArgGroup::new("source").required(true)))]
struct Arguments {
    #[command(flatten)]
    access: Access,
    #[arg(long, short)]
    topic: String,
    /// How many numbered messages to send
    #[arg(long, short, value_name = "N", group = "source")]
    count: Option<u64>,
    /// Send each line of standard input that is not empty
    #[arg(long, group = "source", conflicts_with = "size")]
    stdin: bool,
    /// The size of each body: its number, filled up with dots
    #[arg(long, short, value_name = "BYTES", default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..=4 << 20))]
    size: u32,
    /// The one tag of each message
    #[arg(long, value_name = "TAG", value_parser = tag)]
    tags: Option<String>,
    /// What each message can be found by, with spaces between several keys
    #[arg(long)]
    keys: Option<String>,
    /// Have each message delivered so much later. Brokers before 5.0 cannot
    #[arg(long, value_name = "SECONDS", value_parser = drivers::seconds_from_zero)]
    delay: Option<Duration>,
    /// Send in batches: a message waits up to so long for others
    #[arg(long, value_name = "SECONDS", value_parser = drivers::seconds_from_zero)]
    linger: Option<Duration>,
    /// How many sends may be open at once. A broker refuses those that wait in its queue for 200 ms
    /// [default: 64, or 4096 with --linger]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=10_000))]
    in_flight: Option<u64>,
}

/// A filter trims its tags and splits them at `||`, so it could never match such a one.
fn tag(text: &str) -> std::result::Result<String, &'static str> {
    if text.contains("||") {
        Err("a message has one tag: only a consumer's filter has ||")
    } else {
        Ok(text.trim().into())
    }
}

fn main() -> ExitCode {
    drivers::exit("produce", run(&drivers::arguments()))
}

fn run(arguments: &Arguments) -> Result<bool> {
    let mut producer = Producer::new(arguments)?;
    let result = producer.send_all();
    let Producer { mut driver, mut tally, started, .. } = producer;
    if let Err(error) = &result {
        tally.failed = arguments.count.unwrap_or(started) - tally.sent;
        tally.warn(error.to_string());
    }
    driver.machine.shutdown(driver.now());
    while !matches!(driver.next()?, Output::Event(Event::Stopped)) {}
    tally.clear_progress();
    // The count comes last, also where both streams go to one terminal.
    log::flush();
    match writeln!(std::io::stdout(), "sent {} failed {}", tally.sent, tally.failed) {
        Err(error) if !drivers::is_closed_pipe(&error) => Err(error.into()),
        _ => Ok(result.is_ok() && tally.failed == 0),
    }
}

enum Source {
    Numbers {
        count: u64,
        body: Vec<u8>,
    },
    Lines(Lines),
    /// With whether it could be read to its end.
    Ended(std::io::Result<()>),
}

struct Producer<'a> {
    driver: Driver<Client>,
    arguments: &'a Arguments,
    properties: Properties<'static>,
    source: Source,
    window: u64,
    started: u64,
    /// Whether any send has ended.
    has_outcome: bool,
    /// The number and the size of each line that is being sent.
    open_lines: BTreeMap<SendId, (u64, usize)>,
    open_bytes: usize,
    tally: Tally,
}

impl<'a> Producer<'a> {
    fn new(arguments: &'a Arguments) -> Result<Self> {
        let mut config = arguments.access.config()?;
        config.send.linger = arguments.linger;
        config.send.timeout =
            config.send.timeout.saturating_add(arguments.linger.unwrap_or_default().saturating_mul(2));
        let driver = Driver::new(Client::new(config, Time::ZERO, drivers::seed())?)?;

        let mut properties = Properties::default();
        properties.set_tags(arguments.tags.as_deref().unwrap_or_default())?;
        properties.set_keys(arguments.keys.as_deref().unwrap_or_default().trim())?;
        // Delayed messages go alone, and so do those that are compressed.
        let is_batched = arguments.linger.is_some() && arguments.delay.is_none() && arguments.size < 4096;
        let mut window = arguments.in_flight.unwrap_or(if is_batched { 4096 } else { 64 });
        let source = match arguments.count {
            Some(count) => {
                window = window
                    .min((MAX_OPEN_BYTES / (arguments.size as usize + properties.as_str().len())) as u64);
                Source::Numbers { count, body: vec![b'.'; arguments.size as usize] }
            }
            None => Source::Lines(Lines::start(driver.interrupter())),
        };
        let tally = Tally::new(arguments.count);
        Ok(Self {
            driver,
            arguments,
            properties,
            source,
            window,
            started: 0,
            has_outcome: false,
            open_lines: BTreeMap::new(),
            open_bytes: 0,
            tally,
        })
    }

    /// Gives up on a failure that the other messages would meet too.
    fn send_all(&mut self) -> Result {
        loop {
            while self.has_room() && self.send_next()? {}
            if let Source::Ended(result) = &self.source
                && self.tally.ended() == self.started
            {
                return result.as_ref().copied().map_err(|error| format!("standard input: {error}").into());
            }
            if let Some(Output::Event(Event::Sent { id, outcome, .. })) = self.driver.next_or_interrupt()? {
                self.on_sent(id, outcome)?;
                self.tally.show_progress(self.driver.machine.now());
            }
        }
    }

    fn has_room(&self) -> bool {
        // One send goes ahead alone: a broker that is cold, or must create the topic, would refuse a crowd.
        let window = if self.has_outcome { self.window } else { 1 };
        self.started - self.tally.ended() < window && self.open_bytes < MAX_OPEN_BYTES
    }

    /// Says whether there was something to send.
    fn send_next(&mut self) -> Result<bool> {
        let Self { driver, arguments, properties, .. } = self;
        let mut send = |body: &[u8]| {
            let mut message = Message::new(body);
            message.properties = properties.borrowed();
            let outgoing = Outgoing::message(&arguments.topic, &message);
            let outgoing = arguments.delay.map_or(outgoing, |delay| outgoing.delay(Delay::For(delay)));
            driver.machine.send(driver.now(), drivers::wall_clock(), outgoing)
        };
        match &mut self.source {
            Source::Numbers { count, body } if self.started < *count => {
                _ = write!(&mut body[..], "{}", self.started);
                self.started += 1;
                send(body)?;
            }
            Source::Numbers { .. } => return self.end(Ok(())),
            Source::Lines(lines) => match lines.next() {
                Next::Line(Line { number, body: Ok(body) }) => {
                    self.started += 1;
                    let size = body.len() + properties.as_str().len();
                    self.open_lines.insert(send(&body)?, (number, size));
                    self.open_bytes += size;
                }
                Next::Line(Line { number, body: Err(cause) }) => {
                    self.started += 1;
                    self.tally.failed += 1;
                    self.tally.say(&format!("line {number}: {cause}"));
                }
                Next::Later => return Ok(false),
                Next::End(result) => return self.end(result),
            },
            Source::Ended(_) => return Ok(false),
        }
        Ok(true)
    }

    fn end(&mut self, result: std::io::Result<()>) -> Result<bool> {
        self.source = Source::Ended(result);
        self.driver.machine.flush(self.driver.now());
        Ok(false)
    }

    fn on_sent(&mut self, id: SendId, outcome: std::result::Result<Receipt, SendError>) -> Result {
        let topic = &self.arguments.topic;
        let is_first = !std::mem::replace(&mut self.has_outcome, true);
        let line = self.open_lines.remove(&id);
        self.open_bytes -= line.map_or(0, |(_, size)| size);
        match outcome {
            Ok(receipt) => {
                self.tally.sent += 1;
                match receipt.status {
                    Status::Stored => {}
                    Status::NotDelayed => return Err(format!("a message is {}", receipt.status).into()),
                    status => self.tally.warn(format!("a message is stored, but: {status:?}")),
                }
                if receipt.may_be_duplicated {
                    self.tally.warn("a retry may have duplicated a message".into());
                }
            }
            // The topic has no route.
            Err(error) if error.tries == 0 && is_first => return Err(format!("{topic}: {error}").into()),
            Err(error) => {
                self.tally.failed += 1;
                match line {
                    // Each is named, so that it can be sent again.
                    Some((number, _)) => self.tally.say(&format!("line {number}: {error}")),
                    None => self.tally.warn(format!("{topic}: {error}")),
                }
            }
        }
        Ok(())
    }
}
