//! A live copy of a broker's log and tables.

mod drivers;
mod replica {
    pub mod commit_log;
    pub mod folder;
    pub mod records;
}

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use clap::builder::NonEmptyStringValueParser;
use drivers::blocking::Driver;
use drivers::{Output, Result, files, log};
use replica::commit_log::Log;
use replica::folder;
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

/// How much of the log's end is compared with the master's: more than the largest message.
const OVERLAP: usize = 5 << 20;

fn main() -> ExitCode {
    drivers::exit("replica", run(drivers::arguments()))
}

fn run(Arguments { namesrv, cluster, broker_name, id, listen, dir }: Arguments) -> Result<bool> {
    let _lock = folder::lock(&dir)?;
    let listener = TcpListener::bind((listen.host(), listen.port()))
        .map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    let log = Log::open(&dir.join("commitlog"))?;
    let tables = dir.join("config");
    std::fs::create_dir_all(&tables).map_err(|error| files::about(&tables, error))?;

    let config = Config::default()
        .name_servers(namesrv)
        // Only a registration names the master, so it is repeated as often as is allowed.
        .registrar(registrar::Config::default().interval(Duration::from_secs(10)))
        .follower(follower::Config::default().overlap(OVERLAP))
        .serve_metadata(false);
    let identity = Identity::new(cluster, broker_name, BrokerId(id), listen.clone());
    let mut broker = Broker::new(config, identity, stored_topics(&tables)?, log.range(), Time::ZERO)?;
    broker.set_log_tail(Time::ZERO, &log.tail(OVERLAP).map_err(|error| files::about(&dir, error))?);

    let mut driver = Driver::new(broker)?;
    driver.listen(listener, ())?;
    driver.on_signal(Broker::shutdown)?;
    drivers::announce(format_args!("listening on {listen}; the log ends at {}", log.range().end));
    follow(&mut driver, log, &dir)
}

/// Runs until the broker has stopped, and says whether the copy is still the master's.
fn follow(driver: &mut Driver<Broker>, mut log: Log, dir: &Path) -> Result<bool> {
    let mut status = Status::default();
    let mut is_synced = true;
    let mut has_diverged = false;
    loop {
        // What has come in one go is synced once, and only then acknowledged.
        let output = if is_synced { Some(driver.next()?) } else { driver.next_before(Time::ZERO)? };
        let now = driver.now();
        let broker = &mut driver.machine;
        if broker.is_copying() {
            if log.cut()? {
                broker.resume_copying(now, log.range());
                broker.set_log_tail(now, &log.tail(OVERLAP).map_err(|error| files::about(dir, error))?);
                // That was for the old end.
                if matches!(output, Some(Output::Action(Action::Append(_)))) {
                    continue;
                }
            }
            status.show("log", "copying");
        }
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
                files::replace(&dir.join("config").join(item.file_name()), &bytes)?;
                status.show(item.file_name(), "copied");
            }
            Some(Output::Event(Event::Request { conn, frame, .. })) => {
                let remark = "this replica only keeps a copy and serves no reads; ask the master";
                broker.pool_mut().refuse(now, conn, &frame, ResponseCode::SERVICE_NOT_AVAILABLE, remark);
            }
            Some(Output::Event(Event::Follower(follower::Event::Diverged {
                log_end,
                master_offset,
                why,
                ..
            }))) => {
                log::line(format_args!("this copy ends at {log_end}, but {why} {master_offset}"));
                log::line(format_args!(
                    "its log and tables are kept, and a master can be restored from them; to copy afresh, move {} away",
                    dir.display()
                ));
                broker.shutdown(now);
                has_diverged = true;
            }
            Some(Output::Event(Event::Stopped)) => {
                log.sync()?;
                return Ok(!has_diverged);
            }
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
                log::line(format_args!("{}; the master's will replace it", files::about(&path, error)));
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
        let subject = subject.to_string();
        let news = news.to_string();
        if self.0.insert(subject.clone(), news.clone()).as_ref() != Some(&news) {
            log::line(format_args!("{subject}: {news}"));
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
            Event::Follower(follower::Event::Interrupted(why)) => self.show("log", why),
            _ => {}
        }
    }
}
