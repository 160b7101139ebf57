//! The blocking driver with three machines at once, two of which listen.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{self, Broker, HaListener, Identity, Topics};
use rocketmq_wire::client::{self, Client, Target, routes};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::machine::{Either, First, Pair, Second, Time};
use rocketmq_wire::namesrv::NameServer;
use rocketmq_wire::protocol::pull::{Pull, PullHeader};
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::protocol::{BrokerId, Call};
use support::drivers::blocking::Driver;
use support::drivers::{Output, wall_clock};

/// Two servers, and a client.
type Cluster = Pair<Pair<NameServer, Broker>, Client>;

const LOG_LEN: u64 = 100;

fn listener() -> (TcpListener, Address) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address.into())
}

/// Gives the driver, and the broker's address for slaves.
fn start() -> (Driver<Cluster>, Address) {
    let (for_lookups, name_server_address) = listener();
    let (for_clients, broker_address) = listener();
    let (for_slaves, ha_address) = listener();
    let name_servers = AddressList::from_iter([name_server_address]);

    let name_server = NameServer::new(Default::default(), Default::default(), Time::ZERO).unwrap();
    let config = broker::Config::default().name_servers(name_servers.clone());
    let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, broker_address);
    let topics = Topics::new(wall_clock(), [TopicConfig::new("orders")]);
    let broker = Broker::new(config, identity, topics, 0..LOG_LEN, Time::ZERO).unwrap();
    let client = Client::new(client::Config::default().name_servers(name_servers), Time::ZERO, 1).unwrap();

    let mut driver = Driver::new(Pair::new(Pair::new(name_server, broker), client)).unwrap();
    driver.listen(for_lookups, First(First(()))).unwrap();
    driver.listen(for_clients, First(Second(()))).unwrap();
    driver.listen(for_slaves, First(Second(HaListener))).unwrap();
    (driver, ha_address)
}

fn next(driver: &mut Driver<Cluster>) -> Output<Cluster> {
    driver.next_before(Time::ZERO + Duration::from_secs(30)).unwrap().expect("nothing more happens")
}

#[test]
fn a_client_finds_and_asks_a_broker_on_its_own_driver() {
    let (mut driver, _) = start();
    let reply = loop {
        let Output::Event(event) = next(&mut driver) else { continue };
        let now = driver.now();
        match event {
            Either::First(Either::Second(broker::Event::Registration(registration))) => {
                registration.outcome.unwrap();
                driver.machine.second_mut().watch(now, "orders").unwrap();
            }
            Either::Second(client::Event::Route(routes::Event::Changed { .. })) => {
                let header = PullHeader::new("readers", "orders", 0, 0);
                let client = driver.machine.second_mut();
                _ = client.request(now, Target::Master("broker-a"), Call::<Pull>::new(&header)).unwrap();
            }
            Either::First(Either::Second(broker::Event::Request { conn, frame, .. })) => {
                let pool = driver.machine.first_mut().second_mut().pool_mut();
                pool.refuse(now, conn, &frame, ResponseCode::NO_PERMISSION, "not today");
            }
            Either::Second(client::Event::Ended { outcome, .. }) => break outcome.unwrap(),
            _ => {}
        }
    };
    assert_eq!(reply.response_code(), Some(ResponseCode::NO_PERMISSION));
    assert_eq!(reply.remark().as_deref(), Some("not today"));
}

#[test]
fn a_peer_at_the_ha_listener_is_served_as_a_slave() {
    let (mut driver, ha_address) = start();
    let mut slave = TcpStream::connect(ha_address.to_string()).unwrap();
    // A slave begins with the end of its own log.
    slave.write_all(&40_u64.to_be_bytes()).unwrap();
    let read = loop {
        if let Output::Action(Either::First(Either::Second(broker::Action::Read(read)))) = next(&mut driver) {
            break read;
        }
    };
    assert_eq!(read.offset + read.len as u64, LOG_LEN);
}
