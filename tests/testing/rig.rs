//! A cluster with the topic `T` of two queues, and two bare pools that talk to `broker-a`.

use std::time::Duration;

use rocketmq_wire::address::Address;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::machine::{ConnId, UnixMillis};
use rocketmq_wire::message::{Properties, StoredMessage};
use rocketmq_wire::protocol::assignment::{LockQueues, LockQueuesBody};
use rocketmq_wire::protocol::clients::*;
use rocketmq_wire::protocol::pull::{Pull, PullFlags, PullHeader};
use rocketmq_wire::protocol::routes::{GetRoute, GetRouteHeader, QueueData};
use rocketmq_wire::protocol::send::{SendHeader, SendMessage};
use rocketmq_wire::protocol::{MessageQueue, Reply, Request, Rpc};
use rocketmq_wire::testing::{BrokerConfig, Cluster, ClusterConfig, MemoryBroker, Node, Storage};
use rocketmq_wire::transport::{self, Event, Failure, Pool, RequestId};

/// Later than any reply that is to come.
const TIMEOUT: Duration = Duration::from_secs(100);

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub struct Rig {
    pub cluster: Cluster,
    pub peers: Vec<Node<Pool>>,
    /// The broker's requests that have been taken from the peers, with the peer's index.
    inbound: Vec<(usize, ConnId, Frame)>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(BrokerConfig::default())
    }

    pub fn with(config: BrokerConfig) -> Self {
        Self::of(ClusterConfig::default().broker(config))
    }

    /// Both peers are connected on return, so a request takes 1 ms each way.
    pub fn of(config: ClusterConfig) -> Self {
        let mut cluster = Cluster::new(config).unwrap();
        cluster.create_topic("T", 2).unwrap();
        let mut rig = Self { cluster, peers: Vec::new(), inbound: Vec::new() };
        for _ in 0..2 {
            let config = transport::Config::default().idle_timeout(Duration::from_secs(100_000));
            let mut pool = Pool::new(config, rig.cluster.now()).unwrap();
            pool.connect(rig.cluster.now(), &rig.address()).unwrap();
            rig.peers.push(rig.cluster.attach(pool));
        }
        rig.run(2);
        rig
    }

    pub fn address(&self) -> Address {
        self.cluster.broker("broker-a").unwrap().identity().address.clone()
    }

    pub fn broker(&mut self) -> &mut MemoryBroker {
        self.cluster.broker_mut("broker-a").unwrap()
    }

    pub fn storage(&self) -> &Storage {
        self.cluster.broker("broker-a").unwrap().storage()
    }

    pub fn run(&mut self, millis: u64) {
        self.cluster.run_for(&mut self.peers, ms(millis));
    }

    pub fn start(&mut self, peer: usize, request: &Frame) -> RequestId {
        let to = self.address();
        self.peers[peer].forward(self.cluster.now(), &to, request, TIMEOUT).unwrap()
    }

    /// Outcomes of the peer's other requests that come first are dropped.
    pub fn outcome(&mut self, peer: usize, wanted: RequestId) -> Result<Frame, Failure> {
        let outcome = self.cluster.run_until(&mut self.peers, TIMEOUT, |_, peers| {
            for event in peers[peer].events() {
                match event {
                    Event::Ended { id, outcome, .. } if id == wanted => return Some(outcome),
                    Event::Request { conn, frame, .. } => self.inbound.push((peer, conn, frame)),
                    _ => {}
                }
            }
            None
        });
        outcome.expect("every request ends")
    }

    #[track_caller]
    pub fn ask_as(&mut self, peer: usize, request: &Frame) -> Frame {
        let id = self.start(peer, request);
        self.outcome(peer, id).unwrap()
    }

    #[track_caller]
    pub fn ask(&mut self, request: &Frame) -> Frame {
        self.ask_as(0, request)
    }

    /// The reply, and how long it has taken.
    #[track_caller]
    pub fn timed(&mut self, request: &Frame) -> (Frame, Duration) {
        let start = self.cluster.now();
        let reply = self.ask(request);
        (reply, self.cluster.now() - start)
    }

    /// What the broker has sent a peer since the last call, once what is on its way has come.
    pub fn inbound(&mut self, peer: usize) -> Vec<(ConnId, Frame)> {
        self.run(2);
        let mut requests =
            Vec::from_iter(self.inbound.extract_if(.., |it| it.0 == peer).map(|it| (it.1, it.2)));
        for event in self.peers[peer].events() {
            if let Event::Request { conn, frame, .. } = event {
                requests.push((conn, frame));
            }
        }
        requests
    }

    pub fn inbound_codes(&mut self, peer: usize) -> Vec<i32> {
        self.inbound(peer).iter().map(|(_, frame)| frame.code()).collect()
    }

    /// What the name server says of a topic's queues.
    pub fn route(&mut self, topic: &str) -> Option<Vec<QueueData>> {
        let server = self.cluster.name_servers()[0].clone();
        let ask = request::<GetRoute>(&GetRouteHeader::new(topic));
        let id = self.peers[0].forward(self.cluster.now(), &server, &ask, TIMEOUT).unwrap();
        let reply = self.outcome(0, id).unwrap();
        Some(Reply::<GetRoute>::read(&reply).ok()?.body().unwrap().queues)
    }

    /// Stores a message for each tag in a queue of `T`.
    pub fn fill(&mut self, queue_id: i32, tags: &[&str]) {
        for tag in tags {
            let mut record = StoredMessage::new("T");
            record.queue_id = queue_id;
            record.properties.set_tags(tag).unwrap();
            self.broker().append(record).unwrap();
        }
    }
}

