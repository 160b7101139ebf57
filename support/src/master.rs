//! This crate's `Broker` on a thread, with a log in memory.

use std::net::TcpListener;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};

use rocketmq_wire::broker::{Action, Broker, Config, Event, HaListener, Identity, Topics};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::Envelope;
use rocketmq_wire::machine::Time;
use rocketmq_wire::protocol::BrokerId;
use rocketmq_wire::protocol::topics::TopicConfig;

use crate::drivers::blocking::Driver;
use crate::drivers::{Output, wall_clock};

/// The size of every master's log files, which is small so that many fill up.
pub const FILE_LEN: usize = 64 << 10;

type Job = Box<dyn FnOnce(&mut Driver<Broker>) + Send>;

pub struct OurMaster {
    pub address: String,
    log: Arc<Mutex<Vec<u8>>>,
    records: u64,
    remote: Box<dyn Fn(Job)>,
    thread: JoinHandle<()>,
}

impl OurMaster {
    /// Listens where Java's would: on `port`, two below it, and for slaves one above it.
    pub fn start(config: Config, name: &str, port: u16, topics: &[impl AsRef<str>]) -> Self {
        let address = format!("127.0.0.1:{port}");
        let identity = Identity::new("DefaultCluster", name, BrokerId::MASTER, address.parse().unwrap());
        let topics = Topics::new(wall_clock(), topics.iter().map(|name| TopicConfig::new(name.as_ref())));
        let mut driver =
            Driver::new(Broker::new(config, identity, topics, 0..0, Time::ZERO).unwrap()).unwrap();
        let listener = |port| TcpListener::bind(("127.0.0.1", port)).unwrap();
        driver.listen(listener(port), ()).unwrap();
        driver.listen(listener(port - 2), ()).unwrap();
        driver.listen(listener(port + 1), HaListener).unwrap();
        let log = Arc::new(Mutex::new(Vec::new()));
        let remote = Box::new(driver.remote());
        let thread = thread::spawn({
            let log = log.clone();
            move || serve(driver, &log)
        });
        Self { address, log, records: 0, remote, thread }
    }

    pub fn with<T: Send + 'static>(&self, act: impl FnOnce(&mut Broker, Time) -> T + Send + 'static) -> T {
        let (sender, result) = mpsc::channel();
        (self.remote)(Box::new(move |driver| {
            let now = driver.now();
            _ = sender.send(act(&mut driver.machine, now));
        }));
        result.recv().expect("the broker has stopped")
    }

    /// Stores messages in queue 0 of `Orders`, as Java would: a filler ends a file that has no room for the next.
    pub fn store(&mut self, count: usize, body_len: usize) {
        let mut log = self.log.lock().unwrap();
        for _ in 0..count {
            let room = FILE_LEN - log.len() % FILE_LEN;
            if record(0, 0, body_len).len() + 8 > room {
                log.extend([(room as u32).to_be_bytes(), 0xCBD4_3194_u32.to_be_bytes()].concat());
                log.extend(vec![0; room - 8]);
            }
            let offset = log.len() as u64;
            log.extend(record(offset, self.records, body_len));
            self.records += 1;
        }
        let end = log.len() as u64;
        drop(log);
        self.with(move |broker, now| broker.set_log(now, 0..end));
    }

    /// As a restart on a new disk, though connections at the main port stay.
    pub fn lose_everything(&mut self) {
        self.keep_only(0);
        self.records = 0;
    }

    /// As a restart that has lost the topic, and the log from `len` on.
    pub fn keep_only(&mut self, len: usize) {
        self.with(move |broker, now| {
            // A change of role drops the slaves.
            broker.set_id(now, wall_clock(), BrokerId(9));
            broker.set_id(now, wall_clock(), BrokerId::MASTER);
            broker.set_log(now, 0..len as u64);
            broker.remove_topic(now, wall_clock(), "Orders");
        });
        self.log.lock().unwrap().truncate(len);
    }

    pub fn log(&self) -> Vec<u8> {
        self.log.lock().unwrap().clone()
    }

    /// Returns once the broker has stopped.
    pub fn shutdown(self) {
        self.with(Broker::shutdown);
        self.thread.join().unwrap();
    }
}

fn serve(mut driver: Driver<Broker>, log: &Mutex<Vec<u8>>) {
    loop {
        let output = driver.next().unwrap();
        let now = driver.now();
        let broker = &mut driver.machine;
        match output {
            Output::Action(Action::Read(read)) => {
                broker.handle_read(now, read, &log.lock().unwrap()[read.offset as usize..][..read.len]);
            }
            Output::Action(Action::Append(_)) => panic!("a master copies no log"),
            // `mqadmin clusterList` asks each broker for its figures.
            Output::Event(Event::Request { conn, frame, .. }) if frame.code() == 28 => {
                let figures = br#"{"table":{"putTps":"0","getTransferedTps":"0","getTransferredTps":"0"}}"#;
                let reply = Envelope::reply(&frame, ResponseCode::SUCCESS).to_frame(&(), figures).unwrap();
                broker.pool_mut().reply(now, conn, &reply).unwrap();
            }
            Output::Event(Event::Request { conn, frame, .. }) => {
                broker.pool_mut().refuse_code(now, conn, &frame)
            }
            Output::Event(Event::Stopped) => return,
            Output::Event(_) => {}
        }
    }
}

fn record(offset: u64, index: u64, body_len: usize) -> Vec<u8> {
    let body = vec![b'a' + (index % 26) as u8; body_len];
    let time_and_host = [&wall_clock().0.to_be_bytes()[..], &[127, 0, 0, 1, 0, 0, 0, 1]].concat();
    let rest = [
        &0xDAA3_20A7_u32.to_be_bytes()[..],
        &(crc32fast::hash(&body) & 0x7FFF_FFFF).to_be_bytes(),
        &[0; 8], // The queue and the flag.
        &index.to_be_bytes(),
        &offset.to_be_bytes(),
        &[0; 4], // The system's flags.
        &time_and_host,
        &time_and_host,
        &[0; 12], // Retries and the transaction.
        &(body_len as u32).to_be_bytes(),
        &body,
        b"\x06Orders\0\0",
    ]
    .concat();
    [&(rest.len() as u32 + 4).to_be_bytes()[..], &rest].concat()
}
