//! Whole sends of 1 KiB through `Client`: the message in, its bytes out, the reply in, the outcome out.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};
use rocketmq_wire::client::send::Outgoing;
use rocketmq_wire::client::{Client, Config, Event};
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Decoder, Envelope, Frame};
use rocketmq_wire::machine::{ConnId, Io, Machine, Networked, Step, Time, UnixMillis};
use rocketmq_wire::message::Message;
use rocketmq_wire::protocol::AnyRequest;
use rocketmq_wire::protocol::send::SendReplyHeader;

const ROUTE: &[u8] = br#"{"brokerDatas":[{"brokerName":"b","brokerAddrs":{0:"192.0.2.1:10911"}}],
    "queueDatas":[{"brokerName":"b","perm":6,"readQueueNums":8,"writeQueueNums":8}]}"#;

pub struct Sending {
    client: Client,
    now: Time,
    topics: Vec<String>,
    message: Message<'static>,
    random: fastrand::Rng,
    written: Vec<(ConnId, Bytes)>,
    replies: VecDeque<(ConnId, Frame)>,
    stored: usize,
}

impl Sending {
    /// Has so many topics, and as many sends in flight.
    pub fn new(size: usize) -> Self {
        Self::with_config(size, Config::default())
    }

    pub fn with_config(size: usize, config: Config) -> Self {
        let config = config.name_servers("192.0.2.1:9876".parse().unwrap());
        let mut message = Message::new(vec![7; 1024]);
        message.properties.set_tags("paid").unwrap();
        message.properties.set_keys("order-410333963662").unwrap();
        let mut sending = Self {
            client: Client::new(config, Time::ZERO, 1).unwrap(),
            now: Time::ZERO,
            topics: (0..size).map(|n| format!("topic-{n}")).collect(),
            message,
            random: fastrand::Rng::with_seed(1),
            written: Vec::new(),
            replies: VecDeque::new(),
            stored: 0,
        };
        for topic in 0..size {
            sending.send(topic);
        }
        while sending.stored < size {
            sending.serve();
            sending.receive();
        }
        for topic in 0..size {
            sending.send(topic);
        }
        sending
    }

    /// Starts so many sends, and ends as many. Their replies must have been [served](Self::serve).
    pub fn exchange(&mut self, count: u32) {
        let before = self.stored;
        for _ in 0..count {
            let topic = self.random.usize(..self.topics.len());
            self.send(topic);
            self.receive();
        }
        assert_eq!(self.stored - before, count as usize);
    }

    fn send(&mut self, topic: usize) {
        // Each send has a deadline of its own, and none is ever reached.
        self.now = Time::from_nanos(self.now.as_nanos() + 1);
        self.client
            .send(
                self.now,
                UnixMillis(1_800_000_000_000),
                Outgoing::message(&self.topics[topic], &self.message),
            )
            .unwrap();
        self.drain();
    }

    fn receive(&mut self) {
        let (conn, reply) = self.replies.pop_front().unwrap();
        assert_eq!(self.client.handle_bytes(self.now, conn, reply.as_bytes()), reply.as_bytes().len());
        self.drain();
    }

    fn drain(&mut self) {
        loop {
            match self.client.poll() {
                Step::Io(Io::Connect { conn, .. }) => self.client.handle_connected(self.now, conn),
                Step::Io(Io::Send { conn, bytes }) => {
                    self.client.handle_written(self.now, conn, bytes.len());
                    self.written.push((conn, bytes));
                }
                Step::Note(Event::Sent { outcome, .. }) => {
                    outcome.unwrap();
                    self.stored += 1;
                }
                Step::Idle { .. } => return,
                _ => {}
            }
        }
    }

    /// Plays the servers, which is not counted.
    pub fn serve(&mut self) {
        for (conn, bytes) in self.written.drain(..) {
            let mut stream = BytesMut::from(bytes);
            while let Some(request) = Decoder::new().decode(&mut stream).unwrap() {
                let success = Envelope::reply(&request, ResponseCode::SUCCESS);
                let reply = match AnyRequest::read(&request).unwrap() {
                    AnyRequest::GetRoute(_) => success.to_frame(&(), ROUTE),
                    _ => success.to_frame(&SendReplyHeader::new("C000020100002A9F0000000000000400"), b""),
                };
                self.replies.push_back((conn, reply.unwrap()));
            }
        }
    }
}
