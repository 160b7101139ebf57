//! A live copy of a broker's log and tables.

#[path = "../drivers/mod.rs"]
mod drivers;
mod log;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clap::builder::NonEmptyStringValueParser;
use drivers::blocking::Driver;
use drivers::{Output, Result, files};
use log::Log;
use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::sync::{self, Item};
use rocketmq_wire::broker::{Action, Broker, Config, Event, Identity, Topics, registrar};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::ha::follower;
use rocketmq_wire::json;
use rocketmq_wire::machine::Time;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfigs;

/// Keeps a live copy of a broker's log and tables, as its slave. It serves no reads.
#[derive(Parser)]
struct Arguments {
    /// The name servers, as in 'host-a:9876;host-b:9876'
    #[arg(long, short, env = "NAMESRV_ADDR", value_name = "LIST")]
    namesrv: AddressList,
    /// The master's cluster
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    cluster: String,
    /// The master's name
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    broker_name: String,
    /// This slave's id, from 1, which no other slave of that master has
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    id: i64,
    /// Where to listen. This is also the address that is registered
    #[arg(long, value_name = "ADDR")]
    listen: Address,
    /// Where to keep the copy, in commitlog/ and config/
    #[arg(long)]
    dir: PathBuf,
}

fn main() -> ExitCode {
    drivers::exit("replica", run(Arguments::parse()))
}

fn run(Arguments { namesrv, cluster, broker_name, id, listen, dir }: Arguments) -> Result<bool> {
    let listener = TcpListener::bind((listen.host(), listen.port()))
        .map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    let (mut log, tables) = (Log::open(&dir.join("commitlog"))?, dir.join("config"));
    std::fs::create_dir_all(&tables).map_err(|error| files::about(&tables, error))?;

    // Only a registration names the master, so it is repeated as often as is allowed.
    let registrar = registrar::Config::default().interval(Duration::from_secs(10));
    let config = Config::default().name_servers(namesrv).registrar(registrar).serve_metadata(false);
    let identity = Identity::new(cluster, broker_name, BrokerId(id), listen.clone());
    let mut driver =
        Driver::new(Broker::new(config, identity, stored_topics(&tables)?, log.range(), Time::ZERO)?)?;
    driver.listen(listener, Broker::accept);
    driver.on_signal(Broker::shutdown)?;
    println!("listening on {listen}; the log ends at {}", log.range().end);

    let (mut status, mut is_synced, mut is_whole) = (Status::default(), true, true);
    loop {
        // What has come in one go is synced once, and only then acknowledged.
        let output = if is_synced { Some(driver.next()?) } else { driver.next_before(Time::ZERO)? };
        let (now, broker) = (driver.now(), &mut driver.machine);
        match output {
            None => {
                log.sync()?;
                broker.set_log(now, log.range());
                is_synced = true;
            }
            Some(Output::Action(Action::Append(append))) => {
                log.append(append.offset, &append.bytes)?;
                is_synced = false;
            }
            Some(Output::Action(Action::Read(read))) => broker.handle_read(now, read, &[]),
            Some(Output::Event(Event::Sync(sync::Event::Changed { item, bytes, .. }))) => {
                files::replace(&tables.join(item.file_name()), &bytes)?;
                status.show(item.file_name(), "copied");
            }
            Some(Output::Event(Event::Request { conn, frame, .. })) => {
                let remark = "this replica only keeps a copy and serves no reads; ask the master";
                broker.pool_mut().refuse(now, conn, &frame, ResponseCode::SERVICE_NOT_AVAILABLE, remark);
            }
            Some(Output::Event(Event::Follower(follower::Event::Diverged {
                log_end,
                master_offset,
                ..
            }))) => {
                eprintln!(
                    "replica: this copy ends at {log_end}, but the master's log goes on at {master_offset}"
                );
                eprintln!("replica: to copy afresh, move {} away", dir.join("commitlog").display());
                broker.shutdown(now);
                is_whole = false;
            }
            Some(Output::Event(Event::Stopped)) => return Ok(log.sync().map(|()| is_whole)?),
            Some(Output::Event(event)) => status.follow(event),
        }
    }
}

fn stored_topics(tables: &Path) -> Result<Topics> {
    let path = tables.join(Item::Topics.file_name());
    Ok(match files::read_if_there(&path)?.map(|bytes| json::from_slice::<TopicConfigs>(&bytes)) {
        Some(Ok(topics)) => topics.into(),
        other => {
            if let Some(Err(error)) = other {
                eprintln!("replica: {}; the master's will replace it", files::about(&path, error));
            }
            Topics::new(drivers::wall_clock(), [])
        }
    })
}

/// The last thing said about each subject, so that only changes are printed.
#[derive(Default)]
struct Status(BTreeMap<String, String>);

impl Status {
    fn show(&mut self, subject: impl ToString, news: impl ToString) {
        let (subject, news) = (subject.to_string(), news.to_string());
        if self.0.insert(subject.clone(), news.clone()).as_ref() != Some(&news) {
            eprintln!("replica: {subject}: {news}");
        }
    }

    fn follow(&mut self, event: Event) {
        match event {
            Event::Registration(registrar::Event { server, outcome, .. }) => {
                match outcome.map(|registered| registered.master) {
                    Ok(Some(master)) => self.show(server, format!("registered; the master is {master}")),
                    Ok(None) => self.show(server, "registered; it knows no master of this name"),
                    Err(error) => self.show(server, error),
                }
            }
            Event::Sync(sync::Event::Failed { item, error, .. }) => self.show(item.file_name(), error),
            Event::Follower(follower::Event::Connected) => self.show("log", "copying"),
            Event::Follower(follower::Event::Interrupted(why)) => self.show("log", why),
            _ => {}
        }
    }
}
