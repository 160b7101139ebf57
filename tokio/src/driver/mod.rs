//! Runs any machine of [`wire`](crate::wire) on tokio's sockets and clock. It knows nothing of the protocol.
//!
//! ```
//! use rocketmq_wire_tokio::driver::{Driver, Output};
//! use rocketmq_wire_tokio::wire::machine::Time;
//! use rocketmq_wire_tokio::wire::namesrv::{Action, NameServer};
//!
//! async fn serve(listener: tokio::net::TcpListener) -> rocketmq_wire_tokio::Result {
//!     let mut driver = Driver::new(NameServer::new(Default::default(), Default::default(), Time::ZERO)?);
//!     driver.listen(listener, ());
//!     loop {
//!         let output = driver.next().await;
//!         let now = driver.now();
//!         match output {
//!             Output::Action(Action::Save(_)) => driver.machine_mut().handle_saved(now, Ok(())),
//!             Output::Event(event) => println!("{event:?}"),
//!         }
//!     }
//! }
//! ```

mod dial;
mod fetch;
mod listener;
mod socket;
mod wakers;

use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{fmt, io, mem};

pub use fetch::fetch;
use listener::Listener;
use rocketmq_wire::address::Address;
use rocketmq_wire::bytes::BytesMut;
use rocketmq_wire::machine::{Accepting, ConnId, Io, Machine, Networked, Step, Time};
#[cfg(feature = "tls")]
pub(crate) use socket::Stream;
use socket::{Opening, Reading, Socket};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::coop;
use tokio::time::{Instant, Sleep};
use wakers::Wakers;

#[cfg(feature = "tls")]
use crate::tls::{ClientTls, ServerTls};

/// Not every timer takes a deadline that is centuries away.
const MAX_SLEEP: Duration = Duration::from_secs(3600);

/// What a [`Driver`] leaves to its caller.
#[derive(Debug)]
pub enum Output<A, E> {
    /// Work that the caller must do.
    Action(A),
    /// News.
    Event(E),
}

/// One machine with all its connections, in whichever task polls it. Dropping it closes them.
///
/// What the machine says in one go is written with one call for each socket, when it is idle. A machine that is full stops
/// the reading of a socket, and so slows its peer down.
pub struct Driver<M> {
    machine: M,
    origin: Instant,
    timer: Pin<Box<Sleep>>,
    sockets: BTreeMap<ConnId, Socket>,
    listeners: Vec<Listener<M>>,
    wakers: Wakers,
    /// The sockets that may have more to read, or may have opened.
    readable: BTreeSet<ConnId>,
    /// Those that have something to write, and may take it.
    writable: BTreeSet<ConnId>,
    /// Those that wait for the machine to have room.
    paused: BTreeSet<ConnId>,
    /// Those whose peers have ended their streams. Each is closed when the machine has answered all that it can.
    ended: Vec<ConnId>,
    /// All sockets read into this one, so an idle one holds no memory.
    buffer: BytesMut,
    #[cfg(feature = "tls")]
    tls: Option<ClientTls>,
}

impl<M: Networked> Driver<M> {
    /// Takes over a machine that was made at [`Time::ZERO`].
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime that has its IO and its time enabled.
    pub fn new(machine: M) -> Self {
        Self {
            machine,
            origin: Instant::now(),
            timer: Box::pin(tokio::time::sleep(MAX_SLEEP)),
            sockets: BTreeMap::new(),
            listeners: Vec::new(),
            wakers: Wakers::default(),
            readable: BTreeSet::new(),
            writable: BTreeSet::new(),
            paused: BTreeSet::new(),
            ended: Vec::new(),
            buffer: BytesMut::new(),
            #[cfg(feature = "tls")]
            tls: None,
        }
    }

    /// Makes the connections that the machine opens from now on with TLS.
    #[cfg(feature = "tls")]
    pub fn connect_with(&mut self, tls: ClientTls) {
        self.tls = Some(tls);
    }

    /// Offers the machine the connections that come to a listener. `name` tells it which, and is mostly `()`.
    pub fn listen<L: Copy + Send + 'static>(&mut self, listener: TcpListener, name: L)
    where
        M: Accepting<L>,
    {
        self.listeners.push(Listener::new(listener, name, |tcp| Box::pin(async { Ok(Box::new(tcp) as _) })));
    }

    /// Like [`listen`](Self::listen), with TLS. A connection counts against the machine's caps from before its handshake.
    #[cfg(feature = "tls")]
    pub fn listen_with<L: Copy + Send + 'static>(&mut self, listener: TcpListener, name: L, tls: ServerTls)
    where
        M: Accepting<L>,
    {
        self.listeners.push(Listener::new(listener, name, move |tcp| Box::pin(tls.clone().accept(tcp))));
    }

    /// The time to give the machine.
    pub fn now(&self) -> Time {
        Time::ZERO + self.origin.elapsed()
    }

    /// The machine.
    pub fn machine(&self) -> &M {
        &self.machine
    }

    /// The machine, for commands. They take effect in [`next`](Self::next).
    pub fn machine_mut(&mut self) -> &mut M {
        &mut self.machine
    }

    /// Does the machine's IO until it has something else to say. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Output<M::Action, M::Event> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    /// [`next`](Self::next) for a future of your own. After a command, call it again without waiting to be woken.
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Output<M::Action, M::Event>> {
        loop {
            match self.machine.poll() {
                Step::Io(Io::Connect { conn, to }) => self.connect(conn, to),
                Step::Io(Io::Send { conn, bytes }) => {
                    if let Some(socket) = self.sockets.get_mut(&conn) {
                        socket.enqueue(bytes);
                        self.writable.insert(conn);
                    }
                }
                Step::Io(Io::Close { conn }) => {
                    if let Some(mut socket) = self.sockets.remove(&conn) {
                        _ = socket.write();
                    }
                    self.paused.remove(&conn);
                }
                Step::Do(action) => return Poll::Ready(Output::Action(action)),
                Step::Note(event) => return Poll::Ready(Output::Event(event)),
                Step::Idle { wake } => ready!(self.poll_input(cx, wake)),
            }
        }
    }

