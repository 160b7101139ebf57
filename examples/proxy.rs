//! A forwarding proxy that rewrites the addresses of brokers, with the codec alone and a task for each client.
//!
//! `fronts` keeps a port for each broker, `relay` passes a client's frames on, `rewrite` changes the replies that
//! name brokers, and `budget` bounds the memory of all relays. All runs on one thread.

mod drivers;
mod proxy {
    pub mod budget;
    pub mod connect;
    pub mod fronts;
    pub mod relay;
    pub mod rewrite;
}

use std::cell::RefCell;
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use clap::Parser;
use drivers::log::{self, Trouble};
use drivers::{Result, positive, seconds};
use proxy::budget::Budget;
use proxy::fronts::Fronts;
use proxy::relay;
use rocketmq_wire::address::Address;
use tokio::net::TcpListener;
use tokio::task::{self, LocalSet};
use tokio::time::sleep;

/// No event says that there are file descriptors again.
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Stands in front of a name server, and gives each broker that it names a port here too.
#[derive(Parser)]
struct Arguments {
    /// The name server, as in host:9876
    #[arg(long, short, env = "NAMESRV_ADDR", value_name = "ADDR")]
    namesrv: Address,
    /// Where to listen. Routes will name this IP, so clients must be able to reach it. The port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:9877")]
    listen: SocketAddr,
    /// How many clients' connections there may be, over all ports. Each takes two file descriptors
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = 10_000)]
    max_connections: usize,
    /// How much all connections together may buffer. Past it, a large holder is closed: the one silent for longest
    #[arg(long, value_name = "BYTES", value_parser = positive, default_value_t = 256 << 20)]
    max_buffered: usize,
    /// How many addresses of brokers may have a port. Past it, the one that was named longest ago loses its own
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = 1000)]
    max_brokers: usize,
    /// Close a broker's port when no reply has named it and no client has been connected to it for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "300")]
    forget_after: Duration,
}

/// What all tasks share.
struct Proxy {
    fronts: RefCell<Fronts>,
    budget: Rc<Budget>,
    cannot_accept: Trouble,
    refusing: Trouble,
    cannot_rewrite: Trouble,
}

/// Where the clients of one port are relayed to. The port and each of its relays hold a reference.
struct Server {
    address: Address,
    unreachable: Trouble,
}

impl Server {
    fn new(address: Address) -> Rc<Self> {
        Rc::new(Self { address, unreachable: Trouble::default() })
    }
}

fn main() -> ExitCode {
    drivers::exit("proxy", run(drivers::arguments()))
}

fn run(arguments: Arguments) -> Result<bool> {
    if arguments.listen.ip().is_unspecified() {
        return Err("--listen needs an IP that clients can reach, since routes will name it".into());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let Err(error) = LocalSet::new().block_on(&runtime, run_for_ever(arguments));
    Err(error)
}

async fn run_for_ever(arguments: Arguments) -> Result<Infallible> {
    let Arguments { namesrv, listen, max_connections, max_buffered, max_brokers, forget_after } = arguments;
    let listener = bind(listen).map_err(|error| format!("cannot listen on {listen}: {error}"))?;
    drivers::announce(format_args!("listening on {}", listener.local_addr()?));
    let proxy = Rc::new(Proxy {
        fronts: RefCell::new(Fronts::new(listen, max_brokers)),
        budget: Budget::new(max_connections, max_buffered),
        cannot_accept: Trouble::default(),
        refusing: Trouble::default(),
        cannot_rewrite: Trouble::default(),
    });
    task::spawn_local(serve(proxy.clone(), listener, Server::new(namesrv)));
    loop {
        sleep(forget_after / 10).await;
        proxy.fronts.borrow_mut().close_unused(forget_after);
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

/// Relays each client of a port to its server. The relays go on when this task is aborted.
async fn serve(proxy: Rc<Proxy>, listener: TcpListener, server: Rc<Server>) {
    loop {
        let (client, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            // That peer has left already.
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
            Err(error) => {
                proxy
                    .cannot_accept
                    .report(format_args!("cannot accept connections, so new peers wait: {error}"));
                sleep(ACCEPT_RETRY_INTERVAL).await;
                continue;
            }
        };
        let Some(account) = proxy.budget.open_account() else {
            proxy.refusing.report("refusing connections: the limit --max-connections has been reached");
            continue;
        };
        let proxy = proxy.clone();
        let server = server.clone();
        task::spawn_local(async move {
            if let Err(error) = relay::run(&proxy, client, &server, &account).await {
                log::line(format_args!("{}: closed {peer}: {error}", server.address));
            }
        });
    }
}
