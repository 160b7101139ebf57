//! Runs any machine on the calling thread, with mio. It knows nothing of the protocol.
//!
//! [`Driver::next`] polls the machine and does its IO. When the machine is idle, or has had its time slice, the
//! sockets get a turn, in which all that has happened becomes its input. A `Pair` puts two machines on one driver.

mod dial;
mod serve;
mod socket;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::mem;
use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use dial::Dial;
use mio::net::TcpStream;
use mio::{Events, Poll, Token, Waker};
use rocketmq_wire::address::Address;
use rocketmq_wire::bytes::Bytes;
use rocketmq_wire::machine::{ConnId, Io, Networked, Step, Time};
use serve::Listener;
use socket::{Reading, Socket};

use super::Output;
use super::resolve::resolve;

/// How long a busy machine works before sockets, listeners and signals get a turn.
const TIME_SLICE: Duration = Duration::from_millis(2);
/// How long a busy machine has to answer a peer that has ended its stream, and may still be reading.
const ANSWER_TIME: Duration = Duration::from_secs(1);
const NEVER: Time = Time::from_nanos(u64::MAX);

/// Any other token is the number of a [`ConnId`].
const WAKER: Token = Token(usize::MAX);
const LISTENERS: Token = Token(usize::MAX - 1);

type Job<M> = Box<dyn FnOnce(&mut Driver<M>) + Send>;

pub struct Driver<M> {
    pub machine: M,
    origin: Instant,
    poll: Poll,
    events: Events,
    /// When the machine's time slice ends.
    next_turn: Time,

    // A connection goes through these three in order, and is in at most one.
    resolving: BTreeSet<ConnId>,
    dials: BTreeMap<ConnId, Dial>,
    sockets: BTreeMap<ConnId, Socket>,

    /// Sockets that may have more to read. mio tells of that only once.
    readable: BTreeSet<ConnId>,
    /// Sockets that have been read to their end, and when to close each if the machine stays busy.
    ended: BTreeMap<ConnId, Time>,
    buffer: Vec<u8>,
    listeners: Vec<Listener<M>>,

    jobs: mpsc::Receiver<Job<M>>,
    job_sender: mpsc::Sender<Job<M>>,
    waker: Arc<Waker>,
    is_interrupted: bool,
}