pub fn request<R: Request<Body = ()>>(header: &R::Header<'_>) -> Frame {
    R::to_frame(header, &()).unwrap()
}

pub fn send_header<'a>(topic: &'a str, queue_id: i32, properties: &[(&str, &str)]) -> SendHeader<'a> {
    let mut all = Properties::default();
    for (key, value) in properties {
        all.set(key, value).unwrap();
    }
    let mut header = SendHeader::new("producers", topic, queue_id);
    header.properties = Some(all);
    header
}

pub fn send(topic: &str, queue_id: i32, properties: &[(&str, &str)]) -> Frame {
    SendMessage::to_frame(&send_header(topic, queue_id, properties), &"body".into()).unwrap()
}

/// A pull of `T` by the group `G`.
pub fn pull_header(queue_id: i32, offset: i64, expression: &str) -> PullHeader<'_> {
    let mut header = PullHeader::new("G", "T", queue_id, offset);
    header.flags = PullFlags::SUBSCRIPTION;
    header.expression = Some(expression.into());
    header
}

pub fn pull(queue_id: i32, offset: i64, expression: &str) -> Frame {
    request::<Pull>(&pull_header(queue_id, offset, expression))
}

pub fn long_poll(queue_id: i32, offset: i64, millis: i64) -> Frame {
    let mut header = pull_header(queue_id, offset, "*");
    header.flags = header.flags | PullFlags::SUSPEND;
    header.suspend_millis = millis;
    request::<Pull>(&header)
}

pub fn heartbeat_of(client_id: &str, model: MessageModel, subscription: SubscriptionData) -> Frame {
    let mut consumer = ConsumerData::new("G", ConsumeType::Push, model, ConsumeFrom::LastOffset);
    consumer.subscriptions.push(subscription);
    let mut body = HeartbeatData::new(client_id);
    body.consumers.push(consumer);
    Heartbeat::to_frame(&Rpc::default(), &body).unwrap()
}

/// Joins the group `G`, which reads all of `T`.
pub fn heartbeat(client_id: &str) -> Frame {
    heartbeat_of(client_id, MessageModel::Clustering, SubscriptionData::by_tags("T", "*", UnixMillis(1)))
}

pub fn queue(queue_id: i32) -> MessageQueue {
    MessageQueue::new("T", "broker-a", queue_id)
}

pub fn lock(client_id: &str, queue_ids: &[i32]) -> Frame {
    let mut body = LockQueuesBody::new("G", client_id);
    body.queues = queue_ids.iter().copied().map(queue).collect();
    LockQueues::to_frame(&Rpc::default(), &body).unwrap()
}

#[track_caller]
pub fn records(reply: &Frame) -> Vec<StoredMessage<'_>> {
    StoredMessage::read_all(reply.body()).collect::<Result<_, _>>().unwrap()
}

#[track_caller]
pub fn offsets(reply: &Frame) -> Vec<i64> {
    records(reply).iter().map(|record| record.queue_offset).collect()
}

#[track_caller]
pub fn number(reply: &Frame, key: &str) -> i64 {
    reply.field(key).unwrap_or_else(|| panic!("no {key} in {reply:?}")).parse().unwrap()
}

/// A pull's code and next offset.
#[track_caller]
pub fn status(reply: &Frame) -> (i32, i64) {
    (reply.code(), number(reply, "nextBeginOffset"))
}
