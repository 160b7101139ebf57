//! A name server that Java's brokers, clients and tools work with.

mod drivers;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use drivers::blocking::Driver;
use drivers::{Output, Result, files, log};
use rocketmq_wire::machine::Time;
use rocketmq_wire::namesrv::registry::{self, KvStore};
use rocketmq_wire::namesrv::{Action, Config, Event, NameServer};
use rocketmq_wire::transport::{self, CloseReason};

/// A RocketMQ name server. Like Apache's, it checks no credentials: keep it on a network that you trust.
#[derive(Parser)]
struct Arguments {
    /// Where to listen. The port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9876")]
    listen: String,
    /// Keep the KV store in this file, in the format of Java's kvConfig.json [default: in memory]
    #[arg(long, value_name = "FILE")]
    kv: Option<PathBuf>,
    /// Put ordered-topic settings into routes, as orderMessageEnable does
    #[arg(long)]
    ordered_topics: bool,
    /// Let a slave stand in for a missing master, as supportActingMaster does
    #[arg(long)]
    acting_masters: bool,
}

fn main() -> ExitCode {
    drivers::exit("namesrv", run(drivers::arguments()))
}

fn run(Arguments { listen, kv, ordered_topics, acting_masters }: Arguments) -> Result<bool> {
    let store = kv.as_deref().map(load).transpose()?.unwrap_or_default();
    let listener =
        TcpListener::bind(listen.trim()).map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    let address = listener.local_addr()?;
    let config = Config::default()
        .registry(registry::Config::default().ordered_topics(ordered_topics).acting_masters(acting_masters));
    let mut driver = Driver::new(NameServer::new(config, store, Time::ZERO)?)?;
    driver.listen(listener, NameServer::accept);
    driver.on_signal(NameServer::shutdown)?;
    drivers::announce(format_args!("listening on {address}"));

    loop {
        match driver.next()? {
            Output::Action(Action::Save(store)) => {
                let saved = kv
                    .iter()
                    .try_for_each(|path| files::replace(path, &store.to_json()))
                    .map_err(|error| error.to_string());
                if let Err(cause) = &saved {
                    log::line(format_args!("a change to the KV store is refused: {cause}"));
                }
                driver.machine.handle_saved(driver.now(), saved.as_ref().copied().map_err(String::as_str));
            }
            Output::Event(Event::Registry(registry::Event::Joined {
                cluster,
                broker_name,
                id,
                address,
                ..
            })) => {
                log::line(format_args!(
                    "broker {broker_name:?} {id} of {cluster:?} at {address:?} has joined"
                ));
            }
            Output::Event(Event::Registry(registry::Event::Left {
                cluster,
                broker_name,
                id,
                address,
                why,
                ..
            })) => {
                log::line(format_args!(
                    "broker {broker_name:?} {id} of {cluster:?} at {address:?} has left: {why:?}"
                ));
            }
            Output::Event(Event::Transport(transport::Event::Closed {
                peer,
                reason: CloseReason::BadFrame(error),
                ..
            })) => {
                log::line(format_args!("closed {peer}: {error}"));
            }
            Output::Event(Event::Stopped) => return Ok(true),
            Output::Event(_) => {}
        }
    }
}

fn load(path: &Path) -> Result<KvStore> {
    let Some(text) = files::read_if_there(path)? else {
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|error| files::about(path, error))?;
        return Ok(KvStore::default());
    };
    let damaged = |error| {
        files::about(path, format!("this is no whole kvConfig.json ({error}); mend it or move it away"))
    };
    Ok(KvStore::from_json(&text).map_err(damaged)?)
}
