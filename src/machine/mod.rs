//! The calling convention that all state machines share.
//!
//! - `handle_…` methods tell a machine a **fact**: time has passed, bytes have come, a socket has closed.
//! - Other methods that take the time make a **wish**. A refused wish changes nothing.
//! - [`Machine::poll`] is the only way out. Give any number of inputs, poll until [`Step::Idle`], then sleep
//!   until its `wake` or the next input. Polling late delays work and corrupts nothing.
//!
//! An input is applied before the timers that are due at its time, so a reply that comes with its deadline counts.
//!
//! [`Io`] and a machine's actions are obligations, so their enums are closed and no wildcard can swallow a new one.
//! Events may grow, and a new one is safe to ignore.
//!
//! ```
//! use rocketmq_wire::lookup::Lookup;
//! use rocketmq_wire::machine::{Io, Machine, Networked, Step, Time};
//!
//! let mut lookup = Lookup::new(Default::default(), Default::default(), "127.0.0.1:9876".parse()?, Time::ZERO, 7)?;
//! let wake = loop {
//!     match lookup.poll() {
//!         Step::Io(Io::Connect { conn, to }) => lookup.handle_connected(Time::ZERO, conn), // once `to` accepts
//!         Step::Io(Io::Send { conn, bytes }) => lookup.handle_written(Time::ZERO, conn, bytes.len()),
//!         Step::Io(Io::Close { conn }) => {}
//!         Step::Note(event) => println!("{event:?}"),
//!         Step::Idle { wake } => break wake,
//!     }
//! };
//! assert_eq!(wake, Some(Time::from_millis(3000)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod by_id;
mod config;
mod outbox;
mod table;
mod time;
mod timers;

use bytes::Bytes;

pub(crate) use by_id::ById;
pub use config::ConfigError;
pub(crate) use config::{refuse_zero, settings};
pub(crate) use outbox::Outbox;
pub(crate) use table::Table;
pub use time::{Time, UnixMillis};
pub(crate) use timers::{Clock, Timers, earliest};

use crate::address::Address;

/// A state machine: inputs go in by its methods, and everything comes out by [`poll`](Self::poll).
pub trait Machine {
    /// Work other than on sockets that the machine needs done. [`Infallible`](core::convert::Infallible) if none.
    type Action;
    /// What the machine reports.
    type Event;

    /// The next thing to do or to know. It acts on the time of the latest input.
    fn poll(&mut self) -> Step<Self::Action, Self::Event>;

    /// Time has passed. An early call does no harm, and a long pause gives one catch-up run.
    fn handle_timeout(&mut self, now: Time);
}

/// A [`Machine`] that uses TCP connections. One driver serves them all.
///
/// Facts about a connection that has been closed are dropped.
pub trait Networked: Machine {
    /// An [`Io::Connect`] has succeeded.
    fn handle_connected(&mut self, now: Time, conn: ConnId);

    /// Bytes have been read. Returns how many were taken.
    ///
    /// Fewer than all means that the machine's queues are full. Keep the rest, poll, and offer it again when
    /// [`wants_read`](Self::wants_read) is true.
    #[must_use = "bytes that were not taken must be offered again"]
    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize;

    /// So many more bytes of the [`Io::Send`]s have gone to the socket. Until then they count against a cap.
    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize);

    /// A connect has failed, or the connection has ended. `cause` is for people, and ends up in errors.
    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str);

    /// Whether [`handle_bytes`](Self::handle_bytes) would take anything now.
    fn wants_read(&self, conn: ConnId) -> bool;
}

/// One answer of [`Machine::poll`].
#[derive(Debug)]
#[must_use]
pub enum Step<A, E> {
    /// Something to do on a socket.
    Io(Io),
    /// Something else to do.
    Do(A),
    /// Something to know.
    Note(E),
    /// Nothing more until the next input.
    Idle {
        /// When to call [`Machine::handle_timeout`]. It is later than the time of every input so far.
        wake: Option<Time>,
    },
}

