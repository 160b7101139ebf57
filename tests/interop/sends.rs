//! What `Client` adds to a send or a request so that a real broker does what was meant.

use std::collections::BTreeSet;
use std::time::Duration;

use rocketmq_wire::acl::Credentials;
use rocketmq_wire::client::send::{self, Outgoing, Receipt};
use rocketmq_wire::client::{Client, Config, Event, Target};
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::{Message, StoredMessage};
use rocketmq_wire::protocol::pull::{Pull, PullFlags, PullHeader};
use rocketmq_wire::protocol::query::{QueryMessages, QueryMessagesHeader, UNIQUE_KEY_QUERY};
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use rocketmq_wire::protocol::transaction::{EndTransaction, EndTransactionHeader, Outcome};
use rocketmq_wire::protocol::{AnyRequest, Call, Reply, Request};
use rocketmq_wire::transport;
use support::apache::{ACCESS_KEY, Broker, NameServer, SECRET_KEY, release};
use support::drivers::blocking::Driver;
use support::drivers::{self, Output};
use support::wait::wait_until;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
#[ignore = "needs Java and Maven"]
fn a_broker_does_with_each_kind_of_send_what_was_meant() {
    let name_server = NameServer::start();
    let settings = [("transactionCheckInterval", "1000"), ("transactionTimeOut", "500")];
    let broker = Broker::start_with_acl(&name_server.address(), &settings);
    let start = || User::start(&name_server.address(), &broker.address());
    let mut user = start();
    each_message_of_a_batch_keeps_its_id_and_is_found_by_it(&mut user);
    a_spent_retry_becomes_a_dead_letter(&mut user);
    if release() == "5.5.0" {
        a_receipt_names_the_queue_of_the_priority(&mut user);
    }
    a_restarted_producer_settles_its_half_message_without_sending(user, start);
}

fn each_message_of_a_batch_keeps_its_id_and_is_found_by_it(user: &mut User) {
    user.create_topic("Batches", 1);
    let receipt = user.send(Outgoing::batch("Batches", &[b"a", b"b", b"c"].map(Message::new)));
    let ids = Vec::from_iter(receipt.unique_ids().iter().map(|id| id.to_string()));
    let stored = user.read("Batches", 0, 3);
    assert_eq!(Vec::from_iter(stored.iter().map(|it| it.properties.unique_id().unwrap())), ids);
    assert_eq!(BTreeSet::from_iter(&ids).len(), 3);

    let header = QueryMessagesHeader::new("Batches", &*ids[1]);
    wait_until("the index", PATIENCE, || {
        let reply = user.ask(Call::<QueryMessages>::new(&header).extra_fields(&[(UNIQUE_KEY_QUERY, "true")]));
        assert!([0, 22].contains(&reply.code()), "{reply:?}");
        StoredMessage::read_all(reply.body()).any(|found| *found.unwrap().body == *b"b")
    });
}

fn a_spent_retry_becomes_a_dead_letter(user: &mut User) {
    user.create_topic("%RETRY%g", 1);
    let mut message = Message::new(b"spent");
    message.properties.set("RECONSUME_TIME", "17").unwrap();
    message.properties.set("MAX_RECONSUME_TIMES", "16").unwrap();
    user.send(Outgoing::message("%RETRY%g", &message));
    // Before 5.0 a dead-letter topic cannot be read until it is allowed.
    user.create_topic("%DLQ%g", 1);
    assert_eq!(user.read("%DLQ%g", 0, 1)[0].reconsume_times, 17);
}

fn a_receipt_names_the_queue_of_the_priority(user: &mut User) {
    user.create_topic("Urgent", 4);
    let mut message = Message::new(b"now");
    message.properties.set("_SYS_MSG_PRIORITY_", "2").unwrap();
    for _ in 0..4 {
        assert_eq!(user.send(Outgoing::message("Urgent", &message)).queue.queue_id, 2);
    }
    user.read("Urgent", 2, 4);
}

