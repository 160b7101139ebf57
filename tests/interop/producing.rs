//! Transactions, request-reply, timers, automatic batches and traces, with Java's clients and tools at the other end.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use rocketmq_wire::client::send::{self, Delay, Outgoing, Receipt, SendId, Status};
use rocketmq_wire::client::{self, Client, Prepared, Target, TransactionToken, trace};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::consumer::{Consumer, Event, Filter, Group, Start};
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::Call;
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use support::apache::{Broker, NameServer, admin, java_consume, java_converse, release};
use support::drivers::blocking::Driver;
use support::drivers::{self, Output, wall_clock};
use support::wait::wait_until;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
#[ignore = "needs Java and Maven"]
fn the_whole_producer_works_with_java() {
    let name_server = NameServer::start();
    let list = name_server.address();
    let settings = [
        ("transactionCheckInterval", "1000"),
        ("transactionTimeOut", "1500"),
        ("transactionOpBatchInterval", "100"),
        ("recallMessageEnable", "true"),
        ("traceTopicEnable", "true"),
    ];
    let (broker, _second) = thread::scope(|scope| {
        let second = scope.spawn(|| Broker::start(&list, &[("brokerName", "broker-b")]));
        (Broker::start(&list, &settings), second.join().unwrap())
    });
    let mut user = User::start(&list);
    for topic in ["Orders", "Questions", "QuestionsBack", "Traced"] {
        user.create_topic(&broker.address(), topic);
    }
    user.await_route("DefaultCluster_REPLY_TOPIC", 2);

    let mut expected = Vec::new();
    expected.extend(transactions(&mut user));
    user = a_successor_settles_the_half_messages(user, &list, &mut expected);
    expected.extend(timers(&mut user));
    let batched = batches(&mut user);
    expected.extend(batched.iter().map(|(body, _)| body.as_str()));
    // The topic has one queue, so a message too many would push the last one out.
    let consumed = java_consume(&list, "Orders", expected.len());
    assert_eq!(Vec::from_iter(consumed.iter().map(|it| str::from_utf8(&it.body).unwrap())), expected);
    for (message, (_, receipt)) in consumed.iter().rev().zip(batched.iter().rev()) {
        assert_eq!(message.unique_id.as_deref(), Some(&*receipt.unique_ids()[0]));
    }
    let offsets =
        Vec::from_iter(batched.iter().map(|(_, receipt)| receipt.stored().unwrap().queue_offset as usize));
    assert_eq!(offsets, Vec::from_iter(expected.len() - batched.len()..expected.len()));

    requests_and_replies(&mut user, &list);
    traces(user, &list);
}

fn transactions(user: &mut User) -> [&'static str; 2] {
    let committed = user.begin("committed").token;
    user.end(committed, true);
    let rolled_back = user.begin("rolled back").token;
    user.end(rolled_back, false);

    // The broker moves a half message when it checks it. A commit of the old place would be followed by another check.
    let slow = user.begin("slow").token;
    assert_eq!(user.check(), (slow, "slow".into()));
    user.end(slow, true);
    user.expect_no_check();
    ["committed", "slow"]
}

fn a_successor_settles_the_half_messages(mut user: User, list: &str, expected: &mut Vec<&str>) -> User {
    user.begin("done before the crash");
    user.begin("not done before the crash");
    drop(user);

    let mut user = User::start(list);
    let mut asked = BTreeSet::new();
    while asked.len() < 2 {
        let (token, body) = user.check();
        user.end(token, body.starts_with("done"));
        asked.insert(body);
    }
    user.expect_no_check();
    expected.push("done before the crash");
    user
}

fn timers(user: &mut User) -> Vec<&'static str> {
    let mut delayed = |body: &str, seconds| {
        let delay = Delay::For(Duration::from_secs(seconds));
        user.send(Outgoing::message("Orders", &Message::from_text(body)).delay(delay))
    };
    let kept = delayed("timer", 4);
    if release().starts_with("4.") {
        assert_eq!(kept.status, Status::NotDelayed);
        return vec!["timer"];
    }
    assert_eq!(kept.status, Status::Stored);
    if release().starts_with("5.0.") {
        assert_eq!(kept.recall_handle(), None);
    } else {
        let handle = delayed("recalled", 3).recall_handle().unwrap();
        user.recall(&handle).unwrap();
    }
    user.run_for(Duration::from_secs(7));
    if let Some(handle) = kept.recall_handle() {
        let Err(client::RequestError::Failed(refusal)) = user.recall(&handle) else {
            panic!("recalled too late")
        };
        assert_eq!(refusal.code(), Some(ResponseCode::ILLEGAL_OPERATION));
    }
    vec!["timer"]
}

