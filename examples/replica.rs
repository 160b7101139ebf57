//! A live copy of a broker's log and tables.

mod drivers;
mod replica {
    pub mod classic;
    pub mod commit_log;
    pub mod folder;
    pub mod learner;
    pub mod proof;
    pub mod records;
    pub mod status;
}

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Parser};
use drivers::{Result, files};
use replica::commit_log::Log;
use replica::{classic, folder, learner};
use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::Identity;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::protocol::BrokerId;

/// Keeps a live copy of a broker's log and tables, as its slave. It serves no reads.
#[derive(Parser)]
#[command(group(ArgGroup::new("mode").required(true)))]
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
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..), group = "mode")]
    id: Option<i64>,
    /// The controllers, as in 'host-a:9878;host-b:9878': be a learner of whichever broker they make master
    #[arg(long, value_name = "LIST", group = "mode")]
    controller: Option<AddressList>,
    /// Where to listen. This is also the address that is registered
    #[arg(long, value_name = "ADDR")]
    listen: Address,
    /// Where to keep the copy, in commitlog/ and config/
    #[arg(long)]
    dir: PathBuf,
}

/// How much of the log's end is compared with the master's: more than the largest message.
const OVERLAP: usize = 5 << 20;

const NO_READS: (ResponseCode, &str) = (
    ResponseCode::SERVICE_NOT_AVAILABLE,
    "this replica only keeps a copy and serves no reads; ask the master",
);

/// What both modes start from.
struct Replica {
    name_servers: AddressList,
    identity: Identity,
    listener: TcpListener,
    dir: PathBuf,
    log: Log,
}

impl Replica {
    fn announce(&self) {
        let end = self.log.range().end;
        drivers::announce(format_args!("listening on {}; the log ends at {end}", self.identity.address));
    }
}

fn main() -> ExitCode {
    drivers::exit("replica", run(drivers::arguments()))
}

fn run(Arguments { namesrv, cluster, broker_name, id, controller, listen, dir }: Arguments) -> Result<bool> {
    let _lock = folder::lock(&dir)?;
    let listener = TcpListener::bind((listen.host(), listen.port()))
        .map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    let log = Log::open(&dir.join("commitlog"))?;
    let tables = dir.join("config");
    std::fs::create_dir_all(&tables).map_err(|error| files::about(&tables, error))?;

    let identity = Identity::new(cluster, broker_name, BrokerId(id.unwrap_or(-1)), listen);
    let replica = Replica { name_servers: namesrv, identity, listener, dir, log };
    match controller {
        Some(controllers) => learner::run(replica, controllers),
        None => classic::run(replica),
    }
}
