//! A consumer, and the commands that a script gives it.

use std::time::Duration;

use rocketmq_wire::address::AddressList;
use rocketmq_wire::client::{self, Client};
use rocketmq_wire::consumer::{Config, Consumer, Filter, Group, OnUndecodable, Position, Start, Token};
use rocketmq_wire::machine::{Time, UnixMillis};
use rocketmq_wire::protocol::MessageQueue;

use super::{HOSTS, JOBS, MEMORY, QUEUES, TOPICS, WALL};

const GROUPS: [&str; 2] = ["billing", "audit"];

pub struct Application {
    pub consumer: Consumer,
    /// Every token that it has had, the stale ones too.
    tokens: Vec<Token>,
    settled: Vec<Token>,
}

impl Application {
    pub fn new(id: &str, name_servers: &AddressList) -> Self {
        let config = client::Config::default().name_servers(name_servers.clone()).client_id(id);
        let client = Client::new(config, Time::ZERO, 0).unwrap();
        // Caps that a short script can reach.
        let config = Config::default().batch_len(3).max_queue_messages(4).max_popped(4).max_messages(6);
        Self {
            consumer: Consumer::new(config, client, WALL).unwrap(),
            tokens: Vec::new(),
            settled: Vec::new(),
        }
    }

    /// `call` is below 12, and `first` below 128.
    pub fn call(&mut self, now: Time, call: u8, first: usize, second: usize) {
        let consumer = &mut self.consumer;
        let group = GROUPS[first % 2];
        let choice = first / 2;
        // The last is no queue of the topic.
        let queue = MessageQueue::new(JOBS, HOSTS[MEMORY], choice as i32 % (QUEUES + 1));
        let topic = TOPICS[second % TOPICS.len()];
        match call {
            0 => {
                _ = consumer.join(now, to_join(group, choice, second));
                _ = consumer.subscribe(now, group, JOBS, Filter::ALL);
            }
            1 => {
                let filter = [Filter::ALL, Filter::tags("paid"), Filter::sql("a > 1")][choice % 3].clone();
                _ = consumer.subscribe(now, group, topic, filter);
            }
            2 => _ = consumer.assign(now, group, JOBS, Filter::ALL, &[queue]),
            3 if choice < 32 => _ = consumer.unsubscribe(now, group, topic),
            3 => _ = consumer.leave(now, group),
            4..7 => self.take(now, second % 8 + 1),
            7..10 => self.settle(now, first, second),
            10 if second < 128 => _ = consumer.resume(now, group, &queue),
            10 => _ = consumer.pause(now, group, &queue),
            _ => {
                let offset = [second as i64 / 4 - 8, i64::MAX][usize::from(second > 250)];
                let positions = [
                    Position::First,
                    Position::Last,
                    Position::At(UnixMillis(offset)),
                    Position::Offset(offset),
                ];
                _ = consumer.seek(now, group, &queue, positions[second % 4]);
            }
        }
    }

    fn take(&mut self, now: Time, most: usize) {
        for _ in 0..most {
            let Some(delivery) = self.consumer.take(now) else { return };
            // These read the record again, and must bear whatever it holds.
            _ = (delivery.topic(), delivery.properties());
            assert!(!self.tokens.contains(&delivery.token()), "a token is used again");
            self.tokens.push(delivery.token());
        }
    }

    /// `age` counts back from the newest token.
    fn settle(&mut self, now: Time, age: usize, verdict: usize) {
        let Some(&token) = self.tokens.iter().rev().nth(age % 8) else { return };
        let period = [Duration::ZERO, Duration::from_secs(2), Duration::MAX][verdict % 3];
        let is_extension = verdict % 5 == 4;
        let result = match verdict % 5 {
            0 => self.consumer.acknowledge(now, token),
            1 => self.consumer.retry(now, token),
            2 => self.consumer.retry_after(now, token, period),
            3 => self.consumer.dead_letter(now, token),
            _ => self.consumer.extend(now, token, period),
        };
        if result.is_ok() {
            assert!(!self.settled.contains(&token), "a token counts twice");
            if !is_extension {
                self.settled.push(token);
            }
        }
    }
}

fn to_join(name: &str, policy: usize, kind: usize) -> Group {
    let on_undecodable = [OnUndecodable::DeadLetter, OnUndecodable::Skip, OnUndecodable::Hold][policy % 3];
    let start = [Start::First, Start::Last, Start::StrictlyLast, Start::At(WALL)][policy / 16];
    let group = Group::new(name).start(start).on_undecodable(on_undecodable).max_retries(1);
    match kind % 7 {
        0 => group,
        1 => group.ordered(),
        2 => group.pop(),
        3 => group.broadcast(Default::default()),
        4 => group.broadcast(Default::default()).ordered(),
        5 => group.lite_pull(),
        _ => group.assigned_by_broker(),
    }
}
