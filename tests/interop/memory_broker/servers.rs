//! This crate's servers, each on a loopback port and a thread of its own.

use std::fmt::Debug;
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use rocketmq_wire::address::Address;
use rocketmq_wire::broker::{self, Identity};
use rocketmq_wire::machine::{Accepting, Io, Step, Time, earliest};
use rocketmq_wire::namesrv::NameServer;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::testing::{BrokerConfig, MemoryBroker, Storage};

mod sockets {
    include!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/code/sockets.rs"));
}
use sockets::{Input, Sockets};

/// Dropping it ends the thread.
pub struct Served {
    pub address: String,
    _wanted: Arc<()>,
}

pub fn name_server() -> Served {
    serve(|_, now| NameServer::new(Default::default(), Default::default(), now).unwrap())
}

pub fn memory_broker(config: BrokerConfig, name_server: &str) -> Served {
    let config = config.broker(broker::Config::default().name_servers(name_server.parse().unwrap()));
    serve(|address, now| {
        let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, address);
        MemoryBroker::new(config, identity, Storage::default(), now, SystemTime::now().into()).unwrap()
    })
}

fn serve<M: Accepting<Action: Debug>>(make: impl FnOnce(Address, Time) -> M + Send + 'static) -> Served {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let wanted = Arc::new(());
    let is_wanted = Arc::downgrade(&wanted);
    thread::spawn(move || {
        let mut sockets = Sockets::new();
        sockets.listen(listener);
        let mut machine = make(address.into(), sockets.now());
        while is_wanted.strong_count() > 0 {
            step(&mut machine, &mut sockets);
        }
    });
    Served { address: address.to_string(), _wanted: wanted }
}

fn step(machine: &mut impl Accepting<Action: Debug>, sockets: &mut Sockets) {
    match machine.poll() {
        Step::Io(Io::Connect { conn, to }) => sockets.connect(conn, &to),
        Step::Io(Io::Send { conn, bytes }) => sockets.send(conn, &bytes),
        Step::Io(Io::Close { conn }) => sockets.close(conn),
        Step::Do(action) => panic!("the script asks for no {action:?}"),
        Step::Note(_) => {}
        Step::Idle { wake } => {
            match sockets.wait(earliest([wake, Some(sockets.now() + Duration::from_secs(1))])) {
                Input::Accepted(socket, peer) => {
                    let conn = machine.handle_accepted(sockets.now(), (), peer).unwrap();
                    sockets.adopt(conn, socket);
                }
                Input::Connected(conn) => machine.handle_connected(sockets.now(), conn),
                Input::Read(conn, bytes) => {
                    let taken = machine.handle_bytes(sockets.now(), conn, &bytes);
                    sockets.put_back(conn, &bytes[taken..]);
                }
                Input::Written(conn, count) => machine.handle_written(sockets.now(), conn, count),
                Input::Closed(conn, cause) => machine.handle_closed(sockets.now(), conn, &cause),
                Input::Timeout => machine.handle_timeout(sockets.now()),
            }
        }
    }
}
