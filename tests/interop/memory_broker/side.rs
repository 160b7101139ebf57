//! One broker as the script sees it: connections to it, and the transcript of what it has said.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::Frame;
use rocketmq_wire::message::StoredMessage;
use rocketmq_wire::protocol::{Reply, Request};

use super::{KEYS_DIFFERENT_IN_4, is_release_4};

const PATIENCE: Duration = Duration::from_secs(90);

pub fn request<R: Request<Body = ()>>(header: &R::Header<'_>) -> Frame {
    R::to_frame(header, &()).unwrap()
}

pub struct Peer {
    socket: TcpStream,
    /// The broker's own requests, that came while a reply was awaited.
    requests: VecDeque<Frame>,
}

impl Peer {
    pub fn to(address: &str) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { socket, requests: VecDeque::new() }
    }

    pub fn write(&mut self, frame: &Frame) {
        self.socket.write_all(frame.as_bytes()).unwrap();
    }

    pub fn reply(&mut self) -> Frame {
        loop {
            let frame = self.read();
            if frame.flags().is_response() {
                return frame;
            }
            self.requests.push_back(frame);
        }
    }

    pub fn ask(&mut self, request: &Frame) -> Frame {
        self.write(request);
        self.reply()
    }

    /// For what Apache's broker does in the background.
    #[track_caller]
    pub fn ask_until(&mut self, request: &Frame, is_done: impl Fn(&Frame) -> bool) -> Frame {
        let start = Instant::now();
        loop {
            let reply = self.ask(request);
            if is_done(&reply) {
                return reply;
            }
            assert!(start.elapsed() < PATIENCE, "{request:?} still gets {reply:?}");
            sleep(Duration::from_millis(50));
        }
    }

    /// The broker's next request with this code. Others before it are dropped.
    pub fn request(&mut self, code: RequestCode) -> Frame {
        loop {
            let frame = self.requests.pop_front().unwrap_or_else(|| self.read());
            if frame.request_code() == Some(code) {
                return frame;
            }
        }
    }

    fn read(&mut self) -> Frame {
        let mut length = [0; 4];
        self.socket.read_exact(&mut length).expect("no frame");
        let mut rest = vec![0; u32::from_be_bytes(length) as usize];
        self.socket.read_exact(&mut rest).expect("half a frame");
        Frame::parse([&length[..], &rest].concat()).unwrap()
    }
}

pub struct Side {
    pub address: String,
    pub broker: Peer,
    pub name_server: Peer,
    pub transcript: Vec<(String, String)>,
}

impl Side {
    pub fn new(broker: &str, name_server: &str) -> Self {
        Self {
            address: broker.into(),
            broker: Peer::to(broker),
            name_server: Peer::to(name_server),
            transcript: Vec::new(),
        }
    }

    pub fn note(&mut self, step: &str, value: impl Debug) {
        self.transcript.push((step.into(), format!("{value:?}")));
    }

    /// Notes a frame whose body, if it has one, is records.
    pub fn note_frame(&mut self, step: &str, frame: &Frame) {
        let records = Vec::from_iter(StoredMessage::read_all(frame.body()).map(|it| describe(&it.unwrap())));
        self.transcript
            .push((step.into(), format!("{} {:?} {}", frame.code(), fields(frame), records.join(" "))));
    }

    pub fn step(&mut self, step: &str, request: &Frame) -> Frame {
        let reply = self.broker.ask(request);
        self.note_frame(step, &reply);
        reply
    }

    /// A step whose reply has a JSON body.
    pub fn step_with_body<R: Request>(&mut self, step: &str, request: &Frame) {
        let reply = self.broker.ask(request);
        self.note_body::<R, _>(step, &reply, |body| body);
    }

    /// `tidy` gives the part of the body that is certain, in an order that is.
    pub fn note_body<R: Request, T: Debug>(
        &mut self,
        step: &str,
        reply: &Frame,
        tidy: impl FnOnce(R::ReplyBody) -> T,
    ) {
        let body = Reply::<R>::read(reply).ok().map(|reply| tidy(reply.body().unwrap()));
        self.note(step, (reply.code(), fields(reply), body));
    }
}

fn fields(frame: &Frame) -> BTreeMap<String, String> {
    comparable(frame.fields().iter().map(|(key, value)| (&**key, &**value)))
}

fn comparable<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    let compared = pairs.filter(|(key, _)| !(is_release_4() && KEYS_DIFFERENT_IN_4.contains(key)));
    compared.map(|(key, value)| (key.into(), steady(key, value))).collect()
}

fn describe(record: &StoredMessage<'_>) -> String {
    let properties = comparable(record.properties.iter());
    let place = (&record.topic, record.queue_id, record.queue_offset);
    let numbers =
        (record.flag, record.sys_flags.0, record.born_at.0, record.reconsume_times, record.prepared_offset);
    let hosts = (record.born_host.ip(), record.store_host.ip());
    format!("{place:?}{numbers:?}{hosts:?}{:?}{properties:?}", (record.body.len(), record.body_checksum))
}

/// A value, less what depends on the clock, the port or chance.
fn steady(key: &str, value: &str) -> String {
    match key {
        "msgId" | "ORIGIN_MESSAGE_ID" => format!("{} bytes", value.len()),
        "UNIQ_KEY" | "transactionId" if !value.starts_with("id-") => "made up".into(),
        "popTime" | "1ST_POP_TIME" | "reviveQid" => "some".into(),
        "POP_CK" => {
            let words = value.split(' ').enumerate().filter(|(index, _)| ![1, 3].contains(index));
            Vec::from_iter(words.map(|(_, word)| word)).join(" ")
        }
        _ => value.into(),
    }
}
