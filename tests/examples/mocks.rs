//! Mock servers, which live as long as the tests. Each function that starts one gives its address.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use rocketmq_wire::code::ResponseCode;
use rocketmq_wire::frame::{Decoder, Envelope, Frame};
use rocketmq_wire::protocol::AnyRequest;
use rocketmq_wire::protocol::send::SendReplyHeader;
use serde_json::json;

pub fn listen(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let serve = Arc::new(serve);
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
    address
}

/// Writes whatever `answer` gives for each request, until the connection ends.
pub fn converse<A: IntoIterator<Item = Frame>>(mut stream: TcpStream, mut answer: impl FnMut(&Frame) -> A) {
    let mut decoder = Decoder::new();
    let mut input = BytesMut::new();
    let mut chunk = [0; 4096];
    stream.set_nodelay(true).unwrap();
    while let Ok(count @ 1..) = stream.read(&mut chunk) {
        input.extend_from_slice(&chunk[..count]);
        while let Some(request) = decoder.decode(&mut input).unwrap() {
            answer(&request).into_iter().for_each(|reply| _ = stream.write_all(reply.as_bytes()));
        }
    }
}

pub fn server(answer: impl Fn(&Frame) -> Frame + Send + Sync + 'static) -> String {
    listen(move |stream| converse(stream, |request| [answer(request)]))
}

pub fn silent() -> String {
    listen(|mut stream| _ = stream.read_to_end(&mut Vec::new()))
}

/// The client's end of an open connection: its port refuses connects, and no other test can take it.
pub fn dead() -> String {
    let stream = Box::leak(Box::new(TcpStream::connect(silent()).unwrap()));
    stream.local_addr().unwrap().to_string()
}

/// A name server that knows only the topic `orders`, with so many queues on one broker.
pub fn name_server(broker: &str, queues: u32) -> String {
    let broker = broker.to_owned();
    server(move |request| match &*request.field("topic").unwrap() {
        "orders" => route(request, &broker, queues),
        _ => bare(request, ResponseCode::TOPIC_NOT_EXIST),
    })
}

pub fn route(request: &Frame, broker: &str, queues: u32) -> Frame {
    let body = json!({
        "brokerDatas": [{"brokerName": "broker-a", "brokerAddrs": {"0": broker}}],
        "queueDatas": [{"brokerName": "broker-a", "perm": 6, "readQueueNums": queues, "writeQueueNums": queues}],
    });
    Envelope::reply(request, ResponseCode::SUCCESS).to_frame(&(), body.to_string().as_bytes()).unwrap()
}

/// What `route --json` prints for such a route.
pub fn route_line(topic: &str, queues: u32) -> String {
    let queues = json!(Vec::from_iter((0..queues).map(|id| ("broker-a", id))));
    format!(r#"{{"topic":"{topic}","publish":{queues},"subscribe":{queues}}}"#)
}

/// A reply that is only a code.
pub fn bare(request: &Frame, code: ResponseCode) -> Frame {
    Envelope::reply(request, code).to_frame(&(), b"").unwrap()
}

/// What a broker answers when all is well.
pub fn accept(request: &Frame) -> Frame {
    match AnyRequest::read(request).unwrap() {
        AnyRequest::SendMessage(send) => send.answer(&SendReplyHeader::new("7F000001"), &()).unwrap(),
        _ => bare(request, ResponseCode::SUCCESS),
    }
}

/// A mock's state, which its test can set while it runs. It counts how often the mock has looked.
#[derive(Clone)]
pub struct Dial<T>(Arc<Mutex<(T, u32)>>);

impl<T: Clone> Dial<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new((value, 0))))
    }

    pub fn get(&self) -> T {
        let mut state = self.0.lock().unwrap();
        state.1 += 1;
        state.0.clone()
    }

    pub fn set(&self, value: T) {
        *self.0.lock().unwrap() = (value, 0);
    }

    /// Waits until the mock has looked so often since the last `set`.
    #[track_caller]
    pub fn wait_for_looks(&self, count: u32) {
        let start = Instant::now();
        while self.0.lock().unwrap().1 < count {
            assert!(start.elapsed() < Duration::from_secs(9), "the mock is not asked often enough");
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// The exit status, standard output and standard error.
pub fn run(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}
