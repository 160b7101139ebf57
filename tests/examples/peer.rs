//! A client's side of a connection, a frame at a time.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format, Frame};
use serde_json::{Map, json};

/// Both versions, with and without addresses.
pub const PROXY_HEADERS: [&[u8]; 4] = [
    b"PROXY TCP4 192.0.2.9 192.0.2.1 40000 9876\r\n",
    b"PROXY UNKNOWN\r\n",
    b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c\xc0\0\x02\x09\xc0\0\x02\x01\x9c\x40\x26\x94",
    b"\r\n\r\n\0\r\nQUIT\n\x20\0\0\0",
];

pub fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    stream.set_write_timeout(Some(Duration::from_secs(30))).unwrap();
    stream
}

pub fn request(code: i32, fields: &[(&str, &str)], body: &[u8]) -> Frame {
    let request = Envelope::request(RequestCode(code), Format::default());
    let request = fields.iter().fold(request, |request, &(key, value)| request.field(key, value));
    request.to_frame(&(), body).unwrap()
}

pub fn lookup(topic: &str) -> Frame {
    request(105, &[("topic", topic)], b"")
}

/// Of a master with the topics `topic-0`, `topic-1` and so on.
pub fn registration(name: &str, address: &str, topics: usize) -> Frame {
    let table = Map::from_iter((0..topics).map(|number| {
        let name = format!("topic-{number}");
        (name.clone(), json!({"topicName": name, "readQueueNums": 1, "writeQueueNums": 1, "perm": 6}))
    }));
    let body = json!({"topicConfigSerializeWrapper": {"topicConfigTable": table}});
    let fields = [("clusterName", "C"), ("brokerName", name), ("brokerId", "0"), ("brokerAddr", address)];
    request(103, &fields, body.to_string().as_bytes())
}

/// `None` if the other side has closed the connection. Silence fails the test.
#[track_caller]
pub fn receive(mut stream: &TcpStream) -> Option<Frame> {
    let mut frame = vec![0; 4];
    let result = stream.read_exact(&mut frame).and_then(|()| {
        frame.resize(4 + u32::from_be_bytes(frame[..].try_into().unwrap()) as usize, 0);
        stream.read_exact(&mut frame[4..])
    });
    match result.map_err(|error| error.kind()) {
        Ok(()) => Some(Frame::parse(frame).unwrap()),
        Err(ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => None,
        Err(kind) => panic!("no frame: {kind}"),
    }
}

#[track_caller]
pub fn exchange(mut stream: &TcpStream, request: &Frame) -> Option<Frame> {
    stream.write_all(request.as_bytes()).ok()?;
    receive(stream)
}

/// Peers that have each tried to send so much of a frame of 16 MiB. Some may have been closed for it.
pub fn stall_in_large_frames(address: &str, peers: usize, len: usize) -> Vec<TcpStream> {
    let frame = request(9999, &[], &vec![0; (16 << 20) - 1000]);
    let stalled = (0..peers).map(|_| {
        let mut stream = connect(address);
        _ = stream.write_all(&frame.as_bytes()[..len]);
        stream
    });
    stalled.collect()
}
