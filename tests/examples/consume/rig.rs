//! A name server and a broker on loopback, and the program as a member of the group `billing` on the topic `orders`.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;

use rocketmq_wire::address::{Address, AddressList};
use rocketmq_wire::broker::{self, Identity};
use rocketmq_wire::machine::{Either, First, Pair, Second, Time};
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::namesrv::NameServer;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfig;
use rocketmq_wire::testing::{BrokerConfig, MemoryBroker, Storage};
use serde_json::Value;
use support::drivers::blocking::Driver;
use support::drivers::{Output, wall_clock};
use support::programs::example;
use tempfile::TempDir;

use crate::process::{signal, wait_until};

type Servers = Pair<NameServer, MemoryBroker>;
type Job = Box<dyn FnOnce(&mut Driver<Servers>) + Send>;

/// Its servers live as long as the tests.
pub struct Rig {
    name_server: Address,
    remote: Box<dyn Fn(Job)>,
    /// Where the programs run.
    folder: TempDir,
}

impl Rig {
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
        Self { name_server, remote, folder: TempDir::with_prefix("consume-").unwrap() }
    }

    pub fn with<T: Send + 'static>(&self, act: impl FnOnce(&mut MemoryBroker) -> T + Send + 'static) -> T {
        let (sender, result) = mpsc::channel();
        (self.remote)(Box::new(move |driver| _ = sender.send(act(driver.machine.second_mut()))));
        result.recv().expect("the servers have stopped")
    }

    pub fn store(&self, queue: i32, body: impl AsRef<[u8]>) {
        self.store_with(queue, body, &[]);
    }

    pub fn store_with(&self, queue: i32, body: impl AsRef<[u8]>, properties: &[(&str, &str)]) {
        let mut record = StoredMessage::new("orders");
        record.queue_id = queue;
        record.set_plain_body(body.as_ref().to_vec()).unwrap();
        for (key, value) in properties {
            record.properties.set(key, value).unwrap();
        }
        self.with(|broker| broker.append(record)).unwrap();
    }

    pub fn committed(&self, queue: i32) -> Option<i64> {
        self.with(move |broker| broker.storage().committed("billing", "orders", queue))
    }

    pub fn members(&self) -> usize {
        self.with(|broker| broker.members("billing").len())
    }

    pub fn is_locked(&self, queue: i32) -> bool {
        self.with(move |broker| broker.lock_holder("billing", "orders", queue).is_some())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The program with these further options, which are split at spaces.
    pub fn command(&self, options: &str) -> Command {
        let mut command = example("consume");
        command.args(["--namesrv", &self.name_server.to_string(), "--group", "billing", "--topic", "orders"]);
        command.args(options.split_whitespace()).current_dir(self.folder.path());
        command
    }

    pub fn consume(&self, options: &str) -> Member {
        Member::start(&mut self.command(options))
    }

    pub fn exec(&self, options: &str, script: &str) -> Member {
        Member::start(self.command(options).args(["--exec", script]))
    }
}

fn listener() -> (TcpListener, Address) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address.into())
}

/// A run of the program, whose output goes to files. Dropping it ends the process.
pub struct Member {
    child: Child,
    folder: TempDir,
}

impl Member {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, None)
    }

    pub fn start_with(command: &mut Command, out: Option<Stdio>) -> Self {
        let folder = TempDir::with_prefix("consume-").unwrap();
        let file = |name| Stdio::from(File::create(folder.path().join(name)).unwrap());
        command.stdout(out.unwrap_or_else(|| file("out"))).stderr(file("errors"));
        Self { child: command.spawn().unwrap(), folder }
    }

    pub fn out(&self) -> String {
        fs::read_to_string(self.folder.path().join("out")).unwrap()
    }

    pub fn errors(&self) -> String {
        fs::read_to_string(self.folder.path().join("errors")).unwrap()
    }

    /// The whole lines of `--json` so far.
    pub fn json(&self) -> Vec<Value> {
        let out = self.out();
        let lines = out.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn bodies(&self) -> Vec<String> {
        self.json().iter().map(|line| line["body"].as_str().unwrap().to_owned()).collect()
    }

    pub fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }

    #[track_caller]
    pub fn wait(&mut self) -> Option<i32> {
        wait_until("the program to end", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    /// Waits for the end, and checks the exit status and the last line.
    #[track_caller]
    pub fn ends(&mut self, status: i32, consumed: usize) -> &Self {
        assert_eq!(self.wait(), Some(status));
        assert_eq!(self.errors().lines().last(), Some(&*format!("consumed {consumed}")));
        self
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        // Shown if the test has failed.
        println!("{}", self.errors());
    }
}
