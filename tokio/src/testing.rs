use std::io;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::{Duration, SystemTime};

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::Identity;
use rocketmq_wire::machine::{Accepting, Time};
use rocketmq_wire::namesrv::{self, NameServer};
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::testing::{BrokerConfig, MemoryBroker, Storage};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::Options;
use crate::driver::{Driver, Output};
use crate::shared::Shared;

/// A name server and `broker-a` of `DefaultCluster`, in memory and on free loopback ports. Any client can use them, Java's too.
///
/// They run as tasks of the present runtime, in real time, until this is dropped.
pub struct TestCluster {
    address: Address,
    name_server: Arc<Shared<Driver<NameServer>>>,
    broker: Arc<Shared<Driver<MemoryBroker>>>,
    _tasks: JoinSet<()>,
}

impl TestCluster {
    /// Starts them with these topics, which have four queues each. A send makes any other.
    ///
    /// # Errors
    ///
    /// If there is no free port, or a name is not allowed.
    pub async fn start(topics: &[&str]) -> io::Result<Self> {
        Self::start_with(BrokerConfig::default(), topics).await
    }

    /// Like [`start`](Self::start), with other settings for the broker, such as a shorter wait before it checks a transaction.
    ///
    /// # Errors
    ///
    /// As [`start`](Self::start), and if a setting cannot work.
    pub async fn start_with(mut config: BrokerConfig, topics: &[&str]) -> io::Result<Self> {
        let mut tasks = JoinSet::new();
        let (listener, address) = listen().await?;
        let name_server =
            NameServer::new(Default::default(), Default::default(), Time::ZERO).map_err(io::Error::other)?;
        let name_server = serve(&mut tasks, name_server, listener, |server, namesrv::Action::Save(_)| {
            server.handle_saved(server.now(), Ok(()));
        });

        let (listener, broker_address) = listen().await?;
        config.broker.name_servers = AddressList::from_iter([address.clone()]);
        let identity = Identity::new("DefaultCluster", "broker-a", BrokerId::MASTER, broker_address);
        let broker =
            MemoryBroker::new(config, identity, Storage::default(), Time::ZERO, SystemTime::now().into());
        let broker =
            serve(&mut tasks, broker.map_err(io::Error::other)?, listener, |_, never| match never {});

        let cluster = Self { address, name_server, broker, _tasks: tasks };
        cluster.await_name_server(|server| !server.registry().cluster_info().brokers.is_empty()).await?;
        for topic in topics {
            cluster.create_topic(topic, 4).await?;
        }
        Ok(cluster)
    }

    /// The name server, as `127.0.0.1:port`.
    pub fn name_servers(&self) -> String {
        self.address.to_string()
    }

    /// The default settings of a client, with this name server.
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.client.name_servers = AddressList::from_iter([self.address.clone()]);
        options
    }

    /// Makes a topic with so many queues, or changes it to that. It has its route on return.
    ///
    /// # Errors
    ///
    /// If the name is not allowed.
    pub async fn create_topic(&self, name: &str, queues: u16) -> io::Result<()> {
        let mut topic = TopicConfig::new(name);
        topic.read_queues = queues.into();
        topic.write_queues = queues.into();
        self.with_broker(|broker| broker.put_topic(topic)).map_err(io::Error::other)?;
        let is_routed = |server: &NameServer| {
            server
                .registry()
                .route(name)
                .is_some_and(|route| route.queues.iter().any(|it| it.write_queues == queues.into()))
        };
        self.await_name_server(is_routed).await
    }

    /// As after a crash: the broker keeps what it has stored, and loses its connections, members and locks.
    pub fn restart_broker(&self) {
        self.with_broker(|broker| broker.restart(broker.now()));
    }

    /// The broker, to see what it has stored, or to inject a [`Fault`](rocketmq_wire::testing::Fault).
    pub fn with_broker<T>(&self, work: impl FnOnce(&mut MemoryBroker) -> T) -> T {
        self.broker.command(|driver| {
            let now = driver.now();
            rocketmq_wire::machine::Machine::handle_timeout(driver.machine_mut(), now);
            work(driver.machine_mut())
        })
    }

    async fn await_name_server(&self, is_ready: impl Fn(&NameServer) -> bool) -> io::Result<()> {
        let wait = async {
            while !self.name_server.look(|driver| is_ready(driver.machine())) {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), wait)
            .await
            .map_err(|_| io::Error::other("the broker has not registered"))
    }
}

impl std::fmt::Debug for TestCluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TestCluster").field("name_server", &self.address).finish_non_exhaustive()
    }
}

async fn listen() -> io::Result<(TcpListener, Address)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    Ok((listener, address.into()))
}

fn serve<M: Accepting + Send + 'static>(
    tasks: &mut JoinSet<()>,
    machine: M,
    listener: TcpListener,
    act: fn(&mut M, M::Action),
) -> Arc<Shared<Driver<M>>> {
    let mut driver = Driver::new(machine);
    driver.listen(listener, ());
    let shared = Arc::new(Shared::new(driver));
    let own = shared.clone();
    tasks.spawn(async move {
        own.drive(|driver, cx| -> Poll<()> {
            loop {
                if let Output::Action(action) = ready!(driver.poll_next(cx)) {
                    act(driver.machine_mut(), action);
                }
            }
        })
        .await
    });
    shared
}