/// Something to do on a socket. Each is an obligation, so this enum will not grow.
#[derive(Clone, PartialEq, Eq)]
pub enum Io {
    /// Open a TCP connection, with `TCP_NODELAY`. The machine keeps the time limit.
    Connect {
        /// The name of the connection from now on.
        conn: ConnId,
        /// Where to.
        to: Address,
    },
    /// Write these bytes after all earlier ones, and report progress with [`Networked::handle_written`].
    Send {
        /// The connection.
        conn: ConnId,
        /// The bytes.
        bytes: Bytes,
    },
    /// Close the connection, or give up connecting, and drop what is unwritten. No answer is needed.
    Close {
        /// The connection.
        conn: ConnId,
    },
}

/// Shows how many bytes are to be sent but not the bytes, which can hold signatures and tokens.
impl core::fmt::Debug for Io {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self {
            Self::Connect { conn, to } => {
                f.debug_struct("Connect").field("conn", conn).field("to", to).finish()
            }
            Self::Send { conn, bytes } => {
                f.debug_struct("Send").field("conn", conn).field("len", &bytes.len()).finish()
            }
            Self::Close { conn } => f.debug_struct("Close").field("conn", conn).finish(),
        }
    }
}

/// The name of one connection of one machine. It is never used again; a reconnect gets a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnId(u64);

impl ConnId {
    /// For machines of your own, and for drivers that keep ids as numbers.
    pub const fn from_u64(number: u64) -> Self {
        Self(number)
    }

    /// The id as a number.
    pub const fn as_u64(self) -> u64 {
        self.0
    }
}

/// The machines that make [`ConnId`]s. Each has numbers of its own, so that a broker can run all three.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lane {
    Pool,
    Follower,
    Leader,
}

impl Lane {
    pub fn conn(self, number: u64) -> ConnId {
        ConnId(3 * number + self as u64)
    }

    pub fn of(conn: ConnId) -> Self {
        [Self::Pool, Self::Follower, Self::Leader][(conn.0 % 3) as usize]
    }
}

/// How far a machine is with shutting down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Running,
    /// Waiting for servers to confirm that it has left.
    Leaving,
    /// The connections have been told to close.
    Closing,
    Stopped,
}

/// Implements [`Networked`] for a machine that leaves its sockets to a field.
macro_rules! networked_by {
    ($machine:ty, $field:ident) => {
        impl $crate::machine::Networked for $machine {
            fn handle_connected(&mut self, now: Time, conn: $crate::machine::ConnId) {
                self.$field.handle_connected(now, conn);
            }

            fn handle_bytes(&mut self, now: Time, conn: $crate::machine::ConnId, bytes: &[u8]) -> usize {
                self.$field.handle_bytes(now, conn, bytes)
            }

            fn handle_written(&mut self, now: Time, conn: $crate::machine::ConnId, count: usize) {
                self.$field.handle_written(now, conn, count);
            }

            fn handle_closed(&mut self, now: Time, conn: $crate::machine::ConnId, cause: &str) {
                self.$field.handle_closed(now, conn, cause);
            }

            fn wants_read(&self, conn: $crate::machine::ConnId) -> bool {
                self.$field.wants_read(conn)
            }
        }
    };
}
pub(crate) use networked_by;

/// For the `poll` loop of a machine that wires parts: handles one step of a part and goes round again, or gives
/// the part's `wake` if it is idle.
macro_rules! poll_part {
    ($part:expr, $($step:pat => $handle:expr),+ $(,)?) => {
        match $part.poll() {
            Step::Io(io) => return Step::Io(io),
            Step::Idle { wake } => wake,
            $(
                #[allow(unreachable_code, reason = "some steps are returned to the caller")]
                $step => {
                    $handle;
                    continue;
                }
            )+
        }
    };
}
pub(crate) use poll_part;