impl<M: Networked + 'static> Driver<M> {
    /// Takes over a machine that was made at [`Time::ZERO`].
    pub fn new(machine: M) -> io::Result<Self> {
        let poll = Poll::new()?;
        let waker = Arc::new(Waker::new(poll.registry(), WAKER)?);
        let (job_sender, jobs) = mpsc::channel();
        Ok(Self {
            machine,
            origin: Instant::now(),
            poll,
            events: Events::with_capacity(1024),
            next_turn: Time::ZERO + TIME_SLICE,
            resolving: BTreeSet::new(),
            dials: BTreeMap::new(),
            sockets: BTreeMap::new(),
            readable: BTreeSet::new(),
            ended: BTreeMap::new(),
            buffer: vec![0; 64 << 10],
            listeners: Vec::new(),
            jobs,
            job_sender,
            waker,
            is_interrupted: false,
        })
    }

    pub fn now(&self) -> Time {
        Time::ZERO + self.origin.elapsed()
    }

    /// A way for other threads to have something done on this one.
    pub fn remote(&self) -> impl Fn(Job<M>) + Send + use<M> {
        let sender = self.job_sender.clone();
        let waker = self.waker.clone();
        move |job| {
            // This fails only if the driver has been dropped.
            if sender.send(job).is_ok() {
                _ = waker.wake();
            }
        }
    }

    /// A way for other threads to say that they have news for the caller of [`next_or_interrupt`](Self::next_or_interrupt).
    pub fn interrupter(&self) -> impl Fn() + Send + use<M> {
        let remote = self.remote();
        move || remote(Box::new(|driver| driver.is_interrupted = true))
    }

    /// Like [`next`](Self::next), but gives nothing if the machine is idle after an interrupt.
    pub fn next_or_interrupt(&mut self) -> io::Result<Option<Output<M>>> {
        self.next_before(NEVER)
    }

    /// Does the machine's IO until it has something else to say.
    pub fn next(&mut self) -> io::Result<Output<M>> {
        loop {
            if let Some(output) = self.next_before(NEVER)? {
                return Ok(output);
            }
        }
    }

    /// Like [`next`](Self::next), but gives up once the machine is idle at or after `limit`.
    ///
    /// From `limit` on the machine gets no new input, so it does come to rest.
    pub fn next_before(&mut self, limit: Time) -> io::Result<Option<Output<M>>> {
        loop {
            let now = self.now();
            if (self.next_turn..limit).contains(&now) {
                self.take_turn(now)?;
            }
            match self.machine.poll() {
                Step::Io(Io::Connect { conn, to }) => self.connect(conn, &to),
                Step::Io(Io::Send { conn, bytes }) => self.send(conn, bytes),
                Step::Io(Io::Close { conn }) => self.forget(conn),
                Step::Do(action) => return Ok(Some(Output::Action(action))),
                Step::Note(event) => return Ok(Some(Output::Event(event))),
                // The machine has answered all that it can, so these peers have no more to wait for.
                Step::Idle { .. } if !self.ended.is_empty() => self.close_ended(NEVER),
                Step::Idle { .. } if now >= limit || mem::take(&mut self.is_interrupted) => return Ok(None),
                Step::Idle { wake } => self.take_turn(wake.unwrap_or(limit).min(limit))?,
            }
        }
    }

    /// Waits for an event, at most until `deadline`, and then tells the machine all that has happened.
    fn take_turn(&mut self, deadline: Time) -> io::Result<()> {
        let timeout = self.time_to_sleep(deadline);
        match self.poll.poll(&mut self.events, Some(timeout)) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        while let Ok(job) = self.jobs.try_recv() {
            job(self);
        }
        for (token, is_error) in Vec::from_iter(self.events.iter().map(|it| (it.token(), it.is_error()))) {
            match token {
                WAKER => {}
                LISTENERS => {
                    // They share a token, so any of them may have a peer.
                    for listener in &mut self.listeners {
                        listener.mark_ready();
                    }
                }
                Token(number) => self.handle_event(ConnId::from_u64(number as u64), is_error),
            }
        }
        self.advance_due_dials();
        self.accept();
        for conn in self.readable.clone() {
            self.read(conn);
        }
        self.close_ended(self.now());
        self.machine.handle_timeout(self.now());
        self.next_turn = self.now() + TIME_SLICE;
        Ok(())
    }

    fn time_to_sleep(&self, deadline: Time) -> Duration {
        if self.readable.iter().any(|conn| self.machine.wants_read(*conn)) {
            return Duration::ZERO;
        }
        let dials = self.dials.values().filter_map(Dial::wake);
        let listeners = self.listeners.iter().filter_map(Listener::wake);
        let wake = dials.chain(listeners).fold(deadline, Time::min);
        // Not every system takes a timeout of centuries.
        (wake - self.now()).min(Duration::from_secs(3600))
    }

    fn handle_event(&mut self, conn: ConnId, is_error: bool) {
        let Some(socket) = self.sockets.get(&conn) else {
            // It is still being made, or has been closed earlier in this turn.
            self.advance_dial(conn);
            return;
        };
        // A reset ends the connection at once, even if the machine is not reading it, so no more work is done for it.
        if is_error && let Err(error) = socket.check() {
            return self.fail(conn, &error);
        }
        self.readable.insert(conn);
        self.write(conn);
    }

    fn connect(&mut self, conn: ConnId, to: &Address) {
        self.resolving.insert(conn);
        let remote = self.remote();
        resolve(to, move |targets| remote(Box::new(move |driver| driver.handle_resolved(conn, targets))));
    }

    fn handle_resolved(&mut self, conn: ConnId, targets: io::Result<Vec<SocketAddr>>) {
        // The machine may have given up meanwhile.
        if !self.resolving.remove(&conn) {
            return;
        }
        match targets {
            Ok(targets) => {
                self.dials.insert(conn, Dial::new(targets));
                self.advance_dial(conn);
            }
            Err(error) => self.fail(conn, &error),
        }
    }

    fn advance_due_dials(&mut self) {
        let now = self.now();
        let due = self.dials.iter().filter(|(_, dial)| dial.wake().is_some_and(|wake| wake <= now));
        for conn in Vec::from_iter(due.map(|(conn, _)| *conn)) {
            self.advance_dial(conn);
        }
    }

    fn advance_dial(&mut self, conn: ConnId) {
        let now = self.now();
        let Some(dial) = self.dials.get_mut(&conn) else { return };
        match dial.advance(now, self.poll.registry(), token_of(conn)) {
            Ok(None) => {}
            Ok(Some(stream)) => {
                self.dials.remove(&conn);
                self.machine.handle_connected(now, conn);
                self.adopt(conn, stream);
            }
            Err(error) => self.fail(conn, &error),
        }
    }

    /// Takes over a stream that is connected and registered.
    fn adopt(&mut self, conn: ConnId, stream: TcpStream) {
        debug_assert!(!self.sockets.contains_key(&conn), "a machine never names two connections alike");
        match Socket::new(conn, stream) {
            Ok(socket) => {
                self.sockets.insert(conn, socket);
                self.readable.insert(conn);
            }
            Err(error) => self.fail(conn, &error),
        }
    }

    fn send(&mut self, conn: ConnId, bytes: Bytes) {
        if let Some(socket) = self.sockets.get_mut(&conn) {
            socket.enqueue(bytes);
            self.write(conn);
        }
    }

    fn write(&mut self, conn: ConnId) {
        let now = self.now();
        if let Some(socket) = self.sockets.get_mut(&conn)
            && let Err(error) = socket.write(&mut self.machine, now)
        {
            self.fail(conn, &error);
        }
    }

    fn read(&mut self, conn: ConnId) {
        let now = self.now();
        let Some(socket) = self.sockets.get_mut(&conn) else { return };
        match socket.read(&mut self.machine, now, &mut self.buffer) {
            Ok(Reading::Progress | Reading::Paused) => {}
            Ok(Reading::Drained) => {
                self.readable.remove(&conn);
            }
            Ok(Reading::Ended) => {
                self.readable.remove(&conn);
                self.ended.entry(conn).or_insert(now + ANSWER_TIME);
            }
            Err(error) => self.fail(conn, &error),
        }
    }

    /// Closes the sockets that have been read to their end, if their time is up by `time`.
    fn close_ended(&mut self, time: Time) {
        let due = self.ended.iter().filter(|(_, close_at)| **close_at <= time);
        for conn in Vec::from_iter(due.map(|(conn, _)| *conn)) {
            self.fail(conn, &io::Error::other("closed by the peer"));
        }
    }

    /// Ends a connection, and tells the machine why.
    fn fail(&mut self, conn: ConnId, error: &io::Error) {
        let now = self.now();
        if let Some(socket) = self.sockets.get_mut(&conn) {
            // What came before the failure still counts, such as a last reply, as far as the machine has room.
            while let Ok(Reading::Progress) = socket.read(&mut self.machine, now, &mut self.buffer) {}
        }
        self.forget(conn);
        self.machine.handle_closed(now, conn, &error.to_string());
    }

    fn forget(&mut self, conn: ConnId) {
        self.resolving.remove(&conn);
        self.dials.remove(&conn);
        self.sockets.remove(&conn);
        self.readable.remove(&conn);
        self.ended.remove(&conn);
    }
}

fn token_of(conn: ConnId) -> Token {
    Token(conn.as_u64() as usize)
}
