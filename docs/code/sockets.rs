// Blocking sockets for the manual's examples, with a thread that reads each. Connects and writes block the caller, and
// reading has no bound, so real programs use a driver on mio or tokio.

use std::collections::{BTreeMap, VecDeque};
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use rocketmq_wire::address::Address;
use rocketmq_wire::machine::{ConnId, Time};

/// Something that has happened, for a machine to hear.
pub enum Input {
    Accepted(TcpStream, Address),
    Connected(ConnId),
    Read(ConnId, Vec<u8>),
    Written(ConnId, usize),
    Closed(ConnId, String),
    Timeout,
}

pub struct Sockets {
    origin: Instant,
    open: BTreeMap<ConnId, TcpStream>,
    /// What comes before anything that the threads have sent.
    ready: VecDeque<Input>,
    to_loop: Sender<Input>,
    from_threads: Receiver<Input>,
}

impl Sockets {
    pub fn new() -> Self {
        let (to_loop, from_threads) = channel();
        Self { origin: Instant::now(), open: BTreeMap::new(), ready: VecDeque::new(), to_loop, from_threads }
    }

    pub fn now(&self) -> Time {
        Time::between(self.origin, Instant::now())
    }

    pub fn listen(&self, listener: TcpListener) {
        let to_loop = self.to_loop.clone();
        thread::spawn(move || {
            while let Ok((socket, peer)) = listener.accept()
                && to_loop.send(Input::Accepted(socket, peer.into())).is_ok()
            {}
        });
    }

    pub fn connect(&mut self, conn: ConnId, to: &Address) {
        match TcpStream::connect((to.host(), to.port())) {
            Ok(socket) => {
                self.ready.push_back(Input::Connected(conn));
                self.adopt(conn, socket);
            }
            Err(error) => self.ready.push_back(Input::Closed(conn, error.to_string())),
        }
    }

    /// Starts to read a socket.
    pub fn adopt(&mut self, conn: ConnId, socket: TcpStream) {
        let mut reader = match socket.set_nodelay(true).and_then(|()| socket.try_clone()) {
            Ok(reader) => reader,
            Err(error) => return self.ready.push_back(Input::Closed(conn, error.to_string())),
        };
        self.open.insert(conn, socket);
        let to_loop = self.to_loop.clone();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            let cause = loop {
                match reader.read(&mut buffer) {
                    Ok(0) => break "closed by the peer".to_owned(),
                    Ok(len) => to_loop.send(Input::Read(conn, buffer[..len].to_vec()))?,
                    Err(error) => break error.to_string(),
                }
            };
            to_loop.send(Input::Closed(conn, cause))
        });
    }

    pub fn send(&mut self, conn: ConnId, bytes: &[u8]) {
        // A socket that has failed is noticed by its reader.
        if let Some(socket) = self.open.get_mut(&conn)
            && socket.write_all(bytes).is_ok()
        {
            self.ready.push_back(Input::Written(conn, bytes.len()));
        }
    }

    pub fn close(&mut self, conn: ConnId) {
        if let Some(socket) = self.open.remove(&conn) {
            _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Keeps bytes that a machine has not taken, to offer them again after it has been polled.
    ///
    /// They go behind the reports of writes, which a full machine may be waiting for. No later read can pass them,
    /// since the threads are heard only when nothing is ready.
    pub fn put_back(&mut self, conn: ConnId, rest: &[u8]) {
        if !rest.is_empty() {
            self.ready.push_back(Input::Read(conn, rest.to_vec()));
        }
    }

    /// Sleeps until something happens, or until `wake`.
    pub fn wait(&mut self, wake: Option<Time>) -> Input {
        let timeout = wake.map_or(Duration::MAX, |wake| wake - self.now());
        let input = match self.ready.pop_front() {
            Some(input) => input,
            None => self.from_threads.recv_timeout(timeout).unwrap_or(Input::Timeout),
        };
        if let Input::Closed(conn, _) = input {
            self.open.remove(&conn);
        }
        input
    }
}
