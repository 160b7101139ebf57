//! Runs any machine on the calling thread, with mio. It knows nothing of the protocol.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token, Waker};
use rocketmq_wire::address::Address;
use rocketmq_wire::bytes::{Buf, Bytes};
use rocketmq_wire::machine::{ConnId, Io, Networked, Step, Time};

use super::Output;

type Job<M> = Box<dyn FnOnce(&mut Driver<M>) + Send>;

pub struct Driver<M> {
    pub machine: M,
    origin: Instant,
    poll: Poll,
    events: Events,
    connecting: BTreeSet<ConnId>,
    sockets: BTreeMap<ConnId, Socket>,
    /// Sockets that may have more to read.
    readable: BTreeSet<ConnId>,
    buffer: Vec<u8>,
    jobs: (mpsc::Sender<Job<M>>, mpsc::Receiver<Job<M>>),
    waker: Arc<Waker>,
}

struct Socket {
    stream: mio::net::TcpStream,
    unwritten: VecDeque<Bytes>,
    untaken: Vec<u8>,
}

impl<M: Networked + 'static> Driver<M> {
    /// Takes over a machine that was made at [`Time::ZERO`].
    pub fn new(machine: M) -> io::Result<Self> {
        let (poll, events) = (Poll::new()?, Events::with_capacity(256));
        let waker = Arc::new(Waker::new(poll.registry(), Token(usize::MAX))?);
        let (connecting, sockets, readable) = Default::default();
        let (origin, buffer, jobs) = (Instant::now(), vec![0; 64 << 10], mpsc::channel());
        Ok(Self { machine, origin, poll, events, connecting, sockets, readable, buffer, jobs, waker })
    }

    pub fn now(&self) -> Time {
        Time::ZERO + self.origin.elapsed()
    }

    /// A way for other threads to have something done on this one.
    pub fn remote(&self) -> impl Fn(Job<M>) + Send + use<M> {
        let (sender, waker) = (self.jobs.0.clone(), self.waker.clone());
        move |job| _ = sender.send(job).map(|()| waker.wake())
    }

    /// Does the machine's IO until it has something else to say.
    pub fn next(&mut self) -> io::Result<Output<M>> {
        loop {
            if let Some(output) = self.next_before(Time::from_nanos(u64::MAX))? {
                return Ok(output);
            }
        }
    }

    /// Like [`next`](Self::next), but gives up once the machine is idle at or after `limit`.
    pub fn next_before(&mut self, limit: Time) -> io::Result<Option<Output<M>>> {
        loop {
            match self.machine.poll() {
                Step::Io(Io::Connect { conn, to }) => self.connect(conn, to),
                Step::Io(Io::Send { conn, bytes }) => self.write(conn, Some(bytes)),
                Step::Io(Io::Close { conn }) => {
                    _ = (self.connecting.remove(&conn), self.sockets.remove(&conn))
                }
                Step::Do(action) => return Ok(Some(Output::Action(action))),
                Step::Note(event) => return Ok(Some(Output::Event(event))),
                Step::Idle { .. } if self.now() >= limit => return Ok(None),
                Step::Idle { wake } => self.wait(wake.unwrap_or(limit).min(limit))?,
            }
        }
    }

    /// Takes over the socket of a connection that has been made or accepted.
    pub fn adopt(&mut self, conn: ConnId, stream: io::Result<TcpStream>) {
        let result = stream.and_then(|stream| {
            stream.set_nodelay(true).and(stream.set_nonblocking(true))?;
            let (mut stream, token) = (mio::net::TcpStream::from_std(stream), Token(conn.as_u64() as usize));
            self.poll.registry().register(&mut stream, token, Interest::READABLE | Interest::WRITABLE)?;
            self.sockets.insert(conn, Socket { stream, unwritten: VecDeque::new(), untaken: Vec::new() });
            Ok(())
        });
        self.settle(conn, result);
    }

    fn wait(&mut self, until: Time) -> io::Result<()> {
        let busy = self.readable.iter().any(|conn| self.machine.wants_read(*conn));
        let sleep = if busy { Duration::ZERO } else { until - self.now() };
        match self.poll.poll(&mut self.events, Some(sleep.min(Duration::from_secs(3600)))) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        while let Ok(job) = self.jobs.1.try_recv() {
            job(self);
        }
        for conn in Vec::from_iter(self.events.iter().map(|event| ConnId::from_u64(event.token().0 as u64))) {
            self.write(conn, None);
            self.readable.insert(conn);
        }
        self.readable.retain(|conn| self.sockets.contains_key(conn));
        Vec::from_iter(self.readable.iter().copied()).into_iter().for_each(|conn| self.read(conn));
        self.machine.handle_timeout(self.now());
        Ok(())
    }

    /// Resolving a name blocks, so it gets a thread.
    fn connect(&mut self, conn: ConnId, to: Address) {
        self.connecting.insert(conn);
        let remote = self.remote();
        thread::spawn(move || {
            let stream = (to.host(), to.port()).to_socket_addrs().and_then(|targets| {
                let attempt = |target| TcpStream::connect_timeout(&target, Duration::from_secs(2));
                let mut stream = Err(ErrorKind::NotFound.into());
                for target in targets {
                    stream = stream.or_else(|_| attempt(target));
                }
                stream
            });
            remote(Box::new(move |driver| {
                if driver.connecting.remove(&conn) {
                    driver.adopt(conn, stream);
                    driver.machine.handle_connected(driver.now(), conn);
                }
            }));
        });
    }

    fn write(&mut self, conn: ConnId, more: Option<Bytes>) {
        let now = self.now();
        let Some(socket) = self.sockets.get_mut(&conn) else { return };
        socket.unwritten.extend(more);
        while let Some(bytes) = socket.unwritten.front_mut() {
            match socket.stream.write(bytes) {
                Ok(count) => {
                    bytes.advance(count);
                    bytes.is_empty().then(|| socket.unwritten.pop_front());
                    self.machine.handle_written(now, conn, count);
                }
                Err(error) => return self.settle(conn, Err(error)),
            }
        }
    }

    /// Reads once, so that a busy socket starves no other.
    fn read(&mut self, conn: ConnId) {
        let now = self.now();
        let Some(socket) = self.sockets.get_mut(&conn) else { return };
        if !socket.untaken.is_empty() {
            let taken = self.machine.handle_bytes(now, conn, &socket.untaken);
            socket.untaken.drain(..taken);
        } else if self.machine.wants_read(conn) {
            match socket.stream.read(&mut self.buffer) {
                Ok(0) => self.settle(conn, Err(io::Error::other("closed by the peer"))),
                Ok(count) => {
                    let taken = self.machine.handle_bytes(now, conn, &self.buffer[..count]);
                    socket.untaken.extend_from_slice(&self.buffer[taken..count]);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => _ = self.readable.remove(&conn),
                Err(error) => self.settle(conn, Err(error)),
            }
        }
    }

    /// Ends the connection if `result` is a lasting error.
    fn settle(&mut self, conn: ConnId, result: io::Result<()>) {
        if let Some(error) = result.err().filter(|error| error.kind() != ErrorKind::WouldBlock) {
            self.sockets.remove(&conn);
            self.machine.handle_closed(self.now(), conn, &error.to_string());
        }
    }
}