    /// For when it will not be polled again.
    pub(crate) fn close_all(&mut self) {
        self.sockets.clear();
    }

    /// Gives an idle machine one kind of input. Bytes come before the timer, so a reply that is there beats its deadline.
    fn poll_input(&mut self, cx: &mut Context<'_>, wake: Option<Time>) -> Poll<()> {
        let budget = ready!(coop::poll_proceed(cx));
        for conn in self.wakers.take_woken(cx.waker()) {
            self.readable.insert(conn);
            self.writable.insert(conn);
        }
        let has_input = self.write() || self.close_ended() || self.accept(cx) | self.read();
        if !has_input {
            ready!(self.poll_timer(cx, wake));
        }
        budget.made_progress();
        Poll::Ready(())
    }

    fn poll_timer(&mut self, cx: &mut Context<'_>, wake: Option<Time>) -> Poll<()> {
        let now = self.now();
        if wake.is_some_and(|wake| wake <= now) {
            self.machine.handle_timeout(now);
            return Poll::Ready(());
        }
        let deadline = self.origin + (wake.unwrap_or(now + MAX_SLEEP).min(now + MAX_SLEEP) - Time::ZERO);
        // A timer that is too early stays. That spares moving it with every request.
        if self.timer.is_elapsed() || deadline < self.timer.deadline() {
            self.timer.as_mut().reset(deadline);
        }
        self.timer.as_mut().poll(cx)
    }

    fn connect(&mut self, conn: ConnId, to: Address) {
        #[cfg(feature = "tls")]
        if let Some(tls) = self.tls.clone().filter(|tls| tls.is_for(&to)) {
            return self.add(
                conn,
                true,
                Box::pin(async move { tls.connect(&to, dial::dial(&to).await?).await }),
            );
        }
        self.add(conn, true, Box::pin(async move { Ok(Box::new(dial::dial(&to).await?) as _) }));
    }

    fn add(&mut self, conn: ConnId, is_dialled: bool, opening: Opening) {
        self.sockets.insert(conn, Socket::new(conn, opening, is_dialled, self.wakers.waker(conn)));
        self.readable.insert(conn);
    }

    fn accept(&mut self, cx: &mut Context<'_>) -> bool {
        let mut has_input = false;
        for index in 0..self.listeners.len() {
            let Poll::Ready((tcp, peer)) = self.listeners[index].poll_accept(cx) else { continue };
            has_input = true;
            let now = self.now();
            if let Some((conn, opening)) = self.listeners[index].offer(&mut self.machine, now, tcp, peer) {
                self.add(conn, false, opening);
            }
        }
        has_input
    }

    fn write(&mut self) -> bool {
        let mut has_input = false;
        while let Some(conn) = self.writable.pop_first() {
            let Some(socket) = self.sockets.get_mut(&conn) else { continue };
            let (count, result) = socket.write();
            if count > 0 {
                self.machine.handle_written(self.now(), conn, count);
            }
            if let Err(error) = &result {
                // What came before the failure still counts, such as a last reply, or the alert that explains it.
                let earlier = self.read_from(conn).err();
                self.fail(conn, earlier.as_ref().unwrap_or(error));
            }
            has_input |= count > 0 || result.is_err();
        }
        has_input
    }

    /// Each socket gets one read, so that none can crowd out another.
    fn read(&mut self) -> bool {
        let Self { paused, readable, machine, .. } = self;
        paused.retain(|&conn| {
            let has_room = machine.wants_read(conn);
            if has_room {
                readable.insert(conn);
            }
            !has_room
        });
        let mut has_input = false;
        for conn in mem::take(&mut self.readable) {
            match self.read_from(conn) {
                Ok(Reading::Pending) => continue,
                Ok(Reading::Paused) => {
                    self.paused.insert(conn);
                    continue;
                }
                Ok(Reading::Progress) => _ = self.readable.insert(conn),
                Ok(Reading::Opened) => {
                    self.readable.insert(conn);
                    self.writable.insert(conn);
                }
                Ok(Reading::Ended) => self.ended.push(conn),
                Err(error) => self.fail(conn, &error),
            }
            has_input = true;
        }
        has_input
    }

    fn read_from(&mut self, conn: ConnId) -> io::Result<Reading> {
        let now = self.now();
        let Some(socket) = self.sockets.get_mut(&conn) else { return Ok(Reading::Pending) };
        socket.read(&mut self.machine, now, &mut self.buffer)
    }

    fn close_ended(&mut self) -> bool {
        let ended = mem::take(&mut self.ended);
        for &conn in &ended {
            self.fail(conn, &io::Error::other("closed by the peer"));
        }
        !ended.is_empty()
    }

    fn fail(&mut self, conn: ConnId, error: &io::Error) {
        self.paused.remove(&conn);
        if self.sockets.remove(&conn).is_some() {
            // Only TLS finds fault with the bytes.
            let layer = if error.kind() == io::ErrorKind::InvalidData { "TLS: " } else { "" };
            self.machine.handle_closed(self.now(), conn, &format!("{layer}{error}"));
        }
    }
}

fn without_delay(tcp: TcpStream) -> io::Result<TcpStream> {
    tcp.set_nodelay(true)?;
    Ok(tcp)
}

impl<M: Machine> fmt::Debug for Driver<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver")
            .field("sockets", &self.sockets.len())
            .field("listeners", &self.listeners.len())
            .finish_non_exhaustive()
    }
}
