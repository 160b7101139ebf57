//! Scripted name servers and brokers, and short ways to use a [`Client`] and to see what came of it.

use std::rc::Rc;
use std::sync::Arc;

use rocketmq_wire::client::routes::{self, Route};
use rocketmq_wire::client::send::{self, NotSent, Outgoing, Receipt, SendError, SendId};
use rocketmq_wire::client::{Client, Config, Event, RequestError, Target};
use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::frame::{Envelope, Frame};
use rocketmq_wire::json;
use rocketmq_wire::machine::{Machine, Step, Time, UnixMillis};
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::clients::{ConsumeFrom, ConsumeType, ConsumerData, MessageModel};
use rocketmq_wire::protocol::routes::{BrokerData, QueueData, TopicRouteData};
use rocketmq_wire::protocol::send::SendReplyHeader;
use rocketmq_wire::protocol::{BrokerId, MessageQueue, Perm};
use rocketmq_wire::transport::{Refused, RequestId};

pub use crate::fixtures::{OK, change, list, ms, only};
pub use crate::rig::{Host, Rig, address};

pub const WALL: UnixMillis = UnixMillis(1_800_000_000_000);
pub const LOOKUP: RequestCode = RequestCode::GET_ROUTEINFO_BY_TOPIC;
pub const SEND: RequestCode = RequestCode::SEND_MESSAGE_V2;
pub const BEAT: RequestCode = RequestCode::HEART_BEAT;
pub const UNREGISTER: RequestCode = RequestCode::UNREGISTER_CLIENT;

/// Masters with so many queues each.
pub fn route(brokers: &[&str], queues: i32) -> TopicRouteData {
    let mut route = TopicRouteData::default();
    for &name in brokers {
        let (mut broker, mut data) = (BrokerData::new("cluster", name), QueueData::new(name));
        broker.addresses.insert(BrokerId::MASTER, address(name).to_string().into());
        (data.perm, data.read_queues, data.write_queues) = (Perm::READ | Perm::WRITE, queues, queues);
        route.brokers.push(broker);
        route.queues.push(data);
    }
    route
}

/// The master "b1" and its slave "s1".
pub fn with_slave() -> TopicRouteData {
    let mut route = route(&["b1"], 1);
    route.brokers[0].addresses.insert(BrokerId(1), address("s1").to_string().into());
    route
}

/// A route of "orders", for the parts that are used alone.
pub fn worked_out(data: TopicRouteData) -> Arc<Route> {
    Arc::new(Route::new("orders", data).unwrap())
}

pub fn queue(broker: &str, id: i32) -> MessageQueue {
    MessageQueue::new("orders", broker, id)
}

pub fn consumer(group: &str) -> ConsumerData {
    ConsumerData::new(group, ConsumeType::Pull, MessageModel::Clustering, ConsumeFrom::FirstOffset)
}

