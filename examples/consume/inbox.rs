//! A consumer whose events are mixed with news from other threads, so that one loop waits for both.

use std::collections::VecDeque;
use std::io;
use std::process::ExitStatus;

use rocketmq_wire::consumer::{Action, Consumer, Delivery, Event};
use rocketmq_wire::machine::{Machine, Step, Time, forward_networked};

use crate::drivers::blocking::Driver;

pub enum News {
    Consumer(Event),
    /// The lines of these deliveries have been written and flushed, or not all of them.
    Printed(io::Result<Vec<Delivery>>),
    /// A delivery's command has ended.
    Ran(Delivery, io::Result<ExitStatus>),
    /// The offsets have been written.
    Saved(io::Result<()>),
    /// SIGINT or SIGTERM has come.
    Signal,
}

pub struct Inbox {
    pub consumer: Consumer,
    news: VecDeque<News>,
}

impl Inbox {
    pub fn new(consumer: Consumer) -> Self {
        Self { consumer, news: VecDeque::new() }
    }
}

/// A way for another thread to make the driver give some news.
pub fn sender(driver: &Driver<Inbox>) -> impl Fn(News) + Send + use<> {
    let remote = driver.remote();
    move |news| remote(Box::new(|driver| driver.machine.news.push_back(news)))
}

impl Machine for Inbox {
    type Action = Action;
    type Event = News;

    fn poll(&mut self) -> Step<Action, News> {
        if let Some(news) = self.news.pop_front() {
            return Step::Note(news);
        }
        match self.consumer.poll() {
            Step::Io(io) => Step::Io(io),
            Step::Do(action) => Step::Do(action),
            Step::Note(event) => Step::Note(News::Consumer(event)),
            Step::Idle { wake } => Step::Idle { wake },
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.consumer.handle_timeout(now);
    }
}

forward_networked!(Inbox, consumer);
