//! The crate's name server and its broker in memory, on loopback.

use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{self, Identity};
use rocketmq_wire::machine::{Either, First, Pair, Second, Time};
use rocketmq_wire::namesrv::NameServer;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::testing::{BrokerConfig, MemoryBroker, Storage};
use support::drivers::blocking::Driver;
use support::drivers::{Output, wall_clock};

type Job = Box<dyn FnOnce(&mut Driver<Pair<NameServer, MemoryBroker>>) + Send>;

/// They live as long as the tests.
pub struct Servers {
    /// For `--namesrv`.
    pub list: String,
    remote: Box<dyn Fn(Job)>,
}

impl Servers {
    /// Returns once `orders` has a route, with so many queues.
    pub fn start(queues: i32) -> Self {
        let (for_lookups, name_server) = listener();
        let (for_clients, address) = listener();
        let name_servers = AddressList::from_iter([name_server.clone()]);
        let config = BrokerConfig::default().broker(broker::Config::default().name_servers(name_servers));
        let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, address);
        let mut broker =
            MemoryBroker::new(config, identity, Storage::default(), Time::ZERO, wall_clock()).unwrap();
        let mut topic = TopicConfig::new("orders");
        topic.read_queues = queues;
        topic.write_queues = queues;
        broker.put_topic(topic).unwrap();

        let registry = NameServer::new(Default::default(), Default::default(), Time::ZERO).unwrap();
        let mut driver = Driver::new(Pair::new(registry, broker)).unwrap();
        driver.listen(for_lookups, First(())).unwrap();
        driver.listen(for_clients, Second(())).unwrap();
        loop {
            if let Output::Event(Either::Second(broker::Event::Registration(it))) = driver.next().unwrap() {
                it.outcome.unwrap();
                break;
            }
        }
        let remote = Box::new(driver.remote());
        thread::spawn(move || while driver.next().is_ok() {});
        Self { list: name_server.to_string(), remote }
    }

    pub fn with<T: Send + 'static>(&self, act: impl FnOnce(&mut MemoryBroker) -> T + Send + 'static) -> T {
        let (sender, result) = mpsc::channel();
        (self.remote)(Box::new(move |driver| _ = sender.send(act(driver.machine.second_mut()))));
        result.recv().expect("the servers have stopped")
    }
}

fn listener() -> (TcpListener, Address) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address.into())
}
