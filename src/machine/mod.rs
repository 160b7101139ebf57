//! The calling convention that all state machines share.
//!
//! - `handle_…` methods give a machine an **input**: time has passed, bytes have come, a socket has closed.
//! - Other methods that take the time give it a **command**. A command that is [`Refused`] changes nothing.
//! - [`Machine::poll`] is the only way out. Give any number of inputs, poll until [`Step::Idle`], then sleep
//!   until its `wake` or the next input. Polling late delays work and corrupts nothing.
//!
//! An input is applied before the timers that are due at its time, so a reply that comes with its deadline counts.
//!
//! [`Io`] and a machine's actions are obligations, so their enums are closed and no wildcard can swallow a new one.
//! Events may grow, and a new one is safe to ignore.
//!
//! [`Clock`], [`Timers`], [`earliest`] and [`forward_networked!`] are a kit for machines of your own, and [`Pair`] runs
//! two on one driver. The repository's `docs/machines.md` shows how.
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

mod conn_id;
mod outbox;
mod pair;
mod refused;
mod time;
mod timers;

use bytes::Bytes;

pub use conn_id::ConnId;
pub(crate) use conn_id::ConnIds;
pub(crate) use outbox::Outbox;
pub use pair::{Either, First, Pair, Second};
pub use refused::Refused;
pub use time::Time;
pub use timers::{Clock, Timers, earliest};

use crate::address::Address;
pub use crate::basics::UnixMillis;
pub use crate::settings::ConfigError;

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
/// Inputs about a connection that has been closed are dropped.
pub trait Networked: Machine {
    /// An [`Io::Connect`] has succeeded.
    fn handle_connected(&mut self, now: Time, conn: ConnId);

    /// Bytes have been read. Returns how many were taken.
    ///
    /// Fewer than all means that the machine's queues are full. Keep the rest, poll, and offer it again when
    /// [`wants_read`](Self::wants_read) is true.
    #[must_use = "bytes that were not taken must be offered again"]
    fn handle_bytes(&mut self, now: Time, conn: ConnId, bytes: &[u8]) -> usize;

    /// Like [`handle_bytes`](Self::handle_bytes), but a frame that lies wholly in `bytes` is not copied. The first of
    /// an accepted connection still is, and so is a log that is replicated. This default method copies all.
    ///
    /// Such a frame, and whatever is made of it, keeps all the memory of `bytes` alive, and the caps count only the
    /// frame. So use it for buffers that are well filled, or where frames are soon dropped.
    #[must_use = "bytes that were not taken must be offered again"]
    fn handle_shared_bytes(&mut self, now: Time, conn: ConnId, bytes: &Bytes) -> usize {
        self.handle_bytes(now, conn, bytes)
    }

    /// So many more bytes of the [`Io::Send`]s have gone to the socket. Until then they count against a cap.
    fn handle_written(&mut self, now: Time, conn: ConnId, count: usize);

    /// A connect has failed, or the connection has ended. `cause` is for people, and ends up in errors.
    fn handle_closed(&mut self, now: Time, conn: ConnId, cause: &str);

    /// Whether [`handle_bytes`](Self::handle_bytes) would take anything now.
    fn wants_read(&self, conn: ConnId) -> bool;
}

/// A [`Networked`] machine that serves the connections that its driver accepts.
///
/// `L` says which listener a connection has come to. Most machines have one, and call it `()`. A broker has a second,
/// and a [`Pair`] has those of both its machines.
pub trait Accepting<L = ()>: Networked {
    /// The driver has accepted a connection. Gives the name that it has from now on.
    ///
    /// # Errors
    ///
    /// If the machine has no room for it, or is shut down. The driver then closes it.
    fn handle_accepted(&mut self, now: Time, listener: L, peer: Address) -> Result<ConnId, Refused>;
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

impl<A, E> Step<A, E> {
    /// Turns a wrapped machine's action or event into its wrapper's.
    pub fn map<B, F>(self, action: impl FnOnce(A) -> B, event: impl FnOnce(E) -> F) -> Step<B, F> {
        match self {
            Self::Io(io) => Step::Io(io),
            Self::Do(inner) => Step::Do(action(inner)),
            Self::Note(inner) => Step::Note(event(inner)),
            Self::Idle { wake } => Step::Idle { wake },
        }
    }
}

/// Something to do on a socket. Each is an obligation, so this enum will not grow.
#[derive(Clone, PartialEq, Eq)]
pub enum Io {
    /// Open a TCP connection, with `TCP_NODELAY`. The machine keeps the time limit.
    Connect {
        /// The name of the connection from now on.
        conn: ConnId,
        /// An IP address or a name to resolve, with its port.
        to: Address,
    },
    /// Write these bytes after all earlier ones, and report progress with [`Networked::handle_written`].
    Send {
        /// A connection that is open.
        conn: ConnId,
        /// Any number of frames. Keep them until they are written.
        bytes: Bytes,
    },
    /// Close the connection, or give up connecting, and drop what is unwritten. No answer is needed.
    Close {
        /// A connection that is open or being made. The machine has forgotten it.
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

/// Implements [`Networked`] for a machine that leaves its sockets to a field: `forward_networked!(Wrapper, client)`.
///
/// Generic parameters go first, in brackets: `forward_networked!([M: Networked] Logged<M>, inner)`.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_networked {
    ([$($generics:tt)*] $machine:ty, $($field:tt).+) => {
        impl<$($generics)*> $crate::machine::Networked for $machine {
            fn handle_connected(&mut self, now: $crate::machine::Time, conn: $crate::machine::ConnId) {
                $crate::machine::Networked::handle_connected(&mut self.$($field).+, now, conn);
            }

            fn handle_bytes(&mut self, now: $crate::machine::Time, conn: $crate::machine::ConnId, bytes: &[u8]) -> usize {
                $crate::machine::Networked::handle_bytes(&mut self.$($field).+, now, conn, bytes)
            }

            fn handle_shared_bytes(
                &mut self,
                now: $crate::machine::Time,
                conn: $crate::machine::ConnId,
                bytes: &$crate::bytes::Bytes,
            ) -> usize {
                $crate::machine::Networked::handle_shared_bytes(&mut self.$($field).+, now, conn, bytes)
            }

            fn handle_written(&mut self, now: $crate::machine::Time, conn: $crate::machine::ConnId, count: usize) {
                $crate::machine::Networked::handle_written(&mut self.$($field).+, now, conn, count);
            }

            fn handle_closed(&mut self, now: $crate::machine::Time, conn: $crate::machine::ConnId, cause: &str) {
                $crate::machine::Networked::handle_closed(&mut self.$($field).+, now, conn, cause);
            }

            fn wants_read(&self, conn: $crate::machine::ConnId) -> bool {
                $crate::machine::Networked::wants_read(&self.$($field).+, conn)
            }
        }
    };
    ($machine:ty, $($field:tt).+) => {
        $crate::machine::forward_networked!([] $machine, $($field).+);
    };
}
#[doc(inline)]
pub use __forward_networked as forward_networked;
