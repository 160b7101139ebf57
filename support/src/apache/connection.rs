//! A plain connection to a server, for one request at a time.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rocketmq_wire::frame::Frame;

use super::Server;

pub struct Connection(TcpStream);

impl Connection {
    pub fn to(server: &Server) -> Self {
        Self::to_address(&server.address())
    }

    pub fn to_address(address: &str) -> Self {
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self(socket)
    }

    /// Sends a request, and gives the next frame that comes.
    #[track_caller]
    pub fn ask(&mut self, request: &Frame) -> Frame {
        self.0.write_all(request.as_bytes()).unwrap();
        let mut length = [0; 4];
        self.0.read_exact(&mut length).expect("no reply");
        let mut rest = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut rest).expect("half a reply");
        Frame::parse([&length[..], &rest].concat()).unwrap()
    }
}
