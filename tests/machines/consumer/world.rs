//! A cluster in memory with some consumers, and short ways to use them. Times are milliseconds.

use std::collections::BTreeMap;

use rocketmq_wire::client::{self, Client, Target};
pub use rocketmq_wire::code::{RequestCode, ResponseCode};
pub use rocketmq_wire::consumer::*;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::Time;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::{MessageQueue, Request};
pub use rocketmq_wire::testing::Fault;
use rocketmq_wire::testing::{Cluster, ClusterConfig, MemoryBroker, Node};

pub use crate::fixtures::ms;

pub const GROUP: &str = "billing";
pub const PULL: RequestCode = RequestCode::PULL_MESSAGE;
pub const COMMIT: RequestCode = RequestCode::UPDATE_CONSUMER_OFFSET;
pub const SEND_BACK: RequestCode = RequestCode::CONSUMER_SEND_MSG_BACK;

pub fn group() -> Group {
    Group::new(GROUP).start(Start::First)
}

pub fn queue(id: i32) -> MessageQueue {
    MessageQueue::new("orders", "broker-a", id)
}

pub struct World {
    pub cluster: Cluster,
    pub config: Config,
    pub client_config: client::Config,
    members: Vec<Option<Node<Consumer>>>,
    /// With the time and the member.
    pub events: Vec<(u64, usize, Event)>,
    /// What the last `SaveOffsets` has given, and what the next is to come to.
    pub saved: BTreeMap<MessageQueue, i64>,
    pub save_result: Result<(), &'static str>,
}

/// A delivery that was taken and acknowledged at once.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub at: u64,
    pub member: usize,
    pub queue: MessageQueue,
    pub offset: i64,
}

impl World {
    /// One broker, on which "orders" has so many queues.
    pub fn new(queues: u16) -> Self {
        Self::with(ClusterConfig::default(), queues)
    }

    pub fn with(config: ClusterConfig, queues: u16) -> Self {
        let mut cluster = Cluster::new(config).unwrap();
        cluster.create_topic("orders", queues).unwrap();
        Self {
            client_config: client::Config::default().name_servers(cluster.name_servers()),
            cluster,
            config: Config::default(),
            members: Vec::new(),
            events: Vec::new(),
            saved: BTreeMap::new(),
            save_result: Ok(()),
        }
    }

    pub fn millis(&self) -> u64 {
        (self.cluster.now() - Time::ZERO).as_millis() as u64
    }

    pub fn broker(&mut self) -> &mut MemoryBroker {
        self.cluster.broker_mut("broker-a").unwrap()
    }

    pub fn committed(&mut self, queue_id: i32) -> Option<i64> {
        self.broker().storage().committed(GROUP, "orders", queue_id)
    }

    /// The bodies in the group's dead-letter topic.
    pub fn dead_letters(&mut self) -> Vec<Vec<u8>> {
        self.broker().storage().messages("%DLQ%billing", 0).iter().map(|it| it.body.to_vec()).collect()
    }

    /// Stores messages whose bodies are their offsets.
    pub fn store(&mut self, queue_id: i32, count: usize) {
        for _ in 0..count {
            self.store_as(queue_id, |_| {});
        }
    }

