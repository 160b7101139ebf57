//! A name server and two masters, of which the second has a slave.

use std::thread;
use std::time::Duration;

use rocketmq_wire::client;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Format, Frame};
use rocketmq_wire::protocol::offsets::{
    GetConsumerOffset, GetConsumerOffsetHeader, GetMaxOffset, GetMaxOffsetHeader,
};
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use rocketmq_wire::protocol::{Call, Reply, Request};
use support::apache::{Broker, Connection, NameServer};
use support::programs::ask;
use support::wait::{holds_within, wait_until};

use super::PATIENCE;

pub const BROKERS: [&str; 2] = ["broker-a", "broker-b"];
pub const QUEUES_PER_BROKER: i32 = 2;
/// How many queues each topic has.
pub const QUEUES: usize = 4;
/// That of level 3. All other levels are 1 s.
pub const FIRST_RETRY_DELAY: Duration = Duration::from_secs(2);

const SETTINGS: [(&str, &str); 6] = [
    ("messageDelayLevel", "1s 1s 2s 1s 1s 1s 1s 1s 1s 1s 1s 1s 1s 1s 1s 1s 1s 1s"),
    ("enablePropertyFilter", "true"),
    ("slaveReadEnable", "true"),
    ("registerNameServerPeriod", "10000"),
    // On a busy machine it would refuse whatever has waited for 200 ms.
    ("brokerFastFailureEnable", "false"),
    ("timerPrecisionMs", "200"),
];

pub struct Cluster {
    pub masters: [Broker; 2],
    pub slave: Broker,
    pub list: String,
    _name_server: NameServer,
}

impl Cluster {
    pub fn start(topics: &[&str]) -> Self {
        let name_server = NameServer::start();
        let list = name_server.address();
        let start = |settings: &[_]| Broker::start(&list, &[&SETTINGS, settings].concat());
        let masters = thread::scope(|scope| {
            let starting = BROKERS.map(|name| scope.spawn(move || start(&[("brokerName", name)])));
            starting.map(|thread| thread.join().unwrap())
        });
        for topic in topics {
            for master in &masters {
                put_topic(master, topic, QUEUES_PER_BROKER);
            }
        }
        // It comes after the topics, since it copies them only once a minute.
        let slave = start(&[("brokerName", BROKERS[1]), ("brokerId", "1"), ("brokerRole", "SLAVE")]);
        let cluster = Self { masters, slave, list, _name_server: name_server };
        for topic in topics {
            cluster.wait_for_route(topic, &BROKERS);
        }
        cluster
    }

    pub fn client_config(&self) -> client::Config {
        client::Config::default().name_servers(self.list.parse().unwrap())
    }

    /// Waits until a topic's route has each of these names or addresses.
    #[track_caller]
    pub fn wait_for_route(&self, topic: &str, words: &[&str]) {
        let route = || {
            let reply = ask(&self.list, 105, &[("topic", topic)], &[]).unwrap();
            String::from_utf8_lossy(reply.body()).into_owned()
        };
        let has_words = |route: String| words.iter().all(|word| route.contains(word));
        assert!(holds_within(PATIENCE, || has_words(route())), "no {words:?} for {topic} in {}", route());
    }

    /// Waits until the group has committed the end of each queue.
    #[track_caller]
    pub fn wait_for_commits(&self, group: &str, topic: &str) {
        for master in &self.masters {
            for queue_id in 0..QUEUES_PER_BROKER {
                let end = end_of(master, topic, queue_id);
                assert!(end > 0, "a queue of {topic} has had no message");
                wait_until(&format!("{group} to commit {end} in queue {queue_id}"), PATIENCE, || {
                    committed(master, group, topic, queue_id) == Some(end)
                });
            }
        }
    }
}

pub fn call<R: Request>(broker: &Broker, call: Call<R>) -> Frame {
    Connection::to(broker).ask(&call.to_frame(&Format::default()).unwrap())
}

/// Quicker than `mqadmin`, which is another JVM.
pub fn put_topic(broker: &Broker, topic: &str, queues: i32) {
    let mut header = PutTopicHeader::new(topic);
    header.read_queues = queues;
    header.write_queues = queues;
    assert_eq!(call(broker, Call::<PutTopic>::new(&header)).code(), 0);
}

pub fn end_of(broker: &Broker, topic: &str, queue_id: i32) -> i64 {
    let reply = call(broker, Call::<GetMaxOffset>::new(&GetMaxOffsetHeader::new(topic, queue_id)));
    Reply::<GetMaxOffset>::read(&reply).unwrap().header.offset
}

fn committed(broker: &Broker, group: &str, topic: &str, queue_id: i32) -> Option<i64> {
    let reply =
        call(broker, Call::<GetConsumerOffset>::new(&GetConsumerOffsetHeader::new(group, topic, queue_id)));
    if reply.response_code() == Some(ResponseCode::QUERY_NOT_FOUND) {
        return None;
    }
    Some(Reply::<GetConsumerOffset>::read(&reply).unwrap().header.offset)
}
