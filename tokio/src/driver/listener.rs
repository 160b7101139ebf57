//! Accepting connections, and offering them to the machine.

use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rocketmq_wire::address::Address;
use rocketmq_wire::machine::{Accepting, ConnId, Refused, Time};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Sleep, sleep};

use super::socket::Opening;

/// Without a free file descriptor the same peer would fail again at once.
const REST: Duration = Duration::from_millis(100);

type Offer<M> = Box<dyn Fn(&mut M, Time, Address) -> Result<ConnId, Refused> + Send>;

pub(super) struct Listener<M> {
    tcp: TcpListener,
    offer: Offer<M>,
    open: Box<dyn Fn(TcpStream) -> Opening + Send>,
    rest: Option<Pin<Box<Sleep>>>,
}

impl<M> Listener<M> {
    pub fn new<L: Copy + Send + 'static>(
        tcp: TcpListener,
        name: L,
        open: impl Fn(TcpStream) -> Opening + Send + 'static,
    ) -> Self
    where
        M: Accepting<L>,
    {
        let offer = Box::new(move |machine: &mut M, now, peer| machine.handle_accepted(now, name, peer));
        Self { tcp, offer, open: Box::new(open), rest: None }
    }

    pub fn poll_accept(&mut self, cx: &mut Context<'_>) -> Poll<(TcpStream, SocketAddr)> {
        loop {
            if let Some(rest) = &mut self.rest {
                ready!(rest.as_mut().poll(cx));
                self.rest = None;
            }
            match ready!(self.tcp.poll_accept(cx)) {
                Ok(accepted) => return Poll::Ready(accepted),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    self.rest = Some(Box::pin(sleep(REST)));
                }
            }
        }
    }

    /// A connection that the machine refuses is closed.
    pub fn offer(
        &self,
        machine: &mut M,
        now: Time,
        tcp: TcpStream,
        peer: SocketAddr,
    ) -> Option<(ConnId, Opening)> {
        let tcp = super::without_delay(tcp).ok()?;
        let offered = (self.offer)(machine, now, peer.into());
        let conn = offered
            .inspect_err(|refused| tracing::debug!(%peer, %refused, "a connection is refused"))
            .ok()?;
        Some((conn, (self.open)(tcp)))
    }
}