    pub fn store_as(&mut self, queue_id: i32, change: impl FnOnce(&mut StoredMessage<'static>)) {
        let mut record = StoredMessage::new("orders");
        record.queue_id = queue_id;
        let offset = self.broker().storage().offsets("orders", queue_id).end;
        record.set_stored_body(offset.to_string().into_bytes());
        change(&mut record);
        self.broker().append(record).unwrap();
    }

    /// A consumer that is in no group.
    pub fn start(&mut self) -> usize {
        let member = self.members.len();
        let client = Client::new(self.client_config.clone(), self.cluster.now(), member as u64).unwrap();
        let consumer = Consumer::new(self.config.clone(), client, self.cluster.wall()).unwrap();
        self.members.push(Some(self.cluster.attach(consumer)));
        member
    }

    pub fn join(&mut self, group: Group) -> usize {
        self.join_with(group, Filter::ALL)
    }

    pub fn join_with(&mut self, group: Group, filter: Filter) -> usize {
        let member = self.start();
        self.on(member, |consumer, now| consumer.join(now, group)).unwrap();
        self.on(member, |consumer, now| consumer.subscribe(now, GROUP, "orders", filter)).unwrap();
        member
    }

    pub fn on<T>(&mut self, member: usize, command: impl FnOnce(&mut Consumer, Time) -> T) -> T {
        command(self.members[member].as_mut().unwrap(), self.cluster.now())
    }

    pub fn kill(&mut self, member: usize) {
        self.cluster.kill(self.members[member].take().unwrap());
    }

    pub fn set_cut_off(&mut self, member: usize, is_cut_off: bool) {
        let node = self.members[member].as_ref().unwrap();
        if is_cut_off { self.cluster.cut_off(node) } else { self.cluster.reconnect(node) }
    }

    pub fn take(&mut self, member: usize) -> Vec<Delivery> {
        self.on(member, |consumer, now| std::iter::from_fn(|| consumer.take(now)).collect())
    }

    /// Lets time pass, and then takes all there is.
    pub fn take_after(&mut self, millis: u64, member: usize) -> Vec<Delivery> {
        self.run(millis);
        self.take(member)
    }

    pub fn acknowledge(&mut self, member: usize, deliveries: &[Delivery]) {
        for delivery in deliveries {
            self.on(member, |consumer, now| consumer.acknowledge(now, delivery.token())).unwrap();
        }
    }

    pub fn retry(&mut self, member: usize, delivery: &Delivery) {
        self.on(member, |consumer, now| consumer.retry(now, delivery.token())).unwrap();
    }

    /// Lets time pass with applications that take nothing.
    pub fn run(&mut self, millis: u64) {
        self.serve(millis, |_, _, _| {});
    }

    /// Lets time pass with applications that take deliveries whenever they are told to, and only then.
    pub fn handle(&mut self, millis: u64, mut handler: impl FnMut(&mut Consumer, Time, usize, Delivery)) {
        self.serve(millis, |consumer, now, member| {
            while let Some(delivery) = consumer.take(now) {
                handler(consumer, now, member, delivery);
            }
        });
    }

    /// Lets time pass with applications that acknowledge all at once.
    pub fn consume(&mut self, millis: u64) -> Vec<Seen> {
        let mut seen = Vec::new();
        self.handle(millis, |consumer, now, member, delivery| {
            let at = (now - Time::ZERO).as_millis() as u64;
            seen.push(Seen { at, member, queue: delivery.queue(), offset: delivery.offset() });
            consumer.acknowledge(now, delivery.token()).unwrap();
        });
        seen
    }

    /// Calls `on_ready` at the start, and for each `Ready`.
    fn serve(&mut self, millis: u64, mut on_ready: impl FnMut(&mut Consumer, Time, usize)) {
        for (member, node) in self.members.iter_mut().enumerate() {
            if let Some(node) = node {
                on_ready(node, self.cluster.now(), member);
            }
        }
        self.cluster.run_until(&mut self.members, ms(millis), |cluster, members| {
            let now = cluster.now();
            for (member, node) in members.iter_mut().enumerate() {
                let Some(node) = node else { continue };
                while let Some(action) = node.next_action() {
                    let Action::SaveOffsets { group, offsets, .. } = action else { panic!("{action:?}") };
                    if self.save_result.is_ok() {
                        self.saved = offsets;
                    }
                    node.handle_saved(now, &group, self.save_result);
                }
                while let Some(event) = node.next_event() {
                    if matches!(event, Event::Ready { .. }) {
                        on_ready(node, now, member);
                    }
                    self.events.push(((now - Time::ZERO).as_millis() as u64, member, event));
                }
            }
            None::<()>
        });
    }

    /// The ids of the queues of "orders" that a member has.
    pub fn share(&mut self, member: usize) -> Vec<i32> {
        let queues = self.on(member, |consumer, _| Vec::from_iter(consumer.queues().map(|it| it.queue)));
        let mut ids = Vec::from_iter(queues.iter().filter(|it| it.topic == "orders").map(|it| it.queue_id));
        ids.sort();
        ids
    }

    pub fn status(&mut self, member: usize, queue_id: i32) -> QueueStatus {
        self.on(member, |consumer, _| consumer.queues().find(|it| it.queue == queue(queue_id))).unwrap()
    }

    pub fn stats(&mut self, member: usize) -> Stats {
        self.on(member, |consumer, _| consumer.stats())
    }

    /// When the events came that `is_wanted` picks.
    pub fn times(&self, is_wanted: impl Fn(&Event) -> bool) -> Vec<u64> {
        self.events.iter().filter(|(_, _, event)| is_wanted(event)).map(|(at, ..)| *at).collect()
    }

    pub fn failures(&self, wanted: Task) -> Vec<String> {
        let errors = self.events.iter().filter_map(|(_, _, event)| match event {
            Event::Failed { task, error, .. } if *task == wanted => Some(error.to_string()),
            _ => None,
        });
        errors.collect()
    }

    /// Starts a request to the broker from a tool. [`answer`](Self::answer) has its reply.
    pub fn ask<R: Request>(&mut self, header: &R::Header<'_>, body: &R::Body) -> usize {
        let address = self.broker().identity().address.clone();
        let frame = R::to_frame(header, body).unwrap();
        let tool = self.start();
        self.on(tool, |it, now| it.client_mut().request_frame(now, Target::Address(&address), &frame, None))
            .unwrap();
        self.run(50);
        tool
    }

    pub fn answer(&self, tool: usize) -> Frame {
        let reply = self.events.iter().find_map(|(_, member, event)| match event {
            Event::Client(client::Event::Ended { outcome, .. }) if *member == tool => Some(outcome.clone()),
            _ => None,
        });
        reply.expect("no reply").unwrap()
    }
}

pub fn offsets(deliveries: &[Delivery]) -> Vec<i64> {
    deliveries.iter().map(Delivery::offset).collect()
}

pub fn seen_offsets(seen: &[Seen]) -> Vec<i64> {
    seen.iter().map(|seen| seen.offset).collect()
}
