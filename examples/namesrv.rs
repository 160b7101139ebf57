//! A name server that Java's brokers, clients and tools work with.

mod drivers;

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use drivers::blocking::Driver;
use drivers::{Output, Result, files, log, positive};
use rocketmq_wire::frame::{Format, MAX_FRAME_LEN};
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
    #[command(flatten, next_help_heading = "Caps")]
    caps: Caps,
}

#[derive(clap::Args)]
struct Caps {
    /// How many connections there may be. More are closed at once
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = 10_000)]
    max_connections: usize,
    /// The largest request or reply
    #[arg(long, value_name = "BYTES", value_parser = positive, default_value_t = MAX_FRAME_LEN)]
    max_frame_len: usize,
    /// How much of its replies a peer may leave unread before its requests wait
    #[arg(long, value_name = "BYTES", value_parser = positive, default_value_t = 1 << 20)]
    max_backlog: usize,
    /// How much all connections together may buffer. Past it, a large holder is closed: the one silent for longest
    /// [default: 256 MiB, or the backlog and two frames if that is more]
    #[arg(long, value_name = "BYTES", value_parser = positive)]
    max_buffered: Option<usize>,
    /// How many brokers may register
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = 10_000)]
    max_brokers: usize,
    /// How many topics there may be, each counted once for every group of brokers that holds it
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = 10_000_000)]
    max_routes: usize,
    /// How large the KV store may grow
    #[arg(long, value_name = "BYTES", value_parser = positive, default_value_t = 8 << 20)]
    max_kv_len: usize,
}

impl Arguments {
    fn config(&self) -> Config {
        let caps = &self.caps;
        let format = Format::default().max_frame_len(caps.max_frame_len);
        let mut transport = transport::Config::default()
            .format(format.clone())
            .max_connections(caps.max_connections)
            .max_backlog(caps.max_backlog);
        if let Some(len) = caps.max_buffered {
            transport = transport.max_buffered(len);
        }
        let registry = registry::Config::default()
            .format(format)
            .ordered_topics(self.ordered_topics)
            .acting_masters(self.acting_masters)
            .max_brokers(caps.max_brokers)
            .max_routes(caps.max_routes)
            .max_kv_len(caps.max_kv_len);
        Config::default().transport(transport).registry(registry)
    }
}

fn main() -> ExitCode {
    drivers::exit("namesrv", run(drivers::arguments()))
}

fn run(arguments: Arguments) -> Result<bool> {
    let Arguments { listen, kv, .. } = &arguments;
    let store = kv.as_deref().map(load).transpose()?.unwrap_or_default();
    let listener =
        TcpListener::bind(listen.trim()).map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    let address = listener.local_addr()?;
    let mut driver = Driver::new(NameServer::new(arguments.config(), store, Time::ZERO)?)?;
    driver.listen(listener, ())?;
    driver.on_signal(NameServer::shutdown)?;
    drivers::announce(format_args!("listening on {address}"));

    loop {
        match driver.next()? {
            Output::Action(Action::Save(store)) => {
                let saved = match kv {
                    Some(path) => files::replace(path, &store.to_json()).map_err(|error| error.to_string()),
                    None => Ok(()),
                };
                if let Err(cause) = &saved {
                    log::line(format_args!("a change to the KV store is refused: {cause}"));
                }
                driver.machine.handle_saved(driver.now(), saved.as_ref().copied().map_err(String::as_str));
            }
            Output::Event(Event::Stopped) => return Ok(true),
            Output::Event(event) => log_event(&event),
        }
    }
}

fn log_event(event: &Event) {
    use registry::Event::{Joined, Left};
    use transport::Event::Closed;

    match event {
        Event::Registry(Joined { cluster, broker_name, id, address, .. }) => {
            log::line(format_args!("broker {broker_name:?} {id} of {cluster:?} at {address:?} has joined"));
        }
        Event::Registry(Left { cluster, broker_name, id, address, why, .. }) => {
            log::line(format_args!(
                "broker {broker_name:?} {id} of {cluster:?} at {address:?} has left: {why:?}"
            ));
        }
        Event::Transport(Closed { peer, reason: CloseReason::BadFrame(error), .. }) => {
            log::line(format_args!("closed {peer}: {error}"));
        }
        Event::Transport(Closed { peer, reason: reason @ CloseReason::Evicted, .. }) => {
            log::line(format_args!("closed {peer}: {reason}"));
        }
        _ => {}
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
