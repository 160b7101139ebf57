//! Reads every queue of a topic from its start, with typed requests through a client.

mod access;
mod drivers;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use access::Access;
use clap::Parser;
use drivers::blocking::Driver;
use drivers::{Output, Result, log};
use rocketmq_wire::client::routes::{self, Route};
use rocketmq_wire::client::{Client, Event, Target};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::{RecordError, StoredMessage};
use rocketmq_wire::protocol::pull::{Pull, PullFlags, PullHeader};
use rocketmq_wire::protocol::{Call, MessageQueue, Reply};

const TOOLS_GROUP: &str = "TOOLS_CONSUMER";
const RETRY_WAIT: Duration = Duration::from_millis(250);

/// Prints a topic's messages, a line each: broker, queue, offset, tags and the start of the body. It commits no offsets.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    access: Access,
    #[arg(long, short)]
    topic: String,
    /// The consumer group to read as. Every broker has the default one
    #[arg(long, short, default_value = TOOLS_GROUP)]
    group: String,
    /// For how long to try again while a broker does not serve, as during a failover
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = drivers::seconds_from_zero)]
    retry: Duration,
}

fn main() -> ExitCode {
    drivers::exit("pull", run(drivers::arguments()))
}

fn run(Arguments { access, topic, group, retry }: Arguments) -> Result<bool> {
    let mut driver = Driver::new(Client::new(access.config()?, Time::ZERO, drivers::seed())?)?;
    // The brokers' own group is in no namespace.
    let group = if group == TOOLS_GROUP { group } else { driver.machine.wire_name(&group).into_owned() };
    let route = find_route(&mut driver, &topic).map_err(|error| format!("{topic}: {error}"))?;
    let mut reader = Reader {
        driver,
        group,
        retry,
        failing_since: BTreeMap::new(),
        out: BufWriter::new(io::stdout().lock()),
        received: 0,
        is_complete: true,
    };
    match reader.read_topic(&route) {
        Err(error) if !drivers::is_closed_pipe(&*error) => Err(error),
        _ => Ok(reader.is_complete),
    }
}

fn find_route(driver: &mut Driver<Client>, topic: &str) -> Result<Arc<Route>> {
    driver.machine.watch(driver.now(), topic)?;
    loop {
        match driver.next()? {
            Output::Event(Event::Route(routes::Event::Changed { route, .. })) => return Ok(route),
            Output::Event(Event::Route(routes::Event::Failed { error, .. })) => return Err(error.into()),
            _ => {}
        }
    }
}

struct Reader {
    driver: Driver<Client>,
    group: String,
    retry: Duration,
    /// The brokers that have not served since their first failure.
    failing_since: BTreeMap<String, Time>,
    out: BufWriter<io::StdoutLock<'static>>,
    received: u64,
    is_complete: bool,
}

impl Reader {
    /// Goes on past a queue that cannot be read. Only a failure of this program's own IO ends it.
    fn read_topic(&mut self, route: &Route) -> Result {
        for queue in route.subscribe().queues() {
            match self.read_queue(route.broker_of(queue), queue) {
                Err(error) if !error.is::<io::Error>() => self.warn(queue, &*error),
                result => result?,
            }
        }
        // The count comes last, also where both streams go to one terminal.
        log::flush();
        writeln!(self.out, "received {}", self.received)?;
        Ok(self.out.flush()?)
    }

    /// Reads up to where the queue ended when it was first asked, so a busy topic has an end too.
    fn read_queue(&mut self, broker: &str, queue: &MessageQueue) -> Result {
        let mut header = PullHeader::new(self.group.clone(), &queue.topic, queue.queue_id, 0);
        header.flags = PullFlags::SUBSCRIPTION;
        header.expression = Some("*".into());
        let mut first_end = None;
        loop {
            let frame = self.pull_patiently(broker, &header)?;
            let reply = Reply::<Pull>::read(&frame)?;
            let shift = reply.header.offset_delta.unwrap_or(0);
            for message in reply.body()?.iter().flat_map(messages_of) {
                match message.and_then(|message| describe(&message, shift)) {
                    Ok(line) => {
                        writeln!(self.out, "{}\t{}\t{line}", broker.escape_debug(), queue.queue_id)?;
                        self.received += 1;
                    }
                    Err(error) => self.warn(queue, &*error),
                }
            }
            // If the queue's start has been deleted, the broker says where it starts now.
            let next = reply.header.next_offset;
            let end = *first_end.get_or_insert(reply.header.max_offset);
            if reply.code == ResponseCode::PULL_NOT_FOUND || next >= end {
                return Ok(());
            }
            if next <= header.offset {
                return Err(format!("the broker stays at the offset {next}, short of {end}").into());
            }
            header.offset = next;
        }
    }

    /// Tries again, on a fresh route, until the broker serves or its time is up.
    fn pull_patiently(&mut self, broker: &str, header: &PullHeader<'_>) -> Result<Frame> {
        loop {
            let error = match self.pull(broker, header) {
                Err(error) if !error.is::<io::Error>() => error,
                result => {
                    self.failing_since.remove(broker);
                    return result;
                }
            };
            let now = self.driver.now();
            let since = *self.failing_since.entry(broker.into()).or_insert(now);
            if now >= since + self.retry {
                return Err(error);
            }
            if since == now {
                log::line(format_args!("{broker}: {error}; trying again"));
            }
            self.driver.machine.refresh(now, &header.topic)?;
            while self.driver.next_before(now + RETRY_WAIT)?.is_some() {}
        }
    }

    /// A refusal that will last is a reply like any other here.
    fn pull(&mut self, broker: &str, header: &PullHeader<'_>) -> Result<Frame> {
        let header = header.clone();
        self.driver.machine.request(self.driver.now(), Target::Reader(broker), Call::<Pull>::new(&header))?;
        let frame = loop {
            if let Output::Event(Event::Ended { outcome, .. }) = self.driver.next()? {
                break outcome?;
            }
        };
        if let Some(ResponseCode::SERVICE_NOT_AVAILABLE | ResponseCode::SYSTEM_BUSY) = frame.response_code() {
            Reply::<Pull>::read(&frame)?;
        }
        Ok(frame)
    }

    fn warn(&mut self, queue: &MessageQueue, error: &dyn std::error::Error) {
        log::line(format_args!("queue {} of {}: {error}", queue.queue_id, queue.broker_name));
        self.is_complete = false;
    }
}

/// A record is one message, unless the broker has stored a batch whole.
fn messages_of(record: std::result::Result<StoredMessage, RecordError>) -> Vec<Result<StoredMessage>> {
    match record {
        Ok(record) => record.into_messages().map(|message| Ok(message?)).collect(),
        Err(error) => vec![Err(error.into())],
    }
}

/// A static topic's offsets are those in the record plus `shift`.
fn describe(message: &StoredMessage, shift: i64) -> Result<String> {
    let body = message.plain_body()?;
    let start = String::from_utf8_lossy(&body[..body.len().min(60)]);
    let more = if body.len() > 60 { format!("… ({} bytes)", body.len()) } else { String::new() };
    let tags = message.properties.tags().unwrap_or("-");
    let offset = message.queue_offset.saturating_add(shift);
    Ok(format!("{offset}\t{}\t{}{more}", tags.escape_debug(), start.escape_debug()))
}
