//! What a server adds to the driver: listening, and stopping on a signal.

use std::io::{self, ErrorKind};
use std::mem;
use std::net::{SocketAddr, TcpListener};
use std::time::Duration;

use mio::Interest;
use mio::net::TcpStream;
use rocketmq_wire::address::Address;
use rocketmq_wire::machine::{Accepting, ConnId, Networked, Refused, Time};

use super::super::log::Trouble;
use super::{Driver, LISTENERS, token_of};

/// So that a flood of new peers does not starve the others.
const MAX_ACCEPTS_PER_TURN: usize = 256;
/// No event says that there are file descriptors again.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// [`Accepting::handle_accepted`] for one listener. A machine's listeners have names of different types.
type Accept<M> = Box<dyn Fn(&mut M, Time, Address) -> Result<ConnId, Refused> + Send>;

pub struct Listener<M> {
    socket: mio::net::TcpListener,
    accept: Accept<M>,
    /// When to accept next. `None` while no peer waits.
    wake: Option<Time>,
    failing: Trouble,
    refusing: Trouble,
}

impl<M> Listener<M> {
    pub fn wake(&self) -> Option<Time> {
        self.wake
    }

    pub fn mark_ready(&mut self) {
        self.wake = Some(Time::ZERO);
    }

    fn next_peer(&mut self, now: Time) -> Option<(TcpStream, SocketAddr)> {
        while self.wake.is_some_and(|wake| wake <= now) {
            match self.socket.accept() {
                Ok(peer) => return Some(peer),
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.wake = None,
                // That peer has left already.
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    self.failing
                        .report(format_args!("cannot accept connections, so new peers wait: {error}"));
                    self.wake = Some(now + RETRY_INTERVAL);
                }
            }
        }
        None
    }
}

impl<M: Networked + 'static> Driver<M> {
    /// Offers each connection of a listener to the machine, and closes it if the machine refuses.
    ///
    /// `name` is the machine's for that listener: `()` for most, or one such as `HaListener` or `Second(())`.
    pub fn listen<L>(&mut self, listener: TcpListener, name: L) -> io::Result<()>
    where
        M: Accepting<L>,
        L: Copy + Send + 'static,
    {
        listener.set_nonblocking(true)?;
        let mut socket = mio::net::TcpListener::from_std(listener);
        self.poll.registry().register(&mut socket, LISTENERS, Interest::READABLE)?;
        self.listeners.push(Listener {
            socket,
            accept: Box::new(move |machine, now, peer| machine.handle_accepted(now, name, peer)),
            // Peers may be waiting already.
            wake: Some(Time::ZERO),
            failing: Trouble::default(),
            refusing: Trouble::default(),
        });
        Ok(())
    }

    /// Calls `stop` on Ctrl-C or SIGTERM.
    pub fn on_signal(&self, stop: fn(&mut M, Time)) -> Result<(), ctrlc::Error> {
        let remote = self.remote();
        ctrlc::set_handler(move || {
            remote(Box::new(move |driver| {
                let now = driver.now();
                stop(&mut driver.machine, now);
            }));
        })
    }

    pub(super) fn accept(&mut self) {
        let now = self.now();
        let mut listeners = mem::take(&mut self.listeners);
        for listener in &mut listeners {
            for _ in 0..MAX_ACCEPTS_PER_TURN {
                let Some((stream, peer)) = listener.next_peer(now) else { break };
                match (listener.accept)(&mut self.machine, now, peer.into()) {
                    Ok(conn) => self.register(conn, stream),
                    Err(Refused::ShutDown) => {}
                    Err(why) => listener.refusing.report(format_args!("refusing connections: {why}")),
                }
            }
        }
        self.listeners = listeners;
    }

    fn register(&mut self, conn: ConnId, mut stream: TcpStream) {
        let interest = Interest::READABLE | Interest::WRITABLE;
        match self.poll.registry().register(&mut stream, token_of(conn), interest) {
            Ok(()) => self.adopt(conn, stream),
            Err(error) => self.fail(conn, &error),
        }
    }
}