fn a_restarted_producer_settles_its_half_message_without_sending(mut user: User, start: impl Fn() -> User) {
    user.create_topic("Halves", 1);
    let mut message = Message::new(b"half");
    message.properties.set_prepared(true);
    user.send(Outgoing::message("Halves", &message));
    drop(user);

    let mut user = start();
    let now = user.driver.now();
    user.driver.machine.add_producer(now, "sellers").unwrap();
    user.driver.machine.watch(now, "Halves").unwrap();
    let inbound = user.next(|event| if let Event::Request(inbound) = event { Some(inbound) } else { None });
    let AnyRequest::CheckTransaction(check) = inbound.request().unwrap() else { panic!("{inbound:?}") };
    let mut end =
        EndTransactionHeader::new("sellers", check.header.unique_id.clone().unwrap(), Outcome::COMMIT);
    end.topic = Some("Halves".into());
    end.queue_offset = check.header.queue_offset;
    end.commit_log_offset = check.header.commit_log_offset;
    end.answers_check = true;
    let reply = user.ask(Call::<EndTransaction>::new(&end));
    assert_eq!(reply.code(), 0, "{reply:?}");
    assert_eq!(*user.read("Halves", 0, 1)[0].body, *b"half");
}

struct User {
    driver: Driver<Client>,
    broker: String,
}

impl User {
    fn start(list: &str, broker: &str) -> Self {
        let config = Config::default()
            .name_servers(list.parse().unwrap())
            .create_topics(false)
            .timeout(PATIENCE)
            .send(send::Config::default().producer_group("sellers").timeout(PATIENCE))
            .transport(
                transport::Config::default().credentials(Some(Credentials::new(ACCESS_KEY, SECRET_KEY))),
            );
        let client = Client::new(config, Time::ZERO, drivers::seed()).unwrap();
        Self { driver: Driver::new(client).unwrap(), broker: broker.into() }
    }

    fn next<T>(&mut self, pick: impl Fn(Event) -> Option<T>) -> T {
        let limit = self.driver.now() + PATIENCE;
        loop {
            if let Output::Event(event) = self.driver.next_before(limit).unwrap().expect("waited in vain")
                && let Some(picked) = pick(event)
            {
                return picked;
            }
        }
    }

    fn ask<R: Request>(&mut self, call: Call<'_, R>) -> Frame {
        self.driver
            .machine
            .request(self.driver.now(), Target::Address(&self.broker.parse().unwrap()), call)
            .unwrap();
        self.next(
            |event| if let Event::Ended { outcome, .. } = event { Some(outcome.unwrap()) } else { None },
        )
    }

    fn send(&mut self, outgoing: Outgoing<'_>) -> Receipt {
        self.driver.machine.send(self.driver.now(), drivers::wall_clock(), outgoing).unwrap();
        self.next(|event| if let Event::Sent { outcome, .. } = event { Some(outcome.unwrap()) } else { None })
    }

    fn create_topic(&mut self, topic: &str, queues: i32) {
        let mut header = PutTopicHeader::new(topic);
        header.read_queues = queues;
        header.write_queues = queues;
        Reply::<PutTopic>::read(&self.ask(Call::<PutTopic>::new(&header))).unwrap();
        wait_until("the route", PATIENCE, || {
            self.driver.machine.refresh(self.driver.now(), topic).unwrap();
            self.next(|event| matches!(event, Event::Route(_)).then_some(()));
            self.driver.machine.route(topic).is_some()
        });
    }

    /// Waits until a queue has so many messages.
    fn read(&mut self, topic: &str, queue_id: i32, count: usize) -> Vec<StoredMessage<'static>> {
        let mut header = PullHeader::new("TOOLS_CONSUMER", topic, queue_id, 0);
        header.flags = PullFlags::SUBSCRIPTION;
        header.expression = Some("*".into());
        let mut messages = Vec::new();
        wait_until("the messages", PATIENCE, || {
            let reply = self.ask(Call::<Pull>::new(&header));
            messages = StoredMessage::read_all(reply.body()).map(|it| it.unwrap().into_owned()).collect();
            messages.len() == count
        });
        messages
    }
}