fn batches(user: &mut User) -> Vec<(String, Receipt)> {
    let requests_before = user.client().stats().transport.requests;
    let bodies = Vec::from_iter((0..1000).map(|n| format!("batched {n}")));
    let mut ids = Vec::new();
    for body in &bodies {
        ids.push(user.start_send(Outgoing::message("Orders", &Message::from_text(body)).by_key("customer")));
    }
    let receipts = Vec::from_iter(ids.into_iter().map(|id| user.receipt(id)));
    assert!(user.client().stats().transport.requests - requests_before < 50);
    bodies.into_iter().zip(receipts).collect()
}

fn requests_and_replies(user: &mut User, list: &str) {
    const COUNT: usize = 4;
    user.subscribe("responders", "QuestionsBack");
    let replies = thread::scope(|scope| {
        let java = scope.spawn(|| java_converse(list, "Questions", COUNT));
        for n in 0..COUNT {
            // The last is compressed, and so is its reply.
            let body = format!("how {n}{}", ".".repeat(n * 2000));
            let now = user.driver.now();
            let message = Message::from_text(&body);
            let outgoing = Outgoing::message("Questions", &message).timeout(4 * PATIENCE);
            user.client().ask(now, wall_clock(), outgoing).unwrap();
            let reply = user.next_within(4 * PATIENCE, |event| match event {
                client::Event::Replied { outcome, .. } => Some(outcome.unwrap()),
                _ => None,
            });
            assert_eq!(str::from_utf8(&reply.unwrap().body).unwrap(), format!("re: {body}"));
        }
        for _ in 0..COUNT {
            let request = user.take();
            let body = format!("because {}", str::from_utf8(request.body()).unwrap());
            let now = user.driver.now();
            let id = user.driver.machine.reply(now, &request, &Message::from_text(body)).unwrap();
            user.driver.machine.acknowledge(now, request.token()).unwrap();
            user.receipt(id);
        }
        java.join().unwrap()
    });
    assert_eq!(replies, Vec::from_iter((0..COUNT).map(|n| format!("because why {n}"))));
}

fn traces(mut user: User, list: &str) {
    let now = user.driver.now();
    user.client().start_tracing(now, wall_clock(), trace::Config::default()).unwrap();
    user.subscribe("traced-readers", "Traced");
    let message = Message::from_text("traced").with_tags("paid").unwrap();
    let Prepared { token, receipt, .. } = user.prepare(Outgoing::message("Traced", &message));
    user.end(token, true);
    let delivery = user.take();
    user.driver.machine.acknowledge(user.driver.now(), delivery.token()).unwrap();
    // The records are still lingering.
    user.driver.machine.shutdown(user.driver.now());
    while !matches!(user.driver.next().unwrap(), Output::Event(Event::Stopped)) {}
    assert_eq!(user.client().stats().traces_dropped, 0);

    let shown = admin(list, &["queryMsgTraceById", "-i", &receipt.unique_ids()[0]]);
    for (kind, group) in [("Pub", "sellers"), ("Sub", "traced-readers")] {
        let is_row = |line: &str| {
            line.starts_with(kind) && line.contains(group) && line.trim_end().ends_with("success")
        };
        assert!(shown.lines().any(is_row), "no {kind} in:\n{shown}");
    }
}

struct User {
    driver: Driver<Consumer>,
}

impl User {
    fn start(list: &str) -> Self {
        let config = client::Config::default()
            .name_servers(list.parse().unwrap())
            .topics(vec!["Orders".into()])
            .producer_groups(vec!["sellers".into()])
            .create_topics(false)
            .timeout(PATIENCE)
            .send(send::Config::default().timeout(PATIENCE).linger(Some(Duration::from_millis(10))));
        let client = Client::new(config, Time::ZERO, drivers::seed()).unwrap();
        Self {
            driver: Driver::new(Consumer::new(Default::default(), client, wall_clock()).unwrap()).unwrap(),
        }
    }

    fn client(&mut self) -> &mut Client {
        self.driver.machine.client_mut()
    }

