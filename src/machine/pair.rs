//! Two machines as one.

use bytes::Bytes;

use super::{Accepting, Clock, ConnId, Io, Machine, Networked, Refused, Step, Time, earliest};
use crate::address::Address;

/// Two machines on one driver. Pairs nest, for more.
///
/// The driver sees even [`ConnId`]s for the first machine's connections, and odd ones for the second's. Each machine
/// keeps its own ids in its events and methods. They are polled in turn, so neither can starve the other.
///
/// ```
/// use rocketmq_wire::client::Client;
/// use rocketmq_wire::machine::{Accepting, Pair, Second, Time};
/// use rocketmq_wire::namesrv::NameServer;
///
/// let now = Time::ZERO;
/// let client = Client::new(Default::default(), now, 7)?;
/// let server = NameServer::new(Default::default(), Default::default(), now)?;
/// let mut both = Pair::new(client, server);
/// both.first_mut().watch(now, "orders")?;
/// both.handle_accepted(now, Second(()), "127.0.0.1:50000".parse()?)?;
/// assert_eq!(both.second().stats().connections, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Pair<A, B> {
    first: A,
    second: B,
    /// Which is asked first in the next poll.
    turn: Side,
    /// A machine hears the time with its own inputs, and that of the other's only when a timer is due.
    clock: Clock,
}

/// An action or an event of a [`Pair`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Either<A, B> {
    /// From the first machine.
    First(A),
    /// From the second machine.
    Second(B),
}

/// Names a listener of the first machine of a [`Pair`], for [`Accepting`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct First<L = ()>(pub L);

/// Names a listener of the second machine of a [`Pair`], for [`Accepting`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Second<L = ()>(pub L);

/// Its number is the lowest bit of the driver's ids.
#[derive(Clone, Copy, Debug)]
enum Side {
    First = 0,
    Second = 1,
}

impl Side {
    fn other(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
        }
    }

    /// From a machine's id to the driver's.
    fn outer(self, conn: ConnId) -> ConnId {
        ConnId::from_u64(conn.as_u64() << 1 | self as u64)
    }

    /// From the driver's id to a machine's.
    fn inner(conn: ConnId) -> (Self, ConnId) {
        let side = if conn.as_u64() & 1 == 0 { Self::First } else { Self::Second };
        (side, ConnId::from_u64(conn.as_u64() >> 1))
    }
}

impl<A, B> Pair<A, B> {
    /// Joins two machines that no driver has polled yet.
    pub fn new(first: A, second: B) -> Self {
        Self { first, second, turn: Side::First, clock: Clock::new(Time::ZERO) }
    }

    /// The first machine, to look at.
    pub fn first(&self) -> &A {
        &self.first
    }

    /// The first machine, for its commands. Poll the pair, never its machines.
    pub fn first_mut(&mut self) -> &mut A {
        &mut self.first
    }

    /// The second machine, to look at.
    pub fn second(&self) -> &B {
        &self.second
    }

    /// The second machine, for its commands. Poll the pair, never its machines.
    pub fn second_mut(&mut self) -> &mut B {
        &mut self.second
    }
}

impl<A: Machine, B: Machine> Pair<A, B> {
    fn poll_in_turn(&mut self) -> Step<<Self as Machine>::Action, <Self as Machine>::Event> {
        let mut soonest = None;
        for side in [self.turn, self.turn.other()] {
            self.turn = side.other();
            let step = match side {
                Side::First => self.first.poll().map(Either::First, Either::First),
                Side::Second => self.second.poll().map(Either::Second, Either::Second),
            };
            match step {
                Step::Idle { wake } => soonest = earliest([soonest, wake]),
                Step::Io(mut io) => {
                    let (Io::Connect { conn, .. } | Io::Send { conn, .. } | Io::Close { conn }) = &mut io;
                    *conn = side.outer(*conn);
                    return Step::Io(io);
                }
                Step::Do(_) | Step::Note(_) => return step,
            }
        }
        Step::Idle { wake: soonest }
    }
}

impl<A: Machine, B: Machine> Machine for Pair<A, B> {
    type Action = Either<A::Action, B::Action>;
    type Event = Either<A::Event, B::Event>;

    fn poll(&mut self) -> Step<Self::Action, Self::Event> {
        let now = self.clock.now();
        match self.poll_in_turn() {
            Step::Idle { wake: Some(wake) } if wake <= now => {
                self.handle_timeout(now);
                self.poll_in_turn()
            }
            step => step,
        }
    }

    fn handle_timeout(&mut self, now: Time) {
        self.clock.advance(now);
        self.first.handle_timeout(now);
        self.second.handle_timeout(now);
    }
}

impl<A: Networked, B: Networked> Networked for Pair<A, B> {
    fn handle_connected(&mut self, now: Time, conn: ConnId) {
        self.clock.advance(now);
        match Side::inner(conn) {
            (Side::First, conn) => self.first.handle_connected(now, conn),
            (Side::Second, conn) => self.second.handle_connected(now, conn),
        }
    }

    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize {
        self.clock.advance(now);
        match Side::inner(conn) {
            (Side::First, conn) => self.first.handle_bytes(now, conn, bytes),
            (Side::Second, conn) => self.second.handle_bytes(now, conn, bytes),
        }
    }

    fn handle_shared_bytes(&mut self, now: Time, conn: ConnId, bytes: &Bytes) -> usize {
        self.clock.advance(now);
        match Side::inner(conn) {
            (Side::First, conn) => self.first.handle_shared_bytes(now, conn, bytes),
            (Side::Second, conn) => self.second.handle_shared_bytes(now, conn, bytes),
        }
    }

    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize) {
        self.clock.advance(now);
        match Side::inner(conn) {
            (Side::First, conn) => self.first.handle_written(now, conn, count),
            (Side::Second, conn) => self.second.handle_written(now, conn, count),
        }
    }

    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str) {
        self.clock.advance(now);
        match Side::inner(conn) {
            (Side::First, conn) => self.first.handle_closed(now, conn, cause),
            (Side::Second, conn) => self.second.handle_closed(now, conn, cause),
        }
    }

    fn wants_read(&self, conn: ConnId) -> bool {
        match Side::inner(conn) {
            (Side::First, conn) => self.first.wants_read(conn),
            (Side::Second, conn) => self.second.wants_read(conn),
        }
    }
}

impl<L, A: Accepting<L>, B: Networked> Accepting<First<L>> for Pair<A, B> {
    fn handle_accepted(&mut self, now: Time, listener: First<L>, peer: Address) -> Result<ConnId, Refused> {
        self.clock.advance(now);
        let conn = self.first.handle_accepted(now, listener.0, peer)?;
        Ok(Side::First.outer(conn))
    }
}

impl<L, A: Networked, B: Accepting<L>> Accepting<Second<L>> for Pair<A, B> {
    fn handle_accepted(&mut self, now: Time, listener: Second<L>, peer: Address) -> Result<ConnId, Refused> {
        self.clock.advance(now);
        let conn = self.second.handle_accepted(now, listener.0, peer)?;
        Ok(Side::Second.outer(conn))
    }
}
