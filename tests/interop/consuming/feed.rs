//! Producers of numbered messages, which go to a topic's queues in turn.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rocketmq_wire::client::send::Outgoing;
use rocketmq_wire::client::{Client, Event};
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::Message;
use support::drivers::blocking::Driver;
use support::drivers::{self, Output};

use super::cluster::Cluster;

/// The bodies of messages.
pub type Bodies = BTreeSet<String>;

pub fn bodies(numbers: Range<u32>) -> Bodies {
    numbers.map(|number| number.to_string()).collect()
}

/// Stores each number once: as the body, and as the property `number`.
#[track_caller]
pub fn send(cluster: &Cluster, topic: &str, numbers: Range<u32>) -> Bodies {
    let mut driver = producer(cluster);
    for number in numbers.clone() {
        send_one(&mut driver, topic, number);
    }
    bodies(numbers)
}

/// Sends on a thread of its own until it is stopped or dropped.
pub struct Feed {
    stop: Sender<()>,
    thread: JoinHandle<Bodies>,
}

impl Feed {
    pub fn start(cluster: &Cluster, topic: &str, interval: Duration) -> Self {
        let topic = topic.to_owned();
        let mut driver = producer(cluster);
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            let mut number = 0;
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                send_one(&mut driver, &topic, number);
                number += 1;
            }
            bodies(0..number)
        });
        Self { stop, thread }
    }

    /// Gives all that has been stored.
    pub fn stop(self) -> Bodies {
        drop(self.stop);
        self.thread.join().expect("the feed has failed")
    }
}

fn producer(cluster: &Cluster) -> Driver<Client> {
    let config = cluster.client_config().create_topics(false);
    Driver::new(Client::new(config, Time::ZERO, drivers::seed()).unwrap()).unwrap()
}

fn send_one(driver: &mut Driver<Client>, topic: &str, number: u32) {
    let body = number.to_string();
    let mut message = Message::new(body.as_bytes());
    message.properties.set("number", &body).unwrap();
    // A cold broker is slow, and a second try could store the message twice.
    let outgoing = Outgoing::message(topic, &message).by_key(number as i32).timeout(super::PATIENCE);
    driver.machine.send(driver.now(), drivers::wall_clock(), outgoing).unwrap();
    loop {
        if let Output::Event(Event::Sent { outcome, .. }) = driver.next().unwrap() {
            outcome.unwrap();
            return;
        }
    }
}
