//! A `Consumer` on a thread of its own.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use rocketmq_wire::client::{self, Client};
use rocketmq_wire::consumer::{Config, Consumer, Delivery, Event, Filter, Group, Start, Token};
use rocketmq_wire::machine::Time;
use support::apache::Handled;
use support::drivers::blocking::Driver;
use support::drivers::{self, Output};

use super::cluster::Cluster;
use super::journal::Journal;

/// How soon the thread notices a job, or that a held delivery is due.
const TICK: Duration = Duration::from_millis(50);

pub enum Verdict {
    Acknowledge,
    Retry,
    RetryAfter(Duration),
    AcknowledgeAfter(Duration),
}

/// How a member is made. The group is `name` too.
#[derive(Clone)]
pub struct Plan {
    pub name: &'static str,
    pub topic: String,
    pub client: client::Config,
    pub config: Config,
    pub group: Group,
    pub filter: Filter,
    pub handler: fn(&Handled) -> Verdict,
}

impl Plan {
    /// It reads the whole topic of this name, and acknowledges everything.
    pub fn new(cluster: &Cluster, name: &'static str) -> Self {
        Self {
            name,
            topic: name.to_owned(),
            client: cluster.client_config(),
            config: Config::default(),
            group: Group::new(name).start(Start::First),
            filter: Filter::ALL,
            handler: |_| Verdict::Acknowledge,
        }
    }

    /// `member` is its name in the journal.
    pub fn join(&self, journal: &Journal, member: &'static str) -> Member {
        let client = Client::new(self.client.clone(), Time::ZERO, drivers::seed()).unwrap();
        let mut consumer = Consumer::new(self.config.clone(), client, drivers::wall_clock()).unwrap();
        consumer.join(Time::ZERO, self.group.clone()).unwrap();
        consumer.subscribe(Time::ZERO, self.name, &self.topic, self.filter.clone()).unwrap();
        let driver = Driver::new(consumer).unwrap();
        let (jobs, received) = mpsc::channel();
        let handler = self.handler;
        let write = journal.writer(member);
        let handle = move |delivery: &Delivery| {
            let handled = describe(delivery);
            let verdict = handler(&handled);
            write(handled);
            verdict
        };
        Member { jobs, thread: thread::spawn(move || run(driver, &received, handle)) }
    }
}

type Job = Box<dyn FnOnce(&mut Consumer) + Send>;

/// Dropping it closes its sockets with no word to anyone.
pub struct Member {
    jobs: Sender<Job>,
    thread: JoinHandle<()>,
}

impl Member {
    pub fn with<T: Send + 'static>(&self, job: impl FnOnce(&mut Consumer) -> T + Send + 'static) -> T {
        let (answer, answered) = mpsc::channel();
        self.jobs.send(Box::new(move |consumer| _ = answer.send(job(consumer)))).unwrap();
        answered.recv().expect("the member has failed")
    }

    /// Shuts it down, and waits for that.
    pub fn leave(self) {
        self.with(|consumer| consumer.shutdown(consumer.now()));
        self.thread.join().expect("the member has failed");
    }

    /// To brokers this is what a SIGKILL is.
    pub fn kill(self) {
        drop(self.jobs);
        self.thread.join().expect("the member has failed");
    }
}

fn run(mut driver: Driver<Consumer>, jobs: &Receiver<Job>, handle: impl Fn(&Delivery) -> Verdict) {
    let mut held: Vec<(Time, Token)> = Vec::new();
    loop {
        match jobs.try_recv() {
            Ok(job) => job(&mut driver.machine),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return,
        }
        match driver.next_before(driver.now() + TICK).unwrap() {
            Some(Output::Event(Event::Stopped)) => return,
            Some(Output::Event(Event::Failed { group, queue, task, error, .. })) => {
                println!("{group}: {task:?} has failed for {queue:?}: {error}");
            }
            _ => {}
        }
        let now = driver.now();
        let consumer = &mut driver.machine;
        for (_, token) in held.extract_if(.., |(until, _)| *until <= now) {
            consumer.acknowledge(now, token).unwrap();
        }
        while let Some(delivery) = consumer.take(now) {
            let token = delivery.token();
            match handle(&delivery) {
                Verdict::Acknowledge => consumer.acknowledge(now, token).unwrap(),
                Verdict::Retry => consumer.retry(now, token).unwrap(),
                Verdict::RetryAfter(delay) => consumer.retry_after(now, token, delay).unwrap(),
                Verdict::AcknowledgeAfter(delay) => held.push((now + delay, token)),
            }
        }
    }
}

fn describe(delivery: &Delivery) -> Handled {
    let queue = delivery.queue();
    Handled {
        at: SystemTime::now(),
        topic: delivery.topic().to_string(),
        queue: (queue.broker_name.to_string(), queue.queue_id),
        offset: delivery.offset(),
        attempt: delivery.attempt(),
        body: String::from_utf8(delivery.body().to_vec()).unwrap(),
    }
}
