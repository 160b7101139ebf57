//! A member of a consumer group, which prints each message and can give it to a command.
//!
//! One thread drives the consumer and never waits for anything else. Others write the lines, attend to the commands and
//! save the offsets, and each reports to it through the [`Inbox`].

mod access;
#[path = "consume/commands.rs"]
mod commands;
mod drivers;
#[path = "consume/inbox.rs"]
mod inbox;
#[path = "consume/lines.rs"]
mod lines;
#[path = "consume/offsets.rs"]
mod offsets;
#[path = "consume/report.rs"]
mod report;
#[path = "consume/session.rs"]
mod session;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use access::Access;
use clap::{Parser, ValueEnum};
use drivers::blocking::Driver;
use drivers::{Result, log};
use inbox::Inbox;
use rocketmq_wire::client::Client;
use rocketmq_wire::consumer::{Config, Consumer, Filter, Group, Start};
use rocketmq_wire::machine::Time;
use session::Session;

/// How many commands may run for one queue. A few slow queues so leave room for the others.
const MAX_COMMANDS_PER_QUEUE: usize = 4;
/// The same for popping, where all of a broker's queues count as one.
const MAX_COMMANDS_PER_BROKER: usize = 32;
/// How long a queue that is given up waits for lines to be written. Only a reader that has stalled or gone takes so long.
const LINE_DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Consumes a topic in a group, and prints a line for each delivery: topic, broker, queue, offset, attempt, tags and the
/// start of the body.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    access: Access,
    /// The consumer group. Its members share the topic's queues
    #[arg(long, short)]
    group: String,
    #[arg(long, short)]
    topic: String,
    /// Only messages with one of these tags, as in 'paid || shipped'
    #[arg(long, value_name = "EXPR", default_value = "*")]
    tags: String,
    /// Where to start in a queue for which the group has no offset
    #[arg(long, value_enum, default_value_t = End::Last)]
    from: End,
    /// One message of each queue at a time, under the broker's lock
    #[arg(long)]
    ordered: bool,
    /// Borrow single messages from 5.x brokers, in place of owning queues
    #[arg(long, conflicts_with_all = ["ordered", "broadcast", "offsets"])]
    pop: bool,
    /// Read every queue, whatever other members do
    #[arg(long, requires = "offsets")]
    broadcast: bool,
    /// Where --broadcast keeps its offsets
    #[arg(long, value_name = "FILE", requires = "broadcast")]
    offsets: Option<PathBuf>,
    /// End when so many messages have been consumed
    #[arg(long, short, value_name = "N", value_parser = drivers::positive)]
    count: Option<usize>,
    /// End when there has been nothing to do for so long
    #[arg(long, value_name = "SECONDS", value_parser = drivers::seconds)]
    idle: Option<Duration>,
    /// Print each line as JSON, with the whole body
    #[arg(long)]
    json: bool,
    /// Print no lines
    #[arg(long, short)]
    quiet: bool,
    /// A shell command that gets each body on standard input. Unless it exits with 0, the message comes again
    #[arg(long, value_name = "COMMAND", value_parser = script)]
    exec: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum End {
    First,
    Last,
}

/// A shell exits with 0 on an empty script, so a variable that is not set would have every message acknowledged.
fn script(text: &str) -> std::result::Result<String, &'static str> {
    if text.trim().is_empty() { Err("expected a shell command") } else { Ok(text.to_owned()) }
}

fn main() -> ExitCode {
    let mut consumed = 0;
    let status = drivers::exit("consume", run(drivers::arguments(), &mut consumed).map(|()| true));
    log::verbatim(format!("consumed {consumed}\n"));
    log::flush();
    status
}

fn run(arguments: Arguments, consumed: &mut usize) -> Result {
    let driver = Driver::new(Inbox::new(join(&arguments)?))?;
    let mut session = Session::new(driver, arguments)?;
    let result = session.run();
    *consumed = session.consumed();
    result
}

fn join(arguments: &Arguments) -> Result<Consumer> {
    let mut config = Config::default();
    let mut group = Group::new(&arguments.group).start(match arguments.from {
        End::First => Start::First,
        End::Last => Start::StrictlyLast,
    });
    if arguments.ordered {
        group = group.ordered();
    }
    if arguments.pop {
        group = group.pop();
    }
    if let Some(path) = &arguments.offsets {
        group = group.broadcast(offsets::open(path)?);
    }
    if arguments.exec.is_some() {
        group =
            group.max_in_hand(if arguments.pop { MAX_COMMANDS_PER_BROKER } else { MAX_COMMANDS_PER_QUEUE });
    } else {
        config = config.drain_timeout(LINE_DRAIN_TIMEOUT);
    }

    let client = Client::new(arguments.access.config()?, Time::ZERO, drivers::seed())?;
    let mut consumer = Consumer::new(config, client, drivers::wall_clock())?;
    consumer.join(Time::ZERO, group)?;
    consumer.subscribe(Time::ZERO, &arguments.group, &arguments.topic, Filter::tags(&arguments.tags))?;
    Ok(consumer)
}
