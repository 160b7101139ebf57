//! A small cluster inside this process, for trying `route` without one.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::time::Duration;
use std::{io, thread};

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{self, Broker, Identity, Topics};
use rocketmq_wire::machine::Time;
use rocketmq_wire::namesrv::{self, NameServer};
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfig;

use crate::drivers::blocking::Driver;
use crate::drivers::{self, Output, Result};

/// The broker's topics, and how many queues each has.
pub const TOPICS: [(&str, i32); 2] = [("orders", 4), ("payments", 2)];

/// Starts two name servers and a broker on loopback, and returns once it has registered with both.
pub fn start() -> Result<AddressList> {
    let name_servers = AddressList::from_iter([name_server()?, name_server()?]);
    let (listener, address) = listen()?;
    let topics = TOPICS.map(|(name, queues)| {
        let mut topic = TopicConfig::new(name);
        topic.read_queues = queues;
        topic.write_queues = queues;
        topic
    });
    let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, address);
    let config = broker::Config::default().name_servers(name_servers.clone());
    let mut driver = Driver::new(Broker::new(
        config,
        identity,
        Topics::new(drivers::wall_clock(), topics),
        0..0,
        Time::ZERO,
    )?)?;
    driver.listen(listener, ())?;

    let mut registered = BTreeSet::new();
    while registered.len() < name_servers.len() {
        let output = driver
            .next_before(Time::ZERO + Duration::from_secs(10))?
            .ok_or("the embedded broker could not register")?;
        if let Output::Event(broker::Event::Registration(registration)) = output {
            registration.outcome?;
            registered.insert(registration.server);
        }
    }
    thread::Builder::new().spawn(move || -> io::Result<()> {
        loop {
            if let Output::Event(broker::Event::Request { conn, frame, .. }) = driver.next()? {
                let now = driver.now();
                driver.machine.pool_mut().refuse_code(now, conn, &frame);
            }
        }
    })?;
    Ok(name_servers)
}

fn name_server() -> Result<Address> {
    let (listener, address) = listen()?;
    let mut driver =
        Driver::new(NameServer::new(namesrv::Config::default(), Default::default(), Time::ZERO)?)?;
    driver.listen(listener, ())?;
    thread::Builder::new().spawn(move || -> io::Result<()> {
        loop {
            if let Output::Action(namesrv::Action::Save(_)) = driver.next()? {
                driver.machine.handle_saved(driver.now(), Ok(()));
            }
        }
    })?;
    Ok(address)
}

fn listen() -> io::Result<(TcpListener, Address)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    Ok((listener, address.into()))
}