/// Knows these topics and no others, and answers at once.
pub fn name_server(topics: &[(&'static str, TopicRouteData)]) -> Host {
    let topics = topics.to_vec();
    let serve = move |request: &Frame| match topics
        .iter()
        .find(|(topic, _)| request.field("topic").as_deref() == Some(topic))
    {
        Some((_, route)) => Envelope::reply(request, OK).to_frame(&(), &json::to_vec(route).unwrap()),
        None => Envelope::reply(request, ResponseCode::TOPIC_NOT_EXIST).to_frame(&(), b""),
    };
    Host::Serves(0, Rc::new(move |request| serve(request).unwrap()))
}

/// Answers everything as it would a message that it has put at the offset 42.
pub fn broker(code: ResponseCode, after: u64) -> Host {
    Host::Serves(after, Rc::new(move |request| stored(request, code)))
}

/// Answers a send after so many milliseconds, and all else at once.
pub fn slow_to_store(after: u64) -> Host {
    let delay = move |request: &Frame| if request.request_code() == Some(SEND) { after } else { 0 };
    Host::Varies(Rc::new(move |request| (delay(request), stored(request, OK))))
}

pub fn stored(request: &Frame, code: ResponseCode) -> Frame {
    let mut header = SendReplyHeader::new("7F000001");
    header.queue_id = request.field("e").map_or(0, |id| id.parse().unwrap());
    header.queue_offset = 42;
    Envelope::reply(request, code).to_frame(&header, b"").unwrap()
}

pub fn config() -> Config {
    Config::default().name_servers(list(&["ns"]))
}

/// "orders" has this route, and every broker answers in 5 ms.
pub fn cluster_with(config: Config, orders: TopicRouteData) -> Rig<Client> {
    let mut rig = Rig::new(Client::new(config, Time::ZERO, 7).unwrap());
    rig.set_route(orders);
    ["b1", "b2", "b3", "s1"].into_iter().for_each(|name| rig.script(name, broker(OK, 5)));
    rig
}

/// "orders" has two queues on each of these brokers.
pub fn cluster(brokers: &[&str]) -> Rig<Client> {
    cluster_with(config(), route(brokers, 2))
}

/// Like [`cluster`], with other settings for sending.
pub fn producer(send: send::Config, brokers: &[&str]) -> Rig<Client> {
    cluster_with(config().send(send), route(brokers, 2))
}

/// Polls a machine that has no sockets: its actions, its events, and when it wants to be woken.
pub fn drain<M: Machine>(machine: &mut M) -> (Vec<M::Action>, Vec<M::Event>, Option<u64>) {
    let (mut actions, mut events) = (Vec::new(), Vec::new());
    loop {
        match machine.poll() {
            Step::Io(io) => panic!("{io:?} from a machine without sockets"),
            Step::Do(action) => actions.push(action),
            Step::Note(event) => events.push(event),
            Step::Idle { wake } => {
                return (actions, events, wake.map(|at| at.as_nanos().div_ceil(1_000_000)));
            }
        }
    }
}

/// A route event in a few words.
pub fn summary(event: &routes::Event) -> String {
    use routes::Event::*;
    match event {
        Changed { topic, route, .. } => format!("{topic} has {}", route.publish().queues().len()),
        Confirmed { topic, .. } => format!("{topic} confirmed"),
        Failed { topic, error, kept, .. } => {
            let kind = format!("{error:?}");
            let kind = kind.split('(').next().unwrap();
            format!("{topic} {kind}{}", if kept.is_some() { ", kept" } else { "" })
        }
        BrokerKnown { address, is_master: true, .. } => format!("master {}", address.host()),
        BrokerKnown { address, .. } => format!("slave {}", address.host()),
        BrokerLeft { address, .. } => format!("{} left", address.host()),
        other => panic!("{other:?}"),
    }
}

impl Rig<Client> {
    /// Has "ns" know "orders" alone.
    pub fn set_route(&mut self, orders: TopicRouteData) {
        self.script("ns", name_server(&[("orders", orders)]));
    }

    pub fn watch(&mut self, topic: &str) {
        self.input(|client, now| client.watch(now, topic)).unwrap();
    }

    pub fn refresh(&mut self, topic: &str) {
        self.input(|client, now| client.refresh(now, topic)).unwrap();
    }

    pub fn consume(&mut self, group: &str) {
        self.input(|client, now| client.set_consumers(now, vec![consumer(group)]));
    }

    pub fn try_send(&mut self, outgoing: Outgoing<'_>) -> Result<SendId, NotSent> {
        self.input(|client, now| client.send(now, WALL, outgoing))
    }

    /// Sends a small message to "orders", in some way.
    pub fn send_as(&mut self, way: impl FnOnce(Outgoing<'_>) -> Outgoing<'_>) -> SendId {
        self.try_send(way(Outgoing::message("orders", &Message::new(b"hello")))).unwrap()
    }

    pub fn send(&mut self) -> SendId {
        self.send_as(|outgoing| outgoing)
    }

    pub fn send_to(&mut self, queue: &MessageQueue) -> SendId {
        self.try_send(Outgoing::message("orders", &Message::new(b"hello")).to_queue(queue)).unwrap()
    }

    pub fn try_ask(&mut self, to: Target<'_>) -> Result<RequestId, Refused> {
        Ok(self.input(|client, now| client.request(now, to, change()))?.id())
    }

    pub fn ask(&mut self, host: &str) -> RequestId {
        self.try_ask(Target::Address(&address(host))).unwrap()
    }

    /// When each route was asked for, and of which topic.
    pub fn lookups(&self) -> Vec<String> {
        let all = self.asked(LOOKUP).into_iter().zip(self.frames(LOOKUP));
        all.map(|((at, _), frame)| format!("{at} {}", frame.field("topic").unwrap())).collect()
    }

    /// The route events since the last call, each after its time.
    pub fn news(&mut self) -> Vec<String> {
        let news =
            self.noted(|event| if let Event::Route(news) = event { Some(summary(news)) } else { None });
        let news = news.map(|(at, news)| format!("{at} {news}")).collect();
        self.events.retain(|(_, event)| !matches!(event, Event::Route(_)));
        news
    }

    /// When and how a send ended. It must have, exactly once.
    #[track_caller]
    pub fn outcome(&self, wanted: SendId) -> (u64, Result<Receipt, SendError>) {
        only(self.noted(|event| match event {
            Event::Sent { id, outcome, .. } if *id == wanted => Some(outcome.clone()),
            _ => None,
        }))
    }

    #[track_caller]
    pub fn receipt(&self, id: SendId) -> Receipt {
        self.outcome(id).1.unwrap()
    }

    #[track_caller]
    pub fn error(&self, id: SendId) -> (u64, SendError) {
        let (at, outcome) = self.outcome(id);
        (at, outcome.unwrap_err())
    }

    /// When and how a request ended. It must have, exactly once. A oneway one that was written counts as `OK`.
    #[track_caller]
    pub fn end_of(&self, wanted: RequestId) -> (u64, Result<ResponseCode, RequestError>) {
        only(self.noted(|event| match event {
            Event::Ended { id, outcome, .. } if *id == wanted => {
                Some(outcome.clone().map(|reply| ResponseCode(reply.code())))
            }
            Event::Written { id, outcome, .. } if *id == wanted => {
                Some(outcome.clone().map(|()| OK).map_err(Into::into))
            }
            _ => None,
        }))
    }
}
