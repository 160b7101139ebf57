//! Prints the queues of topics, as a name server knows them.

#[path = "../drivers/mod.rs"]
mod drivers;
mod print;

use std::collections::BTreeMap;
use std::error::Error;
use std::process::ExitCode;

use clap::Parser;
use drivers::Output;
use drivers::blocking::Driver;
use rocketmq_wire::address::AddressList;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::lookup::{Config, Event, Lookup};
use rocketmq_wire::machine::Time;
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader};

/// Prints the queues of topics, as a name server knows them.
#[derive(Parser)]
struct Arguments {
    /// The name servers, as in 'host-a:9876;host-b:9876'
    #[arg(long, short, env = "NAMESRV_ADDR", value_name = "LIST")]
    namesrv: AddressList,
    /// Print a line of JSON for each topic
    #[arg(long)]
    json: bool,
    #[arg(required = true, value_name = "TOPIC")]
    topics: Vec<String>,
}

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("route: {error}");
        ExitCode::FAILURE
    })
}

fn run(arguments: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let mut driver =
        Driver::new(Lookup::new(Config::default(), arguments.namesrv, Time::ZERO, drivers::seed())?)?;
    let mut tickets = Vec::new();
    for topic in &arguments.topics {
        tickets
            .push(driver.machine.request(driver.now(), Call::<GetRoute>::new(&GetRouteHeader::new(topic)))?);
    }
    let mut outcomes = BTreeMap::new();
    while outcomes.len() < tickets.len() {
        if let Output::Event(Event::Ended { id, outcome, .. }) = driver.next()? {
            outcomes.insert(id, outcome);
        }
    }

    let mut status = ExitCode::SUCCESS;
    for ((topic, ticket), outcome) in arguments.topics.iter().zip(tickets).zip(outcomes.into_values()) {
        let printed = outcome.map_err(Box::from).and_then(|frame| match ticket.reply(&frame) {
            Err(error) if error.code() == Some(ResponseCode::TOPIC_NOT_EXIST) => Err("no such topic".into()),
            reply => print::route(topic, &reply?.body()?, arguments.json),
        });
        if let Err(error) = printed {
            eprintln!("route: {topic}: {error}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