    fn next_within<T>(&mut self, period: Duration, pick: impl Fn(client::Event) -> Option<T>) -> Option<T> {
        let limit = self.driver.now() + period;
        loop {
            if let Output::Event(Event::Client(event)) = self.driver.next_before(limit).unwrap()?
                && let Some(picked) = pick(event)
            {
                return Some(picked);
            }
        }
    }

    #[track_caller]
    fn next<T>(&mut self, pick: impl Fn(client::Event) -> Option<T>) -> T {
        self.next_within(PATIENCE, pick).expect("waited in vain")
    }

    fn run_for(&mut self, period: Duration) {
        self.next_within(period, |_| None::<()>);
    }

    fn create_topic(&mut self, broker: &str, topic: &str) {
        let mut header = PutTopicHeader::new(topic);
        header.read_queues = 1;
        header.write_queues = 1;
        let now = self.driver.now();
        self.client()
            .request(now, Target::Address(&broker.parse().unwrap()), Call::<PutTopic>::new(&header))
            .unwrap();
        self.await_route(topic, 1);
    }

    fn await_route(&mut self, topic: &str, brokers: usize) {
        wait_until("the route", PATIENCE, || {
            let now = self.driver.now();
            self.client().refresh(now, topic).unwrap();
            self.run_for(Duration::from_millis(50));
            self.client().route(topic).is_some_and(|route| route.data().brokers.len() == brokers)
        });
    }

    fn start_send(&mut self, outgoing: Outgoing<'_>) -> SendId {
        let now = self.driver.now();
        self.client().send(now, wall_clock(), outgoing).unwrap()
    }

    /// Sends must end in the order in which this is called for them.
    fn receipt(&mut self, wanted: SendId) -> Receipt {
        self.next(|event| match event {
            client::Event::Sent { id, outcome, .. } => {
                assert_eq!(id, wanted);
                Some(outcome.unwrap())
            }
            _ => None,
        })
    }

    fn send(&mut self, outgoing: Outgoing<'_>) -> Receipt {
        let id = self.start_send(outgoing);
        self.receipt(id)
    }

    fn begin(&mut self, body: &str) -> Prepared {
        self.prepare(Outgoing::message("Orders", &Message::from_text(body)))
    }

    fn prepare(&mut self, outgoing: Outgoing<'_>) -> Prepared {
        let now = self.driver.now();
        self.client().begin_transaction(now, wall_clock(), outgoing).unwrap();
        self.next(|event| {
            if let client::Event::Prepared { outcome, .. } = event { Some(outcome.unwrap()) } else { None }
        })
    }

    fn end(&mut self, token: TransactionToken, is_done: bool) {
        let now = self.driver.now();
        let end = if is_done { Client::commit } else { Client::roll_back };
        end(self.client(), now, token).unwrap();
        self.next(|event| match event {
            client::Event::TransactionEnded { outcome, .. } => Some(outcome),
            _ => None,
        })
        .unwrap();
    }

    fn check_within(&mut self, period: Duration) -> Option<(TransactionToken, String)> {
        self.next_within(period, |event| match event {
            client::Event::TransactionCheck { token, message, .. } => {
                assert_eq!(message.topic, "Orders");
                Some((token, String::from_utf8(message.body.into_owned()).unwrap()))
            }
            _ => None,
        })
    }

    fn check(&mut self) -> (TransactionToken, String) {
        self.check_within(PATIENCE).expect("no check has come")
    }

    #[track_caller]
    fn expect_no_check(&mut self) {
        assert_eq!(self.check_within(Duration::from_secs(3)), None);
    }

    fn recall(&mut self, handle: &rocketmq_wire::message::RecallHandle) -> Result<(), client::RequestError> {
        let now = self.driver.now();
        self.client().recall(now, handle).unwrap();
        self.next(
            |event| if let client::Event::Recalled { outcome, .. } = event { Some(outcome) } else { None },
        )
    }

    fn subscribe(&mut self, group: &str, topic: &str) {
        let now = self.driver.now();
        self.driver.machine.join(now, Group::new(group).start(Start::First)).unwrap();
        self.driver.machine.subscribe(now, group, topic, Filter::ALL).unwrap();
    }

    fn take(&mut self) -> rocketmq_wire::consumer::Delivery {
        let mut delivery = None;
        wait_until("a delivery", PATIENCE, || {
            self.run_for(Duration::from_millis(20));
            delivery = self.driver.machine.take(self.driver.now());
            delivery.is_some()
        });
        delivery.unwrap()
    }
}
